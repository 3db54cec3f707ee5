//! Reads one keyword of a schema, and decides whether OLM v1 knows a change of it to be safe.

use std::collections::HashSet;

use crdvet_base::wording::{code, series};
use crdvet_yaml::{Node, Value};

const LOWER_BOUNDS: [&str; 4] = ["minimum", "minItems", "minLength", "minProperties"];
const UPPER_BOUNDS: [&str; 4] = ["maximum", "maxItems", "maxLength", "maxProperties"];

/// The keywords for which `false`, an empty string or an empty collection is a value like any
/// other.
const KEYWORDS_WITH_EMPTY_VALUES: [&str; 4] = ["default", "example", "additionalProperties", "not"];

/// Returns the value of a keyword as Go decodes it. For most keywords, Go cannot tell an empty
/// value from a missing one.
pub fn value_of<'n>(schema: &'n Node, keyword: &str) -> Option<&'n Node> {
    let value = schema.field(keyword)?;
    if is_empty(value) && !KEYWORDS_WITH_EMPTY_VALUES.contains(&keyword) {
        return None;
    }
    Some(value)
}

fn is_empty(node: &Node) -> bool {
    match &node.value {
        Value::Bool(flag) => !flag,
        Value::String(text) => text.is_empty(),
        Value::List(_) | Value::Map(_) => !has_children(node),
        Value::Null | Value::Number(_) => false,
    }
}

fn has_children(node: &Node) -> bool {
    node.children().next().is_some()
}

pub fn is_bound(keyword: &str) -> bool {
    LOWER_BOUNDS.contains(&keyword) || UPPER_BOUNDS.contains(&keyword)
}

/// Describes the change from one value of a keyword to a different one, in words such as "gains
/// `pattern`". Returns `None` for the few changes that OLM v1 knows to be safe.
pub fn describe_unsafe_change(
    keyword: &str,
    old: Option<&Node>,
    new: Option<&Node>,
) -> Option<String> {
    match (keyword, old, new) {
        ("description", _, _) => None,
        ("required", _, _) => {
            let added = name_items_only_in(new, old)?;
            Some(format!("newly requires {added}"))
        }
        ("enum", Some(_), Some(_)) => {
            let dropped = name_items_only_in(old, new)?;
            Some(format!("drops {dropped} from its `enum`"))
        }
        (_, None, _) => Some(format!("gains `{keyword}`")),
        (_, Some(_), None) if is_bound(keyword) => None,
        (_, Some(_), None) => Some(format!("loses `{keyword}`")),
        (_, Some(old), Some(new)) => describe_unsafe_new_value(keyword, old, new),
    }
}

fn describe_unsafe_new_value(keyword: &str, old: &Node, new: &Node) -> Option<String> {
    if LOWER_BOUNDS.contains(&keyword) && as_f64(new) <= as_f64(old) {
        return None;
    }
    if UPPER_BOUNDS.contains(&keyword) && as_f64(new) >= as_f64(old) {
        return None;
    }
    // A list or an object may be too long to quote.
    if has_children(old) || has_children(new) {
        return Some(format!("changes `{keyword}`"));
    }
    Some(format!(
        "changes `{keyword}` from {} to {}",
        code(old.unquoted()),
        code(new.unquoted())
    ))
}

fn as_f64(value: &Node) -> Option<f64> {
    Some(value.as_number()?.as_f64())
}

/// Names the items of `list` that `other` lacks, as in "`a` and `b`". Returns `None` if there are
/// none.
fn name_items_only_in(list: Option<&Node>, other: Option<&Node>) -> Option<String> {
    let other_items: HashSet<_> = items_of(other).iter().collect();
    let own_items: Vec<_> = items_of(list)
        .iter()
        .filter(|item| !other_items.contains(item))
        .collect();
    if own_items.is_empty() {
        return None;
    }
    let names = own_items.iter().map(|item| code(item.unquoted()));
    Some(series(names, "and"))
}

/// Returns the items of a keyword's value, or none if the keyword is missing.
pub fn items_of(list: Option<&Node>) -> &[Node] {
    list.map_or(&[], Node::items)
}
