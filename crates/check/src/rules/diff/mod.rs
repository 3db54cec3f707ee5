//! Changes between two CRDs that break resources or clients.

mod added;
mod atomic;
mod bounds;
mod cel;
mod change;
mod combinators;
mod fields;
mod identity;
mod lists;
mod pair;
mod preserved;
mod required;
mod resources;
mod shape;
mod stored;
mod strings;
mod succession;
mod types;
mod upgrade;
mod versions;
pub mod witness;

use std::collections::HashSet;

pub use identity::{CRD_REMOVED, report_removed};
pub use preserved::check as check_applied;
pub use resources::check as check_resource;
pub use succession::check as check_succession;

use crate::finding::{Check, Families, Findings};
use crate::rules::Context;
use crdvet_base::wording::{closest, code};
use crdvet_kube::crd::Crd;
use pair::{Pair, VersionChange};
use stored::StoredObjectCheck;
use upgrade::{Compiled, Upgrade};

pub static FAMILIES: Families = &[
    identity::RULES,
    versions::RULES,
    added::RULES,
    preserved::RULES,
    fields::RULES,
    types::RULES,
    bounds::RULES,
    strings::RULES,
    lists::RULES,
    atomic::RULES,
    combinators::RULES,
    cel::RULES,
    resources::RULES,
    succession::RULES,
];

// What the rules' examples show.
const CRD: &str = "fields of the old and of the new CRD";
const VERSION: &str = "fields of an entry of `spec.versions`, old and new";
const SPEC: &str = "the old and the new schema of `spec`";

type PairCheck = fn(&Pair<'_, '_>, &mut Findings);

/// For each place that the old and the new schema both have.
static CHECKS: &[Check<PairCheck>] = &[
    (types::RULES, types::check),
    (fields::RULES, fields::check),
    (bounds::RULES, bounds::check),
    (strings::RULES, strings::check),
    (lists::RULES, lists::check),
    (atomic::RULES, atomic::check),
    (combinators::RULES, combinators::check),
    (cel::RULES, cel::check),
];

/// `is_converted` says that something outside the new CRD gives it a conversion webhook. In a bundle, it is OLM
/// that replaces the CRD.
pub fn compare<'a>(
    old: &Crd<'a>,
    new: &Crd<'a>,
    is_converted: bool,
    context: Context,
    out: &mut Findings,
) {
    let kube = context.kube;
    let mark = out.mark();
    identity::check(old, new, out);
    if !is_converted {
        versions::check_conversion(old, new, out);
        added::check(old, new, kube, out);
    }
    let (checks, mut seen) = (out.plan(CHECKS), HashSet::new());
    for [before, now] in versions::check(old, new, out) {
        let sides = [old.definition(before), new.definition(now)];
        let [stored, applied] = sides.map(|side| Compiled::new(side, kube));
        let upgrade = Upgrade {
            old: sides[0],
            new: sides[1],
            kube,
            compiled: Some([&stored, &applied]),
        };
        let schemas = [upgrade.old, upgrade.new].map(|side| side.schema.map(|schema| schema.node));
        let is_same = schemas[0] == schemas[1] && upgrade.old.prunes == upgrade.new.prunes;
        // The versions of a v1beta1 CRD may share one schema, and a change to that is one change.
        if is_same || !seen.insert(schemas.map(|schema| schema.map(|node| node.id()))) {
            continue;
        }
        let is_served = before.served && now.served && old.kind == new.kind;
        let mut version_change = VersionChange::new(upgrade, old, before.name, is_served);
        // OLM looks only at the versions that both CRDs serve.
        if is_served {
            version_change.stored_object_check = StoredObjectCheck::of(new, context);
        }
        pair::walk(&version_change, [before.node, now.node], &mut |pair| {
            for check in &checks {
                version_change.builder.refuel();
                check(pair, out);
            }
        });
    }
    for finding in out.since(mark) {
        finding.extra("crd", old.name.into());
    }
}

/// " beside `new`", if one of the added names looks like the removed one.
fn rename_hint(removed: &str, added: &[&str]) -> String {
    closest(removed, added.iter().copied())
        .map(|name| format!(" beside {}", code(name)))
        .unwrap_or_default()
}
