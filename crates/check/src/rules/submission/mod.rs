//! What the pipeline of community-operators-prod or certified-operators would say of a pull request.
//!
//! Each check asks [`Submission::requires`] with the name of the pipeline's test, since that is how
//! the repository's `config.yaml` waives one for an operator.

pub mod catalog;
mod certified;
pub mod config;
mod graph;
mod layout;
mod listing;
mod names;
mod openshift;
mod shape;

pub use openshift::catalogs_of;

use crate::bundle::{Bundle, Csv};
use crate::finding::{Check, Families, Findings};
use crate::submission::{Operator, OperatorRelease, Repository};
use crdvet_yaml::File;

pub static FAMILIES: Families = &[
    names::RULES,
    layout::RULES,
    listing::RULES,
    graph::RULES,
    openshift::RULES,
    config::RULES,
    certified::RULES,
    catalog::RULES,
];

// These say what the examples of a rule are, in the rule reference.
pub const COMMUNITY: &str = "files that are laid over a community repository, in which the submitted \
    `operators/widget/1.1.0` replaces `operators/widget/1.0.0`";
pub const CERTIFIED: &str = "files that are laid over a repository of certified operators, to which \
    `operators/widget/1.1.0` is submitted";

/// A bundle, as a part of the repository that it is submitted to.
pub struct Submission<'s> {
    pub repository: &'s Repository,
    pub operator: &'s Operator,
    pub bundle: &'s Bundle,
    pub csv: Csv<'s>,
    pub release: &'s OperatorRelease,
    pub release_config: Option<&'s File>,
}

impl Submission<'_> {
    /// Whether the operator must pass the pipeline's test of that name.
    pub fn requires(&self, test: &str) -> bool {
        self.repository.requires(test, &self.operator.name)
    }

    /// The same for a test that only the community repository has.
    pub fn community_requires(&self, test: &str) -> bool {
        self.repository.is_community() && self.requires(test)
    }

    /// Whether the CSVs draw the upgrade graph, and no file-based catalog does. A `ci.yaml` that
    /// does not parse leaves that open, so nothing is said of the graph then.
    fn has_graph_in_csvs(&self) -> bool {
        let config = &self.operator.config;
        !config.uses_catalogs() && !config.is_unreadable()
    }
}

type SubmissionCheck = fn(&Submission<'_>, &mut Findings);

static CHECKS: &[Check<SubmissionCheck>] = &[
    (names::RULES, names::check),
    (layout::RULES, layout::check),
    (listing::RULES, listing::check),
    (graph::RULES, graph::check),
    (openshift::RULES, openshift::check),
    (config::RULES, config::check),
    (certified::RULES, certified::check),
];

pub fn check(submission: &Submission<'_>, out: &mut Findings) {
    for check in out.plan(CHECKS) {
        check(submission, out);
    }
}
