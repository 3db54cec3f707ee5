//! Checks the fields that the scale subresource reads.
//!
//! This mirrors `customResourceValidator.ValidateScaleSpec` in apiextensions-apiserver, and the
//! same check of the two fields in `status`.

use super::{Violation, ViolationKind};
use crdvet_yaml::{Node, Pointer, Step};

/// The value that the scale subresource needs in one field.
struct ScaleField {
    /// The key in the CRD's `subresources.scale` that gives the field's path.
    path_key: &'static str,
    is_in_status: bool,
    is_valid: fn(&Node) -> bool,
    /// What a message calls a valid value.
    expected: &'static str,
}

const REPLICA_COUNT: &str = "an integer from 0 to 2147483647";

const SCALE_FIELDS: [ScaleField; 3] = [
    ScaleField {
        path_key: "specReplicasPath",
        is_in_status: false,
        is_valid: is_replica_count,
        expected: REPLICA_COUNT,
    },
    ScaleField {
        path_key: "statusReplicasPath",
        is_in_status: true,
        is_valid: is_replica_count,
        expected: REPLICA_COUNT,
    },
    ScaleField {
        path_key: "labelSelectorPath",
        is_in_status: true,
        is_valid: is_string,
        expected: "a string",
    },
];

fn is_replica_count(value: &Node) -> bool {
    value
        .as_i64()
        .is_some_and(|count| (0..=i64::from(i32::MAX)).contains(&count))
}

fn is_string(value: &Node) -> bool {
    value.as_str().is_some()
}

/// Checks the fields that `scale`, the CRD's `subresources.scale`, names. A field that is not set
/// is valid.
pub(super) fn check_scale(resource: &Node, scale: &Node, is_status_write: bool) -> Vec<Violation> {
    let mut violations = Vec::new();
    for field in &SCALE_FIELDS {
        if is_status_write && !field.is_in_status {
            continue;
        }
        let Some(dotted_path) = scale.text_of(field.path_key).strip_prefix('.') else {
            continue;
        };
        let path: Pointer = dotted_path.split('.').map(Step::from).collect();
        let (value, missing_steps) = resource.descend(&path);
        if !missing_steps.is_empty() || (field.is_valid)(value) {
            continue;
        }
        let predicate = format!(
            "is {}, but the scale subresource needs {}",
            value.describe(),
            field.expected
        );
        violations.push(Violation {
            keyword: scale.get(field.path_key).map(Node::id),
            ..Violation::new(ViolationKind::Scale, &path, predicate)
        });
    }
    violations
}
