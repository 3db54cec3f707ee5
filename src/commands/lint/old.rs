//! Where the objects come from that a run's objects update.

use std::path::PathBuf;
use std::slice;

use crate::config::Settings;
use crate::workspace::Workspace;
use crdvet_base::failure::Failure;
use crdvet_base::source::Source;
use crdvet_base::wording::count;
use crdvet_io::Revision;

#[derive(Clone, Copy)]
pub enum Old<'o> {
    /// Every object is created.
    None,
    Paths(&'o [PathBuf]),
    /// The checked paths as this git revision has them.
    Revision(&'o str),
}

impl Old<'_> {
    pub(super) fn revisions(self, paths: &[PathBuf]) -> Result<Vec<Revision>, Failure> {
        if let Self::Revision(name) = self {
            Revision::open_all(name, paths)
        } else {
            Ok(Vec::new())
        }
    }

    pub(super) fn open<'s>(
        self,
        source: &'s dyn Source,
        revisions: &'s [Revision],
        paths: &[PathBuf],
        settings: &'s Settings,
    ) -> Workspace<'s> {
        if let Self::Paths(paths) = self {
            return Workspace::open(source, paths, settings);
        }
        let mut workspace = Workspace::new(settings);
        for (path, revision) in paths.iter().zip(revisions) {
            let revision: &dyn Source = revision;
            if revision.exists(path) {
                workspace.add(revision, slice::from_ref(path), &|_| false);
            }
        }
        workspace
    }

    pub(super) fn note(self, updates: usize) -> Option<String> {
        match (self, updates) {
            (Self::None, _) => None,
            (_, 0) => Some(
                "no resource has an old one of its kind, namespace and name, so each was checked as a create"
                    .to_owned(),
            ),
            _ => Some(format!("checked {}, and any other resource as a create", count(updates, "update"))),
        }
    }
}
