//! Finds the conversion webhooks that Kustomize patches add to CRDs.
//!
//! kubebuilder scaffolds such a patch for every CRD, and lists it only in a comment until the
//! author needs it. So a patch counts only if a kustomization lists it, and takes in the CRD's file
//! too.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use regex::Regex;

use super::bundles::read_file;
use super::kustomize::{Kustomization, Patch, PatchContent};
use crdvet_base::source::{self, Source};
use crdvet_kube::crd;
use crdvet_yaml::{File, Node};

/// The webhook patches of one kustomization, and the files that they can reach.
pub struct WebhookPatches {
    targets: Vec<CrdSelector>,
    /// The absolute paths of all that the kustomization takes in, at any depth.
    resources: HashSet<PathBuf>,
}

/// The CRDs that a patch is for.
enum CrdSelector {
    Named(String),
    /// Kustomize reads the `name` of a `target` as a regular expression.
    Matching(Regex),
    /// The `target` has no name. Its other selectors are taken to match, since a false error is the
    /// worse mistake.
    All,
}

impl WebhookPatches {
    /// Reads the kustomizations around the files, and returns those that add a webhook to some CRD.
    pub fn near<'p>(source: &dyn Source, files: impl Iterator<Item = &'p Path>) -> Vec<Self> {
        let mut found = Vec::new();
        for kustomization in Kustomization::near(source, files) {
            let targets = webhook_targets(source, &kustomization);
            if !targets.is_empty() {
                found.push(Self {
                    targets,
                    resources: resources_of(source, &kustomization),
                });
            }
        }
        found
    }

    /// Whether one of the patches applies to the CRD of that name in that file.
    pub fn apply_to(&self, crd_name: &str, file: &Path) -> bool {
        self.resources.contains(&source::absolute(file))
            && self.targets.iter().any(|target| target.matches(crd_name))
    }
}

impl CrdSelector {
    fn matches(&self, crd_name: &str) -> bool {
        match self {
            Self::Named(name) => name == crd_name,
            Self::Matching(pattern) => pattern.is_match(crd_name),
            Self::All => true,
        }
    }
}

/// Whether a CRD, or a strategic merge patch of one, sets the conversion strategy `Webhook`.
pub fn sets_webhook(crd: &Node) -> bool {
    crd.at(&["spec", "conversion", "strategy"])
        .is_some_and(|strategy| strategy.text() == "Webhook")
}

/// Whether an operation of a JSON patch sets that strategy.
fn operation_sets_webhook(operation: &Node) -> bool {
    if !matches!(operation.text_of("op"), "add" | "replace") {
        return false;
    }
    let strategy = match operation.text_of("path") {
        "/spec/conversion" => operation.at(&["value", "strategy"]),
        "/spec/conversion/strategy" => operation.get("value"),
        _ => None,
    };
    strategy.is_some_and(|strategy| strategy.text() == "Webhook")
}

/// Returns the CRDs to which the kustomization, or one of its components, adds a webhook.
fn webhook_targets(source: &dyn Source, kustomization: &Kustomization) -> Vec<CrdSelector> {
    let mut targets = own_webhook_targets(source, kustomization);
    let mut pending: Vec<_> = kustomization.components().collect();
    let mut seen = HashSet::new();
    while let Some(folder) = pending.pop() {
        if seen.insert(source::absolute(&folder))
            && let Some(component) = Kustomization::read(source, &source::absolute(&folder))
        {
            targets.extend(own_webhook_targets(source, &component));
            pending.extend(component.components());
        }
    }
    targets
}

fn own_webhook_targets(source: &dyn Source, kustomization: &Kustomization) -> Vec<CrdSelector> {
    let mut targets = Vec::new();
    for patch in kustomization.patches() {
        let Some(file) = read_patch(source, &patch) else {
            continue;
        };
        for document in &file.documents {
            let root = &document.root;
            if sets_webhook(root) || root.items().iter().any(operation_sets_webhook) {
                targets.extend(selector_of(&patch, root));
            }
        }
    }
    targets
}

fn read_patch(source: &dyn Source, patch: &Patch<'_>) -> Option<File> {
    match &patch.content {
        PatchContent::Inline(text) => Some(File::parse("", *text)),
        PatchContent::File(path) if source.is_file(path) => read_file(source, path).ok(),
        PatchContent::File(_) => None,
    }
}

/// Returns `None` if the patch is not for a CRD. `body` is the patch itself.
fn selector_of(patch: &Patch<'_>, body: &Node) -> Option<CrdSelector> {
    let Some(target) = patch.target else {
        let name = body.at(&["metadata", "name"])?.text();
        return Some(CrdSelector::Named(name.to_owned()));
    };
    let kind = target.text_of("kind");
    if !kind.is_empty() && !whole_match(kind)?.is_match(crd::KIND) {
        return None;
    }
    match target.text_of("name") {
        "" => Some(CrdSelector::All),
        name => Some(CrdSelector::Matching(whole_match(name)?)),
    }
}

fn whole_match(pattern: &str) -> Option<Regex> {
    Regex::new(&format!("^(?:{pattern})$")).ok()
}

fn resources_of(source: &dyn Source, kustomization: &Kustomization) -> HashSet<PathBuf> {
    let mut resources = HashSet::new();
    let mut pending: Vec<_> = kustomization.resources().collect();
    while let Some(path) = pending.pop() {
        let path = source::absolute(&path);
        if resources.insert(path.clone())
            && let Some(inner) = Kustomization::read(source, &path)
        {
            pending.extend(inner.resources());
        }
    }
    resources
}
