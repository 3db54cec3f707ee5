//! The thread that serves one folder. It keeps the folder's CRDs ready between edits, and reads
//! them again when an event makes them out of date.

use std::error::Error;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};

use lsp_server::ErrorCode;

use super::diagnostics::describe_failure;
use super::event::Event;
use super::open_files::OpenFiles;
use super::watch::Watcher;
use super::{Host, wire};
use crate::commands::editor::{self, Checker, Root, SavedFolder};
use crate::config::{self, Config};
use crdvet_base::failure::Failure;
use crdvet_base::source;

/// The main thread's end of a worker.
pub struct Worker {
    events: Sender<Event>,
    thread: JoinHandle<()>,
}

impl Worker {
    pub fn start(root: Root, host: Host) -> Result<Self, Box<dyn Error>> {
        let (events, inbox) = mpsc::channel();
        let state = WorkerState {
            root,
            host,
            inbox,
            events: events.clone(),
            folder: None,
            checker: None,
            open_files: OpenFiles::default(),
            waiting: None,
            shown_failures: Vec::new(),
        };
        let pool = (host.pool)()?;
        let thread = thread::Builder::new().spawn(move || pool.install(|| state.run()))?;
        Ok(Self { events, thread })
    }

    pub fn send(&self, event: Event) {
        // This cannot fail, since the thread listens until `finish`.
        let _ = self.events.send(event);
    }

    /// Waits for the answers to all that was sent.
    pub fn finish(self) {
        self.send(Event::Finish);
        let _ = self.thread.join();
    }
}

struct WorkerState {
    root: Root,
    host: Host,
    inbox: Receiver<Event>,
    /// The watcher sends to the inbox through this.
    events: Sender<Event>,
    /// This is `None` when a change on disk has made it out of date.
    folder: Option<LoadedFolder>,
    /// This is `None` when the folder or an open CRD has changed.
    checker: Option<Checker>,
    open_files: OpenFiles,
    /// A question, or the order to finish, which waits until the open files are checked.
    waiting: Option<Event>,
    /// The failures that the user has been shown and that still hold, so that none is shown twice.
    shown_failures: Vec<Failure>,
}

struct LoadedFolder {
    saved: SavedFolder,
    watcher: Option<Watcher>,
    /// The baseline, and `crdvet.toml` wherever it could be.
    config_files: Vec<PathBuf>,
    /// If the configuration is invalid, a finding might be one that the user has turned off, so
    /// none is shown.
    has_valid_config: bool,
}

impl WorkerState {
    fn run(mut self) {
        // The parsers promise not to panic. If one does, it must not take the editor's other files
        // with it.
        while catch_unwind(AssertUnwindSafe(|| self.serve())).is_err() {
            wire::show("a check failed on an internal error; standard error has the details");
            self.forget_folder();
            match self.waiting.take() {
                Some(Event::Ask { id, .. }) => {
                    wire::reject(id, ErrorCode::InternalError, "the check failed")
                }
                Some(_) => return,
                None => {}
            }
            // The same input would fail the same way, so nothing is checked until something
            // happens.
            self.wait_for_event();
        }
    }

    fn serve(&mut self) {
        loop {
            // Of the edits that came in during the last step, only the newest is worth a check.
            while self.waiting.is_none()
                && let Ok(event) = self.inbox.try_recv()
            {
                self.apply(event);
            }
            let Some(folder) = &self.folder else {
                self.folder = Some(self.load_folder());
                self.open_files.mark_all_changed();
                continue;
            };
            let Some(checker) = &self.checker else {
                let open_paths = self.open_files.paths();
                self.checker = Some(Checker::new(
                    &folder.saved,
                    self.open_files.source(),
                    &open_paths,
                ));
                self.open_files.mark_crds_changed();
                continue;
            };
            self.open_files
                .check_and_publish(checker, folder.has_valid_config);
            match &self.waiting {
                None => self.wait_for_event(),
                Some(Event::Ask { id, path, question }) => {
                    self.open_files.answer(id.clone(), path, *question, checker);
                    self.waiting = None;
                }
                Some(_) => return,
            }
        }
    }

    fn wait_for_event(&mut self) {
        let event = self.inbox.recv().unwrap_or(Event::Finish);
        self.apply(event);
    }

    fn apply(&mut self, event: Event) {
        match event {
            Event::Open {
                path,
                uri,
                version,
                text,
            } => {
                // The user may open a file that was just generated, before the watcher has seen it.
                self.look_at_disk();
                self.notice_text(&path, &text);
                self.open_files.open(path, uri, version, text);
            }
            Event::Change {
                path,
                version,
                text,
            } => {
                self.notice_text(&path, &text);
                self.open_files.change(path, version, text);
            }
            Event::Close(path) => {
                self.notice_text(&path, "");
                self.open_files.close(&path);
            }
            Event::LookAtDisk => self.look_at_disk(),
            Event::ChangedOnDisk(paths) => {
                if let Some(folder) = &self.folder
                    && paths.iter().any(|path| {
                        folder.config_files.contains(path) || folder.saved.depends_on(path)
                    })
                {
                    self.forget_folder();
                }
                self.open_files.mark_all_changed();
            }
            Event::Ask { .. } | Event::Finish => self.waiting = Some(event),
        }
    }

    /// Drops the checker if the open file held a CRD, or holds one with this text.
    fn notice_text(&mut self, path: &Path, text: &str) {
        if self
            .checker
            .as_ref()
            .is_some_and(|checker| checker.depends_on(path, text))
        {
            self.checker = None;
        }
    }

    fn forget_folder(&mut self) {
        self.checker = None;
        self.folder = None;
    }

    fn look_at_disk(&self) {
        if let Some(LoadedFolder {
            watcher: Some(watcher),
            ..
        }) = &self.folder
        {
            watcher.look_now();
        }
    }

    fn load_folder(&mut self) -> LoadedFolder {
        let mut failures = Vec::new();
        let mut config_files: Vec<_> = self
            .root
            .folder
            .ancestors()
            .map(|folder| folder.join(config::file::NAME))
            .collect();
        let nearest = config_files.iter().find(|path| path.is_file()).cloned();
        let config = match (self.host.load_config)(nearest) {
            Ok(config) => config,
            Err(failure) => {
                failures.push(failure);
                Config::default()
            }
        };
        let has_valid_config = failures.is_empty();
        config_files.extend(config.baseline_path.as_deref().map(source::absolute));

        // The watcher starts before the folder is read, so that it misses no change in between.
        let mut watched = editor::reference_paths(&config.settings);
        watched.extend(config_files.iter().cloned());
        let watcher = match Watcher::start(self.root.clone(), watched, self.events.clone()) {
            Ok(watcher) => Some(watcher),
            Err(error) => {
                failures.push(Failure::new(format!("cannot watch the files: {error}")));
                None
            }
        };

        let saved = SavedFolder::load(&self.root, config);
        failures.extend(saved.failures.iter().cloned());
        for failure in &failures {
            if !self.shown_failures.contains(failure) {
                wire::show(&describe_failure(failure));
            }
        }
        self.shown_failures = failures;
        LoadedFolder {
            saved,
            watcher,
            config_files,
            has_valid_config,
        }
    }
}
