//! Checks the step from one bundle to the next.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::rules::files_to_search;
use crate::bundle::{Bundle, Csv};
use crate::catalog::BlobLocation;
use crate::catalog::template::{Template, TemplateKind};
use crate::engine::{Engine, Verdict};
use crate::finding::Outcome;
use crate::project::catalogs::{BundleCache, ImageMatcher};
use crate::project::{Project, Release, bundles, catalogs, pair_crds};
use crate::rules::bundle::optional::olmv1;
use crate::rules::bundle::upgrade;
use crate::rules::diff;
use crate::submission::OperatorConfig;
use crate::units::catalog::history::{PackageHistory, assess_dropped_versions};
use crate::units::{catalog, change};
use crdvet_base::failure::Failure;
use crdvet_base::source::{Source, above};
use crdvet_base::wording::code;

/// The release that a bundle upgrades from.
pub struct PreviousRelease {
    /// The files on disk, or those of a git revision.
    pub source: Arc<dyn Source>,
    /// A bundle's folder, or an image's name.
    pub path: PathBuf,
    /// The catalog that has the upgrade path. Without one, the path is taken from the new CSV.
    pub catalog: Option<PathBuf>,
    /// Whether the user named this release. If crdvet only inferred it, its own faults are passed
    /// over, and the lack of an upgrade path is a warning, since a catalog may add one.
    pub is_named: bool,
}

/// `folder` is the bundle's own, unless it came from an image.
pub fn check(
    project: &Project,
    bundle: &Bundle,
    folder: Option<&Path>,
    previous: &PreviousRelease,
) -> Result<Outcome, Failure> {
    let engine = &project.engine;
    let mut outcome = Outcome::default();
    let old_bundle = bundles::open(
        &*previous.source,
        project.remote(),
        &previous.path,
        &mut outcome.notes,
    )?;
    let Some(old_csv) = old_bundle.csv() else {
        if !previous.is_named {
            outcome.notes.push(format!(
                "the upgrade from `{}` was not checked, since it has no CSV",
                old_bundle.name
            ));
            return Ok(outcome);
        }
        return Err(Failure::new(format!(
            "`--previous`: `{}` is no bundle, since it has no ClusterServiceVersion under `manifests/`",
            old_bundle.name
        )));
    };

    let old = Release::of_bundle(&old_bundle);
    let new = Release::of_bundle(bundle);
    // The new bundle's own rules report what cannot be read of it.
    if previous.is_named {
        for file in old.files.own_files() {
            outcome.absorb(change::check_compared_file(project, file));
        }
        outcome.skipped.clear();
    }
    let pairs = pair_crds(&old, &new, &mut outcome.notes);
    let verdicts: Vec<_> = pairs
        .par_iter()
        .with_max_len(1)
        .map(|pair| change::assess_breakage(engine, pair, &new))
        .collect();
    for verdict in verdicts {
        engine.report(verdict?, &mut outcome);
    }
    engine.report(assess_objects(engine, &old_bundle, bundle), &mut outcome);
    check_dropped_versions(project, &old_bundle, bundle, previous, &mut outcome)?;
    if let Some(new_csv) = bundle.csv()
        && !check_path_in_template(project, &old_bundle, bundle, previous, &mut outcome)?
    {
        let config = find_operator_config(project, folder, previous)?;
        check_upgrade_path(project, old_csv, new_csv, previous, &config, &mut outcome)?;
    }
    Ok(outcome)
}

/// Returns what OLM will fail at when it replaces one bundle's objects with the next one's.
pub fn assess_objects(engine: &Engine, old: &Bundle, new: &Bundle) -> Verdict {
    let files = [files_to_search(new), files_to_search(old)].concat();
    let mut verdict = engine.assess(true, &files, |context, out| {
        upgrade::check(old, new, context.kube, out)
    });
    if engine.runs(olmv1::safety::OLMV1_CRD_UPGRADE.id) {
        verdict.absorb(engine.assess_once(&files, |out| olmv1::safety::check(old, new, out)));
    }
    verdict
}

/// A catalog that lists the previous release may hold the bundles before it too.
fn check_dropped_versions(
    project: &Project,
    old: &Bundle,
    new: &Bundle,
    previous: &PreviousRelease,
    out: &mut Outcome,
) -> Result<(), Failure> {
    let engine = &project.engine;
    let without_history = assess_dropped_versions(engine, old, new, None);
    if let (Some(folder), Some(old_csv)) = (&previous.catalog, old.csv())
        && without_history.has_findings()
    {
        let source = &**project.source();
        for root in catalogs::roots_in(source, folder, &mut Outcome::default())? {
            let (loaded, _) = catalogs::load_unchecked(source, &root, project.settings())?;
            let mut packages = loaded.catalog.packages.values();
            if let Some(package) = packages.find(|package| package.has_entry(old_csv.name())) {
                let reader = loaded.reader();
                let mut history =
                    PackageHistory::new(package, BundleCache::new(source, package, &reader, None));
                engine.report(
                    assess_dropped_versions(engine, old, new, Some(&mut history)),
                    out,
                );
                return Ok(());
            }
        }
    }
    engine.report(without_history, out);
    Ok(())
}

/// Returns the `ci.yaml` beside the new bundle's folder, or else the one beside the previous one's.
fn find_operator_config(
    project: &Project,
    folder: Option<&Path>,
    previous: &PreviousRelease,
) -> Result<OperatorConfig, Failure> {
    if let Some(folder) = folder {
        let config = OperatorConfig::read(&**project.source(), &above(folder, 1))?;
        if config.file.is_some() {
            return Ok(config);
        }
    }
    OperatorConfig::read(&*previous.source, &above(&previous.path, 1))
}

fn check_upgrade_path(
    project: &Project,
    old: Csv<'_>,
    new: Csv<'_>,
    previous: &PreviousRelease,
    config: &OperatorConfig,
    out: &mut Outcome,
) -> Result<(), Failure> {
    let engine = &project.engine;
    if let Some(folder) = &previous.catalog {
        if check_path_in_catalogs(project, folder, old, new, out)? {
            return Ok(());
        }
        out.notes.push(format!(
            "no channel in `{}` lists {}, so the upgrade path is taken from its CSV",
            project.source().name(folder),
            code(new.name())
        ));
    }
    if config.orders_by_version() && !config.uses_catalogs() && old.version() < new.version() {
        return Ok(());
    }
    let files = [new.object.file, old.object.file];
    let mut verdict = engine.assess(true, &files, |_, out| {
        diff::check_succession(old, new, None, out)
    });
    if !previous.is_named || config.uses_catalogs() {
        engine.lower_to_warnings(
            &mut verdict,
            "this does no harm if the catalog has the upgrade path",
        );
    }
    engine.report(verdict, out);
    Ok(())
}

/// Looks for the upgrade path in the template that `--catalog` names. Returns whether that is a
/// template which lists the new bundle.
fn check_path_in_template(
    project: &Project,
    old: &Bundle,
    new: &Bundle,
    previous: &PreviousRelease,
    out: &mut Outcome,
) -> Result<bool, Failure> {
    let source = &**project.source();
    let (Some(path), Some(old_csv), Some(new_csv)) = (&previous.catalog, old.csv(), new.csv())
    else {
        return Ok(false);
    };
    if !catalogs::is_template_file(source, path) {
        return Ok(false);
    }
    let file = bundles::read_file(source, path)?;
    let template = Template::of(&file);
    let mut matcher = ImageMatcher::new(template);
    matcher.match_in_repository(source, path);
    matcher.match_bundles(&[old, new]);
    let rendered = template.render(&matcher.known);
    let mut packages = rendered.catalog.packages.values();
    let Some(package) = packages.find(|package| package.has_entry(new_csv.name())) else {
        return Ok(false);
    };
    // The old bundle may be in an image that could not be matched, and opm would then add its edge.
    if template.kind == Some(TemplateKind::Semver)
        && !package.has_entry(old_csv.name())
        && matcher.unmatched_count() > 0
    {
        out.gaps.push(format!(
            "the upgrade path, since no image of `{}` is known to be {}",
            file.name,
            code(old_csv.name())
        ));
        return Ok(true);
    }
    let locate = |location: &BlobLocation, path: &str| {
        catalog::template::place_in_template(&template, location, path)
    };
    let verdict = project.engine.assess_once(&[&file], |out| {
        diff::check_succession(old_csv, new_csv, Some((package, &locate)), out);
    });
    project.engine.report(verdict, out);
    Ok(true)
}

/// Looks for the upgrade path in each catalog in the folder that lists the new bundle. Returns
/// whether any does.
fn check_path_in_catalogs(
    project: &Project,
    folder: &Path,
    old: Csv<'_>,
    new: Csv<'_>,
    out: &mut Outcome,
) -> Result<bool, Failure> {
    let source = &**project.source();
    let mut is_listed = false;
    for root in catalogs::roots_in(source, folder, &mut Outcome::default())? {
        let (loaded, note) = catalogs::load_unchecked(source, &root, project.settings())?;
        out.notes.extend(note);
        for package in loaded.catalog.packages.values() {
            if !package.has_entry(new.name()) {
                continue;
            }
            is_listed = true;
            let reader = loaded.reader();
            let verdict = catalog::assess_blobs(&project.engine, &reader, |locate, out| {
                diff::check_succession(old, new, Some((package, locate)), out);
            });
            project.engine.report(verdict, out);
            out.failures.extend(reader.into_failures());
        }
    }
    Ok(is_listed)
}
