//! How much an image may hold. Images come from strangers.

use crdvet_base::image::ImageError;
use crdvet_base::limits::{
    CATALOG_FOLDER_BYTES, CATALOG_IMAGE_BYTES, CATALOG_IMAGE_ENTRIES, IMAGE_BYTES, IMAGE_ENTRIES,
    IMAGE_LAYERS, TIMEOUTS_FOR_A_CATALOG_TOOL, TIMEOUTS_FOR_A_TOOL,
};

use crate::size::{format_size, larger_than_limit};

/// The limits that an image's parts count toward together.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub layers: usize,
    /// The size of all layers as they are stored.
    pub layer_bytes: u64,
    /// The size of all layers once decompressed, and of all files once links are copied.
    pub unpacked_bytes: u64,
    /// The size of the files that are decompressed only to get past them.
    pub dropped_bytes: u64,
    pub entries: usize,
    /// How many times `--pull-timeout` a container tool may take.
    pub tool_timeouts: u32,
    pub help: &'static str,
}

impl Limits {
    pub const BUNDLE: Self = Self {
        layers: IMAGE_LAYERS,
        layer_bytes: IMAGE_BYTES,
        unpacked_bytes: IMAGE_BYTES,
        dropped_bytes: 0,
        entries: IMAGE_ENTRIES,
        tool_timeouts: TIMEOUTS_FOR_A_TOOL,
        help: "a bundle image is small: check that this is the bundle and not the operator's own image",
    };

    pub const CATALOG: Self = Self {
        layers: IMAGE_LAYERS,
        layer_bytes: CATALOG_IMAGE_BYTES,
        unpacked_bytes: CATALOG_FOLDER_BYTES,
        dropped_bytes: CATALOG_IMAGE_BYTES,
        entries: CATALOG_IMAGE_ENTRIES,
        tool_timeouts: TIMEOUTS_FOR_A_CATALOG_TOOL,
        help: "check the folder that the image was built from",
    };

    pub fn check_layers(&self, sizes: &[u64]) -> Result<(), ImageError> {
        if sizes.len() > self.layers {
            let message = format!(
                "it has {} layers, past the limit of {}",
                sizes.len(),
                self.layers
            );
            return Err(self.refusal(message));
        }
        let total = sizes
            .iter()
            .fold(0, |total: u64, size| total.saturating_add(*size));
        if total > self.layer_bytes {
            let limit = format_size(self.layer_bytes);
            return Err(self.refusal(format!(
                "its layers take {}, past the limit of {limit}",
                format_size(total)
            )));
        }
        Ok(())
    }

    pub fn too_much_unpacked(&self) -> ImageError {
        self.refusal(format!(
            "the unpacked size is past the limit of {}",
            format_size(self.unpacked_bytes)
        ))
    }

    pub fn too_much_dropped(&self) -> ImageError {
        self.refusal(format!(
            "the size of its other files is past the limit of {}",
            format_size(self.dropped_bytes)
        ))
    }

    fn refusal(&self, message: String) -> ImageError {
        ImageError::new(message).with_help(self.help)
    }

    pub fn too_many_entries(&self) -> ImageError {
        self.refusal(format!(
            "the number of files and folders is past the limit of {}",
            self.entries
        ))
    }
}

pub fn too_large(what: &str, max_bytes: u64) -> ImageError {
    ImageError::new(larger_than_limit(what, max_bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: u64 = 1 << 20;

    #[test]
    fn layer_count_and_size_on_both_sides() {
        let check = |sizes: &[u64]| {
            Limits::BUNDLE
                .check_layers(sizes)
                .map_err(|error| error.message)
        };
        assert_eq!(check(&[1; 256]), Ok(()));
        assert_eq!(
            check(&[1; 257]).unwrap_err(),
            "it has 257 layers, past the limit of 256"
        );
        assert_eq!(check(&[64 * MIB, 64 * MIB]), Ok(()));
        assert_eq!(
            check(&[64 * MIB, 64 * MIB + 1]).unwrap_err(),
            "its layers take 129 MiB, past the limit of 128 MiB"
        );
        assert!(check(&[u64::MAX, 2]).is_err());
    }
}
