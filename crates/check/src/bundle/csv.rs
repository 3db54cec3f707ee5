//! The ClusterServiceVersion (CSV), read as OLM decodes it.

use super::fields::{at, is_true, items, strings, text};
use super::{BundleObject, Range};
use crdvet_base::semver::Version;
use crdvet_yaml::Node;

/// The install modes that OLM knows.
pub const INSTALL_MODES: [&str; 4] = [
    "OwnNamespace",
    "SingleNamespace",
    "MultiNamespace",
    "AllNamespaces",
];

/// A view of a CSV, which need not be valid. A string or a list that is missing or has the wrong
/// type reads as empty.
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

    /// Returns `spec.version`, or `None` if it is missing or OLM cannot parse it.
    pub fn version(&self) -> Option<Version> {
        Version::parse_tolerant(text(self.root, "spec.version").trim()).ok()
    }

    /// Returns the name of the CSV that this one replaces, which is empty if there is none.
    pub fn replaces(&self) -> &'b str {
        text(self.root, "spec.replaces")
    }

    /// The names of the CSVs that this one skips.
    pub fn skips(&self) -> impl Iterator<Item = &'b str> {
        strings(self.root, "spec.skips")
    }

    /// Returns the range in `olm.skipRange`, or `None` if it is missing or OLM cannot parse it.
    pub fn skip_range(&self) -> Option<Range> {
        Range::parse(self.annotation("olm.skipRange")?.text()).ok()
    }

    /// Returns the value of an annotation. Unlike a field's name, its key must match in letter
    /// case.
    pub fn annotation(&self, key: &str) -> Option<&'b Node> {
        at(self.root, "metadata.annotations")?.field(key)
    }

    /// Returns the value of an annotation if it is a string that is not empty.
    pub fn non_empty_annotation(&self, key: &str) -> Option<&'b Node> {
        self.annotation(key)
            .filter(|value| !value.text().is_empty())
    }

    pub fn owned_crds(&self) -> &'b [Node] {
        items(self.root, "spec.customresourcedefinitions.owned")
    }

    pub fn required_crds(&self) -> &'b [Node] {
        items(self.root, "spec.customresourcedefinitions.required")
    }

    /// The entries of the owned CRDs, then those of the required ones.
    pub fn described_crds(&self) -> impl Iterator<Item = &'b Node> + use<'b> {
        self.owned_crds().iter().chain(self.required_crds())
    }

    pub fn owned_api_services(&self) -> &'b [Node] {
        items(self.root, "spec.apiservicedefinitions.owned")
    }

    pub fn required_api_services(&self) -> &'b [Node] {
        items(self.root, "spec.apiservicedefinitions.required")
    }

    pub fn webhooks(&self) -> &'b [Node] {
        items(self.root, "spec.webhookdefinitions")
    }

    /// The entries of `installModes`, whether or not they are supported.
    pub fn install_modes(&self) -> &'b [Node] {
        items(self.root, "spec.installModes")
    }

    /// Returns the names of the supported install modes, without those that OLM does not know.
    pub fn supported_modes(&self) -> Vec<&'static str> {
        INSTALL_MODES
            .into_iter()
            .filter(|name| self.supports(name))
            .collect()
    }

    fn supports(&self, mode: &str) -> bool {
        self.install_modes()
            .iter()
            .any(|entry| supports_mode(entry) && text(entry, "type") == mode)
    }

    pub fn deployments(&self) -> &'b [Node] {
        items(self.root, "spec.install.spec.deployments")
    }

    /// The containers of all deployments, without their init containers.
    pub fn containers(&self) -> impl Iterator<Item = &'b Node> + use<'b> {
        self.deployments()
            .iter()
            .flat_map(|deployment| items(deployment, "spec.template.spec.containers"))
    }

    /// The RBAC rules under `permissions`, then those under `clusterPermissions`.
    pub fn rbac_rules(&self) -> impl Iterator<Item = &'b Node> + use<'b> {
        let namespaced = items(self.root, "spec.install.spec.permissions");
        let cluster_wide = items(self.root, "spec.install.spec.clusterPermissions");
        namespaced
            .iter()
            .chain(cluster_wide)
            .flat_map(|permission| items(permission, "rules"))
    }
}

/// Whether an entry of `installModes` has `supported: true`.
pub fn supports_mode(entry: &Node) -> bool {
    is_true(entry, "supported")
}

/// Returns `widget` for a CSV that is named `widget.v1.2.0`.
pub fn operator_in_name(csv_name: &str) -> &str {
    csv_name.split('.').next().unwrap_or_default()
}

/// Returns `1.2.0` for a CSV that is named `widget.v1.2.0`, and nothing for a name with no dot.
pub fn version_in_name(csv_name: &str) -> &str {
    let (_, version) = csv_name.split_once('.').unwrap_or_default();
    version.trim_start_matches('v')
}
