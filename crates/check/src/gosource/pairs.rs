//! Walks a kind's Go types and its schema side by side.

use std::collections::HashSet;

use super::declaration::DeclarationId;
use super::value::{BaseType, GoValue};
use crdvet_kube::schema::Schema;

/// A node of the schema, with the Go that it is made from.
pub struct Pair<'p, 'r> {
    pub go: &'p GoValue<'r>,
    pub schema: &'p Schema<'p>,
    /// The path, as in `spec.rules[*].name`. It is empty at the root.
    pub path: &'p str,
    pub parent: Option<&'p Pair<'p, 'r>>,
}

impl Pair<'_, '_> {
    pub fn path_of(&self, key: &str) -> String {
        if self.path.is_empty() {
            key.to_owned()
        } else {
            format!("{}.{key}", self.path)
        }
    }
}

/// Visits each node that the user's own Go and the schema both have, parents first. `visit` returns
/// whether to go on below the node.
pub fn walk_pairs<'r>(
    root: &GoValue<'r>,
    schema: &Schema<'_>,
    visit: &mut dyn FnMut(&Pair<'_, 'r>) -> bool,
) {
    let pair = Pair {
        go: root,
        schema,
        path: "",
        parent: None,
    };
    walk(&pair, &mut HashSet::new(), visit);
}

/// `above` has the types that hold this node.
fn walk<'r>(
    pair: &Pair<'_, 'r>,
    above: &mut HashSet<DeclarationId>,
    visit: &mut dyn FnMut(&Pair<'_, 'r>) -> bool,
) {
    let Pair { go, schema, .. } = *pair;
    // controller-gen cuts the schema of a type that holds itself. A struct that is inlined on two
    // levels is no such type.
    let own_type = go
        .layers
        .iter()
        .find(|layer| !layer.is_of_list && layer.declaration.as_field().is_none());
    let own_type = own_type.map(|layer| layer.declaration.id());
    if own_type.is_some_and(|id| above.contains(&id)) || !visit(pair) {
        return;
    }

    let mut children = Vec::new();
    for (key, property) in &schema.properties {
        // controller-gen writes the root's `metadata` itself.
        if go.has_field(key) && (pair.parent.is_some() || *key != "metadata") {
            children.push((go.property(key), property, pair.path_of(key)));
        }
    }
    if let (Some(BaseType::List), Some(items)) = (go.base, &schema.items) {
        children.push((go.items(), items, format!("{}[*]", pair.path)));
    }
    if let (Some(BaseType::Map), Some(values)) = (go.base, schema.values()) {
        children.push((go.values(), values, pair.path_of("*")));
    }
    above.extend(own_type);
    for (go, schema, path) in children {
        if let Some(go) = &go {
            let child = Pair {
                go,
                schema,
                path: &path,
                parent: Some(pair),
            };
            walk(&child, above, visit);
        }
    }
    if let Some(id) = own_type {
        above.remove(&id);
    }
}
