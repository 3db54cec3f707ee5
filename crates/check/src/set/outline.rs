//! The part of a stream's objects that the rules about sets read.
//!
//! A long stream is never in memory as trees. An outline keeps each value's span, so a finding in it
//! is placed as one in the full tree would be.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::workload::template_path;
use super::{CRD, RBAC_GROUP, SetObject};
use crate::project::group_and_version;
use crdvet_yaml::{Document, Entry, File, Map, Node, Value};

const IDENTITY_KEYS: [&str; 3] = ["apiVersion", "kind", "metadata"];
/// What is large and says nothing of how objects fit each other, wherever it is.
const BULKY_KEYS: [&str; 5] = [
    "affinity",
    "caBundle",
    "kubectl.kubernetes.io/last-applied-configuration",
    "managedFields",
    "status",
];

/// Some documents of a stream.
pub struct Outline {
    pub file: File,
    /// What was learned of each object while its tree was whole.
    facts: Vec<Facts>,
}

struct Facts {
    digest: u64,
    is_readable: bool,
}

pub fn digest_of(object: &Node) -> u64 {
    let mut hasher = DefaultHasher::new();
    object.hash(&mut hasher);
    hasher.finish()
}

impl Outline {
    /// The documents are some of the file's.
    pub fn of(file: &File, documents: &[Document], is_readable: impl Fn(&Node) -> bool) -> Self {
        let mut facts = Vec::new();
        let file = file.with_copies_of_objects(documents, |object| {
            let kind = (group_and_version(object).0, object.text_of("kind"));
            facts.push(Facts {
                digest: if kind == CRD { 0 } else { digest_of(object) },
                is_readable: is_readable(object),
            });
            outline_object(object, kind)
        });
        Self { file, facts }
    }

    pub fn objects(&self) -> impl Iterator<Item = SetObject<'_>> {
        let nodes = self.file.documents.iter().flat_map(Document::objects);
        nodes
            .zip(&self.facts)
            .map(|(node, facts)| SetObject::new(node, facts.digest, facts.is_readable))
    }
}

fn outline_object(object: &Node, kind: (&str, &str)) -> Node {
    let has_references = template_path(kind).is_some()
        || matches!(
            kind,
            ("", "Service")
                | (
                    RBAC_GROUP
                        | "admissionregistration.k8s.io"
                        | "apiregistration.k8s.io"
                        | "autoscaling",
                    _
                )
                | (_, "Ingress")
        );
    copy_map(object, |key, value| match (kind, key) {
        (_, "metadata") => Some(without_bulk(value)),
        (_, _) if IDENTITY_KEYS.contains(&key) => Some(value.clone()),
        (CRD, "spec") => Some(outline_crd_spec(value)),
        // Only the keys matter.
        (("", "ConfigMap" | "Secret"), "data" | "binaryData" | "stringData") => {
            Some(copy_map(value, |_, value| {
                Some(Node::new(Value::Null, value.span))
            }))
        }
        (("", "Secret"), "type") => Some(value.clone()),
        (_, _) if has_references && key != "status" => Some(without_bulk(value)),
        _ => None,
    })
}

/// Of each schema, this keeps only whether it has a `status`.
fn outline_crd_spec(node: &Node) -> Node {
    if let Some(items) = node.as_list() {
        return Node::new(
            Value::List(items.iter().map(outline_crd_spec).collect()),
            node.span,
        );
    }
    copy_map(node, |key, value| match key {
        "properties" => Some(copy_map(value, |name, schema| {
            (name == "status").then(|| copy_map(schema, |_, _| None))
        })),
        "additionalPrinterColumns" | "caBundle" | "description" | "x-kubernetes-validations" => {
            None
        }
        _ => Some(outline_crd_spec(value)),
    })
}

fn without_bulk(node: &Node) -> Node {
    if let Some(items) = node.as_list() {
        return Node::new(
            Value::List(items.iter().map(without_bulk).collect()),
            node.span,
        );
    }
    copy_map(node, |key, value| {
        // A label may have any of those names.
        if matches!(key, "labels" | "matchLabels" | "selector") {
            return Some(value.clone());
        }
        (!BULKY_KEYS.contains(&key)).then(|| without_bulk(value))
    })
}

/// Copies a map with the values that `copy_value` returns. Anything but a map is copied whole.
fn copy_map(node: &Node, copy_value: impl Fn(&str, &Node) -> Option<Node>) -> Node {
    if node.as_map().is_none() {
        return node.clone();
    }
    // The entries are gathered first, so that the map that is kept has no spare room.
    let mut entries = Vec::with_capacity(node.entries().len());
    for entry in node.entries() {
        if let Some(value) = copy_value(&entry.key, &entry.value) {
            entries.push(Entry {
                key: entry.key.clone(),
                key_span: entry.key_span,
                value,
            });
        }
    }
    let mut map = Map::with_capacity(entries.len());
    for entry in entries {
        map.insert_entry(entry);
    }
    Node::new(Value::Map(map), node.span)
}
