//! Runs another program, with a limit on its time and on the size of its output.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use crdvet_base::limits::PROGRAM_OUTPUT_BYTES;

use crate::interrupt::SignalGuard;

/// How much of the end of standard error is kept.
const KEPT_STDERR_BYTES: usize = 64 << 10;
/// How often the limits are checked while the program is silent.
const POLL_INTERVAL: Duration = Duration::from_millis(10);
/// How long a program gets to clean up after SIGTERM, and its pipes get to close after it has
/// exited.
const GRACE_PERIOD: Duration = Duration::from_secs(1);

pub struct ProcessOptions<'a> {
    pub time_limit: Duration,
    /// The whole of standard input. It must fit in a pipe's buffer.
    pub stdin: &'a str,
    /// Whether the program may ask for a passphrase on the terminal.
    pub may_prompt: bool,
}

#[derive(Debug)]
pub struct ProcessOutput {
    pub status: ExitStatus,
    /// The part of standard output that had not been read yet.
    pub stdout: Vec<u8>,
}

enum Chunk {
    Stdout(Vec<u8>),
    Stderr(Vec<u8>),
}

/// A running program, whose standard output can be read. Dropping it ends the program.
///
/// The text of each error is meant to follow the program's name, as in "did not finish within 5 s".
/// The error for the time limit has the kind `TimedOut`.
pub struct Process {
    child: Child,
    /// Whether the program leads a process group, so that what it started can be ended with it.
    leads_group: bool,
    is_finished: bool,
    chunks: Receiver<Chunk>,
    unread_stdout: VecDeque<u8>,
    stderr_tail: Vec<u8>,
    total_stderr_bytes: usize,
    time_limit: Duration,
    started: Instant,
    signal_guard: SignalGuard,
}

impl Process {
    pub fn start(command: &mut Command, options: &ProcessOptions<'_>) -> io::Result<Self> {
        let signal_guard = SignalGuard::new();
        // Only the foreground process group may read the terminal, so a program that may prompt
        // has to stay in ours.
        let leads_group = !options.may_prompt || std::fs::File::open("/dev/tty").is_err();
        #[cfg(unix)]
        if leads_group {
            std::os::unix::process::CommandExt::process_group(command, 0);
        }
        let child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;

        let (sender, chunks) = mpsc::sync_channel(16);
        let mut process = Self {
            child,
            leads_group,
            is_finished: false,
            chunks,
            unread_stdout: VecDeque::new(),
            stderr_tail: Vec::new(),
            total_stderr_bytes: 0,
            time_limit: options.time_limit,
            started: Instant::now(),
            signal_guard,
        };
        spawn_reader(process.child.stdout.take(), Chunk::Stdout, sender.clone())?;
        spawn_reader(process.child.stderr.take(), Chunk::Stderr, sender)?;
        if let Some(mut stdin) = process.child.stdin.take() {
            // A program need not read its input, so a closed pipe is no failure.
            let _ = stdin.write_all(options.stdin.as_bytes());
        }
        Ok(process)
    }

    /// Fails if the program has passed a limit, or if the user has interrupted the run.
    pub fn check_limits(&self) -> io::Result<()> {
        self.signal_guard.check()?;
        if self.started.elapsed() > self.time_limit {
            let message = format!("did not finish within {} s", self.time_limit.as_secs());
            return Err(io::Error::new(io::ErrorKind::TimedOut, message));
        }
        check_output_size(self.total_stderr_bytes)
    }

    /// Reads the rest of standard output, and waits for the program to exit.
    pub fn finish(&mut self) -> io::Result<ProcessOutput> {
        let mut stdout = Vec::new();
        self.take(PROGRAM_OUTPUT_BYTES as u64 + 1)
            .read_to_end(&mut stdout)?;
        check_output_size(stdout.len())?;
        loop {
            if let Some(status) = self.child.try_wait()? {
                self.is_finished = true;
                return Ok(ProcessOutput { status, stdout });
            }
            self.check_limits()?;
            // The pipes have closed, so the exit is usually a moment away.
            thread::sleep(Duration::from_millis(1));
        }
    }

    /// Returns the end of what the program has written to standard error so far.
    pub fn stderr_tail(&self) -> &[u8] {
        &self.stderr_tail
    }

    /// Waits for more output. Returns `None` when there will be no more.
    fn next_chunk(&mut self) -> io::Result<Option<Chunk>> {
        let mut exited_at = None;
        loop {
            match self.chunks.recv_timeout(POLL_INTERVAL) {
                Ok(chunk) => {
                    self.check_limits()?;
                    return Ok(Some(chunk));
                }
                Err(RecvTimeoutError::Disconnected) => return Ok(None),
                Err(RecvTimeoutError::Timeout) => {}
            }
            if self.child.try_wait()?.is_none() {
                self.check_limits()?;
                continue;
            }
            // A daemon that the program started, such as `gpg-agent`, may never close the pipes.
            if exited_at.get_or_insert_with(Instant::now).elapsed() > GRACE_PERIOD {
                return Ok(None);
            }
        }
    }

    fn record_stderr(&mut self, bytes: &[u8]) {
        self.total_stderr_bytes += bytes.len();
        self.stderr_tail.extend_from_slice(bytes);
        let excess = self.stderr_tail.len().saturating_sub(KEPT_STDERR_BYTES);
        self.stderr_tail.drain(..excess);
    }

    #[cfg(unix)]
    fn is_running(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    /// Sends SIGTERM, waits for the program to exit, and then kills what is left of its group.
    #[cfg(unix)]
    fn terminate(&mut self) {
        use rustix::process::{Pid, Signal, kill_process, kill_process_group};

        let pid = Pid::from_child(&self.child);
        let deadline = Instant::now() + GRACE_PERIOD;
        if self.leads_group {
            let _ = kill_process_group(pid, Signal::TERM);
        } else if self.is_running() {
            let _ = kill_process(pid, Signal::TERM);
        }
        while self.is_running() && Instant::now() < deadline {
            thread::sleep(POLL_INTERVAL);
        }
        if self.leads_group {
            let _ = kill_process_group(pid, Signal::KILL);
        }
    }
}

impl Read for Process {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.unread_stdout.is_empty() {
            match self.next_chunk()? {
                Some(Chunk::Stdout(bytes)) => self.unread_stdout = bytes.into(),
                Some(Chunk::Stderr(bytes)) => self.record_stderr(&bytes),
                None => break,
            }
        }
        self.unread_stdout.read(buffer)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.is_finished {
            return;
        }
        #[cfg(unix)]
        self.terminate();
        if self.child.kill().is_ok() {
            let _ = self.child.wait();
        }
    }
}

fn check_output_size(bytes: usize) -> io::Result<()> {
    if bytes > PROGRAM_OUTPUT_BYTES {
        let message = format!(
            "printed more than the limit of {} MiB",
            PROGRAM_OUTPUT_BYTES >> 20
        );
        return Err(io::Error::other(message));
    }
    Ok(())
}

/// Reads a pipe on a thread of its own, since a read from a pipe cannot be given a time limit.
fn spawn_reader(
    pipe: Option<impl Read + Send + 'static>,
    to_chunk: fn(Vec<u8>) -> Chunk,
    sender: SyncSender<Chunk>,
) -> io::Result<()> {
    let pipe = pipe.ok_or(io::ErrorKind::BrokenPipe)?;
    thread::Builder::new().spawn(move || forward_chunks(pipe, to_chunk, &sender))?;
    Ok(())
}

/// Sends what the pipe yields, until it closes or the receiver is gone.
fn forward_chunks(mut pipe: impl Read, to_chunk: fn(Vec<u8>) -> Chunk, sender: &SyncSender<Chunk>) {
    let mut buffer = vec![0; 64 << 10];
    loop {
        let count = match pipe.read(&mut buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Ok(0) | Err(_) => return,
            Ok(count) => count,
        };
        #[expect(
            clippy::indexing_slicing,
            reason = "a read is no longer than its buffer"
        )]
        let bytes = buffer[..count].to_vec();
        if sender.send(to_chunk(bytes)).is_err() {
            return;
        }
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    fn start(script: &str, seconds: u64) -> Process {
        let options = ProcessOptions {
            time_limit: Duration::from_secs(seconds),
            stdin: "hello",
            may_prompt: false,
        };
        Process::start(Command::new("sh").args(["-c", script]), &options).unwrap()
    }

    #[test]
    fn gives_the_status_the_output_and_the_end_of_the_errors() {
        let mut process = start("cat; yes | head -c 200000 >&2; echo last >&2; exit 3", 600);
        let output = process.finish().unwrap();
        assert_eq!(output.status.code(), Some(3));
        assert_eq!(output.stdout, b"hello");
        assert_eq!(process.stderr_tail().len(), KEPT_STDERR_BYTES);
        assert!(process.stderr_tail().ends_with(b"y\nlast\n"));
    }

    #[test]
    fn a_hang_of_any_kind_ends() {
        for script in [
            "sleep 600",
            "exec sleep 600 >&- 2>&-",
            "while echo; do :; done",
            "trap '' TERM; sleep 600",
        ] {
            assert_eq!(
                start(script, 0).finish().unwrap_err().kind(),
                io::ErrorKind::TimedOut,
                "{script}"
            );
        }
    }

    #[test]
    fn a_flood_of_either_stream_ends() {
        for script in ["yes", "yes >&2"] {
            let error = start(script, 600).finish().unwrap_err();
            assert_eq!(error.to_string(), "printed more than the limit of 32 MiB");
        }
    }

    #[test]
    fn a_daemon_that_keeps_the_pipes_open_is_not_waited_for() {
        let mut process = start("sleep 600 & echo done", 300);
        assert_eq!(process.finish().unwrap().stdout, b"done\n");
        process.terminate();
    }

    #[test]
    fn what_it_started_ends_with_it() {
        let mut process = start("(trap '' TERM; echo; sleep 600) & wait", 600);
        process.read_exact(&mut [0]).unwrap();
        process.terminate();
        // The pipes close only when all that hold them have ended.
        let closed = process.chunks.recv_timeout(Duration::from_secs(300));
        assert!(matches!(closed, Err(RecvTimeoutError::Disconnected)));
    }
}
