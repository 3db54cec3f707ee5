//! The checks that every family shares. Each passes an absent field, unless it requires one.

use std::collections::HashMap;
use std::hash::Hash;
use std::ops::RangeInclusive;

use super::field::Field;
use super::shapes::{self, Name};
use crate::admit::{Violation, ViolationKind};
use crate::builtin::decode::scalars::quantity_in_thousandths;
use crdvet_base::wording::{self, closest, code, suggest_or};

pub const PROTOCOLS: &[&str] = &["TCP", "UDP", "SCTP"];

impl<'a> Field<'a> {
    /// Set, and not to the zero value.
    pub fn required(self) -> Self {
        if self.is_zero() {
            self.lack(&[], "", "");
        }
        self
    }

    /// Each of these fields is required.
    pub fn requires(self, keys: &[&str]) {
        keys.iter()
            .filter(|key| self.node.get(key).is_none_or(super::is_zero))
            .for_each(|key| {
                self.get(key).lack(&[], "", "");
            });
    }

    /// `when` says what `cause` is: "when `type` is `Recreate`".
    pub fn required_given(self, cause: Self, when: &str) -> Self {
        if self.is_zero() {
            self.lack(&[cause], when, "");
        }
        self
    }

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

    pub fn named(self, name: Name) -> Self {
        if self.is_set()
            && let Err(why) = (name.check)(self.text())
        {
            self.reject(
                format!("is {}, which is not valid: {why}", self.shown()),
                name.help,
            );
        }
        self
    }

    /// Checks the key of a map's entry.
    pub fn keyed(self, key: &str, name: Name) -> Self {
        if let Err(why) = (name.check)(key) {
            let predicate = format!("has a key that is not valid: {why}");
            self.report(
                Violation::new(ViolationKind::Denied, &self.path(), predicate).help(name.help),
                &[],
            );
        }
        self
    }

    pub fn one_of(self, choices: &[&str]) -> Self {
        if self.is_set() && !choices.contains(&self.text()) {
            let all = wording::one_of(choices);
            let meant = closest(self.text(), choices.iter().copied());
            let help = suggest_or(self.text(), meant, format!("write {all}"));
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
            self.lack(&[], "", &wording::one_of(choices));
        }
        self.one_of(choices)
    }

    pub fn within(self, range: RangeInclusive<i64>) -> Self {
        if let Some(number) = self.int().filter(|number| !range.contains(number)) {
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
        for field in self.each(keys) {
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
            Some(_) => self.named(shapes::PORT_NAME),
            None => self.port(),
        }
    }

    /// A count or a percentage. Gives its number.
    pub fn count_or_percent(self, most_percent: i64) -> Option<i64> {
        let Some(text) = self.node.as_str() else {
            return self.at_least(0).int();
        };
        let digits = text
            .strip_suffix('%')
            .filter(|it| !it.is_empty() && it.bytes().all(|byte| byte.is_ascii_digit()));
        let percent = digits.map(|digits| digits.parse().unwrap_or(i64::MAX));
        let predicate = match percent {
            None => "must be a number or a percentage".to_owned(),
            Some(percent) if percent > most_percent => format!("must be at most {most_percent}%"),
            Some(_) => return percent,
        };
        self.reject(
            format!("is {}, but {predicate}", self.node.describe()),
            "write it like `25%`, or like `1` without quotes",
        );
        None
    }

    /// A quantity, in thousandths.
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

    /// Gives the first of the keys that is set, with its field.
    pub fn at_most_one_of<'k>(self, keys: &[&'k str]) -> Option<(&'k str, Self)> {
        let mut set = keys.iter().filter_map(|key| Some((*key, self.find(key)?)));
        let (key, first) = set.next()?;
        set.for_each(|(_, other)| {
            other.forbidden_given(&[self], &format!("together with `{key}`"))
        });
        Some((key, first))
    }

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

/// No two fields have the same value.
pub fn unique<'a>(fields: impl Iterator<Item = Field<'a>>) {
    let written = fields.filter(|field| !field.is_zero());
    unique_by(written.map(|field| (field, field.node)), |field| {
        field.shown()
    });
}

/// No two fields have the same key. `describe` says what one of them repeats.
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

/// The names that other fields may refer to.
pub struct Declared<'a> {
    by_name: HashMap<&'a str, Field<'a>>,
    /// A name that is not valid, and so may stand for any.
    doubt: Option<Field<'a>>,
    names: Vec<&'a str>,
    list: &'static str,
}

impl<'a> Declared<'a> {
    /// Each item comes with its name, which must be a DNS label.
    pub fn new(list: &'static str, items: impl Iterator<Item = (Field<'a>, Field<'a>)>) -> Self {
        let mut declared = Self {
            by_name: HashMap::new(),
            doubt: None,
            names: Vec::new(),
            list,
        };
        for (name, item) in items {
            if crdvet_base::names::dns_label(name.text()).is_err() {
                declared.doubt.get_or_insert(name);
            }
            declared.by_name.entry(name.text()).or_insert(item);
            declared.names.push(name.text());
        }
        declared
    }

    /// `holder` is where the list is, or would be.
    pub fn resolve(&self, name: Field<'a>, holder: Field<'a>) -> Option<Field<'a>> {
        let found = self.by_name.get(name.required().text()).copied();
        if found.is_none() && !name.is_zero() {
            let meant = closest(name.text(), self.names.iter().copied());
            let help = suggest_or(name.text(), meant, format!("add it to `{}`", self.list));
            let premise = self
                .doubt
                .or(self.by_name.is_empty().then(|| holder.get(self.list)));
            name.reject_given(
                premise.as_slice(),
                format!("is {}, which is not in `{}`", name.shown(), self.list),
                help,
            );
        }
        found
    }
}
