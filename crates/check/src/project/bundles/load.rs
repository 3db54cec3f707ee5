//! Reads a bundle from a folder or an image. Each file is parsed once.

use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::{DOCKERFILE, as_image};
use crate::bundle::{Bundle, CSV_KIND, Folder, MANIFESTS, METADATA, base_name};
use crdvet_base::failure::Failure;
use crdvet_base::image::Image;
use crdvet_base::limits::{BUNDLE_VALUES, DOCUMENT_BYTES};
use crdvet_base::remote::Remote;
use crdvet_base::source::{self, EntryKind, FolderEntry, Memory, Source};
use crdvet_base::wording::grouped;
use crdvet_yaml::File;

/// The label that marks the image of a file-based catalog.
const CATALOG_LABEL: &str = "operators.operatorframework.io.index.configs.v1";

pub fn read_file(source: &dyn Source, path: &Path) -> Result<File, Failure> {
    Ok(File::parse(
        source.name(path),
        source.read(path, DOCUMENT_BYTES)?,
    ))
}

/// Reads a file that is neither YAML nor JSON. The result has text and no trees.
pub fn read_plain(source: &dyn Source, path: &Path) -> Result<File, Failure> {
    Ok(File::plain(
        source.name(path),
        source.read(path, DOCUMENT_BYTES)?,
    ))
}

/// Returns what the names of the files in a folder start with.
pub fn prefix_of(folder: &Path) -> String {
    prefix_of_name(&source::display(folder))
}

fn prefix_of_name(folder_name: &str) -> String {
    if folder_name == "." {
        return String::new();
    }
    format!("{}/", folder_name.trim_end_matches('/'))
}

/// Reads the bundle in a folder or an image, and adds what the pull has to say to `notes`. An
/// image's files are named under the image, since another bundle of the run has files of the same
/// names.
pub fn open(
    source: &dyn Source,
    remote: &dyn Remote,
    path: &Path,
    notes: &mut Vec<String>,
) -> Result<Bundle, Failure> {
    if let Some(reference) = as_image(source, path) {
        let image = remote.pull_bundle(reference, true)?;
        let bundle = from_image(&format!("{reference}/"), reference, &image)?;
        notes.extend(image.notes);
        return Ok(bundle);
    }
    source
        .kind(path)
        .map_err(|error| source.unreadable(path, &error))?;
    from_folder(source, path, None)
}

/// The names of the bundle's files will start with `prefix`. `name` is empty if the run has no
/// other image.
pub fn from_image(prefix: &str, name: &str, image: &Image) -> Result<Bundle, Failure> {
    let files = Memory::borrowed(&image.files).named_under(prefix.to_owned());
    let mut bundle = BundleReader::new(&files, name).read(Path::new("."), None)?;
    if !bundle.manifests.exists && !bundle.metadata.exists {
        let subject = if name.is_empty() {
            "the image".to_owned()
        } else {
            format!("`{name}`")
        };
        let failure = Failure::new(format!(
            "{subject} is no bundle: it has neither `manifests/` nor `metadata/`"
        ));
        if image.labels.contains_key(CATALOG_LABEL) {
            return Err(failure
                .help("this is a catalog image; name one of the bundle images that it lists"));
        }
        return Err(failure.help(
            "name the bundle's image, not the operator's; it is built from `bundle.Dockerfile`",
        ));
    }
    bundle.prefix = prefix.to_owned();
    bundle.labels = Some(image.labels.clone());
    Ok(bundle)
}

/// A part that the folder lacks is no failure here, because the rules report it.
///
/// An operator's releases have many files in common. One that `similar` has too is not parsed
/// again.
pub fn from_folder(
    source: &dyn Source,
    path: &Path,
    similar: Option<&Bundle>,
) -> Result<Bundle, Failure> {
    let name = source.name(path);
    let mut bundle = BundleReader::new(source, &name).read(path, similar)?;
    bundle.prefix = prefix_of_name(&name);
    bundle.dockerfile = find_dockerfile(source, path);
    Ok(bundle)
}

struct BundleReader<'r> {
    source: &'r dyn Source,
    name: &'r str,
    /// The size of the files that have been read so far.
    values: AtomicUsize,
}

impl<'r> BundleReader<'r> {
    fn new(source: &'r dyn Source, name: &'r str) -> Self {
        Self {
            source,
            name,
            values: AtomicUsize::new(0),
        }
    }

    fn read(&self, path: &Path, similar: Option<&Bundle>) -> Result<Bundle, Failure> {
        Ok(Bundle {
            name: self.name.to_owned(),
            manifests: self.read_folder(
                &path.join(MANIFESTS),
                similar.map(|bundle| &bundle.manifests),
            )?,
            metadata: self
                .read_folder(&path.join(METADATA), similar.map(|bundle| &bundle.metadata))?,
            ..Bundle::default()
        })
    }

    fn read_folder(&self, folder: &Path, similar: Option<&Folder>) -> Result<Folder, Failure> {
        if !self.source.is_folder(folder) {
            return Ok(Folder::default());
        }
        let entries = self.source.list(folder)?;
        let (subfolders, files): (Vec<_>, Vec<_>) = entries
            .into_iter()
            .partition(|entry| entry.kind == EntryKind::Folder);
        // Files are matched by name, since two files of one bundle must not share their nodes.
        let similar_files = similar.iter().flat_map(|folder| &folder.files);
        let known: HashMap<_, _> = similar_files.map(|file| (base_name(file), file)).collect();
        let files = files
            .par_iter()
            .with_max_len(1)
            .map(|entry| self.read_file(folder, entry, &known));
        Ok(Folder {
            exists: true,
            files: files.collect::<Result<_, _>>()?,
            folders: subfolders
                .iter()
                .map(|entry| self.source.name(&folder.join(&entry.name)))
                .collect(),
        })
    }

    fn read_file(
        &self,
        folder: &Path,
        entry: &FolderEntry,
        known: &HashMap<&str, &File>,
    ) -> Result<File, Failure> {
        let path = folder.join(&entry.name);
        let name = self.source.name(&path);
        // Opening a pipe would wait for ever.
        if entry.kind == EntryKind::Other && self.source.kind(&path).is_ok() {
            return Err(Failure::new(format!("`{name}` is not a regular file")));
        }
        let bytes = self.source.read(&path, DOCUMENT_BYTES)?;
        let file = match known.get(&*entry.name.to_string_lossy()) {
            Some(same) if same.text.as_bytes() == bytes && same.text.refusal.is_none() => {
                same.renamed(name)
            }
            _ => File::parse(name, bytes).edited(crdvet_kube::crd::respell),
        };
        if self.values.fetch_add(file.size, Ordering::Relaxed) + file.size > BUNDLE_VALUES {
            let subject = if self.name.is_empty() {
                "the bundle".to_owned()
            } else {
                format!("`{}`", self.name)
            };
            let limit = grouped(BUNDLE_VALUES as u64);
            return Err(Failure::new(format!(
                "{subject} holds more than the limit of {limit} values, with each object counted as four"
            )));
        }
        Ok(file)
    }
}

/// Returns the Dockerfile in the folder, or one beside it that copies from it, as `operator-sdk`
/// lays them out.
fn find_dockerfile(source: &dyn Source, folder: &Path) -> Option<File> {
    if let Some(inside) = read_if_file(source, &folder.join(DOCKERFILE)) {
        return Some(inside);
    }
    let copied_path = format!("{}/{METADATA}", folder.file_name()?.to_str()?);
    let beside = read_if_file(source, &folder.with_file_name(DOCKERFILE))?;
    let copies_folder = beside
        .text
        .split_whitespace()
        .any(|word| word.trim_start_matches("./").starts_with(&copied_path));
    if copies_folder { Some(beside) } else { None }
}

fn read_if_file(source: &dyn Source, path: &Path) -> Option<File> {
    if !source.is_file(path) {
        return None;
    }
    read_plain(source, path).ok()
}

/// Reads no more of a bundle than tells its package.
pub fn read_annotations_only(source: &dyn Source, folder: &Path) -> Bundle {
    Bundle {
        metadata: read_files_with(source, &folder.join(METADATA), "annotations"),
        ..Bundle::default()
    }
}

/// Reads no more of a bundle than tells its CSV.
pub fn read_csv_only(source: &dyn Source, folder: &Path) -> Bundle {
    Bundle {
        manifests: read_files_with(source, &folder.join(MANIFESTS), CSV_KIND),
        ..Bundle::default()
    }
}

/// Reads no more of a bundle than tells its CSV, its package and its channels.
pub fn read_csv_and_annotations(source: &dyn Source, folder: &Path) -> Bundle {
    Bundle {
        metadata: read_annotations_only(source, folder).metadata,
        ..read_csv_only(source, folder)
    }
}

/// Parses the files of a folder that have the word in them, and passes over all that cannot be
/// read.
fn read_files_with(source: &dyn Source, folder: &Path, word: &str) -> Folder {
    let mut files = Vec::new();
    for entry in source.list(folder).unwrap_or_default() {
        if entry.kind == EntryKind::File
            && let Ok(bytes) = source.bytes(&folder.join(entry.name), DOCUMENT_BYTES)
        {
            // A zero byte is a sign of UTF-16, which hides the word.
            if memchr::memmem::find(&bytes, word.as_bytes()).is_some() || bytes.contains(&0) {
                files.push(File::parse("", bytes));
            }
        }
    }
    Folder {
        files,
        ..Folder::default()
    }
}
