//! The root of a schema, and the schemas of a resource's `apiVersion`, `kind` and `metadata`.

use super::SchemaContext;
use super::keywords::{is_empty_collection, is_set};
use crate::finding::{At, Doubt, Findings, declare_rules};
use crdvet_base::wording::code;
use crdvet_kube::crd::Api;
use crdvet_kube::schema::{Schema, Site, Type};
use crdvet_yaml::{Entry, Node};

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

/// The keywords that the root may have when the status subresource is enabled, as in
/// `allowedAtRootSchema`.
const ALLOWED_WITH_STATUS: &[&str] = &[
    "description",
    "type",
    "format",
    "title",
    "maximum",
    "exclusiveMaximum",
    "minimum",
    "exclusiveMinimum",
    "maxLength",
    "minLength",
    "pattern",
    "maxItems",
    "minItems",
    "uniqueItems",
    "multipleOf",
    "required",
    "items",
    "properties",
    "externalDocs",
    "example",
    "x-kubernetes-preserve-unknown-fields",
    "x-kubernetes-validations",
];

/// Returns the entries of a schema that the server decodes and sees as set.
fn keywords_in_use<'a>(schema: &Schema<'a>, api: Api) -> impl Iterator<Item = &'a Entry> {
    let entries = schema.node.entries().iter();
    entries
        .filter(move |entry| api.is_schema_keyword(&entry.key) && is_set(&entry.key, &entry.value))
}

/// Checks the keywords of the root schema. Mirrors `validateCustomResourceDefinitionValidation`,
/// and the root's part of `validateStructuralInvariants`.
pub fn check_keywords(site: &Site<'_, '_>, context: SchemaContext, out: &mut Findings) {
    if !site.is_root() {
        return;
    }
    let root = site.schema;
    let must_be_object = context.must_be_structural || context.has_status;
    if must_be_object && !matches!(root.ty, Type::Unset | Type::Object) {
        let message = "the root schema is not an object";
        out.add(&ROOT_SCHEMA, At::field(root.node, "type"), message)
            .help("write `type: object`, and describe the value under `properties.spec`");
    }
    for Entry { key, value, .. } in keywords_in_use(root, context.api) {
        if key == "nullable" {
            out.add(&ROOT_SCHEMA, value, "the root schema is nullable")
                .help("remove `nullable`")
                .marker("remove `// +nullable`");
        } else if key == "additionalProperties" && context.must_be_structural {
            let message = "the root schema has `additionalProperties`";
            let help = "remove it; to keep unknown fields, \
                write `x-kubernetes-preserve-unknown-fields: true`";
            out.add(&ROOT_SCHEMA, At::key(value), message).help(help);
        } else if context.has_status && !ALLOWED_WITH_STATUS.contains(&key.as_str()) {
            let message =
                format!("with the status subresource, the root schema cannot have `{key}`");
            let marker = "move the marker to the spec's type, or use `// +kubebuilder:validation:XValidation`";
            out.add(&ROOT_WITH_STATUS, At::key(value), message)
                .help("move it under `spec`, or write it as a CEL rule")
                .marker(marker);
        }
    }
}

/// Checks the schemas of `apiVersion`, `kind` and `metadata`, at the root or in an embedded
/// resource. Mirrors `validateStructuralMetadataInvariants`.
pub fn check_meta_fields(site: &Site<'_, '_>, api: Api, out: &mut Findings) {
    if !site.is_resource() {
        return;
    }
    check_meta_field_type(site.schema, "apiVersion", "string", out);
    check_meta_field_type(site.schema, "kind", "string", out);
    check_meta_field_type(site.schema, "metadata", "object", out);
    if site.is_root()
        && let Some(metadata) = site.schema.property("metadata")
    {
        check_metadata_properties(metadata, out);
        check_metadata_keywords(metadata, api, out);
    }
}

fn check_meta_field_type(resource: &Schema<'_>, name: &str, type_name: &str, out: &mut Findings) {
    let Some(field) = resource.property(name) else {
        return;
    };
    let expected = Type::named(type_name);
    if field.ty != expected {
        let message = format!("a resource's `{name}` must be {}", expected.described());
        out.add(&METADATA_SCHEMA, At::field(field.node, "type"), message)
            .help(format!("write `type: {type_name}`"));
        out.doubt_absence(field.node, "type", Doubt::Missing);
    }
}

const METADATA_MARKER: &str = "embed `metav1.ObjectMeta` with no markers on it";

fn check_metadata_properties(metadata: &Schema<'_>, out: &mut Findings) {
    let mut forbidden = metadata
        .properties
        .iter()
        .filter(|(name, _)| !matches!(*name, "name" | "generateName"));
    let Some((first_name, first_field)) = forbidden.next() else {
        return;
    };
    let mut message = format!(
        "`metadata` may describe only `name` and `generateName`, and has {}",
        code(first_name)
    );
    let others = forbidden.count();
    if others > 0 {
        message += &format!(" and {others} more");
    }
    out.add(&METADATA_SCHEMA, At::key(first_field.node), message)
        .help("remove the others; the server knows the fields of `metadata`")
        .marker(METADATA_MARKER);
}

fn check_metadata_keywords(metadata: &Schema<'_>, api: Api, out: &mut Findings) {
    for Entry { key, value, .. } in keywords_in_use(metadata, api) {
        if is_allowed_in_metadata(metadata, key, value) {
            continue;
        }
        let message = format!("the root's `metadata` cannot have `{key}`");
        out.add(&METADATA_SCHEMA, At::key(value), message)
            .help("remove it, and keep only `type: object`")
            .marker(METADATA_MARKER);
    }
}

fn is_allowed_in_metadata(metadata: &Schema<'_>, keyword: &str, value: &Node) -> bool {
    match keyword {
        "type" | "properties" | "default" => true,
        // The server's structural form of a schema has no place for these, so it never sees them
        // here.
        "example" | "externalDocs" => true,
        "enum" | "allOf" | "anyOf" | "oneOf" | "definitions" | "patternProperties" => {
            is_empty_collection(value)
        }
        "items" => metadata.items.is_none(),
        _ => false,
    }
}
