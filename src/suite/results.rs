//! What came of a run's tests, for the reports.

#[derive(Debug, Default)]
pub struct Tests {
    /// By file and line.
    pub results: Vec<TestResult>,
    /// How many `--filter` left out.
    pub filtered_out: usize,
}

#[derive(Debug)]
pub struct TestResult {
    pub file: String,
    pub line: usize,
    pub name: String,
    pub status: Status,
}

/// From best to worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    #[default]
    Passed,
    /// It passed, but its expected error names no field and quotes no rule.
    RejectionOnly,
    Failed,
    /// The test is malformed, or its CRD is missing or broken.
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
    /// What its diagnostics have under the key `test`.
    pub fn tag(&self) -> serde_json::Value {
        serde_json::json!({"name": self.name, "file": self.file, "line": self.line})
    }
}

#[derive(Debug, Default)]
pub struct Coverage {
    pub rules: usize,
    /// By file and line.
    pub untested: Vec<UntestedRule>,
}

#[derive(Debug)]
pub struct UntestedRule {
    pub file: String,
    pub line: usize,
    pub crd: String,
    pub version: String,
    /// The path of the field that has the rule. Empty at the root.
    pub field: String,
    pub rule: String,
}

impl Coverage {
    pub fn covered(&self) -> usize {
        self.rules - self.untested.len()
    }

    /// Rounded down to a tenth, so that only all rules make 100.
    pub fn percent(&self) -> f64 {
        (self.covered() * 1000)
            .checked_div(self.rules)
            .map_or(100.0, |permille| permille as f64 / 10.0)
    }

    pub fn is_below(&self, percent: f64) -> bool {
        (self.covered() as f64) * 100.0 < percent * self.rules as f64
    }
}
