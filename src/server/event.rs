//! What a worker is told, by the editor or by the watcher of the disk.

use std::path::PathBuf;

use lsp_server::RequestId;
use lsp_types::request::{
    CodeActionRequest, Completion, GotoDefinition, HoverRequest, Request as _,
};
use lsp_types::{
    CodeActionKind, CodeActionParams, Position, Range, TextDocumentPositionParams, Url,
};
use serde_json::{Value, from_value};

pub enum Event {
    Open {
        path: PathBuf,
        uri: Url,
        version: i32,
        text: String,
    },
    Change {
        path: PathBuf,
        version: i32,
        text: String,
    },
    Close(PathBuf),
    Ask {
        id: RequestId,
        path: PathBuf,
        question: Question,
    },
    /// The editor knows of a change on disk, so the watcher should not wait for its next look.
    LookAtDisk,
    ChangedOnDisk(Vec<PathBuf>),
    Finish,
}

/// A request of the editor about a place in an open file.
#[derive(Clone, Copy)]
pub enum Question {
    Complete(Position),
    Hover(Position),
    Definition(Position),
    Fixes(Range),
    /// The editor asks only for sorts of code actions that crdvet has none of, as it may on a save.
    OtherActions,
}

impl Question {
    /// Returns the file and the question, or `None` for a method that the server does not offer.
    pub fn read(method: &str, params: Value) -> Option<serde_json::Result<(Url, Self)>> {
        match method {
            Completion::METHOD => Some(read_at_position(params, Self::Complete)),
            HoverRequest::METHOD => Some(read_at_position(params, Self::Hover)),
            GotoDefinition::METHOD => Some(read_at_position(params, Self::Definition)),
            CodeActionRequest::METHOD => Some(read_fixes(params)),
            _ => None,
        }
    }
}

fn read_at_position(
    params: Value,
    question: fn(Position) -> Question,
) -> serde_json::Result<(Url, Question)> {
    let params: TextDocumentPositionParams = from_value(params)?;
    Ok((params.text_document.uri, question(params.position)))
}

fn read_fixes(params: Value) -> serde_json::Result<(Url, Question)> {
    let params: CodeActionParams = from_value(params)?;
    // The empty kind stands for all kinds.
    let wants_fixes = params.context.only.is_none_or(|kinds| {
        kinds.contains(&CodeActionKind::QUICKFIX) || kinds.contains(&CodeActionKind::EMPTY)
    });
    let question = if wants_fixes {
        Question::Fixes(params.range)
    } else {
        Question::OtherActions
    };
    Ok((params.text_document.uri, question))
}
