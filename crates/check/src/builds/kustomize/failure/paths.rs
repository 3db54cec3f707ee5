//! The faults of the files and folders that a kustomization names.

use std::path::Path;

use ignore::gitignore::GitignoreBuilder;

use super::{OUTSIDE_FOLDER, Rejection};
use crate::builds::diagnosis::{BuildFault, Diagnosis, NotBuiltReason};
use crate::builds::files::SourceFiles;
use crate::builds::kustomize::kustomization::{Reference, is_csv_base};
use crate::builds::kustomize::{Kustomization, Tree, Usage};
use crate::builds::snippet::{Snippet, Spot};
use crate::finding::At;
use crate::rules::document::DUPLICATE_KEY;
use crdvet_base::source::{self, above};
use crdvet_base::wording::{closest, code, suggest_or};
use crdvet_yaml::{File, Step};

pub fn diagnose(rejection: &Rejection<'_>) -> Option<Diagnosis> {
    for kustomization in &rejection.tree.kustomizations {
        for reference in &kustomization.references {
            if let Some(diagnosis) = diagnose_reference(rejection, kustomization, reference) {
                return Some(diagnosis);
            }
        }
    }
    None
}

fn diagnose_reference(
    rejection: &Rejection<'_>,
    kustomization: &Kustomization,
    reference: &Reference,
) -> Option<Diagnosis> {
    let files = rejection.files;
    let path = &reference.path;
    let real_path = files.source.without_links(path);
    let file_name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_named = rejection.says(reference.written.text()) || rejection.says(&file_name);
    if reference.usage == Usage::ChartHome {
        return None;
    }
    if files.source.kind(path).is_err() {
        return is_named.then(|| missing(files, reference));
    }
    if files.source.is_folder(path) {
        let is_named = rejection.says(&real_path.to_string_lossy());
        let fault = wrong_folder(rejection, kustomization, reference);
        return fault.filter(|_| is_named).map(Diagnosis::from);
    }

    let is_outside = !real_path.starts_with(files.source.without_links(&kustomization.folder));
    if is_outside && is_named && rejection.says(OUTSIDE_FOLDER) {
        let message = "Kustomize does not load a file from outside the kustomization's folder";
        let help = "list a folder with a kustomization of its own; or, if you build with \
            `--load-restrictor LoadRestrictionsNone`, set `load-restrictor = false` in crdvet.toml";
        return Some(
            BuildFault::new(reference.written.spot(), message)
                .help(help)
                .into(),
        );
    }
    if reference.usage == Usage::Component && is_named {
        let message = "a component is a folder, and this is a file";
        return Some(BuildFault::new(reference.written.spot(), message).into());
    }
    if reference.usage == Usage::Data {
        return None;
    }
    let file = files.parsed(path)?;
    if rejection.says("already defined")
        && let Some(fault) = repeated_key(rejection, &file)
    {
        return Some(fault.into());
    }
    if !is_named {
        return None;
    }
    BuildFault::syntax_error_in(&file)
        .or_else(|| incomplete_object(&Snippet::objects(&file), reference.usage))
        .map(Diagnosis::from)
}

fn missing(files: &SourceFiles, reference: &Reference) -> Diagnosis {
    let path = &reference.path;
    let name = files.source.name(path);
    // In `key=path`, the author may have written a password for the path.
    if reference.written.text().contains('=') && !is_ignored_by_git(files, path) {
        let fault = BuildFault::new(
            reference.written.spot(),
            "the file after `=` does not exist",
        );
        return fault
            .help("a value goes under `literals`, and only a path under `files`")
            .into();
    }
    // `make bundle` writes the base of a CSV, which a new project lists and lacks.
    if is_csv_base(path) || is_ignored_by_git(files, path) {
        return NotBuiltReason::GeneratedFile.with(name);
    }
    if ["${", "$(", "{{"]
        .iter()
        .any(|opening| name.contains(opening))
    {
        return NotBuiltReason::Placeholder.with(name);
    }
    let written = path.file_name().unwrap_or_default().to_string_lossy();
    let entries = files.source.list(&above(path, 1)).unwrap_or_default();
    let names = entries.iter().filter_map(|entry| entry.name.to_str());
    let meant = closest(&written, names).filter(|meant| *meant != written);
    let help = suggest_or(&written, meant, "create it, or remove this entry");
    let fault = BuildFault::new(reference.written.spot(), format!("`{name}` does not exist"));
    fault.help(help).into()
}

/// Such a file is generated, or holds passwords, so a fresh checkout lacks it by design.
fn is_ignored_by_git(files: &SourceFiles, path: &Path) -> bool {
    let path = source::absolute(path);
    for folder in path.ancestors().skip(1) {
        if let Some(file) = files.plain(&folder.join(".gitignore")) {
            let mut patterns = GitignoreBuilder::new(folder);
            for line in file.text.lines() {
                // A pattern that is not valid ignores nothing.
                let _ = patterns.add_line(None, line);
            }
            if let Ok(patterns) = patterns.build() {
                let is_folder = path.extension().is_none();
                let verdict = patterns.matched_path_or_any_parents(&path, is_folder);
                if !verdict.is_none() {
                    return verdict.is_ignore();
                }
            }
        }
        if files.source.kind(&folder.join(".git")).is_ok() {
            break;
        }
    }
    false
}

fn wrong_folder(
    rejection: &Rejection<'_>,
    kustomization: &Kustomization,
    reference: &Reference,
) -> Option<BuildFault> {
    let files = rejection.files;
    let fault = |message: &str| BuildFault::new(reference.written.spot(), message);
    if matches!(reference.usage, Usage::Patch | Usage::Data) {
        return Some(fault("this is a folder, where Kustomize needs a file"));
    }
    let included = files.kustomization(&reference.path);
    let Some(included) = included.filter(|included| included.has_usable_name(files)) else {
        let help = "add one, or list the folder's files one by one";
        return Some(fault("this folder has no `kustomization.yaml`").help(help));
    };
    if rejection.says("cycle detected") {
        let own_folder = source::absolute(&kustomization.folder);
        let tree = Tree::of(files, included.clone());
        if tree
            .kustomizations
            .iter()
            .any(|other| source::absolute(&other.folder) == own_folder)
        {
            return Some(fault(
                "this folder includes the kustomization that lists it",
            ));
        }
        if own_folder.starts_with(source::absolute(&included.folder)) {
            let help = "move the base into a folder beside this one";
            return Some(fault("Kustomize does not include a folder above its own").help(help));
        }
    }
    if !rejection.says("expected kind") {
        return None;
    }
    match (reference.usage, included.is_component()) {
        (Usage::Resource, true) => {
            Some(fault("this folder is a component").help("list it under `components`"))
        }
        (Usage::Component, false) => Some(
            fault("this folder is not a component")
                .help("list it under `resources`, or give it `kind: Component`"),
        ),
        _ => None,
    }
}

fn repeated_key(rejection: &Rejection<'_>, file: &File) -> Option<BuildFault> {
    for document in &file.documents {
        for duplicate in &document.duplicates {
            if let Some(Step::Key(key)) = duplicate.pointer.steps().last()
                && rejection.says(&format!("\"{key}\""))
            {
                let id = document.root.descend(&duplicate.pointer).0.id();
                let spot = |span| Spot {
                    file: file.clone(),
                    at: At::Span(id, span),
                };
                let fault =
                    BuildFault::new(spot(duplicate.later), format!("{} is set twice", code(key)))
                        .related(spot(duplicate.earlier), "first set here")
                        .help("remove one of them, or merge their values");
                return Some(BuildFault {
                    rule: &DUPLICATE_KEY,
                    ..fault
                });
            }
        }
    }
    None
}

/// Kustomize needs a kind and a name of every object, and of a merge patch even if it has a target.
pub fn incomplete_object(objects: &[Snippet], usage: Usage) -> Option<BuildFault> {
    let noun = if usage == Usage::Patch {
        "patch"
    } else {
        "object"
    };
    for object in objects {
        let node = object.node();
        if usage == Usage::Patch && node.as_list().is_some() {
            continue;
        }
        if node.as_map().is_none() {
            let message = format!("this is not a Kubernetes {noun}");
            return Some(BuildFault::new(object.spot(), message));
        }
        for keys in [&["kind"][..], &["metadata", "name"]] {
            if node
                .at(keys)
                .is_none_or(|value| value.unquoted().is_empty())
            {
                let key = keys.join(".");
                let message = format!("Kustomize needs `{key}` in every {noun}");
                let fault = BuildFault::new(object.spot_at(At::path(node, keys)), message);
                return Some(fault.help(format!("add `{key}`")));
            }
        }
    }
    None
}
