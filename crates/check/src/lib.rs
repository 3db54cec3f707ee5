//! Checks a project: loads its files, runs the rules on them, and returns the findings.
//!
//! Every command takes the same three steps. It loads a [`Project`], selects [`Unit`]s from it, and
//! hands each to [`check`] or all to [`check_all`]. The result is an [`Outcome`](finding::Outcome),
//! which the root package reports.
//!
//! - [`project`] finds and reads files, and has the index of the CRDs.
//! - [`units`] says which rules run on what, and [`rules`] has the rules, a file for each small
//!   family.
//! - [`engine`] turns what the rules find into diagnostics, with levels, ignores and the baseline
//!   applied.
//! - [`builds`] runs Kustomize and Helm, and leads a finding in their output back to its source.
//! - [`bundle`], [`catalog`], [`suite`] and [`gosource`] are models of OLM's formats, of test
//!   suites and of Go source. [`set`] indexes the objects that are applied together, and
//!   [`submission`] reads the repositories that operators are submitted to.
//!
//! This package opens no file and no connection itself, and starts no program. It does that through
//! the traits `Source`, `Remote` and `Builder`.

pub mod builds;
pub mod bundle;
pub mod catalog;
pub mod engine;
pub mod finding;
pub mod gosource;
pub mod project;
pub mod rules;
pub mod set;
pub mod settings;
pub mod submission;
pub mod suite;
pub mod units;

pub use project::Project;
pub use units::{Unit, check, check_all};
