//! `crdvet server`, and `--stdin-filename`.

pub mod client;
mod diagnostics;
#[cfg(unix)]
mod neovim;
mod protocol;
mod questions;
mod stdin;

use std::ops::{Deref, DerefMut};

use lsp_types::{Diagnostic, NumberOrString, Position, TextEdit};
use serde_json::{Value, json};

use crate::support::Scratch;
use client::Client;

const CRD: &str = include_str!("../../../testdata/editor/lamps.crd.yaml");
/// Its lines are 0 to 3.
const HEAD: &str = "apiVersion: example.com/v1\nkind: Lamp\nmetadata: {name: desk}\nspec:\n";

fn lamp(spec: &str) -> String {
    format!("{HEAD}{spec}\n")
}

/// A server on a folder that has the CRD.
struct Editor {
    client: Client,
    folder: Scratch,
}

impl Deref for Editor {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl DerefMut for Editor {
    fn deref_mut(&mut self) -> &mut Client {
        &mut self.client
    }
}

/// "rule line:column-column", or the message's first line if it has no rule.
fn brief(diagnostics: &[Diagnostic]) -> Vec<String> {
    let brief = |Diagnostic {
                     code,
                     range,
                     message,
                     ..
                 }: &Diagnostic| match code {
        Some(NumberOrString::String(rule)) => {
            format!(
                "{rule} {}:{}-{}",
                range.start.line, range.start.character, range.end.character
            )
        }
        _ => message.lines().next().unwrap().to_owned(),
    };
    diagnostics.iter().map(brief).collect()
}

/// For an edit within one line.
fn apply(text: &str, edit: &Value) -> String {
    let TextEdit { range, new_text } = serde_json::from_value(edit.clone()).unwrap();
    let mut lines: Vec<_> = text.split_inclusive('\n').map(str::to_owned).collect();
    let line = &mut lines[range.start.line as usize];
    let mut units: Vec<_> = line.encode_utf16().collect();
    units.splice(
        range.start.character as usize..range.end.character as usize,
        new_text.encode_utf16(),
    );
    *line = String::from_utf16(&units).unwrap();
    lines.concat()
}

impl Editor {
    fn new(files: &[(&str, &str)]) -> Self {
        let folder = Scratch::new(&[&[("crds/lamps.yaml", CRD)], files].concat());
        Self {
            client: Client::start(&folder.path().canonicalize().unwrap()),
            folder,
        }
    }

    fn check(&mut self, name: &str, text: &str) -> Vec<String> {
        brief(self.edit(name, text))
    }

    /// The answer to a question comes after the diagnostics of all edits before it.
    fn shown(&mut self, name: &str, while_open: &str) -> Vec<String> {
        self.ask_at("hover", while_open, Position::default());
        self.published
            .get(&self.uri(name))
            .map(|published| brief(&published.diagnostics))
            .unwrap_or_default()
    }

    /// For what the server must notice by itself.
    fn wait_for(&mut self, name: &str, expected: &[&str]) {
        while brief(&self.published[&self.uri(name)].diagnostics) != expected {
            self.receive();
        }
    }

    fn close(&mut self, name: &str) {
        let params = json!({"textDocument": {"uri": self.uri(name)}});
        self.tell("textDocument/didClose", params);
    }

    fn ask_at(&mut self, method: &str, name: &str, position: Position) -> Value {
        let params = json!({"textDocument": {"uri": self.uri(name)}, "position": position});
        self.ask(&format!("textDocument/{method}"), params).unwrap()
    }

    /// The cursor is at the `‸` in the text.
    fn ask_in(&mut self, method: &str, name: &str, text: &str) -> Value {
        let before = text.split('‸').next().unwrap();
        let column = before.rsplit('\n').next().unwrap().encode_utf16().count();
        self.edit(name, &text.replace('‸', ""));
        self.ask_at(
            method,
            name,
            Position::new(before.matches('\n').count() as u32, column as u32),
        )
    }

    /// The text after the first quick fix in the file.
    fn fixed(&mut self, name: &str, text: &str) -> String {
        let found = self.edit(name, text).to_vec();
        let uri = self.uri(name);
        let range = lsp_types::Range::new(Position::default(), Position::new(9999, 0));
        let params =
            json!({"textDocument": {"uri": uri}, "range": range, "context": {"diagnostics": []}});
        let actions = self.ask("textDocument/codeAction", params).unwrap();
        assert_eq!(actions[0]["kind"], "quickfix", "{found:#?}");
        apply(text, &actions[0]["edit"]["changes"][uri.as_str()][0])
    }
}
