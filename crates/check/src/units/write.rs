//! The checks of one write: a create, or an update of one old object. Every command that checks a
//! resource uses these.

use crate::engine::{Engine, Verdict};
use crate::finding::{Findings, Severity};
use crate::project::{CrdCopy, CrdModel, Object, Project, group_and_version};
use crate::rules::apply::{server_side, size};
use crate::rules::document::{check_duplicates, check_separator};
use crate::rules::resource::{self, Replaces};
use crate::rules::{self, Context};
use crdvet_base::build::Tool;
use crdvet_kube::admit::{RulesNotRun, Violation, ViolationKind};
use crdvet_yaml::NodeId;

/// What came of one write.
#[derive(Default)]
pub struct WriteResult {
    pub verdict: Verdict,
    pub rules_not_run: RulesNotRun,
    /// Whether every target version rejects it, and not just for one of crdvet's limits.
    pub is_always_rejected: bool,
    /// The `rule` of each CEL rule that rejected it.
    pub failed_rules: Vec<NodeId>,
}

/// What a custom resource is written to.
#[derive(Clone, Copy)]
pub struct WriteTarget<'t> {
    pub model: &'t CrdModel,
    /// This is `None` if a JSON Schema stands in for the CRD.
    pub copy: Option<&'t CrdCopy>,
}

/// Checks a custom resource as an update of `old`, or else as a create.
pub fn assess_resource(
    project: &Project,
    object: Object<'_>,
    old: Option<Object<'_>>,
    target: WriteTarget<'_>,
) -> WriteResult {
    let engine = &project.engine;
    let replaces = match old {
        None => Replaces::Nothing,
        Some(old) if needs_webhook(project, object, old, target) => Replaces::UnconvertedObject,
        Some(old) => Replaces::Object(old.node),
    };
    let mut others = vec![target.model.object()];
    others.extend(old);

    let mut result = WriteResult {
        is_always_rejected: true,
        ..WriteResult::default()
    };
    result.verdict = engine.assess_object(object, &others, |context, out| {
        // A transition rule reads the old object, so its unknown values have to be marked first.
        if let Some(old) = old {
            engine.mark_unknown_values(old, out);
        }
        check_repeated_keys(object, context, out);
        let admitted = target
            .model
            .with_served(|served| resource::check(object.node, replaces, served, context, out));
        size::check_stored(object.node, out);
        if object.role.is_applied() {
            let crd = target.model.crd();
            let (_, version) = group_and_version(object.node);
            check_separator(object.document, object.node, out);
            size::check_object(object.node, crd.scope != "Cluster", out);
            server_side::check_resource(object.node, crd, version, out);
        }

        let mut violations = Vec::new();
        if let Some(admitted) = admitted {
            result.rules_not_run = admitted.not_run;
            violations = admitted.violations;
        }
        result.is_always_rejected &= is_rejection(&violations, out);
        let of_rules = violations
            .iter()
            .filter(|violation| violation.kind == ViolationKind::Cel);
        result
            .failed_rules
            .extend(of_rules.filter_map(|violation| violation.keyword));
    });
    result
}

pub fn check_repeated_keys(object: Object<'_>, context: Context, out: &mut Findings) {
    // Helm turns what it renders into JSON before it sends it, which drops the first value.
    let mut dropped_by = context.dropped_by();
    if object.role.is_built_by(Tool::Helm) {
        dropped_by = Some("Helm");
    }
    check_duplicates(object.document, object.node, dropped_by, out);
}

/// Whether only the CRD's conversion webhook knows what the old object is in the new one's version.
fn needs_webhook(
    project: &Project,
    new: Object<'_>,
    old: Object<'_>,
    target: WriteTarget<'_>,
) -> bool {
    old.node.text_of("apiVersion") != new.node.text_of("apiVersion")
        && target
            .copy
            .is_some_and(|copy| project.crds().has_conversion_webhook(copy))
}

fn is_rejection(violations: &[Violation], findings: &mut Findings) -> bool {
    let has_error = findings
        .since(0)
        .iter()
        .any(|finding| finding.severity == Severity::Error);
    has_error
        && violations
            .iter()
            .all(|violation| violation.kind != ViolationKind::Limit)
}

/// Checks an object of a built-in kind as an update of `old`, or else as a create.
pub fn assess_built_in(
    engine: &Engine,
    object: Object<'_>,
    old: Option<Object<'_>>,
) -> WriteResult {
    let verdict = engine.assess_object(object, old.as_slice(), |context, out| {
        check_repeated_keys(object, context, out);
        rules::builtin::check(object.node, old.map(|old| old.node), context, out);
        if object.role.is_applied() {
            check_separator(object.document, object.node, out);
            size::check_object(object.node, true, out);
        }
    });
    WriteResult {
        verdict,
        ..WriteResult::default()
    }
}
