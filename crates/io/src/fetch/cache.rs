//! Downloads on disk. Each entry is one file: a line of JSON that describes the answer, then its
//! body.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::freshness::Freshness;
use crate::DISK;
use crate::http::Validators;
use crdvet_base::image::Digest;
use crdvet_base::limits::FILE_BYTES;
pub use crdvet_base::remote::Answer;

/// What tells whether an answer is still the current one.
#[derive(Clone, Serialize, Deserialize)]
pub struct Revision {
    pub freshness: Freshness,
    /// For a URL.
    pub validators: Option<Validators>,
    /// For an image, the digest that its tag led to.
    pub image_digest: Option<String>,
}

impl Revision {
    /// For an answer that came just now, and that the next run has to ask for again.
    pub fn expired() -> Self {
        Self {
            freshness: Freshness::expired(Timestamp::now()),
            validators: None,
            image_digest: None,
        }
    }
}

pub struct Entry {
    pub answer: Answer,
    pub revision: Revision,
}

/// The first line of an entry's file.
#[derive(Serialize, Deserialize)]
struct Header {
    answer: StoredAnswer,
    revision: Revision,
}

#[derive(Serialize, Deserialize)]
enum StoredAnswer {
    Found { body_digest: String },
    Missing,
    Unusable { reason: String },
}

pub struct Cache {
    /// None if the user has no home folder and named no other.
    folder: Option<PathBuf>,
}

impl Cache {
    pub fn new(folder: Option<PathBuf>) -> Self {
        Self {
            folder: folder.or_else(default_folder),
        }
    }

    /// An entry that is damaged, or that cannot be read, counts as none.
    pub fn read(&self, key: &str) -> Option<Entry> {
        let path = entry_path(self.folder.as_ref()?, key);
        let mut bytes = DISK.bytes(&path, FILE_BYTES).ok()?;
        let end_of_header = memchr::memchr(b'\n', &bytes)?;
        let header: Header = serde_json::from_slice(bytes.get(..end_of_header)?).ok()?;
        bytes.drain(..=end_of_header);
        let answer = match header.answer {
            StoredAnswer::Found { body_digest } => {
                if Digest::of(&bytes).to_string() != body_digest {
                    return None;
                }
                Answer::Found(bytes)
            }
            StoredAnswer::Missing => Answer::Missing,
            StoredAnswer::Unusable { reason } => Answer::Unusable(reason),
        };
        Some(Entry {
            answer,
            revision: header.revision,
        })
    }

    /// The error is a note for the user, since a run can do without the cache.
    pub fn write(&self, key: &str, entry: &Entry) -> Result<(), String> {
        const HELP: &str = "name a folder with `--cache-dir`";
        let Some(folder) = &self.folder else {
            return Err(format!(
                "downloads are not cached, since there is no home folder; {HELP}"
            ));
        };
        if let Err(error) = write_entry(folder, key, entry) {
            // On a full disk the old entry would stay, though the server has replaced or deleted
            // its file.
            self.remove(key);
            return Err(format!(
                "downloads are not cached in `{}`: {}; {HELP}",
                folder.display(),
                error.kind()
            ));
        }
        Ok(())
    }

    pub fn remove(&self, key: &str) {
        if let Some(folder) = &self.folder {
            // This fails if there is no such entry, or if the folder is read-only. Neither can be
            // helped.
            let _ = fs::remove_file(entry_path(folder, key));
        }
    }
}

fn default_folder() -> Option<PathBuf> {
    let caches = match env::var_os("XDG_CACHE_HOME") {
        Some(folder) if !folder.is_empty() => PathBuf::from(folder),
        _ => env::home_dir()?.join(".cache"),
    };
    Some(caches.join("crdvet"))
}

/// The key is hashed, since it may hold a token or be longer than a file's name.
fn entry_path(folder: &Path, key: &str) -> PathBuf {
    folder.join(Digest::of(key.as_bytes()).to_string().replace(':', "-"))
}

/// Writes a temporary file and renames it, so that another run sees the old entry or the new one,
/// whole.
fn write_entry(folder: &Path, key: &str, entry: &Entry) -> io::Result<()> {
    let answer = match &entry.answer {
        Answer::Found(body) => StoredAnswer::Found {
            body_digest: Digest::of(body).to_string(),
        },
        Answer::Missing => StoredAnswer::Missing,
        Answer::Unusable(reason) => StoredAnswer::Unusable {
            reason: reason.clone(),
        },
    };
    let header = serde_json::to_string(&Header {
        answer,
        revision: entry.revision.clone(),
    })?;
    fs::create_dir_all(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    writeln!(file, "{header}")?;
    if let Answer::Found(body) = &entry.answer {
        file.write_all(body)?;
    }
    file.persist(entry_path(folder, key))?;
    Ok(())
}
