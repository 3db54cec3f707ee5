//! Computes with paths, without touching the disk.

use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

static WORKING_FOLDER: LazyLock<PathBuf> =
    LazyLock::new(|| std::env::current_dir().unwrap_or_default());

/// What reports call standard input.
pub const STDIN: &str = "<stdin>";

/// Returns the path as reports show it: with forward slashes, and relative to the working folder if
/// it lies inside that.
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

/// Makes the path absolute and resolves each `..`, without following links.
pub fn absolute(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in WORKING_FOLDER.join(path).components() {
        match part {
            Component::ParentDir => {
                plain.pop();
            }
            _ => plain.push(part),
        }
    }
    plain
}

/// Returns the relative path that leads from `folder` to `path`.
pub fn relative(path: &Path, folder: &Path) -> PathBuf {
    let path = absolute(path);
    let folder = absolute(folder);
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

/// Returns the folder that is `levels` above the path. It stays relative if the path is.
pub fn above(path: &Path, levels: usize) -> PathBuf {
    let mut folder = path.to_owned();
    for _ in 0..levels {
        // A path such as `.` or `..` has no last name to remove.
        if folder.file_name().is_none() {
            folder.push("..");
            continue;
        }
        folder.pop();
        if folder.as_os_str().is_empty() {
            folder.push(".");
        }
    }
    folder
}

/// Returns the shortest spelling of a path, which is relative if the path is.
pub fn tidy(path: &Path) -> PathBuf {
    if path.is_absolute() {
        return absolute(path);
    }
    let relative = relative(path, Path::new("."));
    if relative.as_os_str().is_empty() {
        return PathBuf::from(".");
    }
    relative
}
