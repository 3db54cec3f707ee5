//! Finds the catalogs in a repository that a template may have been rendered to.

use std::path::{Path, PathBuf};

use super::holders::{is_catalog_file, is_template_file, is_version_folder};
use crate::catalog::template::{Template, name_and_tag};
use crate::submission::OperatorConfig;
use crdvet_base::source::{self, EntryKind, Source, above};

/// A template lies at most this deep below the folder that has its catalogs, as
/// `operators/NAME/catalog-templates/FILE` does.
const MOST_LEVELS: usize = 4;

pub struct RenderedCatalog {
    /// A folder that has catalog files of the template's package.
    pub folder: PathBuf,
    /// Whether it is surely rendered from this template, and not from another of the same package.
    pub is_own: bool,
}

/// Returns the template's own catalogs first.
pub fn find_rendered(
    source: &dyn Source,
    path: &Path,
    template: &Template<'_>,
) -> Vec<RenderedCatalog> {
    let packages = likely_packages(path, template);
    let mut folders = Vec::new();
    for levels in 1..=MOST_LEVELS {
        let top = above(path, levels);
        for name in ["catalogs", "catalog"] {
            folders.extend(package_folders(source, &top.join(name), &packages));
        }
        if !folders.is_empty() || source.exists(&top.join(".git")) {
            break;
        }
    }
    let own_names = names_of_own_catalogs(source, path);
    let is_only_pair = own_names.is_empty() && folders.len() == 1 && is_only_template(source, path);
    let mut rendered = Vec::new();
    for folder in folders {
        let is_named = folder
            .iter()
            .any(|part| own_names.iter().any(|name| part == name.as_str()));
        rendered.push(RenderedCatalog {
            folder,
            is_own: is_named || is_only_pair,
        });
    }
    rendered.sort_by_key(|catalog| !catalog.is_own);
    rendered
}

/// A semver template does not name its package. Its operator's folder or its images usually do.
pub(super) fn likely_packages(path: &Path, template: &Template<'_>) -> Vec<String> {
    let mut packages: Vec<_> = template.packages().into_iter().map(str::to_owned).collect();
    if packages.is_empty() {
        let operator = source::absolute(&above(path, 2));
        packages.extend(
            operator
                .file_name()
                .map(|name| name.to_string_lossy().into_owned()),
        );
        for image in template.images() {
            let (name, _) = name_and_tag(image.text());
            packages.push(name.trim_end_matches("-bundle").to_owned());
        }
    }
    packages.sort();
    packages.dedup();
    packages
}

/// `catalogs` is one catalog, or has one for each OpenShift release.
fn package_folders(source: &dyn Source, catalogs: &Path, packages: &[String]) -> Vec<PathBuf> {
    let mut roots = vec![catalogs.to_owned()];
    for entry in source.list(catalogs).unwrap_or_default() {
        if is_version_folder(entry.name.as_ref()) {
            roots.push(catalogs.join(entry.name));
        }
    }
    let mut folders = Vec::new();
    for root in roots {
        let mut has_own_files = false;
        let mut of_packages = Vec::new();
        for entry in source.list(&root).unwrap_or_default() {
            let path = root.join(&entry.name);
            if entry.kind != EntryKind::Folder {
                has_own_files = has_own_files || is_catalog_file(source, &path);
            } else if packages
                .binary_search(&entry.name.to_string_lossy().into_owned())
                .is_ok()
            {
                of_packages.push(path);
            }
        }
        if has_own_files && of_packages.is_empty() {
            folders.push(root);
        }
        folders.extend(of_packages);
    }
    folders
}

/// Returns names such as `v4.16`: those that the operator's `ci.yaml` maps the template to, or else
/// the template's own name.
fn names_of_own_catalogs(source: &dyn Source, path: &Path) -> Vec<String> {
    let file_name = path.file_name().unwrap_or_default();
    let mut names = Vec::new();
    if let Ok(config) = OperatorConfig::read(source, &above(path, 2))
        && !config.catalog_mapping().is_empty()
    {
        for mapping in config.catalog_mapping() {
            if file_name == mapping.text_of("template_name") {
                let catalogs = mapping.items_of("catalog_names").iter();
                names.extend(catalogs.map(|catalog| catalog.text().to_owned()));
            }
        }
    } else if let Some(stem) = path.file_stem()
        && is_version_folder(stem.as_ref())
    {
        names.push(stem.to_string_lossy().into_owned());
    }
    names
}

fn is_only_template(source: &dyn Source, path: &Path) -> bool {
    let folder = above(path, 1);
    let entries = source.list(&folder).unwrap_or_default();
    let mut others = entries
        .iter()
        .filter(|entry| Some(&*entry.name) != path.file_name());
    !others.any(|entry| is_template_file(source, &folder.join(&entry.name)))
}
