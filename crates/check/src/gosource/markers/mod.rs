//! controller-gen's markers: which there are, how it reads them, and which it accepts on a type.
//!
//! The behaviour follows controller-tools' `pkg/markers` and `pkg/crd/markers`.

mod accepted;
mod generator;
mod respell;
mod table;
pub mod values;

pub use generator::Generator;
pub use respell::{Respelling, Slip, respell};
pub use table::{Definition, ITEMS, ParsedMarker, Target, VALIDATION};
