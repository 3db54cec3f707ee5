//! Each kind of change, in both directions.
