//! Finds an object by its name, and the object that a wrong name was meant for.
//!
//! A name that is merely absent may exist in the cluster. One that is a typo or a name prefix away
//! from an object in the set is a mistake.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use super::{KindKey, SetObject};
use crdvet_base::wording::is_one_typo_from;
use crdvet_yaml::Node;

/// One letter makes another word of a shorter name.
const SHORTEST_WITH_TYPO: usize = 5;
/// No object's name is longer.
const LONGEST_NAME: usize = 253;
/// Only so many of the names that resemble a reference are looked at.
const MOST_CANDIDATES: usize = 20;
/// What a reference has in place of the namespace of the installation, which it cannot know.
const PLACEHOLDER_NAMESPACES: [&str; 3] = ["default", "placeholder", "system"];

#[derive(Clone, Copy)]
pub struct Named<'s> {
    pub namespace: &'s str,
    /// The value that gives the object its name.
    pub name: &'s Node,
    /// This is None for what OLM creates from the CSV.
    pub object: Option<SetObject<'s>>,
}

/// An object that a reference just misses. At least one of the two flags is true.
pub struct Miss<'s> {
    pub meant: Named<'s>,
    pub has_wrong_name: bool,
    pub has_wrong_namespace: bool,
}

#[derive(Default)]
pub struct NameIndex<'s> {
    by_kind: HashMap<KindKey<'s>, NamesOfKind<'s>>,
    all_names: Vec<&'s str>,
    sorted_names: OnceCell<Vec<&'s str>>,
}

#[derive(Default)]
struct NamesOfKind<'s> {
    /// By the namespace and the name.
    exact: HashMap<(&'s str, &'s str), Named<'s>>,
    by_name: HashMap<&'s str, Vec<Named<'s>>>,
    /// Each name once, in the set's order.
    names: Vec<&'s str>,
    /// Most sets have no reference that misses, and never need this.
    similar: OnceCell<SimilarNames<'s>>,
}

/// Two names that are one typo apart are equal once each has lost at most one letter. So each name is
/// listed under all that it can become, and under what is left of it after each dash.
#[derive(Default)]
struct SimilarNames<'s> {
    hasher: RandomState,
    by_shortening: HashMap<u64, Vec<&'s str>>,
    by_ending: HashMap<&'s str, Vec<&'s str>>,
}

/// Whether `written` is a slip of the finger. Names that differ in a number, as `redis-1` and
/// `redis-2` do, in a part of one letter, or in a part's initial, as `gpu` and `npu` do, are different things.
pub fn is_typo_of(written: &str, meant: &str) -> bool {
    if written == meant || meant.len() < SHORTEST_WITH_TYPO || !is_one_typo_from(written, meant) {
        return false;
    }
    let digits = |name: &str| name.matches(char::is_numeric).collect::<String>();
    let single_letters = |name: &str| {
        let parts = name.split(|next: char| !next.is_alphabetic());
        parts.filter(|part| part.len() == 1).collect::<String>()
    };
    let initials = |name: &str| {
        let parts = name.split('-').filter_map(|part| part.chars().next());
        parts.collect::<String>().to_lowercase()
    };
    // A swap of the first two letters changes the initial too, but not the letters.
    let is_other_word = has_other_letter(written, meant) && initials(written) != initials(meant);
    !is_other_word
        && digits(written) == digits(meant)
        && single_letters(written) == single_letters(meant)
}

/// Whether one letter stands in the place of another, and the names are otherwise the same.
pub(super) fn has_other_letter(one: &str, other: &str) -> bool {
    let pairs = one.bytes().zip(other.bytes());
    one.len() == other.len()
        && pairs
            .filter(|(own, other)| !own.eq_ignore_ascii_case(other))
            .count()
            == 1
}

/// Returns what is left of a name after each of its dashes.
fn endings(name: &str) -> impl Iterator<Item = &str> {
    name.match_indices('-')
        .filter_map(|(dash, _)| name.get(dash + 1..))
}

impl<'s> SimilarNames<'s> {
    fn of(names: &[&'s str]) -> Self {
        let mut similar = Self::default();
        for &name in names {
            for key in similar.shortenings(name) {
                add_candidate(similar.by_shortening.entry(key).or_default(), name);
            }
            for ending in endings(name) {
                add_candidate(similar.by_ending.entry(ending).or_default(), name);
            }
        }
        similar
    }

    /// Returns a hash of the name, and of the name without each of its letters.
    fn shortenings(&self, name: &str) -> Vec<u64> {
        let name = name.to_ascii_lowercase().into_bytes();
        let mut keys = vec![self.hasher.hash_one(&name)];
        let mut shorter = Vec::new();
        for (position, letter) in name.iter().enumerate() {
            if !letter.is_ascii_digit() {
                shorter.clone_from(&name);
                shorter.remove(position);
                keys.push(self.hasher.hash_one(&shorter));
            }
        }
        keys.dedup();
        keys
    }

    fn typos_of(&self, written: &str) -> Vec<&'s str> {
        let mut found = Vec::new();
        for key in self.shortenings(written) {
            let candidates = self.by_shortening.get(&key).into_iter().flatten();
            found.extend(candidates.filter(|name| is_typo_of(written, name)));
        }
        found
    }
}

fn add_candidate<'s>(candidates: &mut Vec<&'s str>, name: &'s str) {
    if candidates.len() < MOST_CANDIDATES {
        candidates.reserve_exact(1);
        candidates.push(name);
    }
}

impl<'s> NameIndex<'s> {
    pub fn add(
        &mut self,
        kind: KindKey<'s>,
        namespace: &'s str,
        name: &'s Node,
        object: Option<SetObject<'s>>,
    ) {
        let text = name.text();
        if text.is_empty() || text.len() > LONGEST_NAME {
            return;
        }
        let named = Named {
            namespace,
            name,
            object,
        };
        let of_kind = self.by_kind.entry(kind).or_default();
        // Of two objects with one name, the later one lasts.
        if of_kind.exact.insert((namespace, text), named).is_some() {
            return;
        }
        let namesakes = of_kind.by_name.entry(text).or_default();
        if namesakes.is_empty() {
            of_kind.names.push(text);
        }
        if namesakes.len() < MOST_CANDIDATES {
            namesakes.reserve_exact(1);
            namesakes.push(named);
        }
        self.all_names.push(text);
    }

    pub fn find(&self, kind: KindKey<'s>, namespace: &str, name: &str) -> Option<Named<'s>> {
        let of_kind = self.by_kind.get(&kind)?;
        let found = of_kind
            .exact
            .get(&(namespace, name))
            .or(of_kind.exact.get(&("", name)));
        if found.is_none() && namespace.is_empty() {
            return of_kind.by_name.get(name)?.first().copied();
        }
        found.copied()
    }

    pub fn near_miss(&self, kind: KindKey<'s>, namespace: &str, name: &str) -> Option<Miss<'s>> {
        if name.is_empty()
            || name.len() > LONGEST_NAME
            || self.find(kind, namespace, name).is_some()
        {
            return None;
        }
        let of_kind = self.by_kind.get(&kind)?;
        let similar = of_kind
            .similar
            .get_or_init(|| SimilarNames::of(&of_kind.names));
        let mut candidates = vec![name];
        candidates.extend(similar.typos_of(name));
        let typos_end = candidates.len();
        let longer = similar.by_ending.get(name).into_iter().flatten().copied();
        candidates.extend(
            longer
                .chain(endings(name))
                .filter(|other| self.differ_by_prefix(name, other)),
        );

        for (position, candidate) in candidates.into_iter().enumerate() {
            let has_wrong_name = candidate != name;
            if let Some(meant) = self.find(kind, namespace, candidate) {
                // In a namespace that is plainly another's, a name without our prefix is that one's own.
                let is_elsewhere = meant.namespace.is_empty()
                    && !namespace.is_empty()
                    && !PLACEHOLDER_NAMESPACES.contains(&namespace);
                if position < typos_end || !is_elsewhere {
                    return Some(Miss {
                        meant,
                        has_wrong_name,
                        has_wrong_namespace: false,
                    });
                }
            }
            for &meant in of_kind.by_name.get(candidate).into_iter().flatten() {
                let lacks_prefix = meant.namespace.ends_with(namespace)
                    && self.differ_by_prefix(namespace, meant.namespace);
                if lacks_prefix || is_typo_of(namespace, meant.namespace) {
                    return Some(Miss {
                        meant,
                        has_wrong_name,
                        has_wrong_namespace: true,
                    });
                }
            }
        }
        None
    }

    /// Kustomize's `namePrefix` and a chart's release name start many names of a set. A start that
    /// only one name has is a part of that name.
    pub fn differ_by_prefix(&self, one: &str, other: &str) -> bool {
        let prefix = one.strip_suffix(other).or(other.strip_suffix(one));
        let Some(stem) = prefix.and_then(|prefix| prefix.strip_suffix('-')) else {
            return false;
        };
        if one.is_empty() || other.is_empty() {
            return false;
        }
        let sorted = self.sorted_names.get_or_init(|| {
            let mut names = self.all_names.clone();
            names.sort_unstable();
            names
        });
        let first = sorted.partition_point(|name| *name < stem);
        let with_prefix = sorted.iter().skip(first).take(2).filter(|name| {
            name.strip_prefix(stem)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(['-', '.']))
        });
        with_prefix.count() == 2
    }
}

#[cfg(test)]
mod tests {
    use super::is_typo_of;

    #[test]
    fn a_number_or_a_single_letter_is_no_typo() {
        assert!(is_typo_of("web-srvice", "web-service") && is_typo_of("Manager", "manager"));
        assert!(!is_typo_of("redis-1", "redis-2") && !is_typo_of("redis", "redis2"));
        assert!(!is_typo_of("gpu-plugin", "npu-plugin") && is_typo_of("pgu-plugin", "gpu-plugin"));
        assert!(!is_typo_of("zone-a", "zone-b") && !is_typo_of("read", "reap"));
    }
}
