//! Makes the model of the catalog that a semver template renders to.
//!
//! opm makes a channel for each major or minor version in each of the three lists. The last release
//! of a minor version replaces the last of the one before, and skips all other earlier releases of
//! its major version.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::{KnownBundle, KnownBundles};
use crate::catalog::decode::{field, items, text};
use crate::catalog::{Blob, BlobLocation, Catalog, Channel, Entry, PackageBlob};
use crdvet_base::semver::Version;
use crdvet_yaml::{Node, Text};

/// The keys of the three lists, from the least stable to the most.
pub const ARCHETYPES: [&str; 3] = ["candidate", "fast", "stable"];

/// Which channels a template asks for.
pub struct Streams {
    pub has_major: bool,
    pub has_minor: bool,
}

impl Streams {
    pub fn of(root: &Node) -> Self {
        let is_on = |key| field(root, key).and_then(Node::as_bool) == Some(true);
        let has_major = is_on("generateMajorChannels");
        Self {
            has_major,
            has_minor: is_on("generateMinorChannels") || !has_major,
        }
    }
}

pub fn bundles_of<'n>(root: &'n Node, archetype: &str) -> &'n [Node] {
    field(root, archetype).map_or(&[], |channel| items(channel, "bundles"))
}

/// The images that are not known are left out. No blob has a place of its own in the template.
pub fn render(root: &Node, known: &KnownBundles) -> Catalog {
    let location = BlobLocation::in_template(0);
    let streams = Streams::of(root);
    let prefers_major = !streams.has_minor || text(root, "defaultChannelTypePreference") == "major";
    let mut blobs = Vec::new();
    let mut package = Text::default();
    let mut default_channel = String::new();
    let mut seen_images = HashSet::new();
    for archetype in ARCHETYPES {
        let mut releases = BTreeMap::new();
        for holder in bundles_of(root, archetype) {
            let image = text(holder, "image");
            let Some(
                bundle @ KnownBundle {
                    version: Some(version),
                    ..
                },
            ) = known.by_image.get(image)
            else {
                continue;
            };
            releases.insert(version, &bundle.name);
            if package.is_empty() {
                package = bundle.package.clone();
            }
            if seen_images.insert(image) {
                blobs.push(Blob::Bundle(
                    package.clone(),
                    bundle.to_blob(image, location.clone()),
                ));
            }
        }
        for is_major in [true, false] {
            if (is_major && !streams.has_major) || (!is_major && !streams.has_minor) {
                continue;
            }
            for (name, entries) in channels(archetype, is_major, &releases) {
                if is_major == prefers_major {
                    default_channel.clone_from(&name);
                }
                let channel = Channel {
                    location: location.clone(),
                    name: name.into(),
                    entries,
                    is_readable: true,
                };
                blobs.push(Blob::Channel(package.clone(), channel));
            }
        }
    }
    if !package.is_empty() {
        let default_channel = default_channel.into();
        blobs.push(Blob::Package(
            package,
            PackageBlob {
                location,
                default_channel,
            },
        ));
    }
    Catalog::of(blobs.into_iter().map(|blob| (0, blob)))
}

/// Returns the names and the entries of the channels of one list, in the order of their versions.
fn channels(
    archetype: &str,
    is_major: bool,
    releases: &BTreeMap<&Version, &Text>,
) -> Vec<(String, Vec<Entry>)> {
    let releases: Vec<_> = releases.iter().collect();
    let mut channels: Vec<(String, Vec<Entry>)> = Vec::new();
    for of_major in releases.chunk_by(|(one, _), (other, _)| one.major == other.major) {
        let mut earlier = BTreeSet::new();
        let mut last_of_previous_minor = Text::default();
        for of_minor in of_major.chunk_by(|(one, _), (other, _)| one.minor == other.minor) {
            let Some(((version, last), patches)) = of_minor.split_last() else {
                continue;
            };
            let mut entries = Vec::new();
            for (_, name) in patches {
                entries.push(entry(name, Text::default(), Vec::new()));
                earlier.insert((**name).clone());
            }
            let skipped = earlier
                .iter()
                .filter(|name| **name != last_of_previous_minor);
            let skips = skipped.cloned().collect();
            entries.push(entry(last, last_of_previous_minor, skips));
            last_of_previous_minor = (**last).clone();
            earlier.insert((**last).clone());

            let mut name = format!("{archetype}-v{}", version.major);
            if !is_major {
                name += &format!(".{}", version.minor);
            }
            match channels.last_mut() {
                Some((open, all)) if *open == name => all.extend(entries),
                _ => channels.push((name, entries)),
            }
        }
    }
    channels
}

fn entry(name: &Text, replaces: Text, skips: Vec<Text>) -> Entry {
    Entry {
        name: name.clone(),
        replaces,
        skips,
        skip_range: None,
    }
}
