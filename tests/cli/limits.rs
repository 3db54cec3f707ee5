//! Input at and past each limit, and surroundings that fail.
#![cfg(target_os = "linux")]

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::process::{self, Stdio};
use std::time::Duration;

use assert_cmd::Command;

use crate::support::{BROKEN_CRD, CRD, Run, Scratch};

const CRDVET: &str = env!("CARGO_BIN_EXE_crdvet");

/// Runs a line of shell in which `$0` is crdvet, with 512 MB of address space. A hang fails the
/// test.
fn shell(scratch: &Scratch, line: &str) -> Run {
    let mut command = Command::new("sh");
    command
        .current_dir(scratch.path())
        .timeout(Duration::from_secs(120));
    Run::of(command.args(["-c", &format!("ulimit -v 500000; {line}"), CRDVET]))
}

fn lint(text: &str) -> Run {
    shell(
        &Scratch::new(&[("a.yaml", text)]),
        "$0 lint a.yaml --output short",
    )
}

#[track_caller]
fn assert_says(run: &Run, status: i32, words: &str) {
    let transcript = run.transcript();
    let start = &transcript[..transcript.floor_char_boundary(2000)];
    assert!(
        run.status == status && transcript.contains(words),
        "status {}: {start}",
        run.status
    );
}

/// The first run ends with `status` and names no limit. The second is rejected in these words.
#[track_caller]
fn assert_limit([within, past]: [Run; 2], status: i32, words: &str) {
    assert_says(&within, status, "");
    assert!(!within.transcript().contains("the limit of"));
    assert_says(&past, 1, words);
}

/// A CRD with this schema for `spec`, and a resource with that `spec`.
fn widget(schema: &str, spec: &str) -> String {
    let (head, _) = CRD.split_once("          spec:\n").unwrap();
    format!(
        "{head}          spec: {schema}\n---\napiVersion: example.com/v1\nkind: Widget\nmetadata: {{name: a}}\nspec: {spec}\n"
    )
}

const OPEN: &str = "{x-kubernetes-preserve-unknown-fields: true}";

#[test]
fn the_size_of_a_file() {
    let scratch = Scratch::new(&[("crd.yaml", CRD)]);
    let sized = |start: &str, more: u64| {
        scratch.write("a.yaml", start);
        let file = File::options()
            .write(true)
            .open(scratch.path().join("a.yaml"))
            .unwrap();
        file.set_len((256 << 20) + more).unwrap();
    };
    sized("", 0);
    assert_says(&scratch.run("lint a.yaml"), 1, "the file is binary");
    sized(CRD, 1);
    assert_says(&scratch.run("lint ."), 1, "the limit of 256 MiB");
}

#[test]
fn the_size_of_a_document() {
    assert_says(
        &lint(&format!("{CRD}---\na: {}", "b".repeat(32 << 20))),
        1,
        "the document is larger than the limit of 32 MiB",
    );
}

#[test]
fn a_list_past_the_size_of_a_document_is_read_item_by_item() {
    let padding = "x".repeat(100_000);
    let item = |size: &str| {
        format!(
            "- apiVersion: example.com/v1\n  kind: Widget\n  metadata: {{name: a}}\n  spec: {size}\n  # {padding}\n"
        )
    };
    let list = format!(
        "apiVersion: v1\nitems:\n{}{}kind: List\n",
        item("1").repeat(340),
        item("one")
    );
    let scratch = Scratch::new(&[("crd.yaml", &widget("{type: integer}", "1"))]);
    let report = scratch.pipe(&list, "lint crd.yaml - -o json").json();
    let found = report["diagnostics"].as_array().unwrap();
    let in_list: Vec<_> = found
        .iter()
        .filter(|finding| finding["file"] == "<stdin>")
        .collect();
    assert_eq!(in_list.len(), 1, "{found:?}");
    assert_eq!(in_list[0]["pointer"], "/items/340/spec");
    assert_eq!(in_list[0]["line"], 2 + 340 * 5 + 4);
}

#[test]
fn a_catalog_past_the_size_of_a_file_is_read_in_pieces() {
    // Each note fills a piece, so the last blob is the first line of a piece of its own.
    let note = format!(
        "{{\"schema\": \"example.com/note\", \"text\": \"{}\"}}\n",
        "x".repeat(4 << 20)
    );
    let catalog = note.repeat(64)
        + r#"{"schema": "olm.channel", "package": "lamp", "name": "stable", "entries": [{"name": "a"}]}"#;
    let scratch = Scratch::new(&[("index.json", &catalog)]);
    let report = scratch.run("catalog validate index.json -o json").json();
    let found = &report["diagnostics"][0];
    assert_eq!(
        (&found["line"], &found["document"]),
        (&65.into(), &64.into()),
        "{found}"
    );
    assert_says(
        &scratch.pipe(&catalog, "catalog validate -"),
        1,
        r#""package": "lamp""#,
    );
}

#[test]
fn findings_of_a_whole_run() {
    // No file is past the limit on its own.
    let field = "k".repeat(8000);
    let text = widget(
        "{type: object, additionalProperties: {type: array, items: {type: string}}}",
        &format!("{{? {field}: [{}]}}", "1,".repeat(2200)),
    );
    let report = Scratch::new(&[("a.yaml", &text), ("b.yaml", &text)])
        .run("lint . -o json")
        .json();
    let found = report["diagnostics"].as_array().unwrap();
    assert_eq!(
        (found.len(), &found[0]["rule"], &found[19]["file"]),
        (20, &"input-limit".into(), &"a.yaml".into())
    );
    assert_eq!(report["summary"]["errors"], 4401);
}

#[test]
fn the_size_of_the_configuration() {
    let [within, past] = [0, 1].map(|more| {
        let comment = "#".repeat((1 << 20) + more);
        Scratch::new(&[("a.yaml", CRD), ("crdvet.toml", &comment)]).run("lint a.yaml")
    });
    assert_says(&within, 0, "passed");
    assert_says(&past, 2, "the limit of 1 MiB");
}

#[test]
fn documents() {
    let runs = [999_999, 1_000_000].map(|count| lint(&(CRD.to_owned() + &"---\n".repeat(count))));
    assert_limit(runs, 0, "the limit of 1,000,000 documents");
}

#[test]
fn nesting() {
    let runs =
        [200, 201].map(|depth| lint(&widget(OPEN, &("[".repeat(depth) + &"]".repeat(depth)))));
    assert_limit(runs, 0, "the limit of 200 levels");
}

#[test]
fn aliases() {
    // The anchor weighs 1,000 values, and counts once itself.
    let copies = |count| format!("[&a {}{}]", "x".repeat(999 * 64), ", *a".repeat(count));
    let runs = [999, 1000].map(|count| lint(&format!("{CRD}---\n{}", copies(count))));
    assert_limit(runs, 0, "the limit of 1000000 values");
    let broken = format!("---\n{}]\n", copies(600));
    assert_says(&lint(&broken.repeat(2)), 1, "the limit of 1000000 values");
}

#[test]
fn the_values_of_a_bundle() {
    let scratch = Scratch::new(&[]);
    scratch.copy("bundle", "bundle");
    let [within, past] = [990, 999].map(|count| {
        let text = format!("[&a {}{}]", "x".repeat(999 * 64), ", *a".repeat(count));
        for name in ["a", "b"] {
            scratch.write(&format!("bundle/manifests/{name}.yaml"), &text);
        }
        shell(&scratch, "$0 bundle validate bundle")
    });
    assert_says(&within, 1, "checked 1 bundle");
    assert_says(
        &past,
        2,
        "`bundle` holds more than the limit of 2,000,000 values",
    );
}

#[test]
fn the_keys_that_lead_to_a_value() {
    let spec = |bytes: usize| format!("{{? {}: 1}}", "k".repeat(bytes - "spec".len()));
    assert_limit(
        [8192, 8193].map(|bytes| lint(&widget(OPEN, &spec(bytes)))),
        0,
        "the limit of 8 KiB",
    );
}

#[test]
fn findings() {
    let key = "k".repeat(8000);
    let in_resource = |count| {
        let schema = "{type: object, additionalProperties: {type: array, items: {type: string}}}";
        widget(schema, &format!("{{? {key}: [{}]}}", "1,".repeat(count)))
    };
    let in_crd = |count| {
        let fields: String = (0..count).map(|index| format!("p{index}: {{}},")).collect();
        widget(
            &format!(
                "{{type: object, properties: {{? {key}: {{type: object, properties: {{{fields}}}}}}}}}"
            ),
            "{}",
        )
    };
    for runs in [[100, 4300].map(in_resource), [100, 4300].map(in_crd)]
        .map(|texts| texts.map(|text| lint(&text)))
    {
        assert!(runs[0].stdout.lines().count() == 100 && runs[1].stdout.lines().count() <= 21);
        assert_limit(
            runs,
            1,
            "more findings than the limit of 100,000, or of 32 MiB",
        );
    }
}

#[test]
fn faulty_fields() {
    let runs = [11_000, 12_000].map(|count| {
        let field = format!(
            "{{type: string, maxLenght: 1, enum: [{}]}}",
            "a,".repeat(count)
        );
        lint(&widget(
            &format!(
                "{{type: object, properties: {{? {}: {field}}}}}",
                "k".repeat(8000)
            ),
            "{}",
        ))
    });
    assert!(
        runs.iter()
            .all(|run| run.stdout.contains("`maxLenght` is an unknown field"))
    );
    assert_limit(runs, 1, "the limit of 96 MiB");
}

#[test]
fn what_defaults_add() {
    let field = format!("{{type: string, default: {}}}", "x".repeat(999 * 64));
    let schema = format!("{{type: array, items: {{type: object, properties: {{a: {field}}}}}}}");
    let runs =
        [1000, 1001].map(|count| lint(&widget(&schema, &format!("[{}]", "{},".repeat(count)))));
    assert_limit(runs, 0, "the limit of 1,000,000 values from defaults");
}

fn lint_pattern(pattern: &str, text: &str) -> Run {
    lint(&widget(
        &format!("{{type: string, pattern: '{pattern}'}}"),
        text,
    ))
}

#[test]
fn the_length_of_a_pattern() {
    let runs =
        [0, 1].map(|more| lint_pattern(&format!("[{}]", "a".repeat((32 << 10) - 2 + more)), "b"));
    assert_says(&runs[0], 1, "does not match");
    assert_limit(
        runs,
        1,
        "error[input-limit]: `spec` cannot be validated against its pattern: it is longer than the limit of 32 KiB",
    );
    // The server accepts the CRD, and crdvet need not compile a pattern to tell.
    assert_says(&lint_pattern(&"a".repeat(40_000), "null"), 0, "");
}

#[test]
fn the_compiled_size_of_a_pattern() {
    let runs = [r"\pL{30}".to_owned(), "[ab]{1000}".repeat(3000)]
        .map(|pattern| lint_pattern(&pattern, "b"));
    assert_says(&runs[0], 1, "does not match");
    assert_limit(runs, 1, "compiles to more than the limit of 32 MiB");
}

#[test]
fn a_pattern_applies_as_deep_as_go_takes_it() {
    let runs = [1000, 1001]
        .map(|depth| lint_pattern(&format!("{}a{}", "(".repeat(depth), ")".repeat(depth)), "b"));
    assert_says(&runs[0], 1, "does not match");
    assert_says(&runs[1], 1, "nest more than 1000 deep");
}

#[test]
fn the_size_of_exports() {
    let [within, past] = [2, 129].map(|count| {
        let versions: String =
            (2..=count).map(|index| format!(", {{name: v{index}, served: true}}")).collect();
        let text = format!(
            "{{apiVersion: apiextensions.k8s.io/v1beta1, kind: CustomResourceDefinition, \
             metadata: {{name: ws.example.com}}, spec: {{group: example.com, names: {{plural: ws, kind: W}}, \
             versions: [{{name: v1, served: true, storage: true}}{versions}], \
             validation: {{openAPIV3Schema: {{type: object, description: {}}}}}}}}}",
            "x".repeat(1 << 20)
        );
        shell(&Scratch::new(&[("a.yaml", &text)]), "$0 export json-schema a.yaml --out out")
    });
    assert_says(&within, 0, "passed");
    assert_says(&past, 2, "the limit of 128 MiB");
}

#[test]
fn a_loop_of_links() {
    let scratch = Scratch::new(&[("crds/a.yaml", CRD)]);
    scratch.copy("bundle", "bundle");
    for (target, link) in [
        ("..", "crds/up"),
        ("b.yaml", "crds/b.yaml"),
        ("b.yaml", "bundle/manifests/b.yaml"),
    ] {
        symlink(target, scratch.path().join(link)).unwrap();
    }
    assert_says(&shell(&scratch, "$0 lint crds"), 0, "1 CRD in 1 file");
    assert_says(
        &shell(&scratch, "$0 lint crds/b.yaml"),
        2,
        "cannot read `crds/b.yaml`",
    );
    assert_says(
        &shell(&scratch, "$0 bundle validate bundle"),
        2,
        "cannot read `bundle/manifests/b.yaml`",
    );
}

#[test]
fn a_named_pipe() {
    let scratch = Scratch::new(&[("crds/a.yaml", CRD)]);
    scratch.copy("bundle", "bundle");
    assert_says(
        &shell(
            &scratch,
            "mkfifo crds/b.yaml bundle/manifests/b.yaml; $0 lint crds",
        ),
        0,
        "1 CRD in 1 file",
    );
    assert_says(
        &shell(&scratch, "$0 lint crds/b.yaml"),
        2,
        "a pipe that nothing opened for writing",
    );
    assert_says(
        &shell(
            &scratch,
            "cat crds/a.yaml > crds/b.yaml & $0 lint crds/b.yaml",
        ),
        0,
        "1 CRD",
    );
    assert_says(
        &shell(&scratch, "$0 bundle validate bundle"),
        2,
        "is not a regular file",
    );
}

#[test]
fn an_unreadable_file_does_not_hide_the_others() {
    let scratch = Scratch::new(&[
        ("crds/a.yaml", CRD),
        ("crds/b.yaml", CRD),
        ("crds/shut/c.yaml", CRD),
    ]);
    let set_mode = |name: &str, mode| {
        fs::set_permissions(scratch.path().join(name), Permissions::from_mode(mode))
    };
    for name in ["crds/b.yaml", "crds/shut"] {
        set_mode(name, 0o000).unwrap();
    }
    // Root reads anything, unless it gives up its capabilities.
    let is_root = fs::metadata(scratch.path()).unwrap().uid() == 0;
    let prefix = if is_root {
        "setpriv --bounding-set=-all --inh-caps=-all"
    } else {
        ""
    };
    let run = shell(&scratch, &format!("{prefix} $0 lint crds"));
    set_mode("crds/shut", 0o700).unwrap();
    for words in [
        "cannot read `crds/b.yaml`: Permission denied",
        "cannot read `crds/shut`",
        "checked 1 CRD",
    ] {
        assert_says(&run, 2, words);
    }
}

const FORMATS: [&str; 7] = [
    "text", "json", "short", "github", "gitlab", "sarif", "junit",
];

/// More findings than a buffer holds, so that writing fails in the middle of the report.
fn many_findings() -> Scratch {
    Scratch::new(&[("a.yaml", &format!("---\n{BROKEN_CRD}").repeat(40))])
}

#[test]
fn a_closed_pipe_keeps_the_verdict() {
    let scratch = many_findings();
    let commands = FORMATS.map(|format| (format!("lint a.yaml --output {format}"), 1));
    for (arguments, status) in commands
        .into_iter()
        .chain(["rules", "man", "completions bash"].map(|command| (command.into(), 0)))
    {
        let (_, writer) = std::io::pipe().unwrap();
        let mut command = process::Command::new(CRDVET);
        command
            .current_dir(scratch.path())
            .args(arguments.split(' '))
            .stdout(writer)
            .stderr(Stdio::piped());
        let output = command.output().unwrap();
        assert_eq!(
            (output.status.code(), &output.stderr[..]),
            (Some(status), &[][..]),
            "{arguments}"
        );
    }
}

#[test]
fn a_full_disk() {
    let scratch = many_findings();
    for format in FORMATS {
        assert_says(
            &shell(&scratch, &format!("$0 lint a.yaml -o {format} > /dev/full")),
            2,
            "No space left",
        );
    }
    assert_says(
        &shell(&scratch, "$0 lint a.yaml --output-file /dev/full"),
        2,
        "cannot write `/dev/full`",
    );
    assert_says(&shell(&scratch, "$0 lint missing.yaml 2> /dev/full"), 2, "");
}

/// The CRD of `widget`, with no resource.
fn widget_crd(schema: &str) -> String {
    widget(schema, "")
        .split("---\napiVersion: example.com")
        .next()
        .unwrap()
        .to_owned()
}

fn fields(count: usize, schema: &str) -> String {
    Vec::from_iter((0..count).map(|number| format!("p{number}: {schema}"))).join(", ")
}

#[test]
fn repeated_ignore_comments_are_not_copied_into_each_finding() {
    let comments = format!(
        " # crdvet: ignore[{}]",
        "resource-missing-field,resource-value,".repeat(2000)
    );
    let text = widget(
        "{type: array, items: {type: string}}",
        &format!("[{}]{comments}", "1,".repeat(5000)),
    );
    let run = shell(&Scratch::new(&[("a.yaml", &text)]), "$0 lint a.yaml");
    assert_says(&run, 0, "hid 5000 ignored findings");
}

#[test]
fn lists_that_a_rule_joins_fit_in_memory() {
    let doubled = |times| format!("[self]{}", ".map(x, x + x)".repeat(times));
    let many = format!(
        "{}.all(x, [{}].size() > 0)",
        doubled(18),
        ["x + x"; 100].join(", ")
    );
    for rule in [format!("{}.size() > 0", doubled(40)), many] {
        let schema = format!(
            "{{type: array, maxItems: 2, items: {{type: integer}}, default: [1, 2], x-kubernetes-validations: [{{rule: '{rule}'}}]}}"
        );
        assert_says(&lint(&widget_crd(&schema)), 1, "cost");
    }
}

#[test]
fn large_failing_examples_fit_in_memory() {
    let [old, new] = [9, 5].map(|most| {
        let fields = fields(600, &format!("{{type: integer, maximum: {most}}}"));
        widget_crd(&format!(
            "{{type: object, required: [s], properties: {{s: {{type: string, minLength: 1000000}}, {fields}}}}}"
        ))
    });
    let scratch = Scratch::new(&[("old.yaml", &old), ("new.yaml", &new)]);
    assert_says(
        &shell(&scratch, "$0 diff old.yaml new.yaml --output short"),
        1,
        "`spec.p599`",
    );

    // Each version has a budget of its own, and the run has one for all.
    let [old, new] = [9, 5].map(|most| {
        let version = |number| {
            let properties =
                format!("s: {{type: string, minLength: 1000000}}, p: {{type: integer, maximum: {most}}}");
            let schema = format!("{{type: object, required: [s], properties: {{{properties}}}}}");
            format!(
                "  - {{name: v{number}, served: true, storage: {}, schema: {{openAPIV3Schema: {schema}}}}}\n",
                number == 1
            )
        };
        format!(
            "{}  versions:\n{}",
            CRD.split_once("  versions:\n").unwrap().0,
            String::from_iter((1..600).map(version))
        )
    });
    let scratch = Scratch::new(&[("old.yaml", &old), ("new.yaml", &new)]);
    assert_says(
        &shell(&scratch, "$0 diff old.yaml new.yaml --output short"),
        1,
        "32 MiB of text",
    );
}

#[test]
fn the_schemas_of_a_run_fit_in_memory() {
    let schema = format!("{{properties: {{{}}}}}", fields(30_000, "{}"));
    let scratch = Scratch::new(&[]);
    for number in 0..15 {
        scratch.write(
            &format!("schemas/example.com/kind{number}_v1.json"),
            &schema,
        );
        let resource =
            format!("{{apiVersion: example.com/v1, kind: Kind{number}, metadata: {{name: a}}}}");
        scratch.write(&format!("resources/{number}.yaml"), resource);
    }
    let run = shell(&scratch, "$0 lint resources --schema-location schemas");
    assert_says(&run, 2, "more than the limit of 2,400,000 values");
}
