//! One file of a project, and how to get its text.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use super::FileRole;
use crdvet_base::failure::Failure;
use crdvet_base::limits::FILE_BYTES;
use crdvet_base::source::Source;
use crdvet_yaml::{Batch, Content, File};

pub struct InputFile {
    /// The name that reports show.
    pub name: String,
    pub path: PathBuf,
    /// The file's path below the folder that it was found in. It is `None` for a file that the user
    /// named.
    pub path_in_folder: Option<PathBuf>,
    pub role: FileRole,
    /// Whether the file only defines kinds, as those of `--crds` do. Its own faults are not
    /// reported.
    pub is_reference: bool,
    pub(super) storage: Storage,
    /// This is set where reading the file again is impossible or too slow.
    kept_text: OnceLock<Result<Arc<Content>, Failure>>,
}

/// Where a file's content is.
pub(super) enum Storage {
    /// A regular file, which can be read any number of times.
    File(Arc<dyn Source>),
    /// Standard input or another pipe, which can be read only once.
    Pipe(Arc<dyn Source>),
    /// A download, a file in an archive, or what a tool built.
    Text(Arc<Content>),
    /// A file that has been parsed as a part of a bundle.
    Parsed(File),
}

impl InputFile {
    /// Makes a file that was named, and has no special role.
    pub(super) fn new(name: String, path: PathBuf, storage: Storage) -> Self {
        Self {
            name,
            path,
            path_in_folder: None,
            role: FileRole::default(),
            is_reference: false,
            storage,
            kept_text: OnceLock::new(),
        }
    }

    /// Returns the tree of files that this one lies in, if it lies in one.
    pub(super) fn source(&self) -> Option<&Arc<dyn Source>> {
        match &self.storage {
            Storage::File(source) => Some(source),
            Storage::Pipe(_) | Storage::Text(_) | Storage::Parsed(_) => None,
        }
    }

    pub(super) fn is_pipe(&self) -> bool {
        matches!(self.storage, Storage::Pipe(_))
    }

    pub fn text(&self) -> Result<Arc<Content>, Failure> {
        if let Some(kept) = self.kept_text.get() {
            return kept.clone();
        }
        match &self.storage {
            Storage::File(source) => self.read(&**source),
            Storage::Pipe(source) => self.kept_text.get_or_init(|| self.read(&**source)).clone(),
            Storage::Text(text) => Ok(text.clone()),
            Storage::Parsed(file) => Ok(file.text.clone()),
        }
    }

    fn read(&self, source: &dyn Source) -> Result<Arc<Content>, Failure> {
        Ok(Content::decode(
            source.read(&self.path, FILE_BYTES)?,
            FILE_BYTES,
        ))
    }

    /// Makes [`Self::text`] return this text from now on.
    pub(super) fn keep_text(&self, text: &Arc<Content>) {
        self.kept_text.get_or_init(|| Ok(text.clone()));
    }

    /// Parses some of the file's documents. A CRD in a bundle is read as OLM reads it, in any
    /// letter case.
    pub(super) fn parse_batch(&self, text: &Arc<Content>, batch: &Batch) -> File {
        let file = File::of_batch(&self.name, text, batch);
        if self.role.bundle.is_some() {
            return file.edited(crdvet_kube::crd::respell);
        }
        file
    }

    /// Parses all documents at once, as suites and samples need.
    pub fn parse_whole(&self) -> Result<File, Failure> {
        Ok(self.parse_text(&self.text()?))
    }

    /// As [`Self::parse_whole`], for a caller that has read the text already.
    pub(super) fn parse_text(&self, text: &Arc<Content>) -> File {
        // A text that was refused has one batch, whose error says why.
        if text.refusal.is_some()
            && let Some(refused) = Batch::split(text).pop()
        {
            return File::of_batch(&self.name, text, &refused);
        }
        File::parse(&self.name, text.as_bytes())
    }

    /// The failure for a second reading that does not find what the first one did.
    pub(super) fn changed_failure(&self) -> Failure {
        Failure::new(format!(
            "`{}` changed while it was being checked",
            self.name
        ))
    }
}
