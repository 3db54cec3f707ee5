//! Flux's variables, and what sops encrypted.

use super::{CRD, NONE, findings, lamp};
use crate::images::support::Sandbox;

fn encrypted(ty: &str) -> String {
    format!("ENC[AES256_GCM,data:q/8=,iv:AAAA,tag:AAAA,type:{ty}]")
}

fn sops() -> String {
    format!("sops:\n  mac: {}\n  version: 3.9.0\n", encrypted("str"))
}

fn check(text: &str, flags: &str) -> Vec<String> {
    let sandbox = Sandbox::new();
    sandbox.write("crd.yaml", CRD);
    sandbox.write("a.yaml", text);
    findings(
        &sandbox,
        &format!("a.yaml --crds crd.yaml --builtin {flags}"),
    )
}

#[test]
fn a_variable_is_unknown_only_when_allowed() {
    let text = lamp("\n  host: lamp.${DOMAIN}\n  watts: ${WATTS:=40}");
    assert_eq!(check(&text, ""), ["resource-value:5", "resource-value:6"]);
    assert_eq!(check(&text, "--allow-variables"), NONE);
    assert_eq!(
        check(
            &text.replace("host", "hots").replace("${DOMAIN}", ""),
            "--allow-variables"
        )
        .len(),
        1
    );
    assert_eq!(
        check(&lamp("{host: $(DOMAIN)}"), "--allow-variables").len(),
        1
    );
    for map in ["labels", "annotations"] {
        let opted_out =
            format!("desk, {map}: {{kustomize.toolkit.fluxcd.io/substitute: disabled}}");
        assert_eq!(
            check(&text.replace("desk", &opted_out), "--allow-variables").len(),
            2
        );
    }
}

#[test]
fn a_misspelt_field_is_found_though_its_value_is_unknown() {
    assert_eq!(
        check(&lamp("\n  wats: ${WATTS}"), "--allow-variables"),
        ["resource-unknown-field:5"]
    );
    let text = lamp(&format!("\n  wats: {}", encrypted("int"))) + &sops();
    assert_eq!(check(&text, ""), ["resource-unknown-field:5"]);
    let map = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\nimutable: ${A}\n${KEY}: a";
    assert_eq!(check(map, "--allow-variables"), ["builtin-unknown-field:4"]);
}

#[test]
fn the_configuration_allows_variables() {
    let sandbox = Sandbox::new();
    sandbox.write("crdvet.toml", "allow-variables = true");
    sandbox.write(
        "a.yaml",
        format!("{CRD}---\n{}", lamp("\n  watts: ${WATTS}")),
    );
    assert_eq!(findings(&sandbox, "a.yaml"), NONE);
    assert_eq!(
        findings(&sandbox, "a.yaml --allow-variables=false").len(),
        1
    );
}

#[test]
fn encrypted_values_are_unknown_and_the_rest_is_checked() {
    let [number, comment, text] = ["int", "comment", "str"].map(encrypted);
    let resource = lamp(&format!(
        "\n  watts: {number}\n  rooms:\n  - {comment}\n  - {text}"
    ));
    assert_eq!(check(&(resource.clone() + &sops()), ""), NONE);
    assert_eq!(
        check(&format!("{resource}  host: A\n{}", sops()), ""),
        ["resource-value:9"]
    );
    // Nothing would decrypt these.
    assert_eq!(check(&resource, "").len(), 2);
    assert_eq!(check(&format!("{resource}sops: {{}}"), "").len(), 3);
    let list = format!(
        "apiVersion: v1\nkind: List\nitems:\n- {}\n{}",
        resource.replace('\n', "\n  "),
        sops()
    );
    assert_eq!(check(&list, ""), NONE);
}

#[test]
fn an_encrypted_secret_passes() {
    for map in ["data", "stringData"] {
        let head = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\ntype: kubernetes.io/dockerconfigjson";
        assert_eq!(
            check(
                &format!(
                    "{head}\n{map}:\n  .dockerconfigjson: {}\n{}",
                    encrypted("str"),
                    sops()
                ),
                ""
            ),
            NONE
        );
    }
}

#[test]
fn an_object_whose_kind_is_encrypted_is_counted_as_skipped() {
    let sandbox = Sandbox::new();
    let text = encrypted("str");
    sandbox.write(
        "a.yaml",
        format!(
            "apiVersion: {text}\nkind: {text}\nmetadata:\n  name: {text}\n{}",
            sops()
        ),
    );
    sandbox
        .crdvet("lint --builtin a.yaml")
        .exits(2)
        .says("--encrypted-regex");
    sandbox.write("crd.yaml", CRD);
    let report = sandbox
        .crdvet("lint --builtin . --output json")
        .exits(0)
        .json();
    assert_eq!(report["summary"]["skipped"]["encrypted"], 1);
}
