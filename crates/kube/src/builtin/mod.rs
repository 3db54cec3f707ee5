//! What the API server does with an object of a built-in kind.

mod decode;
mod fault;
mod gates;
mod mistakes;
mod tables;
mod update;
mod values;

use std::collections::{HashMap, HashSet};

pub use fault::Fault;
pub use tables::{BuiltIn, Life, Served, Shape};

use crate::admit::{Violation, ViolationKind};
use crdvet_base::kube::KubeVersion;
use crdvet_base::kube::limits::REQUEST_BYTES;
use crdvet_base::wording::{code, is_one_typo_from};
use crdvet_yaml::{Node, Pointer, Step};
use decode::decode;
use fault::Doubts;
use values::Write;

/// Whether the API group is Kubernetes' own, or a slip for one that no CRD could have. The core group is empty.
pub fn is_group(group: &str) -> bool {
    let is_slip = |known: &str| {
        let stem = known.split('.').next().unwrap_or_default();
        !group.contains('.')
            && (group == "core" || !stem.is_empty() && is_one_typo_from(group, stem))
    };
    matches!(group, "" | "apps")
        || BuiltIn::all().any(|it| it.group() == group || is_slip(it.group()))
}

/// None if no release serves the kind under that `apiVersion`.
pub fn served(api_version: &str, kind: &str) -> Option<Served> {
    BuiltIn::find(api_version, kind)?.served()
}

/// Why the server rejects a create of the object, which names its own `apiVersion` and `kind`.
///
/// Unknown fields are `ViolationKind::UnknownField` and are otherwise ignored, and what does not decode is
/// `ViolationKind::Type`. Whether `kube` serves the kind is for `served` to say: an unknown kind has no violations.
pub fn create(object: &Node, kube: KubeVersion) -> Vec<Violation> {
    review(object, None, kube, false)
        .faults
        .into_iter()
        .map(|fault| fault.violation)
        .collect()
}

/// The fields of `new` that an update of `old` may not change. Paths are from the object's root.
pub fn immutable_changes(old: &Node, new: &Node, kube: KubeVersion) -> Vec<Violation> {
    review(new, Some(old), kube, false).changes
}

/// All that the server has against a write.
#[derive(Default)]
pub struct Review {
    pub faults: Vec<Fault>,
    /// To immutable fields.
    pub changes: Vec<Violation>,
    /// The fields that the release may lack, for all that its neighbours show.
    pub unconfirmed: Vec<(Pointer, Life)>,
}

/// As an update of `old`, or else as a create. If `is_strict`, a misspelt field is not also a missing one.
pub fn review(object: &Node, old: Option<&Node>, kube: KubeVersion, is_strict: bool) -> Review {
    let Some(kind) = BuiltIn::of(object).filter(|kind| kind.shape != Shape::Any) else {
        return Review::default();
    };
    if least_bytes(object) > REQUEST_BYTES {
        let predicate = format!(
            "is larger than the {} MiB that one request may hold",
            REQUEST_BYTES >> 20
        );
        let violation = Violation::new(ViolationKind::TooMany, &Pointer::default(), predicate)
            .help("split it up");
        return Review {
            faults: vec![Fault {
                violation,
                premises: Vec::new(),
            }],
            ..Review::default()
        };
    }
    let decoded = decode(object, kind.shape, kube);
    let mut doubts = Doubts::default();
    for Fault { violation, .. } in &decoded.faults {
        match violation.kind {
            ViolationKind::Limit => {
                return Review {
                    faults: decoded.faults,
                    ..Review::default()
                };
            }
            ViolationKind::Type => doubts.insert(&violation.path),
            // Labels written straight into a selector are why it selects every pod.
            ViolationKind::UnknownField
                if is_strict
                    && violation.suggestion.is_none()
                    && is_in_selector(&violation.path) =>
            {
                doubts.insert(
                    &violation
                        .path
                        .steps()
                        .iter()
                        .rev()
                        .skip(1)
                        .rev()
                        .cloned()
                        .collect(),
                );
            }
            _ => violation
                .meant()
                .filter(|_| is_strict)
                .iter()
                .for_each(|meant| doubts.insert(meant)),
        }
    }
    let old = old
        .filter(|old| least_bytes(old) <= REQUEST_BYTES)
        .map(|old| decode(old, kind.shape, kube));
    let broken = check_values(
        &kind,
        &decoded.object,
        old.as_ref().map(|old| &old.object),
        kube,
    );
    let mut changes = Vec::new();
    if let Some(old) = &old {
        let mut unreadable = Doubts::default();
        let undecoded = old
            .faults
            .iter()
            .filter(|fault| fault.violation.kind == ViolationKind::Type);
        undecoded.for_each(|fault| unreadable.insert(&fault.violation.path));
        changes = update::immutable_changes(&kind, &old.object, &decoded.object, kube);
        changes.retain(|change| !doubts.touch(&change.path) && !unreadable.touch(&change.path));
    }
    let mut broken = doubts.sift(broken);
    blame_gates(&mut broken, &decoded.dropped, kube);
    Review {
        faults: [decoded.faults, broken].concat(),
        changes,
        unconfirmed: decoded.unconfirmed,
    }
}

/// Runs the rules on values, as on an update of `old` or else as on a create. Both objects are decoded.
fn check_values(
    kind: &BuiltIn<'_>,
    object: &Node,
    old: Option<&Node>,
    kube: KubeVersion,
) -> Vec<Fault> {
    let Some(old) = old else {
        return values::check(kind, object, kube, Write::Create);
    };
    let mut faults = if kind.kind == "Service" {
        let service = update::drop_type_dependent_fields(old, object, kube);
        values::check(kind, &service, kube, Write::Update)
    } else {
        values::check(kind, object, kube, Write::Update)
    };
    forgive(
        &mut faults,
        |kube| values::check(kind, old, kube, Write::Update),
        kube,
    );
    faults
}

fn is_in_selector(path: &Pointer) -> bool {
    matches!(path.steps(), [.., holder, _] if *holder == "selector".into())
}

/// A rule that came in a later release spares an object that already broke it.
fn forgive(
    faults: &mut Vec<Fault>,
    faults_of_old: impl Fn(KubeVersion) -> Vec<Fault>,
    kube: KubeVersion,
) {
    if !faults.is_empty() {
        let identity = |fault: &Fault| (fault.place(), fault.violation.predicate.clone());
        let [now, always]: [HashSet<_>; 2] = [kube, KubeVersion::OLDEST]
            .map(|kube| faults_of_old(kube).iter().map(identity).collect());
        faults.retain(|fault| !now.contains(&identity(fault)) || always.contains(&identity(fault)));
    }
}

/// An object may seem to lack a choice only since the server dropped it.
fn blame_gates(faults: &mut [Fault], dropped: &[Pointer], kube: KubeVersion) {
    let by_holder: HashMap<_, _> = dropped
        .iter()
        .filter_map(|path| path.steps().split_last())
        .map(|(key, holder)| (holder, key))
        .collect();
    for Fault { violation, .. } in faults
        .iter_mut()
        .filter(|fault| fault.violation.kind == ViolationKind::Combinator)
    {
        if let Some(Step::Key(key)) = by_holder.get(violation.path.steps()) {
            violation.predicate += &format!(
                " (Kubernetes {kube} drops {} unless its feature gate is on)",
                code(key)
            );
        }
    }
}

/// The object's JSON is no shorter than this.
fn least_bytes(node: &Node) -> usize {
    let keys: usize = node
        .entries()
        .iter()
        .map(|entry| entry.key.len() + r#""":"#.len())
        .sum();
    2 + node.text().len() + keys + node.children().map(least_bytes).sum::<usize>()
}
