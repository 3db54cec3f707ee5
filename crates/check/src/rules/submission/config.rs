//! An operator's `ci.yaml`, and a bundle's `release-config.yaml`.

use std::collections::HashMap;

use super::{COMMUNITY, Submission, shape};
use crate::finding::{At, Findings, declare_rules};
use crate::rules::document::report_syntax;
use crate::submission::{OperatorConfig, Repository};
use crdvet_base::wording::{closest, code, one_of, suggest_or};
use crdvet_yaml::{File, Node};

declare_rules! {
    /// An operator's `ci.yaml` does not fit the pipeline's schema, or renders one catalog from two templates.
    SUBMISSION_CI = Error "submission-ci" in Other(COMMUNITY),
    bad "operators/widget/ci.yaml:\n  updateGraph: semver",
    good "operators/widget/ci.yaml:\n  updateGraph: semver-mode";

    /// A bundle's `release-config.yaml` does not fit the pipeline's schema, or the operator's `ci.yaml`.
    ///
    /// It needs `fbc.enabled`, and each of its templates under `fbc.catalog_mapping`. The channels of a
    /// semver template are `Candidate`, `Fast` and `Stable`.
    SUBMISSION_RELEASE_CONFIG = Error "submission-release-config" in Other(COMMUNITY),
    bad "operators/widget/1.1.0/release-config.yaml:\n  catalog_templates:\n  - {template_name: basic.yaml, channels: [stable]}",
    good "operators/widget/1.1.0/release-config.yaml:\n  catalog_templates:\n  - {template_name: basic.yaml, channels: [stable]}\noperators/widget/ci.yaml:\n  fbc:\n    enabled: true\n    catalog_mapping:\n    - {template_name: basic.yaml, type: olm.template.basic, catalog_names: [v4.18]}";
}

const SEMVER_CHANNELS: [&str; 3] = ["Candidate", "Fast", "Stable"];

pub fn check(submission: &Submission<'_>, out: &mut Findings) {
    let operator = submission.operator;
    let mark = out.mark();
    check_ci(submission.repository, &operator.name, &operator.config, out);
    let is_ci_valid = out.mark() == mark;

    let Some(root) = submission
        .release_config
        .and_then(|file| root_of(file, out))
    else {
        return;
    };
    // The pipeline takes a file with nothing in it for no file.
    if root.is_null() || (root.as_map().is_some() && root.entries().is_empty()) {
        return;
    }
    if submission.requires("check_validate_schema_bundle_release_config") {
        shape::RELEASE_CONFIG.check(root, "the file", &SUBMISSION_RELEASE_CONFIG, out);
    }
    if is_ci_valid && submission.requires("check_bundle_release_config") {
        check_against_ci(root, &operator.config, out);
    }
}

/// `operator` is the name of the folder that holds the file.
pub fn check_ci(
    repository: &Repository,
    operator: &str,
    config: &OperatorConfig,
    out: &mut Findings,
) {
    let Some(file) = &config.file else { return };
    let Some(root) = root_of(file, out) else {
        if file.errors.is_empty() {
            out.add(
                &SUBMISSION_CI,
                At::file(&file.name),
                "the pipeline cannot read an empty `ci.yaml`",
            )
            .help("write at least `updateGraph: replaces-mode`");
        }
        return;
    };
    if repository.requires("check_schema_operator_ci_config", operator) {
        shape::CI.check(root, "the file", &SUBMISSION_CI, out);
    }
    if repository.requires("check_catalog_usage_ci_config", operator) {
        check_one_template_for_each_catalog(config, out);
    }
}

/// Returns `None` if the file is empty or does not parse. The latter is reported.
fn root_of<'f>(file: &'f File, out: &mut Findings) -> Option<&'f Node> {
    if let Some(error) = file.errors.first() {
        report_syntax(file, error, out);
        return None;
    }
    Some(&file.documents.first()?.root)
}

fn check_one_template_for_each_catalog(config: &OperatorConfig, out: &mut Findings) {
    let mut first_uses = HashMap::new();
    for (position, mapping) in config.catalog_mapping().iter().enumerate() {
        for catalog in mapping.items_of("catalog_names") {
            let (first_position, first) = *first_uses
                .entry(catalog.text())
                .or_insert((position, catalog));
            if first_position != position {
                let message = format!(
                    "the catalog {} is rendered from two templates",
                    code(catalog.text())
                );
                out.add(&SUBMISSION_CI, catalog, message)
                    .related(first, "first named here")
                    .help("name each catalog under one template only");
            }
        }
    }
}

fn check_against_ci(release_config: &Node, config: &OperatorConfig, out: &mut Findings) {
    if !config.uses_catalogs() {
        let message = "this file needs file-based catalogs, which `ci.yaml` does not turn on";
        out.add(
            &SUBMISSION_RELEASE_CONFIG,
            At::field(release_config, "catalog_templates"),
            message,
        )
        .help("write `fbc: {enabled: true}` in the operator's `ci.yaml`, or remove this file");
        return;
    }
    let mut types = HashMap::new();
    let mut names = Vec::new();
    for mapping in config.catalog_mapping() {
        types.insert(mapping.text_of("template_name"), mapping.text_of("type"));
        names.push(mapping.text_of("template_name"));
    }
    for template in release_config.items_of("catalog_templates") {
        let Some(name) = template.field("template_name") else {
            continue;
        };
        match types.get(name.text()) {
            Some(&"olm.semver") => check_semver_channels(template, out),
            Some(_) => {}
            None => {
                let message = format!(
                    "`ci.yaml` maps no catalog to the template {}",
                    code(name.text())
                );
                let meant = closest(name.text(), names.iter().copied());
                let help = suggest_or(name.text(), meant, "add it to `fbc.catalog_mapping` there");
                out.add(&SUBMISSION_RELEASE_CONFIG, name, message)
                    .help(help);
            }
        }
    }
}

fn check_semver_channels(template: &Node, out: &mut Findings) {
    for channel in template.items_of("channels") {
        let name = channel.text();
        if !SEMVER_CHANNELS.contains(&name) {
            let meant = closest(name, SEMVER_CHANNELS);
            let help = suggest_or(name, meant, format!("write {}", one_of(SEMVER_CHANNELS)));
            let message = format!("a semver template has no channel {}", code(name));
            out.add(&SUBMISSION_RELEASE_CONFIG, channel, message)
                .help(help);
        }
    }
}
