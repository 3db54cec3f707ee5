//! The fields that the new schema requires, and that an old resource may lack.

use std::collections::HashSet;

use super::cel::demanded_by_old_rules;
use super::pair::Pair;
use super::shape::demanded;
use super::witness::{Fit, with_field};
use crdvet_kube::schema::Schema;
use crdvet_yaml::Node;

/// Entries of the new schema's `required`.
pub fn newly_required<'a>(pair: &Pair<'_, 'a>) -> Vec<&'a Node> {
    let (old, new) = (pair.old.schema, pair.new.schema);
    if new.required.is_empty() {
        return Vec::new();
    }
    let mut names = &demanded(new) - &demanded(old);
    names.retain(|name| !is_always_given(pair, name));
    let mut names = &names - &demanded_by_old_rules(pair, &names);
    new.required
        .iter()
        .filter(|entry| names.remove(entry.text()))
        .collect()
}

/// Entries of the new schema's `required` that only a new default satisfies, so that a stored object may lack them.
pub fn required_with_new_default<'a>(pair: &Pair<'_, 'a>) -> Vec<&'a Node> {
    let (old, new) = (pair.old.schema, pair.new.schema);
    let mut names = HashSet::new();
    for name in new.required.iter().map(Node::text) {
        if has_default(new, name) && !has_default(old, name) && !is_always_given(pair, name) {
            names.insert(name);
        }
    }
    if names.is_empty() {
        return Vec::new();
    }
    let names = &names - &demanded(old);
    let mut names = &names - &demanded_by_old_rules(pair, &names);
    new.required
        .iter()
        .filter(|entry| names.remove(entry.text()))
        .collect()
}

fn has_default(object: &Schema<'_>, name: &str) -> bool {
    object
        .property(name)
        .is_some_and(|field| field.default.is_some())
}

/// Whether every old object has the field, though the old schema does not list it under `required`.
fn is_always_given(pair: &Pair<'_, '_>, name: &str) -> bool {
    let is_given_by_server = match name {
        "apiVersion" | "kind" => pair.old.is_resource || pair.new.is_resource,
        "metadata" => pair.parent.is_none(),
        _ => name == "name" && pair.is_own("metadata"),
    };
    if is_given_by_server {
        return true;
    }
    // A `minProperties` as high as the number of fields requires them all, unless other keys can count.
    let old = pair.old.schema;
    let needs_all = old
        .min_properties
        .is_some_and(|least| usize::try_from(least) == Ok(old.properties.len()));
    if !needs_all {
        return false;
    }
    let [accepted_other_keys, _] = pair.accepts_other_keys();
    !accepted_other_keys
        && old
            .property(name)
            .is_some_and(|field| field.default.is_none())
}

/// Plain old objects that lack the field.
pub fn without(pair: &Pair<'_, '_>, name: &str) -> impl Iterator<Item = Node> {
    let least = pair
        .old
        .schema
        .min_properties
        .and_then(|least| usize::try_from(least).ok());
    let attempts = [
        (pair.fit(), 0),
        (
            Fit {
                new: None,
                ..pair.fit()
            },
            least.map_or(0, |least| least + 1),
        ),
    ];
    let plain = attempts
        .into_iter()
        .filter_map(|(fit, size)| pair.builder().object(fit, None, size));
    plain.map(move |object| with_field(&object, name, None))
}
