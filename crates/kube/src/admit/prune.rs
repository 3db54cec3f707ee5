//! Removes the fields that a schema does not name.

use super::{Violation, ViolationKind, Violations};
use crate::schema::{Schema, is_meta_field};
use crdvet_base::wording::{closest, did_you_mean};
use crdvet_yaml::{Node, Pointer, Step, Value};

/// Returns what was removed. A resource keeps `apiVersion`, `kind` and `metadata` whatever its schema says.
pub fn prune(value: &mut Node, schema: &Schema<'_>, is_resource: bool) -> Vec<Violation> {
    let mut pruner = Pruner {
        path: Pointer::default(),
        removed: Violations::default(),
    };
    pruner.prune(value, Some(schema), is_resource, false);
    pruner.removed.finish()
}

struct Pruner {
    path: Pointer,
    removed: Violations,
}

impl Pruner {
    /// A list that preserves unknown fields passes that on to its items. An object does not to its fields.
    fn prune(
        &mut self,
        value: &mut Node,
        schema: Option<&Schema<'_>>,
        is_resource: bool,
        inherits_preserving: bool,
    ) {
        let preserves =
            inherits_preserving || schema.is_some_and(|schema| schema.preserve_unknown_fields);
        let is_resource = is_resource || schema.is_some_and(|schema| schema.embedded_resource);
        match &mut value.value {
            Value::Map(map) => map.retain(|key, child| {
                if is_resource && is_meta_field(key) {
                    return true;
                }
                let field = schema.and_then(|schema| schema.child(key));
                let is_known = field.is_some() || schema.is_some_and(Schema::has_additional);
                if is_known && matches!(child.value, Value::Map(_) | Value::List(_)) {
                    self.path.push(key);
                    self.prune(child, field, false, false);
                    self.path.pop();
                } else if !is_known && !preserves && !self.removed.has_overflowed() {
                    self.removed
                        .add(unknown(&self.path.join(key), key, schema, is_resource));
                }
                is_known || preserves
            }),
            Value::List(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    self.path.push(index);
                    self.prune(
                        item,
                        schema.and_then(|schema| schema.items.as_deref()),
                        false,
                        preserves,
                    );
                    self.path.pop();
                }
            }
            _ => {}
        }
    }
}

/// By default, controller-gen gives an embedded `ObjectMeta` no properties. These are the ones it can add.
fn is_lost_object_meta(path: &Pointer, schema: Option<&Schema<'_>>) -> bool {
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

fn unknown(path: &Pointer, key: &str, schema: Option<&Schema<'_>>, is_resource: bool) -> Violation {
    let violation = Violation::new(ViolationKind::UnknownField, path, "is not in the schema");
    let implied = ["apiVersion", "kind", "metadata"]
        .into_iter()
        .filter(|_| is_resource);
    let suggestion = closest(
        key,
        schema
            .into_iter()
            .flat_map(Schema::property_names)
            .chain(implied),
    );
    let violation = match suggestion {
        Some(name) => violation.help(did_you_mean(key, name)),
        None if is_lost_object_meta(path, schema) => violation.help(
            "add it to the `properties` of this `metadata`; controller-gen does so with `crd:generateEmbeddedObjectMeta=true`",
        ),
        None => violation.help("remove it, or add it to the schema's `properties`"),
    };
    Violation {
        keyword: schema.map(|schema| schema.node.id()),
        suggestion: suggestion.map(Into::into),
        ..violation
    }
}
