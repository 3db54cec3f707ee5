//! Builds small values that a schema accepts, to serve as examples.
//!
//! - [`SampleBuilder`] meets the keywords that can be solved directly: types, bounds, formats and
//!   patterns.
//! - CEL rules and combinators cannot be solved. [`Editor`] lists the values near a given one,
//!   guided by the [`Hints`] that a rule gives, and [`Repair`] tries those until a whole resource
//!   is accepted.
//! - [`shape`] tells what a schema lets through, and [`to_short_yaml`] prints a value for people.
//!
//! Every search is bounded. So to get no value does not prove that there is none, unless the result
//! says so.

mod builder;
mod editor;
mod hints;
mod nodes;
mod repair;
mod scalars;
pub mod shape;
mod text;
mod yaml;

pub use builder::{SampleBuilder, SampleTarget};
pub use editor::Editor;
pub use hints::Hints;
pub use nodes::{
    contains_node, list_node, number_node, resource_node, type_of, with_field, without_field,
};
pub use repair::{Repair, is_failure_of};
pub use text::TextOutcome;
pub use yaml::to_short_yaml;
