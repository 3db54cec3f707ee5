//! Settles which export each file holds.

use std::collections::BTreeMap;

use super::Export;
use crdvet_check::Project;
use crdvet_check::finding::{At, Findings, Outcome};
use crdvet_check::rules::export::EXPORT_CONFLICT;

/// Returns one export for each path, in the order of the paths. A path that differing exports claim
/// gets none.
pub fn settle(mut exports: Vec<Export>, project: &Project, outcome: &mut Outcome) -> Vec<Export> {
    // Among equal copies the first is written, which must not depend on the order of the arguments.
    exports.sort_by_cached_key(|export| {
        let origin = export.origin.as_ref()?;
        Some((
            origin.file.clone(),
            origin
                .excerpt
                .as_ref()
                .map(|excerpt| (excerpt.line, excerpt.column)),
        ))
    });
    // Paths that differ only in letter case are one file on macOS and on Windows.
    let mut by_path: BTreeMap<String, Vec<Export>> = BTreeMap::new();
    for export in exports {
        by_path
            .entry(export.path.to_lowercase())
            .or_default()
            .push(export);
    }
    let mut plan = Vec::new();
    for claims in by_path.into_values() {
        let mut claims = claims.into_iter();
        let Some(first) = claims.next() else { continue };
        match claims.find(|other| !is_copy(&first, other)) {
            Some(other) => project.report(outcome, |out| report_conflict(first, other, out)),
            None => plan.push(first),
        }
    }
    plan
}

fn is_copy(first: &Export, other: &Export) -> bool {
    first.subject() == other.subject()
        && (first.fingerprint == other.fingerprint || first.text == other.text)
}

fn report_conflict(first: Export, other: Export, out: &mut Findings) {
    let subject = first.subject();
    let path = &first.path;
    let (message, help) = if subject == other.subject() {
        (
            format!("two copies of {subject} differ, and both would be exported to `{path}`"),
            "name only the paths that hold the current copy, or make the copies equal",
        )
    } else {
        (
            format!(
                "{subject} and {} would both be exported to `{path}`",
                other.subject()
            ),
            "put `{group}`, `{version}` and `{plural}` in `--filename-format`, or export them to separate folders",
        )
    };
    let at = |export: Export| {
        export
            .origin
            .map_or(At::Nowhere, |place| At::Place(place.into()))
    };
    out.add(&EXPORT_CONFLICT, at(other), message)
        .related(at(first), "the other one")
        .help(help);
}
