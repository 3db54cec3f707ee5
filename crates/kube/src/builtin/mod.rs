//! What the API server does with an object of a built-in kind.
//!
//! [`review`] follows the server's steps. It decodes the object into the Go types that `tables`
//! lists (`decode`), validates its values (`values`), and on an update looks for changes to
//! immutable fields (`update`). [`csv`] runs the same decoder on a ClusterServiceVersion, and
//! [`stored`] makes the object that an admission policy sees.

mod decode;
mod defaults;
mod fault;
mod gates;
mod review;
pub mod stored;
mod tables;
mod update;
mod values;

pub use decode::csv;
pub use fault::ObjectFault;
pub use review::{Review, review};
pub use tables::{BuiltIn, Deprecation, Life, Shape, is_struct};
pub(crate) use values::is_operator_met;
pub use values::{Warning, WarningKind, Warnings};

use std::collections::BTreeSet;
use std::sync::LazyLock;

use crate::admit::Violation;
use crdvet_base::kube::KubeVersion;
use crdvet_base::wording::is_one_typo_from;
use crdvet_yaml::Node;

/// Whether the API group is one of Kubernetes' own, or a misspelling of one that no CRD could have.
/// The core group is the empty string.
pub fn is_group(group: &str) -> bool {
    // Every object of a run is asked about, so the table of kinds is searched only once.
    static GROUPS: LazyLock<BTreeSet<&str>> =
        LazyLock::new(|| BuiltIn::all().map(|kind| kind.group()).collect());
    // A group with a dot may be a CRD's, so it counts only if it is spelt exactly.
    if group.contains('.') {
        return GROUPS.contains(group);
    }
    GROUPS.contains(group) || GROUPS.iter().any(|known| is_misspelling(group, known))
}

fn is_misspelling(group: &str, built_in_group: &str) -> bool {
    let first_label = built_in_group.split('.').next().unwrap_or_default();
    group == "core" || (!first_label.is_empty() && is_one_typo_from(group, first_label))
}

/// Returns the releases that serve the kind under that `apiVersion` by default, if any do.
pub fn served(api_version: &str, kind: &str) -> Option<Life> {
    BuiltIn::find(api_version, kind)?.served()
}

/// Whether crdvet has the server's rules on the values of this kind. Of any other kind it checks
/// the fields, their types, the metadata, and that required fields are there.
pub fn has_value_rules(kind: &BuiltIn<'_>) -> bool {
    values::rules_of(kind).is_some()
}

/// Returns why the server rejects a create of the object, which names its `apiVersion` and `kind`.
///
/// An unknown field is a `ViolationKind::UnknownField` and is otherwise ignored. A value that does
/// not decode is a `ViolationKind::Type`. An unknown kind has no violations: [`served`] says
/// whether `kube` serves it.
pub fn create(object: &Node, kube: KubeVersion) -> Vec<Violation> {
    let faults = review(object, None, kube, false).faults;
    faults.into_iter().map(|fault| fault.violation).collect()
}

/// Returns the changes from `old` to `new` that the server forbids, with paths from the root.
pub fn immutable_changes(old: &Node, new: &Node, kube: KubeVersion) -> Vec<Violation> {
    review(new, Some(old), kube, false).immutable_changes
}
