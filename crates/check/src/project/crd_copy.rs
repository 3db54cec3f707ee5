//! One CRD in one file. A repository often has several copies of each, and their trees are not all
//! kept in memory.

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock, OnceLock};

use super::conversion::sets_webhook;
use super::crd_model::CrdTree;
use super::object::ObjectPosition;
use super::{CrdModel, InputFile, Object};
use crdvet_base::failure::Failure;
use crdvet_base::limits::BATCH_BYTES;
use crdvet_kube::crd::{self, Api};
use crdvet_yaml::{Batch, File, Node, Text, Value};

/// Its keys are random, so no input can be made to collide.
static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);

/// Names one copy of a CRD. The numbers depend on the threads, so nothing may be sorted by them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CrdId(u64);

pub struct CrdCopy {
    pub id: CrdId,
    pub file: Arc<InputFile>,
    pub name: Text,
    pub group: Text,
    pub kind: Text,
    /// A copy of `spec.names`.
    pub names: Node,
    /// This is `None` if the object's `apiVersion` or `kind` is wrong. Such a copy has no model.
    pub api: Option<Api>,
    /// Whether controller-gen wrote it.
    pub is_generated: bool,
    /// Whether the CRD's own `spec.conversion` names a webhook.
    pub(super) has_own_webhook: bool,
    storage: TreeStorage,
    text_hash: OnceLock<u64>,
    schema_hash: OnceLock<Option<u64>>,
    model: OnceLock<Result<CrdModel, Failure>>,
    /// The unit that checks CRDs fills this in.
    pub(crate) is_broken: OnceLock<bool>,
}

enum TreeStorage {
    Kept {
        file: File,
        position: ObjectPosition,
    },
    /// The tree was dropped, and this batch parses it again.
    Dropped(Batch),
}

/// A CRD's tree, for as long as it is needed.
pub struct LoadedTree<'c> {
    input: &'c InputFile,
    file: File,
    position: ObjectPosition,
}

impl LoadedTree<'_> {
    pub fn object(&self) -> Result<Object<'_>, Failure> {
        Object::at(&self.file, self.position, &self.input.role)
            .ok_or_else(|| self.input.changed_failure())
    }
}

impl CrdCopy {
    pub(super) fn new(
        file: Arc<InputFile>,
        object: Object<'_>,
        position: ObjectPosition,
        keeps_tree: bool,
    ) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let root = object.node;
        let text_hash = OnceLock::new();
        let storage = if keeps_tree || object.shares_text(position) {
            TreeStorage::Kept {
                file: object.file.clone(),
                position,
            }
        } else {
            // Later, the hash would cost a second reading of the file.
            text_hash.get_or_init(|| hash_text(object, position));
            TreeStorage::Dropped(Batch::of_document(object.document))
        };
        Self {
            id: CrdId(NEXT_ID.fetch_add(1, Ordering::Relaxed)),
            file,
            name: object.metadata("name").into(),
            group: root.at(&["spec", "group"]).map_or("", Node::text).into(),
            kind: root
                .at(&["spec", "names", "kind"])
                .map_or("", Node::text)
                .into(),
            names: root
                .at(&["spec", "names"])
                .cloned()
                .unwrap_or(Value::Null.into()),
            api: if root.text_of("kind") == crd::KIND {
                Api::of(root)
            } else {
                None
            },
            is_generated: crd::is_generated(root),
            has_own_webhook: sets_webhook(root),
            storage,
            text_hash,
            schema_hash: OnceLock::new(),
            model: OnceLock::new(),
            is_broken: OnceLock::new(),
        }
    }

    /// Returns the tree, which is parsed again if it was dropped.
    pub fn tree(&self) -> Result<LoadedTree<'_>, Failure> {
        let input = &*self.file;
        match &self.storage {
            TreeStorage::Kept { file, position } => Ok(LoadedTree {
                input,
                file: file.clone(),
                position: *position,
            }),
            TreeStorage::Dropped(batch) => {
                let text = input.text()?;
                // Otherwise a long stream would be read again for each of its CRDs.
                if text.len() > batch.range().len() + BATCH_BYTES {
                    input.keep_text(&text);
                }
                Ok(LoadedTree {
                    input,
                    file: input.parse_batch(&text, batch),
                    position: ObjectPosition::default(),
                })
            }
        }
    }

    /// Returns a model for one use, after which its memory is freed. The copy must have an `api`.
    pub fn load_model(&self) -> Result<CrdModel, Failure> {
        let LoadedTree { file, position, .. } = self.tree()?;
        let tree = CrdTree {
            file,
            position,
            role: self.file.role.clone(),
            schema_of: None,
        };
        CrdModel::read(tree).ok_or_else(|| self.file.changed_failure())
    }

    /// Returns a model that stays as long as the copy does, for a CRD that is used several times.
    pub fn model(&self) -> Result<&CrdModel, Failure> {
        self.model
            .get_or_init(|| self.load_model())
            .as_ref()
            .map_err(Clone::clone)
    }

    /// This is equal only for copies that are written alike.
    pub fn text_hash(&self) -> u64 {
        *self.text_hash.get_or_init(|| match &self.storage {
            TreeStorage::Kept { file, position } => Object::at(file, *position, &self.file.role)
                .map_or(0, |object| hash_text(object, *position)),
            // `new` has set the hash of such a copy.
            TreeStorage::Dropped(_) => 0,
        })
    }

    /// Whether the two copies are the same text. This needs no parsing.
    pub fn is_written_like(&self, other: &Self) -> bool {
        // The releases of an operator share the trees of the files that they have in common.
        if let Some(id) = self.kept_root_id()
            && other.kept_root_id() == Some(id)
        {
            return true;
        }
        self.text_hash() == other.text_hash()
    }

    fn kept_root_id(&self) -> Option<crdvet_yaml::NodeId> {
        match &self.storage {
            TreeStorage::Kept { file, position } => {
                Some(Object::at(file, *position, &self.file.role)?.node.id())
            }
            TreeStorage::Dropped(_) => None,
        }
    }

    /// The one meaning of "equal" for two copies: they give every resource the same verdict.
    pub fn is_equivalent_to(&self, other: &Self) -> bool {
        self.is_written_like(other) || self.schema_hash() == other.schema_hash()
    }

    /// Hashes `spec` without `conversion`, which Kustomize and OLM add to their copies. It is
    /// `None` if the file cannot be read again.
    pub fn schema_hash(&self) -> Option<u64> {
        *self.schema_hash.get_or_init(|| {
            let tree = self.tree().ok()?;
            let mut sum = 0_u64;
            for entry in tree.object().ok()?.node.entries_of("spec") {
                if entry.key != "conversion" {
                    // A sum does not depend on the order of the keys.
                    sum = sum.wrapping_add(HASHER.hash_one((&entry.key, &entry.value)));
                }
            }
            Some(sum)
        })
    }
}

fn hash_text(object: Object<'_>, position: ObjectPosition) -> u64 {
    // Hashing a whole `List` for each of its items would be quadratic.
    if object.shares_text(position) {
        return HASHER.hash_one(object.node);
    }
    HASHER.hash_one(object.file.text.get(object.document.extent.range()))
}
