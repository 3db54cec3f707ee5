//! JUnit XML: a suite for each file with findings, and a case for each finding. With `test`, one for each test too.

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::text::printable;
use crate::finding::{Diagnostic, Outcome, Severity};
use crate::suite::{Status, TestResult};

pub fn write(outcome: &Outcome, out: &mut dyn Write) -> io::Result<()> {
    let mut report = Report::new("crdvet");
    let mut names = Names::default();
    let (mut of_tests, mut others) = (HashMap::<_, Vec<_>>::new(), Vec::new());
    for diagnostic in &outcome.diagnostics {
        match diagnostic.extra.iter().find(|(key, _)| *key == "test") {
            Some((_, tag)) => of_tests.entry(tag).or_default().push(diagnostic),
            None => others.push(diagnostic),
        }
    }
    for results in outcome
        .tests
        .iter()
        .flat_map(|tests| tests.results.chunk_by(|a, b| a.file == b.file))
    {
        let mut suite =
            TestSuite::new(printable(results.first().map_or("", |result| &result.file)));
        for result in results {
            let found = of_tests.get(&result.tag()).map_or(&[][..], Vec::as_slice);
            suite.add_test_case(names.distinct(test_case(result, found, outcome.strict)));
        }
        report.add_test_suite(suite);
    }
    for diagnostics in others.chunk_by(|a, b| file(a) == file(b)) {
        let mut suite = TestSuite::new(printable(
            diagnostics.first().map_or("", |first| file(first)),
        ));
        suite.add_test_cases(
            diagnostics
                .iter()
                .map(|it| names.distinct(case(it, outcome.strict))),
        );
        report.add_test_suite(suite);
    }
    // CI systems take a report with no case for a broken one, so the run itself is always there.
    let mut status = TestCaseStatus::success();
    if !outcome.failures.is_empty() {
        status = TestCaseStatus::non_success(NonSuccessKind::Error);
        status.set_message(
            outcome
                .failures
                .iter()
                .map(|failure| printable(&failure.message))
                .collect::<Vec<_>>()
                .join("; "),
        );
    }
    let mut run = TestSuite::new("crdvet");
    run.add_test_case(TestCase::new("the check ran", status));
    let xml = report
        .add_test_suite(run)
        .to_string()
        .map_err(io::Error::other)?;
    // GitHub's runner obeys a line that starts with `::`. To an XML reader, the reference is a colon.
    xml.split_inclusive('\n')
        .try_for_each(|line| match line.trim_start().starts_with("::") {
            true => out.write_all(line.replacen(':', "&#58;", 1).as_bytes()),
            false => out.write_all(line.as_bytes()),
        })
}

/// CI systems keep one of the cases that share a class and a name, and may so lose a failure.
#[derive(Default)]
struct Names {
    taken: HashSet<(Option<String>, String)>,
    repeats: HashMap<(Option<String>, String), usize>,
}

impl Names {
    fn distinct(&mut self, mut case: TestCase) -> TestCase {
        let (class, written) = (
            case.classname.as_deref().map(str::to_owned),
            case.name.as_str().to_owned(),
        );
        let number = self
            .repeats
            .entry((class.clone(), written.clone()))
            .or_insert(1);
        while !self
            .taken
            .insert((class.clone(), case.name.as_str().to_owned()))
        {
            *number += 1;
            case.name = format!("{written} ({number})").into();
        }
        case
    }
}

fn details(diagnostic: &Diagnostic) -> String {
    let source = diagnostic
        .source
        .iter()
        .map(|it| format!("\nin the Go source: {}", printable(&it.location())));
    super::details(diagnostic) + &String::from_iter(source)
}

fn file(diagnostic: &Diagnostic) -> &str {
    diagnostic
        .place
        .as_ref()
        .map_or("crdvet", |place| &place.file)
}

fn test_case(result: &TestResult, found: &[&Diagnostic], strict: bool) -> TestCase {
    let details: Vec<_> = found
        .iter()
        .map(|it| format!("{}: {}", printable(&it.location()), details(it)))
        .collect();
    let mut case = TestCase::new(printable(&result.name), TestCaseStatus::success());
    case.set_classname(printable(&result.file));
    let error = found
        .iter()
        .find(|diagnostic| strict || diagnostic.severity == Severity::Error);
    match (error, result.status) {
        (Some(error), _) => {
            case.status = TestCaseStatus::non_success(NonSuccessKind::Failure);
            case.status
                .set_type(error.rule)
                .set_message(printable(&error.message))
                .set_description(details.join("\n"));
            return case;
        }
        (None, Status::NotRun) => {
            case.status = TestCaseStatus::non_success(NonSuccessKind::Error);
            case.status
                .set_message("the test could not run, for a fault in it or in its CRD");
        }
        (None, Status::Failed) => {
            case.status = TestCaseStatus::skipped();
            case.status
                .set_message("the test failed, but its finding is hidden or lowered");
        }
        (None, Status::RejectionOnly) => {
            _ = case.set_system_out("only the rejection could be confirmed")
        }
        (None, Status::Passed) => {}
    }
    if !details.is_empty() {
        case.set_system_out(details.join("\n"));
    }
    case
}

fn case(diagnostic: &Diagnostic, strict: bool) -> TestCase {
    let mut case = TestCase::new(
        printable(&format!("{} at {}", diagnostic.rule, diagnostic.location())),
        TestCaseStatus::success(),
    );
    case.set_classname(printable(file(diagnostic)));
    if strict || diagnostic.severity == Severity::Error {
        case.status = TestCaseStatus::non_success(NonSuccessKind::Failure);
        case.status
            .set_type(diagnostic.rule)
            .set_message(printable(&diagnostic.message))
            .set_description(details(diagnostic));
    } else {
        case.set_system_out(format!("warning: {}", details(diagnostic)));
    }
    case
}
