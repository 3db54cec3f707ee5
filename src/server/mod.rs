//! The language server. This thread reads the editor's messages, and hands each to the project of its file.

mod complete;
mod cursor;
mod describe;
mod diagnostics;
mod fields;
mod project;
mod text;
mod watch;
mod wire;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use lsp_server::{ErrorCode, Message, Notification, Request};
use lsp_types::Url;
use lsp_types::notification::{self as told, Notification as _};
use lsp_types::request::{self as asked, Request as _};
use rayon::{ThreadPool, ThreadPoolBuildError};
use serde_json::{Value, from_value, json};

use crate::commands::editor::Root;
use crate::config::{self, Settings};
use crdvet_base::failure::Failure;
use crdvet_base::source::{self};
use crdvet_io::DISK;
use project::{Event, Handle, Question};

/// What the command line provides.
#[derive(Clone, Copy)]
pub struct Host {
    /// From that `crdvet.toml`, if there is one.
    pub settings: fn(Option<PathBuf>) -> Result<Settings, Failure>,
    pub pool: fn() -> Result<ThreadPool, ThreadPoolBuildError>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Starting,
    Serving,
    ShutDown,
}

struct Server {
    host: Host,
    phase: Phase,
    /// Those that the editor has open.
    folders: Vec<PathBuf>,
    projects: BTreeMap<Root, Handle>,
    files: HashMap<Url, (PathBuf, Root)>,
}

/// Speaks over standard input and output, until the editor says `exit` or goes away.
pub fn serve(host: Host) -> ExitCode {
    let (folders, projects, files) = Default::default();
    let mut server = Server {
        host,
        phase: Phase::Starting,
        folders,
        projects,
        files,
    };
    let mut input = std::io::stdin().lock();
    while let Some(message) = wire::read(&mut input) {
        match message {
            Message::Request(request) => server.request(request),
            Message::Notification(it) if it.method == told::Exit::METHOD => break,
            Message::Notification(it) if server.phase == Phase::Serving => {
                if let Err(error) = server.notification(it) {
                    wire::log(format!("a notification was skipped: {error}"));
                }
            }
            Message::Notification(_) | Message::Response(_) => {}
        }
    }
    server.finish();
    u8::from(server.phase != Phase::ShutDown).into()
}

fn path_of(uri: &Value) -> Option<PathBuf> {
    Url::parse(uri.as_str()?).ok()?.to_file_path().ok()
}

fn paths_of(folders: Option<&Value>) -> Vec<PathBuf> {
    folders
        .and_then(Value::as_array)
        .into_iter()
        .flatten()
        .filter_map(|it| path_of(it.get("uri")?))
        .collect()
}

impl Server {
    fn request(&mut self, Request { id, method, params }: Request) {
        let question = match (self.phase, &*method) {
            (Phase::Starting, asked::Initialize::METHOD) => {
                return wire::answer(id, self.initialize(&params));
            }
            (Phase::Starting, _) => {
                return wire::reject(
                    id,
                    ErrorCode::ServerNotInitialized,
                    "send `initialize` first",
                );
            }
            (Phase::ShutDown, _) => {
                return wire::reject(id, ErrorCode::InvalidRequest, "the server is shut down");
            }
            (_, asked::Shutdown::METHOD) => {
                self.finish();
                self.phase = Phase::ShutDown;
                return wire::answer(id, ());
            }
            (_, method) => Question::read(method, params),
        };
        match question {
            None => wire::reject(
                id,
                ErrorCode::MethodNotFound,
                format!("crdvet does not offer `{method}`"),
            ),
            Some(Err(error)) => wire::reject(id, ErrorCode::InvalidParams, error.to_string()),
            Some(Ok((uri, question))) => {
                if !self.send(&uri, |path| Event::Ask(id.clone(), path, question)) {
                    wire::answer(id, ());
                }
            }
        }
    }

    /// Reads only what it needs, so that a capability which it does not know is no fault.
    fn initialize(&mut self, params: &Value) -> Value {
        self.folders = paths_of(params.get("workspaceFolders"));
        self.folders.extend(
            params
                .get("rootUri")
                .and_then(path_of)
                .filter(|_| self.folders.is_empty()),
        );
        // Messages name files from the working folder. If it cannot be entered, they have whole paths.
        let _ = self.folders.first().map(std::env::set_current_dir);
        self.phase = Phase::Serving;
        json!({
            "serverInfo": {"name": "crdvet", "version": env!("CARGO_PKG_VERSION")},
            "capabilities": {
                // Whole texts, so that one lost message cannot leave the two sides apart.
                "textDocumentSync": {"openClose": true, "change": lsp_types::TextDocumentSyncKind::FULL, "save": true},
                "completionProvider": {},
                "hoverProvider": true,
                "definitionProvider": true,
                "codeActionProvider": {"codeActionKinds": [lsp_types::CodeActionKind::QUICKFIX]},
                "workspace": {"workspaceFolders": {"supported": true, "changeNotifications": true}},
            },
        })
    }

    fn notification(
        &mut self,
        Notification { method, params }: Notification,
    ) -> serde_json::Result<()> {
        match &*method {
            told::DidOpenTextDocument::METHOD => {
                self.open(
                    from_value::<lsp_types::DidOpenTextDocumentParams>(params)?.text_document,
                );
            }
            told::DidChangeTextDocument::METHOD => {
                let lsp_types::DidChangeTextDocumentParams {
                    text_document: file,
                    content_changes,
                } = from_value(params)?;
                self.send(&file.uri, |path| {
                    Event::Change(path, file.version, content_changes)
                });
            }
            told::DidCloseTextDocument::METHOD => {
                self.close(
                    &from_value::<lsp_types::DidCloseTextDocumentParams>(params)?
                        .text_document
                        .uri,
                );
            }
            told::DidSaveTextDocument::METHOD | told::DidChangeWatchedFiles::METHOD => {
                self.projects
                    .values()
                    .for_each(|project| project.send(Event::LookAtDisk));
            }
            told::DidChangeWorkspaceFolders::METHOD => {
                let removed = paths_of(params.pointer("/event/removed"));
                self.folders.retain(|folder| !removed.contains(folder));
                self.folders
                    .extend(paths_of(params.pointer("/event/added")));
            }
            _ => {}
        }
        Ok(())
    }

    /// False if the file is not open.
    fn send(&self, uri: &Url, event: impl FnOnce(PathBuf) -> Event) -> bool {
        let found = self
            .files
            .get(uri)
            .and_then(|(path, root)| Some((path, self.projects.get(root)?)));
        found
            .map(|(path, project)| project.send(event(path.clone())))
            .is_some()
    }

    fn open(&mut self, file: lsp_types::TextDocumentItem) {
        let path = match (file.uri.scheme(), self.folders.first()) {
            ("file", _) => file.uri.to_file_path().ok(),
            ("untitled", Some(folder)) if matches!(&*file.language_id, "yaml" | "json") => {
                Path::new(file.uri.path())
                    .file_name()
                    .map(|name| folder.join(name).with_added_extension("yaml"))
            }
            _ => None,
        };
        let Some(path) = path
            .map(|path| source::absolute(&path))
            .filter(|path| !DISK.is_folder(path))
        else {
            return;
        };
        let root = self
            .files
            .get(&file.uri)
            .map_or_else(|| self.root_of(&path), |(_, root)| root.clone());
        if !self.projects.contains_key(&root) {
            match Handle::start(root.clone(), self.host) {
                Ok(project) => drop(self.projects.insert(root.clone(), project)),
                Err(error) => return wire::show(&format!("cannot start threads: {error}")),
            }
        }
        let uri = file.uri.clone();
        self.files.insert(uri.clone(), (path, root));
        self.send(&uri, |path| Event::Open(path, Box::new(file)));
    }

    /// A project outside the editor's folders ends with its last file.
    fn close(&mut self, uri: &Url) {
        self.send(uri, Event::Close);
        let Some((_, root)) = self.files.remove(uri) else {
            return;
        };
        let is_wanted = self.files.values().any(|(_, other)| *other == root)
            || self
                .folders
                .iter()
                .any(|folder| root.folder.starts_with(folder));
        if let Some(project) = (!is_wanted).then(|| self.projects.remove(&root)).flatten() {
            project.finish();
        }
    }

    /// The nearest folder that has `crdvet.toml` or that the editor has open, or else the file's repository.
    fn root_of(&self, file: &Path) -> Root {
        let above = || file.ancestors().skip(1);
        let is_root = |folder: &&Path| {
            self.folders.iter().any(|open| open == folder)
                || DISK.is_file(&folder.join(config::file::NAME))
        };
        let root = above()
            .find(is_root)
            .or_else(|| above().find(|folder| DISK.exists(&folder.join(".git"))));
        Root {
            folder: root.or(above().next()).unwrap_or(file).to_owned(),
            is_deep: root.is_some(),
        }
    }

    /// Every request so far gets its answer.
    fn finish(&mut self) {
        std::mem::take(&mut self.projects)
            .into_values()
            .for_each(Handle::finish);
    }
}
