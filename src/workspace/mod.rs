//! Finds, excludes, parses and classifies inputs, and records what is skipped and why.
//!
//! Files are read in two passes, a batch of documents at a time, so that memory does not grow with the input.
//! The first gives out the CRDs, and the second all else, once it is known which kinds have a CRD.

pub mod bundles;
pub mod catalogs;
mod charts;
mod classify;
pub mod copies;
mod definition;
mod first_pass;
mod fixtures;
mod inputs;
mod references;
mod schema_file;
mod schemas;
mod second_pass;
mod sops;
mod stored;
pub mod suites;
mod surroundings;
mod typos;
mod unparsed;
mod unrendered;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

pub use charts::Chart;
pub use classify::{Object, group_and_version};
pub use definition::{Definition, Model};
pub use first_pass::Scan;
pub use inputs::{is_manifest, is_never_walked};
pub use schemas::Schemas;
pub use second_pass::{Kinds, Rest};
pub use stored::{Stored, StoredIndex};
pub use surroundings::{Placeholders, Surroundings};
pub use typos::Typo;
pub use unparsed::may_hold_crds;

use crate::bundle::Bundle;
use crate::config::Settings;
use crate::finding::{Outcome, Skip};
use crdvet_base::failure::Failure;
use crdvet_base::limits::FILE_BYTES;
use crdvet_base::source::Source;
use crdvet_yaml::{Batch, Content, File};
use inputs::Finder;

/// Loose files: all that is not checked as a bundle.
pub struct Workspace<'s> {
    settings: &'s Settings,
    manifests: Vec<Manifest<'s>>,
    /// What finding the files skipped, or failed at.
    found: Outcome,
}

/// A file of the workspace.
pub struct Manifest<'s> {
    /// As reports show it.
    pub name: String,
    pub path: PathBuf,
    /// For a file that was found in a folder, its path below that folder.
    pub walked: Option<PathBuf>,
    pub surroundings: Surroundings,
    /// It only defines kinds, as those under `--crds` do. Its own faults are not reported.
    pub is_reference: bool,
    origin: Origin<'s>,
    /// Set where reading it again is impossible or too slow.
    kept_text: OnceLock<Arc<Content>>,
}

enum Origin<'s> {
    Source(&'s dyn Source),
    /// It has been parsed as a part of a bundle.
    Parsed(File),
}

impl<'s> Workspace<'s> {
    pub fn new(settings: &'s Settings) -> Self {
        Self {
            settings,
            manifests: Vec::new(),
            found: Outcome::default(),
        }
    }

    /// The files that the paths name or hold.
    pub fn open(source: &'s dyn Source, paths: &[PathBuf], settings: &'s Settings) -> Self {
        let mut workspace = Self::new(settings);
        workspace.add(source, paths, &|_| false);
        workspace
    }

    /// A link to a folder is followed only where `follows` says so.
    pub fn add(
        &mut self,
        source: &'s dyn Source,
        paths: &[PathBuf],
        follows: &dyn Fn(&Path) -> bool,
    ) {
        let finder = Finder {
            source,
            settings: self.settings,
            follows,
            is_reference: false,
        };
        self.manifests.extend(finder.find(paths, &mut self.found));
    }

    /// The manifests of a bundle, as loose files.
    pub fn of_bundle(bundle: &Bundle, settings: &'s Settings) -> Self {
        let manifest = |file: &File| Manifest {
            name: file.name.clone(),
            path: PathBuf::new(),
            walked: None,
            surroundings: Surroundings::default(),
            is_reference: false,
            origin: Origin::Parsed(file.clone()),
            kept_text: OnceLock::new(),
        };
        Self {
            manifests: bundle.manifests.files.iter().map(manifest).collect(),
            ..Self::new(settings)
        }
    }

    /// Skips the CRDs that a test harness installs too.
    pub fn skip_fixtures(&mut self) {
        for fixture in self
            .manifests
            .extract_if(.., |manifest| manifest.surroundings.is_fixture)
        {
            self.found.skip_file(Skip::Fixture, &fixture.name);
        }
    }

    /// Those that are no references.
    pub fn manifests(&self) -> impl Iterator<Item = &Manifest<'s>> {
        self.manifests
            .iter()
            .filter(|manifest| !manifest.is_reference)
    }

    pub fn has_references(&self) -> bool {
        self.manifests.iter().any(|manifest| manifest.is_reference)
    }
}

impl Manifest<'_> {
    fn text(&self) -> Result<Arc<Content>, Failure> {
        match (self.kept_text.get(), &self.origin) {
            (Some(text), _) => Ok(text.clone()),
            (None, Origin::Parsed(file)) => Ok(file.text.clone()),
            (None, Origin::Source(source)) => Ok(Content::decode(
                source.read(&self.path, FILE_BYTES)?,
                FILE_BYTES,
            )),
        }
    }

    /// A CRD in a bundle is read as OLM reads it.
    fn parse_batch(&self, text: &Arc<Content>, batch: &Batch) -> File {
        let file = File::of_batch(&self.name, text, batch);
        if self.surroundings.bundle.is_some() {
            file.edited(crdvet_kube::crd::respell)
        } else {
            file
        }
    }

    fn keep_text(&self, text: &Arc<Content>) {
        self.kept_text.get_or_init(|| text.clone());
    }
}
