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

use std::path::Path;

use crate::project::bundles::read_file;
use crdvet_base::failure::Failure;
use crdvet_base::source::Source;
use crdvet_yaml::File;

/// Reads a file of settings, if it exists. The pipeline takes it with either extension.
fn read_yaml_or_yml(source: &dyn Source, path: &Path) -> Result<Option<File>, Failure> {
    for extension in ["yaml", "yml"] {
        let path = path.with_extension(extension);
        if source.is_file(&path) {
            return read_file(source, &path).map(Some);
        }
    }
    Ok(None)
}
