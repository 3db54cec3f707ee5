//! Traces the parts of a CRD around its schemas, such as names, columns and subresources. The
//! markers of the kind's type write them.

use super::kinds::{GeneratedCrd, KindType};
use super::marker::{Marker, is_value_of, narrow, source_of_item};
use super::span::GoSpan;
use super::{Focus, key_of, keywords};
use crdvet_yaml::{Link, Node};

const RESOURCE: &str = "kubebuilder:resource";
const SCALE: &str = "kubebuilder:subresource:scale";
const DEPRECATED: &str = "kubebuilder:deprecatedversion";

/// The place of a finding below `spec` or below a version.
struct Target<'t> {
    links: &'t [Link<'t>],
    focus: Focus<'t>,
}

impl Target<'_> {
    /// Returns the keys on the way, and last the one that is missing, if any. An item of a list has
    /// the empty key.
    fn keys(&self) -> Vec<&str> {
        let mut keys: Vec<&str> = self.links.iter().map(key_of).collect();
        if let Focus::Missing(key) = self.focus {
            keys.push(key);
        }
        keys
    }

    /// Returns the value at the place, or None if the finding is about a missing key.
    fn value(&self) -> Option<&Node> {
        if let Focus::Missing(_) = self.focus {
            return None;
        }
        Some(self.links.last()?.node())
    }
}

/// Finds the Go behind the place that `links` lead to from the CRD. What no marker can write, such
/// as `conversion`, has none.
pub fn trace<'r>(
    crd: &GeneratedCrd<'r>,
    links: &[Link<'_>],
    focus: Focus<'_>,
) -> Option<GoSpan<'r>> {
    let (first, rest) = links.split_first()?;
    let target = Target { links: rest, focus };
    if key_of(first) == "spec"
        && let [list, Link::Item(_, version), links @ ..] = rest
    {
        if key_of(list) != "versions" {
            return None;
        }
        return of_version(crd.kind(version)?, &Target { links, focus });
    }
    let mut kinds = crd.versions().into_iter().map(|version| crd.kind(version));
    let stored = kinds.next()??;
    let (marker, argument) = match (key_of(first), &target.keys()[..]) {
        ("metadata", ["name"]) | ("spec", ["names", "kind" | "listKind"]) => {
            return Some(stored.root.declaration);
        }
        ("metadata", [key @ ("annotations" | "labels"), _]) => {
            return of_metadata(&stored, key, &target);
        }
        ("spec", ["group"]) => return setting(&[stored], "groupName", None, &target),
        ("spec", ["scope"]) => (RESOURCE, "scope"),
        ("spec", ["names", "plural"]) => (RESOURCE, "path"),
        ("spec", ["names", "singular"]) => (RESOURCE, "singular"),
        ("spec", ["names", "shortNames", ..]) => (RESOURCE, "shortName"),
        ("spec", ["names", "categories", ..]) => (RESOURCE, "categories"),
        (
            "spec",
            [
                "validation" | "subresources" | "additionalPrinterColumns",
                ..,
            ],
        ) => {
            return of_version(stored, &target);
        }
        _ => return None,
    };
    // The markers of any version can set what all versions share.
    let mut all_kinds = vec![stored];
    all_kinds.extend(kinds.flatten());
    setting(&all_kinds, marker, Some(argument), &target)
}

fn of_version<'r>(kind: KindType<'r>, target: &Target<'_>) -> Option<GoSpan<'r>> {
    let (marker, argument) = match target.keys()[..] {
        ["schema" | "validation", "openAPIV3Schema", ..] => {
            let ([_, schema], links) = target.links.split_first_chunk()?;
            return keywords::trace(kind.root, schema.node(), links, target.focus);
        }
        ["additionalPrinterColumns", ..] => {
            return of_entry(&kind, "kubebuilder:printcolumn", target);
        }
        ["selectableFields", ..] => return of_entry(&kind, "kubebuilder:selectablefield", target),
        [] | ["subresources"] => return Some(kind.root.declaration),
        ["name"] => ("versionName", None),
        ["served"] => ("kubebuilder:unservedversion", None),
        ["storage"] => ("kubebuilder:storageversion", None),
        ["deprecated"] => (DEPRECATED, None),
        ["deprecationWarning"] => (DEPRECATED, Some("warning")),
        ["subresources", "status"] => ("kubebuilder:subresource:status", None),
        ["subresources", "scale"] => (SCALE, None),
        ["subresources", "scale", "specReplicasPath"] => (SCALE, Some("specpath")),
        ["subresources", "scale", "statusReplicasPath"] => (SCALE, Some("statuspath")),
        ["subresources", "scale", "labelSelectorPath"] => (SCALE, Some("selectorpath")),
        _ => return None,
    };
    setting(&[kind], marker, argument, target)
}

/// Finds the marker of that name, or its argument, that wrote the target. If there is none, this
/// returns the type, which is where one would go.
fn setting<'r>(
    kinds: &[KindType<'r>],
    name: &str,
    argument: Option<&str>,
    target: &Target<'_>,
) -> Option<GoSpan<'r>> {
    let declaration = kinds.first()?.root.declaration;
    let mut markers = kinds
        .iter()
        .flat_map(|kind| &kind.markers)
        .filter(|marker| marker.is(name));
    let Some(argument) = argument else {
        let Some(marker) = markers.next() else {
            return Some(declaration);
        };
        // Each such marker makes its flag true, except that `unservedversion` makes `served` false.
        let flag_from_marker = target.keys() != ["served"];
        if target
            .value()?
            .as_bool()
            .is_some_and(|flag| flag != flag_from_marker)
        {
            return None;
        }
        return Some(marker.span);
    };

    let mut written: Vec<_> = markers
        .filter_map(|marker| marker.argument(name, argument))
        .collect();
    if written.is_empty() {
        let has_default = matches!(argument, "scope" | "path" | "singular");
        return (has_default || target.value().is_none()).then_some(declaration);
    }
    let value = target.value()?;
    if let [.., list, Link::Item(position, _)] = target.links {
        written = written.into_iter().flat_map(GoSpan::items).collect();
        written.retain(|&item| is_value_of(item, value));
        return source_of_item(written, list.node(), *position);
    }
    let source = written.into_iter().find(|&span| is_value_of(span, value))?;
    Some(narrow(source, target.focus, source))
}

/// Traces a list that has a marker for each entry, such as the printer columns.
fn of_entry<'r>(kind: &KindType<'r>, name: &str, target: &Target<'_>) -> Option<GoSpan<'r>> {
    let mut markers = kind.markers.clone();
    markers.retain(|marker| marker.is(name));
    let [list, Link::Item(position, entry), rest @ ..] = target.links else {
        let entry_count = target.value().map_or(0, |list| list.items().len());
        return (markers.len() == entry_count).then_some(kind.root.declaration);
    };
    markers.retain(|&marker| wrote_entry(marker, name, entry));
    let marker = source_of_item(markers, list.node(), *position)?;
    if let Some(key) = rest.first()
        && let Some(written) = marker.argument(name, argument_for(key_of(key)))
    {
        return Some(narrow(written, target.focus, written));
    }
    Some(marker.span)
}

fn wrote_entry(marker: Marker<'_>, name: &str, entry: &Node) -> bool {
    entry.entries().iter().all(|field| {
        let written = marker.argument(name, argument_for(&field.key));
        written.is_some_and(|written| is_value_of(written, &field.value))
    })
}

/// A marker's arguments are named as the keys of its entry are, with one exception.
fn argument_for(key: &str) -> &str {
    if key == "jsonPath" { "JSONPath" } else { key }
}

/// Traces one of the CRD's own labels or annotations. `argument` says which, and is a list of
/// `key=value`.
fn of_metadata<'r>(kind: &KindType<'r>, argument: &str, target: &Target<'_>) -> Option<GoSpan<'r>> {
    let prefix = format!("{}=", target.keys().last()?);
    for marker in &kind.markers {
        let Some(list) = marker.argument("kubebuilder:metadata", argument) else {
            continue;
        };
        for item in list.items() {
            if let Some(written_value) = item.string().strip_prefix(&prefix) {
                return (written_value == target.value()?.text()).then_some(item);
            }
        }
    }
    target.value().is_none().then_some(kind.root.declaration)
}
