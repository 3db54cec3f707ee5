//! Which files the paths name or hold.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::surroundings::Surveyor;
use super::{Manifest, Origin};
use crate::config::Settings;
use crate::finding::{Outcome, Skip};
use crdvet_base::source::{self, EntryKind, Source};

pub struct Finder<'s, 'f> {
    pub source: &'s dyn Source,
    pub settings: &'f Settings,
    /// Whether to enter a link to a folder.
    pub follows: &'f dyn Fn(&Path) -> bool,
    pub is_reference: bool,
}

pub struct Input {
    pub path: PathBuf,
    /// For a file that was found in a folder, its path below that folder.
    pub walked: Option<PathBuf>,
}

/// Hidden folders and other people's code.
pub fn is_never_walked(folder_name: &OsStr) -> bool {
    folder_name.as_encoded_bytes().starts_with(b".")
        || folder_name == "vendor"
        || folder_name == "node_modules"
}

pub fn is_manifest(path: &Path) -> bool {
    path.extension().is_some_and(|extension| {
        ["yaml", "yml", "json"]
            .iter()
            .any(|known| extension.eq_ignore_ascii_case(known))
    })
}

impl<'s> Finder<'s, '_> {
    /// Each file once, and in a stable order.
    pub fn find(&self, paths: &[PathBuf], out: &mut Outcome) -> Vec<Manifest<'s>> {
        let (folders, files): (Vec<_>, Vec<_>) =
            paths.iter().partition(|path| self.source.is_folder(path));
        let mut found: Vec<_> = files.into_iter().map(|path| self.named(path)).collect();
        for folder in folders {
            out.failures.extend(self.source.walk(folder, |path, entry| {
                let walked = || path.strip_prefix(folder).ok().map(Path::to_owned);
                let mut add = |skip| {
                    found.push((
                        Input {
                            path: path.to_owned(),
                            walked: walked(),
                        },
                        skip,
                    ))
                };
                match entry.kind {
                    EntryKind::Folder if is_never_walked(&entry.name) => {}
                    EntryKind::File | EntryKind::Other if !is_manifest(path) => {}
                    _ if self.settings.excludes(path) => add(Some(Skip::Excluded)),
                    EntryKind::File => add(None),
                    EntryKind::Folder if !entry.is_link || self.enters_link(folder, path) => {
                        return true;
                    }
                    EntryKind::Folder | EntryKind::Other => add(Some(Skip::NotFollowed)),
                }
                false
            }));
        }
        let (mut inputs, mut seen) = (Vec::new(), HashSet::new());
        for (input, skip) in found
            .into_iter()
            .filter(|(input, _)| seen.insert(source::absolute(&input.path)))
        {
            let is_fixture =
                input.walked.is_some() && self.settings.is_fixture(&input.path) == Some(true);
            match skip.or(is_fixture.then_some(Skip::Fixture)) {
                Some(why) => out.skip_file(why, &self.source.name(&input.path)),
                None => inputs.push(input),
            }
        }
        let mut surveyor = Surveyor::new(self.source, self.settings, &inputs);
        let manifest = |input: Input| Manifest {
            name: self.source.name(&input.path),
            surroundings: surveyor.survey(&input),
            path: input.path,
            walked: input.walked,
            is_reference: self.is_reference,
            origin: Origin::Source(self.source),
            kept_text: OnceLock::new(),
        };
        inputs.into_iter().map(manifest).collect()
    }

    /// In a hook, a named file counts as found from the working folder.
    fn named(&self, path: &Path) -> (Input, Option<Skip>) {
        if !self.settings.skip_unrelated || path == Path::new("-") {
            return (
                Input {
                    path: path.to_owned(),
                    walked: None,
                },
                None,
            );
        }
        let (whole, here) = (
            source::absolute(path),
            source::absolute(&self.settings.walked_from),
        );
        let below = whole
            .strip_prefix(here)
            .ok()
            .or(whole.file_name().map(Path::new))
            .unwrap_or(path);
        let is_excluded =
            self.settings.excludes(path) || below.iter().rev().skip(1).any(is_never_walked);
        let skip = if is_manifest(path) {
            is_excluded.then_some(Skip::Excluded)
        } else {
            Some(Skip::OtherFile)
        };
        (
            Input {
                path: path.to_owned(),
                walked: Some(below.to_owned()),
            },
            skip,
        )
    }

    /// Below a link that was followed no other is, so there are no loops.
    fn enters_link(&self, root: &Path, link: &Path) -> bool {
        let mut above = link.ancestors().skip(1).take_while(|above| *above != root);
        (self.follows)(link) && above.all(|folder| self.source.link(folder).is_none())
    }
}
