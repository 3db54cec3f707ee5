//! Existing resources against the old and the new CRD.

use super::upgrade::Upgrade;
use crate::finding::{At, Findings, declare_rules};
use crate::project::group_and_version;
use crdvet_base::kube::KubeVersion;
use crdvet_base::wording::code;
use crdvet_kube::admit::{Definition, Violation, ViolationKind};
use crdvet_kube::crd::Crd;
use crdvet_yaml::{ABSENT, Node};

declare_rules! {
    /// A resource given with `--resources` is accepted by the old CRD, and rejected or pruned by the new one.
    ///
    /// Its `status` is checked too. A resource that the old CRD already rejects is skipped.
    RESOURCE_BREAKS = Error "resource-breaks" in Other("the old and the new schema of `spec`, and the `spec` of a resource"),
    bad "old: {type: integer}\nnew: {type: integer, maximum: 5}\nresource: 7",
    good "old: {type: integer, maximum: 5}\nnew: {type: integer}\nresource: 3";
}

/// How many harms are listed after the first.
const FURTHER_HARMS: usize = 10;

/// What an upgrade does to a resource. Over a range of versions, the last of these that holds counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ResourceFate {
    Survives,
    RejectedBefore,
    Breaks,
}

/// `new` is `None` if the CRD was removed.
pub fn check(
    resource: &Node,
    old: &Crd<'_>,
    new: Option<&Crd<'_>>,
    kube: KubeVersion,
    out: &mut Findings,
) -> ResourceFate {
    let (_, version) = group_and_version(resource);
    let Some(old_definition) = served_definition(old, version) else {
        return ResourceFate::RejectedBefore;
    };
    let before = Upgrade::new(old_definition, old_definition, kube).admit_to_old(resource);
    if before
        .violations
        .iter()
        .any(|violation| violation.kind != ViolationKind::UnknownField)
    {
        return ResourceFate::RejectedBefore;
    }

    let subject = format!("{} {}", old.kind, code(name_of(resource)));
    let finding = match successor(old, new, version) {
        Err(Gone { key, reason }) => out.add(
            &RESOURCE_BREAKS,
            At::field(resource, key),
            format!("{subject} will be rejected: {reason}"),
        ),
        Ok(new_definition) => {
            let mut harms =
                Upgrade::new(old_definition, new_definition, kube).harms(resource, &before);
            // A rejection matters more than a lost field, so it comes first.
            harms.sort_by_key(|harm| harm.kind == ViolationKind::UnknownField);
            let Some((first, others)) = harms.split_first() else {
                return ResourceFate::Survives;
            };
            let finding = out.add(
                &RESOURCE_BREAKS,
                At::violation(resource, first),
                format!("{subject} {}", describe(first)),
            );
            if let Some(keyword) = first.keyword {
                finding.related(At::Node(keyword), "in the new schema");
            }
            for harm in others.iter().take(FURTHER_HARMS) {
                finding.note(format!("it also {}", describe(harm)));
            }
            if others.len() > FURTHER_HARMS {
                finding.note(format!("and {} more", others.len() - FURTHER_HARMS));
            }
            finding
        }
    };
    finding
        .help("migrate the resource before the upgrade, or revert the change")
        .extra("crd", old.name.into());
    ResourceFate::Breaks
}

/// Why a resource has nowhere to go in the new CRD.
struct Gone {
    /// The resource's field at which that is shown.
    key: &'static str,
    reason: String,
}

/// Returns what takes the place of the old CRD's version.
fn successor<'s, 'a>(
    old: &Crd<'_>,
    new: Option<&'s Crd<'a>>,
    version: &str,
) -> Result<Definition<'s, 'a>, Gone> {
    let Some(new) = new else {
        return Err(Gone {
            key: "kind",
            reason: "its CRD was removed".to_owned(),
        });
    };
    if new.kind != old.kind {
        return Err(Gone {
            key: "kind",
            reason: format!("its kind is now {}", code(new.kind)),
        });
    }
    if new.scope != old.scope {
        return Err(Gone {
            key: "kind",
            reason: format!("its scope is now {}", code(new.scope)),
        });
    }
    served_definition(new, version).ok_or_else(|| Gone {
        key: "apiVersion",
        reason: format!("{} is no longer served", code(version)),
    })
}

fn served_definition<'s, 'a>(crd: &'s Crd<'a>, version: &str) -> Option<Definition<'s, 'a>> {
    let version = crd.version(version).filter(|version| version.served)?;
    Some(crd.definition(version))
}

/// Returns `namespace/name`, or as much of that as the resource has.
fn name_of(resource: &Node) -> String {
    let metadata = resource.get("metadata").unwrap_or(&ABSENT);
    let mut name = metadata.text_of("name");
    if name.is_empty() {
        name = metadata.text_of("generateName");
    }
    let mut parts = vec![metadata.text_of("namespace"), name];
    parts.retain(|part| !part.is_empty());
    parts.join("/")
}

fn describe(harm: &Violation) -> String {
    match harm.kind {
        ViolationKind::UnknownField => format!("will lose `{}`", harm.path),
        _ => format!("will be rejected: {}", harm.sentence("it")),
    }
}
