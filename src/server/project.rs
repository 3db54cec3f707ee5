//! A folder and its open files. It has a thread of its own, on whose stack the CRDs stay ready between edits.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::error::Error;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};

use lsp_server::{ErrorCode, RequestId};
use lsp_types::request::{
    CodeActionRequest, Completion, GotoDefinition, HoverRequest, Request as _,
};
use lsp_types::{
    CodeActionParams, Position, TextDocumentContentChangeEvent, TextDocumentItem,
    TextDocumentPositionParams, Url,
};
use serde_json::{Value, from_value};

use super::diagnostics::{Board, describe_failure};
use super::text::{Buffer, Text, Texts};
use super::watch::Watcher;
use super::{Host, complete, describe, wire};
use crate::commands::editor::{self, Checker, Root, Unit};
use crate::config::{self, Settings};
use crate::finding::Outcome;
use crdvet_base::failure::Failure;
use crdvet_base::source::{self};
use crdvet_io::Unsaved;

#[derive(Clone, Copy)]
pub enum Question {
    Complete(Position),
    Hover(Position),
    Definition(Position),
    Fixes(lsp_types::Range),
}

impl Question {
    /// With the file that it is about. None for a method that is not offered.
    pub fn read(method: &str, params: Value) -> Option<serde_json::Result<(Url, Self)>> {
        let question = match method {
            Completion::METHOD => Self::Complete,
            HoverRequest::METHOD => Self::Hover,
            GotoDefinition::METHOD => Self::Definition,
            CodeActionRequest::METHOD => {
                return Some(
                    from_value(params)
                        .map(|it: CodeActionParams| (it.text_document.uri, Self::Fixes(it.range))),
                );
            }
            _ => return None,
        };
        Some(
            from_value(params).map(|it: TextDocumentPositionParams| {
                (it.text_document.uri, question(it.position))
            }),
        )
    }
}

pub enum Event {
    Open(PathBuf, Box<TextDocumentItem>),
    /// With the file's new version.
    Change(PathBuf, i32, Vec<TextDocumentContentChangeEvent>),
    Close(PathBuf),
    Ask(RequestId, PathBuf, Question),
    LookAtDisk,
    ChangedOnDisk(Vec<PathBuf>),
    Finish,
}

pub struct Handle {
    events: Sender<Event>,
    thread: JoinHandle<()>,
}

impl Handle {
    pub fn start(root: Root, host: Host) -> Result<Self, Box<dyn Error>> {
        let (events, inbox) = mpsc::channel();
        let (pool, own_events) = ((host.pool)()?, events.clone());
        let run = move || {
            Project {
                root,
                host,
                inbox,
                own_events,
                state: State::default(),
            }
            .run()
        };
        Ok(Self {
            events,
            thread: thread::Builder::new().spawn(move || pool.install(run))?,
        })
    }

    pub fn send(&self, event: Event) {
        // The thread listens until `finish`.
        let _ = self.events.send(event);
    }

    /// Waits for the answers to all that was sent.
    pub fn finish(self) {
        self.send(Event::Finish);
        let _ = self.thread.join();
    }
}

/// What must be read again. Each includes those before it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Stale {
    #[default]
    Nothing,
    OpenCrds,
    Folder,
}

struct Project {
    root: Root,
    host: Host,
    inbox: Receiver<Event>,
    /// For the watcher.
    own_events: Sender<Event>,
    state: State,
}

#[derive(Default)]
struct State {
    texts: Texts,
    source: Unsaved,
    stale: Stale,
    /// The open files that must be checked again.
    dirty: BTreeSet<PathBuf>,
    /// Of each open file.
    units: BTreeMap<PathBuf, Unit>,
    outcomes: BTreeMap<Unit, Outcome>,
    board: Board,
    /// Whether a file was closed since the board was made.
    has_closed: bool,
    /// What waits for the checks: a question, or the end.
    waiting: Option<Event>,
    /// Those that the user has been shown, and that still hold.
    failures: Vec<Failure>,
}

/// What holds until the folder is read again.
struct Round<'r> {
    watcher: Option<Watcher>,
    /// `crdvet.toml` wherever it could be, and the baseline.
    settings_files: &'r [PathBuf],
    /// Without them a finding might be one that the user has turned off, so none is shown.
    has_settings: bool,
}

impl Project {
    fn run(mut self) {
        // The parsers promise not to panic. If one does, it must not take the editor's other files with it.
        while catch_unwind(AssertUnwindSafe(|| while !self.serve_folder() {})).is_err() {
            wire::show("a check failed on an internal error; standard error has the details");
            match self.state.waiting.take() {
                Some(Event::Ask(id, ..)) => {
                    wire::reject(id, ErrorCode::InternalError, "the check failed")
                }
                Some(_) => return,
                None => {}
            }
            // The same input would fail the same way.
            let Ok(event) = self.inbox.recv() else { return };
            self.state.apply(event, None);
        }
    }

    /// Serves until the folder must be read again. True at the end.
    fn serve_folder(&mut self) -> bool {
        let folder = &self.root.folder;
        let mut settings_files: Vec<_> = folder
            .ancestors()
            .map(|it| it.join(config::file::NAME))
            .collect();
        let loaded =
            (self.host.settings)(settings_files.iter().find(|path| path.is_file()).cloned());
        let mut failures = Vec::from_iter(loaded.as_ref().err().cloned());
        let has_settings = loaded.is_ok();
        let settings: Settings = editor::adapt(loaded.unwrap_or_default(), &self.root);
        settings_files.extend(settings.baseline_path.as_deref().map(source::absolute));
        let watched = settings_files
            .iter()
            .chain(&settings.crds)
            .map(|path| source::absolute(path))
            .collect();
        let events = self.own_events.clone();
        let watcher = Watcher::start(self.root.clone(), watched, move |it| {
            drop(events.send(Event::ChangedOnDisk(it)))
        });
        failures.extend(
            watcher
                .as_ref()
                .err()
                .map(|error| Failure::new(format!("cannot watch the files: {error}"))),
        );
        let round = Round {
            watcher: watcher.ok(),
            settings_files: &settings_files,
            has_settings,
        };
        let (state, inbox) = (&mut self.state, &self.inbox);
        state.texts.forget_saved();
        state.dirty.extend(state.texts.open.keys().cloned());
        editor::with_saved(&self.root, &settings, |saved| {
            failures.extend(saved.failures().iter().cloned());
            let new = failures
                .iter()
                .filter(|failure| !state.failures.contains(failure));
            new.for_each(|failure| wire::show(&describe_failure(failure)));
            state.failures = failures;
            loop {
                let (source, open) = (
                    state.source.clone(),
                    Vec::from_iter(state.texts.open.keys().cloned()),
                );
                state.stale = Stale::Nothing;
                let reads_crds = state
                    .units
                    .iter()
                    .filter(|(_, unit)| matches!(unit, Unit::File(_)));
                state.dirty.extend(reads_crds.map(|(path, _)| path.clone()));
                let is_over = saved.with_open(&source, &open, |checker| {
                    state.serve(inbox, checker, &round)
                });
                if is_over || state.stale == Stale::Folder {
                    return is_over;
                }
            }
        })
    }
}

impl State {
    /// Serves until some CRD must be read again. True at the end.
    fn serve(&mut self, inbox: &Receiver<Event>, checker: &Checker<'_>, round: &Round<'_>) -> bool {
        loop {
            // Of the edits that came in during a check, only the last is checked.
            while let Some(event) = self
                .waiting
                .is_none()
                .then(|| inbox.try_recv().ok())
                .flatten()
            {
                self.apply(event, Some((checker, round)));
            }
            if self.stale != Stale::Nothing {
                return false;
            }
            self.check(checker, round);
            match &self.waiting {
                Some(Event::Ask(id, path, question)) => {
                    self.answer(id.clone(), path, *question, checker)
                }
                Some(_) => return true,
                None => {
                    self.apply(
                        inbox.recv().unwrap_or(Event::Finish),
                        Some((checker, round)),
                    );
                    continue;
                }
            }
            self.waiting = None;
        }
    }

    /// Without a checker, all is about to be read again.
    fn apply(&mut self, event: Event, ready: Option<(&Checker<'_>, &Round<'_>)>) {
        let path = match event {
            Event::Open(path, file) => {
                ready
                    .iter()
                    .flat_map(|(_, round)| &round.watcher)
                    .for_each(Watcher::look_now);
                self.set(path, file.uri, file.version, file.text)
            }
            Event::Change(path, version, mut changes) => {
                let Some((buffer, change)) = self.texts.open.get(&path).zip(changes.pop()) else {
                    return;
                };
                if change.range.is_some() {
                    return wire::log(
                        "a change was skipped: crdvet asks for whole texts".to_owned(),
                    );
                }
                self.set(path, buffer.uri.clone(), version, change.text)
            }
            Event::Close(path) => {
                self.texts.open.remove(&path);
                self.source.remove(&path);
                self.dirty.remove(&path);
                let unit = self.units.remove(&path);
                let siblings = self
                    .units
                    .iter()
                    .filter(|(_, other)| Some(*other) == unit.as_ref());
                self.dirty.extend(siblings.map(|(path, _)| path.clone()));
                self.has_closed = true;
                path
            }
            Event::LookAtDisk => {
                return ready
                    .iter()
                    .flat_map(|(_, round)| &round.watcher)
                    .for_each(Watcher::look_now);
            }
            Event::ChangedOnDisk(paths) => {
                let matters = |path: &PathBuf| {
                    ready.is_some_and(|(checker, round)| {
                        round.settings_files.contains(path) || checker.saved.depends_on(path)
                    })
                };
                if paths.iter().any(matters) {
                    self.stale = Stale::Folder;
                }
                self.texts.forget_saved();
                return self.dirty.extend(self.texts.open.keys().cloned());
            }
            Event::Ask(..) | Event::Finish => return self.waiting = Some(event),
        };
        let text = self
            .texts
            .open
            .get(&path)
            .map_or("", |buffer| &buffer.text.content);
        if ready.is_some_and(|(checker, _)| checker.depends_on(&path, text)) {
            self.stale = self.stale.max(Stale::OpenCrds);
        }
    }

    fn set(&mut self, path: PathBuf, uri: Url, version: i32, text: String) -> PathBuf {
        self.texts.open.insert(
            path.clone(),
            Buffer {
                uri,
                version,
                text: Text::new(&text),
            },
        );
        self.source.insert(&path, text.into_bytes());
        self.dirty.insert(path.clone());
        path
    }

    fn check(&mut self, checker: &Checker<'_>, round: &Round<'_>) {
        let dirty = std::mem::take(&mut self.dirty);
        if !std::mem::take(&mut self.has_closed) && dirty.is_empty() {
            return;
        }
        self.units.extend(
            dirty
                .iter()
                .map(|path| (path.clone(), checker.unit_of(&self.source, path))),
        );
        for unit in dirty
            .iter()
            .filter_map(|path| self.units.get(path))
            .collect::<BTreeSet<_>>()
        {
            let outcome = round
                .has_settings
                .then(|| checker.check(&self.source, unit));
            self.outcomes
                .insert(unit.clone(), outcome.unwrap_or_default());
        }
        let homes: BTreeMap<_, _> = self
            .units
            .iter()
            .filter_map(|(path, unit)| Some((unit, self.texts.open.get(path)?)))
            .collect();
        self.outcomes.retain(|unit, _| homes.contains_key(unit));
        let mut board = Board::default();
        for (home, outcome) in homes
            .iter()
            .filter_map(|(unit, home)| Some((home, self.outcomes.get(unit)?)))
        {
            board.add(outcome, home, &self.texts);
        }
        let checked: HashSet<_> = dirty
            .iter()
            .filter_map(|path| Some(&self.texts.open.get(path)?.uri))
            .collect();
        self.board.replace(board, &checked, &self.texts);
    }

    fn answer(&self, id: RequestId, path: &Path, question: Question, checker: &Checker<'_>) {
        let buffer = self.texts.open.get(path);
        let Some(Buffer { uri, text, .. }) = buffer else {
            return wire::answer(id, ());
        };
        match question {
            Question::Fixes(range) => wire::answer(id, self.board.fixes(uri, range)),
            _ if editor::is_go(path) => wire::answer(id, ()),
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
