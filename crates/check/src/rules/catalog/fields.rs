//! What an `olm.package` and an `olm.channel` blob must have.

use std::collections::HashMap;

use super::references::CATALOG_DUPLICATE;
use super::{BLOBS, place_in};
use crate::bundle::Range;
use crate::catalog::decode::{field, items};
use crate::finding::{At, Doubt, Findings, declare_rules};
use crdvet_base::names;
use crdvet_base::wording::{closest, code};
use crdvet_yaml::Node;

declare_rules! {
    /// A blob lacks a field that opm requires, or leaves it empty.
    ///
    /// A package needs `name` and `defaultChannel`. A channel needs `package`, `name` and an entry. A
    /// bundle needs `package`, `name`, a `value` in each property, and an `image` unless it carries its
    /// objects. A deprecation needs `package`, and in each entry a `reference` and a `message`.
    CATALOG_MISSING_FIELD = Error "catalog-missing-field" in Other(BLOBS),
    bad "schema: olm.package\nname: lamp\ndefaultChannel: ''",
    good "schema: olm.package\nname: lamp\ndefaultChannel: stable";

    /// A package's name is not a DNS label.
    ///
    /// It may have up to 63 lower-case letters, digits and hyphens, and no dots.
    CATALOG_PACKAGE_NAME = Error "catalog-package-name" in Other(BLOBS),
    bad "schema: olm.package\nname: Lamp",
    good "schema: olm.package\nname: lamp";

    /// A channel entry's `skipRange` does not parse.
    ///
    /// Ranges are those of `blang/semver`: whole versions with no `v`, joined by spaces or `||`.
    CATALOG_SKIP_RANGE = Error "catalog-skip-range" in Other(BLOBS),
    bad "schema: olm.channel\nname: fast\nentries:\n- {name: lamp.v1.2.0, skipRange: '>=1.0 <1.2'}",
    good "schema: olm.channel\nname: fast\nentries:\n- {name: lamp.v1.2.0, skipRange: '>=1.0.0 <1.2.0'}";
}

/// Returns the value under a key, or reports that it is missing or empty. `owner` is what the
/// message calls the object.
pub fn require<'a>(
    object: &'a Node,
    owner: &str,
    key: &str,
    help: &str,
    out: &mut Findings,
) -> Option<&'a Node> {
    let value = field(object, key);
    if let Some(value) = value
        && !is_empty(value)
    {
        return Some(value);
    }
    if value.is_none()
        && let Some(similar) = object
            .entries()
            .iter()
            .find(|entry| closest(&entry.key, [key]).is_some())
        && !similar.key.eq_ignore_ascii_case(key)
    {
        let message = format!("{owner} has {} in place of `{key}`", code(&similar.key));
        out.add(&CATALOG_MISSING_FIELD, At::key(&similar.value), message)
            .help(format!("write `{key}`"));
        out.doubt(&similar.value, Doubt::Missing);
        return None;
    }
    let message = format!("{owner} has no `{key}`");
    out.add(&CATALOG_MISSING_FIELD, place_in(object, key), message)
        .help(help);
    None
}

fn is_empty(value: &Node) -> bool {
    value.as_str() == Some("") || value.as_list().is_some_and(|items| items.is_empty())
}

pub fn require_package(root: &Node, owner: &str, out: &mut Findings) {
    require(
        root,
        owner,
        "package",
        "add `package`, with the `name` of its `olm.package` blob",
        out,
    );
}

pub fn check_package(root: &Node, out: &mut Findings) {
    require(
        root,
        "the package",
        "defaultChannel",
        "add `defaultChannel`, with the name of a channel",
        out,
    );
    if let Some(name) = require(root, "the package", "name", "add `name`", out)
        && let Err(why) = names::dns_label(name.text())
    {
        out.add(
            &CATALOG_PACKAGE_NAME,
            name,
            format!("the package name {} is not valid: {why}", code(name.text())),
        )
        .help("write a name like `my-operator`, here and in the package's other blobs");
    }
}

pub fn check_channel(root: &Node, out: &mut Findings) {
    require_package(root, "the channel", out);
    require(
        root,
        "the channel",
        "name",
        "add a `name`, such as `stable`",
        out,
    );
    require(
        root,
        "the channel",
        "entries",
        "list a bundle under `entries`, or remove the channel",
        out,
    );
    let mut seen = HashMap::new();
    for entry in items(root, "entries") {
        if let Some(name) = require(
            entry,
            "the entry",
            "name",
            "add `name`, with the name of a bundle",
            out,
        ) && let Some(earlier) = name.as_str().and_then(|text| seen.insert(text, name))
        {
            out.add(
                &CATALOG_DUPLICATE,
                name,
                format!("the channel lists {} twice", code(name.text())),
            )
            .related(earlier, "first listed here")
            .help("remove one entry; use `skips` to upgrade from more than one bundle");
        }
        for skipped in items(entry, "skips")
            .iter()
            .filter(|name| name.text().is_empty())
        {
            out.add(
                &CATALOG_MISSING_FIELD,
                skipped,
                "an item of `skips` is empty",
            )
            .help("write the name of a bundle, or remove the item");
        }
        if let Some(range) = field(entry, "skipRange").filter(|range| !range.text().is_empty()) {
            check_skip_range(range, out);
        }
    }
}

fn check_skip_range(node: &Node, out: &mut Findings) {
    let (rule, verdict, remark) = match Range::parse(node.text()) {
        Err(remark) if has_only_empty_alternatives(node.text()) => (
            &super::advice::SKIP_RANGE_MEANING,
            "has an empty alternative".to_owned(),
            Some(remark),
        ),
        Err(remark) => (
            &CATALOG_SKIP_RANGE,
            "does not parse".to_owned(),
            Some(remark),
        ),
        Ok(range) => (
            &super::advice::SKIP_RANGE_MEANING,
            format!("means {}", code(&range)),
            range.surprise,
        ),
    };
    if let Some(remark) = remark {
        out.add(
            rule,
            At::inside(node, remark.span),
            format!("`skipRange` {verdict}: {}", remark.why),
        )
        .help(remark.help);
    }
}

/// Whether the range's only fault is a doubled `||`, which opm accepts.
fn has_only_empty_alternatives(range: &str) -> bool {
    let mut words: Vec<_> = range.split(' ').filter(|word| !word.is_empty()).collect();
    words.dedup_by(|word, before| *word == "||" && *before == "||");
    Range::parse(&words.join(" ")).is_ok()
}
