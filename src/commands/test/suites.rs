//! Pairs suites with their CRDs, and runs them one CRD to a thread, so that its rules are compiled once.

use std::collections::{BTreeMap, HashSet};

use rayon::prelude::*;

use super::Run;
use crate::engine::Verdict;
use crate::finding::Skip;
use crate::rules::resource::CompiledRules;
use crate::rules::suite::{Bench, Trial, report_missing_crd};
use crate::suite::{Status, Suite, TestResult};
use crate::workspace::suites::{Choice, SuiteFile, read_feature_gates};
use crdvet_base::failure::Failure;
use crdvet_base::wording::code;
use crdvet_yaml::Document;

struct Job<'f> {
    home: &'f SuiteFile,
    document: &'f Document,
    suite: Suite<'f>,
    choice: Choice,
    /// For each copy that it ran against, what came of each test.
    runs: Vec<(usize, Trials)>,
}

type Trials = Vec<(Verdict, Trial)>;

impl Run<'_, '_> {
    pub(super) fn suites(&mut self, files: &[SuiteFile]) -> Result<(), Failure> {
        let mut jobs: Vec<_> = files.par_iter().flat_map_iter(jobs_of).collect();
        self.check_files(files);
        for job in &mut jobs {
            let verdict = self
                .engine
                .assess_suite(&job.home.file, job.document, &job.suite);
            self.engine.report(verdict, &mut self.outcome);
            job.suite.tests.retain(|test| self.picks(&test.name));
        }
        jobs.retain(|job| !job.suite.tests.is_empty());
        self.choose(&mut jobs);
        self.vet(
            jobs.iter()
                .flat_map(|job| job.choice.copies.iter().copied()),
        )?;
        for (position, copy, trials) in self.run_by_crd(&jobs)? {
            jobs.get_mut(position)
                .into_iter()
                .zip([trials])
                .for_each(|(job, trials)| job.runs.push((copy, trials)));
        }
        jobs.iter_mut().for_each(|job| self.conclude(job));
        // Freeing thousands of trees would leave the other cores idle.
        jobs.into_par_iter().for_each(drop);
        Ok(())
    }

    fn check_files(&mut self, files: &[SuiteFile]) {
        let mut suites = HashSet::new();
        for home in files {
            self.engine.mark_checked(&home.file);
            if home.is_mixed() {
                let lines = home
                    .suites()
                    .filter_map(|it| Some(home.file.text.line_of(it.root.span?.start)));
                suites.extend(lines.map(|line| (&*home.file.name, Some(line))));
            }
            // Of a mixed file that was named, the workspace has reported them.
            if !(home.is_mixed() && home.is_named) {
                self.engine
                    .report(self.engine.assess_syntax(&home.file), &mut self.outcome);
            }
        }
        self.outcome
            .skipped
            .retain(|it| it.why != Skip::OtherKind || !suites.contains(&(&*it.file, it.line)));
    }

    fn choose(&self, jobs: &mut [Job<'_>]) {
        let gated = jobs
            .iter()
            .filter(|job| !job.suite.feature_gates.is_empty());
        let files = read_feature_gates(self.source, gated.map(|job| &*job.home.path));
        let gates: Vec<_> = files
            .iter()
            .flat_map(|file| &file.documents)
            .map(|it| &it.root)
            .collect();
        let (crds, has_given) = (self.crds, !self.engine.settings.crds.is_empty());
        jobs.par_iter_mut().for_each(|job| {
            job.choice = crds.of_suite(&job.suite, &job.home.path, has_given, &gates)
        });
    }

    /// Gives the position of a job, a copy, and what came of the job's tests against that copy.
    fn run_by_crd(&self, jobs: &[Job<'_>]) -> Result<Vec<(usize, usize, Trials)>, Failure> {
        let mut by_copy: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (position, job) in jobs.iter().enumerate() {
            if job
                .choice
                .copies
                .iter()
                .all(|copy| !self.broken.contains(copy))
            {
                job.choice
                    .copies
                    .iter()
                    .for_each(|copy| by_copy.entry(*copy).or_default().push((position, job)));
            }
        }
        let (engine, crds) = (self.engine, self.crds);
        let run = |(copy, jobs): (usize, Vec<(usize, &Job<'_>)>)| {
            let (model, mut compiled) = (crds.model(copy)?, CompiledRules::default());
            let run_suite = |(position, Job { home, suite, .. }): (usize, &Job<'_>)| {
                let mut bench = Bench {
                    suite,
                    crd: &model.crd,
                    crd_file: model.object.file,
                    compiled: &mut compiled,
                };
                let trials = suite
                    .tests
                    .iter()
                    .map(|test| engine.assess_test(&home.file, test, &mut bench));
                (position, copy, trials.collect())
            };
            Ok(jobs.into_iter().map(run_suite).collect())
        };
        let groups: Result<Vec<Vec<_>>, Failure> = Vec::from_iter(by_copy)
            .into_par_iter()
            .with_max_len(1)
            .map(run)
            .collect();
        Ok(groups?.into_iter().flatten().collect())
    }

    /// A test that fails against several copies is reported for the first.
    fn conclude(&mut self, job: &mut Job<'_>) {
        let file = &job.home.file;
        if let Some(name) = job.suite.crd_name.filter(|_| job.choice.copies.is_empty()) {
            let known = self.crds.definitions().map(|definition| &*definition.name);
            let verdict = self
                .engine
                .assess_once(&[file], |out| report_missing_crd(name, known, out));
            self.engine.report(verdict, &mut self.outcome);
        }
        self.narrow(job);
        self.tested.extend(job.runs.iter().map(|(copy, _)| *copy));
        let mut runs: Vec<_> = job
            .runs
            .drain(..)
            .map(|(_, trials)| trials.into_iter())
            .collect();
        for test in &job.suite.tests {
            let mut worst: Option<(Verdict, Status)> = None;
            for (verdict, trial) in runs.iter_mut().filter_map(Iterator::next) {
                self.failed_rules.extend(trial.failed_rules);
                if worst
                    .as_ref()
                    .is_none_or(|(_, status)| trial.status > *status)
                {
                    worst = Some((verdict, trial.status));
                }
            }
            let (verdict, status) = worst.unwrap_or((Verdict::default(), Status::NotRun));
            let line = test
                .anchor
                .span
                .map_or(1, |span| file.text.line_of(span.start));
            let result = TestResult {
                file: file.name.clone(),
                line,
                name: test.name.clone(),
                status,
            };
            self.engine.report_test(result, verdict, &mut self.outcome);
        }
    }

    /// Of a suite that is for one unknown copy, keeps the run that went best. Says which copies were used.
    fn narrow(&mut self, job: &mut Job<'_>) {
        let failures = |trials: &Trials| {
            trials
                .iter()
                .filter(|(_, trial)| trial.status == Status::Failed)
                .count()
        };
        if job.runs.len() < 2 {
            return;
        }
        job.runs.sort_by_key(|(_, trials)| failures(trials));
        let name =
            |(copy, _): &(usize, Trials)| self.crds.definition(*copy).map(|it| &it.home.name);
        let (suite, crd) = (
            &job.home.file.name,
            code(job.suite.crd_name.map_or("", |name| name.text())),
        );
        let note = if job.choice.is_for_one {
            job.runs.truncate(1);
            let used = job.runs.first().and_then(name);
            used.map(|used| format!("nothing says which copy of {crd} has the feature gates of `{suite}`; `{used}` fits it best, and was used"))
        } else {
            let fewest = job.runs.first().map(|(_, trials)| failures(trials));
            let worst = job
                .runs
                .last()
                .filter(|(_, trials)| Some(failures(trials)) > fewest)
                .and_then(name);
            worst.map(|worst| format!("the copies of {crd} differ, and `{suite}` fails against `{worst}`; to test only one, name it with `--crds`"))
        };
        self.outcome.notes.extend(note);
    }
}

fn jobs_of(home: &SuiteFile) -> impl Iterator<Item = Job<'_>> {
    home.suites().map(move |document| Job {
        home,
        document,
        suite: Suite::read(&document.root),
        choice: Choice::default(),
        runs: Vec::new(),
    })
}
