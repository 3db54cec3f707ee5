//! The model of a test suite in the format of openshift/api.
//!
//! [`Suite::read`] reads a suite from a document. [`matching`] and [`difference`] compare the
//! result of a write with what a test expects. Running a test is the job of `rules::suite`.

mod detect;
pub mod difference;
mod expectation;
mod field_path;
pub mod gates;
mod keyword_errors;
pub mod matching;
pub mod patch;
mod read;
mod results;
mod written;

use std::ops::Range;

pub use detect::{is_suite, looks_like_suite, may_hold_suites};
pub use results::{Coverage, RuleOwner, Status, TestResult, Tests, UntestedRule};
pub use written::Written;

use crdvet_base::wording::Help;
use crdvet_yaml::Node;

pub struct Suite<'a> {
    pub crd_name: Option<&'a Node>,
    pub version: Option<&'a Node>,
    /// The feature gates that must be on. A gate with a leading `-` must be off.
    pub feature_gates: Vec<&'a str>,
    pub tests: Vec<Test<'a>>,
    pub problems: Vec<FormatProblem<'a>>,
}

pub struct Test<'a> {
    /// The node that findings point at: the test's name, or the whole test if it has none.
    pub anchor: &'a Node,
    pub name: String,
    /// This is `None` if the test has a format problem, and so cannot run.
    pub script: Option<Script<'a>>,
}

/// What a test writes, and what it expects to happen.
pub struct Script<'a> {
    pub initial: Written<'a>,
    /// This is `None` in an `onCreate` test.
    pub updated: Option<Written<'a>>,
    pub expected: Option<Written<'a>>,
    /// The value of `expectedError`.
    pub error: Option<&'a Node>,
    /// The value of `expectedStatusError`.
    pub status_error: Option<&'a Node>,
    /// The `initialCRDPatches`, which change the CRD only while `initial` is stored.
    pub patches: Vec<patch::Patch<'a>>,
}

/// A place where a suite does not follow the format.
pub struct FormatProblem<'a> {
    pub node: &'a Node,
    pub part: NodePart,
    pub message: String,
    pub help: Help,
    /// Whether every test still runs as its author meant it to.
    pub is_harmless: bool,
}

/// The part of a node that a problem is about.
pub enum NodePart {
    Value,
    Key,
    /// A range of bytes in the value of a string.
    InsideString(Range<usize>),
}

impl<'a> FormatProblem<'a> {
    fn new(node: &'a Node, message: impl Into<String>, help: impl Into<Help>) -> Self {
        Self {
            node,
            part: NodePart::Value,
            message: message.into(),
            help: help.into(),
            is_harmless: false,
        }
    }
}
