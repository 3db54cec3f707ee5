//! The Go files of one folder. Each is parsed only if it may declare a type that is asked for.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::marker::Marker;
use super::syntax::{Syntax, TypeDeclaration};
use crdvet_base::limits::GO_FILE_BYTES;
use crdvet_base::source::Source;
use crdvet_yaml::Content;

pub const GROUP_MARKER: &str = "+groupName";

pub struct GoFile {
    /// The file's absolute path.
    pub path: PathBuf,
    pub text: Arc<Content>,
    syntax: OnceLock<Syntax>,
}

#[derive(Default)]
pub struct Package {
    files: Vec<GoFile>,
    /// For each name, the positions of the files that have a line `type NAME`.
    files_by_type: HashMap<String, Vec<usize>>,
    /// The positions of the files that have a `type (`, which may declare any name.
    files_with_type_groups: Vec<usize>,
    /// The positions of the files that may have a marker for the whole package.
    files_with_package_markers: Vec<usize>,
}

impl GoFile {
    /// Returns None for a file that cannot be read, or that no build includes.
    pub fn read(source: &dyn Source, path: &Path) -> Option<Self> {
        let bytes = source.bytes(path, GO_FILE_BYTES).ok()?;
        if bytes.len() > GO_FILE_BYTES {
            return None;
        }
        let text = Content::decode(bytes, GO_FILE_BYTES);
        for line in text
            .lines()
            .take_while(|line| !line.starts_with("package "))
        {
            if matches!(line.trim_end(), "//go:build ignore" | "// +build ignore") {
                return None;
            }
        }
        Some(Self {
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
        let mut package = Self::default();
        for path in paths {
            if let Some(file) = GoFile::read(source, path) {
                package.add(file);
            }
        }
        package
    }

    /// Adds a file, and notes from its text alone what it may declare.
    fn add(&mut self, file: GoFile) {
        let position = self.files.len();
        for line in file.text.lines() {
            let Some(after_keyword) = line.trim_start().strip_prefix("type") else {
                continue;
            };
            let rest = after_keyword.trim_start();
            let name = rest
                .split(|next: char| !next.is_alphanumeric() && next != '_')
                .next()
                .unwrap_or_default();
            let positions = if !name.is_empty() {
                self.files_by_type.entry(name.to_owned()).or_default()
            } else if rest.starts_with('(') {
                &mut self.files_with_type_groups
            } else {
                continue;
            };
            if positions.last() != Some(&position) {
                positions.push(position);
            }
        }
        let package_markers = [GROUP_MARKER, "+versionName", "+kubebuilder:skip"];
        if package_markers
            .iter()
            .any(|marker| file.text.contains(marker))
        {
            self.files_with_package_markers.push(position);
        }
        self.files.push(file);
    }

    /// Returns the package's name. Any file has it, and the smallest is the quickest to parse.
    pub fn name(&self) -> &str {
        let smallest = self.files.iter().min_by_key(|file| file.text.len());
        smallest.map_or("", |file| &file.syntax().package)
    }

    /// Returns the markers that may be the package's.
    pub fn markers(&self) -> Vec<Marker<'_>> {
        let mut markers = Vec::new();
        for &position in &self.files_with_package_markers {
            if let Some(file) = self.files.get(position) {
                markers.extend(Marker::all(file, &file.syntax().markers));
            }
        }
        markers
    }

    /// Whether a line declares the type, even if the declaration does not parse or is there twice.
    pub fn seems_to_declare(&self, name: &str) -> bool {
        self.files_by_type.contains_key(name)
    }

    /// Finds the declaration of a type. Returns None if several files have one, as those for
    /// different platforms may.
    pub fn declaration(&self, name: &str) -> Option<(&GoFile, &TypeDeclaration)> {
        let named = self.files_by_type.get(name).into_iter().flatten();
        let mut found: Option<(&GoFile, &TypeDeclaration)> = None;
        for &position in named.chain(&self.files_with_type_groups) {
            let file = self.files.get(position)?;
            let Some(declaration) = file.syntax().types.get(name) else {
                continue;
            };
            if found.is_some_and(|(earlier, _)| earlier.path != file.path) {
                return None;
            }
            found = Some((file, declaration));
        }
        found
    }
}
