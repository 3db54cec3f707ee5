//! A schema's CEL rules: the types that they see, and running them on a value.

mod declare;
mod run;
mod sites;
mod values;

pub use declare::Bound;
pub use run::check_default;
pub(super) use run::check_resource;
pub use sites::{Rule, RuleSite, Sites};
pub use values::convert;
