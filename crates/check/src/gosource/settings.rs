//! The parts of a CRD around its schemas: names, columns, subresources. The kind's markers write them.

use super::kinds::{Generated, Kind};
use super::marker::{narrow, of_repeat, says};
use super::spot::Spot;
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
    /// The keys on the way, with one that is missing. An item of a list has the empty key.
    fn keys(&self) -> Vec<&str> {
        let missing = if let Focus::Missing(key) = self.focus {
            Some(key)
        } else {
            None
        };
        self.links.iter().map(key_of).chain(missing).collect()
    }

    /// None for a missing key.
    fn value(&self) -> Option<&Node> {
        self.links
            .last()
            .filter(|_| !matches!(self.focus, Focus::Missing(_)))
            .map(|link| link.node())
    }
}

/// `links` lead from the CRD. What no marker can write, such as `conversion`, has no Go line.
pub fn trace<'r>(crd: &Generated<'r>, links: &[Link<'_>], focus: Focus<'_>) -> Option<Spot<'r>> {
    let (first, rest) = links.split_first()?;
    let target = Target { links: rest, focus };
    if let ("spec", [versions, Link::Item(_, version), links @ ..]) = (key_of(first), rest) {
        (key_of(versions) == "versions").then_some(())?;
        return of_version(crd.kind(version)?, &Target { links, focus });
    }
    // The markers of any version can set what all share.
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
    setting(
        &[stored]
            .into_iter()
            .chain(kinds.flatten())
            .collect::<Vec<_>>(),
        marker,
        Some(argument),
        &target,
    )
}

fn of_version<'r>(kind: Kind<'r>, target: &Target<'_>) -> Option<Spot<'r>> {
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

/// The marker or its argument. Where there is none, the type, which is where one would go.
fn setting<'r>(
    kinds: &[Kind<'r>],
    name: &str,
    argument: Option<&str>,
    target: &Target<'_>,
) -> Option<Spot<'r>> {
    let mut markers = kinds
        .iter()
        .flat_map(|kind| &kind.markers)
        .filter(|marker| marker.is(name));
    let declaration = kinds.first()?.root.declaration;
    let Some(argument) = argument else {
        let Some(marker) = markers.next() else {
            return Some(declaration);
        };
        let is_set = target
            .value()?
            .as_bool()
            .is_none_or(|flag| flag != (target.keys() == ["served"]));
        return is_set.then_some(marker.spot);
    };
    let mut written: Vec<_> = markers
        .filter_map(|marker| marker.argument(name, argument))
        .collect();
    if written.is_empty() {
        let has_default = ["scope", "path", "singular"].contains(&argument);
        return (has_default || target.value().is_none()).then_some(declaration);
    }
    let value = target.value()?;
    if let [.., list, Link::Item(position, _)] = target.links {
        let items = written
            .into_iter()
            .flat_map(Spot::items)
            .filter(|item| says(*item, value));
        return of_repeat(items.collect(), list.node(), *position);
    }
    written.retain(|it| says(*it, value));
    written.first().map(|it| narrow(*it, target.focus, *it))
}

/// For a list that has a marker for each entry, whose arguments are named as the entry's keys are.
fn of_entry<'r>(kind: &Kind<'r>, name: &str, target: &Target<'_>) -> Option<Spot<'r>> {
    let markers = kind.markers.iter().filter(|marker| marker.is(name));
    let [list, Link::Item(position, entry), rest @ ..] = target.links else {
        let count = target.value().map_or(0, |list| list.items().len());
        return (markers.count() == count).then_some(kind.root.declaration);
    };
    let argument = |key| if key == "jsonPath" { "JSONPath" } else { key };
    let same = markers.filter(|marker| {
        entry.entries().iter().all(|it| {
            marker
                .argument(name, argument(&it.key))
                .is_some_and(|v| says(v, &it.value))
        })
    });
    let marker = of_repeat(same.collect(), list.node(), *position)?;
    let value = rest
        .first()
        .and_then(|key| marker.argument(name, argument(key_of(key))));
    Some(value.map_or(marker.spot, |value| narrow(value, target.focus, value)))
}

/// `argument` is `annotations` or `labels`, a list of `key=value`.
fn of_metadata<'r>(kind: &Kind<'r>, argument: &str, target: &Target<'_>) -> Option<Spot<'r>> {
    let prefix = format!("{}=", target.keys().last()?);
    let lists = kind
        .markers
        .iter()
        .filter_map(|marker| marker.argument("kubebuilder:metadata", argument));
    match lists
        .flat_map(Spot::items)
        .find(|item| item.string().starts_with(&prefix))
    {
        Some(item) => (item.string() == prefix + target.value()?.text()).then_some(item),
        None => target.value().is_none().then_some(kind.root.declaration),
    }
}
