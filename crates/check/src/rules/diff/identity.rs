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

/// Returns an entry of `spec.names`, as the server defaults it.
fn defaulted_name(crd: &Crd<'_>, key: &str) -> String {
    let written = crd.root.at(&["spec", "names", key]).map_or("", Node::text);
    match (key, written) {
        ("singular", "") => crd.kind.to_lowercase(),
        ("listKind", "") => format!("{}List", crd.kind),
        _ => written.to_owned(),
    }
}

fn listed_names<'a>(crd: &Crd<'a>, key: &str) -> &'a [Node] {
    crd.root
        .at(&["spec", "names", key])
        .map_or(&[], Node::items)
}

fn place_of_name(crd: &Crd<'_>, key: &str) -> At {
    At::path(crd.root, &["spec", "names", key])
}

pub fn check(old: &Crd<'_>, new: &Crd<'_>, out: &mut Findings) {
    if old.scope != new.scope {
        let message = format!(
            "the scope of {} changed from {} to {}",
            old.kind,
            code(old.scope),
            code(new.scope)
        );
        out.add(
            &SCOPE_CHANGED,
            At::path(new.root, &["spec", "scope"]),
            message,
        )
        .related(At::path(old.root, &["spec", "scope"]), "the old scope")
        .help("keep the scope, and add a CRD of another kind for the new one");
    }

    // `kubectl` takes any of these for the resource, so a name may move among them.
    let singular = defaulted_name(new, "singular");
    let lower_case_kind = new.kind.to_lowercase();
    let mut spellings: HashSet<&str> = listed_names(new, "shortNames")
        .iter()
        .map(Node::text)
        .collect();
    spellings.extend([singular.as_str(), new.plural, lower_case_kind.as_str()]);

    check_name(old, new, "kind", "kind", out);
    check_name(old, new, "plural", "plural", out);
    // The other two names follow a new kind, which is one change.
    if old.kind == new.kind {
        if !spellings.contains(defaulted_name(old, "singular").as_str()) {
            check_name(old, new, "singular", "singular", out);
        }
        check_name(old, new, "listKind", "list kind", out);
    }

    for short_name in listed_names(old, "shortNames") {
        if !spellings.contains(short_name.text()) {
            let message = format!(
                "{} lost the short name {}",
                old.kind,
                code(short_name.text())
            );
            out.add(
                &SHORT_NAME_REMOVED,
                place_of_name(new, "shortNames"),
                message,
            )
            .related(short_name, "it was here")
            .help("keep it in `shortNames`");
        }
    }
    let categories: HashSet<_> = listed_names(new, "categories")
        .iter()
        .map(Node::text)
        .collect();
    for category in listed_names(old, "categories") {
        if !categories.contains(category.text()) {
            let message = format!("{} lost the category {}", old.kind, code(category.text()));
            out.add(&CATEGORY_REMOVED, place_of_name(new, "categories"), message)
                .related(category, "it was here")
                .help("keep it in `categories`");
        }
    }
}

fn check_name(old: &Crd<'_>, new: &Crd<'_>, key: &str, noun: &str, out: &mut Findings) {
    let before = defaulted_name(old, key);
    let now = defaulted_name(new, key);
    if before != now {
        let message = format!(
            "the {noun} of {} changed from {} to {}",
            code(old.name),
            code(&before),
            code(now)
        );
        out.add(&NAME_CHANGED, place_of_name(new, key), message)
            .related(place_of_name(old, key), format!("the old {noun}"))
            .help(format!("keep {}", code(before)));
    }
}
