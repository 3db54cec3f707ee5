//! Tables of the built-in kinds and of the Go types that objects are decoded into.
//!
//! `tools/builtin_tables` writes `kinds.txt` and `fields.txt` from the API types of each release,
//! and `tools/csv_schema.py` writes `csv_fields.txt`. A table has one row on each line, in sorted
//! order, with a space between its columns.

mod fields;
mod kinds;
mod life;

pub use fields::is_struct;
pub use fields::{GoField, Shape, Struct, StructFields};
pub use kinds::{BuiltIn, Deprecation};
pub use life::Life;
