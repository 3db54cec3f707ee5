//! Finds the oldest Kubernetes that accepts all CRDs of a bundle.

use rayon::prelude::*;

use crate::bundle::Bundle;
use crate::engine::Engine;
use crate::finding::{Finding, Severity};
use crate::rules::bundle::BundledCrd;
use crate::rules::bundle::platform::{self, OldestServer};
use crate::rules::{self, Context};
use crdvet_base::capped::SHOWN;
use crdvet_base::kube::KubeVersion;

/// Tries the CRDs on each version from the oldest that the bundle promises, until one accepts them
/// all. Returns `None` if the oldest one does.
pub fn find<'b>(
    engine: &Engine,
    bundle: &'b Bundle,
    crds: &[BundledCrd<'b>],
) -> Option<OldestServer<'b>> {
    if !engine.runs(platform::CRD_NEEDS_NEWER_KUBERNETES.id) {
        return None;
    }
    let mut kube = platform::first_to_try(bundle)?;
    let mut untried: Vec<_> = crds
        .iter()
        .filter(|crd| platform::may_need_newer(crd))
        .collect();
    let mut oldest = None;
    while kube < KubeVersion::DEFAULT {
        let first_rejected = untried
            .par_iter()
            .enumerate()
            .with_max_len(1)
            .find_map_first(|(position, crd)| {
                Some((
                    position,
                    crd.model.name,
                    first_rejection(engine, crd, kube)?,
                ))
            });
        let Some((position, crd, rejection)) = first_rejected else {
            break;
        };
        // The CRDs before the first rejected one need not be tried on a newer version.
        untried.drain(..position);
        kube = KubeVersion::v1(kube.minor() + 1);
        oldest = Some(OldestServer {
            kube,
            crd,
            rejection,
        });
    }
    oldest
}

/// Returns why this version rejects the CRD. A fault that the default target rejects too, and that
/// the user has accepted, says nothing about the version.
fn first_rejection(engine: &Engine, crd: &BundledCrd<'_>, kube: KubeVersion) -> Option<Finding> {
    let on_older = rejections(engine, crd, kube);
    if on_older.is_empty() {
        return None;
    }
    if crd.is_faultless && engine.targets().newest() == KubeVersion::DEFAULT {
        return on_older.into_iter().next();
    }
    let mut on_target = rejections(engine, crd, KubeVersion::DEFAULT);
    on_target.truncate(SHOWN);
    on_older.into_iter().find(|finding| {
        !on_target
            .iter()
            .any(|other| other.rule.id == finding.rule.id && other.at == finding.at)
    })
}

fn rejections(engine: &Engine, crd: &BundledCrd<'_>, kube: KubeVersion) -> Vec<Finding> {
    let mut findings = engine.new_findings();
    rules::crd::check_for_older_server(
        &crd.model,
        Context {
            kube,
            kube_is_given: true,
            in_bundle: true,
        },
        &mut findings,
    );
    let mut certain = findings.into_certain();
    certain.retain(|finding| finding.severity == Severity::Error);
    certain
}
