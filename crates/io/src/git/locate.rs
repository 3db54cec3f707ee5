//! Finds the repository, and the tree in it, that `--against REV` means for a path.

use std::io;
use std::path::{Path, PathBuf};

use crdvet_base::failure::Failure;
use crdvet_base::source::{absolute, display};

use super::command::{self, GitError, query};

pub struct RootTree {
    /// The top of the repository's working tree, with links resolved.
    pub top: PathBuf,
    pub id: String,
}

/// Finds the top tree of `revision`. `resolved` is `path` made absolute, with its links resolved.
pub fn find_root_tree(revision: &str, path: &Path, resolved: &Path) -> Result<RootTree, Failure> {
    // The path may have been deleted since the revision, so git runs in the nearest folder that
    // exists.
    let folder = resolved
        .ancestors()
        .find(|ancestor| ancestor.is_dir())
        .unwrap_or(resolved);
    let own_top = match command::run(folder, &["rev-parse", "--show-toplevel"]) {
        Ok(top) => PathBuf::from(top),
        Err(GitError::CannotRun(error)) => return Err(cannot_run_git(error)),
        Err(GitError::Failed(reason)) => {
            return Err(Failure::new(format!(
                "cannot read `{}` from git: {reason}",
                display(path)
            )));
        }
    };

    let tops = candidate_repositories(own_top);
    let tree_name = format!("{revision}^{{tree}}");
    for top in &tops {
        if let Some(id) = query(
            top,
            &[
                "rev-parse",
                "--verify",
                "--quiet",
                "--end-of-options",
                &tree_name,
            ],
        ) {
            let top = top.canonicalize().unwrap_or_else(|_| top.clone());
            return Ok(RootTree { top, id });
        }
    }
    let is_shallow =
        query(folder, &["rev-parse", "--is-shallow-repository"]).as_deref() == Some("true");
    if is_shallow {
        let remotes = query(folder, &["remote"]).unwrap_or_default();
        return Err(
            Failure::new(format!("this shallow clone has no revision `{revision}`"))
                .help(how_to_fetch(revision, &remotes)),
        );
    }
    Err(Failure::new(format!("git knows no revision `{revision}`"))
        .help("check its name, or fetch it first"))
}

/// Says which command brings a revision into a shallow clone. `remotes` has a remote's name on each
/// line.
fn how_to_fetch(revision: &str, remotes: &str) -> String {
    const ON_GITHUB: &str =
        "on GitHub Actions, `fetch-depth: 0` for actions/checkout fetches everything";
    // A revision such as `HEAD~2` needs history. The test also keeps a shell's special characters
    // out of the command.
    let is_plain_name = !revision.starts_with('-')
        && revision
            .chars()
            .all(|character| character.is_ascii_alphanumeric() || "/._-".contains(character));
    if !is_plain_name {
        return format!("run `git fetch --unshallow`; {ON_GITHUB}");
    }
    if let Some((remote, branch)) = revision.split_once('/')
        && remotes.lines().any(|known| known == remote)
    {
        return format!(
            "run `git fetch --depth=1 {remote} {branch}:refs/remotes/{revision}`; {ON_GITHUB}"
        );
    }
    let is_commit_id = revision.len() >= 40
        && revision
            .chars()
            .all(|character| character.is_ascii_hexdigit());
    if is_commit_id {
        return format!("run `git fetch --depth=1 origin {revision}`; {ON_GITHUB}");
    }
    format!(
        "run `git fetch --depth=1 origin {revision}:{revision}` for a branch, or \
         `git fetch --depth=1 origin tag {revision}` for a tag; {ON_GITHUB}"
    )
}

/// Lists the repositories in which to look for the revision, in that order.
///
/// For a path in a submodule, the user means a revision of the repository that they are working in.
/// The submodule's own `HEAD` is the new side of the comparison, so the superprojects come first.
fn candidate_repositories(own_top: PathBuf) -> Vec<PathBuf> {
    let working_folder = absolute(Path::new("."));
    let mut tops = vec![own_top.clone()];
    let mut top = own_top.clone();
    while !working_folder.starts_with(&top) {
        let Some(superproject) = query(&top, &["rev-parse", "--show-superproject-working-tree"])
        else {
            // The user is working outside all of these repositories.
            return vec![own_top];
        };
        top = PathBuf::from(superproject);
        tops.push(top.clone());
    }
    tops.reverse();
    tops
}

pub fn cannot_run_git(error: io::Error) -> Failure {
    Failure::new(format!("cannot run `git`: {error}"))
        .help("`--against` needs git; without it, name both sides")
}
