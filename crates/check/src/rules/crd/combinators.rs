//! What the combinators `allOf`, `anyOf`, `oneOf` and `not` may hold in a structural schema.

use super::SchemaContext;
use super::keywords::{is_empty_collection, is_set};
use crate::finding::{At, Findings, declare_rules};
use crdvet_base::kube::Feature;
use crdvet_base::wording::code;
use crdvet_kube::crd::Api;
use crdvet_kube::schema::{Role, Schema, Site, Type};
use crdvet_yaml::{Entry, Node};

declare_rules! {
    /// A branch of `allOf`, `anyOf`, `oneOf` or `not` does more than restrict values.
    ///
    /// Branches may not have `type`, `description`, `title`, `default`, `nullable`,
    /// `additionalProperties`, an `x-kubernetes-*` extension or a `metadata` property. The one exception
    /// is `anyOf: [{type: integer}, {type: string}]`, in that order.
    JUNCTOR_KEYWORD = Error "junctor-keyword" in Field,
    bad "type: string\nanyOf:\n- {type: string, format: ipv4}\n- {type: string, format: ipv6}",
    good "type: string\nanyOf:\n- format: ipv4\n- format: ipv6";

    /// A branch at the root restricts a field that the schema does not declare.
    ///
    /// Pruning looks only outside `allOf`, `anyOf`, `oneOf` and `not`, so the field would be gone before
    /// the branch saw it.
    JUNCTOR_FIELD = Error "junctor-field" in Root,
    bad "type: object\nanyOf:\n- properties:\n    size: {minimum: 1}",
    good "type: object\nproperties:\n  size: {type: integer}\nanyOf:\n- properties:\n    size: {minimum: 1}";
}

/// Checks a schema inside `combinator`, which may only restrict values. Mirrors
/// `validateNestedValueValidation`.
pub fn check_branch(
    site: &Site<'_, '_>,
    combinator: &str,
    context: SchemaContext,
    out: &mut Findings,
) {
    if is_int_or_string_branch(site, context.api) {
        return;
    }
    for Entry { key, value, .. } in site.schema.node.entries() {
        if !is_forbidden_in_branch(key, value, context) || !is_set(key, value) {
            continue;
        }
        let message = format!("{} has `{key}` inside `{combinator}`", site.name());
        let help = if key == "type" {
            format!(
                "give the field one `type` outside `{combinator}`; for a number or a string, use `x-kubernetes-int-or-string: true`"
            )
        } else {
            format!("move it out of `{combinator}`, to the field itself")
        };
        out.add(&JUNCTOR_KEYWORD, At::key(value), message)
            .help(help);
    }
    if let Some(metadata) = site.schema.property("metadata") {
        let message = format!(
            "{} has a `metadata` property inside `{combinator}`",
            site.name()
        );
        out.add(&JUNCTOR_KEYWORD, At::key(metadata.node), message)
            .help("remove it, or write the restriction as a CEL rule");
    }
}

fn is_forbidden_in_branch(keyword: &str, value: &Node, context: SchemaContext) -> bool {
    match keyword {
        "type" | "description" | "title" | "default" | "nullable" => true,
        "additionalProperties" => {
            value.as_bool() != Some(false) || !context.kube.has(Feature::ClosedCombinatorBranches)
        }
        // A release without CEL rules drops them before it validates.
        "x-kubernetes-validations" if !context.kube.has(Feature::ValidationRules) => false,
        _ => {
            keyword.starts_with("x-kubernetes-")
                && context.api.is_schema_keyword(keyword)
                && !is_empty_collection(value)
        }
    }
}

/// Whether the site is a branch of `anyOf: [{type: integer}, {type: string}]`, the one place where
/// a branch may have a `type`. That `anyOf` must be directly in a field, or in the first branch of
/// the field's `allOf`. Mirrors `isIntOrStringAnyOfPattern` and `isIntOrStringAllOfPattern`.
fn is_int_or_string_branch(site: &Site<'_, '_>, api: Api) -> bool {
    if !matches!(site.role, Role::Branch("anyOf", _)) {
        return false;
    }
    let Some(parent) = site.parent else {
        return false;
    };
    let is_in_field = parent.combinator.is_none();
    let is_in_first_all_of = parent.role == Role::Branch("allOf", 0)
        && parent
            .parent
            .is_some_and(|field| field.combinator.is_none());
    if !is_in_field && !is_in_first_all_of {
        return false;
    }
    let [first, second] = parent.schema.any_of.as_slice() else {
        return false;
    };
    has_only_type(first, Type::Integer, api) && has_only_type(second, Type::String, api)
}

/// Whether the branch has this type, and no other keyword that the server keeps in a structural
/// schema.
fn has_only_type(branch: &Schema<'_>, ty: Type, api: Api) -> bool {
    let entries = branch.node.entries();
    branch.ty == ty
        && !entries
            .iter()
            .any(|entry| adds_to_type(&entry.key, &entry.value, api))
}

/// Whether the keyword makes a branch differ from one that has only a `type`.
fn adds_to_type(keyword: &str, value: &Node, api: Api) -> bool {
    match keyword {
        "type" | "example" | "externalDocs" => false,
        "enum" | "allOf" | "anyOf" | "oneOf" | "definitions" | "patternProperties" => {
            !value.is_null() && !is_empty_collection(value)
        }
        "additionalProperties" => {
            !value.is_null() && (api == Api::V1beta1 || value.as_bool() != Some(false))
        }
        _ => api.is_schema_keyword(keyword) && is_set(keyword, value),
    }
}

/// Checks that each field that a branch restricts is also declared outside the combinators. The
/// server does this only for the branches of the root schema, in `validateStructuralCompleteness`.
pub fn check_completeness(root: &Schema<'_>, out: &mut Findings) {
    for (_, branch) in root.branches() {
        check_declared(branch, root, out);
    }
}

/// Walks a schema inside a combinator alongside `declared`, the schema of the same value outside
/// it.
fn check_declared(branch: &Schema<'_>, declared: &Schema<'_>, out: &mut Findings) {
    for (role, inner) in branch.subschemas() {
        match role {
            Role::Branch(..) => check_declared(inner, declared, out),
            Role::Property(name) => match declared.property(name) {
                Some(property) => check_declared(inner, property, out),
                None => report_undeclared(
                    inner,
                    &code(name),
                    At::field(declared.node, "properties"),
                    out,
                ),
            },
            Role::Items => match &declared.items {
                Some(items) => check_declared(inner, items, out),
                None => report_undeclared(inner, "`items`", At::field(declared.node, "items"), out),
            },
            Role::Root | Role::Values => {}
        }
    }
}

fn report_undeclared(restricted: &Schema<'_>, name: &str, belongs_at: At, out: &mut Findings) {
    let message = format!("{name} is restricted in a branch, but not declared outside it");
    out.add(&JUNCTOR_FIELD, At::key(restricted.node), message)
        .related(belongs_at, "it belongs here")
        .help("declare it, with its type, outside `allOf`, `anyOf`, `oneOf` and `not` too");
}
