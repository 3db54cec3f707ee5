//! Catalogs, from files in memory to diagnostics.

use std::path::PathBuf;

use base64::Engine as _;
use serde_json::{Value, json};

use super::examples::{assert_examples_hold, crd, patched, root, version};
use super::{replay, run_both_ways};
use crate::commands::catalog::{CatalogTarget, validate};
use crdvet_check::finding::{Diagnostic, ExampleOf, Outcome, Severity};
use crdvet_check::rules;
use crdvet_check::settings::Settings;
use crdvet_yaml::parse;

fn run(files: &[(&str, &str)], paths: &[&str], bundles: &[&str], settings: &Settings) -> Outcome {
    let [paths, bundles] =
        [paths, bundles].map(|all| all.iter().map(PathBuf::from).collect::<Vec<_>>());
    let outcome = run_both_ways(files, settings, |project| {
        validate(project, CatalogTarget::Paths(&paths), &bundles, false)
    });
    assert_eq!(outcome.failures, []);
    outcome
}

fn check(files: &[(&str, &str)]) -> Vec<Diagnostic> {
    run(files, &["catalog"], &[], &Settings::default()).diagnostics
}

fn ids(found: &[Diagnostic]) -> Vec<&str> {
    found.iter().map(|diagnostic| diagnostic.rule).collect()
}

fn listing(version: &str) -> Value {
    json!({"schema": "olm.bundle", "package": "lamp", "name": format!("lamp.v{version}"), "image": "example.com/lamp",
           "properties": [{"type": "olm.package", "value": {"packageName": "lamp", "version": version}}]})
}

/// The catalog that the rules' examples describe, with these blobs laid over it or added.
fn lamp(blobs: &str) -> String {
    let entries = json!([{"name": "lamp.v1.0.0"}, {"name": "lamp.v1.1.0", "replaces": "lamp.v1.0.0"},
                         {"name": "lamp.v1.2.0", "replaces": "lamp.v1.1.0"}]);
    let mut all = vec![
        json!({"schema": "olm.package", "name": "lamp", "defaultChannel": "stable"}),
        json!({"schema": "olm.channel", "package": "lamp", "name": "stable", "entries": entries}),
    ];
    all.extend(["1.0.0", "1.1.0", "1.2.0"].map(listing));
    for document in parse(blobs).documents {
        let blob = document.root.to_json();
        let patch = document.root.to_string();
        match all
            .iter_mut()
            .find(|old| old["schema"] == blob["schema"] && old["name"] == blob["name"])
        {
            Some(old) => *old = patched(old.clone(), &patch),
            None => all.push(patched(json!({"package": "lamp"}), &patch)),
        }
    }
    all.iter()
        .map(|blob| format!("---\n{}", serde_yaml::to_string(blob).unwrap()))
        .collect()
}

fn check_text(text: &str) -> Vec<Diagnostic> {
    check(&[("catalog/lamp.yaml", text)])
}

fn with_channel(entries: &str) -> Vec<Diagnostic> {
    check_text(&lamp(
        &format!("{{schema: olm.channel, name: fast, entries: [{entries}]}}")
            .replace('@', "lamp.v1."),
    ))
}

#[test]
fn replays_fbc() {
    replay::assert_agrees("fbc", |case| {
        let files = case["files"].as_object().unwrap().iter();
        let found = check(
            &files
                .map(|(name, text)| (&**name, text.as_str().unwrap()))
                .collect::<Vec<_>>(),
        );
        assert!(
            found
                .iter()
                .all(|finding| finding.excerpt().is_some() && finding.help.is_some()),
            "{found:#?}"
        );
        found
    });
}

#[test]
fn lines_that_end_in_cr_alone_are_named_as_the_cause() {
    let found = check_text("---\rschema: notes\r---\rschema: more\r");
    assert!(
        found[0].message.starts_with("the lines end in CR alone"),
        "{found:#?}"
    );
}

#[test]
fn each_bad_example_breaks_its_rule_and_each_good_one_does_not() {
    for rule in rules::members(rules::catalog::FAMILIES) {
        assert_examples_hold(rule, |example| match rule.examples {
            ExampleOf::Other(rules::catalog::FILE) => {
                check(&[("catalog/a", &lamp("")), ("catalog/b", example)])
            }
            ExampleOf::Other(rules::catalog::FOR_OPENSHIFT) => {
                check(&[("catalog/v4.16/lamp.yaml", &lamp(example))])
            }
            _ => check_text(&lamp(example)),
        });
    }
}

#[test]
fn one_mistake_gives_one_finding() {
    for (written, slip, rule) in [
        ("defaultChannel", "defaultChanel", "catalog-missing-field"),
        (
            "- name: lamp.v1.1.0",
            "- name: lamp.v1.1.O",
            "entry-without-bundle",
        ),
        (
            "replaces: lamp.v1.1.0",
            "replaces: lamp.1.1.0",
            "channel-heads",
        ),
        (
            "replaces: lamp.v1.1.0",
            "replaces: [lamp.v1.1.0]",
            "catalog-field-type",
        ),
        (
            "package: lamp\nname: stable",
            "package: lamb\nname: stable",
            "unknown-package",
        ),
        (
            "package: lamp\nname: lamp.v1.1.0",
            "package: lamb\nname: lamp.v1.1.0",
            "catalog-package-property",
        ),
        ("schema: olm.bundle\n", "", "catalog-blob"),
        ("name: lamp.v1.0.0\nimage", "name: 1\nimage", "catalog-blob"),
        (
            "type: olm.package",
            "type: olm.pakage",
            "catalog-package-property",
        ),
        (
            "type: olm.package",
            "type: [olm.package]",
            "catalog-field-type",
        ),
        ("version: 1.0.0", "version: 1.0", "catalog-field-type"),
        ("version: 1.1.0", "version: 1.0.0", "catalog-duplicate"),
        ("image: example.com/lamp", "image: a: b", "syntax"),
    ] {
        assert_eq!(
            ids(&check_text(&lamp("").replacen(written, slip, 1))),
            [rule],
            "{slip}"
        );
    }
    assert_eq!(
        ids(&check(&[
            ("catalog/a.yaml", &lamp("")),
            ("catalog/b.yaml", &lamp(""))
        ])),
        ["catalog-duplicate"]
    );
}

#[test]
fn a_stream_is_cut_as_opm_cuts_it() {
    let good = lamp("");
    for (before, after, faults) in [
        ("", "---\n", 0),
        ("", "--- # end\n---\nschema: other\n", 0),
        ("", "...\nnot: seen\n", 0),
        ("# comment\n", "", 1),
        ("---\n", "", 1),
        ("", "---\n\n", 1),
        ("", "--- {schema: other}\n", 1),
    ] {
        assert_eq!(
            ids(&check_text(&format!("{before}{good}{after}"))),
            vec!["catalog-file"; faults],
            "{after}"
        );
    }
}

#[test]
fn broken_json_is_reported_where_it_breaks() {
    let found = check_text(
        "{\"schema\": \"a\"}\n{\"schema\": \"b\"}\n{\n\"schema\": \"c\"\n\"name\": \"d\"}\n",
    );
    assert_eq!(
        (ids(&found), found[0].excerpt().unwrap().line),
        (vec!["syntax"], 5)
    );
}

#[test]
fn indexignore_is_read_as_opm_reads_it() {
    for (patterns, is_ignored) in [
        ("*.md", true),
        ("/a.md", false),
        ("notes/", true),
        ("**/*\n!*.yaml", true),
        ("notes\n!a.md", false),
        ("*.md\n!notes", false),
        ("*.{md,txt}", false),
        ("notes/**.md", false),
        ("/**", false),
        ("**/\n!notes", false),
        ("notes/[!b].md", false),
        ("  notes/[^b].md  ", true),
    ] {
        let files = [
            ("catalog/a.yaml", &*lamp("")),
            ("catalog/notes/a.md", "Hello"),
            ("catalog/.indexignore", patterns),
        ];
        let outcome = run(&files, &["catalog"], &[], &Settings::default());
        assert_eq!(
            (outcome.passed(), outcome.counts.files),
            (is_ignored, 2 - usize::from(is_ignored)),
            "{patterns}"
        );
    }
}

#[test]
fn a_graph_error_says_which_edge_to_write() {
    for (entries, words) in [
        (
            "{name: @0.0}, {name: @2.0, replaces: @0.0}, {name: @1.0, replaces: @0.0}",
            "`replaces: lamp.v1.1.0` in the entry `lamp.v1.2.0`",
        ),
        (
            "{name: @0.0}, {name: @1.0, replaces: @0.0}, {name: @2.0, skips: [@1.0]}",
            "`replaces: lamp.v1.0.0` in the entry `lamp.v1.2.0`",
        ),
        (
            "{name: @0.0, skips: [@1.0]}, {name: @1.0, replaces: @0.0}",
            "`lamp.v1.0.0` → `lamp.v1.1.0` → `lamp.v1.0.0`",
        ),
        (
            "{name: @2.0}, {name: @1.0, replaces: @1.0}",
            "`lamp.v1.1.0` → `lamp.v1.1.0`",
        ),
    ] {
        let [found] = &with_channel(entries)[..] else {
            panic!("{entries}")
        };
        assert!(
            format!("{} {:?}", found.message, found.help).contains(words),
            "{found:#?}"
        );
    }
}

#[test]
fn a_valid_graph_is_warned_of_only_where_it_hurts() {
    for (entries, rules) in [
        ("{name: @0.0, replaces: @0.1}", &[][..]),
        ("{name: @2.0, replaces: lamp.v1.1.0-rc}", &[]),
        (
            "{name: @2.0, replaces: Lamp.v1.1.0}",
            &["misspelt-replaces"],
        ),
        (
            "{name: @0.0}, {name: @1.0, skips: [@0.0]}, {name: @2.0, skips: [@1.0], skipRange: <1.1.0}",
            &[],
        ),
        (
            "{name: @0.0}, {name: @1.0, replaces: @0.0}, {name: @2.0, replaces: @1.0, skips: [@1.0, @0.0]}",
            &[],
        ),
        (
            "{name: @1.0, replaces: @1.0}, {name: @2.0, replaces: @1.0, skips: [@1.0]}",
            &["head-unreachable"],
        ),
        (
            "{name: @2.0, skipRange: 1.0.0 || || 1.1.0}",
            &["catalog-skip-range-meaning"],
        ),
        (
            "{name: @2.0, skipRange: <=1.2.0}",
            &["catalog-skip-range-meaning"],
        ),
        (
            "{name: @1.0, skipRange: 1.2.0 || <1.1.0}, {name: @2.0, replaces: @1.0}",
            &["catalog-skip-range-meaning"],
        ),
        (
            "{name: @1.0, skipRange: '>1.1.0'}, {name: @2.0, replaces: @1.0}",
            &["catalog-skip-range-meaning"],
        ),
    ] {
        assert_eq!(ids(&with_channel(entries)), rules, "{entries}");
    }
}

#[test]
fn a_dependency_is_checked_only_against_what_the_catalog_has() {
    let needs = |property: &str| {
        let mut blob = listing("1.2.0");
        let provided =
            json!({"type": "olm.gvk", "value": {"group": "a.io", "kind": "Lamp", "version": "v1"}});
        blob["properties"]
            .as_array_mut()
            .unwrap()
            .extend([provided, patched(json!({}), property)]);
        check_text(&lamp(&blob.to_string())).len()
    };
    assert_eq!(
        needs("{type: olm.gvk.required, value: {group: a.io, kind: Lamp, version: v1}}"),
        0
    );
    assert_eq!(
        needs("{type: olm.gvk.required, value: {group: a.io, kind: Lamp, version: v2}}"),
        1
    );
    assert_eq!(
        needs("{type: olm.gvk.required, value: {group: b.io, kind: Lamp, version: v2}}"),
        0
    );
    assert_eq!(
        needs(
            "{type: olm.package.required, value: {packageName: lamp, versionRange: 0.1.0 || 1.1.x}}"
        ),
        0
    );
    let constraint = "{package: {packageName: lamp, versionRange: '>1.0.0 <1.1.0'}}";
    assert_eq!(
        needs(&format!(
            "{{type: olm.constraint, value: {{all: {{constraints: [{constraint}]}}}}}}"
        )),
        1
    );
    assert_eq!(
        needs(&format!(
            "{{type: olm.constraint, value: {{any: {{constraints: [{constraint}]}}}}}}"
        )),
        0
    );
}

/// The CSV and the CRD of a version. The CRD loses its field `size` in 1.1.0.
fn manifests(number: &str) -> [String; 2] {
    let schema = if number == "1.0.0" {
        "{type: object, properties: {size: {type: string}}}"
    } else {
        "type: object"
    };
    let replaces = if number == "1.2.0" { "lamp.v1.1.0" } else { "" };
    let csv = json!({"kind": "ClusterServiceVersion", "metadata": {"name": format!("lamp.v{number}")},
                     "spec": {"version": number, "replaces": replaces}});
    [
        csv.to_string(),
        crd(json!([version(root(schema))])).to_string(),
    ]
}

#[test]
fn each_upgrade_is_checked_with_the_objects_that_the_catalog_carries() {
    let carrying = |number| {
        let mut blob = listing(number);
        let object = |text| json!({"type": "olm.bundle.object", "value": {"data": base64::prelude::BASE64_STANDARD.encode(text)}});
        blob["properties"]
            .as_array_mut()
            .unwrap()
            .extend(manifests(number).map(object));
        blob.to_string()
    };
    let [found] = &check_text(&lamp(&["1.0.0", "1.1.0", "1.2.0"].map(carrying).join("\n")))[..]
    else {
        panic!()
    };
    assert_eq!(
        (found.rule, found.severity),
        ("field-removed", Severity::Warning)
    );
    assert_eq!(
        found.place.as_ref().unwrap().pointer.as_deref(),
        Some("/entries/1/name")
    );
    assert!(
        found.notes[0].contains("from `lamp.v1.0.0` to `lamp.v1.1.0`"),
        "{found:#?}"
    );
}

#[test]
fn a_stored_object_can_block_an_upgrade_in_a_catalog() {
    let mut blobs = Vec::new();
    for (number, maximum) in [("1.0.0", 9), ("1.1.0", 5), ("1.2.0", 5)] {
        let [csv, _] = manifests(number);
        let schema = format!("{{type: integer, maximum: {maximum}}}");
        let mut blob = listing(number);
        for text in [csv, crd(json!([version(root(&schema))])).to_string()] {
            let data = base64::prelude::BASE64_STANDARD.encode(text);
            let object = json!({"type": "olm.bundle.object", "value": {"data": data}});
            blob["properties"].as_array_mut().unwrap().push(object);
        }
        blobs.push(blob.to_string());
    }
    let found = check_text(&lamp(&blobs.join("\n")));
    assert_eq!(ids(&found), ["bound-tightened"]);
    assert!(
        found[0]
            .notes
            .last()
            .unwrap()
            .ends_with("blocks the upgrade"),
        "{found:#?}"
    );
}

#[test]
fn each_upgrade_is_checked_with_the_bundles_in_a_folder() {
    let annotations = "annotations: {operators.operatorframework.io.bundle.package.v1: lamp}";
    let entries =
        "[{name: lamp.v1.0.0}, {name: lamp.v1.1.0}, {name: lamp.v1.2.0, replaces: lamp.v1.0.0}]";
    let entries = entries.replace(
        "{name: lamp.v1.0.0}",
        "{name: lamp.v1.0.0, skips: [lamp.v1.1.0]}",
    );
    for (channel, expected) in [
        (
            String::new(),
            &["field-removed bundles/1.1.0/manifests/crd.json"][..],
        ),
        (
            format!("{{schema: olm.channel, name: stable, entries: {entries}}}"),
            &[
                "field-removed bundles/1.2.0/manifests/crd.json",
                "edge-goes-down catalog/a.yaml",
                "entry-differs-from-bundle catalog/a.yaml",
            ],
        ),
    ] {
        let mut files = vec![("catalog/a.yaml".to_owned(), lamp(&channel))];
        for number in ["1.0.0", "1.1.0", "1.2.0"] {
            let [csv, crd] = manifests(number);
            let parts = [
                ("manifests/csv.json", csv),
                ("manifests/crd.json", crd),
                ("metadata/annotations.yaml", annotations.into()),
            ];
            files.extend(parts.map(|(name, text)| (format!("bundles/{number}/{name}"), text)));
        }
        let files: Vec<_> = files
            .iter()
            .map(|(name, text)| (&**name, &**text))
            .collect();
        let outcome = run(&files, &["catalog"], &["bundles"], &Settings::default());
        let brief = |finding: &Diagnostic| {
            format!("{} {}", finding.rule, finding.place.as_ref().unwrap().file)
        };
        assert_eq!(
            outcome.diagnostics.iter().map(brief).collect::<Vec<_>>(),
            expected
        );
        assert!(outcome.passed());
        let without = run(&files, &["catalog"], &[], &Settings::default());
        assert_eq!(
            [&outcome.sections[1].json, &without.sections[1].json],
            [0, 2]
        );
    }
}

#[test]
fn in_a_hook_a_file_stands_for_its_catalog() {
    let good = &*lamp("");
    let (package, rest) = good.split_at(good.find("---\nschema: olm.channel").unwrap());
    let template = include_str!("../../../testdata/catalog-templates/basic.yaml");
    for (files, named, catalogs) in [
        (
            &[
                ("catalogs/v4.16/lamp/a.yaml", good),
                ("catalogs/v4.17/lamp/a.yaml", good),
            ][..],
            0,
            &["catalogs/v4.16"][..],
        ),
        (
            &[("index/lamp/a.yaml", good), ("index.Dockerfile", "")],
            0,
            &["index"],
        ),
        (
            &[("lamp/a.yaml", package), ("lamp/more/b.yaml", rest)],
            1,
            &["lamp"],
        ),
        (&[("a.yaml", good), ("README.md", "Hello")], 0, &["a.yaml"]),
        (
            &[("catalog/lamp/a.yaml", good), ("catalog/.indexignore", "")],
            1,
            &["catalog"],
        ),
        (
            &[
                ("v4.16/catalog/lamp/a.yaml", good),
                ("v4.16/template.yaml", template),
            ],
            1,
            &["v4.16/template.yaml"],
        ),
        (&[("internal/catalog/values.yaml", "a: b")], 0, &[]),
    ] {
        let outcome = run(
            files,
            &[files[named].0],
            &[],
            &Settings {
                skip_unrelated: true,
                ..Settings::default()
            },
        );
        let checked: Vec<_> = outcome.sections[0]
            .json
            .as_array()
            .unwrap()
            .iter()
            .map(|entry| &entry["catalog"])
            .collect();
        assert_eq!(checked, catalogs);
        assert!(outcome.passed(), "{:#?}", outcome.diagnostics);
    }
}
