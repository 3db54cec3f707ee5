//! A template that was edited after its catalog was rendered, or the other way round.

use std::collections::{BTreeMap, BTreeSet};

use super::RENDERED;
use crate::catalog::template::{Template, TemplateKind};
use crate::catalog::{Catalog, Channel, Package};
use crate::finding::{Findings, declare_rules};
use crate::rules::catalog::place_in;
use crdvet_base::wording::{code, series};

declare_rules! {
    /// A catalog in the repository is not what its template renders to.
    ///
    /// The images are compared, and for a basic template the channels and their edges too. A catalog belongs to
    /// a template if `ci.yaml` maps it there, if the template is named like its folder, or if each is the only one.
    CATALOG_STALE = Warning "catalog-stale" in Other(RENDERED),
    bad "schema: olm.semver\nstable:\n  bundles:\n  - image: example.com/lamp:1.0.0\n  - image: example.com/lamp:1.1.0",
    good "schema: olm.semver\nstable:\n  bundles:\n  - image: example.com/lamp:1.0.0";
}

const SHOWN_DIFFERENCES: usize = 3;

/// `wanted` is what the template renders to, and `on_disk` has each catalog with its name. One
/// command renders them all again, so they are one finding.
pub fn check(
    template: &Template<'_>,
    wanted: &Catalog,
    on_disk: &[(String, Catalog)],
    out: &mut Findings,
) {
    let mut stale_names = Vec::new();
    let mut shown = Vec::new();
    for (name, catalog) in on_disk {
        let differences = compare(template, wanted, catalog);
        if !differences.is_empty() {
            stale_names.push(code(name));
        }
        if shown.is_empty() {
            shown = differences;
        }
    }
    if stale_names.is_empty() {
        return;
    }
    let message = format!(
        "this template does not render to what is in {}",
        series(stale_names, "and")
    );
    let finding = out.add(&CATALOG_STALE, place_in(template.root, "schema"), message);
    finding.help("render the catalog again; if it was edited by hand, first make that edit here");
    for difference in shown.into_iter().take(SHOWN_DIFFERENCES) {
        finding.note(difference);
    }
}

fn compare(template: &Template<'_>, wanted: &Catalog, found: &Catalog) -> Vec<String> {
    // A catalog may also hold the packages of other templates.
    let mut packages: Vec<_> = found.packages.values().collect();
    if packages.len() > 1 {
        packages.retain(|package| wanted.packages.contains_key(&package.name));
    }
    let mut differences = Vec::new();
    if packages.is_empty() {
        return differences;
    }
    let mut images: BTreeSet<_> = template.images().iter().map(|image| image.text()).collect();
    for bundle in packages.iter().flat_map(|package| &package.bundles) {
        if !images.remove(&*bundle.image) {
            differences.push(format!(
                "only the catalog has the image of {}",
                code(&bundle.name)
            ));
        }
    }
    for image in images {
        differences.push(format!("only the template has {}", code(image)));
    }
    if template.kind == Some(TemplateKind::Basic) {
        for package in packages {
            if let Some(wanted) = wanted.packages.get(&package.name) {
                compare_channels(wanted, package, &mut differences);
            }
        }
    }
    differences
}

fn compare_channels(wanted: &Package, found: &Package, differences: &mut Vec<String>) {
    if wanted.default_channel() != found.default_channel() {
        differences.push(format!(
            "the catalog's default channel is {}",
            code(found.default_channel())
        ));
    }
    let mut found_channels: BTreeMap<_, _> = found
        .channels
        .iter()
        .map(|channel| (&channel.name, channel))
        .collect();
    for channel in &wanted.channels {
        match found_channels.remove(&channel.name) {
            Some(other) => differences.extend(compare_entries(channel, other)),
            None => differences.push(format!(
                "only the template has the channel {}",
                code(&channel.name)
            )),
        }
    }
    for name in found_channels.keys() {
        differences.push(format!("only the catalog has the channel {}", code(name)));
    }
}

/// Returns the first difference. The order of the entries makes none.
fn compare_entries(wanted: &Channel, found: &Channel) -> Option<String> {
    let mut found_entries: BTreeMap<_, _> = found
        .entries
        .iter()
        .map(|entry| (&entry.name, entry))
        .collect();
    let differing = wanted
        .entries
        .iter()
        .find(|entry| found_entries.remove(&entry.name) != Some(entry));
    let name = match differing {
        Some(entry) => &entry.name,
        None => *found_entries.keys().next()?,
    };
    Some(format!(
        "the channel {} differs in {}",
        code(&wanted.name),
        code(name)
    ))
}
