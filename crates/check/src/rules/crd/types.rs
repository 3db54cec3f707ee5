//! Every field needs a `type` that Kubernetes knows, and a name that YAML reads as it is written.

use super::SchemaContext;
use crate::finding::{At, Doubt, Findings, Severity, declare_rules};
use crdvet_base::wording::{Help, closest, code, is_sure_typo, one_of, suggest_or};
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

/// Checks the names of a schema's properties, and the name of its type.
pub fn check_names(site: &Site<'_, '_>, context: SchemaContext, out: &mut Findings) {
    check_boolean_keys(site.schema, out);
    if site.schema.ty == Type::Invalid && !context.is_in_structural_branch(site) {
        report_unknown_type(site, context.api, out);
    }
}

/// Reports a property such as `on` or `no`, which YAML reads as a boolean and so renames to `true`
/// or `false`.
fn check_boolean_keys(schema: &Schema<'_>, out: &mut Findings) {
    for entry in schema.node.entries_of("properties") {
        let name = entry.key.as_str();
        if !matches!(name, "true" | "false") {
            continue;
        }
        // Each of YAML's other words for a boolean is shorter than the one that it becomes.
        let was_rewritten = entry
            .key_span
            .is_some_and(|span| span.range().len() < name.len());
        if was_rewritten {
            let message =
                format!("YAML reads this name as a boolean, so the property is named `{name}`");
            out.add(&BOOLEAN_KEY, At::key(&entry.value), message)
                .help(Help {
                    text: "put the name in quotes".to_owned(),
                    ..Help::quote()
                });
        }
    }
}

fn report_unknown_type(site: &Site<'_, '_>, api: Api, out: &mut Findings) {
    let Some(written) = site.schema.keyword("type") else {
        return;
    };
    // `decoding` reports a `type` that is no string.
    let Some(name) = written.as_str() else { return };
    // v1beta1 accepts any name but `null`. See `requireValidPropertyType`.
    let is_rejected = api == Api::V1 || name == "null";
    let severity = if is_rejected {
        Severity::Error
    } else {
        Severity::Warning
    };
    let meant = meant_type(name);
    let help = if name == "null" {
        "give the field its type, and add `nullable: true`".into()
    } else {
        let is_sure = meant.is_some_and(|meant| is_sure_typo(name, meant, Type::NAMES));
        suggest_or(name, meant, format!("write {}", one_of(Type::NAMES))).sure_if(is_sure)
    };
    let marker = format!(
        "write `// +kubebuilder:validation:Type={}`",
        meant.unwrap_or("string")
    );
    let message = format!("{} has the unknown type {}", site.name(), code(name));
    out.add(&UNKNOWN_TYPE, written, message)
        .severity(severity)
        .help(help)
        .marker(marker);
    if is_rejected {
        out.doubt(written, Doubt::Invalid);
    }
}

/// Returns the type that an unknown name is a synonym or a misspelling of.
fn meant_type(name: &str) -> Option<&'static str> {
    match name.to_lowercase().as_str() {
        "int" | "int32" | "int64" | "long" | "uint" => Some("integer"),
        "bool" => Some("boolean"),
        "float" | "double" | "float64" => Some("number"),
        "list" => Some("array"),
        "map" | "dict" => Some("object"),
        "str" | "text" => Some("string"),
        _ => closest(name, Type::NAMES),
    }
}

/// Checks that a field of a structural schema has a `type`, and that an array has `items`. Mirrors
/// that part of `validateStructuralInvariants`.
pub fn check_structure(site: &Site<'_, '_>, out: &mut Findings) {
    let schema = site.schema;
    if schema.ty == Type::Array && schema.items.is_none() {
        report_missing_items(site, out);
    }
    if schema.ty == Type::Unset && !schema.int_or_string && !schema.preserve_unknown_fields {
        report_missing_type(site, out);
    }
}

fn report_missing_items(site: &Site<'_, '_>, out: &mut Findings) {
    let node = site.schema.node;
    let help = match node.get("items").and_then(Node::as_str) {
        Some(type_name) => {
            let example = code(format!("items: {{type: {type_name}}}"));
            format!("`items` is a schema: write {example}")
        }
        None => "add `items`, for example `items: {type: string}`".to_owned(),
    };
    let message = format!("{} is an array with no `items`", site.name());
    out.add(&ARRAY_NEEDS_ITEMS, At::field(node, "items"), message)
        .help(help)
        .marker("use a slice, or remove `// +kubebuilder:validation:Type=array`");
}

fn report_missing_type(site: &Site<'_, '_>, out: &mut Findings) {
    let schema = site.schema;
    let message = format!("{} has no `type`", site.name());
    let finding = out.add(&TYPE_REQUIRED, At::field(schema.node, "type"), message);
    if let Some(likely) = likely_type(site) {
        finding
            .help(format!("add `type: {likely}`"))
            .marker(format!("add `// +kubebuilder:validation:Type={likely}`"));
    } else if has_branch_of_type(schema, Type::Integer) && has_branch_of_type(schema, Type::String)
    {
        finding
            .help("add `x-kubernetes-int-or-string: true`")
            .marker("add `// +kubebuilder:validation:XIntOrString`");
    } else {
        finding
            .help("add `type`, or `x-kubernetes-preserve-unknown-fields: true` to accept any value")
            .marker("add `// +kubebuilder:pruning:PreserveUnknownFields`");
    }
    // Each of these keywords stands in for a type. If one of them is at fault, its finding is the
    // one to show.
    for keyword in [
        "x-kubernetes-int-or-string",
        "x-kubernetes-preserve-unknown-fields",
        "$ref",
    ] {
        finding.because(At::field(schema.node, keyword));
    }
    // Other rules need not say again that the field lacks a type.
    out.doubt_absence(schema.node, "type", Doubt::Missing);
}

fn has_branch_of_type(schema: &Schema<'_>, ty: Type) -> bool {
    let mut branches = schema.any_of.iter().chain(&schema.one_of);
    branches.any(|branch| branch.ty == ty)
}

/// Guesses a missing type from the schema's other keywords.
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
