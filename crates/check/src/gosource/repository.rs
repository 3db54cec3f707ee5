//! Finds the Go modules around a CRD, and the packages in them.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use memchr::memmem;

use super::markers::Generator;
use super::package::{GROUP_MARKER, Package};
use super::span::unquote;
use super::usage::Usage;
use crdvet_base::limits::{GO_ENTRIES, GO_FILE_BYTES, GO_STEPS};
use crdvet_base::source::{self, EntryKind, Source};
use crdvet_yaml::Content;

const MODULE_FILE: &str = "go.mod";

/// Where the search for Go code starts.
#[derive(PartialEq, Eq, Hash)]
pub struct SearchRoot {
    /// The module that the CRD is in. If it is in none, this is the top of the repository.
    folder: PathBuf,
    /// The top of the git repository, beyond which nothing is read.
    top: Option<PathBuf>,
    /// Whether Go files are named from the working folder. They are if the CRD's file is.
    has_relative_names: bool,
}

/// The Go packages around a CRD.
#[derive(Default)]
pub struct Repository {
    folders: Vec<PackageFolder>,
    /// The positions in `folders` of the packages with each import path.
    by_import: HashMap<String, Vec<usize>>,
    /// The positions in `folders` of the packages that name each API group.
    by_group: HashMap<String, BTreeSet<usize>>,
    /// The modules that a `replace` or a `go.work` leads to. Go downloads any other, even if it is
    /// here too.
    linked: BTreeSet<PathBuf>,
    /// The work that has been done so far, for the limit.
    steps: AtomicUsize,
    usage: OnceLock<Usage>,
    has_relative_names: bool,
    /// Whether there was too much to search.
    is_too_large: bool,
    /// The folder at which the search started.
    pub root: PathBuf,
}

/// A folder with Go files. They are read when they are first needed.
pub struct PackageFolder {
    pub path: PathBuf,
    module: PathBuf,
    files: Vec<PathBuf>,
    package: OnceLock<Package>,
}

/// A repository, and the source that its packages are read from.
#[derive(Clone, Copy)]
pub struct GoReader<'r> {
    repository: &'r Repository,
    source: &'r dyn Source,
    /// The controller-gen that wrote the CRD whose types are being read.
    pub generator: Generator,
}

impl SearchRoot {
    /// Finds the root for an absolute folder. With no git repository, the working folder stands for
    /// its top.
    pub fn of(source: &dyn Source, folder: &Path, has_relative_names: bool) -> Option<Self> {
        let top = folder
            .ancestors()
            .find(|above| source.kind(&above.join(".git")).is_ok());
        let module = up_to(folder, top).find(|above| source.is_file(&above.join(MODULE_FILE)));
        if let Some(root) = module.or(top) {
            return Some(Self {
                folder: root.to_owned(),
                top: top.map(Path::to_owned),
                has_relative_names,
            });
        }
        let working_folder = source::absolute(Path::new("."));
        if !folder.starts_with(&working_folder) {
            return None;
        }
        Some(Self {
            folder: working_folder,
            top: None,
            has_relative_names,
        })
    }

    /// Returns the folder that holds every CRD which may come from the Go here.
    pub fn outermost_folder(&self) -> &Path {
        self.top.as_ref().unwrap_or(&self.folder)
    }
}

fn up_to<'p>(folder: &'p Path, top: Option<&'p Path>) -> impl Iterator<Item = &'p Path> {
    folder
        .ancestors()
        .take_while(move |above| top.is_none_or(|top| above.starts_with(top)))
}

impl Repository {
    /// Lists the packages. The result is empty if there is too much to search, since what was not
    /// seen may hold a second match.
    pub fn scan(source: &dyn Source, root: &SearchRoot) -> Self {
        let mut scan = Scan {
            source,
            repository: Self {
                has_relative_names: root.has_relative_names,
                root: root.folder.clone(),
                ..Self::default()
            },
            pending: Vec::new(),
            seen: BTreeSet::new(),
        };
        for above in up_to(&root.folder, root.top.as_deref()) {
            for words in directives(source, &above.join("go.work")) {
                for word in words {
                    scan.link(&above.join(word));
                }
            }
        }
        scan.pending
            .push((root.folder.clone(), Within::NoModule(0)));
        let mut entries = 0;
        while let Some((folder, within)) = scan.pending.pop() {
            if root.top.as_ref().is_none_or(|top| folder.starts_with(top)) {
                entries += scan.visit(folder, within);
            }
            if entries > GO_ENTRIES {
                return Self {
                    is_too_large: true,
                    root: root.folder.clone(),
                    ..Self::default()
                };
            }
        }
        scan.repository
    }

    pub fn reader<'r>(&'r self, source: &'r dyn Source, generator: Generator) -> GoReader<'r> {
        GoReader {
            repository: self,
            source,
            generator,
        }
    }

    /// Whether a package names the API group, or one that was not searched may.
    pub fn may_have_group(&self, group: &str) -> bool {
        self.by_group.contains_key(group) || self.is_too_large
    }

    /// Whether a limit has kept some of the Go from being read.
    pub fn is_past_limit(&self) -> bool {
        self.is_too_large || self.steps.load(Ordering::Relaxed) >= GO_STEPS
    }

    /// Whether the package in this folder has been read, or would be on the first question.
    pub fn uses_folder(&self, path: &Path) -> bool {
        let with_groups: BTreeSet<_> = self.by_group.values().flatten().collect();
        self.folders.iter().enumerate().any(|(position, folder)| {
            folder.path == path
                && (folder.package.get().is_some() || with_groups.contains(&position))
        })
    }
}

/// Returns the words of each line of a `go.mod` or `go.work`.
fn directives(source: &dyn Source, path: &Path) -> Vec<Vec<String>> {
    if !source.is_file(path) {
        return Vec::new();
    }
    let bytes = source.bytes(path, GO_FILE_BYTES).unwrap_or_default();
    let mut lines = Vec::new();
    for line in Content::decode(bytes, GO_FILE_BYTES).lines() {
        let before_comment = line.split("//").next().unwrap_or_default();
        lines.push(before_comment.split_whitespace().map(unquote).collect());
    }
    lines
}

/// Returns the groups that the `+groupName` markers in a file name, found without parsing it.
fn groups_named_in(text: &str) -> Vec<String> {
    const LONGEST_GROUP: usize = 256;
    let mut groups = Vec::new();
    for offset in memmem::find_iter(text.as_bytes(), GROUP_MARKER) {
        let after_name = text.get(offset + GROUP_MARKER.len()..).unwrap_or_default();
        let value = after_name.trim_start_matches([':', '=', ' ', '\t', '"', '`']);
        let group: String = value
            .chars()
            .take(LONGEST_GROUP)
            .take_while(|&next| !"\"`\r\n".contains(next))
            .collect();
        groups.push(group.trim_end().to_owned());
    }
    groups
}

/// Where a folder that is being searched lies.
enum Within {
    /// It is in no module, and this many levels below the root.
    NoModule(usize),
    Module {
        folder: PathBuf,
        import: String,
    },
}

impl Within {
    fn subfolder(&self, name: &str) -> Self {
        match self {
            Self::NoModule(levels) => Self::NoModule(levels + 1),
            Self::Module { folder, import } => Self::Module {
                folder: folder.clone(),
                import: format!("{import}/{name}"),
            },
        }
    }
}

struct Scan<'s> {
    source: &'s dyn Source,
    repository: Repository,
    pending: Vec<(PathBuf, Within)>,
    /// The modules that have been searched. Several links may lead to one.
    seen: BTreeSet<PathBuf>,
}

impl Scan<'_> {
    /// Queues a module that a `replace` or a `go.work` leads to.
    fn link(&mut self, folder: &Path) {
        let folder = source::absolute(folder);
        if self.source.is_file(&folder.join(MODULE_FILE))
            && self.repository.linked.insert(folder.clone())
        {
            self.pending.push((folder, Within::NoModule(0)));
        }
    }

    /// Reads a `go.mod`, and returns the module's import path.
    fn read_module(&mut self, folder: &Path) -> String {
        let mut import = String::new();
        for words in directives(self.source, &folder.join(MODULE_FILE)) {
            match &words[..] {
                [verb, path] if verb == "module" => import.clone_from(path),
                [.., arrow, target] if arrow == "=>" => self.link(&folder.join(target)),
                _ => {}
            }
        }
        import
    }

    /// Records a folder's Go files and queues its subfolders. Returns how many entries it has.
    fn visit(&mut self, folder: PathBuf, mut within: Within) -> usize {
        // A repository with no module at its top has its modules near the top. This bound keeps the
        // search cheap in one that has no Go at all.
        const LEVELS_TO_A_MODULE: usize = 2;
        if self.source.is_file(&folder.join(MODULE_FILE)) {
            if !self.seen.insert(folder.clone()) {
                return 0;
            }
            within = Within::Module {
                import: self.read_module(&folder),
                folder: folder.clone(),
            };
        } else if matches!(within, Within::NoModule(LEVELS_TO_A_MODULE)) {
            return 0;
        }
        let entries = self.source.list(&folder).unwrap_or_default();
        let mut files = Vec::new();
        for entry in &entries {
            let name = entry.name.to_str().unwrap_or_default();
            // Go itself ignores the names that start with these.
            if name.is_empty() || name.starts_with(['.', '_']) {
                continue;
            }
            if entry.kind == EntryKind::File && name.ends_with(".go") && !name.ends_with("_test.go")
            {
                files.push(folder.join(name));
            }
            let is_third_party_or_test = matches!(name, "vendor" | "testdata" | "node_modules");
            if entry.kind == EntryKind::Folder && !entry.is_link && !is_third_party_or_test {
                self.pending
                    .push((folder.join(name), within.subfolder(name)));
            }
        }
        if let Within::Module {
            folder: module,
            import,
        } = within
            && !files.is_empty()
        {
            self.add(
                import,
                PackageFolder {
                    path: folder,
                    module,
                    files,
                    package: OnceLock::new(),
                },
            );
        }
        entries.len()
    }

    /// Records a package, and the API groups that it names. Only the packages of a CRD's group, and
    /// those that they import, are ever parsed.
    fn add(&mut self, import: String, folder: PackageFolder) {
        let repository = &mut self.repository;
        let position = repository.folders.len();
        for path in &folder.files {
            let Ok(bytes) = self.source.bytes(path, GO_FILE_BYTES) else {
                continue;
            };
            for group in groups_named_in(&Content::decode(bytes, GO_FILE_BYTES)) {
                repository
                    .by_group
                    .entry(group)
                    .or_default()
                    .insert(position);
            }
        }
        repository
            .by_import
            .entry(import)
            .or_default()
            .push(position);
        repository.folders.push(folder);
    }
}

impl<'r> GoReader<'r> {
    pub fn package(self, folder: &'r PackageFolder) -> &'r Package {
        folder.package.get_or_init(|| {
            Package::read(
                self.source,
                &folder.files,
                self.repository.has_relative_names,
            )
        })
    }

    /// Reads every Go file again, so only a rule that has found a fault asks this.
    pub fn usage(self) -> &'r Usage {
        self.repository.usage.get_or_init(|| {
            let mut usage = Usage::default();
            for path in self
                .repository
                .folders
                .iter()
                .flat_map(|folder| &folder.files)
            {
                let bytes = self.source.bytes(path, GO_FILE_BYTES).unwrap_or_default();
                usage.add_file(&Content::decode(bytes, GO_FILE_BYTES));
            }
            usage
        })
    }

    /// Returns the folders that name the API group.
    pub fn of_group(self, group: &str) -> impl Iterator<Item = &'r PackageFolder> + use<'r> {
        let positions = self.repository.by_group.get(group).into_iter().flatten();
        positions.filter_map(|position| self.repository.folders.get(*position))
    }

    /// Finds the package that an import in the folder `from` leads to. Returns None if Go would
    /// download it, or if several linked modules have it.
    pub fn import(self, path: &str, from: &PackageFolder) -> Option<&'r PackageFolder> {
        let mut in_linked_modules = Vec::new();
        for &position in self.repository.by_import.get(path)? {
            let folder = self.repository.folders.get(position)?;
            if folder.module == from.module {
                return Some(folder);
            }
            if self.repository.linked.contains(&folder.module) {
                in_linked_modules.push(folder);
            }
        }
        match in_linked_modules[..] {
            [only] => Some(only),
            _ => None,
        }
    }

    /// Counts work against the run's limit. Returns None once that is passed.
    pub fn spend(self, steps: usize) -> Option<()> {
        (self.repository.steps.fetch_add(steps, Ordering::Relaxed) < GO_STEPS).then_some(())
    }
}
