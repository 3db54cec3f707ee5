//! Rewrites a file that several runs may be rewriting at once, as under `make -j` or pre-commit's batches.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use same_file::Handle;

use crate::interrupt::Deferral;
use crdvet_base::source;

/// The right to rewrite a file, which one process has at a time.
///
/// The lock is on a file beside it, since rewriting replaces the file itself with a new one.
pub struct LockedFile {
    path: PathBuf,
    lock_path: PathBuf,
    _lock: Handle,
    /// Ctrl-C would leave the lock file and the staged text behind.
    _deferral: Deferral,
}

impl LockedFile {
    /// Waits until no other run has the lock. The file need not exist yet.
    pub fn lock(path: &Path) -> io::Result<Self> {
        // A link stays, and the file that it leads to is rewritten.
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
            // The run before this one removed the lock file while this one waited. A lock on a file that is
            // gone keeps nobody out.
            match Handle::from_path(&lock_path) {
                Ok(current) if current == lock => {
                    return Ok(Self {
                        path,
                        lock_path,
                        _lock: lock,
                        _deferral: Deferral::begin(),
                    });
                }
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                _ => {}
            }
        }
    }

    /// A reader sees either the old text or the new one. The file keeps its mode and its owner.
    pub fn replace(&self, text: &str) -> io::Result<()> {
        let folder = source::above(&self.path, 1);
        let mut staged = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        if let Ok(old) = fs::metadata(&self.path) {
            staged.as_file().set_permissions(old.permissions())?;
            keep_owner(staged.as_file(), &old);
        }
        staged.write_all(text.as_bytes())?;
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

/// This matters to root in a container, which is also the only user who may give a file away.
#[cfg(unix)]
fn keep_owner(new: &File, old: &fs::Metadata) {
    use std::os::unix::fs::{MetadataExt, fchown};
    let _ = fchown(new, Some(old.uid()), Some(old.gid()));
}

#[cfg(not(unix))]
fn keep_owner(_: &File, _: &fs::Metadata) {}
