//! `olm.deprecations` blobs, and what they leave users to install.

use std::collections::{HashMap, HashSet};

use super::fields::{require, require_package};
use super::references::CATALOG_DUPLICATE;
use super::{BLOBS, Subject};
use crate::catalog::decode::{field, items, text};
use crate::catalog::{BUNDLE, CHANNEL, PACKAGE};
use crate::finding::{Findings, declare_rules};
use crdvet_base::wording::{closest, code, suggest_or};
use crdvet_yaml::Node;

declare_rules! {
    /// A deprecation refers to something that the package does not have.
    ///
    /// A reference has the schema `olm.package` and no name, or `olm.channel` or `olm.bundle` and the
    /// name of one.
    CATALOG_DEPRECATION = Error "catalog-deprecation" in Other(BLOBS),
    bad "schema: olm.deprecations\nentries:\n- {reference: {schema: olm.bundle, name: lamp.v0.9.0}, message: Upgrade.}",
    good "schema: olm.deprecations\nentries:\n- {reference: {schema: olm.bundle, name: lamp.v1.0.0}, message: Upgrade.}";

    /// A package's default channel, or the head of a channel, is deprecated.
    ///
    /// Each new subscription starts out deprecated, with nothing to upgrade to. A deprecated package, and
    /// the head of a deprecated channel, are not reported.
    DEPRECATED_DEFAULT = Warning "deprecated-default" in Other(BLOBS),
    bad "schema: olm.deprecations\nentries:\n- {reference: {schema: olm.bundle, name: lamp.v1.2.0}, message: Upgrade.}",
    good "schema: olm.deprecations\nentries:\n- {reference: {schema: olm.bundle, name: lamp.v1.1.0}, message: Upgrade.}";
}

pub fn check_blob(root: &Node, out: &mut Findings) {
    const SCHEMAS: &str = "write `schema: olm.package`, `olm.channel` or `olm.bundle`";
    require_package(root, "the deprecation", out);
    let mut seen = HashMap::new();
    for entry in items(root, "entries") {
        require(
            entry,
            "the entry",
            "message",
            "add a `message` that tells users what to move to",
            out,
        );
        let reference = require(
            entry,
            "the entry",
            "reference",
            "add a `reference` with a `schema`",
            out,
        );
        let Some(reference) = reference else { continue };
        let Some(schema) = require(reference, "the reference", "schema", SCHEMAS, out) else {
            continue;
        };
        match (
            schema.text(),
            field(reference, "name").filter(|name| !name.text().is_empty()),
        ) {
            (PACKAGE, None) => {}
            (PACKAGE, Some(name)) => {
                out.add(
                    &CATALOG_DEPRECATION,
                    name,
                    "a reference to the package cannot have a `name`",
                )
                .help("remove `name`; the blob's `package` says which is meant");
            }
            (CHANNEL | BUNDLE, _) => drop(require(
                reference,
                "the reference",
                "name",
                "add `name`",
                out,
            )),
            (other, _) => {
                out.add(
                    &CATALOG_DEPRECATION,
                    schema,
                    format!("{} cannot be deprecated", code(other)),
                )
                .help(SCHEMAS);
            }
        }
        if let Some(earlier) = seen.insert((schema.text(), text(reference, "name")), reference) {
            out.add(&CATALOG_DUPLICATE, reference, "this is deprecated twice")
                .related(earlier, "first deprecated here")
                .help("merge the two messages into one entry");
        }
    }
}

pub fn check(subject: &Subject<'_>, out: &mut Findings) {
    let package = subject.package;
    let deprecated = subject.package.deprecated();
    let is_whole = !package.is_partial && !package.declarations.is_empty();
    let is_retired = deprecated.contains(&(PACKAGE, ""));
    let channels: HashSet<_> = package
        .channels
        .iter()
        .map(|channel| &*channel.name)
        .collect();
    let live = subject
        .graphs
        .iter()
        .filter(|it| !is_retired && !deprecated.contains(&(CHANNEL, &it.channel.name)));
    let heads: HashMap<_, _> = live
        .filter_map(|it| Some((it.name(it.valid_head()?), &it.channel.name)))
        .collect();
    for blob in &package.deprecations {
        for (position, (schema, name)) in blob
            .references
            .iter()
            .enumerate()
            .filter(|(_, it)| !it.1.is_empty())
        {
            let at = || subject.at(&blob.home, &format!("entries/{position}/reference/name"));
            let mut report_unknown = |noun, near: Option<&str>| {
                let help = suggest_or(name, near, "remove the entry");
                let message = format!(
                    "the package {} has no {noun} {}",
                    code(&package.name),
                    code(name)
                );
                out.add(&CATALOG_DEPRECATION, at(), message).help(help);
            };
            match &**schema {
                CHANNEL if is_whole && !channels.contains(&**name) => {
                    report_unknown(
                        "channel",
                        closest(name, package.channels.iter().map(|it| &*it.name)),
                    );
                }
                BUNDLE if is_whole && package.bundle(name).is_none() => {
                    report_unknown("bundle", None)
                }
                CHANNEL if !is_retired && name == package.default_channel() => {
                    out.add(
                        &DEPRECATED_DEFAULT,
                        at(),
                        format!("the default channel, {}, is deprecated", code(name)),
                    )
                    .help("set `defaultChannel` to a channel that is not, or deprecate the whole package");
                }
                BUNDLE => {
                    let Some(channel) = heads.get(&**name) else {
                        continue;
                    };
                    let message = format!(
                        "{}, the head of {}, is deprecated",
                        code(name),
                        code(channel)
                    );
                    out.add(&DEPRECATED_DEFAULT, at(), message)
                        .help("add a bundle that replaces it, or deprecate the channel too");
                }
                _ => {}
            }
        }
    }
}
