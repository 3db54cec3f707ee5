//! `diff`: the CRDs of two releases, and the resources that must survive the step between them.

pub(super) mod pairing;
mod resources;
mod sides;

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use rayon::prelude::*;

pub use sides::Sides;

use crate::engine::Engine;
use crate::finding::{Families, Outcome};
use crate::report::diff::{Compared, Fate, section};
use crate::rules::diff;
use crate::rules::document::{DOCUMENT_DROPPED, DUPLICATE_KEY};
use crate::workspace::Model;
use crdvet_base::failure::Failure;
use crdvet_base::source::Source;
use crdvet_io::image::PullOptions;
use pairing::{Pairing, Release};

pub static SUBJECTS: &[Families] = &[diff::FAMILIES];

pub fn diff(
    source: &dyn Source,
    sides: Sides<'_>,
    resources: &[PathBuf],
    pull: &PullOptions,
    engine: &Engine<'_>,
) -> Result<Outcome, Failure> {
    // Most objects of the files are not validated here, so `lint`'s entries in a baseline have to stay.
    engine.mark_rules_not_run([&DUPLICATE_KEY, &DOCUMENT_DROPPED]);
    engine.mark_walked(&sides.new_paths());
    let revisions = sides.revisions()?;
    let [before, now] = sides.open(source, &revisions, pull, engine.settings)?;
    let ((old, mut outcome), (new, found)) = rayon::join(
        || Release::read(&before.name, &before.workspace, engine),
        || Release::read(&now.name, &now.workspace, engine),
    );
    outcome.absorb(found);
    outcome.notes.extend(
        [&before, &now]
            .into_iter()
            .flat_map(|side| side.notes.clone()),
    );
    // With no old CRD there is nothing to compare. New files with no CRD in them mean that all were removed.
    let has_no_file = now.workspace.manifests().next().is_none();
    let bare = match (old.is_bare(), new.is_bare()) {
        (true, is_new_bare) if is_new_bare || !before.may_be_empty => Some(old.name),
        (_, true) if has_no_file && !now.may_be_empty => Some(new.name),
        _ => None,
    };
    // A side that was read in part would make its other CRDs look added or removed.
    if let Some(name) = bare.filter(|_| outcome.failures.is_empty()) {
        outcome
            .failures
            .push(Failure::new(format!("there is no CRD in `{name}`")));
    }
    if !outcome.failures.is_empty() {
        return Ok(engine.finish(outcome));
    }
    let pairings = pairing::pair(&old, &new, &mut outcome.notes);
    let comparer = Comparer {
        release: &new,
        in_bundle: now.is_bundle,
        validates: true,
        engine,
    };
    let fates = comparer.compare_all(&pairings, &mut outcome);
    outcome.absorb(comparer.validate_added(&pairings));
    outcome.absorb(resources::check(source, resources, &pairings, engine));
    let compared = summarize(&pairings, fates, &new);
    outcome.counts.crds = compared.len();
    let mut outcome = engine.finish(outcome);
    outcome
        .sections
        .push(section(&compared, &outcome.diagnostics));
    Ok(outcome)
}

/// Reports what breaks between the CRDs of two bundles. The new bundle's own rules say whether its CRDs are valid.
pub(super) fn compare_bundled(
    pairings: &[Pairing<'_>],
    new: &Release<'_>,
    engine: &Engine<'_>,
    out: &mut Outcome,
) {
    Comparer {
        release: new,
        in_bundle: true,
        validates: false,
        engine,
    }
    .compare_all(pairings, out);
}

struct Comparer<'c> {
    /// The new side.
    release: &'c Release<'c>,
    /// Whether OLM installs the new side.
    in_bundle: bool,
    /// Whether to report a new CRD that the server rejects.
    validates: bool,
    engine: &'c Engine<'c>,
}

impl Comparer<'_> {
    /// The trees of one pair at a time are in memory. Gives the fate of each.
    fn compare_all(&self, pairings: &[Pairing<'_>], out: &mut Outcome) -> Vec<Fate> {
        let (fates, parts): (Vec<_>, Vec<_>) = (pairings.par_iter().with_max_len(1))
            .map(|pairing| {
                let mut part = Outcome::default();
                match self.compare_pair(pairing, &mut part) {
                    Ok(fate) => (fate, part),
                    Err(failure) => (Fate::ChangedAndInvalid, failure.into()),
                }
            })
            .unzip();
        out.absorb(Outcome::join(parts));
        fates
    }

    fn compare_pair(&self, pairing: &Pairing<'_>, out: &mut Outcome) -> Result<Fate, Failure> {
        if pairing.is_written_alike() {
            return Ok(Fate::Unchanged);
        }
        let old = pairing.old.load()?;
        let old = old.model()?;
        let Some(new) = pairing.new else {
            let verdict = self.engine.assess(false, &[old.object.file], |_, out| {
                diff::report_removed(&old.crd, self.release.name, out);
            });
            self.engine.report(verdict, out);
            return Ok(Fate::Removed);
        };
        let new = new.load()?;
        let new = new.model()?;

        let is_converted = self.release.scan.converted.contains(new.crd.name);
        let verdict = self.engine.assess(
            self.in_bundle,
            &[new.object.file, old.object.file],
            |context, out| {
                diff::compare(&old.crd, &new.crd, is_converted, context, out);
                // OLM replaces a CRD whole.
                if !context.in_bundle {
                    diff::check_applied(&old.crd, &new.crd, is_converted, out);
                }
            },
        );
        let has_findings = verdict.has_findings();
        self.engine.report(verdict, out);

        let is_new_rejected = self.validates && self.report_rejections(&new, old.crd.name, out);
        if old.crd.api == new.crd.api && old.crd.root.get("spec") == new.crd.root.get("spec") {
            return Ok(Fate::Unchanged);
        }
        // In a CRD that is not valid, a keyword of the wrong type reads as if it were absent, and a missing
        // storage version leaves nothing to compare.
        let is_old_rejected = self.validates && self.engine.is_rejected(&old);
        if is_old_rejected {
            let (name, file) = (old.crd.name, &old.object.file.name);
            out.notes.push(format!(
                "`{name}` in `{file}` is not valid, so the comparison may mislead; `crdvet lint` says why"
            ));
        }
        if is_old_rejected || is_new_rejected {
            Ok(Fate::ChangedAndInvalid)
        } else if has_findings {
            Ok(Fate::ChangedWithFindings)
        } else {
            Ok(Fate::ChangedSafely)
        }
    }

    /// Reports why the server rejects a new CRD, and says whether it does. `name` is the CRD's in the summary.
    fn report_rejections(&self, new: &Model<'_>, name: &str, out: &mut Outcome) -> bool {
        let mut verdict = self.engine.assess_crd_rejections(new, self.in_bundle);
        let is_rejected = verdict.is_rejected();
        verdict.tag("crd", &name.into());
        self.engine.report(verdict, out);
        is_rejected
    }

    /// Validates the CRDs that only the new side has.
    fn validate_added(&self, pairings: &[Pairing<'_>]) -> Outcome {
        let paired: HashSet<_> = pairings
            .iter()
            .filter_map(|pairing| Some(&pairing.new?.name))
            .collect();
        let added: Vec<_> = self
            .release
            .crds()
            .filter(|crd| !paired.contains(&crd.name))
            .collect();
        let parts = added.par_iter().with_max_len(1).map(|crd| {
            let mut part = Outcome::default();
            self.report_rejections(&crd.load()?.model()?, &crd.name, &mut part);
            Ok::<_, Failure>(part)
        });
        Outcome::join(
            parts
                .map(|part| part.unwrap_or_else(Outcome::from))
                .collect(),
        )
    }
}

/// One fate for each CRD, however many copies it has. A CRD whose plural changed goes by its old name.
fn summarize<'w>(
    pairings: &[Pairing<'w>],
    fates: Vec<Fate>,
    new: &'w Release<'w>,
) -> Vec<Compared<'w>> {
    let mut by_name: BTreeMap<_, _> = new.crds().map(|crd| (&*crd.name, Fate::Added)).collect();
    for (Pairing { old, new }, fate) in pairings.iter().zip(fates) {
        if let Some(renamed) = new.filter(|new| new.name != old.name) {
            by_name.remove(&*renamed.name);
        }
        let greatest = by_name.entry(&old.name).or_insert(fate);
        *greatest = fate.max(*greatest);
    }
    by_name
        .into_iter()
        .map(|(name, fate)| Compared { name, fate })
        .collect()
}
