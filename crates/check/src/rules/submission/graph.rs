//! The upgrade graph of an operator that has no file-based catalog.

use std::collections::BTreeSet;

use super::{COMMUNITY, Submission};
use crate::bundle::fields::{at, items, non_empty_string};
use crate::bundle::{DEFAULT_CHANNEL, version_in_name};
use crate::finding::{At, Findings, Severity, declare_rules};
use crate::rules::bundle::place;
use crate::submission::{ChannelGraph, OperatorRelease, pipeline_reads_range};
use crdvet_base::wording::{code, series};
use crdvet_yaml::Node;

declare_rules! {
    /// A submitted CSV replaces itself, or a version that its operator's folder does not hold.
    ///
    /// An operator with file-based catalogs is exempt.
    SUBMISSION_REPLACES = Error "submission-replaces" in Other(COMMUNITY),
    bad "operators/widget/1.1.0/manifests/widget.clusterserviceversion.yaml:\n  spec: {replaces: widget.v1.0.1}",
    good "operators/widget/1.1.0/manifests/widget.clusterserviceversion.yaml:\n  spec: {replaces: widget.v1.0.0}";

    /// A channel of a submitted operator has a loop, or a release that nothing upgrades.
    ///
    /// The community repository requires that each release but the highest is replaced, skipped or in a
    /// `skipRange`, unless `ci.yaml` has `updateGraph: semver-mode` or turns on file-based catalogs. For a
    /// certified operator it is a warning if a `skipRange` with no `replaces` drops the earlier releases.
    SUBMISSION_GRAPH = Error "submission-graph" in Other(COMMUNITY),
    bad "operators/widget/1.1.0/manifests/widget.clusterserviceversion.yaml:\n  spec: {replaces: null}",
    good "operators/widget/1.1.0/manifests/widget.clusterserviceversion.yaml:\n  spec: {replaces: widget.v1.0.0}";
}

pub fn check(submission: &Submission<'_>, out: &mut Findings) {
    if !submission.has_graph_in_csvs() {
        return;
    }
    // A wrong `replaces` also leaves the release that was meant with no upgrade.
    if submission.requires("check_replaces_availability") && !check_replaces(submission, out) {
        return;
    }
    if !submission.repository.is_community() && submission.requires("check_pruned_graph") {
        check_pruning(submission, out);
    }
    // Any other mode either has no gaps and loops, or is reported in `ci.yaml`.
    let mode = submission.operator.config.root().field("updateGraph");
    if mode.is_some_and(|mode| mode.text() != "replaces-mode") {
        return;
    }
    if submission.community_requires("check_upgrade_graph_loop") {
        check_names_without_version(submission, out);
    }
    let mut releases: Vec<_> = submission.operator.other_releases.iter().collect();
    releases.push(submission.release);
    if submission.community_requires("check_upgrade_graph_loop")
        && !check_loops(submission, &releases, out)
    {
        return;
    }
    if submission.community_requires("check_dangling_bundles") {
        check_dead_ends(submission, &releases, out);
    }
}

/// Returns the release that the submitted one replaces.
pub fn replaced_release<'s>(submission: &Submission<'s>) -> Option<&'s OperatorRelease> {
    let version = version_in_name(submission.csv.replaces());
    let mut others = submission.operator.other_releases.iter();
    others.find(|other| !version.is_empty() && other.version_in_csv() == version)
}

/// Returns whether all is well.
fn check_replaces(submission: &Submission<'_>, out: &mut Findings) -> bool {
    let Some(replaces) = non_empty_string(submission.csv.root, "spec.replaces") else {
        return true;
    };
    let release = submission.release;
    let message = if version_in_name(replaces.text()) == release.version_in_csv() {
        "the CSV replaces its own version".to_owned()
    } else if replaced_release(submission).is_none() {
        format!(
            "no release of {} in the repository is {}",
            code(&submission.operator.name),
            code(replaces.text())
        )
    } else {
        return true;
    };
    let others = submission.operator.other_releases.iter();
    let lower = others.filter(|other| other.version < release.version);
    let help = match lower.max_by_key(|other| &other.version) {
        Some(previous) => format!(
            "write {}, or rebase if the release was merged after you branched",
            code(&previous.csv_name)
        ),
        None => "remove `replaces`, since there is no earlier release".to_owned(),
    };
    out.add(&SUBMISSION_REPLACES, replaces, message).help(help);
    false
}

fn check_pruning(submission: &Submission<'_>, out: &mut Findings) {
    let Some(range) = submission.csv.non_empty_annotation("olm.skipRange") else {
        return;
    };
    let channels = &submission.release.channels;
    let mut others = submission.operator.other_releases.iter();
    if submission.csv.replaces().is_empty()
        && others.any(|other| !other.channels.is_disjoint(channels))
    {
        let message = "with a `skipRange` and no `replaces`, the catalog drops the channel's earlier releases";
        out.add(&SUBMISSION_GRAPH, range, message)
            .severity(Severity::Warning)
            .help("set `replaces` too, if users should still be able to install them");
    }
}

/// An empty name means no edge to OLM, so it is only a fault of the pipeline to fail on it.
fn check_names_without_version(submission: &Submission<'_>, out: &mut Findings) {
    let root = submission.csv.root;
    for name in items(root, "spec.skips")
        .iter()
        .chain(at(root, "spec.replaces"))
    {
        if name.as_str() == Some("") {
            out.add(
                &SUBMISSION_GRAPH,
                name,
                "the pipeline's tests fail on an empty name here",
            )
            .severity(Severity::Warning)
            .help("remove it");
        } else if !name.text().contains('.') {
            let message = format!("the pipeline finds no version in {}", code(name.text()));
            out.add(&SUBMISSION_GRAPH, name, message)
                .help("write the name of a CSV, such as `widget.v1.0.0`");
        }
    }
}

/// Returns whether all is well.
fn check_loops(
    submission: &Submission<'_>,
    releases: &[&OperatorRelease],
    out: &mut Findings,
) -> bool {
    let channels: BTreeSet<_> = releases
        .iter()
        .flat_map(|release| &release.channels)
        .collect();
    for channel in channels {
        let steps = ChannelGraph::of(channel, releases).find_loop();
        let Some(first) = steps.first() else {
            continue;
        };
        let names: Vec<_> = steps
            .iter()
            .chain([first])
            .map(|step| code(&step.csv_name))
            .collect();
        let message = format!("the upgrades in the channel {} form a loop", code(channel));
        let at = match submission.csv.non_empty_annotation("olm.skipRange") {
            Some(range) if steps.len() == 1 && first.folder == submission.release.folder => {
                range.into()
            }
            _ => edge_place(submission),
        };
        out.add(&SUBMISSION_GRAPH, at, message)
            .note(format!("it leads from {}", names.join(" to ")))
            .help("let `replaces`, `skips` and `olm.skipRange` name only earlier releases");
        return false;
    }
    true
}

fn check_dead_ends(submission: &Submission<'_>, releases: &[&OperatorRelease], out: &mut Findings) {
    let release = submission.release;
    let mut channels: BTreeSet<_> = release.channels.iter().map(String::as_str).collect();
    let default_channel = submission.bundle.annotation(DEFAULT_CHANNEL);
    channels.extend(default_channel.map(Node::text).map(str::trim));
    // Channels often hold the same releases, and one edit then mends them all.
    let mut reported = BTreeSet::new();
    for channel in channels {
        let graph = ChannelGraph::of(channel, releases);
        let mut dead_ends = graph.dead_ends();
        dead_ends.retain(|dead_end| reported.insert(&dead_end.folder));
        let (Some(newest), Some(head)) = (dead_ends.last(), graph.head()) else {
            continue;
        };
        let names = series(dead_ends.iter().map(|end| code(&end.csv_name)), "and");
        let message = format!("nothing in the channel {} upgrades {names}", code(channel));
        let help = if newest.folder == release.folder {
            format!(
                "its highest release is {}; put this one in a channel of its own, or move the operator to file-based catalogs",
                code(&head.csv_name)
            )
        } else if submission.csv.replaces().is_empty() {
            format!(
                "write `replaces: {}`, or add it to `skips`",
                newest.csv_name
            )
        } else {
            format!("add {names} to `skips`")
        };
        let finding = out.add(&SUBMISSION_GRAPH, edge_place(submission), message);
        finding
            .because(place(submission.csv.root, "metadata.name"))
            .help(help);
        if !pipeline_reads_range(&release.skip_range) {
            finding.note("the pipeline ignores an `olm.skipRange` that has `!`, or a space after an operator");
        }
    }
}

fn edge_place(submission: &Submission<'_>) -> At {
    place(submission.csv.root, "spec.replaces")
}
