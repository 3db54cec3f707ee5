//! Upgrade graphs that opm accepts, and that will not do what was meant.

use std::collections::BTreeSet;

use super::graph::report_cycle;
use super::{BLOBS, PackageSubject};
use crate::catalog::{BundleBlob, Entry, Graph, Package, VersionOrder};
use crate::finding::{Findings, declare_rules};
use crdvet_base::semver::Version;
use crdvet_base::wording::{code, did_you_mean, is_one_typo_from};

declare_rules! {
    /// A cluster that runs this entry is never offered an upgrade to its channel's head.
    ///
    /// OLM does not install an entry that another one skips, so the edges of a skipped entry lead nowhere.
    /// It also gives up on a channel whose `replaces` go in a circle through a skipped entry.
    HEAD_UNREACHABLE = Warning "head-unreachable" in Other(BLOBS),
    bad "schema: olm.channel\nname: fast\nentries:\n- {name: lamp.v1.0.0}\n- {name: lamp.v1.1.0, skips: [lamp.v1.0.0]}\n- {name: lamp.v1.2.0, skips: [lamp.v1.1.0]}",
    good "schema: olm.channel\nname: fast\nentries:\n- {name: lamp.v1.0.0}\n- {name: lamp.v1.1.0, skips: [lamp.v1.0.0]}\n- {name: lamp.v1.2.0, skips: [lamp.v1.0.0, lamp.v1.1.0]}";

    /// An entry replaces or skips a bundle with a higher version.
    ///
    /// OLM follows edges, not versions, so it downgrades those clusters.
    EDGE_GOES_DOWN = Warning "edge-goes-down" in Other(BLOBS),
    bad "schema: olm.channel\nname: fast\nentries:\n- {name: lamp.v1.1.0, replaces: lamp.v1.2.0}",
    good "schema: olm.channel\nname: fast\nentries:\n- {name: lamp.v1.2.0, replaces: lamp.v1.1.0}";

    /// An entry replaces a bundle that does not exist, and whose name is one typo away from one that does.
    ///
    /// Clusters that run the real bundle get no upgrade. A name that differs only in being another valid
    /// version is read as a bundle that was pruned.
    MISSPELT_REPLACES = Warning "misspelt-replaces" in Other(BLOBS),
    bad "schema: olm.channel\nname: fast\nentries:\n- {name: lamp.v1.2.0, replaces: lamp.1.1.0}",
    good "schema: olm.channel\nname: fast\nentries:\n- {name: lamp.v1.2.0, replaces: lamp.v1.1.0}";

    /// A channel entry's `skipRange` parses, but does not mean what it seems to.
    ///
    /// A part of it is ignored, no version can meet it, or it holds the entry's own version or a newer
    /// entry of the channel.
    SKIP_RANGE_MEANING = Warning "catalog-skip-range-meaning" in Other(BLOBS),
    bad "schema: olm.channel\nname: fast\nentries:\n- {name: lamp.v1.2.0, skipRange: 1.0.0 - 1.1.0}",
    good "schema: olm.channel\nname: fast\nentries:\n- {name: lamp.v1.2.0, skipRange: '>=1.0.0 <1.2.0'}";
}

/// The number of unknown names in a package for which a misspelt bundle is looked for. Each takes a
/// pass over the package's bundles.
const NAMES_LOOKED_UP: usize = 200;

pub fn check(subject: &PackageSubject<'_>, out: &mut Findings) {
    let mut unknown_names = 0;
    for graph in subject.graphs {
        let head = graph.valid_head();
        let by_version = graph.by_version();
        for (position, entry) in graph.channel.entries.iter().enumerate() {
            check_skip_range(subject, graph, position, &by_version, out);
            // If opm rejects the graph, its error is about the same edges.
            if head.is_none() {
                continue;
            }
            check_direction(subject, graph, position, entry, out);
            if entry.replaces.is_empty() || subject.package.bundle(&entry.replaces).is_some() {
                continue;
            }
            unknown_names += 1;
            if unknown_names <= NAMES_LOOKED_UP
                && let Some(meant) = bundle_meant_by_replaces(entry, subject.package)
            {
                let message = format!("there is no bundle {} to replace", code(&entry.replaces));
                out.add(
                    &MISSPELT_REPLACES,
                    subject.entry(graph, position, "replaces"),
                    message,
                )
                .help(did_you_mean(&entry.replaces, &meant.name));
            }
        }
        if let Some(head) = head {
            check_reach(subject, graph, head, out);
        }
    }
}

fn check_reach(subject: &PackageSubject<'_>, graph: &Graph<'_>, head: usize, out: &mut Findings) {
    let cycle = graph.chain(head).cycle;
    if !cycle.is_empty() {
        report_cycle(&HEAD_UNREACHABLE, subject, graph, &cycle, out)
            .note("opm stops at the skipped entry, but OLM does not, and installs nothing from the channel");
        return;
    }
    for (position, successor) in graph.successors(head).into_iter().enumerate() {
        // An entry with no version might be in a `skipRange`, so it is not known to be stuck.
        if position == head || successor.is_some() || graph.version(position).is_none() {
            continue;
        }
        let name = graph.name(position);
        let head_name = code(graph.name(head));
        let message = format!(
            "{} cannot upgrade to {head_name}, the head of {}: each entry with an edge from it is skipped",
            code(name),
            code(&graph.channel.name)
        );
        out.add(
            &HEAD_UNREACHABLE,
            subject.entry(graph, position, "name"),
            message,
        )
        .help(format!(
            "add `{name}` to the `skips` of {head_name}, or cover it with a `skipRange` there"
        ));
    }
}

fn check_direction(
    subject: &PackageSubject<'_>,
    graph: &Graph<'_>,
    position: usize,
    entry: &Entry,
    out: &mut Findings,
) {
    let Some(own) = graph.version(position) else {
        return;
    };
    let skips = entry
        .skips
        .iter()
        .enumerate()
        .map(|(index, name)| (name, Some(index)));
    for (name, index) in skips.chain([(&entry.replaces, None)]) {
        let Some(higher) = subject.package.version_of(name) else {
            continue;
        };
        if higher <= own {
            continue;
        }
        let (verb, key) = match index {
            Some(index) => ("skips", format!("skips/{index}")),
            None => ("replaces", "replaces".to_owned()),
        };
        let message = format!(
            "{} {verb} {}, so OLM goes down from {higher} to {own}",
            code(&entry.name),
            code(name)
        );
        let finding = out.add(
            &EDGE_GOES_DOWN,
            subject.entry(graph, position, &key),
            message,
        );
        finding.help(format!(
            "move the edge: let {} replace or skip {}",
            code(name),
            code(&entry.name)
        ));
        if (higher.major, higher.minor, higher.patch) == (own.major, own.minor, own.patch) {
            finding
                .note("a version with `-` comes before the same one without, and such parts compare as text");
        }
    }
}

fn check_skip_range(
    subject: &PackageSubject<'_>,
    graph: &Graph<'_>,
    position: usize,
    by_version: &BTreeSet<VersionOrder<'_>>,
    out: &mut Findings,
) {
    let Some((entry, own)) = graph.entry(position).zip(graph.version(position)) else {
        return;
    };
    let Some(range) = &entry.skip_range else {
        return;
    };
    // A surprise in the range's text was reported with its blob.
    if range.surprise.is_some() {
        return;
    }
    let newer = Graph::in_skip_range(entry, by_version, Some(own))
        .find(|&other| graph.version(other) > Some(own));
    let message = match newer {
        Some(newer) => {
            format!(
                "the `skipRange` of {} holds the newer {}",
                code(&entry.name),
                code(graph.name(newer))
            )
        }
        None if range.contains(own) => {
            format!(
                "the `skipRange` of {} holds its own version",
                code(&entry.name)
            )
        }
        None => return,
    };
    out.add(
        &SKIP_RANGE_MEANING,
        subject.entry(graph, position, "skipRange"),
        message,
    )
    .help(format!("end it with {}", code(format!("<{own}"))));
}

fn bundle_meant_by_replaces<'p>(entry: &Entry, package: &'p Package) -> Option<&'p BundleBlob> {
    package.bundles.iter().find(|bundle| {
        is_one_typo_from(&entry.replaces, &bundle.name)
            && bundle.name != entry.name
            && !is_other_version_of(&entry.replaces, bundle)
    })
}

/// The names of neighbouring versions are one edit apart too, and that is no typo.
fn is_other_version_of(name: &str, bundle: &BundleBlob) -> bool {
    if let Some(version) = bundle.version()
        && let Some(prefix) = bundle.name.strip_suffix(&version.to_string())
    {
        return name
            .strip_prefix(prefix)
            .is_some_and(|rest| Version::parse(rest).is_ok());
    }
    without_digits(name) == without_digits(&bundle.name)
}

fn without_digits(name: &str) -> String {
    name.replace(|character: char| character.is_ascii_digit(), "")
}
