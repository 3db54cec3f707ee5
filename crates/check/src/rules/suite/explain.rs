//! Builds the finding that says why a test failed.

use super::TEST_FAILED;
use super::place::place_of_value;
use crate::finding::{At, Finding, Findings};
use crate::rules;
use crate::rules::document::INPUT_LIMIT;
use crate::rules::resource::describe;
use crate::suite::difference::{Difference, Differences, drop_generated_metadata};
use crate::suite::{Status, Test, Written};
use crdvet_base::kube::KubeVersion;
use crdvet_base::wording::{code, count};
use crdvet_kube::admit::{Endpoint, Unknowns, Violation, ViolationKind, Write};
use crdvet_kube::policy::{self, Admission, Policies, Resource};
use crdvet_yaml::{Node, NodeId, Pointer};

/// The most errors, differences or pruned fields that are listed for one test.
pub const MAX_LISTED: usize = 20;

/// One write of a test, and its result.
pub struct Attempt<'w> {
    /// The name of the write in messages, such as "the create".
    action: &'static str,
    pub written: &'w Written<'w>,
    pub stored: Node,
    /// The violations that reject the write.
    pub violations: Vec<Violation>,
    /// The message of each violation, as `lint` words it.
    pub errors: Vec<String>,
    /// The unknown fields. They reject nothing, because openshift/api's harness does not ask for
    /// strict field validation.
    pub pruned: Vec<Violation>,
    /// What policies have against the write, whether they deny it or only warn.
    pub admission: Admission,
    is_status_write: bool,
    /// Whether the object has a `status` that only the status subresource could write.
    has_ignored_status: bool,
}

impl<'w> Attempt<'w> {
    /// Sends the write to the endpoint.
    pub fn new(
        action: &'static str,
        written: &'w Written<'w>,
        endpoint: Endpoint<'_, '_, '_>,
        kind: &str,
        object: &Node,
        write: Write<'_>,
    ) -> Self {
        let admitted = endpoint.write(object, write);
        let (pruned, violations): (Vec<_>, Vec<_>) = admitted
            .violations
            .into_iter()
            .partition(|violation| violation.kind == ViolationKind::UnknownField);
        let is_status_write = matches!(write, Write::Status(_));
        let ignores_status = endpoint.definition.has_status() && !is_status_write;
        let keeps_old_status = ignores_status && matches!(write, Write::Update(_));
        let errors = violations
            .iter()
            .map(|violation| describe(violation, object, kind, keeps_old_status))
            .collect();
        Self {
            action,
            written,
            stored: admitted.stored,
            violations,
            errors,
            pruned,
            admission: Admission::default(),
            is_status_write,
            has_ignored_status: ignores_status && object.field("status").is_some(),
        }
    }

    /// Makes the attempt for an object of a built-in kind, which has these violations.
    pub fn of_built_in(
        action: &'static str,
        written: &'w Written<'w>,
        object: Node,
        violations: Vec<Violation>,
    ) -> Self {
        let (pruned, violations): (Vec<_>, Vec<_>) = violations
            .into_iter()
            .partition(|violation| violation.kind == ViolationKind::UnknownField);
        let subject = format!("the {}", object.text_of("kind"));
        Self {
            action,
            written,
            stored: object,
            errors: violations
                .iter()
                .map(|violation| violation.sentence(&subject))
                .collect(),
            violations,
            pruned,
            admission: Admission::default(),
            is_status_write: false,
            has_ignored_status: false,
        }
    }

    /// Applies the policies, as the server does once the object has passed validation.
    pub fn apply_policies(
        &mut self,
        policies: &Policies<'_>,
        resource: Resource<'_>,
        old: Option<&Node>,
        kube: KubeVersion,
    ) {
        if !self.violations.is_empty() {
            return;
        }
        let namespace = self
            .written
            .object()
            .at(&["metadata", "namespace"])
            .map_or("default", Node::text);
        self.admission = policies.admit(&policy::Write {
            resource,
            object: &self.stored,
            old,
            namespace: Some(namespace),
            unknowns: Unknowns::NONE,
            kube,
        });
        for objection in &self.admission.objections {
            if objection.is_denial {
                let mut violation = Violation::new(
                    ViolationKind::Policy,
                    &Pointer::default(),
                    objection.reason.text(),
                );
                violation.keyword = Some(objection.cause);
                self.violations.push(violation);
                self.errors.push(rules::policy::describe(
                    objection,
                    self.stored.text_of("kind"),
                ));
            }
        }
    }

    /// Returns the `rule` of each CEL rule that rejected the write, and each expression that objected.
    pub fn failed_rules(&self) -> impl Iterator<Item = NodeId> {
        let of_crd = self
            .violations
            .iter()
            .filter(|violation| violation.kind == ViolationKind::Cel);
        let of_policies = self
            .admission
            .objections
            .iter()
            .map(|objection| objection.cause);
        of_crd
            .filter_map(|violation| violation.keyword)
            .chain(of_policies)
    }

    /// Points at the first error in the test's object, and at the keyword of the CRD that it
    /// breaks.
    fn point_at_first_error(&self, finding: &mut Finding) {
        let Some(first) = self.violations.first() else {
            return;
        };
        finding.related(place_of_value(self.written, &first.path), "rejected here");
        if let Some(keyword) = first.keyword {
            let label = if first.kind == ViolationKind::Policy {
                "in the policy"
            } else {
                "in the schema"
            };
            finding.related(At::Node(keyword), label);
        }
    }

    /// Adds a note for each error, apart from the first `already_shown`.
    fn list_errors(&self, finding: &mut Finding, label: &str, already_shown: usize) {
        for error in self.errors.iter().take(MAX_LISTED).skip(already_shown) {
            finding.note(format!("{label}: {error}"));
        }
        note_unlisted(finding, self.errors.len(), "more error");
    }

    fn list_pruned_fields(&self, finding: &mut Finding) {
        for field in self.pruned.iter().take(MAX_LISTED) {
            let path = &field.path;
            finding.note(format!("`{path}` is not in the schema, so it is pruned"));
        }
    }
}

/// Reports the failure of a test. Each public method stands for one way to fail, and adds the only
/// finding that the test gets.
pub struct Failing<'f> {
    pub test: &'f Test<'f>,
    pub out: &'f mut Findings,
}

impl Failing<'_> {
    /// Compares a write's fate with the error that the test expects, if any. Returns `Ok` only for a
    /// write that is accepted and is meant to be, after which the test goes on.
    ///
    /// `compare` says whether the violations fit an expected text that is in none of our messages.
    pub fn expect(
        &mut self,
        attempt: &Attempt<'_>,
        error: Option<&Node>,
        compare: impl FnOnce(&str) -> Status,
    ) -> Result<(), Status> {
        if let Some(limit) = attempt
            .violations
            .iter()
            .find(|violation| violation.kind == ViolationKind::Limit)
        {
            let at = At::from(attempt.written.holder);
            self.out
                .add(&INPUT_LIMIT, at, limit.sentence("the resource"))
                .help = limit.help.clone();
            return Err(Status::Failed);
        }
        let error = match (error, attempt.violations.is_empty()) {
            (None, true) => return Ok(()),
            (None, false) => return Err(self.is_rejected(attempt)),
            (Some(_), true) if !attempt.admission.not_run.is_empty() => return Err(Status::NotRun),
            (Some(error), true) => return Err(self.is_accepted(attempt, error)),
            (Some(error), false) => error,
        };
        let text = error.text().trim();
        if attempt.errors.iter().any(|ours| ours.contains(text)) {
            return Err(Status::Passed);
        }
        let mut denials = attempt
            .violations
            .iter()
            .filter(|violation| violation.kind == ViolationKind::Policy)
            .peekable();
        let status = if denials.peek().is_none() {
            compare(text)
        } else if denials.any(|denial| text.ends_with(&denial.predicate)) {
            // The server puts the names of the policy and the binding before the message.
            Status::Passed
        } else {
            Status::Failed
        };
        if status == Status::Failed {
            return Err(self.has_another_error(attempt, error));
        }
        Err(status)
    }

    /// Reports a test that asks for something that cannot be done with this CRD.
    pub fn cannot_run(&mut self, cause: &Node, reason: &str, help: &str) -> Status {
        self.report(reason).related(cause, "here").help(help);
        Status::Failed
    }

    /// Reports a test of an update whose `initial` cannot be stored.
    pub fn setup_is_rejected(&mut self, attempt: &Attempt<'_>) -> Status {
        let help = "make `initial` valid, or loosen the CRD for it with `initialCRDPatches`";
        self.report_rejection(attempt, help);
        Status::Failed
    }

    /// Reports a write that is rejected though the test expects no error.
    fn is_rejected(&mut self, attempt: &Attempt<'_>) -> Status {
        let key = if attempt.is_status_write {
            "expectedStatusError"
        } else {
            "expectedError"
        };
        let help = format!("fix the resource or the CRD, or add `{key}` with a part of this error");
        self.report_rejection(attempt, &help);
        Status::Failed
    }

    /// Reports a write that is accepted though the test expects an error.
    fn is_accepted(&mut self, attempt: &Attempt<'_>, expected_error: &Node) -> Status {
        let reason = format!("{} is accepted, but an error is expected", attempt.action);
        let finding = self
            .report(&reason)
            .related(expected_error, "expected here")
            .help("make the resource break the rule, or add the rule to the CRD");
        attempt.list_pruned_fields(finding);
        if attempt.has_ignored_status {
            finding.note(
                "this write ignores `status`; test that with `expectedStatusError` under `onUpdate`",
            );
        }
        Status::Failed
    }

    /// Reports a write that is rejected, but not with the error that the test expects.
    fn has_another_error(&mut self, attempt: &Attempt<'_>, expected_error: &Node) -> Status {
        let action = attempt.action;
        let reason = format!("{action} is rejected, but not with the expected error");
        let finding = self
            .report(&reason)
            .related(expected_error, "expected here")
            .note(format!("expected: {}", expected_error.text().trim()))
            .help("fix the resource or the CRD, or expect a part of an error that it got");
        attempt.point_at_first_error(finding);
        attempt.list_errors(finding, "got", 0);
        attempt.list_pruned_fields(finding);
        if attempt.violations.iter().any(Violation::blocks_cel) {
            finding.note(
                "as on a server, no CEL rule runs while a type, enum, required field or upper limit is wrong",
            );
        }
        Status::Failed
    }

    /// Compares the stored object with `expected`, and reports a failure if they differ.
    pub fn compare(
        &mut self,
        attempt: &Attempt<'_>,
        mut stored: Node,
        expected_as_written: &Written<'_>,
        mut expected: Node,
    ) -> Result<(), Status> {
        drop_generated_metadata(&mut stored);
        drop_generated_metadata(&mut expected);
        let differences = Differences::between(&stored, &expected, MAX_LISTED);
        let Some(first) = differences.listed.first() else {
            return Ok(());
        };
        let fields = count(differences.total, "field");
        let reason = format!("the stored object differs from `expected` in {fields}");
        let place = place_of_value(expected_as_written, &first.path);
        let finding = self
            .report(&reason)
            .related(place, "expected here")
            .help("write the object as it is after pruning and defaults, or leave `expected` out");
        for difference in &differences.listed {
            finding.note(describe_difference(difference));
        }
        note_unlisted(finding, differences.total, "more field");
        attempt.list_pruned_fields(finding);
        Err(Status::Failed)
    }

    fn report_rejection(&mut self, attempt: &Attempt<'_>, help: &str) {
        let first_error = attempt.errors.first().map_or("", String::as_str);
        let reason = format!("{} is rejected: {first_error}", attempt.action);
        let finding = self.report(&reason).help(help);
        attempt.point_at_first_error(finding);
        attempt.list_errors(finding, "also", 1);
        attempt.list_pruned_fields(finding);
    }

    fn report(&mut self, reason: &str) -> &mut Finding {
        let message = format!("test `{}` failed: {reason}", self.test.name);
        self.out.add(&TEST_FAILED, self.test.anchor, message)
    }
}

/// Adds a note such as "and 3 more errors" if a list was cut short.
fn note_unlisted(finding: &mut Finding, total: usize, noun: &str) {
    if total > MAX_LISTED {
        finding.note(format!("and {}", count(total - MAX_LISTED, noun)));
    }
}

fn describe_difference(difference: &Difference<'_>) -> String {
    format!(
        "`{}` is {}, but should be {}",
        difference.path,
        describe_value(difference.stored),
        describe_value(difference.expected)
    )
}

fn describe_value(value: Option<&Node>) -> String {
    match value {
        Some(value) => code(value),
        None => "absent".to_owned(),
    }
}
