//! The targets that call one parser, and what reads its result.

use std::sync::{Arc, LazyLock};

use super::{in_memory, release_for, with_checksums};
use crdvet_base::kube::KubeVersion;
use crdvet_base::semver::Version;
use crdvet_cel::{Declaration, Dialect, Program, Type, Value, compile_olm_constraint};
use crdvet_check::bundle::Range;
use crdvet_check::gosource::{Focus, GoSource};
use crdvet_io::image;
use crdvet_kube::admit::cel::{Sites, convert};
use crdvet_kube::schema::Schema;
use crdvet_yaml::{File, json_both_ways};

/// The JSON reader must build the same tree as the YAML parser.
pub fn json(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    if let Some([by_json_reader, by_yaml_parser]) = json_both_ways(text.trim()) {
        assert_eq!(by_json_reader, by_yaml_parser);
    }
}

/// A schema for `self`, then a value of it. The names are those that the recorded rules use.
const SELF: &str = "
type: object
x-kubernetes-validations: [{rule: 'true'}]
properties:
  s: &s {type: string, maxLength: 37}
  i: &i {type: integer}
  d: {type: number}
  b: {type: boolean}
  by: {type: string, format: byte}
  dur: {type: string, format: duration}
  ts: {type: string, format: date-time}
  ios: {x-kubernetes-int-or-string: true}
  ls: &ls {type: array, items: *s, maxItems: 7}
  li: {type: array, items: *i}
  set: {type: array, items: *s, x-kubernetes-list-type: set}
  ms: {type: object, additionalProperties: *s}
  o: &o {type: object, properties: {m: *s, i: *i, tags: *ls}}
  lo: {type: array, items: *o, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [m]}
  absent: *s
---
{s: héllo, i: 3, d: 1.5, b: true, by: AAE=, dur: 1h, ts: '2024-02-29T12:00:00Z', ios: 5%, ls: [a, ''],
 li: [1, -9223372036854775808], set: [b, a], ms: {a: b}, o: {m: a, tags: []}, lo: [{m: a, i: 1}, {m: b}]}
";

fn read_self() -> Option<(Arc<Declaration>, Value)> {
    let file = File::parse("", SELF.as_bytes());
    let schema = Schema::read(&file.documents.first()?.root);
    let site = Sites::find(&schema, false, KubeVersion::DEFAULT)
        .list
        .pop()?;
    let value = convert(&file.documents.last()?.root, &schema, false);
    Some((site.declaration.ok()?, value))
}

/// Parses, checks, estimates and runs an expression.
pub fn cel(bytes: &[u8]) {
    static VARIABLE: LazyLock<Option<(Arc<Declaration>, Value)>> = LazyLock::new(read_self);
    assert!(VARIABLE.is_some());
    let (Ok(source), Some((root, value))) = (str::from_utf8(bytes), &*VARIABLE) else {
        return;
    };
    let variables = ["self", "oldSelf"].map(|name| (name, root.ty.clone()));
    let dialect = Dialect::Kubernetes(release_for(bytes));
    let mut errors = compile_olm_constraint(source).err().unwrap_or_default();
    match Program::compile(source, dialect, &variables, &Type::Bool) {
        Ok(program) => {
            program.estimate(root, &mut |declaration| declaration.max_size);
            program.evaluate(&[value.clone(), value.clone()], 100_000);
        }
        Err(more) => errors.extend(more),
    }
    for error in errors {
        assert!(
            source.get(error.span.range()).is_some(),
            "a message points outside the rule"
        );
    }
}

/// This has the names of the types in `testdata/operator`, which make a good seed.
const GO_CRD: &str = r#"
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {annotations: {controller-gen.kubebuilder.io/version: v0.21.0}}
spec:
  group: example.com
  names: {kind: Gadget, shortNames: [gd, gdg]}
  versions:
  - name: v1
    served: true
    additionalPrinterColumns: [{name: Replicas, type: integer, jsonPath: .spec.replicas}]
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            required: [mode]
            x-kubernetes-validations: [{rule: 'self.mode != "off" || self.replica == 0'}, {rule: has(self.a)}]
            properties:
              mode: {enum: ['on', 'off']}
              replicas: {allOf: [{maximum: 9}], default: {a: [1]}}
              ports: {x-kubernetes-list-map-keys: [name], items: {properties: {name: {pattern: abc}}}}
              zones: {additionalProperties: {}}
"#;

/// Checks the Go file of an API package, and traces each place of a CRD into it.
pub fn go(bytes: &[u8]) {
    super::commands::go_types(bytes, GO_CRD);
    let source = in_memory(&[
        ("go.mod", b"module example.com/operator"),
        ("v1/a.go", bytes),
        ("a.yaml", GO_CRD.as_bytes()),
    ]);
    let go_source = GoSource::new(Arc::new(source), None);
    let file = File::parse("a.yaml", GO_CRD);
    let mut pending: Vec<_> = file
        .documents
        .iter()
        .map(|document| &document.root)
        .collect();
    while let Some(node) = pending.pop()
        && let Some(path) = file.locate(node.id())
    {
        pending.extend(node.children());
        for focus in [Focus::Whole, Focus::Part(&(1..3)), Focus::Missing("type")] {
            if let Some(origin) = go_source.origin(&file.name, &path, focus) {
                assert!(
                    origin.text.get(origin.range).is_some(),
                    "a place is outside the Go file"
                );
            }
        }
    }
}

/// Reads an `olm.skipRange` from the first line, and tries the versions of the other lines on it.
pub fn range(bytes: &[u8]) {
    let mut lines = str::from_utf8(bytes).unwrap_or_default().split('\n');
    let text = lines.next().unwrap_or_default();
    let remark = match Range::parse(text) {
        Ok(range) => {
            for line in lines {
                for version in [Version::parse(line), Version::parse_tolerant(line)]
                    .into_iter()
                    .flatten()
                {
                    range.contains(&version);
                }
            }
            range.surprise
        }
        Err(remark) => Some(remark),
    };
    if let Some(remark) = remark {
        assert!(
            text.get(remark.span).is_some(),
            "a message points outside the range"
        );
    }
}

/// Unpacks an image's layer: a tar, plain or compressed.
pub fn layer(bytes: &[u8]) {
    let files = image::layer_files(&with_checksums(bytes)).unwrap_or_default();
    for path in files.keys() {
        let stays_inside = path.split('/').all(|part| !matches!(part, "" | "." | ".."));
        assert!(stays_inside, "`{path}` leaves the image");
    }
}
