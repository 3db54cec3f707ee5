//! Chooses the fixes of one round, which must not get in each other's way.

use std::collections::{BTreeMap, HashMap};

use crdvet_check::finding::{Diagnostic, Edit, Fix};

/// A line and a column. Unlike an offset, it is the same in each piece of a large file.
type Position = (usize, usize);

#[derive(Default)]
pub struct Plan<'d> {
    fixes: Vec<&'d Fix>,
    files: BTreeMap<&'d str, FileEdits<'d>>,
}

#[derive(Default)]
struct FileEdits<'d> {
    /// The edits that remove some text, by their start.
    replacements: BTreeMap<Position, &'d Edit>,
    /// Those that only add text, by their position and in the order in which they were chosen.
    insertions: BTreeMap<Position, Vec<&'d Edit>>,
    /// The text that is inserted at a position, by the part of it that comes before its value.
    inserted: HashMap<(Position, &'d str), Vec<&'d str>>,
}

impl<'d> Plan<'d> {
    /// Earlier findings go first. One whose fix is left out is found again in the next round.
    pub fn of(
        diagnostics: &'d [Diagnostic],
        applies_unsafe: bool,
        can_edit: &dyn Fn(&str) -> bool,
    ) -> Self {
        let mut plan = Self::default();
        for fix in diagnostics
            .iter()
            .filter_map(|diagnostic| diagnostic.fix.as_deref())
        {
            let only_adds = fix.edits.iter().all(|edit| edit.range.is_empty());
            let fits = fix.edits.iter().all(|edit| {
                can_edit(&edit.file)
                    && plan
                        .files
                        .get(&*edit.file)
                        .is_none_or(|file| file.has_room_for(edit, only_adds))
            });
            if (fix.is_safe || applies_unsafe) && fits {
                plan.fixes.push(fix);
                for edit in &fix.edits {
                    plan.files.entry(&edit.file).or_default().add(edit);
                }
            }
        }
        plan
    }

    pub fn edits_by_file(&self) -> Vec<(&'d str, Vec<&'d Edit>)> {
        let mut by_file = Vec::new();
        for (&name, file) in &self.files {
            let edits = file
                .insertions
                .values()
                .flatten()
                .chain(file.replacements.values());
            by_file.push((name, edits.copied().collect()));
        }
        by_file
    }

    /// Counts the fixes all of whose files were written.
    pub fn count_fixes(&self, was_written: &dyn Fn(&str) -> bool) -> usize {
        let is_whole = |fix: &&&Fix| fix.edits.iter().all(|edit| was_written(&edit.file));
        self.fixes.iter().filter(is_whole).count()
    }
}

/// Returns the name of the marker or the keyword that an insertion sets.
fn setting_of(edit: &Edit) -> &str {
    let separator = if edit.is_in_go() { '=' } else { ':' };
    edit.new_text.split(separator).next().unwrap_or_default()
}

impl<'d> FileEdits<'d> {
    /// Two findings often make the very same edit, which is no conflict.
    fn has(&self, edit: &'d Edit) -> bool {
        if edit.range.is_empty() {
            let texts = self.inserted.get(&(edit.start, setting_of(edit)));
            return texts.is_some_and(|texts| texts.contains(&&*edit.new_text));
        }
        let other = self.replacements.get(&edit.start);
        other.is_some_and(|other| other.end == edit.end && other.new_text == edit.new_text)
    }

    fn has_room_for(&self, edit: &'d Edit, fix_only_adds: bool) -> bool {
        if self.has(edit) {
            return true;
        }
        let last_before_end = self.replacements.range(..edit.end).next_back();
        if last_before_end.is_some_and(|(_, other)| other.end > edit.start) {
            return false;
        }
        if edit.range.is_empty() {
            // Two findings may want different values for one bound. Markers that are only moved may
            // well have one name, as printer columns do.
            return !fix_only_adds || !self.inserted.contains_key(&(edit.start, setting_of(edit)));
        }
        let mut inside = self.insertions.range(edit.start..edit.end);
        inside.all(|(position, _)| *position == edit.start)
    }

    fn add(&mut self, edit: &'d Edit) {
        if self.has(edit) {
            return;
        }
        if edit.range.is_empty() {
            self.insertions.entry(edit.start).or_default().push(edit);
            self.inserted
                .entry((edit.start, setting_of(edit)))
                .or_default()
                .push(&edit.new_text);
        } else {
            self.replacements.insert(edit.start, edit);
        }
    }
}
