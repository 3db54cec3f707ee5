//! The differences between two schemas that OLM v1 does not know to be safe.

use std::collections::HashSet;

use super::results::ResultId;
use crate::finding::At;
use crdvet_base::capped::Capped;
use crdvet_base::wording::{code, series};
use crdvet_kube::crd::Api;
use crdvet_yaml::{Node, Pointer, Step, Value};

pub const LOWER_BOUNDS: [&str; 4] = ["minimum", "minItems", "minLength", "minProperties"];
pub const UPPER_BOUNDS: [&str; 4] = ["maximum", "maxItems", "maxLength", "maxProperties"];

pub struct Difference {
    /// Of the field.
    pub path: Pointer,
    /// None if the field itself is gone.
    pub keyword: Option<String>,
    /// Ends a sentence that starts with the field's name.
    pub predicate: String,
    pub old: At,
    pub new: At,
    /// The results that OLM v1 has for it. A field that is gone has some for each schema in it.
    pub results: Vec<ResultId>,
}

/// In a keyword that holds schemas, other than `properties` and `items`, OLM v1 allows no change at all.
type Frozen<'k> = Option<&'k str>;

#[derive(Default)]
struct Comparison {
    path: Pointer,
    found: Capped<Difference>,
}

pub fn differences(old: &Node, new: &Node) -> Vec<Difference> {
    let mut comparison = Comparison::default();
    comparison.compare(old, new, None);
    comparison.found.into_items()
}

/// As Go decodes it, to which a zero value is the same as none.
pub fn keyword<'n>(schema: &'n Node, name: &str) -> Option<&'n Node> {
    schema.field(name).filter(|value| match &value.value {
        _ if ["default", "example", "additionalProperties", "not"].contains(&name) => true,
        Value::Bool(flag) => *flag,
        Value::String(text) => !text.is_empty(),
        Value::List(_) | Value::Map(_) => value.children().next().is_some(),
        Value::Null | Value::Number(_) => true,
    })
}

impl Comparison {
    fn compare(&mut self, old: &Node, new: &Node, frozen: Frozen<'_>) {
        let dropped = old
            .entries()
            .iter()
            .filter(|entry| new.get(&entry.key).is_none());
        for entry in new.entries().iter().chain(dropped) {
            let name = &*entry.key;
            let frozen_below = frozen.or(Some(name));
            match (name, keyword(old, name), keyword(new, name)) {
                ("properties", ..) => self.compare_fields(old, new, frozen),
                ("items", Some(was), Some(is)) => self.below("[*]", was, is, frozen),
                ("items", None, _) if frozen.is_none() => {}
                ("additionalProperties", Some(was), Some(is))
                    if was.as_map().is_some() && is.as_map().is_some() =>
                {
                    self.below("*", was, is, frozen_below);
                }
                ("not", Some(was), Some(is)) => self.compare(was, is, frozen_below),
                ("allOf" | "anyOf" | "oneOf", Some(was), Some(is))
                    if was.items().len() == is.items().len() =>
                {
                    for (old_branch, new_branch) in was.items().iter().zip(is.items()) {
                        self.compare(old_branch, new_branch, frozen_below);
                    }
                }
                _ => self.compare_keyword(name, old, new, frozen),
            }
        }
    }

    /// Compares the values of one keyword as a whole.
    fn compare_keyword(&mut self, name: &str, old: &Node, new: &Node, frozen: Frozen<'_>) {
        let (was, is) = (keyword(old, name), keyword(new, name));
        if was == is || !Api::V1.is_schema_keyword(name) {
            return;
        }
        let predicate = match (unsafe_change(name, was, is), frozen) {
            (Some(predicate), _) => predicate,
            (None, Some(holder)) => {
                format!("changes `{name}` inside `{holder}`, where nothing may change")
            }
            (None, None) => return,
        };
        let results = match (name, was) {
            _ if frozen.is_some() => vec![ResultId::of_frozen(&self.path, name, was, is)],
            ("items", Some(items)) => ResultId::of_missing_field(&self.path.join("[*]"), items),
            _ => vec![ResultId::of_keyword(&self.path, name, old, new)],
        };
        self.add(Difference {
            path: self.path.clone(),
            keyword: Some(name.to_owned()),
            predicate,
            old: At::field(old, name),
            new: At::field(new, name),
            results,
        });
    }

    fn compare_fields(&mut self, old: &Node, new: &Node, frozen: Frozen<'_>) {
        for field in old.entries_of("properties") {
            if let Some(new_field) = new.at(&["properties", &field.key]) {
                self.below(&field.key, &field.value, new_field, frozen);
                continue;
            }
            let path = self.path.join(&*field.key);
            let results = match frozen {
                Some(_) => vec![ResultId::of_frozen(
                    &path,
                    "properties",
                    Some(&field.value),
                    None,
                )],
                None => ResultId::of_missing_field(&path, &field.value),
            };
            self.add(Difference {
                path,
                keyword: None,
                predicate: "is gone".to_owned(),
                old: (&field.value).into(),
                new: At::field(new, "properties"),
                results,
            });
        }
        let Some(holder) = frozen else { return };
        for field in new.entries_of("properties") {
            if old.at(&["properties", &field.key]).is_some() {
                continue;
            }
            let name = code(&field.key);
            let field_path = self.path.join(&*field.key);
            self.add(Difference {
                path: self.path.clone(),
                keyword: Some("properties".to_owned()),
                predicate: format!(
                    "gains the field {name} inside `{holder}`, where nothing may change"
                ),
                old: old.into(),
                new: (&field.value).into(),
                results: vec![ResultId::of_frozen(
                    &field_path,
                    "properties",
                    None,
                    Some(&field.value),
                )],
            });
        }
    }

    fn below(&mut self, step: &str, old: &Node, new: &Node, frozen: Frozen<'_>) {
        self.path.push(step);
        self.compare(old, new, frozen);
        self.path.pop();
    }

    fn add(&mut self, difference: Difference) {
        let bytes = difference.predicate.len() + size_of_val(difference.path.steps());
        self.found.push(difference, bytes);
    }
}

/// None for the few changes that OLM v1 recognises as safe. The values differ.
pub fn unsafe_change(name: &str, was: Option<&Node>, is: Option<&Node>) -> Option<String> {
    let only_in = |one: Option<&Node>, other: Option<&Node>| {
        let other: HashSet<_> = other.map_or(&[][..], Node::items).iter().collect();
        let own: Vec<_> = one
            .map_or(&[][..], Node::items)
            .iter()
            .filter(|it| !other.contains(it))
            .collect();
        (!own.is_empty()).then(|| series(own.iter().map(|it| code(it.unquoted())), "and"))
    };
    let (is_lower, is_upper) = (LOWER_BOUNDS.contains(&name), UPPER_BOUNDS.contains(&name));
    let number = |value: &Node| value.as_number().map(|number| number.as_f64());
    match (name, was, is) {
        ("description", ..) => None,
        ("required", ..) => only_in(is, was).map(|names| format!("newly requires {names}")),
        ("enum", Some(_), Some(_)) => {
            only_in(was, is).map(|values| format!("drops {values} from its `enum`"))
        }
        (_, None, _) => Some(format!("gains `{name}`")),
        (_, _, None) => (!is_lower && !is_upper).then(|| format!("loses `{name}`")),
        (_, Some(was), Some(is)) if is_lower && number(is) <= number(was) => None,
        (_, Some(was), Some(is)) if is_upper && number(is) >= number(was) => None,
        (_, Some(was), Some(is)) if was.children().chain(is.children()).next().is_none() => {
            Some(format!(
                "changes `{name}` from {} to {}",
                code(was.unquoted()),
                code(is.unquoted())
            ))
        }
        _ => Some(format!("changes `{name}`")),
    }
}

impl Difference {
    pub fn sentence(&self) -> String {
        let name = |step: &Step| {
            if let Step::Key(key) = step {
                key.to_string()
            } else {
                String::new()
            }
        };
        let names: Vec<_> = self.path.steps().iter().map(name).collect();
        let field = if names.is_empty() {
            "the root".to_owned()
        } else {
            code(names.join(".").replace(".[*]", "[*]"))
        };
        format!("{field} {}", self.predicate)
    }
}
