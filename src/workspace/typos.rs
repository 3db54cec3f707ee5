//! Objects that would be resources of a known kind, but for one slip.

use super::classify::split_api_version;
use super::{Kinds, Object};
use crdvet_base::wording::{closest, is_one_typo_from};
use crdvet_yaml::{Entry, Node};

pub enum Typo<'a> {
    /// The object has no usable `apiVersion`, `kind` or `metadata`, or has it under a misspelt key.
    Incomplete {
        key: &'static str,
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

/// The entry whose key was likely meant to be this one.
fn misspelt<'a>(object: &'a Node, key: &str) -> Option<&'a Entry> {
    object
        .entries()
        .iter()
        .find(|entry| entry.key != key && closest(&entry.key, [key]).is_some())
}

/// An object with no `metadata` configures some tool or is a snippet, unless it has that key misspelt.
pub fn is_meant_for_a_cluster(object: &Node) -> bool {
    ["metadata", "meta"]
        .iter()
        .any(|key| object.get(key).is_some())
        || misspelt(object, "metadata").is_some()
}

/// For an object of a known kind that has no `metadata`.
pub fn in_metadata(Object { node, .. }: Object<'_>) -> Option<Typo<'_>> {
    node.get("spec").map(|_| Typo::Incomplete {
        key: "metadata",
        written: None,
        kind: Some(node.text_of("kind")),
    })
}

/// For an object that lacks `apiVersion` or `kind`.
pub fn in_type_fields<'a>(object: Object<'a>, kinds: &'a Kinds<'a>) -> Option<Typo<'a>> {
    let node = object.node;
    let [(api_version, api_version_key), (kind, kind_key)] = ["apiVersion", "kind"].map(|key| {
        let written = node
            .get(key)
            .is_none()
            .then(|| misspelt(node, key))
            .flatten();
        (
            written.map_or(node.text_of(key), |entry| entry.value.text()),
            written,
        )
    });
    let group = split_api_version(api_version).0;
    let is_known = match (api_version, kind) {
        ("", _) => kinds.groups_of(kind).next().is_some() && node.get("metadata").is_some(),
        (_, "") => kinds.in_group(group).next().is_some() && node.get("metadata").is_some(),
        _ => kinds.has(group, kind),
    };
    let lacks_kind = node.text_of("kind").is_empty();
    let (key, written) = if lacks_kind {
        ("kind", kind_key)
    } else {
        ("apiVersion", api_version_key)
    };
    is_known.then_some(Typo::Incomplete {
        key,
        written,
        kind: Some(kind).filter(|kind| !kind.is_empty()),
    })
}

/// For a resource whose kind has no CRD.
pub fn in_type<'a>(object: Object<'a>, kinds: &'a Kinds<'a>) -> Option<Typo<'a>> {
    let (group, kind) = object.group_and_kind();
    let in_kind = kinds
        .in_group(group)
        .find(|known| is_one_typo_from(kind, known));
    let in_group = || {
        kinds
            .groups_of(kind)
            .find(|known| is_one_typo_from(group, known))
    };
    in_kind
        .map(|meant| Typo::Kind { meant })
        .or_else(|| in_group().map(|meant| Typo::Group { meant }))
}
