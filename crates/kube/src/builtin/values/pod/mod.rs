//! A pod's spec, in a Pod or in a template.

mod container;
mod dns;
mod env;
mod probes;
mod profiles;
pub mod resources;
pub mod scheduling;
mod security;
pub mod storage;
mod volumes;

use super::checks::{DeclaredNames, unique};
use super::field::Field;
use super::formats::{LABEL, QUALIFIED, SUBDOMAIN, TextFormat, ensure, text_format};
use super::policy::PREEMPTION_POLICIES;
use super::{labels, metadata};

const TRIMMED: TextFormat = text_format(
    |text| ensure(text == text.trim(), "it starts or ends with white space"),
    "remove the white space",
);

/// What a container's fields refer to.
struct Pod<'a> {
    spec: Field<'a>,
    volumes: DeclaredNames<'a>,
    claims: DeclaredNames<'a>,
}

/// Checks a pod template. `claim_templates` are a StatefulSet's, each of which gives the pod a
/// volume.
pub fn template<'a>(template: Field<'a>, claim_templates: Option<Field<'a>>) {
    metadata::check_template(template.get("metadata"));
    pod(template, claim_templates);
}

/// Checks a Pod itself, which has a few rules that a template does not.
pub fn bare(root: Field<'_>) {
    pod(root, None);
    let spec = root.get("spec");
    for container in containers(spec) {
        container.get("image").has_format(TRIMMED);
    }
    if root.is_created() && !spec.get("schedulingGates").is_zero() {
        spec.get("nodeName")
            .unless_zero()
            .forbidden_given(&[], "while there are `schedulingGates`");
    }
}

/// Returns the init containers, and then the others.
pub fn containers(spec: Field<'_>) -> impl Iterator<Item = Field<'_>> + Clone {
    spec.items_of("initContainers")
        .chain(spec.items_of("containers"))
}

fn pod<'a>(holder: Field<'a>, claim_templates: Option<Field<'a>>) {
    let spec = holder.get("spec");
    spec.get("containers").required();
    let pod = Pod {
        spec,
        volumes: volumes::check(spec, claim_templates),
        claims: resource_claims(spec),
    };
    container::check_all(&pod);
    resources::pod_level(&pod);
    scheduling::check(spec);
    security::check_pod(spec);
    profiles::check_annotations(holder.at(&["metadata", "annotations"]), spec);
    dns::check(spec);
    labels::labels(spec.get("nodeSelector"));
    spec.get("restartPolicy")
        .unless_zero()
        .one_of(&["Always", "OnFailure", "Never"]);
    spec.get("preemptionPolicy").one_of(PREEMPTION_POLICIES);
    spec.get("activeDeadlineSeconds")
        .within(1..=i32::MAX.into());
    spec.get("runtimeClassName").has_format(SUBDOMAIN);
    let account = if spec.get("serviceAccountName").is_zero() {
        "serviceAccount"
    } else {
        "serviceAccountName"
    };
    for name in spec.set_fields(&[account, "nodeName", "priorityClassName"]) {
        name.unless_zero().has_format(SUBDOMAIN);
    }
    for gate in spec.items_of("readinessGates") {
        gate.get("conditionType").required().has_format(QUALIFIED);
    }
    if spec.is_created() {
        spec.get("ephemeralContainers")
            .unless_zero()
            .forbidden_given(&[], "before the pod is running");
    }
    deletion_cost(holder.at(&["metadata", "annotations"]));
}

fn deletion_cost(annotations: Field<'_>) {
    let Some(cost) = annotations.find("controller.kubernetes.io/pod-deletion-cost") else {
        return;
    };
    let text = cost.text();
    let has_plus_or_leading_zero = text != "0" && text.starts_with(['+', '0']);
    if cost.target_is_at_least(22) && (has_plus_or_leading_zero || text.parse::<i32>().is_err()) {
        cost.reject(
            format!("is {}, but must be a 32-bit integer", cost.shown()),
            "write it like `\"100\"`",
        );
    }
}

fn resource_claims(spec: Field<'_>) -> DeclaredNames<'_> {
    let claims = spec.items_of("resourceClaims");
    for claim in claims.clone() {
        claim.get("name").required().has_format(LABEL);
        if let Some((_, source)) =
            claim.exactly_one_of(&["resourceClaimName", "resourceClaimTemplateName"])
        {
            source.has_format(SUBDOMAIN);
        }
    }
    unique(claims.clone().map(|claim| claim.get("name")));
    DeclaredNames::new(
        "resourceClaims",
        claims.map(|claim| (claim.get("name"), claim)),
    )
}
