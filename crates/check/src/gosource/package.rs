//! The Go files of one folder. Each is parsed only if it may declare a type that is asked for.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::marker::Marker;
use super::syntax::{Declaration, Syntax};
use crdvet_base::limits::GO_FILE_BYTES;
use crdvet_base::source::Source;
use crdvet_yaml::Content;

pub const GROUP_MARKER: &str = "+groupName";

pub struct GoFile {
    /// From the root.
    pub path: PathBuf,
    pub text: Arc<Content>,
    syntax: OnceLock<Syntax>,
}

pub struct Package {
    files: Vec<GoFile>,
    /// The positions of the files that have a line `type NAME`, and of those that have a `type (`.
    declaring: HashMap<String, Vec<usize>>,
    grouping: Vec<usize>,
    /// Of those that may have a marker for the whole package.
    describing: Vec<usize>,
}

impl GoFile {
    /// None for one that cannot be read, or that no build includes.
    pub fn read(source: &dyn Source, path: &Path) -> Option<Self> {
        let bytes = source
            .bytes(path, GO_FILE_BYTES)
            .ok()
            .filter(|bytes| bytes.len() <= GO_FILE_BYTES)?;
        let text = Content::decode(bytes, GO_FILE_BYTES);
        let mut head = text
            .lines()
            .take_while(|line| !line.starts_with("package "));
        let is_built =
            !head.any(|line| ["//go:build ignore", "// +build ignore"].contains(&line.trim_end()));
        is_built.then(|| Self {
            path: path.to_owned(),
            text,
            syntax: OnceLock::new(),
        })
    }

    pub fn syntax(&self) -> &Syntax {
        self.syntax.get_or_init(|| Syntax::parse(&self.text))
    }
}

impl Package {
    pub fn read(source: &dyn Source, paths: &[PathBuf]) -> Self {
        let files: Vec<_> = paths
            .iter()
            .filter_map(|path| GoFile::read(source, path))
            .collect();
        let mut declaring = HashMap::<_, Vec<_>>::new();
        let mut grouping = Vec::new();
        let mut describing = Vec::new();
        for (position, file) in files.iter().enumerate() {
            for rest in file
                .text
                .lines()
                .filter_map(|line| line.trim_start().strip_prefix("type"))
            {
                let name = rest
                    .trim_start()
                    .split(|it: char| !it.is_alphanumeric() && it != '_')
                    .next();
                let holders = match name.filter(|name| !name.is_empty()) {
                    Some(name) => declaring.entry(name.to_owned()).or_default(),
                    None if rest.trim_start().starts_with('(') => &mut grouping,
                    None => continue,
                };
                if holders.last() != Some(&position) {
                    holders.push(position);
                }
            }
            let markers = [GROUP_MARKER, "+versionName", "+kubebuilder:skip"];
            describing.extend(
                markers
                    .iter()
                    .any(|it| file.text.contains(it))
                    .then_some(position),
            );
        }
        Self {
            files,
            declaring,
            grouping,
            describing,
        }
    }

    pub fn name(&self) -> &str {
        let smallest = self.files.iter().min_by_key(|file| file.text.len());
        smallest.map_or("", |file| &file.syntax().package)
    }

    pub fn markers(&self) -> Vec<Marker<'_>> {
        let files = self
            .describing
            .iter()
            .filter_map(|position| self.files.get(*position));
        files
            .flat_map(|file| Marker::all(file, &file.syntax().markers))
            .collect()
    }

    /// Also if the declaration does not parse, or is there twice.
    pub fn seems_to_declare(&self, name: &str) -> bool {
        self.declaring.contains_key(name)
    }

    /// None too if files for different platforms each declare it.
    pub fn declaration(&self, name: &str) -> Option<(&GoFile, &Declaration)> {
        let positions = self
            .declaring
            .get(name)
            .into_iter()
            .flatten()
            .chain(&self.grouping);
        let files = positions.filter_map(|position| self.files.get(*position));
        let mut found = files.filter_map(|file| Some((file, file.syntax().types.get(name)?)));
        found
            .next()
            .filter(|(first, _)| found.all(|(other, _)| other.path == first.path))
    }
}
