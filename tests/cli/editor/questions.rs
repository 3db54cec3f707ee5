//! Completion, hover and definition.

use serde_json::Value;

use super::{CRD, Editor, HEAD, apply, lamp};

fn items(list: &Value) -> &[Value] {
    list["items"].as_array().map_or(&[], Vec::as_slice)
}

/// The labels, in the order in which an editor sorts them.
fn offered(editor: &mut Editor, text: &str) -> String {
    let list = editor.ask_in("completion", "a.yaml", text);
    let mut items = items(&list).to_vec();
    items.sort_by_key(|item| item["sortText"].as_str().map(str::to_owned));
    Vec::from_iter(items.iter().map(|item| item["label"].as_str().unwrap())).join(" ")
}

#[test]
fn fields_and_values_are_offered_while_the_line_is_unfinished() {
    let mut editor = Editor::new(&[]);
    for (spec, expected) in [
        ("  ‸", "mode brightness bulbs label rooms"),
        ("  label: é😀\n  br‸\n  rooms: []", "mode brightness bulbs"),
        ("  mo‸de: Blink\n  label: a", "mode brightness bulbs rooms"),
        (
            "  b‸\n  label: 'unclosed",
            "mode brightness bulbs label rooms",
        ),
        ("  mode: ‸", "Blink Off Steady"),
        ("  mode: \"St‸", "Blink Off Steady"),
        ("  mode: B‸ # why", "Blink Off Steady"),
        ("  bulbs:\n  - ‸", "dimmable socket"),
        (
            "  bulbs:\n    - socket: E14\n      ‸\n  mode: Blink",
            "dimmable",
        ),
        ("  bulbs:\n  - dimmable: ‸", "true false"),
        ("  bulbs: [{socket: ‸", "E14 E27"),
        ("  {label: 😀, ‸}", "mode brightness bulbs rooms"),
        ("  rooms:\n  - k‸", "hall kitchen"),
        ("  rooms: [hall, ‸", "hall kitchen"),
        ("  brightness: ‸", "50"),
        ("  # mo‸", ""),
        ("  label: |\n    mo‸", ""),
        ("  unknown:\n    ‸", ""),
    ] {
        assert_eq!(offered(&mut editor, &lamp(spec)), expected, "{spec}");
        assert_eq!(
            offered(&mut editor, &lamp(spec).replace('\n', "\r\n")),
            expected,
            "{spec} with CRLF"
        );
        assert_eq!(
            offered(&mut editor, &format!("a: [\n---\n{}---\nb: [", lamp(spec))),
            expected,
            "{spec} in a stream"
        );
    }
}

#[test]
fn the_type_fields_and_metadata_are_offered() {
    let mut editor = Editor::new(&[("crdvet.toml", "builtin = true")]);
    assert!(offered(&mut editor, "apiVersion: exam‸").starts_with("example.com/v1 "));
    assert_eq!(
        offered(&mut editor, "apiVersion: ‸\nkind: Lamp"),
        "example.com/v1"
    );
    assert_eq!(
        offered(&mut editor, "apiVersion: example.com/v1\nkind: ‸"),
        "Lamp"
    );
    assert_eq!(
        offered(&mut editor, "apiVersion: example.com/v1\nkind: Lamp\n‸"),
        "metadata spec"
    );
    assert!(offered(&mut editor, &HEAD.replace("desk}", "desk, ‸}")).contains("labels"));
    assert!(
        offered(
            &mut editor,
            "apiVersion: apps/v1\nkind: Deployment\nspec:\n  ‸"
        )
        .contains("replicas")
    );
}

#[test]
fn what_is_inserted_fits_what_is_there() {
    let mut editor = Editor::new(&[]);
    let json =
        |spec| format!(r#"{{"apiVersion": "example.com/v1", "kind": "Lamp", "spec": {{{spec}}}}}"#);
    for (text, label, expected) in [
        (lamp("  mo‸"), "mode", lamp("  mode: ")),
        (lamp("  m‸od: Blink"), "mode", lamp("  mode: Blink")),
        (
            lamp("  {label: 😀, mode: O‸}"),
            "Off",
            lamp("  {label: 😀, mode: \"Off\"}"),
        ),
        (lamp("  mode: 'O‸'"), "Off", lamp("  mode: 'Off'")),
        (
            lamp("  bulbs:\n    so‸"),
            "socket",
            lamp("  bulbs:\n    - socket: "),
        ),
        (
            json(r#""mo‸" "label": "a""#),
            "mode",
            json(r#""mode" "label": "a""#),
        ),
        (json(r#""mode": ‸"#), "Blink", json(r#""mode": "Blink""#)),
    ] {
        let list = editor.ask_in("completion", "a.yaml", &text);
        let item = items(&list)
            .iter()
            .find(|item| item["label"] == label)
            .unwrap_or_else(|| panic!("{text}"));
        assert_eq!(apply(&text.replace('‸', ""), &item["textEdit"]), expected);
    }
}

#[test]
fn completion_follows_an_unsaved_crd_even_if_that_has_errors() {
    let mut editor = Editor::new(&[]);
    editor.edit(
        "crds/lamps.yaml",
        &CRD.replace("Steady", "Pulse")
            .replace("storage: true", "storage: false"),
    );
    assert_eq!(offered(&mut editor, &lamp("  mode: ‸")), "Blink Off Pulse");
}

#[test]
fn hover_describes_a_field() {
    let mut editor = Editor::new(&[]);
    let mut hover = |spec| editor.ask_in("hover", "a.yaml", &lamp(spec));
    let found = hover("  {label: 😀, bri‸ghtness: 3}");
    assert_eq!(
        found["contents"]["value"],
        "spec.brightness: integer (int32)\ndefault: 50\n\nIn percent of <watts>."
    );
    assert_eq!(
        [
            &found["range"]["start"]["character"],
            &found["range"]["end"]["character"]
        ],
        [14, 24]
    );
    assert_eq!(
        hover("  mode: Bl‸ink\n  unfinished")["contents"]["value"],
        "spec.mode: string, required\none of: Blink, Off or Steady"
    );
    assert_eq!(
        hover("  ‸rooms: [hall]")["contents"]["value"],
        "spec.rooms: array of string"
    );
    assert_eq!(hover("  col‸our: red"), Value::Null);
}

#[test]
fn hover_on_a_rule_gives_the_figure_of_explain_cost() {
    let mut editor = Editor::new(&[]);
    let report = editor
        .folder
        .run("lint crds --explain-cost --output json")
        .json();
    let cost = &report["costs"][0]["expressions"][0]["total"];
    let found = editor.ask_in(
        "hover",
        "crds/lamps.yaml",
        &format!("a: b\n---\n{}", CRD.replace("<= 100", "<=‸ 100")),
    );
    let text = found["contents"]["value"].as_str().unwrap();
    assert!(
        text.starts_with(&format!(
            "Estimated cost on Kubernetes 1.34: {cost} of 10,000,000 (<1%)"
        )),
        "{text}"
    );
}

#[test]
fn a_field_leads_to_its_property_in_the_crd() {
    let mut editor = Editor::new(&[]);
    let found = editor.ask_in("definition", "a.yaml", &lamp("  bulbs:\n  - soc‸ket: E14"));
    assert_eq!(found[0]["uri"], editor.uri("crds/lamps.yaml").as_str());
    assert_eq!(
        found[0]["range"]["start"],
        serde_json::json!({"line": 35, "character": 20})
    );
    editor.edit("crds/lamps.yaml", &format!("# One more line\n{CRD}"));
    let found = editor.ask_in("definition", "a.yaml", &lamp("  bulbs:\n  - soc‸ket: E14"));
    assert_eq!(found[0]["range"]["start"]["line"], 36);
}
