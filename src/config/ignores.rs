//! The ignores of `crdvet.toml`, indexed so that a finding is compared with few of them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use super::{Patterns, Settings};
use crate::finding::Diagnostic;
use crdvet_base::source;

/// Covers a diagnostic if each part that is given does.
#[derive(Clone, Debug)]
pub struct Ignore {
    pub rule: Option<&'static str>,
    pub path: Option<Patterns>,
    pub pointer: Option<Patterns>,
    /// The path and the pointer as they are written, or empty.
    pub globs: [String; 2],
    /// As in `crdvet.toml:12`.
    pub origin: String,
}

#[derive(Clone, Debug, Default)]
pub struct Ignores {
    list: Vec<Ignore>,
    by_path: Index,
    by_path_or_pointer: Index,
}

impl FromIterator<Ignore> for Ignores {
    fn from_iter<All: IntoIterator<Item = Ignore>>(all: All) -> Self {
        let list = Vec::from_iter(all);
        let index = |parts| {
            Index::new(list.iter().map(move |it| {
                it.globs
                    .iter()
                    .take(parts)
                    .flat_map(|glob| plain_names(glob))
            }))
        };
        Self {
            by_path: index(1),
            by_path_or_pointer: index(2),
            list,
        }
    }
}

impl Ignores {
    pub fn iter(&self) -> impl Iterator<Item = &Ignore> {
        self.list.iter()
    }
}

/// The names between slashes that whatever the glob matches must have.
fn plain_names(glob: &str) -> impl Iterator<Item = &str> + Clone {
    // Braces and brackets may hold slashes.
    let names = glob
        .split('/')
        .take_while(|name| !name.contains(['{', '[', '\\']));
    names.filter(|name| !name.contains(['*', '?']) && !matches!(*name, "" | "."))
}

/// The positions of the ignores, each under its rarest name, or under "" if it has none.
#[derive(Clone, Debug, Default)]
struct Index(HashMap<String, Vec<usize>>);

impl Index {
    fn new<'g>(ignores: impl Iterator<Item = impl Iterator<Item = &'g str>> + Clone) -> Self {
        let (mut counts, mut index) = (HashMap::<_, usize>::new(), Self::default());
        ignores
            .clone()
            .flatten()
            .for_each(|name| *counts.entry(name).or_default() += 1);
        for (position, names) in ignores.enumerate() {
            let rarest = names
                .min_by_key(|name| counts.get(name))
                .unwrap_or_default();
            index.0.entry(rarest.to_owned()).or_default().push(position);
        }
        index
    }

    fn candidates(&self, file: &str, pointer: &str) -> BTreeSet<usize> {
        if self.0.is_empty() {
            return BTreeSet::new();
        }
        let text = format!("/{}/{pointer}", source::absolute(file.as_ref()).display());
        let names: BTreeSet<_> = text.split(['/', '\\']).collect();
        names
            .into_iter()
            .filter_map(|name| self.0.get(name))
            .flatten()
            .copied()
            .collect()
    }
}

impl Settings {
    fn ignore_reaches(&self, ignore: &Ignore, file: &str) -> bool {
        ignore
            .path
            .as_ref()
            .is_none_or(|patterns| self.covers_file(patterns, file.as_ref()))
    }

    /// Of some ignores by their positions, those that apply to one of the files.
    pub fn ignores_reaching<'i, 'f>(
        &self,
        mut ignores: BTreeMap<usize, &'i Ignore>,
        files: impl Iterator<Item = &'f String>,
    ) -> impl Iterator<Item = &'i Ignore> {
        let mut reaching = BTreeMap::new();
        for file in files {
            if ignores.is_empty() {
                break;
            }
            for position in self.ignores.by_path.candidates(file, "") {
                if ignores
                    .get(&position)
                    .is_some_and(|ignore| self.ignore_reaches(ignore, file))
                {
                    reaching.extend(ignores.remove_entry(&position));
                }
            }
        }
        reaching.into_values()
    }

    /// The positions of the ignores that cover the diagnostic.
    pub fn ignores_of(&self, diagnostic: &Diagnostic) -> Vec<usize> {
        let place = diagnostic.place.as_ref();
        let pointer = place
            .and_then(|place| place.pointer.as_deref())
            .map(|it| it.trim_start_matches('/'));
        let covers = |ignore: &Ignore| {
            ignore.rule.is_none_or(|rule| rule == diagnostic.rule)
                && ignore
                    .pointer
                    .as_ref()
                    .is_none_or(|globs| pointer.is_some_and(|it| globs.covers(Path::new(it))))
                && place.map_or(ignore.path.is_none(), |place| {
                    self.ignore_reaches(ignore, &place.file)
                })
        };
        let Ignores {
            list,
            by_path_or_pointer,
            ..
        } = &self.ignores;
        let near = by_path_or_pointer
            .candidates(place.map_or("", |it| &it.file), pointer.unwrap_or_default());
        near.into_iter()
            .filter(|&position| list.get(position).is_some_and(covers))
            .collect()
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
        let index = Index::new(globs.iter().map(|glob| plain_names(glob)));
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
