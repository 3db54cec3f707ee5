//! A file for each output format.

pub mod cost;
pub mod diff;
mod json;
mod snippet;
mod text;

use std::io::{self, Write};

pub use text::{printable, write_asides};

use crate::outcome::Outcome;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Excerpts and help, for people
    #[default]
    Text,
    /// One JSON document, for programs
    Json,
}

pub fn write(format: Format, outcome: &Outcome, coloured: bool, out: &mut dyn Write) -> io::Result<()> {
    match format {
        Format::Text => text::write(outcome, coloured, out),
        Format::Json => json::write(outcome, out),
    }
}
