//! A server whose pages a test changes between runs.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use crate::images::support::{Answer, Asked, Sandbox, StandIn};

pub struct Site {
    server: StandIn,
    pages: Arc<Mutex<HashMap<String, Answer>>>,
}

impl Site {
    /// Every path is a 404 at first.
    pub fn start() -> Self {
        let pages = Arc::<Mutex<HashMap<String, Answer>>>::default();
        let served = pages.clone();
        let server = StandIn::start(move |asked| {
            served
                .lock()
                .unwrap()
                .get(&asked.path)
                .cloned()
                .unwrap_or(Answer::status(404, ""))
        });
        Self { server, pages }
    }

    /// The path includes the query.
    pub fn put(&self, path: &str, answer: Answer) {
        self.pages.lock().unwrap().insert(path.to_owned(), answer);
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.server.host)
    }

    pub fn requests(&self) -> Vec<Asked> {
        self.server.requests()
    }

    pub fn last_request(&self) -> Asked {
        self.requests().pop().unwrap()
    }
}

/// An error that asks for so long a pause that crdvet does not try again.
pub fn outage(status: u16) -> Answer {
    Answer::status(status, "Retry-After: 3600")
}

pub fn cache_entries(sandbox: &Sandbox) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(sandbox.path(".cache/crdvet")) else {
        return Vec::new();
    };
    entries.map(|entry| entry.unwrap().path()).collect()
}
