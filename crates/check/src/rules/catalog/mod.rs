//! The rules about file-based catalogs: first those about one blob, then those about a package's blobs.

mod advice;
mod bundles;
pub mod contents;
mod decoding;
mod dependencies;
mod deprecations;
mod fields;
pub mod files;
mod graph;
mod references;

pub use dependencies::Offers;

use crate::catalog::decode::{field, text};
use crate::catalog::{
    BUNDLE, CHANNEL, Catalog, Channel, DEPRECATIONS, Graph, Home, PACKAGE, Package,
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
    contents::RULES,
];

// What the rules' examples show.
pub const FILE: &str = "one more file in a valid catalog";
pub const BLOBS: &str = "blobs that are laid over, or added to, a valid catalog of the package `lamp`, whose \
    channel `stable` leads from `lamp.v1.0.0` through `lamp.v1.1.0` to `lamp.v1.2.0`";

/// Gives the place at a path in a blob, such as `entries/2/replaces`. It is slow, so ask only for a finding.
pub type Locate<'a> = &'a dyn Fn(&Home, &str) -> At;

/// One package of a catalog.
pub struct Subject<'a> {
    pub catalog: &'a Catalog,
    pub offers: &'a Offers<'a>,
    pub package: &'a Package,
    /// Of the channels whose entries could be read.
    pub graphs: &'a [Graph<'a>],
    pub locate: Locate<'a>,
}

type PackageCheck = fn(&Subject<'_>, &mut Findings);

static CHECKS: &[Check<PackageCheck>] = &[
    (references::RULES, references::check),
    (graph::RULES, graph::check),
    (advice::RULES, advice::check),
    (deprecations::RULES, deprecations::check),
    (dependencies::RULES, dependencies::check),
];

pub fn check_blob(document: &Document, out: &mut Findings) {
    let root = &document.root;
    if !files::check_blob(root, out) {
        return;
    }
    super::document::check_duplicates(document, root, Some("opm"), out);
    decoding::check(root, out);
    match text(root, "schema") {
        PACKAGE => fields::check_package(root, out),
        CHANNEL => fields::check_channel(root, out),
        BUNDLE => bundles::check(root, out),
        DEPRECATIONS => deprecations::check_blob(root, out),
        _ => {}
    }
}

pub fn check_package(subject: &Subject<'_>, out: &mut Findings) {
    out.plan(CHECKS)
        .into_iter()
        .for_each(|check| check(subject, out));
}

/// The place at a path below a node, with keys in any letter case.
pub fn place_in(mut node: &Node, path: &str) -> At {
    for step in path.split('/').filter(|step| !step.is_empty()) {
        match step
            .parse::<usize>()
            .map_or_else(|_| field(node, step), |index| node.items().get(index))
        {
            Some(child) => node = child,
            None => return At::field(node, step),
        }
    }
    node.into()
}

/// A key of a channel's entry.
pub fn entry_place(locate: Locate<'_>, channel: &Channel, position: usize, key: &str) -> At {
    locate(&channel.home, &format!("entries/{position}/{key}"))
}

impl Subject<'_> {
    fn at(&self, home: &Home, path: &str) -> At {
        (self.locate)(home, path)
    }

    fn entry(&self, graph: &Graph<'_>, position: usize, key: &str) -> At {
        entry_place(self.locate, graph.channel, position, key)
    }
}
