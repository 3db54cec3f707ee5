//! Rewrites a file that several runs may be rewriting at once, as under `make -j` or pre-commit's
//! batches.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crdvet_base::source;
use same_file::Handle;

use crate::interrupt::SignalGuard;

/// An exclusive lock for rewriting a file. Dropping it releases the lock.
///
/// The lock is taken on a second file beside the first, since rewriting replaces the first with a
/// new file.
pub struct LockedFile {
    path: PathBuf,
    lock_path: PathBuf,
    _lock: Handle,
    /// Ctrl-C would leave the lock file and the staged text behind.
    _signal_guard: SignalGuard,
}

impl LockedFile {
    /// Waits until no other run has the lock. The file need not exist yet.
    pub fn lock(path: &Path) -> io::Result<Self> {
        // If the path is a link, the linked file is rewritten and the link stays.
        let path = path.canonicalize().unwrap_or(path.to_owned());
        fs::create_dir_all(source::above(&path, 1))?;
        let lock_path = path.with_added_extension("crdvet-lock");
        loop {
            let file = File::options()
                .write(true)
                .create(true)
                .truncate(false)
                .open(&lock_path)?;
            file.lock()?;
            let lock = Handle::from_file(file)?;
            // The previous holder may have removed the lock file while we waited. A lock on a
            // removed file keeps nobody out, so in that case we start over.
            match Handle::from_path(&lock_path) {
                Ok(current) if current == lock => {
                    return Ok(Self {
                        path,
                        lock_path,
                        _lock: lock,
                        _signal_guard: SignalGuard::new(),
                    });
                }
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                _ => {}
            }
        }
    }

    /// Replaces the file's content, and keeps its mode and its owner. A reader sees either the old
    /// text or the new one.
    pub fn replace(&self, bytes: &[u8]) -> io::Result<()> {
        let folder = source::above(&self.path, 1);
        let mut staged = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        if let Ok(old) = fs::metadata(&self.path) {
            staged.as_file().set_permissions(old.permissions())?;
            keep_owner(staged.as_file(), &old);
        }
        staged.write_all(bytes)?;
        staged.persist(&self.path)?;
        Ok(())
    }
}

impl Drop for LockedFile {
    fn drop(&mut self) {
        // A lock file that is left behind does no harm: the next run takes it over.
        let _ = fs::remove_file(&self.lock_path);
    }
}

/// Gives the new file the old one's owner, so that a run as root in a container does not take over
/// the user's file. Only root may do this, so a failure is ignored.
#[cfg(unix)]
fn keep_owner(new: &File, old: &fs::Metadata) {
    use std::os::unix::fs::{MetadataExt, fchown};
    let _ = fchown(new, Some(old.uid()), Some(old.gid()));
}

#[cfg(not(unix))]
fn keep_owner(_: &File, _: &fs::Metadata) {}
