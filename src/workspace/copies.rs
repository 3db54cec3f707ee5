//! Which copy of a CRD counts, where a repository has several.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::{Definition, Model};
use crdvet_base::failure::Failure;
use crdvet_base::source;
use crdvet_base::wording::series;
use crdvet_kube::crd::Api;
use crdvet_yaml::Text;

/// The copies that nothing ranks above, the last by name first, which in a folder of releases is the newest.
///
/// `--crds` wins, then the copy nearest to `near`, then one that is no fixture, then v1. Of those, one in a
/// folder of CRDs is the current one, and those elsewhere tend to be old releases.
pub fn best<'c, 'd, C>(
    copies: &'c [C],
    definition: impl Fn(&C) -> &'d Definition<'d>,
    near: Option<&Path>,
) -> Vec<&'c C> {
    let here = near.map(source::absolute).unwrap_or_default();
    let merit = |copy: &C| {
        let Definition { home, api, .. } = definition(copy);
        let path = if near.is_some() {
            source::absolute(&home.path)
        } else {
            home.path.clone()
        };
        let shared = path
            .components()
            .zip(here.components())
            .take_while(|(a, b)| a == b)
            .count();
        let folders =
            ["crd", "crds"].map(|name| path.iter().skip(shared).any(|folder| folder == name));
        (
            home.is_reference,
            shared,
            !home.surroundings.is_fixture,
            *api == Some(Api::V1),
            folders,
        )
    };
    let merits: Vec<_> = copies.iter().map(merit).collect();
    let most = merits.iter().max();
    copies
        .iter()
        .zip(&merits)
        .rev()
        .filter(|(_, merit)| Some(*merit) == most)
        .map(|(copy, _)| copy)
        .collect()
}

/// The positions of one CRD's copies, by each folder that they lie below. A `Choice` is kept for each folder.
pub struct Folders<Choice> {
    /// The flag is set for the copies of `--crds` alone.
    below: HashMap<(bool, PathBuf), (Vec<usize>, OnceLock<Choice>)>,
    has_references: bool,
}

impl<Choice> Default for Folders<Choice> {
    fn default() -> Self {
        Self {
            below: HashMap::new(),
            has_references: false,
        }
    }
}

impl<Choice> Folders<Choice> {
    pub fn add(&mut self, position: usize, definition: &Definition<'_>) {
        let (path, is_reference) = (
            source::absolute(&definition.home.path),
            definition.home.is_reference,
        );
        self.has_references |= is_reference;
        for folder in path.ancestors().chain([Path::new("")]) {
            for only_references in [false, true]
                .into_iter()
                .filter(|only| is_reference || !only)
            {
                self.below
                    .entry((only_references, folder.to_owned()))
                    .or_default()
                    .0
                    .push(position);
            }
        }
    }

    /// `prefers_references` leaves out the others, if `--crds` has a copy.
    pub fn below(&self, folder: &Path, prefers_references: bool) -> Option<&[usize]> {
        Some(
            &self
                .below
                .get(&(
                    prefers_references && self.has_references,
                    source::absolute(folder),
                ))?
                .0,
        )
    }

    /// The copies among which `best` finds those for `near`, and the place to keep what comes of them.
    pub fn nearest(&self, near: &Path) -> Option<&(Vec<usize>, OnceLock<Choice>)> {
        let path = source::absolute(near);
        let mut folders = path.ancestors().chain([Path::new("")]);
        folders.find_map(|folder| self.below.get(&(self.has_references, folder.to_owned())))
    }

    pub fn all(&self) -> &[usize] {
        self.below
            .get(&(false, PathBuf::new()))
            .map_or(&[], |(all, _)| all)
    }
}

/// A definition that is read only if a resource needs it, and then once.
pub struct Candidate<'d> {
    pub definition: &'d Definition<'d>,
    model: OnceLock<Result<Model<'d>, Failure>>,
    schema_hash: OnceLock<Option<u64>>,
}

impl<'d> Candidate<'d> {
    pub fn new(definition: &'d Definition<'d>) -> Self {
        Self {
            definition,
            model: OnceLock::new(),
            schema_hash: OnceLock::new(),
        }
    }

    pub fn model(&self) -> Result<&Model<'d>, Failure> {
        self.model
            .get_or_init(|| self.definition.model())
            .as_ref()
            .map_err(Clone::clone)
    }

    fn schema_hash(&self) -> Option<u64> {
        *self
            .schema_hash
            .get_or_init(|| self.definition.schema_hash())
    }

    fn is_unlike(&self, other: &Self) -> bool {
        self.definition.text_hash != other.definition.text_hash
            && self.schema_hash() != other.schema_hash()
    }
}

/// The copies of each kind's CRD.
pub struct Index<'d>(HashMap<(Text, Text), Copies<'d>>);

#[derive(Default)]
struct Copies<'d> {
    all: Vec<Candidate<'d>>,
    /// With the positions and the note of a `Choice`.
    folders: Folders<(Vec<usize>, Option<String>)>,
    differ: OnceLock<bool>,
}

/// What the resources of one kind in one file are checked against.
pub struct Choice<'i, 'd> {
    /// They differ, and one must accept the resource. None if the CRD is broken.
    pub copies: Vec<&'i Candidate<'d>>,
    pub note: Option<String>,
}

impl<'d> Index<'d> {
    pub fn new(definitions: impl IntoIterator<Item = &'d Definition<'d>>) -> Self {
        let mut index: HashMap<_, Copies<'_>> = HashMap::new();
        for definition in definitions
            .into_iter()
            .filter(|it| !it.group.is_empty() && !it.kind.is_empty())
        {
            let copies = index
                .entry((definition.group.clone(), definition.kind.clone()))
                .or_default();
            copies.folders.add(copies.all.len(), definition);
            copies.all.push(Candidate::new(definition));
        }
        Self(index)
    }

    /// Each group and kind.
    pub fn kinds(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.keys().map(|(group, kind)| (&**group, &**kind))
    }

    /// For the resources in the file at `near`. None if the kind has no CRD.
    pub fn choose(&self, group: &str, kind: &str, near: &Path) -> Option<Choice<'_, 'd>> {
        let copies = self.0.get(&(group.into(), kind.into()))?;
        let (nearest, chosen) = copies.folders.nearest(near)?;
        let (positions, note) =
            chosen.get_or_init(|| copies.choose(nearest, near, &format!("{kind}.{group}")));
        Some(Choice {
            copies: positions
                .iter()
                .filter_map(|&it| copies.all.get(it))
                .collect(),
            note: note.clone(),
        })
    }
}

impl Copies<'_> {
    fn choose(&self, nearest: &[usize], near: &Path, name: &str) -> (Vec<usize>, Option<String>) {
        let nearest: Vec<_> = nearest
            .iter()
            .filter_map(|&at| Some((at, self.all.get(at)?)))
            .collect();
        let mut copies = best(&nearest, |(_, copy)| copy.definition, Some(near));
        copies.retain(|(_, copy)| !copy.definition.is_broken && copy.definition.api.is_some());
        let Some(&&(position, first)) = copies.first() else {
            return (Vec::new(), None);
        };
        let mut seen = HashSet::new();
        copies.retain(|(at, copy)| {
            *at == position || copy.is_unlike(first) && seen.insert(copy.schema_hash())
        });
        let names = series(
            copies
                .iter()
                .map(|(_, it)| format!("`{}`", it.definition.home.name)),
            "or",
        );
        let differ = *self
            .differ
            .get_or_init(|| self.all.iter().any(|copy| copy.is_unlike(first)));
        let note = differ.then(|| match copies.len() {
            1 => format!("the copies of the CRD of {name} differ; {names} was used"),
            _ => format!(
                "the copies of the CRD of {name} differ; a resource passes if {names} accepts it"
            ),
        });
        (copies.iter().map(|(at, _)| *at).collect(), note)
    }
}
