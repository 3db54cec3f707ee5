//! The least of a language client. The benchmark uses it too.

use std::collections::HashMap;
use std::io::{BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use lsp_server::{Message, Notification, Request, ResponseError};
use lsp_types::{Diagnostic, PublishDiagnosticsParams, Url};
use serde_json::{Value, json};

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Client {
    server: Child,
    messages: Receiver<Message>,
    root: PathBuf,
    /// Numbers both requests and versions.
    counter: i32,
    pub published: HashMap<Url, PublishDiagnosticsParams>,
    /// The messages that an editor would pop up.
    pub popups: Vec<String>,
}

impl Client {
    /// The server starts in another folder than the one that it serves, as under many editors.
    pub fn start(root: &Path) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_crdvet"));
        command
            .args(["server", "--stdio"])
            .arg(format!("--clientProcessId={}", std::process::id()))
            .current_dir(std::env::temp_dir())
            .env_clear()
            .env("HOME", root);
        let mut server = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (mut output, (sender, messages)) = (
            BufReader::new(server.stdout.take().unwrap()),
            mpsc::channel(),
        );
        std::thread::spawn(move || {
            std::iter::from_fn(|| Message::read(&mut output).unwrap())
                .try_for_each(|message| sender.send(message).ok())
        });
        let (published, popups) = Default::default();
        let mut client = Self {
            server,
            messages,
            root: root.to_owned(),
            counter: 0,
            published,
            popups,
        };
        client
            .ask(
                "initialize",
                json!({"rootUri": Url::from_file_path(root).unwrap(), "capabilities": {}}),
            )
            .unwrap();
        client.tell("initialized", json!({}));
        client
    }

    #[cfg(target_os = "linux")]
    pub fn thread_count(&self) -> usize {
        let tasks = format!("/proc/{}/task", self.server.id());
        std::fs::read_dir(tasks).unwrap().count()
    }

    pub fn uri(&self, name: &str) -> Url {
        Url::from_file_path(self.root.join(name)).unwrap()
    }

    pub fn write(&mut self, bytes: &[u8]) {
        self.server
            .stdin
            .as_mut()
            .unwrap()
            .write_all(bytes)
            .unwrap();
    }

    fn send(&mut self, message: impl Into<Message>) {
        message
            .into()
            .write(self.server.stdin.as_mut().unwrap())
            .unwrap();
    }

    pub fn tell(&mut self, method: &str, params: Value) {
        self.send(Notification::new(method.into(), params));
    }

    pub fn ask(&mut self, method: &str, params: Value) -> Result<Value, ResponseError> {
        self.counter += 1;
        self.send(Request::new(self.counter.into(), method.into(), params));
        loop {
            if let Message::Response(response) = self.receive()
                && response.id == self.counter.into()
            {
                return response.response_result;
            }
        }
    }

    pub fn receive(&mut self) -> Message {
        let message = self.messages.recv_timeout(PATIENCE).unwrap();
        match &message {
            Message::Notification(it) if it.method == "textDocument/publishDiagnostics" => {
                let params: PublishDiagnosticsParams =
                    serde_json::from_value(it.params.clone()).unwrap();
                self.published.insert(params.uri.clone(), params);
            }
            Message::Notification(it) if it.method == "window/showMessage" => {
                self.popups
                    .push(it.params["message"].as_str().unwrap().to_owned());
            }
            _ => {}
        }
        message
    }

    /// Opens the file or changes it, and waits for its diagnostics.
    pub fn edit(&mut self, name: &str, text: &str) -> &[Diagnostic] {
        self.counter += 1;
        let uri = self.uri(name);
        let version = self.counter;
        let file = json!({"uri": uri, "version": version, "languageId": "yaml", "text": text});
        match self.published.get(&uri).and_then(|published| published.version) {
            None => self.tell("textDocument/didOpen", json!({"textDocument": file})),
            Some(_) => self.tell(
                "textDocument/didChange",
                json!({"textDocument": {"uri": uri, "version": version}, "contentChanges": [{"text": text}]}),
            ),
        }
        while self
            .published
            .get(&uri)
            .is_none_or(|published| published.version != Some(version))
        {
            self.receive();
        }
        &self.published[&uri].diagnostics
    }

    /// Gives the server's exit status.
    pub fn exit(mut self) -> Option<i32> {
        self.tell("exit", Value::Null);
        self.server.wait().unwrap().code()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
