//! The baseline: findings that are known and not reported. It is a stored format.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crdvet_base::failure::Failure;
use crdvet_base::limits::FILE_BYTES;
use crdvet_base::source::{self, STDIN};
use crdvet_io::DISK;
use crdvet_io::LockedFile;
use crdvet_yaml::Content;

const VERSION: u64 = 1;

/// What makes a finding the same one in a later run. Neither its line nor its wording is a part of that.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Identity {
    /// From the baseline's folder.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub file: String,
    /// As in `Widget/shop/small`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub object: String,
    pub rule: String,
    /// As in `spec.ports[web].port`: an item goes by its name, or else `*`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub field: String,
    /// Of the value at fault, and of the constraint that it breaks. A Secret's value has none.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub digest: String,
}

/// What the baseline says of the findings with one identity.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recorded {
    /// How many of them it hides.
    pub count: usize,
    /// The `flags_of_run` of the run that recorded them.
    #[serde(default, rename = "with", skip_serializing_if = "Vec::is_empty")]
    pub flags: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct StoredEntry {
    #[serde(flatten)]
    identity: Identity,
    #[serde(flatten)]
    recorded: Recorded,
}

#[derive(Clone, Debug)]
pub struct Baseline {
    pub path: PathBuf,
    pub entries: BTreeMap<Identity, Recorded>,
    /// The run records its findings, in place of comparing them.
    pub is_being_written: bool,
    /// This run's flags that change what the rules find in an object, such as `--old`. A run with other ones
    /// cannot tell whether an entry is out of date.
    pub flags_of_run: Vec<String>,
}

impl Baseline {
    pub fn load(path: PathBuf, is_being_written: bool) -> Result<Self, Failure> {
        let name = DISK.name(&path);
        // Writing puts a new file in its place, which would destroy a device, a pipe or a link to nowhere.
        let is_taken = DISK.exists(&path) || path.is_symlink();
        if is_being_written && is_taken && !DISK.is_file(&path) {
            return Err(Failure::new(format!(
                "cannot write the baseline to `{name}`, which is not a regular file"
            ))
            .help("name a file, such as `crdvet-baseline.json`"));
        }
        let bytes = if DISK.exists(&path) {
            DISK.read(&path, FILE_BYTES)?
        } else if is_being_written {
            Vec::new()
        } else {
            return Err(
                Failure::new(format!("the baseline `{name}` does not exist"))
                    .help(format!("create it with `--write-baseline {name}`")),
            );
        };
        Self::of(path, bytes, is_being_written)
    }

    pub fn of(path: PathBuf, bytes: Vec<u8>, is_being_written: bool) -> Result<Self, Failure> {
        let mut entries: BTreeMap<Identity, Recorded> = BTreeMap::new();
        for StoredEntry { identity, recorded } in
            parse(&Content::decode(bytes, FILE_BYTES), &DISK.name(&path))?
        {
            let total = entries.entry(identity).or_default();
            total.count = total.count.saturating_add(recorded.count);
            total.flags = recorded.flags;
        }
        Ok(Self {
            path,
            entries,
            is_being_written,
            flags_of_run: Vec::new(),
        })
    }

    fn folder(&self) -> PathBuf {
        source::above(&self.path, 1)
    }

    /// From a file's name in a report to that in an entry.
    pub fn stored_name(&self, file: &str) -> String {
        if file == STDIN {
            file.to_owned()
        } else {
            source::display(&source::relative(file.as_ref(), &self.folder()))
        }
    }

    /// Where an entry's file is.
    pub fn path_of(&self, identity: &Identity) -> PathBuf {
        self.folder().join(&identity.file)
    }

    /// An entry on each line, so that a review shows what came and went.
    pub fn text(entries: &BTreeMap<Identity, Recorded>) -> String {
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

    /// Changes the entries that the file has now, since another run may have written it after this one began.
    pub fn update(
        &self,
        change: impl FnOnce(&mut BTreeMap<Identity, Recorded>),
    ) -> Result<(), Failure> {
        let cannot_write =
            |error| Failure::new(format!("cannot write `{}`: {error}", DISK.name(&self.path)));
        let file = LockedFile::lock(&self.path).map_err(cannot_write)?;
        let mut entries = Self::load(self.path.clone(), true)?.entries;
        change(&mut entries);
        file.replace(&Self::text(&entries)).map_err(cannot_write)
    }
}

fn parse(text: &Content, name: &str) -> Result<Vec<StoredEntry>, Failure> {
    #[derive(Deserialize)]
    struct Header {
        version: u64,
    }
    #[derive(Deserialize)]
    struct Stored {
        findings: Vec<StoredEntry>,
    }
    let unreadable = |why: String| {
        Failure::new(format!("`{name}` is not a baseline: {why}"))
            .help("fix it, or delete it and run again with `--write-baseline`")
    };
    if let Some(refusal) = &text.refusal {
        return Err(unreadable(refusal.message.clone()));
    }
    if text.trim().is_empty() {
        return Ok(Vec::new());
    }
    match serde_json::from_str(text).map_err(|error| unreadable(error.to_string()))? {
        Header { version: VERSION } => serde_json::from_str(text)
            .map(|it: Stored| it.findings)
            .map_err(|it| unreadable(it.to_string())),
        Header { version } => Err(Failure::new(format!(
            "`{name}` has format version {version}, and this crdvet reads {VERSION}"
        ))
        .help("upgrade crdvet")),
    }
}
