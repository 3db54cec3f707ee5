//! `--valid` and `--invalid`: each file is a test, which `kubectl create -f` must pass or fail.

use rayon::prelude::*;

use super::Run;
use crate::engine::Verdict;
use crate::finding::{Skip, Skipped};
use crate::rules::resource::CompiledRules;
use crate::rules::suite::{report_accepted, report_unknown_kind};
use crate::suite::{Status, TestResult};
use crate::workspace::{Manifest, Object, Workspace};
use crdvet_base::failure::Failure;
use crdvet_yaml::{File, NodeId};

struct Sample<'f> {
    file: &'f File,
    /// Each with the copies of its CRD.
    resources: Vec<(Object<'f>, Vec<usize>)>,
}

/// What a CRD makes of a resource.
struct Answer {
    verdict: Verdict,
    is_always_rejected: bool,
    failed_rules: Vec<NodeId>,
}

impl<'d> Run<'_, 'd> {
    pub(super) fn samples(
        &mut self,
        workspace: &Workspace<'_>,
        is_valid: bool,
    ) -> Result<(), Failure> {
        let homes: Vec<_> = workspace
            .manifests()
            .filter(|home| self.picks(&home.name))
            .collect();
        let files = homes
            .par_iter()
            .map(|home| home.parse())
            .collect::<Result<Vec<_>, _>>()?;
        let samples: Vec<_> = homes
            .iter()
            .zip(&files)
            .filter_map(|(home, file)| self.sample(home, file, is_valid))
            .collect();
        self.vet(
            samples
                .iter()
                .flat_map(|sample| &sample.resources)
                .flat_map(|(_, copies)| copies.iter().copied()),
        )?;
        let answers = samples
            .par_iter()
            .map_init(CompiledRules::default, |compiled, sample| {
                self.answers(sample, compiled)
            });
        let answers = answers.collect::<Result<Vec<_>, _>>()?;
        for (sample, answers) in samples.iter().zip(answers) {
            let (verdict, status) = match answers {
                Some(answers) => self.assess_sample(sample, answers, is_valid),
                None => (self.why_not_run(sample), Status::NotRun),
            };
            let name = &sample.file.name;
            self.engine.mark_checked(sample.file);
            let result = TestResult {
                file: name.clone(),
                line: 1,
                name: name.clone(),
                status,
            };
            self.engine.report_test(result, verdict, &mut self.outcome);
        }
        Ok(())
    }

    /// None if the file has nothing to test. A valid sample may use the CRDs of other projects too.
    fn sample<'f>(
        &mut self,
        home: &'f Manifest<'f>,
        file: &'f File,
        is_valid: bool,
    ) -> Option<Sample<'f>> {
        let with_copies = |object: Object<'f>| {
            let (group, kind) = object.group_and_kind();
            (object, self.crds.of_kind(group, kind, Some(&home.path)))
        };
        let mut resources: Vec<_> = home
            .resources(file, &mut self.outcome)
            .into_iter()
            .map(with_copies)
            .collect();
        if is_valid || resources.iter().any(|(_, copies)| !copies.is_empty()) {
            let is_foreign = |(object, copies): &mut (Object<'_>, Vec<usize>)| {
                let (group, kind) = object.group_and_kind();
                copies.is_empty()
                    && !self
                        .crds
                        .definitions()
                        .any(|it| it.group == group || it.kind == kind)
            };
            let foreign = resources.extract_if(.., is_foreign);
            self.outcome
                .skipped
                .extend(foreign.map(|(object, _)| Skipped::object(Skip::NoCrd, file, object.node)));
        }
        (!resources.is_empty() || !file.errors.is_empty()).then_some(Sample { file, resources })
    }

    /// None if the sample cannot run. As in `lint`, a resource is accepted if any copy of its CRD accepts it.
    fn answers(
        &self,
        sample: &Sample<'_>,
        compiled: &mut CompiledRules<'d, 'd>,
    ) -> Result<Option<Vec<Answer>>, Failure> {
        let is_usable = |copies: &[usize]| {
            !copies.is_empty() && copies.iter().all(|it| !self.broken.contains(it))
        };
        if !sample.file.errors.is_empty()
            || !sample.resources.iter().all(|(_, copies)| is_usable(copies))
        {
            return Ok(None);
        }
        let mut answers = Vec::new();
        for (object, copies) in &sample.resources {
            let (mut mildest, mut all_failed) = (None::<(Verdict, bool)>, Vec::new());
            for copy in copies {
                let (verdict, is_always, failed) =
                    self.engine
                        .assess_sample(*object, self.crds.model(*copy)?, compiled);
                all_failed.extend(failed);
                if mildest.as_ref().is_none_or(|(best, was_always)| {
                    (is_always, verdict.is_rejected()) < (*was_always, best.is_rejected())
                }) {
                    mildest = Some((verdict, is_always));
                }
            }
            answers.extend(mildest.map(|(verdict, is_always_rejected)| Answer {
                verdict,
                is_always_rejected,
                failed_rules: all_failed,
            }));
        }
        Ok(Some(answers))
    }

    fn assess_sample(
        &mut self,
        sample: &Sample<'_>,
        answers: Vec<Answer>,
        is_valid: bool,
    ) -> (Verdict, Status) {
        let passes = match is_valid {
            true => !answers.iter().any(|answer| answer.verdict.is_rejected()),
            false => answers.iter().any(|answer| answer.is_always_rejected),
        };
        let mut verdict = Verdict::default();
        for ((object, copies), answer) in sample.resources.iter().zip(answers) {
            self.outcome.counts.resources += 1;
            self.tested.extend(copies);
            if copies.len() > 1 && !is_valid && !passes {
                let (group, kind) = object.group_and_kind();
                self.outcome.notes.push(format!(
                    "the copies of the CRD of {kind}.{group} differ, and each must reject an invalid sample; to test only one, name it with `--crds`"
                ));
            }
            self.failed_rules.extend(answer.failed_rules);
            if is_valid {
                verdict.absorb(answer.verdict);
            } else if !answer.is_always_rejected {
                verdict.absorb(self.engine.assess_once(&[sample.file], |out| {
                    report_accepted(object.node, !passes, out)
                }));
            }
        }
        (
            verdict,
            if passes {
                Status::Passed
            } else {
                Status::Failed
            },
        )
    }

    /// A broken CRD has been reported already.
    fn why_not_run(&self, sample: &Sample<'_>) -> Verdict {
        let mut verdict = self.engine.assess_syntax(sample.file);
        verdict.absorb(self.engine.assess_once(&[sample.file], |out| {
            for (object, _) in sample
                .resources
                .iter()
                .filter(|(_, copies)| copies.is_empty())
            {
                report_unknown_kind(
                    object.node,
                    self.crds.definitions().map(|it| (&*it.group, &*it.kind)),
                    out,
                );
            }
        }));
        verdict
    }
}
