//! Tells you, with no cluster, whether Kubernetes CRDs and OLM bundles will install.
//!
//! The library's whole public surface is [`run`].

mod admit;
mod builtin;
mod bundle;
mod capped;
mod catalog;
mod cel;
mod child;
mod cli;
mod commands;
mod config;
mod crd;
mod document;
mod engine;
mod export;
mod failure;
mod fetch;
mod finding;
mod folder;
#[doc(hidden)]
pub mod fuzz;
mod gosource;
mod gostd;
mod image;
mod interrupt;
mod kube;
mod limits;
mod masking;
mod names;
mod report;
mod rules;
mod schema;
mod semver;
mod server;
mod source;
mod suite;
mod wording;
mod workspace;

pub use cli::run;
