//! Builds layers for tests.

use std::io::Write;

use tar::{EntryType, Header};

/// Each entry is `folder/`, `file=content`, `link -> target` or `hard-link => target`.
pub fn tar(entries: &[&str]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for entry in entries {
        let (kind, path, target, content) = if let Some((path, target)) = entry.split_once(" -> ") {
            (EntryType::Symlink, path, target, "")
        } else if let Some((path, target)) = entry.split_once(" => ") {
            (EntryType::Link, path, target, "")
        } else if let Some((path, content)) = entry.split_once('=') {
            (EntryType::Regular, path, "", content)
        } else {
            (EntryType::Directory, *entry, "", "")
        };
        let mut header = Header::new_gnu();
        header.set_entry_type(kind);
        header.set_size(content.len() as u64);
        header.set_link_name_literal(target).unwrap();
        if path.len() > header.as_old().name.len() {
            builder
                .append_data(&mut header, path, content.as_bytes())
                .unwrap();
        } else {
            // Byte for byte, since `tar` would tidy or reject the odd paths under test.
            header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
            header.set_cksum();
            builder.append(&header, content.as_bytes()).unwrap();
        }
    }
    builder.into_inner().unwrap()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}
