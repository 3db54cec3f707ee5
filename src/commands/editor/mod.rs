//! Checks the files that an editor has open, one at a time, as the other commands would.
//!
//! What is slow is done seldom: the folder's CRDs are read once (`Saved`), the open ones again at each edit
//! of one (`Checker`), and an edit to anything else reads only that file, its bundle or its catalog.

mod checker;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

pub use checker::{Checker, Unit};

use super::lint::SUBJECTS;
use crate::config::Settings;
use crate::engine::Engine;
use crate::finding::Outcome;
use crate::workspace::copies::Index;
use crate::workspace::{Definition, Kinds, Schemas, Workspace, is_manifest, may_hold_crds};
use crdvet_base::failure::Failure;
use crdvet_base::limits::FILE_BYTES;
use crdvet_base::source::{self};
use crdvet_io::DISK;
use crdvet_yaml::Content;

/// Where CRDs are looked for.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Root {
    pub folder: PathBuf,
    /// Whether the folders in it count. Around a stray file they may be a whole home folder.
    pub is_deep: bool,
}

/// The CRDs on disk.
pub struct Saved<'s> {
    engine: &'s Engine<'s>,
    definitions: &'s [Definition<'s>],
    /// For the kinds that saved resources use, and that have no CRD.
    schemas: &'s Schemas,
    /// The files that hold the CRDs, by whole path.
    homes: HashSet<PathBuf>,
    outcome: Outcome,
}

pub fn is_go(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "go")
}

/// An editor opens any file, so each is treated as a walk from the root would treat it.
pub fn adapt(mut settings: Settings, root: &Root) -> Settings {
    // It would ask a registry at every keystroke.
    settings
        .optional_validators
        .retain(|name| name != "multiarch");
    Settings {
        skip_unrelated: true,
        walked_from: root.folder.clone(),
        ..settings
    }
}

pub fn with_saved<T>(root: &Root, settings: &Settings, then: impl FnOnce(&Saved<'_>) -> T) -> T {
    let paths = match root.is_deep {
        true => vec![root.folder.clone()],
        false => {
            let entries = DISK.list(&root.folder).unwrap_or_default();
            entries
                .iter()
                .map(|entry| root.folder.join(&entry.name))
                .filter(|path| DISK.is_file(path))
                .collect()
        }
    };
    let engine = &Engine::new(settings, SUBJECTS).reading_go(DISK);
    let mut workspace = Workspace::open(DISK, &paths, settings);
    workspace.add_references(DISK, &settings.crds);
    let (scan, mut outcome) = workspace.read_crds(|crd, out| engine.check_crd(crd, out));
    outcome
        .failures
        .extend(scan.read_rest(None, |(), _, _| ()).failures);
    let known = Index::new(&scan.definitions);
    let schemas =
        Schemas::find(DISK, &scan, Kinds::new(known.kinds()), settings).unwrap_or_else(|failure| {
            outcome.failures.push(failure);
            Schemas::default()
        });
    let homes = scan
        .definitions
        .iter()
        .map(|it| source::absolute(&it.home.path))
        .collect();
    then(&Saved {
        engine,
        definitions: &scan.definitions,
        schemas: &schemas,
        homes,
        outcome: engine.finish(outcome),
    })
}

impl Saved<'_> {
    /// Why some CRDs could not be read.
    pub fn failures(&self) -> &[Failure] {
        &self.outcome.failures
    }

    /// Whether a change to this file on disk outdates it.
    pub fn depends_on(&self, path: &Path) -> bool {
        let holds_crds = |bytes| may_hold_crds(&Content::decode(bytes, FILE_BYTES));
        self.homes.contains(path)
            || is_manifest(path) && DISK.read(path, FILE_BYTES).is_ok_and(holds_crds)
            || is_go(path)
                && self
                    .outcome
                    .diagnostics
                    .iter()
                    .any(|it| it.source.is_some())
    }
}
