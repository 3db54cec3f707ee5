//! Finds the value in a base, a patch or a values file that stands where a built value does.
//!
//! Keys are simple. Items of lists are not, since a patch adds some and reorders the rest.

use crdvet_yaml::{Link, Node, Value};

/// Returns the key by which a strategic merge patch pairs the items of a list. See the
/// `patchMergeKey` tags in Kubernetes' Go types.
pub fn merge_key(list_key: &str, item: &Node) -> Option<&'static str> {
    let candidates: &[&'static str] = match list_key {
        "volumeMounts" => &["mountPath"],
        "volumeDevices" => &["devicePath"],
        "ports" => &["containerPort", "port"],
        "hostAliases" => &["ip"],
        "topologySpreadConstraints" => &["topologyKey"],
        "ownerReferences" => &["uid"],
        "conditions" => &["type"],
        _ => &["name"],
    };
    candidates
        .iter()
        .copied()
        .find(|key| item.field(key).is_some())
}

/// Follows the links of a built value down from `written`, which stands for `built`. Returns the
/// last value reached, and the links that were left.
pub fn follow<'w, 'l, 'b>(
    mut written: &'w Node,
    mut built: &'b Node,
    mut links: &'l [Link<'b>],
) -> (&'w Node, &'l [Link<'b>]) {
    let mut list_key = "";
    while let [link, rest @ ..] = links {
        let child = match *link {
            Link::Field(entry) => {
                list_key = &entry.key;
                written.get(&entry.key)
            }
            Link::Item(index, _) => counterpart(list_key, written.items(), built.items(), index),
        };
        let Some(child) = child else { break };
        written = child;
        built = link.node();
        links = rest;
    }
    (written, links)
}

/// Returns the item of a written list that became the built item at `index`.
fn counterpart<'w>(
    list_key: &str,
    written: &'w [Node],
    built: &[Node],
    index: usize,
) -> Option<&'w Node> {
    let item = built.get(index)?;
    if written.len() == built.len() && written.get(index) == Some(item) {
        return written.get(index);
    }
    if let Some(key) = merge_key(list_key, item) {
        let has_same_key = |other: &&Node| other.get(key) == item.get(key);
        // A key that two items share may be the very fault, so their order tells them apart.
        let earlier = built.iter().take(index).filter(has_same_key).count();
        if let Some(found) = written.iter().filter(has_same_key).nth(earlier) {
            return Some(found);
        }
    }
    if let Some(found) = written.iter().find(|other| *other == item) {
        return Some(found);
    }

    // The item was changed on the way, or it is not from this list. A written item that is plainly
    // another built one is out of the question.
    let is_another = |other: &Node| match merge_key(list_key, other) {
        Some(key) => built.iter().any(|item| item.get(key) == other.get(key)),
        None => built.contains(other),
    };
    let in_same_position = written.get(index).filter(|_| written.len() == built.len());
    if let Some(other) = in_same_position.filter(|other| !is_another(other)) {
        return Some(other);
    }
    written
        .iter()
        .find(|other| is_part_of(other, item) && !is_another(other))
}

/// Whether all that is written is in the built value too.
pub fn is_part_of(written: &Node, built: &Node) -> bool {
    match (&written.value, &built.value) {
        (Value::Map(map), Value::Map(_)) => map.entries().iter().all(|entry| {
            entry.value.is_null()
                || built
                    .get(&entry.key)
                    .is_some_and(|value| is_part_of(&entry.value, value))
        }),
        (Value::List(items), Value::List(built_items)) => items.len() <= built_items.len(),
        // A prefix, a suffix or a hash may have been added to a name.
        (Value::String(text), Value::String(built_text)) if !text.is_empty() => {
            built_text.contains(text.as_str())
        }
        // Kustomize turns the values of annotations into strings.
        _ => written.unquoted() == built.unquoted(),
    }
}

pub fn is_scalar(node: &Node) -> bool {
    !matches!(node.value, Value::List(_) | Value::Map(_))
}
