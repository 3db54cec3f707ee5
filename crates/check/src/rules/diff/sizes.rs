//! Bounds on the length of a string, the items of a list and the keys of an object.

use super::bounds::{COUNT_TIGHTENED, KEEP_LIMIT_HELP, LENGTH_TIGHTENED};
use super::pair::SchemaPair;
use super::required::fields_to_write;
use crate::finding::{Findings, Rule};
use crdvet_base::format;
use crdvet_base::kube::limits::REQUEST_BYTES;
use crdvet_base::wording::count;
use crdvet_kube::samples::TextOutcome;
use crdvet_kube::samples::shape::{SizeRange, item_counts, key_counts, overlap, possible_lengths};
use crdvet_yaml::Node;

/// The example of a format is not stretched beyond this length.
const LONGEST_STRETCH: usize = 1 << 20;

/// A pair of keywords that bound one sort of size.
struct SizeCheck {
    rule: &'static Rule,
    noun: &'static str,
    min_keyword: &'static str,
    max_keyword: &'static str,
    new_min: Option<i64>,
    new_max: Option<i64>,
    /// The sizes that old values can have.
    old_sizes: SizeRange,
    /// Builds old values with a size in the range, or returns `None` if it knows that there are
    /// none.
    build: fn(&SchemaPair<'_, '_>, SizeRange) -> Option<Vec<Node>>,
}

impl SizeCheck {
    fn run(&self, pair: &SchemaPair<'_, '_>, out: &mut Findings) {
        if let Some(Ok(min @ 1..)) = self.new_min.map(usize::try_from) {
            let demand = format!("must now have at least {}", count(min, self.noun));
            self.check_bound(pair, self.min_keyword, 0..=min - 1, &demand, out);
        }
        if let Some(Ok(max)) = self.new_max.map(usize::try_from) {
            let demand = format!("may now have at most {}", count(max, self.noun));
            // Nothing larger than a request was ever stored.
            self.check_bound(
                pair,
                self.max_keyword,
                max.saturating_add(1)..=REQUEST_BYTES,
                &demand,
                out,
            );
        }
    }

    fn check_bound(
        &self,
        pair: &SchemaPair<'_, '_>,
        keyword: &str,
        forbidden: SizeRange,
        demand: &str,
        out: &mut Findings,
    ) {
        let lost_sizes = overlap(&self.old_sizes, &forbidden);
        if lost_sizes.is_empty() {
            return;
        }
        let values;
        if let Some(all) = pair.all_relevant_values() {
            values = pair.rejected_by(keyword, all);
            if values.is_empty() {
                return;
            }
        } else if let Some(built) = (self.build)(pair, lost_sizes) {
            values = built;
        } else {
            return;
        }
        let old_label = match pair.old.schema.keyword(keyword) {
            Some(old_limit) => format!("the limit was {old_limit}"),
            None => "it had no such limit".to_owned(),
        };
        pair.report_keyword(
            out,
            self.rule,
            keyword,
            format!("{} {demand}", pair.name()),
            old_label,
        )
        .help(KEEP_LIMIT_HELP)
        .error_unless_implied(values, &pair.violation_of(keyword));
    }
}

pub fn check_lengths(pair: &SchemaPair<'_, '_>, out: &mut Findings) {
    let new = pair.new.schema;
    let check = SizeCheck {
        rule: &LENGTH_TIGHTENED,
        noun: "character",
        min_keyword: "minLength",
        max_keyword: "maxLength",
        new_min: new.min_length,
        new_max: new.max_length,
        old_sizes: possible_lengths(pair.old.schema),
        build: build_texts,
    };
    check.run(pair, out);
}

fn build_texts(pair: &SchemaPair<'_, '_>, lengths: SizeRange) -> Option<Vec<Node>> {
    let old = pair.old.schema;
    let shortest = *lengths.start();
    let mut texts = match pair.builder().text(old, None, lengths) {
        TextOutcome::Found(text) => vec![text],
        TextOutcome::Unknown => Vec::new(),
        TextOutcome::Impossible => return None,
    };
    if let Some(format) = format::named(old.format) {
        texts.extend(stretch(format.example, shortest));
    }
    let mut values: Vec<_> = texts.iter().map(|text| Node::from(text.as_str())).collect();
    values.retain(|value| pair.builder().accepts(old, value));
    Some(values)
}

/// Brings the example of a format to a length in several ways. Most formats survive one of them.
fn stretch(example: &str, length: usize) -> Vec<String> {
    let lacking = length.min(LONGEST_STRETCH).saturating_sub(example.len());
    let letters = "a".repeat(lacking);
    let zeros = "0".repeat(lacking);
    vec![
        format!("{example}{letters}"),
        format!("{letters}{example}"),
        format!("{zeros}{example}"),
        format!("{}{example}", "abc.".repeat(lacking.div_ceil(4))),
        format!("{}{example}", "AAAA".repeat(lacking.div_ceil(4))),
        example.replace('Z', &format!(".{zeros}Z")),
    ]
}

pub fn check_items(pair: &SchemaPair<'_, '_>, out: &mut Findings) {
    let old = pair.old.schema;
    let new = pair.new.schema;
    let mut old_sizes = item_counts(old);
    // A set cannot have more items than there are values.
    if old.list_type == Some("set")
        && let Some(item) = &old.items
        && !item.enum_values.is_empty()
    {
        old_sizes = overlap(&old_sizes, &(0..=item.enum_values.len()));
    }
    let check = SizeCheck {
        rule: &COUNT_TIGHTENED,
        noun: "item",
        min_keyword: "minItems",
        max_keyword: "maxItems",
        new_min: new.min_items,
        new_max: new.max_items,
        old_sizes,
        build: build_lists,
    };
    check.run(pair, out);
}

fn build_lists(pair: &SchemaPair<'_, '_>, sizes: SizeRange) -> Option<Vec<Node>> {
    Some(Vec::from_iter(pair.builder().list(
        pair.target(),
        None,
        *sizes.start(),
    )))
}

pub fn check_keys(pair: &SchemaPair<'_, '_>, out: &mut Findings) {
    let old = pair.old.schema;
    let new = pair.new.schema;
    if new.min_properties.is_none() && new.max_properties.is_none() {
        return;
    }
    // The server counts the keys after it has filled in the new defaults.
    let mut always_present = fields_to_write(old);
    for (name, field) in &new.properties {
        if field.default.is_some() {
            always_present.insert(name);
        }
    }
    let fewest = always_present.len();
    let most = if pair.old_accepts_other_keys() || pair.old.is_resource {
        usize::MAX
    } else {
        old.properties.len().max(fewest)
    };
    let check = SizeCheck {
        rule: &COUNT_TIGHTENED,
        noun: "key",
        min_keyword: "minProperties",
        max_keyword: "maxProperties",
        new_min: new.min_properties,
        new_max: new.max_properties,
        old_sizes: overlap(&key_counts(old), &(fewest..=most)),
        build: build_objects,
    };
    check.run(pair, out);
}

fn build_objects(pair: &SchemaPair<'_, '_>, sizes: SizeRange) -> Option<Vec<Node>> {
    let mut objects = Vec::new();
    // The plainest object may get to the size by defaults alone.
    for size in [*sizes.start(), 0] {
        objects.extend(pair.builder().object(pair.old_target(), size));
    }
    Some(objects)
}
