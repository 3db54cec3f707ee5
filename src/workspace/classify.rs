//! What each object in a file is to a run.

use super::{Placeholders, Surroundings};
use crate::bundle::CSV_KIND;
use crate::finding::Skip;
use crdvet_base::wording::closest;
use crdvet_kube::builtin;
use crdvet_kube::crd::{self, Api};
use crdvet_yaml::{Document, File, Node};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// Meant as a CRD, even if its `apiVersion` or `kind` is wrong.
    Crd,
    /// Of a group that a CRD might define.
    Resource,
    /// Of a group that Kubernetes itself serves.
    BuiltIn,
    /// It lacks `apiVersion` or `kind`.
    Untyped,
    Skipped(Skip),
}

#[derive(Clone, Copy)]
pub struct Object<'f> {
    pub file: &'f File,
    pub document: &'f Document,
    /// The document's root, or an item of its list.
    pub node: &'f Node,
    pub surroundings: &'f Surroundings,
}

/// The group and version of an object's `apiVersion`. The core group is empty.
pub fn group_and_version(object: &Node) -> (&str, &str) {
    split_api_version(object.text_of("apiVersion"))
}

pub fn split_api_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

pub fn objects<'f>(
    file: &'f File,
    surroundings: &'f Surroundings,
) -> impl Iterator<Item = Object<'f>> {
    file.documents.iter().flat_map(move |document| {
        document.objects().iter().map(move |node| Object {
            file,
            document,
            node,
            surroundings,
        })
    })
}

impl<'f> Object<'f> {
    pub fn group_and_kind(&self) -> (&'f str, &'f str) {
        (group_and_version(self.node).0, self.node.text_of("kind"))
    }

    pub(super) fn class(&self) -> Class {
        let (node, around) = (self.node, self.surroundings);
        if self.has_encrypted_type() {
            return Class::Skipped(Skip::Encrypted);
        }
        if is_meant_as_crd(node) {
            let has_identity =
                node.at(&["spec", "group"]).is_some() || node.at(&["spec", "names"]).is_some();
            let is_partial = around.is_patch || !has_identity || around.is_assertion;
            return if around.is_walked && is_partial {
                Class::Skipped(Skip::Fragment)
            } else {
                Class::Crd
            };
        }
        let (group, kind) = self.group_and_kind();
        let is_typed = !kind.is_empty() && !node.text_of("apiVersion").is_empty();
        match (group, kind) {
            ("operators.coreos.com", CSV_KIND) => Class::Skipped(Skip::OtherKind),
            _ if is_typed && is_built_in(group) && builtin::is_group(group) => Class::BuiltIn,
            _ if is_typed && is_built_in(group) => Class::Skipped(Skip::OtherKind),
            _ if !is_typed && node.text_of("schema").starts_with("olm.") => {
                Class::Skipped(Skip::Catalog)
            }
            _ if around.is_patch => Class::Skipped(Skip::Fragment),
            _ if around.is_fixture => Class::Skipped(Skip::Fixture),
            _ if is_typed => Class::Resource,
            _ => Class::Untyped,
        }
    }

    /// What something fills in before the object reaches a cluster.
    pub fn placeholders(&self, allows_variables: bool) -> Placeholders {
        if self.surroundings.chart.is_some() {
            &[("{{", "}}")]
        } else if self.surroundings.is_walked && !is_meant_as_crd(self.node) {
            // As envsubst, clusterctl and Kustomize write their variables.
            &[("${", "}"), ("$(", ")")]
        } else if allows_variables && !self.opts_out_of_substitution() {
            &[("${", "}")]
        } else {
            &[]
        }
    }

    /// Flux leaves the variables of such an object as they are.
    fn opts_out_of_substitution(&self) -> bool {
        let value = |map| {
            self.node
                .at(&["metadata", map, "kustomize.toolkit.fluxcd.io/substitute"])
        };
        ["labels", "annotations"]
            .into_iter()
            .filter_map(value)
            .any(|value| value.text() == "disabled")
    }
}

/// One of `apiVersion` and `kind` is a CRD's, and the other is missing or close to it.
fn is_meant_as_crd(object: &Node) -> bool {
    let (kind, api_version) = (object.text_of("kind"), object.text_of("apiVersion"));
    if kind == crd::KIND {
        let group = api_version.split('/').next().unwrap_or_default();
        return !group.contains('.') || closest(group, [crd::GROUP]).is_some();
    }
    Api::of(object).is_some()
        && object.get("spec").is_some()
        && (kind.is_empty() || closest(kind, [crd::KIND]).is_some())
}

pub fn is_built_in(group: &str) -> bool {
    const BUILT_IN: [&str; 18] = [
        "admission",
        "admissionregistration",
        "apiextensions",
        "apiregistration",
        "authentication",
        "authorization",
        "certificates",
        "coordination",
        "discovery",
        "events",
        "flowcontrol.apiserver",
        "kustomize.config",
        "networking",
        "node",
        "rbac.authorization",
        "resource",
        "scheduling",
        "storage",
    ];
    !group.contains('.')
        || group
            .strip_suffix(".k8s.io")
            .is_some_and(|name| BUILT_IN.contains(&name))
}
