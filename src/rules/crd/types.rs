//! Every field needs a type that Kubernetes has.

use super::Scope;
use crate::finding::{At, Doubt, Findings, Severity, declare_rules};
use crdvet_base::wording::{closest, code, one_of, suggest_or};
use crdvet_kube::crd::Api;
use crdvet_kube::schema::{Role, Schema, Site, Type};
use crdvet_yaml::Node;

declare_rules! {
    /// A schema has no `type`.
    ///
    /// In a structural schema, the root, each field and each list's items have a type, unless they
    /// set `x-kubernetes-int-or-string` or `x-kubernetes-preserve-unknown-fields`.
    TYPE_REQUIRED = Error "type-required" in Field,
    bad "properties:\n  size: {type: integer}",
    good "type: object\nproperties:\n  size: {type: integer}";

    /// A schema's `type` is not one of Kubernetes' six.
    ///
    /// They are `array`, `boolean`, `integer`, `number`, `object` and `string`. v1beta1 accepts any name
    /// but `null` and then rejects every value, so there this is a warning.
    UNKNOWN_TYPE = Error "unknown-type" in Field,
    bad "type: int",
    good "type: integer";

    /// An array has no `items`.
    ///
    /// A structural schema says what every list holds.
    ARRAY_NEEDS_ITEMS = Error "array-needs-items" in Field,
    bad "type: array",
    good "type: array\nitems: {type: string}";

    /// A property's name reads as a boolean.
    ///
    /// In YAML 1.1, unquoted `y`, `n`, `on`, `off`, `yes` and `no` are booleans, even as keys. The
    /// property ends up named `true` or `false`.
    BOOLEAN_KEY = Warning "boolean-key" in Field,
    bad "type: object\nproperties:\n  on: {type: string}",
    good "type: object\nproperties:\n  \"on\": {type: string}";
}

pub fn check_name(site: &Site<'_, '_>, scope: Scope, out: &mut Findings) {
    let schema = site.schema;
    // The key's span is shorter than the key only if YAML rewrote it.
    for entry in schema
        .node
        .entries_of("properties")
        .iter()
        .filter(|entry| matches!(&*entry.key, "true" | "false"))
    {
        if entry
            .key_span
            .is_some_and(|span| span.range().len() < entry.key.len())
        {
            out.add(
                &BOOLEAN_KEY,
                At::key(&entry.value),
                format!(
                    "YAML reads this name as a boolean, so the property is named `{}`",
                    entry.key
                ),
            )
            .help("put the name in quotes");
        }
    }
    if schema.ty != Type::Invalid || site.combinator.is_some() && scope.structural {
        return;
    }
    let Some(written) = schema
        .keyword("type")
        .filter(|written| written.as_str().is_some())
    else {
        return;
    };
    let name = written.text();
    let meant = match &*name.to_lowercase() {
        "int" | "int32" | "int64" | "long" | "uint" => Some("integer"),
        "bool" => Some("boolean"),
        "float" | "double" | "float64" => Some("number"),
        "list" => Some("array"),
        "map" | "dict" => Some("object"),
        "str" | "text" => Some("string"),
        _ => closest(name, Type::NAMES),
    };
    let is_rejected = scope.api == Api::V1 || name == "null";
    out.add(
        &UNKNOWN_TYPE,
        written,
        format!("{} has the unknown type {}", site.name(), code(name)),
    )
    .severity(if is_rejected {
        Severity::Error
    } else {
        Severity::Warning
    })
    .help(match meant {
        _ if name == "null" => "give the field its type, and add `nullable: true`".into(),
        _ => suggest_or(name, meant, format!("write {}", one_of(Type::NAMES))),
    })
    .marker(format!(
        "write `// +kubebuilder:validation:Type={}`",
        meant.unwrap_or("string")
    ));
    if is_rejected {
        out.doubt(written, Doubt::Invalid);
    }
}

pub fn check_structure(site: &Site<'_, '_>, out: &mut Findings) {
    let schema = site.schema;
    if schema.ty == Type::Array && schema.items.is_none() {
        out.add(
            &ARRAY_NEEDS_ITEMS,
            At::field(schema.node, "items"),
            format!("{} is an array with no `items`", site.name()),
        )
        .help(match schema.node.get("items").and_then(Node::as_str) {
            Some(name) => format!(
                "`items` is a schema: write {}",
                code(format!("items: {{type: {name}}}"))
            ),
            None => "add `items`, for example `items: {type: string}`".to_owned(),
        })
        .marker("use a slice, or remove `// +kubebuilder:validation:Type=array`");
    }
    if schema.ty == Type::Unset && !schema.int_or_string && !schema.preserve_unknown_fields {
        let at = At::field(schema.node, "type");
        let finding = out.add(&TYPE_REQUIRED, at, format!("{} has no `type`", site.name()));
        if let Some(likely) = likely_type(site) {
            finding
                .help(format!("add `type: {likely}`"))
                .marker(format!("add `// +kubebuilder:validation:Type={likely}`"));
        } else if is_int_or_string(schema) {
            finding
                .help("add `x-kubernetes-int-or-string: true`")
                .marker("add `// +kubebuilder:validation:XIntOrString`");
        } else {
            finding
                .help("add `type`, or `x-kubernetes-preserve-unknown-fields: true` to accept any value")
                .marker("add `// +kubebuilder:pruning:PreserveUnknownFields`");
        }
        for excuse in [
            "x-kubernetes-int-or-string",
            "x-kubernetes-preserve-unknown-fields",
            "$ref",
        ] {
            finding.because(At::field(schema.node, excuse));
        }
        // Other rules need not say again that it lacks a type.
        out.doubt_absence(schema.node, "type", Doubt::Missing);
    }
}

fn is_int_or_string(schema: &Schema<'_>) -> bool {
    let offers = |ty| {
        schema
            .any_of
            .iter()
            .chain(&schema.one_of)
            .any(|branch| branch.ty == ty)
    };
    offers(Type::Integer) && offers(Type::String)
}

fn likely_type(site: &Site<'_, '_>) -> Option<&'static str> {
    let schema = site.schema;
    let is_object =
        !schema.properties.is_empty() || schema.has_additional() || schema.map_type.is_some();
    if site.is_resource() || is_object || site.role == Role::Property("metadata") {
        Some("object")
    } else if schema.items.is_some() || schema.list_type.is_some() {
        Some("array")
    } else if !schema.pattern.is_empty()
        || schema.enum_values.first().and_then(Node::as_str).is_some()
    {
        Some("string")
    } else {
        None
    }
}
