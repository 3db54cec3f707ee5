//! The rules about file-based catalogs: first those about one blob, then those about a package's
//! blobs.

mod advice;
mod bundles;
pub mod contents;
mod decoding;
mod dependencies;
mod deprecations;
mod fields;
pub mod files;
mod graph;
mod install_modes;
mod openshift;
mod references;

pub use dependencies::AvailableVersions;
pub use references::{BUNDLE_WITHOUT_CHANNEL, CATALOG_DUPLICATE, ENTRY_WITHOUT_BUNDLE};

use crate::bundle::openshift::Release;
use crate::catalog::decode::{field, text};
use crate::catalog::{
    BUNDLE, BlobLocation, CHANNEL, Catalog, Channel, DEPRECATIONS, Graph, PACKAGE, Package,
};
use crate::finding::{At, Check, Families, Findings};
use crdvet_yaml::{Document, Node};

pub static FAMILIES: Families = &[
    files::RULES,
    decoding::RULES,
    fields::RULES,
    bundles::RULES,
    references::RULES,
    graph::RULES,
    advice::RULES,
    deprecations::RULES,
    dependencies::RULES,
    install_modes::RULES,
    openshift::RULES,
    contents::RULES,
];

// These say what the examples of a rule are, in the rule reference.
pub const FILE: &str = "one more file in a valid catalog";
pub const FOR_OPENSHIFT: &str = "blobs that are laid over a valid catalog in the folder `v4.16`";
pub const BLOBS: &str = "blobs that are laid over, or added to, a valid catalog of the package `lamp`, whose \
    channel `stable` leads from `lamp.v1.0.0` through `lamp.v1.1.0` to `lamp.v1.2.0`";

/// Finds the place at a path in a blob, such as `entries/2/replaces`. It parses the blob again, so
/// call it only for a finding.
pub type Locate<'a> = &'a dyn Fn(&BlobLocation, &str) -> At;

/// What the rules across blobs look at: one package of a catalog.
pub struct PackageSubject<'a> {
    pub catalog: &'a Catalog,
    pub available: &'a AvailableVersions<'a>,
    pub package: &'a Package,
    /// The graphs of the channels whose entries could be read.
    pub graphs: &'a [Graph<'a>],
    pub locate: Locate<'a>,
    /// The OpenShift release that the catalog is for, if its folder tells.
    pub openshift: Option<Release>,
    pub is_template: bool,
}

type PackageCheck = fn(&PackageSubject<'_>, &mut Findings);

static CHECKS: &[Check<PackageCheck>] = &[
    (references::RULES, references::check),
    (graph::RULES, graph::check),
    (advice::RULES, advice::check),
    (deprecations::RULES, deprecations::check),
    (dependencies::RULES, dependencies::check),
    (install_modes::RULES, install_modes::check),
    (openshift::RULES, openshift::check),
];

/// Runs the rules on how a blob is written. Returns whether opm gets as far as decoding it.
pub fn check_decoding(document: &Document, root: &Node, out: &mut Findings) -> bool {
    if !files::check_blob(root, out) {
        return false;
    }
    super::document::check_duplicates(document, root, Some("opm"), out);
    decoding::check(root, out);
    true
}

/// Runs the rules that need only one blob. That is the document's root, or an entry of a template.
pub fn check_blob(document: &Document, root: &Node, out: &mut Findings) {
    if !check_decoding(document, root, out) {
        return;
    }
    match text(root, "schema") {
        PACKAGE => fields::check_package(root, out),
        CHANNEL => fields::check_channel(root, out),
        BUNDLE => bundles::check(root, out),
        DEPRECATIONS => deprecations::check_blob(root, out),
        _ => {}
    }
}

/// Runs the rules across the blobs of one package.
pub fn check_package(subject: &PackageSubject<'_>, out: &mut Findings) {
    for check in out.plan(CHECKS) {
        check(subject, out);
    }
}

/// Finds the place at a path below a node. Keys match in any letter case, as they do for opm.
pub fn place_in(mut node: &Node, path: &str) -> At {
    for step in path.split('/').filter(|step| !step.is_empty()) {
        let child = match step.parse::<usize>() {
            Ok(index) => node.items().get(index),
            Err(_) => field(node, step),
        };
        let Some(child) = child else {
            return At::field(node, step);
        };
        node = child;
    }
    node.into()
}

/// Finds the place of a key in a channel's entry.
pub fn entry_place(locate: Locate<'_>, channel: &Channel, position: usize, key: &str) -> At {
    locate(&channel.location, &format!("entries/{position}/{key}"))
}

impl PackageSubject<'_> {
    pub(super) fn at(&self, location: &BlobLocation, path: &str) -> At {
        (self.locate)(location, path)
    }

    fn entry(&self, graph: &Graph<'_>, position: usize, key: &str) -> At {
        entry_place(self.locate, graph.channel, position, key)
    }
}
