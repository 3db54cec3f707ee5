//! `--valid` and `--invalid`: each file is a test, which `kubectl create -f` must pass or fail.

use std::sync::Arc;

use super::{Expected, TestRun, assess_syntax, check_tested_crds, report_test};
use crate::engine::Verdict;
use crate::finding::{Outcome, Skip, Skipped};
use crate::project::suites::resources_of_sample;
use crate::project::{CrdCopy, InputFile, Object, Project, ProjectFile};
use crate::rules::suite::{report_accepted, report_unknown_kind};
use crate::suite::{Status, TestResult};
use crate::units::crd::is_unusable;
use crate::units::write::{WriteResult, WriteTarget, assess_built_in, assess_resource};
use crdvet_base::failure::Failure;
use crdvet_kube::builtin::{self, BuiltIn};
use crdvet_yaml::File;

/// A resource of a sample, with the copies of its CRD that count.
struct SampleResource<'s> {
    object: Object<'s>,
    copies: &'s [Arc<CrdCopy>],
    is_built_in: bool,
}

impl SampleResource<'_> {
    fn has_known_kind(&self) -> bool {
        self.is_built_in || !self.copies.is_empty()
    }
}

pub fn check(
    project: &Project,
    sample: &ProjectFile,
    expected: Expected,
    run: &TestRun,
) -> Result<Outcome, Failure> {
    let engine = &project.engine;
    let mut outcome = Outcome::default();
    if !run.picks(&sample.input.name, &mut outcome) {
        return Ok(outcome);
    }
    let file = sample.input.parse_whole()?;
    let resources = resources_to_test(project, &sample.input, &file, expected, &mut outcome);
    if resources.is_empty() && file.errors.is_empty() {
        return Ok(outcome);
    }

    let mut can_run = file.errors.is_empty();
    for resource in &resources {
        can_run &=
            check_tested_crds(engine, resource.copies, &mut outcome)? && resource.has_known_kind();
    }
    let (verdict, status) = if can_run {
        run_sample(project, &file, &resources, expected, run, &mut outcome)?
    } else {
        (why_not_run(project, &file, &resources), Status::NotRun)
    };
    engine.mark_checked(&file);
    let result = TestResult {
        file: file.name.clone(),
        line: 1,
        name: file.name.clone(),
        status,
    };
    report_test(engine, result, verdict, &mut outcome);
    Ok(outcome)
}

fn resources_to_test<'s>(
    project: &'s Project,
    input: &'s InputFile,
    file: &'s File,
    expected: Expected,
    out: &mut Outcome,
) -> Vec<SampleResource<'s>> {
    let mut resources = Vec::new();
    // Only policies give a test of a built-in object something of the user's own to test.
    let wants_built_in = project.policies().is_some();
    for object in resources_of_sample(input, file, wants_built_in, out) {
        let (group, kind) = object.group_and_kind();
        let copies = match project.crds().of_kind(group, kind) {
            Some(copies) => copies.choose(&input.path, &|copy| is_unusable(&project.engine, copy)),
            None => &[],
        };
        resources.push(SampleResource {
            object,
            copies,
            is_built_in: BuiltIn::of(object.node).is_some(),
        });
    }
    // A sample may use the CRDs of other projects too. An invalid one that has nothing else tests
    // nothing, though.
    if expected == Expected::Accepted || resources.iter().any(SampleResource::has_known_kind) {
        for foreign in resources.extract_if(.., |resource| is_of_another_project(project, resource))
        {
            out.skipped
                .push(Skipped::object(Skip::NoCrd, file, foreign.object.node));
        }
    }
    resources
}

/// A resource that shares its group or its kind with a known CRD is more likely misspelt.
fn is_of_another_project(project: &Project, resource: &SampleResource<'_>) -> bool {
    let (group, kind) = resource.object.group_and_kind();
    !resource.has_known_kind()
        && !builtin::is_group(group)
        && !project
            .crds()
            .kinds()
            .any(|known| known.0 == group || known.1 == kind)
}

fn run_sample(
    project: &Project,
    file: &File,
    resources: &[SampleResource<'_>],
    expected: Expected,
    run: &TestRun,
    out: &mut Outcome,
) -> Result<(Verdict, Status), Failure> {
    let mut results = Vec::new();
    for resource in resources {
        results.push(create(project, resource, run)?);
    }
    out.counts.resources += resources.len();
    let passes = match expected {
        Expected::Accepted => !results.iter().any(|result| result.verdict.is_rejected()),
        Expected::Rejected => results.iter().any(|result| result.is_always_rejected),
    };

    let mut has_open_question = false;
    for result in &mut results {
        has_open_question |= !result.rules_not_run.of_policies.is_empty();
        out.rules_not_run
            .of_policies
            .extend(result.rules_not_run.of_policies.drain());
    }
    // An expression that did not run may be the one that rejects the sample.
    if !passes && expected == Expected::Rejected && has_open_question {
        return Ok((Verdict::default(), Status::NotRun));
    }

    let mut verdict = Verdict::default();
    for (resource, result) in resources.iter().zip(results) {
        if expected == Expected::Accepted {
            verdict.absorb(result.verdict);
            continue;
        }
        if !result.is_always_rejected {
            verdict.absorb(project.engine.assess_once(&[file], |out| {
                report_accepted(resource.object.node, !passes, out)
            }));
        }
        if !passes && resource.copies.len() > 1 {
            let (group, kind) = resource.object.group_and_kind();
            out.notes.push(format!(
                "the copies of the CRD of {kind}.{group} differ, and each must reject an invalid sample; to test only one, name it with `--crds`"
            ));
        }
    }
    Ok((
        verdict,
        if passes {
            Status::Passed
        } else {
            Status::Failed
        },
    ))
}

/// Creates the resource under each copy of its CRD, and returns the mildest result. As in `lint`, a
/// resource is accepted if any copy accepts it.
fn create(
    project: &Project,
    resource: &SampleResource<'_>,
    run: &TestRun,
) -> Result<WriteResult, Failure> {
    if resource.is_built_in {
        let mut result = assess_built_in(project, resource.object, None);
        run.record_failed(std::mem::take(&mut result.failed_rules));
        return Ok(result);
    }
    let mut results = Vec::new();
    for copy in resource.copies {
        let target = WriteTarget {
            model: copy.model()?,
            copy: Some(copy),
            full_schema: None,
        };
        let mut result = assess_resource(project, resource.object, None, target);
        run.record_tested(copy);
        run.record_failed(std::mem::take(&mut result.failed_rules));
        results.push(result);
    }
    let mildest = results
        .into_iter()
        .min_by_key(|result| (result.is_always_rejected, result.verdict.is_rejected()));
    Ok(mildest.unwrap_or_default())
}

/// A broken CRD has been reported already, so only the sample's own faults are left.
fn why_not_run(project: &Project, file: &File, resources: &[SampleResource<'_>]) -> Verdict {
    let mut verdict = assess_syntax(&project.engine, file);
    verdict.absorb(project.engine.assess_once(&[file], |out| {
        for resource in resources {
            if !resource.has_known_kind() {
                let known = project
                    .crds()
                    .readable()
                    .map(|copy| (&*copy.group, &*copy.kind));
                report_unknown_kind(resource.object.node, known, out);
            }
        }
    }));
    verdict
}
