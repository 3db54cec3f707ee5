//! Catalog images. Most of one is a base system and a cache, so its layers pass through one at a time.

use std::io::{Seek, SeekFrom};

use super::error::{excerpt, reason};
use super::filesystem::Filesystem;
use super::limits::Limits;
use super::store::{Blob, Parts, Store};
use super::{Image, ImageError, PullOptions, Reference, pull_with};

/// Names the folder that holds the catalog.
const CATALOG_LABEL: &str = "operators.operatorframework.io.index.configs.v1";
const DATABASE_LABEL: &str = "operators.operatorframework.io.index.database.v1";
const BUNDLE_LABEL: &str = "operators.operatorframework.io.bundle.package.v1";

/// The image with only the files of its catalog, and the relative path of their folder.
pub fn pull_catalog(
    reference: &Reference,
    options: &PullOptions,
) -> Result<(Image, String), ImageError> {
    let mut folder = String::new();
    let image = pull_with(reference, options, Limits::CATALOG, |store| {
        unpack(store, &mut folder)
    })?;
    Ok((image, folder))
}

fn unpack(store: &dyn Store, folder: &mut String) -> Result<Image, ImageError> {
    let parts = Parts::find(store, Limits::CATALOG)?;
    let labels = parts.labels(store)?;
    let Some(named) = labels.get(CATALOG_LABEL) else {
        let help = match [DATABASE_LABEL, BUNDLE_LABEL].map(|label| labels.contains_key(label)) {
            [true, _] => "this catalog is an SQLite database; `opm migrate` turns it into files",
            [_, true] => "this is a bundle image; check it with `crdvet bundle validate`",
            _ => "build it from what `opm generate dockerfile` writes",
        };
        return Err(
            ImageError::new(format_args!("it has no label `{CATALOG_LABEL}`")).with_help(help),
        );
    };
    let mut filesystem = Filesystem::of_folder(named, Limits::CATALOG)?;
    for (number, descriptor) in (1..).zip(&parts.layers) {
        let blob = Blob {
            descriptor,
            what: format!("layer {number} of {}", parts.layers.len()),
        };
        let unreadable = |error| {
            ImageError::new(format_args!(
                "cannot read {}: {}",
                blob.what,
                reason(&error)
            ))
        };
        let mut layer = store.open(&blob)?;
        if layer.seek(SeekFrom::End(0)).map_err(unreadable)? != descriptor.size {
            return Err(descriptor.wrong_size(&blob.what));
        }
        layer.rewind().map_err(unreadable)?;
        descriptor.digest.verify_stream(&mut layer, &blob.what)?;
        layer.rewind().map_err(unreadable)?;
        filesystem
            .apply(layer)
            .map_err(|error| error.context(&blob.what))?;
    }
    *folder = filesystem.kept_folder().ok_or_else(|| {
        ImageError::new(format_args!(
            "its label names the folder `{}`, which it lacks",
            excerpt(named)
        ))
        .with_help(format_args!(
            "copy the catalog there, or correct `{CATALOG_LABEL}`"
        ))
    })?;
    let flat = filesystem.flatten()?;
    Ok(Image {
        notes: Vec::from_iter(flat.note()),
        files: flat.files,
        labels,
        digest: parts.digest.to_string(),
    })
}
