//! `test`, with its files in memory.

use serde_json::{Value, json};

use super::examples::{assert_examples_hold, crd, patched, root, version};
use super::project_of;
use crate::commands::test::{TestRequest, test};
use crdvet_check::finding::{ExampleOf, Outcome};
use crdvet_check::rules;
use crdvet_check::settings::Settings;
use crdvet_check::suite::Status::{self, Failed, NotRun, Passed, RejectionOnly};
use crdvet_yaml::testing::node;

const REPLICAS: &str = "{type: object, properties: {replicas: {type: integer, minimum: 1}}}";

fn widgets(spec_schema: &str) -> Value {
    crd(json!([version(root(spec_schema))]))
}

fn suite(tests: &str) -> String {
    format!("{{crdName: widgets.example.com, tests: {{{tests}}}}}")
}

fn run(files: &[(&str, String)], request: TestRequest, settings: &Settings) -> Outcome {
    test(project_of(files, settings), &request).unwrap()
}

/// Tests the folder `a`.
fn run_folder(files: &[(&str, String)]) -> Outcome {
    run(
        files,
        TestRequest {
            paths: vec!["a".into()],
            ..TestRequest::default()
        },
        &Settings::default(),
    )
}

fn run_suite(crd: &Value, suite: &str) -> Outcome {
    run_folder(&[
        ("a/crd.yaml", crd.to_string()),
        ("a/suite.yaml", suite.to_owned()),
    ])
}

fn statuses(outcome: &Outcome) -> Vec<Status> {
    outcome
        .tests
        .as_ref()
        .unwrap()
        .results
        .iter()
        .map(|result| result.status)
        .collect()
}

fn rules_of(outcome: &Outcome) -> Vec<&str> {
    outcome
        .diagnostics
        .iter()
        .map(|diagnostic| diagnostic.rule)
        .collect()
}

#[test]
fn the_examples_of_the_rules_hold() {
    for rule in rules::suite::RULES
        .iter()
        .filter(|rule| matches!(rule.examples, ExampleOf::Other(_)))
    {
        let good = node(&suite("onCreate: [{initial: {}}]")).to_json();
        assert_examples_hold(rule, |example| {
            run_suite(
                &widgets(REPLICAS),
                &patched(good.clone(), example).to_string(),
            )
            .diagnostics
        });
    }
}

#[test]
fn an_error_of_a_real_server_must_name_the_right_field_and_rule() {
    let crd = widgets(
        "{type: object, x-kubernetes-validations: [
            {rule: '!has(self.a) || self.a != 1', message: a must not be one},
            {rule: '!has(self.a) || self.a != 2', message: a must be greater than two, fieldPath: .a, reason: FieldValueForbidden},
            {rule: '!has(self.a) || self.a != 3'},
            {rule: '!has(self.a) || self.a != 4 || self.e == \"x\"', message: four needs e}],
          properties: {
            a: {type: integer, minimum: 0},
            e: {type: string, enum: [x, w], maxLength: 2},
            p: {type: string, pattern: '^[a-z]+$'},
            u: {type: string, format: uuid, minLength: 36},
            r: {type: object, required: [k], properties: {k: {type: string}}},
            s: {type: array, maxItems: 2, x-kubernetes-list-type: set, items: {type: string}},
            m: {type: object, maxProperties: 3, additionalProperties: {type: integer, x-kubernetes-validations: [{rule: self > 0, message: too low}]}}}}",
    );
    for (spec, error, status) in [
        ("a: 1", "not be one", Passed),
        ("a: 1", "`spec` fails a rule", Passed),
        (
            "a: 1",
            r#"spec: Invalid value: "object": a must not be one"#,
            Passed,
        ),
        (
            "a: 1",
            r#"Widget.example.com "w" is invalid: spec: Invalid value: a must not"#,
            Passed,
        ),
        ("a: 1", r#""object": a must not be one"#, Passed),
        ("a: 1", "Invalid value", RejectionOnly),
        (
            "a: 1",
            r#"spec.a: Invalid value: "object": a must not be one"#,
            Failed,
        ),
        (
            "a: 1",
            r#"spec: Invalid value: "object": four needs e"#,
            Failed,
        ),
        ("a: 1", "a must not be one at all", Failed),
        ("a: 1", "Required value", Failed),
        ("a: 1", "anything else", Failed),
        (
            "a: 2",
            "spec.a: Forbidden: a must be greater than two",
            Passed,
        ),
        (
            "a: 2",
            "spec.a: Invalid value: a must be greater than two",
            Failed,
        ),
        ("a: 3", "failed rule: !has(self.a) || self.a != 3", Passed),
        ("a: 3", "failed rule: !has(self.a) || self.a != 1", Failed),
        (
            "a: 4",
            "no such key: e evaluating rule: four needs e",
            Passed,
        ),
        (
            "a: 4",
            "no such key: e evaluating rule: a must not be one",
            Failed,
        ),
        (
            "a: -1",
            "Invalid value: -1: spec.a in body should be greater than or equal to 0",
            Passed,
        ),
        (
            "a: -1",
            "should be greater than or equal to 0",
            RejectionOnly,
        ),
        (
            "a: -1",
            "spec.a in body should be greater than or equal to 5",
            Failed,
        ),
        (
            "a: -1",
            "spec.b in body should be greater than or equal to 0",
            Failed,
        ),
        ("a: -1", "a must be greater than two", Failed),
        (
            "a: b",
            r#"spec.a in body must be of type integer: "string""#,
            Passed,
        ),
        (
            "e: abc",
            r#"spec.e: Unsupported value: "abc": supported values: "x", "w""#,
            Passed,
        ),
        (
            "e: abc",
            "spec.e: Too long: may not be more than 2 bytes",
            Passed,
        ),
        ("e: abc", r#"Unsupported value: "abc""#, RejectionOnly),
        ("e: abc", r#"Unsupported value: "def""#, Failed),
        ("e: abc", r#"supported values: "x", "z""#, Failed),
        ("p: A", "spec.p in body should match '^[a-z]+$'", Passed),
        ("p: A", "spec.p in body should match '^[0-9]+$'", Failed),
        (
            "u: a",
            r#"spec.u in body must be of type uuid: "a""#,
            Passed,
        ),
        (
            "r: {}",
            r#"[spec.r.k: Required value, <nil>: Invalid value: "null": some validation rules"#,
            Passed,
        ),
        ("r: {}", "spec.r.k", Passed),
        ("r: {}", "spec.r: Required value", Failed),
        (
            "r: {}",
            "spec.r.k: Required value, spec.a: Required value",
            Failed,
        ),
        ("s: [a, a]", r#"spec.s[1]: Duplicate value: "a""#, Passed),
        ("s: [a, a]", r#"spec.s[0]: Duplicate value: "a""#, Failed),
        (
            "s: [a, b, c]",
            "spec.s: Too many: 3: must have at most 2 items",
            Passed,
        ),
        (
            "m: {a.b: 0}",
            r#"spec.m[a.b]: Invalid value: "integer": too low"#,
            Passed,
        ),
        (
            "m: {a.b: 0}",
            r#"spec.m[c]: Invalid value: "integer": too low"#,
            Failed,
        ),
    ] {
        let tests = format!(
            "onCreate: [{{initial: {{spec: {{{spec}}}}}, expectedError: {}}}]",
            json!(error)
        );
        let outcome = run_suite(&crd, &suite(&tests));
        assert_eq!(
            (statuses(&outcome), outcome.passed()),
            (vec![status], status != Failed),
            "{spec}: {error}"
        );
    }
}

#[test]
fn status_is_written_apart_from_the_rest() {
    let schema =
        json!({"type": "object", "properties": {"spec": node(REPLICAS), "status": node(REPLICAS)}});
    let crd = crd(json!([patched(
        version(schema),
        "subresources: {status: {}}"
    )]));
    let bad = "status: {replicas: 0}";
    let good = "status: {replicas: 1}";
    for (tests, status) in [
        (
            format!("onCreate: [{{initial: {{{bad}}}, expected: {{}}}}]"),
            Passed,
        ),
        (
            format!("onUpdate: [{{initial: {{{good}}}, updated: {{}}, expected: {{{good}}}}}]"),
            Passed,
        ),
        (
            format!(
                "onUpdate: [{{initial: {{}}, updated: {{{bad}}}, expectedStatusError: status.replicas}}]"
            ),
            Passed,
        ),
        (
            format!(
                "onUpdate: [{{initial: {{}}, updated: {{{bad}}}, expectedError: status.replicas}}]"
            ),
            Failed,
        ),
        (
            format!("onUpdate: [{{initial: {{}}, updated: {{{bad}}}}}]"),
            Failed,
        ),
        (
            format!("onUpdate: [{{initial: {{{bad}}}, updated: {{{good}}}}}]"),
            Failed,
        ),
        (
            "onUpdate: [{initial: {}, updated: {}, expectedStatusError: replicas}]".to_owned(),
            Failed,
        ),
        (
            "onUpdate: [{initial: {spec: {replicas: 0}}, updated: {}, expectedError: replicas}]"
                .to_owned(),
            Failed,
        ),
    ] {
        assert_eq!(
            statuses(&run_suite(&crd, &suite(&tests))),
            [status],
            "{tests}"
        );
    }
    let ratcheted = suite(&format!(
        "onUpdate: [{{initial: {{{bad}}}, updated: {{{bad}}}, initialCRDPatches: [
            {{op: remove, path: /spec/versions/name=v1/schema/openAPIV3Schema/properties/status/properties/replicas/minimum}}]}}]"
    ));
    for (kube, status) in [("1.32", Failed), ("1.33", Passed), ("1.32..1.34", Failed)] {
        let files = [
            ("a/crd.yaml", crd.to_string()),
            ("a/suite.yaml", ratcheted.clone()),
        ];
        let settings = Settings {
            kube: kube.parse().ok(),
            ..Settings::default()
        };
        let outcome = run(
            &files,
            TestRequest {
                paths: vec!["a".into()],
                ..TestRequest::default()
            },
            &settings,
        );
        assert_eq!(statuses(&outcome), [status], "{kube}");
    }
}

#[test]
fn expected_is_compared_with_what_is_stored() {
    for (initial, expected, notes) in [
        (
            "metadata: {name: a, labels: {}, colour: red}",
            "metadata: {name: b}",
            &[][..],
        ),
        (
            "metadata: {labels: {a: b}}",
            "",
            &["`metadata.labels` is `{\"a\":\"b\"}`, but should be absent"],
        ),
        (
            "spec: {replicas: 1}",
            "spec: {replicas: 2}",
            &["`spec.replicas` is `1`, but should be `2`"],
        ),
        (
            "spec: {a: 1}",
            "spec: {a: 1}",
            &[
                "`spec.a` is absent, but should be `1`",
                "`spec.a` is not in the schema, so it is pruned",
            ],
        ),
    ] {
        let tests = format!("onCreate: [{{initial: {{{initial}}}, expected: {{{expected}}}}}]");
        let outcome = run_suite(&widgets(REPLICAS), &suite(&tests));
        assert_eq!(
            Vec::from_iter(
                outcome
                    .diagnostics
                    .iter()
                    .flat_map(|finding| &finding.notes)
            ),
            notes,
            "{initial}"
        );
    }
}

#[test]
fn a_mistake_in_a_suite_gives_one_error() {
    for (text, rule, expected) in [
        (
            suite("onCreate: [{inital: {}}]"),
            "suite-format",
            &[NotRun][..],
        ),
        (
            suite("onCreate: [{initial: {}, updated: {}}]"),
            "suite-format",
            &[NotRun],
        ),
        (
            suite("onCreate: [{initial: 'a: b: c'}]"),
            "suite-format",
            &[NotRun],
        ),
        (
            suite("onCreate: [{initial: text}]"),
            "suite-format",
            &[NotRun],
        ),
        (
            suite("onCreate: [{initial: {}, expectedError: [a]}]"),
            "suite-format",
            &[NotRun],
        ),
        (suite("onCreate: [text]"), "suite-format", &[NotRun]),
        (
            suite("onUpdate: [{initial: {}}]"),
            "suite-format",
            &[NotRun],
        ),
        (
            suite(
                "onUpdate: [{initial: {}, updated: {}, initialCRDPatches: [{op: drop, path: /a}]}]",
            ),
            "suite-format",
            &[NotRun],
        ),
        (
            suite(
                "onUpdate: [{initial: {}, updated: {}, initialCRDPatches: [{op: remove, path: /a}]}]",
            ),
            "test-failed",
            &[Failed],
        ),
        (
            suite("onCreate: [{initial: {kind: Gadget}, expectedError: Gadget}]"),
            "test-failed",
            &[Failed],
        ),
        (
            suite("onCreate: [{initial: {apiVersion: example.com/v2}}]"),
            "test-failed",
            &[Failed],
        ),
        (
            suite("onCreate: [{initial: {}}], onDelete: []"),
            "suite-format",
            &[Passed],
        ),
        (suite("oncreate: [{initial: {}}]"), "suite-format", &[]),
        (suite(""), "suite-format", &[]),
        (
            suite("onCreate: [{initial: {}}]").replace("crdName", "crdname"),
            "suite-format",
            &[NotRun],
        ),
        (
            suite("onCreate: [{initial: {}}]").replace("tests", "test"),
            "suite-format",
            &[],
        ),
        (suite("onCreate: [{initial: {}}"), "syntax", &[]),
    ] {
        let outcome = run_suite(&widgets(REPLICAS), &text);
        assert_eq!(
            (
                rules_of(&outcome),
                &*statuses(&outcome),
                outcome.exit_status()
            ),
            (vec![rule], expected, 1),
            "{text}"
        );
    }
}

#[test]
fn no_test_passes_against_a_broken_crd() {
    let broken = widgets("{type: object, x-kubernetes-validations: [{rule: self.missing > 1}]}");
    let files = [
        ("crd.yaml", broken.to_string()),
        ("suite.yaml", suite("onCreate: [{initial: {spec: {}}}]")),
    ];
    let settings = Settings {
        crds: vec!["crd.yaml".into()],
        ..Settings::default()
    };
    let outcome = run(
        &files,
        TestRequest {
            paths: vec!["suite.yaml".into()],
            ..TestRequest::default()
        },
        &settings,
    );
    assert_eq!(
        (statuses(&outcome), outcome.exit_status()),
        (vec![NotRun], 1)
    );
    assert_eq!(
        outcome.diagnostics[0].place.as_ref().unwrap().file,
        "crd.yaml"
    );
}

#[test]
fn feature_gates_choose_among_the_variants_of_a_crd() {
    let annotated = |object, set: &str| {
        let annotations = format!(
            "release.openshift.io/feature-set: {set}, include.release.openshift.io/a: 'true'"
        );
        patched(
            object,
            &format!("metadata: {{annotations: {{{annotations}}}}}"),
        )
        .to_string()
    };
    let gate = |set, list: &str| {
        annotated(
            json!({"status": {"featureGates": [{list: [{"name": "Limits"}]}]}}),
            set,
        )
    };
    let tests = suite("onCreate: [{initial: {spec: {replicas: 0}}, expectedError: replicas}]");
    for (gates, knows_gates, status) in [
        ("Limits", true, Passed),
        ("-Limits", true, Failed),
        ("", true, Failed),
        ("-Limits", false, Passed),
    ] {
        let mut files = vec![
            (
                "v1/tests/w/a.yaml",
                tests.replacen('{', &format!("{{featureGates: [{gates}], "), 1),
            ),
            (
                "v1/zz_generated.crd-manifests/a.yaml",
                annotated(widgets(REPLICAS), "Preview"),
            ),
            (
                "v1/zz_generated.crd-manifests/b.yaml",
                annotated(widgets("type: object"), "Default"),
            ),
        ];
        if knows_gates {
            files.push((
                "v1/payload-manifests/featuregates/a.yaml",
                gate("Preview", "enabled"),
            ));
            files.push((
                "v1/payload-manifests/featuregates/b.yaml",
                gate("Default", "disabled"),
            ));
        }
        let outcome = run(
            &files,
            TestRequest {
                paths: vec!["v1/tests".into()],
                ..TestRequest::default()
            },
            &Settings::default(),
        );
        assert_eq!(statuses(&outcome), [status], "{gates} {knows_gates}");
    }
}

#[test]
fn each_sample_file_is_a_test() {
    let widget = |spec: &str| {
        format!(
            "{{apiVersion: example.com/v1, kind: Widget, metadata: {{name: a}}, spec: {{{spec}}}}}\n"
        )
    };
    let good = widget("replicas: 1");
    let bad = widget("replicas: 0");
    let namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: a}}\n";
    for (is_valid, text, status, rules) in [
        (true, format!("{namespace}---\n{good}"), Passed, &[][..]),
        (
            true,
            format!(
                "{good}---\n{}",
                good.replace("example.com", "other.io")
                    .replace("Widget", "Issuer")
            ),
            Passed,
            &[],
        ),
        (
            true,
            format!("{good}---\n{bad}"),
            Failed,
            &["resource-value"],
        ),
        (
            true,
            widget("replica: 1"),
            Failed,
            &["resource-unknown-field"],
        ),
        (
            true,
            good.replace("Widget", "Widgit"),
            NotRun,
            &["test-crd-not-found"],
        ),
        (false, bad.clone(), Passed, &[]),
        (false, widget("replica: 1"), Passed, &[]),
        (false, good.clone(), Failed, &["test-failed"]),
        (
            false,
            format!("{good}---\n{bad}"),
            Passed,
            &["sample-partly-valid"],
        ),
        (
            false,
            bad.replace("example.com", "other.io"),
            NotRun,
            &["test-crd-not-found"],
        ),
        (false, "a: b: c".to_owned(), NotRun, &["syntax"]),
    ] {
        let mut request = TestRequest {
            paths: vec!["a".into()],
            ..TestRequest::default()
        };
        if is_valid {
            &mut request.valid
        } else {
            &mut request.invalid
        }
        .push("a/samples".into());
        let files = [
            ("a/crd.yaml", widgets(REPLICAS).to_string()),
            ("a/samples/a.yaml", text.clone()),
        ];
        let outcome = run(&files, request, &Settings::default());
        assert_eq!(
            (statuses(&outcome), &*rules_of(&outcome)),
            (vec![status], rules),
            "{text}"
        );
    }
}

#[test]
fn coverage_counts_the_untested_crds_of_a_tested_group() {
    let widgets = widgets("{type: integer, x-kubernetes-validations: [{rule: self > 0}]}");
    let sibling = widgets
        .to_string()
        .replace("Widget", "Gadget")
        .replace("widget", "gadget");
    let foreign = widgets.to_string().replace("example.com", "other.io");
    for (other, rules) in [(sibling, &["coverage-too-low"][..]), (foreign, &[])] {
        let tests = suite("onCreate: [{initial: {spec: 0}, expectedError: self > 0}]");
        let files = [
            ("a/crd.yaml", widgets.to_string()),
            ("a/other.yaml", other),
            ("a/suite.yaml", tests),
        ];
        let request = TestRequest {
            paths: vec!["a".into()],
            fail_under: Some(100.0),
            ..TestRequest::default()
        };
        assert_eq!(rules_of(&run(&files, request, &Settings::default())), rules);
    }
}

#[test]
fn a_pruned_field_of_a_passing_test_is_reported_unless_the_test_expects_the_pruning() {
    let crd =
        widgets("{type: object, properties: {replicas: {type: integer, minimum: 1, default: 1}}}");
    let plain = "{spec: {replicas: 1}}";
    let extra = "{spec: {replicas: 1, colour: red}}";
    let cases = [
        (format!("onCreate: [{{initial: {plain}}}]"), ""),
        (
            format!("onCreate: [{{initial: {extra}}}]"),
            "`spec.colour` in `initial`",
        ),
        (
            format!("onCreate: [{{initial: {extra}, expected: {plain}}}]"),
            "",
        ),
        (
            format!("onCreate: [{{initial: {{spec: {{replcias: 1}}}}, expected: {plain}}}]"),
            "`spec.replcias` in `initial`",
        ),
        (
            "onCreate: [{initial: {spec: {replicas: 0, colour: red}}, expectedError: replicas}]"
                .to_owned(),
            "`spec.colour` in `initial`",
        ),
        (
            format!("onUpdate: [{{initial: {plain}, updated: {extra}}}]"),
            "`spec.colour` in `updated`",
        ),
        (
            format!("onUpdate: [{{initial: {extra}, updated: {extra}, expected: {plain}}}]"),
            "",
        ),
        (
            format!("onUpdate: [{{initial: {extra}, updated: {plain}, expected: {plain}}}]"),
            "`spec.colour` in `initial`",
        ),
    ];
    for (tests, expected) in cases {
        let outcome = run_suite(&crd, &suite(&tests));
        assert_eq!(statuses(&outcome), [Passed], "{tests}");
        let subjects = outcome
            .diagnostics
            .iter()
            .map(|finding| finding.message.split(" is not").next().unwrap());
        assert_eq!(subjects.collect::<String>(), expected, "{tests}");
    }
}

#[test]
fn a_misspelt_field_in_a_test_gets_one_finding_with_the_right_spelling() {
    let crd = widgets(REPLICAS);
    let text = "crdName: widgets.example.com\ntests:\n  onCreate:\n  - initial: |\n      spec:\n        replcias: 0\n";
    let passing = run_suite(&crd, text);
    assert_eq!(rules_of(&passing), ["test-unknown-field"]);
    assert_eq!(
        passing.diagnostics[0].help.as_deref(),
        Some("did you mean `replicas`?")
    );
    assert_eq!(passing.diagnostics[0].location(), "a/suite.yaml:6:9");

    let failing = run_suite(&crd, &format!("{text}    expectedError: replicas\n"));
    assert_eq!(rules_of(&failing), ["test-failed"]);
}

#[test]
fn a_field_that_a_patch_adds_for_the_initial_object_is_known() {
    let path = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/colour";
    let patches =
        format!("initialCRDPatches: [{{op: add, path: {path}, value: {{type: string}}}}]");
    let tests = format!(
        "onUpdate: [{{{patches}, initial: {{spec: {{colour: red}}}}, updated: {{spec: {{}}}}}}]"
    );
    let outcome = run_suite(&widgets(REPLICAS), &suite(&tests));
    assert_eq!(
        (statuses(&outcome), rules_of(&outcome)),
        (vec![Passed], vec![])
    );
}
