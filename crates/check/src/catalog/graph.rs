//! The upgrade graph of one channel. An entry is known by its position.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{Channel, Entry, Package};
use crate::bundle::Range;
use crdvet_base::semver::Version;

pub struct Graph<'c> {
    pub package: &'c Package,
    pub channel: &'c Channel,
    /// The entries that no other replaces or skips, newest first. A valid channel has one.
    pub heads: Vec<usize>,
    positions: HashMap<&'c str, usize>,
    skipped: HashSet<&'c str>,
}

/// What following `replaces` from an entry passes.
pub struct Chain {
    pub entries: Vec<usize>,
    /// The entries that it would pass again and again.
    pub cycle: Vec<usize>,
}

impl<'c> Graph<'c> {
    pub fn of(package: &'c Package, channel: &'c Channel) -> Self {
        let entries = &channel.entries;
        let positions = entries.iter().map(|entry| &*entry.name).zip(0..).collect();
        let skipped: HashSet<_> = entries
            .iter()
            .flat_map(|entry| &entry.skips)
            .map(|name| &**name)
            .collect();
        let replaced: HashSet<_> = entries.iter().map(|entry| &*entry.replaces).collect();
        let is_head = |(_, it): &(usize, &Entry)| {
            !skipped.contains(&*it.name) && !replaced.contains(&*it.name)
        };
        let mut heads: Vec<_> = entries
            .iter()
            .enumerate()
            .filter(is_head)
            .map(|(head, _)| head)
            .collect();
        let graph = Self {
            package,
            channel,
            heads: Vec::new(),
            positions,
            skipped,
        };
        heads.sort_by_key(|&head| std::cmp::Reverse(graph.age(head)));
        Self { heads, ..graph }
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

    /// Sorts the oldest first.
    pub fn age(&self, position: usize) -> (Option<&'c Version>, usize) {
        (self.version(position), position)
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

    /// The entry that it replaces, if that is in the channel.
    pub fn replaced(&self, position: usize) -> Option<usize> {
        self.position(&self.entry(position)?.replaces)
    }

    fn follow(start: usize, next: impl Fn(usize) -> Option<usize>) -> Chain {
        let mut entries = Vec::new();
        let mut seen = HashMap::new();
        for position in std::iter::successors(Some(start), |&position| next(position)) {
            if let Some(first) = seen.insert(position, entries.len()) {
                return Chain {
                    cycle: entries.get(first..).unwrap_or_default().to_vec(),
                    entries,
                };
            }
            entries.push(position);
        }
        Chain {
            entries,
            cycle: Vec::new(),
        }
    }

    /// As OLM follows it.
    pub fn chain(&self, start: usize) -> Chain {
        Self::follow(start, |position| self.replaced(position))
    }

    /// As opm follows it: up to the first entry that is skipped.
    pub fn unskipped_chain(&self, start: usize) -> Chain {
        Self::follow(start, |position| {
            self.replaced(position)
                .filter(|&next| !self.is_skipped(next))
        })
    }

    /// For a channel with no head. Each entry of the cycle replaces or skips the next.
    pub fn cycle(&self) -> Vec<usize> {
        let entries = || self.channel.entries.iter().zip(0..);
        let skips =
            entries().flat_map(|(entry, by)| entry.skips.iter().map(move |name| (&**name, by)));
        let upgrades: HashMap<_, _> = skips
            .chain(entries().map(|(entry, by)| (&*entry.replaces, by)))
            .collect();
        let mut cycle =
            Self::follow(0, |position| upgrades.get(self.name(position)).copied()).cycle;
        cycle.reverse();
        cycle
    }

    /// Those that are neither skipped nor on the way down from a head.
    pub fn stranded(&self) -> BTreeSet<usize> {
        let mut stranded: BTreeSet<_> = self
            .positions()
            .filter(|&it| !self.is_skipped(it))
            .collect();
        for &head in &self.heads {
            let mut next = Some(head);
            while let Some(position) = next.filter(|position| stranded.remove(position)) {
                next = self.replaced(position);
            }
        }
        stranded
    }

    /// The head, if opm accepts the graph.
    pub fn valid_head(&self) -> Option<usize> {
        let [head] = self.heads[..] else { return None };
        let is_valid = self.unskipped_chain(head).cycle.is_empty() && self.stranded().is_empty();
        (self.channel.is_whole && is_valid).then_some(head)
    }

    /// For each entry, the one that OLM upgrades it to. OLM never installs a skipped entry, and of the rest
    /// it picks the nearest to the head that has an edge from the installed one.
    pub fn successors(&self, head: usize) -> Vec<Option<usize>> {
        let mut successors = vec![None; self.channel.entries.len()];
        let mut waiting: BTreeSet<_> = self
            .positions()
            .map(|position| self.age(position))
            .collect();
        for target in self
            .chain(head)
            .entries
            .into_iter()
            .filter(|&target| !self.is_skipped(target))
        {
            let Some(entry) = self.entry(target) else {
                continue;
            };
            waiting.remove(&self.age(target));
            let named = entry
                .skips
                .iter()
                .chain([&entry.replaces])
                .filter_map(|name| self.position(name));
            for source in named
                .chain(Self::in_range(entry, &waiting, None))
                .collect::<Vec<_>>()
            {
                if let Some(successor) = successors
                    .get_mut(source)
                    .filter(|_| waiting.remove(&self.age(source)))
                {
                    *successor = Some(target);
                }
            }
        }
        successors
    }

    /// Those of a set of `age`s that the entry's `skipRange` holds, from the version `floor` up.
    pub fn in_range<'a>(
        entry: &'a Entry,
        ages: &'a BTreeSet<(Option<&'a Version>, usize)>,
        floor: Option<&'a Version>,
    ) -> impl Iterator<Item = usize> {
        let bounds = entry
            .skip_range
            .iter()
            .flat_map(Range::bounds)
            .map(move |(low, high)| (low.max(floor), high));
        let candidates = bounds.flat_map(|(low, high)| {
            ages.range((low, 0)..)
                .take_while(move |(version, _)| high.is_none() || *version <= high)
        });
        let holds = |version| {
            entry
                .skip_range
                .as_ref()
                .is_some_and(|range| range.contains(version))
        };
        candidates
            .filter(move |(version, _)| version.is_some_and(holds))
            .map(|(_, position)| *position)
    }
}
