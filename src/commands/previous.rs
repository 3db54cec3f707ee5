//! `bundle validate --previous`: the step from one bundle to the next.

use std::path::Path;

use super::diff::compare_bundled;
use super::diff::pairing::{self, Release};
use crate::bundle::{Bundle, Csv};
use crate::engine::Engine;
use crate::finding::Outcome;
use crate::rules::diff;
use crate::workspace::{Workspace, bundles, catalogs};
use crdvet_base::failure::Failure;
use crdvet_base::source::Source;
use crdvet_base::wording::code;
use crdvet_io::image::PullOptions;

/// What breaks on the way from that folder or image to this bundle. A catalog, if one is given, has the
/// upgrade path.
pub fn check_previous(
    source: &dyn Source,
    bundle: &Bundle,
    previous: &Path,
    catalog: Option<&Path>,
    pull: &PullOptions,
    engine: &Engine<'_>,
) -> Result<Outcome, Failure> {
    let (before, notes) = bundles::open(source, previous, pull)?;
    let old_csv = before.csv().ok_or_else(|| {
        Failure::new(format!(
            "`--previous`: `{}` is no bundle, since it has no ClusterServiceVersion under `manifests/`",
            before.name
        ))
    })?;
    let workspaces = [&before, bundle].map(|bundle| Workspace::of_bundle(bundle, engine.settings));
    let (old, found) = Release::read(&before.name, &workspaces[0], engine);
    // The new bundle's own rules report what cannot be read of it.
    let new = Release {
        name: &bundle.name,
        scan: workspaces[1].read_crds(|_, _| false).0,
    };
    let mut outcome = Outcome {
        notes,
        skipped: Vec::new(),
        ..found
    };
    let pairings = pairing::pair(&old, &new, &mut outcome.notes);
    compare_bundled(&pairings, &new, engine, &mut outcome);
    engine.report(engine.assess_upgrade(&before, bundle), &mut outcome);
    let Some(csv) = bundle.csv() else {
        return Ok(outcome);
    };
    let is_listed = match catalog {
        Some(folder) => check_in_catalogs(source, folder, [old_csv, csv], engine, &mut outcome)?,
        None => false,
    };
    if !is_listed {
        let files = [csv.object.file, old_csv.object.file];
        let verdict = engine.assess(true, &files, |_, out| {
            diff::check_succession(old_csv, csv, None, out)
        });
        engine.report(verdict, &mut outcome);
    }
    Ok(outcome)
}

/// Looks for the upgrade path in each catalog there that lists the new bundle. Gives whether any does.
fn check_in_catalogs(
    source: &dyn Source,
    folder: &Path,
    [old, new]: [Csv<'_>; 2],
    engine: &Engine<'_>,
    out: &mut Outcome,
) -> Result<bool, Failure> {
    let mut is_listed = false;
    for root in catalogs::roots_in(source, folder, &mut Outcome::default())? {
        let (loaded, notes) = catalogs::load_unchecked(source, &root, engine.settings)?;
        out.notes.extend(notes);
        for package in loaded
            .catalog
            .packages
            .values()
            .filter(|package| package.has_entry(new.name()))
        {
            let reader = loaded.reader();
            let verdict = engine.assess_blobs(&reader, |locate, found| {
                diff::check_succession(old, new, Some((package, locate)), found);
            });
            engine.report(verdict, out);
            out.failures.extend(reader.into_failures());
            is_listed = true;
        }
    }
    if !is_listed {
        let (folder, name) = (source.name(folder), code(new.name()));
        out.notes.push(format!(
            "no channel in `{folder}` lists {name}, so the upgrade path is taken from its CSV"
        ));
    }
    Ok(is_listed)
}
