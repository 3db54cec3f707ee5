//! Runs each suite in a file against the copies of its CRD, or against a built-in kind.

use std::sync::Arc;

use rayon::prelude::*;

use super::{TestRun, assess_syntax, check_tested_crds, report_test};
use crate::engine::Verdict;
use crate::finding::{Findings, Outcome};
use crate::project::suites::{SuiteCrds, SuiteFile};
use crate::project::{CrdCopy, PolicySet, Project};
use crate::rules;
use crate::rules::document::check_duplicates;
use crate::rules::suite::{Bench, BuiltInBench, Trial, report_missing_crd};
use crate::suite::{Status, Suite, Test, TestResult};
use crate::units::crd::is_unusable;
use crate::units::write::policy_files;
use crdvet_base::failure::Failure;
use crdvet_base::kube::KubeVersion;
use crdvet_base::wording::code;
use crdvet_yaml::{Document, File, Node};

/// What came of each of a suite's tests, in the suite's order.
type Trials = Vec<(Verdict, Trial)>;

/// What came of a suite's tests against one copy of its CRD.
struct SuiteRun<'c> {
    copy: &'c Arc<CrdCopy>,
    trials: Trials,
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

    let policies = project.policies().map(PolicySet::policies);
    if let Some(bench) = BuiltInBench::find(&suite, project.targets().newest(), policies) {
        let trials = run_each_test(project, &suite, &[file], |test, kube, out| {
            bench.run(test, kube, out)
        });
        report_tests(project, &suite, file, vec![trials], run, &mut outcome);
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
    let mut all_trials = Vec::new();
    for suite_run in runs {
        run.record_tested(suite_run.copy);
        all_trials.push(suite_run.trials);
    }
    report_tests(project, &suite, file, all_trials, run, &mut outcome);
    Ok(outcome)
}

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
    let trials = model.with_served(|served| {
        let bench = Bench {
            suite,
            served,
            has_conversion_webhook,
            crd_file,
            policies: project.policies().map(PolicySet::policies),
        };
        run_each_test(project, suite, &[file, crd_file], |test, kube, out| {
            bench.run(test, kube, out)
        })
    });
    Ok(SuiteRun { copy, trials })
}

/// Runs each test on every target version, since it must pass on all. `files` are those that findings
/// point into.
fn run_each_test(
    project: &Project,
    suite: &Suite<'_>,
    files: &[&File],
    run: impl Fn(&Test<'_>, KubeVersion, &mut Findings) -> Trial,
) -> Trials {
    let files = [files, policy_files(project)].concat();
    let mut trials = Vec::new();
    for test in &suite.tests {
        let mut trial = Trial::default();
        let verdict = project.engine.assess(false, &files, |context, out| {
            trial.absorb(run(test, context.kube, out));
        });
        trials.push((verdict, trial));
    }
    trials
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
    runs: Vec<Trials>,
    run: &TestRun,
    out: &mut Outcome,
) {
    let mut worst_by_test: Vec<Option<(Verdict, Status)>> =
        suite.tests.iter().map(|_| None).collect();
    for trials in runs {
        for (worst, (verdict, trial)) in worst_by_test.iter_mut().zip(trials) {
            run.record_failed(trial.failed_rules);
            out.rules_not_run.of_policies.extend(trial.not_run);
            if worst
                .as_ref()
                .is_none_or(|(_, status)| trial.status > *status)
            {
                *worst = Some((verdict, trial.status));
            }
        }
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
