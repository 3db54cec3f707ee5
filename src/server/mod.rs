//! The language server, which shows the same findings in an editor.
//!
//! The thread of [`serve`] reads the editor's messages, and hands each to the [`Worker`] of the
//! folder that its file is in. A worker checks files through `commands::editor`, and nothing here
//! knows how anything is checked.

mod complete;
mod cursor;
mod describe;
mod diagnostics;
mod event;
mod fields;
mod open_files;
mod quick_fix;
mod text;
mod texts;
mod watch;
mod wire;
mod worker;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use lsp_server::{ErrorCode, Message, Notification, Request};
use lsp_types::notification::{
    DidChangeTextDocument, DidChangeWatchedFiles, DidChangeWorkspaceFolders, DidCloseTextDocument,
    DidOpenTextDocument, DidSaveTextDocument, Exit, Notification as _,
};
use lsp_types::request::{Initialize, Request as _, Shutdown};
use lsp_types::{
    CodeActionKind, DidChangeTextDocumentParams, DidCloseTextDocumentParams,
    DidOpenTextDocumentParams, TextDocumentItem, TextDocumentSyncKind, Url,
};
use rayon::{ThreadPool, ThreadPoolBuildError};
use serde_json::{Value, from_value, json};

use crate::commands::editor::Root;
use crate::config::{self, Config};
use crdvet_base::failure::Failure;
use crdvet_base::source;
use crdvet_io::DISK;
use event::{Event, Question};
use worker::Worker;

/// What the server needs from the command line's code.
#[derive(Clone, Copy)]
pub struct Host {
    /// Loads the given `crdvet.toml`, or the defaults if there is none.
    pub load_config: fn(Option<PathBuf>) -> Result<Config, Failure>,
    pub pool: fn() -> Result<ThreadPool, ThreadPoolBuildError>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Starting,
    Serving,
    ShutDown,
}

struct OpenFile {
    path: PathBuf,
    root: Root,
}

struct Server {
    host: Host,
    phase: Phase,
    /// The folders that the editor has open.
    workspace_folders: Vec<PathBuf>,
    workers: BTreeMap<Root, Worker>,
    open_files: HashMap<Url, OpenFile>,
}

/// Speaks over standard input and output, until the editor says `exit` or goes away.
pub fn serve(host: Host) -> ExitCode {
    let mut server = Server {
        host,
        phase: Phase::Starting,
        workspace_folders: Vec::new(),
        workers: BTreeMap::new(),
        open_files: HashMap::new(),
    };
    let mut input = std::io::stdin().lock();
    while let Some(message) = wire::read(&mut input) {
        match message {
            Message::Request(request) => server.handle_request(request),
            Message::Notification(notification) if notification.method == Exit::METHOD => break,
            Message::Notification(notification) if server.phase == Phase::Serving => {
                if let Err(error) = server.handle_notification(notification) {
                    wire::log(format!("a notification was skipped: {error}"));
                }
            }
            Message::Notification(_) | Message::Response(_) => {}
        }
    }
    server.finish_workers();
    // The protocol asks for status 1 if the editor did not send `shutdown` first.
    if server.phase == Phase::ShutDown {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

fn path_of_uri(uri: &Value) -> Option<PathBuf> {
    Url::parse(uri.as_str()?).ok()?.to_file_path().ok()
}

fn paths_of_folders(folders: Option<&Value>) -> Vec<PathBuf> {
    let Some(Value::Array(folders)) = folders else {
        return Vec::new();
    };
    folders
        .iter()
        .filter_map(|folder| path_of_uri(folder.get("uri")?))
        .collect()
}

impl Server {
    fn handle_request(&mut self, request: Request) {
        let id = request.id.clone();
        match (self.phase, request.method.as_str()) {
            (Phase::Starting, Initialize::METHOD) => {
                wire::answer(id, self.initialize(&request.params))
            }
            (Phase::Starting, _) => wire::reject(
                id,
                ErrorCode::ServerNotInitialized,
                "send `initialize` first",
            ),
            (Phase::ShutDown, _) => {
                wire::reject(id, ErrorCode::InvalidRequest, "the server is shut down")
            }
            (Phase::Serving, Shutdown::METHOD) => {
                self.finish_workers();
                self.phase = Phase::ShutDown;
                wire::answer(id, ());
            }
            (Phase::Serving, _) => self.forward_question(request),
        }
    }

    fn forward_question(&self, Request { id, method, params }: Request) {
        let (uri, question) = match Question::read(&method, params) {
            Some(Ok(read)) => read,
            Some(Err(error)) => {
                return wire::reject(id, ErrorCode::InvalidParams, error.to_string());
            }
            None => {
                return wire::reject(
                    id,
                    ErrorCode::MethodNotFound,
                    format!("crdvet does not offer `{method}`"),
                );
            }
        };
        match self.worker_of(&uri) {
            Some((worker, path)) => worker.send(Event::Ask { id, path, question }),
            None => wire::answer(id, ()),
        }
    }

    /// Reads only the parameters that it needs, so that a capability which it does not know is no
    /// fault.
    fn initialize(&mut self, params: &Value) -> Value {
        self.workspace_folders = paths_of_folders(params.get("workspaceFolders"));
        if self.workspace_folders.is_empty() {
            self.workspace_folders
                .extend(params.get("rootUri").and_then(path_of_uri));
        }
        if let Some(folder) = self.workspace_folders.first() {
            // Messages name files from the working folder. If it cannot be entered, they have
            // absolute paths.
            let _ = std::env::set_current_dir(folder);
        }
        self.phase = Phase::Serving;
        json!({
            "serverInfo": {"name": "crdvet", "version": env!("CARGO_PKG_VERSION")},
            "capabilities": {
                // The editor sends whole texts, so that one lost message cannot leave the two sides
                // apart.
                "textDocumentSync": {"openClose": true, "change": TextDocumentSyncKind::FULL, "save": true},
                "completionProvider": {},
                "hoverProvider": true,
                "definitionProvider": true,
                "codeActionProvider": {"codeActionKinds": [CodeActionKind::QUICKFIX]},
                "workspace": {"workspaceFolders": {"supported": true, "changeNotifications": true}},
            },
        })
    }

    fn handle_notification(
        &mut self,
        Notification { method, params }: Notification,
    ) -> serde_json::Result<()> {
        match method.as_str() {
            DidOpenTextDocument::METHOD => {
                let params: DidOpenTextDocumentParams = from_value(params)?;
                self.open(params.text_document);
            }
            DidChangeTextDocument::METHOD => self.change(from_value(params)?),
            DidCloseTextDocument::METHOD => {
                let params: DidCloseTextDocumentParams = from_value(params)?;
                self.close(&params.text_document.uri);
            }
            DidSaveTextDocument::METHOD | DidChangeWatchedFiles::METHOD => {
                for worker in self.workers.values() {
                    worker.send(Event::LookAtDisk);
                }
            }
            DidChangeWorkspaceFolders::METHOD => {
                let removed = paths_of_folders(params.pointer("/event/removed"));
                self.workspace_folders
                    .retain(|folder| !removed.contains(folder));
                self.workspace_folders
                    .extend(paths_of_folders(params.pointer("/event/added")));
            }
            _ => {}
        }
        Ok(())
    }

    /// Returns the worker and the path of a file, if the file is open.
    fn worker_of(&self, uri: &Url) -> Option<(&Worker, PathBuf)> {
        let file = self.open_files.get(uri)?;
        Some((self.workers.get(&file.root)?, file.path.clone()))
    }

    fn open(&mut self, document: TextDocumentItem) {
        let Some(path) = self.path_of_document(&document) else {
            return;
        };
        if DISK.is_folder(&path) {
            return;
        }
        let TextDocumentItem {
            uri, version, text, ..
        } = document;
        let root = match self.open_files.get(&uri) {
            Some(file) => file.root.clone(),
            None => self.root_of(&path),
        };
        if !self.workers.contains_key(&root) {
            match Worker::start(root.clone(), self.host) {
                Ok(worker) => self.workers.insert(root.clone(), worker),
                Err(error) => return wire::show(&format!("cannot start threads: {error}")),
            };
        }
        self.open_files.insert(uri.clone(), OpenFile { path, root });
        if let Some((worker, path)) = self.worker_of(&uri) {
            worker.send(Event::Open {
                path,
                uri,
                version,
                text,
            });
        }
    }

    /// A new document that has never been saved is treated as a file in the editor's first folder.
    fn path_of_document(&self, document: &TextDocumentItem) -> Option<PathBuf> {
        let path = match document.uri.scheme() {
            "file" => document.uri.to_file_path().ok()?,
            "untitled" if matches!(document.language_id.as_str(), "yaml" | "json") => {
                let name = Path::new(document.uri.path()).file_name()?;
                self.workspace_folders
                    .first()?
                    .join(name)
                    .with_added_extension("yaml")
            }
            _ => return None,
        };
        Some(source::absolute(&path))
    }

    fn change(&self, mut params: DidChangeTextDocumentParams) {
        let Some((worker, path)) = self.worker_of(&params.text_document.uri) else {
            return;
        };
        let Some(change) = params.content_changes.pop() else {
            return;
        };
        if change.range.is_some() {
            return wire::log("a change was skipped: crdvet asks for whole texts".to_owned());
        }
        worker.send(Event::Change {
            path,
            version: params.text_document.version,
            text: change.text,
        });
    }

    /// A folder's worker ends with its last file, which frees its threads and its CRDs.
    fn close(&mut self, uri: &Url) {
        if let Some((worker, path)) = self.worker_of(uri) {
            worker.send(Event::Close(path));
        }
        let Some(OpenFile { root, .. }) = self.open_files.remove(uri) else {
            return;
        };
        if self.open_files.values().any(|file| file.root == root) {
            return;
        }
        if let Some(worker) = self.workers.remove(&root) {
            worker.finish();
        }
    }

    /// Returns the nearest folder that has `crdvet.toml` or that the editor has open, or else the
    /// file's repository.
    fn root_of(&self, file: &Path) -> Root {
        for folder in file.ancestors().skip(1) {
            let is_open = self.workspace_folders.iter().any(|open| open == folder);
            if is_open || DISK.is_file(&folder.join(config::file::NAME)) {
                return Root {
                    folder: folder.to_owned(),
                    is_deep: true,
                };
            }
        }
        for folder in file.ancestors().skip(1) {
            if DISK.exists(&folder.join(".git")) {
                return Root {
                    folder: folder.to_owned(),
                    is_deep: true,
                };
            }
        }
        Root {
            folder: file.parent().unwrap_or(file).to_owned(),
            is_deep: false,
        }
    }

    /// Waits until every request so far has its answer.
    fn finish_workers(&mut self) {
        for worker in std::mem::take(&mut self.workers).into_values() {
            worker.finish();
        }
    }
}
