//! Which releases serve each `apiVersion` and kind.

use std::sync::LazyLock;

use super::life::parse_release;
use super::{Life, Shape};
use crdvet_base::kube::KubeVersion;
use crdvet_yaml::Node;

/// A row has the `apiVersion`, the kind, its Go type, its scope, the first and last release that
/// can serve it, `default` or `flag` for what turns it on, and the releases that deprecate and
/// remove it.
static TABLE: &str = include_str!("kinds.txt");

/// Sorted by `apiVersion`, and then by kind.
static KINDS: LazyLock<Vec<BuiltIn<'static>>> =
    LazyLock::new(|| TABLE.lines().filter_map(parse_row).collect());

/// A built-in kind under one `apiVersion`.
#[derive(Clone, Copy, Debug)]
pub struct BuiltIn<'a> {
    pub api_version: &'a str,
    pub kind: &'a str,
    pub shape: Shape,
    pub is_namespaced: bool,
    /// The releases that can serve the kind.
    pub offered: Life,
    /// Whether they do so with their default flags.
    pub is_on_by_default: bool,
    pub deprecation: Option<Deprecation>,
}

/// The schedule on which Kubernetes retires an alpha or beta API.
#[derive(Clone, Copy, Debug)]
pub struct Deprecation {
    pub since: KubeVersion,
    /// The first release without the API, which may still be to come.
    pub removal: KubeVersion,
}

impl Deprecation {
    fn parse(since: &str, removal: &str) -> Option<Self> {
        Some(Self {
            since: parse_release(since)?,
            removal: parse_release(removal)?,
        })
    }
}

fn parse_row(row: &'static str) -> Option<BuiltIn<'static>> {
    let mut columns = row.split(' ');
    Some(BuiltIn {
        api_version: columns.next()?,
        kind: columns.next()?,
        shape: Shape::named(columns.next()?),
        is_namespaced: columns.next()? == "namespace",
        offered: Life::parse(&mut columns)?,
        is_on_by_default: columns.next()? == "default",
        deprecation: Deprecation::parse(columns.next()?, columns.next()?),
    })
}

impl<'a> BuiltIn<'a> {
    pub fn find(api_version: &'a str, kind: &'a str) -> Option<Self> {
        let position = KINDS
            .binary_search_by(|known| (known.api_version, known.kind).cmp(&(api_version, kind)))
            .ok()?;
        KINDS.get(position).copied()
    }

    /// Finds the kind that the object's `apiVersion` and `kind` name.
    pub fn of(object: &'a Node) -> Option<Self> {
        Self::find(object.text_of("apiVersion"), object.text_of("kind"))
    }

    pub fn all() -> impl Iterator<Item = BuiltIn<'static>> {
        KINDS.iter().copied()
    }

    /// Returns the API group, which is empty for the core group.
    pub fn group(&self) -> &'a str {
        self.api_version
            .split_once('/')
            .map_or("", |(group, _)| group)
    }

    /// Returns the name by which URLs and RBAC rules know the kind.
    pub fn resource(&self) -> String {
        let singular = self.kind.to_ascii_lowercase();
        if singular.ends_with("ss") {
            format!("{singular}es")
        } else if singular.ends_with('s') {
            singular
        } else if let Some(stem) = singular.strip_suffix('y') {
            format!("{stem}ies")
        } else {
            format!("{singular}s")
        }
    }

    /// Returns the keys that lead to the `metadata` and `spec` of the kind's pods, if it has any.
    pub fn pod_template_keys(&self) -> Option<&'static [&'static str]> {
        match self.kind {
            "Pod" => Some(&[]),
            "PodTemplate" => Some(&["template"]),
            "CronJob" => Some(&["spec", "jobTemplate", "spec", "template"]),
            "DaemonSet"
            | "Deployment"
            | "Job"
            | "ReplicaSet"
            | "ReplicationController"
            | "StatefulSet" => Some(&["spec", "template"]),
            _ => None,
        }
    }

    /// Whether the server keeps `metadata.generation` for the kind.
    pub fn counts_generations(&self, kube: KubeVersion) -> bool {
        let kind = self.kind;
        match kind {
            "Pod" => kube.minor() >= 33,
            "HorizontalPodAutoscaler" => kube.minor() >= 37,
            _ => {
                kind.contains("AdmissionPolicy")
                    || kind.ends_with("WebhookConfiguration")
                    || matches!(
                        kind,
                        "CronJob"
                            | "DaemonSet"
                            | "Deployment"
                            | "DeviceClass"
                            | "EndpointSlice"
                            | "FlowSchema"
                            | "Ingress"
                            | "IngressClass"
                            | "Job"
                            | "NetworkPolicy"
                            | "PodDisruptionBudget"
                            | "PodTemplate"
                            | "PriorityClass"
                            | "PriorityLevelConfiguration"
                            | "ReplicaSet"
                            | "ReplicationController"
                            | "ResourceSlice"
                            | "StatefulSet"
                    )
            }
        }
    }

    pub fn version(&self) -> &'a str {
        self.api_version.rsplit('/').next().unwrap_or_default()
    }

    pub fn is_stable(&self) -> bool {
        !self.api_version.contains("alpha") && !self.api_version.contains("beta")
    }

    /// Returns the releases that serve the kind with their default flags, if there are any.
    pub fn served(&self) -> Option<Life> {
        self.is_on_by_default.then_some(self.offered)
    }

    pub fn is_served_in(&self, kube: KubeVersion) -> bool {
        self.served().is_some_and(|served| served.includes(kube))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_is_parsed_and_found() {
        assert_eq!(BuiltIn::all().count(), TABLE.lines().count());
        for kind in BuiltIn::all() {
            assert!(
                BuiltIn::find(kind.api_version, kind.kind).is_some(),
                "{kind:?}"
            );
        }
        assert!(BuiltIn::find("apps", "Deployment").is_none());
    }

    #[test]
    fn names_the_resources_of_built_in_kinds() {
        let resource = |api_version, kind| BuiltIn::find(api_version, kind).unwrap().resource();
        assert_eq!(resource("v1", "Endpoints"), "endpoints");
        assert_eq!(resource("networking.k8s.io/v1", "Ingress"), "ingresses");
        assert_eq!(
            resource("networking.k8s.io/v1", "NetworkPolicy"),
            "networkpolicies"
        );
    }
}
