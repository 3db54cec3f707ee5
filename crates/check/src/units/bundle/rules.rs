//! Which rules run on a bundle, and in which order.

use std::collections::{HashMap, HashSet};

use rayon::prelude::*;

use super::oldest_server;
use crate::bundle::{Bundle, BundleObject, fields};
use crate::engine::{Engine, Verdict, VerdictEntry};
use crate::finding::Findings;
use crate::rules::bundle::examples::{self, Examples};
use crate::rules::bundle::optional::{self, Environment, Platforms, olmv1, removed};
use crate::rules::bundle::{BundledCrd, Subject, served};
use crate::rules::resource::{self, Replaces, ServedCrd};
use crate::rules::set::Target;
use crate::rules::{self, Context};
use crate::set::{ObjectSet, SetObject, Steps};
use crdvet_kube::crd::{self, Crd};
use crdvet_yaml::{File, NodeId};

/// The roots of a bundle's CRDs that had no finding. The next bundle may share their trees.
pub type FaultlessCrds = HashSet<NodeId>;

/// `faultless` is that of the bundle before, and becomes this one's.
pub fn assess(
    engine: &Engine,
    bundle: &Bundle,
    environment: &Environment,
    platforms: &Platforms,
    steps: &Steps,
    faultless: &mut FaultlessCrds,
) -> Verdict {
    // OLM v1 reads every document of a file, where OLM v0 reads only the first.
    let reads_later_documents = engine.runs(olmv1::documents::OLMV1_DOCUMENT.id);
    let mut size_findings = engine.new_findings();
    // Packing a large bundle to weigh it takes as long as checking a large CRD.
    let ((crds, mut verdict), ()) = rayon::join(
        || assess_crds(engine, bundle, reads_later_documents, faultless),
        || rules::bundle::check_size(bundle, &mut size_findings),
    );
    let subject = Subject {
        bundle,
        oldest_server: oldest_server::find(engine, bundle, &crds),
        crds,
        built: rules::bundle::built(bundle, reads_later_documents),
        examples: bundle.csv().and_then(Examples::of),
    };

    let mut files = files_to_search(bundle);
    files.extend(&environment.dockerfile);
    verdict.absorb(engine.verdict(size_findings, &files));
    verdict.absorb(engine.assess(true, &files, |context, out| {
        rules::bundle::check(&subject, context, out);
        rules::together::check_bundled(subject.crds.iter().map(|crd| &crd.model), out);
        check_as_set(engine, &subject, context, steps, out);
        optional::check(bundle, environment, platforms, out);
    }));
    if engine.runs(examples::EXAMPLE_INVALID.id) {
        verdict.absorb(engine.assess(true, &files, |context, out| {
            check_examples(&subject, context, out)
        }));
    }
    verdict
}

/// This runs after the rules that put values in doubt. What OLM cannot install is not compared.
fn check_as_set(
    engine: &Engine,
    subject: &Subject<'_>,
    context: Context,
    steps: &Steps,
    out: &mut Findings,
) {
    let bundle = subject.bundle;
    let Some(csv) = bundle.csv() else { return };
    let is_in_doubt = |path| fields::at(csv.root, path).is_none_or(|part| out.doubts_within(part));
    if is_in_doubt("spec.install") {
        return;
    }
    let broken_crds: HashSet<_> = subject
        .crds
        .iter()
        .filter(|crd| crd.is_broken)
        .map(|crd| crd.model.root.id())
        .collect();
    let owned: HashSet<_> = csv
        .owned_crds()
        .iter()
        .map(|entry| fields::text(entry, "name"))
        .collect();
    let mut objects = Vec::new();
    for object in bundle.objects() {
        // Such a CRD has a finding of its own, and may be the one that is misnamed.
        if object.kind() == crd::KIND && !owned.contains(object.name()) {
            continue;
        }
        let is_broken = if object.kind() == crd::KIND {
            broken_crds.contains(&object.root.id())
        } else {
            out.doubts_within(object.root)
        };
        objects.push(SetObject::of_manifest(object, !is_broken));
    }
    let target = Target {
        kube: context.kube,
        is_openshift: engine.settings.is_openshift || rules::bundle::is_for_openshift(bundle),
    };
    rules::set::check(
        &ObjectSet::new(objects, Some(csv), steps),
        &subject.crds,
        target,
        out,
    );
}

/// Returns the CRDs that every OLM reads, and the findings in all CRDs.
fn assess_crds<'b>(
    engine: &Engine,
    bundle: &'b Bundle,
    reads_later_documents: bool,
    faultless: &mut FaultlessCrds,
) -> (Vec<BundledCrd<'b>>, Verdict) {
    let mut objects: Vec<_> = bundle.crds().collect();
    let read_by_all = objects.len();
    if reads_later_documents {
        objects.extend(
            bundle
                .later_objects()
                .filter(|object| object.kind() == crd::KIND),
        );
    }
    let faultless_before = std::mem::take(faultless);
    let assessed = objects
        .par_iter()
        .with_max_len(1)
        .map(|&object| assess_crd(engine, object, &faultless_before));
    let assessed: Vec<_> = assessed.collect();

    let mut crds = Vec::new();
    let mut all_findings = Verdict::default();
    for (position, (object, (model, verdict))) in objects.iter().zip(assessed).enumerate() {
        if !verdict.has_findings() {
            faultless.insert(object.root.id());
        }
        if let Some(model) = model
            && position < read_by_all
        {
            crds.push(BundledCrd {
                file: object.file,
                model,
                is_broken: verdict.is_broken(),
                is_faultless: !verdict.has_findings(),
            });
        }
        all_findings.absorb(verdict);
    }
    (crds, all_findings)
}

fn assess_crd<'b>(
    engine: &Engine,
    object: BundleObject<'b>,
    faultless: &FaultlessCrds,
) -> (Option<Crd<'b>>, Verdict) {
    let model = Crd::read(object.root);
    if faultless.contains(&object.root.id()) {
        return (model, Verdict::default());
    }
    let verdict = engine.assess(true, &[object.file], |context, out| {
        rules::crd::check_object(object.root, model.as_ref(), context, out);
    });
    (model, verdict)
}

/// Each example gets the rules of a resource, whose findings all count as one rule's.
fn check_examples(subject: &Subject<'_>, context: Context, out: &mut Findings) {
    for example in examples::with_crds(subject) {
        let mut found = Findings::default();
        resource::check(
            example.node,
            Replaces::Nothing,
            &ServedCrd::for_one_write(example.crd),
            context,
            &mut found,
        );
        example.report(found, out);
    }
}

/// Returns the bundle's files with the CSV first and then the small ones, which hold most findings.
pub fn files_to_search(bundle: &Bundle) -> Vec<&File> {
    let mut files: Vec<_> = bundle.files().chain(&bundle.dockerfile).collect();
    let csv = bundle.csv().map(|csv| &csv.object.file.name);
    files.sort_by_key(|file| (Some(&file.name) != csv, file.text.len()));
    files
}

/// How much a finding about a removed API is worth. The fields are compared in their order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct RemovalRank {
    is_rejection: bool,
    /// The finding is that of the optional validator, which the user asked for.
    is_asked_for: bool,
}

fn removal_rank(entry: &VerdictEntry) -> Option<RemovalRank> {
    let rule = entry.diagnostic.rule;
    let is_asked_for = rule == removed::REMOVED_API.id;
    if !is_asked_for && rule != rules::crd::V1BETA1_REMOVED.id && rule != served::OBJECT_API.id {
        return None;
    }
    Some(RemovalRank {
        is_rejection: entry.is_rejection,
        is_asked_for,
    })
}

/// A v1beta1 CRD, or an object that is no longer served, is a removed API too. Only the best of the
/// findings that say so stays at each place.
pub fn drop_repeated_removals(entries: &mut Vec<VerdictEntry>) {
    let mut best_by_place = HashMap::new();
    for entry in entries.iter() {
        if let Some(rank) = removal_rank(entry) {
            let best = best_by_place
                .entry(entry.diagnostic.place.clone())
                .or_insert(rank);
            *best = rank.max(*best);
        }
    }
    entries.retain(|entry| match removal_rank(entry) {
        Some(rank) => best_by_place.get(&entry.diagnostic.place) == Some(&rank),
        None => true,
    });
}
