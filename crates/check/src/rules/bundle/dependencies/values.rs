//! The checks of a `value` that dependencies, properties and constraints share. Each reports under
//! the rule that it is given.

use crate::bundle::Range;
use crate::bundle::fields::{field, non_empty_string};
use crate::finding::{At, Findings, Rule, Severity};
use crate::rules::bundle::place;
use crdvet_base::wording::Help;
use crdvet_base::wording::code;
use crdvet_yaml::Node;

/// Checks a requirement for a package: its `packageName`, and the version range under `range_key`.
pub fn check_required_package(
    rule: &'static Rule,
    requirement: &Node,
    range_key: &str,
    out: &mut Findings,
) {
    require_strings(rule, requirement, &["packageName", range_key], out);
    let Some(node) = non_empty_string(requirement, range_key) else {
        return;
    };
    match Range::parse(node.text()) {
        Err(error) => {
            let message = format!("the range does not parse: {}", error.why);
            out.add(rule, At::inside(node, error.span), message)
                .help(error.help);
        }
        Ok(range) => {
            if let Some(surprise) = &range.surprise {
                let message = format!("the range means {}: {}", code(&range), surprise.why);
                out.add(rule, At::inside(node, surprise.span.clone()), message)
                    .severity(Severity::Warning)
                    .help(surprise.help);
            }
        }
    }
}

/// Returns the object under the key. If there is none, this reports it and returns `None`.
pub fn require_object<'a>(
    rule: &'static Rule,
    holder: &'a Node,
    key: &str,
    out: &mut Findings,
) -> Option<&'a Node> {
    let found = match field(holder, key) {
        Some(value) if value.as_map().is_some() => return Some(value),
        Some(value) => value.describe(),
        None => "missing".to_owned(),
    };
    let message = format!("`{key}` is {found}, but must be an object");
    out.add(rule, place(holder, key), message)
        .help(format!("write its fields under `{key}`"));
    None
}

/// Reports each of the keys that does not hold a string, or holds an empty one.
pub fn require_strings(rule: &'static Rule, object: &Node, keys: &[&str], out: &mut Findings) {
    for key in keys {
        match field(object, key) {
            Some(value) if !value.text().is_empty() => {}
            Some(value) if value.as_str().is_none() => {
                let message = format!("`{key}` is {}, but must be a string", value.describe());
                out.add(rule, value, message).help(Help::quote());
            }
            _ => {
                let message = format!("`{key}` is missing or empty");
                out.add(rule, place(object, key), message)
                    .help(format!("set `{key}`"));
            }
        }
    }
}
