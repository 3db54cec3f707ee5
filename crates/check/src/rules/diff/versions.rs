//! Versions, what they offer besides their schemas, and conversion between them.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use super::shape::constraints_of;
use super::{CRD, VERSION};
use crate::finding::{At, Findings, declare_rules};
use crdvet_base::wording::code;
use crdvet_kube::crd::{Crd, Version};
use crdvet_yaml::Node;

declare_rules! {
    /// A version that was served or stored was removed, or is no longer served.
    ///
    /// The server rejects to drop a version that is in `status.storedVersions`, and clients of a version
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

/// Returns the versions whose schemas matter: those in use before and after.
pub fn check<'c, 'a>(
    old: &'c Crd<'a>,
    new: &'c Crd<'a>,
    out: &mut Findings,
) -> Vec<[&'c Version<'a>; 2]> {
    let stored: HashSet<_> = old
        .root
        .at(&["status", "storedVersions"])
        .map_or(&[][..], Node::items)
        .iter()
        .map(Node::text)
        .collect();
    let by_name: HashMap<_, _> = new
        .versions
        .iter()
        .map(|version| (version.name, version))
        .collect();
    let mut kept = Vec::new();
    for before in &old.versions {
        let is_stored = before.storage || stored.contains(before.name);
        if !before.served && !is_stored {
            continue;
        }
        let (mark, subject) = (out.mark(), format!("{} {}", old.kind, before.name));
        match by_name.get(before.name) {
            None => {
                let (state, help) = match is_stored {
                    true => (
                        "objects are stored in it",
                        "keep the version until its objects are migrated and it has left `status.storedVersions`",
                    ),
                    false => (
                        "it was served",
                        "keep the version with `deprecated: true` until its clients have moved",
                    ),
                };
                let at = At::path(
                    new.root,
                    &[
                        "spec",
                        if new.root.at(&["spec", "versions"]).is_some() {
                            "versions"
                        } else {
                            "version"
                        },
                    ],
                );
                out.add(
                    &VERSION_REMOVED,
                    at,
                    format!("{subject} was removed, but {state}"),
                )
                .related(At::field(before.node, "name"), "it was here")
                .help(help);
            }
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
                        [old.subresources(before), new.subresources(now)],
                        now,
                        out,
                    );
                    check_selectable(&subject, before, now, out);
                }
                kept.push([before, *now]);
            }
        }
        for finding in out.since(mark) {
            finding.extra("version", before.name.into());
        }
    }
    kept
}

fn check_subresources(
    subject: &str,
    [old, new]: [Option<&Node>; 2],
    now: &Version<'_>,
    out: &mut Findings,
) {
    let parts: [(&[&str], _, _); 3] = [
        (
            &["status"],
            "the `status` subresource",
            "clients that write to `/status` get \"not found\"",
        ),
        (
            &["scale"],
            "the `scale` subresource",
            "`kubectl scale` and autoscalers need it",
        ),
        (
            &["scale", "labelSelectorPath"],
            "the label selector of its `scale` subresource",
            "autoscalers need it",
        ),
    ];
    for (keys, part, why) in parts {
        let has =
            |side: Option<&Node>, keys: &[&str]| side.is_some_and(|all| all.at(keys).is_some());
        let Some(before) = old.and_then(|all| all.at(keys)) else {
            continue;
        };
        let has_parent = match keys {
            [parent, _, ..] => has(new, &[parent]),
            _ => true,
        };
        if !has(new, keys) && has_parent {
            let at = new.map_or_else(
                || At::field(now.node, "subresources"),
                |all| At::path(all, keys),
            );
            out.add(&SUBRESOURCE_REMOVED, at, format!("{subject} lost {part}"))
                .related(At::key(before), "it was here")
                .help(format!("keep it: {why}"));
        }
    }
}

fn check_selectable(subject: &str, before: &Version<'_>, now: &Version<'_>, out: &mut Findings) {
    let kept: HashSet<_> = now
        .own
        .selectable_fields
        .iter()
        .map(|field| field.text_of("jsonPath"))
        .collect();
    for gone in before
        .own
        .selectable_fields
        .iter()
        .filter(|field| !kept.contains(field.text_of("jsonPath")))
    {
        let message = format!(
            "{subject} can no longer be selected by {}",
            code(gone.text_of("jsonPath"))
        );
        out.add(
            &SELECTABLE_FIELD_REMOVED,
            At::field(now.node, "selectableFields"),
            message,
        )
        .related(At::field(gone, "jsonPath"), "it was here")
        .help("keep it in `selectableFields`");
    }
}

pub fn webhook<'a>(crd: &Crd<'a>) -> Option<&'a Node> {
    crd.root
        .at(&["spec", "conversion", "strategy"])
        .filter(|strategy| strategy.text() == "Webhook")
}

pub fn check_conversion(old: &Crd<'_>, new: &Crd<'_>, out: &mut Findings) {
    let (Some(before), Some(now), None) = (storage(old), storage(new), webhook(new)) else {
        return;
    };
    // Whether the root lists `apiVersion`, `kind` and `metadata` changes nothing that is stored.
    let shape = |crd: &Crd<'_>, version: &Version<'_>| {
        let mut root = constraints_of(
            version.own.schema.as_ref().map(|own| own.node).or(crd
                .shared
                .schema
                .as_ref()
                .map(|shared| shared.node))?,
        );
        if let Some(fields) = root
            .as_map_mut()?
            .get_mut("properties")
            .and_then(Node::as_map_mut)
        {
            fields.retain(|name, _| !crdvet_kube::schema::is_meta_field(name));
        }
        Some(root)
    };
    let stored = LazyCell::new(|| shape(new, now));
    let help = "add a conversion webhook, or keep the schemas the same";
    if let Some(earlier) = new
        .version(before.name)
        .filter(|earlier| earlier.name != now.name && shape(new, earlier) != *stored)
    {
        let message = format!(
            "{} is now stored as {}, whose schema differs from that of {}, with no conversion",
            old.kind, now.name, earlier.name
        );
        out.add(&CONVERSION_MISSING, At::field(now.node, "storage"), message)
            .related(At::field(before.node, "storage"), "the old storage version")
            .help(help);
    } else if let Some(strategy) = webhook(old)
        && let Some(other) = new
            .versions
            .iter()
            .find(|other| other.served && shape(new, other) != *stored)
    {
        let message = format!(
            "{} lost its conversion webhook, but the schemas of {} and {} differ",
            old.kind, other.name, now.name
        );
        out.add(
            &CONVERSION_MISSING,
            At::path(new.root, &["spec", "conversion", "strategy"]),
            message,
        )
        .related(strategy, "it was here")
        .help(help);
    }
}

pub fn storage<'c, 'a>(crd: &'c Crd<'a>) -> Option<&'c Version<'a>> {
    crd.versions.iter().find(|version| version.storage)
}
