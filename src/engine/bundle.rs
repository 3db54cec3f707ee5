//! Which rules run on a bundle, and in which stages.

use std::collections::HashMap;

use rayon::prelude::*;

use super::verdict::Entry;
use super::{Engine, Verdict};
use crate::bundle::{Bundle, BundleObject};
use crate::finding::{Finding, Findings, Severity};
use crate::rules::bundle::examples::{self, Examples};
use crate::rules::bundle::optional::{self, Environment, Platforms, olmv1, removed};
use crate::rules::bundle::platform::{self, OldestServer};
use crate::rules::bundle::{BundledCrd, Subject, served, upgrade};
use crate::rules::{self, Context, resource};
use crdvet_base::kube::KubeVersion;
use crdvet_kube::crd::Crd;
use crdvet_yaml::{File, NodeId};

/// The CRDs of a bundle that had no finding, by their roots. The next bundle may share their trees.
/// Each file is kept so that its nodes keep their ids.
#[derive(Default)]
pub struct Faultless(HashMap<NodeId, File>);

impl Engine<'_> {
    /// `faultless` is of the bundle before, and then becomes this one's.
    pub fn assess_bundle(
        &self,
        bundle: &Bundle,
        environment: &Environment,
        platforms: &Platforms,
        faultless: &mut Faultless,
    ) -> Verdict {
        let reads_later = self.runs(olmv1::documents::OLMV1_DOCUMENT.id);
        let later = bundle
            .later_objects()
            .filter(|it| reads_later && it.kind() == crdvet_kube::crd::KIND);
        let objects: Vec<_> = bundle.crds().chain(later).collect();
        let mut findings = self.findings();
        // Packing a large bundle to weigh it takes as long as checking a large CRD.
        let (assessed, ()): (Vec<_>, ()) = rayon::join(
            || {
                objects
                    .par_iter()
                    .with_max_len(1)
                    .map(|crd| self.assess_bundled_crd(*crd, faultless))
                    .collect()
            },
            || rules::bundle::check_size(bundle, &mut findings),
        );
        let passed = objects
            .iter()
            .zip(&assessed)
            .filter(|(_, (_, found))| found.entries.is_empty());
        faultless.0 = passed
            .map(|(crd, _)| (crd.root.id(), crd.file.clone()))
            .collect();
        let (mut verdict, mut crds) = (Verdict::default(), Vec::new());
        let read_by_all = bundle.crds().count();
        for (position, (crd, found)) in assessed.into_iter().enumerate() {
            crds.extend(crd.filter(|_| position < read_by_all));
            verdict.absorb(found);
        }
        let oldest_server = self.oldest_server(bundle, &crds);
        let (built, examples) = (
            rules::bundle::built(bundle, reads_later),
            bundle.csv().and_then(Examples::of),
        );
        let subject = Subject {
            bundle,
            crds,
            built,
            examples,
            oldest_server,
        };
        let mut files = files_of(bundle);
        files.extend(&environment.dockerfile);
        verdict.absorb(self.verdict(findings, &files));
        verdict.absorb(self.assess(true, &files, |context, out| {
            rules::bundle::check(&subject, context, out);
            rules::together::check_bundled(subject.crds.iter().map(|crd| &crd.model), out);
            optional::check(bundle, environment, platforms, out);
        }));
        if self.runs(examples::EXAMPLE_INVALID.id) {
            verdict.absorb(self.assess(true, &files, |context, out| {
                check_examples(&subject, context, out)
            }));
        }
        drop_repeats(&mut verdict.entries);
        verdict
    }

    /// What OLM will fail at when it replaces one bundle's objects with the next one's.
    pub fn assess_upgrade(&self, old: &Bundle, new: &Bundle) -> Verdict {
        let files = [files_of(new), files_of(old)].concat();
        let mut verdict = self.assess(true, &files, |context, out| {
            upgrade::check(old, new, context.kube, out)
        });
        if self.runs(olmv1::safety::OLMV1_CRD_UPGRADE.id) {
            verdict.absorb(self.assess_once(&files, |out| olmv1::safety::check(old, new, out)));
        }
        verdict
    }

    fn assess_bundled_crd<'b>(
        &self,
        object: BundleObject<'b>,
        faultless: &Faultless,
    ) -> (Option<BundledCrd<'b>>, Verdict) {
        let model = Crd::read(object.root);
        let verdict = match faultless.0.contains_key(&object.root.id()) {
            true => Verdict::default(),
            false => self.assess(true, &[object.file], |context, out| {
                rules::crd::check_object(object.root, model.as_ref(), context, out);
            }),
        };
        (
            model.map(|model| BundledCrd {
                file: object.file,
                model,
                is_broken: verdict.is_broken(),
            }),
            verdict,
        )
    }

    /// Tries the CRDs on each version from the oldest that the bundle promises, until one accepts them all.
    fn oldest_server<'b>(
        &self,
        bundle: &'b Bundle,
        crds: &[BundledCrd<'b>],
    ) -> Option<OldestServer<'b>> {
        let mut kube = platform::first_to_try(bundle)
            .filter(|_| self.runs(platform::CRD_NEEDS_NEWER_KUBERNETES.id))?;
        let crds: Vec<_> = crds
            .iter()
            .filter(|crd| platform::may_need_newer(crd))
            .collect();
        // Those before the first that is rejected need not be tried on a newer version.
        let (mut untried, mut oldest) = (&crds[..], None);
        while kube < KubeVersion::DEFAULT {
            let rejected = |(position, crd): (usize, &&BundledCrd<'b>)| {
                Some((position, crd.model.name, self.first_rejection(crd, kube)?))
            };
            let found = untried
                .par_iter()
                .enumerate()
                .with_max_len(1)
                .find_map_first(rejected);
            let Some((position, crd, rejection)) = found else {
                break;
            };
            untried = untried.get(position..).unwrap_or_default();
            kube = KubeVersion::v1(kube.minor() + 1);
            oldest = Some(OldestServer {
                kube,
                crd,
                rejection,
            });
        }
        oldest
    }

    /// One that the target makes too, and the user has accepted, says nothing about the version.
    fn first_rejection(&self, crd: &BundledCrd<'_>, kube: KubeVersion) -> Option<Finding> {
        let rejections = |kube| {
            let found = self.rejections(
                &crd.model,
                Context {
                    kube,
                    kube_is_given: true,
                    in_bundle: true,
                },
            );
            found
                .into_certain()
                .into_iter()
                .filter(|finding| finding.severity == Severity::Error)
        };
        let mut older = rejections(kube).peekable();
        older.peek()?;
        let known: Vec<_> = rejections(KubeVersion::DEFAULT)
            .take(crdvet_base::capped::SHOWN)
            .collect();
        older.find(|it| {
            !known
                .iter()
                .any(|other| other.rule.id == it.rule.id && other.at == it.at)
        })
    }
}

/// Each example gets the rules of a resource, whose findings all count as one rule's.
fn check_examples(subject: &Subject<'_>, context: Context, out: &mut Findings) {
    for example in examples::with_crds(subject) {
        let mut found = Findings::default();
        resource::check(example.node, None, example.crd, context, None, &mut found);
        example.report(found, out);
    }
}

/// The CSV first and then the small files, which hold most findings.
fn files_of(bundle: &Bundle) -> Vec<&File> {
    let mut files: Vec<_> = bundle.files().chain(&bundle.dockerfile).collect();
    let csv = bundle.csv().map(|csv| &csv.object.file.name);
    files.sort_by_key(|file| (Some(&file.name) != csv, file.text.len()));
    files
}

/// A v1beta1 CRD, or an object that is no longer served, is also a removed API.
/// Only the graver finding stays, or else the one that was asked for.
fn drop_repeats(entries: &mut Vec<Entry>) {
    let rank = |entry: &Entry| {
        let is_chosen = entry.diagnostic.rule == removed::REMOVED_API.id;
        let is_repeat = is_chosen
            || [rules::crd::V1BETA1_REMOVED.id, served::OBJECT_API.id]
                .contains(&entry.diagnostic.rule);
        is_repeat.then_some((entry.is_rejection, is_chosen))
    };
    let mut best = HashMap::new();
    for entry in entries.iter().filter(|it| rank(it).is_some()) {
        let held = best.entry(entry.diagnostic.place.clone()).or_default();
        *held = rank(entry).max(*held);
    }
    entries.retain(|it| rank(it).is_none() || best.get(&it.diagnostic.place) == Some(&rank(it)));
}
