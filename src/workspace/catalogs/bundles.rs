//! The bundles that a catalog lists: in its own properties, or in folders.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::Reader;
use crate::bundle::{self, Bundle, CSV_KIND, Folder, MANIFESTS, METADATA};
use crate::catalog::{Encoded, Listing, Package, decode};
use crate::config::Settings;
use crate::finding::Outcome;
use crate::workspace::bundles::{self, Found, Target};
use crdvet_base::failure::Failure;
use crdvet_base::limits::{BUNDLE_VALUES, DOCUMENT_BYTES};
use crdvet_base::source::{EntryKind, Source};
use crdvet_yaml::File;

/// The bundle in a blob's `olm.bundle.object` properties, if it has any and they are within the limit.
/// Most objects are those of the neighbouring version, so the trees of `known` are used again.
pub fn unpack(listing: &Listing, reader: &Reader<'_>, known: Option<&Bundle>) -> Option<Bundle> {
    let text = listing
        .objects
        .first()
        .and_then(|_| reader.text(&listing.home))?;
    let known_files = known.iter().flat_map(|bundle| &bundle.manifests.files);
    let by_size: HashMap<_, _> = known_files.map(|file| (file.text.len(), file)).collect();
    let (mut files, mut values) = (Vec::new(), 0);
    for (position, encoded) in &listing.objects {
        let bytes = decode::base64(match encoded {
            Encoded::InFile(span) => text.get(span.clone())?,
            Encoded::Copied(copy) => copy,
        })?;
        let file = match by_size
            .get(&bytes.len())
            .filter(|file| file.text.as_bytes() == bytes)
        {
            Some(&same) => same.clone(),
            None => File::parse(format!("{}/{position}", listing.name), bytes),
        };
        values += files.push_mut(file).size;
        if values > BUNDLE_VALUES {
            return None;
        }
    }
    let manifests = Folder {
        exists: true,
        files,
        folders: Vec::new(),
    };
    Some(Bundle {
        name: listing.name.to_string(),
        manifests,
        ..Bundle::default()
    })
}

/// The bundles under some folders, by package.
pub struct BundleFolders<'s> {
    pub source: &'s dyn Source,
    by_package: HashMap<String, Vec<PathBuf>>,
}

impl<'s> BundleFolders<'s> {
    /// Reads only their `metadata/`.
    pub fn find(source: &'s dyn Source, folders: &[PathBuf]) -> Result<Self, Failure> {
        let targets: Vec<_> = folders.iter().cloned().map(Target::Argument).collect();
        let mut outcome = Outcome::default();
        let found = bundles::find(source, &targets, &Settings::default(), &mut outcome);
        let name_package = |found| match found {
            Found::Image(name) => Err(Failure::new(format!(
                "`--bundles` needs a folder, and `{name}` is none"
            ))),
            Found::Folder(path) => {
                let files = parse_files(source, &path.join(METADATA), "annotations").collect();
                let bundle = Bundle {
                    metadata: Folder {
                        files,
                        ..Folder::default()
                    },
                    ..Bundle::default()
                };
                Ok((
                    bundle
                        .annotation(bundle::PACKAGE)
                        .map_or("", |it| it.text())
                        .to_owned(),
                    path,
                ))
            }
        };
        let mut by_package: HashMap<_, Vec<_>> = HashMap::new();
        for (package, path) in found
            .into_par_iter()
            .map(name_package)
            .collect::<Result<Vec<_>, _>>()?
        {
            by_package.entry(package).or_default().push(path);
        }
        outcome
            .failures
            .into_iter()
            .next()
            .map_or(Ok(Self { source, by_package }), Err)
    }

    /// The folder of each of the package's bundles that has one: by its CSV's name, or else by version.
    pub fn of_package<'p>(&self, package: &'p Package) -> HashMap<&'p str, &Path> {
        let (mut by_name, mut by_version) = (HashMap::new(), HashMap::new());
        let paths = [&*package.name, ""]
            .into_iter()
            .filter_map(|name| self.by_package.get(name));
        for (has_package, path) in paths
            .enumerate()
            .flat_map(|(rank, all)| all.iter().map(move |it| (rank == 0, it)))
        {
            let files = parse_files(self.source, &path.join(MANIFESTS), CSV_KIND).collect();
            let bundle = Bundle {
                manifests: Folder {
                    files,
                    ..Folder::default()
                },
                ..Bundle::default()
            };
            let Some(csv) = bundle.csv() else { continue };
            by_name.entry(csv.name().to_owned()).or_insert(&**path);
            if let Some(version) = csv
                .version()
                .filter(|_| has_package && package.bundle(csv.name()).is_none())
            {
                by_version.entry(version.to_string()).or_insert(&**path);
            }
        }
        let folder = |it: &Listing| {
            by_name
                .get(&*it.name)
                .or_else(|| by_version.get(&it.version()?.to_string()))
                .copied()
        };
        package
            .bundles
            .iter()
            .filter_map(|listing| Some((&*listing.name, folder(listing)?)))
            .collect()
    }
}

/// The files of a folder that have the word in them.
fn parse_files(source: &dyn Source, folder: &Path, word: &str) -> impl Iterator<Item = File> {
    let entries = source
        .list(folder)
        .unwrap_or_default()
        .into_iter()
        .filter(|entry| entry.kind == EntryKind::File);
    let contents = entries
        .filter_map(move |entry| source.bytes(&folder.join(entry.name), DOCUMENT_BYTES).ok());
    // UTF-16 hides the word.
    let is_wanted = |bytes: &Vec<u8>| {
        memchr::memmem::find(bytes, word.as_bytes()).is_some() || bytes.contains(&0)
    };
    contents
        .filter(is_wanted)
        .map(|bytes| File::parse("", bytes))
}
