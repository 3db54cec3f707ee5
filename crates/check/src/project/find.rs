//! Finds the files that the user's paths name or hold.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::InputFile;
use super::input_file::Storage;
use super::role::RoleFinder;
use crate::builds::kustomize::is_kustomization;
use crate::finding::{Outcome, Skip};
use crate::settings::Settings;
use crdvet_base::source::{self, EntryKind, Source};

pub struct Finder<'f> {
    pub source: &'f Arc<dyn Source>,
    pub settings: &'f Settings,
    /// Says whether to enter a link to a folder.
    pub follows_link: &'f dyn Fn(&Path) -> bool,
}

pub struct FoundPath {
    pub path: PathBuf,
    /// The path below the folder that the file was found in. It is `None` for a file that the user
    /// named.
    pub path_in_folder: Option<PathBuf>,
    /// The folder whose walk found the file. In a hook or an editor, it is the file's own.
    pub walk_start: Option<Arc<Path>>,
    skip: Option<Skip>,
}

/// Whether a folder is hidden or holds other people's code.
pub fn is_never_walked(folder_name: &OsStr) -> bool {
    folder_name.as_encoded_bytes().starts_with(b".")
        || folder_name == "vendor"
        || folder_name == "node_modules"
}

/// Whether the file's extension is that of YAML or JSON.
pub fn is_manifest(path: &Path) -> bool {
    let Some(extension) = path.extension() else {
        return false;
    };
    ["yaml", "yml", "json"]
        .iter()
        .any(|known| extension.eq_ignore_ascii_case(known))
}

impl Finder<'_> {
    /// Returns each file once, in a stable order. What is skipped goes to `out`.
    pub fn find(&self, paths: &[PathBuf], out: &mut Outcome) -> Vec<InputFile> {
        // Named files come first, so that one which a folder holds too counts as named.
        let (folders, files): (Vec<_>, Vec<_>) =
            paths.iter().partition(|path| self.source.is_folder(path));
        let mut candidates: Vec<_> = files.into_iter().map(|path| self.named(path)).collect();
        for folder in folders {
            self.walk(folder, &mut candidates, out);
        }

        let mut roles = RoleFinder::new(self.source, self.settings, &candidates);
        let mut kept = Vec::new();
        let mut seen = HashSet::new();
        for found in candidates {
            if !seen.insert(source::absolute(&found.path)) {
                continue;
            }
            if let Some(why) = found.skip {
                out.skip_file(why, &self.source.name(&found.path));
            } else if found.path_in_folder.is_some()
                && self.settings.is_fixture(&found.path) == Some(true)
            {
                out.skip_file(Skip::Fixture, &self.source.name(&found.path));
            } else {
                let input = self.input_file(found, &mut roles);
                if input.role.is_walked && roles.is_ignored_by_helm(&input.path, &input.role) {
                    out.skip_file(Skip::IgnoredByHelm, &input.name);
                } else {
                    kept.push(input);
                }
            }
        }
        kept
    }

    fn input_file(&self, found: FoundPath, roles: &mut RoleFinder<'_>) -> InputFile {
        let role = roles.role_of(&found);
        let storage = if found.path_in_folder.is_some() || self.source.is_file(&found.path) {
            Storage::File(self.source.clone())
        } else {
            Storage::Pipe(self.source.clone())
        };
        let mut file = InputFile::new(self.source.name(&found.path), found.path, storage);
        file.path_in_folder = found.path_in_folder;
        file.role = role;
        file.role.may_be_kustomized &= !file.is_pipe();
        file
    }

    fn walk(&self, folder: &Path, found: &mut Vec<FoundPath>, out: &mut Outcome) {
        let walk_start: Arc<Path> = folder.into();
        let failures = self.source.walk(folder, |path, entry| {
            let is_folder = entry.kind == EntryKind::Folder;
            let is_of_interest = if is_folder {
                !is_never_walked(&entry.name)
            } else {
                is_manifest(path) || is_kustomization(&entry.name)
            };
            if !is_of_interest {
                return false;
            }
            let skip = if self.settings.excludes(path) {
                Some(Skip::Excluded)
            } else if entry.kind == EntryKind::File {
                None
            } else if is_folder && (!entry.is_link || self.enters_link(folder, path)) {
                return true;
            } else {
                Some(Skip::NotFollowed)
            };
            let path_in_folder = path.strip_prefix(folder).ok().map(Path::to_owned);
            found.push(FoundPath {
                path: path.to_owned(),
                path_in_folder,
                walk_start: Some(walk_start.clone()),
                skip,
            });
            false
        });
        out.failures.extend(failures);
    }

    /// In a hook or an editor, a named file is treated as a walk from the top folder would treat
    /// it.
    fn named(&self, path: &Path) -> FoundPath {
        let mut found = FoundPath {
            path: path.to_owned(),
            path_in_folder: None,
            walk_start: None,
            skip: None,
        };
        if !self.settings.skip_unrelated || path == Path::new("-") {
            return found;
        }
        let absolute = source::absolute(path);
        let path_in_folder =
            match absolute.strip_prefix(source::absolute(&self.settings.walked_from)) {
                Ok(below) => below,
                Err(_) => absolute.file_name().map_or(path, Path::new),
            };
        let is_in_unwalked_folder = path_in_folder.iter().rev().skip(1).any(is_never_walked);
        if !is_manifest(path) {
            found.skip = Some(Skip::OtherFile);
        } else if is_in_unwalked_folder || self.settings.excludes(path) {
            found.skip = Some(Skip::Excluded);
        }
        found.path_in_folder = Some(path_in_folder.to_owned());
        found.walk_start = Some(source::above(path, 1).into());
        found
    }

    /// No link is followed below another one, so a walk cannot loop.
    fn enters_link(&self, root: &Path, link: &Path) -> bool {
        let mut folders_above = link.ancestors().skip(1).take_while(|above| *above != root);
        (self.follows_link)(link) && folders_above.all(|folder| self.source.link(folder).is_none())
    }
}
