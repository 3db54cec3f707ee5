//! Checks `apiVersion`, `kind` and `metadata`, which the server validates whatever a schema says.
//!
//! This mirrors `ValidateObjectMetaAccessor` in apimachinery, and apiextensions-apiserver's
//! `objectmeta` package for embedded resources. Unless a function says otherwise, its `path` is the
//! path of `metadata`.

use std::collections::HashSet;

use super::{Violation, ViolationKind, Violations, walk};
use crate::schema::Schema;
use crate::schema::meta::{DecodeError, DecodeErrorKind, MetaSchema};
use crdvet_base::kube::limits::ANNOTATION_BYTES;
use crdvet_base::names::{self, NameCheck};
use crdvet_base::wording::code;
use crdvet_yaml::{Node, Pointer, Value};

/// The fields of Go's `ObjectMeta`.
const OBJECT_META_FIELDS: [&str; 15] = [
    "annotations",
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "finalizers",
    "generateName",
    "generation",
    "labels",
    "managedFields",
    "name",
    "namespace",
    "ownerReferences",
    "resourceVersion",
    "selfLink",
    "uid",
];

const MALFORMED_API_VERSION: &str = "it is neither `version` nor `group/version`";

/// Checks the `metadata` of a custom resource that is created, or that replaces `old`.
pub(super) fn check_resource(
    resource: &Node,
    old: Option<&Node>,
    namespaced: bool,
) -> Vec<Violation> {
    let root = Pointer::default();
    let Some(metadata) = resource.field("metadata") else {
        return vec![
            missing_required_field(&root, "metadata").help("add `metadata: {name: example}`"),
        ];
    };
    let path = root.join("metadata");
    let mut violations = check_shape(metadata, &path);
    if metadata.as_map().is_some()
        && is_unset(metadata, "name")
        && is_unset(metadata, "generateName")
    {
        violations.push(missing_required_field(&path, "name").help("add `name` or `generateName`"));
    }
    // An update cannot change the name, so the server only needs it to fit in a URL.
    let name_rule = if old.is_some() {
        names::path_segment
    } else {
        names::dns_subdomain
    };
    violations.extend(check_names(metadata, &path, name_rule));
    if namespaced && let Some(violation) = check_namespace(metadata, &path) {
        violations.push(violation);
    }
    violations.extend(check_contents(metadata, &path));
    if let Some(old_metadata) = old.and_then(|old| old.field("metadata")) {
        violations.extend(check_update(metadata, old_metadata, &path));
    }
    violations
}

/// Whether the field is missing, null or an empty string.
fn is_unset(metadata: &Node, key: &str) -> bool {
    metadata
        .field(key)
        .is_none_or(|value| value.as_str() == Some(""))
}

/// Checks what an update may not change, as `ValidateObjectMetaAccessorUpdate` does.
fn check_update(metadata: &Node, old: &Node, path: &Pointer) -> Vec<Violation> {
    let mut violations = Violations::default();
    let uid = metadata.text_of("uid");
    let old_uid = old.text_of("uid");
    if !uid.is_empty() && !old_uid.is_empty() && uid != old_uid {
        violations.add(forbidden_change(
            &path.join("uid"),
            "differs from that of the stored object",
        ));
    }
    let is_being_deleted = old.field("deletionTimestamp").is_some();
    if is_being_deleted {
        let old_finalizers: HashSet<_> = old.items_of("finalizers").iter().collect();
        for (index, finalizer) in metadata.items_of("finalizers").iter().enumerate() {
            if !old_finalizers.contains(finalizer) {
                let finalizer_path = path.join("finalizers").join(index);
                violations.add(forbidden_change(
                    &finalizer_path,
                    "is new, but the object is being deleted",
                ));
            }
        }
    } else if metadata.field("deletionTimestamp").is_some() {
        violations.add(forbidden_change(
            &path.join("deletionTimestamp"),
            "cannot be set by an update",
        ));
    }
    violations.finish()
}

/// Drops the fields that `ObjectMeta` lacks from the `metadata` of a resource and of the resources
/// embedded in it. This mirrors `objectmeta.Coerce`.
pub(super) fn drop_unknown_fields(resource: &mut Node, schema: Option<&Schema<'_>>) {
    drop_unknown_fields_below(resource, schema, true);
}

fn drop_unknown_fields_below(value: &mut Node, schema: Option<&Schema<'_>>, is_root: bool) {
    let is_resource = is_root || schema.is_some_and(|schema| schema.embedded_resource);
    match &mut value.value {
        Value::Map(fields) => {
            for (key, child) in fields.iter_mut() {
                if is_resource
                    && key == "metadata"
                    && let Some(metadata) = child.as_map_mut()
                {
                    metadata.retain(|key, _| OBJECT_META_FIELDS.contains(&key));
                } else if let Some(field_schema) = schema.and_then(|schema| schema.child(key)) {
                    drop_unknown_fields_below(child, Some(field_schema), false);
                }
            }
        }
        Value::List(items) => {
            let item_schema = schema.and_then(|schema| schema.items.as_deref());
            for item in items {
                drop_unknown_fields_below(item, item_schema, false);
            }
        }
        _ => {}
    }
}

/// Checks that `metadata` decodes into Go's `ObjectMeta`: each field must exist there and have the
/// right type.
pub fn check_shape(metadata: &Node, path: &Pointer) -> Vec<Violation> {
    static OBJECT_META: MetaSchema = MetaSchema::new(include_str!("metadata.schema.json"));
    let errors = OBJECT_META.check(metadata);
    let mut violations = Violations::default();
    violations.add_all(
        errors
            .into_iter()
            .map(|error| decode_violation(&error, path)),
    );
    violations.finish()
}

fn decode_violation(error: &DecodeError<'_>, metadata_path: &Pointer) -> Violation {
    let mut path = metadata_path.clone();
    for step in error.pointer.steps() {
        path.push(step.clone());
    }
    let violation = match &error.kind {
        DecodeErrorKind::UnknownKey { .. } => Violation::new(
            ViolationKind::UnknownField,
            &path,
            "is not a field of `metadata`",
        ),
        DecodeErrorKind::TooLarge => Violation::new(ViolationKind::Limit, &path, error.predicate()),
        _ => Violation::new(ViolationKind::Metadata, &path, error.predicate()),
    };
    violation.help(error.help())
}

/// Checks `name` and `generateName`, if they are set. `rule` is the shape that the object's kind
/// demands of a name.
pub fn check_names(metadata: &Node, path: &Pointer, rule: fn(&str) -> NameCheck) -> Vec<Violation> {
    let mut violations = Vec::new();
    let name = metadata.text_of("name");
    if !name.is_empty()
        && let Err(reason) = rule(name)
    {
        violations.push(invalid_text(&path.join("name"), name, &reason));
    }
    let prefix = metadata.text_of("generateName");
    if !prefix.is_empty()
        && let Err(reason) = rule(&mask_trailing_dash(prefix))
    {
        violations.push(invalid_text(&path.join("generateName"), prefix, &reason));
    }
    violations
}

/// Replaces a dash at the end of a `generateName` with a letter. The dash is valid there, since
/// random letters will follow it.
fn mask_trailing_dash(prefix: &str) -> String {
    match prefix.strip_suffix('-') {
        Some(stem) if !stem.is_empty() => format!("{stem}a"),
        _ => prefix.to_owned(),
    }
}

/// Checks `namespace`, if it is set.
pub fn check_namespace(metadata: &Node, path: &Pointer) -> Option<Violation> {
    let namespace = metadata.text_of("namespace");
    if namespace.is_empty() {
        return None;
    }
    match names::dns_label(namespace) {
        Ok(()) => None,
        Err(reason) => Some(invalid_text(&path.join("namespace"), namespace, &reason)),
    }
}

/// Checks the labels, annotations, owner references and finalizers.
pub fn check_contents(metadata: &Node, path: &Pointer) -> Vec<Violation> {
    let mut violations = Violations::default();
    check_labels(metadata, path, &mut violations);
    check_annotations(metadata, path, &mut violations);
    check_owner_references(metadata, path, &mut violations);
    check_finalizers(metadata, path, &mut violations);
    violations.finish()
}

fn check_labels(metadata: &Node, path: &Pointer, violations: &mut Violations) {
    for label in metadata.entries_of("labels") {
        let key = &*label.key;
        let value = label.value.text();
        if let Err(reason) = names::qualified_name(key) {
            violations.add(invalid_key(&path.join("labels").join(key), &reason));
        } else if let Err(reason) = names::label_value(value) {
            violations.add(
                invalid_text(&path.join("labels").join(key), value, &reason)
                    .help("shorten or simplify the value, or make it an annotation"),
            );
        }
    }
}

/// Mirrors `ValidateAnnotations`, which ignores the letter case of a key. The key of a label gets
/// no such favour.
fn check_annotations(metadata: &Node, path: &Pointer, violations: &mut Violations) {
    let mut total_bytes = 0;
    for annotation in metadata.entries_of("annotations") {
        let key = &annotation.key;
        total_bytes += key.len() + annotation.value.text().len();
        if let Err(reason) = names::qualified_name(&key.to_lowercase()) {
            violations.add(invalid_key(&path.join("annotations").join(&**key), &reason));
        }
    }
    if total_bytes > ANNOTATION_BYTES {
        let predicate = format!("holds {total_bytes} bytes, and the limit is {ANNOTATION_BYTES}");
        violations.add(
            Violation::new(
                ViolationKind::Metadata,
                &path.join("annotations"),
                predicate,
            )
            .help("shorten the longest annotation"),
        );
    }
}

/// Mirrors `ValidateOwnerReferences`.
fn check_owner_references(metadata: &Node, path: &Pointer, violations: &mut Violations) {
    let mut has_controller = false;
    for (index, owner) in metadata.items_of("ownerReferences").iter().enumerate() {
        let owner_path = path.join("ownerReferences").join(index);
        for key in ["apiVersion", "kind", "name", "uid"] {
            if owner.text_of(key).is_empty() {
                violations.add(missing_field(ViolationKind::Metadata, &owner_path, key));
            }
        }
        let api_version = owner.text_of("apiVersion");
        if api_version.ends_with('/') || api_version.matches('/').count() > 1 {
            violations.add(invalid_text(
                &owner_path.join("apiVersion"),
                api_version,
                MALFORMED_API_VERSION,
            ));
        }
        if api_version == "v1" && owner.text_of("kind") == "Event" {
            let predicate = "is an Event, which cannot own anything";
            violations.add(Violation::new(
                ViolationKind::Metadata,
                &owner_path,
                predicate,
            ));
        }
        if owner.flag_of("controller") {
            if has_controller {
                let predicate = "makes a second controller, and there may be only one";
                violations.add(Violation::new(
                    ViolationKind::Metadata,
                    &owner_path.join("controller"),
                    predicate,
                ));
            }
            has_controller = true;
        }
    }
}

/// Mirrors `ValidateFinalizers`.
fn check_finalizers(metadata: &Node, path: &Pointer, violations: &mut Violations) {
    let mut orphans_dependents = false;
    let mut deletes_dependents = false;
    for (index, finalizer) in metadata.items_of("finalizers").iter().enumerate() {
        let name = finalizer.text();
        orphans_dependents |= name == "orphan";
        deletes_dependents |= name == "foregroundDeletion";
        if let Err(reason) = names::qualified_name(name) {
            violations.add(invalid_text(
                &path.join("finalizers").join(index),
                name,
                &reason,
            ));
        }
    }
    if orphans_dependents && deletes_dependents {
        let predicate = "holds both `orphan` and `foregroundDeletion`, which contradict each other";
        violations.add(
            Violation::new(ViolationKind::Metadata, &path.join("finalizers"), predicate)
                .help("keep one of them"),
        );
    }
}

/// Checks every object within the value that its schema marks with
/// `x-kubernetes-embedded-resource`.
pub fn check_embedded(value: &Node, schema: &Schema<'_>) -> Vec<Violation> {
    let mut violations = Violations::default();
    let mut path = Pointer::default();
    walk(value, schema, &mut path, &mut |node, schema, path| {
        if !schema.embedded_resource || node.as_map().is_none() || violations.has_overflowed() {
            return;
        }
        for violation in check_embedded_object(node, path) {
            violations.add(violation.against(schema, "x-kubernetes-embedded-resource"));
        }
    });
    violations.finish()
}

/// Checks one embedded resource, whose own path is `path`, as `validateEmbeddedResource` does.
pub fn check_embedded_object(object: &Node, path: &Pointer) -> Vec<Violation> {
    let mut violations = Vec::new();
    violations.extend(check_type_field(
        object,
        path,
        "apiVersion",
        check_api_version,
    ));
    violations.extend(check_type_field(object, path, "kind", names::kind));
    let Some(metadata) = object.get("metadata") else {
        return violations;
    };
    let path = path.join("metadata");
    violations.extend(check_shape(metadata, &path));
    violations.extend(check_names(metadata, &path, names::path_segment));
    violations.extend(check_namespace(metadata, &path));
    violations.extend(check_contents(metadata, &path));
    if let Some(generation) = metadata.get("generation").and_then(Node::as_i64)
        && generation < 0
    {
        violations.push(Violation::new(
            ViolationKind::Metadata,
            &path.join("generation"),
            "is negative",
        ));
    }
    violations
}

/// Checks that the `apiVersion` or `kind` of the object at `path` is a string that meets the rule.
fn check_type_field(
    object: &Node,
    path: &Pointer,
    key: &str,
    rule: fn(&str) -> NameCheck,
) -> Option<Violation> {
    let Some(value) = object.get(key) else {
        return Some(missing_required_field(path, key));
    };
    let Some(text) = value.as_str() else {
        let predicate = format!("is {}, but must be a string", value.describe());
        return Some(Violation::new(
            ViolationKind::Metadata,
            &path.join(key),
            predicate,
        ));
    };
    match rule(text) {
        Ok(()) => None,
        Err(reason) => Some(invalid_text(&path.join(key), text, &reason)),
    }
}

fn check_api_version(text: &str) -> NameCheck {
    if text.is_empty() {
        return Err("it is empty".to_owned());
    }
    if text.matches('/').count() > 1 {
        return Err(MALFORMED_API_VERSION.to_owned());
    }
    Ok(())
}

fn invalid_text(field_path: &Pointer, text: &str, reason: &str) -> Violation {
    let predicate = format!("is {}, which is not valid: {reason}", code(text));
    Violation::new(ViolationKind::Metadata, field_path, predicate)
}

fn invalid_key(entry_path: &Pointer, reason: &str) -> Violation {
    let predicate = format!("has a key that is not valid: {reason}");
    Violation::new(ViolationKind::Metadata, entry_path, predicate)
        .help("write the key like `example.com/my-key`")
}

fn forbidden_change(field_path: &Pointer, predicate: &str) -> Violation {
    Violation::new(ViolationKind::Metadata, field_path, predicate).help("remove it")
}

fn missing_required_field(object_path: &Pointer, key: &str) -> Violation {
    missing_field(ViolationKind::Required(key.into()), object_path, key)
}

fn missing_field(kind: ViolationKind, object_path: &Pointer, key: &str) -> Violation {
    Violation::new(
        kind,
        object_path,
        format!("lacks the required field `{key}`"),
    )
}
