//! The rules about `x-kubernetes-validations`.

mod bound_edits;
mod budget;
mod charges;
mod compile;
mod entry;
mod proposal;

pub use charges::{Limits, RULE_BUDGET, SCHEMA_BUDGET, charges};
pub use compile::report_errors;

use super::Context;
use crate::finding::{Families, Findings};
use crdvet_kube::admit::cel::Sites;

use crdvet_kube::schema::{Schema, Type};

pub static FAMILIES: Families = &[compile::RULES, entry::RULES, budget::RULES];

pub fn check(schema: &Schema<'_>, context: Context, out: &mut Findings) {
    if !FAMILIES.iter().any(|rules| out.wants(rules)) {
        return;
    }
    let mut sites = Sites::find(schema, true, context.kube);
    if out.wants(entry::RULES) {
        for site in &sites.list {
            for rule in &site.rules {
                entry::check(rule, site, out);
            }
        }
    }
    // A rule on a broken schema would only get a second finding for that mistake.
    sites.retain(|site| !out.doubts_within(site.schema.node) && !is_malformed(site.schema));
    if out.wants(compile::RULES) {
        for site in &sites.list {
            compile::check(site, out);
        }
    }
    if out.wants(budget::RULES) {
        budget::check(&sites, schema, out);
    }
}

/// Whether the schema, or one below it, lacks what the server needs to give it a type.
fn is_malformed(schema: &Schema<'_>) -> bool {
    let is_itself_malformed = match schema.ty {
        Type::Unset => !schema.int_or_string && !schema.preserve_unknown_fields,
        Type::Array => schema.items.is_none(),
        Type::Invalid => true,
        _ => false,
    };
    is_itself_malformed
        || schema
            .properties
            .iter()
            .any(|(_, property)| is_malformed(property))
        || schema.items.as_deref().is_some_and(is_malformed)
        || schema.values().is_some_and(is_malformed)
}

/// Names a field in a message: its path in backticks, or "the root".
fn name(path: &str) -> String {
    if path.is_empty() {
        "the root".into()
    } else {
        format!("`{path}`")
    }
}
