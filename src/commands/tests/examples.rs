//! Runs the examples in the rules' documentation.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::lint_files;
use crdvet_check::finding::{Diagnostic, ExampleOf, Rule, Severity};
use crdvet_check::rules;
use crdvet_check::settings::Settings;
use crdvet_yaml::testing::node;

/// Lays YAML over a value, as a JSON merge patch.
pub fn patched(base: Value, patch: &str) -> Value {
    fn merge(base: &mut Value, patch: Value) {
        match (base, patch) {
            (Value::Object(base), Value::Object(patch)) => {
                for (key, value) in patch {
                    if value.is_null() {
                        drop(base.remove(&key))
                    } else {
                        merge(base.entry(key).or_insert(Value::Null), value)
                    }
                }
            }
            (base, patch) => *base = patch,
        }
    }
    let mut merged = base;
    merge(&mut merged, node(patch).to_json());
    merged
}

/// A small good CRD with these versions.
pub fn crd(versions: Value) -> Value {
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "widgets.example.com"},
        "spec": {"group": "example.com", "names": {"kind": "Widget", "plural": "widgets"}, "scope": "Namespaced", "versions": versions},
    })
}

pub fn version(root_schema: Value) -> Value {
    json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": root_schema}})
}

/// A root schema with this `spec`.
pub fn root(spec_schema: &str) -> Value {
    json!({"type": "object", "properties": {"spec": node(spec_schema)}})
}

/// The text of a file that holds the example. None if the subject's own tests run it.
pub fn file(setting: ExampleOf, example: &str) -> Option<String> {
    let plain = || version(json!({"type": "object"}));
    // The example stays as written, since a rule may be about its spelling.
    let around = |root_schema: Value| {
        let text = serde_yaml::to_string(&crd(json!([version(root_schema)]))).unwrap();
        let indent = format!("\n{:12}", "");
        text.replace(
            " EXAMPLE",
            &format!("{indent}{}", example.replace('\n', &indent)),
        )
    };
    Some(match setting {
        ExampleOf::File => example.to_owned(),
        ExampleOf::Crd => patched(crd(json!([plain()])), example).to_string(),
        ExampleOf::V1beta1 => {
            let base = patched(
                crd(json!([])),
                "apiVersion: apiextensions.k8s.io/v1beta1\nspec: {version: v1}",
            );
            patched(base, example).to_string()
        }
        ExampleOf::Version => crd(json!([patched(plain(), example)])).to_string(),
        ExampleOf::Root => around(json!("EXAMPLE")),
        ExampleOf::Field => around(root("EXAMPLE")),
        ExampleOf::Resource(schema) => {
            let old = patched(
                version(root(schema)),
                "{name: v1alpha1, storage: false, deprecated: true}",
            );
            let widget = json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}});
            format!(
                "{}\n{}",
                crd(json!([version(root(schema)), old])),
                patched(widget, example)
            )
        }
        ExampleOf::GoFields | ExampleOf::Other(_) | ExampleOf::Described => return None,
    })
}

pub fn lint_text(text: &str, settings: &Settings) -> Vec<Diagnostic> {
    lint_files(&[("a.yaml", text)], "a.yaml", settings).diagnostics
}

/// The bad example must break the rule, with a place and help, and the good one must be free of
/// errors.
pub fn assert_examples_hold(rule: &Rule, run: impl Fn(&str) -> Vec<Diagnostic>) {
    let bad = run(rule.bad);
    let found = bad.iter().find(|diagnostic| diagnostic.rule == rule.id);
    let found = found.unwrap_or_else(|| panic!("the bad example of {} gives {bad:#?}", rule.id));
    assert!(found.place.is_some() && found.help.is_some(), "{found:#?}");
    let good = run(rule.good);
    let is_clean = good
        .iter()
        .all(|diagnostic| diagnostic.rule != rule.id && diagnostic.severity == Severity::Warning);
    assert!(is_clean, "the good example of {} gives {good:#?}", rule.id);
}

#[test]
fn each_bad_example_breaks_its_rule_and_each_good_one_does_not() {
    for rule in rules::all().filter(|rule| file(rule.examples, rule.good).is_some()) {
        assert_examples_hold(rule, |example| {
            lint_text(&file(rule.examples, example).unwrap(), &Settings::default())
        });
    }
}

#[test]
fn one_mistake_in_a_schema_gives_one_diagnostic() {
    for rule in rules::all().filter(|rule| {
        matches!(
            rule.examples,
            ExampleOf::Field | ExampleOf::Root | ExampleOf::Resource(_)
        )
    }) {
        let found = lint_text(
            &file(rule.examples, rule.bad).unwrap(),
            &Settings::default(),
        );
        assert!(
            found.iter().all(|diagnostic| diagnostic.rule == rule.id),
            "{}: {found:#?}",
            rule.id
        );
    }
}

#[test]
fn ids_are_unique_and_summaries_are_sentences() {
    let mut ids = HashSet::new();
    for rule in rules::all() {
        assert!(
            ids.insert(rule.id) && crdvet_base::names::dns_1035_label(rule.id).is_ok(),
            "{}",
            rule.id
        );
        assert!(rule.summary().ends_with('.'), "{}", rule.id);
    }
}
