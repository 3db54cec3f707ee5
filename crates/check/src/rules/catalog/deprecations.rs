//! `olm.deprecations` blobs, and what they leave users to install.

use std::collections::{HashMap, HashSet};

use super::fields::{require, require_package};
use super::references::CATALOG_DUPLICATE;
use super::{BLOBS, PackageSubject};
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
            (CHANNEL | BUNDLE, _) => {
                require(reference, "the reference", "name", "add `name`", out);
            }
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

pub fn check(subject: &PackageSubject<'_>, out: &mut Findings) {
    let package = subject.package;
    let has_all_blobs = !package.is_partial && !package.declarations.is_empty();
    let is_package_deprecated = package.deprecated().contains(&(PACKAGE, ""));
    let channels: HashSet<_> = package
        .channels
        .iter()
        .map(|channel| &*channel.name)
        .collect();
    let channel_by_head = heads_of_supported_channels(subject);

    for blob in &package.deprecations {
        for (position, reference) in blob.references.iter().enumerate() {
            let name = reference.name.as_str();
            if name.is_empty() {
                continue;
            }
            let (rule, message, help) = match reference.schema.as_str() {
                CHANNEL if has_all_blobs && !channels.contains(name) => {
                    let meant =
                        closest(name, package.channels.iter().map(|channel| &*channel.name));
                    let message = format!(
                        "the package {} has no channel {}",
                        code(&package.name),
                        code(name)
                    );
                    (
                        &CATALOG_DEPRECATION,
                        message,
                        suggest_or(name, meant, "remove the entry"),
                    )
                }
                BUNDLE if has_all_blobs && package.bundle(name).is_none() => {
                    let message = format!(
                        "the package {} has no bundle {}",
                        code(&package.name),
                        code(name)
                    );
                    (&CATALOG_DEPRECATION, message, "remove the entry".into())
                }
                CHANNEL if !is_package_deprecated && name == package.default_channel() => {
                    let message = format!("the default channel, {}, is deprecated", code(name));
                    let help = "set `defaultChannel` to a channel that is not, or deprecate the whole package";
                    (&DEPRECATED_DEFAULT, message, help.into())
                }
                BUNDLE => {
                    let Some(channel) = channel_by_head.get(name) else {
                        continue;
                    };
                    let message = format!(
                        "{}, the head of {}, is deprecated",
                        code(name),
                        code(channel)
                    );
                    let help = "add a bundle that replaces it, or deprecate the channel too";
                    (&DEPRECATED_DEFAULT, message, help.into())
                }
                _ => continue,
            };
            let at = subject.at(
                &blob.location,
                &format!("entries/{position}/reference/name"),
            );
            out.add(rule, at, message).help(help);
        }
    }
}

/// Returns the name of each channel that is not deprecated, by the name of its head.
fn heads_of_supported_channels<'a>(subject: &PackageSubject<'a>) -> HashMap<&'a str, &'a str> {
    let deprecated = subject.package.deprecated();
    let mut channel_by_head = HashMap::new();
    if deprecated.contains(&(PACKAGE, "")) {
        return channel_by_head;
    }
    for graph in subject.graphs {
        let channel = graph.channel.name.as_str();
        if !deprecated.contains(&(CHANNEL, channel))
            && let Some(head) = graph.valid_head()
        {
            channel_by_head.insert(graph.name(head), channel);
        }
    }
    channel_by_head
}
