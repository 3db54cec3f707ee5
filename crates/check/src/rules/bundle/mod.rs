//! The rules about OLM bundles. Those about a CRD on its own are in `crd`.
//!
//! [`check`] runs the default rules on one bundle, in three stages. A later stage stays quiet about
//! values that an earlier one has put in doubt. The rules that are off by default are in
//! [`optional`], and those that compare two bundles are in [`upgrade`].

mod annotations;
mod dependencies;
mod embedded;
pub mod examples;
mod install;
mod layout;
mod objects;
pub mod optional;
mod owned;
pub mod platform;
mod promise;
mod release;
pub mod served;
mod server;
mod structure;
pub mod upgrade;
mod webhooks;

pub use layout::check_size;
pub use objects::built;
pub use promise::is_for_openshift;

use super::Context;
use crate::bundle::built::Built;
use crate::bundle::{Bundle, Csv, fields};
use crate::finding::{ALWAYS, At, Check, Families, Findings};
use crdvet_kube::crd::Crd;
use crdvet_yaml::{File, Node, Step};

pub static FAMILIES: Families = &[
    layout::RULES,
    annotations::RULES,
    dependencies::RULES,
    objects::RULES,
    server::RULES,
    served::RULES,
    structure::RULES,
    release::RULES,
    install::RULES,
    webhooks::RULES,
    owned::RULES,
    examples::RULES,
    platform::RULES,
    upgrade::RULES,
    optional::RULES,
    optional::hub::RULES,
    optional::practices::RULES,
    optional::removed::RULES,
    optional::community::RULES,
    optional::multiarch::RULES,
    optional::objects::RULES,
    optional::olmv1::RULES,
    optional::olmv1::documents::RULES,
    optional::olmv1::safety::RULES,
];

// The part of a bundle that a rule's `bad` and `good` examples stand for. In the manual, each of
// these ends the sentence "The examples show …".
pub const CSV: &str = "fields of the CSV of a bundle that owns `widgets.example.com`";
pub const CONTAINER: &str = "fields of a container in a deployment of the CSV";
pub const ANNOTATIONS: &str = "entries of `metadata/annotations.yaml`";
pub const MANIFEST: &str = "one more file under `manifests/`";
pub const FILES: &str = "changes to the files of a good bundle, in which `null` removes one";

/// The bundle under check, and the models of it that the rules share.
pub struct Subject<'b> {
    pub bundle: &'b Bundle,
    /// The CRDs that could be read.
    pub crds: Vec<BundledCrd<'b>>,
    /// The objects that OLM sends to the server, other than the CSV and the CRDs.
    pub built: Vec<Built<'b>>,
    pub examples: Option<examples::Examples<'b>>,
    /// Set if a server as old as the bundle promises rejects one of its CRDs.
    pub oldest_server: Option<platform::OldestServer<'b>>,
}

/// A CRD under `manifests/`.
pub struct BundledCrd<'b> {
    pub file: &'b File,
    pub model: Crd<'b>,
    /// Whether the CRD's own rules found it broken.
    pub is_broken: bool,
    /// Whether they found nothing at all, not even what the user has accepted.
    pub is_faultless: bool,
}

type BundleCheck = fn(&Subject<'_>, &mut Findings);
type CsvCheck = fn(&Subject<'_>, Csv<'_>, &mut Findings);
type TargetCheck = fn(&Subject<'_>, Context, &mut Findings);

/// The first stage checks whether each part of the bundle can be read at all.
static DECODING_CHECKS: &[Check<BundleCheck>] = &[
    (ALWAYS, |subject, out| layout::check(subject.bundle, out)),
    (ALWAYS, |subject, out| {
        annotations::check(subject.bundle, out)
    }),
    (ALWAYS, |subject, out| {
        dependencies::check(subject.bundle, out)
    }),
    (ALWAYS, |subject, out| objects::check(subject.bundle, out)),
    (ALWAYS, check_csv_structure),
];

/// The second stage checks what the CSV says.
static CSV_CHECKS: &[Check<CsvCheck>] = &[
    (ALWAYS, |subject, csv, out| {
        release::check(subject.bundle, csv, out)
    }),
    (ALWAYS, |_, csv, out| install::check(csv, out)),
    (webhooks::RULES, webhooks::check),
    (ALWAYS, check_owned_crds_and_examples),
    (platform::RULES, platform::check),
];

/// The third stage checks what the target Kubernetes makes of the bundle.
static TARGET_CHECKS: &[Check<TargetCheck>] = &[
    (server::REPORTED, server::check),
    (served::REPORTED, |subject, context, out| {
        served::check(subject.bundle, context, out)
    }),
];

/// Runs the default rules, except `bundle-size`, which is left to [`check_size`].
pub fn check(subject: &Subject<'_>, context: Context, out: &mut Findings) {
    for check in out.plan(DECODING_CHECKS) {
        check(subject, out);
    }
    if let Some(csv) = subject.bundle.csv() {
        for check in out.plan(CSV_CHECKS) {
            check(subject, csv, out);
        }
    }
    for check in out.plan(TARGET_CHECKS) {
        check(subject, context, out);
    }
}

fn check_csv_structure(subject: &Subject<'_>, out: &mut Findings) {
    if let Some(csv) = subject.bundle.csv() {
        structure::check(csv, out);
    }
}

/// Runs the two as one check, because a wrong entry under `owned` explains why an example does not
/// match.
fn check_owned_crds_and_examples(subject: &Subject<'_>, csv: Csv<'_>, out: &mut Findings) {
    let misdeclared = owned::check(subject, csv, out);
    if out.wants(examples::RULES) {
        examples::check(subject, csv, misdeclared.as_ref(), out);
    }
}

/// Returns the place of the value at `path`, whose keys are joined by dots and match in any letter
/// case. If the value is missing, the place is the last object on the way to it.
pub(super) fn place(object: &Node, path: &str) -> At {
    let steps: Vec<_> = path.split('.').map(Step::from).collect();
    place_of_steps(object, &steps)
}

/// Does what [`place`] does, for a path that may also have indexes.
fn place_of_steps(object: &Node, steps: &[Step]) -> At {
    let (node, missing_steps) = fields::descend(object, steps);
    match missing_steps.first() {
        Some(Step::Key(key)) => At::Missing(node.id(), key.clone()),
        _ => node.into(),
    }
}
