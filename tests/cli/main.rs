//! Runs the binary as users do. One test program, so that there is one link.
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    clippy::indexing_slicing
)]

mod apply;
mod baseline;
mod baseline_writing;
mod builds;
mod builtin;
mod bundle;
mod bundle_optional;
mod catalog;
mod cel;
mod check;
mod config;
mod diff;
mod docs;
mod editor;
mod export;
mod fix;
mod fuzz_seeds;
mod gitops;
mod go_source;
mod go_types;
mod images;
mod installs;
mod limits;
mod lint;
mod output_file;
mod policies;
mod recorded;
mod reports;
mod resources;
mod revisions;
mod same_findings;
mod secrets;
mod sets;
mod skips;
mod submissions;
mod suites;
mod support;
mod unknown_in_rules;
mod wrong_passes;
