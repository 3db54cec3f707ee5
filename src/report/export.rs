//! The part of an `export` report that lists the files.

use serde_json::json;

use crate::finding::Section;
use crdvet_base::wording::count;

/// Of an export's file, before the run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Current,
    Stale,
    Missing,
}

pub struct Exported<'e> {
    pub file: String,
    pub state: State,
    /// The file of its CRD.
    pub source: Option<&'e str>,
}

pub fn section(files: &[Exported<'_>], out: &str, only_checks: bool) -> Section {
    let describe = |Exported {
                        file,
                        state,
                        source,
                    }: &Exported<'_>| {
        let status = match state {
            State::Current => "current",
            _ if !only_checks => "written",
            State::Stale => "stale",
            State::Missing => "missing",
        };
        json!({"file": file, "status": status, "source": source})
    };
    let current = files
        .iter()
        .filter(|file| file.state == State::Current)
        .count();
    let total = count(files.len(), "file");
    let text = match (only_checks, current) {
        _ if files.is_empty() => String::new(),
        (true, _) => format!("{current} of {total} up to date in `{out}`"),
        (false, 0) => format!("exported {total} to `{out}`"),
        (false, _) => format!("exported {total} to `{out}` ({current} unchanged)"),
    };
    Section {
        key: "exports",
        json: files.iter().map(describe).collect(),
        text,
    }
}
