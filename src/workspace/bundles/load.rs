//! Reads a bundle from a folder or an image. Each file is parsed once.

use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::as_image;
use crate::bundle::{Bundle, Folder, MANIFESTS, METADATA, base_name};
use crdvet_base::failure::Failure;
use crdvet_base::image::Image;
use crdvet_base::image::Reference;
use crdvet_base::limits::{BUNDLE_VALUES, DOCUMENT_BYTES};
use crdvet_base::source::{self, EntryKind, FolderEntry, Memory, Source};
use crdvet_base::wording::grouped;
use crdvet_io::image::{self, PullOptions};
use crdvet_yaml::File;

const DOCKERFILE: &str = "bundle.Dockerfile";

pub fn read_file(source: &dyn Source, path: &Path) -> Result<File, Failure> {
    Ok(File::parse(
        source.name(path),
        source.read(path, DOCUMENT_BYTES)?,
    ))
}

/// A file that has text and no trees.
pub fn read_plain(source: &dyn Source, path: &Path) -> Result<File, Failure> {
    Ok(File::plain(
        source.name(path),
        source.read(path, DOCUMENT_BYTES)?,
    ))
}

pub fn pull(reference: &str, options: &PullOptions) -> Result<Image, Failure> {
    Ok(image::pull(&Reference::parse(reference)?, options)?)
}

/// What the names of the files in a folder start with.
pub fn prefix_of(folder: &Path) -> String {
    let name = source::display(folder);
    if name == "." {
        String::new()
    } else {
        format!("{}/", name.trim_end_matches('/'))
    }
}

/// The bundle in a folder or an image, and notes from the pull. An image's files are named under it, since
/// another bundle of the run has files of the same names.
pub fn open(
    source: &dyn Source,
    path: &Path,
    options: &PullOptions,
) -> Result<(Bundle, Vec<String>), Failure> {
    let Some(reference) = as_image(source, path) else {
        source
            .kind(path)
            .map_err(|error| source.unreadable(path, &error))?;
        return Ok((from_folder(source, path, None)?, Vec::new()));
    };
    let image = pull(reference, options)?;
    Ok((
        from_image(&format!("{reference}/"), reference, &image)?,
        image.notes,
    ))
}

/// The names of its files start with the prefix.
pub fn from_image(prefix: &str, name: &str, image: &Image) -> Result<Bundle, Failure> {
    let bundle = read(
        &Memory {
            files: &image.files,
            prefix,
        },
        Path::new("."),
        name,
        None,
    )?;
    if !bundle.manifests.exists && !bundle.metadata.exists {
        let subject = if name.is_empty() {
            "the image".to_owned()
        } else {
            format!("`{name}`")
        };
        let help = match image
            .labels
            .contains_key("operators.operatorframework.io.index.configs.v1")
        {
            true => "this is a catalog image; name one of the bundle images that it lists",
            false => {
                "name the bundle's image, not the operator's; it is built from `bundle.Dockerfile`"
            }
        };
        let message =
            format!("{subject} is no bundle: it has neither `manifests/` nor `metadata/`");
        return Err(Failure::new(message).help(help));
    }
    Ok(Bundle {
        prefix: prefix.to_owned(),
        labels: Some(image.labels.clone()),
        ..bundle
    })
}

/// A part that the folder lacks is no failure here: the rules report it.
///
/// An operator's releases have many files in common. One that `similar` has too is not parsed again.
pub fn from_folder(
    source: &dyn Source,
    path: &Path,
    similar: Option<&Bundle>,
) -> Result<Bundle, Failure> {
    let bundle = read(source, path, &source.name(path), similar)?;
    Ok(Bundle {
        prefix: prefix_of(path),
        dockerfile: find_dockerfile(source, path),
        ..bundle
    })
}

fn read(
    source: &dyn Source,
    path: &Path,
    name: &str,
    similar: Option<&Bundle>,
) -> Result<Bundle, Failure> {
    let values = AtomicUsize::new(0);
    let admit = |file: File| {
        if values.fetch_add(file.size, Ordering::Relaxed) + file.size <= BUNDLE_VALUES {
            return Ok(file);
        }
        let subject = if name.is_empty() {
            "the bundle".to_owned()
        } else {
            format!("`{name}`")
        };
        Err(Failure::new(format!(
            "{subject} holds more than the limit of {} values, with each object counted as four",
            grouped(BUNDLE_VALUES as u64)
        )))
    };
    Ok(Bundle {
        name: name.to_owned(),
        manifests: read_folder(
            source,
            &path.join(MANIFESTS),
            similar.map(|it| &it.manifests),
            admit,
        )?,
        metadata: read_folder(
            source,
            &path.join(METADATA),
            similar.map(|it| &it.metadata),
            admit,
        )?,
        ..Bundle::default()
    })
}

fn read_folder(
    source: &dyn Source,
    folder: &Path,
    similar: Option<&Folder>,
    admit: impl Fn(File) -> Result<File, Failure> + Sync,
) -> Result<Folder, Failure> {
    if !source.is_folder(folder) {
        return Ok(Folder::default());
    }
    let (folders, files): (Vec<_>, Vec<_>) = source
        .list(folder)?
        .into_iter()
        .partition(|entry| entry.kind == EntryKind::Folder);
    // By name, since two files of one bundle must not share their nodes.
    let known: HashMap<_, _> = similar
        .iter()
        .flat_map(|it| &it.files)
        .map(|it| (base_name(it), it))
        .collect();
    let read = |entry: &FolderEntry| {
        let path = folder.join(&entry.name);
        // Opening a pipe would wait for ever.
        if entry.kind == EntryKind::Other && source.kind(&path).is_ok() {
            return Err(Failure::new(format!(
                "`{}` is not a regular file",
                source.name(&path)
            )));
        }
        let (name, bytes) = (source.name(&path), source.read(&path, DOCUMENT_BYTES)?);
        admit(match entry.name.to_str().and_then(|name| known.get(name)) {
            Some(same) if same.text.as_bytes() == bytes && same.text.refusal.is_none() => {
                same.renamed(name)
            }
            _ => File::parse(name, bytes).edited(crdvet_kube::crd::respell),
        })
    };
    Ok(Folder {
        exists: true,
        files: files
            .par_iter()
            .with_max_len(1)
            .map(read)
            .collect::<Result<_, _>>()?,
        folders: folders
            .iter()
            .map(|entry| source.name(&folder.join(&entry.name)))
            .collect(),
    })
}

/// The one in the folder, or one beside it that copies from it, as `operator-sdk` lays them out.
fn find_dockerfile(source: &dyn Source, folder: &Path) -> Option<File> {
    let read = |path: &Path| {
        source
            .is_file(path)
            .then(|| read_plain(source, path).ok())?
    };
    read(&folder.join(DOCKERFILE)).or_else(|| {
        let copied = format!("{}/{METADATA}", folder.file_name()?.to_str()?);
        let is_copied = |word: &str| word.trim_start_matches("./").starts_with(&copied);
        read(&folder.with_file_name(DOCKERFILE))
            .filter(|file| file.text.split_whitespace().any(is_copied))
    })
}
