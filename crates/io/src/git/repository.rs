//! Asks `git` about one repository.

use std::ffi::OsStr;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

fn git(folder: &Path) -> Command {
    let mut command = Command::new("git");
    // A hook's variables would make git take `folder` for the top of the working tree.
    command
        .current_dir(folder)
        .env_remove("GIT_DIR")
        .env_remove("GIT_WORK_TREE");
    command
}

/// Standard output less its last line end, or else the first line of standard error.
pub fn ask(folder: &Path, arguments: &[&str]) -> io::Result<Result<String, String>> {
    let output = git(folder).args(arguments).stdin(Stdio::null()).output()?;
    let [out, error] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    Ok(match output.status.success() {
        true => Ok(out.trim_end_matches('\n').to_owned()),
        false => Err(error
            .lines()
            .next()
            .unwrap_or_default()
            .trim_start_matches("fatal: ")
            .to_owned()),
    })
}

/// The answer, if git has one that is not empty.
pub fn answer(folder: &Path, arguments: &[&str]) -> Option<String> {
    ask(folder, arguments)
        .ok()?
        .ok()
        .filter(|answer| !answer.is_empty())
}

/// A running `git cat-file`, which gives one object after another.
pub struct Repository {
    /// The top of its working tree, or its git folder if it has none.
    pub folder: PathBuf,
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Repository {
    pub fn open(folder: PathBuf, is_git_folder: bool) -> io::Result<Self> {
        let mut command = git(&folder);
        // The working tree that a submodule's configuration names may be gone.
        command.args(
            ["--git-dir=.", "--work-tree=."]
                .map(OsStr::new)
                .into_iter()
                .filter(|_| is_git_folder),
        );
        command
            .args(["cat-file", "--batch"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut child = command.stderr(Stdio::null()).spawn()?;
        let answers = BufReader::new(child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?);
        Ok(Self {
            folder,
            child,
            answers,
        })
    }

    /// The object's id, and its content up to one byte past the limit.
    pub fn read(&mut self, name: &str, limit: usize) -> io::Result<(String, Vec<u8>)> {
        writeln!(
            self.child.stdin.as_ref().ok_or(io::ErrorKind::BrokenPipe)?,
            "{name}"
        )?;
        let mut header = String::new();
        self.answers.read_line(&mut header)?;
        let mut words = header.split_whitespace();
        let found = words
            .next()
            .zip(words.nth(1).and_then(|size| size.parse::<u64>().ok()));
        let (id, size) =
            found.ok_or_else(|| io::Error::other("the repository lacks its content"))?;
        let kept = size.min((limit as u64).saturating_add(1));
        let mut bytes = Vec::with_capacity(kept as usize);
        self.answers.by_ref().take(kept).read_to_end(&mut bytes)?;
        io::copy(
            &mut self.answers.by_ref().take(size - kept + 1),
            &mut io::sink(),
        )?;
        Ok((id.to_owned(), bytes))
    }
}

impl Drop for Repository {
    fn drop(&mut self) {
        // Waiting closes its input, at which it ends.
        let _ = self.child.wait();
    }
}
