//! Bounds on numbers, lengths and counts.

use std::ops::RangeInclusive;

use super::SPEC;
use super::pair::Pair;
use super::shape::{demanded, lengths, overlap, size_range};
use super::witness::{Fit, Found, number};
use crate::finding::{Findings, Rule, declare_rules};
use crdvet_base::format;
use crdvet_base::kube::Feature;
use crdvet_base::kube::limits::REQUEST_BYTES;
use crdvet_base::wording::count;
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

const HELP: &str = "keep the old limit, or make the change in a new version";

pub fn check(pair: &Pair<'_, '_>, out: &mut Findings) {
    if pair.shares(Type::Integer) {
        check_numbers(pair, out);
    }
    if pair.shares(Type::String) {
        check_lengths(pair, out);
    }
    if pair.shares(Type::Array) {
        check_items(pair, out);
    }
    if pair.shares(Type::Object) {
        check_keys(pair, out);
    }
}

/// The limit that a keyword sets on numbers, in words.
fn limit(schema: &Schema<'_>, keyword: &str) -> Option<String> {
    match keyword {
        "minimum" => Some(format!(
            "{} {}",
            if schema.exclusive_minimum {
                "above"
            } else {
                "at least"
            },
            schema.minimum?
        )),
        "maximum" => Some(format!(
            "{} {}",
            if schema.exclusive_maximum {
                "below"
            } else {
                "at most"
            },
            schema.maximum?
        )),
        "multipleOf" => Some(format!("a multiple of {}", schema.multiple_of?)),
        _ => matches!(schema.format, "int32" | "float")
            .then(|| format!("within the range of `{}`", schema.format)),
    }
}

fn check_numbers(pair: &Pair<'_, '_>, out: &mut Findings) {
    let (old, new) = (pair.old.schema, pair.new.schema);
    let format = pair
        .version_change
        .upgrade
        .kube
        .has(Feature::NumberFormats)
        .then_some("format");
    for keyword in ["minimum", "maximum", "multipleOf"]
        .into_iter()
        .chain(format)
    {
        let before = limit(old, keyword);
        let Some(now) = limit(new, keyword).filter(|now| Some(now) != before.as_ref()) else {
            continue;
        };
        let values = pair.rejected_by(
            keyword,
            pair.few_values().unwrap_or_else(|| telling_numbers(pair)),
        );
        if !values.is_empty() {
            let was = before.map_or("it had no such limit".to_owned(), |before| {
                format!("it was {before}")
            });
            pair.report(
                out,
                &BOUND_TIGHTENED,
                pair.places(keyword),
                format!("{} must now be {now}", pair.name()),
                was,
            )
            .help(HELP)
            .show_tighter(values, &pair.breaking(keyword));
        }
    }
}

/// If the new bounds reject any old number, they reject one of these: those at and between all the bounds.
fn telling_numbers(pair: &Pair<'_, '_>) -> Vec<Node> {
    let (old, new) = (pair.old.schema, pair.new.schema);
    let written = [new.minimum, new.maximum, old.minimum, old.maximum]
        .into_iter()
        .flatten();
    let bounds: Vec<_> = written.map(Number::as_f64).collect();
    let step = old.multiple_of.map_or(1.0, Number::as_f64);
    let near = bounds.iter().flat_map(|bound| {
        [0.0, -1.0, 1.0, -2.0, 2.0].map(|away| ((bound / step).round() + away) * step)
    });
    let between = bounds
        .iter()
        .flat_map(|one| bounds.iter().map(move |other| one.midpoint(*other)));
    let fit = Fit { old, new: None };
    let plain = [Type::Integer, Type::Number]
        .into_iter()
        .flat_map(|kind| pair.builder().scalars(fit, kind, 4));
    // Past 2^53 a float cannot step by one.
    let exact = bounds.iter().flat_map(|&bound| {
        [
            (bound as i64).saturating_sub(1),
            (bound as i64).saturating_add(1),
        ]
    });
    let far = [2_147_483_648.0, -2_147_483_649.0, 1e39, 0.123]
        .into_iter()
        .filter_map(number);
    near.chain(between)
        .filter_map(number)
        .chain(plain)
        .chain(exact.map(Node::from))
        .chain(far)
        .collect()
}

/// A pair of keywords that bound a size.
struct Sizes {
    rule: &'static Rule,
    keywords: [&'static str; 2],
    noun: &'static str,
    /// The sizes that old values can have.
    old: RangeInclusive<usize>,
    new: [Option<i64>; 2],
}

impl Sizes {
    /// `build` gives values with a size in the range, or None if it knows that there are none.
    fn check(
        &self,
        pair: &Pair<'_, '_>,
        out: &mut Findings,
        build: impl Fn(RangeInclusive<usize>) -> Option<Vec<Node>>,
    ) {
        for ((keyword, bound), is_least) in
            self.keywords.into_iter().zip(self.new).zip([true, false])
        {
            let Some(bound) = bound.and_then(|bound| usize::try_from(bound).ok()) else {
                continue;
            };
            let rejected = match is_least {
                true if bound == 0 => continue,
                true => overlap(&self.old, &(0..=bound - 1)),
                false => overlap(&self.old, &(bound.saturating_add(1)..=REQUEST_BYTES)),
            };
            if rejected.is_empty() {
                continue;
            }
            let values = match pair.few_values() {
                Some(few) => {
                    Some(pair.rejected_by(keyword, few)).filter(|values| !values.is_empty())
                }
                None => build(rejected),
            };
            let Some(values) = values else { continue };
            let relation = if is_least {
                "must now have at least"
            } else {
                "may now have at most"
            };
            let before = pair.old.schema.keyword(keyword);
            let was = before.map_or("it had no such limit".to_owned(), |before| {
                format!("the limit was {before}")
            });
            let message = format!("{} {relation} {}", pair.name(), count(bound, self.noun));
            pair.report(out, self.rule, pair.places(keyword), message, was)
                .help(HELP)
                .show_tighter(values, &pair.breaking(keyword));
        }
    }
}

fn check_lengths(pair: &Pair<'_, '_>, out: &mut Findings) {
    let (old, new) = (pair.old.schema, pair.new.schema);
    let keywords = ["minLength", "maxLength"];
    let sizes = Sizes {
        rule: &LENGTH_TIGHTENED,
        keywords,
        noun: "character",
        old: lengths(old),
        new: [new.min_length, new.max_length],
    };
    sizes.check(pair, out, |range| {
        let found = pair.builder().text(old, None, range.clone());
        let stretched = format::named(old.format)
            .into_iter()
            .flat_map(|format| stretch(format.example, *range.start()));
        (found != Found::Nothing).then(|| {
            let texts = found
                .text()
                .into_iter()
                .chain(stretched)
                .map(|text| Node::from(text.as_str()));
            texts
                .filter(|text| pair.builder().accepts(old, text))
                .collect()
        })
    });
}

/// Ways to bring the example of a format to a length. Most formats survive one of them.
fn stretch(example: &str, length: usize) -> Vec<String> {
    let lacking = length.min(1 << 20).saturating_sub(example.len());
    let (letters, zeros) = ("a".repeat(lacking), "0".repeat(lacking));
    vec![
        format!("{example}{letters}"),
        format!("{letters}{example}"),
        format!("{zeros}{example}"),
        format!("{}{example}", "abc.".repeat(lacking.div_ceil(4))),
        format!("{}{example}", "AAAA".repeat(lacking.div_ceil(4))),
        example.replace('Z', &format!(".{zeros}Z")),
    ]
}

fn check_items(pair: &Pair<'_, '_>, out: &mut Findings) {
    let (old, new) = (pair.old.schema, pair.new.schema);
    // A set cannot have more items than there are values.
    let choices = old
        .items
        .as_deref()
        .filter(|_| old.list_type == Some("set"))
        .map_or(0, |item| item.enum_values.len());
    let possible = 0..=if choices == 0 { usize::MAX } else { choices };
    let old = overlap(
        &size_range(old, |schema| [schema.min_items, schema.max_items]),
        &possible,
    );
    let sizes = Sizes {
        rule: &COUNT_TIGHTENED,
        keywords: ["minItems", "maxItems"],
        noun: "item",
        old,
        new: [new.min_items, new.max_items],
    };
    sizes.check(pair, out, |range| {
        Some(Vec::from_iter(pair.builder().list(
            pair.fit(),
            None,
            *range.start(),
        )))
    });
}

fn check_keys(pair: &Pair<'_, '_>, out: &mut Findings) {
    let (old, new) = (pair.old.schema, pair.new.schema);
    if new.min_properties.is_none() && new.max_properties.is_none() {
        return;
    }
    let mut present = demanded(old);
    present.extend(
        new.properties
            .iter()
            .filter(|(_, field)| field.default.is_some())
            .map(|&(name, _)| name),
    );
    let [is_open, _] = pair.accepts_other_keys();
    let most = if is_open || pair.old.is_resource {
        usize::MAX
    } else {
        old.properties.len().max(present.len())
    };
    let old = overlap(
        &size_range(old, |schema| [schema.min_properties, schema.max_properties]),
        &(present.len()..=most),
    );
    let keywords = ["minProperties", "maxProperties"];
    let sizes = Sizes {
        rule: &COUNT_TIGHTENED,
        keywords,
        noun: "key",
        old,
        new: [new.min_properties, new.max_properties],
    };
    let fit = Fit {
        new: None,
        ..pair.fit()
    };
    sizes.check(pair, out, |range| {
        Some(
            [*range.start(), 0]
                .into_iter()
                .filter_map(|size| pair.builder().object(fit, None, size))
                .collect(),
        )
    });
}
