//! Follows a package's upgrades backwards, to find what its earlier releases stored.

use std::collections::{HashMap, HashSet, VecDeque};

use crate::bundle::Bundle;
use crate::catalog::{Graph, Package};
use crate::engine::{Engine, Verdict};
use crate::finding::Outcome;
use crate::project::catalogs::BundleCache;
use crate::rules::diff::stored_version::{self, DroppedVersion, History, STORED_VERSION_REMOVED};

pub struct PackageHistory<'p> {
    package: &'p Package,
    bundles: BundleCache<'p>,
    /// The bundles that OLM upgrades to each one, in any channel. Few upgrades need this.
    predecessors: Option<HashMap<&'p str, Vec<&'p str>>>,
    /// The storage version of each CRD in the bundles that were read. None is a bundle that is not to be
    /// had.
    stored: HashMap<&'p str, Option<HashMap<String, String>>>,
}

impl<'p> PackageHistory<'p> {
    pub fn new(package: &'p Package, bundles: BundleCache<'p>) -> Self {
        Self {
            package,
            bundles,
            predecessors: None,
            stored: HashMap::new(),
        }
    }

    fn before(&mut self, release: &str, version: &DroppedVersion<'_>) -> History {
        let package = self.package;
        let predecessors = self
            .predecessors
            .get_or_insert_with(|| predecessors_in(package));
        let mut pending: VecDeque<_> = predecessors
            .get(release)
            .into_iter()
            .flatten()
            .copied()
            .collect();
        let mut is_complete = package.has_entry(release);
        let mut seen = HashSet::new();
        while let Some(name) = pending.pop_front() {
            if !seen.insert(name) {
                continue;
            }
            let stored = self.stored.entry(name).or_insert_with(|| {
                // The check of that bundle's own upgrades says why it cannot be read.
                let listed = self.bundles.take(name, &mut Outcome::default())?;
                Some(stored_version::storage_versions(&listed.bundle))
                    .filter(|versions| !versions.is_empty())
            });
            match stored {
                Some(versions)
                    if versions
                        .get(version.crd)
                        .is_some_and(|stored| stored == version.name) =>
                {
                    return History::StoredBy(name.to_owned());
                }
                Some(_) => {}
                None => is_complete = false,
            }
            pending.extend(predecessors.get(name).into_iter().flatten());
        }
        // A catalog whose first release has a version that it does not serve was pruned.
        if is_complete && !seen.is_empty() {
            History::NeverStored
        } else {
            History::Unknown
        }
    }
}

fn predecessors_in(package: &Package) -> HashMap<&str, Vec<&str>> {
    let mut predecessors: HashMap<_, Vec<_>> = HashMap::new();
    for channel in &package.channels {
        let graph = Graph::of(package, channel);
        let Some(head) = graph.valid_head() else {
            continue;
        };
        for (position, successor) in graph.successors(head).into_iter().enumerate() {
            if let Some(successor) = successor {
                predecessors
                    .entry(graph.name(successor))
                    .or_default()
                    .push(graph.name(position));
            }
        }
        // A cluster may have taken an edge before a newer release offered a shorter way.
        for position in graph.positions() {
            let replaced = graph
                .entry(position)
                .map(|entry| &*entry.replaces)
                .filter(|name| !name.is_empty());
            predecessors
                .entry(graph.name(position))
                .or_default()
                .extend(replaced);
        }
    }
    predecessors
}

/// Returns the findings about the versions that an upgrade drops. Without a history, each may have
/// been stored.
pub fn assess_dropped_versions(
    engine: &Engine,
    old: &Bundle,
    new: &Bundle,
    mut history: Option<&mut PackageHistory<'_>>,
) -> Verdict {
    let mut verdict = Verdict::default();
    let Some(old_csv) = old.csv().filter(|_| engine.runs(STORED_VERSION_REMOVED.id)) else {
        return verdict;
    };
    let dropped = stored_version::dropped_versions(old, new);
    if !dropped.is_empty() {
        let files: Vec<_> = new.files().chain(old.files()).collect();
        verdict = engine.assess_once(&files, |out| {
            for version in &dropped {
                let found = match &mut history {
                    Some(history) => history.before(old_csv.name(), version),
                    None => History::Unknown,
                };
                stored_version::report(version, &found, out);
            }
        });
    }
    verdict
}
