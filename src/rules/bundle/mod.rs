//! The rules about OLM bundles. Those about a CRD on its own are in `crd`.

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

// Where the examples go. Each ends the sentence "The examples show …".
pub const CSV: &str = "fields of the CSV of a bundle that owns `widgets.example.com`";
pub const CONTAINER: &str = "fields of a container in a deployment of the CSV";
pub const ANNOTATIONS: &str = "entries of `metadata/annotations.yaml`";
pub const MANIFEST: &str = "one more file under `manifests/`";
pub const FILES: &str = "changes to the files of a good bundle, in which `null` removes one";

/// A bundle, and what has been worked out about it.
pub struct Subject<'b> {
    pub bundle: &'b Bundle,
    pub crds: Vec<BundledCrd<'b>>,
    /// What OLM sends to the server, other than the CSV and the CRDs.
    pub built: Vec<Built<'b>>,
    pub examples: Option<examples::Examples<'b>>,
    /// Set if a server as old as the bundle promises rejects one of its CRDs.
    pub oldest_server: Option<platform::OldestServer<'b>>,
}

pub struct BundledCrd<'b> {
    pub file: &'b File,
    pub model: Crd<'b>,
    /// The engine's verdict.
    pub is_broken: bool,
}

type BundleCheck = fn(&Subject<'_>, &mut Findings);
type CsvCheck = fn(&Subject<'_>, Csv<'_>, &mut Findings);
type TargetCheck = fn(&Subject<'_>, Context, &mut Findings);

/// The first stage: whether each part can be read at all.
static DECODING_CHECKS: &[Check<BundleCheck>] = &[
    (ALWAYS, |it, out| layout::check(it.bundle, out)),
    (ALWAYS, |it, out| annotations::check(it.bundle, out)),
    (ALWAYS, |it, out| dependencies::check(it.bundle, out)),
    (ALWAYS, |it, out| objects::check(it.bundle, out)),
    (ALWAYS, |it, out| {
        it.bundle
            .csv()
            .into_iter()
            .for_each(|csv| structure::check(csv, out))
    }),
];

/// The second stage: what the CSV says.
static CSV_CHECKS: &[Check<CsvCheck>] = &[
    (ALWAYS, |it, csv, out| release::check(it.bundle, csv, out)),
    (ALWAYS, |_, csv, out| install::check(csv, out)),
    (webhooks::RULES, webhooks::check),
    (ALWAYS, |it, csv, out| {
        // An example of a kind whose entry is wrong is no second mistake.
        let unsettled = owned::check(it, csv, out);
        if out.wants(examples::RULES) {
            examples::check(it, csv, unsettled.as_ref(), out);
        }
    }),
    (platform::RULES, platform::check),
];

/// The third stage: what the target makes of it.
static TARGET_CHECKS: &[Check<TargetCheck>] = &[
    (server::REPORTED, server::check),
    (served::REPORTED, |it, context, out| {
        served::check(it.bundle, context, out)
    }),
];

/// Every default rule but that of the size.
pub fn check(subject: &Subject<'_>, context: Context, out: &mut Findings) {
    out.plan(DECODING_CHECKS)
        .into_iter()
        .for_each(|check| check(subject, out));
    if let Some(csv) = subject.bundle.csv() {
        out.plan(CSV_CHECKS)
            .into_iter()
            .for_each(|check| check(subject, csv, out));
    }
    out.plan(TARGET_CHECKS)
        .into_iter()
        .for_each(|check| check(subject, context, out));
}

/// The value under a chain of keys joined by dots, or the last object on the way.
fn place(object: &Node, path: &str) -> At {
    place_of_steps(object, &path.split('.').map(Step::from).collect::<Vec<_>>())
}

fn place_of_steps(object: &Node, steps: &[Step]) -> At {
    match fields::descend(object, steps) {
        (node, [Step::Key(key), ..]) => At::Missing(node.id(), key.clone()),
        (node, _) => node.into(),
    }
}
