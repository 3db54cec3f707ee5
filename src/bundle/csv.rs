//! The ClusterServiceVersion, read as OLM decodes it.

use super::{Object, Range};
use crate::document::Node;
use crate::semver::Version;

/// The value under a key in any letter case, as Go's decoder matches fields, unless it is null.
pub fn field<'a>(object: &'a Node, key: &str) -> Option<&'a Node> {
    let in_any_case = || object.entries().iter().find(|entry| entry.key.eq_ignore_ascii_case(key));
    object.get(key).or_else(|| in_any_case().map(|entry| &entry.value)).filter(|value| !value.is_null())
}

/// The value under a chain of such keys, joined by dots.
pub fn at<'a>(object: &'a Node, path: &str) -> Option<&'a Node> {
    path.split('.').try_fold(object, field)
}

/// Empty if there is no string there.
pub fn text<'a>(object: &'a Node, path: &str) -> &'a str {
    at(object, path).map_or("", Node::text)
}

/// Empty if there is no list there.
pub fn items<'a>(object: &'a Node, path: &str) -> &'a [Node] {
    at(object, path).map_or(&[], Node::items)
}

/// It need not be a valid one.
#[derive(Clone, Copy)]
pub struct Csv<'b> {
    pub object: Object<'b>,
    pub root: &'b Node,
}

impl<'b> Csv<'b> {
    pub fn new(object: Object<'b>) -> Self {
        Self { object, root: object.root }
    }

    pub fn name(&self) -> &'b str {
        text(self.root, "metadata.name")
    }

    /// None if it is missing or OLM cannot read it.
    pub fn version(&self) -> Option<Version> {
        Version::parse_tolerant(text(self.root, "spec.version").trim()).ok()
    }

    /// Empty if it replaces nothing.
    pub fn replaces(&self) -> &'b str {
        text(self.root, "spec.replaces")
    }

    pub fn skips(&self) -> impl Iterator<Item = &'b str> {
        items(self.root, "spec.skips").iter().map(Node::text)
    }

    /// None if it is missing or OLM cannot read it.
    pub fn skip_range(&self) -> Option<Range> {
        Range::parse(self.annotation("olm.skipRange")?.text()).ok()
    }

    /// Unlike a field, an annotation's key must match exactly.
    pub fn annotation(&self, key: &str) -> Option<&'b Node> {
        at(self.root, "metadata.annotations")?.field(key)
    }

    pub fn owned_crds(&self) -> &'b [Node] {
        items(self.root, "spec.customresourcedefinitions.owned")
    }

    /// The owned CRDs' entries, then the required ones'.
    pub fn described_crds(&self) -> impl Iterator<Item = &'b Node> {
        self.owned_crds().iter().chain(items(self.root, "spec.customresourcedefinitions.required"))
    }

    pub fn deployments(&self) -> &'b [Node] {
        items(self.root, "spec.install.spec.deployments")
    }

    pub fn containers(&self) -> impl Iterator<Item = &'b Node> {
        self.deployments().iter().flat_map(|deployment| items(deployment, "spec.template.spec.containers"))
    }

    /// The entries of `permissions`, then those of `clusterPermissions`.
    pub fn permissions(&self) -> impl Iterator<Item = &'b Node> {
        let cluster_wide = items(self.root, "spec.install.spec.clusterPermissions");
        items(self.root, "spec.install.spec.permissions").iter().chain(cluster_wide)
    }

    pub fn rbac_rules(&self) -> impl Iterator<Item = &'b Node> {
        self.permissions().flat_map(|permission| items(permission, "rules"))
    }
}
