//! Finds the differences between two schemas that OLM v1 does not know to be safe.
//!
//! OLM v1 looks into `properties` and `items`, and compares each field there on its own. It
//! compares any other keyword that holds schemas as a whole, and so allows no change in it. Such a
//! keyword is called *frozen* here. This module looks into those too, so that a finding can point
//! at what changed.

use super::keywords::{describe_unsafe_change, value_of};
use super::results::ResultId;
use crate::finding::At;
use crdvet_base::capped::Capped;
use crdvet_base::wording::code;
use crdvet_kube::crd::Api;
use crdvet_yaml::{Entry, Node, Pointer, Step};

/// One difference between two schemas that blocks an upgrade.
pub struct Difference {
    /// The path of the field that differs.
    pub path: Pointer,
    /// The keyword that differs, or `None` if the field itself is gone.
    pub keyword: Option<String>,
    /// Ends a sentence that starts with the field's name, as "gains `pattern`" does.
    description: String,
    pub old: At,
    pub new: At,
    /// The results that OLM v1 has for the difference. A field that is gone has some for each
    /// schema in it.
    pub results: Vec<ResultId>,
}

impl Difference {
    /// Names the field and says how it differs.
    pub fn sentence(&self) -> String {
        format!("{} {}", field_name(&self.path), self.description)
    }
}

fn field_name(path: &Pointer) -> String {
    let mut names: Vec<&str> = Vec::new();
    for step in path.steps() {
        // A path here has only keys, since `[*]` stands for the items of a list.
        if let Step::Key(key) = step {
            names.push(key);
        }
    }
    if names.is_empty() {
        return "the root".to_owned();
    }
    code(names.join(".").replace(".[*]", "[*]"))
}

pub fn differences(old: &Node, new: &Node) -> Vec<Difference> {
    let mut comparison = Comparison::default();
    comparison.compare_schemas(old, new, None);
    comparison.differences.into_items()
}

/// A walk over two schemas. In its methods, `frozen_by` is the outermost frozen keyword on the way
/// to the current field, if there is one.
#[derive(Default)]
struct Comparison {
    /// The path of the current field.
    path: Pointer,
    differences: Capped<Difference>,
}

impl Comparison {
    fn compare_schemas(&mut self, old: &Node, new: &Node, frozen_by: Option<&str>) {
        for entry in new.entries() {
            self.compare_keyword(&entry.key, old, new, frozen_by);
        }
        for entry in old.entries() {
            if new.get(&entry.key).is_none() {
                self.compare_keyword(&entry.key, old, new, frozen_by);
            }
        }
    }

    /// Compares the schemas of the field one step below the current one.
    fn compare_child(&mut self, step: &str, old: &Node, new: &Node, frozen_by: Option<&str>) {
        self.path.push(step);
        self.compare_schemas(old, new, frozen_by);
        self.path.pop();
    }

    /// Looks into a keyword if it holds schemas that can be paired, and compares it as a whole
    /// otherwise.
    fn compare_keyword(
        &mut self,
        keyword: &str,
        old_schema: &Node,
        new_schema: &Node,
        frozen_by: Option<&str>,
    ) {
        let frozen_inside = frozen_by.or(Some(keyword));
        match (
            keyword,
            value_of(old_schema, keyword),
            value_of(new_schema, keyword),
        ) {
            ("properties", _, _) => self.compare_properties(old_schema, new_schema, frozen_by),
            ("items", Some(old), Some(new)) => self.compare_child("[*]", old, new, frozen_by),
            // New `items` are like a new field, which is safe.
            ("items", None, _) if frozen_by.is_none() => {}
            ("additionalProperties", Some(old), Some(new))
                if old.as_map().is_some() && new.as_map().is_some() =>
            {
                self.compare_child("*", old, new, frozen_inside);
            }
            ("not", Some(old), Some(new)) => self.compare_schemas(old, new, frozen_inside),
            ("allOf" | "anyOf" | "oneOf", Some(old), Some(new))
                if old.items().len() == new.items().len() =>
            {
                for (old_branch, new_branch) in old.items().iter().zip(new.items()) {
                    self.compare_schemas(old_branch, new_branch, frozen_inside);
                }
            }
            _ => self.compare_as_whole(keyword, old_schema, new_schema, frozen_by),
        }
    }

    fn compare_as_whole(
        &mut self,
        keyword: &str,
        old_schema: &Node,
        new_schema: &Node,
        frozen_by: Option<&str>,
    ) {
        let old = value_of(old_schema, keyword);
        let new = value_of(new_schema, keyword);
        if old == new || !Api::V1.is_schema_keyword(keyword) {
            return;
        }
        let description = if let Some(description) = describe_unsafe_change(keyword, old, new) {
            description
        } else if let Some(frozen) = frozen_by {
            format!("changes `{keyword}` inside `{frozen}`, where nothing may change")
        } else {
            return;
        };
        let results = if frozen_by.is_some() {
            vec![ResultId::of_frozen(&self.path, keyword, old, new)]
        } else if keyword == "items"
            && let Some(lost_items) = old
        {
            ResultId::of_missing_field(&self.path.join("[*]"), lost_items)
        } else {
            vec![ResultId::of_keyword(
                &self.path, keyword, old_schema, new_schema,
            )]
        };
        self.add(Difference {
            path: self.path.clone(),
            keyword: Some(keyword.to_owned()),
            description,
            old: At::field(old_schema, keyword),
            new: At::field(new_schema, keyword),
            results,
        });
    }

    fn compare_properties(
        &mut self,
        old_schema: &Node,
        new_schema: &Node,
        frozen_by: Option<&str>,
    ) {
        for field in old_schema.entries_of("properties") {
            match new_schema.at(&["properties", &field.key]) {
                Some(new_field) => {
                    self.compare_child(&field.key, &field.value, new_field, frozen_by)
                }
                None => self.add_removed_field(field, new_schema, frozen_by),
            }
        }
        // A new field is safe, except inside a frozen keyword.
        let Some(frozen) = frozen_by else {
            return;
        };
        for field in new_schema.entries_of("properties") {
            if old_schema.at(&["properties", &field.key]).is_none() {
                self.add_new_field(field, old_schema, frozen);
            }
        }
    }

    fn add_removed_field(&mut self, field: &Entry, new_schema: &Node, frozen_by: Option<&str>) {
        let path = self.path.join(&*field.key);
        let results = if frozen_by.is_some() {
            vec![ResultId::of_frozen(
                &path,
                "properties",
                Some(&field.value),
                None,
            )]
        } else {
            ResultId::of_missing_field(&path, &field.value)
        };
        self.add(Difference {
            path,
            keyword: None,
            description: "is gone".to_owned(),
            old: At::from(&field.value),
            new: At::field(new_schema, "properties"),
            results,
        });
    }

    fn add_new_field(&mut self, field: &Entry, old_schema: &Node, frozen: &str) {
        let name = code(&field.key);
        let field_path = self.path.join(&*field.key);
        let result = ResultId::of_frozen(&field_path, "properties", None, Some(&field.value));
        self.add(Difference {
            path: self.path.clone(),
            keyword: Some("properties".to_owned()),
            description: format!(
                "gains the field {name} inside `{frozen}`, where nothing may change"
            ),
            old: At::from(old_schema),
            new: At::from(&field.value),
            results: vec![result],
        });
    }

    fn add(&mut self, difference: Difference) {
        let bytes = difference.description.len() + size_of_val(difference.path.steps());
        self.differences.push(difference, bytes);
    }
}
