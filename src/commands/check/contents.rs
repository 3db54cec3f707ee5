//! Sorts the files of a repository into bundles, catalogs, test suites and loose files.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use crdvet_base::source::{self, Source, above};
use crdvet_check::Project;
use crdvet_check::bundle::{MANIFESTS, METADATA};
use crdvet_check::catalog::{stream, template};
use crdvet_check::project::bundles::{BundleLocation, is_bundle, is_meant_as_bundle};
use crdvet_check::project::catalogs::{CatalogFinder, is_template_file};
use crdvet_check::project::suites::{SuiteFile, find_suites, paths_of_pure_suites};
use crdvet_check::project::{InputFile, ProjectFile};

pub struct Contents {
    pub bundles: Vec<BundleLocation>,
    /// The folder of each catalog or its only file, and each template of one.
    pub catalogs: Vec<PathBuf>,
    pub suites: Vec<SuiteFile>,
    /// The files that are none of those.
    pub loose_files: Vec<Arc<ProjectFile>>,
}

impl Contents {
    /// Adds the paths to the project. The files of bundles stay in it, since their CRDs may be the
    /// only ones that the repository's resources have.
    pub fn load(project: &mut Project, paths: &[PathBuf]) -> Self {
        let source = project.source().clone();
        let mut files = project.add_paths(paths);

        let bundles = find_bundles(&*source, &files);
        let absolute_bundles: HashSet<_> = bundles
            .iter()
            .map(|folder| source::absolute(folder))
            .collect();
        files.retain(|file| {
            bundle_folder_of(&file.input)
                .is_none_or(|folder| !absolute_bundles.contains(&source::absolute(&folder)))
        });

        let catalogs = find_catalogs(&*source, &files);
        let absolute_catalogs: HashSet<_> =
            catalogs.iter().map(|root| source::absolute(root)).collect();
        let mut not_manifests = HashSet::new();
        for file in &files {
            let path = source::absolute(&file.input.path);
            if path
                .ancestors()
                .any(|above| absolute_catalogs.contains(above))
            {
                not_manifests.insert(path);
            }
        }
        files.retain(|file| !not_manifests.contains(&source::absolute(&file.input.path)));

        let suites = find_suites(&files, false);
        not_manifests.extend(paths_of_pure_suites(&suites));
        files.retain(|file| !not_manifests.contains(&source::absolute(&file.input.path)));
        project.files_mut().remove(&not_manifests);

        let references = project.settings().crds.clone();
        project.add_references(&references);
        if references.is_empty() {
            project.add_generated_crds(&suites);
        }
        Self {
            bundles: bundles.into_iter().map(BundleLocation::Folder).collect(),
            catalogs,
            suites,
            loose_files: files,
        }
    }
}

/// Returns the folder that would be the file's bundle, if the file lies in a `manifests/` or a
/// `metadata/`.
pub fn bundle_folder_of(file: &InputFile) -> Option<PathBuf> {
    let folder = source::absolute(&above(&file.path, 1));
    if folder.ends_with(MANIFESTS) || folder.ends_with(METADATA) {
        Some(above(&file.path, 2))
    } else {
        None
    }
}

/// A bundle that a test uses may be bad on purpose, so it is left out.
fn find_bundles(source: &dyn Source, files: &[Arc<ProjectFile>]) -> Vec<PathBuf> {
    let candidates = files.iter().filter(|file| !file.input.role.is_fixture);
    let folders: BTreeSet<_> = candidates
        .filter_map(|file| bundle_folder_of(&file.input))
        .collect();
    let mut seen = HashSet::new();
    let mut bundles = Vec::new();
    for folder in folders {
        if is_bundle(source, &folder)
            && is_meant_as_bundle(source, &folder)
            && seen.insert(source::absolute(&folder))
        {
            bundles.push(folder);
        }
    }
    bundles
}

fn find_catalogs(source: &dyn Source, files: &[Arc<ProjectFile>]) -> Vec<PathBuf> {
    // Standard input cannot be read a second time, as the catalog's own reader would need to.
    let catalog_files: Vec<_> = files
        .par_iter()
        .filter(|file| !file.input.role.is_fixture && source.is_file(&file.input.path))
        .filter(|file| {
            file.input
                .text()
                .is_ok_and(|text| stream::is_catalog(&text) || template::is_template(&text))
        })
        .collect();
    let mut roots = BTreeSet::new();
    for same_top in catalog_files
        .chunk_by(|one, other| top_folder(source, &one.input) == top_folder(source, &other.input))
    {
        let Some(first) = same_top.first() else {
            continue;
        };
        let mut finder = CatalogFinder::below(source, &top_folder(source, &first.input));
        for file in same_top {
            roots.extend(
                finder
                    .catalog_holding(&file.input.path)
                    .map(|root| PathBuf::from(source::display(&root))),
            );
        }
    }
    // A package that lies inside a catalog is checked with it, but a template there is not.
    let is_inside_another = |root: &Path| {
        root.ancestors().skip(1).any(|above| roots.contains(above))
            && !is_template_file(source, root)
    };
    roots
        .iter()
        .filter(|root| !is_inside_another(root))
        .cloned()
        .collect()
}

/// Returns the folder below which a file's catalog is looked for. A folder that the user named may
/// be the catalog itself, unless it is a whole repository.
fn top_folder(source: &dyn Source, file: &InputFile) -> PathBuf {
    let Some(path_in_folder) = &file.path_in_folder else {
        return PathBuf::from(".");
    };
    let named_folder = above(&file.path, path_in_folder.iter().count());
    if named_folder.file_name().is_none() || source.exists(&named_folder.join(".git")) {
        return named_folder;
    }
    above(&named_folder, 1)
}
