//! The `x-kubernetes-*` extensions of objects and scalars. Those of lists are in `lists`.

use super::SchemaContext;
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

/// Returns the `apiVersion`, `kind` or `metadata` of a resource, if the site is that field or lies
/// inside it.
pub fn enclosing_meta_field<'s, 'a>(site: &'s Site<'s, 'a>) -> Option<&'s Site<'s, 'a>> {
    site.ancestry().find(|field| {
        matches!(field.role, Role::Property(name) if is_meta_field(name))
            && field.parent.is_some_and(Site::is_resource)
    })
}

/// Checks what the server demands of the extensions in any schema, structural or not. Mirrors their
/// part of `ValidateCustomResourceDefinitionOpenAPISchema`.
pub fn check_values(site: &Site<'_, '_>, context: SchemaContext, out: &mut Findings) {
    if context.is_in_structural_branch(site) {
        return;
    }
    let schema = site.schema;
    if let Some(value) = schema.node.get(PRESERVE)
        && value.as_bool() == Some(false)
    {
        let message = format!("`{PRESERVE}` cannot be false");
        out.add(&PRESERVE_UNKNOWN_EXTENSION, value, message)
            .help("remove it; unknown fields are pruned without it");
    }
    if schema.embedded_resource && enclosing_meta_field(site).is_some() {
        let message = format!(
            "{} is an embedded resource inside a resource's metadata",
            site.name()
        );
        out.add(
            &EMBEDDED_RESOURCE,
            At::field(schema.node, EMBEDDED),
            message,
        )
        .help(format!("remove `{EMBEDDED}`"))
        .marker("remove `// +kubebuilder:validation:EmbeddedResource`");
    }
    if let Some(map_type) = schema.map_type {
        check_map_type(site, map_type, out);
    }
}

fn check_map_type(site: &Site<'_, '_>, map_type: &str, out: &mut Findings) {
    let schema = site.schema;
    let at = At::field(schema.node, "x-kubernetes-map-type");
    if schema.ty != Type::Object {
        let message = format!(
            "{} has `x-kubernetes-map-type`, but is not an object",
            site.name()
        );
        out.add(&MAP_TYPE, at, message)
            .help("remove it, or write `type: object`; a list has `x-kubernetes-list-type`")
            .marker("remove `// +mapType` or `// +structType`; a slice takes `// +listType`")
            .because(At::field(schema.node, "type"));
    } else if !matches!(map_type, "atomic" | "granular") {
        let message = format!("{} is not a map type", code(map_type));
        out.add(&MAP_TYPE, at, message)
            .help("write `atomic` or `granular`")
            .marker("write `// +mapType=atomic` or `granular`");
    }
}

/// Checks what a structural schema demands of the extensions. Mirrors `validateExtensions`, and
/// their part of `validateStructuralInvariants`.
pub fn check_structure(site: &Site<'_, '_>, out: &mut Findings) {
    let schema = site.schema;
    if schema.int_or_string && schema.preserve_unknown_fields {
        let message = format!(
            "{} is an int-or-string, which has no fields to preserve",
            site.name()
        );
        out.add(
            &PRESERVE_UNKNOWN_EXTENSION,
            At::field(schema.node, PRESERVE),
            message,
        )
        .help(format!("remove `{PRESERVE}`"))
        .marker("remove `// +kubebuilder:pruning:PreserveUnknownFields`");
    }
    if schema.embedded_resource {
        check_embedded_resource(site, out);
    }
}

fn check_embedded_resource(site: &Site<'_, '_>, out: &mut Findings) {
    let schema = site.schema;
    if schema.int_or_string {
        let help = "keep one of the two extensions";
        report_embedded(site, EMBEDDED, "is also an int-or-string", help, out);
    } else if schema.ty != Type::Object {
        let help = "write `type: object`";
        report_embedded(site, "type", "is not an object", help, out);
    } else if schema.has_additional() {
        let problem = "has `additionalProperties`";
        let help = format!("write `{PRESERVE}: true` instead");
        report_embedded(site, "additionalProperties", problem, &help, out);
    } else if schema.properties.is_empty() && !schema.preserve_unknown_fields {
        let problem = "has no `properties`, so all of it would be pruned";
        let help = format!("add `properties`, or `{PRESERVE}: true`");
        report_embedded(site, "properties", problem, &help, out);
    }
}

fn report_embedded(
    site: &Site<'_, '_>,
    keyword: &str,
    problem: &str,
    help: &str,
    out: &mut Findings,
) {
    let node = site.schema.node;
    let message = format!("the embedded resource {} {problem}", site.name());
    let finding = out.add(&EMBEDDED_RESOURCE, At::field(node, keyword), message);
    finding
        .help(help)
        .marker("use `runtime.RawExtension` with `// +kubebuilder:pruning:PreserveUnknownFields`");
    // If that extension is misspelt or is no boolean, the finding about it is the one to show.
    if node.get(PRESERVE).and_then(Node::as_bool).is_none() {
        finding.because(At::field(node, PRESERVE));
    }
}
