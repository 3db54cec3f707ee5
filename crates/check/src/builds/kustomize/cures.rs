//! Says whether an overlay may put right a fault in a file that it uses.
//!
//! Without a build, a base or a patch is only a part of an object. A fault in it is certain only if
//! no step of any kustomization in the repository can touch what the fault rests on.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use super::Tree;
use super::kustomization::{InstructionKind, Kustomization, Usage};
use super::selector::ObjectId;
use super::steps::{Change, Step, split_json_pointer};
use crate::builds::files::SourceFiles;
use crate::builds::matching::merge_key;
use crate::builds::repository::Repository;
use crate::finding::Subject;
use crdvet_base::limits::{INCLUDE_DEPTH, INCLUDES};
use crdvet_base::source::above;
use crdvet_kube::{builtin, crd};
use crdvet_yaml::{Link, Node};

/// How many folders below a kustomization a patch that it no longer lists may lie.
const LEVELS_TO_IDLE_PATCH: usize = 2;

/// What the repository's kustomizations make of one object in a file.
pub enum Use {
    /// No kustomization has to do with it.
    None,
    /// It is a resource, to which these steps apply.
    Resource(Vec<Arc<Step>>),
    /// It is a resource of an overlay that cannot be followed, and so may do anything.
    UnderUnreadOverlay,
    /// It is a patch, after which these steps apply.
    Patch(Vec<Arc<Step>>),
    /// It is a patch whose fields no server gets: it is turned off, or it is only for a bundle, or it
    /// changes no object of its own kind.
    IdlePatch,
}

/// A fault in an object.
pub struct Fault<'f> {
    pub object: &'f Node,
    pub links: &'f [Link<'f>],
    pub missing_key: Option<&'f str>,
    pub subject: Subject,
}

pub fn use_of(files: &SourceFiles, repository: &Repository, path: &Path, object: &Node) -> Use {
    let as_resource = repository.listing(path, Usage::Resource);
    if !as_resource.is_empty() {
        return use_of_resource(files, repository, as_resource, object);
    }
    let as_patch = repository.listing(path, Usage::Patch);
    if as_patch
        .iter()
        .any(|listing| !repository.feeds_a_bundle(listing))
    {
        return use_of_patch(files, repository, &as_patch, path, object);
    }
    if !as_patch.is_empty() || repository.usage_in_a_comment(path) == Some(Usage::Patch) {
        return Use::IdlePatch;
    }
    Use::None
}

/// Follows the object up from the kustomizations that list its file, through each that includes them.
fn use_of_resource(
    files: &SourceFiles,
    repository: &Repository,
    listing: Vec<Arc<Kustomization>>,
    object: &Node,
) -> Use {
    let mut steps = Vec::new();
    let mut pending = Vec::new();
    for kustomization in listing {
        pending.push((kustomization, vec![ObjectId::of(object)], 0));
    }
    // Under each name that it gets, the object passes a kustomization once.
    let mut seen = HashSet::new();
    while let Some((kustomization, mut ids, depth)) = pending.pop() {
        if kustomization.root.is_none() || depth > INCLUDE_DEPTH || seen.len() > INCLUDES {
            return Use::UnderUnreadOverlay;
        }
        if !seen.insert((Arc::as_ptr(&kustomization), ids.last().cloned())) {
            continue;
        }
        for step in kustomization.steps_with_components(files) {
            if step.apply_to(&mut ids) {
                steps.push(step.clone());
            }
        }
        for overlay in repository.flux_overlays_on(files, &kustomization.folder) {
            steps.extend(overlay.steps_for(&ids));
        }
        for usage in [Usage::Resource, Usage::Component] {
            for including in repository.listing(&kustomization.folder, usage) {
                pending.push((including, ids.clone(), depth + 1));
            }
        }
    }
    Use::Resource(steps)
}

/// Whether an incomplete object in a file that is no resource is likely a patch that is turned off,
/// or that a Makefile adds.
pub fn is_unlisted_patch(
    files: &SourceFiles,
    repository: &Repository,
    path: &Path,
    object: &Node,
) -> bool {
    repository.usage_in_a_comment(path).is_some() || has_namesake(files, repository, path, object)
}

fn use_of_patch(
    files: &SourceFiles,
    repository: &Repository,
    listing: &[Arc<Kustomization>],
    path: &Path,
    patch: &Node,
) -> Use {
    let id = ObjectId::of(patch);
    let Some(file) = files.parsed(path) else {
        return Use::Patch(Vec::new());
    };
    let is_this_patch = |step: &Step| {
        Arc::ptr_eq(&step.config.file().text, &file.text) && step.config.text_of("kind") == id.kind
    };
    let mut later_steps = Vec::new();
    let mut applies = false;
    for root in repository.roots_above(listing) {
        for object in &files.tracking(&root).objects {
            let own = object.steps.iter().position(|step| is_this_patch(step));
            if let Some(own) = own
                && object.id().kind == id.kind
            {
                applies = true;
                later_steps.extend(object.steps.iter().skip(own + 1).cloned());
            }
        }
        // The objects of such a kustomization are not all known, so its `target` has to do.
        if root.is_component() || !Tree::of(files, root.clone()).needs().is_empty() {
            applies |= listing.iter().any(|kustomization| {
                let mut steps = kustomization.steps(files).iter();
                steps.any(|step| is_this_patch(step) && step.is_for_kind(&id.kind))
            });
        }
    }
    if applies {
        Use::Patch(later_steps)
    } else {
        Use::IdlePatch
    }
}

/// Whether a kustomization around the file has an object of the same kind and name.
fn has_namesake(files: &SourceFiles, repository: &Repository, path: &Path, object: &Node) -> bool {
    let id = ObjectId::of(object);
    let mut folders = (1..=LEVELS_TO_IDLE_PATCH).map(|levels| above(path, levels));
    let Some(nearest) = folders.find_map(|folder| files.kustomization(&folder)) else {
        return false;
    };
    repository.roots_above(&[nearest]).iter().any(|root| {
        let tracking = files.tracking(root);
        let mut ids = tracking.objects.iter().flat_map(|object| &object.ids);
        ids.any(|other| other.kind == id.kind && other.name == id.name)
    })
}

impl Fault<'_> {
    /// The keys on the way to the fault, without the positions in lists.
    fn keys(&self) -> Vec<&str> {
        let entries = self.links.iter().filter_map(|link| link.entry());
        let mut keys: Vec<_> = entries.map(|entry| entry.key.as_str()).collect();
        keys.extend(self.missing_key);
        keys
    }

    fn node(&self) -> &Node {
        self.links.last().map_or(self.object, |link| link.node())
    }

    /// Returns the keys of the value within which a change may cure the fault.
    ///
    /// A key or a type is wrong by itself. Any other rule may compare several fields, as a mount is
    /// compared with the pod's volumes.
    fn scope(&self) -> Vec<&str> {
        let mut keys = self.keys();
        if self.subject == Subject::Value {
            let is_crd = self.object.text_of("kind") == crd::KIND;
            let has_separate_parts = is_crd || keys.first() == Some(&"metadata");
            keys.truncate(if has_separate_parts { 2 } else { 1 });
        }
        keys
    }

    /// Whether Kustomize puts the fault right in every object that it reads.
    pub fn is_always_cured(&self) -> bool {
        // It turns the values of an object's own annotations into strings.
        self.subject == Subject::Type && matches!(self.keys()[..], ["metadata", "annotations", _])
    }

    /// Whether the fault is only in the way that a merge patch is written.
    pub fn is_patch_syntax(&self) -> bool {
        let node = self.node();
        matches!(self.subject, Subject::Value | Subject::Update)
            || node.is_null()
            || node.get("$patch").is_some()
            || self.keys().iter().any(|key| key.starts_with('$'))
    }

    pub fn may_be_cured_by(&self, step: &Step) -> bool {
        let scope = self.scope();
        match &step.change {
            Change::MergePatch => self.may_be_cured_by_merge_patch(step, &scope),
            Change::JsonOperation(path) => {
                let action = step.config.text_of("op");
                // An item that is appended takes the place of none.
                let appends = path.last().is_some_and(|part| part == "-");
                let from = split_json_pointer(step.config.text_of("from"));
                (action == "move" && overlap(&from, &scope))
                    || (action != "test"
                        && !(appends && self.subject != Subject::Value)
                        && overlap(path, &scope))
            }
            Change::Replacement(path) => self.subject != Subject::Key && overlap(path, &scope),
            Change::Plain(InstructionKind::Unknown) => true,
            Change::Plain(kind) => self.subject != Subject::Key && self.is_set_by(*kind, step),
        }
    }

    fn may_be_cured_by_merge_patch(&self, step: &Step, scope: &[&str]) -> bool {
        let patch = step.config.node();
        // A patch has these only to say which object it is for.
        let is_identity = matches!(
            scope,
            ["apiVersion" | "kind"] | ["metadata", "name" | "namespace"]
        );
        if is_identity {
            return step.may_rename() || patch.get("$patch").is_some();
        }
        self.patch_reaches(patch, "", scope)
    }

    /// Whether a part of a merge patch writes at the keys below it, or removes what is there.
    /// `own_key` is the key that holds the part.
    fn patch_reaches(&self, patch: &Node, own_key: &str, keys: &[&str]) -> bool {
        if patch.is_null() || patch.get("$patch").is_some() {
            return true;
        }
        let Some((key, rest)) = keys.split_first() else {
            // To write to an unknown key does not make it known.
            return self.subject != Subject::Key;
        };
        if let Some(items) = patch.as_list() {
            // Kustomize knows the merge keys of built-in kinds only. It replaces any other list.
            let is_merged = builtin::is_group(&ObjectId::of(self.object).group)
                && self.object.text_of("kind") != crd::KIND
                && items.iter().all(|item| merge_key(own_key, item).is_some());
            return !is_merged
                || items.is_empty()
                || items
                    .iter()
                    .any(|item| self.patch_reaches(item, own_key, keys));
        }
        patch
            .get(key)
            .is_some_and(|child| self.patch_reaches(child, key, rest))
    }

    /// Whether the fault is at a field that one of Kustomize's simple transformers sets.
    fn is_set_by(&self, kind: InstructionKind, step: &Step) -> bool {
        let keys = self.keys();
        let is_own_name = keys == ["metadata", "name"];
        let last = keys.last().copied().unwrap_or_default();
        let sets_pair = step.config.node().get(last).is_some();
        match kind {
            InstructionKind::Namespace => {
                last == "namespace" || (is_own_name && self.object.text_of("kind") == "Namespace")
            }
            InstructionKind::Prefix | InstructionKind::Suffix => is_own_name,
            InstructionKind::Labels if self.subject == Subject::Type => sets_pair,
            InstructionKind::Labels => {
                matches!(last, "labels" | "selector" | "matchLabels" | "metadata") || sets_pair
            }
            InstructionKind::Annotations => last == "annotations" || sets_pair,
            InstructionKind::Replicas => last == "replicas",
            InstructionKind::Image => last == "image" && self.missing_key.is_none(),
            InstructionKind::Generator(_) => keys.first() != Some(&"metadata"),
            InstructionKind::Variable => self.node().text().contains("$("),
            InstructionKind::Patch | InstructionKind::Replacement | InstructionKind::Unknown => {
                true
            }
        }
    }
}

/// Whether a path leads to, through or into the value at the keys. Parts of the path that choose an
/// item of a list are passed over.
fn overlap(path: &[String], keys: &[&str]) -> bool {
    let chooses_item = |part: &&String| {
        matches!(part.as_str(), "-" | "*") || part.starts_with('[') || part.parse::<usize>().is_ok()
    };
    let path_keys = path.iter().filter(|part| !chooses_item(part));
    path_keys.zip(keys).all(|(part, key)| part == key)
}
