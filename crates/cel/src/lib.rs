//! The Common Expression Language (CEL) as Kubernetes has it: parse, type-check, estimate the
//! cost, evaluate. The package follows `google/cel-go` and the libraries that `k8s.io/apiserver`
//! adds in `pkg/cel`, release by release, so that a rule gets the same verdict and the same cost
//! here as on a server. The caller declares the variables and supplies their values. Nothing here
//! knows of schemas or YAML.
//!
//! The entry points are:
//!
//! - [`Program::compile`], and then [`Program::estimate`] and [`Program::evaluate`];
//! - [`compile_olm_constraint`], for the rule of an `olm.constraint`;
//! - [`syntax_error`], to check only the syntax;
//! - [`Term::parse`], to inspect an expression as it was written.
//!
//! An expression passes through the modules `syntax` and `check`, and then `cost` or `eval`.
//! `library` declares every function and operator for all of them.

mod check;
mod cost;
mod dialect;
mod error;
mod escape;
mod eval;
mod library;
mod program;
mod stack;
mod syntax;
mod term;
#[cfg(test)]
mod tests;
mod types;
mod value;

pub use cost::{ENDLESS, Estimate};
pub use dialect::Dialect;
pub use error::{CompileError, EvalError, Mistake, Span, one_line};
pub use escape::{escape, is_reserved};
pub use eval::Evaluation;
pub use library::{Quantity, Timestamp};
pub use program::{Program, compile_olm_constraint, syntax_error};
pub use syntax::Access;
pub use term::{Form, Term};
pub use types::{Declaration, Type};
pub use value::{Key, List, ListKind, Map, Value};
