//! Bad input never ends the server.

use lsp_types::Position;
use serde_json::{Value, json};

use super::{CRD, Editor, lamp};

#[test]
fn a_bad_message_is_skipped() {
    let mut editor = Editor::new(&[]);
    let framed = |body: &[u8]| {
        [
            format!("Content-Length: {}\r\n\r\n", body.len()).as_bytes(),
            body,
        ]
        .concat()
    };
    for bytes in [
        framed(b"{not json"),
        framed(b"\xff\xfe"),
        framed(b"[]"),
        framed(br#"{"id": 900, "method": 1}"#),
        framed(br#"{"method": "textDocument/didOpen", "params": {"textDocument": 1}}"#),
        b"no header\r\n\r\n".to_vec(),
        b"Content-Length: many\r\n\r\n{}".to_vec(),
        b"Content-Length: 1\r\n\r\n{}".to_vec(),
    ] {
        editor.write(&bytes);
        assert_eq!(editor.check("a.yaml", &lamp("  mode: 1")).len(), 1);
    }
    assert_eq!(
        editor
            .ask("textDocument/rename", json!({}))
            .unwrap_err()
            .code,
        -32601
    );
    assert_eq!(
        editor
            .ask("textDocument/hover", json!({"position": "here"}))
            .unwrap_err()
            .code,
        -32602
    );
    assert_eq!(
        editor.ask_at("hover", "never-opened.yaml", Position::default()),
        Value::Null
    );
    assert_eq!(editor.ask("shutdown", Value::Null).unwrap(), Value::Null);
    assert_eq!(editor.client.exit(), Some(0));
}

#[test]
fn an_exit_without_a_shutdown_has_status_1() {
    assert_eq!(Editor::new(&[]).client.exit(), Some(1));
}

#[test]
fn every_question_is_answered_at_every_keystroke() {
    let mut editor = Editor::new(&[]);
    let typed = lamp("  label: \"é😀\" # a\r\n  bulbs: [{socket: &a E14}, *a]\n---\n- |\n  x");
    let prefixes = typed.char_indices().map(|(end, _)| typed[..end].to_owned());
    let odd = [
        "\0".into(),
        "\u{feff}".into(),
        "[".repeat(10_000),
        CRD.replace("  ", "\t"),
        "\n---".into(),
    ];
    for text in prefixes.chain(odd) {
        editor.edit("a.yaml", &text);
        let last = text.matches('\n').count() as u32;
        for (line, column) in [(0, 0), (last, 1), (last, u32::MAX), (u32::MAX, 0)] {
            for method in ["completion", "hover", "definition"] {
                editor.ask_at(method, "a.yaml", Position::new(line, column));
            }
        }
    }
    assert_eq!(editor.popups, [""; 0]);
}

#[test]
fn only_the_kinds_of_action_that_were_asked_for_are_offered() {
    let mut editor = Editor::new(&[]);
    editor.check("a.yaml", &lamp("  lable: a"));
    let range = lsp_types::Range::new(Position::default(), Position::new(99, 0));
    for (only, expected) in [
        (json!(null), 1),
        (json!(["refactor", "quickfix"]), 1),
        (json!(["source.fixAll"]), 0),
        (json!(["quickfix.other"]), 0),
    ] {
        let context = json!({"diagnostics": [], "only": only});
        let params = json!({"textDocument": {"uri": editor.uri("a.yaml")}, "range": range, "context": context});
        let actions = editor.ask("textDocument/codeAction", params).unwrap();
        assert_eq!(actions.as_array().unwrap().len(), expected, "{only}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_project_s_threads_end_with_its_last_file() {
    let mut editor = Editor::new(&[("inner/crdvet.toml", "")]);
    let idle = editor.thread_count();
    for name in ["a.yaml", "inner/b.yaml"] {
        editor.check(name, &lamp("  mode: 1"));
        assert!(editor.thread_count() > idle);
        editor.close(name);
    }
    // The threads end by themselves, so this waits for them.
    let has_ended = (0..3000).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(10));
        editor.thread_count() == idle
    });
    assert!(has_ended);
    assert_eq!(editor.check("a.yaml", &lamp("  mode: 1")).len(), 1);
}
