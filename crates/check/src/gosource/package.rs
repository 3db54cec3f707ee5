//! The Go files of one folder. Each is parsed only if it may declare a type that is asked for.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::marker::Marker;
use super::syntax::{Syntax, TypeDeclaration};
use crdvet_base::limits::GO_FILE_BYTES;
use crdvet_base::source::{self, Source};
use crdvet_yaml::{Comments, Content};

pub const GROUP_MARKER: &str = "+groupName";

pub struct GoFile {
    /// The file's absolute path.
    pub path: PathBuf,
    /// The file's name in reports.
    pub name: String,
    pub text: Arc<Content>,
    comments: OnceLock<Arc<Comments>>,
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
    /// The types that write their own JSON.
    marshalers: HashMap<String, Marshaler>,
    is_optional_by_default: OnceLock<bool>,
    /// Whether a file could not be read, or is too large.
    pub has_unread_file: bool,
}

/// The method with which a type writes itself. Go prefers the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Marshaler {
    Json,
    Text,
}

impl GoFile {
    /// Returns None for a file that no build includes.
    fn new(bytes: Vec<u8>, path: &Path, name: String) -> Option<Self> {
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
            name,
            text,
            comments: OnceLock::new(),
            syntax: OnceLock::new(),
        })
    }

    pub fn type_names(&self) -> impl Iterator<Item = &str> {
        let types = self.syntax().types.iter();
        types.filter_map(|declaration| self.text.get(declaration.syntax.name.clone()))
    }

    /// Returns the file's ignore comments.
    pub fn comments(&self) -> &Arc<Comments> {
        self.comments
            .get_or_init(|| Arc::new(Comments::of_go(&self.text)))
    }

    pub fn syntax(&self) -> &Syntax {
        self.syntax.get_or_init(|| Syntax::parse(&self.text))
    }
}

impl Package {
    /// The paths are absolute. Reports name them from the working folder if `has_relative_names`.
    pub fn read(source: &dyn Source, paths: &[PathBuf], has_relative_names: bool) -> Self {
        let mut package = Self::default();
        for path in paths {
            let mut shown = path.clone();
            if has_relative_names {
                shown = source::relative(path, Path::new("."));
            }
            let bytes = source.bytes(path, GO_FILE_BYTES).ok();
            let Some(bytes) = bytes.filter(|bytes| bytes.len() <= GO_FILE_BYTES) else {
                package.has_unread_file = true;
                continue;
            };
            if let Some(file) = GoFile::new(bytes, path, source.name(&shown)) {
                package.add(file);
            }
        }
        package
    }

    /// Adds a file, and notes from its text alone what it may declare.
    fn add(&mut self, file: GoFile) {
        let position = self.files.len();
        for line in file.text.lines() {
            if let Some((name, marshaler)) = marshaler_declared_by(line) {
                let known = self.marshalers.entry(name.to_owned()).or_insert(marshaler);
                *known = marshaler.min(*known);
            }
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

    /// Returns the files that name the package's group or version.
    pub fn files_with_package_markers(&self) -> impl Iterator<Item = &GoFile> {
        let positions = self.files_with_package_markers.iter();
        positions.filter_map(|&position| self.files.get(position))
    }

    /// Returns the package's markers in those files.
    pub fn markers(&self) -> Vec<Marker<'_>> {
        let mut markers = Vec::new();
        for file in self.files_with_package_markers() {
            markers.extend(Marker::all(file, &file.syntax().package_comments));
        }
        markers
    }

    /// Whether a marker makes each field optional that does not say otherwise.
    pub fn is_optional_by_default(&self) -> bool {
        const MARKER: &str = "+kubebuilder:validation:Optional";
        *self.is_optional_by_default.get_or_init(|| {
            self.files_that_mention(MARKER).any(|file| {
                Marker::all(file, &file.syntax().package_comments)
                    .any(|marker| marker.span.text() == MARKER)
            })
        })
    }

    pub fn marshaler(&self, type_name: &str) -> Option<Marshaler> {
        self.marshalers.get(type_name).copied()
    }

    /// Returns the strings that are declared as constants of a type.
    pub fn constants(&self, type_name: &str) -> Vec<&str> {
        let mut strings = Vec::new();
        for file in self.files_that_mention(type_name) {
            let declared = file.syntax().constants.get(type_name).into_iter().flatten();
            strings.extend(declared.map(String::as_str));
        }
        strings
    }

    fn files_that_mention<'p>(&'p self, word: &str) -> impl Iterator<Item = &'p GoFile> {
        self.files
            .iter()
            .filter(move |file| file.text.contains(word))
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
            let Some(declaration) = file.syntax().type_named(name) else {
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

/// Reads a line such as `func (d *Duration) MarshalJSON() ([]byte, error) {`.
fn marshaler_declared_by(line: &str) -> Option<(&str, Marshaler)> {
    let after_keyword = line.trim_start().strip_prefix("func")?;
    let (receiver, method) = after_keyword
        .trim_start()
        .strip_prefix('(')?
        .split_once(')')?;
    let marshaler = match method.split('(').next()?.trim() {
        "MarshalJSON" => Marshaler::Json,
        "MarshalText" => Marshaler::Text,
        _ => return None,
    };
    Some((receiver.trim_end().rsplit([' ', '*']).next()?, marshaler))
}
