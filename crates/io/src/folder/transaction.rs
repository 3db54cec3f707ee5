//! Moves files into place, and remembers how to undo that.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tempfile::TempDir;

use super::symlink_metadata;

/// The changes that this run has made to a folder. Dropping it without [`Self::commit`] undoes
/// them.
#[derive(Default)]
pub struct Transaction {
    created_folders: Vec<PathBuf>,
    placed_files: Vec<PlacedFile>,
    staging: Option<TempDir>,
}

struct PlacedFile {
    path: PathBuf,
    identity: FileIdentity,
    /// Where the file that it replaced is kept, if there was one.
    backup: Option<PathBuf>,
}

/// Tells our file from one that another run has since put in its place.
#[derive(PartialEq)]
struct FileIdentity {
    inode: u64,
    size: u64,
    modified: Option<SystemTime>,
}

impl FileIdentity {
    fn of(path: &Path) -> io::Result<Self> {
        let metadata = fs::symlink_metadata(path)?;
        #[cfg(unix)]
        let inode = std::os::unix::fs::MetadataExt::ino(&metadata);
        #[cfg(not(unix))]
        let inode = 0;
        Ok(Self {
            inode,
            size: metadata.len(),
            modified: metadata.modified().ok(),
        })
    }
}

impl Transaction {
    /// Creates a temporary folder for the new files. It is inside `out`, since a rename cannot
    /// cross file systems.
    pub fn create_staging_folder(&mut self, out: &Path) -> io::Result<PathBuf> {
        let staging = self.with_folder(out, || {
            tempfile::Builder::new().prefix(".crdvet-").tempdir_in(out)
        })?;
        let path = staging.path().to_owned();
        self.staging = Some(staging);
        Ok(path)
    }

    pub fn move_into_place(&mut self, staged: &Path, target: &Path) -> io::Result<()> {
        let backup = back_up(target, staged.with_extension("old"))?;
        let identity = FileIdentity::of(staged)?;
        let folder = target.parent().unwrap_or(target);
        // If the target is a link, a rename replaces the link and leaves the linked file alone.
        self.with_folder(folder, || fs::rename(staged, target))?;
        self.placed_files.push(PlacedFile {
            path: target.to_owned(),
            identity,
            backup,
        });
        Ok(())
    }

    pub fn commit(mut self) {
        self.placed_files.clear();
        self.created_folders.clear();
    }

    /// Runs an action that needs `folder`, and creates the folder if the action finds it missing.
    ///
    /// This may take several tries, since another run that rolls back removes its empty folders.
    fn with_folder<T>(
        &mut self,
        folder: &Path,
        action: impl Fn() -> io::Result<T>,
    ) -> io::Result<T> {
        const RETRIES: usize = 4;
        let mut result = action();
        for _ in 0..RETRIES {
            if !matches!(&result, Err(error) if error.kind() == ErrorKind::NotFound) {
                break;
            }
            result = self.create_folder(folder).and_then(|()| action());
        }
        result
    }

    /// Like [`fs::create_dir_all`], but records each folder that it creates.
    fn create_folder(&mut self, folder: &Path) -> io::Result<()> {
        let missing: Vec<&Path> = folder
            .ancestors()
            .take_while(|ancestor| !ancestor.as_os_str().is_empty() && !ancestor.exists())
            .collect();
        for folder in missing.into_iter().rev() {
            match fs::create_dir(folder) {
                Ok(()) => self.created_folders.push(folder.to_owned()),
                // Another run created it first.
                Err(_) if folder.is_dir() => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

/// Keeps what is at `target` under a second name, and returns that name. Returns `None` if nothing
/// is there. The file is not moved, so that a reader never finds it missing.
fn back_up(target: &Path, backup: PathBuf) -> io::Result<Option<PathBuf>> {
    let Err(link_error) = fs::hard_link(target, &backup) else {
        return Ok(Some(backup));
    };
    let Some(existing) = symlink_metadata(target)? else {
        return Ok(None);
    };
    if !existing.is_file() {
        return Err(link_error);
    }
    // Some file systems have no hard links.
    fs::copy(target, &backup)?;
    Ok(Some(backup))
}

impl Drop for Transaction {
    /// Rolls back as much as it can. Its own errors are ignored, since the user is told of the
    /// failure that caused the rollback.
    fn drop(&mut self) {
        for file in self.placed_files.iter().rev() {
            let is_still_ours =
                FileIdentity::of(&file.path).is_ok_and(|found| found == file.identity);
            if !is_still_ours {
                continue;
            }
            let _ = match &file.backup {
                Some(backup) => fs::rename(backup, &file.path),
                None => fs::remove_file(&file.path),
            };
        }
        // The staging folder has to go first, since only an empty folder can be removed.
        self.staging = None;
        for folder in self.created_folders.iter().rev() {
            let _ = fs::remove_dir(folder);
        }
    }
}
