//! The files that the editor has open in one folder: their texts, which of them need a check, and
//! what is shown.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lsp_server::RequestId;
use lsp_types::Url;

use super::diagnostics::ShownDiagnostics;
use super::event::Question;
use super::text::Text;
use super::texts::{Buffer, Texts};
use super::{complete, describe, wire};
use crate::commands::editor::{CheckTarget, Checker, is_go};
use crdvet_base::source::Source;
use crdvet_check::finding::Outcome;
use crdvet_io::Unsaved;

#[derive(Default)]
pub struct OpenFiles {
    texts: Texts,
    /// The disk, with the open files laid over it.
    source: Unsaved,
    /// The open files that must be checked again.
    changed: BTreeSet<PathBuf>,
    /// What is checked for each open file. Several files of one bundle have the same target.
    targets: BTreeMap<PathBuf, CheckTarget>,
    outcomes: BTreeMap<CheckTarget, Outcome>,
    shown: ShownDiagnostics,
    /// Whether a file was closed whose findings are still shown.
    has_closed_file: bool,
}

impl OpenFiles {
    pub fn paths(&self) -> Vec<PathBuf> {
        self.texts.open.keys().cloned().collect()
    }

    pub fn source(&self) -> Arc<dyn Source> {
        Arc::new(self.source.clone())
    }

    pub fn open(&mut self, path: PathBuf, uri: Url, version: i32, text: String) {
        self.texts.open.insert(
            path.clone(),
            Buffer {
                uri,
                version,
                text: Text::new(&text),
            },
        );
        self.source.insert(&path, text.into_bytes());
        self.changed.insert(path);
    }

    pub fn change(&mut self, path: PathBuf, version: i32, text: String) {
        if let Some(buffer) = self.texts.open.get(&path) {
            self.open(path, buffer.uri.clone(), version, text);
        }
    }

    pub fn close(&mut self, path: &Path) {
        self.texts.open.remove(path);
        self.source.remove(path);
        self.changed.remove(path);
        self.has_closed_file = true;
        let Some(closed_target) = self.targets.remove(path) else {
            return;
        };
        // The other open files of its bundle or catalog now see the saved text.
        for (other, target) in &self.targets {
            if *target == closed_target {
                self.changed.insert(other.clone());
            }
        }
    }

    /// Something changed on disk, and any check may have read it.
    pub fn mark_all_changed(&mut self) {
        self.texts.forget_saved();
        self.changed.extend(self.paths());
    }

    /// A bundle and a catalog bring their own CRDs, so only single files need a new check.
    pub fn mark_crds_changed(&mut self) {
        for (path, target) in &self.targets {
            if matches!(target, CheckTarget::File(_)) {
                self.changed.insert(path.clone());
            }
        }
    }

    /// Checks the files that have changed, and tells the editor what to show.
    pub fn check_and_publish(&mut self, checker: &Checker, shows_findings: bool) {
        if self.changed.is_empty() && !self.has_closed_file {
            return;
        }
        self.has_closed_file = false;
        let mut due = BTreeSet::new();
        let mut checked_uris = HashSet::new();
        for path in std::mem::take(&mut self.changed) {
            checked_uris.extend(self.texts.uri(&path));
            let target = checker.target_of(&self.source, &path);
            self.targets.insert(path, target.clone());
            due.insert(target);
        }
        for target in due {
            let outcome = if shows_findings {
                checker.check(self.source(), &target)
            } else {
                Outcome::default()
            };
            self.outcomes.insert(target, outcome);
        }
        self.publish(&checked_uris);
    }

    fn publish(&mut self, checked_uris: &HashSet<Url>) {
        // A finding with no place of its own is shown in one of its target's open files.
        let mut buffers = BTreeMap::new();
        for (path, target) in &self.targets {
            if let Some(buffer) = self.texts.open.get(path) {
                buffers.insert(target, buffer);
            }
        }
        self.outcomes
            .retain(|target, _| buffers.contains_key(target));
        let mut next = ShownDiagnostics::default();
        for (target, buffer) in buffers {
            if let Some(outcome) = self.outcomes.get(target) {
                next.add(outcome, buffer, &self.texts);
            }
        }
        self.shown.replace(next, checked_uris, &self.texts);
    }

    pub fn answer(&self, id: RequestId, path: &Path, question: Question, checker: &Checker) {
        let Some(Buffer { uri, text, .. }) = self.texts.open.get(path) else {
            return wire::answer(id, ());
        };
        match question {
            Question::Fixes(range) => wire::answer(id, self.shown.fixes(uri, range)),
            Question::OtherActions => wire::answer(id, Vec::<()>::new()),
            // The other questions about a Go file are for Go's own language server.
            _ if is_go(path) => wire::answer(id, ()),
            Question::Complete(at) => {
                wire::answer(id, complete::complete(checker, path, text, text.offset(at)))
            }
            Question::Hover(at) => {
                wire::answer(id, describe::hover(checker, path, text, text.offset(at)))
            }
            Question::Definition(at) => {
                wire::answer(
                    id,
                    describe::definition(checker, path, text, text.offset(at), &self.texts),
                );
            }
        }
    }
}
