//! The fields that the new schema requires, and that an old resource may lack.

use std::collections::HashSet;

use super::cel::remove_required_by_old_rules;
use super::fields::FIELD_REQUIRED;
use super::pair::SchemaPair;
use super::stored::StoredObjectCheck;
use crate::finding::{At, Findings};
use crdvet_kube::admit::ViolationKind;
use crdvet_kube::samples::shape::{has_default, with_all_of};
use crdvet_kube::samples::without_field;
use crdvet_kube::schema::Schema;
use crdvet_yaml::Node;

pub fn check(pair: &SchemaPair<'_, '_>, out: &mut Findings) {
    if pair.new.is_resource && !pair.old.is_resource {
        report_embedded_resource(pair, out);
    }
    check_newly_required(pair, out);
    if pair.version_change.stored_object_check == StoredObjectCheck::BlocksUpgrade {
        check_required_with_new_default(pair, out);
    }
}

fn report_embedded_resource(pair: &SchemaPair<'_, '_>, out: &mut Findings) {
    let mut objects = objects_without(pair, "kind");
    objects.extend(pair.builder().object_with(pair.target(), "kind", "".into()));
    let message = format!(
        "{} is now an embedded resource, so it needs a valid `apiVersion` and `kind`",
        pair.name()
    );
    pair.report_keyword(
        out,
        &FIELD_REQUIRED,
        "x-kubernetes-embedded-resource",
        message,
        "it was a plain object",
    )
    .help("leave it a plain object, or make the change in a new version")
    .with_example(objects, &|harm| {
        matches!(
            harm.kind,
            ViolationKind::Metadata | ViolationKind::Required(_)
        ) && harm.path.steps().len() >= pair.depth()
    });
}

fn check_newly_required(pair: &SchemaPair<'_, '_>, out: &mut Findings) {
    let old = pair.old.schema;
    let listed_before: HashSet<_> = old.required.iter().map(Node::text).collect();
    let help = if pair.version_change.stored_object_check == StoredObjectCheck::BlocksUpgrade {
        "make it optional; it may have a `default`, but a default does not satisfy `required` when OLM upgrades"
    } else {
        "make it optional, or give it a `default`"
    };
    for entry in newly_required(pair) {
        let name = entry.text();
        let (change, old_place, old_label) = match old.property(name) {
            Some(field) if listed_before.contains(name) => (
                "is required and lost its default",
                At::field(field.node, "default"),
                "the default was here",
            ),
            Some(field) => ("is now required", At::key(field.node), "it was optional"),
            None => (
                "is new and required",
                pair.old.at("required"),
                "the object had no such field",
            ),
        };
        let reported = pair
            .report(
                out,
                &FIELD_REQUIRED,
                entry.into(),
                format!("{} {change}", pair.field_name(name)),
            )
            .old_place(old_place, old_label)
            .help(help);
        // To build an object for each of many required fields would be quadratic.
        if pair.version_change.seeks_examples() {
            reported.error_unless_implied(objects_without(pair, name), &|harm| {
                harm.keyword == Some(entry.id())
            });
        }
    }
}

/// The API server fills in a new default as it reads a stored object, but OLM reads it through the
/// old CRD.
fn check_required_with_new_default(pair: &SchemaPair<'_, '_>, out: &mut Findings) {
    let old = pair.old.schema;
    let new = pair.new.schema;
    let mut names = HashSet::new();
    for name in new.required.iter().map(Node::text) {
        if has_default(new, name) && !has_default(old, name) {
            names.insert(name);
        }
    }
    for entry in entries_that_old_objects_may_lack(pair, names) {
        let name = entry.text();
        let (old_place, old_label) = match old.property(name) {
            Some(field) => (At::key(field.node), "it was optional"),
            None => (pair.old.at("required"), "the object had no such field"),
        };
        let message = format!(
            "{} is now required, and a stored object that lacks it blocks OLM's upgrade",
            pair.field_name(name)
        );
        pair.report(out, &FIELD_REQUIRED, entry.into(), message)
            .old_place(old_place, old_label)
            .help("keep the `default` and make the field optional; a later release can require it")
            .note("OLM validates every stored object against the new schema before the new default applies");
    }
}

/// Returns the fields that whoever writes an object must give: those that are required and have no
/// default.
pub fn fields_to_write<'a>(schema: &Schema<'a>) -> HashSet<&'a str> {
    let mut names = HashSet::new();
    for part in with_all_of(schema) {
        for name in part.required.iter().map(Node::text) {
            if !has_default(schema, name) {
                names.insert(name);
            }
        }
    }
    names
}

/// Returns the entries of the new schema's `required` that no default satisfies, and that an old
/// object may lack.
pub fn newly_required<'a>(pair: &SchemaPair<'_, 'a>) -> Vec<&'a Node> {
    entries_that_old_objects_may_lack(pair, fields_to_write(pair.new.schema))
}

/// Returns the entries of the new schema's `required` for those of the names that not every old
/// object has.
fn entries_that_old_objects_may_lack<'a>(
    pair: &SchemaPair<'_, 'a>,
    mut names: HashSet<&str>,
) -> Vec<&'a Node> {
    if names.is_empty() {
        return Vec::new();
    }
    let written_before = fields_to_write(pair.old.schema);
    names.retain(|name| !written_before.contains(name) && !is_always_given(pair, name));
    remove_required_by_old_rules(pair, &mut names);
    let mut entries = Vec::new();
    for entry in pair.new.schema.required {
        // Removing the name reports one that is listed twice only once.
        if names.remove(entry.text()) {
            entries.push(entry);
        }
    }
    entries
}

/// Whether every old object has the field, though the old schema does not list it under `required`.
fn is_always_given(pair: &SchemaPair<'_, '_>, name: &str) -> bool {
    let is_given_by_server = match name {
        "apiVersion" | "kind" => pair.old.is_resource || pair.new.is_resource,
        "metadata" => pair.is_root(),
        _ => pair.is_name_of_resource(name),
    };
    if is_given_by_server {
        return true;
    }
    // A `minProperties` as high as the number of fields requires them all, unless other keys can
    // count.
    let old = pair.old.schema;
    let needs_all_fields =
        old.min_properties.map(usize::try_from) == Some(Ok(old.properties.len()));
    needs_all_fields
        && !pair.old_accepts_other_keys()
        && old
            .property(name)
            .is_some_and(|field| field.default.is_none())
}

/// Returns plain old objects that lack the field.
pub fn objects_without(pair: &SchemaPair<'_, '_>, name: &str) -> Vec<Node> {
    let builder = pair.builder();
    // With one key more than `minProperties`, the object is still valid once the field is gone.
    let spare_size = match pair.old.schema.min_properties.map(usize::try_from) {
        Some(Ok(fewest)) => fewest + 1,
        _ => 0,
    };
    let objects = [
        builder.object(pair.target(), 0),
        builder.object(pair.old_target(), spare_size),
    ];
    objects
        .iter()
        .flatten()
        .map(|object| without_field(object, name))
        .collect()
}
