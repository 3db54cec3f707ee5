//! Follows a path through a schema, to the field or to the marker that wrote a keyword.

use std::collections::HashSet;

use super::marker::{Marker, is_value_of, narrow, source_of_item};
use super::markers::VALIDATION;
use super::span::GoSpan;
use super::value::{GoValue, SCHEMALESS};
use super::{Focus, key_of};
use crdvet_yaml::{Link, Node};

const RULES: &str = "x-kubernetes-validations";
const MAP_KEYS: &str = "x-kubernetes-list-map-keys";
const RULE_MARKER: &str = "kubebuilder:validation:XValidation";

/// The keywords whose marker is `kubebuilder:validation:` and the keyword with a capital.
const VALIDATIONS: &str = "enum exclusiveMaximum exclusiveMinimum format maxItems maxLength maxProperties maximum \
    minItems minLength minProperties minimum multipleOf pattern type uniqueItems";

/// Returns the names of the markers that write the keyword.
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

/// What the markers say about a keyword of the CRD.
enum Match<'r> {
    Found(GoSpan<'r>),
    /// They give it another value, so the CRD is older than the Go.
    Differs,
    /// No marker writes it.
    Silent,
}

/// A node of the schema, with the Go behind it.
struct Level<'r, 's> {
    go_value: GoValue<'r>,
    schema: &'s Node,
}

/// Finds the Go behind the place that `links` lead to from `schema`, which is the kind's.
pub fn trace<'r, 's>(
    root: GoValue<'r>,
    schema: &'s Node,
    mut links: &[Link<'s>],
    focus: Focus<'_>,
) -> Option<GoSpan<'r>> {
    let mut levels = vec![Level {
        go_value: root,
        schema,
    }];
    while let [first, rest @ ..] = links {
        let go_value = &levels.last()?.go_value;
        let is_schema = first.node().as_map().is_some();
        let (below, steps_taken) = match (key_of(first), rest) {
            ("properties", [Link::Field(property), ..]) => (go_value.property(&property.key)?, 2),
            ("items", _) if is_schema => (go_value.items()?, 1),
            ("additionalProperties", _) if is_schema => (go_value.values()?, 1),
            // Where a type and its field both set a keyword, controller-gen keeps both, the type's
            // first.
            ("allOf", [Link::Item(position, _), ..]) => {
                let mut branch = go_value.clone();
                if *position == 0 {
                    branch.markers.reverse();
                }
                (branch, 2)
            }
            ("required", [Link::Item(_, name)]) => {
                return Some(required(&go_value.property(name.text())?));
            }
            (keyword, _) => return trace_keyword(&levels, keyword, rest, focus),
        };
        let (taken, left) = links.split_at_checked(steps_taken)?;
        levels.push(Level {
            go_value: below,
            schema: taken.last()?.node(),
        });
        links = left;
    }
    let Level { go_value, schema } = levels.last()?;
    match focus {
        Focus::Missing(key) => missing(go_value, schema, key),
        _ => Some(go_value.declaration),
    }
}

/// Finds the Go behind a keyword of the last level. `links` lead into the keyword's value.
fn trace_keyword<'r>(
    levels: &[Level<'r, '_>],
    keyword: &str,
    links: &[Link<'_>],
    focus: Focus<'_>,
) -> Option<GoSpan<'r>> {
    let Level { go_value, schema } = levels.last()?;
    match find(go_value, schema, keyword, links, focus) {
        Match::Found(span) => return Some(span),
        Match::Differs => return None,
        Match::Silent => {}
    }
    let needs_no_marker = go_value.is_foreign()
        || markers_for(keyword).is_empty()
        || matches!(keyword, "type" | "format");
    if needs_no_marker {
        return Some(go_value.declaration);
    }
    // Either a patch added the keyword, or its marker has since been removed. Any other difference
    // on the way suggests that the Go has changed, and its line would then mislead.
    for level in levels {
        let is_branch = level.schema.get("type").is_none();
        if !is_branch && !level.go_value.fits(level.schema) {
            return None;
        }
    }
    Some(go_value.declaration)
}

fn required<'r>(go_value: &GoValue<'r>) -> GoSpan<'r> {
    let names = [
        "kubebuilder:validation:Required",
        "required",
        "k8s:required",
    ];
    marker_among(go_value, &names).unwrap_or(go_value.declaration)
}

/// Finds the first marker that has one of the names.
fn marker_among<'r>(go_value: &GoValue<'r>, names: &[impl AsRef<str>]) -> Option<GoSpan<'r>> {
    for marker in &go_value.markers {
        if names.iter().any(|name| marker.is(name.as_ref())) {
            return Some(marker.span);
        }
    }
    None
}

/// Finds where to add a keyword or a property that the schema lacks. Returns None if the Go has it
/// by now.
fn missing<'r>(go_value: &GoValue<'r>, schema: &Node, key: &str) -> Option<GoSpan<'r>> {
    let has_new_marker =
        schema.get(key).is_none() && marker_among(go_value, &markers_for(key)).is_some();
    let has_new_field = schema.at(&["properties", key]).is_none() && go_value.has_field(key);
    if has_new_marker || has_new_field {
        return None;
    }
    if key == "type"
        && let Some(schemaless) = marker_among(go_value, &[SCHEMALESS])
    {
        return Some(schemaless);
    }
    Some(go_value.declaration)
}

/// Finds the marker that wrote a keyword. `links` lead into the keyword's value.
fn find<'r>(
    go_value: &GoValue<'r>,
    schema: &Node,
    keyword: &str,
    links: &[Link<'_>],
    focus: Focus<'_>,
) -> Match<'r> {
    let Some(keyword_value) = schema.get(keyword) else {
        return Match::Silent;
    };
    let position = match links.first() {
        Some(Link::Item(position, _)) => Some(*position),
        _ => None,
    };
    if keyword == RULES {
        return find_rule(
            go_value,
            keyword_value,
            position.unwrap_or(0),
            links.get(1),
            focus,
        );
    }

    let names = markers_for(keyword);
    let mut candidates = Vec::new();
    for marker in &go_value.markers {
        if let Some(written) = names.iter().find_map(|name| marker.value(name)) {
            candidates.push((marker.span, written));
        }
    }
    if candidates.is_empty() {
        // With this marker, the values are the constants of the type.
        if keyword == "enum"
            && let Some(marker) = marker_among(go_value, &["k8s:enum"])
        {
            return Match::Found(marker);
        }
        return Match::Silent;
    }

    // A marker writes the whole value, except that each key of a list has a marker of its own.
    let mut wanted = keyword_value;
    let mut wanted_position = 0;
    if keyword == MAP_KEYS
        && let Some(key) = keyword_value.items().get(position.unwrap_or(0))
    {
        wanted = key;
        wanted_position = position.unwrap_or(0);
    }
    candidates.retain(|&(_, written)| is_value_of(written, wanted));
    let Some((marker, written)) = source_of_item(candidates, keyword_value, wanted_position) else {
        return Match::Differs;
    };
    if keyword == "enum"
        && let Some(position) = position
        && let Some(&item) = written.items().get(position)
    {
        return Match::Found(item);
    }
    if links.is_empty() {
        return Match::Found(narrow(written, focus, marker));
    }
    Match::Found(marker)
}

/// Finds the marker of the CEL rule at `position`. `key` is the step into the rule's entry, if the
/// finding takes one.
fn find_rule<'r>(
    go_value: &GoValue<'r>,
    rules: &Node,
    position: usize,
    key: Option<&Link<'_>>,
    focus: Focus<'_>,
) -> Match<'r> {
    let Some(entry) = rules.items().get(position) else {
        return Match::Silent;
    };
    let mut candidates = go_value.markers.clone();
    candidates.retain(|&marker| marker.is(RULE_MARKER) && has_same_argument(marker, entry, "rule"));
    // A message only tells equal rules apart. A rule whose message was reworded is still the same
    // rule.
    if candidates
        .iter()
        .any(|&marker| has_same_argument(marker, entry, "message"))
    {
        candidates.retain(|&marker| has_same_argument(marker, entry, "message"));
    }
    if let Some(marker) = source_of_item(candidates, rules, position) {
        let Some(key) = key else {
            return Match::Found(marker.span);
        };
        return match marker.argument(RULE_MARKER, key_of(key)) {
            Some(written) if is_value_of(written, key.node()) => {
                Match::Found(narrow(written, focus, written))
            }
            _ => Match::Differs,
        };
    }
    if let Some(marker) = shorthand(go_value, entry.text_of("rule")) {
        return Match::Found(marker);
    }

    // If a marker has a rule that the CRD lacks, this may be that rule before it was edited.
    let generated: HashSet<_> = rules
        .items()
        .iter()
        .map(|entry| entry.text_of("rule"))
        .collect();
    for marker in &go_value.markers {
        if let Some(rule) = marker.argument(RULE_MARKER, "rule")
            && !generated.contains(rule.string().as_str())
        {
            return Match::Differs;
        }
    }
    Match::Silent
}

fn has_same_argument(marker: Marker<'_>, rule: &Node, key: &str) -> bool {
    let written = marker.argument(RULE_MARKER, key).map(GoSpan::string);
    written.unwrap_or_default() == rule.text_of(key)
}

/// Finds the marker, such as `ExactlyOneOf`, for which controller-gen itself wrote the rule.
fn shorthand<'r>(go_value: &GoValue<'r>, rule: &str) -> Option<GoSpan<'r>> {
    const IMMUTABLE: [&str; 1] = ["k8s:immutable"];
    let mut tested_fields = Vec::new();
    for rest in rule.split("has(self.").skip(1) {
        tested_fields.extend(rest.split(')').next());
    }
    let name = match tested_fields[..] {
        [] if rule == "self == oldSelf" => return marker_among(go_value, &IMMUTABLE),
        [] => return None,
        [field] if rule.starts_with("!has(oldSelf.") => {
            return marker_among(&go_value.property(field)?, &IMMUTABLE);
        }
        _ if rule.ends_with("== 1") => "ExactlyOneOf",
        _ if rule.ends_with("<= 1") => "AtMostOneOf",
        _ => "AtLeastOneOf",
    };
    let name = format!("{VALIDATION}{name}");
    for marker in &go_value.markers {
        let Some(list) = marker.value(&name) else {
            continue;
        };
        let listed_fields: Vec<String> = list.items().into_iter().map(GoSpan::string).collect();
        if listed_fields == tested_fields {
            return Some(marker.span);
        }
    }
    None
}
