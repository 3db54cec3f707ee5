//! Versions, what they offer besides their schemas, and conversion between them.

use std::collections::{HashMap, HashSet};

use super::constraints::constraints_of;
use super::{CRD, VERSION};
use crate::finding::{At, Findings, declare_rules};
use crdvet_base::wording::code;
use crdvet_kube::crd::{Crd, Version};
use crdvet_kube::schema::is_meta_field;
use crdvet_yaml::Node;

declare_rules! {
    /// A version that was served or stored was removed, or is no longer served.
    ///
    /// The server refuses to drop a version that is in `status.storedVersions`, and clients of a version
    /// that is not served get "not found". One that was neither served nor stored may go.
    VERSION_REMOVED = Error "version-removed" in Other(CRD),
    bad "old: {spec: {versions: [{name: v1, served: true, storage: true}, {name: v1beta1, served: true}]}}\nnew: {spec: {versions: [{name: v1, served: true, storage: true}]}}",
    good "old: {spec: {versions: [{name: v1, served: true, storage: true}, {name: v1beta1, served: false}]}}\nnew: {spec: {versions: [{name: v1, served: true, storage: true}]}}";

    /// Objects will cross between versions whose schemas differ, with no conversion webhook.
    ///
    /// The storage version moved, or the webhook was removed. The server then changes only `apiVersion`,
    /// and prunes what the other schema lacks. A webhook that a bundle's CSV or a Kustomize patch adds counts.
    CONVERSION_MISSING = Warning "conversion-missing" in Other(CRD),
    bad "old: {spec: {versions: [{name: v1, served: true, storage: true}]}}\nnew: {spec: {versions: [{name: v1, served: true, schema: {openAPIV3Schema: {type: object, properties: {size: {type: string}}}}}, {name: v2, served: true, storage: true}]}}",
    good "old: {spec: {versions: [{name: v1, served: true, storage: true}]}}\nnew: {spec: {versions: [{name: v1, served: true}, {name: v2, served: true, storage: true}]}}";

    /// The `status` or `scale` subresource was removed, or `scale` lost its label selector.
    SUBRESOURCE_REMOVED = Error "subresource-removed" in Other(VERSION),
    bad "old: {subresources: {status: {}}}\nnew: {subresources: {}}",
    good "old: {subresources: {}}\nnew: {subresources: {status: {}}}";

    /// A selectable field was removed, so lists and watches that select by it fail.
    SELECTABLE_FIELD_REMOVED = Error "selectable-field-removed" in Other(VERSION),
    bad "old: {selectableFields: [{jsonPath: .spec.colour}]}\nnew: {selectableFields: []}",
    good "old: {selectableFields: []}\nnew: {selectableFields: [{jsonPath: .spec.colour}]}";
}

/// One version in the old and in the new CRD.
#[derive(Clone, Copy)]
pub struct VersionPair<'c, 'a> {
    pub old: &'c Version<'a>,
    pub new: &'c Version<'a>,
}

/// A part of `subresources` that clients may depend on.
struct Subresource {
    path: &'static [&'static str],
    name: &'static str,
    why_needed: &'static str,
}

const SUBRESOURCES: [Subresource; 3] = [
    Subresource {
        path: &["status"],
        name: "the `status` subresource",
        why_needed: "clients that write to `/status` get \"not found\"",
    },
    Subresource {
        path: &["scale"],
        name: "the `scale` subresource",
        why_needed: "`kubectl scale` and autoscalers need it",
    },
    Subresource {
        path: &["scale", "labelSelectorPath"],
        name: "the label selector of its `scale` subresource",
        why_needed: "autoscalers need it",
    },
];

/// Returns the versions whose schemas matter: those that are in use before and after.
pub fn check<'c, 'a>(
    old: &'c Crd<'a>,
    new: &'c Crd<'a>,
    out: &mut Findings,
) -> Vec<VersionPair<'c, 'a>> {
    let stored_versions = old
        .root
        .at(&["status", "storedVersions"])
        .map_or(&[][..], Node::items);
    let stored_names: HashSet<_> = stored_versions.iter().map(Node::text).collect();
    let new_versions: HashMap<_, _> = new
        .versions
        .iter()
        .map(|version| (version.name, version))
        .collect();
    let mut kept = Vec::new();
    for before in &old.versions {
        let is_stored = before.storage || stored_names.contains(before.name);
        if !before.served && !is_stored {
            continue;
        }
        let mark = out.mark();
        let subject = format!("{} {}", old.kind, before.name);
        match new_versions.get(before.name) {
            None => report_removed(&subject, before, is_stored, new, out),
            Some(now) if before.served && !now.served => {
                out.add(
                    &VERSION_REMOVED,
                    At::field(now.node, "served"),
                    format!("{subject} is no longer served"),
                )
                .related(At::field(before.node, "served"), "it was served")
                .help("serve it with `deprecated: true` until its clients have moved");
            }
            Some(now) => {
                if before.served {
                    check_subresources(
                        &subject,
                        old.subresources(before),
                        new.subresources(now),
                        now,
                        out,
                    );
                    check_selectable(&subject, before, now, out);
                }
                kept.push(VersionPair {
                    old: before,
                    new: now,
                });
            }
        }
        for finding in out.since(mark) {
            finding.extra("version", before.name.into());
        }
    }
    kept
}

fn report_removed(
    subject: &str,
    version: &Version<'_>,
    is_stored: bool,
    new: &Crd<'_>,
    out: &mut Findings,
) {
    let (state, help) = if is_stored {
        (
            "objects are stored in it",
            "keep the version until its objects are migrated and it has left `status.storedVersions`",
        )
    } else {
        (
            "it was served",
            "keep the version with `deprecated: true` until its clients have moved",
        )
    };
    // A v1beta1 CRD may have only `spec.version`.
    let key = if new.root.at(&["spec", "versions"]).is_some() {
        "versions"
    } else {
        "version"
    };
    out.add(
        &VERSION_REMOVED,
        At::path(new.root, &["spec", key]),
        format!("{subject} was removed, but {state}"),
    )
    .related(At::field(version.node, "name"), "it was here")
    .help(help);
}

fn check_subresources(
    subject: &str,
    old: Option<&Node>,
    new: Option<&Node>,
    version: &Version<'_>,
    out: &mut Findings,
) {
    let mut lost: Vec<&[&str]> = Vec::new();
    for Subresource {
        path,
        name,
        why_needed,
    } in SUBRESOURCES
    {
        let Some(before) = old.and_then(|subresources| subresources.at(path)) else {
            continue;
        };
        let is_kept = new.is_some_and(|subresources| subresources.at(path).is_some());
        if is_kept || lost.iter().any(|parent| path.starts_with(parent)) {
            continue;
        }
        lost.push(path);
        let at = match new {
            Some(subresources) => At::path(subresources, path),
            None => At::field(version.node, "subresources"),
        };
        out.add(&SUBRESOURCE_REMOVED, at, format!("{subject} lost {name}"))
            .related(At::key(before), "it was here")
            .help(format!("keep it: {why_needed}"));
    }
}

fn check_selectable(subject: &str, before: &Version<'_>, now: &Version<'_>, out: &mut Findings) {
    let kept: HashSet<_> = now
        .own
        .selectable_fields
        .iter()
        .map(|field| field.text_of("jsonPath"))
        .collect();
    for field in before.own.selectable_fields {
        let path = field.text_of("jsonPath");
        if !kept.contains(path) {
            let message = format!("{subject} can no longer be selected by {}", code(path));
            out.add(
                &SELECTABLE_FIELD_REMOVED,
                At::field(now.node, "selectableFields"),
                message,
            )
            .related(At::field(field, "jsonPath"), "it was here")
            .help("keep it in `selectableFields`");
        }
    }
}

/// Returns the CRD's own `spec.conversion.strategy`, if that is `Webhook`.
pub fn own_webhook<'a>(crd: &Crd<'a>) -> Option<&'a Node> {
    crd.root
        .at(&["spec", "conversion", "strategy"])
        .filter(|strategy| strategy.text() == "Webhook")
}

/// This is only for a new CRD that has no conversion webhook.
pub fn check_conversion(old: &Crd<'_>, new: &Crd<'_>, out: &mut Findings) {
    const HELP: &str = "add a conversion webhook, or keep the schemas the same";
    let (Some(old_storage), Some(new_storage)) = (storage_version(old), storage_version(new))
    else {
        return;
    };
    if old_storage.name != new_storage.name
        && let Some(earlier) = new.version(old_storage.name)
        && stored_shape(new, earlier) != stored_shape(new, new_storage)
    {
        let message = format!(
            "{} is now stored as {}, whose schema differs from that of {}, with no conversion",
            old.kind, new_storage.name, earlier.name
        );
        out.add(
            &CONVERSION_MISSING,
            At::field(new_storage.node, "storage"),
            message,
        )
        .related(
            At::field(old_storage.node, "storage"),
            "the old storage version",
        )
        .help(HELP);
        return;
    }
    let Some(old_strategy) = own_webhook(old) else {
        return;
    };
    let shape = stored_shape(new, new_storage);
    if let Some(other) = new
        .versions
        .iter()
        .find(|other| other.served && stored_shape(new, other) != shape)
    {
        let message = format!(
            "{} lost its conversion webhook, but the schemas of {} and {} differ",
            old.kind, other.name, new_storage.name
        );
        out.add(
            &CONVERSION_MISSING,
            At::path(new.root, &["spec", "conversion", "strategy"]),
            message,
        )
        .related(old_strategy, "it was here")
        .help(HELP);
    }
}

/// Returns the constraints of a version's schema. Whether the root lists `apiVersion`, `kind` and
/// `metadata` changes nothing that is stored, so those are left out.
fn stored_shape(crd: &Crd<'_>, version: &Version<'_>) -> Option<Node> {
    let schema = version.own.schema.as_ref().or(crd.shared.schema.as_ref())?;
    let mut root = constraints_of(schema.node);
    if let Some(fields) = root
        .as_map_mut()?
        .get_mut("properties")
        .and_then(Node::as_map_mut)
    {
        fields.retain(|name, _| !is_meta_field(name));
    }
    Some(root)
}

pub fn storage_version<'c, 'a>(crd: &'c Crd<'a>) -> Option<&'c Version<'a>> {
    crd.versions.iter().find(|version| version.storage)
}
