//! The checks that all kinds share. Each passes an absent field, unless its name says that it
//! requires one. Most return the field, so that they can be chained.

use std::collections::HashMap;
use std::hash::Hash;
use std::ops::RangeInclusive;

use super::field::Field;
use super::formats::{self, TextFormat};
use crate::admit::{Violation, ViolationKind};
use crate::builtin::decode::scalars::quantity_in_thousandths;
use crdvet_base::wording::{self, closest, code, is_sure_typo_in_value, suggest_or};

pub const PROTOCOLS: &[&str] = &["TCP", "UDP", "SCTP"];

impl<'a> Field<'a> {
    /// Requires the field to be set, and not to the zero value.
    pub fn required(self) -> Self {
        if self.is_zero() {
            self.report_missing(&[], "", "");
        }
        self
    }

    /// Requires the field to hold more than white space.
    pub fn not_blank(self) -> Self {
        if self.text().trim().is_empty() {
            self.report_missing(&[], "", "");
        }
        self
    }

    /// Requires each of the fields under these keys.
    pub fn requires(self, keys: &[&str]) {
        for key in keys {
            if self.node.get(key).is_none_or(super::is_zero) {
                self.get(key).report_missing(&[], "", "");
            }
        }
    }

    /// Requires the field because of `cause`. `when` puts that in words, as in "when `type` is
    /// `Recreate`".
    pub fn required_given(self, cause: Self, when: &str) -> Self {
        if self.is_zero() {
            self.report_missing(&[cause], when, "");
        }
        self
    }

    /// Forbids the field because of `causes`. `when` puts that in words.
    pub fn forbidden_given(self, causes: &[Self], when: &str) {
        if self.is_set() {
            let violation = Violation::new(
                ViolationKind::Denied,
                &self.path(),
                format!("may not be set {when}"),
            );
            self.report(violation.help(format!("remove {}", self.key())), causes);
        }
    }

    pub fn has_format(self, format: TextFormat) -> Self {
        if self.is_set()
            && let Err(why) = (format.check)(self.text())
        {
            self.reject(
                format!("is {}, which is not valid: {why}", self.shown()),
                format.help,
            );
        }
        self
    }

    /// Checks the key under which this field is in a map.
    pub fn key_has_format(self, key: &str, format: TextFormat) -> Self {
        if let Err(why) = (format.check)(key) {
            let predicate = format!("has a key that is not valid: {why}");
            self.report(
                Violation::new(ViolationKind::Denied, &self.path(), predicate).help(format.help),
                &[],
            );
        }
        self
    }

    pub fn one_of(self, choices: &[&str]) -> Self {
        if self.is_set() && !choices.contains(&self.text()) {
            let all = wording::one_of(choices);
            let meant = closest(self.text(), choices.iter().copied());
            let is_sure = meant.is_some_and(|meant| {
                is_sure_typo_in_value(self.text(), meant, choices.iter().copied())
            });
            let help = suggest_or(self.text(), meant, format!("write {all}")).sure_if(is_sure);
            let predicate = format!("is {}, but must be {all}", self.shown());
            self.report(
                Violation::new(ViolationKind::Enum, &self.path(), predicate).help(help),
                &[],
            );
        }
        self
    }

    pub fn required_one_of(self, choices: &[&str]) -> Self {
        if self.is_zero() {
            self.report_missing(&[], "", &wording::one_of(choices));
        }
        self.one_of(choices)
    }

    pub fn within(self, range: RangeInclusive<i64>) -> Self {
        if let Some(number) = self.int()
            && !range.contains(&number)
        {
            let allowed = match range.into_inner() {
                (least, i64::MAX) => format!("{least} or more"),
                (least, most) if least == most => least.to_string(),
                (least, most) => format!("from {least} to {most}"),
            };
            self.reject(
                format!("is {number}, but must be {allowed}"),
                format!("make it {allowed}"),
            );
        }
        self
    }

    pub fn at_least(self, least: i64) -> Self {
        self.within(least..=i64::MAX)
    }

    pub fn not_negative(self, keys: &[&str]) {
        for field in self.set_fields(keys) {
            field.at_least(0);
        }
    }

    pub fn at_most_items(self, most: usize) -> Self {
        if self.count() > most {
            let predicate = format!("has {} items, and the limit is {most}", self.count());
            self.report(
                Violation::new(ViolationKind::TooMany, &self.path(), predicate)
                    .help(format!("keep {most} at most")),
                &[],
            );
        }
        self
    }

    pub fn at_most_bytes(self, most: usize) -> Self {
        if self.text().len() > most {
            let predicate = format!(
                "is {} characters long, and the limit is {most}",
                self.text().len()
            );
            self.reject(predicate, format!("shorten it to {most} characters"));
        }
        self
    }

    pub fn port(self) -> Self {
        self.within(1..=65535)
    }

    pub fn port_or_name(self) -> Self {
        match self.node.as_str() {
            Some(text) if text.parse::<u16>().is_ok() => {
                self.reject(
                    format!(
                        "is the string {}, which is read as a port's name",
                        code(text)
                    ),
                    "remove the quotes",
                );
                self
            }
            Some(_) => self.has_format(formats::PORT_NAME),
            None => self.port(),
        }
    }

    /// Checks a count, or a percentage such as `25%`. Returns its number if it is well formed.
    pub fn count_or_percent(self, most_percent: i64) -> Option<i64> {
        let Some(text) = self.node.as_str() else {
            return self.at_least(0).int();
        };
        let requirement = match parse_percent(text) {
            None => "must be a number or a percentage".to_owned(),
            Some(percent) if percent > most_percent => format!("must be at most {most_percent}%"),
            Some(percent) => return Some(percent),
        };
        self.reject(
            format!("is {}, but {requirement}", self.node.describe()),
            "write it like `25%`, or like `1` without quotes",
        );
        None
    }

    /// Reads a quantity, in thousandths.
    pub fn amount(self) -> Option<i128> {
        quantity_in_thousandths(self.node)
    }

    pub fn not_negative_amount(self) {
        if self.amount().is_some_and(i128::is_negative) {
            self.reject(
                format!("is {}, but must be 0 or more", self.shown()),
                "remove the minus sign",
            );
        }
    }

    pub fn positive_amount(self) {
        if self.amount().is_some_and(|amount| amount <= 0) {
            self.reject(
                format!("is {}, but must be above 0", self.shown()),
                "raise it",
            );
        }
    }

    /// Requires a quantity to have no fraction, as a count of things does.
    pub fn whole_amount(self) {
        if self.amount().is_some_and(|amount| amount % 1000 != 0) {
            self.reject(
                format!("is {}, but must be a whole number", self.shown()),
                "round it up",
            );
        }
    }

    /// Requires a list that has the item `*` to have no other.
    pub fn wildcard_alone(self) -> Self {
        if self.count() > 1 && self.items().any(|item| item.text() == "*") {
            self.reject(
                "has `*` beside other items",
                "keep either `*` or the others",
            );
        }
        self
    }

    /// Checks a union in which this field names the member that is set. `members` pairs each value
    /// of the field with its member's key in `holder`. Returns the chosen key with its field.
    pub fn selects_member<'k>(
        self,
        holder: Self,
        members: &[(&str, &'k str)],
    ) -> Option<(&'k str, Self)> {
        let values: Vec<&str> = members.iter().map(|(value, _)| *value).collect();
        self.required_one_of(&values);
        let &(_, chosen) = members.iter().find(|(value, _)| *value == self.text())?;
        let when = format!("when {} is {}", self.key(), self.shown());
        let member = holder.get(chosen);
        if !member.is_set() {
            member.report_missing(&[self], &when, "");
            return None;
        }
        for &(_, key) in members {
            if key != chosen {
                holder.get(key).forbidden_given(&[self], &when);
            }
        }
        Some((chosen, member))
    }

    /// Allows one of the keys at most to be set. Returns the first that is, with its field.
    pub fn at_most_one_of<'k>(self, keys: &[&'k str]) -> Option<(&'k str, Self)> {
        let mut first = None;
        for &key in keys {
            let Some(field) = self.find(key) else {
                continue;
            };
            match first {
                None => first = Some((key, field)),
                Some((first_key, _)) => {
                    field.forbidden_given(&[self], &format!("together with `{first_key}`"))
                }
            }
        }
        first
    }

    /// Requires exactly one of the keys to be set. Returns that key with its field.
    pub fn exactly_one_of<'k>(self, keys: &[&'k str]) -> Option<(&'k str, Self)> {
        let chosen = self.at_most_one_of(keys);
        if chosen.is_none() && self.is_set() {
            let all = wording::one_of(keys);
            let violation = Violation::new(
                ViolationKind::Combinator,
                &self.path(),
                format!("has none of {all}"),
            );
            self.report(violation.help("add one of them"), &[self]);
        }
        chosen
    }
}

fn parse_percent(text: &str) -> Option<i64> {
    let digits = text.strip_suffix('%')?;
    if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    Some(digits.parse().unwrap_or(i64::MAX))
}

/// Requires the fields that are set to have different values.
pub fn unique<'a>(fields: impl Iterator<Item = Field<'a>>) {
    let written = fields.filter(|field| !field.is_zero());
    unique_by(written.map(|field| (field, field.node)), |field| {
        field.shown()
    });
}

/// Requires the fields to have different keys. `describe` says what a later field repeats.
pub fn unique_by<'a, K: Eq + Hash>(
    fields: impl Iterator<Item = (Field<'a>, K)>,
    describe: impl Fn(Field<'a>) -> String,
) {
    let mut seen = HashMap::new();
    for (field, key) in fields {
        if let Some(&first) = seen.get(&key) {
            let predicate = format!("repeats {} of `{}`", describe(field), Field::path(first));
            let violation = Violation::new(ViolationKind::Duplicate, &field.path(), predicate);
            field.report(violation.help("make them differ, or remove one"), &[first]);
        } else {
            seen.insert(key, field);
        }
    }
}

/// The items of a list that other fields refer to by name, such as a pod's volumes.
pub struct DeclaredNames<'a> {
    by_name: HashMap<&'a str, Field<'a>>,
    /// The first name that is not valid. A reference that is not found may have meant it.
    invalid_name: Option<Field<'a>>,
    names: Vec<&'a str>,
    /// The key of the list, for messages.
    list: &'static str,
}

impl<'a> DeclaredNames<'a> {
    /// Takes the name of each item, and the item. A name must be a DNS label.
    pub fn new(list: &'static str, items: impl Iterator<Item = (Field<'a>, Field<'a>)>) -> Self {
        let mut declared = Self {
            by_name: HashMap::new(),
            invalid_name: None,
            names: Vec::new(),
            list,
        };
        for (name, item) in items {
            if crdvet_base::names::dns_label(name.text()).is_err() {
                declared.invalid_name.get_or_insert(name);
            }
            declared.by_name.entry(name.text()).or_insert(item);
            declared.names.push(name.text());
        }
        declared
    }

    /// Finds the item that `name` refers to, or reports that there is none. `holder` is the object
    /// that has the list, or should have it.
    pub fn resolve(&self, name: Field<'a>, holder: Field<'a>) -> Option<Field<'a>> {
        name.required();
        if let Some(&item) = self.by_name.get(name.text()) {
            return Some(item);
        }
        if name.is_zero() {
            return None;
        }
        let mut causes = Vec::new();
        if let Some(invalid_name) = self.invalid_name {
            causes.push(invalid_name);
        } else if self.by_name.is_empty() {
            causes.push(holder.get(self.list));
        }
        let meant = closest(name.text(), self.names.iter().copied());
        let help = suggest_or(name.text(), meant, format!("add it to `{}`", self.list));
        name.reject_given(
            &causes,
            format!("is {}, which is not in `{}`", name.shown(), self.list),
            help,
        );
        None
    }
}
