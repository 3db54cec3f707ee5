//! Which rules run on a suite, on a test and on a sample.

use super::{Engine, Verdict};
use crate::finding::{Outcome, Severity};
use crate::rules::document::{check_duplicates, report_syntax};
use crate::rules::resource::{self, CompiledRules};
use crate::rules::suite::{self, Bench, Trial};
use crate::suite::{Suite, Test, TestResult};
use crate::workspace::{Model, Object};
use crdvet_kube::admit::ViolationKind;
use crdvet_yaml::{Document, File, NodeId};

impl Engine<'_> {
    pub fn assess_syntax(&self, file: &File) -> Verdict {
        self.assess_once(&[file], |out| {
            file.errors
                .iter()
                .for_each(|error| _ = report_syntax(file, error, out))
        })
    }

    /// A second `onCreate` hides the first, in openshift/api's harness too, which accepts it.
    pub fn assess_suite(&self, file: &File, document: &Document, suite: &Suite<'_>) -> Verdict {
        self.assess_once(&[file], |out| {
            check_duplicates(document, &document.root, Some("the suite"), out);
            suite::check_format(suite, out);
        })
    }

    /// Reports the faults of a CRD that no server would install, against which a test means nothing.
    pub fn check_tested_crd(&self, model: &Model<'_>, out: &mut Outcome) -> bool {
        out.counts.crds += 1;
        let is_broken = self.is_invalid(model);
        if is_broken {
            self.mark_checked(model.object.file);
            self.report(self.assess_crd(model.object), out);
        }
        is_broken
    }

    /// It must pass on every target version.
    pub fn assess_test(
        &self,
        file: &File,
        test: &Test<'_>,
        bench: &mut Bench<'_, '_, '_>,
    ) -> (Verdict, Trial) {
        let mut trial = Trial::default();
        let verdict = self.assess(false, &[file, bench.crd_file], |context, out| {
            trial.absorb(bench.run(test, context.kube, out));
        });
        (verdict, trial)
    }

    /// As `kubectl create` would send it. Also says whether every target version rejects it, and which CEL
    /// rules do.
    pub fn assess_sample<'d>(
        &self,
        object: Object<'_>,
        model: &'d Model<'d>,
        compiled: &mut CompiledRules<'d, 'd>,
    ) -> (Verdict, bool, Vec<NodeId>) {
        let (mut is_always_rejected, mut failed_rules) = (true, Vec::new());
        let verdict = self.assess(false, &[object.file, model.object.file], |context, out| {
            check_duplicates(object.document, object.node, context.dropped_by(), out);
            let admitted =
                resource::write(object.node, None, &model.crd, context, Some(compiled), out);
            let violations = admitted
                .map(|admitted| admitted.violations)
                .unwrap_or_default();
            is_always_rejected &= out
                .since(0)
                .iter()
                .any(|finding| finding.severity == Severity::Error)
                && violations
                    .iter()
                    .all(|violation| violation.kind != ViolationKind::Limit);
            failed_rules.extend(
                violations
                    .iter()
                    .filter(|it| it.kind == ViolationKind::Cel)
                    .filter_map(|it| it.keyword),
            );
        });
        (verdict, is_always_rejected, failed_rules)
    }

    /// Adds a test to the run, with the findings that say why it failed.
    pub fn report_test(&self, result: TestResult, mut verdict: Verdict, out: &mut Outcome) {
        verdict.tag("test", &result.tag());
        self.report(verdict, out);
        out.tests.get_or_insert_default().results.push(result);
    }
}
