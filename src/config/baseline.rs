//! The baseline's file. It is a stored format: every later release must read what this one writes.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crdvet_base::failure::Failure;
use crdvet_base::limits::FILE_BYTES;
use crdvet_check::settings::{Baseline, BaselineEntries, BaselineWriter, Identity, Recorded};
use crdvet_io::{DISK, LockedFile};
use crdvet_yaml::Content;

const VERSION: u64 = 1;

/// The version is read alone first, since a later one may have entries of another shape.
#[derive(Deserialize)]
struct StoredHeader {
    version: u64,
}

#[derive(Deserialize)]
struct StoredBaseline {
    findings: Vec<StoredEntry>,
}

#[derive(Serialize, Deserialize)]
struct StoredEntry {
    #[serde(flatten)]
    identity: Identity,
    #[serde(flatten)]
    recorded: Recorded,
}

/// Loads a baseline to compare the run's findings with.
pub fn load(path: &Path) -> Result<Baseline, Failure> {
    let name = DISK.name(path);
    if !DISK.exists(path) {
        return Err(
            Failure::new(format!("the baseline `{name}` does not exist"))
                .help(format!("create it with `--write-baseline {name}`")),
        );
    }
    Ok(Baseline::new(
        path.to_owned(),
        parse(DISK.read(path, FILE_BYTES)?, &name)?,
    ))
}

/// Loads a baseline to record the run's findings in. The file need not exist yet.
pub fn load_for_writing(path: &Path) -> Result<Baseline, Failure> {
    let file = BaselineFile {
        path: path.to_owned(),
    };
    let mut baseline = Baseline::new(path.to_owned(), file.read()?);
    baseline.writer = Some(Arc::new(file));
    Ok(baseline)
}

#[derive(Debug)]
struct BaselineFile {
    path: PathBuf,
}

impl BaselineFile {
    fn read(&self) -> Result<BaselineEntries, Failure> {
        let name = DISK.name(&self.path);
        if !DISK.exists(&self.path) && !self.path.is_symlink() {
            return Ok(BaselineEntries::new());
        }
        // Writing puts a new file in its place, which would destroy a device, a pipe or a link to
        // nowhere.
        if !DISK.is_file(&self.path) {
            return Err(Failure::new(format!(
                "cannot write the baseline to `{name}`, which is not a regular file"
            ))
            .help("name a file, such as `crdvet-baseline.json`"));
        }
        parse(DISK.read(&self.path, FILE_BYTES)?, &name)
    }
}

impl BaselineWriter for BaselineFile {
    fn update(&self, change: &dyn Fn(&mut BaselineEntries)) -> Result<(), Failure> {
        let cannot_write =
            |error| Failure::new(format!("cannot write `{}`: {error}", DISK.name(&self.path)));
        let locked = LockedFile::lock(&self.path).map_err(cannot_write)?;
        let mut entries = self.read()?;
        change(&mut entries);
        locked
            .replace(to_text(&entries).as_bytes())
            .map_err(cannot_write)
    }
}

/// Writes an entry on each line, so that a review shows what came and went.
pub fn to_text(entries: &BaselineEntries) -> String {
    let mut lines = Vec::new();
    for (identity, recorded) in entries {
        let entry = StoredEntry {
            identity: identity.clone(),
            recorded: recorded.clone(),
        };
        lines.push(format!(
            "\n    {}",
            serde_json::to_string(&entry).unwrap_or_default()
        ));
    }
    format!(
        "{{\n  \"version\": {VERSION},\n  \"findings\": [{}\n  ]\n}}\n",
        lines.join(",")
    )
}

/// Reads the entries of the file with that name. An empty file has none.
pub fn parse(bytes: Vec<u8>, name: &str) -> Result<BaselineEntries, Failure> {
    let text = Content::decode(bytes, FILE_BYTES);
    let mut entries = BaselineEntries::new();
    if let Some(refusal) = &text.refusal {
        return Err(not_a_baseline(name, &refusal.message));
    }
    if text.trim().is_empty() {
        return Ok(entries);
    }
    let StoredHeader { version } =
        serde_json::from_str(&text).map_err(|error| not_a_baseline(name, error))?;
    if version != VERSION {
        let message =
            format!("`{name}` has format version {version}, and this crdvet reads {VERSION}");
        return Err(Failure::new(message).help("upgrade crdvet"));
    }
    let stored: StoredBaseline =
        serde_json::from_str(&text).map_err(|error| not_a_baseline(name, error))?;
    for entry in stored.findings {
        // A merge in git may leave two entries with one identity.
        let total = entries.entry(entry.identity).or_default();
        total.count = total.count.saturating_add(entry.recorded.count);
        total.flags = entry.recorded.flags;
    }
    Ok(entries)
}

fn not_a_baseline(name: &str, why: impl std::fmt::Display) -> Failure {
    Failure::new(format!("`{name}` is not a baseline: {why}"))
        .help("fix it, or delete it and run again with `--write-baseline`")
}
