//! Tar files, such as a packaged chart. They are unpacked in memory, as a layer is.

use std::collections::BTreeMap;

use crate::image;
use crdvet_base::failure::Failure;
use crdvet_base::limits::{DOWNLOAD_BYTES, INNER_ARCHIVES};

pub fn is_named_as_one(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    [".tgz", ".tar.gz", ".tar"]
        .iter()
        .any(|extension| name.ends_with(extension))
}

pub fn starts_as_one(bytes: &[u8]) -> bool {
    bytes.starts_with(&[0x1f, 0x8b]) || bytes.get(257..263) == Some(b"ustar\0")
}

/// The files by their paths. A packaged dependency under `charts/` becomes a folder of its name.
pub fn unpack(name: &str, bytes: &[u8]) -> Result<BTreeMap<String, Vec<u8>>, Failure> {
    let failure = |cause: String| {
        Failure::new(format!("cannot unpack `{name}`: {cause}"))
            .help("name a chart as `helm package` writes it, or a folder that holds the CRDs")
    };
    let too_large = || {
        failure(format!(
            "it is larger than the limit of {} MiB",
            DOWNLOAD_BYTES >> 20
        ))
    };
    if bytes.len() > DOWNLOAD_BYTES {
        return Err(too_large());
    }
    let read = |bytes: &[u8]| image::layer_files(bytes).map_err(|error| failure(error.message));
    let mut pending = Vec::from_iter(read(bytes)?);
    let size_of = |files: &[(String, Vec<u8>)]| {
        files
            .iter()
            .map(|it| it.0.len() + it.1.len())
            .sum::<usize>()
    };
    let (mut files, mut size, mut archives) = (BTreeMap::new(), size_of(&pending), 0);
    while let Some((path, content)) = pending.pop() {
        if !path.ends_with(".tgz") || path.rsplit('/').nth(1) != Some("charts") {
            files.insert(path, content);
            continue;
        }
        archives += 1;
        if archives > INNER_ARCHIVES {
            return Err(failure(format!(
                "it holds more than the limit of {INNER_ARCHIVES} packaged charts"
            )));
        }
        for (below, content) in read(&content)? {
            size += size_of(std::slice::from_ref(
                pending.push_mut((format!("{path}/{below}"), content)),
            ));
            if size > DOWNLOAD_BYTES {
                return Err(too_large());
            }
        }
    }
    Ok(files)
}

/// The reverse, for the cache.
pub fn pack(files: &BTreeMap<String, Vec<u8>>) -> Result<Vec<u8>, Failure> {
    let mut builder = tar::Builder::new(Vec::new());
    let packed = files.iter().try_for_each(|(path, content)| {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        builder.append_data(&mut header, path, content.as_slice())
    });
    packed
        .and_then(|()| builder.into_inner())
        .map_err(|error| Failure::new(format!("cannot keep the image's files: {error}")))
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
