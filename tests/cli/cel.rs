//! CEL rules: their messages, their costs, and what they make of resources.

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::support::Scratch;

const MISTAKES: &str = include_str!("../../testdata/cel/mistakes.yaml");

fn crd(spec: &Value) -> String {
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}});
    let spec = json!({
        "group": "example.com", "names": {"kind": "Widget", "plural": "widgets"}, "scope": "Namespaced",
        "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
    });
    let metadata = json!({"name": "widgets.example.com"});
    json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": metadata, "spec": spec})
        .to_string()
}

fn with_rules(mut schema: Value, rules: &[&str]) -> Value {
    schema["x-kubernetes-validations"] = rules.iter().map(|rule| json!({"rule": rule})).collect();
    schema
}

fn lint(spec: &Value, flags: &str) -> Value {
    Scratch::new(&[("crd.json", &crd(spec))])
        .run(format!("lint crd.json -o json {flags}").trim())
        .json()
}

fn texts<'r>(report: &'r Value, key: &str) -> Vec<&'r str> {
    report["diagnostics"]
        .as_array()
        .unwrap()
        .iter()
        .map(|found| found[key].as_str().unwrap())
        .collect()
}

#[test]
fn underlines_each_mistake_and_explains_each_cost() {
    let scratch = Scratch::new(&[("widgets.yaml", MISTAKES)]);
    assert_snapshot!(
        "mistakes",
        scratch
            .run("lint widgets.yaml --explain-cost --kube-version 1.30..1.34")
            .transcript()
    );
}

#[test]
fn costs_are_those_that_servers_gave() {
    let schema: Value =
        serde_json::from_str(include_str!("../../testdata/cel/schema.json")).unwrap();
    let lines = include_str!("../../testdata/cel/costs.txt").lines().skip(1);
    let cases: Vec<Vec<&str>> = lines.map(|line| line.splitn(3, ' ').collect()).collect();
    for cases in cases.chunk_by(|left, right| left[0] == right[0]) {
        let rules: Vec<&str> = cases.iter().map(|case| case[2]).collect();
        let report = lint(
            &with_rules(schema.clone(), &rules),
            &format!("--explain-cost --kube-version {}", cases[0][0]),
        );
        let expressions = report["costs"][0]["expressions"].as_array().unwrap();
        for case in cases {
            let cost = expressions
                .iter()
                .find(|entry| entry["expression"] == case[2])
                .map(|entry| entry["cost"].as_u64().unwrap());
            let found = cost.map_or("rejected".into(), |cost| {
                if cost >> 60 > 0 {
                    "endless".into()
                } else {
                    cost.to_string()
                }
            });
            assert_eq!(found, case[1], "{case:?}");
        }
    }
}

/// Sets the bounds that a report proposes, and gives them as text.
fn apply_bounds(spec: &mut Value, report: &Value) -> Vec<String> {
    let bounds = report["diagnostics"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|entry| entry["cost"]["bounds"].as_array().unwrap());
    let set = |bound: &Value| {
        let field = bound["field"].as_str().unwrap();
        let keyword = bound["keyword"].as_str().unwrap();
        let pointer = field["spec".len()..]
            .replace("[*]", "/items")
            .replace(".*", "/additionalProperties");
        spec.pointer_mut(&pointer.replace('.', "/properties/"))
            .unwrap()[keyword] = bound["value"].clone();
        format!("{field} {keyword} {}", bound["value"])
    };
    bounds.map(set).collect()
}

#[test]
fn proposed_bounds_fix_the_schema_and_spare_its_defaults() {
    let names =
        json!({"type": "array", "items": {"type": "string"}, "default": ["a".repeat(5000)]});
    let labels = json!({"type": "object", "additionalProperties": {"type": "string"}});
    let object = json!({"type": "object", "required": ["labels", "note"], "properties": {"names": names, "labels": labels, "note": {"type": "string"}}});
    let rules = [
        "self.names.all(a, self.names.exists_one(b, a == b))",
        "self.labels.all(k, self.labels[k].contains('a'))",
        "self.note == oldSelf.note",
    ];
    let mut spec = with_rules(object, &rules);
    let report = lint(&spec, "");
    assert_eq!(texts(&report, "rule"), ["cel-cost", "cel-cost"]);
    let bounds = apply_bounds(&mut spec, &report);
    assert!(
        bounds.contains(&"spec.names[*] maxLength 5000".into()),
        "{bounds:?}"
    );
    assert!(!bounds.concat().contains("note"));
    assert_eq!(lint(&spec, "")["diagnostics"], json!([]));
}

#[test]
fn the_total_is_reported_when_no_single_rule_is_at_fault() {
    let items = with_rules(
        json!({"type": "integer"}),
        &["self > 0 && self < 9 && self > 1"; 11],
    );
    let mut spec = json!({"type": "array", "items": items});
    let report = lint(&spec, "");
    assert_eq!(texts(&report, "rule"), ["cel-total-cost"]);
    assert_eq!(apply_bounds(&mut spec, &report), ["spec maxItems 1000"]);
    assert_eq!(lint(&spec, "")["passed"], true);
}

#[test]
fn an_endless_cost_names_the_value_with_no_size() {
    let text = json!({"type": "string", "maxLength": 9});
    let count = json!({"type": "integer"});
    let labels = json!({"type": "object", "maxProperties": 9, "additionalProperties": text});
    let object = json!({"type": "object", "properties": {"name": text, "namespace": text, "count": count, "labels": labels}});
    for (rule, part, remedy) in [
        (
            "self.name == 'a' + (true ? 'b' : string(self.count))",
            "`string(self.count)`",
            "format",
        ),
        (
            "self.labels.app.matches('a')",
            "`self.labels.app`",
            "map['key']",
        ),
        (
            "self.namespace.contains('a')",
            "`self.namespace`",
            "__name__",
        ),
        (
            "self.?name.orValue('').trim() == 'a'",
            "`self.?name.orValue('')`",
            "has(",
        ),
        (
            "self.name.split('.').join('-') == 'a'",
            "`self.name.split('.').join('-')`",
            "schema's own list",
        ),
    ] {
        let report = lint(&with_rules(object.clone(), &[rule]), "");
        let [help] = texts(&report, "help")[..] else {
            panic!("{report}")
        };
        assert!(help.contains(part) && help.contains(remedy), "{help}");
    }
}

#[test]
fn a_broken_schema_is_not_blamed_on_its_rules_too() {
    let spec = with_rules(
        json!({"type": "object", "properties": {"tags": {"type": "array"}}}),
        &["size(self.tags) > 0"],
    );
    assert_eq!(texts(&lint(&spec, ""), "rule"), ["array-needs-items"]);
}

#[test]
fn a_default_is_checked_against_its_rules_with_and_without_an_old_value() {
    for (rule, passes) in [
        (json!({"rule": "self == oldSelf"}), true),
        (json!({"rule": "self > oldSelf"}), false),
        (
            json!({"rule": "oldSelf.hasValue()", "optionalOldSelf": true}),
            false,
        ),
    ] {
        let report = lint(
            &json!({"type": "integer", "default": 1, "x-kubernetes-validations": [rule]}),
            "",
        );
        assert_eq!(
            texts(&report, "rule"),
            if passes {
                &[][..]
            } else {
                &["invalid-default"]
            }
        );
    }
}

#[test]
fn a_resource_gets_the_rules_message_at_its_field() {
    let rules = json!([
        {"rule": "self.min <= self.max", "messageExpression": "'min is %d'.format([self.min])", "fieldPath": ".max"},
        {"rule": "self.step > 0"},
        {"rule": "self.min == oldSelf.min + 1"},
    ]);
    let count = json!({"type": "integer"});
    let spec = json!({"type": "object", "properties": {"min": count, "max": count, "step": count}, "x-kubernetes-validations": rules});
    let resource = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: a}\nspec:\n  min: 3\n  max: 2\n";
    let run = Scratch::new(&[("crd.json", &crd(&spec)), ("a.yaml", resource)])
        .run("lint a.yaml --crds crd.json -o json");
    assert_eq!(
        run.findings(),
        [
            "error resource-rule a.yaml:4",
            "error resource-rule a.yaml:6"
        ]
    );
    let expected = [
        "`spec` cannot be checked by the rule `self.step > 0`: `self.step` is not set",
        "`spec.max` fails a rule: min is 3",
    ];
    assert_eq!(texts(&run.json(), "message"), expected);
}
