//! Notices what changes on disk, as after `make manifests`. It polls, since not every editor
//! reports such changes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant, SystemTime};
use std::{fs, io, thread};

use super::event::Event;
use crate::commands::editor::{Root, is_go};
use crdvet_base::source::EntryKind;
use crdvet_check::project::{is_manifest, is_never_walked};
use crdvet_io::DISK;

const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
/// A pause is this many times as long as a look at the files, so that a large repository keeps no
/// core busy.
const PAUSE_PER_LOOK: u32 = 200;

/// The watcher's thread ends when this is dropped.
pub struct Watcher {
    wake_up: Sender<()>,
}

#[derive(PartialEq, Eq)]
struct FileStamp {
    modified: Option<SystemTime>,
    size: u64,
}

/// The watched files at one moment.
struct Snapshot {
    stamps: HashMap<PathBuf, FileStamp>,
    time_taken: Duration,
}

impl Watcher {
    /// Watches the root and the other files and folders, and sends the files that were changed,
    /// added or removed.
    pub fn start(root: Root, others: Vec<PathBuf>, events: Sender<Event>) -> io::Result<Self> {
        let first = Snapshot::take(&root, &others);
        let (wake_up, wake_ups) = mpsc::channel();
        thread::Builder::new().spawn(move || watch(&root, &others, first, &wake_ups, &events))?;
        Ok(Self { wake_up })
    }

    pub fn look_now(&self) {
        let _ = self.wake_up.send(());
    }
}

fn watch(
    root: &Root,
    others: &[PathBuf],
    mut before: Snapshot,
    wake_ups: &Receiver<()>,
    events: &Sender<Event>,
) {
    loop {
        let pause = SHORTEST_PAUSE.max(before.time_taken * PAUSE_PER_LOOK);
        if wake_ups.recv_timeout(pause) == Err(RecvTimeoutError::Disconnected) {
            return;
        }
        // One look serves all the wake-ups that have piled up.
        while wake_ups.try_recv().is_ok() {}
        let now = Snapshot::take(root, others);
        let changed = now.changes_since(&before);
        if !changed.is_empty() {
            let _ = events.send(Event::ChangedOnDisk(changed));
        }
        before = now;
    }
}

impl Snapshot {
    fn take(root: &Root, others: &[PathBuf]) -> Self {
        let start = Instant::now();
        let mut snapshot = Self {
            stamps: HashMap::new(),
            time_taken: Duration::ZERO,
        };
        snapshot.add_tree(&root.folder, root.is_deep);
        for path in others {
            let is_covered = root.is_deep && *path == root.folder;
            if !is_covered {
                snapshot.add_tree(path, true);
            }
        }
        snapshot.time_taken = start.elapsed();
        snapshot
    }

    fn add_tree(&mut self, top: &Path, is_deep: bool) {
        self.add_file(top);
        DISK.walk(top, |path, entry| {
            if entry.kind == EntryKind::File && (is_manifest(path) || is_go(path)) {
                self.add_file(path);
            }
            is_deep && !entry.is_link && !is_never_walked(&entry.name)
        });
    }

    fn add_file(&mut self, path: &Path) {
        if let Ok(metadata) = fs::metadata(path)
            && metadata.is_file()
        {
            let stamp = FileStamp {
                modified: metadata.modified().ok(),
                size: metadata.len(),
            };
            self.stamps.insert(path.to_owned(), stamp);
        }
    }

    fn changes_since(&self, before: &Self) -> Vec<PathBuf> {
        let mut changed = Vec::new();
        for path in before.stamps.keys() {
            if !self.stamps.contains_key(path) {
                changed.push(path.clone());
            }
        }
        for (path, stamp) in &self.stamps {
            if before.stamps.get(path) != Some(stamp) {
                changed.push(path.clone());
            }
        }
        changed
    }
}
