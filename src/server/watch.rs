//! Notices what changes on disk, as after `make manifests`. Not every editor can be asked to tell.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, Instant, SystemTime};
use std::{fs, io, thread};

use crate::commands::editor::{Root, is_go};
use crate::workspace::{is_manifest, is_never_walked};
use crdvet_base::source::EntryKind;
use crdvet_io::DISK;

const LEAST_PAUSE: Duration = Duration::from_secs(1);
/// A pause is so many times as long as a look, so that a large repository keeps no core busy.
const PAUSE_PER_LOOK: u32 = 200;

type Stamps = HashMap<PathBuf, (Option<SystemTime>, u64)>;

/// Its thread ends when it is dropped.
pub struct Watcher(Sender<()>);

impl Watcher {
    /// `others` are further files and folders. `report` gets the files that were changed, added or removed.
    pub fn start(
        root: Root,
        others: Vec<PathBuf>,
        report: impl Fn(Vec<PathBuf>) + Send + 'static,
    ) -> io::Result<Self> {
        let look = move || {
            let start = Instant::now();
            (
                stamps(&root, &others),
                LEAST_PAUSE.max(start.elapsed() * PAUSE_PER_LOOK),
            )
        };
        let (mut before, mut pause) = look();
        let (sender, nudges) = mpsc::channel();
        thread::Builder::new().spawn(move || {
            while nudges.recv_timeout(pause) != Err(RecvTimeoutError::Disconnected) {
                nudges.try_iter().for_each(drop);
                let now;
                (now, pause) = look();
                let paths = before
                    .keys()
                    .filter(|path| !now.contains_key(*path))
                    .chain(now.keys());
                let changed: Vec<_> = paths
                    .filter(|path| before.get(*path) != now.get(*path))
                    .cloned()
                    .collect();
                if !changed.is_empty() {
                    report(changed);
                }
                before = now;
            }
        })?;
        Ok(Self(sender))
    }

    pub fn look_now(&self) {
        let _ = self.0.send(());
    }
}

fn stamps(root: &Root, others: &[PathBuf]) -> Stamps {
    let mut stamps = Stamps::new();
    let mut stamp = |path: &Path| {
        let about = fs::metadata(path).ok().filter(fs::Metadata::is_file);
        stamps.extend(about.map(|about| (path.to_owned(), (about.modified().ok(), about.len()))));
    };
    let others = others
        .iter()
        .filter(|path| !(root.is_deep && **path == root.folder));
    for (path, is_deep) in others
        .map(|path| (path, true))
        .chain([(&root.folder, root.is_deep)])
    {
        stamp(path);
        DISK.walk(path, |path, entry| {
            if entry.kind == EntryKind::File && (is_manifest(path) || is_go(path)) {
                stamp(path);
            }
            is_deep && !entry.is_link && !is_never_walked(&entry.name)
        });
    }
    stamps
}
