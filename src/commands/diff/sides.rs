//! Opens the two sides of a comparison: files and folders, a bundle, an image or a git revision.

use std::path::{Path, PathBuf};
use std::slice;

use crate::config::Settings;
use crate::workspace::{Workspace, bundles};
use crdvet_base::failure::Failure;
use crdvet_base::source::{self, Source};
use crdvet_io::Revision;
use crdvet_io::image::PullOptions;

#[derive(Clone, Copy)]
pub enum Sides<'s> {
    /// Each is a file, a folder, a bundle or an image.
    Named { old: &'s Path, new: &'s Path },
    /// The paths in a git revision, and as they are now.
    Against {
        revision: &'s str,
        paths: &'s [PathBuf],
    },
}

pub struct Side<'s> {
    pub name: String,
    /// A bundle or a revision may have no CRD. Any other side without one was named by mistake.
    pub may_be_empty: bool,
    pub is_bundle: bool,
    pub notes: Vec<String>,
    pub workspace: Workspace<'s>,
}

impl Sides<'_> {
    pub fn new_paths(self) -> Vec<PathBuf> {
        match self {
            Self::Named { new, .. } => vec![new.to_owned()],
            Self::Against { paths, .. } => paths.to_vec(),
        }
    }

    /// One for each path, since they may be in different repositories.
    pub fn revisions(self) -> Result<Vec<Revision>, Failure> {
        let Self::Against { revision, paths } = self else {
            return Ok(Vec::new());
        };
        Revision::open_all(revision, paths)
    }

    pub fn open<'s>(
        self,
        source: &'s dyn Source,
        revisions: &'s [Revision],
        pull: &PullOptions,
        settings: &'s Settings,
    ) -> Result<[Side<'s>; 2], Failure> {
        let mut sides = match self {
            Self::Named { old, new } => {
                let open = |path| named(source, path, pull, settings);
                let (old, new) = rayon::join(|| open(old), || open(new));
                [old?, new?]
            }
            Self::Against { revision, paths } => {
                against(source, revision, revisions, paths, settings)?
            }
        };
        sides
            .iter_mut()
            .for_each(|side| side.workspace.skip_fixtures());
        Ok(sides)
    }
}

fn named<'s>(
    source: &'s dyn Source,
    path: &Path,
    pull: &PullOptions,
    settings: &'s Settings,
) -> Result<Side<'s>, Failure> {
    if bundles::as_image(source, path).is_some() || bundles::is_bundle(source, path) {
        let (bundle, notes) = bundles::open(source, path, pull)?;
        let workspace = Workspace::of_bundle(&bundle, settings);
        return Ok(Side {
            name: bundle.name,
            may_be_empty: true,
            is_bundle: true,
            notes,
            workspace,
        });
    }
    let workspace = Workspace::open(source, &[path.to_owned()], settings);
    Ok(Side {
        name: source.name(path),
        may_be_empty: false,
        is_bundle: false,
        notes: Vec::new(),
        workspace,
    })
}

fn against<'s>(
    now: &'s dyn Source,
    revision: &str,
    revisions: &'s [Revision],
    paths: &[PathBuf],
    settings: &'s Settings,
) -> Result<[Side<'s>; 2], Failure> {
    let mut workspaces = [Workspace::new(settings), Workspace::new(settings)];
    for (path, before) in paths.iter().zip(revisions) {
        let sources: [&dyn Source; 2] = [before, now];
        if !sources.iter().any(|source| source.exists(path)) {
            return Err(Failure::new(format!(
                "`{}` does not exist, here or in `{revision}`",
                now.name(path)
            )));
        }
        // No file need change for a link to bring other CRDs.
        let is_retargeted = |link: &Path| before.link(link) != now.link(link);
        for (workspace, source) in workspaces
            .iter_mut()
            .zip(sources)
            .filter(|(_, source)| source.exists(path))
        {
            workspace.add(source, slice::from_ref(path), &is_retargeted);
        }
    }
    let name = paths
        .iter()
        .map(|path| source::display(path))
        .collect::<Vec<_>>()
        .join(" ");
    let [old, new] = workspaces;
    let side = |(name, workspace)| Side {
        name,
        may_be_empty: true,
        is_bundle: false,
        notes: Vec::new(),
        workspace,
    };
    Ok([(format!("{revision}:{name}"), old), (name, new)].map(side))
}
