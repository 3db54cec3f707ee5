//! Whether OLM will offer a bundle to those who run the one before.

use crate::bundle::{Csv, field};
use crate::catalog::{Graph, Package};
use crate::finding::{At, Findings, Severity, declare_rules};
use crate::rules::catalog::{Locate, entry_place};
use crdvet_base::wording::code;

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

/// `listed_in` is a catalog's package that has the new bundle. OLM then ignores the CSV's own edges.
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
    new: &str,
    package: &Package,
    locate: Locate<'_>,
    out: &mut Findings,
) {
    let (name, version) = (old.name(), old.version());
    let graphs = package
        .channels
        .iter()
        .map(|channel| Graph::of(package, channel));
    let entries: Vec<_> = graphs
        .filter_map(|graph| Some((graph.position(new)?, graph)))
        .collect();
    let has_path = entries.iter().any(|(position, graph)| {
        let installable = graph
            .chain(*position)
            .entries
            .into_iter()
            .filter(|it| it == position || !graph.is_skipped(*it));
        installable
            .filter_map(|it| graph.entry(it))
            .any(|entry| entry.upgrades(name, version.as_ref()))
    });
    let with_old = entries
        .iter()
        .find(|(_, graph)| graph.position(name).is_some());
    if let Some((position, graph)) = with_old.or(entries.first()).filter(|_| !has_path) {
        let message = format!(
            "{} is no upgrade from {}: no channel of the catalog leads there",
            code(new),
            code(name)
        );
        out.add(
            &NO_UPGRADE_PATH,
            entry_place(locate, graph.channel, *position, "name"),
            message,
        )
        .help(format!(
            "write `replaces: {name}` in this entry, or add that to its `skips`"
        ));
    }
}

fn check_csv(old: Csv<'_>, new: Csv<'_>, out: &mut Findings) {
    let name = old.name();
    let is_in_range = new
        .skip_range()
        .zip(old.version())
        .is_some_and(|(range, version)| range.contains(&version));
    if new.replaces() == name || new.skips().any(|skipped| skipped == name) || is_in_range {
        return;
    }
    let spec = |key| field(new.root, "spec").and_then(|spec| field(spec, key));
    let edges = [
        spec("replaces"),
        new.annotation("olm.skipRange"),
        spec("skips"),
    ];
    let declared = edges
        .into_iter()
        .flatten()
        .find(|edge| !edge.text().is_empty() || !edge.items().is_empty());
    let (at, severity, why) = match declared {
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
    out.add(
        &NO_UPGRADE_PATH,
        at,
        format!(
            "{} is no upgrade from {}: {why}",
            code(new.name()),
            code(name)
        ),
    )
    .severity(severity)
    .related(
        At::path(old.root, &["metadata", "name"]),
        "the previous bundle",
    )
    .help(format!("write `replaces: {name}`, or add that to `skips`"));
}
