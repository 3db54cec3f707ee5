//! Runs users' tests of their CRDs and policies: suites, and files of valid and invalid samples.

pub(super) mod coverage;
pub(super) mod samples;
pub(super) mod suites;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::crd::{self, Faults};
use super::objects::check_syntax;
use crate::engine::{Engine, Verdict};
use crate::finding::{Outcome, Skip, Skipped};
use crate::project::suites::{find_feature_gates, read_feature_gates};
use crate::project::{CrdCopy, CrdId, Project, ProjectFile};
use crate::rules::document::report_syntax;
use crate::suite::TestResult;
use crdvet_base::failure::Failure;
use crdvet_base::source::{self, Source};
use crdvet_yaml::{File, NodeId};

/// What a sample's resources must get from the server.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Expected {
    Accepted,
    Rejected,
}

/// What all tests of one run share.
#[derive(Default)]
pub struct TestRun {
    /// Only the tests that have this text in their name run.
    filter: Option<String>,
    log: Mutex<TestLog>,
    /// The `FeatureGate` objects in each folder that a suite has needed.
    feature_gates: Mutex<HashMap<PathBuf, Arc<Vec<File>>>>,
}

/// What the tests so far have exercised.
#[derive(Default)]
struct TestLog {
    tested_crds: HashMap<CrdId, Arc<CrdCopy>>,
    /// The `rule` of each CEL rule that rejected a write, and each expression of a policy that objected.
    failed_rules: HashSet<NodeId>,
}

impl TestRun {
    pub fn new(filter: Option<String>) -> Self {
        Self {
            filter,
            ..Self::default()
        }
    }

    /// Whether the filter picks the test. One that it does not pick is counted.
    fn picks(&self, name: &str, out: &mut Outcome) -> bool {
        let is_picked = self
            .filter
            .as_ref()
            .is_none_or(|filter| name.contains(filter));
        if !is_picked {
            out.tests.get_or_insert_default().filtered_out += 1;
        }
        is_picked
    }

    fn log(&self) -> MutexGuard<'_, TestLog> {
        self.log.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn record_tested(&self, copy: &Arc<CrdCopy>) {
        self.log().tested_crds.insert(copy.id, copy.clone());
    }

    fn record_failed(&self, failed_rules: Vec<NodeId>) {
        self.log().failed_rules.extend(failed_rules);
    }

    fn feature_gates_for(&self, source: &dyn Source, suite: &Path) -> Arc<Vec<File>> {
        let Some(folder) = find_feature_gates(source, suite) else {
            return Arc::default();
        };
        let mut known = self
            .feature_gates
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        known
            .entry(source::absolute(&folder))
            .or_insert_with(|| Arc::new(read_feature_gates(source, &folder)))
            .clone()
    }
}

/// A CRD that does not parse may be the one under test, unless it is a fixture of some other test.
pub(super) fn check_tested_file(project: &Project, file: &ProjectFile) -> Outcome {
    if !file.input.role.is_fixture {
        return check_syntax(project, file);
    }
    file.visit_objects(None, |batch, out| {
        for (error, _) in &batch.unparsed {
            out.skipped
                .push(Skipped::unparsed(Skip::Fixture, batch.file, error));
        }
    })
}

/// Returns whether tests can run against these copies. A test means nothing against a CRD that no
/// server would install, so the faults of a broken one are reported here, unless another unit has
/// reported them.
fn check_tested_crds(
    engine: &Engine,
    copies: &[Arc<CrdCopy>],
    out: &mut Outcome,
) -> Result<bool, Failure> {
    let mut are_all_sound = true;
    for copy in copies {
        let is_broken = crd::is_broken(engine, copy);
        are_all_sound &= !is_broken;
        if !engine.mark_crd_checked(copy.id) {
            continue;
        }
        out.counts.crds += 1;
        if is_broken {
            let tree = copy.tree()?;
            let object = tree.object()?;
            engine.mark_checked(object.file);
            engine.report(crd::assess(engine, object, Faults::All), out);
        }
    }
    Ok(are_all_sound)
}

fn assess_syntax(engine: &Engine, file: &File) -> Verdict {
    engine.assess_once(&[file], |out| {
        for error in &file.errors {
            report_syntax(file, error, out);
        }
    })
}

/// Adds a test to the run, with the findings that say why it failed.
fn report_test(engine: &Engine, result: TestResult, mut verdict: Verdict, out: &mut Outcome) {
    if verdict.has_findings() {
        verdict.tag("test", &result.tag());
    }
    engine.report(verdict, out);
    out.tests.get_or_insert_default().results.push(result);
}
