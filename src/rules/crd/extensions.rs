//! The `x-kubernetes-*` extensions of objects and scalars.

use crate::finding::{At, Findings, declare_rules};
use crdvet_base::wording::code;
use crdvet_kube::schema::{Role, Site, Type, is_meta_field};
use crdvet_yaml::Node;

declare_rules! {
    /// `x-kubernetes-preserve-unknown-fields` is false, or clashes with int-or-string.
    ///
    /// It is either true or left out, and a number or string has no fields to preserve.
    PRESERVE_UNKNOWN_EXTENSION = Error "preserve-unknown-extension" in Field,
    bad "type: object\nx-kubernetes-preserve-unknown-fields: false",
    good "type: object";

    /// An embedded resource is not described as one.
    ///
    /// It is an object with `properties` or `x-kubernetes-preserve-unknown-fields`, is no map, and does
    /// not appear inside another resource's `metadata`.
    EMBEDDED_RESOURCE = Error "embedded-resource" in Field,
    bad "type: object\nx-kubernetes-embedded-resource: true",
    good "type: object\nx-kubernetes-embedded-resource: true\nx-kubernetes-preserve-unknown-fields: true";

    /// `x-kubernetes-map-type` is not `atomic` or `granular`, or is not on an object.
    MAP_TYPE = Error "map-type" in Field,
    bad "type: string\nx-kubernetes-map-type: atomic",
    good "type: object\nx-kubernetes-map-type: atomic";
}

const PRESERVE: &str = "x-kubernetes-preserve-unknown-fields";
const EMBEDDED: &str = "x-kubernetes-embedded-resource";

/// The `apiVersion`, `kind` or `metadata` of a resource that this site is, or lies inside.
pub fn meta_field<'s, 'a>(site: &'s Site<'s, 'a>) -> Option<&'s Site<'s, 'a>> {
    site.ancestry().find(|field| {
        matches!(field.role, Role::Property(name) if is_meta_field(name))
            && field.parent.is_some_and(Site::is_resource)
    })
}

pub fn check_values(site: &Site<'_, '_>, out: &mut Findings) {
    let schema = site.schema;
    if let Some(value) = schema
        .node
        .get(PRESERVE)
        .filter(|value| value.as_bool() == Some(false))
    {
        out.add(
            &PRESERVE_UNKNOWN_EXTENSION,
            value,
            format!("`{PRESERVE}` cannot be false"),
        )
        .help("remove it; unknown fields are pruned without it");
    }
    if schema.embedded_resource && meta_field(site).is_some() {
        out.add(
            &EMBEDDED_RESOURCE,
            At::field(schema.node, EMBEDDED),
            format!(
                "{} is an embedded resource inside a resource's metadata",
                site.name()
            ),
        )
        .help(format!("remove `{EMBEDDED}`"))
        .marker("remove `// +kubebuilder:validation:EmbeddedResource`");
    }
    let Some(map_type) = schema.map_type else {
        return;
    };
    let at = At::field(schema.node, "x-kubernetes-map-type");
    if schema.ty != Type::Object {
        out.add(
            &MAP_TYPE,
            at,
            format!(
                "{} has `x-kubernetes-map-type`, but is not an object",
                site.name()
            ),
        )
        .help("remove it, or write `type: object`; a list has `x-kubernetes-list-type`")
        .marker("remove `// +mapType` or `// +structType`; a slice takes `// +listType`")
        .because(At::field(schema.node, "type"));
    } else if !matches!(map_type, "atomic" | "granular") {
        out.add(
            &MAP_TYPE,
            at,
            format!("{} is not a map type", code(map_type)),
        )
        .help("write `atomic` or `granular`")
        .marker("write `// +mapType=atomic` or `granular`");
    }
}

pub fn check_structure(site: &Site<'_, '_>, out: &mut Findings) {
    let schema = site.schema;
    if schema.int_or_string && schema.preserve_unknown_fields {
        out.add(
            &PRESERVE_UNKNOWN_EXTENSION,
            At::field(schema.node, PRESERVE),
            format!(
                "{} is an int-or-string, which has no fields to preserve",
                site.name()
            ),
        )
        .help(format!("remove `{PRESERVE}`"))
        .marker("remove `// +kubebuilder:pruning:PreserveUnknownFields`");
    }
    if !schema.embedded_resource {
        return;
    }
    let field = |keyword| At::field(schema.node, keyword);
    let (at, fault, help) = if schema.int_or_string {
        (
            field(EMBEDDED),
            "is also an int-or-string",
            "keep one of the two extensions".to_owned(),
        )
    } else if schema.ty != Type::Object {
        (
            field("type"),
            "is not an object",
            "write `type: object`".to_owned(),
        )
    } else if schema.has_additional() {
        (
            field("additionalProperties"),
            "has `additionalProperties`",
            format!("write `{PRESERVE}: true` instead"),
        )
    } else if schema.properties.is_empty() && !schema.preserve_unknown_fields {
        (
            field("properties"),
            "has no `properties`, so all of it would be pruned",
            format!("add `properties`, or `{PRESERVE}: true`"),
        )
    } else {
        return;
    };
    let finding = out.add(
        &EMBEDDED_RESOURCE,
        at,
        format!("the embedded resource {} {fault}", site.name()),
    );
    finding
        .help(help)
        .marker("use `runtime.RawExtension` with `// +kubebuilder:pruning:PreserveUnknownFields`");
    if schema.node.get(PRESERVE).and_then(Node::as_bool).is_none() {
        finding.because(field(PRESERVE));
    }
}
