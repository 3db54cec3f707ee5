//! Why an image could not be had.

use std::fmt;

use crate::failure::Failure;

/// One sentence that names the cause, and what to do about it. Neither ever holds a secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ImageError {
    pub message: String,
    pub help: Option<String>,
    pub kind: ErrorKind,
}

/// What an error says about the server. It decides whether a cached copy may be used instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The server could not answer for now: no connection, a time-out, or status 408, 429 or 5xx.
    Unreachable,
    /// The registry said that it has no such image.
    NotFound,
    /// Anything else, such as a refused login, an untrusted certificate or corrupt content.
    Other,
}

impl ImageError {
    pub fn new(message: impl fmt::Display) -> Self {
        Self {
            message: printable(&message.to_string()),
            help: None,
            kind: ErrorKind::Other,
        }
    }

    pub fn with_help(self, help: impl fmt::Display) -> Self {
        Self {
            help: Some(printable(&help.to_string())),
            ..self
        }
    }

    pub fn with_kind(self, kind: ErrorKind) -> Self {
        Self { kind, ..self }
    }

    pub fn context(self, context: impl fmt::Display) -> Self {
        Self {
            message: format!("{}: {}", printable(&context.to_string()), self.message),
            ..self
        }
    }
}

impl fmt::Display for ImageError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for ImageError {}

impl From<ImageError> for Failure {
    fn from(error: ImageError) -> Self {
        Self {
            message: error.message,
            help: error.help,
        }
    }
}

/// Names in a layer and a server's words come from strangers, who must not drive the terminal.
fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// A stranger's text, cut to what fits in a message.
pub fn excerpt(text: &str) -> String {
    const LONGEST: usize = 200;
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => printable(&text[..end]) + "…",
        None => printable(text),
    }
}

/// An I/O error in the words of the system, without `(os error 2)`.
pub fn reason(error: &std::io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error")
        .next()
        .unwrap_or(&text)
        .to_lowercase()
}
