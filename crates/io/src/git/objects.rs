//! Follows a path through a revision's trees, links and submodules.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use crdvet_base::limits::PATH_STEPS;
use crdvet_base::source::display;

use super::command::{CatFile, query};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ObjectKind {
    File,
    Tree,
    Link,
    Submodule,
}

/// An entry of a git tree.
#[derive(Clone)]
pub struct GitObject {
    pub kind: ObjectKind,
    id: String,
    /// The repository whose tree lists the entry. For a submodule, that is the superproject.
    repository: RepositoryId,
    /// The path from the top of that repository.
    path: PathBuf,
}

/// The entries of a folder, by name.
pub type Tree = BTreeMap<String, GitObject>;

/// An index into [`ObjectReader::repositories`].
type RepositoryId = usize;
const OUTERMOST: RepositoryId = 0;

struct Repository {
    /// The top of the working tree, or the git folder if there is no working tree.
    folder: PathBuf,
    /// The id of the top tree in the revision.
    root_tree: String,
    cat_file: CatFile,
}

/// Reads the objects of one revision, including those of its submodules.
pub struct ObjectReader {
    /// The outermost repository, and then each submodule that a path has led into.
    repositories: Vec<Repository>,
    /// The trees that were read so far. Every path is resolved from the top, so most are needed
    /// often.
    trees: HashMap<(RepositoryId, PathBuf), Arc<Tree>>,
}

impl ObjectReader {
    pub fn open(top: PathBuf, root_tree: String) -> io::Result<Self> {
        let cat_file = CatFile::in_working_tree(&top)?;
        Ok(Self {
            repositories: vec![Repository {
                folder: top,
                root_tree,
                cat_file,
            }],
            trees: HashMap::new(),
        })
    }

    #[expect(clippy::indexing_slicing, reason = "repositories are never removed")]
    fn repository(&mut self, id: RepositoryId) -> &mut Repository {
        &mut self.repositories[id]
    }

    fn root(&mut self, repository: RepositoryId) -> GitObject {
        GitObject {
            kind: ObjectKind::Tree,
            id: self.repository(repository).root_tree.clone(),
            repository,
            path: PathBuf::new(),
        }
    }

    /// Returns an object's content, cut one byte past `limit`.
    pub fn read(&mut self, object: &GitObject, limit: usize) -> io::Result<Vec<u8>> {
        let cat_file = &mut self.repository(object.repository).cat_file;
        Ok(cat_file.read(&object.id, limit)?.content)
    }

    pub fn link_target(&mut self, link: &GitObject) -> io::Result<PathBuf> {
        let content = self.read(link, usize::MAX)?;
        Ok(String::from_utf8_lossy(&content).into_owned().into())
    }

    /// Finds the object at a path from the top. Links are followed, so the result is never a link.
    pub fn resolve(&mut self, path: &Path) -> io::Result<GitObject> {
        // These are the objects from the top down to the current one, so that `..` can go back.
        let mut ancestors = vec![self.root(OUTERMOST)];
        let mut pending = Vec::new();
        push_components(&mut pending, path);
        let mut followed_links = 0;

        while let Some(component) = pending.pop() {
            let folder = ancestors.last().ok_or_else(leads_outside)?;
            let name = match component.components().next() {
                Some(Component::Normal(name)) => name.to_string_lossy(),
                Some(Component::ParentDir) => {
                    ancestors.pop();
                    continue;
                }
                _ => continue,
            };
            let tree = self.tree(folder)?;
            let entry = tree.get(&*name).ok_or(io::ErrorKind::NotFound)?;
            if entry.kind != ObjectKind::Link {
                ancestors.push(entry.clone());
                continue;
            }

            followed_links += 1;
            if followed_links > PATH_STEPS {
                return Err(io::Error::other("links form a loop"));
            }
            let target = self.link_target(entry)?;
            if target.is_absolute() {
                let top = &self.repository(OUTERMOST).folder;
                let from_top = target.strip_prefix(top).map_err(|_| leads_outside())?;
                ancestors.truncate(1);
                push_components(&mut pending, from_top);
            } else {
                push_components(&mut pending, &target);
            }
        }
        ancestors.pop().ok_or_else(leads_outside)
    }

    /// Lists a folder or a submodule.
    pub fn tree(&mut self, folder: &GitObject) -> io::Result<Arc<Tree>> {
        let key = (folder.repository, folder.path.clone());
        if let Some(tree) = self.trees.get(&key) {
            return Ok(tree.clone());
        }
        let tree = match folder.kind {
            ObjectKind::Tree => Arc::new(parse_tree(&self.read(folder, usize::MAX)?, folder)),
            ObjectKind::Submodule => self.submodule_tree(folder)?,
            ObjectKind::File | ObjectKind::Link => return Err(io::ErrorKind::NotFound.into()),
        };
        self.trees.insert(key, tree.clone());
        Ok(tree)
    }

    /// Lists the top of a submodule, at the commit that the revision pins.
    fn submodule_tree(&mut self, submodule: &GitObject) -> io::Result<Arc<Tree>> {
        let path = display(&submodule.path);
        let commit = &submodule.id;
        let superproject = self.repository(submodule.repository);
        let checkout = superproject.folder.join(&submodule.path);

        if checkout.join(".git").exists() {
            let cat_file = CatFile::in_working_tree(&checkout)?;
            if let Some(root) = self.add_submodule(checkout, cat_file, commit) {
                return self.tree(&root);
            }
        } else if superproject.commit_in_index(&path).as_ref() == Some(commit) {
            // The submodule is empty on disk and has not changed, so it counts as empty here too.
            return Ok(Arc::default());
        }

        let superproject = self.repository(submodule.repository);
        if let Some(git_folder) = superproject.git_folder_of_submodule(&path) {
            let cat_file = CatFile::in_git_folder(&git_folder)?;
            if let Some(root) = self.add_submodule(git_folder, cat_file, commit) {
                return self.tree(&root);
            }
        }
        Err(io::Error::other(format!(
            "the submodule `{path}` lacks its commit {commit}; fetch that, or exclude the submodule"
        )))
    }

    /// Adds a repository and returns the top tree of `commit`. Returns `None` if it lacks the
    /// commit.
    fn add_submodule(
        &mut self,
        folder: PathBuf,
        mut cat_file: CatFile,
        commit: &str,
    ) -> Option<GitObject> {
        let root_tree = cat_file.read(&format!("{commit}^{{tree}}"), 0).ok()?.id;
        let id = self.repositories.len();
        self.repositories.push(Repository {
            folder,
            root_tree,
            cat_file,
        });
        Some(self.root(id))
    }
}

impl Repository {
    /// Returns the commit that the submodule at `path` is pinned to now.
    fn commit_in_index(&self, path: &str) -> Option<String> {
        query(
            &self.folder,
            &["rev-parse", "--verify", "--quiet", &format!(":{path}")],
        )
    }

    /// Finds `.git/modules/NAME` for the submodule that the revision has at `path`. That folder
    /// stays when the submodule is moved or removed.
    fn git_folder_of_submodule(&self, path: &str) -> Option<PathBuf> {
        let name = self.name_of_submodule(path)?;
        let git_path = query(
            &self.folder,
            &["rev-parse", "--git-path", &format!("modules/{name}")],
        )?;
        let git_folder = self.folder.join(git_path);
        if !git_folder.is_dir() {
            return None;
        }
        Some(git_folder)
    }

    fn name_of_submodule(&self, path: &str) -> Option<String> {
        let gitmodules = format!("{}:.gitmodules", self.root_tree);
        let settings = query(
            &self.folder,
            &["config", "--null", "--list", "--blob", &gitmodules],
        )?;
        // The setting that we look for reads `submodule.NAME.path`, a line break, and the path.
        for setting in settings.split('\0') {
            if let Some((section, value)) = setting.split_once(".path\n")
                && value == path
            {
                return section.strip_prefix("submodule.").map(str::to_owned);
            }
        }
        None
    }
}

fn leads_outside() -> io::Error {
    io::Error::other("a link leads out of the repository, where git has no history")
}

/// Pushes the components of `path` on a stack, so that its first component is popped first.
fn push_components(stack: &mut Vec<PathBuf>, path: &Path) {
    stack.extend(path.iter().rev().map(PathBuf::from));
}

fn parse_tree(mut content: &[u8], folder: &GitObject) -> Tree {
    let mut tree = Tree::new();
    while let Some((name, object)) = take_tree_entry(&mut content, folder) {
        tree.insert(name, object);
    }
    tree
}

/// Parses the entry at the start of `content`, and moves past it. An entry is `MODE NAME\0ID`,
/// where the id is in raw bytes.
fn take_tree_entry(content: &mut &[u8], folder: &GitObject) -> Option<(String, GitObject)> {
    // The length of an id depends on the repository's hash, so it is taken from the folder's own
    // id.
    let id_bytes = folder.id.len() / 2;
    let (mode_and_name, rest) = content.split_at(memchr::memchr(0, content)?);
    let (id, rest) = rest.get(1..)?.split_at_checked(id_bytes)?;
    *content = rest;

    let mode_and_name = String::from_utf8_lossy(mode_and_name);
    let (mode, name) = mode_and_name.split_once(' ')?;
    let kind = match mode.trim_start_matches('0') {
        "40000" => ObjectKind::Tree,
        "120000" => ObjectKind::Link,
        "160000" => ObjectKind::Submodule,
        _ => ObjectKind::File,
    };
    let object = GitObject {
        kind,
        id: id.iter().map(|byte| format!("{byte:02x}")).collect(),
        repository: folder.repository,
        path: folder.path.join(name),
    };
    Some((name.to_owned(), object))
}
