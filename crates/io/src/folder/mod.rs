//! Writes files to a folder: all of them or none, and nothing outside it.
//!
//! Each file is at all times either the old one or the new one. Other runs may write to the same
//! folder at the same time.

mod transaction;

use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Component, Path};

use crdvet_base::failure::Failure;
use crdvet_base::remote::Files;

use self::transaction::Transaction;
use crate::interrupt::SignalGuard;

/// What the user should hear about a successful [`write_files`].
#[derive(Debug, Default)]
pub struct Written<'f> {
    /// The files that already existed with other contents.
    pub replaced: Vec<&'f str>,
    /// The files that were skipped because they are in a `.git` folder.
    pub in_git: Vec<&'f str>,
}

/// Adds the files to `out`, replacing those of the same name. It creates only plain files and
/// folders.
pub fn write_files<'f>(files: &'f Files, out: &Path) -> Result<Written<'f>, Failure> {
    let signal_guard = SignalGuard::new();
    check_output_folder(out).map_err(|error| cannot_write(out, &error))?;

    let mut written = Written::default();
    let mut changed = Vec::new();
    for (path, content) in files {
        if is_in_git(path) {
            written.in_git.push(path);
            continue;
        }
        let target = out.join(path);
        signal_guard
            .check()
            .map_err(|error| cannot_write(&target, &error))?;
        let existing = check_target(out, path).map_err(|error| cannot_write(&target, &error))?;
        if let Some(existing) = existing {
            if has_content(&target, &existing, content) {
                continue;
            }
            written.replaced.push(path);
        }
        changed.push((target, content));
    }

    // Every byte is on disk before the first file is replaced, so a full disk or a signal changes
    // nothing.
    let mut transaction = Transaction::default();
    let staging = transaction
        .create_staging_folder(out)
        .map_err(|error| cannot_write(out, &error))?;
    let mut moves = Vec::new();
    for (number, (target, content)) in changed.into_iter().enumerate() {
        let staged = staging.join(number.to_string());
        signal_guard
            .check()
            .map_err(|error| cannot_write(&target, &error))?;
        fs::write(&staged, content).map_err(|error| cannot_write(&target, &error))?;
        moves.push((staged, target));
    }

    // From here on a signal has to wait, since finishing is as quick as rolling back.
    for (staged, target) in moves {
        transaction
            .move_into_place(&staged, &target)
            .map_err(|error| cannot_write(&target, &error))?;
    }
    transaction.commit();
    Ok(written)
}

/// Whether the path is a `.git` or lies in one. Git runs programs that the files in there name, so
/// writing to them would let an image run code.
pub fn is_in_git(path: impl AsRef<Path>) -> bool {
    path.as_ref()
        .to_string_lossy()
        .split(['/', '\\'])
        .any(is_name_of_git_folder)
}

/// Whether some file system takes this name for `.git`.
fn is_name_of_git_folder(name: &str) -> bool {
    // NTFS reads what follows a colon as the name of a stream in the file.
    let name = name.split(':').next().unwrap_or(name);
    let name = name.replace(is_ignored_by_hfs, "").to_lowercase();
    // Windows also ignores dots and spaces at the end, and has `git~1` as a short name.
    matches!(name.trim_end_matches(['.', ' ']), ".git" | "git~1")
}

fn is_ignored_by_hfs(character: char) -> bool {
    matches!(character, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}')
}

fn cannot_write(path: &Path, error: &io::Error) -> Failure {
    Failure::new(format!("cannot write `{}`: {error}", path.display()))
}

/// Fails if `out` is a file, or leads into a `.git`. The user named this path, so links in it are
/// allowed.
fn check_output_folder(out: &Path) -> io::Result<()> {
    if out.exists() && !out.is_dir() {
        return Err(io::Error::other("it is not a folder"));
    }
    // The folder need not exist yet, so links are resolved in the longest part of its path that
    // does.
    let absolute = std::path::absolute(out)?;
    for ancestor in absolute.ancestors() {
        if let Ok(resolved) = ancestor.canonicalize()
            && let Ok(rest) = absolute.strip_prefix(ancestor)
        {
            if is_in_git(resolved.join(rest)) {
                return Err(io::Error::other("crdvet never writes into a `.git` folder"));
            }
            break;
        }
    }
    Ok(())
}

/// Fails if no file may be put at `path` below `out`. Otherwise, returns what is there now.
fn check_target(out: &Path, path: &str) -> io::Result<Option<Metadata>> {
    let path = Path::new(path);
    // On Windows, a name from a tar may hold a drive or `..\`.
    if !path
        .components()
        .all(|part| matches!(part, Component::Normal(_)))
    {
        return Err(io::Error::other("it would be outside the folder"));
    }
    let mut folder = out.to_owned();
    for name in path.parent().unwrap_or(Path::new("")) {
        folder.push(name);
        let problem = match symlink_metadata(&folder)? {
            Some(found) if found.is_dir() => continue,
            Some(found) if found.is_symlink() => "is a link, which could lead out of the folder",
            Some(_) => "is not a folder",
            None => return Ok(None),
        };
        return Err(io::Error::other(format!(
            "`{}` {problem}",
            folder.display()
        )));
    }
    let existing = symlink_metadata(&out.join(path))?;
    if existing.as_ref().is_some_and(Metadata::is_dir) {
        return Err(io::Error::other("a folder has that name"));
    }
    Ok(existing)
}

fn has_content(path: &Path, metadata: &Metadata, content: &[u8]) -> bool {
    metadata.is_file()
        && metadata.len() == content.len() as u64
        && fs::read(path).is_ok_and(|old| old == content)
}

/// Like [`fs::symlink_metadata`], but returns `None` if nothing is at the path.
fn symlink_metadata(path: &Path) -> io::Result<Option<Metadata>> {
    match fs::symlink_metadata(path) {
        Ok(metadata) => Ok(Some(metadata)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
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
        let out = tempfile::tempdir().unwrap();
        let mut transaction = Transaction::default();
        let staged = transaction
            .create_staging_folder(out.path())
            .unwrap()
            .join("0");
        for path in ["d/both", "d/ours"] {
            fs::write(&staged, "first").unwrap();
            transaction
                .move_into_place(&staged, &out.path().join(path))
                .unwrap();
        }
        write_files(&files(&["d/both", "d/theirs"]), out.path()).unwrap();
        drop(transaction);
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
                    .map(|entry| entry.ends_with("/[a/[b=new]]"))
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
        let out = tempfile::tempdir().unwrap();
        let outside = tempfile::tempdir().unwrap();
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
