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
    pub fn stored_size_over(&self, threshold: usize) -> Option<usize> {
        if self.surely_fits_in(threshold) {
            return None;
        }
        let size = self.stored_files().map(exact_size).sum();
        if size > threshold { Some(size) } else { None }
    }

    /// Whether a cheap upper bound shows that the files fit. Compressing a large bundle takes as
    /// long as checking a large CRD. Most bundles are so far below the limit that this needs no
    /// compression at all, or only the fast compression of a few files.
    fn surely_fits_in(&self, threshold: usize) -> bool {
        let mut upper_bound: usize = self.stored_files().map(worst_case_size).sum();
        for file in self.stored_files() {
            if upper_bound <= threshold {
                break;
            }
            upper_bound -= worst_case_size(file).saturating_sub(rough_size(file));
        }
        upper_bound <= threshold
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
