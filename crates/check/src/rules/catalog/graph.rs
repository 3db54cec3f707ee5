//! Upgrade graphs that opm rejects.

use std::collections::{BTreeSet, HashSet};

use super::{BLOBS, Subject};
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

pub fn check(subject: &Subject<'_>, out: &mut Findings) {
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

/// Each entry of the cycle replaces or skips the next. It is reported at the oldest, whose edge must go up.
pub fn report_cycle<'f>(
    rule: &'static Rule,
    subject: &Subject<'_>,
    graph: &Graph<'_>,
    cycle: &[usize],
    out: &'f mut Findings,
) -> &'f mut Finding {
    const SHOWN: usize = 30;
    let start = cycle
        .iter()
        .enumerate()
        .min_by_key(|(_, it)| graph.age(**it))
        .map_or(0, |(start, _)| start);
    let step = |steps: usize| {
        cycle
            .iter()
            .cycle()
            .nth(start + steps)
            .copied()
            .unwrap_or_default()
    };
    let oldest = step(0);
    let next = step(1);
    let mut names: Vec<_> = (0..cycle.len().min(SHOWN))
        .map(|steps| code(graph.name(step(steps))))
        .collect();
    names.extend((cycle.len() > SHOWN).then(|| format!("{} more", cycle.len() - SHOWN)));
    names.push(code(graph.name(oldest)));
    let (key, help) = match graph.replaced(oldest) == Some(next) {
        true => (
            "replaces",
            "remove this `replaces`, or name an older bundle".to_owned(),
        ),
        false => (
            "skips",
            format!("remove {} from these `skips`", code(graph.name(next))),
        ),
    };
    let message = format!(
        "the channel {} has a cycle: {}",
        code(&graph.channel.name),
        names.join(" → ")
    );
    out.add(rule, subject.entry(graph, oldest, key), message)
        .help(help)
}

fn report_heads(subject: &Subject<'_>, graph: &Graph<'_>, out: &mut Findings) {
    // An entry with a misspelt name looks like a head, and was reported for having no bundle.
    let has_bundle = |head: &usize| {
        subject.package.is_partial || subject.package.bundle(graph.name(*head)).is_some()
    };
    let mut heads = graph.heads.iter().copied().filter(has_bundle);
    let Some(newest) = heads.next() else { return };
    let ages: BTreeSet<_> = graph
        .positions()
        .filter(|it| !graph.is_skipped(*it))
        .map(|it| graph.age(it))
        .collect();
    for head in heads {
        let next = ages
            .range(graph.age(head)..)
            .nth(1)
            .map_or(newest, |(_, next)| *next);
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

fn check_chain(subject: &Subject<'_>, graph: &Graph<'_>, head: usize, out: &mut Findings) {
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
        let run = std::iter::successors(Some(top), |&position| graph.replaced(position));
        let below = run
            .take_while(|position| stranded.remove(position))
            .count()
            .saturating_sub(1);
        let name = graph.name(top);
        let help = match graph.age(top) < graph.age(tail) {
            true => format!(
                "write `replaces: {name}` in the entry {}",
                code(graph.name(tail))
            ),
            false => format!("add `{name}` to the `skips` of {}", code(graph.name(head))),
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
        finding.notes.extend(
            (below > 0).then(|| format!("that strands {} too", count(below, "older entry"))),
        );
    }
    // What is left replaces itself, apart from the head's chain.
    while let Some(first) = stranded.pop_first() {
        let cycle = graph.unskipped_chain(first).cycle;
        for position in &cycle {
            stranded.remove(position);
        }
        report_cycle(&CHANNEL_CYCLE, subject, graph, &cycle, out);
    }
}
