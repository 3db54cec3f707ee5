//! `catalog validate` and `catalog graph`: file-based catalogs in folders and images.

mod contents;
mod graph;
mod shelf;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;

use rayon::prelude::*;

pub use graph::graph;

use crate::catalog::{Graph, Package};
use crate::engine::Engine;
use crate::finding::{Families, Outcome};
use crate::report;
use crate::rules;
use crate::rules::catalog::{Offers, Subject};
use crate::workspace::catalogs::{self, BundleFolders, Loaded};
use crdvet_base::failure::Failure;
use crdvet_base::image::Reference;
use crdvet_base::source::{Memory, Source};
use crdvet_io::image::{self, PullOptions};

pub static SUBJECTS: &[Families] = &[rules::catalog::FAMILIES, rules::diff::FAMILIES];

#[derive(Clone, Copy)]
pub enum Target<'a> {
    Paths(&'a [PathBuf]),
    Image(&'a str, &'a PullOptions),
}

/// `bundles` are folders that hold the catalog's bundles.
pub fn validate(
    source: &dyn Source,
    target: Target<'_>,
    bundles: &[PathBuf],
    engine: &Engine<'_>,
) -> Result<Outcome, Failure> {
    let folders = (!bundles.is_empty())
        .then(|| BundleFolders::find(source, bundles))
        .transpose()?;
    let run = Run {
        engine,
        folders,
        compared: Mutex::default(),
        unchecked_upgrades: AtomicUsize::new(0),
    };
    let mut outcome = Outcome::default();
    let parts: Vec<_> = match target {
        Target::Paths(paths) => {
            let roots = catalogs::find(source, paths, engine.settings, &mut outcome);
            engine.mark_walked(paths);
            // One at a time, so that memory is that of the largest.
            roots
                .iter()
                .map(|root| (source.name(root), run.check(source, root)))
                .collect()
        }
        Target::Image(name, pull) => {
            let (image, folder) = image::pull_catalog(&Reference::parse(name)?, pull)?;
            outcome.notes.extend(image.notes);
            outcome.notes.extend(
                engine
                    .settings
                    .verbose
                    .then(|| format!("`{name}` has the digest {}", image.digest)),
            );
            if image.files.is_empty() {
                return Err(Failure::new(format!(
                    "there is no file in `/{folder}` of `{name}`"
                )));
            }
            let files = Memory {
                files: &image.files,
                prefix: "",
            };
            vec![(
                name.to_owned(),
                run.check(&files, &Path::new(".").join(folder)),
            )]
        }
    };
    let verdicts = parts.iter().map(|(name, part)| (name.clone(), part));
    outcome
        .sections
        .push(report::bundles::verdicts("catalogs", "catalog", verdicts));
    outcome.sections.push(report::graph::unchecked_upgrades(
        run.unchecked_upgrades.into_inner(),
    ));
    parts.into_iter().for_each(|(_, part)| outcome.absorb(part));
    Ok(engine.finish(outcome))
}

struct Run<'a> {
    engine: &'a Engine<'a>,
    folders: Option<BundleFolders<'a>>,
    /// The edges between those folders that were checked, since most catalogs of a run have the same ones.
    compared: Mutex<HashSet<[String; 2]>>,
    /// For lack of a bundle.
    unchecked_upgrades: AtomicUsize,
}

impl Run<'_> {
    fn check(&self, source: &dyn Source, root: &Path) -> Outcome {
        let engine = self.engine;
        let (loaded, mut outcome) = catalogs::load(source, root, engine.settings, &|piece, out| {
            engine.mark_checked(piece.file);
            engine.report(engine.assess_piece(piece), out);
        });
        let offers = Offers::of(&loaded.catalog);
        let packages: Vec<_> = loaded.catalog.packages.values().collect();
        let check = |package: &&Package| self.check_package(&loaded, &offers, package);
        outcome.absorb(Outcome::join(
            packages.par_iter().with_max_len(1).map(check).collect(),
        ));
        if packages.is_empty() && outcome.passed() {
            outcome.notes.push(format!(
                "there is no package in `{}`; opm accepts that",
                source.name(root)
            ));
        }
        outcome.counts.catalogs = 1;
        Outcome {
            strict: engine.settings.strict,
            ..outcome
        }
    }

    fn check_package(
        &self,
        loaded: &Loaded<'_>,
        offers: &Offers<'_>,
        package: &Package,
    ) -> Outcome {
        let (reader, catalog, mut outcome) = (loaded.reader(), &loaded.catalog, Outcome::default());
        let channels = package.channels.iter().filter(|channel| channel.is_whole);
        let graphs: &Vec<_> = &channels
            .map(|channel| Graph::of(package, channel))
            .collect();
        let verdict = self.engine.assess_blobs(&reader, |locate, out| {
            let subject = Subject {
                catalog,
                offers,
                package,
                graphs,
                locate,
            };
            rules::catalog::check_package(&subject, out);
            contents::check(self, &subject, &reader, out, &mut outcome);
        });
        self.engine.report(verdict, &mut outcome);
        outcome.failures.extend(reader.into_failures());
        outcome
    }
}
