//! Finds the objects that would be resources of a known kind, but for one slip.

use super::object::split_api_version;
use super::{KnownKinds, Object};
use crdvet_base::wording::{closest, is_one_typo_from};
use crdvet_yaml::{Entry, Node};

pub enum Typo<'a> {
    /// The object has no usable `apiVersion`, `kind` or `metadata`.
    Incomplete {
        key: &'static str,
        /// The entry that has the value under a misspelt key, if there is one.
        written: Option<&'a Entry>,
        kind: Option<&'a str>,
    },
    Kind {
        meant: &'a str,
    },
    Group {
        meant: &'a str,
    },
}

/// Returns the entry whose key was likely meant to be `key`, if the object lacks that.
fn misspelt_entry<'a>(object: &'a Node, key: &str) -> Option<&'a Entry> {
    if object.get(key).is_some() {
        return None;
    }
    object
        .entries()
        .iter()
        .find(|entry| closest(&entry.key, [key]).is_some())
}

/// Returns the text under a key, or else under a misspelling of it.
fn text_as_meant<'a>(object: &'a Node, key: &str) -> &'a str {
    match misspelt_entry(object, key) {
        Some(entry) => entry.value.text(),
        None => object.text_of(key),
    }
}

/// An object with no `metadata` configures some tool or is a snippet, unless it has that key
/// misspelt.
pub fn is_meant_for_a_cluster(object: &Node) -> bool {
    object.get("metadata").is_some()
        || object.get("meta").is_some()
        || misspelt_entry(object, "metadata").is_some()
}

/// Looks at an object of a known kind that has no `metadata`. With a `spec`, it is likely meant for
/// a cluster.
pub fn in_metadata(object: Object<'_>) -> Option<Typo<'_>> {
    object.node.get("spec")?;
    Some(Typo::Incomplete {
        key: "metadata",
        written: None,
        kind: Some(object.node.text_of("kind")),
    })
}

/// Looks at an object that lacks `apiVersion` or `kind`. What it has must point to a known kind.
pub fn in_type_fields<'a>(object: Object<'a>, known: &KnownKinds) -> Option<Typo<'a>> {
    let node = object.node;
    let api_version = text_as_meant(node, "apiVersion");
    let kind = text_as_meant(node, "kind");
    let (group, _) = split_api_version(api_version);
    let has_metadata = node.get("metadata").is_some();
    let is_known = if api_version.is_empty() {
        has_metadata && known.groups_of(kind).next().is_some()
    } else if kind.is_empty() {
        has_metadata && known.kinds_in(group).next().is_some()
    } else {
        known.has(group, kind)
    };
    if !is_known {
        return None;
    }
    let key = if node.text_of("kind").is_empty() {
        "kind"
    } else {
        "apiVersion"
    };
    Some(Typo::Incomplete {
        key,
        written: misspelt_entry(node, key),
        kind: if kind.is_empty() { None } else { Some(kind) },
    })
}

/// Looks at a resource whose kind has no CRD.
pub fn in_type<'a>(object: Object<'a>, known: &'a KnownKinds) -> Option<Typo<'a>> {
    let (group, kind) = object.group_and_kind();
    if let Some(meant) = known
        .kinds_in(group)
        .find(|other| is_one_typo_from(kind, other))
    {
        return Some(Typo::Kind { meant });
    }
    let meant = known
        .groups_of(kind)
        .find(|other| is_one_typo_from(group, other))?;
    Some(Typo::Group { meant })
}
