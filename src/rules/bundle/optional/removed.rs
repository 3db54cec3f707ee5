//! APIs that Kubernetes has removed.

use super::Environment;
use super::objects::lists;
use crate::bundle::fields::{items, text};
use crate::bundle::{Bundle, Csv};
use crate::finding::{At, Findings, Severity, declare_rules};
use crate::rules::bundle::promise::min_kube_version;
use crate::rules::bundle::{MANIFEST, place};
use crdvet_base::kube::KubeVersion;

declare_rules! {
    /// The bundle uses an API that Kubernetes has removed.
    ///
    /// It is an error if `k8s-version`, `--kube-version` or the CSV's `minKubeVersion` is at or past the removal.
    REMOVED_API = Warning "removed-api" in Other(MANIFEST),
    bad "apiVersion: policy/v1beta1\nkind: PodDisruptionBudget\nmetadata: {name: widget}",
    good "apiVersion: policy/v1\nkind: PodDisruptionBudget\nmetadata: {name: widget}";
}

/// The first minor release without it, the API, its successor, and its kinds.
const REMOVED: &[(u16, &str, &str, &str)] = &[
    (
        22,
        "admissionregistration.k8s.io/v1beta1",
        "v1",
        "MutatingWebhookConfiguration ValidatingWebhookConfiguration",
    ),
    (
        22,
        "apiextensions.k8s.io/v1beta1",
        "v1",
        "CustomResourceDefinition",
    ),
    (22, "apiregistration.k8s.io/v1beta1", "v1", "APIService"),
    (22, "authentication.k8s.io/v1beta1", "v1", "TokenReview"),
    (
        22,
        "authorization.k8s.io/v1beta1",
        "v1",
        "LocalSubjectAccessReview SelfSubjectAccessReview SubjectAccessReview",
    ),
    (
        22,
        "certificates.k8s.io/v1beta1",
        "v1",
        "CertificateSigningRequest",
    ),
    (22, "coordination.k8s.io/v1beta1", "v1", "Lease"),
    (22, "extensions/v1beta1", "networking.k8s.io/v1", "Ingress"),
    (
        22,
        "networking.k8s.io/v1beta1",
        "v1",
        "Ingress IngressClass",
    ),
    (
        22,
        "rbac.authorization.k8s.io/v1beta1",
        "v1",
        "ClusterRole ClusterRoleBinding Role RoleBinding",
    ),
    (22, "scheduling.k8s.io/v1beta1", "v1", "PriorityClass"),
    (
        22,
        "storage.k8s.io/v1beta1",
        "v1",
        "CSIDriver CSINode StorageClass VolumeAttachment",
    ),
    (25, "autoscaling/v2beta1", "v2", "HorizontalPodAutoscaler"),
    (25, "batch/v1beta1", "v1", "CronJob"),
    (25, "discovery.k8s.io/v1beta1", "v1", "EndpointSlice"),
    (25, "events.k8s.io/v1beta1", "v1", "Event"),
    (25, "node.k8s.io/v1beta1", "v1", "RuntimeClass"),
    (25, "policy/v1beta1", "v1", "PodDisruptionBudget"),
    (25, "policy/v1beta1", "", "PodSecurityPolicy"),
    (26, "autoscaling/v2beta2", "v2", "HorizontalPodAutoscaler"),
];

/// The first release without it, and the version that succeeds it, if any.
pub fn removal(api_version: &str, kind: &str) -> Option<(KubeVersion, &'static str)> {
    let found = REMOVED
        .iter()
        .find(|row| row.1 == api_version && row.3.split(' ').any(|known| known == kind));
    found.map(|row| (KubeVersion::v1(row.0), row.2))
}

pub fn check(bundle: &Bundle, csv: Csv<'_>, environment: &Environment, out: &mut Findings) {
    let target = environment
        .kube
        .max(min_kube_version(csv).map(|(version, _)| version));
    let held = bundle.objects().map(|it| {
        (
            it.api_version(),
            it.kind(),
            At::field(it.root, "apiVersion"),
        )
    });
    // The validators look at what a CRD's entry says its resources are made of only for 1.25's removals.
    let described = csv
        .described_crds()
        .flat_map(|entry| items(entry, "resources"));
    let described = described
        .map(|it| (text(it, "version"), text(it, "kind"), place(it, "version")))
        .filter(|(api, kind, _)| removal(api, kind).is_some_and(|(gone, _)| gone.minor() == 25));
    for (api, kind, at) in held.chain(described) {
        let Some((gone, successor)) = removal(api, kind) else {
            continue;
        };
        let help = match (successor, api.split_once('/')) {
            ("", _) => "use Pod Security admission instead".to_owned(),
            (_, Some((group, _))) if !successor.contains('/') => {
                format!("move to `{group}/{successor}`")
            }
            _ => format!("move to `{successor}`"),
        };
        out.add(
            &REMOVED_API,
            at,
            format!("{kind} of `{api}` was removed in Kubernetes {gone}"),
        )
        .severity(if target >= Some(gone) {
            Severity::Error
        } else {
            Severity::Warning
        })
        .help(help);
    }
    for rule in csv.rbac_rules() {
        if lists(rule, "apiGroups", &["policy"])
            && lists(rule, "resources", &["podsecuritypolicies"])
        {
            let message = "the rule is about `podsecuritypolicies`, which Kubernetes 1.25 removed";
            out.add(&REMOVED_API, place(rule, "resources"), message)
                .help("use Pod Security admission instead");
        }
    }
}
