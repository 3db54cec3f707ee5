//! The objects of built-in kinds that OLM sends to the API server for a bundle.
//!
//! Some are manifests, and OLM builds the others from the CSV. Each [`Built`] object remembers
//! where in the bundle its fields are written, so that a rejection can be shown at the line to
//! edit.

mod strategy;
mod tree;
mod webhooks;

use std::borrow::Cow;
use std::collections::HashMap;

pub use strategy::deployments;
pub use webhooks::{ServicePort, service_ports};

use super::{BundleObject, Csv, decode, fields};
use crdvet_base::kube::KubeVersion;
use crdvet_kube::admit::{Violation, ViolationKind};
use crdvet_kube::builtin;
use crdvet_yaml::{Node, Pointer, Step};

const RBAC_API_VERSION: &str = "rbac.authorization.k8s.io/v1";

/// The part of a bundle that an object is made from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// A deployment or a permission of the CSV's install strategy.
    Strategy,
    /// A webhook or an owned APIService of the CSV.
    Webhook,
    /// A file under `manifests/`.
    Manifest,
}

/// An object as OLM builds it.
pub struct Built<'b> {
    pub source: Source,
    /// The entry of the CSV, or the manifest, that the object is made from.
    pub entry: &'b Node,
    /// What messages call the object, such as "the Deployment".
    pub title: String,
    object: Node,
    /// Where fields are written, by their path in `object`. A field that is not listed follows the
    /// nearest listed field above it, or else has the same path in `entry`.
    origins: HashMap<Vec<Step>, Origin<'b>>,
}

/// The place in the bundle that a field of a built object comes from.
#[derive(Clone)]
pub struct Origin<'b> {
    /// The node that `path` starts at.
    pub holder: &'b Node,
    /// The path to the field. If the field is missing, the holder has only the start of this path.
    pub path: Vec<Step>,
    /// Set if OLM computes the field from the written value, and does not just copy it.
    pub derivation: Option<Derivation>,
}

/// The words for a finding about a value that OLM computes.
#[derive(Clone, Copy)]
pub struct Derivation {
    /// Names the computed value, as the subject of a sentence.
    pub subject: &'static str,
    pub help: &'static str,
}

/// An object as the server receives it, and what the server says to it.
struct SentObject<'a> {
    object: Cow<'a, Node>,
    violations: Vec<Violation>,
}

/// Returns the `apiVersion` of a kind that OLM decodes into a Go type. OLM sends such an object
/// with that version, whatever its manifest says.
pub fn typed_api_version(kind: &str) -> Option<&'static str> {
    match kind {
        "ConfigMap" | "Secret" | "Service" | "ServiceAccount" => Some("v1"),
        "ClusterRole" | "ClusterRoleBinding" | "Role" | "RoleBinding" => Some(RBAC_API_VERSION),
        _ => None,
    }
}

/// Returns the `apiVersion` that OLM sends a manifest with, or `None` if its kind is not built in.
pub fn built_in_api_version(manifest: BundleObject<'_>) -> Option<&str> {
    let api_version = typed_api_version(manifest.kind()).unwrap_or(manifest.api_version());
    builtin::served(api_version, manifest.kind())?;
    Some(api_version)
}

/// Builds every object that OLM makes from the CSV.
pub fn from_csv(csv: Csv<'_>) -> Vec<Built<'_>> {
    let mut objects = strategy::deployments(csv);
    objects.extend(strategy::accounts_and_roles(csv));
    objects.extend(webhooks::services(csv));
    objects.extend(webhooks::configurations(csv));
    objects
}

impl<'b> Origin<'b> {
    /// The origin of a value that OLM copies as it is from `path`, whose keys are joined by dots.
    fn copied(holder: &'b Node, path: &str) -> Self {
        Self {
            holder,
            path: tree::steps(path),
            derivation: None,
        }
    }

    /// The origin of a value that OLM computes from the one at `path`.
    fn derived(holder: &'b Node, path: &str, derivation: Derivation) -> Self {
        Self {
            holder,
            path: tree::steps(path),
            derivation: Some(derivation),
        }
    }
}

impl<'b> Built<'b> {
    /// Starts an object that has only its `apiVersion` and `kind`.
    fn new(source: Source, entry: &'b Node, api_version: &str, kind: &str) -> Self {
        Self {
            source,
            entry,
            title: format!("the {kind}"),
            object: tree::map([("apiVersion", api_version.into()), ("kind", kind.into())]),
            origins: HashMap::new(),
        }
    }

    /// Builds what OLM sends for a manifest, or returns `None` if its kind is not built in.
    pub fn from_manifest(manifest: BundleObject<'b>) -> Option<Self> {
        let api_version = built_in_api_version(manifest)?;
        let mut built = Self::new(
            Source::Manifest,
            manifest.root,
            api_version,
            manifest.kind(),
        );
        built.object = manifest.root.clone();
        built.set("apiVersion", api_version.into());
        // OLM creates the object in the operator's namespace, whichever one the manifest names.
        if let Some(metadata) =
            tree::child_mut(&mut built.object, "metadata").and_then(Node::as_map_mut)
        {
            metadata.retain(|key, _| key != "namespace");
        }
        Some(built)
    }

    pub fn api_version(&self) -> &str {
        self.object.text_of("apiVersion")
    }

    pub fn kind(&self) -> &str {
        self.object.text_of("kind")
    }

    pub fn name(&self) -> &str {
        fields::text(&self.object, "metadata.name")
    }

    /// Returns what the server rejects or drops when OLM creates the object. A key in the wrong
    /// letter case is listed as an unknown field even if OLM reads it; [`Self::meant_key`] tells
    /// which those are.
    pub fn violations(&self, kube: KubeVersion) -> Vec<Violation> {
        self.send(kube).violations
    }

    /// Returns the changes that the server rejects when OLM updates `old` to this object.
    pub fn immutable_changes(&self, old: &Self, kube: KubeVersion) -> Vec<Violation> {
        // Decoding is costly, and most upgrades change only a Deployment's pods and a role's rules.
        let selector = self.object.at(&["spec", "selector"]);
        let is_harmless = match self.kind() {
            "Role" | "ClusterRole" => true,
            "Deployment" => selector.is_some() && selector == old.object.at(&["spec", "selector"]),
            _ => false,
        };
        if is_harmless || old.object == self.object {
            return Vec::new();
        }
        builtin::immutable_changes(&old.send(kube).object, &self.send(kube).object, kube)
    }

    /// If the violation is about a key in the wrong letter case, returns the field that OLM reads
    /// it as.
    pub fn meant_key<'v>(&self, violation: &'v Violation) -> Option<&'v str> {
        // Letter case is ignored only where OLM decodes the object into a Go type.
        if violation.kind != ViolationKind::UnknownField || typed_api_version(self.kind()).is_none()
        {
            return None;
        }
        let Some(Step::Key(key)) = violation.path.steps().last() else {
            return None;
        };
        let suggestion = violation.suggestion.as_deref();
        suggestion.filter(|meant| meant != key && meant.eq_ignore_ascii_case(key))
    }

    /// Corrects the letter case of keys as OLM's decoder does, and validates the result. Validation
    /// does not look below an unknown key, so each round corrects one more level.
    fn send(&self, kube: KubeVersion) -> SentObject<'_> {
        let mut object = Cow::Borrowed(&self.object);
        let mut violations = Vec::new();
        loop {
            let mut has_renamed = false;
            let mut remaining = Vec::new();
            for violation in builtin::create(&object, kube) {
                if self.correct_key(&mut object, &violation) {
                    has_renamed = true;
                    violations.push(violation);
                } else {
                    remaining.push(violation);
                }
            }
            if !has_renamed {
                violations.extend(remaining);
                return SentObject { object, violations };
            }
        }
    }

    /// Renames the key that the violation is about, if only its letter case is wrong. Returns
    /// whether it did.
    fn correct_key(&self, object: &mut Cow<'_, Node>, violation: &Violation) -> bool {
        let Some(meant_key) = self.meant_key(violation) else {
            return false;
        };
        let Some(meant_path) = violation.meant() else {
            return false;
        };
        // If the object has both spellings, the right one wins: Go gets the keys sorted, so it
        // comes last.
        let (_, missing_steps) = object.descend(&meant_path);
        if missing_steps.is_empty() {
            return false;
        }
        decode::rename(object.to_mut(), violation.path.steps(), meant_key).is_some()
    }

    /// Returns where in the bundle the object's field at `path` is written.
    pub fn origin(&self, path: &Pointer) -> Origin<'b> {
        let steps = path.steps();
        for length in (0..=steps.len()).rev() {
            let (above, below) = steps.split_at(length);
            if let Some(origin) = self.origins.get(above) {
                let mut origin = origin.clone();
                origin.path.extend_from_slice(below);
                return origin;
            }
        }
        Origin {
            holder: self.entry,
            path: steps.to_vec(),
            derivation: None,
        }
    }

    /// Sets the field at `path`, whose keys are joined by dots, and adds the objects on the way to
    /// it.
    fn set(&mut self, path: &str, value: Node) {
        if let Some(field) = tree::get_or_insert(&mut self.object, path) {
            *field = value;
        }
    }

    /// Records where the field at `path` is written.
    fn set_origin(&mut self, path: &str, origin: Origin<'b>) {
        self.origins.insert(tree::steps(path), origin);
    }
}
