//! The checks of one write: a create, or an update of one old object. Every command that checks a
//! resource uses these.

use super::policies::{self, PolicyWrite};
use crate::engine::Verdict;
use crate::finding::{Findings, Severity};
use crate::project::{
    CrdCopy, CrdModel, Object, POLICY_KIND, PolicySet, Project, group_and_version,
};
use crate::rules::apply::{server_side, size};
use crate::rules::document::{INPUT_LIMIT, check_duplicates, check_separator};
use crate::rules::resource::{self, Replaces};
use crate::rules::{self, Context};
use crdvet_base::build::Tool;
use crdvet_kube::admit::{RulesNotRun, ViolationKind};
use crdvet_kube::builtin::BuiltIn;
use crdvet_kube::policy::Resource;
use crdvet_kube::schema::FullSchema;
use crdvet_yaml::{File, Node, NodeId};

/// What came of one write.
#[derive(Default)]
pub struct WriteResult {
    pub verdict: Verdict,
    pub rules_not_run: RulesNotRun,
    /// Whether every target version rejects it, and not just for one of crdvet's limits.
    pub is_always_rejected: bool,
    /// The `rule` of each CEL rule that rejected it, and each expression of a policy that objected.
    pub failed_rules: Vec<NodeId>,
}

/// What a custom resource is written to.
#[derive(Clone, Copy)]
pub struct WriteTarget<'t> {
    pub model: &'t CrdModel,
    /// This is `None` if a JSON Schema stands in for the CRD.
    pub copy: Option<&'t CrdCopy>,
    /// This is set if that JSON Schema says more than `model` can.
    pub full_schema: Option<&'t FullSchema>,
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
    let mut more_files = policy_files(project).to_vec();
    more_files.extend(target.full_schema.map(|schema| &schema.file));

    let mut result = WriteResult {
        is_always_rejected: true,
        ..WriteResult::default()
    };
    result.verdict = engine.assess_object_beside(object, &others, &more_files, |context, out| {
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

        let Some(admitted) = admitted else {
            result.is_always_rejected &= is_rejection(out);
            return;
        };
        if let Some(schema) = target.full_schema {
            let more = schema.more_violations(&admitted.stored, &admitted.violations);
            resource::report(
                object.node,
                None,
                &more,
                target.model.crd().kind,
                false,
                context,
                out,
            );
        }
        result.rules_not_run.absorb(admitted.not_run);
        for violation in &admitted.violations {
            if violation.kind == ViolationKind::Cel {
                result.failed_rules.extend(violation.keyword);
            }
        }
        if let Some(set) = project.policies()
            && let Some(copy) = target.copy
        {
            let crd = target.model.crd();
            let (_, version) = group_and_version(object.node);
            let stored_old = old.and_then(|old| read_stored(target.model, old.node));
            let write = PolicyWrite {
                resource: Resource::of_crd(
                    crd,
                    version,
                    project.crds().has_conversion_webhook(copy),
                ),
                object,
                old,
                stored: Some(&admitted.stored),
                stored_old: stored_old.as_ref(),
            };
            policies::apply(project, set, write, context, &mut result, out);
        }
        result.is_always_rejected &= is_rejection(out);
    });
    result
}

/// Returns a stored resource as the server reads it back, if the CRD has its version.
fn read_stored(model: &CrdModel, resource: &Node) -> Option<Node> {
    let crd = model.crd();
    let (_, version) = group_and_version(resource);
    Some(crd.definition(crd.version(version)?).read(resource))
}

pub fn policy_files(project: &Project) -> &[&File] {
    project.policies().map_or(&[], PolicySet::policy_files)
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

/// Whether the findings reject the object for a reason other than one of crdvet's limits.
fn is_rejection(findings: &mut Findings) -> bool {
    let all = findings.since(0);
    all.iter()
        .any(|finding| finding.severity == Severity::Error)
        && all.iter().all(|finding| finding.rule.id != INPUT_LIMIT.id)
}

/// Checks an object of a built-in kind as an update of `old`, or else as a create.
pub fn assess_built_in(
    project: &Project,
    object: Object<'_>,
    old: Option<Object<'_>>,
) -> WriteResult {
    let engine = &project.engine;
    let mut result = WriteResult {
        is_always_rejected: true,
        ..WriteResult::default()
    };
    result.verdict = engine.assess_object_beside(
        object,
        old.as_slice(),
        policy_files(project),
        |context, out| {
            check_repeated_keys(object, context, out);
            rules::builtin::check(
                object.node,
                old.map(|old| old.node),
                context,
                engine.targets(),
                out,
            );
            if object.role.is_applied() {
                check_separator(object.document, object.node, out);
                size::check_object(object.node, true, out);
            }
            if object.node.text_of("kind") == POLICY_KIND && !is_rejection(out) {
                rules::policy::fields::check(object.node, project.crds(), context.kube, out);
            }
            apply_policies_to_built_in(project, object, old, context, &mut result, out);
            result.is_always_rejected &= is_rejection(out);
        },
    );
    result
}

/// Applies the policies to the create of a CRD, whose own checks are a unit of their own.
pub fn assess_policies_on_crd(project: &Project, crd: Object<'_>) -> WriteResult {
    let mut result = WriteResult::default();
    if project.policies().is_some() {
        result.verdict =
            project
                .engine
                .assess_object_beside(crd, &[], policy_files(project), |context, out| {
                    apply_policies_to_built_in(project, crd, None, context, &mut result, out);
                });
    }
    result
}

fn apply_policies_to_built_in(
    project: &Project,
    object: Object<'_>,
    old: Option<Object<'_>>,
    context: Context,
    result: &mut WriteResult,
    out: &mut Findings,
) {
    if let Some(set) = project.policies()
        && let Some(kind) = BuiltIn::of(object.node)
        && kind.offered.includes(context.kube)
    {
        if let Some(old) = old {
            project.engine.mark_unknown_values(old, out);
        }
        let resource = Resource::of_built_in(&kind, context.kube);
        let write = PolicyWrite {
            resource,
            object,
            old,
            stored: None,
            stored_old: None,
        };
        policies::apply(project, set, write, context, result, out);
    }
}
