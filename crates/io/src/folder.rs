//! Writes files to a folder: all of them or none, and nothing outside it.
//!
//! Each file is at all times either the old one or the new one, and other runs may write there at once.

use std::collections::BTreeMap;
use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use crate::interrupt::Deferral;
use crdvet_base::failure::Failure;

/// Contents by relative path.
type Files = BTreeMap<String, Vec<u8>>;

/// Whether the path is a `.git` or lies in one. Git runs the programs that its files name.
pub fn is_in_git(path: impl AsRef<Path>) -> bool {
    path.as_ref().to_string_lossy().split(['/', '\\']).any(|name| {
        // HFS+ ignores these characters. NTFS ignores what follows `:` and final dots, and has short names.
        let is_ignored = |it| matches!(it, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}');
        let name = name.split(':').next().unwrap_or(name).replace(is_ignored, "").to_lowercase();
        matches!(name.trim_end_matches(['.', ' ']), ".git" | "git~1")
    })
}

#[derive(Debug)]
pub struct Written<'f> {
    /// The files that were there with other contents.
    pub replaced: Vec<&'f str>,
    /// The files that were skipped, since they are in a `.git`.
    pub in_git: Vec<&'f str>,
}

/// Adds the files to `out`, replacing those of the same name. Only plain files and folders are made.
pub fn write_files<'f>(files: &'f Files, out: &Path) -> Result<Written<'f>, Failure> {
    let deferral = Deferral::begin();
    check_root(out).map_err(|error| cannot_write(out, &error))?;
    let failed = |path: &str, error| cannot_write(&out.join(path), &error);
    let (mut written, mut changed) = (
        Written {
            replaced: Vec::new(),
            in_git: Vec::new(),
        },
        Vec::new(),
    );
    for (path, content) in files {
        if is_in_git(path) {
            written.in_git.push(path);
            continue;
        }
        let found = deferral
            .check()
            .and_then(|()| inspect(out, path))
            .map_err(|error| failed(path, error))?;
        let is_same = found
            .as_ref()
            .is_some_and(|it| it.is_file() && it.len() == content.len() as u64)
            && fs::read(out.join(path)).is_ok_and(|old| old == *content);
        if !is_same {
            written.replaced.extend(found.map(|_| path.as_str()));
            changed.push((path, content));
        }
    }

    let mut journal = Journal::default();
    let staging = journal
        .stage_in(out)
        .map_err(|error| cannot_write(out, &error))?;
    let staged = |number: usize| staging.join(number.to_string());
    // Every byte is on disk before the first file is replaced, so a full disk or a signal changes nothing.
    for (number, (path, content)) in changed.iter().enumerate() {
        deferral
            .check()
            .and_then(|()| fs::write(staged(number), content))
            .map_err(|error| failed(path, error))?;
    }
    // From here on a signal waits, since finishing is as quick as going back.
    for (number, (path, _)) in changed.iter().enumerate() {
        journal
            .place(&staged(number), &out.join(path))
            .map_err(|error| failed(path, error))?;
    }
    journal.commit();
    Ok(written)
}

fn cannot_write(path: &Path, error: &io::Error) -> Failure {
    Failure::new(format!("cannot write `{}`: {error}", path.display()))
}

/// The user named this path, so links in it are followed.
fn check_root(out: &Path) -> io::Result<()> {
    if out.exists() && !out.is_dir() {
        return Err(io::Error::other("it is not a folder"));
    }
    let whole = std::path::absolute(out)?;
    let real = whole.ancestors().find_map(|above| {
        Some(
            above
                .canonicalize()
                .ok()?
                .join(whole.strip_prefix(above).ok()?),
        )
    });
    if real.is_some_and(is_in_git) {
        return Err(io::Error::other("crdvet never writes into a `.git` folder"));
    }
    Ok(())
}

/// What is at the path now. Fails if no file may be put there.
fn inspect(out: &Path, path: &str) -> io::Result<Option<Metadata>> {
    // On Windows a name may hold a drive or `..\`.
    if !Path::new(path)
        .components()
        .all(|part| matches!(part, Component::Normal(_)))
    {
        return Err(io::Error::other("it would be outside the folder"));
    }
    let mut folder = out.to_owned();
    for name in Path::new(path).parent().into_iter().flatten() {
        folder.push(name);
        let why = match metadata(&folder)? {
            Some(found) if found.is_dir() => continue,
            Some(found) if found.is_symlink() => "is a link, which could lead out of the folder",
            Some(_) => "is not a folder",
            None => return Ok(None),
        };
        return Err(io::Error::other(format!("`{}` {why}", folder.display())));
    }
    match metadata(&out.join(path))? {
        Some(found) if found.is_dir() => Err(io::Error::other("a folder has that name")),
        found => Ok(found),
    }
}

/// Of a link itself, not of what it names.
fn metadata(path: &Path) -> io::Result<Option<Metadata>> {
    match fs::symlink_metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        found => found.map(Some),
    }
}

/// Tells a file from one that another run put in its place.
type Stamp = (u64, u64, Option<SystemTime>);

fn stamp(path: &Path) -> io::Result<Stamp> {
    let found = fs::symlink_metadata(path)?;
    #[cfg(unix)]
    let inode = std::os::unix::fs::MetadataExt::ino(&found);
    #[cfg(not(unix))]
    let inode = 0;
    Ok((inode, found.len(), found.modified().ok()))
}

/// What this run changed. Dropping it changes that back.
#[derive(Default)]
struct Journal {
    folders: Vec<PathBuf>,
    /// Each file, and where the one that it replaced is kept.
    files: Vec<(PathBuf, Stamp, Option<PathBuf>)>,
    staging: Option<tempfile::TempDir>,
}

impl Journal {
    /// Inside `out`, since a rename cannot cross file systems.
    fn stage_in(&mut self, out: &Path) -> io::Result<PathBuf> {
        let staging = self.inside(out, || {
            tempfile::Builder::new().prefix(".crdvet-").tempdir_in(out)
        })?;
        Ok(self.staging.insert(staging).path().to_owned())
    }

    fn place(&mut self, staged: &Path, target: &Path) -> io::Result<()> {
        let kept = staged.with_extension("old");
        // A second name, so that the first is never missing. Some file systems have only copies.
        let kept = match fs::hard_link(target, &kept) {
            Ok(()) => Some(kept),
            Err(error) => match metadata(target)? {
                Some(found) if found.is_file() => Some(fs::copy(target, &kept).map(|_| kept)?),
                Some(_) => return Err(error),
                None => None,
            },
        };
        let ours = stamp(staged)?;
        // A rename replaces a link itself, never what it names.
        self.inside(target.parent().unwrap_or(target), || {
            fs::rename(staged, target)
        })?;
        self.files.push((target.to_owned(), ours, kept));
        Ok(())
    }

    /// Does what needs the folder. Another run may make it, or take back an empty one, at any time.
    fn inside<T>(&mut self, folder: &Path, action: impl Fn() -> io::Result<T>) -> io::Result<T> {
        const TRIES: usize = 4;
        let mut result = action();
        for _ in 0..TRIES {
            if result
                .as_ref()
                .is_err_and(|error| error.kind() == ErrorKind::NotFound)
            {
                result = self.make_folder(folder).and_then(|()| action());
            }
        }
        result
    }

    fn make_folder(&mut self, folder: &Path) -> io::Result<()> {
        let missing = folder
            .ancestors()
            .take_while(|it| !it.as_os_str().is_empty() && !it.exists());
        for folder in missing.collect::<Vec<_>>().into_iter().rev() {
            match fs::create_dir(folder) {
                Ok(()) => self.folders.push(folder.to_owned()),
                Err(_) if folder.is_dir() => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    fn commit(mut self) {
        self.files.clear();
        self.folders.clear();
    }
}

impl Drop for Journal {
    /// It goes on past a failure, and the user hears of the one that began it.
    fn drop(&mut self) {
        for (target, ours, kept) in self.files.iter().rev() {
            let _ = match kept {
                _ if !stamp(target).is_ok_and(|found| found == *ours) => Ok(()),
                Some(kept) => fs::rename(kept, target),
                None => fs::remove_file(target),
            };
        }
        self.staging = None;
        for folder in self.folders.iter().rev() {
            let _ = fs::remove_dir(folder);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn files(paths: &[&str]) -> Files {
        paths
            .iter()
            .map(|path| (path.to_string(), b"new".to_vec()))
            .collect()
    }

    fn listing(folder: &Path) -> Vec<String> {
        let mut found = Vec::new();
        for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
            let name = entry.file_name().into_string().unwrap();
            if entry.file_type().unwrap().is_dir() {
                found.push(format!("{name}/[{}]", listing(&entry.path()).join(" ")));
            } else {
                found.push(format!(
                    "{name}={}",
                    fs::read_to_string(entry.path()).unwrap_or_default()
                ));
            }
        }
        found.sort();
        found
    }

    #[test]
    fn merges_into_the_folder() {
        let out = tempfile::tempdir().unwrap();
        fs::write(out.path().join("a"), "old").unwrap();
        fs::write(out.path().join("mine"), "old").unwrap();
        fs::write(out.path().join("same"), "new").unwrap();
        assert_eq!(
            write_files(&files(&["a", "d/e/b", "same"]), out.path())
                .unwrap()
                .replaced,
            ["a"]
        );
        assert_eq!(
            listing(out.path()),
            ["a=new", "d/[e/[b=new]]", "mine=old", "same=new"]
        );
    }

    #[test]
    fn nothing_goes_into_git_by_any_of_its_names() {
        let out = tempfile::tempdir().unwrap();
        let hidden = [
            ".git/config",
            "a/.GIT/b",
            "b/.git",
            "GIT~1/a",
            ".git. /a",
            ".git::$A/a",
            ".g\u{200c}it/a",
            "c\\.git\\a",
        ];
        let all = files(&[&hidden[..], &[".gitignore", "a.git/b"]].concat());
        assert_eq!(
            write_files(&all, out.path()).unwrap().in_git.len(),
            hidden.len()
        );
        assert!(
            write_files(&all, &out.path().join("x/.git/y"))
                .unwrap_err()
                .message
                .contains("`.git`")
        );
        assert_eq!(listing(out.path()), [".gitignore=new", "a.git/[b=new]"]);
    }

    #[test]
    fn a_late_failure_restores_the_folder() {
        let out = tempfile::tempdir().unwrap();
        fs::write(out.path().join("a"), "old").unwrap();
        assert!(write_files(&files(&["a", "d/b", "z", "z/in-a-file"]), out.path()).is_err());
        assert_eq!(listing(out.path()), ["a=old"]);
    }

    #[test]
    fn undoing_spares_what_another_run_wrote() {
        let (out, mut journal) = (tempfile::tempdir().unwrap(), Journal::default());
        let staged = journal.stage_in(out.path()).unwrap().join("0");
        for path in ["d/both", "d/ours"] {
            fs::write(&staged, "first").unwrap();
            journal.place(&staged, &out.path().join(path)).unwrap();
        }
        write_files(&files(&["d/both", "d/theirs"]), out.path()).unwrap();
        drop(journal);
        assert_eq!(listing(out.path()), ["d/[both=new theirs=new]"]);
    }

    #[test]
    fn runs_at_once_all_succeed() {
        let parent = tempfile::tempdir().unwrap();
        let all: Files = (0..100)
            .map(|number| (format!("{number}/a/b"), b"new".to_vec()))
            .collect();
        for round in 0..5 {
            let out = parent.path().join(format!("{round}/out"));
            std::thread::scope(|scope| {
                for _ in 0..4 {
                    scope.spawn(|| write_files(&all, &out).unwrap());
                }
            });
            assert_eq!(
                listing(&out)
                    .iter()
                    .map(|it| it.ends_with("/[a/[b=new]]"))
                    .collect::<Vec<_>>(),
                [true; 100]
            );
        }
    }

    #[test]
    fn a_failure_restores_the_folder() {
        let out = tempfile::tempdir().unwrap();
        fs::write(out.path().join("a"), "old").unwrap();
        fs::create_dir(out.path().join("z")).unwrap();
        let error = write_files(&files(&["a", "d/b", "z"]), out.path()).unwrap_err();
        assert!(error.message.ends_with("a folder has that name"));
        assert_eq!(listing(out.path()), ["a=old", "z/[]"]);
    }

    #[test]
    fn a_failure_removes_a_folder_that_it_made() {
        let parent = tempfile::tempdir().unwrap();
        assert!(write_files(&files(&["a", "b/../../c"]), &parent.path().join("new/out")).is_err());
        assert!(write_files(&files(&["a", "a/b"]), &parent.path().join("new/out")).is_err());
        assert!(listing(parent.path()).is_empty());
    }

    #[cfg(unix)]
    #[test]
    fn links_in_the_folder_are_not_followed() {
        let (out, outside) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        fs::write(outside.path().join("a"), "old").unwrap();
        std::os::unix::fs::symlink(outside.path(), out.path().join("folder")).unwrap();
        std::os::unix::fs::symlink(outside.path().join("a"), out.path().join("file")).unwrap();
        assert!(
            write_files(&files(&["folder/a"]), out.path())
                .unwrap_err()
                .message
                .contains("is a link")
        );
        write_files(&files(&["file"]), out.path()).unwrap();
        assert_eq!(listing(out.path()), ["file=new", "folder="]);
        assert_eq!(listing(outside.path()), ["a=old"]);
    }
}
