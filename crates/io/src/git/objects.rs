//! Follows a path through a revision's trees, links and submodules.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::repository::{Repository, answer};
use crdvet_base::limits::PATH_STEPS;
use crdvet_base::source::display;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    File,
    Tree,
    Link,
    Submodule,
}

#[derive(Clone)]
pub struct Object {
    pub mode: Mode,
    id: String,
    /// Which of the repositories holds it. For a submodule, that is the one around it.
    repository: usize,
    /// From the top of that repository.
    path: PathBuf,
}

pub type Tree = Arc<BTreeMap<String, Object>>;

pub struct Objects {
    /// The outermost first, each with the id of its top tree.
    repositories: Vec<(Repository, String)>,
    trees: HashMap<(usize, PathBuf), Tree>,
    top: PathBuf,
}

impl Objects {
    pub fn open(top: PathBuf, tree: String) -> io::Result<Self> {
        let repositories = vec![(Repository::open(top.clone(), false)?, tree)];
        Ok(Self {
            repositories,
            trees: HashMap::new(),
            top,
        })
    }

    fn repository(&mut self, index: usize) -> io::Result<&mut (Repository, String)> {
        self.repositories
            .get_mut(index)
            .ok_or(io::ErrorKind::NotFound.into())
    }

    fn root(&mut self, repository: usize) -> io::Result<Object> {
        let id = self.repository(repository)?.1.clone();
        Ok(Object {
            mode: Mode::Tree,
            id,
            repository,
            path: PathBuf::new(),
        })
    }

    pub fn read(&mut self, object: &Object, limit: usize) -> io::Result<Vec<u8>> {
        Ok(self
            .repository(object.repository)?
            .0
            .read(&object.id, limit)?
            .1)
    }

    pub fn target(&mut self, link: &Object) -> io::Result<PathBuf> {
        Ok(String::from_utf8_lossy(&self.read(link, usize::MAX)?)
            .into_owned()
            .into())
    }

    /// What is at a path from the top. It is never a link.
    pub fn resolve(&mut self, path: &Path) -> io::Result<Object> {
        let outside =
            || io::Error::other("a link leads out of the repository, where git has no history");
        let parts = |path: &Path| path.iter().rev().map(PathBuf::from).collect::<Vec<_>>();
        let (mut way, mut pending, mut links) = (vec![self.root(0)?], parts(path), 0);
        while let Some(part) = pending.pop() {
            let here = way.last().ok_or_else(outside)?;
            match part.components().next() {
                Some(Component::ParentDir) => drop(way.pop()),
                Some(Component::Normal(name)) => {
                    let next = self.tree(here)?.get(&*name.to_string_lossy()).cloned();
                    let next = next.ok_or(io::ErrorKind::NotFound)?;
                    if next.mode != Mode::Link {
                        way.push(next);
                        continue;
                    }
                    links += 1;
                    if links > PATH_STEPS {
                        return Err(io::Error::other("links form a loop"));
                    }
                    let target = self.target(&next)?;
                    if target.is_absolute() {
                        way.truncate(1);
                        pending.extend(parts(
                            target.strip_prefix(&self.top).map_err(|_| outside())?,
                        ));
                    } else {
                        pending.extend(parts(&target));
                    }
                }
                _ => {}
            }
        }
        way.pop().ok_or_else(outside)
    }

    pub fn tree(&mut self, folder: &Object) -> io::Result<Tree> {
        let key = (folder.repository, folder.path.clone());
        if let Some(tree) = self.trees.get(&key) {
            return Ok(tree.clone());
        }
        let tree = match folder.mode {
            Mode::Tree => Arc::new(entries(&self.read(folder, usize::MAX)?, folder)),
            Mode::Submodule => self.submodule(folder)?,
            Mode::File | Mode::Link => return Err(io::ErrorKind::NotFound.into()),
        };
        self.trees.insert(key, tree.clone());
        Ok(tree)
    }

    /// The submodule's top tree at the commit that the revision pins.
    fn submodule(&mut self, module: &Object) -> io::Result<Tree> {
        let (outer, outer_tree) = self.repository(module.repository)?;
        let (outer, outer_tree, path) = (
            outer.folder.clone(),
            outer_tree.clone(),
            display(&module.path),
        );
        let checkout = Some(outer.join(&module.path)).filter(|folder| folder.join(".git").exists());
        // One that is neither checked out nor moved is empty on both sides.
        let pinned_now = || {
            answer(
                &outer,
                &["rev-parse", "--verify", "--quiet", &format!(":{path}")],
            )
        };
        if checkout.is_none() && pinned_now().is_some_and(|id| id == module.id) {
            return Ok(Tree::default());
        }
        let stored =
            std::iter::once_with(|| Some((stored_submodule(&outer, &outer_tree, &path)?, true)));
        for (folder, is_git_folder) in checkout
            .map(|it| (it, false))
            .into_iter()
            .chain(stored.flatten())
        {
            let mut repository = Repository::open(folder, is_git_folder)?;
            if let Ok((tree, _)) = repository.read(&format!("{}^{{tree}}", module.id), 0) {
                self.repositories.push((repository, tree));
                let root = self.root(self.repositories.len() - 1)?;
                return self.tree(&root);
            }
        }
        Err(io::Error::other(format!(
            "the submodule `{path}` lacks its commit {}; fetch that, or exclude the submodule",
            module.id
        )))
    }
}

/// Where git keeps a submodule by its name, which outlasts a move to another path.
fn stored_submodule(outer: &Path, tree: &str, path: &str) -> Option<PathBuf> {
    let listed = answer(
        outer,
        &[
            "config",
            "--null",
            "--list",
            "--blob",
            &format!("{tree}:.gitmodules"),
        ],
    )?;
    let (key, _) = listed
        .split('\0')
        .filter_map(|it| it.split_once(".path\n"))
        .find(|it| it.1 == path)?;
    let below = format!("modules/{}", key.strip_prefix("submodule.")?);
    Some(outer.join(answer(outer, &["rev-parse", "--git-path", &below])?))
        .filter(|folder| folder.is_dir())
}

/// A tree is a run of `MODE NAME\0ID`, with each id in bytes.
fn entries(mut bytes: &[u8], folder: &Object) -> BTreeMap<String, Object> {
    let next = || {
        let (head, rest) = bytes.split_at(memchr::memchr(0, bytes)?);
        let (id, rest) = rest.get(1..)?.split_at_checked(folder.id.len() / 2)?;
        bytes = rest;
        let head = String::from_utf8_lossy(head);
        let (mode, name) = head.split_once(' ')?;
        let mode = match mode.trim_start_matches('0') {
            "40000" => Mode::Tree,
            "120000" => Mode::Link,
            "160000" => Mode::Submodule,
            _ => Mode::File,
        };
        let id = id.iter().map(|byte| format!("{byte:02x}")).collect();
        let object = Object {
            mode,
            id,
            repository: folder.repository,
            path: folder.path.join(name),
        };
        Some((name.to_owned(), object))
    };
    std::iter::from_fn(next).collect()
}
