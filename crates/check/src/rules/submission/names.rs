//! An operator has one name: in its folder, its package and its CSVs.

use std::collections::BTreeSet;

use super::{COMMUNITY, Submission};
use crate::bundle::PACKAGE;
use crate::finding::{At, Doubt, Findings, declare_rules};
use crate::rules::bundle::place;
use crate::submission::OperatorRelease;
use crdvet_base::wording::{code, series};

declare_rules! {
    /// A submitted bundle names its operator otherwise than its folder or the earlier releases do.
    ///
    /// In a first release, the operator's folder, the package and the CSV's name up to its first dot must
    /// be the same. A later release must keep the package and that part of the name. In the community
    /// repository, all CSVs of an operator with no file-based catalog must agree on it.
    SUBMISSION_NAME = Error "submission-name" in Other(COMMUNITY),
    bad "operators/widget/1.1.0/manifests/widget.clusterserviceversion.yaml:\n  metadata: {name: gadget.v1.1.0}",
    good "operators/widget/1.1.0/manifests/widget.clusterserviceversion.yaml:\n  metadata: {name: widget.v1.1.0}";
}

pub fn check(submission: &Submission<'_>, out: &mut Findings) {
    let mark = out.mark();
    if submission.requires("check_operator_name") {
        if !submission.release.csv_name.contains('.') {
            report_name_without_version(submission, out);
        } else if submission.operator.other_releases.is_empty() {
            check_first_release(submission, out);
        } else {
            check_later_release(submission, out);
        }
    }
    if out.mark() == mark
        && submission.has_graph_in_csvs()
        && submission.community_requires("check_operator_name_unique")
    {
        check_one_name_in_all_csvs(submission, out);
    }
}

fn csv_name_place(submission: &Submission<'_>) -> At {
    place(submission.csv.root, "metadata.name")
}

fn report_name_without_version(submission: &Submission<'_>, out: &mut Findings) {
    let message = "the pipeline needs a dot and a version in the CSV's name";
    let name = format!(
        "{}.v{}",
        submission.operator.name, submission.release.folder
    );
    out.add(&SUBMISSION_NAME, csv_name_place(submission), message)
        .help(format!("write {}", code(name)));
}

fn check_first_release(submission: &Submission<'_>, out: &mut Findings) {
    let release = submission.release;
    // The bundle's own rules report a package that is missing.
    let Some(package_node) = submission.bundle.annotation(PACKAGE) else {
        return;
    };
    let package = release.package.as_str();
    let folder = submission.operator.name.as_str();
    let is_csv_different = release.name_in_csv() != package;
    if package != folder {
        let message = format!(
            "the package is {}, but the operator's folder is {}",
            code(package),
            code(folder)
        );
        out.add(&SUBMISSION_NAME, package_node, message)
            .help("give a new operator's folder, package and CSV the same name");
        // If the CSV agrees with the folder, the package is the only mistake.
        if release.name_in_csv() == folder {
            return;
        }
    }
    if is_csv_different {
        let message = format!(
            "the CSV is named for {}, but the package is {}",
            code(release.name_in_csv()),
            code(package)
        );
        let name = format!("{package}.v{}", release.version_in_csv());
        out.add(&SUBMISSION_NAME, csv_name_place(submission), message)
            .related(package_node, "the package")
            .help(format!("write {}", code(name)));
    }
}

fn check_later_release(submission: &Submission<'_>, out: &mut Findings) {
    let release = submission.release;
    let others = &submission.operator.other_releases;
    let packages = others.iter().map(|other| other.package.as_str());
    if let Some(package) = only_one(packages)
        && package != release.package
        && let Some(package_node) = submission.bundle.annotation(PACKAGE)
    {
        let message = format!(
            "the package is {}, but that of the earlier releases is {}",
            code(&release.package),
            code(package)
        );
        out.add(&SUBMISSION_NAME, package_node, message)
            .help(format!("write {}", code(package)));
    }
    if let Some(name) = only_one(others.iter().map(OperatorRelease::name_in_csv))
        && name != release.name_in_csv()
    {
        let message = format!(
            "the CSV is named for {}, but the earlier ones are named for {}",
            code(release.name_in_csv()),
            code(name)
        );
        let name = format!("{name}.v{}", release.version_in_csv());
        out.add(&SUBMISSION_NAME, csv_name_place(submission), message)
            .help(format!("write {}", code(name)));
        doubt_csv_name(submission, out);
    }
}

/// The pipeline sorts releases by name first, so a wrong name also upsets the upgrade graph.
fn doubt_csv_name(submission: &Submission<'_>, out: &mut Findings) {
    if let Some(name) = submission.csv.root.at(&["metadata", "name"]) {
        out.doubt(name, Doubt::Invalid);
    }
}

/// Returns the name if all are the same. The pipeline only warns where they already differ.
fn only_one<'n>(mut names: impl Iterator<Item = &'n str>) -> Option<&'n str> {
    let first = names.next()?;
    if names.all(|name| name == first) {
        Some(first)
    } else {
        None
    }
}

fn check_one_name_in_all_csvs(submission: &Submission<'_>, out: &mut Findings) {
    let own_name = submission.release.name_in_csv();
    let mut other_names = BTreeSet::new();
    let mut folders = Vec::new();
    for other in &submission.operator.other_releases {
        if other.name_in_csv() != own_name {
            other_names.insert(other.name_in_csv());
            folders.push(&other.folder);
        }
    }
    if other_names.is_empty() {
        return;
    }
    let message = format!(
        "the CSV is named for {}, but others of this operator are named for {}",
        code(own_name),
        series(other_names.iter().map(code), "and")
    );
    out.add(&SUBMISSION_NAME, csv_name_place(submission), message)
        .note(format!("those are in {}", series(folders.iter().map(code), "and")))
        .help("move the operator to file-based catalogs, or ask the repository's maintainers to waive `check_operator_name_unique`");
    doubt_csv_name(submission, out);
}
