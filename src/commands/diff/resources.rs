//! `--resources`: existing resources against the old and the new CRDs.

use std::collections::HashMap;
use std::path::PathBuf;

use super::pairing::Pairing;
use crate::engine::Engine;
use crate::finding::{Outcome, Skip, Skipped};
use crate::rules::diff;
use crate::workspace::copies::Candidate;
use crate::workspace::{Kinds, Rest, Workspace};
use crdvet_base::failure::Failure;
use crdvet_base::source::Source;
use crdvet_base::wording::count;

/// The old and the new CRD of each old group and kind.
type ByKind<'w> = HashMap<(&'w str, &'w str), (Candidate<'w>, Option<Candidate<'w>>)>;

pub fn check(
    source: &dyn Source,
    paths: &[PathBuf],
    pairings: &[Pairing<'_>],
    engine: &Engine<'_>,
) -> Outcome {
    if paths.is_empty() {
        return Outcome::default();
    }
    let by_kind: ByKind<'_> = pairings
        .iter()
        .rev()
        .map(|it| {
            (
                (&*it.old.group, &*it.old.kind),
                (Candidate::new(it.old), it.new.map(Candidate::new)),
            )
        })
        .collect();
    let workspace = Workspace::open(source, paths, engine.settings);
    let (scan, mut outcome) = workspace.read_crds(|crd, out| {
        out.skipped
            .push(Skipped::object(Skip::OtherKind, crd.file, crd.node));
        false
    });
    outcome.absorb(scan.read_rest(
        Some(&Kinds::new(by_kind.keys().copied())),
        |(), rest, out| {
            engine.check_unreadable(rest, out);
            if let Err(failure) = check_batch(rest, &by_kind, engine, out) {
                out.failures.push(failure);
            }
        },
    ));
    if outcome.counts.resources + outcome.counts.errors == 0 && outcome.failures.is_empty() {
        outcome
            .notes
            .push("`--resources` names no resource of the old CRDs".to_owned());
    }
    outcome
}

fn check_batch(
    rest: &Rest<'_>,
    by_kind: &ByKind<'_>,
    engine: &Engine<'_>,
    out: &mut Outcome,
) -> Result<(), Failure> {
    let mut rejected = 0;
    for &object in &rest.resources {
        let Some((old, new)) = by_kind.get(&object.group_and_kind()) else {
            continue;
        };
        let (old, new) = (
            old.model()?,
            new.as_ref().map(Candidate::model).transpose()?,
        );
        let mut was_accepted = true;
        let verdict = engine.assess_object(object, &[new.map(|new| new.object)], |context, out| {
            was_accepted = diff::check_resource(
                object.node,
                &old.crd,
                new.map(|new| &new.crd),
                context.kube,
                out,
            );
        });
        rejected += usize::from(!was_accepted);
        out.counts.resources += 1;
        engine.mark_checked(object.file);
        engine.report(verdict, out);
    }
    if rejected > 0 {
        let (resources, file) = (count(rejected, "resource"), &rest.file.name);
        out.notes.push(format!(
            "the old CRDs already reject {resources} in `{file}`; `crdvet lint` says why"
        ));
    }
    Ok(())
}
