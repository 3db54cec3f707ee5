//! An object as the server is about to store it, which is how an admission policy sees it.
//!
//! The server has decoded it, set its defaults (`fill`), run the built-in admission plugins (`pod`)
//! and prepared it for storage (`prepare`). It then encodes it again (`encode`), which drops zero
//! values and respells quantities (`quantity`).
//!
//! Between these steps, a null stands for a value that is set but that we cannot know, such as a
//! `uid`. That is safe, because decoding leaves no null of the user's in a built-in object.

mod encode;
mod fill;
mod pod;
mod prepare;
mod quantity;

use std::collections::BTreeMap;

use super::decode::server::decode;
use super::defaults::{empty_object, literal};
use super::has_value_rules;
use super::tables::{BuiltIn, Shape, Struct};
use crate::admit::{Unknowns, ViolationKind};
use crdvet_base::kube::KubeVersion;
use crdvet_cel::{Key, Map, Value};
use crdvet_yaml::{ABSENT, Node, Pointer, Step};
use encode::Encoder;
use serde_json::json;

const METADATA: Shape = Shape::Struct(Struct("meta.v1.ObjectMeta"));
/// Stands in for the five random characters that the server appends to a name.
const RANDOM_SUFFIX: &str = "bcdfg";

fn unknown() -> Node {
    crdvet_yaml::Value::Null.into()
}

/// The point in an object's life at which it is seen.
#[derive(Clone, Copy)]
pub enum Moment<'o> {
    Created,
    /// It was created earlier, and controllers may have written its status since.
    Stored,
    /// It replaces this stored object.
    Updated(&'o Node),
}

/// What it takes to turn a manifest into the object that the server has.
#[derive(Clone, Copy)]
pub struct Storage<'s> {
    pub kube: KubeVersion,
    pub moment: Moment<'s>,
    pub is_namespaced: bool,
    /// The namespace, unless it is chosen only when the manifest is applied.
    pub namespace: Option<&'s str>,
    /// The values that are filled in or decrypted later.
    pub unknowns: &'s Unknowns,
}

impl Storage<'_> {
    /// Returns an object of a built-in kind. `seen_as` is its own kind, or that kind in another
    /// version.
    pub fn built_in(&self, object: &Node, seen_as: &BuiltIn<'_>) -> Value {
        if seen_as.shape == Shape::Any {
            return self.crd(object);
        }
        let is_converted = object.text_of("apiVersion") != seen_as.api_version;
        let mut stored = self.decoded(object, seen_as.shape);
        // We have the defaults of only the stable kinds with rules, and cannot convert between
        // versions. For any other object, the encoder makes a missing field an unknown value.
        let has_known_defaults = seen_as.is_stable() && has_value_rules(seen_as) && !is_converted;
        if has_known_defaults {
            prepare::before_defaults(&mut stored, seen_as.kind);
            self.reset_status(&mut stored, object, seen_as.shape);
            fill::defaults(&mut stored, seen_as.shape, self.kube);
        } else {
            stored.remove_at(&["status"]);
        }
        prepare::for_storage(&mut stored, seen_as.kind, self);
        prepare::drop_restart_policies(&mut stored, seen_as, self.kube);
        stored.set_at(&["apiVersion"], seen_as.api_version.into());
        if let Some(metadata) = stored.at_mut(&["metadata"]) {
            self.complete_metadata(metadata, seen_as.counts_generations(self.kube));
        }
        Encoder {
            kube: self.kube,
            has_known_defaults,
        }
        .value(&stored, seen_as.shape)
    }

    /// Returns a custom resource that its CRD has pruned and defaulted already.
    pub fn custom(&self, resource: &Node, api_version: &str) -> Value {
        let mut metadata = self.decoded(
            resource.field("metadata").unwrap_or(&empty_object()),
            METADATA,
        );
        self.complete_metadata(&mut metadata, true);
        let encoder = Encoder {
            kube: self.kube,
            has_known_defaults: true,
        };

        let mut fields = BTreeMap::new();
        for entry in resource.entries() {
            fields.insert(
                Key::String(entry.key.as_str().into()),
                encode::plain(&entry.value, self.unknowns),
            );
        }
        fields.insert(Key::String("apiVersion".into()), api_version.into());
        fields.insert(
            Key::String("metadata".into()),
            encoder.value(&metadata, METADATA),
        );
        Map::new(fields).into()
    }

    /// The tables do not have the fields of a CRD, so it is taken as written, with its defaults.
    fn crd(&self, object: &Node) -> Value {
        let mut crd = object.clone();
        let kind = object.at(&["spec", "names", "kind"]).map_or("", Node::text);
        for (keys, default) in [
            (
                &["spec", "names", "singular"][..],
                json!(kind.to_lowercase()),
            ),
            (&["spec", "names", "listKind"], json!(format!("{kind}List"))),
            (&["spec", "conversion"], json!({"strategy": "None"})),
        ] {
            if crd.at(keys).is_none_or(Node::is_null) {
                crd.set_at(keys, literal(&default));
            }
        }
        crd.remove_at(&["status"]);
        match self.custom(&crd, object.text_of("apiVersion")) {
            Value::Map(map) => Map::clone(&map).with_possible_keys(vec!["status"]).into(),
            other => other,
        }
    }

    /// Decodes the value, with a null for each part that is unknown or does not decode.
    fn decoded(&self, written: &Node, shape: Shape) -> Node {
        let mut decoded = decode(written, shape, self.kube);
        for fault in &decoded.faults {
            if fault.violation.kind == ViolationKind::Type {
                make_unknown(&mut decoded.object, &fault.violation.path);
            }
        }
        if !self.unknowns.is_empty() {
            hide_unknown_values(&mut decoded.object, written, self.unknowns);
        }
        decoded.object
    }

    /// A manifest cannot set a status. A create starts with an empty one, and an update keeps the
    /// stored one.
    fn reset_status(&self, object: &mut Node, written: &Node, shape: Shape) {
        let Some((status_shape, _)) = shape
            .as_struct()
            .and_then(|kind| kind.field("status", self.kube))
        else {
            return;
        };
        let stored = match self.moment {
            Moment::Created => {
                object.remove_at(&["status"]);
                return;
            }
            Moment::Stored => written,
            Moment::Updated(old) => old,
        };
        let status = stored
            .field("status")
            .map_or_else(unknown, |status| self.decoded(status, status_shape));
        object.set_at(&["status"], status);
    }

    /// Adds what the server writes into `metadata`, and removes what it does not take from a client.
    fn complete_metadata(&self, metadata: &mut Node, counts_generations: bool) {
        let prefix = metadata.text_of("generateName");
        if !prefix.is_empty() && metadata.text_of("name").is_empty() {
            let name = format!("{prefix}{RANDOM_SUFFIX}");
            metadata.set_at(&["name"], name.as_str().into());
        }
        metadata.remove_at(&["namespace"]);
        if self.is_namespaced {
            metadata.set_at(
                &["namespace"],
                self.namespace.map_or_else(unknown, Node::from),
            );
        }
        for key in ["uid", "creationTimestamp", "managedFields"] {
            metadata.set_at(&[key], unknown());
        }

        let is_created = matches!(self.moment, Moment::Created);
        if counts_generations {
            metadata.set_at(
                &["generation"],
                if is_created { 1.into() } else { unknown() },
            );
        }
        if is_created {
            for key in [
                "deletionTimestamp",
                "deletionGracePeriodSeconds",
                "resourceVersion",
                "selfLink",
            ] {
                metadata.remove_at(&[key]);
            }
        } else {
            metadata.set_at(&["resourceVersion"], unknown());
        }
    }
}

fn make_unknown(mut node: &mut Node, path: &Pointer) {
    for step in path.steps() {
        let child = match step {
            Step::Key(key) => node.at_mut(&[key]),
            Step::Index(index) => node.items_mut().get_mut(*index),
        };
        let Some(child) = child else {
            return;
        };
        node = child;
    }
    *node = unknown();
}

/// Puts a null in `decoded` wherever `written` has an unknown value.
fn hide_unknown_values(decoded: &mut Node, written: &Node, unknowns: &Unknowns) {
    if unknowns.contains(written) {
        *decoded = unknown();
    } else if let Some(fields) = decoded.as_map_mut() {
        for (key, field) in fields.iter_mut() {
            hide_unknown_values(field, written.get(key).unwrap_or(&ABSENT), unknowns);
        }
    } else {
        for (item, written_item) in decoded.items_mut().iter_mut().zip(written.items()) {
            hide_unknown_values(item, written_item, unknowns);
        }
    }
}
