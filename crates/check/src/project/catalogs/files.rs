//! The files of one catalog: all that no `.indexignore` names.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::finding::{Outcome, Skip};
use crate::settings::Settings;
use crdvet_base::failure::Failure;
use crdvet_base::limits::CONFIG_BYTES;
use crdvet_base::source::{EntryKind, Source};

pub const IGNORE_FILE: &str = ".indexignore";

pub struct ListedFile {
    pub path: PathBuf,
    /// This is false for a link to a folder or to nothing.
    pub is_readable: bool,
}

/// Returns the files in the order of their paths.
pub fn list(
    source: &dyn Source,
    root: &Path,
    settings: &Settings,
    out: &mut Outcome,
) -> Vec<ListedFile> {
    if !source.is_folder(root) {
        return vec![ListedFile {
            path: root.to_owned(),
            is_readable: true,
        }];
    }
    let mut found = Vec::new();
    let mut ignore_files = Vec::new();
    out.failures.extend(source.walk(root, |path, entry| {
        if entry.kind == EntryKind::Folder && !entry.is_link {
            return true;
        }
        if entry.name == IGNORE_FILE {
            ignore_files.push(path.to_owned());
        } else {
            found.push((path.to_owned(), entry.kind));
        }
        false
    }));
    let mut patterns_by_folder = HashMap::new();
    for path in ignore_files {
        match read_patterns(source, &path) {
            Ok(patterns) => {
                patterns_by_folder.insert(path.with_file_name(""), patterns);
            }
            Err(failure) => out.failures.push(failure),
        }
    }

    let mut files = Vec::new();
    for (path, kind) in found {
        if is_ignored(&patterns_by_folder, &path) || settings.excludes(&path) {
            out.skip_file(Skip::Excluded, &source.name(&path));
        } else if kind == EntryKind::Other && source.kind(&path).is_ok() {
            // Opening a pipe would wait for ever.
            out.failures.push(Failure::new(format!(
                "`{}` is not a regular file",
                source.name(&path)
            )));
        } else {
            files.push(ListedFile {
                path,
                is_readable: kind == EntryKind::File,
            });
        }
    }
    files
}

/// Unlike git, opm lets the last pattern that matches a file or a folder above it decide, so `!`
/// can bring back a file from an ignored folder. That takes a matcher for each line.
fn is_ignored(patterns_by_folder: &HashMap<PathBuf, Vec<Gitignore>>, file: &Path) -> bool {
    for folder in file.ancestors() {
        let (Some(patterns), Ok(below)) =
            (patterns_by_folder.get(folder), file.strip_prefix(folder))
        else {
            continue;
        };
        for pattern in patterns.iter().rev() {
            for path in below.ancestors().filter(|path| path.file_name().is_some()) {
                let is_folder = path != below;
                let matched = pattern.matched(path, is_folder);
                if !matched.is_none() {
                    return matched.is_ignore();
                }
            }
        }
    }
    false
}

fn read_patterns(source: &dyn Source, path: &Path) -> Result<Vec<Gitignore>, Failure> {
    const LINES: usize = 10_000;
    let bytes = source.read(path, CONFIG_BYTES)?;
    let text = String::from_utf8_lossy(&bytes);
    if bytes.len() > CONFIG_BYTES || text.lines().count() > LINES {
        let name = source.name(path);
        let size = CONFIG_BYTES >> 20;
        return Err(Failure::new(format!(
            "`{name}` is past the limit of {size} MiB or {LINES} lines"
        )));
    }
    Ok(text
        .lines()
        .filter_map(|line| matcher(line.trim()))
        .collect())
}

/// Returns `None` for a pattern that matches nothing in opm.
fn matcher(line: &str) -> Option<Gitignore> {
    let pattern = line.trim_start_matches('!').trim_end_matches('/');
    let mut names = pattern
        .split('/')
        .filter(|part| !matches!(*part, "" | "**"))
        .peekable();
    if pattern.contains('/') && (names.peek().is_none() || names.any(|name| name.contains("**"))) {
        return None;
    }
    // Go's patterns have no alternatives, and negate a class only with `^`.
    let line = line
        .replace('{', "[{]")
        .replace('}', "[}]")
        .replace("[!", "[\0!");
    // With no `/` inside it, a pattern is one name, in which `**` is `*`.
    let line = if pattern == "**" {
        line.replace("**", "*")
    } else {
        line
    };
    GitignoreBuilder::new("")
        .add_line(None, &line)
        .ok()?
        .build()
        .ok()
}
