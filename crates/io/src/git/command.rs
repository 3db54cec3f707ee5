//! Runs `git`, either for one answer or as a server of objects.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

fn git_in(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command.current_dir(folder);
    // In a hook these variables are set, and would make git take `folder` for the top of the
    // working tree.
    command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE");
    command
}

pub enum GitError {
    CannotRun(io::Error),
    /// Git ran and failed. This holds the first line of its message.
    Failed(String),
}

/// Runs git in `folder`, and returns its output without the final line break.
pub fn run(folder: &Path, arguments: &[&str]) -> Result<String, GitError> {
    let output = git_in(folder)
        .args(arguments)
        .stdin(Stdio::null())
        .output()
        .map_err(GitError::CannotRun)?;
    if !output.status.success() {
        let stderr = String::from_utf8_lossy(&output.stderr);
        let first_line = stderr.lines().next().unwrap_or_default();
        return Err(GitError::Failed(
            first_line.trim_start_matches("fatal: ").to_owned(),
        ));
    }
    let stdout = String::from_utf8_lossy(&output.stdout);
    Ok(stdout.trim_end_matches('\n').to_owned())
}

/// Like [`run`], but returns `None` if git fails or prints nothing.
pub fn query(folder: &Path, arguments: &[&str]) -> Option<String> {
    let output = run(folder, arguments).ok()?;
    if output.is_empty() {
        return None;
    }
    Some(output)
}

/// A running `git cat-file --batch`, which returns one object after another.
pub struct CatFile {
    child: Child,
    stdout: BufReader<ChildStdout>,
}

pub struct RawObject {
    pub id: String,
    pub content: Vec<u8>,
}

impl CatFile {
    pub fn in_working_tree(top: &Path) -> io::Result<Self> {
        Self::start(&mut git_in(top))
    }

    /// Starts git in a folder such as `.git/modules/NAME`.
    pub fn in_git_folder(folder: &Path) -> io::Result<Self> {
        // The working tree that the submodule's configuration names may be gone, so it is
        // overridden.
        Self::start(git_in(folder).args(["--git-dir=.", "--work-tree=."]))
    }

    fn start(git: &mut Command) -> io::Result<Self> {
        let mut child = git
            .args(["cat-file", "--batch"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let stdout = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self {
            child,
            stdout: BufReader::new(stdout),
        })
    }

    /// Reads the object that `name` stands for. Its content is cut one byte past `limit`.
    pub fn read(&mut self, name: &str, limit: usize) -> io::Result<RawObject> {
        let mut stdin = self.child.stdin.as_ref().ok_or(io::ErrorKind::BrokenPipe)?;
        writeln!(stdin, "{name}")?;

        // The reply is a line `ID TYPE SIZE`, the content, and a line break. For an object that git
        // lacks, it is only the line `NAME missing`.
        let mut header = String::new();
        self.stdout.read_line(&mut header)?;
        let words: Vec<&str> = header.split_whitespace().collect();
        let [id, _type, size] = words[..] else {
            return Err(missing_object());
        };
        let size: u64 = size.parse().map_err(|_| missing_object())?;

        let kept = size.min((limit as u64).saturating_add(1));
        let mut content = Vec::with_capacity(kept as usize);
        self.stdout.by_ref().take(kept).read_to_end(&mut content)?;
        let mut rest_of_reply = self.stdout.by_ref().take(size - kept + 1);
        io::copy(&mut rest_of_reply, &mut io::sink())?;
        Ok(RawObject {
            id: id.to_owned(),
            content,
        })
    }
}

fn missing_object() -> io::Error {
    io::Error::other("the repository lacks its content")
}

impl Drop for CatFile {
    fn drop(&mut self) {
        // `wait` closes git's standard input, which makes it exit.
        let _ = self.child.wait();
    }
}
