//! The part of an `export` report that lists the files.

use serde_json::json;

use crdvet_base::wording::count;
use crdvet_check::finding::Section;

/// How an exported file was on disk before the run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Current,
    Stale,
    Missing,
}

pub struct Exported<'e> {
    pub file: String,
    pub state: State,
    /// The file that holds its CRD.
    pub source: Option<&'e str>,
}

pub fn section(files: &[Exported<'_>], out: &str, only_checks: bool) -> Section {
    let mut entries = Vec::new();
    for exported in files {
        let status = match exported.state {
            State::Current => "current",
            _ if !only_checks => "written",
            State::Stale => "stale",
            State::Missing => "missing",
        };
        entries.push(json!({"file": exported.file, "status": status, "source": exported.source}));
    }
    let current = files
        .iter()
        .filter(|file| file.state == State::Current)
        .count();
    let total = count(files.len(), "file");
    let text = if files.is_empty() {
        String::new()
    } else if only_checks {
        format!("{current} of {total} up to date in `{out}`")
    } else if current == 0 {
        format!("exported {total} to `{out}`")
    } else {
        format!("exported {total} to `{out}` ({current} unchanged)")
    };
    Section {
        key: "exports",
        json: entries.into(),
        text,
    }
}
