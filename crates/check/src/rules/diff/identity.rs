//! A CRD's existence, names and scope.

use std::collections::HashSet;

use super::CRD;
use crate::finding::{At, Findings, declare_rules};
use crdvet_base::wording::code;
use crdvet_kube::crd::Crd;
use crdvet_yaml::Node;

declare_rules! {
    /// A CRD was removed.
    ///
    /// Deleting a CRD deletes all its resources. OLM and Helm leave it in the cluster instead, with nothing
    /// to maintain it.
    CRD_REMOVED = Error "crd-removed" in Other(CRD),
    bad "new: {metadata: {name: widgets.example.org}, spec: {group: example.org}}",
    good "new: {metadata: {labels: {tier: stable}}}";

    /// A CRD's scope changed.
    ///
    /// The server rejects the update, so the CRD and all its resources would have to be deleted first.
    SCOPE_CHANGED = Error "scope-changed" in Other(CRD),
    bad "old: {spec: {scope: Namespaced}}\nnew: {spec: {scope: Cluster}}",
    good "old: {spec: {scope: Cluster}}\nnew: {spec: {scope: Cluster}}";

    /// A CRD's kind, plural, singular or list kind changed.
    ///
    /// The server rejects a new kind. A new plural makes another CRD, whose kind clashes with the old one's.
    NAME_CHANGED = Error "name-changed" in Other(CRD),
    bad "old: {spec: {names: {kind: Widget}}}\nnew: {spec: {names: {kind: Gadget}}}",
    good "old: {spec: {names: {kind: Widget}}}\nnew: {spec: {names: {kind: Widget, singular: widget}}}";

    /// A short name was removed, so commands that use it fail.
    SHORT_NAME_REMOVED = Error "short-name-removed" in Other(CRD),
    bad "old: {spec: {names: {shortNames: [wd]}}}\nnew: {spec: {names: {shortNames: [wg]}}}",
    good "old: {spec: {names: {shortNames: [wd]}}}\nnew: {spec: {names: {shortNames: [wd, wg]}}}";

    /// A category was removed, so `kubectl get CATEGORY` leaves the resources out.
    CATEGORY_REMOVED = Warning "category-removed" in Other(CRD),
    bad "old: {spec: {names: {categories: [all]}}}\nnew: {spec: {names: {categories: [tools]}}}",
    good "old: {spec: {names: {categories: [all]}}}\nnew: {spec: {names: {categories: [all, tools]}}}";
}

/// `side` names the new side, which has no line to show.
pub fn report_removed(old: &Crd<'_>, side: &str, out: &mut Findings) {
    out.add(
        &CRD_REMOVED,
        At::path(old.root, &["metadata", "name"]),
        format!("the CRD {} is not in `{side}`", code(old.name)),
    )
    .help("keep it, and mark its versions `deprecated: true` until its resources are gone")
    .extra("crd", old.name.into());
}

fn name<'a>(crd: &Crd<'a>, key: &str) -> Option<&'a Node> {
    crd.root.at(&["spec", "names", key])
}

/// A name as the server defaults it.
fn defaulted(crd: &Crd<'_>, key: &str) -> String {
    match (name(crd, key).map_or("", Node::text), key) {
        ("", "singular") => crd.kind.to_lowercase(),
        ("", "listKind") => format!("{}List", crd.kind),
        (written, _) => written.to_owned(),
    }
}

pub fn check(old: &Crd<'_>, new: &Crd<'_>, out: &mut Findings) {
    if old.scope != new.scope {
        let at = |crd: &Crd<'_>| At::path(crd.root, &["spec", "scope"]);
        out.add(
            &SCOPE_CHANGED,
            at(new),
            format!(
                "the scope of {} changed from {} to {}",
                old.kind,
                code(old.scope),
                code(new.scope)
            ),
        )
        .related(at(old), "the old scope")
        .help("keep the scope, and add a CRD of another kind for the new one");
    }
    let at = |crd: &Crd<'_>, key| At::path(crd.root, &["spec", "names", key]);
    let listed = |crd, key| name(crd, key).map_or(&[][..], Node::items);
    // `kubectl` takes any of these for the resource.
    let mut spellings: HashSet<_> = listed(new, "shortNames")
        .iter()
        .map(|name| name.text().to_owned())
        .collect();
    spellings.extend([
        defaulted(new, "singular"),
        new.plural.to_owned(),
        new.kind.to_lowercase(),
    ]);
    for (key, noun) in [
        ("kind", "kind"),
        ("plural", "plural"),
        ("singular", "singular"),
        ("listKind", "list kind"),
    ] {
        let (before, now) = (defaulted(old, key), defaulted(new, key));
        let is_harmless = match key {
            "singular" => old.kind != new.kind || spellings.contains(&before),
            "listKind" => old.kind != new.kind,
            _ => false,
        };
        if before != now && !is_harmless {
            out.add(
                &NAME_CHANGED,
                at(new, key),
                format!(
                    "the {noun} of {} changed from {} to {}",
                    code(old.name),
                    code(&before),
                    code(now)
                ),
            )
            .related(at(old, key), format!("the old {noun}"))
            .help(format!("keep {}", code(before)));
        }
    }
    let categories = listed(new, "categories")
        .iter()
        .map(|name| name.text().to_owned())
        .collect();
    for (rule, key, noun, kept) in [
        (&SHORT_NAME_REMOVED, "shortNames", "short name", spellings),
        (&CATEGORY_REMOVED, "categories", "category", categories),
    ] {
        for gone in listed(old, key)
            .iter()
            .filter(|name| !kept.contains(name.text()))
        {
            out.add(
                rule,
                at(new, key),
                format!("{} lost the {noun} {}", old.kind, code(gone.text())),
            )
            .related(gone, "it was here")
            .help(format!("keep it in `{key}`"));
        }
    }
}
