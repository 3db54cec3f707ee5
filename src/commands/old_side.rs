//! Opens the old objects of `--old` and `--against`.

use std::path::PathBuf;
use std::slice;
use std::sync::Arc;

use crdvet_base::failure::Failure;
use crdvet_base::source::Source;
use crdvet_base::wording::count;
use crdvet_check::Project;
use crdvet_check::project::{FileSet, OldSide, OldSource};
use crdvet_io::Revision;

/// Where the objects come from that a run's objects update.
#[derive(Clone, Copy, Default)]
pub enum Old<'o> {
    /// Every object is created.
    #[default]
    None,
    Paths(&'o [PathBuf]),
    /// The checked paths, as this git revision has them.
    Revision(&'o str),
}

/// One of the checked paths, with the revision of the repository that it is in.
pub struct PathInRevision {
    pub path: PathBuf,
    pub revision: Arc<dyn Source>,
}

/// Opens the revision once for each path, since the paths may be in different repositories.
pub fn open_revision(name: &str, paths: &[PathBuf]) -> Result<Vec<PathInRevision>, Failure> {
    let mut opened = Vec::new();
    for (path, revision) in paths.iter().zip(Revision::open_all(name, paths)?) {
        opened.push(PathInRevision {
            path: path.clone(),
            revision: Arc::new(revision),
        });
    }
    Ok(opened)
}

/// Returns the files that the revision has at the paths. A path that it lacks is new, which is no
/// failure.
pub fn files_in_revision(project: &Project, paths: &[PathInRevision]) -> FileSet {
    let mut files = FileSet::default();
    for PathInRevision { path, revision } in paths {
        if revision.exists(path) {
            files.add(revision, slice::from_ref(path), project.settings());
        }
    }
    files
}

impl Old<'_> {
    /// `paths` are those that the run checks.
    pub(super) fn open(
        self,
        project: &Project,
        paths: &[PathBuf],
    ) -> Result<Option<OldSide>, Failure> {
        let (files, source) = match self {
            Self::None => return Ok(None),
            Self::Paths(old_paths) => (project.load_apart(old_paths), OldSource::Paths),
            Self::Revision(name) => (
                files_in_revision(project, &open_revision(name, paths)?),
                OldSource::Revision,
            ),
        };
        Ok(Some(OldSide {
            files,
            source,
            skips_unreadable_files: false,
            may_be_absent: false,
        }))
    }

    /// Says how many resources had an old object, since a slip in the flag would otherwise pass
    /// unseen.
    pub(super) fn note(self, updates: usize) -> Option<String> {
        if matches!(self, Self::None) {
            return None;
        }
        if updates == 0 {
            return Some("no resource has an old one of its kind, namespace and name, so each was checked as a create".to_owned());
        }
        Some(format!(
            "checked {}, and any other resource as a create",
            count(updates, "update")
        ))
    }
}
