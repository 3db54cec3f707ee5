//! Checks a catalog template as `opm alpha render-template` and then `opm validate` would.

use std::path::Path;

use super::CatalogUpgrades;
use crate::catalog::decode::text;
use crate::catalog::template::{KnownBundles, Rendered, Template, TemplateKind};
use crate::catalog::{BUNDLE, BlobLocation, Graph};
use crate::finding::{At, Findings, Outcome, Severity};
use crate::project::Project;
use crate::project::catalogs::ImageMatcher;
use crate::rules::catalog::{self, AvailableVersions, PackageSubject, place_in};
use crate::rules::template as rules;
use crdvet_base::wording::count;
use crdvet_yaml::{Document, File};

pub fn check(project: &Project, path: &Path, file: &File, upgrades: &CatalogUpgrades) -> Outcome {
    let source = &**project.source();
    let template = Template::of(file);
    let mut outcome = Outcome::default();

    let mut matcher = ImageMatcher::new(template);
    let mut own_catalogs = Vec::new();
    if source.is_file(path) {
        own_catalogs = matcher.match_in_repository(source, path);
    }
    if let Some(folders) = &upgrades.folders {
        matcher.match_in_folders(source, path, folders);
    }
    if upgrades.pulls {
        outcome.failures = matcher.match_by_pulling(project.remote());
    } else if matcher.unmatched_count() > 0 {
        outcome.gaps.push(format!(
            "what is in {} of `{}` (`--bundles DIR` or `--pull`)",
            count(matcher.unmatched_count(), "image"),
            file.name
        ));
    }

    let engine = &project.engine;
    engine.mark_checked(file);
    let verdict = engine.assess_once(&[file], |out| {
        if rules::check_file(&template, out)
            && let Some(document) = file.documents.first()
        {
            let rendered = template.render(&matcher.known);
            check_contents(&template, document, &matcher.known, &rendered, out);
            // What opm cannot render would differ from any catalog.
            let has_errors = out
                .since(0)
                .iter()
                .any(|found| found.severity == Severity::Error);
            if !has_errors {
                rules::stale::check(&template, &rendered.catalog, &own_catalogs, out);
            }
        }
    });
    engine.report(verdict, &mut outcome);
    if template.kind == Some(TemplateKind::Basic)
        && template.entries().is_empty()
        && outcome.passed()
    {
        outcome.notes.push(format!(
            "`{}` has no `entries`; opm accepts that",
            file.name
        ));
    }
    outcome
}

fn check_contents(
    template: &Template<'_>,
    document: &Document,
    known: &KnownBundles,
    rendered: &Rendered,
    out: &mut Findings,
) {
    if template.kind == Some(TemplateKind::Semver) {
        rules::semver::check(template, document, known, out);
        return;
    }
    let locate = |location: &BlobLocation, path: &str| place_in_template(template, location, path);
    rules::basic::check_entries(template, document, out);
    rules::basic::check_count(template, rendered, &locate, out);
    let available = AvailableVersions::of(&rendered.catalog);
    for package in rendered.catalog.packages.values() {
        let subject = PackageSubject {
            catalog: &rendered.catalog,
            available: &available,
            package,
            graphs: &Graph::of_readable_channels(package),
            locate: &locate,
            openshift: None,
            is_template: true,
        };
        catalog::check_package(&subject, out);
    }
}

/// Finds where the template has a part of a rendered blob. All of a bundle comes from its image,
/// and all that a semver template renders to comes from the whole of it.
pub fn place_in_template(template: &Template<'_>, location: &BlobLocation, path: &str) -> At {
    match template.entries().get(location.entry) {
        Some(entry) if text(entry, "schema") == BUNDLE => place_in(entry, "image"),
        Some(entry) => place_in(entry, path),
        None => place_in(template.root, "schema"),
    }
}
