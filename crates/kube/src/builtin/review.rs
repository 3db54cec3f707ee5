//! Takes one create or update through the server's steps, and reports each mistake once.

use std::collections::{HashMap, HashSet};

use super::decode::server::{Decoded, decode};
use super::fault::{BrokenPaths, ObjectFault};
use super::tables::{BuiltIn, Shape};
use super::update;
use super::values::{self, Checked, Operation, WarningKind, Warnings};
use crate::admit::{Violation, ViolationKind};
use crdvet_base::kube::KubeVersion;
use crdvet_base::kube::limits::REQUEST_BYTES;
use crdvet_base::wording::code;
use crdvet_yaml::{Node, Pointer, Step};

/// All that the server has against a create or an update.
#[derive(Default)]
pub struct Review {
    pub faults: Vec<ObjectFault>,
    pub immutable_changes: Vec<Violation>,
    pub warnings: Warnings,
}

impl Review {
    fn refused(faults: Vec<ObjectFault>) -> Self {
        Self {
            faults,
            ..Self::default()
        }
    }
}

/// Checks the object as an update of `old`, or as a create if there is no old object.
///
/// `is_strict` says that the caller treats an unknown field as an error. A misspelt field is then
/// not reported a second time as missing.
pub fn review(object: &Node, old: Option<&Node>, kube: KubeVersion, is_strict: bool) -> Review {
    let Some(kind) = BuiltIn::of(object) else {
        return Review::default();
    };
    // The tables have no fields for a CRD, which has its own checks.
    if kind.shape == Shape::Any {
        return Review::default();
    }
    if least_json_bytes(object) > REQUEST_BYTES {
        return Review::refused(vec![request_too_large().into()]);
    }

    let new = decode(object, kind.shape, kube);
    if new
        .faults
        .iter()
        .any(|fault| fault.violation.kind == ViolationKind::Limit)
    {
        return Review::refused(new.faults);
    }
    let mut broken = undecodable_paths(&new);
    if is_strict {
        add_misspelt_paths(&new, &mut broken);
    }

    let checked;
    let mut immutable_changes = Vec::new();
    if let Some(old) = old
        && least_json_bytes(old) <= REQUEST_BYTES
    {
        let old = decode(old, kind.shape, kube);
        checked = check_updated_values(&kind, &old.object, &new.object, kube);
        immutable_changes = update::immutable_changes(&kind, &old.object, &new.object, kube);
        let broken_in_old = undecodable_paths(&old);
        immutable_changes.retain(|change| {
            !broken.overlaps(&change.path) && !broken_in_old.overlaps(&change.path)
        });
    } else {
        checked = values::check(&kind, &new.object, kube, Operation::Create);
    }
    let Checked {
        faults: mut value_faults,
        mut warnings,
    } = checked;
    broken.remove_consequences(&mut value_faults);
    mention_gated_fields(&mut value_faults, &new.gated, kube);

    for path in &new.gated {
        warnings.add(WarningKind::Ignored, gated_field(path));
    }
    let mut faults = new.faults;
    faults.extend(value_faults);
    // A value that is rejected needs no warning, and neither does the zero value in its place.
    warnings.remove_at(&faults);
    Review {
        faults,
        immutable_changes,
        warnings,
    }
}

/// Returns a lower bound on the length of the node's JSON.
fn least_json_bytes(node: &Node) -> usize {
    let key_bytes: usize = node
        .entries()
        .iter()
        .map(|entry| entry.key.len() + r#""":"#.len())
        .sum();
    let child_bytes: usize = node.children().map(least_json_bytes).sum();
    2 + node.text().len() + key_bytes + child_bytes
}

fn request_too_large() -> Violation {
    let mebibytes = REQUEST_BYTES >> 20;
    let predicate = format!("is larger than the {mebibytes} MiB that one request may hold");
    Violation::new(ViolationKind::TooMany, &Pointer::default(), predicate).help("split it up")
}

fn undecodable_paths(decoded: &Decoded) -> BrokenPaths {
    let mut paths = BrokenPaths::default();
    for fault in &decoded.faults {
        if fault.violation.kind == ViolationKind::Type {
            paths.insert(&fault.violation.path);
        }
    }
    paths
}

/// Adds the fields that are missing or empty only because of an unknown key.
fn add_misspelt_paths(decoded: &Decoded, broken: &mut BrokenPaths) {
    for ObjectFault { violation, .. } in &decoded.faults {
        if violation.kind != ViolationKind::UnknownField {
            continue;
        }
        if let Some(meant) = violation.meant() {
            broken.insert(&meant);
            continue;
        }
        // Labels that are written straight into a selector are why it selects every pod.
        let mut holder = violation.path.clone();
        holder.pop();
        if holder.steps().last() == Some(&"selector".into()) {
            broken.insert(&holder);
        }
    }
}

/// Validates the values of `new` as an update of `old`. Both objects are decoded.
fn check_updated_values(kind: &BuiltIn<'_>, old: &Node, new: &Node, kube: KubeVersion) -> Checked {
    let mut checked = if kind.kind == "Service" {
        let service = update::drop_type_dependent_fields(old, new, kube);
        values::check(kind, &service, kube, Operation::Update)
    } else {
        values::check(kind, new, kube, Operation::Update)
    };
    if checked.faults.is_empty() {
        return checked;
    }

    // A rule that came in a later release spares an object that already broke it.
    let old_faults = fault_identities(kind, old, kube);
    let always_rejected = fault_identities(kind, old, KubeVersion::OLDEST);
    checked.faults.retain(|fault| {
        let identity = FaultIdentity::of(fault);
        let is_spared = old_faults.contains(&identity) && !always_rejected.contains(&identity);
        !is_spared
    });
    checked
}

/// What makes a fault of the old object the same as one of the new object.
#[derive(PartialEq, Eq, Hash)]
struct FaultIdentity {
    path: Pointer,
    predicate: String,
}

impl FaultIdentity {
    fn of(fault: &ObjectFault) -> Self {
        Self {
            path: fault.field_path(),
            predicate: fault.violation.predicate.clone(),
        }
    }
}

fn fault_identities(
    kind: &BuiltIn<'_>,
    object: &Node,
    kube: KubeVersion,
) -> HashSet<FaultIdentity> {
    let faults = values::check(kind, object, kube, Operation::Update).faults;
    faults.iter().map(FaultIdentity::of).collect()
}

fn gated_field(path: &Pointer) -> Violation {
    let predicate = "is dropped by the server, since its feature gate is off by default";
    Violation::new(ViolationKind::UnknownField, path, predicate)
        .help("remove it, or pass the `--kube-version` of your clusters if they are newer")
}

/// Explains each "has none of …" whose object does set a field, but one that the server drops.
fn mention_gated_fields(faults: &mut [ObjectFault], gated: &[Pointer], kube: KubeVersion) {
    let mut gated_key_by_holder = HashMap::new();
    for path in gated {
        if let [holder @ .., Step::Key(key)] = path.steps() {
            gated_key_by_holder.insert(holder, key);
        }
    }
    for ObjectFault { violation, .. } in faults {
        if violation.kind == ViolationKind::Combinator
            && let Some(key) = gated_key_by_holder.get(violation.path.steps())
        {
            violation.predicate += &format!(
                " (Kubernetes {kube} drops {} unless its feature gate is on)",
                code(key)
            );
        }
    }
}
