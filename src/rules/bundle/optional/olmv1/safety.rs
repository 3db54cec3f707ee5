//! OLM v1's CRD upgrade safety check. A changed scope and a dropped storage version are left to `diff`'s rules.

use std::collections::{HashMap, HashSet};

use super::schemas::{Difference, differences};
use crate::bundle::Bundle;
use crate::bundle::fields::{strings, text};
use crate::finding::{At, Finding, Findings, declare_rules};
use crate::rules::bundle::upgrade::NEXT;
use crate::rules::document::INPUT_LIMIT;
use crdvet_base::kube::api_priority;
use crdvet_base::wording::code;
use crdvet_kube::crd::{Api, Crd, Version};
use crdvet_yaml::Node;

/// Each served version is compared with each other one.
const MOST_SERVED: usize = 32;
const WAY_OUT: &str = "or have users set `spec.install.preflight.crdUpgradeSafety.enforcement: None` on their ClusterExtension";

declare_rules! {
    /// OLM v1 blocks the upgrade from `--previous`, since it does not know a CRD's change to be safe.
    ///
    /// It allows new optional fields, new descriptions, more `enum` values, fewer required fields and wider
    /// bounds. Any other change blocks the upgrade, even a harmless one, and so does any change under
    /// `additionalProperties`, `allOf`, `anyOf`, `oneOf` or `not`. Without a conversion webhook, the same
    /// holds for a new difference between an older served version and a newer one. A difference that the
    /// previous CRD had too passes only if its values are the same: where only the newer version has an `enum`,
    /// adding a value to it blocks the upgrade.
    OLMV1_CRD_UPGRADE = Error "olmv1-crd-upgrade" in Other(NEXT),
    bad "manifests/widgets.crd.yaml:\n  spec:\n    versions:\n    - name: v1\n      served: true\n      storage: true\n      schema:\n        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}",
    good "manifests/widgets.crd.yaml:\n  spec:\n    names: {shortNames: [wd]}";
}

pub fn check(old: &Bundle, new: &Bundle, out: &mut Findings) {
    let before: HashMap<_, _> = crds(old).map(|crd| (crd.name, crd)).collect();
    let webhooks = new.csv().map_or(&[][..], |csv| csv.webhooks()).iter();
    let converters = webhooks.filter(|webhook| text(webhook, "type") == "ConversionWebhook");
    let converted: HashSet<_> = converters
        .flat_map(|webhook| strings(webhook, "conversionCRDs"))
        .collect();
    let mut seen = HashSet::new();
    for crd in crds(new).filter(|crd| seen.insert(crd.name)) {
        let Some(previous) = before
            .get(crd.name)
            .filter(|previous| previous.root != crd.root)
        else {
            continue;
        };
        let reported = check_same_versions(previous, &crd, out);
        if !converted.contains(crd.name) && text(crd.root, "spec.conversion.strategy") != "Webhook"
        {
            check_served_versions(previous, &crd, reported, out);
        }
    }
}

fn crds(bundle: &Bundle) -> impl Iterator<Item = Crd<'_>> {
    let objects = bundle.objects().chain(bundle.later_objects());
    objects
        .filter_map(|object| Crd::read(object.root))
        .filter(|crd| crd.api == Api::V1)
}

fn schemas<'c>(
    crd: &Crd<'c>,
    is_wanted: impl Fn(&Version<'_>) -> bool,
) -> Vec<(&'c str, &'c Node)> {
    let versions = crd.versions.iter().filter(|version| is_wanted(version));
    versions
        .filter_map(|version| Some((version.name, version.own.schema.as_ref()?.node)))
        .collect()
}

/// What tells one change from another, in whichever version it is.
type Change = (crdvet_yaml::Pointer, Option<String>);

fn change(difference: &Difference) -> Change {
    (difference.path.clone(), difference.keyword.clone())
}

fn check_same_versions(old: &Crd<'_>, new: &Crd<'_>, out: &mut Findings) -> HashSet<Change> {
    let (mut before, mut reported): (HashMap<_, _>, _) =
        (schemas(old, |_| true).into_iter().collect(), HashSet::new());
    for (version, schema) in schemas(new, |_| true) {
        for difference in before
            .remove(version)
            .map(|was| differences(was, schema))
            .unwrap_or_default()
        {
            let message = format!(
                "OLM v1 blocks the upgrade of {}: in {}, {}",
                code(new.name),
                code(version),
                difference.sentence()
            );
            reported.insert(change(&difference));
            out.add(&OLMV1_CRD_UPGRADE, difference.new, message)
                .related(difference.old, "in the previous bundle")
                .help(format!("undo the change, {WAY_OUT}"));
        }
    }
    reported
}

fn check_served_versions(
    old: &Crd<'_>,
    new: &Crd<'_>,
    mut reported: HashSet<Change>,
    out: &mut Findings,
) {
    let before: HashMap<_, _> = schemas(old, |version| version.served).into_iter().collect();
    let mut served = schemas(new, |version| version.served);
    if served.len() > MOST_SERVED {
        let message = format!(
            "the CRD serves more than the limit of {MOST_SERVED} versions that `olmv1` compares"
        );
        out.add(
            &INPUT_LIMIT,
            At::path(new.root, &["spec", "versions"]),
            message,
        )
        .help("serve fewer versions");
        return;
    }
    served.sort_by_key(|(name, _)| api_priority(name));
    for (position, &(older, older_schema)) in served.iter().enumerate() {
        for &(newer, newer_schema) in served.iter().skip(position + 1) {
            let previous = match (before.get(older), before.get(newer)) {
                (Some(older_schema), Some(newer_schema)) => differences(older_schema, newer_schema),
                _ => Vec::new(),
            };
            let known_results: HashSet<_> = previous.iter().flat_map(|it| &it.results).collect();
            let known_changes: HashSet<_> = previous.iter().map(change).collect();
            for difference in differences(older_schema, newer_schema) {
                let is_known = difference
                    .results
                    .iter()
                    .all(|result| known_results.contains(result));
                if is_known || !reported.insert(change(&difference)) {
                    continue;
                }
                let had_other_values = known_changes.contains(&change(&difference));
                let finding = report_served_difference(new.name, older, newer, difference, out);
                if had_other_values {
                    finding.note(
                        "the versions differed here before too, but OLM v1 allows that only while the difference stays exactly the same",
                    );
                }
            }
        }
    }
}

fn report_served_difference<'o>(
    crd: &str,
    older: &str,
    newer: &str,
    difference: Difference,
    out: &'o mut Findings,
) -> &'o mut Finding {
    let (crd, older, newer) = (code(crd), code(older), code(newer));
    let message = format!(
        "OLM v1 blocks the upgrade of {crd}: from {older} to {newer}, {}",
        difference.sentence()
    );
    out.add(&OLMV1_CRD_UPGRADE, difference.new, message)
        .related(difference.old, format!("in {older}"))
        .help(format!(
            "make the served versions alike, add a conversion webhook, {WAY_OUT}"
        ))
}
