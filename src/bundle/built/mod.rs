//! The objects of built-in kinds that OLM sends to the server for a bundle, and where each part came from.

mod strategy;
mod webhooks;

use std::borrow::Cow;
use std::collections::HashMap;

pub use strategy::deployments;
pub use webhooks::ports;

use super::{BundleObject, Csv, decode};
use crdvet_base::kube::KubeVersion;
use crdvet_kube::admit::{Violation, ViolationKind};
use crdvet_kube::builtin;
use crdvet_yaml::{Node, Pointer, Step, Value};

const RBAC: &str = "rbac.authorization.k8s.io/v1";

/// What in the bundle an object is made from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Strategy,
    Webhook,
    Manifest,
}

pub struct Built<'b> {
    pub source: Source,
    /// The entry of the CSV, or the manifest.
    pub entry: &'b Node,
    /// For messages: "the Deployment".
    pub title: String,
    object: Node,
    /// By a path in the object. The longest one above a field holds for it.
    origins: HashMap<Vec<Step>, Origin<'b>>,
}

#[derive(Clone)]
pub struct Origin<'b> {
    pub holder: &'b Node,
    /// From the holder, which need not have all of it.
    pub path: Vec<Step>,
    /// Set if OLM does not copy the value as it is.
    pub derivation: Option<Derivation>,
}

#[derive(Clone, Copy)]
pub struct Derivation {
    /// Names the value that OLM makes.
    pub subject: &'static str,
    pub help: &'static str,
}

/// The `apiVersion` that OLM sends a kind as, whatever its manifest says, since it has a Go type for it.
pub fn typed_api_version(kind: &str) -> Option<&'static str> {
    match kind {
        "ConfigMap" | "Secret" | "Service" | "ServiceAccount" => Some("v1"),
        "ClusterRole" | "ClusterRoleBinding" | "Role" | "RoleBinding" => Some(RBAC),
        _ => None,
    }
}

/// The one that OLM sends a manifest as. None unless it is of a built-in kind.
pub fn api_version(manifest: BundleObject<'_>) -> Option<&str> {
    let sent = typed_api_version(manifest.kind()).unwrap_or(manifest.api_version());
    builtin::served(sent, manifest.kind()).map(|_| sent)
}

/// All that OLM makes of the CSV.
pub fn from_csv(csv: Csv<'_>) -> Vec<Built<'_>> {
    let mut built: Vec<_> = strategy::deployments(csv).collect();
    built.extend(strategy::accounts_and_roles(csv));
    built.extend(webhooks::services(csv));
    built.extend(webhooks::configurations(csv));
    built
}

impl<'b> Built<'b> {
    fn new(source: Source, entry: &'b Node, api_version: &str, kind: &str) -> Self {
        let object = map([("apiVersion", api_version.into()), ("kind", kind.into())]);
        Self {
            source,
            entry,
            title: format!("the {kind}"),
            object,
            origins: HashMap::new(),
        }
    }

    /// None unless it is of a built-in kind.
    pub fn from_manifest(manifest: BundleObject<'b>) -> Option<Self> {
        let api_version = api_version(manifest)?;
        let mut built = Self::new(
            Source::Manifest,
            manifest.root,
            api_version,
            manifest.kind(),
        );
        built.object = manifest.root.clone();
        built.set("apiVersion", api_version.into());
        if let Some(metadata) = child(&mut built.object, "metadata").and_then(Node::as_map_mut) {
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
        super::fields::text(&self.object, "metadata.name")
    }

    /// What the server rejects or drops. A key that OLM reads in another letter case is an unknown field
    /// for which `meant_key` gives the right one.
    pub fn violations(&self, kube: KubeVersion) -> Vec<Violation> {
        self.as_sent(kube).1
    }

    /// The fields that the server will not let OLM change from the old object's.
    pub fn immutable_changes(&self, old: &Self, kube: KubeVersion) -> Vec<Violation> {
        if old.object == self.object {
            return Vec::new();
        }
        builtin::immutable_changes(&old.as_sent(kube).0, &self.as_sent(kube).0, kube)
    }

    /// The field that OLM reads an unknown key as.
    pub fn meant_key<'v>(&self, violation: &'v Violation) -> Option<&'v str> {
        let (ViolationKind::UnknownField, Some(Step::Key(key))) =
            (&violation.kind, violation.path.steps().last())
        else {
            return None;
        };
        typed_api_version(self.kind())?;
        violation
            .suggestion
            .as_deref()
            .filter(|meant| meant != key && meant.eq_ignore_ascii_case(key))
    }

    /// Nothing is checked below an unknown key, so the keys are put right level by level.
    fn as_sent(&self, kube: KubeVersion) -> (Cow<'_, Node>, Vec<Violation>) {
        let (mut object, mut all) = (Cow::Borrowed(&self.object), Vec::new());
        loop {
            let (renamed, rest): (Vec<_>, Vec<_>) =
                builtin::create(&object, kube).into_iter().partition(|it| {
                    // Go gets the keys sorted, so the right one comes last and wins.
                    let is_free = it
                        .meant()
                        .is_some_and(|meant| !object.descend(&meant).1.is_empty());
                    let rename = |meant| decode::rename(object.to_mut(), it.path.steps(), meant);
                    self.meant_key(it)
                        .filter(|_| is_free)
                        .and_then(rename)
                        .is_some()
                });
            if renamed.is_empty() {
                all.extend(rest);
                return (object, all);
            }
            all.extend(renamed);
        }
    }

    /// Where the field at that path of the object is written.
    pub fn origin(&self, path: &Pointer) -> Origin<'b> {
        let mut splits = (0..=path.steps().len())
            .rev()
            .filter_map(|at| path.steps().split_at_checked(at));
        match splits.find_map(|(above, below)| Some((self.origins.get(above)?, below))) {
            Some((origin, below)) => Origin {
                path: [&origin.path, below].concat(),
                ..origin.clone()
            },
            None => Origin {
                holder: self.entry,
                path: path.steps().to_vec(),
                derivation: None,
            },
        }
    }

    /// Puts a value under a chain of keys joined by dots, and adds the objects on the way.
    fn set(&mut self, path: &str, value: Node) {
        if let Some(slot) = slot(&mut self.object, path) {
            *slot = value;
        }
    }

    fn trace(
        &mut self,
        built: &str,
        holder: &'b Node,
        written: &str,
        derivation: Option<Derivation>,
    ) {
        self.origins.insert(
            steps(built),
            Origin {
                holder,
                path: steps(written),
                derivation,
            },
        );
    }
}

/// From keys and indexes joined by dots.
fn steps(path: &str) -> Vec<Step> {
    path.split_terminator('.')
        .map(|part| part.parse().map_or(part.into(), Step::Index))
        .collect()
}

fn map<'k>(entries: impl IntoIterator<Item = (&'k str, Node)>) -> Node {
    Value::Map(entries.into_iter().collect()).into()
}

fn list(items: impl IntoIterator<Item = Node>) -> Node {
    Value::List(items.into_iter().collect()).into()
}

fn child<'n>(object: &'n mut Node, key: &str) -> Option<&'n mut Node> {
    object.as_map_mut()?.get_mut(key)
}

/// The value under a chain of keys, which is null if it had to be added. None if the way has another type.
fn slot<'n>(root: &'n mut Node, path: &str) -> Option<&'n mut Node> {
    path.split('.').try_fold(root, |node, key| {
        if node.is_null() {
            *node = map([]);
        }
        let object = node.as_map_mut()?;
        if object.get(key).is_none() {
            object.insert(key, Value::Null.into());
        }
        object.get_mut(key)
    })
}
