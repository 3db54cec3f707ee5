//! Merges the verdicts of several Kubernetes versions into one, which says for each finding where
//! it holds.

use std::collections::HashMap;

use super::{Verdict, VerdictEntry};
use crdvet_base::kube::{KubeRange, KubeVersion, describe_versions};

struct MergedEntry {
    entry: VerdictEntry,
    /// The versions that have the finding, newest first.
    versions: Vec<KubeVersion>,
}

pub fn merge(range: KubeRange, mut verdict_for: impl FnMut(KubeVersion) -> Verdict) -> Verdict {
    if range.oldest() == range.newest() {
        return verdict_for(range.newest());
    }
    let mut merged: Vec<MergedEntry> = Vec::new();
    let mut positions = HashMap::new();
    let mut result = Verdict::default();
    // The newest version comes first, so that its help is kept where the help differs.
    for kube in range.versions().rev() {
        let verdict = verdict_for(kube);
        // What parses is the same for every version.
        result.skipped = verdict.skipped;
        result.curable = result.curable.max(verdict.curable);
        for entry in verdict.entries {
            let found = &entry.diagnostic;
            let key = (
                found.rule,
                entry.is_rejection,
                found.message.clone(),
                found.place.clone(),
            );
            let position = *positions.entry(key).or_insert(merged.len());
            match merged.get_mut(position) {
                Some(earlier) if earlier.versions.last() == Some(&kube) => {}
                Some(earlier) => earlier.versions.push(kube),
                None => merged.push(MergedEntry {
                    entry,
                    versions: vec![kube],
                }),
            }
        }
    }

    for MergedEntry {
        mut entry,
        mut versions,
    } in merged
    {
        versions.reverse();
        if versions.len() < range.versions().count() {
            let verb = if entry.is_rejection {
                "rejected by"
            } else {
                "on"
            };
            entry.diagnostic.message += &format!(" ({verb} {})", describe_versions(&versions));
        }
        entry.diagnostic.extra.push((
            "kubeVersions",
            versions.iter().map(ToString::to_string).collect(),
        ));
        result.entries.push(entry);
    }
    result
}
