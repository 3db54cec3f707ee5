//! Checks one file-based catalog: each blob as it is read, and then each package.

pub(super) mod history;
pub(super) mod template;
mod upgrades;

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

pub use upgrades::CatalogUpgrades;

use crate::bundle::openshift::Release;
use crate::catalog::template::is_template;
use crate::catalog::{BlobLocation, Graph, Package};
use crate::engine::{Engine, Verdict};
use crate::finding::{At, Findings, Outcome, UnitSummary};
use crate::project::Project;
use crate::project::bundles::read_file;
use crate::project::catalogs::{self, BlobReader, LoadedCatalog, Piece};
use crate::rules::catalog::{self as rules, AvailableVersions, Locate, PackageSubject, place_in};
use crate::rules::submission;
use crate::submission::Repository;
use crdvet_base::failure::Failure;
use crdvet_base::source::{Memory, Source};
use crdvet_yaml::File;

pub enum CatalogLocation {
    /// The catalog's folder, or its only file.
    Path(PathBuf),
    Image(String),
}

/// Where a catalog is published, as far as its folder tells.
#[derive(Clone, Copy, Default)]
struct Destination<'r> {
    openshift: Option<Release>,
    submitted_to: Option<&'r Repository>,
}

pub fn check(
    project: &Project,
    location: &CatalogLocation,
    upgrades: &CatalogUpgrades,
    submitted_to: Option<&Repository>,
) -> Result<Outcome, Failure> {
    let source = &**project.source();
    let (name, mut outcome) = match location {
        CatalogLocation::Path(path) if catalogs::is_template_file(source, path) => {
            let file = read_file(source, path)?;
            (
                source.name(path),
                template::check(project, path, &file, upgrades),
            )
        }
        CatalogLocation::Path(root) => {
            let destination = Destination {
                openshift: catalogs::openshift_release_of(root),
                submitted_to,
            };
            (
                source.name(root),
                check_files(project, source, root, upgrades, destination),
            )
        }
        CatalogLocation::Image(name) => (name.clone(), check_image(project, name, upgrades)?),
    };
    outcome.counts.catalogs = 1;
    outcome.strict = project.settings().strict;
    outcome.catalogs.push(UnitSummary::of(name, &outcome));
    Ok(outcome)
}

fn check_image(
    project: &Project,
    name: &str,
    upgrades: &CatalogUpgrades,
) -> Result<Outcome, Failure> {
    let pulled = project.remote().pull_catalog(name)?;
    let image = pulled.image;
    if image.files.is_empty() {
        return Err(Failure::new(format!(
            "there is no file in `/{}` of `{name}`",
            pulled.folder
        )));
    }
    let mut outcome = Outcome {
        notes: image.notes,
        ..Outcome::default()
    };
    if project.settings().verbose {
        outcome
            .notes
            .push(format!("`{name}` has the digest {}", image.digest));
    }
    let root = Path::new(".").join(pulled.folder);
    outcome.absorb(check_files(
        project,
        &Memory::new(image.files),
        &root,
        upgrades,
        Destination::default(),
    ));
    Ok(outcome)
}

fn check_files(
    project: &Project,
    source: &dyn Source,
    root: &Path,
    upgrades: &CatalogUpgrades,
    destination: Destination<'_>,
) -> Outcome {
    let engine = &project.engine;
    let (loaded, mut outcome) = catalogs::load(source, root, &engine.settings, &|piece, out| {
        engine.mark_checked(piece.file);
        engine.report(assess_piece(engine, piece), out);
    });
    // A pipe can be read only once, so only now does it show that it held a template.
    if let Some(text) = loaded.piped_text()
        && is_template(text)
    {
        let file = File::parse(source.name(root), text.as_bytes());
        return template::check(project, root, &file, upgrades);
    }
    let context = CatalogContext {
        loaded: &loaded,
        available: AvailableVersions::of(&loaded.catalog),
        upgrades,
        destination,
    };
    let packages: Vec<_> = loaded.catalog.packages.values().collect();
    let outcomes = packages
        .par_iter()
        .with_max_len(1)
        .map(|package| check_package(project, &context, package));
    outcome.absorb(Outcome::join(outcomes.collect()));
    if packages.is_empty() && outcome.passed() {
        outcome.notes.push(format!(
            "there is no package in `{}`; opm accepts that",
            source.name(root)
        ));
    }
    outcome
}

/// Returns what can be said of each blob alone.
fn assess_piece(engine: &Engine, piece: &Piece<'_>) -> Verdict {
    engine.assess_once(&[piece.file], |out| {
        for flaw in &piece.flaws {
            rules::files::report(piece.file, flaw, out);
        }
        for blob in &piece.blobs {
            rules::check_blob(blob, &blob.root, out);
        }
    })
}

/// What the packages of one catalog share.
struct CatalogContext<'c> {
    loaded: &'c LoadedCatalog<'c>,
    available: AvailableVersions<'c>,
    upgrades: &'c CatalogUpgrades,
    destination: Destination<'c>,
}

fn check_package(project: &Project, context: &CatalogContext<'_>, package: &Package) -> Outcome {
    let mut outcome = Outcome::default();
    let reader = context.loaded.reader();
    let graphs = Graph::of_readable_channels(package);
    let verdict = assess_blobs(&project.engine, &reader, |locate, out| {
        let subject = PackageSubject {
            catalog: &context.loaded.catalog,
            available: &context.available,
            package,
            graphs: &graphs,
            locate,
            openshift: context.destination.openshift,
            is_template: false,
        };
        rules::check_package(&subject, out);
        if let Some(repository) = context.destination.submitted_to {
            submission::catalog::check(repository, &subject, out);
        }
        upgrades::check(
            project,
            context.upgrades,
            &subject,
            &reader,
            out,
            &mut outcome,
        );
    });
    project.engine.report(verdict, &mut outcome);
    outcome.failures.extend(reader.into_failures());
    outcome
}

/// Runs rules that have only the catalog's model, and no trees. A blob is parsed again when they
/// ask for a place in it.
pub(super) fn assess_blobs(
    engine: &Engine,
    reader: &BlobReader<'_>,
    rules: impl FnOnce(Locate<'_>, &mut Findings),
) -> Verdict {
    let parsed_blobs = RefCell::new(HashMap::new());
    let files_by_node: RefCell<HashMap<_, File>> = RefCell::default();
    let locate = |location: &BlobLocation, path: &str| {
        let mut parsed_blobs = parsed_blobs.borrow_mut();
        let key = (location.file, location.piece, location.batch.range());
        let Some(file) = parsed_blobs
            .entry(key)
            .or_insert_with(|| reader.parse(location))
        else {
            return At::Nowhere;
        };
        let Some(blob) = file.documents.first() else {
            return At::Nowhere;
        };
        let at = place_in(&blob.root, path);
        files_by_node.borrow_mut().insert(at.node(), file.clone());
        at
    };
    let mut findings = engine.new_findings();
    rules(&locate, &mut findings);

    let files_by_node = files_by_node.into_inner();
    if findings.has_overflowed() {
        return engine.verdict(findings, &Vec::from_iter(files_by_node.values()));
    }
    // Each finding is placed among its own files. Otherwise every blob would be searched for every
    // finding.
    let mut verdict = Verdict::default();
    for finding in findings.into_certain() {
        let files: Vec<_> = finding
            .places()
            .filter_map(|at| files_by_node.get(&at.node()))
            .collect();
        verdict.absorb(engine.assess_once(&files, |out| out.push(finding)));
    }
    verdict
}
