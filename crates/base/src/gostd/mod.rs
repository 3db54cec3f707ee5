//! The parts of Go's standard library on which the server's verdict rests.
//!
//! Rust's crates for the same jobs accept and reject slightly different inputs.

pub mod mail;
pub mod net;
pub mod regexp;
pub mod time;
pub mod url;
