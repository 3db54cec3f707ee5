//! Holds the findings of builds back until the run ends, so that a fault in a base which ten
//! overlays share is reported once.

use std::collections::HashSet;
use std::collections::hash_map::{Entry, HashMap};

use super::VerdictEntry;
use crate::finding::{Diagnostic, Severity};
use crate::rules::build::BUILD_FAILED;
use crdvet_base::limits::FINDINGS;

#[derive(Default)]
pub struct BuildFindings {
    by_mistake: HashMap<u64, VerdictEntry>,
}

impl BuildFindings {
    /// Gives the entry back if it is not held: it is of no build, or too many are held already.
    pub fn hold(&mut self, mut entry: VerdictEntry) -> Option<VerdictEntry> {
        let Some(mistake) = entry.mistake.filter(|_| self.by_mistake.len() <= FINDINGS) else {
            return Some(entry);
        };
        let held = match self.by_mistake.entry(mistake) {
            Entry::Occupied(held) => held.into_mut(),
            Entry::Vacant(place) => {
                place.insert(entry);
                return None;
            }
        };
        // Which of the two gives its words must not depend on the threads.
        if rank(&entry) < rank(held) {
            std::mem::swap(held, &mut entry);
        }
        if let (Some(kept), Some(repeat)) = (&mut held.diagnostic.context, entry.diagnostic.context)
        {
            for build in repeat.builds {
                if let Err(position) = kept.builds.binary_search(&build) {
                    kept.builds.insert(position, build);
                }
            }
        }
        None
    }

    /// The files of a build that failed are checked by themselves. If that found an error on the line
    /// that the build failed at, it is among the `reported`, and says more.
    pub fn take(&mut self, reported: &[Diagnostic]) -> Vec<VerdictEntry> {
        let mut entries: Vec<_> = std::mem::take(&mut self.by_mistake).into_values().collect();
        let is_failure = |entry: &VerdictEntry| entry.diagnostic.rule == BUILD_FAILED.id;
        if entries.iter().any(is_failure) {
            let errors = reported
                .iter()
                .filter(|other| other.severity == Severity::Error);
            let lines: HashSet<_> = errors.filter_map(line_of).collect();
            entries.retain(|entry| {
                !is_failure(entry)
                    || line_of(&entry.diagnostic).is_none_or(|line| !lines.contains(&line))
            });
        }
        entries.sort_by(|one, other| rank(one).cmp(&rank(other)));
        entries
    }
}

/// A finding that some build does not ignore comes first, and then the one of the first build.
fn rank(entry: &VerdictEntry) -> impl Ord + '_ {
    let diagnostic = &entry.diagnostic;
    let context = diagnostic.context.as_ref();
    let names = context.map(|context| (context.builds.first(), &context.object));
    (entry.is_ignored(), names, diagnostic.sort_key())
}

fn line_of(diagnostic: &Diagnostic) -> Option<(&str, usize)> {
    Some((&diagnostic.place.as_ref()?.file, diagnostic.excerpt()?.line))
}
