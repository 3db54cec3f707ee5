//! Compares a bundle with the `config/` that it is generated from.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::rules::files_to_search;
use crate::builds::kustomize::Usage;
use crate::bundle::fields::{items, text};
use crate::bundle::{Bundle, BundleObject};
use crate::finding::Outcome;
use crate::project::{CrdCopy, Project, ProjectFile, bundles, has_release_number};
use crate::rules::set::copies;
use crate::set::{ObjectSet, Role, SetObject, Steps};
use crdvet_base::failure::Failure;
use crdvet_base::source::{self, above};

/// A bundle may lie so many folders below its project, as `bundle/openshift` does two.
const MOST_LEVELS: usize = 3;
const FOLDERS_OF_RELEASES: [&str; 4] = ["archive", "release", "released", "releases"];

/// Returns the `config/` that a bundle is generated from. A released bundle has none, since it must
/// not change.
pub fn config_folder_of(project: &Project, bundle: &Path) -> Option<PathBuf> {
    let absolute = source::absolute(bundle);
    for (levels, folder) in absolute.ancestors().take(MOST_LEVELS).enumerate() {
        let name = folder.file_name()?.to_string_lossy();
        if has_release_number(&name) || FOLDERS_OF_RELEASES.contains(&&*name) {
            return None;
        }
        let config = above(bundle, levels + 1).join("config");
        if ["crd", "rbac"]
            .iter()
            .any(|part| project.source().is_folder(&config.join(part)))
        {
            return Some(config);
        }
    }
    None
}

/// `files` are those of the run that are in no bundle.
pub fn check(
    project: &Project,
    folder: &Path,
    config: &Path,
    files: &[Arc<ProjectFile>],
) -> Result<Outcome, Failure> {
    let files_in = |part: &str| {
        let folder = source::absolute(&config.join(part));
        let inside = files
            .iter()
            .filter(|file| source::absolute(&file.input.path).starts_with(&folder));
        inside
            .filter(|file| !file.input.role.is_fixture && !file.input.role.is_patch)
            .collect::<Vec<_>>()
    };
    let (crd_files, rbac_files) = (files_in("crd"), files_in("rbac"));
    let mut outcome = Outcome::default();
    if crd_files.is_empty() || rbac_files.is_empty() {
        project
            .engine
            .mark_rules_not_run(copies::RULES.iter().copied());
    }
    // The bundle's own unit says why it cannot be read.
    let Ok(bundle) = bundles::from_folder(&**project.source(), folder, None) else {
        return Ok(outcome);
    };

    let mut sources: HashMap<&str, Vec<&CrdCopy>> = HashMap::new();
    for copy in crd_files.iter().flat_map(|file| file.crds()) {
        sources.entry(&copy.name).or_default().push(copy);
    }
    let mut is_of_this_project = crd_files.iter().all(|file| file.crds().is_empty());
    for crd in bundle.crds() {
        if let Some(sources) = sources.get(crd.name()) {
            is_of_this_project = true;
            compare_crd(project, crd, sources, &mut outcome)?;
        }
    }
    if is_of_this_project {
        compare_roles(project, &bundle, &rbac_files, &mut outcome)?;
    }
    Ok(outcome)
}

/// The bundle's CRD is fresh if it equals any of its sources, or what an overlay makes of one.
fn compare_crd(
    project: &Project,
    bundled: BundleObject<'_>,
    sources: &[&CrdCopy],
    out: &mut Outcome,
) -> Result<(), Failure> {
    let mut first_differing = None;
    for &copy in sources {
        let of_kind = project.crds().of_kind(&copy.group, &copy.kind);
        let patched = of_kind
            .iter()
            .flat_map(|copies| copies.patched_from(copy))
            .map(|patched| &**patched);
        // What an overlay builds is what `make bundle` reads, so a difference from that says most.
        for candidate in patched.chain([copy]) {
            let tree = candidate.tree()?;
            let source = tree.object()?;
            if source.node.text_of("apiVersion") != bundled.api_version() {
                continue;
            }
            let Some(difference) = copies::first_difference(bundled.root, source.node) else {
                return Ok(());
            };
            if first_differing.is_none() && !may_be_patched_unseen(project, copy) {
                first_differing = Some((difference, source.file.clone()));
            }
        }
    }
    if let Some((difference, source_file)) = first_differing {
        let verdict = project
            .engine
            .assess_once(&[bundled.file, &source_file], |out| {
                copies::report_crd(bundled.name(), difference, out);
            });
        project.engine.report(verdict, out);
    }
    Ok(())
}

/// Whether a kustomization has a patch for the CRD's versions, and was not built.
fn may_be_patched_unseen(project: &Project, copy: &CrdCopy) -> bool {
    let path = source::absolute(&copy.file.path);
    let is_built = project.files().own_files().any(|file| {
        let built = file.input.role.built.as_ref();
        built.is_some_and(|build| build.inputs.contains(&path))
    });
    if is_built {
        return false;
    }
    let sources = &project.engine.sources;
    let repository = sources.repository_around(&above(&copy.file.path, 1));
    repository
        .listing(&copy.file.path, Usage::Resource)
        .iter()
        .any(|kustomization| {
            let patches = kustomization
                .references
                .iter()
                .filter(|reference| reference.usage == Usage::Patch);
            let mut texts = patches
                .filter_map(|patch| bundles::read_plain(&**project.source(), &patch.path).ok());
            kustomization.file.text.contains("/versions")
                || texts.any(|patch| patch.text.contains("versions"))
        })
}

fn compare_roles(
    project: &Project,
    bundle: &Bundle,
    rbac_files: &[&Arc<ProjectFile>],
    out: &mut Outcome,
) -> Result<(), Failure> {
    let Some(csv) = bundle.csv() else {
        return Ok(());
    };
    let mut parsed = Vec::new();
    for file in rbac_files
        .iter()
        .filter(|file| !file.input.role.is_unlisted)
    {
        parsed.push(file.input.parse_whole()?);
    }
    let mut objects = Vec::new();
    for file in &parsed {
        for document in &file.documents {
            // Kustomize gives all of them one namespace, whichever they name here.
            objects.push(SetObject::of_manifest(
                BundleObject {
                    file,
                    document,
                    root: &document.root,
                },
                true,
            ));
        }
    }
    let steps = Steps::default();
    let config = ObjectSet::new(objects, None, &steps);
    let manifests = bundle
        .objects()
        .map(|object| SetObject::of_manifest(object, true));
    let shipped = ObjectSet::new(manifests.collect(), Some(csv), &steps);
    let all_rules = Role::joined(&shipped.rbac.roles.iter().collect::<Vec<_>>());

    let mut files = files_to_search(bundle);
    files.extend(&parsed);
    let verdict = project.engine.assess_once(&files, |out| {
        let mut compared = HashSet::new();
        for binding in &config.rbac.bindings {
            // In `config/`, an account's name lacks the prefix that it has in the bundle.
            let is_for_operator = items(binding.object.node, "subjects")
                .iter()
                .any(|subject| {
                    let name = text(subject, "name");
                    let mut accounts = shipped
                        .workloads
                        .all
                        .iter()
                        .map(|workload| workload.account().name);
                    text(subject, "kind") == "ServiceAccount"
                        && steps.spend(shipped.workloads.all.len())
                        && accounts.any(|account| account.ends_with(name))
                });
            if let Some(role) = config.rbac.role_of(binding)
                && is_for_operator
                && compared.insert(role.node.id())
            {
                copies::check_role(csv, role, &all_rules, &steps, out);
            }
        }
    });
    project.engine.report(verdict, out);
    Ok(())
}
