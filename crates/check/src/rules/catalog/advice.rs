//! Upgrade graphs that opm accepts, and that will not do what was meant.

use std::collections::BTreeSet;

use super::graph::report_cycle;
use super::{BLOBS, Subject};
use crate::catalog::{Entry, Graph, Listing, Package};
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

/// Each takes a pass over the package's bundles.
const NAMES_LOOKED_UP: usize = 200;

pub fn check(subject: &Subject<'_>, out: &mut Findings) {
    let mut looked_up = 0;
    for graph in subject.graphs {
        let head = graph.valid_head();
        let ages: BTreeSet<_> = graph
            .positions()
            .map(|position| graph.age(position))
            .collect();
        for (position, entry) in graph.channel.entries.iter().enumerate() {
            check_skip_range(subject, graph, position, &ages, out);
            // In a graph that opm rejects, the error is about the same edge.
            if head.is_none() {
                continue;
            }
            check_direction(subject, graph, position, entry, out);
            if !entry.replaces.is_empty() && subject.package.bundle(&entry.replaces).is_none() {
                looked_up += 1;
                if let Some(meant) = (looked_up <= NAMES_LOOKED_UP)
                    .then(|| meant_by(entry, subject.package))
                    .flatten()
                {
                    let message =
                        format!("there is no bundle {} to replace", code(&entry.replaces));
                    out.add(
                        &MISSPELT_REPLACES,
                        subject.entry(graph, position, "replaces"),
                        message,
                    )
                    .help(did_you_mean(&entry.replaces, &meant.name));
                }
            }
        }
        head.into_iter()
            .for_each(|head| check_reach(subject, graph, head, out));
    }
}

fn check_reach(subject: &Subject<'_>, graph: &Graph<'_>, head: usize, out: &mut Findings) {
    let cycle = graph.chain(head).cycle;
    if !cycle.is_empty() {
        report_cycle(&HEAD_UNREACHABLE, subject, graph, &cycle, out)
            .note("opm stops at the skipped entry, but OLM does not, and installs nothing from the channel");
        return;
    }
    let is_stuck = |&(position, successor): &(usize, Option<usize>)| {
        // Without a version, a `skipRange` cannot be tried.
        position != head && successor.is_none() && graph.version(position).is_some()
    };
    for (position, _) in graph
        .successors(head)
        .into_iter()
        .enumerate()
        .filter(is_stuck)
    {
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
    subject: &Subject<'_>,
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
        let Some(higher) = subject
            .package
            .version_of(name)
            .filter(|version| *version > own)
        else {
            continue;
        };
        let (verb, key) = index.map_or(("replaces", "replaces".into()), |it| {
            ("skips", format!("skips/{it}"))
        });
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
    subject: &Subject<'_>,
    graph: &Graph<'_>,
    position: usize,
    ages: &BTreeSet<(Option<&Version>, usize)>,
    out: &mut Findings,
) {
    let Some((entry, own)) = graph.entry(position).zip(graph.version(position)) else {
        return;
    };
    // A surprise in its text was reported with the blob.
    let Some(range) = entry
        .skip_range
        .as_ref()
        .filter(|range| range.surprise.is_none())
    else {
        return;
    };
    let newer = Graph::in_range(entry, ages, Some(own)).find(|&it| graph.version(it) > Some(own));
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

fn meant_by<'p>(entry: &Entry, package: &'p Package) -> Option<&'p Listing> {
    let written = &*entry.replaces;
    let near = || {
        package
            .bundles
            .iter()
            .filter(|bundle| is_one_typo_from(written, &bundle.name))
    };
    // The names of neighbouring versions are one edit apart too.
    let is_other_version = |bundle: &Listing| {
        let stem = bundle
            .version()
            .and_then(|version| bundle.name.strip_suffix(&version.to_string()));
        let without_digits = |name: &str| name.replace(|it: char| it.is_ascii_digit(), "");
        match stem {
            Some(stem) => written
                .strip_prefix(stem)
                .is_some_and(|rest| Version::parse(rest).is_ok()),
            None => without_digits(written) == without_digits(&bundle.name),
        }
    };
    near().find(|bundle| bundle.name != entry.name && !is_other_version(bundle))
}
