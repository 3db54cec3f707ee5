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
    /// The files to read. Puts the file's name in place of `-`.
    pub fn source(&self, paths: &mut Vec<PathBuf>) -> Result<Unsaved, Failure> {
        let (mut source, stdin) = (Unsaved::default(), Path::new("-"));
        let Some(name) = &self.stdin_filename else {
            return Ok(source);
        };
        if DISK.is_folder(name) {
            return Err(Failure::new(format!("`{}` is a folder", DISK.name(name)))
                .help("give `--stdin-filename` the path of the file that is being edited"));
        }
        source.insert(name, DISK.read(stdin, FILE_BYTES)?);
        paths.extend(paths.is_empty().then(|| name.clone()));
        paths
            .iter_mut()
            .filter(|path| *path == stdin)
            .for_each(|path| path.clone_from(name));
        Ok(source)
    }
}
