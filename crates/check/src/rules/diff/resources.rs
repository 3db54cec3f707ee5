//! Existing resources against the old and the new CRD.

use super::upgrade::Upgrade;
use crate::finding::{At, Findings, declare_rules};
use crate::project::group_and_version;
use crdvet_base::kube::KubeVersion;
use crdvet_base::wording::code;
use crdvet_kube::admit::{Violation, ViolationKind};
use crdvet_kube::crd::Crd;
use crdvet_yaml::Node;

declare_rules! {
    /// A resource given with `--resources` is accepted by the old CRD, and rejected or pruned by the new one.
    ///
    /// Its `status` is checked too. A resource that the old CRD already rejects is skipped.
    RESOURCE_BREAKS = Error "resource-breaks" in Other("the old and the new schema of `spec`, and the `spec` of a resource"),
    bad "old: {type: integer}\nnew: {type: integer, maximum: 5}\nresource: 7",
    good "old: {type: integer, maximum: 5}\nnew: {type: integer}\nresource: 3";
}

const SHOWN_HARMS: usize = 10;

/// Returns whether the old CRD accepts the resource. `new` is None if the CRD was removed.
pub fn check(
    resource: &Node,
    old: &Crd<'_>,
    new: Option<&Crd<'_>>,
    kube: KubeVersion,
    out: &mut Findings,
) -> bool {
    let (_, version) = group_and_version(resource);
    let Some(before) = old.version(version).filter(|before| before.served) else {
        return false;
    };
    let now =
        new.and_then(|new| Some(new.definition(new.version(version).filter(|now| now.served)?)));
    let upgrade = Upgrade {
        old: old.definition(before),
        new: now.unwrap_or(old.definition(before)),
        kube,
        compiled: None,
    };
    let admitted = upgrade.before(resource);
    if admitted
        .violations
        .iter()
        .any(|violation| violation.kind != ViolationKind::UnknownField)
    {
        return false;
    }
    let text = |key| {
        resource
            .at(&["metadata", key])
            .map(Node::text)
            .filter(|text| !text.is_empty())
    };
    let name: Vec<_> = [text("namespace"), text("name").or(text("generateName"))]
        .into_iter()
        .flatten()
        .collect();
    let subject = format!("{} {}", old.kind, code(name.join("/")));
    let whole = match new {
        None => Some(("kind", "its CRD was removed".to_owned())),
        Some(new) if new.kind != old.kind => {
            Some(("kind", format!("its kind is now {}", code(new.kind))))
        }
        Some(new) if new.scope != old.scope => {
            Some(("kind", format!("its scope is now {}", code(new.scope))))
        }
        Some(_) => now.is_none().then(|| {
            (
                "apiVersion",
                format!("{} is no longer served", code(version)),
            )
        }),
    };
    let finding = if let Some((key, why)) = whole {
        out.add(
            &RESOURCE_BREAKS,
            At::field(resource, key),
            format!("{subject} will be rejected: {why}"),
        )
    } else {
        let mut harms = upgrade.harms(resource, &admitted);
        harms.sort_by_key(|harm| harm.kind == ViolationKind::UnknownField);
        let Some((first, others)) = harms.split_first() else {
            return true;
        };
        let finding = out.add(
            &RESOURCE_BREAKS,
            At::violation(resource, first),
            format!("{subject} {}", fate(first)),
        );
        finding.related.extend(
            first
                .keyword
                .map(|keyword| (At::Node(keyword), "in the new schema".to_owned())),
        );
        finding.notes.extend(
            others
                .iter()
                .take(SHOWN_HARMS)
                .map(|harm| format!("it also {}", fate(harm))),
        );
        finding.notes.extend(
            others
                .get(SHOWN_HARMS..)
                .filter(|rest| !rest.is_empty())
                .map(|rest| format!("and {} more", rest.len())),
        );
        finding
    };
    finding
        .help("migrate the resource before the upgrade, or revert the change")
        .extra("crd", old.name.into());
    true
}

fn fate(harm: &Violation) -> String {
    match harm.kind {
        ViolationKind::UnknownField => format!("will lose `{}`", harm.path),
        _ => format!("will be rejected: {}", harm.sentence("it")),
    }
}
