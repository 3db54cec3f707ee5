//! `--fix` and `--diff`: applies the fixes that findings carry.
//!
//! One fix may uncover the next finding, and two may want the same text. So a run takes the fixes
//! that fit together, applies them, and checks again, until a check offers no more.

mod plan;
mod unified;

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

pub use unified::unified_diff;

use crdvet_base::failure::Failure;
use crdvet_base::limits::{FILE_BYTES, FIX_ROUNDS};
use crdvet_base::source::Source;
use crdvet_base::wording::count;
use crdvet_check::finding::{Edit, Outcome};
use crdvet_io::{DISK, LockedFile, Unsaved};
use crdvet_yaml::{Content, edit};
use plan::Plan;

#[derive(Clone, Copy)]
pub struct FixRequest {
    /// Whether the fixes that need a look are applied too.
    pub applies_unsafe: bool,
    /// Whether files are written. If not, each check reads the changed ones from memory.
    pub writes: bool,
}

/// The files that fixes changed, by their names in reports.
pub type ChangedFiles = BTreeMap<String, ChangedFile>;

pub struct ChangedFile {
    pub before: Vec<u8>,
    pub after: Vec<u8>,
    /// See [`Edit::has_private_neighbours`].
    pub is_private: bool,
}

/// `check` runs the command on the files that it is given. The outcome is that of the last check.
pub fn check_and_fix(
    request: FixRequest,
    files: Unsaved,
    check: &dyn Fn(Unsaved) -> Result<Outcome, Failure>,
) -> Result<(Outcome, ChangedFiles), Failure> {
    let mut fixer = Fixer {
        request,
        files,
        changed: ChangedFiles::new(),
        failures: BTreeMap::new(),
    };
    let mut fixed = 0;
    let mut outcome = check(fixer.files.clone())?;
    for _ in 0..FIX_ROUNDS {
        let applied = fixer.apply_round(&outcome);
        if applied == 0 {
            break;
        }
        fixed += applied;
        // Files have changed by now, and the report must say so even if this check fails.
        outcome = check(fixer.files.clone()).unwrap_or_else(Outcome::from);
    }

    outcome.counts.fixed = fixed;
    outcome.failures.extend(fixer.failures.into_values());
    if request.writes && fixed > 0 {
        let files = count(fixer.changed.len(), "file");
        outcome
            .notes
            .push(format!("fixed {} in {files}", count(fixed, "finding")));
        if fixer.changed.keys().any(|name| name.ends_with(".go")) {
            outcome
                .notes
                .push("Go types have changed, so run controller-gen again".to_owned());
        }
    }
    Ok((outcome, fixer.changed))
}

struct Fixer {
    request: FixRequest,
    /// The disk, with the changes that were not written to it.
    files: Unsaved,
    changed: ChangedFiles,
    /// Why a file cannot be fixed, by its name.
    failures: BTreeMap<String, Failure>,
}

/// A file's new content, which is not written yet.
struct Rewrite<'e> {
    name: &'e str,
    file: ChangedFile,
}

impl Fixer {
    /// Returns how many findings were fixed.
    fn apply_round(&mut self, outcome: &Outcome) -> usize {
        // A fix may edit several files, and half of it must not be applied. So each file is made
        // ready first, and the round is planned again without any that cannot be.
        loop {
            let failures = self.failures.len();
            let plan = Plan::of(&outcome.diagnostics, self.request.applies_unsafe, &|name| {
                !self.failures.contains_key(name)
            });
            let mut rewrites = Vec::new();
            for (name, edits) in plan.edits_by_file() {
                match self.rewrite(name, &edits) {
                    Ok(file) => rewrites.push(Rewrite { name, file }),
                    Err(failure) => self.refuse(name, failure),
                }
            }
            if self.failures.len() > failures {
                continue;
            }
            for rewrite in rewrites {
                self.commit(rewrite);
            }
            return plan.count_fixes(&|name| !self.failures.contains_key(name));
        }
    }

    fn refuse(&mut self, name: &str, failure: Failure) {
        self.failures.insert(name.to_owned(), failure);
    }

    fn rewrite(&self, name: &str, edits: &[&Edit]) -> Result<ChangedFile, Failure> {
        let path = Path::new(name);
        let files: &dyn Source = &self.files;
        let before = files.read(path, FILE_BYTES)?;
        let text = Content::decode(before.clone(), FILE_BYTES);
        if let Some(refusal) = &text.refusal {
            return Err(Failure::new(format!(
                "`{name}` was not fixed: {}",
                refusal.message
            )));
        }
        if self.request.writes && fs::metadata(path).is_ok_and(|file| file.permissions().readonly())
        {
            return Err(Failure::new(format!(
                "`{name}` was not fixed, since it is read-only"
            )));
        }
        let mut offsets = HashMap::new();
        let mut placed = Vec::new();
        for edit in edits {
            let offset = offsets
                .entry(edit.stamp)
                .or_insert_with(|| edit.stamp.find_in(&text));
            let offset = offset.ok_or_else(|| changed_since_read(name))?;
            placed.push((
                offset + edit.range.start..offset + edit.range.end,
                &*edit.new_text,
            ));
        }
        placed.sort_by_key(|(range, _)| (range.start, range.end));
        Ok(ChangedFile {
            after: edit::encode_like(&before, &edit::apply(&text, placed)),
            before,
            is_private: edits.iter().any(|edit| edit.has_private_neighbours),
        })
    }

    fn commit(&mut self, Rewrite { name, file }: Rewrite<'_>) {
        if !self.request.writes {
            self.files.insert(Path::new(name), file.after.clone());
        } else if let Err(failure) = write(name, &file) {
            return self.refuse(name, failure);
        }
        match self.changed.get_mut(name) {
            Some(earlier) => earlier.after = file.after,
            None => {
                self.changed.insert(name.to_owned(), file);
            }
        }
    }
}

fn changed_since_read(name: &str) -> Failure {
    Failure::new(format!(
        "`{name}` was not fixed, since it changed while it was being checked"
    ))
    .help("run the command again")
}

fn write(name: &str, file: &ChangedFile) -> Result<(), Failure> {
    let path = PathBuf::from(name);
    let cannot_write = |error| Failure::new(format!("cannot write `{name}`: {error}"));
    let locked = LockedFile::lock(&path).map_err(cannot_write)?;
    let now = DISK.read(&path, FILE_BYTES)?;
    // Through a link, this round may have made the same change under another name.
    if now == file.after {
        return Ok(());
    }
    if now != file.before {
        return Err(changed_since_read(name));
    }
    locked.replace(&file.after).map_err(cannot_write)
}
