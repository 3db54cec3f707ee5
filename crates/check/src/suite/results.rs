//! The results of a run's tests and their coverage, as the reports need them.

use crate::finding::Place;

#[derive(Debug, Default)]
pub struct Tests {
    /// The results are sorted by file and line.
    pub results: Vec<TestResult>,
    /// The number of tests that `--filter` left out.
    pub filtered_out: usize,
}

#[derive(Debug)]
pub struct TestResult {
    pub file: String,
    pub line: usize,
    pub name: String,
    pub status: Status,
}

/// The variants are ordered from best to worst, so `max` picks the worse of two.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    #[default]
    Passed,
    /// The test passed, but its expected error names no field and quotes no rule.
    RejectionOnly,
    Failed,
    /// The test is malformed, its CRD is missing or broken, or the rejection that it expects may
    /// come from an expression that only a cluster can run.
    NotRun,
}

impl Tests {
    pub fn count(&self, statuses: &[Status]) -> usize {
        self.results
            .iter()
            .filter(|result| statuses.contains(&result.status))
            .count()
    }

    pub fn passed(&self) -> usize {
        self.count(&[Status::Passed, Status::RejectionOnly])
    }

    pub fn ran(&self) -> usize {
        self.results.len() - self.count(&[Status::NotRun])
    }
}

impl TestResult {
    /// Returns the value that links a diagnostic to this test, under the diagnostic's key `test`.
    pub fn tag(&self) -> serde_json::Value {
        serde_json::json!({"name": self.name, "file": self.file, "line": self.line})
    }
}

/// How many CEL rules the tests made fail.
#[derive(Debug, Default)]
pub struct Coverage {
    /// The number of CEL rules, tested or not.
    pub rules: usize,
    /// The rules that no test made fail, sorted by file and line.
    pub untested: Vec<UntestedRule>,
}

#[derive(Debug)]
pub struct UntestedRule {
    pub file: String,
    pub line: usize,
    pub owner: RuleOwner,
    pub rule: String,
    /// The Go marker that the rule was generated from.
    pub source: Option<Place>,
}

#[derive(Debug)]
pub enum RuleOwner {
    Crd {
        name: String,
        version: String,
        /// The path of the field that has the rule. It is empty for a rule at the root.
        field: String,
    },
    /// An admission policy, by its name.
    Policy(String),
}

impl Coverage {
    pub fn covered(&self) -> usize {
        self.rules - self.untested.len()
    }

    /// Returns the coverage rounded down to a tenth, so that it is 100 only if no rule is untested.
    pub fn percent(&self) -> f64 {
        if self.rules == 0 {
            return 100.0;
        }
        let permille = self.covered() * 1000 / self.rules;
        permille as f64 / 10.0
    }

    pub fn is_below(&self, percent: f64) -> bool {
        (self.covered() as f64) * 100.0 < percent * self.rules as f64
    }
}
