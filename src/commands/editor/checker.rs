//! The saved CRDs with the open ones laid over them, and the checks of an open file against those.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::slice;
use std::sync::Arc;

use super::{SavedFolder, is_go};
use crate::commands::bundle::{self, BundleRequest};
use crate::commands::catalog::{self, CatalogTarget};
use crdvet_base::limits::FILE_BYTES;
use crdvet_base::source::{self, Source, above};
use crdvet_check::bundle::{MANIFESTS, METADATA};
use crdvet_check::finding::{Diagnostic, Outcome, Place};
use crdvet_check::project::bundles::{BundleTarget, is_bundle};
use crdvet_check::project::suites::find_suites;
use crdvet_check::project::{CrdCopy, FileSet, ProjectFile, catalogs, is_manifest, may_hold_crds};
use crdvet_check::units::TestRun;
use crdvet_check::{Project, Unit, check_all};
use crdvet_yaml::Content;

/// How many copies of one CRD completion looks at. A few may rank alike, such as a standard and an
/// experimental one. More than that are old releases.
const OFFERED_COPIES: usize = 4;

/// What is checked as one when a file changes.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum CheckTarget {
    File(PathBuf),
    Bundle(PathBuf),
    Catalog(PathBuf),
}

pub struct Checker {
    pub project: Project,
    /// The absolute paths of the files that hold CRDs, as they are saved or as they are open.
    crd_files: HashSet<PathBuf>,
    /// The open ones among those, as the project has scanned them.
    open_crd_files: Vec<Arc<ProjectFile>>,
    /// What is wrong with the open CRDs, and with the closed ones that have a Go line.
    crd_findings: Vec<Diagnostic>,
}

fn is_in(place: Option<&Place>, file: &Path) -> bool {
    place.is_some_and(|place| source::absolute(place.file.as_ref()) == file)
}

fn may_hold_crds_now(source: &dyn Source, path: &Path) -> bool {
    is_manifest(path)
        && source
            .read(path, FILE_BYTES)
            .is_ok_and(|bytes| may_hold_crds(&Content::decode(bytes, FILE_BYTES)))
}

impl Checker {
    /// `source` has the unsaved texts, and `open` the absolute paths of the open files.
    pub fn new(saved: &SavedFolder, source: Arc<dyn Source>, open: &[PathBuf]) -> Self {
        let mut changed = open.to_vec();
        changed.retain(|path| saved.crd_files.contains(path) || may_hold_crds_now(&*source, path));
        let project = saved.project.with_changed_files(source, &changed);
        let mut open_crd_files: Vec<_> = project.files().own_files().cloned().collect();
        open_crd_files.retain(|file| changed.contains(&file.input.path));

        let mut units: Vec<_> = open_crd_files.iter().map(|file| Unit::Crds(file)).collect();
        units.push(Unit::CrdNames);
        units.push(Unit::GoTypes(&open_crd_files));
        let mut crd_findings = project.finish(check_all(&project, &units)).diagnostics;
        // The saved folder has what is wrong with the Go itself.
        crd_findings.retain(|finding| {
            !finding
                .place
                .as_ref()
                .is_some_and(|place| is_go(place.file.as_ref()))
        });
        for finding in &saved.findings_in_go {
            if !changed
                .iter()
                .any(|path| is_in(finding.place.as_ref(), path))
            {
                crd_findings.push(finding.clone());
            }
        }
        let mut crd_files = saved.crd_files.clone();
        crd_files.extend(changed);
        Self {
            project,
            crd_files,
            open_crd_files,
            crd_findings,
        }
    }

    /// Whether the checker is out of date once the open file has this text.
    pub fn depends_on(&self, path: &Path, text: &str) -> bool {
        self.crd_files.contains(path) || (is_manifest(path) && may_hold_crds(text))
    }

    /// Returns the CRDs that a resource in the file at `near` is written for, even those that have
    /// errors.
    pub fn crds_for(&self, group: &str, kind: &str, near: &Path) -> Vec<Arc<CrdCopy>> {
        let Some(copies) = self.project.crds().of_kind(group, kind) else {
            return Vec::new();
        };
        let mut best = copies.best_near(near);
        let mut seen = HashSet::new();
        best.retain(|copy| copy.api.is_some() && seen.insert(copy.text_hash()));
        best.truncate(OFFERED_COPIES);
        best
    }

    pub fn target_of(&self, source: &dyn Source, path: &Path) -> CheckTarget {
        let settings = self.project.settings();
        let file = path.to_owned();
        if !is_manifest(path) || settings.excludes(path) {
            return CheckTarget::File(file);
        }
        let folder = above(path, 1);
        let bundle = above(path, 2);
        if (folder.ends_with(MANIFESTS) || folder.ends_with(METADATA)) && is_bundle(source, &bundle)
        {
            return CheckTarget::Bundle(bundle);
        }
        match catalogs::find(
            source,
            slice::from_ref(&file),
            settings,
            &mut Outcome::default(),
        )
        .pop()
        {
            Some(root) => CheckTarget::Catalog(root),
            None => CheckTarget::File(file),
        }
    }

    /// `source` may be newer than the checker, as long as the checker does not depend on what
    /// changed.
    pub fn check(&self, source: Arc<dyn Source>, target: &CheckTarget) -> Outcome {
        let result = match target {
            CheckTarget::File(path) if is_go(path) => {
                return self.crd_findings_where(|finding| is_in(finding.place_to_edit(), path));
            }
            CheckTarget::File(path) => return self.check_file(&source, path),
            CheckTarget::Bundle(folder) => {
                let request = BundleRequest {
                    targets: vec![BundleTarget::Argument(folder.clone())],
                    ..BundleRequest::default()
                };
                bundle::validate(self.project.without_files(source), &request, &|_| {})
            }
            CheckTarget::Catalog(root) => catalog::validate(
                self.project.without_files(source),
                CatalogTarget::Paths(slice::from_ref(root)),
                &[],
                false,
            ),
        };
        let mut outcome = result.unwrap_or_else(Outcome::from);
        // An editor shows a skip in the open file, and these are about other files.
        outcome.skipped.clear();
        outcome
    }

    fn check_file(&self, source: &Arc<dyn Source>, path: &Path) -> Outcome {
        let mut outcome = Outcome::default();
        let files = match self
            .open_crd_files
            .iter()
            .find(|file| file.input.path == path)
        {
            Some(scanned) => vec![scanned.clone()],
            None => {
                let mut alone = FileSet::default();
                let files = alone.add(source, &[path.to_owned()], self.project.settings());
                outcome = alone.loading_outcome();
                files
            }
        };
        let suites = find_suites(&files, false);
        let run = &TestRun::default();
        let mut units: Vec<_> = suites
            .iter()
            .map(|file| Unit::Suites { file, run })
            .collect();
        if suites.iter().all(|suite| suite.is_mixed()) {
            units.extend(files.iter().map(|file| Unit::Objects(file)));
        }
        outcome.absorb(check_all(&self.project, &units));
        let mut outcome = self.project.finish(outcome);
        for finding in &self.crd_findings {
            // A suite in the same file has reported the faults of the CRD that it tests.
            if is_in(finding.place.as_ref(), path)
                && (suites.is_empty() || !outcome.diagnostics.contains(finding))
            {
                outcome.diagnostics.push(finding.clone());
            }
        }
        outcome
    }

    fn crd_findings_where(&self, is_wanted: impl Fn(&Diagnostic) -> bool) -> Outcome {
        let diagnostics = self
            .crd_findings
            .iter()
            .filter(|finding| is_wanted(finding))
            .cloned()
            .collect();
        Outcome {
            diagnostics,
            ..Outcome::default()
        }
    }
}
