//! The table of optional validators, and the rules that each one turns on.

use super::{community, hub, multiarch, objects, olmv1, practices, removed};
use crate::finding::Rule;

/// The name of the only suite of validators.
pub const SUITE: &str = "operatorframework";

/// A named set of rules that are off by default.
#[derive(Debug)]
pub struct Validator {
    pub name: &'static str,
    /// Whether `suite=operatorframework` selects the validator.
    pub in_suite: bool,
    pub summary: &'static str,
    rules: &'static [&'static Rule],
}

pub static VALIDATORS: &[Validator] = &[
    Validator {
        name: "operatorhubv2",
        in_suite: true,
        summary: "What OperatorHub.io shows: provider, maintainers, links and icon",
        rules: &[
            &hub::HUB_LISTING,
            &hub::HUB_ICON,
            &hub::MIN_KUBE_VERSION_MISSING,
            &removed::REMOVED_API,
        ],
    },
    Validator {
        name: "capabilities",
        in_suite: true,
        summary: "The capability level is a standard one",
        rules: &[&hub::HUB_CAPABILITY],
    },
    Validator {
        name: "categories",
        in_suite: true,
        summary: "Each category is a standard one",
        rules: &[&hub::HUB_CATEGORY],
    },
    Validator {
        name: "operatorhub",
        in_suite: false,
        summary: "`operatorhubv2`, `capabilities` and `categories` together",
        rules: &[
            &hub::HUB_LISTING,
            &hub::HUB_ICON,
            &hub::MIN_KUBE_VERSION_MISSING,
            &removed::REMOVED_API,
            &hub::HUB_CAPABILITY,
            &hub::HUB_CATEGORY,
        ],
    },
    Validator {
        name: "community",
        in_suite: false,
        summary: "A bundle with APIs that 1.22 removed is kept from OpenShift 4.9",
        rules: community::RULES,
    },
    Validator {
        name: "alpha-deprecated-apis",
        in_suite: true,
        summary: "APIs that Kubernetes has removed",
        rules: removed::RULES,
    },
    Validator {
        name: "good-practices",
        in_suite: true,
        summary: "Names, descriptions, resource requests and permissions",
        rules: practices::RULES,
    },
    Validator {
        name: "multiarch",
        in_suite: false,
        summary: "The images are built for the platforms that the CSV's labels name",
        rules: multiarch::RULES,
    },
    Validator {
        name: "bundle-objects",
        in_suite: false,
        summary: "Disruption budgets, priority classes and roles that could harm a cluster",
        rules: objects::RULES,
    },
    Validator {
        name: "olmv1",
        in_suite: false,
        summary: "OLM v1 can install the bundle, and upgrade to it from `--previous`",
        rules: &[
            &olmv1::OLMV1_INSTALL_MODE,
            &olmv1::OLMV1_DEPENDENCY,
            &olmv1::OLMV1_API_SERVICE,
            &olmv1::OLMV1_WEBHOOK,
            &olmv1::OLMV1_DUPLICATE_NAME,
            &olmv1::documents::OLMV1_DOCUMENT,
            &olmv1::safety::OLMV1_CRD_UPGRADE,
        ],
    },
];

impl Validator {
    pub fn named(name: &str) -> Option<&'static Self> {
        VALIDATORS.iter().find(|validator| validator.name == name)
    }

    pub fn rule_ids(&self) -> impl Iterator<Item = &'static str> {
        self.rules.iter().map(|rule| rule.id)
    }
}

/// Returns the ids of the optional rules that stay off when the named validators are chosen.
pub fn unchosen(names: &[String]) -> impl Iterator<Item = &'static str> {
    let chosen_ids: Vec<_> = names
        .iter()
        .filter_map(|name| Validator::named(name))
        .flat_map(Validator::rule_ids)
        .collect();
    VALIDATORS
        .iter()
        .flat_map(Validator::rule_ids)
        .filter(move |id| !chosen_ids.contains(id))
}
