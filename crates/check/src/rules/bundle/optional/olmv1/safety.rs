//! Predicts OLM v1's CRD upgrade safety check.
//!
//! OLM v1 compares each version of a CRD with the same version in the previous bundle, and the
//! served versions with each other. A changed scope and a dropped storage version are left to
//! `diff`'s rules.

use std::collections::{HashMap, HashSet};

use super::schemas::{Difference, differences};
use crate::bundle::Bundle;
use crate::bundle::fields::{strings, text};
use crate::finding::{At, Finding, Findings, declare_rules};
use crate::rules::bundle::upgrade::NEXT;
use crate::rules::document::INPUT_LIMIT;
use crdvet_base::kube::api_priority;
use crdvet_base::wording::code;
use crdvet_kube::crd::{Api, Crd};
use crdvet_yaml::{Node, Pointer};

/// Each served version is compared with each other one, so their number needs a limit.
const MAX_SERVED_VERSIONS: usize = 32;

const DISABLE_CHECK_HELP: &str = "or have users set `spec.install.preflight.crdUpgradeSafety.enforcement: None` on their ClusterExtension";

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

/// A version of a CRD that has a schema.
#[derive(Clone, Copy)]
struct VersionSchema<'c> {
    name: &'c str,
    is_served: bool,
    schema: &'c Node,
}

/// The field and the keyword that a difference is about, whichever versions and values it has.
#[derive(PartialEq, Eq, Hash)]
struct ChangedKeyword {
    path: Pointer,
    keyword: Option<String>,
}

impl ChangedKeyword {
    fn of(difference: &Difference) -> Self {
        Self {
            path: difference.path.clone(),
            keyword: difference.keyword.clone(),
        }
    }
}

pub fn check(old: &Bundle, new: &Bundle, out: &mut Findings) {
    let old_crds: HashMap<_, _> = v1_crds(old).map(|crd| (crd.name, crd)).collect();
    let converted_by_csv = crds_converted_by_csv(new);
    let mut seen = HashSet::new();
    for crd in v1_crds(new) {
        // `olmv1-duplicate-name` reports a second CRD of one name.
        if !seen.insert(crd.name) {
            continue;
        }
        let Some(old_crd) = old_crds.get(crd.name) else {
            continue;
        };
        if old_crd.root == crd.root {
            continue;
        }
        let mut reported = HashSet::new();
        check_same_versions(old_crd, &crd, &mut reported, out);
        let has_conversion_webhook = converted_by_csv.contains(crd.name)
            || text(crd.root, "spec.conversion.strategy") == "Webhook";
        if !has_conversion_webhook {
            check_served_versions(old_crd, &crd, &mut reported, out);
        }
    }
}

fn v1_crds(bundle: &Bundle) -> impl Iterator<Item = Crd<'_>> {
    bundle
        .all_objects()
        .filter_map(|object| Crd::read(object.root))
        .filter(|crd| crd.api == Api::V1)
}

/// Returns the names of the CRDs that the CSV's conversion webhooks list.
fn crds_converted_by_csv(bundle: &Bundle) -> HashSet<&str> {
    let Some(csv) = bundle.csv() else {
        return HashSet::new();
    };
    csv.webhooks()
        .iter()
        .filter(|webhook| text(webhook, "type") == "ConversionWebhook")
        .flat_map(|webhook| strings(webhook, "conversionCRDs"))
        .collect()
}

fn version_schemas<'c>(crd: &Crd<'c>) -> impl Iterator<Item = VersionSchema<'c>> {
    crd.versions.iter().filter_map(|version| {
        Some(VersionSchema {
            name: version.name,
            is_served: version.served,
            schema: version.own.schema.as_ref()?.node,
        })
    })
}

/// Compares each version with the one of the same name in the old CRD.
fn check_same_versions(
    old: &Crd<'_>,
    new: &Crd<'_>,
    reported: &mut HashSet<ChangedKeyword>,
    out: &mut Findings,
) {
    let mut old_schemas: HashMap<_, _> = version_schemas(old)
        .map(|version| (version.name, version.schema))
        .collect();
    for version in version_schemas(new) {
        // The old schema is taken out so that a version that is listed twice is compared only once.
        let Some(old_schema) = old_schemas.remove(version.name) else {
            continue;
        };
        for difference in differences(old_schema, version.schema) {
            reported.insert(ChangedKeyword::of(&difference));
            let message = format!(
                "OLM v1 blocks the upgrade of {}: in {}, {}",
                code(new.name),
                code(version.name),
                difference.sentence()
            );
            out.add(&OLMV1_CRD_UPGRADE, difference.new, message)
                .related(difference.old, "in the previous bundle")
                .help(format!("undo the change, {DISABLE_CHECK_HELP}"));
        }
    }
}

/// Compares each served version of the new CRD with each newer one.
fn check_served_versions(
    old: &Crd<'_>,
    new: &Crd<'_>,
    reported: &mut HashSet<ChangedKeyword>,
    out: &mut Findings,
) {
    let mut served: Vec<_> = version_schemas(new)
        .filter(|version| version.is_served)
        .collect();
    if served.len() > MAX_SERVED_VERSIONS {
        let at = At::path(new.root, &["spec", "versions"]);
        let message = format!(
            "the CRD serves more than the limit of {MAX_SERVED_VERSIONS} versions that `olmv1` compares"
        );
        out.add(&INPUT_LIMIT, at, message)
            .help("serve fewer versions");
        return;
    }
    served.sort_by_key(|version| api_priority(version.name));
    let old_schemas: HashMap<_, _> = version_schemas(old)
        .filter(|version| version.is_served)
        .map(|version| (version.name, version.schema))
        .collect();
    for (position, &older) in served.iter().enumerate() {
        for &newer in served.iter().skip(position + 1) {
            let old_differences = match (old_schemas.get(older.name), old_schemas.get(newer.name)) {
                (Some(older_schema), Some(newer_schema)) => differences(older_schema, newer_schema),
                _ => Vec::new(),
            };
            check_version_pair(new.name, older, newer, &old_differences, reported, out);
        }
    }
}

/// Reports the differences between two served versions, except those that the old CRD had too and
/// those about a keyword that is reported already.
fn check_version_pair(
    crd_name: &str,
    older: VersionSchema<'_>,
    newer: VersionSchema<'_>,
    old_differences: &[Difference],
    reported: &mut HashSet<ChangedKeyword>,
    out: &mut Findings,
) {
    let old_results: HashSet<_> = old_differences
        .iter()
        .flat_map(|difference| &difference.results)
        .collect();
    let old_keywords: HashSet<_> = old_differences.iter().map(ChangedKeyword::of).collect();
    for difference in differences(older.schema, newer.schema) {
        if difference
            .results
            .iter()
            .all(|result| old_results.contains(result))
        {
            continue;
        }
        let keyword = ChangedKeyword::of(&difference);
        let differed_with_other_values = old_keywords.contains(&keyword);
        if !reported.insert(keyword) {
            continue;
        }
        let finding = report_served_difference(crd_name, older.name, newer.name, difference, out);
        if differed_with_other_values {
            finding.note(
                "the versions differed here before too, but OLM v1 allows that only while the difference \
                 stays exactly the same",
            );
        }
    }
}

fn report_served_difference<'o>(
    crd_name: &str,
    older: &str,
    newer: &str,
    difference: Difference,
    out: &'o mut Findings,
) -> &'o mut Finding {
    let message = format!(
        "OLM v1 blocks the upgrade of {}: from {} to {}, {}",
        code(crd_name),
        code(older),
        code(newer),
        difference.sentence()
    );
    let help =
        format!("make the served versions alike, add a conversion webhook, {DISABLE_CHECK_HELP}");
    out.add(&OLMV1_CRD_UPGRADE, difference.new, message)
        .related(difference.old, format!("in {}", code(older)))
        .help(help)
}
