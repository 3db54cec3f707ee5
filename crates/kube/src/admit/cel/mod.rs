//! The CEL rules of a schema, which are the entries of `x-kubernetes-validations`.
//!
//! [`Sites::find`] collects the rules and gives each the type of its `self`. The rest of the module
//! runs them on a value. It mirrors the package `apiserver/schema/cel` of
//! k8s.io/apiextensions-apiserver.

mod declare;
mod rule;
mod run;
mod sites;
mod values;

pub use declare::Bound;
pub use rule::Rule;
pub use run::check_default;
pub(super) use run::check_resource;
pub use sites::{RuleSite, Sites};
pub use values::convert;
