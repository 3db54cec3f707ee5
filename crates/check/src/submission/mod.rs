//! The repositories to which operators are submitted, such as community-operators-prod.
//!
//! A pull request adds a bundle under `operators/NAME/VERSION`, or changes a catalog under
//! `catalogs/`, and the pipeline of redhat-openshift-ecosystem/operator-pipelines tests it.
//! [`Repository`] is the `config.yaml` that chooses those tests, [`Operator`] is one operator's
//! folder, and [`ChannelGraph`] is an upgrade graph as the pipeline draws it. The rules are in
//! `rules::submission`.

mod graph;
mod operator;
mod repository;

pub use graph::{ChannelGraph, pipeline_reads_range};
pub use operator::{CI_FILE, Operator, OperatorConfig, OperatorRelease, RELEASE_CONFIG_FILE};
pub use repository::{CATALOGS, OPERATORS, Repository};
