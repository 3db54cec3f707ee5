//! `check --against`: the updates, CRD changes and bundle upgrades between a revision and now.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use super::contents::Contents;
use crate::commands::old_side::{PathInRevision, files_in_revision};
use crdvet_base::source::{self, Source};
use crdvet_check::finding::Outcome;
use crdvet_check::project::bundles::{
    BundleLocation, find_earlier_release, has_changed, is_bundle, is_meant_as_bundle,
};
use crdvet_check::project::{InputFile, OldSide, OldSource, Release, pair_crds};
use crdvet_check::units::PreviousRelease;
use crdvet_check::{Project, Unit, check_all};

pub struct Changes {
    revision: Vec<PathInRevision>,
    /// The loose CRDs, then and now. A bundle's CRDs are compared as a part of its upgrade.
    old_crds: Release,
    new_crds: Release,
}

impl Changes {
    /// Also gives the project the revision's objects, so that each resource is checked as an update
    /// of its old self.
    pub fn load(project: &mut Project, revision: Vec<PathInRevision>, contents: &Contents) -> Self {
        let old_files = files_in_revision(project, &revision);
        let loose: HashSet<_> = contents
            .loose_files
            .iter()
            .map(|file| &file.input.path)
            .collect();
        let is_in_old_bundle = |file: &InputFile| {
            let (Some(folder), Some(old)) = (&file.role.bundle, revision_of(&revision, &file.path))
            else {
                return false;
            };
            is_meant_as_bundle(&*old.revision, folder)
        };
        let old_crds = Release {
            name: "the revision".to_owned(),
            files: old_files.filtered(|file| !file.role.is_fixture && !is_in_old_bundle(file)),
            is_bundle: false,
        };
        let names: Vec<_> = revision
            .iter()
            .map(|checked| source::display(&checked.path))
            .collect();
        let new_crds = Release {
            name: names.join(" "),
            files: project.files().filtered(|file| {
                !file.is_reference && !file.role.is_fixture && loose.contains(&file.path)
            }),
            is_bundle: false,
        };
        // The commit that repairs a file must not fail for what the revision has.
        project.set_old_side(OldSide {
            files: old_files,
            source: OldSource::Revision,
            skips_unreadable_files: true,
            may_be_absent: true,
        });
        Self {
            revision,
            old_crds,
            new_crds,
        }
    }

    /// Returns the revision's files, as the repository that holds the folder has them.
    pub fn revision_for(&self, folder: &Path) -> Option<Arc<dyn Source>> {
        let checked = revision_of(&self.revision, folder).or(self.revision.first())?;
        Some(checked.revision.clone())
    }

    /// Returns the release that a bundle upgrades from, if the bundle has changed. That is its own
    /// old self or, for a new folder, the release beside it.
    pub fn previous_release(
        &self,
        project: &Project,
        bundle: &BundleLocation,
    ) -> Option<PreviousRelease> {
        let BundleLocation::Folder(folder) = bundle else {
            return None;
        };
        let old = &self.revision_for(folder)?;
        let now = project.source();
        let (source, path) = if !is_bundle(&**old, folder) {
            (now.clone(), find_earlier_release(&**now, folder)?)
        } else if has_changed(&**old, &**now, folder) {
            (old.clone(), folder.clone())
        } else {
            return None;
        };
        Some(PreviousRelease {
            source,
            path,
            catalog: None,
            is_named: false,
        })
    }

    /// This comes after the other units, whose scan of the new files it uses.
    pub fn check_crds(&self, project: &Project) -> Outcome {
        let mut outcome = Outcome::default();
        let pairs = pair_crds(&self.old_crds, &self.new_crds, &mut outcome.notes);
        let units: Vec<_> = pairs
            .iter()
            .map(|pair| Unit::CrdChange {
                pair,
                new_release: &self.new_crds,
            })
            .collect();
        outcome.absorb(check_all(project, &units));
        outcome
    }
}

/// Returns the checked path that holds a file, with its revision.
fn revision_of<'r>(revision: &'r [PathInRevision], file: &Path) -> Option<&'r PathInRevision> {
    let file = source::absolute(file);
    revision
        .iter()
        .find(|checked| file.starts_with(source::absolute(&checked.path)))
}
