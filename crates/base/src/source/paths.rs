//! Paths, worked out without touching the disk.

use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

static WORKING_FOLDER: LazyLock<PathBuf> =
    LazyLock::new(|| std::env::current_dir().unwrap_or_default());

/// What reports call standard input.
pub const STDIN: &str = "<stdin>";

/// With forward slashes, and from the working folder if it lies inside that.
pub fn display(path: &Path) -> String {
    let path = path.strip_prefix(&*WORKING_FOLDER).unwrap_or(path);
    let plain: PathBuf = path
        .components()
        .filter(|part| *part != Component::CurDir)
        .collect();
    let name = plain
        .to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/");
    if name.is_empty() {
        ".".to_owned()
    } else {
        name
    }
}

/// From the root and without `..`.
pub fn absolute(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in WORKING_FOLDER.join(path).components() {
        match part {
            Component::ParentDir => drop(plain.pop()),
            _ => plain.push(part),
        }
    }
    plain
}

/// The way from a folder to the path.
pub fn relative(path: &Path, folder: &Path) -> PathBuf {
    let (path, folder) = (absolute(path), absolute(folder));
    let shared = path
        .components()
        .zip(folder.components())
        .take_while(|(a, b)| a == b)
        .count();
    let up = folder
        .components()
        .skip(shared)
        .map(|_| Component::ParentDir);
    up.chain(path.components().skip(shared)).collect()
}

/// The folder so many levels above, written the way that the user wrote the path.
pub fn above(path: &Path, levels: usize) -> PathBuf {
    (0..levels).fold(path.to_owned(), |path, _| match path.parent() {
        Some(parent) if parent.as_os_str().is_empty() && path.file_name().is_some() => ".".into(),
        Some(parent) if path.file_name().is_some() => parent.to_owned(),
        _ => path.join(".."),
    })
}
