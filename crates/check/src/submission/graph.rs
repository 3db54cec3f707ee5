//! The upgrade graph of one channel, as the pipeline draws it from an operator's CSVs.
//!
//! It differs from OLM's. The head is the highest version, a `skipRange` counts as an edge, and
//! that range is read by the rules of npm.

use std::collections::HashMap;

use super::OperatorRelease;
use crate::bundle::{Range, version_in_name};
use crdvet_base::semver::Version;

pub struct ChannelGraph<'r> {
    /// The channel's releases, with the head last.
    releases: Vec<&'r OperatorRelease>,
    /// For each release, the positions of those that upgrade it.
    successors: Vec<Vec<usize>>,
}

impl<'r> ChannelGraph<'r> {
    pub fn of(channel: &str, all_releases: &[&'r OperatorRelease]) -> Self {
        let mut releases = all_releases.to_vec();
        releases.retain(|release| release.channels.contains(channel));
        releases
            .sort_by_key(|release| (release.name_in_csv(), &release.version, &release.csv_name));
        // Two folders may hold the same CSV, which the pipeline counts as one release.
        releases.dedup_by_key(|release| (release.name_in_csv(), release.version_in_csv()));

        let mut positions = HashMap::new();
        for (position, release) in releases.iter().enumerate() {
            positions.insert(release.version_in_csv(), position);
        }
        let mut successors = vec![Vec::new(); releases.len()];
        for (position, release) in releases.iter().enumerate() {
            let mut upgraded = in_skip_range(release, &releases);
            for name in &release.upgrades_from {
                upgraded.extend(positions.get(version_in_name(name)));
            }
            for earlier in upgraded {
                if let Some(successors) = successors.get_mut(earlier) {
                    successors.push(position);
                }
            }
        }
        Self {
            releases,
            successors,
        }
    }

    pub fn head(&self) -> Option<&'r OperatorRelease> {
        self.releases.last().copied()
    }

    /// Returns the releases below the head that nothing upgrades.
    pub fn dead_ends(&self) -> Vec<&'r OperatorRelease> {
        let below_head = self.releases.len().saturating_sub(1);
        let mut dead_ends = Vec::new();
        for (release, successors) in self.releases.iter().zip(&self.successors).take(below_head) {
            if successors.is_empty() {
                dead_ends.push(*release);
            }
        }
        dead_ends
    }

    /// Returns the releases of one loop in their order, or none if there is no loop.
    pub fn find_loop(&self) -> Vec<&'r OperatorRelease> {
        let mut is_free_of_loops = vec![false; self.releases.len()];
        for start in 0..self.releases.len() {
            // Each step of the path has a release, and how many of its successors were tried.
            let mut path = vec![(start, 0)];
            while let Some((position, tried)) = path.pop() {
                let next = self.successors.get(position).and_then(|all| all.get(tried));
                let Some(&next) = next else {
                    if let Some(is_free) = is_free_of_loops.get_mut(position) {
                        *is_free = true;
                    }
                    continue;
                };
                path.push((position, tried + 1));
                if is_free_of_loops.get(next) == Some(&true) {
                    continue;
                }
                if let Some(first) = path.iter().position(|(step, _)| *step == next) {
                    let steps = path.iter().skip(first);
                    return steps
                        .filter_map(|(step, _)| self.releases.get(*step).copied())
                        .collect();
                }
                path.push((next, 0));
            }
        }
        Vec::new()
    }
}

/// Whether the pipeline can parse a `skipRange`. It ignores one that it cannot, although OLM allows
/// a space after an operator, and `!`.
pub fn pipeline_reads_range(text: &str) -> bool {
    let has_lone_operator = text
        .split(' ')
        .any(|word| matches!(word, "<" | "<=" | ">" | ">=" | "="));
    !has_lone_operator && !text.contains('!')
}

/// Returns the positions of the releases that the `skipRange` of `release` holds.
fn in_skip_range(release: &OperatorRelease, releases: &[&OperatorRelease]) -> Vec<usize> {
    let mut positions = Vec::new();
    if !pipeline_reads_range(&release.skip_range) {
        return positions;
    }
    let Ok(range) = Range::parse(&release.skip_range) else {
        return positions;
    };
    for (position, other) in releases.iter().enumerate() {
        if let Some(version) = &other.version
            && range.contains(version)
            && (!version.is_pre_release() || names_pre_release_of(&range, version))
        {
            positions.push(position);
        }
    }
    positions
}

/// For npm, a range holds a pre-release only if one of its bounds is a pre-release of the same
/// version.
fn names_pre_release_of(range: &Range, version: &Version) -> bool {
    let numbers = |version: &Version| (version.major, version.minor, version.patch);
    let mut bounds = range.bounds().flat_map(|(low, high)| [low, high]).flatten();
    bounds.any(|bound| bound.is_pre_release() && numbers(bound) == numbers(version))
}
