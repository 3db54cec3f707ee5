//! `lint --old`: resources as updates.

use serde_json::{Value, json};

use super::examples::{crd, patched, root, version};
use super::lint_as_update;
use super::replay::assert_agrees;
use crdvet_check::finding::Outcome;
use crdvet_check::settings::Settings;
use crdvet_yaml::testing::node;

fn lint_update([crd, old, new]: [&str; 3], kube: &str) -> Outcome {
    let settings = Settings {
        crds: vec!["crd.yaml".into()],
        kube: kube.parse().ok(),
        ..Settings::default()
    };
    let outcome = lint_as_update(
        &[("crd.yaml", crd), ("old.yaml", old), ("new.yaml", new)],
        &settings,
    );
    assert_eq!(outcome.failures, []);
    outcome
}

#[test]
fn replays_updates() {
    assert_agrees("updates", |case| {
        let files =
            ["crd.yaml", "old.yaml", "new.yaml"].map(|name| case["files"][name].as_str().unwrap());
        lint_update(files, "1.34").diagnostics
    });
}

fn widget(fields: &str) -> String {
    patched(
        json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}}),
        fields,
    )
    .to_string()
}

fn messages(crd: &Value, [old, new]: [&str; 2], kube: &str) -> Vec<String> {
    let outcome = lint_update([&crd.to_string(), &widget(old), &widget(new)], kube);
    outcome
        .diagnostics
        .into_iter()
        .map(|diagnostic| diagnostic.message)
        .collect()
}

#[test]
fn an_unchanged_value_is_excused_from_1_30() {
    let limits = ["maximum: 1", "x-kubernetes-validations: [{rule: self < 2}]"];
    for limit in limits {
        let spec = format!(
            "{{type: object, properties: {{a: {{type: integer, {limit}}}, b: {{type: integer}}}}}}"
        );
        let crd = crd(json!([version(root(&spec))]));
        for (kube, new, errors) in [("1.29", 2, 1), ("1.30", 2, 0), ("1.30", 3, 1)] {
            let found = messages(
                &crd,
                ["spec: {a: 2}", &format!("spec: {{a: {new}, b: 1}}")],
                kube,
            );
            assert_eq!(found.len(), errors, "{limit} on {kube}: {found:?}");
        }
    }
}

#[test]
fn what_a_server_cannot_compare_is_not_excused() {
    let failing = "x-kubernetes-validations: [{rule: 'false'}]";
    for (schema, fields, errors) in [
        (format!("{{type: object, properties: {{spec: {{type: object, {failing}}}}}}}"), "spec: {}", 0),
        (format!("{{type: object, {failing}}}"), "{}", 1),
        (format!("{{type: object, properties: {{spec: {{type: object, x-kubernetes-preserve-unknown-fields: true, {failing}}}}}}}"), "spec: {a: 1}", 1),
        ("{type: object, properties: {spec: {type: integer, x-kubernetes-validations: [{rule: 1 / self > 0}]}}}".to_owned(), "spec: 0", 1),
    ] {
        let found = messages(&crd(json!([version(node(&schema).to_json())])), [fields; 2], "1.34");
        assert_eq!(found.len(), errors, "{schema}: {found:?}");
    }
}

#[test]
fn an_update_keeps_the_stored_status() {
    let schema =
        "{type: object, x-kubernetes-validations: [{rule: '!has(self.status) || self.spec >= self.status'}],
        properties: {spec: {type: integer}, status: {type: integer, minimum: 0}}}";
    let crd = crd(json!([patched(
        version(node(schema).to_json()),
        "subresources: {status: {}}"
    )]));
    assert_eq!(
        messages(&crd, ["{spec: 2}", "{spec: 1, status: 2}"], "1.34"),
        [""; 0]
    );
    assert_eq!(
        messages(
            &crd,
            ["{spec: 2, status: 2}", "{spec: 1, status: 0}"],
            "1.34"
        )
        .len(),
        1
    );
    let found = messages(&crd, ["{spec: 1, status: -1}", "{spec: 2}"], "1.29");
    assert_eq!(
        found,
        ["`status` is -1, but must be at least 0 (the update keeps the stored `status`)"]
    );
}

#[test]
fn the_old_value_is_found_in_a_list_that_was_reordered() {
    let crd = crd(json!([version(root(
        "{type: array, maxItems: 9, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [k], items: {type: object, required: [k],
            properties: {k: {type: integer}, v: {type: integer, x-kubernetes-validations: [{rule: self >= oldSelf}]}}}}"
    ))]));
    let [old, new] = [
        "spec: [{k: 1, v: 5}, {k: 2, v: 9}]",
        "spec: [{k: 2, v: 8}, {k: 1, v: 5}, {k: 3, v: 0}]",
    ]
    .map(widget);
    let found = lint_update([&crd.to_string(), &old, &new], "1.34").diagnostics;
    let places = found
        .iter()
        .flat_map(|finding| finding.place.iter().chain([&finding.related[0].place]));
    let places: Vec<_> = places
        .map(|place| format!("{}{}", place.file, place.pointer.as_ref().unwrap()))
        .collect();
    assert_eq!(places, ["new.yaml/spec/0/v", "old.yaml/spec/1/v"]);
}

#[test]
fn another_version_is_compared_unless_a_webhook_converts_it() {
    let v1 = version(root(
        "{type: integer, x-kubernetes-validations: [{rule: self == oldSelf}]}",
    ));
    let plain = crd(json!([
        v1,
        patched(v1.clone(), "{name: v2, storage: false}")
    ]));
    let [old, new] = ["{apiVersion: example.com/v2, spec: 1}", "spec: 2"].map(widget);
    for (conversion, errors, not_run) in [("None", 1, 0), ("Webhook", 0, 1)] {
        let crd = patched(
            plain.clone(),
            &format!("spec: {{conversion: {{strategy: {conversion}}}}}"),
        );
        let outcome = lint_update([&crd.to_string(), &old, &new], "1.34");
        assert_eq!(
            (
                outcome.counts.errors,
                outcome.rules_not_run.for_lack_of_old.len()
            ),
            (errors, not_run)
        );
    }
}

#[test]
fn some_metadata_cannot_change() {
    let crd = crd(json!([version(root("type: object"))]));
    let deleted = "deletionTimestamp: '2026-01-01T00:00:00Z'";
    for (old, new, errors) in [
        ("uid: a", "", 0),
        ("uid: a", "uid: b", 1),
        ("", deleted, 1),
        ("", "finalizers: [example.com/a]", 0),
        (deleted, "finalizers: [example.com/a]", 1),
    ] {
        let [old, new] = [old, new].map(|fields| format!("metadata: {{{fields}}}"));
        assert_eq!(
            messages(&crd, [&old, &new], "1.34").len(),
            errors,
            "{old} to {new}"
        );
    }
}
