//! Finds the conversion webhooks that Kustomize patches add to CRDs.
//!
//! kubebuilder scaffolds such a patch for every CRD, and lists it only in a comment until the
//! author needs it. So a patch counts only if a kustomization lists it, and takes in the CRD's file
//! too.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::builds::SourceFiles;
use crate::builds::kustomize::{Change, ObjectId, Step, Tree, kustomizations_above};
use crdvet_base::source::{self, Source, above};
use crdvet_kube::crd;
use crdvet_yaml::Node;

/// The webhook patches of one kustomization and its components, and the files that they can reach.
pub struct WebhookPatches {
    steps: Vec<Arc<Step>>,
    /// The absolute paths of all that the kustomization takes in, at any depth.
    inputs: BTreeSet<PathBuf>,
}

impl WebhookPatches {
    /// Reads the kustomizations around the files, and returns those that add a webhook to some CRD.
    pub fn near<'p>(source: &Arc<dyn Source>, paths: impl Iterator<Item = &'p Path>) -> Vec<Self> {
        let files = SourceFiles::new(source.clone());
        let folders: BTreeSet<_> = paths.map(|path| above(path, 1)).collect();
        let mut found = Vec::new();
        for kustomization in kustomizations_above(&files, folders) {
            let mut steps = kustomization.steps_with_components(&files).to_vec();
            steps.retain(|step| adds_webhook(step));
            if !steps.is_empty() {
                let inputs = Tree::of(&files, kustomization).inputs();
                found.push(Self { steps, inputs });
            }
        }
        found
    }

    /// Whether one of the patches applies to the CRD of that name in that file.
    pub fn apply_to(&self, crd_name: &str, file: &Path) -> bool {
        // A patch may name either version of the API.
        let ids = ["v1", "v1beta1"].map(|version| ObjectId {
            group: crd::GROUP.into(),
            version: version.into(),
            kind: crd::KIND.into(),
            name: crd_name.into(),
            ..ObjectId::default()
        });
        self.inputs.contains(&source::absolute(file))
            && self.steps.iter().any(|step| step.applies_to(&ids))
    }
}

fn adds_webhook(step: &Step) -> bool {
    match step.change {
        Change::MergePatch => sets_webhook(step.config.node()),
        Change::JsonOperation(_) => operation_sets_webhook(step.config.node()),
        Change::Replacement(_) | Change::Plain(_) => false,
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
