//! Upgrade graphs that opm rejects.

use std::collections::HashSet;

use super::{BLOBS, PackageSubject};
use crate::catalog::Graph;
use crate::finding::{Finding, Findings, Rule, declare_rules};
use crdvet_base::wording::{code, count};

declare_rules! {
    /// A channel has more than one entry that nothing replaces or skips.
    ///
    /// That entry is the channel's head, which new subscriptions install. A `skipRange` does not count here.
    CHANNEL_HEADS = Error "channel-heads" in Other(BLOBS),
    bad "schema: olm.channel\nname: fast\nentries:\n- {name: lamp.v1.1.0}\n- {name: lamp.v1.2.0, skipRange: <1.2.0}",
    good "schema: olm.channel\nname: fast\nentries:\n- {name: lamp.v1.1.0}\n- {name: lamp.v1.2.0, replaces: lamp.v1.1.0}";

    /// A channel's entries replace or skip each other in a circle.
    CHANNEL_CYCLE = Error "channel-cycle" in Other(BLOBS),
    bad "schema: olm.channel\nname: fast\nentries:\n- {name: lamp.v1.1.0, replaces: lamp.v1.2.0}\n- {name: lamp.v1.2.0, replaces: lamp.v1.1.0}",
    good "schema: olm.channel\nname: fast\nentries:\n- {name: lamp.v1.1.0}\n- {name: lamp.v1.2.0, replaces: lamp.v1.1.0}";

    /// An entry is neither skipped nor reached by following `replaces` from the channel's head.
    ///
    /// opm stops following at the first entry that another one skips.
    STRANDED_BUNDLE = Error "stranded-bundle" in Other(BLOBS),
    bad "schema: olm.channel\nname: fast\nentries:\n- {name: lamp.v1.0.0}\n- {name: lamp.v1.1.0, replaces: lamp.v1.0.0}\n- {name: lamp.v1.2.0, skips: [lamp.v1.1.0]}",
    good "schema: olm.channel\nname: fast\nentries:\n- {name: lamp.v1.0.0}\n- {name: lamp.v1.1.0, replaces: lamp.v1.0.0}\n- {name: lamp.v1.2.0, replaces: lamp.v1.0.0, skips: [lamp.v1.1.0]}";
}

pub fn check(subject: &PackageSubject<'_>, out: &mut Findings) {
    for graph in subject.graphs {
        match graph.heads[..] {
            [] => {
                report_cycle(&CHANNEL_CYCLE, subject, graph, &graph.cycle(), out);
            }
            [head] => check_chain(subject, graph, head, out),
            _ => report_heads(subject, graph, out),
        }
    }
}

/// Reports a cycle, in which each entry replaces or skips the next. It is shown at the oldest
/// entry, since that one's edge must lead to a newer entry and so is the likely mistake.
pub fn report_cycle<'f>(
    rule: &'static Rule,
    subject: &PackageSubject<'_>,
    graph: &Graph<'_>,
    cycle: &[usize],
    out: &'f mut Findings,
) -> &'f mut Finding {
    const SHOWN_ENTRIES: usize = 30;
    let mut cycle = cycle.to_vec();
    let oldest = cycle
        .iter()
        .copied()
        .min_by_key(|&entry| graph.version_order(entry))
        .unwrap_or_default();
    let oldest_index = cycle
        .iter()
        .position(|&entry| entry == oldest)
        .unwrap_or_default();
    cycle.rotate_left(oldest_index);
    // An entry that replaces itself is its own next one.
    let next = cycle.get(1).copied().unwrap_or(oldest);

    let mut names: Vec<_> = cycle
        .iter()
        .take(SHOWN_ENTRIES)
        .map(|&entry| code(graph.name(entry)))
        .collect();
    if cycle.len() > SHOWN_ENTRIES {
        names.push(format!("{} more", cycle.len() - SHOWN_ENTRIES));
    }
    names.push(code(graph.name(oldest)));
    let (key, help) = if graph.replaced(oldest) == Some(next) {
        (
            "replaces",
            "remove this `replaces`, or name an older bundle".to_owned(),
        )
    } else {
        (
            "skips",
            format!("remove {} from these `skips`", code(graph.name(next))),
        )
    };
    let message = format!(
        "the channel {} has a cycle: {}",
        code(&graph.channel.name),
        names.join(" → ")
    );
    out.add(rule, subject.entry(graph, oldest, key), message)
        .help(help)
}

fn report_heads(subject: &PackageSubject<'_>, graph: &Graph<'_>, out: &mut Findings) {
    // An entry with a misspelt name looks like a head, and was reported for having no bundle.
    let package = subject.package;
    let mut heads = graph.heads.clone();
    heads.retain(|&head| package.is_partial || package.bundle(graph.name(head)).is_some());
    let Some((&newest, other_heads)) = heads.split_first() else {
        return;
    };
    let mut unskipped = graph.by_version();
    unskipped.retain(|&(_, position)| !graph.is_skipped(position));
    for &head in other_heads {
        // The entry with the next higher version is the one that should lead on from this head.
        let next = match unskipped.range(graph.version_order(head)..).nth(1) {
            Some(&(_, position)) => position,
            None => newest,
        };
        let name = graph.name(head);
        let next_name = code(graph.name(next));
        let help = match graph.replaced(next) {
            Some(other) if graph.replaced(head) != Some(other) => {
                format!("add `{name}` to the `skips` of {next_name}")
            }
            _ => format!("write `replaces: {name}` in the entry {next_name}"),
        };
        let message = format!(
            "the channel {} has more than one head: nothing replaces or skips {} or {}",
            code(&graph.channel.name),
            code(name),
            code(graph.name(newest))
        );
        let has_replaces = graph
            .entry(next)
            .is_some_and(|entry| !entry.replaces.is_empty());
        let edge = subject.entry(graph, next, if has_replaces { "replaces" } else { "name" });
        let finding = out.add(&CHANNEL_HEADS, subject.entry(graph, head, "name"), message);
        finding.related(edge, "the next version").help(help);
        if graph
            .entry(next)
            .is_some_and(|entry| entry.skip_range.is_some())
        {
            finding.note("opm does not look at `skipRange` to find the head");
        }
    }
}

fn check_chain(subject: &PackageSubject<'_>, graph: &Graph<'_>, head: usize, out: &mut Findings) {
    let chain = graph.unskipped_chain(head);
    if !chain.cycle.is_empty() {
        report_cycle(&CHANNEL_CYCLE, subject, graph, &chain.cycle, out);
        return;
    }
    let tail = chain.entries.last().copied().unwrap_or(head);
    let mut stranded = graph.stranded();
    let replaced: HashSet<_> = stranded
        .iter()
        .filter_map(|&position| graph.replaced(position))
        .collect();
    let tops: Vec<_> = stranded
        .iter()
        .copied()
        .filter(|position| !replaced.contains(position))
        .collect();
    for top in tops {
        // One finding covers the entries that `top` replaces, directly or not.
        let below = graph.remove_chain(top, &mut stranded).saturating_sub(1);
        let name = graph.name(top);
        let help = if graph.is_older(top, tail) {
            format!(
                "write `replaces: {name}` in the entry {}",
                code(graph.name(tail))
            )
        } else {
            format!("add `{name}` to the `skips` of {}", code(graph.name(head)))
        };
        let message = format!(
            "{} is stranded in the channel {}: only an entry that is skipped replaces it",
            code(name),
            code(&graph.channel.name)
        );
        let finding = out.add(&STRANDED_BUNDLE, subject.entry(graph, top, "name"), message);
        finding
            .related(
                subject.entry(graph, tail, "name"),
                "following `replaces` from the head ends here",
            )
            .help(help);
        if below > 0 {
            finding.note(format!("that strands {} too", count(below, "older entry")));
        }
    }
    // The entries that are left replace each other in circles, apart from the head's chain.
    while let Some(first) = stranded.pop_first() {
        let cycle = graph.unskipped_chain(first).cycle;
        for position in &cycle {
            stranded.remove(position);
        }
        report_cycle(&CHANNEL_CYCLE, subject, graph, &cycle, out);
    }
}
