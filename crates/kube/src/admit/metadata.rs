//! `apiVersion`, `kind` and `metadata`, which the server checks whatever a schema says.

use std::collections::HashSet;

use super::{Violation, ViolationKind, Violations, walk};
use crate::schema::Schema;
use crate::schema::meta::{DecodeError, DecodeErrorKind, MetaSchema};
use crdvet_base::kube::limits::ANNOTATION_BYTES;
use crdvet_base::names::{self, NameCheck};
use crdvet_base::wording::code;
use crdvet_yaml::{Node, Pointer, Value};

/// The `metadata` of a custom resource that is created, or that replaces `old`.
pub(super) fn check_resource(
    resource: &Node,
    old: Option<&Node>,
    namespaced: bool,
) -> Vec<Violation> {
    let root = Pointer::default();
    let Some(metadata) = resource.field("metadata") else {
        let violation = missing(
            &root,
            "metadata",
            ViolationKind::Required("metadata".into()),
        );
        return vec![violation.help("add `metadata: {name: example}`")];
    };
    let path = root.join("metadata");
    let mut violations = check_shape(metadata, &path);
    let is_unset = |key| {
        metadata
            .field(key)
            .is_none_or(|name| name.as_str() == Some(""))
    };
    if metadata.as_map().is_some() && is_unset("name") && is_unset("generateName") {
        violations.push(
            missing(&path, "name", ViolationKind::Required("name".into()))
                .help("add `name` or `generateName`"),
        );
    }
    let rule = if old.is_some() {
        names::path_segment
    } else {
        names::dns_subdomain
    };
    violations.extend(check_names(metadata, &path, rule));
    violations.extend(check_namespace(metadata, &path).filter(|_| namespaced));
    violations.extend(check_contents(metadata, &path));
    if let Some(old) = old.and_then(|old| old.field("metadata")) {
        violations.extend(check_change(metadata, old, &path));
    }
    violations
}

fn check_change(metadata: &Node, old: &Node, path: &Pointer) -> Vec<Violation> {
    let mut violations = Violations::default();
    let mut reject = |path: Pointer, predicate: &str| {
        violations.add(Violation::new(ViolationKind::Metadata, &path, predicate).help("remove it"));
    };
    let uids = [metadata, old].map(|it| it.text_of("uid"));
    if !uids.contains(&"") && uids[0] != uids[1] {
        reject(path.join("uid"), "differs from that of the stored object");
    }
    if old.field("deletionTimestamp").is_some() {
        let known: HashSet<_> = old.items_of("finalizers").iter().collect();
        for (index, _) in metadata
            .items_of("finalizers")
            .iter()
            .enumerate()
            .filter(|it| !known.contains(it.1))
        {
            reject(
                path.join("finalizers").join(index),
                "is new, but the object is being deleted",
            );
        }
    } else if metadata.field("deletionTimestamp").is_some() {
        reject(path.join("deletionTimestamp"), "cannot be set by an update");
    }
    violations.finish()
}

/// Drops what `ObjectMeta` lacks from the `metadata` of a resource, and of those embedded in it.
pub(super) fn drop_unknown_fields(
    value: &mut Node,
    schema: Option<&Schema<'_>>,
    is_resource: bool,
) {
    const FIELDS: &str = "annotations creationTimestamp deletionGracePeriodSeconds deletionTimestamp finalizers \
        generateName generation labels managedFields name namespace ownerReferences resourceVersion selfLink uid";
    let is_resource = is_resource || schema.is_some_and(|schema| schema.embedded_resource);
    match &mut value.value {
        Value::Map(map) => {
            for (key, child) in map.iter_mut() {
                if let Some(metadata) = child
                    .as_map_mut()
                    .filter(|_| is_resource && key == "metadata")
                {
                    metadata.retain(|key, _| FIELDS.split(' ').any(|field| field == key));
                } else if let Some(field) = schema.and_then(|schema| schema.child(key)) {
                    drop_unknown_fields(child, Some(field), false);
                }
            }
        }
        Value::List(items) => {
            let item_schema = schema.and_then(|schema| schema.items.as_deref());
            items
                .iter_mut()
                .for_each(|item| drop_unknown_fields(item, item_schema, false));
        }
        _ => {}
    }
}

/// Whether `metadata`, found at `path`, decodes into Go's `ObjectMeta`.
pub fn check_shape(metadata: &Node, path: &Pointer) -> Vec<Violation> {
    static OBJECT_META: MetaSchema = MetaSchema::new(include_str!("metadata.schema.json"));
    let to_violation = |fault: DecodeError<'_>| {
        let path = path
            .steps()
            .iter()
            .chain(fault.pointer.steps())
            .cloned()
            .collect();
        let violation = match &fault.kind {
            DecodeErrorKind::UnknownKey { .. } => Violation::new(
                ViolationKind::UnknownField,
                &path,
                "is not a field of `metadata`",
            ),
            DecodeErrorKind::TooLarge => {
                Violation::new(ViolationKind::Limit, &path, fault.predicate())
            }
            _ => Violation::new(ViolationKind::Metadata, &path, fault.predicate()),
        };
        Violation {
            help: Some(fault.help()),
            ..violation
        }
    };
    let mut violations = Violations::default();
    violations.extend(OBJECT_META.check(metadata).into_iter().map(to_violation));
    violations.finish()
}

/// Checks `name` and `generateName` by the rule of the object's kind, if they are set.
pub fn check_names(metadata: &Node, path: &Pointer, rule: fn(&str) -> NameCheck) -> Vec<Violation> {
    let name = metadata.text_of("name");
    // A prefix may end in a dash, since random letters follow it.
    let prefix = metadata.text_of("generateName");
    let completed = prefix
        .strip_suffix('-')
        .filter(|stem| !stem.is_empty())
        .map_or(prefix.to_owned(), |stem| format!("{stem}a"));
    let written = [("name", name, name), ("generateName", prefix, &completed)]
        .into_iter()
        .filter(|(_, text, _)| !text.is_empty());
    written
        .filter_map(|(key, text, tried)| Some(invalid(&path.join(key), text, &rule(tried).err()?)))
        .collect()
}

pub fn check_namespace(metadata: &Node, path: &Pointer) -> Option<Violation> {
    let namespace =
        Some(metadata.text_of("namespace")).filter(|namespace| !namespace.is_empty())?;
    Some(invalid(
        &path.join("namespace"),
        namespace,
        &names::dns_label(namespace).err()?,
    ))
}

/// Labels, annotations, owners and finalizers.
pub fn check_contents(metadata: &Node, path: &Pointer) -> Vec<Violation> {
    let mut violations = Violations::default();
    for (field, folds_case) in [("labels", false), ("annotations", true)] {
        for entry in metadata.entries_of(field) {
            let at = || path.join(field).join(&*entry.key);
            let key = if folds_case {
                entry.key.to_lowercase()
            } else {
                entry.key.clone()
            };
            if let Err(why) = names::qualified_name(&key) {
                violations.add(
                    Violation::new(
                        ViolationKind::Metadata,
                        &at(),
                        format!("has a key that is not valid: {why}"),
                    )
                    .help("write the key like `example.com/my-key`"),
                );
            } else if let Err(why) = if field == "labels" {
                names::label_value(entry.value.text())
            } else {
                Ok(())
            } {
                violations.add(
                    invalid(&at(), entry.value.text(), &why)
                        .help("shorten or simplify the value, or make it an annotation"),
                );
            }
        }
    }
    let size: usize = metadata
        .entries_of("annotations")
        .iter()
        .map(|entry| entry.key.len() + entry.value.text().len())
        .sum();
    if size > ANNOTATION_BYTES {
        let predicate = format!("holds {size} bytes, and the limit is {ANNOTATION_BYTES}");
        violations.add(
            Violation::new(
                ViolationKind::Metadata,
                &path.join("annotations"),
                predicate,
            )
            .help("shorten the longest annotation"),
        );
    }
    check_owners(
        metadata.items_of("ownerReferences"),
        &path.join("ownerReferences"),
        &mut violations,
    );
    let finalizers = metadata.items_of("finalizers");
    for (index, finalizer) in finalizers.iter().enumerate() {
        let why = names::qualified_name(finalizer.text()).err();
        violations.extend(
            why.map(|why| invalid(&path.join("finalizers").join(index), finalizer.text(), &why)),
        );
    }
    if ["orphan", "foregroundDeletion"]
        .iter()
        .all(|name| finalizers.iter().any(|finalizer| finalizer.text() == *name))
    {
        let predicate = "holds both `orphan` and `foregroundDeletion`, which contradict each other";
        violations.add(
            Violation::new(ViolationKind::Metadata, &path.join("finalizers"), predicate)
                .help("keep one of them"),
        );
    }
    violations.finish()
}

fn check_owners(owners: &[Node], path: &Pointer, violations: &mut Violations) {
    let mut has_controller = false;
    for (index, owner) in owners.iter().enumerate() {
        let at = path.join(index);
        let empty = ["apiVersion", "kind", "name", "uid"]
            .into_iter()
            .filter(|key| owner.text_of(key).is_empty());
        violations.extend(empty.map(|key| missing(&at, key, ViolationKind::Metadata)));
        let api_version = owner.text_of("apiVersion");
        if api_version.ends_with('/') || api_version.matches('/').count() > 1 {
            violations.add(invalid(
                &at.join("apiVersion"),
                api_version,
                "it is neither `version` nor `group/version`",
            ));
        }
        if (api_version, owner.text_of("kind")) == ("v1", "Event") {
            violations.add(Violation::new(
                ViolationKind::Metadata,
                &at,
                "is an Event, which cannot own anything",
            ));
        }
        if owner.flag_of("controller") && std::mem::replace(&mut has_controller, true) {
            violations.add(Violation::new(
                ViolationKind::Metadata,
                &at.join("controller"),
                "makes a second controller, and there may be only one",
            ));
        }
    }
}

/// Checks every part of the value that its schema marks as an embedded resource.
pub fn check_embedded(value: &Node, schema: &Schema<'_>) -> Vec<Violation> {
    let mut violations = Violations::default();
    walk(
        value,
        schema,
        &mut Pointer::default(),
        &mut |object, schema, path| {
            if schema.embedded_resource && object.as_map().is_some() && !violations.has_overflowed()
            {
                let found = check_embedded_object(object, path).into_iter();
                violations.extend(
                    found.map(|violation| {
                        violation.against(schema, "x-kubernetes-embedded-resource")
                    }),
                );
            }
        },
    );
    violations.finish()
}

pub fn check_embedded_object(object: &Node, path: &Pointer) -> Vec<Violation> {
    let api_version: fn(&str) -> NameCheck = |text| match text.matches('/').count() {
        _ if text.is_empty() => Err("it is empty".to_owned()),
        0 | 1 => Ok(()),
        _ => Err("it is neither `version` nor `group/version`".to_owned()),
    };
    let mut violations = Vec::new();
    for (key, rule) in [("apiVersion", api_version), ("kind", names::kind)] {
        violations.extend(match object.get(key).map(|value| (value, value.as_str())) {
            None => Some(missing(path, key, ViolationKind::Required(key.into()))),
            Some((value, None)) => Some(Violation::new(
                ViolationKind::Metadata,
                &path.join(key),
                format!("is {}, but must be a string", value.describe()),
            )),
            Some((_, Some(text))) => rule(text)
                .err()
                .map(|why| invalid(&path.join(key), text, &why)),
        });
    }
    if let Some(metadata) = object.get("metadata") {
        let path = path.join("metadata");
        violations.extend(check_shape(metadata, &path));
        violations.extend(check_names(metadata, &path, names::path_segment));
        violations.extend(check_namespace(metadata, &path));
        violations.extend(check_contents(metadata, &path));
        if metadata
            .get("generation")
            .and_then(Node::as_i64)
            .is_some_and(i64::is_negative)
        {
            violations.push(Violation::new(
                ViolationKind::Metadata,
                &path.join("generation"),
                "is negative",
            ));
        }
    }
    violations
}

fn invalid(path: &Pointer, text: &str, why: &str) -> Violation {
    Violation::new(
        ViolationKind::Metadata,
        path,
        format!("is {}, which is not valid: {why}", code(text)),
    )
}

pub(super) fn missing(path: &Pointer, key: &str, kind: ViolationKind) -> Violation {
    Violation::new(kind, path, format!("lacks the required field `{key}`"))
}
