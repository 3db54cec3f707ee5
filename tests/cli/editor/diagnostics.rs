//! What is shown for files that are not saved.

use std::fs;

use super::{CRD, Client, Editor, lamp};
use crate::secrets::{assert_has_no_marker, mistaken_secrets};
use crate::support::{Scratch, testdata};

const NONE: [&str; 0] = [];
const UNKNOWN: [&str; 1] = ["resource-unknown-field 5:2-8"];
const COLOURED: &str = "  mode: Blink\n  colour: red";

fn sample(name: &str) -> String {
    fs::read_to_string(testdata(name)).unwrap()
}

#[test]
fn a_resource_that_was_never_saved_is_checked_and_points_at_its_schema() {
    let mut editor = Editor::new(&[]);
    let found = editor.edit("new folder/[ä].yaml", &lamp("  mode: Blinc"))[0].clone();
    assert!(
        found.message.ends_with("\nhelp: did you mean `Blink`?"),
        "{found:?}"
    );
    let related = &found.related_information.unwrap()[0].location;
    assert_eq!(
        (&related.uri, related.range.start.line),
        (&editor.uri("crds/lamps.yaml"), 40)
    );
    assert_eq!(
        editor.check("new folder/[ä].yaml", &lamp("  mode: Blink")),
        NONE
    );
}

#[test]
fn columns_are_right_after_other_scripts_and_in_any_line_ending() {
    let mut editor = Editor::new(&[]);
    let text = lamp("  {label: \"é😀\", mode: Nope}");
    for text in [
        text.clone(),
        text.replace('\n', "\r\n"),
        text.replace('\n', "\r"),
        format!("\u{feff}{text}"),
    ] {
        assert_eq!(
            editor.check("a.yaml", &text),
            ["resource-value 4:23-27"],
            "{text:?}"
        );
    }
}

#[test]
fn editing_a_crd_rechecks_its_open_resources_and_closing_it_goes_back() {
    for config in ["", "crds = ['crds']"] {
        let mut editor = Editor::new(&[("crdvet.toml", config)]);
        assert_eq!(editor.check("a.yaml", &lamp(COLOURED)), UNKNOWN);
        assert_eq!(
            editor.check("crds/lamps.yaml", &CRD.replace("label:", "colour:")),
            NONE
        );
        assert_eq!(editor.shown("a.yaml", "a.yaml"), NONE);
        assert_eq!(
            editor.check(
                "crds/lamps.yaml",
                &CRD.replace("self.brightness", "self.glow")
            ),
            ["cel-type 22:25-29"]
        );
        editor.close("crds/lamps.yaml");
        assert_eq!(editor.shown("a.yaml", "a.yaml"), UNKNOWN);
        assert_eq!(editor.shown("crds/lamps.yaml", "a.yaml"), NONE);
    }
}

#[test]
fn a_resource_that_is_not_checked_says_why() {
    let mut editor = Editor::new(&[]);
    let other = lamp(COLOURED).replace("Lamp", "Chair");
    assert_eq!(
        editor.check("a.yaml", &other),
        ["not checked: there is no CRD of `Chair` in `example.com/v1`"]
    );
    editor.edit(
        "crds/lamps.yaml",
        &CRD.replace("storage: true", "storage: false"),
    );
    assert_eq!(
        editor.check("a.yaml", &lamp(COLOURED)),
        ["not checked: the CRD of `Lamp` has errors"]
    );
}

#[test]
fn a_crd_and_its_resource_may_share_a_file() {
    let mut editor = Editor::new(&[]);
    let text = format!("{}---\n{CRD}", lamp(COLOURED))
        .replace("Lamp", "Torch")
        .replace("lamps", "torches");
    assert_eq!(editor.check("both.yaml", &text), UNKNOWN);
    assert_eq!(
        editor.check("both.yaml", &text.replace("label:", "colour:")),
        NONE
    );
}

#[test]
fn other_yaml_is_left_alone() {
    let mut editor = Editor::new(&[("chart/Chart.yaml", "name: a")]);
    assert_eq!(editor.check("ci.yaml", "steps: [unclosed"), NONE);
    assert_eq!(
        editor.check(
            "chart/templates/a.yaml",
            &lamp("{{- if .Values.a }}\n  mode: {{ .b }}")
        ),
        NONE
    );
    assert_eq!(editor.check("a.yaml", &lamp("  mode: 'unclosed")).len(), 1);
}

#[test]
fn the_nearest_configuration_applies() {
    let mut editor = Editor::new(&[
        (
            "crdvet.toml",
            "exclude = ['old']\nbuiltin = true\n[levels]\nresource-unknown-field = 'warning'",
        ),
        (
            "team/crdvet.toml",
            "crds = ['../crds']\n[[ignore]]\npath = 'legacy.yaml'",
        ),
    ]);
    let severity = |editor: &mut Editor, name| {
        editor
            .edit(name, &lamp(COLOURED))
            .first()
            .and_then(|finding| finding.severity)
    };
    let found = ["a.yaml", "old/a.yaml", "team/a.yaml", "team/legacy.yaml"]
        .map(|name| severity(&mut editor, name));
    use lsp_types::DiagnosticSeverity as Severity;
    assert_eq!(
        found,
        [Some(Severity::WARNING), None, Some(Severity::ERROR), None]
    );
    let map = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndatta: {}\n";
    assert_eq!(editor.fixed("map.yaml", map), map.replace("datta", "data"));
}

#[test]
fn changes_on_disk_are_noticed_without_being_told() {
    let mut editor = Editor::new(&[]);
    assert_eq!(editor.check("a.yaml", &lamp(COLOURED)), UNKNOWN);
    editor
        .folder
        .write("crds/lamps.yaml", CRD.replace("label:", "colour:"));
    editor.wait_for("a.yaml", &NONE);
    fs::remove_file(editor.folder.path().join("crds/lamps.yaml")).unwrap();
    editor.wait_for(
        "a.yaml",
        &["not checked: there is no CRD of `Lamp` in `example.com/v1`"],
    );
    editor.folder.write("elsewhere/lamps.yaml", CRD);
    editor.wait_for("a.yaml", &UNKNOWN);
    editor.folder.write("crdvet.toml", "exclude = ['a.yaml']");
    editor.wait_for("a.yaml", &NONE);
}

#[test]
fn a_broken_configuration_is_shown_once_and_hides_findings_until_it_is_fixed() {
    let mut editor = Editor::new(&[("crdvet.toml", "strikt = true")]);
    assert_eq!(editor.check("a.yaml", &lamp(COLOURED)), NONE);
    editor.folder.write("crdvet.toml", "strict = true\n");
    editor.wait_for("a.yaml", &UNKNOWN);
    assert_eq!(
        editor.popups,
        ["crdvet: crdvet.toml:1:1: `strikt` is not a setting\nhelp: did you mean `strict`?"]
    );
}

#[test]
fn a_bundle_is_checked_whole() {
    const CSV: &str = "bundle/manifests/widget.clusterserviceversion.yaml";
    const OWNED: &str = "bundle/manifests/widgets.crd.yaml";
    let mut editor = Editor::new(&[]);
    editor.folder.copy("bundle", "bundle");
    assert_eq!(editor.check(CSV, &sample(CSV)), NONE);
    editor.edit(OWNED, &sample(OWNED).replace("widgets", "widgetz"));
    assert_eq!(editor.shown(CSV, CSV), ["owned-crd 31:12-31"]);
    assert_eq!(
        editor.fixed(CSV, &sample(CSV)),
        sample(CSV).replace("widgets.example", "widgetz.example")
    );
    editor.close(OWNED);
    assert_eq!(editor.shown(CSV, CSV), NONE);
}

#[test]
fn a_catalog_is_checked_whole() {
    let mut editor = Editor::new(&[]);
    let good = sample("catalog/good/lamp/catalog.yaml");
    assert_eq!(editor.check("catalog/lamp/catalog.yaml", &good), NONE);
    let found = editor.edit(
        "catalog/lamp/catalog.yaml",
        &good.replace("Channel: stable", "Channel: fast"),
    );
    assert_eq!(
        Vec::from_iter(found.iter().map(|finding| finding.range.start.line)),
        [3]
    );
}

#[test]
fn a_suite_runs_against_the_crd_as_it_is_in_the_editor() {
    let suite = sample("suites/volumes.suite.yaml");
    let crd = sample("suites/volumes.crd.yaml");
    let mut editor = Editor::new(&[("crds/volumes.yaml", &crd)]);
    assert_eq!(editor.check("tests/a.yaml", &suite), NONE);
    let failed = editor.check(
        "tests/a.yaml",
        &suite.replace("{size: 3, limit: 2}", "{size: 1, limit: 2}"),
    );
    assert!(
        failed.len() == 1 && failed[0].starts_with("test-failed"),
        "{failed:?}"
    );
    assert_eq!(
        editor.fixed(
            "tests/a.yaml",
            &suite.replace("crdName: volumes", "crdName: volums")
        ),
        suite
    );
    editor.edit("tests/a.yaml", &suite);
    editor.edit(
        "crds/volumes.yaml",
        &crd.replace("default: standard", "default: fast"),
    );
    assert!(editor.shown("tests/a.yaml", "tests/a.yaml")[0].starts_with("test-failed"));
}

#[test]
fn a_suggestion_is_a_quick_fix() {
    let mut editor = Editor::new(&[]);
    let good = lamp("  {label: 😀, brightness: 1, mode: \"Off\"}");
    for (right, wrong) in [
        ("brightness", "brihgtness"),
        ("\"Off\"", "Of"),
        ("Off", "Of"),
        ("Lamp", "Lmap"),
        ("name", "nmae"),
    ] {
        assert_eq!(
            editor.fixed("a.yaml", &good.replace(right, wrong)),
            good,
            "{wrong}"
        );
    }
    for (right, wrong) in [
        ("self.brightness", "self.brigtness"),
        ("self.brightness", "brightness"),
        ("format:", "fromat:"),
        ("integer", "integre"),
        ("[mode]", "[mod]"),
    ] {
        assert_eq!(
            editor.fixed("crds/lamps.yaml", &CRD.replace(right, wrong)),
            CRD,
            "{wrong}"
        );
    }
}

#[test]
fn a_flood_of_findings_is_cut() {
    let keys: String = (0..1500)
        .map(|number| format!("  key{number}: 1\n"))
        .collect();
    let found = Editor::new(&[]).check("a.yaml", &lamp(&keys));
    assert_eq!(
        (found.len(), &*found[1000]),
        (1001, "the file has more than the limit of 1,000 findings")
    );
}

#[test]
fn no_diagnostic_holds_a_value_of_a_secret() {
    let mut editor = Editor::new(&[("crdvet.toml", "builtin = true")]);
    let mut diagnostics = 0;
    for secret in mistaken_secrets() {
        let found = editor.edit("secret.yaml", &secret);
        diagnostics += found.len();
        assert_has_no_marker(&serde_json::to_string(found).unwrap());
    }
    assert!(diagnostics >= mistaken_secrets().len());
}

#[test]
fn a_go_file_shows_its_dead_marker_with_a_quick_fix() {
    const TYPES: &str = "api/v1/gadget_types.go";
    let folder = Scratch::new(&[]);
    folder.copy("operator", ".");
    let sound = folder.read(TYPES).replace(
        "Maximum=9\n",
        "Maximum=9\n\t// +kubebuilder:validation:Minimum=1\n",
    );
    let saved = sound
        .replace("Minimum", "minimum")
        .replace("self.replica ", "self.replicas ");
    folder.write(TYPES, &saved);
    let mut editor = Editor {
        client: Client::start(&folder.path().canonicalize().unwrap()),
        folder,
    };
    // The edit follows its line through a change that is not saved.
    let open = format!("// Gadgets.\n{saved}");
    assert_eq!(
        editor.fixed(TYPES, &open),
        open.replace("minimum", "Minimum")
    );
    let shown = editor.check(TYPES, &open).join("\n");
    assert!(
        shown.contains("marker-unknown") && shown.contains("stale-crd"),
        "{shown}"
    );
}
