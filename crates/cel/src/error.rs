//! Why an expression does not compile, or gives no value.

use std::fmt;
use std::ops::Range;

use crdvet_base::kube::Feature;
use crdvet_base::wording::Help;

/// Bytes of the expression's text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn to(self, last: Self) -> Self {
        Self {
            start: self.start,
            end: last.end,
        }
    }

    pub fn range(self) -> Range<usize> {
        self.start..self.end
    }

    /// The text, on one line and cut to a length that suits a message.
    pub fn excerpt(self, source: &str) -> String {
        const LONGEST: usize = 60;
        let text = one_line(source.get(self.range()).unwrap_or_default());
        match text.char_indices().nth(LONGEST) {
            Some((cut, _)) => format!("{}…", &text[..cut]),
            None => text,
        }
    }
}

/// An expression with each run of white space as one space.
pub fn one_line(source: &str) -> String {
    source.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mistake {
    Syntax,
    /// An unknown name, or operands that do not fit.
    Type,
    /// A pattern, duration, format string or other constant that can never work.
    Literal,
    /// Good CEL that the target release does not have yet.
    TooNew,
    /// Past a limit of crdvet's on many expressions together.
    Limit,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CompileError {
    pub mistake: Mistake,
    pub span: Span,
    pub message: String,
    pub help: Option<Help>,
}

/// Boxed, to keep the frames of the recursive passes small.
pub(super) type Compiled<T> = Result<T, Box<CompileError>>;

impl CompileError {
    pub(super) fn new(mistake: Mistake, span: Span, message: impl Into<String>) -> Box<Self> {
        Box::new(Self {
            mistake,
            span,
            message: message.into(),
            help: None,
        })
    }

    pub(super) fn too_new(span: Span, what: &str, feature: Feature) -> Box<Self> {
        Self::new(
            Mistake::TooNew,
            span,
            format!("{what} needs Kubernetes {} or later", feature.since()),
        )
    }

    pub(super) fn help(mut self: Box<Self>, help: impl Into<Help>) -> Box<Self> {
        self.help = Some(help.into());
        self
    }

    pub(super) fn maybe_help(mut self: Box<Self>, help: Option<impl Into<Help>>) -> Box<Self> {
        self.help = help.map(Into::into);
        self
    }
}

/// Why an evaluation gave no value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EvalError {
    /// A field or key that is not there, by the text that reads it.
    Missing(String),
    Failed(String),
    /// The run-time cost limit was reached. No operator absorbs this.
    TooCostly,
    /// The result depends on a `Value::Unknown`.
    Unknown,
}

impl EvalError {
    pub(super) fn new(message: impl Into<String>) -> Self {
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
