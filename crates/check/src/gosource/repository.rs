//! Finds the Go modules around a CRD, and the packages in them.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use memchr::memmem;

use super::package::{GROUP_MARKER, Package};
use super::spot::unquote;
use crdvet_base::limits::{GO_ENTRIES, GO_FILE_BYTES, GO_STEPS};
use crdvet_base::source::{self, EntryKind, Source};
use crdvet_yaml::Content;

const MODULE_FILE: &str = "go.mod";

/// Where the search starts.
#[derive(PartialEq, Eq, Hash)]
pub struct Root {
    /// The module that the CRD is in. For one that is in none, the top of the repository.
    folder: PathBuf,
    /// The top of the git repository, beyond which nothing is read.
    top: Option<PathBuf>,
}

#[derive(Default)]
pub struct Repository {
    folders: Vec<Folder>,
    by_import: HashMap<String, Vec<usize>>,
    by_group: HashMap<String, BTreeSet<usize>>,
    /// The modules that a `replace` or a `go.work` leads to. Go downloads any other, even if it is here too.
    linked: BTreeSet<PathBuf>,
    steps: AtomicUsize,
}

pub struct Folder {
    pub path: PathBuf,
    module: PathBuf,
    files: Vec<PathBuf>,
    package: OnceLock<Package>,
}

/// A repository, and the source that its packages are read from.
#[derive(Clone, Copy)]
pub struct Reader<'r> {
    repository: &'r Repository,
    source: &'r dyn Source,
}

impl Root {
    /// `folder` is from the root. With no git repository, the working folder stands for its top.
    pub fn of(source: &dyn Source, folder: &Path) -> Option<Self> {
        let top = folder
            .ancestors()
            .find(|above| source.kind(&above.join(".git")).is_ok())
            .map(Path::to_owned);
        let module =
            up_to(folder, top.as_deref()).find(|above| source.is_file(&above.join(MODULE_FILE)));
        let here =
            || Some(source::absolute(Path::new("."))).filter(|here| folder.starts_with(here));
        Some(Self {
            folder: module.map(Path::to_owned).or(top.clone()).or_else(here)?,
            top,
        })
    }
}

fn up_to<'p>(folder: &'p Path, top: Option<&'p Path>) -> impl Iterator<Item = &'p Path> {
    folder
        .ancestors()
        .take_while(move |above| top.is_none_or(|top| above.starts_with(top)))
}

impl Repository {
    /// Empty if there is too much to search, since what was not seen may hold a second match.
    pub fn scan(source: &dyn Source, root: &Root) -> Self {
        let mut scan = Scan {
            source,
            repository: Self::default(),
            pending: Vec::new(),
            seen: BTreeSet::new(),
        };
        for above in up_to(&root.folder, root.top.as_deref()) {
            let words = directives(source, &above.join("go.work"))
                .into_iter()
                .flatten();
            words.for_each(|word| scan.link(&above.join(word)));
        }
        scan.pending.push((root.folder.clone(), Within::Nothing(0)));
        let mut entries = 0;
        while let Some((folder, within)) = scan.pending.pop() {
            if root.top.as_ref().is_none_or(|top| folder.starts_with(top)) {
                entries += scan.visit(folder, within);
            }
            if entries > GO_ENTRIES {
                return Self::default();
            }
        }
        scan.repository
    }

    pub fn reader<'r>(&'r self, source: &'r dyn Source) -> Reader<'r> {
        Reader {
            repository: self,
            source,
        }
    }
}

/// The words of each line of a `go.mod` or `go.work`.
fn directives(source: &dyn Source, path: &Path) -> Vec<Vec<String>> {
    let bytes = source
        .is_file(path)
        .then(|| source.bytes(path, GO_FILE_BYTES).ok())
        .flatten();
    let text = Content::decode(bytes.unwrap_or_default(), GO_FILE_BYTES);
    let words = |line: &str| {
        line.split("//")
            .take(1)
            .flat_map(str::split_whitespace)
            .map(unquote)
            .collect()
    };
    text.lines().map(words).collect()
}

enum Within {
    /// So many folders below the root.
    Nothing(usize),
    Module {
        folder: PathBuf,
        import: String,
    },
}

struct Scan<'s> {
    source: &'s dyn Source,
    repository: Repository,
    pending: Vec<(PathBuf, Within)>,
    /// The modules, since several ways may lead to one.
    seen: BTreeSet<PathBuf>,
}

impl Scan<'_> {
    fn link(&mut self, folder: &Path) {
        let folder = source::absolute(folder);
        if self.source.is_file(&folder.join(MODULE_FILE))
            && self.repository.linked.insert(folder.clone())
        {
            self.pending.push((folder, Within::Nothing(0)));
        }
    }

    /// Gives its import path.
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

    /// Gives the number of entries that it took.
    fn visit(&mut self, folder: PathBuf, mut within: Within) -> usize {
        /// A repository with no module at its top has them near it. One with no Go at all stays cheap.
        const LEVELS_TO_A_MODULE: usize = 2;
        if self.source.is_file(&folder.join(MODULE_FILE)) {
            if !self.seen.insert(folder.clone()) {
                return 0;
            }
            within = Within::Module {
                import: self.read_module(&folder),
                folder: folder.clone(),
            };
        } else if matches!(within, Within::Nothing(LEVELS_TO_A_MODULE)) {
            return 0;
        }
        let entries = self.source.list(&folder).unwrap_or_default();
        let mut files = Vec::new();
        for entry in &entries {
            // What Go itself leaves out.
            let Some(name) = entry
                .name
                .to_str()
                .filter(|name| !name.starts_with(['.', '_']))
            else {
                continue;
            };
            let is_entered =
                !entry.is_link && !["vendor", "testdata", "node_modules"].contains(&name);
            match (entry.kind, &within) {
                (EntryKind::File, _) if name.ends_with(".go") && !name.ends_with("_test.go") => {
                    files.push(folder.join(name));
                }
                (EntryKind::Folder, Within::Nothing(levels)) if is_entered => {
                    self.pending
                        .push((folder.join(name), Within::Nothing(levels + 1)));
                }
                (
                    EntryKind::Folder,
                    Within::Module {
                        folder: module,
                        import,
                    },
                ) if is_entered => {
                    let inner = Within::Module {
                        folder: module.clone(),
                        import: format!("{import}/{name}"),
                    };
                    self.pending.push((folder.join(name), inner));
                }
                _ => {}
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
                Folder {
                    path: folder,
                    module,
                    files,
                    package: OnceLock::new(),
                },
            );
        }
        entries.len()
    }

    /// A search of the text finds the few packages that are worth parsing.
    fn add(&mut self, import: String, folder: Folder) {
        let Repository {
            folders,
            by_import,
            by_group,
            ..
        } = &mut self.repository;
        for bytes in folder
            .files
            .iter()
            .filter_map(|path| self.source.bytes(path, GO_FILE_BYTES).ok())
        {
            let text = Content::decode(bytes, GO_FILE_BYTES);
            for at in memmem::find_iter(text.as_bytes(), GROUP_MARKER) {
                let rest = text.get(at + GROUP_MARKER.len()..).unwrap_or_default();
                let value = rest.chars().skip_while(|&it| ":= \t\"`".contains(it));
                let group =
                    String::from_iter(value.take_while(|&it| !"\"`\r\n".contains(it)).take(256));
                by_group
                    .entry(group.trim_end().to_owned())
                    .or_default()
                    .insert(folders.len());
            }
        }
        by_import.entry(import).or_default().push(folders.len());
        folders.push(folder);
    }
}

impl<'r> Reader<'r> {
    pub fn package(self, folder: &'r Folder) -> &'r Package {
        folder
            .package
            .get_or_init(|| Package::read(self.source, &folder.files))
    }

    /// The folders that name the API group.
    pub fn of_group(self, group: &str) -> impl Iterator<Item = &'r Folder> + use<'r> {
        let positions = self.repository.by_group.get(group).into_iter().flatten();
        positions.filter_map(|position| self.repository.folders.get(*position))
    }

    /// None for a package that is not the user's own.
    pub fn import(self, path: &str, from: &Folder) -> Option<&'r Folder> {
        let Repository {
            folders,
            by_import,
            linked,
            ..
        } = self.repository;
        let all = || {
            by_import
                .get(path)
                .into_iter()
                .flatten()
                .filter_map(|position| folders.get(*position))
        };
        let mut others = all().filter(|folder| linked.contains(&folder.module));
        all()
            .find(|folder| folder.module == from.module)
            .or(others.next().filter(|_| others.next().is_none()))
    }

    /// Counts work against the run's limit, and fails past it.
    pub fn spend(self, steps: usize) -> Option<()> {
        (self.repository.steps.fetch_add(steps, Ordering::Relaxed) < GO_STEPS).then_some(())
    }
}
