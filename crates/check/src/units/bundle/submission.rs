//! Judges a bundle as the pipeline of the repository that it is submitted to would.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::rules::files_to_search;
use crate::bundle::fields::text;
use crate::bundle::{Bundle, Csv, PACKAGE, operator_in_name};
use crate::engine::Verdict;
use crate::finding::Outcome;
use crate::project::Project;
use crate::project::bundles::read_file;
use crate::rules::bundle::optional::{self, Environment, Platforms, VALIDATORS};
use crate::rules::submission::{self as rules, Submission};
use crate::submission::{
    OPERATORS, Operator, OperatorConfig, OperatorRelease, RELEASE_CONFIG_FILE, Repository,
};
use crdvet_base::failure::Failure;
use crdvet_base::source::{self, Source};
use crdvet_base::wording::code;
use crdvet_yaml::Node;

/// The repository that a bundle is submitted to.
#[derive(Clone)]
pub enum SubmittedTo {
    /// The bundle lies in the repository, as `operators/NAME/VERSION`.
    OwnRepository(Arc<Repository>),
    /// The bundle lies elsewhere. It is judged as if it were in the folder that its package and
    /// version give it.
    Checkout(Arc<Repository>),
}

/// Where the bundle is, or would be, in the repository.
struct Destination {
    operator_folder: PathBuf,
    release_folder: String,
}

/// `folder` is the bundle's own, unless it came from an image.
pub fn assess(
    project: &Project,
    submitted_to: &SubmittedTo,
    bundle: &Bundle,
    folder: Option<&Path>,
    environment: &Environment,
    out: &mut Outcome,
) -> Result<Verdict, Failure> {
    // The bundle's own rules report that it has no CSV.
    let Some(csv) = bundle.csv() else {
        return Ok(Verdict::default());
    };
    let source = &**project.source();
    let (SubmittedTo::OwnRepository(repository) | SubmittedTo::Checkout(repository)) = submitted_to;
    let destination = if let (SubmittedTo::OwnRepository(_), Some(folder)) = (submitted_to, folder)
    {
        own_destination(folder)
    } else {
        let destination = destination_in(project, repository, bundle, csv);
        out.notes.push(note_on_destination(source, &destination));
        destination
    };
    let operator = Operator::read(
        source,
        &destination.operator_folder,
        &destination.release_folder,
    )?;
    let mut release_config = None;
    if let Some(path) = folder.map(|folder| folder.join(RELEASE_CONFIG_FILE))
        && source.is_file(&path)
    {
        release_config = Some(read_file(source, &path)?);
    }
    let submission = Submission {
        repository,
        operator: &operator,
        bundle,
        csv,
        release: &OperatorRelease::of(bundle, csv, destination.release_folder),
        release_config: release_config.as_ref(),
    };

    let engine = &project.engine;
    let mut findings = engine.new_findings_with(&sdk_validators(&submission));
    rules::check(&submission, &mut findings);
    let catalogs = rules::catalogs_of(&submission.release.openshift_versions);
    let environment = Environment {
        kube: catalogs.and_then(|(_, newest)| newest.kubernetes()),
        categories: environment.categories.clone(),
        dockerfile: None,
    };
    optional::check(bundle, &environment, &Platforms::default(), &mut findings);

    let mut files = files_to_search(bundle);
    for file in operator.config.file.iter().chain(&release_config) {
        engine.mark_checked(file);
        files.push(file);
    }
    Ok(engine.verdict(findings, &files))
}

/// Checks the `ci.yaml` of an operator, for a pull request that adds no bundle to it.
pub fn check_config(
    project: &Project,
    repository: &Repository,
    folder: &Path,
) -> Result<Outcome, Failure> {
    let config = OperatorConfig::read(&**project.source(), folder)?;
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let mut outcome = Outcome::default();
    if let Some(file) = &config.file {
        project.engine.mark_checked(file);
        let verdict = project.engine.assess_once(&[file], |out| {
            rules::config::check_ci(repository, &name, &config, out);
        });
        project.engine.report(verdict, &mut outcome);
    }
    Ok(outcome)
}

/// Says what only the pipeline can do, as a part of the summary's list of what was not checked.
pub fn gap_for_pipeline(repository: &Repository) -> String {
    let more = if repository.is_community() {
        "that you are a reviewer of the operator"
    } else {
        "that Red Hat has certified its images"
    };
    format!(
        "what only the pipeline of {} can test: a real install on OpenShift, and {more}",
        code(&repository.organization)
    )
}

fn note_on_destination(source: &dyn Source, destination: &Destination) -> String {
    let path = destination
        .operator_folder
        .join(&destination.release_folder);
    let mut note = format!("judged the bundle as `{}`", source.name(&path));
    if source.exists(&path) {
        note += ", in place of the one that is there";
    }
    note
}

fn own_destination(folder: &Path) -> Destination {
    let folder = source::absolute(folder);
    let name = folder.file_name().unwrap_or_default();
    Destination {
        release_folder: name.to_string_lossy().into_owned(),
        operator_folder: source::above(&folder, 1),
    }
}

/// A new operator's folder is named for its package. Some old ones are named for their CSV.
fn destination_in(
    project: &Project,
    repository: &Repository,
    bundle: &Bundle,
    csv: Csv<'_>,
) -> Destination {
    // A name from the bundle must not lead out of the repository.
    let folder_for = |name: &str| {
        repository
            .root
            .join(OPERATORS)
            .join(name.replace(['/', '\\', '.'], "_"))
    };
    let mut operator_folder = folder_for(bundle.annotation(PACKAGE).map_or("", Node::text));
    let by_csv = folder_for(operator_in_name(csv.name()));
    if !project.source().is_folder(&operator_folder) && project.source().is_folder(&by_csv) {
        operator_folder = by_csv;
    }
    Destination {
        operator_folder,
        release_folder: text(csv.root, "spec.version").replace(['/', '\\'], "_"),
    }
}

/// Returns the names of the optional validators of operator-sdk that the pipeline runs.
fn sdk_validators(submission: &Submission<'_>) -> Vec<String> {
    let mut names = Vec::new();
    if submission.community_requires("check_osdk_bundle_validate_operatorhub") {
        names.push("operatorhub".to_owned());
    }
    if submission.community_requires("check_osdk_bundle_validate_operator_framework") {
        let in_suite = VALIDATORS.iter().filter(|validator| validator.in_suite);
        names.extend(in_suite.map(|validator| validator.name.to_owned()));
    }
    names
}
