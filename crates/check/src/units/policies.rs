//! Applies the policies of `--policies` to writes, and reports what is wrong with the policies.

use std::collections::HashSet;

use super::objects::check_syntax;
use super::write::{WriteResult, assess_built_in};
use crate::finding::{Findings, Outcome};
use crate::project::{Object, PolicySet, Project};
use crate::rules::resource::unknown_values;
use crate::rules::{Context, policy};
use crdvet_base::failure::Failure;
use crdvet_base::source;
use crdvet_kube::policy::{Resource, Write};
use crdvet_yaml::Node;

/// Reports the policies and bindings that cannot be applied. Without that, a broken policy would let
/// everything pass.
pub fn check(project: &Project) -> Outcome {
    let Some(set) = project.policies() else {
        return Outcome::default();
    };
    let engine = &project.engine;
    let mut outcome = Outcome {
        failures: set.files.loading_outcome().failures,
        notes: set.notes().to_vec(),
        ..Outcome::default()
    };

    // The units of the run's own files report their faults, except in `test`.
    let mut checked_elsewhere = HashSet::new();
    if !project.settings().is_test_run {
        checked_elsewhere = project.files().absolute_paths();
    }
    let mut own_names = HashSet::new();
    for file in set.files.own_files() {
        if !checked_elsewhere.contains(&source::absolute(&file.input.path)) {
            own_names.insert(&file.input.name);
            let mut syntax = check_syntax(project, file);
            syntax.skipped.clear();
            syntax.notes.clear();
            outcome.absorb(syntax);
        }
    }
    for &object in set.rejected() {
        if own_names.contains(&object.file.name) {
            let mut verdict = assess_built_in(project, object, None).verdict;
            verdict.entries.retain(|entry| entry.is_rejection);
            engine.mark_checked(object.file);
            engine.report(verdict, &mut outcome);
        }
    }

    let has_none = set.policies().policies.is_empty() && set.rejected().is_empty();
    if has_none && outcome.failures.is_empty() && outcome.counts.errors == 0 {
        let failure = Failure::new("`--policies` names no ValidatingAdmissionPolicy");
        outcome.failures.push(failure.help(
            "name the files of the policies and their bindings; render a chart or an overlay first",
        ));
    }
    outcome
}

/// One write, as the policies get it.
pub struct PolicyWrite<'w> {
    pub resource: Resource<'w>,
    /// The object and the old object as they are written.
    pub object: Object<'w>,
    pub old: Option<Object<'w>>,
    /// For a custom resource, the same two after pruning and defaults.
    pub stored: Option<&'w Node>,
    pub stored_old: Option<&'w Node>,
}

/// Applies the policies to the write. Adds their objections to `out`, and the rest to `result`.
pub fn apply(
    project: &Project,
    set: &PolicySet,
    write: PolicyWrite<'_>,
    context: Context,
    result: &mut WriteResult,
    out: &mut Findings,
) {
    let object = write.object;
    if object.role.is_patch || !object.role.is_applied() {
        return;
    }
    let old = write.old.map(|old| old.node);
    let mut namespaces = [
        object.metadata("namespace"),
        write.old.map_or("", |old| old.metadata("namespace")),
    ]
    .to_vec();
    if project.settings().is_test_run {
        namespaces.push("default");
    }
    let is_filled_in_later = object
        .node
        .at(&["metadata", "namespace"])
        .is_some_and(|node| out.is_unknown(node));
    let admission = set.policies().admit(&Write {
        resource: write.resource,
        object: write.stored.unwrap_or(object.node),
        old: write.stored_old.or(old),
        namespace: namespaces
            .into_iter()
            .find(|namespace| !namespace.is_empty() && !is_filled_in_later),
        unknowns: &unknown_values(object.node, old, out),
        kube: context.kube,
    });
    policy::report(object.node, &admission, out);
    result.rules_not_run.of_policies.extend(admission.not_run);
    result
        .failed_rules
        .extend(admission.objections.iter().map(|objection| objection.cause));
}
