//! The targets that run a whole command on files in memory, and write its outcome in each format.

use std::io;
use std::path::PathBuf;

use clap::ValueEnum;

use super::{in_memory, release_for, with_checksums};
use crdvet::commands::Old;
use crdvet::commands::catalog::{CatalogTarget, find_package, validate};
use crdvet::commands::check::{CheckRequest, check};
use crdvet::commands::diff::{Sides, diff};
use crdvet::commands::lint::{LintRequest, lint};
use crdvet::commands::test::{TestRequest, test};
use crdvet::config::{self, Config};
use crdvet::export;
use crdvet::report::graph::GraphFormat;
use crdvet::report::{self, Format, Options};
use crdvet_base::build::{BuildReply, BuildRequest, Builder};
use crdvet_base::failure::Failure;
use crdvet_check::Project;
use crdvet_check::finding::Outcome;
use crdvet_check::settings::{Baseline, Settings};
use crdvet_kube::crd::Crd;
use crdvet_yaml::{Content, File};

fn project(files: &[(&str, &[u8])], settings: Settings) -> Project {
    Config::from(settings).into_project(in_memory(files))
}

fn settings_for(bytes: &[u8]) -> Settings {
    Settings {
        kube: Some(release_for(bytes).into()),
        builtin: true,
        ..Settings::default()
    }
}

fn write_each_report(result: Result<Outcome, Failure>) {
    let outcome = result.unwrap_or_else(Outcome::from);
    for &format in Format::value_variants() {
        let options = Options {
            format,
            coloured: false,
            rule_help: |_| None,
        };
        assert!(report::write(&outcome, options, &mut io::sink()).is_ok());
    }
}

fn lint_file(project: Project, path: &str, old: Old<'_>) {
    let request = LintRequest {
        paths: &[path.into()],
        old,
        ..LintRequest::default()
    };
    write_each_report(lint(project, &request));
}

/// Checks a Go file against its CRD. Each fix must be one that can be applied.
pub fn go_types(bytes: &[u8], crd: &str) {
    let files = [
        ("go.mod", &b"module example.com/operator"[..]),
        ("v1/a.go", bytes),
        ("a.yaml", crd.as_bytes()),
    ];
    let settings = Settings {
        conventions: true,
        ..Settings::default()
    };
    let request = LintRequest {
        paths: &["a.yaml".into()],
        ..LintRequest::default()
    };
    let outcome = lint(project(&files, settings), &request).unwrap_or_else(Outcome::from);
    let text = Content::decode(bytes.to_vec(), usize::MAX);
    for fix in outcome
        .diagnostics
        .iter()
        .filter_map(|found| found.fix.as_ref())
    {
        let mut ranges: Vec<_> = fix.edits.iter().map(|edit| edit.range.clone()).collect();
        ranges.sort_by_key(|range| (range.start, range.end));
        assert!(ranges.iter().all(|range| text.get(range.clone()).is_some()));
        assert!(
            ranges
                .array_windows()
                .all(|[one, next]| one.end <= next.start),
            "edits overlap"
        );
    }
    write_each_report(Ok(outcome));
}

/// Splits the input at its first line of `===`. With no such line, the first part is empty.
pub fn halves(bytes: &[u8]) -> (&[u8], &[u8]) {
    const SEPARATOR: &[u8] = b"\n===\n";
    let Some(start) = bytes
        .windows(SEPARATOR.len())
        .position(|window| window == SEPARATOR)
    else {
        return (b"", bytes);
    };
    let (first, rest) = bytes.split_at(start + 1);
    (first, rest.split_at(SEPARATOR.len() - 1).1)
}

/// Lints a file of CRDs and resources, compares each CRD with the next, and exports each.
pub fn document(bytes: &[u8]) {
    lint_file(
        project(&[("fuzz.yaml", bytes)], settings_for(bytes)),
        "fuzz.yaml",
        Old::None,
    );

    let file = File::parse("fuzz.yaml", bytes);
    let objects = file
        .documents
        .iter()
        .flat_map(|document| document.objects());
    let crds: Vec<_> = objects.filter_map(Crd::read).collect();
    for [old, new] in crds.array_windows() {
        let old = old.root.to_string();
        let new = new.root.to_string();
        let project = project(
            &[("old.json", old.as_bytes()), ("new.json", new.as_bytes())],
            settings_for(bytes),
        );
        let sides = Sides::Named {
            old: "old.json".as_ref(),
            new: "new.json".as_ref(),
        };
        write_each_report(diff(project, sides, &[]));
    }
    for crd in &crds {
        for version in &crd.versions {
            export::Format::JsonSchema.render(crd, version);
            export::Format::TypeScript.render(crd, version);
        }
    }
}

/// Validates a catalog's file, which follows its `.indexignore`, and draws the graphs of its only
/// package.
pub fn catalog(bytes: &[u8]) {
    let (ignore, blobs) = halves(bytes);
    let files = [
        ("catalog/.indexignore", ignore),
        ("catalog/a/catalog.yaml", blobs),
    ];
    let project = project(&files, Settings::default());
    // Only a file that is named can be drawn as a template.
    if let Ok(found) = find_package(&**project.source(), "catalog/a/catalog.yaml".as_ref(), None) {
        for &format in GraphFormat::value_variants() {
            assert!(report::graph::write(&found.package, format, &mut io::sink()).is_ok());
        }
    }
    write_each_report(validate(
        project,
        CatalogTarget::Paths(&["catalog".into()]),
        &[],
        false,
    ));
}

/// Runs a test suite, which follows the CRDs that it tests.
pub fn suite(bytes: &[u8]) {
    let (crds, suite) = halves(bytes);
    let project = project(
        &[("a/crds.yaml", crds), ("a/suite.yaml", suite)],
        settings_for(bytes),
    );
    let request = TestRequest {
        paths: vec!["a".into()],
        coverage: true,
        ..TestRequest::default()
    };
    write_each_report(test(project, &request));
}

/// Lints built-in objects, which follow the old ones that they update.
pub fn builtin(bytes: &[u8]) {
    let (old, new) = halves(bytes);
    let project = project(&[("old.yaml", old), ("new.yaml", new)], settings_for(bytes));
    let old_paths = [PathBuf::from("old.yaml")];
    lint_file(
        project,
        "new.yaml",
        if old.is_empty() {
            Old::None
        } else {
            Old::Paths(&old_paths)
        },
    );
}

/// Applies admission policies to the objects that follow them, and lints the policies too.
pub fn policies(bytes: &[u8]) {
    let (policies, objects) = halves(bytes);
    let files = [("a/policies.yaml", policies), ("a/objects.yaml", objects)];
    let settings = Settings {
        policies: vec!["a/policies.yaml".into()],
        ..settings_for(bytes)
    };
    lint_file(project(&files, settings), "a", Old::None);
}

/// Checks a pull request to a repository of operators. The input has the files in `SUBMITTED`, with a
/// line of `===` after each.
pub fn submission(bytes: &[u8]) {
    const SUBMITTED: [&str; 5] = [
        "config.yaml",
        "operators/widget/ci.yaml",
        "operators/widget/1.1.0/release-config.yaml",
        "operators/widget/1.1.0/metadata/annotations.yaml",
        "operators/widget/1.1.0/manifests/widget.clusterserviceversion.yaml",
    ];
    let files = named_parts(&SUBMITTED, bytes);
    let request = CheckRequest {
        paths: &[
            "operators/widget/1.1.0".into(),
            "operators/widget/ci.yaml".into(),
        ],
        ..CheckRequest::default()
    };
    write_each_report(check(
        project(&files, settings_for(bytes)),
        &request,
        &|_| {},
    ));
}

/// Gives each name the next part of the input, up to a line of `===`.
fn named_parts<'b>(names: &[&'static str], bytes: &'b [u8]) -> Vec<(&'static str, &'b [u8])> {
    let mut files = Vec::new();
    let mut rest = bytes;
    for &name in names {
        let (part, after) = halves(rest);
        files.push((name, part));
        rest = after;
    }
    files
}

/// Reads a baseline, writes it again, and applies it to a file with a finding.
pub fn baseline(bytes: &[u8]) {
    const FILE: &[u8] = b"{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {b: 1}}";
    let Ok(entries) = config::baseline::parse(bytes.to_vec(), "baseline.json") else {
        return;
    };
    let again = config::baseline::parse(
        config::baseline::to_text(&entries).into_bytes(),
        "baseline.json",
    );
    assert!(
        again.is_ok_and(|again| again == entries),
        "it does not read back"
    );
    let settings = Settings {
        baseline: Some(Baseline::new("baseline.json".into(), entries)),
        builtin: true,
        ..Settings::default()
    };
    lint_file(project(&[("a.yaml", FILE)], settings), "a.yaml", Old::None);
}

/// Lints resources against what follows them, which is tried as a JSON Schema, an archive and a
/// chart's template.
pub fn reference(bytes: &[u8]) {
    const RESOURCE: &[u8] =
        b"{apiVersion: a.b/v1, kind: A, metadata: {name: a}, spec: {a: [1, b, {c: null}]}}";
    let (resources, reference) = halves(bytes);
    let archive = with_checksums(reference);
    let files = [
        (
            "fuzz.yaml",
            if resources.is_empty() {
                RESOURCE
            } else {
                resources
            },
        ),
        ("schemas/all.json", reference),
        ("chart.tgz", &archive),
        ("chart/Chart.yaml", b""),
        ("chart/templates/crd.yaml", reference),
    ];
    let with_schema = Settings {
        schema_locations: vec!["schemas/all.json".into()],
        ..Settings::default()
    };
    let with_charts = Settings {
        crds: vec!["chart.tgz".into(), "chart".into()],
        allow_variables: true,
        ..Settings::default()
    };
    for settings in [with_schema, with_charts] {
        lint_file(project(&files, settings), "fuzz.yaml", Old::None);
    }
}

/// Gives each build the answer that the fuzzer chose.
struct RecordedTool<'r> {
    stdout: &'r [u8],
    stderr: &'r [u8],
}

impl Builder for RecordedTool<'_> {
    fn build(&self, _: &BuildRequest<'_>) -> Result<BuildReply, Failure> {
        if self.stderr.is_empty() {
            return Ok(BuildReply::Built(self.stdout.to_vec()));
        }
        Ok(BuildReply::Rejected {
            stdout: self.stdout.to_vec(),
            stderr: String::from_utf8_lossy(self.stderr).into_owned(),
        })
    }
}

/// Checks and lints an overlay and a chart. The input has the tool's two streams and then the files,
/// with a line of `===` after each.
pub fn builds(bytes: &[u8]) {
    const NAMES: [&str; 9] = [
        "stdout",
        "stderr",
        "prod/kustomization.yaml",
        "prod/patch.yaml",
        "base/web.yaml",
        "chart/templates/web.yaml",
        "chart/templates/_helpers.tpl",
        "chart/values.yaml",
        "chart/values.schema.json",
    ];
    let mut files = named_parts(&NAMES, bytes);
    let [(_, stdout), (_, stderr), ..] = files[..] else {
        return;
    };
    files.push(("base/kustomization.yaml", b"resources: [web.yaml]"));
    files.push(("chart/Chart.yaml", b"name: web"));

    let tool = RecordedTool {
        stdout,
        stderr: stderr.trim_ascii(),
    };
    let request = CheckRequest {
        paths: &[".".into()],
        builder: Some(&tool),
        ..CheckRequest::default()
    };
    write_each_report(check(
        project(&files, settings_for(bytes)),
        &request,
        &|_| {},
    ));
    lint_file(project(&files, settings_for(bytes)), ".", Old::None);
}
