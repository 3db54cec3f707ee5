//! Flux's `Kustomization` objects. Each is one more overlay on a folder, which only Flux builds.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::{Kustomization, ObjectId, Step};
use crate::builds::files::SourceFiles;
use crate::builds::snippet::Snippet;
use crdvet_base::source;

pub const FLUX_GROUP: &str = "kustomize.toolkit.fluxcd.io";
/// Only so much of each file is searched. A longer one is generated, as Flux's own CRDs are.
const SEARCHED_BYTES: usize = 64 << 10;

pub struct FluxOverlay {
    /// The absolute path of the folder that Flux builds.
    folder: PathBuf,
    steps: Vec<Arc<Step>>,
}

impl FluxOverlay {
    /// Finds the objects in some files. Their paths are taken to start at the repository's `root`.
    pub fn find_all(files: &SourceFiles, root: &Path, manifests: &[PathBuf]) -> Vec<Self> {
        let mentions_flux = |path: &&PathBuf| {
            let start = files.source.bytes(path, SEARCHED_BYTES).unwrap_or_default();
            memchr::memmem::find(&start, FLUX_GROUP.as_bytes()).is_some()
        };
        let paths: Vec<_> = manifests.par_iter().filter(mentions_flux).collect();
        let mut overlays = Vec::new();
        for file in paths.into_iter().filter_map(|path| files.parsed(path)) {
            for object in Snippet::objects(&file) {
                let id = ObjectId::of(object.node());
                if let Some(spec) = object.field("spec")
                    && id.group == FLUX_GROUP
                    && id.kind == "Kustomization"
                {
                    overlays.push(Self::read(files, root, &spec));
                }
            }
        }
        overlays
    }

    fn read(files: &SourceFiles, root: &Path, spec: &Snippet) -> Self {
        let folder = source::tidy(&root.join(spec.text_of("path").trim_start_matches('/')));
        let overlay = Kustomization::of_flux(files, &folder, spec);
        Self {
            folder: source::absolute(&folder),
            steps: overlay.steps_with_components(files).to_vec(),
        }
    }

    pub fn builds(&self, folder: &Path) -> bool {
        self.folder == source::absolute(folder)
    }

    /// `ids` are all that an object has had.
    pub fn steps_for<'o>(&'o self, ids: &'o [ObjectId]) -> impl Iterator<Item = Arc<Step>> {
        let steps = self.steps.iter();
        steps.filter(|step| step.applies_to(ids)).cloned()
    }
}
