//! Makes the model of the catalog that a semver template renders to.
//!
//! The template has a list of images for each level of stability. opm makes a channel for each major
//! or minor version in each list, such as `stable-v1` or `stable-v1.2`. This mirrors
//! `generateChannels` and `linkChannels` in operator-registry's `alpha/template/semver`.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::KnownBundles;
use crate::catalog::decode::{field, items, text};
use crate::catalog::{Blob, BlobLocation, Catalog, Channel, Entry, PackageBlob};
use crdvet_base::semver::Version;
use crdvet_yaml::{Node, Text};

/// The keys of the three lists, from the least stable to the most.
pub const STABILITY_LEVELS: [&str; 3] = ["candidate", "fast", "stable"];

/// Which channels a template asks for.
pub struct ChannelTypes {
    pub has_major: bool,
    pub has_minor: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum ChannelType {
    Major,
    Minor,
}

/// A bundle in one of the lists.
struct Release<'k> {
    version: &'k Version,
    name: &'k Text,
}

impl ChannelTypes {
    /// A template that asks for neither type gets minor channels.
    pub fn of(root: &Node) -> Self {
        let is_on = |key| field(root, key).and_then(Node::as_bool) == Some(true);
        let has_major = is_on("generateMajorChannels");
        Self {
            has_major,
            has_minor: is_on("generateMinorChannels") || !has_major,
        }
    }

    fn to_list(&self) -> Vec<ChannelType> {
        let mut types = Vec::new();
        if self.has_major {
            types.push(ChannelType::Major);
        }
        if self.has_minor {
            types.push(ChannelType::Minor);
        }
        types
    }
}

pub fn bundles_of<'n>(root: &'n Node, level: &str) -> &'n [Node] {
    field(root, level).map_or(&[], |list| items(list, "bundles"))
}

/// An image is left out unless its bundle and that bundle's version are known.
pub fn render(root: &Node, known: &KnownBundles) -> Catalog {
    let mut blobs = bundle_blobs(root, known);
    let Some(package) = blobs.first().and_then(Blob::package).cloned() else {
        return Catalog::default();
    };

    let types = ChannelTypes::of(root);
    let mut default_type = ChannelType::Minor;
    if !types.has_minor || text(root, "defaultChannelTypePreference") == "major" {
        default_type = ChannelType::Major;
    }
    let mut default_channel = Text::default();
    for level in STABILITY_LEVELS {
        let releases = releases_of(root, level, known);
        for channel_type in types.to_list() {
            for channel in channels(level, channel_type, &releases) {
                // Levels and versions both come in rising order, so the last channel of this type
                // is the highest one of the most stable level. That is opm's default.
                if channel_type == default_type {
                    default_channel = channel.name.clone();
                }
                blobs.push(Blob::Channel(package.clone(), channel));
            }
        }
    }
    let declaration = PackageBlob {
        location: whole_template(),
        default_channel,
    };
    blobs.push(Blob::Package(package, declaration));
    Catalog::of(blobs.into_iter().map(|blob| (0, blob)))
}

/// A semver template has no `entries`, so any position stands for the template as a whole.
fn whole_template() -> BlobLocation {
    BlobLocation::in_template(0)
}

/// Returns one blob for each image. opm takes the package from the first bundle, so all are given to
/// that one.
fn bundle_blobs(root: &Node, known: &KnownBundles) -> Vec<Blob> {
    let mut blobs = Vec::new();
    let mut first_package = None;
    let mut seen_images = HashSet::new();
    for level in STABILITY_LEVELS {
        for entry in bundles_of(root, level) {
            let image = text(entry, "image");
            if let Some(bundle) = known.by_image.get(image)
                && bundle.version.is_some()
                && seen_images.insert(image)
            {
                let package = *first_package.get_or_insert(&bundle.package);
                blobs.push(Blob::Bundle(
                    package.clone(),
                    bundle.to_blob(image, whole_template()),
                ));
            }
        }
    }
    blobs
}

/// Returns the releases in one list, from the lowest version to the highest.
fn releases_of<'k>(root: &Node, level: &str, known: &'k KnownBundles) -> Vec<Release<'k>> {
    let mut by_version = BTreeMap::new();
    for entry in bundles_of(root, level) {
        if let Some(bundle) = known.by_image.get(text(entry, "image"))
            && let Some(version) = &bundle.version
        {
            let name = &bundle.name;
            by_version.insert(version, Release { version, name });
        }
    }
    by_version.into_values().collect()
}

/// Returns the channels of one type for one list, from the lowest version to the highest.
fn channels(level: &str, channel_type: ChannelType, releases: &[Release<'_>]) -> Vec<Channel> {
    let mut channels: Vec<Channel> = Vec::new();
    for of_one_major in releases.chunk_by(|one, other| one.version.major == other.version.major) {
        for (release, entry) in of_one_major.iter().zip(linked_entries(of_one_major)) {
            let Version { major, minor, .. } = release.version;
            let name = match channel_type {
                ChannelType::Major => format!("{level}-v{major}"),
                ChannelType::Minor => format!("{level}-v{major}.{minor}"),
            };
            match channels.last_mut() {
                Some(channel) if channel.name == name => channel.entries.push(entry),
                _ => channels.push(Channel {
                    location: whole_template(),
                    name: name.into(),
                    entries: vec![entry],
                    is_readable: true,
                }),
            }
        }
    }
    channels
}

/// Returns an entry for each release of one major version, in the same order.
///
/// Only the last patch of each minor version has edges. It replaces the last patch of the minor
/// version before, and skips every other earlier release. So with 1.0.0, 1.0.1, 1.1.0 and 1.1.1, the
/// last replaces 1.0.1 and skips 1.0.0 and 1.1.0.
fn linked_entries(releases: &[Release<'_>]) -> Vec<Entry> {
    let mut entries = Vec::new();
    let mut earlier_names = BTreeSet::new();
    let mut previous_last_patch = Text::default();
    for (position, release) in releases.iter().enumerate() {
        let mut entry = Entry {
            name: release.name.clone(),
            replaces: Text::default(),
            skips: Vec::new(),
            skip_range: None,
        };
        let next = releases.get(position + 1);
        let is_last_patch = next.is_none_or(|next| next.version.minor != release.version.minor);
        if is_last_patch {
            for name in &earlier_names {
                if *name != previous_last_patch {
                    entry.skips.push(Text::clone(name));
                }
            }
            entry.replaces = previous_last_patch;
            previous_last_patch = release.name.clone();
        }
        earlier_names.insert(release.name.clone());
        entries.push(entry);
    }
    entries
}
