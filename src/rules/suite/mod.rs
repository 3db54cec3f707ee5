//! The rules about test suites.

mod explain;
mod pruned;
mod run;

pub use run::{Bench, Trial};

use crate::finding::{At, Families, Findings, Severity, declare_rules};
use crate::suite::{Coverage, Part, Suite};
use crate::workspace::group_and_version;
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

pub fn check_format(suite: &Suite<'_>, out: &mut Findings) {
    for fault in &suite.faults {
        let at = match &fault.part {
            Part::Value => fault.node.into(),
            Part::Key => At::key(fault.node),
            Part::Inside(part) => At::inside(fault.node, part.clone()),
        };
        let severity = if fault.is_harmless {
            Severity::Warning
        } else {
            Severity::Error
        };
        out.add(&SUITE_FORMAT, at, &fault.message)
            .help(fault.help.clone())
            .severity(severity);
    }
}

const NAME_THE_CRD: &str = "name the file or folder that has it with `--crds PATH`";

/// `known` has the names of the CRDs.
pub fn report_missing_crd<'k>(
    name: &Node,
    known: impl Iterator<Item = &'k str>,
    out: &mut Findings,
) {
    out.add(
        &TEST_CRD_NOT_FOUND,
        name,
        format!("there is no CRD named {}", code(name.text())),
    )
    .help(suggest_or(
        name.text(),
        closest(name.text(), known),
        NAME_THE_CRD,
    ));
}

/// For a sample. `known` has the group and kind of each CRD.
pub fn report_unknown_kind<'k>(
    resource: &Node,
    known: impl Iterator<Item = (&'k str, &'k str)>,
    out: &mut Findings,
) {
    let (group, kind) = (group_and_version(resource).0, resource.text_of("kind"));
    let mut near = known
        .filter(|known| known.1 == kind || known.0 == group && closest(kind, [known.1]).is_some());
    let meant = near.next().map(|(home, meant)| {
        let help = Help::from(format!("did you mean {} in {}?", code(meant), code(home)));
        if home == group {
            help.replacing(kind, meant)
        } else {
            help
        }
    });
    let message = format!("there is no CRD of {} in {}", code(kind), code(group));
    out.add(&TEST_CRD_NOT_FOUND, At::field(resource, "kind"), message)
        .help(meant.unwrap_or(NAME_THE_CRD.into()));
}

/// For a resource under `--invalid`. `is_alone` says that no other in its file is rejected either.
pub fn report_accepted(resource: &Node, is_alone: bool, out: &mut Findings) {
    let (at, kind) = (At::field(resource, "kind"), resource.text_of("kind"));
    if is_alone {
        out.add(
            &TEST_FAILED,
            at,
            format!("this {kind} is under `--invalid`, but is accepted"),
        )
        .help(
            "add the validation that should reject it to the CRD, or move it to the valid samples",
        );
    } else {
        out.add(
            &SAMPLE_PARTLY_VALID,
            at,
            format!(
                "this {kind} is accepted; its file passes because another resource is rejected"
            ),
        )
        .help("if it should be rejected too, give it a file of its own");
    }
}

/// `first` is the first of the untested rules.
pub fn report_low_coverage(coverage: &Coverage, least: f64, first: NodeId, out: &mut Findings) {
    let message = format!(
        "the tests cover {}% of the CEL rules, and `--fail-under` asks for {least}%",
        coverage.percent()
    );
    out.add(&COVERAGE_TOO_LOW, At::Node(first), message)
        .note(format!(
            "{} never failed, starting with this one",
            count(coverage.untested.len(), "rule")
        ))
        .help("add a test that this rule rejects");
}
