//! Runs one test of a suite whose `crdName` is a built-in resource, such as `deployments.apps`.

use super::explain::{Attempt, Failing};
use super::pruned::{self, PrunedFields};
use super::run::{Trial, complete_object};
use crate::finding::Findings;
use crate::suite::{Script, Status, Suite, Test, Written};
use crdvet_base::kube::{KubeVersion, api_priority};
use crdvet_kube::builtin::{self, BuiltIn};
use crdvet_kube::policy::{Policies, Resource};
use crdvet_yaml::Node;

/// What such a suite's tests run against.
pub struct BuiltInBench<'b> {
    kind: BuiltIn<'static>,
    policies: Option<&'b Policies<'b>>,
}

impl<'b> BuiltInBench<'b> {
    /// Returns `None` unless the suite names a resource that the release has built in.
    pub fn find(
        suite: &Suite<'_>,
        kube: KubeVersion,
        policies: Option<&'b Policies<'b>>,
    ) -> Option<Self> {
        let name = suite.crd_name?.text();
        let (plural, group) = name.split_once('.').unwrap_or((name, ""));
        let kind = BuiltIn::all()
            .filter(|kind| {
                kind.group() == group && kind.is_served_in(kube) && kind.resource() == plural
            })
            .filter(|kind| {
                suite
                    .version
                    .is_none_or(|version| version.text() == kind.version())
            })
            .max_by_key(|kind| api_priority(kind.version()))?;
        Some(Self { kind, policies })
    }

    pub fn run(&self, test: &Test<'_>, kube: KubeVersion, out: &mut Findings) -> Trial {
        let mut trial = Trial::default();
        let Some(script) = &test.script else {
            trial.status = Status::NotRun;
            return trial;
        };
        let mut failing = Failing { test, out };
        let mut pruned = PrunedFields::default();
        trial.status = self
            .play(script, kube, &mut failing, &mut pruned, &mut trial)
            .err()
            .unwrap_or_default();
        if trial.status != Status::Failed {
            pruned::check(script, &pruned, failing.out);
        }
        trial
    }

    fn play(
        &self,
        script: &Script<'_>,
        kube: KubeVersion,
        failing: &mut Failing<'_>,
        pruned: &mut PrunedFields,
        trial: &mut Trial,
    ) -> Result<(), Status> {
        let for_crds_only = [
            script.expected.as_ref().map(|expected| expected.holder),
            script.status_error,
            script.patches.first().map(|patch| patch.node),
        ];
        if let Some(node) = for_crds_only.into_iter().flatten().next() {
            return Err(failing.cannot_run(
                node,
                "this is only for the tests of a CRD",
                "remove it",
            ));
        }

        let action = if script.updated.is_some() {
            "the create of `initial`"
        } else {
            "the create"
        };
        let mut attempt = self.write(action, &script.initial, None, kube, failing)?;
        pruned.in_initial.clone_from(&attempt.pruned);
        let mut old = None;
        if let Some(updated) = &script.updated {
            if !attempt.violations.is_empty() {
                return Err(failing.setup_is_rejected(&attempt));
            }
            let initial = old.insert(attempt.stored);
            attempt = self.write("the update", updated, Some(initial), kube, failing)?;
            pruned.in_updated.clone_from(&attempt.pruned);
        }
        if let Some(policies) = self.policies {
            attempt.apply_policies(
                policies,
                Resource::of_built_in(&self.kind, kube),
                old.as_ref(),
                kube,
            );
        }
        trial.record(&attempt);
        failing.expect(&attempt, script.error, |_| Status::Failed)
    }

    fn write<'w>(
        &self,
        action: &'static str,
        written: &'w Written<'w>,
        old: Option<&Node>,
        kube: KubeVersion,
        failing: &mut Failing<'_>,
    ) -> Result<Attempt<'w>, Status> {
        let BuiltIn {
            api_version, kind, ..
        } = self.kind;
        let object = complete_object(written.object(), api_version, kind, old);
        if object.text_of("apiVersion") != api_version || object.text_of("kind") != kind {
            let why = format!("the suite is for the {kind} of `{api_version}`");
            return Err(failing.cannot_run(
                written.holder,
                &why,
                "leave `apiVersion` and `kind` out, or set the suite's `version`",
            ));
        }
        let review = builtin::review(&object, old, kube, false);
        let mut violations: Vec<_> = review
            .faults
            .into_iter()
            .map(|fault| fault.violation)
            .collect();
        violations.extend(review.immutable_changes);
        Ok(Attempt::of_built_in(action, written, object, violations))
    }
}
