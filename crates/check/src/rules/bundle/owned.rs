//! Compares the CRDs that the CSV says it owns with those that the bundle holds.
//!
//! `operator-sdk` does that in `validateOwnedCRDs`.

use std::collections::{HashMap, HashSet};

use super::{CSV, FILES, Subject, layout, place};
use crate::bundle::Csv;
use crate::bundle::fields::{at, text};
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

/// The kinds whose entry under `owned` was reported as wrong or missing. An example of such a kind
/// cannot match its entry, and that is no second mistake. Letter case is ignored, since it may be
/// what is wrong.
#[derive(Default)]
pub struct MisdeclaredKinds(HashSet<String>);

impl MisdeclaredKinds {
    fn insert(&mut self, kind: &str) {
        self.0.insert(kind.to_lowercase());
    }

    pub fn contains(&self, kind: &str) -> bool {
        self.0.contains(&kind.to_lowercase())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// An entry of `spec.customresourcedefinitions.owned`.
struct OwnedEntry<'b> {
    node: &'b Node,
    name: &'b str,
    version: &'b str,
    kind: &'b str,
}

impl<'b> OwnedEntry<'b> {
    fn read(node: &'b Node) -> Self {
        Self {
            node,
            name: text(node, "name"),
            version: text(node, "version"),
            kind: text(node, "kind"),
        }
    }
}

/// The bundle's CRDs, by each of the names with which an entry can refer to one.
///
/// A CRD whose own names are wrong is left out. It has been reported, and what it was meant to be
/// is unknown.
#[derive(Default)]
struct CrdLookup<'a> {
    all: Vec<&'a Crd<'a>>,
    by_name: HashMap<&'a str, &'a Crd<'a>>,
    by_kind: HashMap<&'a str, &'a Crd<'a>>,
    by_name_and_version: HashMap<(&'a str, &'a str), (&'a Crd<'a>, &'a Version<'a>)>,
    /// Whether the bundle has, or seems meant to have, a CRD that is not in `all`.
    is_incomplete: bool,
}

impl<'a> CrdLookup<'a> {
    fn new(subject: &'a Subject<'a>) -> Self {
        let mut lookup = Self::default();
        for bundled in &subject.crds {
            let crd = &bundled.model;
            if !has_consistent_names(crd) {
                lookup.is_incomplete = true;
                continue;
            }
            lookup.all.push(crd);
            lookup.by_name.insert(crd.name, crd);
            lookup.by_kind.insert(crd.kind, crd);
            for version in &crd.versions {
                lookup
                    .by_name_and_version
                    .insert((crd.name, version.name), (crd, version));
            }
        }
        let has_unreadable_crd = subject.bundle.crds().count() > subject.crds.len();
        let words = ["customresourcedefinition", "apiextensions"];
        if has_unreadable_crd || layout::unusable_manifest_mentions(subject.bundle, &words) {
            lookup.is_incomplete = true;
        }
        lookup
    }

    /// Returns the CRD that has the entry's name. Of two with that name, one with the entry's
    /// version wins.
    fn named_by(&self, entry: &OwnedEntry<'a>) -> Option<&'a Crd<'a>> {
        if let Some(&(crd, _)) = self.by_name_and_version.get(&(entry.name, entry.version)) {
            return Some(crd);
        }
        self.by_name.get(entry.name).copied()
    }

    /// Returns the CRD that has the entry's name, or else the one that has its kind.
    fn meant_by(&self, entry: &OwnedEntry<'a>) -> Option<&'a Crd<'a>> {
        self.named_by(entry)
            .or(self.by_kind.get(entry.kind).copied())
    }

    /// Returns the version of a CRD that the entry names.
    fn version_of(&self, entry: &OwnedEntry<'a>) -> Option<&'a Version<'a>> {
        let (_, version) = self.by_name_and_version.get(&(entry.name, entry.version))?;
        Some(version)
    }
}

fn has_consistent_names(crd: &Crd<'_>) -> bool {
    crd.name == format!("{}.{}", crd.plural, crd.group)
        && !crd.kind.is_empty()
        && !crd.versions.is_empty()
        && crd.versions.iter().all(|version| !version.name.is_empty())
}

/// Runs the rules, and returns the kinds that they found misdeclared. Returns `None` if the CSV is
/// too broken to tell what it owns.
pub fn check(subject: &Subject<'_>, csv: Csv<'_>, out: &mut Findings) -> Option<MisdeclaredKinds> {
    let crds = CrdLookup::new(subject);
    check_duplicate_crds(&crds.all, out);

    let spec = at(csv.root, "spec").filter(|spec| spec.as_map().is_some())?;
    if let Some(definitions) = at(spec, "customresourcedefinitions")
        && out.doubts_within(definitions)
    {
        return None;
    }

    let entries: Vec<_> = csv.owned_crds().iter().map(OwnedEntry::read).collect();
    let mut misdeclared = MisdeclaredKinds::default();
    check_entries(&entries, &crds, &mut misdeclared, out);
    check_awaited_versions_are_served(&entries, &crds, out);
    check_required_names(csv, out);
    check_crds_are_owned(spec, &entries, &crds, &mut misdeclared, out);
    Some(misdeclared)
}

/// Reports each CRD that defines a group, kind and version that an earlier one defines too.
fn check_duplicate_crds(crds: &[&Crd<'_>], out: &mut Findings) {
    let mut first_positions = HashMap::new();
    for (position, crd) in crds.iter().enumerate() {
        let mut earliest = position;
        for version in &crd.versions {
            let first = first_positions
                .entry((crd.group, crd.kind, version.name))
                .or_insert(position);
            earliest = earliest.min(*first);
        }
        if earliest < position
            && let Some(first) = crds.get(earliest)
        {
            let message = format!("the bundle defines {} twice", code(crd.kind));
            out.add(&DUPLICATE_CRD, name_place(crd), message)
                .related(name_place(first), "also here")
                .help("remove one of the files");
        }
    }
}

fn name_place(crd: &Crd<'_>) -> At {
    At::path(crd.root, &["metadata", "name"])
}

/// Checks that each entry is listed once, and matches a CRD of the bundle.
fn check_entries<'a>(
    entries: &[OwnedEntry<'a>],
    crds: &CrdLookup<'a>,
    misdeclared: &mut MisdeclaredKinds,
    out: &mut Findings,
) {
    let mut seen = HashMap::new();
    for entry in entries {
        let mark = out.mark();
        if let Some(earlier) = seen.insert((entry.name, entry.version, entry.kind), entry.node) {
            let message = format!(
                "version {} of {} is listed twice",
                code(entry.version),
                code(entry.name)
            );
            out.add(&OWNED_CRD, place(entry.node, "name"), message)
                .related(place(earlier, "name"), "also here")
                .help("remove one of the entries");
        } else if let Some(crd) = crds.named_by(entry) {
            check_entry_kind(entry, crd, out);
            check_entry_version(entry, crd, crds.version_of(entry), out);
        } else if !crds.is_incomplete {
            report_no_such_crd(entry, crds, out);
        }

        if out.mark() > mark {
            misdeclared.insert(entry.kind);
            if let Some(crd) = crds.meant_by(entry) {
                misdeclared.insert(crd.kind);
            }
        }
    }
}

fn report_no_such_crd<'a>(entry: &OwnedEntry<'a>, crds: &CrdLookup<'a>, out: &mut Findings) {
    let meant_name = match crds.meant_by(entry) {
        Some(crd) => Some(crd.name),
        None => closest(entry.name, crds.all.iter().map(|crd| crd.name)),
    };
    let message = format!(
        "the CSV owns {}, but the bundle has no such CRD",
        code(entry.name)
    );
    let help = suggest_or(
        entry.name,
        meant_name,
        "add the CRD to `manifests/`, or move the entry to `required`",
    );
    out.add(&OWNED_CRD, place(entry.node, "name"), message)
        .help(help);
}

fn check_entry_kind(entry: &OwnedEntry<'_>, crd: &Crd<'_>, out: &mut Findings) {
    if entry.kind == crd.kind {
        return;
    }
    let message = format!("the kind of {} is not {}", code(crd.name), code(entry.kind));
    out.add(&OWNED_CRD, place(entry.node, "kind"), message)
        .related(
            At::path(crd.root, &["spec", "names", "kind"]),
            "the CRD's kind",
        )
        .help(format!("write {}", code(crd.kind)));
}

/// Checks that `opm` finds the entry's version in the CRD. `version` is the one with that name, if
/// any.
fn check_entry_version(
    entry: &OwnedEntry<'_>,
    crd: &Crd<'_>,
    version: Option<&Version<'_>>,
    out: &mut Findings,
) {
    let Some(version) = version else {
        let message = format!("{} has no version {}", code(crd.name), code(entry.version));
        let names = crd.versions.iter().map(|version| version.name);
        out.add(&OWNED_CRD, place(entry.node, "version"), message)
            .related(
                At::path(crd.root, &["spec", "versions"]),
                "the CRD's versions",
            )
            .help(format!("write {}", one_of(names)));
        return;
    };
    if let Some(miscased) = version
        .node
        .entries()
        .iter()
        .find(|field| is_miscased_name(field))
    {
        let message = format!(
            "`opm` finds no version {} in {}",
            code(entry.version),
            code(crd.name)
        );
        out.add(&OWNED_CRD, place(entry.node, "version"), message)
            .related(At::key(&miscased.value), "it does not read this key")
            .help("write the key as `name` in the CRD");
    }
}

/// Whether a field of a CRD's version is `name` in another letter case, and null.
fn is_miscased_name(field: &Entry) -> bool {
    field.key != "name" && field.key.eq_ignore_ascii_case("name") && field.value.is_null()
}

/// Checks the last entry for each CRD, since OLM waits until the version of that one is served.
fn check_awaited_versions_are_served<'a>(
    entries: &[OwnedEntry<'a>],
    crds: &CrdLookup<'a>,
    out: &mut Findings,
) {
    let mut seen_names = HashSet::new();
    for entry in entries.iter().rev() {
        if !seen_names.insert(entry.name) {
            continue;
        }
        if let Some(version) = crds.version_of(entry)
            && !version.served
        {
            let message = format!(
                "OLM waits for version {} of {}, which is not served",
                code(entry.version),
                code(entry.name)
            );
            out.add(&OWNED_CRD, place(entry.node, "version"), message)
                .related(At::field(version.node, "served"), "the CRD's version")
                .help("serve that version, or remove the entry and list one that is served");
        }
    }
}

fn check_required_names(csv: Csv<'_>, out: &mut Findings) {
    for entry in csv.required_crds() {
        let name = text(entry, "name");
        if !name.contains('.') {
            let message = format!(
                "{} is no CRD's name, so `opm` rejects the bundle",
                code(name)
            );
            out.add(&OWNED_CRD, place(entry, "name"), message)
                .help("write the plural and the group, as in `gadgets.example.com`");
        }
    }
}

/// Reports each kind of the bundle's CRDs that no entry names, or seems meant to name.
fn check_crds_are_owned<'a>(
    csv_spec: &Node,
    entries: &[OwnedEntry<'a>],
    crds: &CrdLookup<'a>,
    misdeclared: &mut MisdeclaredKinds,
    out: &mut Findings,
) {
    let mut seen_kinds: HashSet<_> = entries
        .iter()
        .filter_map(|entry| crds.meant_by(entry))
        .map(|crd| (crd.group, crd.kind))
        .collect();
    for crd in &crds.all {
        if !seen_kinds.insert((crd.group, crd.kind)) {
            continue;
        }
        let storage_version = crd.versions.iter().find(|version| version.storage);
        let version = storage_version.map_or("v1", |version| version.name);
        let entry = format!(
            "{{name: {}, version: {version}, kind: {}}}",
            crd.name, crd.kind
        );
        let help = format!("add `{entry}` to `customresourcedefinitions.owned`, or remove the CRD");
        let message = format!("the CSV does not own {}", code(crd.name));
        out.add(&CRD_NOT_OWNED, name_place(crd), message)
            .related(
                place(csv_spec, "customresourcedefinitions.owned"),
                "it is not listed here",
            )
            .help(help);
        misdeclared.insert(crd.kind);
    }
}
