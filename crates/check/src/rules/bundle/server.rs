//! What the API server says to the objects that OLM sends it.

use std::collections::{HashMap, HashSet};

use super::install::INSTALL_STRATEGY;
use super::objects::OBJECT_METADATA;
use super::webhooks::WEBHOOK;
use super::{MANIFEST, Subject, place_of_steps};
use crate::bundle::built::{Built, Origin, Source};
use crate::bundle::fields::{self, descend};
use crate::finding::{At, Finding, Findings, Rule, declare_rules};
use crate::rules::Context;
use crate::rules::document::INPUT_LIMIT;
use crate::rules::structure::{DROPPED_FIELD, FIELD_CASE, FIELD_TYPE, report_case};
use crdvet_base::kube::KubeVersion;
use crdvet_base::wording::code;
use crdvet_kube::admit::{Violation, ViolationKind};
use crdvet_kube::builtin;
use crdvet_yaml::{Pointer, Step};

declare_rules! {
    /// The API server rejects an object under `manifests/`, so the install plan fails.
    ///
    /// Objects of built-in kinds are validated as `lint --builtin` does it, after OLM has dropped their
    /// unknown fields.
    OBJECT_VALUE = Error "object-value" in Other(MANIFEST),
    bad "apiVersion: v1\nkind: Service\nmetadata: {name: metrics}\nspec:\n  ports: [{port: 84430}]",
    good "apiVersion: v1\nkind: Service\nmetadata: {name: metrics}\nspec:\n  ports: [{port: 8443}]";
}

/// All that a violation can be reported as.
pub static REPORTED: &[&Rule] = &[
    &OBJECT_VALUE,
    &OBJECT_METADATA,
    &INSTALL_STRATEGY,
    &WEBHOOK,
    &FIELD_TYPE,
    &FIELD_CASE,
    &DROPPED_FIELD,
];

pub fn check(subject: &Subject<'_>, context: Context, out: &mut Findings) {
    // OLM puts one value in several fields and objects, and each of them may be rejected for it.
    let mut reported = HashSet::new();
    let is_sound = |built: &&Built<'_>| {
        let lacks_selector =
            built.kind() == "Deployment" && fields::at(built.entry, "spec.selector").is_none();
        built.source == Source::Manifest || !lacks_selector && !out.doubts_within(built.entry)
    };
    for built in subject.built.iter().filter(is_sound).collect::<Vec<_>>() {
        for violation in built.violations(serving(built, context.kube)) {
            let is_about_decoding = matches!(
                violation.kind,
                ViolationKind::UnknownField | ViolationKind::Type
            );
            // The CSV's own schema has said what its parts cannot hold.
            if is_about_decoding && built.source != Source::Manifest {
                continue;
            }
            let origin = origin_of(built, &violation);
            let (node, unwritten) = descend(origin.holder, &origin.path);
            if reported.insert((node.id(), unwritten.first().cloned())) {
                report(built, &violation, &origin, out);
            }
        }
    }
    check_repeats(&subject.built, context.kube, out);
}

/// Of two manifests with one name, the second is an update of the first.
fn check_repeats(built: &[Built<'_>], kube: KubeVersion, out: &mut Findings) {
    let mut seen = HashMap::new();
    for later in built
        .iter()
        .filter(|object| object.source == Source::Manifest && !object.name().is_empty())
    {
        let Some(earlier) = seen.insert((later.kind(), later.name()), later) else {
            continue;
        };
        for violation in later.immutable_changes(earlier, serving(later, kube)) {
            let origin = origin_of(later, &violation);
            let message = format!(
                "OLM cannot update {} of the same name to this one: {}",
                later.title,
                sentence(&violation, &origin)
            );
            out.add(
                &OBJECT_VALUE,
                place_of_steps(origin.holder, &origin.path),
                message,
            )
            .related(At::path(earlier.entry, &["metadata", "name"]), "the first")
            .help("give each a name of its own, or remove one");
        }
    }
}

/// The version nearest to the target that serves the object. Another rule reports that the target
/// does not.
pub fn serving(built: &Built<'_>, target: KubeVersion) -> KubeVersion {
    builtin::served(built.api_version(), built.kind()).map_or(target, |served| {
        target
            .max(served.first)
            .min(served.last.unwrap_or(KubeVersion::NEWEST))
    })
}

/// For a missing field, where it would be written.
pub fn origin_of<'b>(built: &Built<'b>, violation: &Violation) -> Origin<'b> {
    match &violation.kind {
        ViolationKind::Required(key) => built.origin(&violation.path.join(&**key)),
        _ => built.origin(&violation.path),
    }
}

fn report(built: &Built<'_>, violation: &Violation, origin: &Origin<'_>, out: &mut Findings) {
    let at = place_of_steps(origin.holder, &origin.path);
    let rule = match (built.source, &violation.kind) {
        (_, ViolationKind::UnknownField) => return report_unknown(built, violation, out),
        (_, ViolationKind::Limit) => &INPUT_LIMIT,
        (Source::Strategy, _) => &INSTALL_STRATEGY,
        (Source::Webhook, _) => &WEBHOOK,
        (Source::Manifest, ViolationKind::Type) => &FIELD_TYPE,
        (Source::Manifest, _) if origin.path.first() == Some(&"metadata".into()) => {
            &OBJECT_METADATA
        }
        (Source::Manifest, _) => &OBJECT_VALUE,
    };
    let message = format!(
        "OLM cannot create {}: {}",
        built.title,
        sentence(violation, origin)
    );
    advise(out.add(rule, at, message), violation, origin);
}

fn advise(finding: &mut Finding, violation: &Violation, origin: &Origin<'_>) {
    let own = match (&violation.kind, origin.path.last()) {
        // The CSV may have another name for the field.
        (ViolationKind::Required(key), Some(Step::Key(written))) if key != written => {
            Some(format!("set `{written}`").into())
        }
        _ => origin.derivation.map(|derivation| derivation.help.into()),
    };
    finding.help = own.or(violation.help.clone());
}

/// Names the field as the bundle does. The excerpt shows the way down to a pod.
pub fn sentence(violation: &Violation, origin: &Origin<'_>) -> String {
    let pod = ["spec", "template", "spec"].map(Step::from);
    let mut path = origin
        .path
        .strip_prefix(&pod)
        .filter(|rest| rest.len() > 1)
        .unwrap_or(&origin.path);
    let mut predicate = violation.predicate.clone();
    if let (ViolationKind::Required(key), [above @ .., Step::Key(written)]) =
        (&violation.kind, path)
    {
        path = above;
        if key != written {
            predicate = format!("lacks the required field `{written}`");
        }
    }
    match (origin.derivation, path) {
        (Some(derivation), _) => format!("{} {predicate}", derivation.subject),
        (None, []) => format!("it {predicate}"),
        (None, _) => format!(
            "`{}` {predicate}",
            path.iter().cloned().collect::<Pointer>()
        ),
    }
}

fn report_unknown(built: &Built<'_>, violation: &Violation, out: &mut Findings) {
    let Some((Step::Key(key), above)) = violation.path.steps().split_last() else {
        return;
    };
    let Some(value) = descend(built.entry, above).0.get(key) else {
        return;
    };
    match built.meant_key(violation) {
        Some(meant) => drop(report_case(value, key, meant, out)),
        None => {
            let message = format!("{} is an unknown field, which OLM drops", code(key));
            out.add(&DROPPED_FIELD, At::key(value), message).help = violation.help.clone();
        }
    }
}
