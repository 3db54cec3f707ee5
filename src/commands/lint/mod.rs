//! `lint`: CRDs and custom resources in files and folders.

mod linter;
mod nothing;
mod objects;
mod old;

use std::collections::BTreeSet;
use std::path::PathBuf;

use rayon::prelude::*;

pub use linter::Linter;
pub use old::Old;

use super::describe_paths;
use crate::engine::{Engine, measure_costs};
use crate::finding::{Families, Outcome, Skip};
use crate::report;
use crate::rules;
use crate::rules::apply::chart;
use crate::workspace::copies::Index;
use crate::workspace::{Chart, Kinds, Schemas, Stored, Workspace};
use crdvet_base::failure::Failure;
use crdvet_base::source::{self, Source};
use crdvet_base::wording::count;
use nothing::nothing_to_check;
use objects::Objects;

pub static SUBJECTS: &[Families] = &[
    rules::crd::FAMILIES,
    rules::cel::FAMILIES,
    rules::resource::FAMILIES,
    rules::builtin::FAMILIES,
    rules::apply::FAMILIES,
    rules::together::FAMILIES,
];

pub fn lint(
    source: &dyn Source,
    paths: &[PathBuf],
    old: Old<'_>,
    engine: &Engine<'_>,
) -> Result<Outcome, Failure> {
    let settings = engine.settings;
    let revisions = old.revisions(paths)?;
    let mut workspace = Workspace::open(source, paths, settings);
    engine.mark_walked(paths);
    workspace.add_references(source, &settings.crds);
    let (scan, mut outcome) = workspace.read_crds(|crd, out| {
        if settings.explain_cost {
            out.costs
                .extend(measure_costs(crd, engine.targets().newest()));
        }
        engine.check_crd(crd, out)
    });
    engine.check_names(&scan.definitions, &mut outcome);
    check_charts(source, &workspace, engine, &mut outcome);
    let index = Index::new(&scan.definitions);
    let schemas = Schemas::find(source, &scan, Kinds::new(index.kinds()), settings)?;
    outcome.notes.extend(schemas.notes.iter().cloned());
    let kinds = Kinds::new(index.kinds().chain(schemas.kinds())).with_settings(settings);
    let stand_ins = schemas.models();
    let old_workspace = old.open(source, &revisions, paths, settings);
    let stored = Stored::read(&old_workspace, &kinds)?;
    let objects = Objects {
        source,
        engine,
        index: &index,
        stand_ins: &stand_ins,
        kinds: &kinds,
        old,
        stored: stored.index(),
        updates: 0.into(),
    };
    outcome.absorb(scan.read_rest(Some(&kinds), |compiled, rest, out| {
        objects.check(rest, compiled, out)
    }));
    outcome.notes.extend(old.note(objects.updates.into_inner()));
    outcome.notes.extend(bundle_note(&workspace));
    let catalog = outcome.skipped.iter().find(|it| it.why == Skip::Catalog);
    outcome.notes.extend(catalog.map(|it| {
        format!(
            "`{}` is part of a file-based catalog; `crdvet catalog validate DIR` checks those",
            it.file
        )
    }));
    outcome.sections.extend(
        settings
            .explain_cost
            .then(|| report::cost::section(&outcome.costs)),
    );
    let counts = &outcome.counts;
    let checked =
        counts.crds + counts.resources + counts.errors + counts.ignored + counts.baselined;
    if checked == 0 && outcome.failures.is_empty() && !settings.skip_unrelated {
        outcome.failures.push(nothing_to_check(
            &describe_paths(source, paths),
            &workspace,
            settings,
            &outcome,
        ));
    }
    Ok(engine.finish(outcome))
}

fn check_charts(
    source: &dyn Source,
    workspace: &Workspace<'_>,
    engine: &Engine<'_>,
    out: &mut Outcome,
) {
    if engine.runs(chart::CHART_TOO_LARGE.id) {
        let assess = |folder: PathBuf| {
            engine.assess_once(&[], |out| chart::check(&Chart::read(source, &folder), out))
        };
        let verdicts: Vec<_> = workspace
            .charts(source)
            .into_par_iter()
            .map(assess)
            .collect();
        verdicts
            .into_iter()
            .for_each(|verdict| engine.report(verdict, out));
    }
}

fn bundle_note(workspace: &Workspace<'_>) -> Option<String> {
    let bundles: BTreeSet<_> = workspace
        .manifests()
        .filter_map(|it| it.surroundings.bundle.as_deref())
        .collect();
    let first = source::display(bundles.first()?);
    Some(match bundles.len() {
        1 => format!(
            "`{first}` is an OLM bundle; `crdvet bundle validate {first}` checks the rest of it"
        ),
        many => format!(
            "{} are OLM bundles; `crdvet bundle validate` checks the rest of them",
            count(many, "folder")
        ),
    })
}
