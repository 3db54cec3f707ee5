//! Reads each bundle of a package once, and keeps it until its last use.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use super::bundles::unpack;
use super::{BlobReader, BundleFolders};
use crate::bundle::Bundle;
use crate::catalog::Package;
use crate::finding::Outcome;
use crate::project::{Release, bundles};
use crdvet_base::source::Source;

/// A bundle that a catalog lists.
pub struct ListedBundle {
    pub bundle: Bundle,
    /// Whether it was read from a folder of `--bundles`. Otherwise it was encoded in the catalog,
    /// where a user cannot open its files.
    pub is_in_folder: bool,
    release: OnceCell<Release>,
}

impl ListedBundle {
    /// Returns the bundle as one side of a comparison. Many edges may lead to it, and they share
    /// this.
    pub fn release(&self) -> &Release {
        self.release
            .get_or_init(|| Release::of_bundle(&self.bundle))
    }
}

pub struct BundleCache<'c> {
    source: &'c dyn Source,
    package: &'c Package,
    reader: &'c BlobReader<'c>,
    folders: HashMap<&'c str, &'c Path>,
    uses_left: HashMap<&'c str, usize>,
    /// `None` stands for a bundle that is nowhere to be had.
    kept: HashMap<&'c str, Option<Rc<ListedBundle>>>,
    latest: Option<Rc<ListedBundle>>,
}

impl<'c> BundleCache<'c> {
    pub fn new(
        source: &'c dyn Source,
        package: &'c Package,
        reader: &'c BlobReader<'c>,
        folders: Option<&'c BundleFolders>,
    ) -> Self {
        Self {
            source,
            package,
            reader,
            folders: folders
                .map(|folders| folders.of_package(source, package))
                .unwrap_or_default(),
            uses_left: HashMap::new(),
            kept: HashMap::new(),
            latest: None,
        }
    }

    /// Announces one call of [`Self::take`].
    pub fn reserve(&mut self, name: &'c str) {
        *self.uses_left.entry(name).or_default() += 1;
    }

    /// Returns the bundle, if a folder or the catalog has it. A folder that cannot be read is a
    /// failure in `out`.
    pub fn take(&mut self, name: &'c str, out: &mut Outcome) -> Option<Rc<ListedBundle>> {
        let bundle = match self.kept.remove(name) {
            Some(kept) => kept,
            None => {
                self.latest = self.read(name, out).map(Rc::new);
                self.latest.clone()
            }
        };
        let uses_left = self.uses_left.entry(name).or_default();
        *uses_left = uses_left.saturating_sub(1);
        if *uses_left > 0 {
            self.kept.insert(name, bundle.clone());
        }
        bundle
    }

    fn read(&self, name: &str, out: &mut Outcome) -> Option<ListedBundle> {
        let folder = self.folders.get(name);
        let bundle = match folder {
            Some(folder) => match bundles::from_folder(self.source, folder, None) {
                Ok(bundle) => bundle,
                Err(failure) => {
                    out.failures.push(failure);
                    return None;
                }
            },
            None => {
                let similar = self.latest.as_ref().map(|latest| &latest.bundle);
                unpack(self.package.bundle(name)?, self.reader, similar)?
            }
        };
        Some(ListedBundle {
            bundle,
            is_in_folder: folder.is_some(),
            release: OnceCell::new(),
        })
    }
}
