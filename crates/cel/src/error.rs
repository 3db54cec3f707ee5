//! The errors of compiling and evaluating an expression, and the spans that they point to.

use std::fmt;
use std::ops::Range;

use crdvet_base::kube::Feature;
use crdvet_base::wording::Help;

/// A range of bytes in an expression's text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    /// Returns the span from the start of this one to the end of `last`.
    pub fn to(self, last: Self) -> Self {
        Self {
            start: self.start,
            end: last.end,
        }
    }

    pub fn range(self) -> Range<usize> {
        self.start..self.end
    }

    /// Returns the span's text on one line, cut to a length that suits a message.
    pub fn excerpt(self, source: &str) -> String {
        const MAX_CHARACTERS: usize = 60;
        let text = one_line(source.get(self.range()).unwrap_or_default());
        match text.char_indices().nth(MAX_CHARACTERS) {
            Some((cut, _)) => format!("{}…", &text[..cut]),
            None => text,
        }
    }
}

/// Puts an expression on one line, by replacing each run of white space with one space.
pub fn one_line(source: &str) -> String {
    source.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The kind of a [`CompileError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mistake {
    /// The text does not parse, or is too long or too deeply nested.
    Syntax,
    /// An object lacks the field that is read from it.
    UnknownField,
    /// An operator or function does not accept its operands, each a bool, an int or a string.
    /// Unlike other type errors, this is no less wrong if the operands are `dyn`.
    ScalarOperands,
    /// Any other unknown name, or operands that do not fit.
    Type,
    /// A pattern, duration, format string or other constant that can never work.
    Literal,
    /// Valid CEL that the target release does not have yet.
    TooNew,
    /// The expressions of one schema are together larger than crdvet's own limit.
    Limit,
}

/// One reason why an expression does not compile.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CompileError {
    pub mistake: Mistake,
    pub span: Span,
    pub message: String,
    pub help: Option<Help>,
}

/// The result of a compiler pass. The error is boxed to keep recursive passes' stack frames small.
pub(crate) type CompileResult<T> = Result<T, Box<CompileError>>;

impl CompileError {
    pub(crate) fn new(mistake: Mistake, span: Span, message: impl Into<String>) -> Box<Self> {
        Box::new(Self {
            mistake,
            span,
            message: message.into(),
            help: None,
        })
    }

    pub(crate) fn syntax_error(span: Span, message: impl Into<String>) -> Box<Self> {
        Self::new(Mistake::Syntax, span, message)
    }

    pub(crate) fn type_error(span: Span, message: impl Into<String>) -> Box<Self> {
        Self::new(Mistake::Type, span, message)
    }

    pub(crate) fn invalid_literal(span: Span, message: impl Into<String>) -> Box<Self> {
        Self::new(Mistake::Literal, span, message)
    }

    /// Makes the error for a construct, named by `what`, that needs a later release.
    pub(crate) fn too_new(span: Span, what: &str, feature: Feature) -> Box<Self> {
        let message = format!("{what} needs Kubernetes {} or later", feature.since());
        Self::new(Mistake::TooNew, span, message)
    }

    pub(crate) fn help(mut self: Box<Self>, help: impl Into<Help>) -> Box<Self> {
        self.help = Some(help.into());
        self
    }

    pub(crate) fn maybe_help(mut self: Box<Self>, help: Option<impl Into<Help>>) -> Box<Self> {
        self.help = help.map(Into::into);
        self
    }
}

/// Why an evaluation gave no value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EvalError {
    /// A field or key is not there. This holds the part of the expression that reads it.
    Missing(String),
    /// Any other failure, with its message.
    Failed(String),
    /// The run-time cost limit was reached. Unlike other errors, `&&` and `||` never ignore it.
    TooCostly,
    /// The result depends on a `Value::Unknown`.
    Unknown,
}

impl EvalError {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self::Failed(message.into())
    }
}

impl fmt::Display for EvalError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing(text) => write!(out, "`{text}` is not set"),
            Self::Failed(message) => out.write_str(message),
            Self::Unknown => out.write_str("it reads a value that is not known yet"),
            Self::TooCostly => out.write_str("it runs past the cost limit for one evaluation"),
        }
    }
}
