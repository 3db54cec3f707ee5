//! A CRD that the first pass found. Its tree is parsed again when something needs it.

use std::hash::{BuildHasher, RandomState};
use std::sync::{LazyLock, OnceLock};

use super::{Manifest, Object};
use crdvet_base::failure::Failure;
use crdvet_base::limits::BATCH_BYTES;
use crdvet_kube::crd::{Api, Crd};
use crdvet_yaml::{Batch, File, Node, Text, Value};

/// Its keys are random, so no input can be made to collide.
static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);

pub struct Definition<'w> {
    pub home: &'w Manifest<'w>,
    pub name: Text,
    pub group: Text,
    pub kind: Text,
    /// A copy of `spec.names`.
    pub names: Node,
    /// None if its `apiVersion` or `kind` is wrong.
    pub api: Option<Api>,
    /// The engine's verdict.
    pub is_broken: bool,
    /// Equal only for copies that are written alike.
    pub text_hash: u64,
    stored: Stored,
    /// It has no lifetime, so that the definitions of two workspaces can be in one list.
    held: OnceLock<Result<Tree, Failure>>,
}

enum Stored {
    Tree(Tree),
    Text(Batch),
}

/// A definition's tree.
pub struct Loaded<'w> {
    home: &'w Manifest<'w>,
    tree: Tree,
}

#[derive(Clone)]
struct Tree {
    file: File,
    /// Of its document in the file, and its own among that document's objects.
    position: [usize; 2],
}

pub struct Model<'d> {
    pub object: Object<'d>,
    pub crd: Crd<'d>,
}

/// The items of a `List` share one text, and hashing that for each would be quadratic.
fn text_hash(object: Object<'_>, shares_text: bool) -> u64 {
    match shares_text {
        true => HASHER.hash_one(object.node),
        false => HASHER.hash_one(object.file.text.get(object.document.extent.range())),
    }
}

impl<'w> Definition<'w> {
    /// `position` is that of its document in the file, and its own among that document's objects.
    pub(super) fn new(
        home: &'w Manifest<'w>,
        object: Object<'_>,
        position: [usize; 2],
        keeps_tree: bool,
        is_broken: bool,
    ) -> Self {
        let documents = &object.file.documents;
        let neighbours = [position[0].checked_sub(1), Some(position[0] + 1)];
        let mut neighbours = neighbours
            .into_iter()
            .filter_map(|position| documents.get(position?));
        let shares_text = object.document.list_items().is_some()
            || neighbours.any(|other| other.extent == object.document.extent);
        let text = |keys: &[&str]| object.node.at(keys).map_or("", Node::text).into();
        Self {
            home,
            name: text(&["metadata", "name"]),
            group: text(&["spec", "group"]),
            kind: text(&["spec", "names", "kind"]),
            api: Api::of(object.node)
                .filter(|_| object.node.text_of("kind") == crdvet_kube::crd::KIND),
            names: object
                .node
                .at(&["spec", "names"])
                .cloned()
                .unwrap_or(Value::Null.into()),
            is_broken,
            text_hash: text_hash(object, shares_text),
            stored: match keeps_tree || shares_text {
                true => Stored::Tree(Tree {
                    file: object.file.clone(),
                    position,
                }),
                false => Stored::Text(Batch::of_document(object.document)),
            },
            held: OnceLock::new(),
        }
    }

    /// For one use, after which the tree is freed.
    pub fn load(&self) -> Result<Loaded<'w>, Failure> {
        let home = self.home;
        match &self.stored {
            Stored::Tree(tree) => Ok(Loaded {
                home,
                tree: tree.clone(),
            }),
            Stored::Text(batch) => {
                let text = home.text()?;
                // A long stream would be read again for each of its CRDs.
                if text.len() > batch.range().len() + BATCH_BYTES {
                    home.keep_text(&text);
                }
                Ok(Loaded {
                    home,
                    tree: Tree {
                        file: home.parse_batch(&text, batch),
                        position: [0, 0],
                    },
                })
            }
        }
    }

    /// For many uses: the tree stays until the run ends.
    pub fn model(&self) -> Result<Model<'_>, Failure> {
        self.held
            .get_or_init(|| Ok(self.load()?.tree))
            .as_ref()
            .map_err(Clone::clone)?
            .model(self.home)
    }

    /// Equal for copies that give every resource the same verdict. Kustomize and OLM add `conversion` to theirs.
    pub fn schema_hash(&self) -> Option<u64> {
        let loaded = self.load().ok()?;
        let spec = loaded
            .tree
            .object(self.home)
            .ok()?
            .node
            .entries_of("spec")
            .iter()
            .filter(|entry| entry.key != "conversion");
        Some(
            spec.map(|entry| HASHER.hash_one((&entry.key, &entry.value)))
                .fold(0, u64::wrapping_add),
        )
    }
}

impl Loaded<'_> {
    /// The definition must have an `api`.
    pub fn model(&self) -> Result<Model<'_>, Failure> {
        self.tree.model(self.home)
    }
}

fn changed(home: &Manifest<'_>) -> Failure {
    Failure::new(format!(
        "`{}` changed while it was being checked",
        home.name
    ))
}

impl Tree {
    fn object<'t>(&'t self, home: &'t Manifest<'_>) -> Result<Object<'t>, Failure> {
        let [document, item] = self.position;
        let document = self
            .file
            .documents
            .get(document)
            .ok_or_else(|| changed(home))?;
        let node = document.objects().get(item).ok_or_else(|| changed(home))?;
        Ok(Object {
            file: &self.file,
            document,
            node,
            surroundings: &home.surroundings,
        })
    }

    fn model<'t>(&'t self, home: &'t Manifest<'_>) -> Result<Model<'t>, Failure> {
        let object = self.object(home)?;
        Ok(Model {
            object,
            crd: Crd::read(object.node).ok_or_else(|| changed(home))?,
        })
    }
}
