//! The baseline: findings that are known, and are not reported. The root package reads and writes
//! its file.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crdvet_base::failure::Failure;
use crdvet_base::source::{self, STDIN};

/// What makes a finding the same one in a later run. Neither its line nor its wording is a part of
/// that.
///
/// The fields are those of an entry in the file, which is a stored format.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Identity {
    /// The file's path from the baseline's folder.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub file: String,
    /// The object, as in `Widget/shop/small`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub object: String,
    pub rule: String,
    /// The field, as in `spec.ports[web].port`. An item goes by its name, or else by `*`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub field: String,
    /// A digest of the value at fault, and of the constraint that it breaks. A Secret's value has
    /// none.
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

pub type BaselineEntries = BTreeMap<Identity, Recorded>;

/// Saves a run's findings in the baseline's file.
pub trait BaselineWriter: Debug + Send + Sync {
    /// Changes the entries that the file has now, since another run may have written it after this
    /// one began.
    fn update(&self, change: &dyn Fn(&mut BaselineEntries)) -> Result<(), Failure>;
}

#[derive(Clone, Debug)]
pub struct Baseline {
    pub path: PathBuf,
    pub entries: BaselineEntries,
    /// This is set if the run records its findings, in place of comparing them with the entries.
    pub writer: Option<Arc<dyn BaselineWriter>>,
    /// This run's flags that change what the rules find in an object, such as `--old`. A run with
    /// other ones cannot tell whether an entry is out of date.
    pub flags_of_run: Vec<String>,
}

impl Baseline {
    pub fn new(path: PathBuf, entries: BaselineEntries) -> Self {
        Self {
            path,
            entries,
            writer: None,
            flags_of_run: Vec::new(),
        }
    }

    pub fn is_being_written(&self) -> bool {
        self.writer.is_some()
    }

    fn folder(&self) -> PathBuf {
        source::above(&self.path, 1)
    }

    /// Turns a file's name in a report into its name in an entry.
    pub fn stored_name(&self, file: &str) -> String {
        if file == STDIN {
            return file.to_owned();
        }
        source::display(&source::relative(file.as_ref(), &self.folder()))
    }

    /// Returns where an entry's file is.
    pub fn path_of(&self, identity: &Identity) -> PathBuf {
        self.folder().join(&identity.file)
    }
}
