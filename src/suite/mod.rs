//! Test suites in the format of openshift/api, and what it takes to compare a write with a test's expectations.

pub mod difference;
mod expectation;
pub mod gates;
pub mod matching;
pub mod patch;
mod read;
mod results;
mod written;

use std::ops::Range;

pub use results::{Coverage, Status, TestResult, Tests, UntestedRule};
pub use written::Written;

use crdvet_base::wording::{Help, closest};
use crdvet_yaml::Node;

pub struct Suite<'a> {
    pub crd_name: Option<&'a Node>,
    pub version: Option<&'a Node>,
    /// Those that must be on, or with a leading `-`, off.
    pub feature_gates: Vec<&'a str>,
    pub tests: Vec<Test<'a>>,
    pub faults: Vec<Fault<'a>>,
}

pub struct Test<'a> {
    /// Its name, or the whole test if it has none.
    pub anchor: &'a Node,
    pub name: String,
    /// None if the test has a fault, and cannot run.
    pub script: Option<Script<'a>>,
}

pub struct Script<'a> {
    pub initial: Written<'a>,
    /// None in a test of a create.
    pub updated: Option<Written<'a>>,
    pub expected: Option<Written<'a>>,
    pub error: Option<&'a Node>,
    pub status_error: Option<&'a Node>,
    /// They make the CRD under which `initial` is stored.
    pub patches: Vec<patch::Patch<'a>>,
}

/// Where a suite departs from the format.
pub struct Fault<'a> {
    pub node: &'a Node,
    pub part: Part,
    pub message: String,
    pub help: Help,
    /// Whether every test runs as it is meant to all the same.
    pub is_harmless: bool,
}

pub enum Part {
    Value,
    Key,
    /// Of a string's value.
    Inside(Range<usize>),
}

impl<'a> Fault<'a> {
    fn new(node: &'a Node, message: impl Into<String>, help: impl Into<Help>) -> Self {
        Self {
            node,
            part: Part::Value,
            message: message.into(),
            help: help.into(),
            is_harmless: false,
        }
    }
}

/// Whether a document is meant as a suite, even if one of its keys is misspelt or misplaced.
pub fn is_suite(root: &Node) -> bool {
    let has = |object: &Node, keys: &[&str]| {
        object
            .entries()
            .iter()
            .any(|entry| closest(&entry.key, keys.iter().copied()).is_some())
    };
    let has_tests = |object: &Node| has(object, &["onCreate", "onUpdate"]);
    let has_name = has(root, &["crdName"]);
    root.get("spec").is_none()
        && (root
            .get("tests")
            .is_some_and(|tests| has_tests(tests) || root.get("crdName").is_some())
            || has_name && (has_tests(root) || root.children().any(has_tests)))
}

/// Whether a text is worth parsing for suites.
pub fn may_hold_suites(text: &str) -> bool {
    ["crdName", "onCreate", "onUpdate"]
        .iter()
        .any(|key| memchr::memmem::find(text.as_bytes(), key.as_bytes()).is_some())
}

/// For a text that does not parse.
pub fn looks_like_suite(text: &str) -> bool {
    text.contains("crdName") && (text.contains("onCreate") || text.contains("onUpdate"))
}
