//! Opens an image on disk, and has what its two formats share: an OCI layout, and the output of
//! `docker save`.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use crdvet_base::image::{
    ImageError, LocalFormat, LocalReference, RegistryReference, excerpt, io_reason,
};
use crdvet_base::limits::IMAGE_MANIFEST_BYTES;

use super::docker_archive::DockerArchive;
use super::filesystem::Filesystem;
use super::limits::{Limits, too_large};
use super::oci_layout::{LayoutFiles, OciLayout};
use super::store::ImageStore;

pub fn open(local: &LocalReference, limits: Limits) -> Result<Box<dyn ImageStore>, ImageError> {
    let name = local.name.as_deref();
    let is_folder = fs::metadata(&local.path).map_err(unreadable)?.is_dir();
    if local.format == LocalFormat::OciLayout {
        if !is_folder {
            return Err(
                ImageError::new("it is not a folder").with_help("use `oci-archive:` for a tar")
            );
        }
        return Ok(Box::new(OciLayout::open(
            LayoutFiles::Folder(local.path.clone()),
            name,
        )?));
    }
    if is_folder {
        return Err(ImageError::new("it is a folder").with_help("use `oci:` for an OCI layout"));
    }
    let files = unpack(open_file(&local.path).map_err(unreadable)?, limits)?;
    if local.format == LocalFormat::OciArchive {
        Ok(Box::new(OciLayout::open(
            LayoutFiles::Archive(files),
            name,
        )?))
    } else {
        Ok(Box::new(DockerArchive::open(files, name, limits)?))
    }
}

fn unreadable(error: io::Error) -> ImageError {
    ImageError::new(io_reason(&error))
}

/// An archive is a tar with links in it, perhaps compressed, just as a layer is.
pub fn unpack(archive: impl Read, limits: Limits) -> Result<Filesystem, ImageError> {
    let mut files = Filesystem::new(limits);
    files.apply(archive)?;
    Ok(files)
}

/// Opens only a regular file, since opening a named pipe would wait for ever.
pub fn open_file(path: &Path) -> io::Result<File> {
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    File::open(path)
}

pub fn missing_file(path: &str) -> ImageError {
    let error = ImageError::new(format!("it has no `{}`", excerpt(path)));
    match path {
        "index.json" => error.with_help("for the output of `docker save`, use `docker-archive:`"),
        "manifest.json" => error.with_help("for a tar of an OCI layout, use `oci-archive:`"),
        _ => error,
    }
}

pub fn check_manifest_size(bytes: &[u8], what: &str) -> Result<(), ImageError> {
    if bytes.len() as u64 > IMAGE_MANIFEST_BYTES {
        return Err(too_large(what, IMAGE_MANIFEST_BYTES));
    }
    Ok(())
}

/// Picks the image that is called `wanted`, or the only one.
pub fn choose_image<T>(
    mut images: Vec<T>,
    wanted: Option<&str>,
    names_of: fn(&T) -> Vec<&str>,
) -> Result<T, ImageError> {
    let message = match wanted {
        Some(wanted) => {
            let is_wanted = |image: &T| {
                names_of(image)
                    .iter()
                    .any(|name| is_same_name(name, wanted))
            };
            if let Some(position) = images.iter().position(is_wanted) {
                return Ok(images.swap_remove(position));
            }
            format!("it holds no image named `{wanted}`")
        }
        None if images.len() > 1 => format!("it holds {} images", images.len()),
        None => {
            return images
                .pop()
                .ok_or_else(|| ImageError::new("it holds no image"));
        }
    };
    let names: Vec<_> = images.iter().flat_map(names_of).collect();
    if names.is_empty() {
        return Err(ImageError::new(message));
    }
    Err(ImageError::new(message).with_help(format!(
        "end the path with `:NAME`, one of: {}",
        excerpt(&names.join(", "))
    )))
}

/// Docker saves an image as `widget:1`, and Podman saves the same one as
/// `docker.io/library/widget:1`.
fn is_same_name(one: &str, other: &str) -> bool {
    if one == other {
        return true;
    }
    let (Ok(one), Ok(other)) = (
        RegistryReference::parse(one),
        RegistryReference::parse(other),
    ) else {
        return false;
    };
    one.registry == other.registry && one.repository == other.repository && one.tag == other.tag
}
