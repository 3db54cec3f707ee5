//! JUnit XML. Each file with findings is a suite, and each finding a case. Under `crdvet test`,
//! each test is a case.

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::text::printable;
use crdvet_check::finding::{Diagnostic, OriginKind, Outcome, Severity};
use crdvet_check::suite::{Status, TestResult};

pub fn write(outcome: &Outcome, out: &mut dyn Write) -> io::Result<()> {
    let mut findings_by_test = HashMap::<_, Vec<_>>::new();
    let mut other_findings = Vec::new();
    for diagnostic in &outcome.diagnostics {
        match diagnostic.extra.iter().find(|(key, _)| *key == "test") {
            Some((_, tag)) => findings_by_test.entry(tag).or_default().push(diagnostic),
            None => other_findings.push(diagnostic),
        }
    }

    let mut report = Report::new("crdvet");
    let mut names = CaseNames::default();
    let results = outcome
        .tests
        .as_ref()
        .map_or(&[][..], |tests| &tests.results);
    for of_file in results.chunk_by(|one, next| one.file == next.file) {
        let mut suite = TestSuite::new(printable(of_file.first().map_or("", |first| &first.file)));
        for result in of_file {
            let findings = findings_by_test
                .get(&result.tag())
                .map_or(&[][..], Vec::as_slice);
            suite.add_test_case(names.make_unique(case_of_test(result, findings, outcome.strict)));
        }
        report.add_test_suite(suite);
    }
    for of_file in other_findings.chunk_by(|one, next| file_of(one) == file_of(next)) {
        let mut suite = TestSuite::new(printable(
            of_file.first().map_or("", |first| file_of(first)),
        ));
        for finding in of_file {
            suite.add_test_case(names.make_unique(case_of_finding(finding, outcome.strict)));
        }
        report.add_test_suite(suite);
    }
    report.add_test_suite(suite_of_run(outcome));

    let xml = report.to_string().map_err(io::Error::other)?;
    for line in xml.split_inclusive('\n') {
        // GitHub's runner obeys a line that starts with `::`. To an XML reader, `&#58;` is still a
        // colon.
        if line.trim_start().starts_with("::") {
            out.write_all(line.replacen(':', "&#58;", 1).as_bytes())?;
        } else {
            out.write_all(line.as_bytes())?;
        }
    }
    Ok(())
}

/// CI systems take a report with no case for a broken one, so the run itself is always a case.
fn suite_of_run(outcome: &Outcome) -> TestSuite {
    let mut status = TestCaseStatus::success();
    if !outcome.failures.is_empty() {
        let messages: Vec<_> = outcome
            .failures
            .iter()
            .map(|failure| printable(&failure.message))
            .collect();
        status = TestCaseStatus::non_success(NonSuccessKind::Error);
        status.set_message(messages.join("; "));
    }
    let mut suite = TestSuite::new("crdvet");
    suite.add_test_case(TestCase::new("the check ran", status));
    suite
}

/// CI systems keep only one of the cases that share a class and a name, and could so lose a
/// failure.
#[derive(Default)]
struct CaseNames {
    taken: HashSet<(Option<String>, String)>,
    /// The last number that was added to each name. Counting from 2 each time would be quadratic.
    last_numbers: HashMap<(Option<String>, String), usize>,
}

impl CaseNames {
    fn make_unique(&mut self, mut case: TestCase) -> TestCase {
        let class = case.classname.as_deref().map(str::to_owned);
        let name = case.name.as_str().to_owned();
        let number = self
            .last_numbers
            .entry((class.clone(), name.clone()))
            .or_insert(1);
        while !self
            .taken
            .insert((class.clone(), case.name.as_str().to_owned()))
        {
            *number += 1;
            case.name = format!("{name} ({number})").into();
        }
        case
    }
}

fn details(finding: &Diagnostic) -> String {
    let mut text = super::details(finding);
    if let Some(source) = finding.source() {
        let label = match finding.origin_of_kind(OriginKind::GoSource) {
            Some(_) => "in the Go source",
            None => "built from",
        };
        text += &format!("\n{label}: {}", printable(&source.location()));
    }
    text
}

fn file_of(finding: &Diagnostic) -> &str {
    finding.place.as_ref().map_or("crdvet", |place| &place.file)
}

fn fails(finding: &Diagnostic, is_strict: bool) -> bool {
    is_strict || finding.severity == Severity::Error
}

fn failed_status(finding: &Diagnostic, description: String) -> TestCaseStatus {
    let mut status = TestCaseStatus::non_success(NonSuccessKind::Failure);
    status
        .set_type(finding.rule)
        .set_message(printable(&finding.message))
        .set_description(description);
    status
}

fn case_of_test(result: &TestResult, findings: &[&Diagnostic], is_strict: bool) -> TestCase {
    let mut paragraphs = Vec::new();
    for finding in findings {
        paragraphs.push(format!(
            "{}: {}",
            printable(&finding.location()),
            details(finding)
        ));
    }
    let mut case = TestCase::new(printable(&result.name), TestCaseStatus::success());
    case.set_classname(printable(&result.file));
    if let Some(failing) = findings.iter().find(|finding| fails(finding, is_strict)) {
        case.status = failed_status(failing, paragraphs.join("\n"));
        return case;
    }
    match result.status {
        Status::NotRun => {
            case.status = TestCaseStatus::non_success(NonSuccessKind::Error);
            case.status
                .set_message("the test could not run, for a fault in it or in its CRD");
        }
        Status::Failed => {
            case.status = TestCaseStatus::skipped();
            case.status
                .set_message("the test failed, but its finding is hidden or lowered");
        }
        Status::RejectionOnly => {
            case.set_system_out("only the rejection could be confirmed");
        }
        Status::Passed => {}
    }
    if !paragraphs.is_empty() {
        case.set_system_out(paragraphs.join("\n"));
    }
    case
}

fn case_of_finding(finding: &Diagnostic, is_strict: bool) -> TestCase {
    let name = format!("{} at {}", finding.rule, finding.location());
    let mut case = TestCase::new(printable(&name), TestCaseStatus::success());
    case.set_classname(printable(file_of(finding)));
    if fails(finding, is_strict) {
        case.status = failed_status(finding, details(finding));
    } else {
        case.set_system_out(format!("warning: {}", details(finding)));
    }
    case
}
