//! Tar files, such as a packaged chart. They are unpacked in memory, as a layer is.

use crate::image;
use crate::size::larger_than_limit;
use crdvet_base::failure::Failure;
use crdvet_base::limits::{DOWNLOAD_BYTES, INNER_ARCHIVES};
use crdvet_base::remote::Files;

pub fn has_archive_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    [".tgz", ".tar.gz", ".tar"]
        .iter()
        .any(|extension| name.ends_with(extension))
}

/// Whether the bytes start like gzip or like a tar.
pub fn has_archive_header(bytes: &[u8]) -> bool {
    bytes.starts_with(&[0x1f, 0x8b]) || bytes.get(257..263) == Some(b"ustar\0")
}

/// Returns the files by their paths. A packaged dependency under `charts/` becomes a folder of its
/// name.
pub fn unpack(name: &str, bytes: &[u8]) -> Result<Files, Failure> {
    unpack_with_dependencies(bytes).map_err(|reason| {
        Failure::new(format!("cannot unpack `{name}`: {reason}"))
            .help("name a chart as `helm package` writes it, or a folder that holds the CRDs")
    })
}

fn unpack_with_dependencies(bytes: &[u8]) -> Result<Files, String> {
    check_size(bytes.len())?;
    let mut pending = Vec::from_iter(image::layer_files(bytes).map_err(|error| error.message)?);
    let mut size: usize = pending
        .iter()
        .map(|(path, content)| path.len() + content.len())
        .sum();
    let mut inner_archives = 0;
    let mut files = Files::new();
    while let Some((path, content)) = pending.pop() {
        let is_dependency = path.ends_with(".tgz") && path.rsplit('/').nth(1) == Some("charts");
        if !is_dependency {
            files.insert(path, content);
            continue;
        }
        inner_archives += 1;
        if inner_archives > INNER_ARCHIVES {
            return Err(format!(
                "it holds more than the limit of {INNER_ARCHIVES} packaged charts"
            ));
        }
        for (inner_path, inner_content) in
            image::layer_files(&content).map_err(|error| error.message)?
        {
            let whole_path = format!("{path}/{inner_path}");
            size += whole_path.len() + inner_content.len();
            check_size(size)?;
            pending.push((whole_path, inner_content));
        }
    }
    Ok(files)
}

fn check_size(size: usize) -> Result<(), String> {
    if size > DOWNLOAD_BYTES {
        return Err(larger_than_limit("it", DOWNLOAD_BYTES as u64));
    }
    Ok(())
}

/// Packs an image's files as one tar, for the cache.
pub fn pack(files: &Files) -> Result<Vec<u8>, Failure> {
    let failure = |error| Failure::new(format!("cannot keep the image's files: {error}"));
    let mut builder = tar::Builder::new(Vec::new());
    for (path, content) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        builder
            .append_data(&mut header, path, content.as_slice())
            .map_err(failure)?;
    }
    builder.into_inner().map_err(failure)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tar(files: impl IntoIterator<Item = (String, Vec<u8>)>) -> Vec<u8> {
        pack(&files.into_iter().collect()).unwrap()
    }

    #[test]
    fn inner_archives_on_both_sides() {
        let inner = tar([("b/crds/b.yaml".to_owned(), b"text".to_vec())]);
        let chart = |count| tar((0..count).map(|at| (format!("a/charts/{at}.tgz"), inner.clone())));
        assert_eq!(
            unpack("a.tgz", &chart(256)).unwrap()["a/charts/7.tgz/b/crds/b.yaml"],
            b"text"
        );
        assert!(
            unpack("a.tgz", &chart(257))
                .unwrap_err()
                .message
                .ends_with("limit of 256 packaged charts")
        );
    }
}
