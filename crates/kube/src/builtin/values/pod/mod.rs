//! A pod's spec, in a Pod or in a template.

mod container;
mod dns;
mod env;
mod probes;
mod profiles;
mod resources;
mod scheduling;
mod security;
mod storage;
mod volumes;

use super::checks::{Declared, unique};
use super::field::Field;
use super::policy::PREEMPTION_POLICIES;
use super::shapes::{LABEL, QUALIFIED, SUBDOMAIN, demand, shape};
use super::{labels, metadata};

/// What a container's fields refer to.
struct Pod<'a> {
    spec: Field<'a>,
    volumes: Declared<'a>,
    claims: Declared<'a>,
}

/// `claim_templates` are a StatefulSet's, each of which gives the pod a volume.
pub fn template<'a>(template: Field<'a>, claim_templates: Option<Field<'a>>) {
    metadata::check_template(template.get("metadata"));
    pod(template, claim_templates);
}

pub fn bare(root: Field<'_>) {
    pod(root, None);
    let spec = root.get("spec");
    for container in containers(spec) {
        let trimmed =
            |image: &str| demand(image == image.trim(), "it starts or ends with white space");
        container
            .get("image")
            .named(shape(trimmed, "remove the white space"));
    }
    if root.is_created() && !spec.get("schedulingGates").is_zero() {
        spec.get("nodeName")
            .nonzero()
            .forbidden_given(&[], "while there are `schedulingGates`");
    }
}

/// The init containers, and then the others.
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
        .nonzero()
        .one_of(&["Always", "OnFailure", "Never"]);
    spec.get("preemptionPolicy").one_of(PREEMPTION_POLICIES);
    spec.get("activeDeadlineSeconds")
        .within(1..=i32::MAX.into());
    spec.get("runtimeClassName").named(SUBDOMAIN);
    let account = if spec.get("serviceAccountName").is_zero() {
        "serviceAccount"
    } else {
        "serviceAccountName"
    };
    for name in spec.each(&[account, "nodeName", "priorityClassName"]) {
        name.nonzero().named(SUBDOMAIN);
    }
    for gate in spec.items_of("readinessGates") {
        gate.get("conditionType").required().named(QUALIFIED);
    }
    if spec.is_created() {
        spec.get("ephemeralContainers")
            .nonzero()
            .forbidden_given(&[], "before the pod is running");
    }
    if let Some(cost) = holder
        .at(&["metadata", "annotations"])
        .find("controller.kubernetes.io/pod-deletion-cost")
    {
        let is_plain = |text: &str| text == "0" || !text.starts_with(['+', '0']);
        if cost.since(22) && !(is_plain(cost.text()) && cost.text().parse::<i32>().is_ok()) {
            cost.reject(
                format!("is {}, but must be a 32-bit integer", cost.shown()),
                "write it like `\"100\"`",
            );
        }
    }
}

fn resource_claims(spec: Field<'_>) -> Declared<'_> {
    let claims = spec.items_of("resourceClaims");
    for claim in claims.clone() {
        claim.get("name").required().named(LABEL);
        if let Some((_, source)) =
            claim.exactly_one_of(&["resourceClaimName", "resourceClaimTemplateName"])
        {
            source.named(SUBDOMAIN);
        }
    }
    unique(claims.clone().map(|claim| claim.get("name")));
    Declared::new(
        "resourceClaims",
        claims.map(|claim| (claim.get("name"), claim)),
    )
}
