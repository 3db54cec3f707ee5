//! The CRDs that the CSV says it owns, against those that the bundle holds.

use std::collections::{HashMap, HashSet};

use super::{CSV, FILES, Subject, layout, place};
use crate::bundle::Csv;
use crate::bundle::fields::{at, items, text};
use crate::finding::{At, Findings, declare_rules};
use crdvet_base::wording::{closest, code, one_of, suggest_or};
use crdvet_kube::crd::{Crd, Version};
use crdvet_yaml::{Entry, Node};

declare_rules! {
    /// The CSV owns a CRD, or a version or kind of one, that the bundle does not hold, or lists it twice.
    ///
    /// Of several entries for one CRD, OLM waits until the version of the last is served. A required CRD's
    /// name has the form `plural.group`.
    OWNED_CRD = Error "owned-crd" in Other(CSV),
    bad "spec:\n  customresourcedefinitions:\n    owned:\n    - {name: widgets.example.com, version: v2, kind: Widget}",
    good "spec:\n  customresourcedefinitions:\n    owned:\n    - {name: widgets.example.com, version: v1, kind: Widget}";

    /// The bundle holds a CRD that the CSV does not own.
    ///
    /// To list one of its versions is enough.
    CRD_NOT_OWNED = Error "crd-not-owned" in Other(CSV),
    bad "spec:\n  customresourcedefinitions:\n    owned: []",
    good "spec:\n  customresourcedefinitions:\n    owned:\n    - {name: widgets.example.com, version: v1, kind: Widget}";

    /// Two CRDs of a bundle define the same kind and version.
    DUPLICATE_CRD = Error "duplicate-crd" in Other(FILES),
    bad "manifests/widgets.old.yaml:\n  apiVersion: apiextensions.k8s.io/v1\n  kind: CustomResourceDefinition\n  metadata: {name: widgets.example.com}\n  spec:\n    group: example.com\n    names: {kind: Widget, plural: widgets}\n    scope: Namespaced\n    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]",
    good "manifests/widgets.old.yaml: null";
}

/// The kinds, in lower case, whose entries are wrong or missing, so that their examples are no second mistake.
pub type Unsettled = HashSet<String>;

/// Returns None if nothing can be said of what the CSV owns.
pub fn check(subject: &Subject<'_>, csv: Csv<'_>, out: &mut Findings) -> Option<Unsettled> {
    // A CRD whose own names are wrong has been reported, and what it was meant to be is unknown.
    let (sound, unsound): (Vec<_>, Vec<_>) = subject
        .crds
        .iter()
        .map(|crd| &crd.model)
        .partition(|crd| has_identity(crd));
    let has_unread = layout::has_unusable(
        subject.bundle,
        ["customresourcedefinition", "apiextensions"],
    );
    let has_unknown =
        has_unread || !unsound.is_empty() || subject.bundle.crds().count() > subject.crds.len();
    check_duplicates(&sound, out);
    let spec = at(csv.root, "spec").filter(|spec| spec.as_map().is_some())?;
    if at(spec, "customresourcedefinitions").is_some_and(|described| out.doubts_within(described)) {
        return None;
    }
    let by_name: HashMap<_, _> = sound.iter().map(|crd| (crd.name, *crd)).collect();
    let by_version: HashMap<_, _> = sound
        .iter()
        .flat_map(|crd| {
            crd.versions
                .iter()
                .map(move |it| ((crd.name, it.name), (*crd, it)))
        })
        .collect();
    let by_kind: HashMap<_, _> = sound.iter().map(|crd| (crd.kind, *crd)).collect();
    let (mut unsettled, mut claimed, mut seen) = (Unsettled::new(), HashSet::new(), HashMap::new());
    for entry in csv.owned_crds() {
        let [name, version, kind] = ["name", "version", "kind"].map(|key| text(entry, key));
        let mark = out.mark();
        let exact = by_version.get(&(name, version));
        let crd = exact.map(|(crd, _)| crd).or(by_name.get(name));
        let meant = crd.or(by_kind.get(kind));
        match (seen.insert((name, version, kind), entry), crd) {
            (Some(earlier), _) => {
                out.add(
                    &OWNED_CRD,
                    place(entry, "name"),
                    format!(
                        "version {} of {} is listed twice",
                        code(version),
                        code(name)
                    ),
                )
                .related(place(earlier, "name"), "also here")
                .help("remove one of the entries");
            }
            (None, Some(crd)) => check_entry(entry, crd, exact.map(|(_, it)| it.node), out),
            (None, None) if has_unknown => {}
            (None, None) => {
                let near = meant
                    .map(|crd| crd.name)
                    .or_else(|| closest(name, sound.iter().map(|crd| crd.name)));

                out.add(
                    &OWNED_CRD,
                    place(entry, "name"),
                    format!(
                        "the CSV owns {}, but the bundle has no such CRD",
                        code(name)
                    ),
                )
                .help(suggest_or(
                    name,
                    near,
                    "add the CRD to `manifests/`, or move the entry to `required`",
                ));
            }
        }
        claimed.extend(meant.map(|crd| (crd.group, crd.kind)));
        if out.mark() > mark {
            unsettled.extend(
                [kind]
                    .into_iter()
                    .chain(meant.map(|crd| crd.kind))
                    .map(str::to_lowercase),
            );
        }
    }
    check_served(csv, &by_version, out);
    for crd in sound
        .iter()
        .filter(|crd| claimed.insert((crd.group, crd.kind)))
    {
        let version = crd
            .versions
            .iter()
            .find(|version| version.storage)
            .map_or("v1", |version| version.name);
        let entry = format!(
            "{{name: {}, version: {version}, kind: {}}}",
            crd.name, crd.kind
        );
        let message = format!("the CSV does not own {}", code(crd.name));
        out.add(
            &CRD_NOT_OWNED,
            At::path(crd.root, &["metadata", "name"]),
            message,
        )
        .related(
            place(spec, "customresourcedefinitions.owned"),
            "it is not listed here",
        )
        .help(format!(
            "add `{entry}` to `customresourcedefinitions.owned`, or remove the CRD"
        ));
        unsettled.insert(crd.kind.to_lowercase());
    }
    Some(unsettled)
}

fn check_served(
    csv: Csv<'_>,
    crds: &HashMap<(&str, &str), (&Crd<'_>, &Version<'_>)>,
    out: &mut Findings,
) {
    let mut seen = HashSet::new();
    for entry in csv
        .owned_crds()
        .iter()
        .rev()
        .filter(|entry| seen.insert(text(entry, "name")))
    {
        let [name, version] = ["name", "version"].map(|key| text(entry, key));
        let defined = crds.get(&(name, version)).map(|(_, defined)| defined);
        if let Some(defined) = defined.filter(|defined| !defined.served) {
            let message = format!(
                "OLM waits for version {} of {}, which is not served",
                code(version),
                code(name)
            );
            out.add(&OWNED_CRD, place(entry, "version"), message)
                .related(At::field(defined.node, "served"), "the CRD's version")
                .help("serve that version, or remove the entry and list one that is served");
        }
    }
    for entry in items(csv.root, "spec.customresourcedefinitions.required") {
        if !text(entry, "name").contains('.') {
            let message = format!(
                "{} is no CRD's name, so `opm` rejects the bundle",
                code(text(entry, "name"))
            );
            out.add(&OWNED_CRD, place(entry, "name"), message)
                .help("write the plural and the group, as in `gadgets.example.com`");
        }
    }
}

fn has_identity(crd: &Crd<'_>) -> bool {
    crd.name == format!("{}.{}", crd.plural, crd.group)
        && !crd.kind.is_empty()
        && !crd.versions.is_empty()
        && crd.versions.iter().all(|version| !version.name.is_empty())
}

fn check_entry(entry: &Node, crd: &Crd<'_>, defined: Option<&Node>, out: &mut Findings) {
    let (version, kind) = (text(entry, "version"), text(entry, "kind"));
    if kind != crd.kind {
        out.add(
            &OWNED_CRD,
            place(entry, "kind"),
            format!("the kind of {} is not {}", code(crd.name), code(kind)),
        )
        .related(
            At::path(crd.root, &["spec", "names", "kind"]),
            "the CRD's kind",
        )
        .help(format!("write {}", code(crd.kind)));
    }
    let is_miscased =
        |it: &&Entry| it.key != "name" && it.key.eq_ignore_ascii_case("name") && it.value.is_null();
    if let Some(name) = defined.and_then(|version| version.entries().iter().find(is_miscased)) {
        let message = format!(
            "`opm` finds no version {} in {}",
            code(version),
            code(crd.name)
        );
        out.add(&OWNED_CRD, place(entry, "version"), message)
            .related(At::key(&name.value), "it does not read this key")
            .help("write the key as `name` in the CRD");
    }
    if defined.is_none() {
        out.add(
            &OWNED_CRD,
            place(entry, "version"),
            format!("{} has no version {}", code(crd.name), code(version)),
        )
        .related(
            At::path(crd.root, &["spec", "versions"]),
            "the CRD's versions",
        )
        .help(format!(
            "write {}",
            one_of(crd.versions.iter().map(|version| version.name))
        ));
    }
}

fn check_duplicates(crds: &[&Crd<'_>], out: &mut Findings) {
    let mut defined = HashMap::new();
    for (index, crd) in crds.iter().enumerate() {
        let firsts = crd.versions.iter().map(|it| {
            *defined
                .entry((crd.group, crd.kind, it.name))
                .or_insert(index)
        });
        if let Some(first) = firsts
            .min()
            .filter(|&first| first < index)
            .and_then(|first| crds.get(first))
        {
            let name = |crd: &Crd<'_>| At::path(crd.root, &["metadata", "name"]);
            out.add(
                &DUPLICATE_CRD,
                name(crd),
                format!("the bundle defines {} twice", code(crd.kind)),
            )
            .related(name(first), "also here")
            .help("remove one of the files");
        }
    }
}
