//! How reports name what was skipped.

use std::collections::{BTreeMap, BTreeSet};

use crate::finding::{Skip, Skipped};
use crdvet_base::wording::count;

pub struct Words {
    /// In JSON.
    pub key: &'static str,
    /// In the summary: a noun, and what follows it.
    noun: (&'static str, &'static str),
    pub reason: &'static str,
}

pub fn words(why: Skip) -> Words {
    let (key, noun, reason) = match why {
        Skip::Fragment => (
            "fragments",
            ("fragment", ""),
            "it is a patch, or only a part of a CRD",
        ),
        Skip::Template => (
            "templates",
            ("template", ""),
            "it is not YAML until it is rendered",
        ),
        Skip::Fixture => ("fixtures", ("test fixture", ""), "it is a test fixture"),
        Skip::NoCrd => (
            "withoutCrd",
            ("resource", " with no known CRD"),
            "no CRD is known for its kind",
        ),
        Skip::BrokenCrd => (
            "withBrokenCrd",
            ("resource", " with a broken CRD"),
            "its CRD has errors",
        ),
        Skip::OtherKind => (
            "otherKinds",
            ("other object", ""),
            "it is not of a kind that this run checks",
        ),
        Skip::Unparsed => ("unparsed", ("unparsable document", ""), "it does not parse"),
        Skip::Catalog => (
            "catalogFiles",
            ("catalog file", ""),
            "`crdvet catalog validate` checks it",
        ),
        Skip::OtherFile => (
            "otherFiles",
            ("other file", ""),
            "it holds nothing that this run checks",
        ),
        Skip::Excluded => ("excluded", ("excluded path", ""), "it is excluded"),
        Skip::Encrypted => (
            "encrypted",
            ("encrypted object", ""),
            "sops encrypted its `apiVersion` or `kind`",
        ),
        Skip::NotFollowed => (
            "notFollowed",
            ("unfollowed link", ""),
            "it is a link to a folder or to nothing, or is no regular file",
        ),
    };
    Words { key, noun, reason }
}

pub fn totals(skipped: &[Skipped]) -> BTreeMap<Skip, usize> {
    let mut totals = BTreeMap::new();
    skipped
        .iter()
        .for_each(|skipped| *totals.entry(skipped.why).or_default() += 1);
    totals
}

/// As in `Certificate.cert-manager.io`.
pub fn kinds_without_crd(skipped: &[Skipped]) -> BTreeSet<String> {
    let unknown = skipped.iter().filter(|skipped| skipped.why == Skip::NoCrd);
    unknown
        .map(|it| {
            format!(
                "{}.{}",
                it.kind,
                it.api_version.split('/').next().unwrap_or_default()
            )
        })
        .collect()
}

/// "2 fragments".
pub fn describe(why: Skip, number: usize) -> String {
    let (noun, detail) = words(why).noun;
    count(number, noun) + detail
}

/// "a.yaml:3: Service `web`: it is …".
pub fn line(
    Skipped {
        why,
        file,
        line,
        kind,
        name,
        ..
    }: &Skipped,
) -> String {
    let line = line.map(|line| format!(":{line}")).unwrap_or_default();
    let object = match (&**kind, &**name) {
        ("", _) => String::new(),
        (kind, "") => format!("{kind}: "),
        (kind, name) => format!("{kind} `{name}`: "),
    };
    format!("{file}{line}: {object}{}", words(*why).reason)
}
