//! Bounds on numbers. Those on lengths and counts are in [`super::sizes`].

use super::pair::SchemaPair;
use super::{SPEC, sizes};
use crate::finding::{Findings, declare_rules};
use crdvet_base::kube::Feature;
use crdvet_kube::samples::number_node;
use crdvet_kube::schema::{Schema, Type};
use crdvet_yaml::{Node, Number};

declare_rules! {
    /// A number's `minimum`, `maximum` or `multipleOf` now rejects a value that it accepted.
    ///
    /// Only the values count, so on an integer an exclusive minimum of 0 may become a minimum of 1.
    BOUND_TIGHTENED = Error "bound-tightened" in Other(SPEC),
    bad "old: {type: integer, maximum: 10}\nnew: {type: integer, maximum: 5}",
    good "old: {type: integer, maximum: 5}\nnew: {type: integer, maximum: 10}";

    /// A string's `minLength` or `maxLength` now rejects a value that it accepted.
    ///
    /// A limit that the old enum, pattern or format already implied is no finding.
    LENGTH_TIGHTENED = Error "length-tightened" in Other(SPEC),
    bad "old: {type: string}\nnew: {type: string, maxLength: 63}",
    good "old: {type: string, pattern: '^[a-z]{1,20}$'}\nnew: {type: string, pattern: '^[a-z]{1,20}$', maxLength: 63}";

    /// A list or an object must now have more items or keys, or may have fewer.
    COUNT_TIGHTENED = Error "count-tightened" in Other(SPEC),
    bad "old: {type: array, items: {type: string}}\nnew: {type: array, items: {type: string}, maxItems: 3}",
    good "old: {type: array, items: {type: string}, maxItems: 3}\nnew: {type: array, items: {type: string}}";
}

pub const KEEP_LIMIT_HELP: &str = "keep the old limit, or make the change in a new version";
/// These are just outside the formats `int32` and `float`, or a multiple of little.
const UNUSUAL_NUMBERS: [f64; 4] = [2_147_483_648.0, -2_147_483_649.0, 1e39, 0.123];

pub fn check(pair: &SchemaPair<'_, '_>, out: &mut Findings) {
    if pair.both_accept(Type::Integer) {
        for keyword in ["minimum", "maximum", "multipleOf"] {
            check_keyword(pair, keyword, out);
        }
        if pair.version_change.upgrade.kube.has(Feature::NumberFormats) {
            check_keyword(pair, "format", out);
        }
    }
    if pair.both_accept(Type::String) {
        sizes::check_lengths(pair, out);
    }
    if pair.both_accept(Type::Array) {
        sizes::check_items(pair, out);
    }
    if pair.both_accept(Type::Object) {
        sizes::check_keys(pair, out);
    }
}

/// Puts the limit that a keyword sets on numbers into words.
fn describe_limit(schema: &Schema<'_>, keyword: &str) -> Option<String> {
    let words = match keyword {
        "minimum" if schema.exclusive_minimum => format!("above {}", schema.minimum?),
        "minimum" => format!("at least {}", schema.minimum?),
        "maximum" if schema.exclusive_maximum => format!("below {}", schema.maximum?),
        "maximum" => format!("at most {}", schema.maximum?),
        "multipleOf" => format!("a multiple of {}", schema.multiple_of?),
        "format" if matches!(schema.format, "int32" | "float") => {
            format!("within the range of `{}`", schema.format)
        }
        _ => return None,
    };
    Some(words)
}

fn check_keyword(pair: &SchemaPair<'_, '_>, keyword: &str, out: &mut Findings) {
    let Some(new_limit) = describe_limit(pair.new.schema, keyword) else {
        return;
    };
    let old_label = match describe_limit(pair.old.schema, keyword) {
        Some(old_limit) if old_limit == new_limit => return,
        Some(old_limit) => format!("it was {old_limit}"),
        None => "it had no such limit".to_owned(),
    };
    let candidates = pair
        .all_relevant_values()
        .unwrap_or_else(|| numbers_to_try(pair));
    let rejected = pair.rejected_by(keyword, candidates);
    if rejected.is_empty() {
        return;
    }
    let message = format!("{} must now be {new_limit}", pair.name());
    pair.report_keyword(out, &BOUND_TIGHTENED, keyword, message, old_label)
        .help(KEEP_LIMIT_HELP)
        .error_unless_implied(rejected, &pair.violation_of(keyword));
}

/// If the new bounds reject any old number, they reject one of these: those at and between all the
/// bounds.
fn numbers_to_try(pair: &SchemaPair<'_, '_>) -> Vec<Node> {
    let old = pair.old.schema;
    let new = pair.new.schema;
    let bounds: Vec<_> = [new.minimum, new.maximum, old.minimum, old.maximum]
        .into_iter()
        .flatten()
        .map(Number::as_f64)
        .collect();
    let step = old.multiple_of.map_or(1.0, Number::as_f64);
    let mut numbers = Vec::new();
    for bound in &bounds {
        for steps_away in [0.0, -1.0, 1.0, -2.0, 2.0] {
            numbers.extend(number_node(((bound / step).round() + steps_away) * step));
        }
    }
    for one in &bounds {
        for other in &bounds {
            numbers.extend(number_node(one.midpoint(*other)));
        }
    }
    for ty in [Type::Integer, Type::Number] {
        numbers.extend(pair.builder().scalars(pair.old_target(), ty, 4));
    }
    // Past 2^53 a float cannot step by one.
    for &bound in &bounds {
        let whole = bound as i64;
        numbers.extend([whole.saturating_sub(1), whole.saturating_add(1)].map(Node::from));
    }
    numbers.extend(UNUSUAL_NUMBERS.into_iter().filter_map(number_node));
    numbers
}
