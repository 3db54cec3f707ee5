//! Markers that controller-gen reads, and that still do not say what their author meant.

use std::collections::{HashMap, HashSet};

use super::marker_name;
use crate::finding::{Findings, Fix, declare_rules};
use crate::gosource::markers::values::are_equal;
use crate::gosource::{Declaration, GoValue, ReadMarker};
use crdvet_base::wording::{code, series};
use crdvet_yaml::Node;

declare_rules! {
    /// Two markers set one thing, and controller-gen drops one of them.
    ///
    /// Of two bounds, patterns or defaults on one declaration, the last counts. A second
    /// `+kubebuilder:resource` resets the scope, short names and categories of the first. A field's `Enum`
    /// cannot add a value to that of its type.
    MARKER_CONFLICT = Warning "marker-conflict" in GoFields,
    bad "// +kubebuilder:validation:Pattern=`^[a-z]`\n// +kubebuilder:validation:Pattern=`[0-9]$`\nName string `json:\"name\"`",
    good "// +kubebuilder:validation:Pattern=`^[a-z].*[0-9]$`\nName string `json:\"name\"`";

    /// The quotes around a marker's pattern become a part of the pattern.
    ///
    /// controller-gen takes a string in double quotes or in backticks. It keeps single quotes, and a second
    /// pair inside the first, so no value that was meant can match.
    MARKER_PATTERN_QUOTES = Warning "marker-pattern-quotes" in GoFields,
    bad "// +kubebuilder:validation:Pattern='^[a-z]+$'\nName string `json:\"name\"`",
    good "// +kubebuilder:validation:Pattern=`^[a-z]+$`\nName string `json:\"name\"`";
}

const RESOURCE: &str = "kubebuilder:resource";

pub fn check(declaration: Declaration<'_>, out: &mut Findings) {
    let markers = declaration.markers();
    // For each thing that markers set, this is the one that counts.
    let mut winners: HashMap<&str, &ReadMarker<'_>> = HashMap::new();
    for marker in &markers {
        let subject = subject_of(marker);
        // `+kubebuilder:default` is applied after `+default`, wherever it stands.
        let loses = marker.is("default")
            && winners
                .get(subject)
                .is_some_and(|winner| !winner.is("default"));
        if !loses {
            winners.insert(subject, marker);
        }
    }
    for marker in &markers {
        let definition = marker.parsed.definition;
        if definition.short_name() == "Pattern" {
            check_pattern(marker, out);
        }
        let Some(&winner) = winners.get(subject_of(marker)) else {
            continue;
        };
        if definition.is_repeatable() || definition.is_of_code_generator() || !marker.is_surely_read
        {
            continue;
        }
        if definition.requirement().is_some() {
            check_requirement(declaration, marker, out);
        } else if marker.is(RESOURCE) {
            check_resource(marker, winner, out);
        } else if differ(marker.parsed.read_value(), winner.parsed.read_value()) {
            let message = format!(
                "controller-gen drops this {} for another",
                marker_name(&marker.parsed)
            );
            report(marker, winner, message, out);
        }
    }
    if let Some(field_enum) = winners.get("kubebuilder:validation:Enum") {
        check_enum_of_field(declaration, field_enum, out);
    }
}

fn subject_of(marker: &ReadMarker<'_>) -> &'static str {
    match marker.parsed.definition.name {
        "default" => "kubebuilder:default",
        name => name,
    }
}

fn differ(one: Option<Node>, other: Option<Node>) -> bool {
    one.zip(other)
        .is_some_and(|(one, other)| !one.is_null() && !are_equal(&one, &other))
}

fn report(loser: &ReadMarker<'_>, winner: &ReadMarker<'_>, message: String, out: &mut Findings) {
    let edits = vec![loser.span.file.remove_comment(loser.comment)];
    out.add(&MARKER_CONFLICT, loser.span, message)
        .related(winner.span, "this one counts")
        .help("keep one marker, with the value that you mean")
        .fix(Fix::needing_a_look(
            "Remove the marker that is dropped",
            edits,
        ));
}

fn check_requirement(field: Declaration<'_>, marker: &ReadMarker<'_>, out: &mut Findings) {
    let (Some(is_required), Some(winner)) = (field.is_required(), field.requirement_marker())
    else {
        return;
    };
    let is_overruled = marker.parsed.definition.requirement() != Some(is_required)
        && winner.parsed.definition.requirement() == Some(is_required);
    if is_overruled && field.key().is_some() {
        let state = if is_required { "required" } else { "optional" };
        let name = code(field.name().text());
        let message = format!(
            "{name} is marked both optional and required, and controller-gen makes it {state}"
        );
        report(marker, &winner, message, out);
    }
}

/// `Resource.ApplyToCRD` overwrites all but the plural and the singular, even with nothing.
fn check_resource(marker: &ReadMarker<'_>, winner: &ReadMarker<'_>, out: &mut Findings) {
    let (Some(own), Some(last)) = (marker.parsed.read_value(), winner.parsed.read_value()) else {
        return;
    };
    let mut lost = Vec::new();
    for argument in own.entries() {
        let is_kept = match (last.get(&argument.key), &*argument.key) {
            (Some(value), _) => are_equal(value, &argument.value),
            (None, "path" | "singular") => true,
            (None, _) => argument.key == "scope" && argument.value.text() == "Namespaced",
        };
        if !is_kept {
            lost.push(&*argument.key);
        }
    }
    if lost.is_empty() {
        return;
    }
    let lost = series(lost.iter().map(code), "and");
    let message =
        format!("controller-gen drops the {lost} of this `+{RESOURCE}`, since another follows");
    let finding = out.add(&MARKER_CONFLICT, marker.span, message);
    finding
        .related(winner.span, "this one counts")
        .help("write all arguments in one marker, with commas between them");
    let has_no_argument_twice = own
        .entries()
        .iter()
        .all(|argument| last.get(&argument.key).is_none());
    if has_no_argument_twice && !winner.parsed.value.is_empty() {
        let merged = format!(
            "+{RESOURCE}:{},{}",
            marker.parsed.value, winner.parsed.value
        );
        let edits = vec![
            marker.span.file.remove_comment(marker.comment),
            winner.span.replace_with(&merged),
        ];
        finding.fix(Fix::needing_a_look("Merge the two markers", edits));
    }
}

/// `flattenAllOfInto` keeps only the type's list since 0.21, and before that required both.
fn check_enum_of_field(field: Declaration<'_>, marker: &ReadMarker<'_>, out: &mut Findings) {
    if field.key().is_none() {
        return;
    }
    let Some(go_value) = GoValue::of(field) else {
        return;
    };
    let mut of_types = go_value
        .layers
        .iter()
        .skip(1)
        .flat_map(|layer| layer.markers());
    let Some(winner) = of_types.rfind(|other| other.is("Enum")) else {
        return;
    };
    let (Some(own), Some(of_type)) = (marker.parsed.read_value(), winner.parsed.read_value())
    else {
        return;
    };
    // A field that only narrows its type's list still takes each value that it names.
    let allowed: HashSet<_> = of_type.items().iter().collect();
    if let Some(rejected) = own.items().iter().find(|value| !allowed.contains(value)) {
        let message = format!(
            "the type of {} has an `Enum` of its own, which lacks {}",
            code(field.name().text()),
            code(rejected.unquoted())
        );
        out.add(&MARKER_CONFLICT, marker.span, message)
            .related(winner.span, "this one counts")
            .help("give the field a type of its own, or move the type's `Enum` to its fields");
    }
}

fn check_pattern(marker: &ReadMarker<'_>, out: &mut Findings) {
    let written = marker.parsed.value.trim();
    let value = marker.parsed.read_value();
    // controller-gen may fail on a pattern in single quotes, and then nobody needs this warning.
    let Some(pattern) = value.as_ref().map(Node::text) else {
        return;
    };
    let Some(meant) = ['\'', '"', '`']
        .iter()
        .find_map(|&quote| pattern.strip_prefix(quote)?.strip_suffix(quote))
    else {
        return;
    };
    // A pattern may well ask for quotes, but never for one before the start of the text.
    let has_anchor = meant.starts_with('^') || (meant.ends_with('$') && !meant.ends_with("\\$"));
    if !has_anchor && !written.starts_with('\'') {
        return;
    }
    let message = format!("the pattern is {}, with its quotes", code(pattern));
    let finding = out.add(&MARKER_PATTERN_QUOTES, marker.span, message);
    finding.help("put the pattern in backticks, and in no other quotes");
    if !meant.contains(['`', '\n', '\r']) {
        let corrected = format!("+{}=`{meant}`", marker.parsed.definition.name);
        finding.fix(Fix::safe(
            "Put the pattern in backticks",
            vec![marker.span.replace_with(&corrected)],
        ));
    }
}
