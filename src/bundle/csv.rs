//! The ClusterServiceVersion, read as OLM decodes it.

use super::fields::{at, field, items, strings, text};
use super::{BundleObject, Range};
use crdvet_base::semver::Version;
use crdvet_yaml::Node;

pub const INSTALL_MODES: [&str; 4] = [
    "OwnNamespace",
    "SingleNamespace",
    "MultiNamespace",
    "AllNamespaces",
];

/// It need not be a valid one.
#[derive(Clone, Copy)]
pub struct Csv<'b> {
    pub object: BundleObject<'b>,
    pub root: &'b Node,
}

impl<'b> Csv<'b> {
    pub fn new(object: BundleObject<'b>) -> Self {
        Self {
            object,
            root: object.root,
        }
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
        strings(self.root, "spec.skips")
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
    pub fn described_crds(&self) -> impl Iterator<Item = &'b Node> + use<'b> {
        self.owned_crds()
            .iter()
            .chain(items(self.root, "spec.customresourcedefinitions.required"))
    }

    pub fn owned_api_services(&self) -> &'b [Node] {
        items(self.root, "spec.apiservicedefinitions.owned")
    }

    pub fn webhooks(&self) -> &'b [Node] {
        items(self.root, "spec.webhookdefinitions")
    }

    /// Those that OLM knows.
    pub fn supported_modes(&self) -> Vec<&'static str> {
        let is_on = |mode: &&Node| field(mode, "supported").and_then(Node::as_bool) == Some(true);
        let supported = || items(self.root, "spec.installModes").iter().filter(is_on);
        INSTALL_MODES
            .into_iter()
            .filter(|name| supported().any(|mode| text(mode, "type") == *name))
            .collect()
    }

    pub fn deployments(&self) -> &'b [Node] {
        items(self.root, "spec.install.spec.deployments")
    }

    pub fn containers(&self) -> impl Iterator<Item = &'b Node> + use<'b> {
        self.deployments()
            .iter()
            .flat_map(|deployment| items(deployment, "spec.template.spec.containers"))
    }

    /// The entries of `permissions`, then those of `clusterPermissions`.
    pub fn permissions(&self) -> impl Iterator<Item = &'b Node> + use<'b> {
        let cluster_wide = items(self.root, "spec.install.spec.clusterPermissions");
        items(self.root, "spec.install.spec.permissions")
            .iter()
            .chain(cluster_wide)
    }

    pub fn rbac_rules(&self) -> impl Iterator<Item = &'b Node> + use<'b> {
        self.permissions()
            .flat_map(|permission| items(permission, "rules"))
    }
}
