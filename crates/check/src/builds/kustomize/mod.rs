//! What crdvet knows of Kustomize. Only the real program builds anything.
//!
//! - [`Kustomization`] is one file, with all that it refers to, and [`Tree`] is one with all that it
//!   includes.
//! - `steps` lists what a kustomization does to its objects, and `objects` follows each object
//!   through those steps.
//! - From that, [`trace`] finds the line that set a built value, [`cures`] says whether an overlay
//!   may put a fault right, and [`failure`] finds the line that keeps a build from working.

pub mod cures;
pub mod failure;
mod flux;
mod kustomization;
mod objects;
mod selector;
mod steps;
pub mod trace;
mod tree;

pub use flux::{FLUX_GROUP, FluxOverlay};
pub use kustomization::{Kustomization, Usage, is_kustomization};
pub use objects::{Tracking, track_objects};
pub use selector::ObjectId;
pub use steps::{Change, Step, split_json_pointer};
pub use tree::{Tree, included_by, kustomizations_above};

use crdvet_yaml::Node;

/// Whether an object only configures Kustomize, which leaves it out of what it builds.
pub fn is_own_object(object: &Node) -> bool {
    let local_config = object.at(&[
        "metadata",
        "annotations",
        "config.kubernetes.io/local-config",
    ]);
    object.text_of("apiVersion") == "builtin"
        || local_config.is_some_and(|value| value.unquoted() != "false")
}
