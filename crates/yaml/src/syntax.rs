//! The error for a text that cannot be parsed.

use std::ops::Range;

use super::Span;
use crdvet_base::limits::NESTING;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The bytes are not text.
    Encoding,
    Syntax,
    /// The input is past one of crdvet's stated limits.
    Limit,
}

#[derive(Clone, Debug)]
pub struct SyntaxError {
    pub cause: Cause,
    pub span: Span,
    pub message: String,
    pub help: Option<&'static str>,
    /// The part of the file that gave no tree: the broken document.
    pub lost: Span,
}

impl SyntaxError {
    pub(super) fn new(cause: Cause, range: Range<usize>, message: impl Into<String>) -> Self {
        let span = Span::from(range);
        Self {
            cause,
            span,
            message: message.into(),
            help: None,
            lost: span,
        }
    }

    pub(super) fn help(self, help: &'static str) -> Self {
        Self {
            help: Some(help),
            ..self
        }
    }

    /// Says which part of the file gives no tree because of this error.
    pub(super) fn losing(self, lost: Range<usize>) -> Self {
        Self {
            lost: lost.into(),
            ..self
        }
    }

    pub(super) fn too_deep(at: usize) -> Self {
        Self::new(
            Cause::Limit,
            at..at,
            format!("lists and objects nest deeper than the limit of {NESTING} levels"),
        )
    }
}
