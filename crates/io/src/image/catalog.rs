//! Catalog images. Most of one is a base system and a cache, so its layers pass through one at a
//! time.

use std::collections::BTreeMap;
use std::io::{Seek, SeekFrom};

use crdvet_base::image::{ImageError, Reference, excerpt, io_reason};
use crdvet_base::remote::CatalogImage;

use super::filesystem::Filesystem;
use super::limits::Limits;
use super::store::{Blob, BlobReader, ImageStore};
use super::{OpenImage, PullOptions, cannot_pull};

/// This label names the folder that holds the catalog.
const CATALOG_LABEL: &str = "operators.operatorframework.io.index.configs.v1";
const DATABASE_LABEL: &str = "operators.operatorframework.io.index.database.v1";
const BUNDLE_LABEL: &str = "operators.operatorframework.io.bundle.package.v1";

/// Pulls an image, and keeps only the files of its catalog.
pub fn pull_catalog(
    reference: &Reference,
    options: &PullOptions,
) -> Result<CatalogImage, ImageError> {
    let pulled = OpenImage::open(reference, options, Limits::CATALOG).and_then(unpack);
    pulled.map_err(|error| cannot_pull(reference, error))
}

fn unpack(image: OpenImage<'_>) -> Result<CatalogImage, ImageError> {
    let labels = image.manifest.read_labels(&*image.store)?;
    let Some(named_folder) = labels.get(CATALOG_LABEL) else {
        return Err(not_a_catalog(&labels));
    };
    let mut filesystem = Filesystem::of_folder(named_folder, Limits::CATALOG)?;
    for blob in image.manifest.layer_blobs() {
        let layer = open_verified(&*image.store, &blob)?;
        filesystem
            .apply(layer)
            .map_err(|error| error.context(&blob.label))?;
    }
    let Some(folder) = filesystem.kept_folder() else {
        let message = format!(
            "its label names the folder `{}`, which it lacks",
            excerpt(named_folder)
        );
        return Err(ImageError::new(message).with_help(format!(
            "copy the catalog there, or correct `{CATALOG_LABEL}`"
        )));
    };
    Ok(CatalogImage {
        image: image.into_image(&filesystem, labels)?,
        folder,
    })
}

fn not_a_catalog(labels: &BTreeMap<String, String>) -> ImageError {
    let help = if labels.contains_key(DATABASE_LABEL) {
        "this catalog is an SQLite database; `opm migrate` turns it into files"
    } else if labels.contains_key(BUNDLE_LABEL) {
        "this is a bundle image; check it with `crdvet bundle validate`"
    } else {
        "build it from what `opm generate dockerfile` writes"
    };
    ImageError::new(format!("it has no label `{CATALOG_LABEL}`")).with_help(help)
}

/// Reads the blob once to verify it, and returns it ready to be read from its start.
fn open_verified(
    store: &dyn ImageStore,
    blob: &Blob<'_>,
) -> Result<Box<dyn BlobReader>, ImageError> {
    let unreadable =
        |error| ImageError::new(format!("cannot read {}: {}", blob.label, io_reason(&error)));
    let mut reader = store.open_blob(blob)?;
    if reader.seek(SeekFrom::End(0)).map_err(unreadable)? != blob.descriptor.size {
        return Err(blob.descriptor.wrong_size(&blob.label));
    }
    reader.rewind().map_err(unreadable)?;
    blob.descriptor
        .digest
        .verify_stream(&mut reader, &blob.label)?;
    reader.rewind().map_err(unreadable)?;
    Ok(reader)
}
