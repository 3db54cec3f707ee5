//! Tables of the built-in kinds and of the Go types that objects are decoded into.
//!
//! `tools/builtin_schemas.py` writes `kinds.txt` and `fields.txt` from real servers' OpenAPI, and
//! `tools/csv_schema.py` writes `csv_fields.txt`. A table has one row on each line, in sorted
//! order, with a space between its columns.

mod fields;
mod kinds;
mod life;

pub use fields::is_struct;
pub use fields::{GoField, Shape, Struct, StructFields};
pub use kinds::{BuiltIn, Served};
pub use life::Life;
