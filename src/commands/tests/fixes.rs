//! Random faults in random spellings of a file, before and after `--fix`.

use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::{Config as ProptestConfig, RngSeed};

use super::examples::{crd, root, version};
use super::go::{CRD, TYPES, crd_file, go_file};
use crate::commands::lint::{LintRequest, lint};
use crate::config::Config;
use crate::fix::{FixRequest, check_and_fix};
use crdvet_base::failure::Failure;
use crdvet_base::source::Source;
use crdvet_check::finding::Outcome;
use crdvet_check::settings::Settings;
use crdvet_io::Unsaved;
use crdvet_yaml::{File, edit};

/// Files in memory lie under this folder, which is on no disk.
const FOLDER: &str = "/crdvet-test-of-fixes";

fn path_of(name: &str) -> PathBuf {
    Path::new(FOLDER).join(name)
}

fn lint_folder(folder: &Path, files: Unsaved) -> Result<Outcome, Failure> {
    let settings = Settings {
        conventions: true,
        ..Settings::default()
    };
    let request = LintRequest {
        paths: &[folder.to_owned()],
        ..LintRequest::default()
    };
    lint(Config::from(settings).into_project(files), &request)
}

/// Applies all fixes in memory. Returns the last outcome, and how many files changed.
fn fix(files: &mut Unsaved) -> (Outcome, usize) {
    let request = FixRequest {
        applies_unsafe: true,
        writes: false,
    };
    let (outcome, changed) = check_and_fix(request, files.clone(), &|files| {
        lint_folder(FOLDER.as_ref(), files)
    })
    .unwrap();
    assert_eq!(outcome.failures, []);
    for (name, file) in &changed {
        files.insert(name.as_ref(), file.after.clone());
    }
    (outcome, changed.len())
}

/// The byte order mark of an encoding, and a line end.
fn ways_to_save() -> impl Strategy<Value = (&'static [u8], &'static str)> {
    (
        select(vec![&b""[..], b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff"]),
        select(vec!["\n", "\r\n"]),
    )
}

fn saved(text: &str, (mark, line_end): (&[u8], &str)) -> Vec<u8> {
    edit::encode_like(mark, &text.replace('\n', line_end))
}

const WIDGET_SCHEMA: &str = "
type: object
properties:
  replicas: {type: integer}
  version: {type: string}
  mode: {type: string, enum: ['Off', 'a, b', Fast]}
  limits: {type: object, properties: {memory: {type: string}}}
  tags: {type: array, items: {type: string}, x-kubernetes-validations: [{rule: 'slef.all(x, x.contains(x))'}]}";

const WIDGET_FIELDS: [(&str, &str); 8] = [
    ("replica", "1"),
    ("Replicas", "2"),
    ("verison", "1.10"),
    ("mode", "\"a,  b\""),
    ("Mode", "\"Of\""),
    ("limts", "{\"memroy\": 64}"),
    ("tags", "[true, 0.5, \"é\"]"),
    ("größe", "1"),
];

fn widget(fields: &[(&str, &str)], layout: usize) -> String {
    let head = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: a}\n";
    let each = |write: fn(&str, &str) -> String| {
        fields
            .iter()
            .map(|(key, value)| write(key, value))
            .collect::<Vec<_>>()
    };
    match layout {
        0 => format!(
            "{head}spec:\n{}",
            each(|key, value| format!("     {key}: {value} # {key}\n")).concat()
        ),
        1 => format!(
            "{head}spec: {{{}}}",
            each(|key, value| format!("'{key}': {value}")).join(",")
        ),
        _ => format!(
            r#"{{"apiVersion":"example.com/v1","kind":"Widget","metadata":{{"name":"a"}},"spec":{{{}}}}}"#,
            each(|key, value| format!("\"{key}\":{value}")).join(",")
        ),
    }
}

const COMMENTS: [&str; 12] = [
    "// V:MaxLenght=5",
    "// V:maxItems:3",
    "// V:MaxLength=6",
    "// V:MaxLength=7",
    "// V:Pattern='^é$'",
    "// kubebuilder:validation:MinLength=1",
    "// +Optional",
    "// +required",
    "// +kubebuilder:printcolumn:name=A,type=string,JSONPath=`.a`",
    "/* +nullable */",
    "// Some prose.",
    "",
];

/// Comments above a declaration, and perhaps one after it.
fn commented(declaration: &'static str) -> impl Strategy<Value = String> {
    (
        prop::collection::vec(select(&COMMENTS[..]), 0..5),
        select(&COMMENTS[..]),
    )
        .prop_map(move |(above, after)| format!("{}\n{declaration} {after}\n", above.join("\n\t")))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, max_shrink_iters: 0, rng_seed: RngSeed::Fixed(24), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_fixed_manifest_parses_and_a_second_run_changes_nothing(
        fields in subsequence(&WIDGET_FIELDS[..], 1..=8).prop_shuffle(),
        layout in 0..3_usize,
        way in ways_to_save(),
    ) {
        let widgets = crd(serde_json::json!([version(root(WIDGET_SCHEMA))]));
        let crd_text = [serde_yaml::to_string(&widgets).unwrap(), format!("{widgets:#}"), widgets.to_string()];
        let mut files = Unsaved::default();
        files.insert(&path_of("crd.yaml"), saved(&crd_text[layout], way));
        files.insert(&path_of("widget.yaml"), saved(&widget(&fields, layout), way));
        let (outcome, _) = fix(&mut files);
        // A resource is checked only once its CRD has been fixed.
        prop_assert_eq!(outcome.counts.resources, 1, "{:#?}", outcome.diagnostics);
        for found in &outcome.diagnostics {
            prop_assert!(found.fix.is_none() && found.rule != "duplicate-key", "{found:#?}");
        }
        for name in ["crd.yaml", "widget.yaml"] {
            let bytes = files.bytes(&path_of(name), 1 << 20).unwrap();
            prop_assert!(bytes.starts_with(way.0));
            let file = File::parse(name, bytes);
            prop_assert!(file.errors.is_empty(), "{:?}", file.errors);
            prop_assert_eq!(file.text.matches(way.1).count(), file.text.matches('\n').count());
        }
        prop_assert_eq!(fix(&mut files).1, 0);
    }

    #[test]
    fn fixed_go_parses_and_a_second_run_changes_nothing(
        text in commented("A string 'json:\"a,omitempty\"'"),
        list in commented("B []string 'json:\"b\"'"),
        named in commented("C C 'json:\"c\"'"),
        named_type in commented("type C []string"),
        way in ways_to_save(),
    ) {
        let go = go_file(&format!("{text}{list}{named}}}\n{named_type}type D struct {{"));
        let mut files = Unsaved::default();
        files.insert(&path_of("go.mod"), b"module example.com/m".to_vec());
        files.insert(&path_of(TYPES), saved(&go, way));
        files.insert(&path_of(CRD), crd_file("v0.21.0", "").into());
        let (outcome, _) = fix(&mut files);
        // Go that does not parse would be a gap.
        prop_assert_eq!((outcome.counts.go_files, outcome.gaps), (1, Vec::new()));
        prop_assert_eq!(fix(&mut files).1, 0);
    }
}

#[test]
fn a_file_that_changes_during_the_check_is_not_written() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("crd.yaml");
    let text =
        serde_yaml::to_string(&crd(serde_json::json!([version(root("tpye: object"))]))).unwrap();
    std::fs::write(&path, &text).unwrap();
    let edited = format!("{text}# saved a moment later\n");
    let request = FixRequest {
        applies_unsafe: false,
        writes: true,
    };
    let (outcome, changed) = check_and_fix(request, Unsaved::default(), &|files| {
        let outcome = lint_folder(folder.path(), files);
        std::fs::write(&path, &edited).unwrap();
        outcome
    })
    .unwrap();
    assert!(
        changed.is_empty()
            && outcome.failures[0]
                .message
                .ends_with("changed while it was being checked")
    );
    assert_eq!(std::fs::read_to_string(&path).unwrap(), edited);
}
