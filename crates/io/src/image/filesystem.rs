//! The tree that layers build, with their deletions and links.

use std::collections::BTreeMap;
use std::io::Read;

use crdvet_base::image::{ImageError, excerpt};
use crdvet_base::limits::PATH_STEPS;

use super::layer::{self, Budget, Entry, LayerEntryKind};
use super::limits::Limits;

/// A file with this prefix deletes its namesake in the lower layers.
const WHITEOUT: &str = ".wh.";
/// A file of this name deletes all that the lower layers have in its folder.
const OPAQUE: &str = ".wh..wh..opq";
const ROOT: NodeId = 0;

type NodeId = usize;
/// The nodes from the root down to one of them, so that `..` has somewhere to go.
type Trail = Vec<NodeId>;

enum Node {
    Folder(BTreeMap<String, NodeId>),
    File(Vec<u8>),
    /// A file outside the part that is kept.
    Dropped,
    Link(String),
    Special,
}

pub struct Filesystem {
    nodes: Vec<Node>,
    budget: Budget,
    /// The names on the path to the folder whose files are kept. By default that is the root.
    kept: Vec<String>,
}

#[derive(Default)]
pub struct Listing {
    pub files: BTreeMap<String, Vec<u8>>,
    /// Links that name nothing, themselves, or a folder that they are in.
    broken_links: Vec<String>,
}

impl Listing {
    pub fn note(&self) -> Option<String> {
        let first = excerpt(self.broken_links.iter().min()?);
        let others = match self.broken_links.len() - 1 {
            0 => String::new(),
            count => format!(", and {count} more like it"),
        };
        Some(format!(
            "left out `{first}`, a link that loops or names nothing in the image{others}"
        ))
    }
}

impl Filesystem {
    pub fn new(limits: Limits) -> Self {
        Self {
            nodes: vec![Node::Folder(BTreeMap::new())],
            budget: Budget::new(limits),
            kept: Vec::new(),
        }
    }

    /// Makes a filesystem that keeps only the files below a folder.
    pub fn of_folder(folder: &str, limits: Limits) -> Result<Self, ImageError> {
        Ok(Self {
            kept: components(folder)?.into_iter().map(str::to_owned).collect(),
            ..Self::new(limits)
        })
    }

    /// Returns that folder's relative path, if the layers so far have it.
    pub fn kept_folder(&self) -> Option<String> {
        self.kept_trail().map(|_| self.kept.join("/"))
    }

    fn kept_trail(&self) -> Option<Trail> {
        let trail = self.resolve(vec![ROOT], &self.kept.join("/"))?;
        self.is_folder(*trail.last()?).then_some(trail)
    }

    pub fn apply(&mut self, layer: impl Read) -> Result<(), ImageError> {
        let entries = layer::read(layer, &mut self.budget, |path| is_below(path, &self.kept))?;
        // A whiteout hides only what lower layers hold, wherever it is in its own.
        for entry in &entries {
            if let Some((name, folder)) = components(&entry.path)?.split_last() {
                self.apply_whiteout(folder, name);
            }
        }
        for entry in entries {
            self.add(entry)?;
        }
        Ok(())
    }

    /// Applies the file if it is a whiteout. No link is followed, because the same layer may be
    /// about to put a folder in the link's place.
    fn apply_whiteout(&mut self, folder: &[&str], name: &str) {
        let Some(deleted) = name.strip_prefix(WHITEOUT) else {
            return;
        };
        let Some(id) = folder
            .iter()
            .try_fold(ROOT, |parent, name| self.child(parent, name))
        else {
            return;
        };
        if let Some(Node::Folder(children)) = self.nodes.get_mut(id) {
            if name == OPAQUE {
                children.clear();
            } else {
                children.remove(deleted);
            }
        }
    }

    fn add(&mut self, entry: Entry) -> Result<(), ImageError> {
        let path = components(&entry.path)?;
        let Some((name, folders)) = path.split_last() else {
            return Ok(());
        };
        if path.iter().any(|name| name.starts_with(WHITEOUT)) {
            return Ok(());
        }
        let parent = self.make_folders(folders)?;
        let has_folder = self
            .child(parent, name)
            .is_some_and(|id| self.is_folder(id));
        let id = match entry.kind {
            LayerEntryKind::Folder if has_folder => return Ok(()),
            LayerEntryKind::Folder => self.create(Node::Folder(BTreeMap::new())),
            LayerEntryKind::File(content) => self.create(Node::File(content)),
            LayerEntryKind::Dropped => self.create(Node::Dropped),
            LayerEntryKind::SymbolicLink(target) => self.create(Node::Link(target)),
            LayerEntryKind::Special => self.create(Node::Special),
            LayerEntryKind::HardLink(target) => {
                self.hard_link_target(&target).ok_or_else(|| {
                    let path = excerpt(&entry.path);
                    let target = excerpt(&target);
                    ImageError::new(format!(
                        "`{path}` is a hard link to `{target}`, which is no file in the image"
                    ))
                })?
            }
        };
        self.attach(parent, name, id);
        Ok(())
    }

    fn hard_link_target(&self, target: &str) -> Option<NodeId> {
        let (folder, name) = target.rsplit_once('/').unwrap_or(("", target));
        let folder = *self.resolve(vec![ROOT], folder)?.last()?;
        self.child(folder, name).filter(|id| !self.is_folder(*id))
    }

    /// A tar need not list the folders that its files are in.
    fn make_folders(&mut self, names: &[&str]) -> Result<NodeId, ImageError> {
        let mut trail = vec![ROOT];
        let mut parent = ROOT;
        let mut steps_left = PATH_STEPS;
        for name in names {
            let child = self.child(parent, name);
            if let Some(id) = child
                && self.is_folder(id)
            {
                trail.push(id);
            } else if child.is_some()
                && let Some(linked) = self.resolve_within(trail.clone(), name, &mut steps_left)
                && linked.last().is_some_and(|&id| self.is_folder(id))
            {
                trail = linked;
            } else {
                self.budget.spend_entry()?;
                let id = self.create(Node::Folder(BTreeMap::new()));
                self.attach(parent, name, id);
                trail.push(id);
            }
            parent = trail.last().copied().unwrap_or(ROOT);
        }
        Ok(parent)
    }

    /// An id that names no node reads as a special file, which holds nothing and leads nowhere.
    fn node(&self, id: NodeId) -> &Node {
        self.nodes.get(id).unwrap_or(&Node::Special)
    }

    fn create(&mut self, node: Node) -> NodeId {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    fn attach(&mut self, folder: NodeId, name: &str, id: NodeId) {
        if let Some(Node::Folder(children)) = self.nodes.get_mut(folder) {
            children.insert(name.to_owned(), id);
        }
    }

    fn child(&self, folder: NodeId, name: &str) -> Option<NodeId> {
        let Node::Folder(children) = self.node(folder) else {
            return None;
        };
        children.get(name).copied()
    }

    fn is_folder(&self, id: NodeId) -> bool {
        matches!(self.node(id), Node::Folder(_))
    }

    /// Follows `path` from the end of `trail` as a container would: the root is the image's own,
    /// and `..` stops there.
    fn resolve(&self, trail: Trail, path: &str) -> Option<Trail> {
        let mut steps_left = PATH_STEPS;
        self.resolve_within(trail, path, &mut steps_left)
    }

    /// The limit on steps ends loops of links, and bounds the recursion.
    fn resolve_within(
        &self,
        mut trail: Trail,
        path: &str,
        steps_left: &mut usize,
    ) -> Option<Trail> {
        if path.starts_with('/') {
            trail.truncate(1);
        }
        for name in path.split('/') {
            // A long name costs more to look up.
            *steps_left = steps_left.checked_sub(1 + name.len() / 256)?;
            match name {
                "" | "." => {}
                ".." => trail.truncate((trail.len() - 1).max(1)),
                _ => {
                    let id = self.child(*trail.last()?, name)?;
                    match self.node(id) {
                        Node::Link(target) => {
                            trail = self.resolve_within(trail, target, steps_left)?
                        }
                        _ => trail.push(id),
                    }
                }
            }
        }
        Some(trail)
    }

    pub fn file(&self, path: &str) -> Option<&[u8]> {
        let id = *self.resolve(vec![ROOT], path)?.last()?;
        match self.node(id) {
            Node::File(content) => Some(content),
            _ => None,
        }
    }

    /// Lists every file that is kept, by its path. Links multiply files, so the limits apply once
    /// more.
    pub fn flatten(&self) -> Result<Listing, ImageError> {
        let mut lister = Lister {
            filesystem: self,
            listing: Listing::default(),
            budget: Budget::new(self.budget.limits),
            open_folders: Vec::new(),
        };
        lister.add(&self.kept_trail().unwrap_or_default(), &self.kept.join("/"))?;
        Ok(lister.listing)
    }
}

struct Lister<'f> {
    filesystem: &'f Filesystem,
    listing: Listing,
    budget: Budget,
    /// The folders that are being listed, the outermost first. A link to one of them is a loop.
    open_folders: Vec<NodeId>,
}

impl Lister<'_> {
    /// Adds the node at the end of the trail, under that path.
    fn add(&mut self, trail: &Trail, path: &str) -> Result<(), ImageError> {
        let Some(&id) = trail.last() else {
            return Ok(());
        };
        match self.filesystem.node(id) {
            Node::File(content) => {
                self.budget.spend_bytes(content.len() as u64)?;
                self.listing.files.insert(path.to_owned(), content.clone());
            }
            Node::Folder(children) => {
                if self.open_folders.len() >= PATH_STEPS {
                    return Err(too_deep(path));
                }
                self.open_folders.push(id);
                for (name, &child) in children {
                    let child_path = if path.is_empty() {
                        name.clone()
                    } else {
                        format!("{path}/{name}")
                    };
                    self.add_child(trail, child, child_path)?;
                }
                self.open_folders.pop();
            }
            Node::Dropped => {
                let folder = excerpt(&self.filesystem.kept.join("/"));
                let message = format!(
                    "a link leads from `{}` to a file outside `/{folder}`",
                    excerpt(path)
                );
                return Err(ImageError::new(message)
                    .with_help("check the folder that the image was built from"));
            }
            Node::Link(_) | Node::Special => {}
        }
        Ok(())
    }

    fn add_child(&mut self, parent: &Trail, child: NodeId, path: String) -> Result<(), ImageError> {
        self.budget.spend_entry()?;
        self.budget.spend_bytes(path.len() as u64)?;
        let trail = match self.filesystem.node(child) {
            Node::Link(target) => self.filesystem.resolve(parent.clone(), target),
            _ => Some([parent.as_slice(), &[child]].concat()),
        };
        if let Some(trail) = trail
            && trail
                .last()
                .is_some_and(|id| !self.open_folders.contains(id))
        {
            return self.add(&trail, &path);
        }
        self.listing.broken_links.push(path);
        Ok(())
    }
}

/// Every path is below the root, whose list of names is empty.
fn is_below(path: &str, folder: &[String]) -> bool {
    if folder.is_empty() {
        return true;
    }
    let names = components(path).unwrap_or_default();
    names
        .get(..folder.len())
        .is_some_and(|start| *start == *folder)
}

/// Splits a path into its names, with `.` and `..` resolved.
fn components(path: &str) -> Result<Vec<&str>, ImageError> {
    let mut names = Vec::new();
    let steps = path.split('/').filter(|name| !matches!(*name, "" | "."));
    for (count, name) in steps.enumerate() {
        if count >= PATH_STEPS {
            return Err(too_deep(path));
        }
        if name != ".." {
            names.push(name);
        } else if names.pop().is_none() {
            return Err(ImageError::new(format!(
                "`{}` is outside the image",
                excerpt(path)
            )));
        }
    }
    Ok(names)
}

fn too_deep(path: &str) -> ImageError {
    ImageError::new(format!(
        "`{}` is nested deeper than the limit of {PATH_STEPS}",
        excerpt(path)
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image::testing::tar;

    fn flatten(layers: &[&[&str]], limits: Limits) -> Result<Listing, ImageError> {
        let mut filesystem = Filesystem::new(limits);
        layers
            .iter()
            .try_for_each(|layer| filesystem.apply(tar(layer).as_slice()))?;
        filesystem.flatten()
    }

    fn files(layers: &[&[&str]]) -> Vec<String> {
        let files = flatten(layers, Limits::BUNDLE).unwrap().files;
        files
            .iter()
            .map(|(path, content)| format!("{path}={}", String::from_utf8_lossy(content)))
            .collect()
    }

    fn refusal(layers: &[&[&str]], limits: Limits) -> String {
        flatten(layers, limits).err().unwrap().message
    }

    #[test]
    fn paths_are_normalised() {
        assert_eq!(
            files(&[&["./", "./a//b=1", "/c=2", "d/../e=3"]]),
            ["a/b=1", "c=2", "e=3"]
        );
        assert_eq!(
            refusal(&[&["a/../../b=1"]], Limits::BUNDLE),
            "`a/../../b` is outside the image"
        );
    }

    #[test]
    fn a_later_layer_replaces_files_and_merges_folders() {
        let lower: &[&str] = &["d/a=1", "d/b=1", "was-file=1", "was-folder/a=1"];
        let upper: &[&str] = &["d/", "d/a=2", "was-file/a=2", "was-folder=2"];
        assert_eq!(
            files(&[lower, upper]),
            ["d/a=2", "d/b=1", "was-file/a=2", "was-folder=2"]
        );
    }

    #[test]
    fn whiteouts_hide_lower_layers_only() {
        let lower: &[&str] = &["d/a=1", "d/ab=1", "e/f/a=1", "o/a=1", "o/sub/a=1"];
        let upper: &[&str] = &[
            "d/.wh.a=",
            ".wh.e=",
            "o/new=2",
            "o/.wh..wh..opq=",
            "kept=2",
            ".wh.kept=",
        ];
        assert_eq!(files(&[lower, upper]), ["d/ab=1", "kept=2", "o/new=2"]);
    }

    #[test]
    fn an_opaque_folder_over_a_link_spares_its_target() {
        assert_eq!(
            files(&[&["real/a=1", "l -> real"], &["l/", "l/.wh..wh..opq="]]),
            ["real/a=1"]
        );
    }

    #[test]
    fn links_resolve_inside_the_image() {
        let layer: &[&str] = &[
            "data/a=1",
            "m/rel -> ../data/a",
            "m/abs -> /data/a",
            "m/up -> ../../../data/a",
        ];
        assert_eq!(
            files(&[layer]),
            ["data/a=1", "m/abs=1", "m/rel=1", "m/up=1"]
        );
        assert_eq!(
            files(&[&["d/a=1", "l -> d"], &["l/b=2"]]),
            ["d/a=1", "d/b=2", "l/a=1", "l/b=2"]
        );
    }

    #[test]
    fn a_hard_link_keeps_the_content_that_it_named() {
        assert_eq!(
            files(&[&["d/a=1", "h => ./d/a"], &["d/a=2"]]),
            ["d/a=2", "h=1"]
        );
        assert!(refusal(&[&["d/", "d/h => d"]], Limits::BUNDLE).contains("no file in the image"));
    }

    #[test]
    fn broken_links_are_left_out_with_a_note() {
        let layer: &[&str] = &[
            "a -> b",
            "b -> a",
            "d/up -> ..",
            "d/f=1",
            "host -> /etc/passwd",
        ];
        let flat = flatten(&[layer], Limits::BUNDLE).unwrap();
        assert_eq!(flat.files.keys().collect::<Vec<_>>(), ["d/f"]);
        assert_eq!(
            flat.note().unwrap(),
            "left out `a`, a link that loops or names nothing in the image, and 3 more like it"
        );
    }

    #[test]
    fn copies_made_by_links_count_toward_the_limits() {
        let mut doubling = vec!["d0/f=1".to_owned()];
        doubling.extend(
            (0..30).flat_map(|n| ["a", "b"].map(|name| format!("d{}/{name} -> /d{n}", n + 1))),
        );
        let doubling: Vec<&str> = doubling.iter().map(String::as_str).collect();
        assert!(refusal(&[&doubling], Limits::BUNDLE).contains("files and folders"));

        let large = format!("f={}", "x".repeat(6000));
        let limits = Limits {
            unpacked_bytes: 15_000,
            ..Limits::BUNDLE
        };
        assert!(flatten(&[&[&large, "a => f"]], limits).is_ok());
        assert!(refusal(&[&[&large, "a => f", "b -> f"]], limits).contains("unpacked size"));
    }

    #[test]
    fn only_one_folder_may_be_kept() {
        let kept = |layers: &[&[&str]]| {
            let limits = Limits {
                unpacked_bytes: 12_000,
                dropped_bytes: 30_000,
                ..Limits::CATALOG
            };
            let mut filesystem = Filesystem::of_folder("/d/e/", limits)?;
            layers
                .iter()
                .try_for_each(|layer| filesystem.apply(tar(layer).as_slice()))?;
            filesystem
                .flatten()
                .map(|flat| flat.files.into_keys().collect::<Vec<_>>())
        };
        let large = format!("bin/opm={}", "x".repeat(20_000));
        let lower: &[&str] = &[&large, "sh => bin/opm", "./d/e/a=1", "d/e/b=1", "d/ee/c=1"];
        assert_eq!(kept(&[lower, &["d/e/.wh.a="]]).unwrap(), ["d/e/b"]);
        assert!(
            kept(&[lower, &["d/e/l -> ../ee/c"]])
                .unwrap_err()
                .message
                .ends_with("outside `/d/e`")
        );
        assert!(
            kept(&[lower, &[&large]])
                .unwrap_err()
                .message
                .contains("its other files")
        );
    }

    #[test]
    fn depth_on_both_sides() {
        let nested = |depth: usize| format!("{}f=1", "d/".repeat(depth - 1));
        assert_eq!(files(&[&[&nested(256)]]), [nested(256)]);
        assert!(refusal(&[&[&nested(257)]], Limits::BUNDLE).ends_with("limit of 256"));
    }
}
