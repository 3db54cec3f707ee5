//! The rules about `x-kubernetes-validations`.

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
    let [entries, expressions, costs] =
        [entry::RULES, compile::RULES, budget::RULES].map(|rules| out.wants(rules));
    if !(entries || expressions || costs) {
        return;
    }
    let mut sites = Sites::find(schema, true, context.kube);
    for site in sites.list.iter().filter(|_| entries) {
        site.rules
            .iter()
            .for_each(|rule| entry::check(rule, site, out));
    }
    // What a rule makes of a broken schema would only repeat that mistake.
    sites.retain(|site| !out.doubts_within(site.schema.node) && !is_malformed(site.schema));
    sites
        .list
        .iter()
        .filter(|_| expressions)
        .for_each(|site| compile::check(site, out));
    if costs {
        budget::check(&sites, schema, out);
    }
}

fn is_malformed(schema: &Schema<'_>) -> bool {
    let is_at_fault = match schema.ty {
        Type::Unset => !schema.int_or_string && !schema.preserve_unknown_fields,
        Type::Array => schema.items.is_none(),
        ty => ty == Type::Invalid,
    };
    let parts = schema.properties.iter().map(|(_, property)| property);
    is_at_fault
        || parts
            .chain(schema.items.as_deref())
            .chain(schema.values())
            .any(is_malformed)
}

/// For messages: the path in backticks, or "the root".
fn name(path: &str) -> String {
    if path.is_empty() {
        "the root".into()
    } else {
        format!("`{path}`")
    }
}
