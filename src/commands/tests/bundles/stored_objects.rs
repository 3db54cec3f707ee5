//! What OLM does with stored objects when an upgrade changes their CRD.

use serde_json::{Value, json};

use super::{CRD_FILE, run_upgrade};
use crdvet_check::finding::Diagnostic;
use crdvet_yaml::testing::node;

/// Changes that give the CRD's `spec` this schema.
fn with_spec(spec: &str) -> Value {
    let schema = json!({"type": "object", "properties": {"spec": node(spec).to_json()}});
    let version = json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}});
    json!({CRD_FILE: {"spec": {"versions": [version]}}})
}

fn with_conversion_webhook(mut changes: Value) -> Value {
    let webhook =
        json!({"conversionReviewVersions": ["v1"], "clientConfig": {"url": "https://example.com"}});
    changes[CRD_FILE]["spec"]["conversion"] = json!({"strategy": "Webhook", "webhook": webhook});
    changes
}

/// The findings about the change of the CRD.
fn changes(old: &Value, new: &Value) -> Vec<Diagnostic> {
    let mut found = run_upgrade(&old.to_string(), &new.to_string(), &[]);
    found.retain(|finding| finding.extra.iter().any(|(key, _)| *key == "version"));
    found
}

/// The notes that follow the failing example of the only finding.
fn notes(old: &Value, new: &Value) -> Vec<String> {
    let found = changes(old, new);
    assert_eq!(found.len(), 1, "{found:#?}");
    found[0].notes[1..].to_vec()
}

#[test]
fn only_what_the_openapi_schema_rejects_blocks_the_upgrade() {
    let list = "{type: array, items: {type: integer}}";
    let blocks = ["OLM validates every stored object"];
    let cases: &[(&str, &str, &[&str])] = &[
        ("{type: integer}", "{type: integer, maximum: 5}", &blocks),
        (
            "{type: integer, nullable: true}",
            "{type: integer}",
            &blocks,
        ),
        (
            "{type: integer}",
            "{type: integer, x-kubernetes-validations: [{rule: self < 5}]}",
            &["OLM checks neither", "from 1.30, ratcheting spares"],
        ),
        (
            list,
            "{type: array, items: {type: integer}, x-kubernetes-list-type: set}",
            &["OLM checks neither", "a stored object that has such items"],
        ),
        (
            "{type: object, properties: {a: {type: string}}}",
            "{type: object}",
            &["stored objects lose the value"],
        ),
    ];
    for (old, new, starts) in cases {
        let notes = notes(&with_spec(old), &with_spec(new));
        assert_eq!(notes.len(), starts.len(), "{new}: {notes:?}");
        assert!(
            notes
                .iter()
                .zip(*starts)
                .all(|(note, start)| note.starts_with(start)),
            "{new}: {notes:?}"
        );
    }
}

#[test]
fn with_a_conversion_webhook_olm_only_warns() {
    let new = with_conversion_webhook(with_spec("{type: integer, maximum: 5}"));
    let notes = notes(&with_spec("{type: integer}"), &new);
    assert!(notes[0].starts_with("OLM only warns"), "{notes:?}");
    assert!(
        notes[1].starts_with("from 1.30, ratcheting spares"),
        "{notes:?}"
    );
}

#[test]
fn a_new_default_does_not_satisfy_a_new_requirement() {
    let is_reported = |old: &str, new: &Value| {
        changes(&with_spec(old), new)
            .iter()
            .any(|finding| finding.rule == "field-required")
    };
    let required =
        with_spec("{type: object, required: [a], properties: {a: {type: integer, default: 1}}}");
    assert!(is_reported("{type: object}", &required));
    assert!(is_reported(
        "{type: object, properties: {a: {type: integer}}}",
        &required
    ));

    // Every stored object has the field already, or gets it as OLM reads it.
    assert!(!is_reported(
        "{type: object, required: [a], properties: {a: {type: integer}}}",
        &required
    ));
    assert!(!is_reported(
        "{type: object, properties: {a: {type: integer, default: 1}}}",
        &required
    ));

    assert!(!is_reported(
        "{type: object}",
        &with_conversion_webhook(required)
    ));
    let optional = with_spec("{type: object, properties: {a: {type: integer, default: 1}}}");
    assert!(!is_reported("{type: object}", &optional));
}
