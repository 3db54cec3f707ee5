//! `--schema-location`.

use serde_json::{Value, json};

use super::{CRD, NONE, TYPO, findings, lamp, with_lamps};
use crate::images::support::{Answer, Sandbox, StandIn};

pub const PATH: &str = "schemas/example.com/lamp_v1.json";
pub const TEMPLATE: &str = "{{.Group}}/{{.ResourceKind}}_{{.ResourceAPIVersion}}.json";

pub fn schema() -> String {
    let spec = json!({"type": "object", "properties": {"watts": {"type": "integer"}}, "additionalProperties": false});
    format!(
        "{:#}",
        json!({"type": "object", "properties": {"spec": spec}})
    )
}

#[test]
fn a_folder_has_either_layout() {
    for (path, location) in [
        (PATH, "schemas".to_owned()),
        (PATH, format!("schemas/{TEMPLATE}")),
        (
            "schemas/master-standalone-strict/lamp-example-v1.json",
            "schemas".to_owned(),
        ),
        (
            "schemas/v1.30.0-standalone/lamp-example-v1.json",
            "schemas/ --kube-version 1.30".to_owned(),
        ),
    ] {
        let sandbox = with_lamps();
        sandbox.write(path, schema());
        assert_eq!(
            findings(&sandbox, &format!("good.yaml --schema-location {location}")),
            NONE
        );
        let run = sandbox.crdvet(&format!("lint bad.yaml --schema-location {location}"));
        run.exits(1)
            .says("did you mean `watts`?")
            .says(&format!("{path}:4"));
    }
}

#[test]
fn what_export_writes_gives_the_crds_verdict() {
    let sandbox = with_lamps();
    sandbox.write("crd.yaml", CRD);
    sandbox
        .crdvet("export json-schema crd.yaml --out schemas")
        .exits(0);
    for spec in [
        "{wats: 1}",
        "{watts: a}",
        "{host: A}",
        "{rooms: [a, b]}",
        "{watts: 1}\nsepc: {}",
    ] {
        sandbox.write("a.yaml", lamp(spec));
        let found = findings(&sandbox, "a.yaml --schema-location schemas");
        assert_eq!(
            (found.len(), found),
            (1, findings(&sandbox, "a.yaml --crds crd.yaml"))
        );
    }
}

#[test]
fn only_what_has_no_crd_is_fetched_and_then_cached() {
    let server = StandIn::start(|asked| match &*asked.path {
        "/example.com/lamp_v1.json" => Answer::ok(schema()),
        _ => Answer::status(404, ""),
    });
    let sandbox = with_lamps();
    let flag = format!("--schema-location http://{}/{TEMPLATE}", server.host);
    sandbox.write("crd.yaml", CRD.replace("watts", "wats"));
    assert_eq!(
        findings(&sandbox, &format!("bad.yaml --crds crd.yaml {flag}")),
        NONE
    );
    assert_eq!(server.requests().len(), 0);

    let other = |api_version| lamp("{}").replace("example.com/v1", api_version);
    let all = [
        lamp("{wats: 1}"),
        other("example.com/v2"),
        other("apps/v1"),
        other("a.b/../v1"),
    ];
    sandbox.write("all.yaml", all.join("---\n"));
    assert_eq!(findings(&sandbox, &format!("all.yaml {flag}")), TYPO);
    let found = findings(
        &sandbox,
        &format!("all.yaml {flag} --offline --require-crds example.com"),
    );
    assert_eq!(found, [TYPO[0], "crd-not-found:7"]);
    let mut paths: Vec<_> = server
        .requests()
        .into_iter()
        .map(|asked| asked.path)
        .collect();
    paths.sort();
    assert_eq!(
        paths,
        ["/example.com/lamp_v1.json", "/example.com/lamp_v2.json"]
    );
}

#[test]
fn a_reference_to_another_file_is_not_followed() {
    let server = StandIn::start(|_| Answer::ok("false"));
    let sandbox = with_lamps();
    sandbox.write(
        PATH,
        json!({"properties": {"spec": {"$ref": format!("http://{}/a", server.host)}}}).to_string(),
    );
    sandbox
        .crdvet("lint bad.yaml --schema-location schemas")
        .exits(0)
        .says("was not checked in full, since a `$ref` in it leads out of the file");
    assert_eq!(server.requests().len(), 0);
}

#[test]
fn a_resource_that_does_not_parse_is_an_error() {
    let sandbox = Sandbox::new();
    sandbox.write(PATH, schema());
    sandbox.write("apps/a.yaml", lamp("\n  watts: 1\n     host: a"));
    assert_eq!(
        findings(&sandbox, "apps --schema-location schemas"),
        ["syntax:6"]
    );
}

#[test]
fn the_configuration_has_locations_in_order_and_default_means_builtin() {
    let sandbox = with_lamps();
    sandbox.write(&format!("ci/{PATH}"), schema());
    sandbox.write("ci/later/example.com/lamp_v1.json", "{}");
    sandbox.write(
        "ci/crdvet.toml",
        "schema-location = ['default', 'schemas', 'later']",
    );
    sandbox.write(
        "map.yaml",
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndate: {}",
    );
    let found = findings(&sandbox, "bad.yaml map.yaml --config ci/crdvet.toml");
    assert_eq!(found, [TYPO[0], "builtin-unknown-field:4"]);
    sandbox.write("crdvet.toml", "\nschema-location = ['{{.group}}.json']");
    sandbox
        .crdvet("lint bad.yaml")
        .exits(2)
        .says("crdvet.toml:2:20")
        .says("did you mean `.Group`?");
}

#[test]
fn a_location_that_fails_names_its_cause() {
    let sandbox = with_lamps();
    let line = "lint good.yaml --schema-location schemas";
    sandbox
        .crdvet(line)
        .exits(2)
        .says("`schemas` does not exist");
    sandbox.write("schemas/other.json", "{}");
    sandbox
        .crdvet(line)
        .exits(2)
        .says("no CRD or schema location has `Lamp` in `example.com/v1`");
    let padded = |size: usize| format!("{{}}{}", " ".repeat(size - 2));
    for (text, cause) in [
        ("{\n\"a\": [", "cannot read the schema"),
        ("<html>", "not a JSON Schema"),
        (CRD, "not a JSON Schema"),
        (&padded((8 << 20) + 1), "limit of 8 MiB"),
    ] {
        sandbox.write(PATH, text);
        sandbox.crdvet(line).exits(2).says(cause);
    }
    sandbox.write(PATH, padded(8 << 20));
    sandbox.crdvet(line).exits(0);
    sandbox.write(PATH, "{}");
    for (count, status) in [(1000, 0), (1001, 2)] {
        let others =
            (1..count).map(|at| format!("---\n{}", lamp("{}").replace("Lamp", &format!("A{at}"))));
        sandbox.write("good.yaml", lamp("{}") + &others.collect::<String>());
        sandbox.crdvet(line).exits(status);
    }
}

/// Each schema of `spec`, with a value that it accepts and one that it rejects.
#[test]
fn keywords_mean_what_json_schema_says() {
    let closed = |name: &str| json!({"properties": {name: {}}, "additionalProperties": false});
    let rule = json!([{"rule": "self.a != 0"}]);
    let int_or_string = json!({"oneOf": [{"type": "string"}, {"type": "integer"}]});
    let cases: &[(Value, &str, &str)] = &[
        (
            json!({"type": "object", "properties": {"a": {"type": "string"}}}),
            "{b: {c: 1}}",
            "{a: 1}",
        ),
        (
            json!({"type": "object", "additionalProperties": true}),
            "{b: {c: 1}}",
            "[]",
        ),
        (closed("a"), "{a: [{b: 1}]}", "{b: 1}"),
        (
            json!({"type": "object", "additionalProperties": false, "x-kubernetes-preserve-unknown-fields": true}),
            "{b: 1}",
            "1",
        ),
        (
            json!({"properties": {"properties": {}, "additionalProperties": false, "a": false}}),
            "{properties: 1}",
            "{a: 1}",
        ),
        (
            json!({"items": {"type": ["string", "null"]}}),
            "[a, null]",
            "[1]",
        ),
        (json!({"type": ["array", "boolean"]}), "[{a: 1}]", "a"),
        (
            json!({"oneOf": [{"type": "null"}, {"type": "string"}]}),
            "a",
            "1",
        ),
        (
            json!({"oneOf": [closed("a"), closed("b")]}),
            "{a: 1}",
            "{c: 1}",
        ),
        (
            json!({"oneOf": [{"type": "array", "contains": false}, {"type": "array"}]}),
            "[1]",
            "a",
        ),
        (
            json!({"type": "array", "not": {"contains": {"const": 2}}}),
            "[1]",
            "a",
        ),
        (
            json!({"type": "object", "patternProperties": {"^a": {}}, "additionalProperties": false}),
            "{a: 1}",
            "a",
        ),
        (json!({"const": "a"}), "a", "b"),
        (json!({"exclusiveMinimum": 1}), "2", "1"),
        (json!({"maximum": 1, "exclusiveMaximum": true}), "0", "1"),
        (
            json!({"type": "string", "format": "int-or-string"}),
            "1",
            "true",
        ),
        (
            json!({"type": "object", "properties": {"a": int_or_string}, "x-kubernetes-validations": rule}),
            "{a: 1}",
            "{a: 0}",
        ),
        (
            json!({"required": ["a"], "properties": {"a": {"type": "integer", "default": 1}}}),
            "{}",
            "{a: b}",
        ),
        (
            json!({"if": {"required": ["a"]}, "then": {"required": ["b"]}}),
            "{c: 1}",
            "{a: 1}",
        ),
        (
            json!({"patternProperties": {"^x-": {"type": "string"}}, "additionalProperties": false}),
            "{x-a: b}",
            "{x-a: 1}",
        ),
        (
            json!({"properties": {"a": {"uniqueItems": true}}}),
            "{a: [1, 2]}",
            "{a: [1, 1]}",
        ),
        // Behind a `$ref` too, a default stands in for a required field and a null is dropped.
        (
            json!({"$ref": "#/definitions/sized"}),
            "{unit: null}",
            "{size: 0}",
        ),
        (
            json!({"$ref": "#/definitions/tree"}),
            "{next: {next: {}}}",
            "{next: {next: {other: 1}}}",
        ),
        (
            json!({"$ref": "#/definitions/tree"}),
            "{next: {next: {}}}",
            "{other: 1}",
        ),
    ];
    let tree = json!({"properties": {"next": {"$ref": "#/definitions/tree"}}, "additionalProperties": false});
    let size = json!({"default": 1, "minimum": 0, "exclusiveMinimum": true});
    let sized =
        json!({"required": ["size"], "properties": {"size": size, "unit": {"type": "string"}}});
    let sandbox = Sandbox::new();
    for (spec, good, bad) in cases {
        let root = json!({"type": "object", "properties": {"spec": spec}, "definitions": {"tree": tree, "sized": sized}});
        sandbox.write(PATH, root.to_string());
        sandbox.write("a.yaml", [lamp(good), lamp(bad)].join("---\n"));
        let found = findings(&sandbox, "a.yaml --schema-location schemas");
        assert!(
            matches!(&found[..], [only] if only.ends_with(":9")),
            "{spec}: {found:?}"
        );
    }
}

#[test]
fn references_that_multiply_are_cut_short() {
    for keyword in ["allOf", "anyOf"] {
        let mut definitions = Vec::new();
        for level in 1..=60 {
            let next = json!({"$ref": format!("#/levels/{level}")});
            definitions.push(json!({keyword: [next, next]}));
        }
        definitions.push(json!({"type": "string"}));
        let sandbox = with_lamps();
        sandbox.write(
            PATH,
            json!({"$ref": "#/levels/0", "levels": definitions}).to_string(),
        );
        sandbox
            .crdvet("lint good.yaml --schema-location schemas")
            .exits(1)
            .says("takes more than the limit of steps");
    }
}

fn commented(address: &str, spec: &str) -> String {
    format!(
        "---\n# yaml-language-server: $schema={address}\n{}",
        lamp(spec)
    )
}

const CLOSED: &str =
    r#"{"properties": {"spec": {"properties": {"watts": {}}, "additionalProperties": false}}}"#;

#[test]
fn a_comment_names_a_local_schema_for_its_own_document() {
    let sandbox = Sandbox::new();
    sandbox.write("schemas/lamp.json", CLOSED);
    let without_comment = format!("---\n{}", lamp("{wats: 1}"));
    sandbox.write(
        "apps/a.yaml",
        commented("../schemas/lamp.json", "{wats: 1}") + &without_comment,
    );
    sandbox
        .crdvet("lint apps")
        .exits(1)
        .says("did you mean `watts`?")
        .says("failed with 1 error: checked 1 resource in 1 file; skipped 1 resource");
}

#[test]
fn a_comment_that_names_nothing_usable_gets_a_note() {
    for (address, reason) in [
        ("gone.json", "it does not exist"),
        ("a.yaml", "it is not a JSON Schema"),
        (
            "desk_v1.json",
            "its name is that of another kind or version",
        ),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("desk_v1.json", CLOSED);
        sandbox.write("a.yaml", commented(address, "{wats: 1}"));
        sandbox.write(
            "b.yaml",
            "{apiVersion: v1, kind: ConfigMap, metadata: {name: b}}",
        );
        sandbox
            .crdvet("lint --builtin a.yaml b.yaml")
            .exits(0)
            .says(reason);
    }
}

#[test]
fn a_comment_s_url_is_fetched_only_under_an_allowed_prefix() {
    let server = StandIn::start(|_| Answer::ok(CLOSED));
    let site = format!("http://{}", server.host);
    let sandbox = Sandbox::new();
    sandbox.write(
        "a.yaml",
        commented(&format!("{site}/ours/lamp_v1.json"), "{wats: 1}"),
    );
    sandbox.write(
        "b.yaml",
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: b}}",
    );
    for flag in [String::new(), format!("--allow-schemas-from {site}/theirs")] {
        sandbox
            .crdvet(&format!("lint --builtin a.yaml b.yaml {flag}"))
            .exits(0)
            .says("`--allow-schemas-from URL` fetches them");
    }
    assert_eq!(server.requests().len(), 0);
    sandbox
        .crdvet(&format!("lint a.yaml --allow-schemas-from {site}/ours"))
        .exits(1)
        .says("did you mean `watts`?");
}
