//! The validator `olmv1`.

use serde_json::{Value, json};

use super::installs::{deployment, with_deployments, with_webhooks};
use super::{CRD_FILE, CSV, FILES, MANIFEST, assert_findings, good_file, run_upgrade};
use crdvet_yaml::testing::node;

#[test]
fn each_change_gives_exactly_these_findings() {
    let conversion =
        "type: ConversionWebhook, sideEffects: None, conversionCRDs: [widgets.example.com]";
    let converters = |names: &[&str]| {
        with_webhooks(&Vec::from_iter(
            names.iter().map(|name| (conversion, *name)),
        ))
        .to_string()
    };
    let dependency =
        |entry: &str| format!("metadata/dependencies.yaml: {{dependencies: [{entry}]}}");
    let second = |document: &str| {
        format!("{{apiVersion: v1, kind: Secret, metadata: {{name: a}}}}\n---\n{document}")
    };
    let miscased = json!({CRD_FILE: good_file(CRD_FILE).replace("scope:", "Scope:")}).to_string();
    let cases: &[(&str, &str, &[&str])] = &[
        (CSV, "{}", &[]),
        (
            FILES,
            &dependency("{type: olm.label, value: {label: a}}"),
            &[],
        ),
        (
            FILES,
            &dependency("{type: olm.package, value: {packageName: a, version: 1.0.0}}"),
            &["error olmv1-dependency"],
        ),
        (
            CSV,
            r#"metadata: {annotations: {olm.properties: '[{"type": "olm.gvk.required", "value": {"version": "v1", "kind": "A"}}]'}}"#,
            &["error olmv1-dependency"],
        ),
        (
            CSV,
            "metadata: {annotations: {olm.properties: ''}}",
            &["error olmv1-document"],
        ),
        (
            FILES,
            "metadata/properties.yaml: [a]",
            &["error olmv1-document", "warning metadata-ignored"],
        ),
        (FILES, &converters(&["generateName: a"]), &[]),
        (
            FILES,
            &converters(&["generateName: A"]),
            &["error olmv1-webhook"],
        ),
        (
            FILES,
            &converters(&["generateName: a", "generateName: b"]),
            &["error olmv1-webhook"],
        ),
        (
            FILES,
            &with_deployments(json!({}), &[deployment(), deployment()]),
            &["error olmv1-duplicate-name"],
        ),
        (
            FILES,
            &miscased,
            &["error olmv1-document", "warning field-case"],
        ),
        (
            MANIFEST,
            "{apiVersion: rbac.authorization.k8s.io/v1beta1, kind: Role, metadata: {name: a}}",
            &["error olmv1-document"],
        ),
        (
            MANIFEST,
            &second("["),
            &["error olmv1-document", "warning extra-document"],
        ),
        (
            MANIFEST,
            &second(&good_file(CRD_FILE)),
            &["error olmv1-duplicate-name", "warning extra-document"],
        ),
        (
            MANIFEST,
            &second("{apiVersion: v1, kind: Service, metadata: {name: a}}"),
            &["error object-value", "warning extra-document"],
        ),
    ];
    assert_findings(cases, &["olmv1"]);
}

/// Changes to the files that give the CRD these versions, each with that schema as its `spec`.
fn with_versions(mut changes: Value, versions: &[(&str, &str)]) -> String {
    let version = |(name, spec): &(&str, &str)| {
        let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": node(spec).to_json()}}});
        json!({"name": name, "served": true, "storage": *name == "v1", "schema": schema})
    };
    changes[CRD_FILE] = json!({"spec": {"versions": Vec::from_iter(versions.iter().map(version))}});
    changes.to_string()
}

fn blocks(changes: Value, old: &[(&str, &str)], new: &[(&str, &str)]) -> Vec<String> {
    let found = run_upgrade(
        &with_versions(json!({}), old),
        &with_versions(changes, new),
        &["olmv1"],
    );
    let own = found
        .iter()
        .filter(|finding| finding.rule == "olmv1-crd-upgrade");
    own.map(|finding| finding.message.split_once(": ").unwrap().1.to_owned())
        .collect()
}

#[test]
fn only_recognised_changes_are_safe() {
    let object = "{type: object, required: [a], properties: {a: {type: string}}}";
    let map = |values: &str| format!("{{type: object, additionalProperties: {values}}}");
    for (old, new, expected) in [
        (
            "{type: string}",
            "{type: string, description: a, nullable: false}",
            "",
        ),
        (
            "{type: string, enum: [a], maxLength: 1, minLength: 1}",
            "{type: string, enum: [b, a], maxLength: 2}",
            "",
        ),
        (
            object,
            "{type: object, properties: {a: {type: string}, b: {type: string, default: b}}}",
            "",
        ),
        (object, "{type: object}", "`spec.a` is gone"),
        ("{type: object}", object, "`spec` newly requires `a`"),
        (
            "{type: string, enum: [a, b]}",
            "{type: string, enum: [a]}",
            "`spec` drops `b` from its `enum`",
        ),
        (
            "{type: string, enum: [a]}",
            "{type: string}",
            "`spec` loses `enum`",
        ),
        (
            "{type: string, pattern: a}",
            "{type: string}",
            "`spec` loses `pattern`",
        ),
        (
            "{type: boolean}",
            "{type: boolean, default: false}",
            "`spec` gains `default`",
        ),
        (
            "{type: number, maximum: 2}",
            "{type: number, maximum: 1.5}",
            "`spec` changes `maximum` from `2` to `1.5`",
        ),
        (
            "{type: array, items: {type: string}}",
            "{type: array, items: {type: string, format: uri}}",
            "`spec[*]` gains `format`",
        ),
        (
            &map("{type: string}"),
            &map("{type: string, description: a}"),
            "`spec.*` changes `description` inside `additionalProperties`, where nothing may change",
        ),
    ] {
        let found = blocks(json!({}), &[("v1", old)], &[("v1", new)]).join("\n");
        assert_eq!(
            found.trim_start_matches("in `v1`, "),
            expected,
            "{old} to {new}"
        );
    }
}

#[test]
fn served_versions_may_not_newly_differ_without_a_webhook() {
    let text = ("v1", "{type: string}");
    let number = ("v1beta1", "{type: integer}");
    assert_eq!(
        blocks(json!({}), &[text], &[text, number]),
        ["from `v1beta1` to `v1`, `spec` changes `type` from `integer` to `string`"]
    );
    assert_eq!(
        blocks(
            json!({}),
            &[text, number],
            &[number, ("v1", "{type: string, description: a}")]
        ),
        [""; 0]
    );
    let webhook = (
        "type: ConversionWebhook, sideEffects: None, conversionCRDs: [widgets.example.com]",
        "generateName: a",
    );
    assert_eq!(
        blocks(with_webhooks(&[webhook]), &[text], &[text, number]),
        [""; 0]
    );
}

#[test]
fn a_difference_between_served_versions_passes_only_while_its_values_stay_the_same() {
    let object = |fields: &str| format!("{{type: object, properties: {{{fields}}}}}");
    let field = |keywords: &str| object(&format!("a: {{type: string, {keywords}}}"));
    let empty = object("");
    let plain = field("");
    let one_value = field("enum: [x]");
    let two_values = field("enum: [x, z]");
    let short = field("maxLength: 3");
    let long = field("maxLength: 5");
    let requires = |names: &str| format!("{{type: object, required: [{names}]}}");
    let nested = |fields: &str| object(&format!("a: {}", object(fields)));
    let two_keywords = field("format: uri, title: t");
    // The schemas of `v1beta1` and `v1` in the old CRD, the same in the new one, and what blocks
    // the upgrade.
    let cases: &[([&str; 2], [&str; 2], &str)] = &[
        (
            [&plain, &one_value],
            [&plain, &two_values],
            "`spec.a` gains `enum`",
        ),
        ([&plain, &two_values], [&plain, &field("enum: [z, x]")], ""),
        (
            [&one_value, &plain],
            [&two_values, &plain],
            "`spec.a` loses `enum`",
        ),
        (
            [&two_values, &one_value],
            [&field("enum: [w, z, x]"), &field("enum: [w, x]")],
            "",
        ),
        (
            [&plain, &short],
            [&plain, &long],
            "`spec.a` gains `maxLength`",
        ),
        (
            [&plain, &field("minLength: 2")],
            [&plain, &field("minLength: 1")],
            "`spec.a` gains `minLength`",
        ),
        ([&plain, &short], [&plain, &plain], ""),
        ([&short, &plain], [&long, &plain], ""),
        ([&empty, &requires("a, b")], [&empty, &requires("b, a")], ""),
        (
            [&empty, &requires("a, b")],
            [&empty, &requires("a")],
            "`spec` newly requires `a`",
        ),
        // A field that only the older version has is compared with an empty schema.
        (
            [&one_value, &empty],
            [&two_values, &empty],
            "`spec.a` is gone",
        ),
        ([&short, &empty], [&long, &empty], ""),
        (
            [&nested(""), &empty],
            [&nested("b: {type: string}"), &empty],
            "`spec.a` is gone",
        ),
        (
            [&nested("b: {type: string}"), &empty],
            [&nested("b: {type: string}"), &nested("")],
            "",
        ),
        (
            [&field("pattern: x"), &empty],
            [&field("pattern: x"), &plain],
            "",
        ),
        // All keywords without a check of their own make one result.
        ([&two_keywords, &empty], [&two_keywords, &plain], ""),
        (
            [&two_keywords, &empty],
            [&two_keywords, &field("title: t")],
            "`spec.a` loses `format`",
        ),
    ];
    for (old, new, expected) in cases {
        let [old_versions, new_versions] =
            [old, new].map(|[beta, stable]| [("v1beta1", *beta), ("v1", *stable)]);
        let found = blocks(json!({}), &old_versions, &new_versions).join("\n");
        assert_eq!(
            found.trim_start_matches("from `v1beta1` to `v1`, "),
            *expected,
            "{old:?} to {new:?}"
        );
    }
}
