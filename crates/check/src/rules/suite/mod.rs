//! The rules of `crdvet test`, about test suites, samples and coverage.
//!
//! `run` sends the writes of one test, `explain` says why a test failed, and `pruned` warns of
//! unknown fields in a test that passed.

mod built_in;
mod explain;
mod place;
mod pruned;
mod run;

pub use built_in::BuiltInBench;
pub use run::{Bench, Trial};

use crate::finding::{At, Families, Findings, Severity, declare_rules};
use crate::project::group_and_version;
use crate::suite::{Coverage, NodePart, Suite};
use crdvet_base::wording::{Help, closest, code, count, suggest_or};
use crdvet_yaml::{Node, NodeId};

pub static FAMILIES: Families = &[RULES];

const SUITE: &str =
    "fields of a suite for `widgets.example.com`, whose `spec.replicas` must be at least 1";

declare_rules! {
    /// A test suite departs from the format.
    ///
    /// A misspelt key would leave a test unchecked, so every unknown key is an error. A test with
    /// such a mistake does not run.
    SUITE_FORMAT = Error "suite-format" in Other(SUITE),
    bad "tests:\n  onCreate:\n  - initial: {spec: {replicas: 0}}\n    expectError: spec.replicas",
    good "tests:\n  onCreate:\n  - initial: {spec: {replicas: 0}}\n    expectedError: spec.replicas";

    /// The CRD that a suite or a sample needs is not among those given.
    ///
    /// CRDs come from `--crds`, from `crds` in `crdvet.toml`, and from the tested paths.
    TEST_CRD_NOT_FOUND = Error "test-crd-not-found" in Other(SUITE),
    bad "crdName: widget.example.com",
    good "crdName: widgets.example.com";

    /// A write does not turn out as its test expects.
    ///
    /// It is accepted where the test expects an error, is rejected where the test expects none or
    /// another one, or stores an object that differs from `expected`.
    TEST_FAILED = Error "test-failed" in Other(SUITE),
    bad "tests:\n  onCreate:\n  - initial: {spec: {replicas: 1}}\n    expectedError: spec.replicas",
    good "tests:\n  onCreate:\n  - initial: {spec: {replicas: 0}}\n    expectedError: spec.replicas";

    /// A test passes, but its `initial` or `updated` has a field that the schema does not.
    ///
    /// The field is pruned before any validation runs, so the test may not test what it says. It is not reported
    /// if the test is about the pruning: the last write has the field, and `expected` leaves it out.
    TEST_UNKNOWN_FIELD = Warning "test-unknown-field" in Other(SUITE),
    bad "tests:\n  onCreate:\n  - initial: {spec: {replcias: 1}}",
    good "tests:\n  onCreate:\n  - initial: {spec: {replicas: 1}}";

    /// A file under `--invalid` is rejected, but one of its resources is not.
    ///
    /// A file is one test, which passes once any resource in it is rejected.
    SAMPLE_PARTLY_VALID = Warning "sample-partly-valid" in Described,
    bad "A file with one Widget that is rejected and one that is accepted.",
    good "A file with only the Widget that is rejected.";

    /// The tests make a smaller share of the CEL rules fail than `--fail-under` asks for.
    COVERAGE_TOO_LOW = Error "coverage-too-low" in Described,
    bad "`--fail-under 100`, with two rules and a test that breaks one of them.",
    good "`--fail-under 100`, with two rules and a test for each.";
}

const PASS_THE_CRD: &str = "name the file or folder that has it with `--crds PATH`";

/// Reports the problems that were found while the suite was read.
pub fn check_format(suite: &Suite<'_>, out: &mut Findings) {
    for problem in &suite.problems {
        let at = match &problem.part {
            NodePart::Value => problem.node.into(),
            NodePart::Key => At::key(problem.node),
            NodePart::InsideString(range) => At::inside(problem.node, range.clone()),
        };
        let severity = if problem.is_harmless {
            Severity::Warning
        } else {
            Severity::Error
        };
        out.add(&SUITE_FORMAT, at, &problem.message)
            .help(problem.help.clone())
            .severity(severity);
    }
}

/// Reports a suite whose `crdName` is not among the names of the known CRDs.
pub fn report_missing_crd<'k>(
    crd_name: &Node,
    known_names: impl Iterator<Item = &'k str>,
    out: &mut Findings,
) {
    let name = crd_name.text();
    let message = format!("there is no CRD named {}", code(name));
    out.add(&TEST_CRD_NOT_FOUND, crd_name, message)
        .help(suggest_or(name, closest(name, known_names), PASS_THE_CRD));
}

/// Reports a sample that no CRD defines. `known_kinds` has the group and the kind of each CRD.
pub fn report_unknown_kind<'k>(
    resource: &Node,
    known_kinds: impl Iterator<Item = (&'k str, &'k str)>,
    out: &mut Findings,
) {
    let (group, _) = group_and_version(resource);
    let kind = resource.text_of("kind");
    let message = format!("there is no CRD of {} in {}", code(kind), code(group));
    out.add(&TEST_CRD_NOT_FOUND, At::field(resource, "kind"), message)
        .help(unknown_kind_help(group, kind, known_kinds));
}

/// Suggests the same kind in another group, or a similar kind in the same group.
fn unknown_kind_help<'k>(
    group: &str,
    kind: &str,
    known_kinds: impl Iterator<Item = (&'k str, &'k str)>,
) -> Help {
    for (known_group, known_kind) in known_kinds {
        let is_same_group = known_group == group;
        let is_likely_meant =
            known_kind == kind || (is_same_group && closest(kind, [known_kind]).is_some());
        if !is_likely_meant {
            continue;
        }
        let question = format!(
            "did you mean {} in {}?",
            code(known_kind),
            code(known_group)
        );
        if is_same_group {
            return Help::from(question).replacing(kind, known_kind);
        }
        return question.into();
    }
    PASS_THE_CRD.into()
}

/// Reports a resource under `--invalid` that is accepted. Its file fails as a test only if no
/// other resource in it is rejected, which `is_whole_file_accepted` says.
pub fn report_accepted(resource: &Node, is_whole_file_accepted: bool, out: &mut Findings) {
    let at = At::field(resource, "kind");
    let kind = resource.text_of("kind");
    if is_whole_file_accepted {
        let message = format!("this {kind} is under `--invalid`, but is accepted");
        out.add(&TEST_FAILED, at, message)
            .help("add the validation that should reject it, or move it to the valid samples");
    } else {
        let message = format!(
            "this {kind} is accepted; its file passes because another resource is rejected"
        );
        out.add(&SAMPLE_PARTLY_VALID, at, message)
            .help("if it should be rejected too, give it a file of its own");
    }
}

/// Reports coverage below the percentage of `--fail-under`, at the first untested rule.
pub fn report_low_coverage(
    coverage: &Coverage,
    fail_under: f64,
    first_untested: NodeId,
    out: &mut Findings,
) {
    let message = format!(
        "the tests cover {}% of the CEL rules, and `--fail-under` asks for {fail_under}%",
        coverage.percent()
    );
    let untested = count(coverage.untested.len(), "rule");
    out.add(&COVERAGE_TOO_LOW, At::Node(first_untested), message)
        .note(format!("{untested} never failed, starting with this one"))
        .help("add a test that this rule rejects");
}
