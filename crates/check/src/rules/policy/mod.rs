//! Admission policies: what they make of a write, and the fields that their expressions read.

pub mod fields;

use crate::finding::{At, Families, Findings, Severity, declare_rules};
use crdvet_base::wording::code;
use crdvet_kube::policy::{Admission, Objection, Reason};
use crdvet_yaml::Node;

pub static FAMILIES: Families = &[fields::RULES, RULES];
/// The rules that run only with `--policies`.
pub static OF_WRITES: Families = &[RULES];

declare_rules! {
    /// A policy of `--policies` denies an object.
    ///
    /// A validation is false, an expression ends in an error under `failurePolicy: Fail`, or the binding
    /// finds no params.
    POLICY_DENIED = Error "policy-denied" in Described,
    bad "A Deployment with `replicas: 9`, and a policy with `object.spec.replicas <= 5` that is bound with `Deny`.",
    good "The same Deployment with `replicas: 5`.";

    /// A policy of `--policies` objects to an object, and its binding has the action `Warn`.
    POLICY_WARNED = Warning "policy-warned" in Described,
    bad "A Deployment with `replicas: 9`, and a policy with `object.spec.replicas <= 5` that is bound with `Warn`.",
    good "The same Deployment with `replicas: 5`.";
}

/// Reports each objection at the object, and at the expression that makes it.
pub fn report(object: &Node, admission: &Admission, out: &mut Findings) {
    // The server validates an object before it asks the policies. An expression that trips over a
    // value which is wrong already says nothing new.
    let is_invalid = !out.has_doubts()
        && out
            .since(0)
            .iter()
            .any(|finding| finding.severity == Severity::Error);
    for objection in &admission.objections {
        let (label, help) = match objection.reason {
            Reason::False(_) => ("this is false", None),
            Reason::Error(_) if is_invalid => continue,
            Reason::Error(_) => (
                "this fails",
                Some("set what it reads, or guard the expression with `has()` or `.?`"),
            ),
            Reason::Params(_) => (
                "the params are named here",
                Some("pass the params with `--policies` too, or correct `paramRef`"),
            ),
        };
        let rule = if objection.is_denial {
            &POLICY_DENIED
        } else {
            &POLICY_WARNED
        };
        let finding = out.add(
            rule,
            At::path(object, &["metadata", "name"]),
            describe(objection, object.text_of("kind")),
        );
        finding.related(At::Node(objection.cause), label);
        if let Some(help) = help {
            finding.help(help);
        }
    }
}

/// Says what the policy does to an object of this kind, and why.
pub fn describe(objection: &Objection, kind: &str) -> String {
    let verb = if objection.is_denial {
        "denies"
    } else {
        "warns of"
    };
    let cause = match objection.reason {
        Reason::Error(_) => ", since an expression fails",
        Reason::False(_) | Reason::Params(_) => "",
    };
    format!(
        "the policy {} {verb} this {kind}{cause}: {}",
        code(&objection.policy),
        objection.reason.text()
    )
}
