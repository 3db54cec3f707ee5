//! The bundle rules that are off by default.
//!
//! A user turns them on by choosing a [`Validator`], which is a named set of rules. The validators
//! are the optional ones of `operator-sdk` and `opm`, and `olmv1`. [`check`] runs the rules that
//! are turned on.

pub mod community;
pub mod hub;
pub mod multiarch;
pub mod objects;
pub mod olmv1;
pub mod practices;
mod rbac;
pub mod removed;
mod selector;
mod validators;

use std::collections::BTreeMap;

pub use selector::select;
pub use validators::{SUITE, VALIDATORS, Validator, unchosen};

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

/// What the user tells the optional rules, beside the bundle itself.
#[derive(Debug, Default)]
pub struct Environment {
    /// The Kubernetes that the bundle is meant for.
    pub kube: Option<KubeVersion>,
    /// The categories to accept in place of OperatorHub's standard ones.
    pub categories: Option<Vec<String>>,
    /// The Dockerfile that the optional value `index-path` names.
    pub dockerfile: Option<File>,
}

/// Maps an image's name to the platforms that it is built for, or to why it could not be inspected.
pub type Platforms = BTreeMap<String, Result<Vec<Platform>, String>>;

/// Everything that a check of a bundle with a CSV may read.
struct CheckInput<'a> {
    bundle: &'a Bundle,
    csv: Csv<'a>,
    environment: &'a Environment,
    platforms: &'a Platforms,
}

type CsvCheck = fn(&CheckInput<'_>, &mut Findings);

static CSV_CHECKS: &[Check<CsvCheck>] = &[
    (hub::RULES, |input, out| {
        hub::check(input.csv, input.environment, out)
    }),
    (practices::RULES, |input, out| {
        practices::check(input.bundle, input.csv, out)
    }),
    (removed::RULES, |input, out| {
        removed::check(input.bundle, input.csv, input.environment, out)
    }),
    (community::RULES, |input, out| {
        community::check(input.bundle, input.csv, input.environment, out)
    }),
    (multiarch::RULES, |input, out| {
        multiarch::check(input.csv, input.platforms, out)
    }),
    (olmv1::RULES, |input, out| {
        olmv1::check(input.bundle, input.csv, out)
    }),
    (olmv1::documents::RULES, |input, out| {
        olmv1::documents::check(input.bundle, out)
    }),
];

/// Runs the optional rules that are turned on, except `olmv1-crd-upgrade`, which needs two bundles.
pub fn check(
    bundle: &Bundle,
    environment: &Environment,
    platforms: &Platforms,
    out: &mut Findings,
) {
    if out.wants(objects::RULES) {
        objects::check(bundle, out);
    }
    let Some(csv) = bundle.csv() else {
        return;
    };
    let input = CheckInput {
        bundle,
        csv,
        environment,
        platforms,
    };
    for check in out.plan(CSV_CHECKS) {
        check(&input, out);
    }
}
