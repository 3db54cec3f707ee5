//! What a GitOps repository needs. Every server that these tests reach is one that they start on
//! loopback.

#![cfg(unix)]

mod cache;
mod downloads;
mod image_cache;
mod schema_locations;
mod schemas;
mod site;
mod unknown_values;

use serde_json::Value;

use crate::images::support::Sandbox;

const CRD: &str = "apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: lamps.example.com
spec:
  group: example.com
  names: {kind: Lamp, plural: lamps}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              watts: {type: integer}
              host: {type: string, pattern: '^[a-z.]+$'}
              rooms: {type: array, maxItems: 1, items: {type: string}}
";

/// The spec is on line 4.
fn lamp(spec: &str) -> String {
    format!("apiVersion: example.com/v1\nkind: Lamp\nmetadata: {{name: desk}}\nspec: {spec}\n")
}

/// It has `good.yaml` and `bad.yaml`.
fn with_lamps() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("good.yaml", lamp("{watts: 40}"));
    sandbox.write("bad.yaml", lamp("{wats: 40}"));
    sandbox
}

/// "rule:line" for each diagnostic of a `lint` run that could be done.
#[track_caller]
fn findings(sandbox: &Sandbox, arguments: &str) -> Vec<String> {
    let run = sandbox.crdvet(&format!("lint --output json {arguments}"));
    let brief = |found: &Value| format!("{}:{}", found["rule"].as_str().unwrap(), found["line"]);
    let found: Vec<_> = run.json()["diagnostics"]
        .as_array()
        .unwrap()
        .iter()
        .map(brief)
        .collect();
    run.exits((!found.is_empty()).into());
    found
}

const TYPO: [&str; 1] = ["resource-unknown-field:4"];
const NONE: [&str; 0] = [];
