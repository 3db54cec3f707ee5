//! How much of a ConfigMap a bundle fills once OLM has unpacked it.
//!
//! OLM stores each file with gzip and then base64 (`Populate` in operator-registry's `configmap`).

use super::{Bundle, base_name};
use crdvet_yaml::File;

impl Bundle {
    /// The files that OLM stores as the ConfigMap's data. It keeps the annotations apart.
    pub fn stored_files(&self) -> impl Iterator<Item = &File> {
        self.files()
            .filter(|file| base_name(file) != "annotations.yaml")
    }

    /// Returns how many bytes OLM stores for the files, or `None` if that is at most `threshold`.
    ///
    /// Compressing a large bundle takes as long as checking a large CRD. So this starts from an upper
    /// bound, and tightens it one file at a time until the files are known to fit. Most bundles need
    /// no compression at all, or only the fast compression of a few files.
    pub fn stored_size_over(&self, threshold: usize) -> Option<usize> {
        let mut upper_bound: usize = self.stored_files().map(worst_case_size).sum();
        for file in self.stored_files() {
            if upper_bound <= threshold {
                return None;
            }
            upper_bound = upper_bound - worst_case_size(file) + rough_size(file);
        }
        for file in self.stored_files() {
            if upper_bound <= threshold {
                return None;
            }
            upper_bound = upper_bound - rough_size(file) + exact_size(file);
        }
        // By now each file counts with its exact size.
        (upper_bound > threshold).then_some(upper_bound)
    }
}

/// The stored size of a file that gzip cannot shrink at all.
fn worst_case_size(file: &File) -> usize {
    const GZIP_OVERHEAD: usize = 64;
    let bytes = file.text.len();
    (bytes + bytes / 1000 + GZIP_OVERHEAD) / 3 * 4
}

/// The stored size with gzip's fastest level, which is larger than the exact one.
fn rough_size(file: &File) -> usize {
    base64_size(file.text.gzip_size(true))
}

fn exact_size(file: &File) -> usize {
    base64_size(file.text.gzip_size(false))
}

fn base64_size(bytes: usize) -> usize {
    bytes.div_ceil(3) * 4
}
