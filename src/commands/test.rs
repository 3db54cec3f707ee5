//! `test`: suites, and folders of valid and invalid samples, against their CRDs.

use std::path::PathBuf;

use super::describe_paths;
use crate::report;
use crdvet_base::failure::Failure;
use crdvet_base::wording::code;
use crdvet_check::finding::{Outcome, Skip};
use crdvet_check::project::suites::{find_suites, paths_of_pure_suites};
use crdvet_check::suite::Tests;
use crdvet_check::units::{Expected, TestRun};
use crdvet_check::{Project, Unit, check_all, rules};

#[derive(Default)]
pub struct TestRequest {
    /// The files and folders with suites and CRDs.
    pub paths: Vec<PathBuf>,
    pub valid: Vec<PathBuf>,
    pub invalid: Vec<PathBuf>,
    pub filter: Option<String>,
    pub coverage: bool,
    pub fail_under: Option<f64>,
}

pub fn test(mut project: Project, request: &TestRequest) -> Result<Outcome, Failure> {
    if !project.engine().runs(rules::suite::TEST_FAILED.id) {
        return Err(
            Failure::new("the rule `test-failed` is turned off, so no test could fail")
                .help("turn it on"),
        );
    }
    // The folders may lie inside each other. A file is an invalid sample first, then a valid one,
    // and then a suite.
    let invalid = project.load_apart(&request.invalid);
    let mut valid = project.load_apart(&request.valid);
    valid.remove(&invalid.absolute_paths());
    project.engine().mark_walked(&request.valid);
    project.engine().mark_walked(&request.invalid);
    project.add_paths(&request.paths);
    project.files_mut().remove(&valid.absolute_paths());
    project.files_mut().remove(&invalid.absolute_paths());

    let suites = find_suites(&Vec::from_iter(project.files().own_files().cloned()), true);
    project.files_mut().remove(&paths_of_pure_suites(&suites));
    let references = project.settings().crds.clone();
    project.add_references(&references);
    if references.is_empty() {
        project.add_generated_crds(&suites);
    }

    let run = &TestRun::new(request.filter.clone());
    let mut units: Vec<_> = project
        .files()
        .own_files()
        .map(|file| Unit::TestedFile(file))
        .collect();
    if !project.settings().policies.is_empty() {
        units.push(Unit::Policies);
    }
    units.extend(suites.iter().map(|file| Unit::Suites { file, run }));
    for (samples, expected) in [(&valid, Expected::Accepted), (&invalid, Expected::Rejected)] {
        units.extend(samples.own_files().map(|file| Unit::Sample {
            file,
            expected,
            run,
        }));
    }
    if request.coverage || request.fail_under.is_some() {
        units.push(Unit::Coverage {
            run,
            fail_under: request.fail_under,
        });
    }

    let mut outcome = Outcome::join(vec![
        project.loading_outcome(),
        valid.loading_outcome(),
        invalid.loading_outcome(),
    ]);
    outcome.absorb(check_all(&project, &units));
    outcome.is_test_run = true;
    if let Some(coverage) = &outcome.coverage {
        outcome.sections.push(report::coverage::section(coverage));
    }
    let tests = outcome.tests.take().unwrap_or_default();
    if tests.ran() == 0 && outcome.counts.errors == 0 && outcome.failures.is_empty() {
        outcome
            .failures
            .push(explain_why_nothing_ran(&project, request, &tests, &outcome));
    }
    outcome.tests = Some(tests);
    Ok(project.finish(outcome))
}

fn explain_why_nothing_ran(
    project: &Project,
    request: &TestRequest,
    tests: &Tests,
    outcome: &Outcome,
) -> Failure {
    if !tests.results.is_empty() {
        return Failure::new("no test could run");
    }
    if let Some(filter) = &request.filter
        && tests.filtered_out > 0
    {
        return Failure::new(format!("no test has {} in its name", code(filter)));
    }
    if outcome
        .skipped
        .iter()
        .any(|skipped| skipped.why == Skip::NoCrd)
    {
        return Failure::new("no sample has a known CRD")
            .help("name their CRDs with `--crds PATH`");
    }
    let paths = [&request.paths[..], &request.valid, &request.invalid].concat();
    Failure::new(format!("there is no test in {}", describe_paths(project, &paths)))
        .help("a suite has `crdName` and `tests`; for plain resources, use `--valid DIR` or `--invalid DIR`")
}
