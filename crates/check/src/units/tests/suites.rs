//! Runs each suite in a file against the copies of its CRD.

use std::sync::Arc;

use rayon::prelude::*;

use super::{TestRun, assess_syntax, check_tested_crds, report_test};
use crate::engine::Verdict;
use crate::finding::Outcome;
use crate::project::suites::{SuiteCrds, SuiteFile};
use crate::project::{CrdCopy, Project};
use crate::rules;
use crate::rules::document::check_duplicates;
use crate::rules::suite::{Bench, Trial, report_missing_crd};
use crate::suite::{Status, Suite, TestResult};
use crate::units::crd::is_unusable;
use crdvet_base::failure::Failure;
use crdvet_base::wording::code;
use crdvet_yaml::{Document, File, Node};

/// What came of a suite's tests against one copy of its CRD.
struct SuiteRun<'c> {
    copy: &'c Arc<CrdCopy>,
    /// There is one for each test, in the suite's order.
    trials: Vec<(Verdict, Trial)>,
}

impl SuiteRun<'_> {
    fn failures(&self) -> usize {
        self.trials
            .iter()
            .filter(|(_, trial)| trial.status == Status::Failed)
            .count()
    }
}

pub fn check(project: &Project, suites: &SuiteFile, run: &TestRun) -> Result<Outcome, Failure> {
    let engine = &project.engine;
    let file = &suites.file;
    let mut outcome = Outcome::default();
    engine.mark_checked(file);
    let is_mixed = suites.is_mixed();
    // The unit that looks at the objects of a named file reports its syntax errors.
    if !is_mixed || suites.input.role.is_walked {
        engine.report(assess_syntax(engine, file), &mut outcome);
    }
    let documents: Vec<_> = suites.suites().collect();
    if is_mixed {
        for document in &documents {
            engine.mark_suite_among_objects(file, line_of(&document.root, file));
        }
    }
    let outcomes: Vec<_> = documents
        .par_iter()
        .map(|document| check_suite(project, suites, document, run))
        .collect();
    for suite_outcome in outcomes {
        outcome.absorb(suite_outcome?);
    }
    Ok(outcome)
}

fn check_suite(
    project: &Project,
    suites: &SuiteFile,
    document: &Document,
    run: &TestRun,
) -> Result<Outcome, Failure> {
    let engine = &project.engine;
    let file = &suites.file;
    let mut outcome = Outcome::default();
    let mut suite = Suite::read(&document.root);
    let format_verdict = engine.assess_once(&[file], |out| {
        // A second `onCreate` hides the first. openshift/api's harness accepts that, so it is only
        // a warning.
        check_duplicates(document, &document.root, Some("the suite"), out);
        rules::suite::check_format(&suite, out);
    });
    engine.report(format_verdict, &mut outcome);
    suite
        .tests
        .retain(|test| run.picks(&test.name, &mut outcome));
    if suite.tests.is_empty() {
        return Ok(outcome);
    }

    let path = &suites.input.path;
    let crds = SuiteCrds::choose(
        project.crds(),
        &suite,
        path,
        !engine.settings.crds.is_empty(),
        || run.feature_gates_for(&**project.source(), path),
        &|copy| is_unusable(engine, copy),
    );
    if let Some(name) = suite.crd_name
        && crds.copies.is_empty()
    {
        let known = project.crds().readable().map(|copy| &*copy.name);
        engine.report(
            engine.assess_once(&[file], |out| report_missing_crd(name, known, out)),
            &mut outcome,
        );
    }
    let mut runs = Vec::new();
    if check_tested_crds(engine, &crds.copies, &mut outcome)? {
        for copy in &crds.copies {
            runs.push(run_against(project, &suite, file, copy)?);
        }
    }
    outcome.notes.extend(choose_among_runs(
        &mut runs,
        &suite,
        file,
        crds.is_for_unknown_one,
    ));
    report_tests(project, &suite, file, runs, run, &mut outcome);
    Ok(outcome)
}

/// A test must pass on every target version.
fn run_against<'c>(
    project: &Project,
    suite: &Suite<'_>,
    file: &File,
    copy: &'c Arc<CrdCopy>,
) -> Result<SuiteRun<'c>, Failure> {
    let model = copy.model()?;
    let crd_file = model.object().file;
    // A webhook matters only between two versions.
    let has_conversion_webhook =
        model.crd().versions.len() > 1 && project.crds().has_conversion_webhook(copy);
    let mut trials = Vec::new();
    model.with_served(|served| {
        let bench = Bench {
            suite,
            served,
            has_conversion_webhook,
            crd_file,
        };
        for test in &suite.tests {
            let mut trial = Trial::default();
            let verdict = project
                .engine
                .assess(false, &[file, crd_file], |context, out| {
                    trial.absorb(bench.run(test, context.kube, out));
                });
            trials.push((verdict, trial));
        }
    });
    Ok(SuiteRun { copy, trials })
}

/// Sorts the runs from best to worst. If the suite is for one copy and nothing says which, only the
/// best is kept. Returns a note that says which copies were used.
fn choose_among_runs(
    runs: &mut Vec<SuiteRun<'_>>,
    suite: &Suite<'_>,
    file: &File,
    is_for_unknown_one: bool,
) -> Option<String> {
    if runs.len() < 2 {
        return None;
    }
    runs.sort_by_key(SuiteRun::failures);
    let crd = code(suite.crd_name.map_or("", Node::text));
    if is_for_unknown_one {
        runs.truncate(1);
        return Some(format!(
            "nothing says which copy of {crd} has the feature gates of `{}`; `{}` fits it best, and was used",
            file.name,
            runs.first()?.copy.file.name
        ));
    }
    let worst = runs.last()?;
    if worst.failures() == runs.first()?.failures() {
        return None;
    }
    Some(format!(
        "the copies of {crd} differ, and `{}` fails against `{}`; to test only one, name it with `--crds`",
        file.name, worst.copy.file.name
    ))
}

/// A test that fails against several copies is reported for the first. With no run at all, no test
/// could run.
fn report_tests(
    project: &Project,
    suite: &Suite<'_>,
    file: &File,
    runs: Vec<SuiteRun<'_>>,
    run: &TestRun,
    out: &mut Outcome,
) {
    let mut worst_by_test: Vec<Option<(Verdict, Status)>> =
        suite.tests.iter().map(|_| None).collect();
    for suite_run in runs {
        let mut failed_rules = Vec::new();
        for (worst, (verdict, trial)) in worst_by_test.iter_mut().zip(suite_run.trials) {
            failed_rules.extend(trial.failed_rules);
            if worst
                .as_ref()
                .is_none_or(|(_, status)| trial.status > *status)
            {
                *worst = Some((verdict, trial.status));
            }
        }
        run.record_tested(suite_run.copy, failed_rules);
    }
    for (test, worst) in suite.tests.iter().zip(worst_by_test) {
        let (verdict, status) = worst.unwrap_or((Verdict::default(), Status::NotRun));
        let result = TestResult {
            file: file.name.clone(),
            line: line_of(test.anchor, file),
            name: test.name.clone(),
            status,
        };
        report_test(&project.engine, result, verdict, out);
    }
}

fn line_of(node: &Node, file: &File) -> usize {
    node.span.map_or(1, |span| file.text.line_of(span.start))
}
