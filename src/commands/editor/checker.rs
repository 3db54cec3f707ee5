//! The saved CRDs with the open ones laid over them, and the checks of an open file against those.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::slice;

use rayon::prelude::*;

use super::{Saved, is_go};
use crate::bundle::{MANIFESTS, METADATA};
use crate::commands::lint::Linter;
use crate::commands::{bundle, catalog, test};
use crate::engine::Engine;
use crate::finding::{Diagnostic, Outcome, Place};
use crate::workspace::bundles::{Target, is_bundle};
use crate::workspace::copies::{Index, best};
use crate::workspace::{
    Definition, Kinds, Model, Scan, Workspace, catalogs, is_manifest, may_hold_crds,
};
use crdvet_base::limits::FILE_BYTES;
use crdvet_base::source::{self, Source, above};
use crdvet_io::DISK;
use crdvet_yaml::Content;

/// Copies of one CRD that rank alike, such as a standard and an experimental one. More are old releases.
const OFFERED_COPIES: usize = 4;

/// What is checked as one when a file changes.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unit {
    File(PathBuf),
    Bundle(PathBuf),
    Catalog(PathBuf),
}

pub struct Checker<'d> {
    pub saved: &'d Saved<'d>,
    pub engine: &'d Engine<'d>,
    /// In the order in which `lint` finds them.
    pub definitions: &'d [&'d Definition<'d>],
    /// The open files that have CRDs, or had when they were saved.
    open: BTreeMap<&'d Path, &'d Scan<'d>>,
    /// What is wrong with each CRD.
    findings: Vec<Diagnostic>,
    linter: Linter<'d>,
}

fn is_in(place: &Option<Place>, file: &Path) -> bool {
    place
        .as_ref()
        .is_some_and(|place| source::absolute(place.file.as_ref()) == file)
}

impl Saved<'_> {
    /// `open` are whole paths.
    pub fn with_open<T>(
        &self,
        source: &dyn Source,
        open: &[PathBuf],
        then: impl FnOnce(&Checker<'_>) -> T,
    ) -> T {
        let (engine, settings) = (self.engine, self.engine.settings);
        let reference = |path: &Path| {
            settings
                .crds
                .iter()
                .position(|it| path.starts_with(source::absolute(it)))
        };
        let holds_crds = |path: &&PathBuf| {
            let text = || {
                Content::decode(
                    source.read(path, FILE_BYTES).unwrap_or_default(),
                    FILE_BYTES,
                )
            };
            self.homes.contains(*path) || is_manifest(path) && may_hold_crds(&text())
        };
        let paths: Vec<_> = open.iter().filter(holds_crds).cloned().collect();
        let mut references = Workspace::new(settings);
        references.add_references(
            source,
            &Vec::from_iter(paths.iter().filter(|it| reference(it).is_some()).cloned()),
        );
        let (references, _) = references.read_crds(|_, _| false);
        let workspaces: Vec<_> = paths
            .iter()
            .map(|path| Workspace::open(source, slice::from_ref(path), settings))
            .collect();
        let (scans, outcomes): (Vec<_>, Vec<_>) = workspaces
            .par_iter()
            .map(|it| it.read_crds(|crd, out| engine.check_crd(crd, out)))
            .unzip();

        let is_closed = |path: &Path| !paths.contains(&source::absolute(path));
        let mut definitions: Vec<_> = self
            .definitions
            .iter()
            .filter(|it| is_closed(&it.home.path))
            .collect();
        definitions.extend(
            scans
                .iter()
                .chain([&references])
                .flat_map(|scan| &scan.definitions),
        );
        definitions.sort_by_cached_key(|it| {
            let path = source::absolute(&it.home.path);
            (it.home.is_reference.then(|| reference(&path)), path)
        });
        let mut outcome = Outcome::join(outcomes);
        engine.check_names(definitions.iter().copied(), &mut outcome);
        let mut findings = engine.finish(outcome).diagnostics;
        let closed = self
            .outcome
            .diagnostics
            .iter()
            .filter(|it| it.source.is_some());
        findings.extend(
            closed
                .filter(|it| {
                    it.place
                        .as_ref()
                        .is_some_and(|it| is_closed(it.file.as_ref()))
                })
                .cloned(),
        );

        let index = Index::new(definitions.iter().copied());
        let kinds = Kinds::new(index.kinds().chain(self.schemas.kinds())).with_settings(settings);
        let stand_ins = self.schemas.models();
        let open = paths.iter().map(PathBuf::as_path).zip(&scans).collect();
        let linter = Linter::new(source, engine, &index, &stand_ins, &kinds);
        then(&Checker {
            saved: self,
            engine,
            definitions: &definitions,
            open,
            findings,
            linter,
        })
    }
}

impl<'d> Checker<'d> {
    /// Whether it is outdated once the open file has this text.
    pub fn depends_on(&self, path: &Path, text: &str) -> bool {
        self.open.contains_key(path)
            || self.saved.homes.contains(path)
            || is_manifest(path) && may_hold_crds(text)
    }

    /// The CRDs that a resource in the file at `near` is written for, even those that have errors.
    pub fn models(&self, group: &str, kind: &str, near: &Path) -> Vec<Model<'d>> {
        let is_of_kind =
            |it: &&Definition<'_>| it.group == group && it.kind == kind && it.api.is_some();
        let all: Vec<_> = self
            .definitions
            .iter()
            .copied()
            .filter(is_of_kind)
            .collect();
        let mut seen = HashSet::new();
        let distinct = best(&all, |it| *it, Some(near))
            .into_iter()
            .filter(|it| seen.insert(it.text_hash));
        distinct
            .take(OFFERED_COPIES)
            .filter_map(|it| it.model().ok())
            .collect()
    }

    pub fn unit_of(&self, source: &dyn Source, path: &Path) -> Unit {
        let (settings, file, bundle) = (self.engine.settings, path.to_owned(), above(path, 2));
        if !is_manifest(path) || settings.excludes(path) {
            return Unit::File(file);
        }
        if [MANIFESTS, METADATA]
            .iter()
            .any(|part| above(path, 1).ends_with(part))
            && is_bundle(source, &bundle)
        {
            return Unit::Bundle(bundle);
        }
        let mut catalogs = catalogs::find(
            source,
            slice::from_ref(&file),
            settings,
            &mut Outcome::default(),
        );
        catalogs.pop().map_or(Unit::File(file), Unit::Catalog)
    }

    /// `source` may be newer than the checker, as long as it does not depend on what changed.
    pub fn check(&self, source: &dyn Source, unit: &Unit) -> Outcome {
        let settings = self.engine.settings;
        let outcome = match unit {
            Unit::File(path) if is_go(path) => {
                Ok(self.findings_where(|it| is_in(&it.source, path)))
            }
            Unit::File(path) => Ok(self.check_file(source, path)),
            Unit::Bundle(folder) => {
                let (targets, options) = (
                    [Target::Argument(folder.clone())],
                    bundle::Options::default(),
                );
                bundle::validate(
                    source,
                    &targets,
                    &options,
                    &bundle::engine(&options, settings).reading_go(DISK),
                    &|_| (),
                )
            }
            Unit::Catalog(root) => {
                let target = catalog::Target::Paths(slice::from_ref(root));
                catalog::validate(
                    source,
                    target,
                    &[],
                    &Engine::new(settings, catalog::SUBJECTS),
                )
            }
        };
        let mut outcome = outcome.unwrap_or_else(Outcome::from);
        // Those of a bundle or a catalog are in other files, and no resource's.
        outcome.skipped.retain(|_| matches!(unit, Unit::File(_)));
        outcome
    }

    fn findings_where(&self, is_wanted: impl Fn(&Diagnostic) -> bool) -> Outcome {
        Outcome {
            diagnostics: self
                .findings
                .iter()
                .filter(|it| is_wanted(it))
                .cloned()
                .collect(),
            ..Outcome::default()
        }
    }

    fn check_file(&self, source: &dyn Source, path: &Path) -> Outcome {
        let mut workspace = Workspace::open(source, &[path.to_owned()], self.engine.settings);
        let mut outcome = match self.open.get(path) {
            Some(scan) => self.linter.check_rest(scan),
            None => {
                let (scan, outcome) =
                    workspace.read_crds(|crd, out| self.engine.check_crd(crd, out));
                Outcome::join(vec![outcome, self.linter.check_rest(&scan)])
            }
        };
        let suites = workspace.take_suites();
        if !suites.is_empty() {
            outcome.absorb(test::run_suites(
                source,
                &suites,
                self.definitions,
                self.engine,
            ));
        }
        let mut outcome = self.engine.finish(outcome);
        outcome.absorb(self.findings_where(|it| is_in(&it.place, path)));
        outcome
    }
}
