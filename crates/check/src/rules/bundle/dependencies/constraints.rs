//! Checks the value of an `olm.constraint`, which may be a dependency or a property.

use super::CONSTRAINT;
use super::values::{check_required_package, require_object, require_strings};
use crate::bundle::fields::{field, items, non_empty_string};
use crate::finding::{At, Doubt, Findings, Severity};
use crate::rules::cel;
use crdvet_base::wording::{Help, closest, code, one_of, suggest_or};
use crdvet_cel::compile_olm_constraint;
use crdvet_yaml::Node;

/// The keys with which a constraint says what it demands.
const DEMAND_KEYS: [&str; 6] = ["cel", "package", "gvk", "all", "any", "not"];

/// Checks a constraint in `dependencies.yaml`, where the validators accept less than OLM does.
pub fn check_as_dependency(constraint: &Node, out: &mut Findings) {
    check(constraint, out);
    if field(constraint, "cel").is_none() && has_demand(constraint) {
        let message = "OLM accepts this constraint, but `opm` and `operator-sdk` validate only those with `cel`";
        out.add(&CONSTRAINT, constraint, message)
            .severity(Severity::Warning)
            .help("if those tools must pass, move it to `properties.yaml`");
    }
}

/// Checks a constraint, and those that are nested in it.
pub fn check(constraint: &Node, out: &mut Findings) {
    let mark = out.mark();
    let known_keys = [&DEMAND_KEYS[..], &["failureMessage"]].concat();
    check_unknown_keys(constraint, &known_keys, out);
    // An unknown key may be a misspelt demand.
    let has_unknown_keys = out.mark() > mark;
    if !has_demand(constraint) && !has_unknown_keys {
        out.add(&CONSTRAINT, constraint, "the constraint demands nothing")
            .help(format!("add {}", one_of(DEMAND_KEYS)));
    }

    if let Some(value) = field(constraint, "failureMessage")
        && value.as_str().is_none()
    {
        let message = format!(
            "`failureMessage` is {}, but must be a string",
            value.describe()
        );
        out.add(&CONSTRAINT, value, message).help(Help::quote());
    }

    for key in DEMAND_KEYS {
        if field(constraint, key).is_some()
            && let Some(demand) = require_object(&CONSTRAINT, constraint, key, out)
        {
            check_demand(key, demand, out);
        }
    }
}

fn has_demand(constraint: &Node) -> bool {
    DEMAND_KEYS
        .iter()
        .any(|key| field(constraint, key).is_some())
}

/// Checks the object under one of the [`DEMAND_KEYS`].
fn check_demand(key: &str, demand: &Node, out: &mut Findings) {
    match key {
        "cel" => {
            check_unknown_keys(demand, &["rule"], out);
            check_cel_rule(demand, out);
        }
        "package" => {
            check_unknown_keys(demand, &["packageName", "versionRange"], out);
            check_required_package(&CONSTRAINT, demand, "versionRange", out);
        }
        "gvk" => {
            check_unknown_keys(demand, &["group", "version", "kind"], out);
            require_strings(&CONSTRAINT, demand, &["version", "kind"], out);
        }
        // `all`, `any` and `not` each hold a list of constraints.
        _ => {
            check_unknown_keys(demand, &["constraints"], out);
            for nested in items(demand, "constraints") {
                check(nested, out);
            }
        }
    }
}

/// Reports each unknown key. OLM's resolver decodes a constraint strictly, and one constraint that
/// fails stops it for the whole catalog.
fn check_unknown_keys(object: &Node, known_keys: &[&str], out: &mut Findings) {
    for entry in object.entries() {
        if known_keys
            .iter()
            .any(|key| key.eq_ignore_ascii_case(&entry.key))
        {
            continue;
        }
        let meant = meant_key(&entry.key, object, known_keys);
        let message = format!(
            "OLM rejects a constraint with the unknown key {}",
            code(&entry.key)
        );
        let help = suggest_or(
            &entry.key,
            meant,
            format!("use only {}", one_of(known_keys)),
        );
        out.add(&CONSTRAINT, At::key(&entry.value), message)
            .help(help);
        if let Some(meant) = meant {
            out.doubt_absence(object, meant, Doubt::Undecodable);
        }
    }
}

/// Among the known keys that the object lacks, returns the one that `written` misspells or is the
/// start of.
fn meant_key<'k>(written: &str, object: &Node, known_keys: &[&'k str]) -> Option<&'k str> {
    let mut absent_keys = known_keys
        .iter()
        .copied()
        .filter(|key| field(object, key).is_none());
    if let Some(misspelt) = closest(written, absent_keys.clone()) {
        return Some(misspelt);
    }
    absent_keys.find(|key| key.starts_with(written))
}

fn check_cel_rule(demand: &Node, out: &mut Findings) {
    require_strings(&CONSTRAINT, demand, &["rule"], out);
    if let Some(rule) = non_empty_string(demand, "rule")
        && let Err(errors) = compile_olm_constraint(rule.text())
    {
        cel::report_errors(rule, &errors, out);
    }
}
