//! Chooses the kustomizations and charts that a run builds.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::slice;
use std::sync::Arc;

use super::helm::{self, CHART_FILE};
use super::kustomize::{FLUX_GROUP, Kustomization, Tree, is_kustomization};
use super::{BuildTarget, Sources};
use crate::project::{FixtureFinder, ProjectFile};
use crate::settings::Settings;
use crdvet_base::build::Tool;
use crdvet_base::failure::Failure;
use crdvet_base::source::{self, above};

/// `files` are those that the run checks, which were found at `paths`.
pub fn plan_builds(
    sources: &Sources,
    settings: &Settings,
    paths: &[PathBuf],
    files: &[Arc<ProjectFile>],
) -> Result<BTreeSet<BuildTarget>, Failure> {
    let source = &*sources.files.source;
    let mut targets = BTreeSet::new();
    for root in root_kustomizations(sources, settings, files) {
        targets.insert(kustomization_target(&root.folder));
    }
    for chart in helm::find_charts(source, files) {
        for values in helm::values_choices(source, settings, &chart) {
            targets.insert(BuildTarget {
                tool: Tool::Helm,
                folder: chart.clone(),
                values,
            });
        }
    }

    for named in &settings.builds.named {
        let folder = source::tidy(&named.path);
        let is_chart = source.is_file(&folder.join(CHART_FILE));
        if !is_chart && sources.files.kustomization(&folder).is_none() {
            return Err(Failure::new(format!(
                "{}: there is no kustomization or chart in `{}`",
                named.origin,
                source.name(&folder)
            )));
        }
        if let Some(values) = named.values.iter().find(|path| !source.is_file(path)) {
            let name = source.name(values);
            return Err(Failure::new(format!(
                "{}: `{name}` does not exist",
                named.origin
            )));
        }
        if !is_chart && !named.values.is_empty() {
            return Err(Failure::new(format!(
                "{}: only a chart takes `values`",
                named.origin
            )));
        }
        let absolute = source::absolute(&folder);
        if !paths
            .iter()
            .any(|path| absolute.starts_with(source::absolute(path)))
        {
            continue;
        }
        let target = BuildTarget {
            tool: if is_chart {
                Tool::Helm
            } else {
                Tool::Kustomize
            },
            folder,
            values: named.values.iter().map(|path| source::tidy(path)).collect(),
        };
        if !targets
            .iter()
            .any(|planned| is_same_target(planned, &target))
        {
            targets.insert(target);
        }
    }
    Ok(targets)
}

/// One of them may have relative paths, and the other absolute ones.
fn is_same_target(one: &BuildTarget, other: &BuildTarget) -> bool {
    let absolute_paths = |target: &BuildTarget| -> Vec<_> {
        let paths = target.values.iter().chain([&target.folder]);
        paths.map(|path| source::absolute(path)).collect()
    };
    absolute_paths(one) == absolute_paths(other)
}

fn kustomization_target(folder: &Path) -> BuildTarget {
    BuildTarget {
        tool: Tool::Kustomize,
        folder: folder.to_owned(),
        values: Vec::new(),
    }
}

/// Returns the kustomizations that no other includes, and that lead to one of the files. Such a root
/// may lie outside the checked paths, since a base is judged only as its overlays build it.
fn root_kustomizations(
    sources: &Sources,
    settings: &Settings,
    files: &[Arc<ProjectFile>],
) -> Vec<Arc<Kustomization>> {
    let own = own_kustomizations(sources, files);
    let own_folders: HashSet<_> = own
        .iter()
        .map(|one| source::absolute(&one.folder))
        .collect();
    let mut fixtures = FixtureFinder::new(&*sources.files.source);
    let mut roots = Vec::new();
    let mut in_cycles = HashSet::new();
    for kustomization in &own {
        let repository = sources.repository_around(&kustomization.folder);
        // An overlay for a test or for a bundle does not keep its base from being built.
        let is_for_a_cluster = |other: &Kustomization| {
            let path_in_root = source::relative(&other.path, &repository.root);
            let configured = settings.is_fixture(&other.path);
            let is_fixture = !own_folders.contains(&source::absolute(&other.folder))
                && configured.unwrap_or_else(|| fixtures.is_fixture(&other.path, &path_in_root));
            !is_fixture && !repository.feeds_a_bundle(other)
        };
        let mut found = repository.roots_where(slice::from_ref(kustomization), is_for_a_cluster);
        // Kustomizations that include each other have no root. Building one shows that fault.
        if found.is_empty() && !in_cycles.contains(&source::absolute(&kustomization.folder)) {
            for part in Tree::of(&sources.files, kustomization.clone()).kustomizations {
                in_cycles.insert(source::absolute(&part.folder));
            }
            found.push(kustomization.clone());
        }
        // A part of a bundle's overlay is built with that.
        found.retain(|root| root.has_csv() || !repository.feeds_a_bundle(root));
        roots.extend(found);
    }
    // A component has no objects of its own to work on.
    roots.retain(|root| !root.is_component() && !settings.excludes(&root.path));
    roots
}

fn own_kustomizations(sources: &Sources, files: &[Arc<ProjectFile>]) -> Vec<Arc<Kustomization>> {
    let mut found = Vec::new();
    for file in files {
        let input = &file.input;
        let role = &input.role;
        if input.path.file_name().is_some_and(is_kustomization)
            && !role.is_fixture
            && role.chart.is_none()
        {
            found.extend(sources.files.kustomization(&above(&input.path, 1)));
        }
    }
    // Flux has a kind of the same name, and its objects are often in files of this name.
    found.retain(|kustomization| {
        let root = kustomization.root.as_ref();
        !root.is_some_and(|root| root.text_of("apiVersion").starts_with(FLUX_GROUP))
    });
    found
}
