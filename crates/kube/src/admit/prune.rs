//! Removes the fields that a schema does not name, as `PruneWithOptions` in apiextensions-apiserver
//! does.

use super::{Violation, ViolationKind, Violations};
use crate::schema::{META_FIELDS, Schema, is_meta_field};
use crdvet_base::wording::{closest, did_you_mean, is_sure_typo};
use crdvet_yaml::{Map, Node, Pointer, Step, Value};

/// Removes the unknown fields from the value, and returns a violation for each.
///
/// `is_resource` says that the value is a whole Kubernetes object, which keeps `apiVersion`, `kind`
/// and `metadata` whatever its schema says.
pub fn prune(value: &mut Node, schema: &Schema<'_>, is_resource: bool) -> Vec<Violation> {
    let mut pruner = Pruner {
        path: Pointer::default(),
        removed: Violations::default(),
    };
    let exemptions = Exemptions {
        meta_fields: is_resource,
        unknown_fields: false,
    };
    pruner.prune(value, Some(schema), exemptions);
    pruner.removed.finish()
}

/// The fields that an object keeps although its schema does not name them.
#[derive(Clone, Copy, Default)]
struct Exemptions {
    /// It keeps `apiVersion`, `kind` and `metadata`, because it is a resource.
    meta_fields: bool,
    /// It keeps every field, because of `x-kubernetes-preserve-unknown-fields`.
    unknown_fields: bool,
}

struct Pruner {
    /// The path of the value that is being pruned.
    path: Pointer,
    removed: Violations,
}

impl Pruner {
    /// Prunes a value under its schema. An object without a schema has no known fields.
    fn prune(&mut self, value: &mut Node, schema: Option<&Schema<'_>>, mut exemptions: Exemptions) {
        if let Some(schema) = schema {
            exemptions.meta_fields |= schema.embedded_resource;
            exemptions.unknown_fields |= schema.preserve_unknown_fields;
        }
        match &mut value.value {
            Value::Map(fields) => self.prune_object(fields, schema, exemptions),
            Value::List(items) => {
                let item_schema = schema.and_then(|schema| schema.items.as_deref());
                // A list that preserves unknown fields passes that on to its items. An object does
                // not pass it on to its fields.
                let item_exemptions = Exemptions {
                    meta_fields: false,
                    ..exemptions
                };
                for (index, item) in items.iter_mut().enumerate() {
                    self.path.push(index);
                    self.prune(item, item_schema, item_exemptions);
                    self.path.pop();
                }
            }
            _ => {}
        }
    }

    fn prune_object(
        &mut self,
        fields: &mut Map,
        schema: Option<&Schema<'_>>,
        exemptions: Exemptions,
    ) {
        fields.retain(|key, value| {
            if exemptions.meta_fields && is_meta_field(key) {
                return true;
            }
            let field_schema = schema.and_then(|schema| schema.child(key));
            let is_known = field_schema.is_some() || schema.is_some_and(Schema::has_additional);
            if is_known {
                if matches!(value.value, Value::Map(_) | Value::List(_)) {
                    self.path.push(key);
                    self.prune(value, field_schema, Exemptions::default());
                    self.path.pop();
                }
                return true;
            }
            if exemptions.unknown_fields {
                return true;
            }
            if !self.removed.has_overflowed() {
                let path = self.path.join(key);
                self.removed
                    .add(unknown_field(&path, key, schema, exemptions.meta_fields));
            }
            false
        });
    }
}

/// Builds the violation for the unknown field `key`, whose path is `path`, in an object with the
/// given schema.
fn unknown_field(
    path: &Pointer,
    key: &str,
    schema: Option<&Schema<'_>>,
    is_resource: bool,
) -> Violation {
    let implied_names: &[&str] = if is_resource { &META_FIELDS } else { &[] };
    let known_names = || {
        let property_names = schema.into_iter().flat_map(Schema::property_names);
        property_names.chain(implied_names.iter().copied())
    };
    let suggestion = closest(key, known_names());
    let help = match suggestion {
        Some(name) => did_you_mean(key, name).sure_if(is_sure_typo(key, name, known_names())),
        None if is_field_of_empty_object_meta(path, schema) => {
            "add it to the `properties` of this `metadata`; controller-gen does so with `crd:generateEmbeddedObjectMeta=true`".into()
        }
        None => "remove it, or add it to the schema's `properties`".into(),
    };
    Violation {
        help: Some(help),
        keyword: schema.map(|schema| schema.node.id()),
        suggestion: suggestion.map(Into::into),
        ..Violation::new(ViolationKind::UnknownField, path, "is not in the schema")
    }
}

/// Whether the field is one that controller-gen left out of an embedded `ObjectMeta`.
///
/// By default, controller-gen gives such a `metadata` no properties. With an option, it adds the
/// five named here.
fn is_field_of_empty_object_meta(path: &Pointer, schema: Option<&Schema<'_>>) -> bool {
    let [.., Step::Key(parent), Step::Key(key)] = path.steps() else {
        return false;
    };
    parent == "metadata"
        && matches!(
            &**key,
            "name" | "namespace" | "labels" | "annotations" | "finalizers"
        )
        && schema.is_some_and(|schema| schema.properties.is_empty())
}
