//! Says why a test failed.

use super::TEST_FAILED;
use crate::finding::{At, Finding, Findings};
use crate::rules::resource::describe;
use crate::suite::difference::{Difference, differences, drop_generated_metadata};
use crate::suite::{Status, Test, Written};
use crdvet_base::wording::{code, count};
use crdvet_kube::admit::{Endpoint, Violation, ViolationKind, Write};
use crdvet_yaml::{Node, Pointer, Step};

/// So many errors or differences are listed for one test.
pub const LISTED: usize = 20;

/// One write of a test, and what came of it.
pub struct Attempt<'w> {
    /// As in "the create".
    action: &'static str,
    pub written: &'w Written<'w>,
    pub stored: Node,
    /// Those that reject it, and each as `lint` words it.
    pub violations: Vec<Violation>,
    pub errors: Vec<String>,
    /// The harness does not ask for strict field validation, so unknown fields reject nothing.
    pub pruned: Vec<Violation>,
    is_of_status: bool,
    ignores_status: bool,
}

impl<'w> Attempt<'w> {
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
        let is_of_status = matches!(write, Write::Status(_));
        let is_apart = endpoint.definition.has_status() && !is_of_status;
        let keeps_status = is_apart && matches!(write, Write::Update(_));
        Self {
            action,
            written,
            stored: admitted.stored,
            errors: violations
                .iter()
                .map(|violation| describe(violation, object, kind, keeps_status))
                .collect(),
            violations,
            pruned,
            is_of_status,
            ignores_status: is_apart && object.field("status").is_some(),
        }
    }

    /// Points at the first error in the test's object, and at what it breaks in the CRD.
    fn show_errors(&self, finding: &mut Finding, listed_from: usize) {
        if let Some(first) = self.violations.first() {
            finding.related(place_in(self.written, &first.path), "rejected here");
            finding.related.extend(
                first
                    .keyword
                    .map(|keyword| (At::Node(keyword), "in the schema".to_owned())),
            );
        }
        let label = if listed_from == 0 { "got" } else { "also" };
        finding.notes.extend(
            self.errors
                .iter()
                .take(LISTED)
                .skip(listed_from)
                .map(|error| format!("{label}: {error}")),
        );
        finding
            .notes
            .extend(unlisted(self.errors.len(), "more error"));
        self.show_pruned(finding);
    }

    fn show_pruned(&self, finding: &mut Finding) {
        for field in self.pruned.iter().take(LISTED) {
            finding.note(format!(
                "`{}` is not in the schema, so it is pruned",
                field.path
            ));
        }
    }
}

fn unlisted(total: usize, noun: &str) -> Option<String> {
    (total > LISTED).then(|| format!("and {}", count(total - LISTED, noun)))
}

/// The nearest place to the path that the test wrote.
fn place_in(written: &Written<'_>, path: &Pointer) -> At {
    let (node, unreached) = written.object().descend(path);
    if written.parsed.is_none() {
        return node.into();
    }
    let reached = path
        .steps()
        .get(..path.steps().len() - unreached.len())
        .unwrap_or_default();
    let key_span = match reached {
        [above @ .., Step::Key(key)] if node.as_map().is_some() || node.as_list().is_some() => {
            let parent = written.object().descend(&above.iter().cloned().collect()).0;
            parent
                .entries()
                .iter()
                .find(|entry| entry.key == *key)
                .and_then(|entry| entry.key_span)
        }
        _ => None,
    };
    key_span
        .or(node.span)
        .map_or(written.holder.into(), |span| {
            At::inside(written.holder, span.range())
        })
}

/// The key of the field at the path.
pub fn place_of_key(written: &Written<'_>, path: &Pointer) -> At {
    let mut holder_path = path.clone();
    holder_path.pop();
    let (holder, _) = written.object().descend(&holder_path);
    let Some(Step::Key(key)) = path.steps().last() else {
        return place_in(written, path);
    };
    let Some(entry) = holder.entries().iter().find(|entry| entry.key == *key) else {
        return place_in(written, path);
    };
    if written.parsed.is_none() {
        return At::key(&entry.value);
    }
    match entry.key_span {
        Some(span) => At::inside(written.holder, span.range()),
        None => written.holder.into(),
    }
}

/// Each method reports the one finding of a test that fails.
pub struct Failing<'f> {
    pub test: &'f Test<'f>,
    pub out: &'f mut Findings,
}

impl Failing<'_> {
    fn report(&mut self, why: &str) -> &mut Finding {
        self.out.add(
            &TEST_FAILED,
            self.test.anchor,
            format!("test `{}` failed: {why}", self.test.name),
        )
    }

    fn report_rejection(&mut self, attempt: &Attempt<'_>, help: &str) -> Status {
        let first = attempt.errors.first().map_or("", String::as_str);
        attempt.show_errors(
            self.report(&format!("{} is rejected: {first}", attempt.action))
                .help(help),
            1,
        );
        Status::Failed
    }

    pub fn cannot_run(&mut self, cause: &Node, why: &str, help: &str) -> Status {
        self.report(why).related(cause, "here").help(help);
        Status::Failed
    }

    pub fn setup_is_rejected(&mut self, attempt: &Attempt<'_>) -> Status {
        self.report_rejection(
            attempt,
            "make `initial` valid, or loosen the CRD for it with `initialCRDPatches`",
        )
    }

    pub fn is_rejected(&mut self, attempt: &Attempt<'_>) -> Status {
        let key = if attempt.is_of_status {
            "expectedStatusError"
        } else {
            "expectedError"
        };
        self.report_rejection(
            attempt,
            &format!("fix the resource or the CRD, or add `{key}` with a part of this error"),
        )
    }

    pub fn is_accepted(&mut self, attempt: &Attempt<'_>, error: &Node) -> Status {
        let finding = self.report(&format!(
            "{} is accepted, but an error is expected",
            attempt.action
        ));
        finding
            .related(error, "expected here")
            .help("make the resource break the rule, or add the rule to the CRD");
        attempt.show_pruned(finding);
        if attempt.ignores_status {
            finding
                .note("this write ignores `status`; test that with `expectedStatusError` under `onUpdate`");
        }
        Status::Failed
    }

    pub fn has_another_error(&mut self, attempt: &Attempt<'_>, error: &Node) -> Status {
        let finding = self.report(&format!(
            "{} is rejected, but not with the expected error",
            attempt.action
        ));
        finding
            .related(error, "expected here")
            .note(format!("expected: {}", error.text().trim()));
        attempt.show_errors(
            finding.help("fix the resource or the CRD, or expect a part of an error that it got"),
            0,
        );
        if attempt.violations.iter().any(Violation::blocks_cel) {
            finding.note(
                "as on a server, no CEL rule runs while a type, enum, required field or upper limit is wrong",
            );
        }
        Status::Failed
    }

    pub fn compare(
        &mut self,
        attempt: &Attempt<'_>,
        mut stored: Node,
        written: &Written<'_>,
        mut expected: Node,
    ) -> Result<(), Status> {
        drop_generated_metadata(&mut stored);
        drop_generated_metadata(&mut expected);
        let (listed, total) = differences(&stored, &expected, LISTED);
        let Some(first) = listed.first() else {
            return Ok(());
        };
        let finding = self.report(&format!(
            "the stored object differs from `expected` in {}",
            count(total, "field")
        ));
        finding.related(place_in(written, &first.path), "expected here");
        finding.notes.extend(
            listed
                .iter()
                .map(sentence)
                .chain(unlisted(total, "more field")),
        );
        attempt.show_pruned(
            finding.help(
                "write the object as it is after pruning and defaults, or leave `expected` out",
            ),
        );
        Err(Status::Failed)
    }
}

fn sentence(
    Difference {
        path,
        stored,
        expected,
    }: &Difference<'_>,
) -> String {
    let show = |value: &Option<&Node>| value.map_or("absent".to_owned(), code);
    format!(
        "`{path}` is {}, but should be {}",
        show(stored),
        show(expected)
    )
}
