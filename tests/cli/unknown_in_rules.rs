//! A value that is filled in or decrypted later turns off only the CEL rules that depend on it.

use serde_json::{Value, json};

use crate::support::Scratch;

#[derive(Debug, PartialEq)]
enum Rule {
    Passes,
    Fails,
    NotRun,
}

fn crd(rule: &str) -> String {
    let text = json!({"type": "string", "maxLength": 100});
    let item = json!({"type": "object", "properties": {"name": text, "image": text}});
    let spec = json!({"type": "object", "x-kubernetes-validations": [{"rule": rule}], "properties": {
        "host": text, "min": {"type": "integer"}, "max": {"type": "integer"},
        "labels": {"type": "object", "maxProperties": 9, "additionalProperties": text},
        "pods": {"type": "array", "maxItems": 9, "items": item},
    }});
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}});
    let crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": "apps.example.com"},
        "spec": {"group": "example.com", "scope": "Namespaced", "names": {"plural": "apps", "kind": "App"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}]},
    });
    crd.to_string()
}

fn app(spec: &Value) -> Value {
    json!({"apiVersion": "example.com/v1", "kind": "App", "metadata": {"name": "a"}, "spec": spec})
}

fn run(rule: &str, new: &Value, old: Option<&Value>) -> Rule {
    let scratch = Scratch::new(&[("crd.yaml", &crd(rule)), ("a.json", &new.to_string())]);
    let mut command = "lint crd.yaml a.json --allow-variables -o json".to_owned();
    if let Some(old) = old {
        scratch.write("old.json", old.to_string());
        command += " --old old.json";
    }
    let run = scratch.run(&command);
    let errors: Vec<_> = run
        .findings()
        .into_iter()
        .filter(|found| found.starts_with("error"))
        .collect();
    match (
        &errors[..],
        run.json()["summary"]["rulesReadingUnknownValues"]
            .as_u64()
            .unwrap(),
    ) {
        ([], 0) => Rule::Passes,
        ([], 1) => Rule::NotRun,
        ([error], 0) if error.starts_with("error resource-rule") => Rule::Fails,
        _ => panic!("{rule}: {}", run.transcript()),
    }
}

#[test]
fn a_rule_runs_unless_its_result_depends_on_a_variable() {
    let resource = app(&json!({
        "host": "${HOST}", "min": 3, "max": "${MAX}", "labels": {"a": "${A}"},
        "pods": [{"name": "a", "image": "${IMAGE}"}, {"name": "a", "image": "b"}],
    }));
    for (rule, expected) in [
        ("self.min < 3", Rule::Fails),
        ("self.min == 3", Rule::Passes),
        ("self.min <= self.max", Rule::NotRun),
        ("self.host.endsWith('.com')", Rule::NotRun),
        ("self.?host.orValue('') == 'a'", Rule::NotRun),
        ("self.host == 'a' && self.min < 3", Rule::Fails),
        ("self.host == 'a' || self.min == 3", Rule::Passes),
        ("self.labels.b == 'a' || self.host == 'a'", Rule::NotRun),
        ("!has(self.host)", Rule::Fails),
        ("'b' in self.labels", Rule::Fails),
        ("self.labels == {'a': 'b'}", Rule::NotRun),
        ("size(self.pods) == 1", Rule::Fails),
        ("self.pods[0] == self.pods[1]", Rule::NotRun),
        (
            "self.pods.all(a, self.pods.exists_one(b, a.name == b.name))",
            Rule::Fails,
        ),
        (
            "self.pods.filter(pod, pod.name == 'a').size() == 1",
            Rule::Fails,
        ),
        ("self.pods.all(pod, pod.image == 'b')", Rule::NotRun),
        ("self.pods.all(pod, pod.image == 'c')", Rule::Fails),
    ] {
        assert_eq!(run(rule, &resource, None), expected, "{rule}");
    }
    assert_eq!(
        run(
            "'b' in self.labels",
            &app(&json!({"labels": {"${KEY}": "a"}})),
            None
        ),
        Rule::NotRun
    );
}

#[test]
fn an_encrypted_value_turns_off_only_the_rules_that_read_it() {
    let encrypted = "ENC[AES256_GCM,data:q/8=,iv:AAAA,tag:AAAA,type:int]";
    let mut resource = app(&json!({"min": 3, "max": encrypted}));
    resource["sops"] = json!({"mac": encrypted});
    assert_eq!(run("self.min < 3", &resource, None), Rule::Fails);
    assert_eq!(run("self.max < 3", &resource, None), Rule::NotRun);
}

#[test]
fn an_update_may_turn_out_to_change_nothing() {
    let resource = |host: &str, min: u32| app(&json!({"host": host, "min": min}));
    let variable = resource("${HOST}", 3);
    assert_eq!(
        run("self.min < 3", &variable, Some(&resource("a", 3))),
        Rule::NotRun
    );
    assert_eq!(
        run("self.min < 3", &variable, Some(&resource("a", 2))),
        Rule::Fails
    );
    assert_eq!(
        run("self == oldSelf", &resource("a", 3), Some(&variable)),
        Rule::NotRun
    );
    assert_eq!(
        run(
            "self.min == oldSelf.min",
            &resource("a", 2),
            Some(&variable)
        ),
        Rule::Fails
    );
}

#[test]
fn the_summary_counts_the_rules_that_did_not_run() {
    let resource = app(&json!({"host": "${HOST}"})).to_string();
    let run = Scratch::new(&[
        ("crd.yaml", &crd("self.host == 'a'")),
        ("a.json", &resource),
    ])
    .run("lint .");
    let gap = "not checked: 1 CEL rule on values that are filled in or decrypted later\n";
    assert!(
        run.status == 0 && run.stdout.contains(gap),
        "{}",
        run.transcript()
    );
}
