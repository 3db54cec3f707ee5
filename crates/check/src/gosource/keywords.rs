//! Follows a path through a schema, to the field or to the marker that wrote a keyword.

use std::collections::HashSet;

use super::marker::{Marker, VALIDATION, narrow, of_repeat, says};
use super::site::{SCHEMALESS, Site};
use super::spot::Spot;
use super::{Focus, key_of};
use crdvet_yaml::{Link, Node};

const RULES: &str = "x-kubernetes-validations";
const MAP_KEYS: &str = "x-kubernetes-list-map-keys";
const RULE_MARKER: &str = "kubebuilder:validation:XValidation";

/// The keywords whose marker is `kubebuilder:validation:` and the keyword with a capital.
const VALIDATIONS: &str = "enum exclusiveMaximum exclusiveMinimum format maxItems maxLength maxProperties maximum \
    minItems minLength minProperties minimum multipleOf pattern type uniqueItems";

/// The names of the markers that write the keyword.
fn markers_for(keyword: &str) -> Vec<String> {
    let names: &[&str] = match keyword {
        "default" => &["kubebuilder:default", "default"],
        "example" => &["kubebuilder:example"],
        "nullable" => &["nullable"],
        "title" => &["kubebuilder:title"],
        "x-kubernetes-embedded-resource" => &[
            "kubebuilder:validation:EmbeddedResource",
            "kubebuilder:validation:XEmbeddedResource",
        ],
        "x-kubernetes-int-or-string" => &["kubebuilder:validation:XIntOrString"],
        "x-kubernetes-list-type" => &["listType", "k8s:listType"],
        "x-kubernetes-map-type" => &["mapType", "structType"],
        "x-kubernetes-preserve-unknown-fields" => &[
            "kubebuilder:pruning:PreserveUnknownFields",
            "kubebuilder:validation:XPreserveUnknownFields",
        ],
        MAP_KEYS => &["listMapKey", "k8s:listMapKey"],
        RULES => &[RULE_MARKER],
        _ if VALIDATIONS.split(' ').any(|known| known == keyword) => {
            let (first, rest) = keyword.split_at(1);
            return vec![format!("{VALIDATION}{}{rest}", first.to_uppercase())];
        }
        _ => &[],
    };
    names.iter().map(ToString::to_string).collect()
}

/// What the markers have to say about a keyword of the CRD.
enum Match<'r> {
    Found(Spot<'r>),
    /// They give it another value, so the CRD is older than the Go.
    Differs,
    Silent,
}

/// `links` lead from `schema`, which is the kind's.
pub fn trace<'r>(
    root: Site<'r>,
    schema: &Node,
    links: &[Link<'_>],
    focus: Focus<'_>,
) -> Option<Spot<'r>> {
    let mut way = vec![(root, schema)];
    let mut links = links;
    while let Some(((site, schema), (first, rest))) = way.last().zip(links.split_first()) {
        let is_schema = first.node().as_map().is_some();
        let (site, taken) = match (key_of(first), rest) {
            ("properties", [Link::Field(property), ..]) => (site.property(&property.key)?, 2),
            ("items", _) if is_schema => (site.items()?, 1),
            ("additionalProperties", _) if is_schema => (site.values()?, 1),
            // Where a type and its field both set a keyword, controller-gen keeps both, the type's first.
            ("allOf", [Link::Item(position, _), ..]) => {
                let mut site = site.clone();
                if *position == 0 {
                    site.markers.reverse();
                }
                (site, 2)
            }
            ("required", [Link::Item(_, name)]) => {
                return Some(required(&site.property(name.text())?));
            }
            (keyword, _) => {
                // With no marker, a patch added it or the Go has changed. Other differences suggest the latter.
                let is_explained = site.is_foreign()
                    || markers_for(keyword).is_empty()
                    || ["type", "format"].contains(&keyword);
                let is_current = || {
                    let whole = way
                        .iter()
                        .filter(|(_, schema)| schema.get("type").is_some());
                    whole.into_iter().all(|(site, schema)| site.fits(schema))
                };
                return match find(site, schema, keyword, rest, focus) {
                    Match::Found(spot) => Some(spot),
                    Match::Silent if is_explained || is_current() => Some(site.declaration),
                    Match::Silent | Match::Differs => None,
                };
            }
        };
        let (steps, rest) = links.split_at_checked(taken)?;
        way.push((site, steps.last()?.node()));
        links = rest;
    }
    let (site, schema) = way.last()?;
    match focus {
        Focus::Missing(key) => missing(site, schema, key),
        _ => Some(site.declaration),
    }
}

fn required<'r>(site: &Site<'r>) -> Spot<'r> {
    let names = [
        "kubebuilder:validation:Required",
        "required",
        "k8s:required",
    ];
    marker_among(site, &names).unwrap_or(site.declaration)
}

fn marker_among<'r>(site: &Site<'r>, names: &[impl AsRef<str>]) -> Option<Spot<'r>> {
    let is_named = |marker: &&Marker<'_>| names.iter().any(|name| marker.is(name.as_ref()));
    site.markers.iter().find(is_named).map(|marker| marker.spot)
}

/// The key is a keyword or a property. None if the Go has it by now.
fn missing<'r>(site: &Site<'r>, schema: &Node, key: &str) -> Option<Spot<'r>> {
    let has_keyword = schema.get(key).is_none() && marker_among(site, &markers_for(key)).is_some();
    let has_field = schema.at(&["properties", key]).is_none() && site.has_field(key);
    let schemaless = marker_among(site, &[SCHEMALESS]).filter(|_| key == "type");
    (!has_keyword && !has_field).then(|| schemaless.unwrap_or(site.declaration))
}

/// `links` lead into the keyword's value.
fn find<'r>(
    site: &Site<'r>,
    schema: &Node,
    keyword: &str,
    links: &[Link<'_>],
    focus: Focus<'_>,
) -> Match<'r> {
    let Some(whole) = schema.get(keyword) else {
        return Match::Silent;
    };
    let position = if let Some(Link::Item(position, _)) = links.first() {
        Some(*position)
    } else {
        None
    };
    if keyword == RULES {
        return find_rule(site, whole, position.unwrap_or(0), links.get(1), focus);
    }
    let names = markers_for(keyword);
    let of_marker =
        |marker: &Marker<'r>| Some((marker.spot, names.iter().find_map(|it| marker.value(it))?));
    let mut written: Vec<_> = site.markers.iter().filter_map(of_marker).collect();
    if written.is_empty() {
        let constants = marker_among(site, &["k8s:enum"]).filter(|_| keyword == "enum");
        return constants.map_or(Match::Silent, Match::Found);
    }
    // Each key has a marker of its own.
    let key = whole
        .items()
        .get(position.unwrap_or(0))
        .filter(|_| keyword == MAP_KEYS);
    written.retain(|(_, value)| says(*value, key.unwrap_or(whole)));
    let Some((marker, value)) = of_repeat(written, whole, key.and(position).unwrap_or(0)) else {
        return Match::Differs;
    };
    let item = position
        .filter(|_| keyword == "enum")
        .and_then(|position| value.items().get(position).copied());
    Match::Found(item.unwrap_or(if links.is_empty() {
        narrow(value, focus, marker)
    } else {
        marker
    }))
}

/// `key` is the step into the rule's entry, if the finding takes one.
fn find_rule<'r>(
    site: &Site<'r>,
    rules: &Node,
    position: usize,
    key: Option<&Link<'_>>,
    focus: Focus<'_>,
) -> Match<'r> {
    let Some(entry) = rules.items().get(position) else {
        return Match::Silent;
    };
    let text_of = |marker: &Marker<'_>, key| marker.argument(RULE_MARKER, key).map(Spot::string);
    let has =
        |marker: &Marker<'_>, key| text_of(marker, key).unwrap_or_default() == entry.text_of(key);
    let mut same: Vec<_> = site
        .markers
        .iter()
        .filter(|it| it.is(RULE_MARKER) && has(it, "rule"))
        .collect();
    // A message only tells equal rules apart. One that was reworded leaves the rule where it is.
    if same.iter().any(|marker| has(marker, "message")) {
        same.retain(|marker| has(marker, "message"));
    }
    if let Some(marker) = of_repeat(same, rules, position) {
        let Some(key) = key else {
            return Match::Found(marker.spot);
        };
        let value = marker
            .argument(RULE_MARKER, key_of(key))
            .filter(|value| says(*value, key.node()));
        return value.map_or(Match::Differs, |value| {
            Match::Found(narrow(value, focus, value))
        });
    }
    if let Some(marker) = shorthand(site, entry.text_of("rule")) {
        return Match::Found(marker);
    }
    let generated: HashSet<_> = rules
        .items()
        .iter()
        .map(|entry| entry.text_of("rule"))
        .collect();
    let mut own = site
        .markers
        .iter()
        .filter_map(|marker| text_of(marker, "rule"));
    if own.all(|rule| generated.contains(&*rule)) {
        Match::Silent
    } else {
        Match::Differs
    }
}

/// The marker for which controller-gen itself wrote the rule.
fn shorthand<'r>(site: &Site<'r>, rule: &str) -> Option<Spot<'r>> {
    const IMMUTABLE: [&str; 1] = ["k8s:immutable"];
    let tested: Vec<_> = rule
        .split("has(self.")
        .skip(1)
        .filter_map(|rest| rest.split(')').next())
        .collect();
    let name = match tested[..] {
        [] => return marker_among(site, &IMMUTABLE).filter(|_| rule == "self == oldSelf"),
        [field] if rule.starts_with("!has(oldSelf.") => {
            return marker_among(&site.property(field)?, &IMMUTABLE);
        }
        _ if rule.ends_with("== 1") => "ExactlyOneOf",
        _ if rule.ends_with("<= 1") => "AtMostOneOf",
        _ => "AtLeastOneOf",
    };
    let name = format!("{VALIDATION}{name}");
    let lists_them = |value: Spot<'_>| {
        value
            .items()
            .into_iter()
            .map(Spot::string)
            .eq(tested.iter().copied())
    };
    site.markers
        .iter()
        .find(|marker| marker.value(&name).is_some_and(lists_them))
        .map(|marker| marker.spot)
}
