//! Finds uses of APIs that Kubernetes has removed.

use super::{Environment, rbac};
use crate::bundle::fields::{items, text};
use crate::bundle::{Bundle, Csv};
use crate::finding::{At, Findings, Severity, declare_rules};
use crate::rules::bundle::{MANIFEST, place, promise};
use crdvet_base::kube::KubeVersion;

declare_rules! {
    /// The bundle uses an API that Kubernetes has removed.
    ///
    /// It is an error if `k8s-version`, `--kube-version` or the CSV's `minKubeVersion` is at or past the removal.
    REMOVED_API = Warning "removed-api" in Other(MANIFEST),
    bad "apiVersion: policy/v1beta1\nkind: PodDisruptionBudget\nmetadata: {name: widget}",
    good "apiVersion: policy/v1\nkind: PodDisruptionBudget\nmetadata: {name: widget}";
}

const POD_SECURITY_HELP: &str = "use Pod Security admission instead";

pub fn check(bundle: &Bundle, csv: Csv<'_>, environment: &Environment, out: &mut Findings) {
    let min_kube_version = promise::from_min_kube_version(csv).map(|promise| promise.oldest);
    let target = environment.kube.max(min_kube_version);
    for object in bundle.objects() {
        if let Some(api) = find_removed(object.api_version(), object.kind()) {
            let at = At::field(object.root, "apiVersion");
            report(api, object.kind(), at, target, out);
        }
    }
    check_described_resources(csv, target, out);
    check_rbac_rules(csv, out);
}

/// Checks the `resources` that the CSV lists for each CRD. `operator-sdk` looks there only for the
/// APIs that 1.25 removed.
fn check_described_resources(csv: Csv<'_>, target: Option<KubeVersion>, out: &mut Findings) {
    for crd in csv.described_crds() {
        for resource in items(crd, "resources") {
            let kind = text(resource, "kind");
            if let Some(api) = find_removed(text(resource, "version"), kind)
                && api.removed_in == KubeVersion::v1(25)
            {
                report(api, kind, place(resource, "version"), target, out);
            }
        }
    }
}

/// An RBAC rule names no version, so it can be outdated only if it names a resource that is gone
/// altogether.
fn check_rbac_rules(csv: Csv<'_>, out: &mut Findings) {
    for rule in csv.rbac_rules() {
        if rbac::is_about(rule, "policy", &["podsecuritypolicies"]) {
            let message = "the rule is about `podsecuritypolicies`, which Kubernetes 1.25 removed";
            out.add(&REMOVED_API, place(rule, "resources"), message)
                .help(POD_SECURITY_HELP);
        }
    }
}

/// `target` is the Kubernetes that the bundle is meant for, if that is known.
fn report(api: &RemovedApi, kind: &str, at: At, target: Option<KubeVersion>, out: &mut Findings) {
    let severity = if target.is_some_and(|target| target >= api.removed_in) {
        Severity::Error
    } else {
        Severity::Warning
    };
    let help = match api.successor {
        Some(successor) => format!("move to `{successor}`"),
        None => POD_SECURITY_HELP.to_owned(),
    };
    let message = format!(
        "{kind} of `{}` was removed in Kubernetes {}",
        api.api_version, api.removed_in
    );
    out.add(&REMOVED_API, at, message)
        .severity(severity)
        .help(help);
}

/// Whether this release is the first one that does not serve the kind at this `apiVersion`.
pub fn is_removed_in(release: KubeVersion, api_version: &str, kind: &str) -> bool {
    find_removed(api_version, kind).is_some_and(|api| api.removed_in == release)
}

fn find_removed(api_version: &str, kind: &str) -> Option<&'static RemovedApi> {
    REMOVED_APIS
        .iter()
        .find(|api| api.api_version == api_version && api.kinds.contains(&kind))
}

struct RemovedApi {
    api_version: &'static str,
    kinds: &'static [&'static str],
    /// The first release that does not serve the API.
    removed_in: KubeVersion,
    /// The `apiVersion` to move to. Only PodSecurityPolicy has none.
    successor: Option<&'static str>,
}

static REMOVED_APIS: &[RemovedApi] = &[
    RemovedApi {
        api_version: "admissionregistration.k8s.io/v1beta1",
        kinds: &[
            "MutatingWebhookConfiguration",
            "ValidatingWebhookConfiguration",
        ],
        removed_in: KubeVersion::v1(22),
        successor: Some("admissionregistration.k8s.io/v1"),
    },
    RemovedApi {
        api_version: "apiextensions.k8s.io/v1beta1",
        kinds: &["CustomResourceDefinition"],
        removed_in: KubeVersion::v1(22),
        successor: Some("apiextensions.k8s.io/v1"),
    },
    RemovedApi {
        api_version: "apiregistration.k8s.io/v1beta1",
        kinds: &["APIService"],
        removed_in: KubeVersion::v1(22),
        successor: Some("apiregistration.k8s.io/v1"),
    },
    RemovedApi {
        api_version: "authentication.k8s.io/v1beta1",
        kinds: &["TokenReview"],
        removed_in: KubeVersion::v1(22),
        successor: Some("authentication.k8s.io/v1"),
    },
    RemovedApi {
        api_version: "authorization.k8s.io/v1beta1",
        kinds: &[
            "LocalSubjectAccessReview",
            "SelfSubjectAccessReview",
            "SubjectAccessReview",
        ],
        removed_in: KubeVersion::v1(22),
        successor: Some("authorization.k8s.io/v1"),
    },
    RemovedApi {
        api_version: "certificates.k8s.io/v1beta1",
        kinds: &["CertificateSigningRequest"],
        removed_in: KubeVersion::v1(22),
        successor: Some("certificates.k8s.io/v1"),
    },
    RemovedApi {
        api_version: "coordination.k8s.io/v1beta1",
        kinds: &["Lease"],
        removed_in: KubeVersion::v1(22),
        successor: Some("coordination.k8s.io/v1"),
    },
    RemovedApi {
        api_version: "extensions/v1beta1",
        kinds: &["Ingress"],
        removed_in: KubeVersion::v1(22),
        successor: Some("networking.k8s.io/v1"),
    },
    RemovedApi {
        api_version: "networking.k8s.io/v1beta1",
        kinds: &["Ingress", "IngressClass"],
        removed_in: KubeVersion::v1(22),
        successor: Some("networking.k8s.io/v1"),
    },
    RemovedApi {
        api_version: "rbac.authorization.k8s.io/v1beta1",
        kinds: &["ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"],
        removed_in: KubeVersion::v1(22),
        successor: Some("rbac.authorization.k8s.io/v1"),
    },
    RemovedApi {
        api_version: "scheduling.k8s.io/v1beta1",
        kinds: &["PriorityClass"],
        removed_in: KubeVersion::v1(22),
        successor: Some("scheduling.k8s.io/v1"),
    },
    RemovedApi {
        api_version: "storage.k8s.io/v1beta1",
        kinds: &["CSIDriver", "CSINode", "StorageClass", "VolumeAttachment"],
        removed_in: KubeVersion::v1(22),
        successor: Some("storage.k8s.io/v1"),
    },
    RemovedApi {
        api_version: "autoscaling/v2beta1",
        kinds: &["HorizontalPodAutoscaler"],
        removed_in: KubeVersion::v1(25),
        successor: Some("autoscaling/v2"),
    },
    RemovedApi {
        api_version: "batch/v1beta1",
        kinds: &["CronJob"],
        removed_in: KubeVersion::v1(25),
        successor: Some("batch/v1"),
    },
    RemovedApi {
        api_version: "discovery.k8s.io/v1beta1",
        kinds: &["EndpointSlice"],
        removed_in: KubeVersion::v1(25),
        successor: Some("discovery.k8s.io/v1"),
    },
    RemovedApi {
        api_version: "events.k8s.io/v1beta1",
        kinds: &["Event"],
        removed_in: KubeVersion::v1(25),
        successor: Some("events.k8s.io/v1"),
    },
    RemovedApi {
        api_version: "node.k8s.io/v1beta1",
        kinds: &["RuntimeClass"],
        removed_in: KubeVersion::v1(25),
        successor: Some("node.k8s.io/v1"),
    },
    RemovedApi {
        api_version: "policy/v1beta1",
        kinds: &["PodDisruptionBudget"],
        removed_in: KubeVersion::v1(25),
        successor: Some("policy/v1"),
    },
    RemovedApi {
        api_version: "policy/v1beta1",
        kinds: &["PodSecurityPolicy"],
        removed_in: KubeVersion::v1(25),
        successor: None,
    },
    RemovedApi {
        api_version: "autoscaling/v2beta2",
        kinds: &["HorizontalPodAutoscaler"],
        removed_in: KubeVersion::v1(26),
        successor: Some("autoscaling/v2"),
    },
];
