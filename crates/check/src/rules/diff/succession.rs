//! Whether OLM will offer a bundle to those who run the one before.

use crate::bundle::{Csv, field};
use crate::catalog::{Graph, Package};
use crate::finding::{At, Findings, Severity, declare_rules};
use crate::rules::catalog::{Locate, entry_place};
use crdvet_base::wording::code;
use crdvet_yaml::{ABSENT, Node};

declare_rules! {
    /// None of `replaces`, `skips` and `olm.skipRange` reaches the bundle given with `--previous`.
    ///
    /// Clusters that run that bundle are never offered this one. If the CSV has none of the three, this is
    /// a warning, since a catalog can also draw the edges itself. With `--catalog`, the edges are those of the
    /// catalog's channels, and a path of several steps will do.
    NO_UPGRADE_PATH = Error "no-upgrade-path" in Other("fields of the CSV that follows `widget.v1.0.0`"),
    bad "spec: {replaces: widget.v0.9.0}",
    good "spec: {replaces: widget.v1.0.0}";
}

/// `listed_in` is a catalog's package that has the new bundle. OLM then ignores the CSV's own
/// edges.
pub fn check(
    old: Csv<'_>,
    new: Csv<'_>,
    listed_in: Option<(&Package, Locate<'_>)>,
    out: &mut Findings,
) {
    // A bundle that is compared with an earlier draft of itself needs no edge.
    if old.name().is_empty() || old.name() == new.name() {
        return;
    }
    match listed_in {
        Some((package, locate)) => check_channels(old, new.name(), package, locate, out),
        None => check_csv(old, new, out),
    }
}

fn check_channels(
    old: Csv<'_>,
    new_name: &str,
    package: &Package,
    locate: Locate<'_>,
    out: &mut Findings,
) {
    let old_name = old.name();
    let mut listings = Vec::new();
    for channel in &package.channels {
        let graph = Graph::of(package, channel);
        if let Some(position) = graph.position(new_name) {
            if leads_from(old, &graph, position) {
                return;
            }
            listings.push((graph, position));
        }
    }
    // The missing edge most likely belongs in a channel that has the old bundle too.
    let with_old = listings
        .iter()
        .find(|(graph, _)| graph.position(old_name).is_some());
    let Some((graph, position)) = with_old.or(listings.first()) else {
        return;
    };
    let message = format!(
        "{} is no upgrade from {}: no channel of the catalog leads there",
        code(new_name),
        code(old_name)
    );
    out.add(
        &NO_UPGRADE_PATH,
        entry_place(locate, graph.channel, *position, "name"),
        message,
    )
    .help(format!(
        "write `replaces: {old_name}` in this entry, or add that to its `skips`"
    ));
}

/// Whether the entry at `target` upgrades the old bundle, or an entry on its `replaces` chain does.
fn leads_from(old: Csv<'_>, graph: &Graph<'_>, target: usize) -> bool {
    let version = old.version();
    for position in graph.chain(target).entries {
        // OLM never installs an entry that is skipped.
        let is_installable = position == target || !graph.is_skipped(position);
        if is_installable
            && graph
                .entry(position)
                .is_some_and(|entry| entry.upgrades(old.name(), version.as_ref()))
        {
            return true;
        }
    }
    false
}

fn check_csv(old: Csv<'_>, new: Csv<'_>, out: &mut Findings) {
    let name = old.name();
    if new.replaces() == name || new.skips().any(|skipped| skipped == name) {
        return;
    }
    if let (Some(range), Some(version)) = (new.skip_range(), old.version())
        && range.contains(&version)
    {
        return;
    }
    let (at, severity, why) = match first_edge(new) {
        Some(edge) => (
            edge.into(),
            Severity::Error,
            "none of its `replaces`, `skips` and `olm.skipRange` reaches that",
        ),
        None => (
            At::path(new.root, &["spec", "replaces"]),
            Severity::Warning,
            "it has no `replaces`, `skips` or `olm.skipRange`",
        ),
    };
    let message = format!(
        "{} is no upgrade from {}: {why}",
        code(new.name()),
        code(name)
    );
    out.add(&NO_UPGRADE_PATH, at, message)
        .severity(severity)
        .related(
            At::path(old.root, &["metadata", "name"]),
            "the previous bundle",
        )
        .help(format!("write `replaces: {name}`, or add that to `skips`"));
}

/// Returns the first of the CSV's `replaces`, `olm.skipRange` and `skips` that is not empty.
fn first_edge(csv: Csv<'_>) -> Option<&Node> {
    let spec = field(csv.root, "spec").unwrap_or(&ABSENT);
    let edges = [
        field(spec, "replaces"),
        csv.annotation("olm.skipRange"),
        field(spec, "skips"),
    ];
    edges
        .into_iter()
        .flatten()
        .find(|edge| !edge.text().is_empty() || !edge.items().is_empty())
}
