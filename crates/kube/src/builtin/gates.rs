//! Fields that a server decodes and then drops, until their feature gate is on by default.

use super::tables::Struct;
use crdvet_base::kube::KubeVersion;

/// Stands for the release of a gate that is still off in the newest release.
const NOT_YET: u16 = u16::MAX;

/// Whether a server of that release, with its default feature gates, drops the struct's field.
pub fn is_dropped(holder: Struct, field: &str, kube: KubeVersion) -> bool {
    let first_minor_to_keep_it = match (holder.title(), field) {
        ("Container", "startupProbe") | ("PodSpec", "overhead" | "topologySpreadConstraints") => 18,
        ("PodSpec" | "PriorityClass", "preemptionPolicy")
        | ("ConfigMap" | "Secret", "immutable")
        | ("ServicePort", "appProtocol") => 19,
        ("PodSecurityContext", "fsGroupChangePolicy") => 20,
        ("Volume", "ephemeral")
        | ("JobSpec", "ttlSecondsAfterFinished")
        | ("ServiceSpec", "ipFamilies" | "ipFamilyPolicy") => 21,
        ("JobSpec", "completionMode" | "suspend")
        | ("NetworkPolicyPort", "endPort")
        | ("PodAffinityTerm", "namespaceSelector")
        | ("RollingUpdateDaemonSet", "maxSurge")
        | (
            "ServiceSpec",
            "allocateLoadBalancerNodePorts" | "internalTrafficPolicy" | "loadBalancerClass",
        ) => 22,
        ("PodSpec", "ephemeralContainers")
        | ("StatefulSetSpec", "minReadySeconds")
        | ("WindowsSecurityContextOptions", "hostProcess") => 23,
        ("PersistentVolumeClaimSpec", "dataSourceRef") | ("PodSpec", "os") | ("Probe", "grpc") => {
            24
        }
        ("CronJobSpec", "timeZone") | ("Probe", "terminationGracePeriodSeconds") => 25,
        ("JobSpec", "podFailurePolicy")
        | ("TopologySpreadConstraint", "nodeAffinityPolicy" | "nodeTaintsPolicy") => 26,
        ("PodDisruptionBudgetSpec", "unhealthyPodEvictionPolicy")
        | ("PodSpec", "schedulingGates")
        | ("StatefulSetSpec", "ordinals" | "persistentVolumeClaimRetentionPolicy")
        | ("TopologySpreadConstraint", "matchLabelKeys" | "minDomains") => 27,
        ("MutatingWebhook" | "ValidatingWebhook", "matchConditions") => 28,
        ("Container", "restartPolicy")
        | ("JobSpec", "backoffLimitPerIndex" | "maxFailedIndexes" | "podReplacementPolicy") => 29,
        ("LifecycleHandler", "sleep") => 30,
        ("JobSpec", "successPolicy")
        | ("PodAffinityTerm", "matchLabelKeys" | "mismatchLabelKeys")
        | ("ServiceSpec", "trafficDistribution")
        | ("VolumeMount", "recursiveReadOnly") => 31,
        ("JobSpec", "managedBy") => 32,
        ("Container", "resizePolicy")
        | ("PodSecurityContext", "seLinuxChangePolicy" | "supplementalGroupsPolicy")
        | ("PodSpec", "hostUsers")
        | ("SecurityContext", "procMount") => 33,
        ("PersistentVolumeClaimSpec" | "PersistentVolumeSpec", "volumeAttributesClassName")
        | ("PodSpec", "resourceClaims" | "resources")
        | ("ResourceRequirements", "claims") => 34,
        ("CSIDriverSpec", "nodeAllocatableUpdatePeriodSeconds")
        | ("Container", "restartPolicyRules")
        | ("EnvVarSource", "fileKeyRef")
        | ("HPAScalingRules", "tolerance")
        | ("PodSpec", "hostnameOverride")
        | ("Volume", "image") => 35,
        ("Device", "allowMultipleAllocations")
        | ("DeviceCapacity", "requestPolicy")
        | ("DeviceClassSpec", "extendedResourceName")
        | ("DeviceSubRequest" | "ExactDeviceRequest", "capacity") => 36,
        ("RollingUpdateStatefulSetStrategy", "maxUnavailable")
        | ("VolumeProjection", "clusterTrustBundle" | "podCertificate") => 37,
        ("CSIDriverSpec", "preventPodSchedulingIfMissing")
        | ("EmptyDirVolumeSource" | "GRPCAction", "mode")
        | ("HTTPGetAction", "protocol")
        | ("JobSpec", "scheduling")
        | ("LeaseSpec", "preferredHolder" | "strategy")
        | ("Lifecycle", "stopSignal")
        | ("PodSpec", "evictionResponders" | "schedulingGroup" | "workloadRef")
        | ("TypedObjectReference", "namespace")
        | ("VolumeMount", "bindMountOptions")
        | ("DownwardAPIVolumeFile" | "KeyToPath" | "ServiceAccountTokenProjection", "user")
        | (_, "defaultUser") => NOT_YET,
        _ => 0,
    };
    kube.minor() < first_minor_to_keep_it
}
