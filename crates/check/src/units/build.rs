//! Reports what became of a build, and checks the files of a chart that need no Helm.

use std::path::Path;

use crate::builds::helm::values::values_layers;
use crate::builds::helm::{Chart, values_choices};
use crate::builds::{Build, BuildFault, BuildResult, Diagnosis};
use crate::engine::Verdict;
use crate::finding::{BuildStatus, BuildSummary, Outcome};
use crate::project::{Project, ProjectFile};
use crate::rules::apply::chart;
use crate::rules::build::{CHART_VALUES, check_file_sizes, report_fault, schema_faults};
use crdvet_base::failure::Failure;
use crdvet_base::source;
use crdvet_yaml::Comments;

pub fn check(project: &Project, build: &Build) -> Outcome {
    let engine = &project.engine;
    let info = &build.info;
    let mut outcome = Outcome::default();
    let status = match &build.result {
        BuildResult::Built(_) => BuildStatus::Built,
        BuildResult::Stopped(Diagnosis::NotBuilt(why)) => BuildStatus::NotBuilt(why.clone()),
        BuildResult::Stopped(Diagnosis::FaultInChartFiles) => BuildStatus::Failed,
        BuildResult::Stopped(Diagnosis::Fault(fault)) => {
            let mut verdict = assess_fault(project, fault);
            for entry in &mut verdict.entries {
                engine.blame_build(entry, info);
            }
            engine.report(verdict, &mut outcome);
            BuildStatus::Failed
        }
        BuildResult::Incomplete(failure) => {
            outcome.failures.push(failure.clone());
            BuildStatus::Failed
        }
    };
    let path = source::display(&info.target.folder);
    if build.output().is_none() {
        engine.mark_not_built(&info.inputs);
    } else if info.skips_schemas {
        outcome.notes.push(format!(
            "a schema in `{path}` refers to a URL, so Helm did not check the values against it; `--allow-build remote` lets it"
        ));
    }
    outcome.builds.push(BuildSummary {
        tool: info.target.tool,
        path,
        values: info
            .target
            .values
            .iter()
            .map(|file| source::display(file))
            .collect(),
        name: info.name(),
        status,
    });
    outcome
}

fn assess_fault(project: &Project, fault: &BuildFault) -> Verdict {
    let mut files = vec![&fault.spot.file];
    files.extend(fault.related.iter().map(|(spot, _)| &spot.file));
    project
        .engine
        .assess_once(&files, |out| report_fault(fault, out))
}

/// Counts a file as checked, since what was built from it is.
pub fn check_source(project: &Project, file: &ProjectFile) -> Result<Outcome, Failure> {
    let input = &file.input;
    // A comment in a template may be in a branch that was not rendered, so none counts as unused.
    if input.role.chart.is_some() {
        project
            .engine
            .mark_text_checked(&input.name, &Comments::default());
    } else {
        project
            .engine
            .mark_text_checked(&input.name, input.text()?.comments());
    }
    Ok(Outcome::default())
}

pub fn check_chart(project: &Project, folder: &Path) -> Outcome {
    let engine = &project.engine;
    let source = &**project.source();
    let mut outcome = Outcome::default();
    let chart = Chart::read(source, folder);
    project.report(&mut outcome, |out| {
        check_file_sizes(source, &chart, out);
        if out.mark() == 0 && engine.runs(chart::CHART_TOO_LARGE.id) {
            chart::check(&chart, out);
        }
    });
    if !engine.runs(CHART_VALUES.id) {
        return outcome;
    }

    let mut choices = values_choices(source, project.settings(), folder);
    for named in &project.settings().builds.named {
        if source::absolute(&named.path) == source::absolute(folder) {
            choices.push(named.values.clone());
        }
    }
    let mut reported = Vec::new();
    for overrides in choices {
        let layers = values_layers(&engine.sources, &overrides, &[folder.to_owned()], &[]);
        for fault in schema_faults(&engine.sources.files, folder, &layers) {
            // Each choice of values meets a fault of `values.yaml` again.
            if !reported.contains(&fault.spot.at) {
                reported.push(fault.spot.at.clone());
                engine.mark_checked(&fault.spot.file);
                engine.report(assess_fault(project, &fault), &mut outcome);
            }
        }
    }
    outcome
}
