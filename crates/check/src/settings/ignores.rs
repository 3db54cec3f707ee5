//! The ignores of `crdvet.toml`, indexed so that a finding is compared with few of them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use super::{Patterns, Settings};
use crate::finding::Diagnostic;
use crdvet_base::source;

/// One `[[ignore]]`. It covers a diagnostic if each part that is given does.
#[derive(Clone, Debug)]
pub struct Ignore {
    pub rule: Option<&'static str>,
    pub path: Option<Patterns>,
    pub pointer: Option<Patterns>,
    /// The glob of `path` as it is written, or an empty one.
    pub path_glob: String,
    pub pointer_glob: String,
    /// Where it is written, as in `crdvet.toml:12`.
    pub origin: String,
}

/// An ignore is known by its position in the list.
#[derive(Clone, Debug, Default)]
pub struct Ignores {
    list: Vec<Ignore>,
    by_path: NameIndex,
    by_path_or_pointer: NameIndex,
}

impl Ignores {
    pub fn new(list: Vec<Ignore>) -> Self {
        let mut path_names = Vec::new();
        let mut all_names = Vec::new();
        for ignore in &list {
            path_names.push(plain_names(&ignore.path_glob));
            all_names.push(
                [
                    plain_names(&ignore.path_glob),
                    plain_names(&ignore.pointer_glob),
                ]
                .concat(),
            );
        }
        Self {
            by_path: NameIndex::new(&path_names),
            by_path_or_pointer: NameIndex::new(&all_names),
            list,
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Ignore> {
        self.list.iter()
    }
}

/// Returns the names between slashes that whatever the glob matches must have.
fn plain_names(glob: &str) -> Vec<&str> {
    // Braces and brackets may hold slashes, so nothing after one of them is sure.
    let names = glob
        .split('/')
        .take_while(|name| !name.contains(['{', '[', '\\']));
    names
        .filter(|name| !name.contains(['*', '?']) && !matches!(*name, "" | "."))
        .collect()
}

/// The positions of the ignores, each under its rarest name, or under the empty name if it has
/// none.
#[derive(Clone, Debug, Default)]
struct NameIndex(HashMap<String, Vec<usize>>);

impl NameIndex {
    /// `names_by_ignore` has the plain names of each ignore.
    fn new(names_by_ignore: &[Vec<&str>]) -> Self {
        let mut counts: HashMap<&str, usize> = HashMap::new();
        for name in names_by_ignore.iter().flatten() {
            *counts.entry(name).or_default() += 1;
        }
        let mut index = Self::default();
        for (position, names) in names_by_ignore.iter().enumerate() {
            let rarest = names
                .iter()
                .copied()
                .min_by_key(|name| counts.get(name))
                .unwrap_or_default();
            index.0.entry(rarest.to_owned()).or_default().push(position);
        }
        index
    }

    /// Returns the ignores that may cover this place.
    fn candidates(&self, file: &str, pointer: &str) -> BTreeSet<usize> {
        let mut candidates = BTreeSet::new();
        if self.0.is_empty() {
            return candidates;
        }
        // The first slash adds the empty name.
        let place = format!("/{}/{pointer}", source::absolute(file.as_ref()).display());
        for name in BTreeSet::from_iter(place.split(['/', '\\'])) {
            candidates.extend(self.0.get(name).into_iter().flatten());
        }
        candidates
    }
}

impl Settings {
    fn ignore_applies_to_file(&self, ignore: &Ignore, file: &str) -> bool {
        ignore
            .path
            .as_ref()
            .is_none_or(|patterns| self.covers_file(patterns, file.as_ref()))
    }

    /// Returns those of some ignores that apply to one of the files. The ignores are given by their
    /// positions.
    pub fn ignores_for_files<'i, 'f>(
        &self,
        mut ignores: BTreeMap<usize, &'i Ignore>,
        files: impl Iterator<Item = &'f String>,
    ) -> Vec<&'i Ignore> {
        let mut applying = BTreeMap::new();
        for file in files {
            if ignores.is_empty() {
                break;
            }
            for position in self.ignores.by_path.candidates(file, "") {
                if let Some(&ignore) = ignores.get(&position)
                    && self.ignore_applies_to_file(ignore, file)
                {
                    ignores.remove(&position);
                    applying.insert(position, ignore);
                }
            }
        }
        applying.into_values().collect()
    }

    /// Returns the positions of the ignores that cover the diagnostic.
    pub fn ignores_of(&self, diagnostic: &Diagnostic) -> Vec<usize> {
        let place = diagnostic.place.as_ref();
        let file = place.map(|place| place.file.as_str());
        let pointer = place
            .and_then(|place| place.pointer.as_deref())
            .map(|pointer| pointer.trim_start_matches('/'));
        let mut covering = Vec::new();
        for position in self
            .ignores
            .by_path_or_pointer
            .candidates(file.unwrap_or_default(), pointer.unwrap_or_default())
        {
            let Some(ignore) = self.ignores.list.get(position) else {
                continue;
            };
            let covers_rule = ignore.rule.is_none_or(|rule| rule == diagnostic.rule);
            let covers_pointer = match (&ignore.pointer, pointer) {
                (None, _) => true,
                (Some(patterns), Some(pointer)) => patterns.covers(Path::new(pointer)),
                (Some(_), None) => false,
            };
            let covers_file = match file {
                Some(file) => self.ignore_applies_to_file(ignore, file),
                None => ignore.path.is_none(),
            };
            if covers_rule && covers_pointer && covers_file {
                covering.push(position);
            }
        }
        covering
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_finding_is_compared_with_the_ignores_that_could_cover_it() {
        let mut globs: Vec<_> = (0..1000)
            .map(|number| format!("/spec/*/**/p{number}"))
            .collect();
        globs.extend(["**/q?", "{a/b,spec}/c", "./other/x*"].map(String::from));
        let names: Vec<_> = globs.iter().map(|glob| plain_names(glob)).collect();
        let index = NameIndex::new(&names);
        assert_eq!(
            Vec::from_iter(index.candidates("a.yaml", "spec/a/p7/type")),
            [7, 1000, 1001]
        );
        assert_eq!(
            Vec::from_iter(index.candidates("other/x.yaml", "")),
            [1000, 1001, 1002]
        );
    }
}
