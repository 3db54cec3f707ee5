//! Opens the two sides of a comparison: files and folders, a bundle, an image or a git revision.

use std::path::{Path, PathBuf};
use std::slice;

use crate::commands::old_side::{PathInRevision, open_revision};
use crdvet_base::failure::Failure;
use crdvet_base::source;
use crdvet_check::Project;
use crdvet_check::project::{FileSet, Release, bundles};

#[derive(Clone, Copy)]
pub enum Sides<'s> {
    /// Each is a file, a folder, a bundle or an image.
    Named { old: &'s Path, new: &'s Path },
    /// The paths as a git revision has them, and as they are now.
    Against {
        revision: &'s str,
        paths: &'s [PathBuf],
    },
}

pub struct Side {
    pub release: Release,
    /// A bundle or a revision may have no CRD. Any other side without one was named by mistake.
    pub may_be_empty: bool,
    /// What pulling its image had to say.
    pub notes: Vec<String>,
}

impl Sides<'_> {
    pub(super) fn new_paths(self) -> Vec<PathBuf> {
        match self {
            Self::Named { new, .. } => vec![new.to_owned()],
            Self::Against { paths, .. } => paths.to_vec(),
        }
    }

    /// Returns the old side and the new one.
    pub(super) fn open(self, project: &Project) -> Result<[Side; 2], Failure> {
        let mut sides = match self {
            Self::Named { old, new } => {
                // Both may be images, whose pulls then overlap.
                let (old, new) =
                    rayon::join(|| open_named(project, old), || open_named(project, new));
                [old?, new?]
            }
            Self::Against { revision, paths } => open_against(project, revision, paths)?,
        };
        for side in &mut sides {
            side.release.files.skip_fixtures();
        }
        Ok(sides)
    }
}

fn open_named(project: &Project, path: &Path) -> Result<Side, Failure> {
    let source = &**project.source();
    let mut notes = Vec::new();
    if bundles::as_image(source, path).is_some() || bundles::is_bundle(source, path) {
        let bundle = bundles::open(source, project.remote(), path, &mut notes)?;
        return Ok(Side {
            release: Release::of_bundle(&bundle),
            may_be_empty: true,
            notes,
        });
    }
    let release = Release {
        name: source.name(path),
        files: project.load_apart(&[path.to_owned()]),
        is_bundle: false,
    };
    Ok(Side {
        release,
        may_be_empty: false,
        notes,
    })
}

fn open_against(
    project: &Project,
    revision_name: &str,
    paths: &[PathBuf],
) -> Result<[Side; 2], Failure> {
    let now = project.source();
    let mut old_files = FileSet::default();
    let mut new_files = FileSet::default();
    for PathInRevision { path, revision } in open_revision(revision_name, paths)? {
        if !revision.exists(&path) && !now.exists(&path) {
            return Err(Failure::new(format!(
                "`{}` does not exist, here or in `{revision_name}`",
                now.name(&path)
            )));
        }
        // A link that points elsewhere brings other CRDs, though no file has changed.
        let is_retargeted = |link: &Path| revision.link(link) != now.link(link);
        for (files, source) in [(&mut old_files, &revision), (&mut new_files, now)] {
            if source.exists(&path) {
                files.add_following_links(
                    source,
                    slice::from_ref(&path),
                    project.settings(),
                    &is_retargeted,
                );
            }
        }
    }
    let names: Vec<_> = paths.iter().map(|path| source::display(path)).collect();
    let name = names.join(" ");
    Ok([
        side_in_git(format!("{revision_name}:{name}"), old_files),
        side_in_git(name, new_files),
    ])
}

fn side_in_git(name: String, files: FileSet) -> Side {
    Side {
        release: Release {
            name,
            files,
            is_bundle: false,
        },
        may_be_empty: true,
        notes: Vec::new(),
    }
}
