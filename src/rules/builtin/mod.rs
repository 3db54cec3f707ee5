//! Objects of built-in kinds.

mod served;

use std::collections::HashMap;

use super::Context;
use super::document::INPUT_LIMIT;
use crate::finding::{At, Families, Finding, Findings, Rule, Severity, declare_rules};
use crdvet_base::kube::KubeVersion;
use crdvet_kube::admit::{Violation, ViolationKind};
use crdvet_kube::builtin::{self, Fault};
use crdvet_yaml::{Node, NodeId, Pointer};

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
    /// That covers types, quantities and metadata for every kind, and the server's rules on values for the
    /// kinds that operators ship.
    BUILTIN_VALUE = Error "builtin-value" in Other(FIELDS),
    bad "spec:\n  strategy:\n    rollingUpdate: {maxSurge: 0, maxUnavailable: 0}",
    good "spec:\n  strategy:\n    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}";

    /// An update changes a field of a built-in object that cannot change.
    ///
    /// The object has to be deleted and created again, or given a new name.
    BUILTIN_IMMUTABLE = Error "builtin-immutable" in Other("fields of a Deployment whose old self selects `app: a`, checked with `--builtin --old`"),
    bad "spec:\n  selector: {matchLabels: {app: a, tier: web}}\n  template:\n    metadata: {labels: {app: a, tier: web}}",
    good "spec:\n  selector: {matchLabels: {app: a}}\n  template:\n    metadata: {labels: {app: a, tier: web}}";
}

/// Checks the object as the server does on create, or on an update of `old`.
pub fn check(object: &Node, old: Option<&Node>, context: Context, out: &mut Findings) {
    if !served::check(object, context.kube, out) {
        return;
    }
    // A release after the newest server that was asked may have the field.
    let is_unconfirmed = context.kube > KubeVersion::DEFAULT;
    let dropped_by = context.dropped_by();
    let mut review = builtin::review(
        object,
        old,
        context.kube,
        dropped_by.is_none() && !is_unconfirmed,
    );
    // What a template fills in may well make a fault right.
    let mut is_unknown = HashMap::<NodeId, bool>::new();
    let mut rests_on_placeholder = |premise: &Pointer| match object.descend(premise) {
        (node, []) => *is_unknown
            .entry(node.id())
            .or_insert_with(|| out.doubts_within(node)),
        _ => false,
    };
    review
        .faults
        .retain(|fault| !fault.premises.iter().any(&mut rests_on_placeholder));
    for fault in &review.faults {
        let finding = report(object, fault, out);
        if fault.violation.kind != ViolationKind::UnknownField {
            continue;
        }
        finding.about_key();
        if let Some(who) = dropped_by {
            finding.severity(Severity::Warning).message += &format!(", so {who} drops it");
        } else if is_unconfirmed && fault.violation.suggestion.is_none() {
            finding
                .severity(Severity::Warning)
                .note(served::beyond_newest(context.kube));
        }
    }
    for (path, life) in &review.unconfirmed {
        served::report_unconfirmed(object, path, *life, context.kube, out);
    }
    if let Some(old) = old {
        review
            .changes
            .iter()
            .for_each(|change| report_change(object, old, change, out));
    }
}

fn add<'f>(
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

fn report<'f>(
    object: &Node,
    Fault {
        violation,
        premises,
    }: &Fault,
    out: &'f mut Findings,
) -> &'f mut Finding {
    let rule = match violation.kind {
        ViolationKind::UnknownField => &BUILTIN_UNKNOWN_FIELD,
        ViolationKind::Required(_) => &BUILTIN_MISSING_FIELD,
        ViolationKind::Limit => &INPUT_LIMIT,
        _ => &BUILTIN_VALUE,
    };
    let finding = add(rule, object, violation, out);
    let label = if violation.kind == ViolationKind::Duplicate {
        "first used here"
    } else {
        "because of this"
    };
    for premise in premises
        .iter()
        .filter(|premise| !violation.path.steps().starts_with(premise.steps()))
    {
        if let (node, []) = object.descend(premise)
            && node.children().next().is_none()
        {
            finding.related(node, label);
        }
    }
    finding
}

fn report_change(object: &Node, old: &Node, change: &Violation, out: &mut Findings) {
    let (before, missing) = old.descend(&change.path);
    let label = if missing.is_empty() {
        "the old value"
    } else {
        "not set in the old object"
    };
    add(&BUILTIN_IMMUTABLE, object, change, out).related(before, label);
}
