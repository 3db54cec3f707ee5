//! What the fuzz targets run. Each function takes any bytes, and must neither panic nor hang.
//!
//! `tests/cli/fuzz_seeds.rs` includes these files, so that `cargo test` notices when a change
//! breaks them.

pub mod commands;
pub mod parsers;

use crdvet_base::kube::KubeVersion;
use crdvet_base::source::Memory;

/// The length chooses the release, so that a seed can be an ordinary file.
fn release_for(bytes: &[u8]) -> KubeVersion {
    KubeVersion::v1(match bytes.len() % 7 {
        0..=2 => 34,
        3 => 36,
        4 => 30,
        5 => 25,
        _ => 21,
    })
}

fn in_memory(files: &[(&str, &[u8])]) -> Memory<'static> {
    Memory::new(
        files
            .iter()
            .map(|&(name, bytes)| (name.to_owned(), bytes.to_vec()))
            .collect(),
    )
}

/// Corrects the checksums of a tar, which would otherwise turn away nearly every mutation.
fn with_checksums(bytes: &[u8]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for block in bytes.chunks_exact_mut(512) {
        let is_header = block.get(257..262) == Some(b"ustar");
        if is_header {
            let mut header = tar::Header::from_byte_slice(block).clone();
            header.set_cksum();
            block.copy_from_slice(header.as_bytes());
        }
    }
    bytes
}
