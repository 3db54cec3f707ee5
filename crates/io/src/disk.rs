//! Files on disk, and standard input.

use std::fs;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use crdvet_base::source::{EntryKind, FolderEntry, STDIN, Source, display};

/// The path `-` is standard input.
pub struct Disk;

pub const DISK: &dyn Source = &Disk;

fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

fn kind_of(file_type: fs::FileType) -> EntryKind {
    if file_type.is_file() {
        EntryKind::File
    } else if file_type.is_dir() {
        EntryKind::Folder
    } else {
        EntryKind::Other
    }
}

impl Source for Disk {
    fn kind(&self, path: &Path) -> io::Result<EntryKind> {
        if is_stdin(path) {
            Ok(EntryKind::Other)
        } else {
            Ok(kind_of(fs::metadata(path)?.file_type()))
        }
    }

    fn entries(&self, folder: &Path) -> io::Result<Vec<FolderEntry>> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let file_type = entry.file_type()?;
            let is_link = file_type.is_symlink();
            let kind = if is_link {
                self.kind(&entry.path()).unwrap_or(EntryKind::Other)
            } else {
                kind_of(file_type)
            };
            entries.push(FolderEntry {
                name: entry.file_name(),
                kind,
                is_link,
            });
        }
        Ok(entries)
    }

    fn bytes(&self, path: &Path, limit: usize) -> io::Result<Vec<u8>> {
        if is_stdin(path) {
            return refuse_blank(read(&mut io::stdin().lock(), 0, limit)?);
        }
        let metadata = fs::metadata(path)?;
        let mut file = if metadata.is_file() {
            fs::File::open(path)?
        } else {
            open_pipe(path)?
        };
        let expected_size = usize::try_from(metadata.len()).unwrap_or(limit);
        let bytes = read(&mut file, expected_size, limit)?;
        if is_pipe(&metadata) {
            return refuse_blank(bytes);
        }
        Ok(bytes)
    }

    fn open(&self, path: &Path, offset: u64) -> io::Result<Box<dyn Read + '_>> {
        if is_stdin(path) {
            return refuse_blank_stream(io::stdin());
        }
        let metadata = fs::metadata(path)?;
        if metadata.is_file() {
            let mut file = fs::File::open(path)?;
            file.seek(SeekFrom::Start(offset))?;
            return Ok(Box::new(file));
        }
        let file = open_pipe(path)?;
        if is_pipe(&metadata) {
            return refuse_blank_stream(file);
        }
        Ok(Box::new(file))
    }

    fn link(&self, path: &Path) -> Option<PathBuf> {
        fs::read_link(path).ok()
    }

    fn name(&self, path: &Path) -> String {
        if is_stdin(path) {
            STDIN.to_owned()
        } else {
            display(path)
        }
    }
}

/// Reads at most one byte past the limit, which is enough for the caller to refuse the input.
fn read(stream: &mut dyn Read, expected: usize, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(expected.min(limit) + 1)?;
    stream.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// A command that fails before a pipe prints nothing, and a shell hides its exit status.
fn refuse_blank(bytes: Vec<u8>) -> io::Result<Vec<u8>> {
    // A byte order mark and UTF-16's zero bytes are all that PowerShell sends for no output.
    let is_blank =
        |byte: &u8| byte.is_ascii_whitespace() || b"\0\xef\xbb\xbf\xfe\xff".contains(byte);
    if bytes.iter().all(is_blank) {
        Err(io::ErrorKind::UnexpectedEof.into())
    } else {
        Ok(bytes)
    }
}

/// As `refuse_blank`, but looks only at the start. What has printed more than that has not failed
/// silently.
fn refuse_blank_stream(mut stream: impl Read + 'static) -> io::Result<Box<dyn Read>> {
    const START_BYTES: usize = 1 << 20;
    let start = read(&mut stream, 0, START_BYTES)?;
    if start.len() <= START_BYTES {
        return Ok(Box::new(io::Cursor::new(refuse_blank(start)?)));
    }
    Ok(Box::new(io::Cursor::new(start).chain(stream)))
}

/// A shell's `<(command)` is such a pipe.
#[cfg(unix)]
fn is_pipe(metadata: &fs::Metadata) -> bool {
    std::os::unix::fs::FileTypeExt::is_fifo(&metadata.file_type())
}

#[cfg(not(unix))]
fn is_pipe(_: &fs::Metadata) -> bool {
    false
}

/// A named pipe that nothing writes to would make opening it wait for ever.
fn open_pipe(path: &Path) -> io::Result<fs::File> {
    let (sender, opened) = mpsc::channel();
    let path = path.to_owned();
    thread::Builder::new().spawn(move || sender.send(fs::File::open(path)))?;
    opened
        .recv_timeout(Duration::from_secs(1))
        .unwrap_or_else(|_| {
            Err(io::Error::other(
                "it is a pipe that nothing opened for writing within 1 s",
            ))
        })
}
