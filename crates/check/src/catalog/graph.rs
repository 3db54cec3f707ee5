//! The upgrade graph of one channel. An entry is known by its position in the channel.
//!
//! opm and OLM read the same graph differently. opm validates it, and stops following `replaces` at
//! a skipped entry. OLM resolves upgrades from it, and follows `replaces` to the end.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};

use super::{Channel, Entry, Package};
use crdvet_base::semver::Version;

pub struct Graph<'c> {
    pub package: &'c Package,
    pub channel: &'c Channel,
    /// The entries that no other replaces or skips, newest first. A valid channel has one.
    pub heads: Vec<usize>,
    positions: HashMap<&'c str, usize>,
    skipped: HashSet<&'c str>,
}

/// A sort key that puts entries in order of their versions, oldest first. The position breaks ties.
pub type VersionOrder<'c> = (Option<&'c Version>, usize);

/// The entries that are passed by following `replaces` from one of them.
pub struct Chain {
    pub entries: Vec<usize>,
    /// The entries that would be passed again and again, if the chain runs in a circle.
    pub cycle: Vec<usize>,
}

impl<'c> Graph<'c> {
    /// Returns the graph of each of the package's channels whose entries could be read.
    pub fn of_readable_channels(package: &'c Package) -> Vec<Self> {
        let readable = package
            .channels
            .iter()
            .filter(|channel| channel.is_readable);
        readable.map(|channel| Self::of(package, channel)).collect()
    }

    pub fn of(package: &'c Package, channel: &'c Channel) -> Self {
        let mut graph = Self {
            package,
            channel,
            heads: Vec::new(),
            positions: HashMap::new(),
            skipped: HashSet::new(),
        };
        let mut replaced = HashSet::new();
        for (position, entry) in channel.entries.iter().enumerate() {
            graph.positions.insert(&entry.name, position);
            graph
                .skipped
                .extend(entry.skips.iter().map(|name| name.as_str()));
            replaced.insert(entry.replaces.as_str());
        }
        let mut heads = Vec::new();
        for position in graph.positions() {
            if !graph.is_skipped(position) && !replaced.contains(graph.name(position)) {
                heads.push(position);
            }
        }
        heads.sort_by_key(|&head| Reverse(graph.version_order(head)));
        graph.heads = heads;
        graph
    }

    pub fn entry(&self, position: usize) -> Option<&'c Entry> {
        self.channel.entries.get(position)
    }

    pub fn name(&self, position: usize) -> &'c str {
        self.entry(position).map_or("", |entry| &entry.name)
    }

    pub fn version(&self, position: usize) -> Option<&'c Version> {
        self.package.version_of(self.name(position))
    }

    /// Returns the key by which entries sort, oldest first.
    pub fn version_order(&self, position: usize) -> VersionOrder<'c> {
        (self.version(position), position)
    }

    pub fn is_older(&self, position: usize, other: usize) -> bool {
        self.version_order(position) < self.version_order(other)
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.positions.get(name).copied()
    }

    pub fn positions(&self) -> std::ops::Range<usize> {
        0..self.channel.entries.len()
    }

    pub fn is_skipped(&self, position: usize) -> bool {
        self.skipped.contains(self.name(position))
    }

    /// Returns the entry that this one replaces, if that is in the channel.
    pub fn replaced(&self, position: usize) -> Option<usize> {
        self.position(&self.entry(position)?.replaces)
    }

    /// Steps from entry to entry with `next`, until it gives none or one that was passed before.
    fn follow(start: usize, next: impl Fn(usize) -> Option<usize>) -> Chain {
        let mut chain = Chain {
            entries: Vec::new(),
            cycle: Vec::new(),
        };
        let mut index_in_chain = HashMap::new();
        let mut current = Some(start);
        while let Some(position) = current {
            if let Some(first_visit) = index_in_chain.insert(position, chain.entries.len()) {
                chain.cycle = chain
                    .entries
                    .get(first_visit..)
                    .unwrap_or_default()
                    .to_vec();
                break;
            }
            chain.entries.push(position);
            current = next(position);
        }
        chain
    }

    /// Follows `replaces` as OLM does.
    pub fn chain(&self, start: usize) -> Chain {
        Self::follow(start, |position| self.replaced(position))
    }

    /// Follows `replaces` as opm does, up to the first entry that is skipped.
    pub fn unskipped_chain(&self, start: usize) -> Chain {
        Self::follow(start, |position| {
            self.replaced(position)
                .filter(|&next| !self.is_skipped(next))
        })
    }

    /// Finds a cycle in a channel that has no head. Each of its entries replaces or skips the next.
    pub fn cycle(&self) -> Vec<usize> {
        // With no head, some entry upgrades from every other one. `replaces` is preferred to
        // `skips`.
        let mut upgraded_by = HashMap::new();
        for (position, entry) in self.channel.entries.iter().enumerate() {
            for skipped in &entry.skips {
                upgraded_by.insert(skipped.as_str(), position);
            }
        }
        for (position, entry) in self.channel.entries.iter().enumerate() {
            upgraded_by.insert(entry.replaces.as_str(), position);
        }
        let mut cycle =
            Self::follow(0, |position| upgraded_by.get(self.name(position)).copied()).cycle;
        cycle.reverse();
        cycle
    }

    /// Returns the entries that are neither skipped nor reached by following `replaces` from a
    /// head.
    pub fn stranded(&self) -> BTreeSet<usize> {
        let mut stranded: BTreeSet<_> = self
            .positions()
            .filter(|&position| !self.is_skipped(position))
            .collect();
        for &head in &self.heads {
            self.remove_chain(head, &mut stranded);
        }
        stranded
    }

    /// Follows `replaces` from `start` for as long as the entries are in the set, and removes them
    /// from it. Returns how many there were.
    pub fn remove_chain(&self, start: usize, set: &mut BTreeSet<usize>) -> usize {
        let mut removed = 0;
        let mut next = Some(start);
        while let Some(position) = next
            && set.remove(&position)
        {
            removed += 1;
            next = self.replaced(position);
        }
        removed
    }

    /// Returns the head, if opm accepts the graph.
    pub fn valid_head(&self) -> Option<usize> {
        let [head] = self.heads[..] else { return None };
        let is_valid = self.unskipped_chain(head).cycle.is_empty() && self.stranded().is_empty();
        (self.channel.is_readable && is_valid).then_some(head)
    }

    /// Returns, for each entry, the one that OLM upgrades it to.
    ///
    /// OLM never installs a skipped entry. Of the rest, it picks the one nearest to the head that
    /// has an edge from the installed bundle.
    pub fn successors(&self, head: usize) -> Vec<Option<usize>> {
        let mut successors = vec![None; self.channel.entries.len()];
        let mut without_successor = self.by_version();
        for target in self.chain(head).entries {
            if self.is_skipped(target) {
                continue;
            }
            let Some(entry) = self.entry(target) else {
                continue;
            };
            without_successor.remove(&self.version_order(target));
            let mut sources: Vec<usize> =
                Self::in_skip_range(entry, &without_successor, None).collect();
            for name in entry.skips.iter().chain([&entry.replaces]) {
                sources.extend(self.position(name));
            }
            for source in sources {
                if without_successor.remove(&self.version_order(source))
                    && let Some(successor) = successors.get_mut(source)
                {
                    *successor = Some(target);
                }
            }
        }
        successors
    }

    /// Returns all entries, sorted by version.
    pub fn by_version(&self) -> BTreeSet<VersionOrder<'c>> {
        self.positions()
            .map(|position| self.version_order(position))
            .collect()
    }

    /// Returns those of the candidates that the entry's `skipRange` contains, from the version
    /// `lowest` up.
    ///
    /// Only the candidates between the range's bounds are tried, and only as far as the caller
    /// reads. Trying all for each entry would be quadratic in a long channel.
    pub fn in_skip_range<'a>(
        entry: &'a Entry,
        candidates: &'a BTreeSet<VersionOrder<'a>>,
        lowest: Option<&'a Version>,
    ) -> impl Iterator<Item = usize> {
        let bounds = entry.skip_range.iter().flat_map(|range| range.bounds());
        let between_bounds = bounds.flat_map(move |(low, high)| {
            let from_low = candidates.range((low.max(lowest), 0)..);
            from_low.take_while(move |(version, _)| high.is_none() || *version <= high)
        });
        between_bounds
            .filter(|(version, _)| entry.skip_range_contains(*version))
            .map(|(_, position)| *position)
    }
}
