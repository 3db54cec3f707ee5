//! The CRDs of one side, and how they pair with those of the other.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::engine::Engine;
use crate::finding::Outcome;
use crate::rules;
use crate::workspace::{Definition, Scan, Workspace, copies};
use crdvet_base::wording::count;
use crdvet_kube::crd::{Api, Crd};

pub struct Release<'w> {
    pub name: &'w str,
    pub scan: Scan<'w>,
}

pub struct Pairing<'w> {
    pub old: &'w Definition<'w>,
    /// None if the CRD was removed.
    pub new: Option<&'w Definition<'w>>,
}

impl Pairing<'_> {
    pub fn is_written_alike(&self) -> bool {
        self.new
            .is_some_and(|new| new.text_hash == self.old.text_hash)
    }
}

impl<'w> Release<'w> {
    /// Reports only what keeps a CRD from being compared.
    pub fn read(
        name: &'w str,
        workspace: &'w Workspace<'w>,
        engine: &Engine<'_>,
    ) -> (Self, Outcome) {
        let (scan, mut outcome) = workspace.read_crds(|crd, out| {
            engine.mark_checked(crd.file);
            if Crd::read(crd.node).is_none() {
                engine.report(
                    engine.assess_once(&[crd.file], |out| {
                        rules::crd::check_api_version(crd.node, out)
                    }),
                    out,
                );
            }
            false
        });
        outcome.absorb(scan.read_rest(None, |(), rest, out| engine.check_unreadable(rest, out)));
        if !scan.templates.is_empty() {
            let templates = count(scan.templates.len(), "template");
            outcome.notes.push(format!(
                "`{name}` has CRDs in {templates}; to compare those, render both sides first"
            ));
        }
        (Self { name, scan }, outcome)
    }

    pub fn crds(&self) -> impl Iterator<Item = &Definition<'w>> {
        self.scan
            .definitions
            .iter()
            .filter(|definition| definition.api.is_some())
    }

    /// A repository often has several copies of each.
    fn by_name(&self) -> BTreeMap<&str, Vec<&Definition<'w>>> {
        let mut by_name: BTreeMap<_, Vec<_>> = BTreeMap::new();
        self.crds()
            .for_each(|crd| by_name.entry(&*crd.name).or_default().push(crd));
        by_name
    }

    pub fn is_bare(&self) -> bool {
        self.scan.definitions.is_empty() && !self.scan.has_unreadable_crds
    }

    /// Whether a CRD that was not found may be in a file that could not be read.
    fn may_hide(&self, crd: &Definition<'_>) -> bool {
        self.scan.has_unreadable_crds
            || self
                .scan
                .templates
                .iter()
                .any(|text| text.contains(&*crd.kind))
    }
}

/// CRDs pair by name or, if the plural changed, by group and kind. Pairs that say the same are left out.
pub fn pair<'w>(
    old: &'w Release<'w>,
    new: &'w Release<'w>,
    notes: &mut Vec<String>,
) -> Vec<Pairing<'w>> {
    let [old_crds, new_crds] = [old, new].map(Release::by_name);
    let added = new_crds
        .iter()
        .filter(|(name, _)| !old_crds.contains_key(*name));
    let by_kind: HashMap<_, _> = added
        .filter_map(|(_, copies)| {
            copies
                .first()
                .map(|first| ((&first.group, &first.kind), copies))
        })
        .collect();
    let mut pairings = Vec::new();
    for (name, before) in &old_crds {
        let Some(first) = before.first() else {
            continue;
        };
        match new_crds
            .get(name)
            .or(by_kind.get(&(&first.group, &first.kind)).copied())
        {
            Some(now) => pairings.extend(pair_copies(before, now, notes)),
            None => pairings.extend((!new.may_hide(first)).then_some(Pairing {
                old: first,
                new: None,
            })),
        }
    }
    pairings
}

/// Copies at the same path pair. If no path is shared, the best copy of each side does.
fn pair_copies<'w>(
    before: &[&'w Definition<'w>],
    now: &[&'w Definition<'w>],
    notes: &mut Vec<String>,
) -> Vec<Pairing<'w>> {
    let by_path = |path_of: fn(&'w Definition<'w>) -> Option<&'w std::path::Path>| {
        let key = |copy: &'w Definition<'w>| (path_of(copy), copy.api == Some(Api::V1));
        let old: HashMap<_, _> = before.iter().rev().map(|copy| (key(copy), *copy)).collect();
        now.iter()
            .filter_map(|new| {
                Some(Pairing {
                    old: old.get(&key(new))?,
                    new: Some(new),
                })
            })
            .collect::<Vec<_>>()
    };
    // Under `--against` both sides have the same paths. Two folders have the same paths below them.
    let mut pairings = by_path(|copy| Some(&copy.home.path));
    if pairings.is_empty() {
        pairings = by_path(|copy| copy.home.walked.as_deref());
    }
    if pairings.len() > 1 {
        let mut seen = HashSet::new();
        pairings.retain(|it| {
            it.is_written_alike()
                || seen.insert((
                    it.old.schema_hash(),
                    it.new.and_then(Definition::schema_hash),
                ))
        });
    }
    let best = |all| {
        copies::best(all, |copy: &&'w Definition<'w>| *copy, None)
            .first()
            .map(|copy| **copy)
    };
    if let (true, Some(old), Some(new)) = (pairings.is_empty(), best(before), best(now)) {
        let differ = |all: &[&Definition<'_>]| {
            all.len() > 1
                && all
                    .iter()
                    .map(|it| it.schema_hash())
                    .collect::<HashSet<_>>()
                    .len()
                    > 1
        };
        if differ(before) || differ(now) {
            let (name, from, to) = (&old.name, &old.home.name, &new.home.name);
            notes.push(format!(
                "the copies of `{name}` differ; `{from}` was compared with `{to}`"
            ));
        }
        pairings.push(Pairing {
            old,
            new: Some(new),
        });
    }
    pairings
}
