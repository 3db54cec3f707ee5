//! Changes between two CRDs that break resources or clients.
//!
//! [`compare`] checks the names and versions, and then walks the old and the new schema of each
//! version side by side. A rule that finds a change looks for a *failing example*: a small resource
//! that the old CRD accepts and the new one does not. Where a change may be harmless, that example
//! is what makes it an error.

mod added;
mod atomic;
mod bounds;
mod cel;
mod change;
mod combinators;
mod constraints;
mod defaults;
mod examples;
mod fields;
mod free_form;
mod identity;
mod lists;
mod pair;
mod presence;
mod preserved;
mod required;
mod resources;
mod schema_side;
mod sizes;
mod stored;
pub mod stored_version;
mod strings;
mod succession;
mod types;
mod upgrade;
mod versions;
mod walk;

use std::collections::HashSet;

pub use identity::{CRD_REMOVED, report_removed};
pub use preserved::check as check_applied;
pub use resources::{RESOURCE_BREAKS, ResourceFate, check as check_resource};
pub use succession::check as check_succession;

use crate::finding::{Check, Families, Findings};
use crate::rules::Context;
use crdvet_kube::crd::Crd;
use crdvet_yaml::Node;
use pair::{SchemaPair, VersionChange};
use stored::StoredObjectCheck;
use upgrade::{CompiledDefinition, Upgrade};
use versions::VersionPair;

pub static FAMILIES: Families = &[
    identity::RULES,
    versions::RULES,
    stored_version::RULES,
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

type PairCheck = fn(&SchemaPair<'_, '_>, &mut Findings);

/// These run on each place that the old and the new schema both have.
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

/// `has_webhook` says whether the new CRD has a conversion webhook once it is installed. In a
/// bundle, it is OLM that replaces the CRD.
pub fn compare<'a>(
    old: &Crd<'a>,
    new: &Crd<'a>,
    has_webhook: bool,
    context: Context,
    out: &mut Findings,
) {
    let mark = out.mark();
    identity::check(old, new, out);
    if !has_webhook {
        versions::check_conversion(old, new, out);
        added::check(old, new, context.kube, out);
    }
    let mut compared_schemas = HashSet::new();
    for versions in versions::check(old, new, out) {
        let old_schema = old.schema(versions.old).map(|schema| schema.node);
        let new_schema = new.schema(versions.new).map(|schema| schema.node);
        let prunes_alike =
            old.definition(versions.old).prunes == new.definition(versions.new).prunes;
        if prunes_alike && old_schema == new_schema {
            continue;
        }
        // The versions of a v1beta1 CRD may share one schema, and a change to that is one change.
        if compared_schemas.insert((old_schema.map(Node::id), new_schema.map(Node::id))) {
            compare_schemas(old, new, versions, context, out);
        }
    }
    for finding in out.since(mark) {
        finding.extra("crd", old.name.into());
    }
}

fn compare_schemas<'a>(
    old: &Crd<'a>,
    new: &Crd<'a>,
    versions: VersionPair<'_, 'a>,
    context: Context,
    out: &mut Findings,
) {
    let mut upgrade = Upgrade::new(
        old.definition(versions.old),
        new.definition(versions.new),
        context.kube,
    );
    let compiled_old = CompiledDefinition::new(upgrade.old, context.kube);
    let compiled_new = CompiledDefinition::new(upgrade.new, context.kube);
    upgrade.compiled_old = Some(&compiled_old);
    upgrade.compiled_new = Some(&compiled_new);

    let is_served = versions.old.served && versions.new.served && old.kind == new.kind;
    let mut change = VersionChange::new(upgrade, old, versions.old.name, is_served);
    // OLM looks only at the versions that both CRDs serve.
    if is_served {
        change.stored_object_check = StoredObjectCheck::of(new, context);
    }
    let checks = out.plan(CHECKS);
    walk::walk(&change, versions.old.node, versions.new.node, &mut |pair| {
        for check in &checks {
            change.builder.reset_budget();
            check(pair, out);
        }
    });
}
