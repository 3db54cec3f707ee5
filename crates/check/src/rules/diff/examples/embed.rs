//! Builds the smallest resource that has a given value at a given place.

use crate::rules::diff::pair::SchemaPair;
use crdvet_base::names::dns_subdomain;
use crdvet_kube::samples::resource_node;
use crdvet_kube::schema::{Role, Type};
use crdvet_yaml::Node;

/// How many strings that a schema for `metadata.name` accepts are tried as a name.
const TRIED_NAMES: usize = 8;

pub fn embed(pair: &SchemaPair<'_, '_>, value: Node) -> Option<Node> {
    let Some(parent) = pair.parent else {
        return Some(with_identity(pair, &value));
    };
    let builder = pair.builder();
    builder.reset_budget();
    let target = parent.target();
    let container = match pair.site.role {
        Role::Property(name) => builder.object_with(target, name, value)?,
        Role::Values => builder.object_with(target, &target.unused_keys().next()?, value)?,
        _ => builder.list(target, Some(value), 0)?,
    };
    embed(parent, container)
}

fn with_identity(root: &SchemaPair<'_, '_>, body: &Node) -> Node {
    let mut metadata = body
        .get("metadata")
        .and_then(Node::as_map)
        .cloned()
        .unwrap_or_default();
    if metadata.get("name").is_none() {
        metadata.insert("name", accepted_name(root));
    }
    resource_node(
        &root.version_change.api_version,
        root.version_change.kind,
        metadata,
        body,
    )
}

/// A CRD may restrict the names of its resources.
fn accepted_name(root: &SchemaPair<'_, '_>) -> Node {
    let builder = root.builder();
    let usual = Node::from("example");
    if let Some(metadata) = root.target().field("metadata")
        && let Some(target) = metadata.field("name")
        && !builder.accepts(target.schema, &usual)
        && let Some(name) = builder
            .scalars(target, Type::String, TRIED_NAMES)
            .find(|name| dns_subdomain(name.text()).is_ok())
    {
        return name;
    }
    usual
}
