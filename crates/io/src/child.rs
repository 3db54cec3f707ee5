//! Runs other people's programs, within a time limit and a bound on their output.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::process::{self, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use crate::interrupt::Deferral;
use crdvet_base::limits::PROGRAM_OUTPUT_BYTES;

/// Of standard error, the last so many bytes are kept.
const KEPT_ERROR_BYTES: usize = 64 << 10;
const TICK: Duration = Duration::from_millis(10);
/// For a program to clean up when it is told to end, and for its pipes to close when it has ended.
const GRACE: Duration = Duration::from_secs(1);

pub struct Terms<'a> {
    pub time: Duration,
    /// All of standard input. It must fit a pipe's buffer.
    pub input: &'a str,
    /// It may ask for a passphrase on the terminal.
    pub may_prompt: bool,
}

enum Chunk {
    Output(Vec<u8>),
    Errors(Vec<u8>),
}

/// A running program, whose standard output can be read. Dropping it ends the program.
///
/// Its errors end a sentence that starts with the program's name. That of the time limit is `TimedOut`.
pub struct Child {
    process: process::Child,
    /// It leads a process group, so what it started can be ended with it.
    leads_group: bool,
    is_finished: bool,
    chunks: Receiver<Chunk>,
    output: VecDeque<u8>,
    errors: Vec<u8>,
    error_bytes: usize,
    time: Duration,
    started: Instant,
    deferral: Deferral,
}

impl Child {
    pub fn start(command: &mut Command, terms: &Terms<'_>) -> io::Result<Self> {
        let deferral = Deferral::begin();
        // Only the foreground group may read the terminal.
        let leads_group = !terms.may_prompt || std::fs::File::open("/dev/tty").is_err();
        #[cfg(unix)]
        if leads_group {
            std::os::unix::process::CommandExt::process_group(command, 0);
        }
        let (sender, chunks) = mpsc::sync_channel(16);
        let mut child = Self {
            process: command
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn()?,
            leads_group,
            is_finished: false,
            chunks,
            output: VecDeque::new(),
            errors: Vec::new(),
            error_bytes: 0,
            time: terms.time,
            started: Instant::now(),
            deferral,
        };
        listen(child.process.stdout.take(), Chunk::Output, sender.clone())?;
        listen(child.process.stderr.take(), Chunk::Errors, sender)?;
        // A program need not read its input.
        let _ = child
            .process
            .stdin
            .take()
            .map(|mut stdin| stdin.write_all(terms.input.as_bytes()));
        Ok(child)
    }

    /// Fails if the program has passed a limit.
    pub fn check(&self) -> io::Result<()> {
        self.deferral.check()?;
        if self.started.elapsed() > self.time {
            let message = format!("did not finish within {} s", self.time.as_secs());
            return Err(io::Error::new(io::ErrorKind::TimedOut, message));
        }
        check_size(self.error_bytes)
    }

    /// Waits for the program's end, and gives the output that was not read yet.
    pub fn finish(&mut self) -> io::Result<(ExitStatus, Vec<u8>)> {
        let mut output = Vec::new();
        check_size(
            self.take(PROGRAM_OUTPUT_BYTES as u64 + 1)
                .read_to_end(&mut output)?,
        )?;
        loop {
            if let Some(status) = self.process.try_wait()? {
                self.is_finished = true;
                return Ok((status, output));
            }
            self.check()?;
            thread::sleep(TICK / 10);
        }
    }

    /// The end of its standard error so far.
    pub fn errors(&self) -> &[u8] {
        &self.errors
    }

    /// None at the end. A daemon that the program started, such as `gpg-agent`, may never close the pipes.
    fn next_chunk(&mut self) -> io::Result<Option<Chunk>> {
        let mut ended = None;
        loop {
            match self.chunks.recv_timeout(TICK) {
                Ok(chunk) => return self.check().map(|()| Some(chunk)),
                Err(RecvTimeoutError::Disconnected) => return Ok(None),
                Err(RecvTimeoutError::Timeout) if self.process.try_wait()?.is_none() => {
                    self.check()?
                }
                Err(_) if ended.get_or_insert_with(Instant::now).elapsed() > GRACE => {
                    return Ok(None);
                }
                Err(_) => {}
            }
        }
    }

    #[cfg(unix)]
    fn terminate(&mut self) {
        use rustix::process::{Pid, Signal, kill_process, kill_process_group};
        let (id, asked) = (Pid::from_child(&self.process), Instant::now());
        let mut is_running = || matches!(self.process.try_wait(), Ok(None));
        if self.leads_group {
            let _ = kill_process_group(id, Signal::TERM);
        } else if is_running() {
            let _ = kill_process(id, Signal::TERM);
        }
        while is_running() && asked.elapsed() < GRACE {
            thread::sleep(TICK);
        }
        if self.leads_group {
            let _ = kill_process_group(id, Signal::KILL);
        }
    }
}

impl Read for Child {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.output.is_empty() {
            match self.next_chunk()? {
                Some(Chunk::Output(bytes)) => self.output = bytes.into(),
                Some(Chunk::Errors(bytes)) => {
                    self.error_bytes += bytes.len();
                    self.errors.extend(bytes);
                    self.errors
                        .drain(..self.errors.len().saturating_sub(KEPT_ERROR_BYTES));
                }
                None => break,
            }
        }
        self.output.read(buffer)
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if !self.is_finished {
            #[cfg(unix)]
            self.terminate();
            let _ = self.process.kill().and_then(|()| self.process.wait());
        }
    }
}

fn check_size(bytes: usize) -> io::Result<()> {
    if bytes <= PROGRAM_OUTPUT_BYTES {
        return Ok(());
    }
    Err(io::Error::other(format!(
        "printed more than the limit of {} MiB",
        PROGRAM_OUTPUT_BYTES >> 20
    )))
}

/// Reading a pipe has no time limit, so a thread does it.
fn listen(
    pipe: Option<impl Read + Send + 'static>,
    wrap: fn(Vec<u8>) -> Chunk,
    sender: SyncSender<Chunk>,
) -> io::Result<()> {
    let mut pipe = pipe.ok_or(io::ErrorKind::BrokenPipe)?;
    let forward = move || {
        let mut buffer = vec![0; 64 << 10];
        loop {
            match pipe.read(&mut buffer) {
                Ok(count @ 1..) if sender.send(wrap(buffer.get(..count)?.to_vec())).is_ok() => {}
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                _ => return Some(()),
            }
        }
    };
    thread::Builder::new().spawn(forward).map(drop)
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    fn start(script: &str, seconds: u64) -> Child {
        let terms = Terms {
            time: Duration::from_secs(seconds),
            input: "hello",
            may_prompt: false,
        };
        Child::start(Command::new("sh").args(["-c", script]), &terms).unwrap()
    }

    #[test]
    fn gives_the_status_the_output_and_the_end_of_the_errors() {
        let mut child = start("cat; yes | head -c 200000 >&2; echo last >&2; exit 3", 600);
        let (status, output) = child.finish().unwrap();
        assert_eq!((status.code(), &*output), (Some(3), &b"hello"[..]));
        assert!(child.errors().len() == KEPT_ERROR_BYTES && child.errors().ends_with(b"y\nlast\n"));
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
        let mut child = start("sleep 600 & echo done", 300);
        assert_eq!(child.finish().unwrap().1, b"done\n");
        child.terminate();
    }

    #[test]
    fn what_it_started_ends_with_it() {
        let mut child = start("(trap '' TERM; echo; sleep 600) & wait", 600);
        child.read_exact(&mut [0]).unwrap();
        child.terminate();
        // The pipes close only when all that hold them have ended.
        let closed = child.chunks.recv_timeout(Duration::from_secs(300));
        assert!(matches!(closed, Err(RecvTimeoutError::Disconnected)));
    }
}
