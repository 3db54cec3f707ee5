//! Tells you, with no cluster, whether Kubernetes CRDs and OLM bundles will install.
//!
//! The library's whole public surface is [`run`].

mod bundle;
mod catalog;
mod cli;
mod commands;
mod config;
mod engine;
mod export;
mod finding;
#[doc(hidden)]
pub mod fuzz;
mod gosource;
mod report;
mod rules;
mod server;
mod suite;
mod workspace;

pub use cli::run;
