//! Makes the model of the catalog that a basic template renders to.

use std::collections::HashSet;

use super::{KnownBundles, Rendered, Template};
use crate::catalog::decode::text;
use crate::catalog::{BUNDLE, Blob, BlobLocation, BundleBlob, Catalog};
use crdvet_yaml::Text;

/// The images that could not be matched to a bundle, and the names that no image was matched to.
/// Each image holds one bundle, so there must be as many of the one as of the other.
#[derive(Default)]
pub struct Unmatched {
    /// The positions of the images' entries in the template.
    pub images: Vec<usize>,
    pub names: Vec<ListedName>,
}

/// A bundle's name, where a channel first lists it.
pub struct ListedName {
    pub package: Text,
    pub name: Text,
    pub channel: BlobLocation,
    pub position: usize,
}

pub fn render(template: &Template<'_>, known: &KnownBundles) -> Rendered {
    let mut blobs = Vec::new();
    let mut unmatched = Unmatched::default();
    let mut seen_images = HashSet::new();
    for (position, entry) in template.entries().iter().enumerate() {
        let location = BlobLocation::in_template(position);
        if text(entry, "schema") != BUNDLE {
            blobs.push(Blob::read(entry, &template.file.text, location));
            continue;
        }
        let image = text(entry, "image");
        if image.is_empty() {
            blobs.push(Blob::Unreadable(Vec::new()));
        } else if !seen_images.insert(image) {
            // An image that is listed twice has a finding of its own.
            continue;
        } else if let Some(bundle) = known.by_image.get(image) {
            blobs.push(Blob::Bundle(
                bundle.package.clone(),
                bundle.to_blob(image, location),
            ));
        } else {
            unmatched.images.push(position);
        }
    }

    // Any of the unmatched images may hold any of the names that are left, so each of those names
    // gets a bundle. Whether there are enough images is then a matter of counting.
    if !unmatched.images.is_empty() {
        unmatched.names = names_without_bundle(&blobs);
    }
    for listed in &unmatched.names {
        let blob = match known.by_name.get(&listed.name) {
            Some(bundle) => bundle.to_blob("", listed.channel.clone()),
            None => BundleBlob::named(listed.name.clone(), listed.channel.clone()),
        };
        blobs.push(Blob::Bundle(listed.package.clone(), blob));
    }
    Rendered {
        catalog: Catalog::of(blobs.into_iter().map(|blob| (0, blob))),
        unmatched,
    }
}

fn names_without_bundle(blobs: &[Blob]) -> Vec<ListedName> {
    let mut seen = HashSet::new();
    for blob in blobs {
        if let Blob::Bundle(package, bundle) = blob {
            seen.insert((package, &bundle.name));
        }
    }
    let mut names = Vec::new();
    for blob in blobs {
        let Blob::Channel(package, channel) = blob else {
            continue;
        };
        for (position, entry) in channel.entries.iter().enumerate() {
            if !entry.name.is_empty() && seen.insert((package, &entry.name)) {
                names.push(ListedName {
                    package: package.clone(),
                    name: entry.name.clone(),
                    channel: channel.location.clone(),
                    position,
                });
            }
        }
    }
    names
}
