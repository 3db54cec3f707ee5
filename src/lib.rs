//! Tells you, with no cluster, whether Kubernetes CRDs and OLM bundles will install.
//!
//! This package is the program around the checks, which are in `crdvet-check`. [`run`] is its entry
//! point.
//!
//! - `cli` reads the flags, and [`config`] reads `crdvet.toml` and the baseline.
//! - [`commands`] has a file for each command, which selects the units to check.
//! - [`report`] writes the outcome in each format, and [`export`] turns CRDs into schemas and
//!   types.
//! - [`fix`] applies the fixes that findings carry.
//! - `server` is the language server.
//!
//! The public modules are public for the fuzz targets. They are not an interface that stays the
//! same.

mod cli;
pub mod commands;
pub mod config;
pub mod export;
pub mod fix;
pub mod report;
mod server;

pub use cli::run;
