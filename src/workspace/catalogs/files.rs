//! The files of one catalog: all that no `.indexignore` names.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::config::Settings;
use crate::finding::{Outcome, Skip};
use crdvet_base::failure::Failure;
use crdvet_base::limits::CONFIG_BYTES;
use crdvet_base::source::{EntryKind, Source};

pub const IGNORE_FILE: &str = ".indexignore";

pub struct Listed {
    pub path: PathBuf,
    /// False for a link to a folder or to nothing.
    pub is_readable: bool,
}

/// In the order of their paths.
pub fn list(
    source: &dyn Source,
    root: &Path,
    settings: &Settings,
    out: &mut Outcome,
) -> Vec<Listed> {
    if !source.is_folder(root) {
        return vec![Listed {
            path: root.to_owned(),
            is_readable: true,
        }];
    }
    let mut found = Vec::new();
    out.failures.extend(source.walk(root, |path, entry| {
        let is_folder = entry.kind == EntryKind::Folder && !entry.is_link;
        found.extend((!is_folder).then(|| (path.to_owned(), entry.kind)));
        is_folder
    }));
    let mut patterns = HashMap::new();
    for (path, _) in found.extract_if(.., |(path, _)| path.ends_with(IGNORE_FILE)) {
        match read_patterns(source, &path) {
            Ok(lines) => patterns.extend([(path.with_file_name(""), lines)]),
            Err(failure) => out.failures.push(failure),
        }
    }
    let mut files = Vec::new();
    for (path, kind) in found {
        if is_ignored(&patterns, &path) || settings.excludes(&path) {
            out.skip_file(Skip::Excluded, &source.name(&path));
        } else if kind == EntryKind::Other && source.kind(&path).is_ok() {
            // Opening a pipe would wait for ever.
            out.failures.push(Failure::new(format!(
                "`{}` is not a regular file",
                source.name(&path)
            )));
        } else {
            files.push(Listed {
                path,
                is_readable: kind == EntryKind::File,
            });
        }
    }
    files
}

/// Unlike git, opm lets the last pattern that matches a file or a folder above it decide, so `!` can bring
/// back a file from an ignored folder. That takes a matcher for each line.
fn is_ignored(patterns: &HashMap<PathBuf, Vec<Gitignore>>, file: &Path) -> bool {
    let decision = file.ancestors().find_map(|folder| {
        let (lines, below) = (patterns.get(folder)?, file.strip_prefix(folder).ok()?);
        let paths = || below.ancestors().filter(|path| path.file_name().is_some());
        let mut matches = lines
            .iter()
            .rev()
            .flat_map(|line| paths().map(|path| line.matched(path, path != below)));
        matches.find(|it| !it.is_none())
    });
    decision.is_some_and(|decision| decision.is_ignore())
}

fn read_patterns(source: &dyn Source, path: &Path) -> Result<Vec<Gitignore>, Failure> {
    const LINES: usize = 10_000;
    let bytes = source.read(path, CONFIG_BYTES)?;
    let text = String::from_utf8_lossy(&bytes);
    if bytes.len() > CONFIG_BYTES || text.lines().count() > LINES {
        let (name, size) = (source.name(path), CONFIG_BYTES >> 20);
        return Err(Failure::new(format!(
            "`{name}` is past the limit of {size} MiB or {LINES} lines"
        )));
    }
    Ok(text
        .lines()
        .filter_map(|line| matcher(line.trim()))
        .collect())
}

/// None for a pattern that matches nothing in opm.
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
