//! Which rules run on a loose CRD, on a resource, and on what else a file holds.

use super::{Engine, Verdict};
use crate::finding::{Findings, Outcome};
use crate::rules::apply::{server_side, size};
use crate::rules::document::{check_duplicates, check_separator, mark_placeholders, report_syntax};
use crate::rules::resource::{self, CompiledRules};
use crate::rules::{self, Context};
use crate::workspace::{Model, Object, Rest, group_and_version};
use crdvet_kube::admit::RulesNotRun;
use crdvet_kube::crd::Crd;

/// OLM creates objects, where other tools apply them.
fn is_applied(Object { surroundings, .. }: Object<'_>) -> bool {
    surroundings.bundle.is_none() && !surroundings.is_for_olm
}

impl Engine<'_> {
    /// `rules` gets the object with its placeholders marked as unknown. Findings may rest on `others` too.
    pub fn assess_object(
        &self,
        object: Object<'_>,
        others: &[Option<Object<'_>>],
        mut rules: impl FnMut(Context, &mut Findings),
    ) -> Verdict {
        let files: Vec<_> = [&object]
            .into_iter()
            .chain(others.iter().flatten())
            .map(|it| it.file)
            .collect();
        self.assess(
            object.surroundings.bundle.is_some(),
            &files,
            |context, out| {
                self.mark_unknown(object, out);
                rules(context, out);
                // A walk of a whole CRD, which only matters if a finding rests on it.
                if out.mark() > 0 {
                    others
                        .iter()
                        .flatten()
                        .for_each(|it| self.mark_unknown(*it, out));
                }
            },
        )
    }

    /// What is filled in or decrypted on the way to a cluster.
    fn mark_unknown(&self, object: Object<'_>, out: &mut Findings) {
        mark_placeholders(
            object.node,
            object.placeholders(self.settings.allow_variables),
            out,
        );
        if let Some(sops) = object.sops() {
            out.mark_unknown_with_key(sops);
            object
                .encrypted_values()
                .into_iter()
                .for_each(|value| out.mark_unknown(value));
        }
    }

    /// For an object that is meant as a CRD.
    pub fn assess_crd(&self, object: Object<'_>) -> Verdict {
        let model = Crd::read(object.node);
        self.assess_object(object, &[], |context, out| {
            let own = model
                .as_ref()
                .map_or(context, |crd| rules::crd::checked_in(crd, context));
            check_duplicates(object.document, object.node, own.dropped_by(), out);
            rules::crd::check_object(object.node, model.as_ref(), context, out);
            if let Some(crd) = model.as_ref().filter(|_| is_applied(object)) {
                check_separator(object.document, object.node, out);
                size::check_crd(object.node, out);
                server_side::check_crd(crd, out);
            }
        })
    }

    /// Only the faults for which the server rejects the CRD. `in_bundle` says that OLM installs it.
    pub fn assess_crd_rejections(
        &self,
        Model { object, crd }: &Model<'_>,
        in_bundle: bool,
    ) -> Verdict {
        let in_bundle = in_bundle || object.surroundings.bundle.is_some();
        let mut verdict = self.assess(in_bundle, &[object.file], |context, out| {
            *out = self.rejections(crd, context);
            self.mark_unknown(*object, out);
            check_duplicates(
                object.document,
                object.node,
                rules::crd::checked_in(crd, context).dropped_by(),
                out,
            );
        });
        verdict.entries.retain(|entry| entry.is_rejection);
        verdict
    }

    /// Reports what is wrong with the CRD, and says whether it is broken.
    pub fn check_crd(&self, object: Object<'_>, out: &mut Outcome) -> bool {
        let verdict = self.assess_crd(object);
        let is_broken = verdict.is_broken();
        self.mark_object_checked(object);
        self.report(verdict, out);
        out.counts.crds += 1;
        is_broken
    }

    /// Whether the newest target rejects the CRD, even if the user has hidden the finding.
    pub fn is_rejected(&self, model: &Model<'_>) -> bool {
        self.assess_loosely(model).is_rejected()
    }

    /// Whether the newest target rejects the CRD for more than its age or an unknown field.
    pub fn is_invalid(&self, model: &Model<'_>) -> bool {
        self.assess_loosely(model).is_broken()
    }

    fn assess_loosely(&self, Model { object, crd }: &Model<'_>) -> Verdict {
        let context = Context {
            kube: self.targets().newest(),
            kube_is_given: false,
            in_bundle: true,
        };
        self.verdict(self.rejections(crd, context), &[object.file])
    }

    /// As an update of `old`, or else as a create. Also gives the CEL rules that could not run.
    pub fn assess_resource<'d>(
        &self,
        object: Object<'_>,
        old: Option<Object<'_>>,
        model: &'d Model<'d>,
        compiled: &mut CompiledRules<'d, 'd>,
    ) -> (Verdict, RulesNotRun) {
        let mut not_run = RulesNotRun::default();
        let verdict = self.assess_object(object, &[Some(model.object), old], |context, out| {
            // A transition rule reads the old object, so its unknown values have to be marked first.
            if let Some(old) = old {
                self.mark_unknown(old, out);
            }
            check_duplicates(object.document, object.node, context.dropped_by(), out);
            not_run = resource::check(
                object.node,
                old.map(|it| it.node),
                &model.crd,
                context,
                Some(compiled),
                out,
            );
            size::check_stored(object.node, out);
            if is_applied(object) {
                check_separator(object.document, object.node, out);
                size::check_object(object.node, model.crd.scope != "Cluster", out);
                server_side::check_resource(
                    object.node,
                    &model.crd,
                    group_and_version(object.node).1,
                    out,
                );
            }
        });
        (verdict, not_run)
    }

    /// As an update of `old`, or else as a create.
    pub fn assess_builtin(&self, object: Object<'_>, old: Option<Object<'_>>) -> Verdict {
        self.assess_object(object, &[old], |context, out| {
            check_duplicates(object.document, object.node, context.dropped_by(), out);
            rules::builtin::check(object.node, old.map(|it| it.node), context, out);
            if is_applied(object) {
                check_separator(object.document, object.node, out);
                size::check_object(object.node, true, out);
            }
        })
    }

    /// Reports the documents that do not parse, and the objects that a typo keeps from being checked.
    pub fn check_unreadable(&self, rest: &Rest<'_>, out: &mut Outcome) {
        if rest.unparsed.is_empty() && rest.typos.is_empty() {
            return;
        }
        let verdict = self.assess_once(&[rest.file], |out| {
            for (error, severity) in &rest.unparsed {
                report_syntax(rest.file, error, out).severity(*severity);
            }
            rest.typos
                .iter()
                .for_each(|(object, typo)| rules::typos::report(object.node, typo, out));
        });
        self.mark_checked(rest.file);
        self.report(verdict, out);
    }
}
