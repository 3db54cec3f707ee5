//! `--stdin-filename`, for editors that run a command on a file before it is saved.

use std::path::{Path, PathBuf};

use crdvet_base::failure::Failure;
use crdvet_base::limits::FILE_BYTES;
use crdvet_io::DISK;
use crdvet_io::Unsaved;

#[derive(clap::Args)]
pub struct StdinFlag {
    /// Read this file's content from standard input; `-`, or no path at all, then means this file
    #[arg(long, value_name = "FILE")]
    stdin_filename: Option<PathBuf>,
}

impl StdinFlag {
    /// Returns the files to read, and puts the file's name in place of `-` among the paths.
    pub fn source(&self, paths: &mut Vec<PathBuf>) -> Result<Unsaved, Failure> {
        let stdin = Path::new("-");
        let mut source = Unsaved::default();
        let Some(name) = &self.stdin_filename else {
            return Ok(source);
        };
        if DISK.is_folder(name) {
            return Err(Failure::new(format!("`{}` is a folder", DISK.name(name)))
                .help("give `--stdin-filename` the path of the file that is being edited"));
        }
        source.insert(name, DISK.read(stdin, FILE_BYTES)?);
        if paths.is_empty() {
            paths.push(name.clone());
        }
        for path in paths {
            if path == stdin {
                path.clone_from(name);
            }
        }
        Ok(source)
    }
}
