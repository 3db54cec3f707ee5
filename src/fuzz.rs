//! What the targets in `fuzz/` run. Each takes any bytes, and must neither panic nor hang.

use std::io;
use std::sync::{Arc, LazyLock};

use clap::ValueEnum;

use crate::bundle::Range;
use crate::commands::{self, lint, test};
use crate::config::{Baseline, Settings};
use crate::engine::Engine;
use crate::export;
use crate::finding::{Families, Outcome};
use crate::gosource::{Focus, GoSource};
use crate::report::graph::GraphFormat;
use crate::report::{self, Format, Options};
use crate::rules::diff;
use crdvet_base::failure::Failure;
use crdvet_base::kube::KubeVersion;
use crdvet_base::semver::Version;
use crdvet_base::source::Memory;
use crdvet_cel::{self as cel, Declaration, Dialect, Program, Type, Value};
use crdvet_io::image;
use crdvet_kube::admit::cel::{Sites, convert};
use crdvet_kube::crd::Crd;
use crdvet_kube::schema::Schema;
use crdvet_yaml::{self as document, File};

/// The length chooses the release, so that a seed is an ordinary file.
fn release_for(bytes: &[u8]) -> KubeVersion {
    KubeVersion::v1(match bytes.len() % 7 {
        0..=2 => 34,
        3 => 36,
        4 => 30,
        5 => 25,
        _ => 21,
    })
}

/// A file of CRDs and resources: every rule, `diff` of neighbours, each export and each report.
pub fn document(bytes: &[u8]) {
    let settings = Settings {
        kube: Some(release_for(bytes).into()),
        builtin: true,
        ..Settings::default()
    };
    let source = Memory {
        files: &[("fuzz.yaml".to_owned(), bytes.to_vec())].into(),
        prefix: "",
    };
    let engine = Engine::new(&settings, lint::SUBJECTS);
    let mut outcome =
        lint::lint(&source, &["fuzz.yaml".into()], lint::Old::None, &engine).unwrap_or_default();
    let file = File::parse("fuzz.yaml", bytes);
    let crds: Vec<_> = file
        .documents
        .iter()
        .flat_map(|it| it.objects())
        .filter_map(Crd::read)
        .collect();
    for [old, new] in crds.array_windows() {
        let verdict = engine.assess(false, &[&file], |context, out| {
            diff::compare(old, new, false, context, out)
        });
        engine.report(verdict, &mut outcome);
    }
    for crd in &crds {
        for version in &crd.versions {
            export::Format::JsonSchema.render(crd, version);
            export::Format::TypeScript.render(crd, version);
        }
    }
    write_each_report(&outcome);
}

fn write_each_report(outcome: &Outcome) {
    for &format in Format::value_variants() {
        let options = Options {
            format,
            coloured: false,
            rule_help: |_| None,
        };
        assert!(report::write(outcome, options, &mut io::sink()).is_ok());
    }
}

/// Runs a command on files in memory.
fn run(
    files: &[(&str, &[u8])],
    settings: &Settings,
    subjects: &[Families],
    command: impl FnOnce(&Memory<'_>, &Engine<'_>) -> Result<Outcome, Failure>,
) {
    let files = files
        .iter()
        .map(|&(name, bytes)| (name.to_owned(), bytes.to_vec()))
        .collect();
    let outcome = command(
        &Memory {
            files: &files,
            prefix: "",
        },
        &Engine::new(settings, subjects),
    );
    write_each_report(&outcome.unwrap_or_else(Outcome::from));
}

/// What comes before and after the first line of `===`. With no such line, the first part is empty.
fn halves(bytes: &[u8]) -> (&[u8], &[u8]) {
    let split = memchr::memmem::find(bytes, b"\n===\n")
        .and_then(|at| bytes.get(..=at).zip(bytes.get(at + 5..)));
    split.unwrap_or((b"", bytes))
}

/// A catalog's file, after its `.indexignore`: every rule, and the graphs of its only package.
pub fn catalog(bytes: &[u8]) {
    let (ignore, blobs) = halves(bytes);
    let files = [
        ("catalog/.indexignore", ignore),
        ("catalog/a/catalog.yaml", blobs),
    ];
    run(
        &files,
        &Settings::default(),
        commands::catalog::SUBJECTS,
        |source, engine| {
            if let Ok((package, _)) = commands::catalog::graph(source, "catalog".as_ref(), None) {
                for &format in GraphFormat::value_variants() {
                    assert!(report::graph::write(&package, format, &mut io::sink()).is_ok());
                }
            }
            commands::catalog::validate(
                source,
                commands::catalog::Target::Paths(&["catalog".into()]),
                &[],
                engine,
            )
        },
    );
}

/// A test suite, after the CRDs that it runs against.
pub fn suite(bytes: &[u8]) {
    let (crds, suite) = halves(bytes);
    let settings = Settings {
        kube: Some(release_for(bytes).into()),
        ..Settings::default()
    };
    let request = test::Request {
        paths: vec!["a".into()],
        coverage: true,
        ..test::Request::default()
    };
    run(
        &[("a/crds.yaml", crds), ("a/suite.yaml", suite)],
        &settings,
        test::SUBJECTS,
        |source, engine| test::test(source, &request, engine),
    );
}

/// Built-in objects, after the old ones that they update.
pub fn builtin(bytes: &[u8]) {
    let (old, new) = halves(bytes);
    let settings = Settings {
        kube: Some(release_for(bytes).into()),
        builtin: true,
        ..Settings::default()
    };
    run(
        &[("old.yaml", old), ("new.yaml", new)],
        &settings,
        lint::SUBJECTS,
        |source, engine| {
            let paths = ["old.yaml".into()];
            let old = if old.is_empty() {
                lint::Old::None
            } else {
                lint::Old::Paths(&paths)
            };
            lint::lint(source, &["new.yaml".into()], old, engine)
        },
    );
}

/// A baseline: read, written again as text, and applied to a file with a finding.
pub fn baseline(bytes: &[u8]) {
    let read = |bytes: &[u8]| Baseline::of("baseline.json".into(), bytes.to_vec(), false);
    let Ok(baseline) = read(bytes) else { return };
    let again = read(Baseline::text(&baseline.entries).as_bytes());
    assert!(
        again.is_ok_and(|again| again.entries == baseline.entries),
        "it does not read back"
    );
    let settings = Settings {
        baseline: Some(baseline),
        builtin: true,
        ..Settings::default()
    };
    let file = b"{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {b: 1}}";
    run(
        &[("a.yaml", file)],
        &settings,
        lint::SUBJECTS,
        |source, engine| lint::lint(source, &["a.yaml".into()], lint::Old::None, engine),
    );
}

/// JSON, of which the quick reader must build what the YAML parser builds.
pub fn json(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    if let Some([quick, slow]) = document::json_both_ways(text.trim()) {
        assert_eq!(quick, slow);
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

/// An expression: parsed, checked, estimated and run.
pub fn cel(bytes: &[u8]) {
    static VARIABLE: LazyLock<Option<(Arc<Declaration>, Value)>> = LazyLock::new(|| {
        let file = File::parse("", SELF.as_bytes());
        let schema = Schema::read(&file.documents.first()?.root);
        let declaration = Sites::find(&schema, false, KubeVersion::DEFAULT)
            .list
            .pop()?
            .declaration
            .ok()?;
        Some((
            declaration,
            convert(&file.documents.last()?.root, &schema, false),
        ))
    });
    assert!(VARIABLE.is_some());
    let (Ok(source), Some((root, value))) = (str::from_utf8(bytes), &*VARIABLE) else {
        return;
    };
    let variables = ["self", "oldSelf"].map(|name| (name, root.ty.clone()));
    let dialect = Dialect::Kubernetes(release_for(bytes));
    let errors = Program::compile(source, dialect, &variables, &Type::Bool).map(|program| {
        program.estimate(root, &mut |declaration| declaration.max_size);
        program.evaluate(&[value.clone(), value.clone()], 100_000);
    });
    for error in errors
        .err()
        .into_iter()
        .chain(cel::compile_olm_constraint(source).err())
        .flatten()
    {
        assert!(
            source.get(error.span.range()).is_some(),
            "a message points outside the rule"
        );
    }
}

/// Has the names of the types in `testdata/operator`, which make a good seed.
const GO_CRD: &str = r#"
kind: CustomResourceDefinition
metadata: {annotations: {controller-gen.kubebuilder.io/version: v0}}
spec:
  group: example.com
  names: {kind: Gadget, shortNames: [gd, gdg]}
  versions:
  - name: v1
    additionalPrinterColumns: [{name: Replicas, type: integer, jsonPath: .spec.replicas}]
    schema:
      openAPIV3Schema:
        properties:
          spec:
            required: [mode]
            x-kubernetes-validations: [{rule: 'self.mode != "off" || self.replica == 0'}, {rule: has(self.a)}]
            properties:
              mode: {enum: ['on', 'off']}
              replicas: {allOf: [{maximum: 9}], default: {a: [1]}}
              ports: {x-kubernetes-list-map-keys: [name], items: {properties: {name: {pattern: abc}}}}
              zones: {additionalProperties: {}}
"#;

/// The Go file of an API package, into which each place of a CRD is traced.
pub fn go(bytes: &[u8]) {
    let files = [
        ("go.mod", &b"module example.com/operator"[..]),
        ("v1/a.go", bytes),
        ("a.yaml", GO_CRD.as_bytes()),
    ];
    let source = Memory {
        files: &files
            .map(|(name, bytes)| (name.to_owned(), bytes.to_vec()))
            .into(),
        prefix: "",
    };
    let (go, file) = (GoSource::new(&source, None), File::parse("a.yaml", GO_CRD));
    let mut pending: Vec<_> = file
        .documents
        .iter()
        .map(|document| &document.root)
        .collect();
    while let Some(way) = pending.pop().and_then(|node| file.locate(node.id())) {
        pending.extend(way.node().children());
        for focus in [Focus::Whole, Focus::Part(&(1..3)), Focus::Missing("type")] {
            let origin = go.origin(&file.name, &way, focus);
            assert!(
                origin.is_none_or(|it| it.text.get(it.range).is_some()),
                "a place is outside the Go file"
            );
        }
    }
}

/// An `olm.skipRange` on the first line, and versions to try on it on the others.
pub fn range(bytes: &[u8]) {
    let mut lines = str::from_utf8(bytes).unwrap_or_default().split('\n');
    let text = lines.next().unwrap_or_default();
    let remark = Range::parse(text).map_or_else(Some, |range| {
        for version in lines
            .flat_map(|line| [Version::parse(line), Version::parse_tolerant(line)])
            .flatten()
        {
            range.contains(&version);
        }
        range.surprise
    });
    assert!(
        remark.is_none_or(|remark| text.get(remark.span).is_some()),
        "a message points outside the range"
    );
}

/// A tar's checksums would turn away nearly every mutation.
fn with_checksums(bytes: &[u8]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for block in bytes
        .chunks_exact_mut(512)
        .filter(|block| block.get(257..262) == Some(b"ustar"))
    {
        let mut header = tar::Header::from_byte_slice(block).clone();
        header.set_cksum();
        block.copy_from_slice(header.as_bytes());
    }
    bytes
}

/// A layer: a tar, plain or compressed.
pub fn layer(bytes: &[u8]) {
    for path in image::layer_files(&with_checksums(bytes))
        .unwrap_or_default()
        .keys()
    {
        assert!(
            path.split('/').all(|part| !matches!(part, "" | "." | "..")),
            "`{path}` leaves the image"
        );
    }
}

/// Resources, then a line `===` and a JSON Schema for all of them. Or an archive or chart template of their CRDs.
pub fn reference(bytes: &[u8]) {
    const RESOURCE: &[u8] =
        b"{apiVersion: a.b/v1, kind: A, metadata: {name: a}, spec: {a: [1, b, {c: null}]}}";
    let (resources, reference) = halves(bytes);
    let resources = if resources.is_empty() {
        RESOURCE
    } else {
        resources
    };
    let files = [
        ("fuzz.yaml", resources.to_vec()),
        ("schemas/all.json", reference.to_vec()),
        ("chart.tgz", with_checksums(reference)),
        ("chart/Chart.yaml", Vec::new()),
        ("chart/templates/crd.yaml", reference.to_vec()),
    ];
    let source = Memory {
        files: &files.map(|(name, bytes)| (name.to_owned(), bytes)).into(),
        prefix: "",
    };
    for settings in [
        Settings {
            schema_locations: vec!["schemas/all.json".into()],
            ..Settings::default()
        },
        Settings {
            crds: vec!["chart.tgz".into(), "chart".into()],
            allow_variables: true,
            ..Settings::default()
        },
    ] {
        let engine = Engine::new(&settings, lint::SUBJECTS);
        let outcome = lint::lint(&source, &["fuzz.yaml".into()], lint::Old::None, &engine)
            .unwrap_or_default();
        let options = Options {
            format: Format::default(),
            coloured: false,
            rule_help: |_| None,
        };
        assert!(report::write(&outcome, options, &mut io::sink()).is_ok());
    }
}

#[cfg(test)]
mod tests {
    use crate::commands::tests::replay::cases;

    #[test]
    fn each_target_accepts_its_seeds() {
        for case in ["crd-v1", "yaml", "cel-eval"]
            .map(cases)
            .iter()
            .flatten()
            .step_by(20)
        {
            let text = |key: &str| case[key].as_str().unwrap_or_default();
            super::document(format!("{}\n---\n{}", text("crd"), text("text")).as_bytes());
        }
        super::cel(b"self.lo.all(x, x.m.matches(self.s))");
        let types = include_str!("../testdata/operator/api/v1/gadget_types.go");
        let types = format!("// +groupName=example.com\n{types}");
        (0..=types.len())
            .step_by(100)
            .for_each(|end| super::go(&types.as_bytes()[..types.len() - end]));
        super::range(b">=1.0.0 <2.x\n1.2.3");
        super::layer(&[0; 1024]);
        let read = |path| std::fs::read(format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let suite = [
            "testdata/suites/volumes.crd.yaml",
            "testdata/suites/volumes.suite.yaml",
        ]
        .map(read);
        super::suite(&suite.join(&b"===\n"[..]));
        super::catalog(&read("testdata/catalog/two-heads/lamp/catalog.yaml"));
        super::baseline(&read("testdata/baseline/1.json"));
        super::json(&read("testdata/baseline/1.json"));
        let map = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, immutable: true";
        super::builtin(format!("{map}}}\n===\n{map}, data: {{a: b}} }}").as_bytes());
        assert_eq!(super::halves(b"a\n===\nb"), (&b"a\n"[..], &b"b"[..]));
        super::reference(br##"{"properties": {"spec": {"$ref": "#/properties/spec"}}}"##);
        super::reference(&read("fuzz/seeds/reference-schema.txt"));
        super::reference(&read("fuzz/seeds/reference-template.txt"));
    }
}
