use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use super::testing::node;
use super::*;
use crdvet_base::limits::NESTING;

fn error(text: &str) -> SyntaxError {
    parse(text)
        .errors
        .into_iter()
        .next()
        .unwrap_or_else(|| panic!("{text:?} parsed"))
}

#[test]
fn scalars_are_yaml_1_1() {
    let values = node(
        "[yes, Off, ~, 0o17, 017, 089, 0x1F, 0b11, 1_000, 1e3, 1.0, .5, 1:30, 2026-01-02, 1e400, '1', !!str 1]",
    );
    let expected = json!([
        true,
        false,
        null,
        15,
        15,
        89,
        31,
        3,
        1000,
        1000,
        1,
        0.5,
        "1:30",
        "2026-01-02",
        "1e400",
        "1",
        "1"
    ]);
    assert_eq!(values.to_json(), expected);
    assert_eq!(
        node("{on: 1, 0x10: 2, 1.50: 3}").to_json(),
        json!({"true": 1, "16": 2, "1.5": 3})
    );
}

#[test]
fn integers_keep_their_value() {
    for text in [
        "-9223372036854775808",
        "9007199254740993",
        "9223372036854775807",
        "18446744073709551615",
    ] {
        assert_eq!(node(text).to_string(), text);
    }
}

#[test]
fn a_key_overrides_a_merged_one_and_is_no_duplicate() {
    let parsed = parse("a: &a {x1: 1, x2: 1}\nb: &b {x1: 2, x3: 2}\nc: {<<: [*a, *b], x2: 3}");
    assert_eq!(
        parsed.documents[0].root.get("c"),
        Some(&node("{x1: 1, x2: 3, x3: 2}"))
    );
    assert!(parsed.documents[0].duplicates.is_empty());
}

#[test]
fn the_later_of_two_keys_wins() {
    let parsed = parse("a:\n- b: 1\n  b: 2");
    let duplicate = &parsed.documents[0].duplicates[0];
    assert_eq!(
        (
            duplicate.pointer.to_rfc6901(),
            duplicate.earlier.start,
            duplicate.later.start
        ),
        ("/a/0/b".into(), 5, 12)
    );
    assert_eq!(parsed.documents[0].root, node("a: [{b: 2}]"));
}

#[test]
fn a_broken_document_hides_no_other() {
    let parsed = parse("a: 1\n---\nb: [\n---\n# nothing\n---\nc: 3\n");
    assert_eq!(
        parsed
            .documents
            .iter()
            .map(|document| document.index)
            .collect::<Vec<_>>(),
        [0, 2]
    );
    assert_eq!(parsed.errors.len(), 1);
}

#[test]
fn json_has_its_own_escapes_and_may_be_a_stream() {
    let parsed = parse("{\"a\": \"\\ud83d\\ude00\\/\"}\n{\"b\": 1}");
    assert_eq!(parsed.documents[0].root.text_of("a"), "😀/");
    assert_eq!(parsed.documents.len(), 2);
    assert!(
        error("a: \"\\/\"")
            .message
            .contains("in JSON, and not in YAML")
    );
}

#[test]
fn takes_what_only_kubernetes_reader_takes() {
    let tree = node("a: 'b'#c\nd: [+, -,#e\n\tf]\ng: \"it\\'s \\\\'\"\nh: |#i\n  j\n");
    assert_eq!(
        tree.to_json(),
        json!({"a": "b", "d": ["+", "-", "f"], "g": "it's \\'", "h": "j\n"})
    );
}

#[test]
fn a_block_scalars_header_may_stand_under_its_key() {
    assert_eq!(
        node("a:\n  b:\r\n  >-\n    c\n    d\n  e:\n  |\n    f\n  g: h\n").to_json(),
        json!({"a": {"b": "c d", "e": "f\n", "g": "h"}})
    );
}

#[test]
fn rejects_what_only_kubernetes_reader_rejects() {
    for text in [
        "a: b\n\t\nc: d",
        "a: 'b'\n  \t# c\nd: e",
        "a:\n-\tb",
        "a: [b?]",
        "a: &b.c d\ne: *b.c",
        "a: b\u{2028}c",
    ] {
        assert_eq!(error(text).cause, Cause::Syntax, "{text:?}");
    }
    assert_eq!(
        node("a:\tb\t# c\nd: e\n \tf\ng: |\n  h\n  \t\n").to_json(),
        json!({"a": "b", "d": "e f", "g": "h\n\t\n"})
    );
}

#[test]
fn encodings_give_the_same_tree() {
    let text = "a: é\r\nb: |\r\n  c\r\n";
    let utf16: Vec<u8> = format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for bytes in [
        text.as_bytes(),
        format!("\u{feff}{text}").as_bytes(),
        &utf16,
    ] {
        assert_eq!(
            File::parse("", bytes).documents[0].root.to_json(),
            json!({"a": "é", "b": "c\n"})
        );
    }
    assert_eq!(File::parse("", b"a: \xe9").errors[0].cause, Cause::Encoding);
}

#[test]
fn nesting_and_aliases_are_limited() {
    let nested = |depth: usize| format!("{}a{}", "[".repeat(depth), "]".repeat(depth));
    assert!(parse(&nested(NESTING)).errors.is_empty());
    assert_eq!(error(&nested(NESTING + 1)).cause, Cause::Limit);
    let laughs = |levels: usize| {
        let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(10));
        format!("a0: &a0 b\n{}", (1..=levels).map(level).collect::<String>())
    };
    assert!(parse(&laughs(4)).errors.is_empty());
    assert_eq!(error(&laughs(9)).cause, Cause::Limit);
}

#[test]
fn a_part_of_a_string_is_found_in_any_style() {
    for text in [
        "a: it's a  needle here",
        "a: 'it''s a\n  needle here'",
        "a: \"\\\"\\u00e9\\n\\\n  needle\"",
        "a: >-\n  \"it\" is\n  a needle\n",
        "a: | # needle\r\n    first\r\n     needle\r\n",
        "{\"a\": \"\\ud83d\\ude00 needle\"}",
    ] {
        let root = node(text);
        let start = root.text_of("a").find("needle").unwrap();
        let found = source_range(text, root.get("a").unwrap(), start..start + 6);
        assert_eq!(found, text.rfind("needle").map(|at| at..at + 6), "{text}");
    }
}

#[test]
fn columns_count_characters() {
    let text = format!("a\r\nb\r{}x", "é".repeat(2000));
    assert_eq!(Lines::of(&text).position(&text, text.len() - 1), (3, 2001));
}

fn json_tree() -> impl Strategy<Value = serde_json::Value> {
    // A prefix keeps strings from reading as YAML 1.1 booleans or numbers, which `serde_yaml` would
    // not quote.
    let text = || "s[ -~é\n]{0,12}";
    let leaf = prop_oneof![
        any::<i64>().prop_map(Into::into),
        any::<bool>().prop_map(Into::into),
        text().prop_map(Into::into)
    ];
    leaf.prop_recursive(4, 40, 6, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..6).prop_map(Into::into),
            prop::collection::vec((text(), inner), 0..6)
                .prop_map(|pairs| pairs.into_iter().collect()),
        ]
    })
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn reads_back_what_other_libraries_write(tree in json_tree()) {
        prop_assert_eq!(&node(&serde_yaml::to_string(&tree).unwrap()).to_json(), &tree);
        prop_assert_eq!(&node(&format!("{tree:#}")).to_json(), &tree);
    }

    #[test]
    fn an_error_lies_inside_the_text(text in "[-a1 :\\[\\]{},&*!|>'\"\\\\#?%é\n\r\t]{0,24}") {
        for error in parse(&text).errors {
            prop_assert!(text.get(error.span.range()).is_some());
        }
    }
}

#[test]
fn what_comes_with_pasted_text_is_named() {
    for (text, words, at) in [
        ("a:\u{a0}b\nc: d", "no-break space", 2),
        ("a: b\nc:\u{a0}d\ne: f", "no-break space", 7),
        ("```yaml\na: b\n```", "Markdown", 0),
        ("a: b\u{a0}c\n  d: e", "inside a value", 11),
    ] {
        let error = error(text);
        assert!(
            error.message.contains(words) && error.span.start == at,
            "{error:?}"
        );
    }
}

#[test]
fn a_block_scalar_ends_in_a_newline_even_if_its_file_does_not() {
    for (text, value) in [
        ("a: |\n  x", "x\n"),
        ("a: >+\n  x\n  y", "x y\n"),
        ("a: |-\n  x", "x"),
        ("a: |", ""),
    ] {
        assert_eq!(node(text).to_json(), json!({"a": value}), "{text:?}");
    }
}

#[test]
fn a_timestamp_must_be_one_and_stays_text() {
    for text in [
        "2001-12-14",
        "2001-1-2 3:04:05.10",
        "2001-12-14t21:59:43-05:00",
        "2000-02-29T21:59:43.1Z",
    ] {
        assert_eq!(
            node(&format!("a: !!timestamp {text}")).to_json(),
            json!({"a": text})
        );
    }
    for text in [
        "soon",
        "2001-02-29",
        "01-12-14",
        "2001-12-14T21:59:43",
        "2001-12-14 24:00:00",
        "2001-12-14 1:2:3Z",
    ] {
        assert_eq!(
            error(&format!("a: !!timestamp {text}")).cause,
            Cause::Syntax,
            "{text}"
        );
    }
}

#[test]
fn an_unusual_character_is_seen_at_any_offset() {
    for padding in 245..262 {
        let before = format!("a: {}é", "x".repeat(padding));
        let control = error(&format!("{before}\u{9b}\n"));
        assert_eq!(control.span.start as usize, before.len());
        assert_eq!(node(&format!("{before}\u{2028}b: 1\n")).entries().len(), 2);
    }
}
