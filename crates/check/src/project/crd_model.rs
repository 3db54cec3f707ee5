//! A parsed CRD that owns its tree, so that it can be kept and shared between threads with its
//! compiled rules.

use self_cell::self_cell;

use super::object::ObjectPosition;
use super::{FileRole, Object};
use crate::rules::resource::ServedCrd;
use crdvet_base::schema_location::SchemaKey;
use crdvet_kube::crd::Crd;
use crdvet_yaml::File;

/// A CRD's model, with the object that it was read from.
pub struct CrdView<'t> {
    pub object: Object<'t>,
    pub crd: Crd<'t>,
}

/// The documents that hold a CRD, and where it is among them.
pub(super) struct CrdTree {
    pub file: File,
    pub position: ObjectPosition,
    pub role: FileRole,
    /// This is set if the document is not a CRD, but the JSON Schema of this kind.
    pub schema_of: Option<SchemaKey>,
}

// A `Crd` borrows from its tree, and compiled rules borrow from the `Crd`. Each cell holds one of
// these steps.
self_cell!(
    struct ViewCell {
        owner: CrdTree,
        #[covariant]
        dependent: CrdView,
    }
);

self_cell!(
    struct ServedCell {
        owner: ViewCell,
        #[not_covariant]
        dependent: ServedCrd,
    }
);

pub struct CrdModel(ServedCell);

impl CrdModel {
    /// Returns `None` if there is no CRD at the position.
    pub(super) fn read(tree: CrdTree) -> Option<Self> {
        let view = ViewCell::try_new(tree, |tree| read_view(tree).ok_or(())).ok()?;
        Some(Self(ServedCell::new(view, |view| {
            ServedCrd::new(&view.borrow_dependent().crd)
        })))
    }

    pub fn view(&self) -> &CrdView<'_> {
        self.0.borrow_owner().borrow_dependent()
    }

    pub fn crd(&self) -> &Crd<'_> {
        &self.view().crd
    }

    pub fn object(&self) -> Object<'_> {
        self.view().object
    }

    /// Lends out the CRD with its compiled rules, which all writes of its resources share.
    pub fn with_served<T>(&self, use_it: impl FnOnce(&ServedCrd<'_>) -> T) -> T {
        self.0.with_dependent(|_, served| use_it(served))
    }
}

fn read_view(tree: &CrdTree) -> Option<CrdView<'_>> {
    let object = Object::at(&tree.file, tree.position, &tree.role)?;
    let crd = match &tree.schema_of {
        Some(kind) => super::schemas::as_crd(kind, object.node),
        None => Crd::read(object.node)?,
    };
    Some(CrdView { object, crd })
}
