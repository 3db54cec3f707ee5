//! Why a pattern is rejected by Go, or is past crdvet's limits.

use std::fmt;
use std::ops::Range;

use crate::limits::{COMPILED_PATTERN_BYTES, PATTERN_BYTES, STEPS};
use crate::wording::grouped;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PatternErrorKind {
    Lookaround,
    Backreference,
    UnknownEscape,
    UnknownGroup,
    BadGroupName,
    UnclosedGroup,
    UnopenedGroup,
    UnclosedClass,
    BackwardRange,
    UnknownClass,
    NothingToRepeat,
    RepeatedRepeat,
    BadRepeatCount,
    TrailingBackslash,
    TooDeep,
    // Go may accept such a pattern, but it is past what crdvet will compile or run.
    TooLong,
    TooLarge,
    TooSlow,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PatternError {
    pub kind: PatternErrorKind,
    /// The byte offsets of the faulty part in the pattern.
    pub range: Range<usize>,
    /// The text of that part.
    pub part: String,
}

impl From<PatternErrorKind> for PatternError {
    fn from(kind: PatternErrorKind) -> Self {
        Self {
            kind,
            range: 0..0,
            part: String::new(),
        }
    }
}

impl fmt::Display for PatternError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let part = &self.part;
        match self.kind {
            PatternErrorKind::Lookaround => {
                write!(out, "Go has no lookahead or lookbehind (`{part}`)")
            }
            PatternErrorKind::Backreference => write!(out, "Go has no backreferences (`{part}`)"),
            PatternErrorKind::UnknownEscape => write!(out, "Go accepts no `{part}` here"),
            PatternErrorKind::UnknownGroup => {
                write!(out, "Go knows no group or flag that starts `{part}`")
            }
            PatternErrorKind::BadGroupName => write!(out, "`{part}` does not name a group"),
            PatternErrorKind::UnclosedGroup => write!(out, "a `(` is never closed"),
            PatternErrorKind::UnopenedGroup => write!(out, "a `)` closes nothing"),
            PatternErrorKind::UnclosedClass => write!(out, "a `[` is never closed"),
            PatternErrorKind::BackwardRange => write!(out, "the range `{part}` runs backwards"),
            PatternErrorKind::UnknownClass => write!(out, "Go knows no character class `{part}`"),
            PatternErrorKind::NothingToRepeat => {
                write!(out, "`{part}` has nothing before it to repeat")
            }
            PatternErrorKind::RepeatedRepeat => write!(out, "`{part}` repeats a repetition"),
            PatternErrorKind::BadRepeatCount => {
                write!(out, "`{part}` counts backwards or past 1000 repeats in all")
            }
            PatternErrorKind::TrailingBackslash => write!(out, "it ends in a lone backslash"),
            PatternErrorKind::TooDeep => write!(out, "its groups nest more than 1000 deep"),
            PatternErrorKind::TooLong => write!(
                out,
                "it is longer than the limit of {} KiB",
                PATTERN_BYTES >> 10
            ),
            PatternErrorKind::TooLarge => {
                write!(
                    out,
                    "it compiles to more than the limit of {} MiB",
                    COMPILED_PATTERN_BYTES >> 20
                )
            }
            PatternErrorKind::TooSlow => {
                write!(
                    out,
                    "matching takes more than the limit of {} steps",
                    grouped(STEPS as u64)
                )
            }
        }
    }
}
