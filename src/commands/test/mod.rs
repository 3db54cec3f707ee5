//! `test`: suites, and folders of valid and invalid samples, against their CRDs.

mod coverage;
mod samples;
mod suites;

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use rayon::prelude::*;

use super::describe_paths;
use crate::engine::Engine;
use crate::finding::{Families, Outcome, Skip, Skipped};
use crate::rules;
use crate::workspace::suites::{Crds, SuiteFile};
use crate::workspace::{Definition, Rest, Workspace};
use crdvet_base::failure::Failure;
use crdvet_base::source::Source;
use crdvet_base::wording::code;
use crdvet_yaml::NodeId;

pub static SUBJECTS: &[Families] = &[rules::suite::FAMILIES];

#[derive(Default)]
pub struct Request {
    /// Suites, and CRDs.
    pub paths: Vec<PathBuf>,
    pub valid: Vec<PathBuf>,
    pub invalid: Vec<PathBuf>,
    pub filter: Option<String>,
    pub coverage: bool,
    pub fail_under: Option<f64>,
}

/// What the parts of a run share.
struct Run<'r, 'd> {
    source: &'r dyn Source,
    engine: &'r Engine<'r>,
    request: &'r Request,
    crds: &'d Crds<'d>,
    /// The copies of CRDs that have been vetted, and those of them that are broken.
    vetted: BTreeSet<usize>,
    broken: HashSet<usize>,
    /// The copies that tests ran against, and the rules of theirs that rejected a write.
    tested: BTreeSet<usize>,
    failed_rules: HashSet<NodeId>,
    outcome: Outcome,
}

pub fn test(
    source: &dyn Source,
    request: &Request,
    engine: &Engine<'_>,
) -> Result<Outcome, Failure> {
    let settings = engine.settings;
    if !engine.runs(rules::suite::TEST_FAILED.id) {
        return Err(
            Failure::new("the rule `test-failed` is turned off, so no test could fail")
                .help("turn it on"),
        );
    }
    let mut samples =
        [&request.valid, &request.invalid].map(|paths| Workspace::open(source, paths, settings));
    let [valid, invalid] = &mut samples;
    valid.leave_to(invalid);
    let mut workspace = Workspace::open(source, &request.paths, settings);
    workspace.leave_to(valid);
    workspace.leave_to(invalid);
    for paths in [&request.paths, &request.valid, &request.invalid] {
        engine.mark_walked(paths);
    }
    let suite_files = workspace.take_suites();
    workspace.add_references(source, &settings.crds);
    if settings.crds.is_empty() {
        workspace.add_generated_crds(source, &suite_files);
    }
    let (scan, mut outcome) = workspace.read_crds(|_, _| false);
    outcome.absorb(scan.read_rest(None, |(), rest, out| check_unreadable(engine, rest, out)));
    outcome.absorb(valid.take_found());
    outcome.absorb(invalid.take_found());
    let crds = Crds::new(&scan.definitions);
    let mut run = Run::new(source, engine, request, &crds, outcome);
    run.suites(&suite_files)?;
    // Nothing needs to wait until they are freed.
    rayon::spawn(|| drop(suite_files));
    run.samples(valid, true)?;
    run.samples(invalid, false)?;
    if run.has_run_a_test() && (request.coverage || request.fail_under.is_some()) {
        run.measure_coverage()?;
    }
    Ok(run.finish())
}

/// Against CRDs that have been read before. The caller finishes the run.
pub fn run_suites<'d>(
    source: &dyn Source,
    files: &[SuiteFile],
    definitions: &[&'d Definition<'d>],
    engine: &Engine<'_>,
) -> Outcome {
    let (request, crds) = (Request::default(), Crds::new(definitions.iter().copied()));
    let mut run = Run::new(source, engine, &request, &crds, Outcome::default());
    let failure = run.suites(files).err();
    run.outcome.failures.extend(failure);
    run.outcome
}

/// A CRD that does not parse may be the one under test, unless it is a fixture of some other test.
fn check_unreadable(engine: &Engine<'_>, rest: &Rest<'_>, out: &mut Outcome) {
    if rest.home.surroundings.is_fixture {
        out.skipped.extend(
            rest.unparsed
                .iter()
                .map(|(error, _)| Skipped::unparsed(Skip::Fixture, rest.file, error)),
        );
    } else {
        engine.check_unreadable(rest, out);
    }
}

impl<'r, 'd> Run<'r, 'd> {
    fn new(
        source: &'r dyn Source,
        engine: &'r Engine<'r>,
        request: &'r Request,
        crds: &'d Crds<'d>,
        outcome: Outcome,
    ) -> Self {
        let (vetted, broken, tested, failed_rules) = Default::default();
        let outcome = Outcome {
            tests: Some(Default::default()),
            ..outcome
        };
        Self {
            source,
            engine,
            request,
            crds,
            vetted,
            broken,
            tested,
            failed_rules,
            outcome,
        }
    }

    /// Whether `--filter` picks the test. One that it does not is counted.
    fn picks(&mut self, name: &str) -> bool {
        let is_picked = self
            .request
            .filter
            .as_ref()
            .is_none_or(|filter| name.contains(filter));
        self.outcome.tests.get_or_insert_default().filtered_out += usize::from(!is_picked);
        is_picked
    }

    /// Checks each of these CRDs once in a run.
    fn vet(&mut self, copies: impl Iterator<Item = usize>) -> Result<(), Failure> {
        let new: Vec<_> = copies.filter(|copy| self.vetted.insert(*copy)).collect();
        let (engine, crds) = (self.engine, self.crds);
        let check = |&copy: &usize| {
            let mut outcome = Outcome::default();
            Ok((
                copy,
                engine.check_tested_crd(crds.model(copy)?, &mut outcome),
                outcome,
            ))
        };
        for (copy, is_broken, outcome) in new
            .par_iter()
            .with_max_len(1)
            .map(check)
            .collect::<Result<Vec<_>, Failure>>()?
        {
            self.broken.extend(is_broken.then_some(copy));
            self.outcome.absorb(outcome);
        }
        Ok(())
    }

    fn has_run_a_test(&self) -> bool {
        self.outcome
            .tests
            .as_ref()
            .is_some_and(|tests| tests.ran() > 0)
    }

    fn finish(mut self) -> Outcome {
        if !self.has_run_a_test()
            && self.outcome.counts.errors == 0
            && self.outcome.failures.is_empty()
        {
            let failure = self.nothing_ran();
            self.outcome.failures.push(failure);
        }
        let results = &mut self.outcome.tests.get_or_insert_default().results;
        results.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
        self.engine.finish(self.outcome)
    }

    fn nothing_ran(&self) -> Failure {
        let Request {
            paths,
            valid,
            invalid,
            filter,
            ..
        } = self.request;
        match (self.outcome.tests.as_ref(), filter) {
            (Some(tests), _) if !tests.results.is_empty() => Failure::new("no test could run"),
            (Some(tests), Some(filter)) if tests.filtered_out > 0 => {
                Failure::new(format!("no test has {} in its name", code(filter)))
            }
            _ if self
                .outcome
                .skipped
                .iter()
                .any(|skipped| skipped.why == Skip::NoCrd) =>
            {
                Failure::new("no sample has a known CRD").help("name their CRDs with `--crds PATH`")
            }
            _ => {
                let place = describe_paths(self.source, &[&paths[..], valid, invalid].concat());
                Failure::new(format!("there is no test in {place}"))
                    .help("a suite has `crdName` and `tests`; for plain resources, use `--valid DIR` or `--invalid DIR`")
            }
        }
    }
}
