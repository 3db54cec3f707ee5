//! Reduces a blob's tree to the little that the rules across blobs need.

use std::collections::HashSet;

use super::decode::{field, items, properties, text};
use super::{
    Api, BUNDLE, BlobLocation, BundleBlob, CHANNEL, Channel, DEPRECATIONS, Dependency,
    DeprecatedReference, Deprecations, EncodedManifest, Entry, OBJECT, PACKAGE, PackageBlob,
    SCHEMAS,
};
use crate::bundle::{INSTALL_MODES, Range, supports_mode};
use crdvet_base::semver::Version;
use crdvet_yaml::{ABSENT, Node, Text};

/// One document of a catalog. The text beside a blob is the name of its package.
pub enum Blob {
    Package(Text, PackageBlob),
    Channel(Text, Channel),
    Bundle(Text, BundleBlob),
    Deprecations(Text, Deprecations),
    /// The blob is too broken to be given to a package. It belongs to one of these, if it names
    /// any.
    Unreadable(Vec<Text>),
    /// The blob has a schema that is not OLM's.
    Other,
}

impl Blob {
    /// Reads a blob. `source` is the text that `root` was parsed from.
    pub fn read(root: &Node, source: &str, location: BlobLocation) -> Self {
        let schema = text(root, "schema");
        if !schema.is_empty() && !SCHEMAS.contains(&schema) {
            return Self::Other;
        }
        let name = text(root, "name");
        let package = if schema == PACKAGE {
            name
        } else {
            text(root, "package")
        };

        // A bundle names its package twice. If the two differ, either may be the mistake.
        let mut packages: Vec<Text> = Vec::new();
        if !package.is_empty() {
            packages.push(package.into());
        }
        if schema == BUNDLE
            && let Some(other) = package_in_property(root)
            && other != package
        {
            packages.push(other.into());
        }
        if package.is_empty() || packages.len() > 1 {
            return Self::Unreadable(packages);
        }

        match schema {
            PACKAGE => {
                let default_channel = text(root, "defaultChannel").into();
                Self::Package(
                    package.into(),
                    PackageBlob {
                        location,
                        default_channel,
                    },
                )
            }
            CHANNEL if !name.is_empty() => {
                Self::Channel(package.into(), read_channel(root, location))
            }
            BUNDLE if !name.is_empty() => {
                Self::Bundle(package.into(), read_bundle(root, source, location))
            }
            DEPRECATIONS => Self::Deprecations(package.into(), read_deprecations(root, location)),
            _ => Self::Unreadable(packages),
        }
    }

    pub fn package(&self) -> Option<&Text> {
        match self {
            Self::Package(name, _) | Self::Channel(name, _) | Self::Bundle(name, _) => Some(name),
            Self::Deprecations(name, _) => Some(name),
            Self::Unreadable(_) | Self::Other => None,
        }
    }
}

/// Returns the package that a bundle's `olm.package` property names.
fn package_in_property(bundle: &Node) -> Option<&str> {
    let value = properties(bundle, PACKAGE).find_map(|property| field(property, "value"))?;
    Some(text(value, "packageName")).filter(|name| !name.is_empty())
}

fn read_channel(root: &Node, location: BlobLocation) -> Channel {
    let nodes = items(root, "entries");
    let mut is_readable = !nodes.is_empty();
    let mut names = HashSet::new();
    let mut entries = Vec::new();
    for node in nodes {
        let name = text(node, "name");
        if name.is_empty() || !names.insert(name) || !has_readable_edges(node) {
            is_readable = false;
        }
        entries.push(Entry {
            name: name.into(),
            replaces: text(node, "replaces").into(),
            skips: items(node, "skips")
                .iter()
                .map(|skipped| skipped.text().into())
                .collect(),
            skip_range: Range::parse(text(node, "skipRange")).ok(),
        });
    }
    Channel {
        location,
        name: text(root, "name").into(),
        entries,
        is_readable,
    }
}

fn has_readable_edges(entry: &Node) -> bool {
    if field(entry, "replaces").is_some_and(|replaces| replaces.as_str().is_none()) {
        return false;
    }
    let Some(skips) = field(entry, "skips") else {
        return true;
    };
    skips
        .as_list()
        .is_some_and(|names| names.iter().all(|name| !name.text().is_empty()))
}

fn read_bundle(root: &Node, source: &str, location: BlobLocation) -> BundleBlob {
    let mut bundle = BundleBlob::named(text(root, "name").into(), location);
    bundle.image = text(root, "image").into();
    for (position, property) in items(root, "properties").iter().enumerate() {
        let Some(value) = field(property, "value") else {
            continue;
        };
        match text(property, "type") {
            PACKAGE => {
                let version = Version::parse(text(value, "version")).ok();
                bundle.version = version.map(|version| (position, version));
                bundle.release = text(value, "release").into();
            }
            "olm.csv.metadata" => bundle.install_modes = Some((position, install_modes(value))),
            "olm.gvk" => bundle.provides.push(api(value)),
            "olm.gvk.required" => bundle
                .requires
                .push((position, Dependency::Api(api(value)))),
            "olm.package.required" => bundle.requires.push((position, package_dependency(value))),
            "olm.constraint" => add_constraint(value, position, &mut bundle.requires),
            OBJECT => {
                if let Some(data) = field(value, "data") {
                    bundle
                        .objects
                        .push((position, encoded_manifest(data, source)));
                }
            }
            _ => {}
        }
    }
    bundle
}

fn install_modes(csv_metadata: &Node) -> Vec<&'static str> {
    let mut modes = Vec::new();
    for entry in items(csv_metadata, "installModes") {
        if supports_mode(entry) {
            modes.extend(
                INSTALL_MODES
                    .iter()
                    .find(|mode| **mode == text(entry, "type")),
            );
        }
    }
    modes
}

fn api(value: &Node) -> Api {
    let [group, kind, version] = ["group", "kind", "version"].map(|key| text(value, key).into());
    Api {
        group,
        kind,
        version,
    }
}

fn package_dependency(value: &Node) -> Dependency {
    Dependency::Package {
        name: text(value, "packageName").into(),
        range: text(value, "versionRange").into(),
    }
}

/// Adds what a constraint demands in every case. That leaves out `any`, `not` and `cel`.
fn add_constraint(constraint: &Node, position: usize, dependencies: &mut Vec<(usize, Dependency)>) {
    if let Some(package) = field(constraint, "package") {
        dependencies.push((position, package_dependency(package)));
    }
    if let Some(gvk) = field(constraint, "gvk") {
        dependencies.push((position, Dependency::Api(api(gvk))));
    }
    if let Some(all) = field(constraint, "all") {
        for inner in items(all, "constraints") {
            add_constraint(inner, position, dependencies);
        }
    }
}

fn encoded_manifest(data: &Node, source: &str) -> EncodedManifest {
    let written = data.span.map_or(0..0, |span| span.range());
    let inside_quotes = written.start + 1..written.end.saturating_sub(1);
    for range in [written, inside_quotes] {
        if source.get(range.clone()) == Some(data.text()) {
            return EncodedManifest::InFile(range);
        }
    }
    EncodedManifest::Copied(data.text().into())
}

fn read_deprecations(root: &Node, location: BlobLocation) -> Deprecations {
    let mut references = Vec::new();
    for entry in items(root, "entries") {
        let reference = field(entry, "reference").unwrap_or(&ABSENT);
        references.push(DeprecatedReference {
            schema: text(reference, "schema").into(),
            name: text(reference, "name").into(),
        });
    }
    Deprecations {
        location,
        references,
    }
}
