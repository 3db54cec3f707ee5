//! Reports what the API server has against an object of a built-in kind, such as a Deployment.

mod served;

pub use served::BUILTIN_NOT_SERVED;
use served::BUILTIN_UNCONFIRMED;

use std::collections::HashMap;

use super::Context;
use super::document::INPUT_LIMIT;
use crate::finding::{At, Families, Finding, Findings, Rule, Severity, Subject, declare_rules};
use crdvet_base::kube::KubeRange;
use crdvet_kube::admit::{Violation, ViolationKind};
use crdvet_kube::builtin::{self, ObjectFault, Warning, WarningKind};
use crdvet_yaml::{Node, NodeId};

pub static FAMILIES: Families = &[served::RULES, RULES];

const FIELDS: &str = "fields of a Deployment, checked with `--builtin`";

declare_rules! {
    /// A built-in object has a field that its kind does not have in the target version.
    ///
    /// The server rejects it under strict field validation. Where nothing is strict, the field is dropped,
    /// and this is a warning.
    BUILTIN_UNKNOWN_FIELD = Error "builtin-unknown-field" in Other(FIELDS),
    bad "spec: {replica: 3}",
    good "spec: {replicas: 3}";

    /// A built-in object lacks a field that the server requires.
    BUILTIN_MISSING_FIELD = Error "builtin-missing-field" in Other(FIELDS),
    bad "spec:\n  template:\n    spec:\n      containers: [{name: manager}]",
    good "spec:\n  template:\n    spec:\n      containers: [{name: manager, image: example.com/manager}]";

    /// The server rejects a value in a built-in object.
    ///
    /// That covers types, quantities and metadata for every kind, the server's rules on values for all but
    /// a few, and CEL expressions that do not compile.
    BUILTIN_VALUE = Error "builtin-value" in Other(FIELDS),
    bad "spec:\n  strategy:\n    rollingUpdate: {maxSurge: 0, maxUnavailable: 0}",
    good "spec:\n  strategy:\n    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}";

    /// A built-in object uses an API, a field or a label that the target version has deprecated.
    ///
    /// The server accepts it, and answers with a warning.
    BUILTIN_DEPRECATED = Warning "builtin-deprecated" in Other(FIELDS),
    bad "spec:\n  template:\n    spec:\n      nodeSelector: {beta.kubernetes.io/os: linux}",
    good "spec:\n  template:\n    spec:\n      nodeSelector: {kubernetes.io/os: linux}";

    /// A field of a built-in object has no effect, or not the one that it seems to have.
    ///
    /// The server accepts it with a warning, or drops it in silence because its feature gate is off.
    BUILTIN_IGNORED = Warning "builtin-ignored" in Other(FIELDS),
    bad "spec:\n  template:\n    spec:\n      containers: [{name: app, image: app, resources: {limits: {memory: 128m}}}]",
    good "spec:\n  template:\n    spec:\n      containers: [{name: app, image: app, resources: {limits: {memory: 128Mi}}}]";

    /// A pod repeats a variable, a port, a pull secret or a host alias.
    ///
    /// A create accepts that. Server-side apply rejects it, and so do the tools that use it, such as Flux and Helm 4.
    BUILTIN_REPEATED = Warning "builtin-repeated" in Other(FIELDS),
    bad "spec:\n  template:\n    spec:\n      containers: [{name: app, image: app, env: [{name: A, value: b}, {name: A, value: c}]}]",
    good "spec:\n  template:\n    spec:\n      containers: [{name: app, image: app, env: [{name: A, value: c}]}]";

    /// An update changes a field of a built-in object that cannot change.
    ///
    /// The object has to be deleted and created again, or given a new name.
    BUILTIN_IMMUTABLE = Error "builtin-immutable" in Other("fields of a Deployment whose old self selects `app: a`, checked with `--builtin --old`"),
    bad "spec:\n  selector: {matchLabels: {app: a, tier: web}}\n  template:\n    metadata: {labels: {app: a, tier: web}}",
    good "spec:\n  selector: {matchLabels: {app: a}}\n  template:\n    metadata: {labels: {app: a, tier: web}}";
}

/// Checks the object as the server does on create, or on an update of `old`.
///
/// `targets` are all the releases that the object is checked for, of which `context` names one.
pub fn check(
    object: &Node,
    old: Option<&Node>,
    context: Context,
    targets: KubeRange,
    out: &mut Findings,
) {
    let has_schema = served::check(object, context.kube, targets, out);
    if !has_schema {
        return;
    }
    let is_strict = context.dropped_by().is_none();
    let mut review = builtin::review(object, old, context.kube, is_strict);
    remove_faults_of_placeholders(&mut review.faults, object, out);

    for fault in &review.faults {
        if fault.violation.kind == ViolationKind::UnknownField {
            report_unknown_field(object, fault, context, targets, out);
        } else {
            report_fault(object, fault, out);
        }
    }
    for Warning { kind, violation } in review.warnings.iter() {
        let rule = match kind {
            WarningKind::Deprecated => &BUILTIN_DEPRECATED,
            WarningKind::Ignored => &BUILTIN_IGNORED,
            WarningKind::Repeated => &BUILTIN_REPEATED,
        };
        report_violation(rule, object, violation, out);
    }
    if let Some(old) = old {
        for change in &review.immutable_changes {
            report_immutable_change(object, old, change, out);
        }
    }
}

/// Removes each fault with a cause that is in doubt. The value that a template puts in place of a
/// placeholder may well make the object right.
fn remove_faults_of_placeholders(faults: &mut Vec<ObjectFault>, object: &Node, out: &Findings) {
    // Many faults can have one large value as their cause, which is then searched only once.
    let mut is_in_doubt = HashMap::<NodeId, bool>::new();
    faults.retain(|fault| {
        for cause in &fault.causes {
            if let (node, []) = object.descend(cause)
                && *is_in_doubt
                    .entry(node.id())
                    .or_insert_with(|| out.doubts_within(node))
            {
                return false;
            }
        }
        true
    });
}

/// Reports an unknown field. It is a warning if nothing rejects it, or if the target may have it.
fn report_unknown_field(
    object: &Node,
    fault: &ObjectFault,
    context: Context,
    targets: KubeRange,
    out: &mut Findings,
) {
    let violation = &fault.violation;
    if let Some(release) = targets.unknown_release()
        && !fault.is_explained
    {
        report_violation(&BUILTIN_UNCONFIRMED, object, violation, out)
            .about_key()
            .help(served::unconfirmed_help(release));
        return;
    }
    let finding = report_violation(&BUILTIN_UNKNOWN_FIELD, object, violation, out).about_key();
    if let Some(who) = context.dropped_by() {
        finding.severity(Severity::Warning);
        finding.message += &format!(", so {who} drops it");
    }
}

fn report_violation<'f>(
    rule: &'static Rule,
    object: &Node,
    violation: &Violation,
    out: &'f mut Findings,
) -> &'f mut Finding {
    let message = violation.sentence(&format!("the {}", object.text_of("kind")));
    let finding = out.add(rule, At::violation(object, violation), message);
    finding.help.clone_from(&violation.help);
    finding
}

fn report_fault(object: &Node, fault: &ObjectFault, out: &mut Findings) {
    let violation = &fault.violation;
    let rule = match violation.kind {
        ViolationKind::Required(_) => &BUILTIN_MISSING_FIELD,
        ViolationKind::Limit => &INPUT_LIMIT,
        _ => &BUILTIN_VALUE,
    };
    let finding = report_violation(rule, object, violation, out);
    if let Some(part) = fault.part.clone().filter(|part| !part.is_empty()) {
        let (string, _) = object.descend(&violation.path);
        finding.at = At::inside(string, part);
    }
    if violation.kind == ViolationKind::Type {
        finding.subject(Subject::Type);
    }

    let label = if violation.kind == ViolationKind::Duplicate {
        "first used here"
    } else {
        "because of this"
    };
    // A cause gets a label only if it is a single value elsewhere in the object.
    for cause in &fault.causes {
        if !violation.path.steps().starts_with(cause.steps())
            && let (node, []) = object.descend(cause)
            && node.children().next().is_none()
        {
            finding.related(node, label);
        }
    }
}

fn report_immutable_change(object: &Node, old: &Node, change: &Violation, out: &mut Findings) {
    let (old_value, missing_steps) = old.descend(&change.path);
    let label = if missing_steps.is_empty() {
        "the old value"
    } else {
        "not set in the old object"
    };
    report_violation(&BUILTIN_IMMUTABLE, object, change, out)
        .subject(Subject::Update)
        .related(old_value, label);
}
