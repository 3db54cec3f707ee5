//! Checks the files that an editor has open, with the same units as the other commands.
//!
//! What is slow is done seldom. The folder's CRDs are read once, into a [`SavedFolder`]. An edit of
//! an open CRD makes a new [`Checker`], which reads only the open CRDs again. An edit of anything
//! else reads only that file, its bundle or its catalog.

mod checker;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

pub use checker::{CheckTarget, Checker};

use crate::config::Config;
use crdvet_base::failure::Failure;
use crdvet_base::limits::FILE_BYTES;
use crdvet_base::schema_location::Template;
use crdvet_base::source;
use crdvet_check::finding::Diagnostic;
pub use crdvet_check::gosource::is_go;
use crdvet_check::project::{is_manifest, may_hold_crds};
use crdvet_check::settings::Settings;
use crdvet_check::{Project, Unit, check_all};
use crdvet_io::{DISK, Disk};
use crdvet_yaml::Content;

/// The folder in which CRDs are looked for.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Root {
    pub folder: PathBuf,
    /// Whether the folders in it count. Around a stray file, they may be a whole home folder.
    pub is_deep: bool,
}

/// The project as it is on disk.
pub struct SavedFolder {
    project: Project,
    /// The absolute paths of the files that hold CRDs.
    crd_files: HashSet<PathBuf>,
    /// The local files and folders that the settings name as sources of CRDs and schemas.
    reference_paths: Vec<PathBuf>,
    /// The findings in Go types, and those in CRDs that have a Go line. An open Go file shows them,
    /// whether the CRD is open or not.
    findings_in_go: Vec<Diagnostic>,
    /// Why some CRDs or schemas could not be read.
    pub failures: Vec<Failure>,
}

/// Returns the absolute paths of the files and folders on disk that `crds` and `schema-location`
/// name.
pub fn reference_paths(settings: &Settings) -> Vec<PathBuf> {
    let mut paths: Vec<_> = settings
        .crds
        .iter()
        .map(|path| source::absolute(path))
        .collect();
    for location in &settings.schema_locations {
        for template in Template::expand(location, None).unwrap_or_default() {
            if !template.is_remote() {
                paths.push(source::absolute(Path::new(&template.base)));
            }
        }
    }
    paths
}

impl SavedFolder {
    pub fn load(root: &Root, mut config: Config) -> Self {
        let settings = &mut config.settings;
        // An editor opens any file, so each is treated as a walk from the root would treat it.
        settings.skip_unrelated = true;
        settings.walked_from = root.folder.clone();
        // This validator would ask a registry at every keystroke.
        settings
            .optional_validators
            .retain(|name| name != "multiarch");

        let mut project = config.into_project(Disk);
        let files = project.add_paths(&paths_to_load(root));
        project.add_references(&project.settings().crds.clone());
        let mut units: Vec<_> = files.iter().map(|file| Unit::Crds(file)).collect();
        units.push(Unit::GoTypes(&files));
        let mut outcome = project.loading_outcome();
        outcome.absorb(check_all(&project, &units));
        outcome.failures.extend(project.lookup_failure());
        let mut outcome = project.finish(outcome);
        outcome.diagnostics.retain(|diagnostic| {
            diagnostic
                .place_to_edit()
                .is_some_and(|place| is_go(place.file.as_ref()))
        });
        Self {
            crd_files: project
                .crds()
                .all()
                .iter()
                .map(|crd| source::absolute(&crd.file.path))
                .collect(),
            reference_paths: reference_paths(project.settings()),
            findings_in_go: outcome.diagnostics,
            failures: outcome.failures,
            project,
        }
    }

    /// Whether a change to this file on disk makes the folder out of date.
    pub fn depends_on(&self, path: &Path) -> bool {
        if is_go(path) {
            return self.project.engine().findings_depend_on_go_file(path);
        }
        if self.crd_files.contains(path)
            || self.is_reference(path)
            || self.project.engine().overlays_depend_on(path)
        {
            return true;
        }
        is_manifest(path)
            && DISK
                .read(path, FILE_BYTES)
                .is_ok_and(|bytes| may_hold_crds(&Content::decode(bytes, FILE_BYTES)))
    }

    /// A setting may name the whole root. Its other files are then no reason to read everything
    /// again.
    fn is_reference(&self, path: &Path) -> bool {
        let root = source::absolute(&self.project.settings().walked_from);
        let is_schema = path
            .extension()
            .is_some_and(|extension| extension == "json");
        self.reference_paths.iter().any(|reference| {
            path.starts_with(reference) && (is_schema || !root.starts_with(reference))
        })
    }
}

fn paths_to_load(root: &Root) -> Vec<PathBuf> {
    if root.is_deep {
        return vec![root.folder.clone()];
    }
    let entries = DISK.list(&root.folder).unwrap_or_default();
    entries
        .iter()
        .map(|entry| root.folder.join(&entry.name))
        .filter(|path| DISK.is_file(path))
        .collect()
}
