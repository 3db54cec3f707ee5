//! An image in the OCI layout, as a folder or as a tar.

use std::io::{self, Read};
use std::path::PathBuf;

use crdvet_base::image::{Digest, ImageError, io_reason};
use crdvet_base::limits::IMAGE_MANIFEST_BYTES;

use super::archive::{check_manifest_size, choose_image, missing_file, open_file};
use super::filesystem::Filesystem;
use super::manifest::{Descriptor, Manifest};
use super::store::{Blob, BlobReader, ImageStore, RootManifest, read_manifest};

const NAME_ANNOTATIONS: [&str; 2] = [
    "org.opencontainers.image.ref.name",
    "io.containerd.image.name",
];

pub enum LayoutFiles {
    Folder(PathBuf),
    Archive(Filesystem),
}

impl LayoutFiles {
    /// Reads at most one byte past `limit`, which is enough for the caller to reject the file.
    fn read(&self, path: &str, limit: u64) -> Result<Vec<u8>, ImageError> {
        let mut bytes = Vec::new();
        match self
            .open(path)
            .and_then(|file| file.take(limit.saturating_add(1)).read_to_end(&mut bytes))
        {
            Ok(_) => Ok(bytes),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Err(missing_file(path)),
            Err(error) => Err(ImageError::new(format!(
                "cannot read `{path}`: {}",
                io_reason(&error)
            ))),
        }
    }

    fn open(&self, path: &str) -> io::Result<Box<dyn Read + '_>> {
        match self {
            Self::Folder(folder) => Ok(Box::new(open_file(&folder.join(path))?)),
            Self::Archive(files) => Ok(Box::new(files.file(path).ok_or(io::ErrorKind::NotFound)?)),
        }
    }
}

pub struct OciLayout {
    files: LayoutFiles,
    /// The entry of the chosen image, or an entry for each of its platforms.
    entries: Vec<Descriptor>,
    index_digest: Digest,
}

impl OciLayout {
    pub fn open(files: LayoutFiles, name: Option<&str>) -> Result<Self, ImageError> {
        let index = files.read("index.json", IMAGE_MANIFEST_BYTES)?;
        check_manifest_size(&index, "`index.json`")?;
        let Manifest::Index(mut entries) = Manifest::parse(&index)? else {
            return Err(ImageError::new("`index.json` is not an index"));
        };
        if name.is_none() {
            // An image with two tags is listed twice.
            entries.dedup_by(|one, other| one.digest == other.digest);
        }
        let lists_platforms = entries
            .iter()
            .all(|entry| entry.platform.is_some() && names_of(entry).is_empty());
        if name.is_some() || !lists_platforms {
            entries = vec![choose_image(entries, name, names_of)?];
        }
        Ok(Self {
            files,
            entries,
            index_digest: Digest::of(&index),
        })
    }
}

fn names_of(entry: &Descriptor) -> Vec<&str> {
    NAME_ANNOTATIONS
        .iter()
        .filter_map(|key| entry.annotations.get(*key))
        .map(String::as_str)
        .collect()
}

impl ImageStore for OciLayout {
    fn root(&self) -> Result<RootManifest, ImageError> {
        if let [only] = &self.entries[..] {
            return Ok(RootManifest {
                manifest: read_manifest(self, only)?,
                digest: only.digest.clone(),
            });
        }
        Ok(RootManifest {
            manifest: Manifest::Index(self.entries.clone()),
            digest: self.index_digest.clone(),
        })
    }

    fn read(&self, descriptor: &Descriptor) -> Result<Vec<u8>, ImageError> {
        self.files
            .read(&descriptor.digest.layout_path(), descriptor.size)
    }

    fn open_blob(&self, blob: &Blob<'_>) -> Result<Box<dyn BlobReader>, ImageError> {
        if let LayoutFiles::Folder(folder) = &self.files
            && let Ok(file) = open_file(&folder.join(blob.descriptor.digest.layout_path()))
        {
            return Ok(Box::new(file));
        }
        Ok(Box::new(io::Cursor::new(self.read(blob.descriptor)?)))
    }
}
