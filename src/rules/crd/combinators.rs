//! What `allOf`, `anyOf`, `oneOf` and `not` may hold in a structural schema.

use super::Scope;
use super::keywords::{is_empty_collection, is_set};
use crate::finding::{At, Findings, declare_rules};
use crdvet_base::kube::Feature;
use crdvet_base::wording::code;
use crdvet_kube::crd::Api;
use crdvet_kube::schema::{Role, Schema, Site, Type};
use crdvet_yaml::Entry;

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

pub fn check_branch(site: &Site<'_, '_>, scope: Scope, out: &mut Findings) {
    let Some(combinator) = site
        .combinator
        .filter(|_| !is_int_or_string_branch(site, scope.api))
    else {
        return;
    };
    for Entry { key, value, .. } in site.schema.node.entries() {
        let is_forbidden = match &**key {
            "type" | "description" | "title" | "default" | "nullable" => true,
            "additionalProperties" => {
                value.as_bool() != Some(false) || !scope.kube.has(Feature::ClosedCombinatorBranches)
            }
            "x-kubernetes-validations" if !scope.kube.has(Feature::ValidationRules) => false,
            extension => {
                extension.starts_with("x-kubernetes-")
                    && scope.api.is_schema_keyword(extension)
                    && !is_empty_collection(value)
            }
        };
        if is_forbidden && is_set(key, value) {
            out.add(&JUNCTOR_KEYWORD, At::key(value), format!("{} has `{key}` inside `{combinator}`", site.name())).help(match &**key {
                "type" => format!("give the field one `type` outside `{combinator}`; for a number or a string, use `x-kubernetes-int-or-string: true`"),
                _ => format!("move it out of `{combinator}`, to the field itself"),
            });
        }
    }
    if let Some(metadata) = site.schema.property("metadata") {
        out.add(
            &JUNCTOR_KEYWORD,
            At::key(metadata.node),
            format!(
                "{} has a `metadata` property inside `{combinator}`",
                site.name()
            ),
        )
        .help("remove it, or write the restriction as a CEL rule");
    }
}

/// The pair may appear directly in a field, or in the first branch of the field's `allOf`.
fn is_int_or_string_branch(site: &Site<'_, '_>, api: Api) -> bool {
    let (Role::Branch("anyOf", _), Some(holder)) = (site.role, site.parent) else {
        return false;
    };
    let is_in_place = holder.combinator.is_none()
        || holder.role == Role::Branch("allOf", 0)
            && holder
                .parent
                .is_some_and(|field| field.combinator.is_none());
    let is_only = |branch: &Schema<'_>, ty| {
        let counts = |Entry { key, value, .. }: &Entry| match &**key {
            "type" | "example" | "externalDocs" => false,
            "enum" | "allOf" | "anyOf" | "oneOf" | "definitions" | "patternProperties" => {
                !value.is_null() && !is_empty_collection(value)
            }
            "additionalProperties" => {
                !value.is_null() && (api == Api::V1beta1 || value.as_bool() != Some(false))
            }
            _ => api.is_schema_keyword(key) && is_set(key, value),
        };
        branch.ty == ty && !branch.node.entries().iter().any(counts)
    };
    is_in_place
        && matches!(&holder.schema.any_of[..], [first, second] if is_only(first, Type::Integer) && is_only(second, Type::String))
}

/// The server compares only the root's branches with the declared fields.
pub fn check_completeness(root: &Schema<'_>, out: &mut Findings) {
    root.branches()
        .for_each(|(_, branch)| check_declared(branch, root, out));
}

fn check_declared(branch: &Schema<'_>, declared: &Schema<'_>, out: &mut Findings) {
    for (role, inner) in branch.subschemas() {
        let (counterpart, what, keyword) = match role {
            Role::Branch(..) => (Some(declared), String::new(), ""),
            Role::Property(name) => (declared.property(name), code(name), "properties"),
            Role::Items => (declared.items.as_deref(), "`items`".to_owned(), "items"),
            Role::Root | Role::Values => continue,
        };
        if let Some(counterpart) = counterpart {
            check_declared(inner, counterpart, out);
        } else {
            out.add(
                &JUNCTOR_FIELD,
                At::key(inner.node),
                format!("{what} is restricted in a branch, but not declared outside it"),
            )
            .related(At::field(declared.node, keyword), "it belongs here")
            .help("declare it, with its type, outside `allOf`, `anyOf`, `oneOf` and `not` too");
        }
    }
}
