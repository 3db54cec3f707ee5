//! Each kind of change, in both directions.

use rayon::prelude::*;
use serde_json::{Value, json};

use super::{findings, run, with_spec};
use crate::commands::tests::examples::{crd, patched, version};
use crdvet_check::settings::Settings;
use crdvet_yaml::testing::node;

/// Fails with every case that is wrong.
fn assert_both_ways(cases: Vec<([Value; 2], [String; 2], String)>) {
    let check = |([old, new], expected, name): &([Value; 2], [String; 2], String)| {
        let found = [findings(old, new), findings(new, old)];
        (found != *expected).then(|| format!("{name}\n  gives {found:?}, not {expected:?}"))
    };
    let wrong: Vec<_> = cases.par_iter().filter_map(check).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// Each case is two patches and the findings each way.
pub fn assert_patches(build: impl Fn(&str) -> Value, cases: &[[&str; 4]]) {
    let case = |&[old, new, there, back]: &[&str; 4]| {
        (
            [build(old), build(new)],
            [there.into(), back.into()],
            format!("{old} to {new}"),
        )
    };
    assert_both_ways(cases.iter().map(case).collect());
}

#[test]
fn changes_to_a_field_in_an_object_a_list_and_a_map() {
    let table = node(include_str!("../../../../testdata/diff/changes.yaml")).to_json();
    let places: [fn(&Value) -> Value; 3] = [
        |field| json!({"type": "object", "properties": {"field": field}}),
        |field| json!({"type": "array", "minItems": 2, "maxItems": 4, "items": field}),
        |field| json!({"type": "object", "maxProperties": 4, "additionalProperties": field}),
    ];
    let cases = table.as_array().unwrap().iter().flat_map(|case| {
        places.map(|place| {
            // The list is atomic itself, so nothing in it was ever merged.
            let hidden = if place(&Value::Null)["type"] == "array" {
                "?became-atomic"
            } else {
                ""
            };
            let expected = [2, 3].map(|index| case[index].as_str().unwrap().replace(hidden, ""));
            (
                [0, 1].map(|index| with_spec(place(&case[index]))),
                expected,
                format!("{} to {}", place(&case[0]), case[1]),
            )
        })
    });
    assert_both_ways(cases.collect());
}

#[test]
fn changes_to_the_root() {
    let singleton = "x-kubernetes-validations: [{rule: self.metadata.name == 'cluster'}]";
    let name = |schema| {
        format!("properties: {{metadata: {{type: object, properties: {{name: {schema}}}}}}}")
    };
    assert_patches(
        |patch| crd(json!([version(patched(json!({"type": "object"}), patch))])),
        &[
            [
                "{}",
                "properties: {apiVersion: {type: string}, kind: {type: string}, metadata: {type: object}}",
                "",
                "",
            ],
            ["{}", "required: [apiVersion, kind, metadata]", "", ""],
            [
                "{}",
                "properties: {kind: {type: string, enum: [Widget]}}",
                "",
                "",
            ],
            [
                "{}",
                "{required: [spec], properties: {spec: {type: object}}}",
                "field-required",
                "field-removed",
            ],
            ["{}", &name("{type: string, maxLength: 253}"), "", ""],
            [
                "{}",
                &name("{type: string, maxLength: 63}"),
                "length-tightened",
                "",
            ],
            [
                &name("{type: string}"),
                &name("{type: string, pattern: '^cluster$'}"),
                "pattern-changed",
                "",
            ],
            [
                &name("{type: string, pattern: '^[a-z]+$'}"),
                &name("{type: string, pattern: '^[a-z]+$', maxLength: 9}"),
                "length-tightened",
                "",
            ],
            [
                "{}",
                "x-kubernetes-validations: [{rule: self.metadata.name == 'cluster'}]",
                "rule-changed",
                "",
            ],
            [
                "{}",
                "x-kubernetes-validations: [{rule: self.metadata.name.size() <= 63}]",
                "rule-changed",
                "",
            ],
            [
                singleton,
                &format!("{singleton}\nproperties: {{spec: {{type: object}}}}"),
                "",
                "field-removed",
            ],
        ],
    );
}

#[test]
fn changes_to_a_version() {
    let status = |schema| {
        format!(
            "{{subresources: {{status: {{}}}}, schema: {{openAPIV3Schema: {{properties: {{status: {schema}}}}}}}}}"
        )
    };
    let scale = "subresources: {scale: {specReplicasPath: .spec.a, statusReplicasPath: .status.a";
    assert_patches(
        |patch| crd(json!([patched(version(json!({"type": "object"})), patch)])),
        &[
            ["{}", "served: false", "!version-removed", ""],
            ["{}", "name: v2", "!version-removed", "!version-removed"],
            [
                "{}",
                "{deprecated: true, additionalPrinterColumns: [{name: A, type: string, jsonPath: .a}]}",
                "",
                "",
            ],
            [
                "{}",
                "subresources: {status: {}}",
                "",
                "!subresource-removed",
            ],
            [
                "{}",
                &format!("{scale}, labelSelectorPath: .status.b}}}}"),
                "",
                "!subresource-removed",
            ],
            [
                &format!("{scale}}}}}"),
                &format!("{scale}, labelSelectorPath: .status.b}}}}"),
                "",
                "!subresource-removed",
            ],
            [
                "{}",
                "selectableFields: [{jsonPath: .spec.a}]",
                "",
                "!selectable-field-removed",
            ],
            [
                &status("{type: object}"),
                &status("{type: object, required: [a], properties: {a: {type: string}}}"),
                "field-required",
                "field-removed",
            ],
        ],
    );
}

#[test]
fn changes_to_a_crd() {
    let two = |first: &str, second: &str, conversion: &str| {
        let schema = |field| {
            format!(
                "schema: {{openAPIV3Schema: {{type: object, properties: {{{field}: {{type: string}}}}}}}}"
            )
        };
        let [a, b] = ["a", "b"].map(schema);
        format!(
            "spec: {{conversion: {{strategy: {conversion}}}, versions: [{{name: v1, {first}, {a}}}, {{name: v2, {second}, {b}}}]}}"
        )
    };
    let stored = "served: true, storage: true";
    let served = "served: true";
    let one = "spec: {versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {a: {type: string}}}}}]}";
    assert_patches(
        |patch| patched(crd(json!([version(json!({"type": "object"}))])), patch),
        &[
            [
                "{}",
                "spec: {scope: Cluster}",
                "!scope-changed",
                "!scope-changed",
            ],
            [
                "{}",
                "spec: {names: {kind: Gadget}}",
                "!name-changed",
                "!name-changed",
            ],
            [
                "{}",
                "{metadata: {name: wids.example.com}, spec: {names: {plural: wids}}}",
                "!name-changed",
                "!name-changed",
            ],
            [
                "{}",
                "spec: {names: {singular: widget, listKind: WidgetList}}",
                "",
                "",
            ],
            ["{}", "spec: {names: {singular: wid}}", "", "!name-changed"],
            [
                "{}",
                "spec: {names: {shortNames: [wd], categories: [all]}}",
                "",
                "!short-name-removed ?category-removed",
            ],
            [
                "{}",
                "{metadata: {name: widgets.example.org}, spec: {group: example.org}}",
                "!crd-removed",
                "!crd-removed",
            ],
            [one, &two(stored, served, "None"), "", "!version-removed"],
            [one, &two(stored, "served: false", "None"), "", ""],
            [
                one,
                &format!(
                    "{}\nstatus: {{storedVersions: [v1, v2]}}",
                    two(stored, "served: false", "None")
                ),
                "",
                "!version-removed",
            ],
            [
                &two(stored, served, "None"),
                &two(served, stored, "None"),
                "?conversion-missing",
                "?conversion-missing",
            ],
            [
                &two(stored, served, "None"),
                &two(served, stored, "Webhook"),
                "",
                "?conversion-missing",
            ],
            [
                &two(stored, served, "None"),
                &two(stored, served, "Webhook"),
                "",
                "?conversion-missing",
            ],
        ],
    );
}

#[test]
fn a_new_version_must_accept_what_is_stored() {
    let with_fields = |fields: &str| {
        let spec = patched(
            json!({"type": "object", "properties": {"a": {"type": "string"}}}),
            fields,
        );
        version(json!({"type": "object", "properties": {"spec": spec}}))
    };
    let old = crd(json!([with_fields("{}")]));
    for (name, fields, conversion, expected) in [
        ("v2", "required: [a]", "None", "new-version-stricter"),
        (
            "v2",
            "properties: {a: {type: integer}}",
            "None",
            "new-version-stricter",
        ),
        (
            "v2",
            "properties: {a: {enum: [b, c]}}",
            "None",
            "new-version-stricter",
        ),
        ("v2alpha1", "required: [a]", "None", "?new-version-stricter"),
        ("v2", "required: [a]", "Webhook", ""),
        (
            "v2",
            "{required: [a], properties: {a: {default: b}}}",
            "None",
            "",
        ),
        (
            "v2",
            "properties: {b: {type: object, required: [c], properties: {c: {type: string}}}}",
            "None",
            "",
        ),
    ] {
        let added = patched(
            with_fields(fields),
            &format!("{{name: {name}, storage: false}}"),
        );
        let conversion = format!("spec: {{conversion: {{strategy: {conversion}}}}}");
        let new = patched(crd(json!([with_fields("{}"), added])), &conversion);
        assert_eq!(findings(&old, &new), expected, "{name} {fields}");
    }
}

#[test]
fn what_becomes_atomic_could_have_been_shared() {
    let atomic = "x-kubernetes-map-type: atomic";
    let object = |a: &str, b: &str, more: &str| {
        format!(
            "{{type: object, properties: {{{a}: {{type: string}}, {b}: {{type: string}}}}, {more}}}"
        )
    };
    let list = |item: String, more: &str| format!("{{type: array, items: {item}, {more}}}");
    let map =
        |more: &str| format!("{{type: object, additionalProperties: {{type: string}}, {more}}}");
    let keyed = "x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [a]";
    let [plain, whole] = [
        "required: [a]".to_owned(),
        format!("required: [a], {atomic}"),
    ]
    .map(|keywords| object("a", "b", &keywords));
    assert_patches(
        |schema| with_spec(node(schema).to_json()),
        &[
            [&map(""), &map(atomic), "?became-atomic", ""],
            [&plain, &whole, "?became-atomic", ""],
            [
                &object("key", "name", ""),
                &object("key", "name", atomic),
                "",
                "",
            ],
            [&list(plain.clone(), ""), &list(whole.clone(), ""), "", ""],
            [
                &list(plain.clone(), keyed),
                &list(whole.clone(), keyed),
                "?became-atomic",
                "",
            ],
            [
                &list(plain.clone(), keyed),
                &list(whole.clone(), ""),
                "?became-atomic",
                "uniqueness-required",
            ],
        ],
    );
}

#[test]
fn v1beta1_pairs_with_v1() {
    let schema = "{properties: {spec: {properties: {a: {type: string}, b: {anyOf: [{type: integer}, {type: string}]}}}}}";
    let typed = "{type: object, properties: {spec: {type: object, properties: {a: {type: string}, b: {x-kubernetes-int-or-string: true}}}}}";
    let beta = |fields: &str| {
        let head = "apiVersion: apiextensions.k8s.io/v1beta1\nspec: {version: v1, versions: null, scope: null}";
        patched(
            patched(crd(json!([])), head),
            &format!("spec: {{{fields}}}"),
        )
    };
    let v1 = |schema| crd(json!([version(node(schema).to_json())]));
    let described = beta(&format!("validation: {{openAPIV3Schema: {schema}}}"));
    let pruning = beta(&format!(
        "preserveUnknownFields: false, validation: {{openAPIV3Schema: {typed}}}"
    ));
    let grown = patched(
        described.clone(),
        "spec: {validation: {openAPIV3Schema: {properties: {spec: {properties: {c: {type: string}}}}}}}",
    );
    let open = "{type: object, x-kubernetes-preserve-unknown-fields: true}";
    let defaulted = "{type: object, x-kubernetes-preserve-unknown-fields: true, properties: {a: {x-kubernetes-preserve-unknown-fields: true, default: 1}}}";
    let webhook = "spec: {conversion: {strategy: Webhook}}";
    let cases = [
        ([pruning, v1(typed)], ["", ""]),
        (
            [described.clone(), v1(typed)],
            ["unknown-fields-pruned", ""],
        ),
        ([beta(""), v1(open)], ["", ""]),
        ([beta(""), v1(typed)], ["unknown-fields-pruned", ""]),
        ([described, grown], ["", ""]),
        (
            [beta(""), v1(defaulted)],
            ["?preserve-unknown-fields-inherited", "?default-changed"],
        ),
        (
            [beta("preserveUnknownFields: true"), v1(defaulted)],
            ["", "?default-changed"],
        ),
        (
            [beta(""), patched(v1(open), webhook)],
            ["?preserve-unknown-fields-inherited", ""],
        ),
    ];
    assert_both_ways(
        cases
            .map(|(sides, expected)| {
                (
                    sides.clone(),
                    expected.map(Into::into),
                    format!("{sides:?}"),
                )
            })
            .into(),
    );
}

#[test]
fn the_target_version_decides_ratcheting_and_number_formats() {
    let on = |kube: &str, old: &str, new: &str| {
        let settings = Settings {
            kube: Some(kube.parse().unwrap()),
            ..Settings::default()
        };
        run(
            &with_spec(node(old).to_json()),
            &with_spec(node(new).to_json()),
            None,
            &settings,
        )
    };
    let [old, new] = [
        "{type: array, items: {type: integer}}",
        "{type: array, items: {type: integer, minimum: 1}}",
    ];
    assert!(on("1.29", old, new)[0].notes[1].contains("cannot be updated"));
    assert!(on("1.30", old, new)[0].notes[1].ends_with("leave `spec` unchanged"));
    assert_eq!(
        on("1.36", "{type: integer}", "{type: integer, format: int32}")[0].rule,
        "bound-tightened"
    );
}
