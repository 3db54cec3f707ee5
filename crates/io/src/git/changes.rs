//! Asks git which files a branch has changed. In a large repository that is much faster than
//! reading both sides.

use std::path::{Path, PathBuf};

use crdvet_base::failure::Failure;
use crdvet_base::source::{absolute, display};

use super::command::{self, GitError, query};
use super::locate::{cannot_run_git, find_root_tree};

/// Returns the files below a folder that were edited, added or removed since the checked-out branch
/// left the revision, whether or not that is committed. The paths start at the folder.
pub fn changed_files(revision: &str, folder: &Path) -> Result<Vec<PathBuf>, Failure> {
    let resolved = folder.canonicalize().unwrap_or_else(|_| absolute(folder));
    let root = find_root_tree(revision, folder, &resolved)?;
    // What others have merged since is no part of this branch. A shallow clone may not know where
    // the two parted.
    let start = query(
        folder,
        &["merge-base", "--end-of-options", revision, "HEAD"],
    )
    .unwrap_or(root.id);
    let edited = [
        "--no-optional-locks",
        "diff",
        "--name-only",
        "-z",
        "--relative",
        "--no-renames",
        &start,
        "--",
    ];
    let untracked = ["ls-files", "-z", "--others", "--exclude-standard"];

    let mut files = Vec::new();
    for arguments in [&edited[..], &untracked] {
        let names = command::run(folder, arguments).map_err(|error| match error {
            GitError::CannotRun(error) => cannot_run_git(error),
            GitError::Failed(why) => Failure::new(format!(
                "git cannot list the changes in `{}`: {why}",
                display(folder)
            )),
        })?;
        files.extend(names.split_terminator('\0').map(PathBuf::from));
    }
    Ok(files)
}
