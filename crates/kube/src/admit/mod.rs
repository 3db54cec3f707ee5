//! What the API server does to a custom resource that is written: prune it, default it, validate it
//! against the schema, and run the CEL rules.
//!
//! [`Endpoint::write`] takes all of these steps in the server's order, and returns the
//! [`Violation`]s that it finds. The single steps are public too, because the server also applies
//! them to each `default` in a CRD.

pub mod cel;
mod defaults;
mod lists;
pub mod metadata;
mod pairs;
mod prune;
mod resource;
mod scale;
mod unknowns;
mod validate;
mod violation;

pub use defaults::apply_defaults;
pub use lists::check_lists;
pub use prune::prune;
pub use resource::{Admitted, Definition, Endpoint, RulesNotRun, Write, create};
pub use unknowns::Unknowns;
pub use validate::{Purpose, to_go_int, validate};
pub use violation::{FailedRule, Violation, ViolationKind};

use crate::schema::Schema;
use crdvet_yaml::{Node, Pointer};
use violation::Violations;

/// Calls `visit` on a value and on each part of it that has a schema, parents first.
///
/// `path` is the path of `value`. It is the same again when the walk returns.
pub fn walk<'s, 'a>(
    value: &Node,
    schema: &'s Schema<'a>,
    path: &mut Pointer,
    visit: &mut impl FnMut(&Node, &'s Schema<'a>, &Pointer),
) {
    visit(value, schema, path);
    for entry in value.entries() {
        if let Some(field_schema) = schema.child(&entry.key) {
            path.push(&*entry.key);
            walk(&entry.value, field_schema, path, visit);
            path.pop();
        }
    }
    if let Some(item_schema) = &schema.items {
        for (index, item) in value.items().iter().enumerate() {
            path.push(index);
            walk(item, item_schema, path, visit);
            path.pop();
        }
    }
}
