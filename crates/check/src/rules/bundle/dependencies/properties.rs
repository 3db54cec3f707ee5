//! Checks the properties in `properties.yaml` and in the CSV's `olm.properties`.

use super::values::{check_required_package, require_object, require_strings};
use super::{MAX_OPENSHIFT_PROPERTY, PROPERTY, constraints};
use crate::bundle::Range;
use crate::bundle::fields::{field, text};
use crate::bundle::openshift::Release;
use crate::finding::{Findings, Severity};
use crate::rules::bundle::embedded::EmbeddedJson;
use crate::rules::bundle::place;
use crdvet_base::limits::FINDINGS_IN_ANNOTATION;
use crdvet_yaml::Node;

/// Checks the JSON list of properties in the CSV's `olm.properties`.
pub fn check_annotation(annotation: &Node, out: &mut Findings) {
    const HELP: &str = "write a JSON list, with a `type` and a `value` in each entry";
    let json = match EmbeddedJson::parse(annotation) {
        Ok(json) => json,
        Err(error) => {
            let message = format!("`olm.properties` is not JSON: {}", error.why);
            out.add(&PROPERTY, error.at, message).help(HELP);
            return;
        }
    };
    if json.root.as_list().is_none() {
        let message = format!("`olm.properties` holds {}", json.root.describe());
        out.add(&PROPERTY, annotation, message).help(HELP);
        return;
    }

    let mark = out.mark();
    for property in json.root.items() {
        check(property, out);
    }
    // The findings point into the JSON's tree, which is in no file. The first ones get their exact
    // place in the annotation, and the rest are shown at the annotation as a whole.
    for (index, finding) in out.since(mark).iter_mut().enumerate() {
        finding.at = if index < FINDINGS_IN_ANNOTATION {
            json.place_in_annotation(finding.at.clone())
        } else {
            annotation.into()
        };
    }
}

/// Checks one property. One of a type that OLM does not know may have any value.
pub fn check(property: &Node, out: &mut Findings) {
    require_strings(&PROPERTY, property, &["type"], out);
    let Some(value) = field(property, "value") else {
        out.add(
            &PROPERTY,
            place(property, "value"),
            "the property has no `value`",
        )
        .help("add `value`");
        return;
    };
    let type_name = text(property, "type");
    if type_name == MAX_OPENSHIFT_PROPERTY {
        check_max_openshift_version(value, out);
        return;
    }
    let Some(string_fields) = string_fields_of(type_name) else {
        return;
    };

    let mark = out.mark();
    if require_object(&PROPERTY, property, "value", out).is_some() {
        match type_name {
            "olm.constraint" => constraints::check(value, out),
            "olm.package.required" => check_required_package(&PROPERTY, value, "versionRange", out),
            _ => require_strings(&PROPERTY, value, string_fields, out),
        }
    }
    if fails_to_decode(type_name, value, string_fields) {
        for finding in out.since(mark) {
            finding.severity = Severity::Error;
        }
    }
}

fn check_max_openshift_version(value: &Node, out: &mut Findings) {
    if Release::parse(&value.unquoted()).is_none() {
        let message = format!(
            "`{MAX_OPENSHIFT_PROPERTY}` is {}, which is no version",
            value.describe()
        );
        out.add(&PROPERTY, value, message)
            .help("write one like `\"4.16\"`");
    }
}

/// For a type of property whose value is an object, returns the strings that the object must have.
fn string_fields_of(type_name: &str) -> Option<&'static [&'static str]> {
    match type_name {
        "olm.package" => Some(&["packageName", "version"]),
        "olm.package.required" => Some(&["packageName", "versionRange"]),
        "olm.gvk" | "olm.gvk.required" => Some(&["version", "kind"]),
        "olm.label" | "olm.label.required" => Some(&["label"]),
        "olm.constraint" => Some(&[]),
        _ => None,
    }
}

/// Whether `opm` or OLM's resolver fails on a property's value. A missing field does not make them
/// fail, since it decodes as an empty one.
fn fails_to_decode(type_name: &str, value: &Node, string_fields: &[&str]) -> bool {
    // Nothing decodes an `olm.label` until a dependency asks for a label.
    if type_name == "olm.label" {
        return false;
    }
    if value.as_map().is_none() {
        return true;
    }
    if type_name == "olm.package.required" && Range::parse(text(value, "versionRange")).is_err() {
        return true;
    }
    string_fields
        .iter()
        .filter_map(|key| field(value, key))
        .any(|written| written.as_str().is_none())
}
