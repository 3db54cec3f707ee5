//! The error of naming or pulling an image, and helpers that make untrusted text safe to print.

use std::fmt;

use crate::failure::Failure;

/// Why an image could not be named, pulled or read.
///
/// Neither the message nor the help may ever hold a secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ImageError {
    pub message: String,
    pub help: Option<String>,
    pub kind: ImageErrorKind,
}

/// What an error says about the server. It decides whether a cached copy may be used instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageErrorKind {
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
            kind: ImageErrorKind::Other,
        }
    }

    /// The error for content that does not match its digest or its size. `what` names the content,
    /// as in "the manifest".
    pub fn corrupt(what: &str, reason: impl fmt::Display) -> Self {
        Self::new(format!("{what} is corrupt: {reason}")).with_help("push or save the image again")
    }

    pub fn with_help(self, help: impl fmt::Display) -> Self {
        Self {
            help: Some(printable(&help.to_string())),
            ..self
        }
    }

    pub fn with_kind(self, kind: ImageErrorKind) -> Self {
        Self { kind, ..self }
    }

    /// Puts `context` and a colon before the message.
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

/// Replaces control characters with spaces.
///
/// File names in a layer and a server's messages are untrusted, and could hold escape sequences
/// that drive the user's terminal.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// Makes untrusted text printable, and cuts it to a length that fits in a message.
pub fn excerpt(text: &str) -> String {
    const MAX_CHARACTERS: usize = 200;
    match text.char_indices().nth(MAX_CHARACTERS) {
        Some((end, _)) => printable(&text[..end]) + "…",
        None => printable(text),
    }
}

/// Describes an I/O error in lower case, without a suffix such as `(os error 2)`.
pub fn io_reason(error: &std::io::Error) -> String {
    let text = error.to_string();
    match text.split_once(" (os error") {
        Some((reason, _)) => reason.to_lowercase(),
        None => text.to_lowercase(),
    }
}
