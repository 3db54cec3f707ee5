//! The optional validators of `operator-sdk` and `opm`, and `olmv1`: named sets of rules that are off by default.

pub mod community;
pub mod hub;
pub mod multiarch;
pub mod objects;
pub mod olmv1;
pub mod practices;
pub mod removed;
mod selector;

use std::collections::BTreeMap;

pub use selector::select;

use crate::bundle::{Bundle, Csv};
use crate::finding::{Check, Findings, declare_rules};
use crdvet_base::image::Platform;
use crdvet_base::kube::KubeVersion;
use crdvet_yaml::File;

declare_rules! {
    /// A program named by `--alpha-select-external` found a fault.
    ///
    /// It gets the bundle's folder as its argument, and prints `operator-sdk`'s result as JSON.
    EXTERNAL_VALIDATOR = Error "external-validator" in Described,
    bad "The program prints `{\"errors\": [{\"detail\": \"no licence\"}]}`.",
    good "The program prints `{}`.";
}

#[derive(Debug)]
pub struct Validator {
    pub name: &'static str,
    /// Whether `suite=operatorframework` selects it.
    pub in_suite: bool,
    pub summary: &'static str,
    rules: &'static str,
}

const fn validator(
    name: &'static str,
    in_suite: bool,
    summary: &'static str,
    rules: &'static str,
) -> Validator {
    Validator {
        name,
        in_suite,
        summary,
        rules,
    }
}

pub const SUITE: &str = "operatorframework";

pub static VALIDATORS: &[Validator] = &[
    validator(
        "operatorhubv2",
        true,
        "What OperatorHub.io shows: provider, maintainers, links and icon",
        "hub-listing hub-icon min-kube-version-missing removed-api",
    ),
    validator(
        "capabilities",
        true,
        "The capability level is a standard one",
        "hub-capability",
    ),
    validator(
        "categories",
        true,
        "Each category is a standard one",
        "hub-category",
    ),
    validator(
        "operatorhub",
        false,
        "`operatorhubv2`, `capabilities` and `categories` together",
        "hub-listing hub-icon min-kube-version-missing removed-api hub-capability hub-category",
    ),
    validator(
        "community",
        false,
        "A bundle with APIs that 1.22 removed is kept from OpenShift 4.9",
        "max-openshift-version openshift-versions-label",
    ),
    validator(
        "alpha-deprecated-apis",
        true,
        "APIs that Kubernetes has removed",
        "removed-api",
    ),
    validator(
        "good-practices",
        true,
        "Names, descriptions, resource requests and permissions",
        "csv-name-convention csv-name-version channel-name crd-description resource-requests creates-crds properties-annotation",
    ),
    validator(
        "multiarch",
        false,
        "The images are built for the platforms that the CSV's labels name",
        "image-platform-missing image-platform-unlabelled image-not-inspected",
    ),
    validator(
        "bundle-objects",
        false,
        "Disruption budgets, priority classes and roles that could harm a cluster",
        "disruption-budget global-priority risky-role",
    ),
    validator(
        "olmv1",
        false,
        "OLM v1 can install the bundle, and upgrade to it from `--previous`",
        "olmv1-install-mode olmv1-dependency olmv1-api-service olmv1-webhook olmv1-duplicate-name olmv1-document olmv1-crd-upgrade",
    ),
];

impl Validator {
    pub fn named(name: &str) -> Option<&'static Self> {
        VALIDATORS.iter().find(|validator| validator.name == name)
    }

    pub fn rule_ids(&self) -> impl Iterator<Item = &'static str> {
        self.rules.split(' ')
    }
}

/// The ids of the optional rules that none of the named validators has.
pub fn unchosen(names: &[String]) -> impl Iterator<Item = &'static str> {
    let chosen: Vec<_> = names
        .iter()
        .filter_map(|name| Validator::named(name))
        .flat_map(Validator::rule_ids)
        .collect();
    VALIDATORS
        .iter()
        .flat_map(Validator::rule_ids)
        .filter(move |id| !chosen.contains(id))
}

/// What the optional rules know from outside any bundle.
#[derive(Debug, Default)]
pub struct Environment {
    /// The Kubernetes that the bundle is meant for.
    pub kube: Option<KubeVersion>,
    /// In place of the standard ones.
    pub categories: Option<Vec<String>>,
    /// The Dockerfile that `index-path` names.
    pub dockerfile: Option<File>,
}

/// By image: what it is built for, or why that is not known.
pub type Platforms = BTreeMap<String, Result<Vec<Platform>, String>>;

type OptionalCheck = fn(&Bundle, Csv<'_>, &Environment, &Platforms, &mut Findings);

static CHECKS: &[Check<OptionalCheck>] = &[
    (hub::RULES, |_, csv, environment, _, out| {
        hub::check(csv, environment, out)
    }),
    (practices::RULES, |bundle, csv, _, _, out| {
        practices::check(bundle, csv, out)
    }),
    (removed::RULES, |bundle, csv, environment, _, out| {
        removed::check(bundle, csv, environment, out)
    }),
    (community::RULES, |bundle, csv, environment, _, out| {
        community::check(bundle, csv, environment, out)
    }),
    (multiarch::RULES, |_, csv, _, platforms, out| {
        multiarch::check(csv, platforms, out)
    }),
    (olmv1::RULES, |bundle, csv, _, _, out| {
        olmv1::check(bundle, csv, out)
    }),
    (olmv1::documents::RULES, |bundle, _, _, _, out| {
        olmv1::documents::check(bundle, out)
    }),
];

/// Runs those that were chosen.
pub fn check(
    bundle: &Bundle,
    environment: &Environment,
    platforms: &Platforms,
    out: &mut Findings,
) {
    if out.wants(objects::RULES) {
        objects::check(bundle, out);
    }
    if let Some(csv) = bundle.csv() {
        out.plan(CHECKS)
            .into_iter()
            .for_each(|check| check(bundle, csv, environment, platforms, out));
    }
}
