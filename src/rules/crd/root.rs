//! The root of a schema, and the fields that every object has.

use super::Scope;
use super::keywords::{is_empty_collection, is_set};
use crate::finding::{At, Doubt, Findings, declare_rules};
use crdvet_base::wording::code;
use crdvet_kube::crd::Api;
use crdvet_kube::schema::{Schema, Site, Type};
use crdvet_yaml::Entry;

declare_rules! {
    /// The root of a schema is not a plain object.
    ///
    /// It has `type: object`, is not nullable, and is no map: it has no `additionalProperties`.
    ROOT_SCHEMA = Error "root-schema" in Root,
    bad "type: object\nadditionalProperties: {type: string}",
    good "type: object\nproperties:\n  spec:\n    type: object\n    additionalProperties: {type: string}";

    /// The root of a schema has a keyword that the status subresource rules out.
    ///
    /// The server validates `status` on its own, so nothing at the root may tie it to other fields.
    /// That rules out `allOf`, `anyOf`, `oneOf`, `not`, `enum`, `default`, counts of properties and most
    /// extensions. CEL rules are allowed.
    ROOT_WITH_STATUS = Error "root-with-status" in Version,
    bad "subresources: {status: {}}\nschema:\n  openAPIV3Schema:\n    type: object\n    anyOf:\n    - required: [spec]",
    good "subresources: {status: {}}\nschema:\n  openAPIV3Schema:\n    type: object\n    required: [spec]";

    /// A schema redefines `apiVersion`, `kind` or `metadata`.
    ///
    /// At the root and in embedded resources, the first two are strings and `metadata` is an object. At
    /// the root, `metadata` may restrict `name` and `generateName`, and may have nothing else, not even
    /// a description.
    METADATA_SCHEMA = Error "metadata-schema" in Root,
    bad "type: object\nproperties:\n  metadata:\n    type: object\n    properties:\n      namespace: {type: string}",
    good "type: object\nproperties:\n  metadata:\n    type: object\n    properties:\n      name: {type: string, maxLength: 20}";
}

/// Keywords that the root may have beside the status subresource.
const HARMLESS_TO_STATUS: &str = "description type format title maximum exclusiveMaximum minimum exclusiveMinimum maxLength \
    minLength pattern maxItems minItems uniqueItems multipleOf required items properties externalDocs example \
    x-kubernetes-preserve-unknown-fields x-kubernetes-validations";

fn set_keywords<'a>(schema: &Schema<'a>, api: Api) -> impl Iterator<Item = &'a Entry> {
    schema
        .node
        .entries()
        .iter()
        .filter(move |entry| api.is_schema_keyword(&entry.key) && is_set(&entry.key, &entry.value))
}

pub fn check_keywords(root: &Schema<'_>, scope: Scope, out: &mut Findings) {
    if (scope.structural || scope.has_status) && !matches!(root.ty, Type::Unset | Type::Object) {
        out.add(
            &ROOT_SCHEMA,
            At::field(root.node, "type"),
            "the root schema is not an object",
        )
        .help("write `type: object`, and describe the value under `properties.spec`");
    }
    for Entry { key, value, .. } in set_keywords(root, scope.api) {
        if key == "nullable" {
            out.add(&ROOT_SCHEMA, value, "the root schema is nullable")
                .help("remove `nullable`")
                .marker("remove `// +nullable`");
        } else if key == "additionalProperties" && scope.structural {
            out.add(&ROOT_SCHEMA, At::key(value), "the root schema has `additionalProperties`").help(
                "remove it; to keep unknown fields, write `x-kubernetes-preserve-unknown-fields: true`",
            );
        } else if scope.has_status
            && !HARMLESS_TO_STATUS
                .split_whitespace()
                .any(|harmless| harmless == key)
        {
            out.add(
                &ROOT_WITH_STATUS,
                At::key(value),
                format!("with the status subresource, the root schema cannot have `{key}`"),
            )
            .help("move it under `spec`, or write it as a CEL rule")
            .marker("move the marker to the spec's type, or use `// +kubebuilder:validation:XValidation`");
        }
    }
}

pub fn check_meta_fields(site: &Site<'_, '_>, api: Api, out: &mut Findings) {
    if !site.is_resource() {
        return;
    }
    for (name, ty, type_name) in [
        ("apiVersion", Type::String, "string"),
        ("kind", Type::String, "string"),
        ("metadata", Type::Object, "object"),
    ] {
        if let Some(field) = site.schema.property(name).filter(|field| field.ty != ty) {
            out.add(
                &METADATA_SCHEMA,
                At::field(field.node, "type"),
                format!("a resource's `{name}` must be {}", ty.described()),
            )
            .help(format!("write `type: {type_name}`"));
            out.doubt_absence(field.node, "type", Doubt::Missing);
        }
    }
    if let Some(metadata) = site.schema.property("metadata").filter(|_| site.is_root()) {
        check_root_metadata(metadata, api, out);
    }
}

fn check_root_metadata(metadata: &Schema<'_>, api: Api, out: &mut Findings) {
    const MARKER: &str = "embed `metav1.ObjectMeta` with no markers on it";
    let mut others = metadata
        .properties
        .iter()
        .filter(|(name, _)| !matches!(*name, "name" | "generateName"));
    if let Some((name, field)) = others.next() {
        let more = match others.count() {
            0 => String::new(),
            count => format!(" and {count} more"),
        };
        out.add(
            &METADATA_SCHEMA,
            At::key(field.node),
            format!(
                "`metadata` may describe only `name` and `generateName`, and has {}{more}",
                code(name)
            ),
        )
        .help("remove the others; the server knows the fields of `metadata`")
        .marker(MARKER);
    }
    for Entry { key, value, .. } in set_keywords(metadata, api) {
        let is_left_out = match &**key {
            // The last two have no place in the server's structural form of a schema.
            "type" | "properties" | "default" | "example" | "externalDocs" => true,
            "enum" | "allOf" | "anyOf" | "oneOf" | "definitions" | "patternProperties" => {
                is_empty_collection(value)
            }
            "items" => metadata.items.is_none(),
            _ => false,
        };
        if !is_left_out {
            out.add(
                &METADATA_SCHEMA,
                At::key(value),
                format!("the root's `metadata` cannot have `{key}`"),
            )
            .help("remove it, and keep only `type: object`")
            .marker(MARKER);
        }
    }
}
