//! List types that demand unique items.

use std::collections::HashSet;

use super::SPEC;
use super::pair::SchemaPair;
use crate::finding::{Findings, declare_rules};
use crdvet_base::wording::{code, series};
use crdvet_kube::samples::shape::item_counts;
use crdvet_kube::samples::{list_node, with_field, without_field};
use crdvet_kube::schema::{Schema, Type};
use crdvet_yaml::Node;

declare_rules! {
    /// A list's type or map keys now forbid items that could appear together.
    ///
    /// A further map key is no finding, since items that differed before still do.
    UNIQUENESS_REQUIRED = Error "uniqueness-required" in Other(SPEC),
    bad "old: {type: array, items: {type: string}}\nnew: {type: array, items: {type: string}, x-kubernetes-list-type: set}",
    good "old: {type: array, items: {type: string}, x-kubernetes-list-type: set}\nnew: {type: array, items: {type: string}}";
}

const TYPE: &str = "x-kubernetes-list-type";
const KEYS: &str = "x-kubernetes-list-map-keys";
/// In how many fields two items are made to differ, in search of a failing example.
const TRIED_FIELDS: usize = 8;

pub fn check(pair: &SchemaPair<'_, '_>, out: &mut Findings) {
    let old = pair.old.schema;
    let new = pair.new.schema;
    let was_unique = matches!(old.list_type, Some("set" | "map"));
    let (broken_keyword, demand) = match new.list_type {
        Some("set") if !was_unique => (TYPE, "be unique".to_owned()),
        Some("map") => {
            let keys = series(new.list_map_keys.iter().map(|key| code(key.text())), "or");
            (KEYS, format!("differ in {keys}"))
        }
        _ => return,
    };
    let other_fields = fields_outside_new_keys(old, new);
    if was_unique && other_fields.is_empty() {
        return;
    }
    if *item_counts(old).end() < 2 || !pair.both_accept(Type::Array) {
        return;
    }

    let (old_keyword, old_label) = match old.list_type {
        Some("map") => (KEYS, "the old keys"),
        Some("set") => (TYPE, "they had only to differ somehow"),
        _ => (TYPE, "they could repeat"),
    };
    let changed_keyword = if old.list_type == new.list_type {
        KEYS
    } else {
        TYPE
    };
    let message = format!("the items of {} must now {demand}", pair.name());
    pair.report(
        out,
        &UNIQUENESS_REQUIRED,
        pair.new.at(changed_keyword),
        message,
    )
    .old_place(pair.old.at(old_keyword), old_label)
    .help("keep the old list type and keys, or make the change in a new version")
    .error_unless_implied(
        lists_with_clash(pair, &other_fields, was_unique),
        &pair.violation_of(broken_keyword),
    );
}

/// Returns the fields in which two old items could differ and still have the same new keys.
fn fields_outside_new_keys<'a>(old: &Schema<'a>, new: &Schema<'a>) -> Vec<&'a str> {
    let mut fields: Vec<_> = match &old.items {
        _ if old.list_type == Some("map") => old.list_map_keys.iter().map(Node::text).collect(),
        Some(item) => item.property_names().collect(),
        None => Vec::new(),
    };
    let new_keys: HashSet<_> = new.list_map_keys.iter().map(Node::text).collect();
    fields.retain(|name| !new_keys.contains(name));
    fields
}

/// Returns lists whose first two items are equal, or differ only in one of the other fields.
fn lists_with_clash(
    pair: &SchemaPair<'_, '_>,
    other_fields: &[&str],
    was_unique: bool,
) -> Vec<Node> {
    let mut lists = Vec::new();
    let Some(item) = pair.builder().sample_item(pair.target()) else {
        return lists;
    };
    if !was_unique {
        lists.extend(list_starting_with(pair, item.clone(), item.clone()));
    }
    for name in other_fields.iter().take(TRIED_FIELDS) {
        lists.extend(list_differing_in(pair, &item, name));
    }
    lists
}

fn list_differing_in(pair: &SchemaPair<'_, '_>, item: &Node, name: &str) -> Option<Node> {
    let builder = pair.builder();
    let field = pair.target().items()?.field(name)?;
    let value = builder.sample(field)?;
    if let [one, other] = &builder.distinct_values(field, &value, &[], 2)[..] {
        return list_starting_with(
            pair,
            with_field(item, name, one.clone()),
            with_field(item, name, other.clone()),
        );
    }
    // The field has only one value, but an item may still lack it.
    list_starting_with(
        pair,
        without_field(item, name),
        with_field(item, name, value),
    )
}

fn list_starting_with(pair: &SchemaPair<'_, '_>, first: Node, second: Node) -> Option<Node> {
    let mut items = pair
        .builder()
        .list(pair.target(), Some(first), 2)?
        .items()
        .to_vec();
    *items.get_mut(1)? = second;
    Some(list_node(items))
}
