//! One Kubernetes object in a file, and what it is to a run.

use super::{FileRole, Placeholders};
use crate::builds::kustomize;
use crate::bundle::CSV_KIND;
use crate::finding::Skip;
use crdvet_base::wording::closest;
use crdvet_kube::builtin;
use crdvet_kube::crd::{self, Api};
use crdvet_yaml::{Document, File, Node};

/// The label or annotation with which an object asks Flux to leave its variables alone.
const FLUX_SUBSTITUTE: &str = "kustomize.toolkit.fluxcd.io/substitute";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectClass {
    /// The object is meant as a CRD, even if its `apiVersion` or `kind` is wrong.
    Crd,
    /// Its group is one that a CRD might define.
    Resource,
    /// Its group is one that Kubernetes itself serves.
    BuiltIn,
    /// It is a patch of a CRD, and a kustomization lists it.
    CrdPatch,
    /// It lacks `apiVersion` or `kind`.
    Untyped,
    Skipped(Skip),
}

/// An object with all that is needed to place a finding in it.
#[derive(Clone, Copy)]
pub struct Object<'f> {
    pub file: &'f File,
    pub document: &'f Document,
    /// The document's root, or an item of its `List`.
    pub node: &'f Node,
    pub role: &'f FileRole,
}

/// Where an object is in a batch of documents. It stays true when the batch is parsed again.
#[derive(Clone, Copy, Default)]
pub struct ObjectPosition {
    pub document: usize,
    /// The object's position in its `List`, or 0.
    pub item: usize,
}

/// Returns the group and the version of an object's `apiVersion`. The core group is empty.
pub fn group_and_version(object: &Node) -> (&str, &str) {
    split_api_version(object.text_of("apiVersion"))
}

pub fn split_api_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

/// Returns every object of the documents, with its position.
pub fn objects_in<'f>(file: &'f File, role: &'f FileRole) -> Vec<(ObjectPosition, Object<'f>)> {
    let mut objects = Vec::new();
    for (document_position, document) in file.documents.iter().enumerate() {
        for (item, node) in document.objects().iter().enumerate() {
            let position = ObjectPosition {
                document: document_position,
                item,
            };
            objects.push((
                position,
                Object {
                    file,
                    document,
                    node,
                    role,
                },
            ));
        }
    }
    objects
}

impl<'f> Object<'f> {
    pub(super) fn at(file: &'f File, position: ObjectPosition, role: &'f FileRole) -> Option<Self> {
        let document = file.documents.get(position.document)?;
        let node = document.objects().get(position.item)?;
        Some(Self {
            file,
            document,
            node,
            role,
        })
    }

    pub fn group_and_kind(&self) -> (&'f str, &'f str) {
        let (group, _) = group_and_version(self.node);
        (group, self.node.text_of("kind"))
    }

    /// Returns the text of a field of `metadata`, or an empty one.
    pub fn metadata(&self, key: &str) -> &'f str {
        self.node.at(&["metadata", key]).map_or("", Node::text)
    }

    /// Whether other objects are written in this one's document, so that it cannot be parsed alone.
    /// The items of a `List` are, and so are documents that only a `...` line separates.
    pub(super) fn shares_text(&self, position: ObjectPosition) -> bool {
        if self.document.list_items().is_some() {
            return true;
        }
        let documents = &self.file.documents;
        let previous = position
            .document
            .checked_sub(1)
            .and_then(|previous| documents.get(previous));
        let next = documents.get(position.document + 1);
        previous
            .into_iter()
            .chain(next)
            .any(|neighbour| neighbour.extent == self.document.extent)
    }

    pub(super) fn class(&self) -> ObjectClass {
        if self.has_encrypted_type() {
            return ObjectClass::Skipped(Skip::Encrypted);
        }
        if self.role.may_be_kustomized && kustomize::is_own_object(self.node) {
            return ObjectClass::Skipped(Skip::OtherKind);
        }
        if is_meant_as_crd(self.node) {
            if self.role.is_patch {
                return ObjectClass::CrdPatch;
            }
            if self.role.is_walked && self.is_partial_crd() {
                return ObjectClass::Skipped(Skip::Fragment);
            }
            return ObjectClass::Crd;
        }

        let (group, kind) = self.group_and_kind();
        let is_typed = !kind.is_empty() && !self.node.text_of("apiVersion").is_empty();
        // Outside a bundle, a CSV is a base that a tool completes.
        if group == "operators.coreos.com" && kind == CSV_KIND {
            return ObjectClass::Skipped(Skip::OtherKind);
        }
        if is_typed && builtin::is_group(group) {
            return ObjectClass::BuiltIn;
        }
        if is_typed && !may_have_crd(group) {
            return ObjectClass::Skipped(Skip::OtherKind);
        }
        if !is_typed && self.node.text_of("schema").starts_with("olm.") {
            return ObjectClass::Skipped(Skip::Catalog);
        }
        if self.role.is_patch && !is_typed {
            ObjectClass::Skipped(Skip::Fragment)
        } else if self.role.is_fixture {
            ObjectClass::Skipped(Skip::Fixture)
        } else if is_typed {
            ObjectClass::Resource
        } else {
            ObjectClass::Untyped
        }
    }

    fn is_partial_crd(&self) -> bool {
        let has_identity = self.node.at(&["spec", "group"]).is_some()
            || self.node.at(&["spec", "names"]).is_some();
        !has_identity || self.role.is_assertion
    }

    /// Returns the placeholders that some tool fills in before the object reaches a cluster.
    pub fn placeholders(&self, allows_variables: bool) -> Placeholders {
        if self.role.chart.is_some() {
            &[("{{", "}}")]
        } else if (self.role.is_walked || self.role.built.is_some()) && !is_meant_as_crd(self.node)
        {
            // This is how envsubst, clusterctl and Kustomize write their variables. The last two are
            // in examples that are meant to be pasted into a chart.
            &[
                ("${", "}"),
                ("$(", ")"),
                ("{{-", "}}"),
                ("{{ .Values.", "}}"),
            ]
        } else if allows_variables && !self.opts_out_of_substitution() {
            &[("${", "}")]
        } else {
            &[]
        }
    }

    fn opts_out_of_substitution(&self) -> bool {
        ["labels", "annotations"].into_iter().any(|map| {
            let value = self.node.at(&["metadata", map, FLUX_SUBSTITUTE]);
            value.is_some_and(|value| value.text() == "disabled")
        })
    }
}

/// Whether one of `apiVersion` and `kind` is a CRD's, and the other is missing or close to it.
fn is_meant_as_crd(object: &Node) -> bool {
    let kind = object.text_of("kind");
    if kind == crd::KIND {
        let group = object
            .text_of("apiVersion")
            .split('/')
            .next()
            .unwrap_or_default();
        return !group.contains('.') || closest(group, [crd::GROUP]).is_some();
    }
    Api::of(object).is_some()
        && object.get("spec").is_some()
        && (kind.is_empty() || closest(kind, [crd::KIND]).is_some())
}

/// Whether a CRD could define kinds in the group. A CRD's group has a dot, and is not one of
/// Kubernetes' own.
pub fn may_have_crd(group: &str) -> bool {
    /// These are the groups of a webhook's request and of a kustomization, which no server stores.
    const NEVER_STORED: [&str; 2] = ["admission.k8s.io", "kustomize.config.k8s.io"];
    group.contains('.') && !NEVER_STORED.contains(&group) && !builtin::is_group(group)
}
