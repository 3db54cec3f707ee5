//! Checks what OLM itself demands of the CSV's webhooks and APIServices when it installs them.
//!
//! What the API server says to the objects that OLM builds for them is in `server`.

use std::collections::{HashMap, HashSet};

use super::{CSV, Subject, objects, place};
use crate::bundle::built::{ServicePort, service_ports};
use crate::bundle::fields::{at, field, items, strings, text};
use crate::bundle::{BundleObject, Csv};
use crate::finding::{At, Findings, declare_rules};
use crdvet_base::wording::{code, one_of};
use crdvet_yaml::Node;

declare_rules! {
    /// OLM cannot install one of the CSV's webhooks or APIServices.
    ///
    /// Each needs a Deployment of the CSV. A webhook needs a name of its own, and may not intercept every
    /// group, OLM's own group, or webhook configurations. A conversion webhook converts at least one CRD, and
    /// only those that the CSV owns. The API server must accept the webhook configuration that OLM builds, and
    /// the Service, which is named for the Deployment with `-service` appended.
    WEBHOOK = Error "webhook" in Other(CSV),
    bad "spec:\n  webhookdefinitions:\n  - type: ValidatingAdmissionWebhook\n    generateName: widgets.example.com\n    deploymentName: widget-webhook\n    sideEffects: None\n    admissionReviewVersions: [v1]",
    good "spec:\n  webhookdefinitions:\n  - type: ValidatingAdmissionWebhook\n    generateName: widgets.example.com\n    deploymentName: widget-operator\n    sideEffects: None\n    admissionReviewVersions: [v1]";
}

/// For each Deployment's name, the ports of its Service by their number.
type PortsByDeployment<'a> = HashMap<&'a str, HashMap<i64, &'a ServicePort<'a>>>;

pub fn check(subject: &Subject<'_>, csv: Csv<'_>, out: &mut Findings) {
    let ports = service_ports(csv);
    check_deployments_exist(csv, &ports, out);
    check_ports(subject, &ports, out);
    check_webhooks(subject, csv, out);
}

/// Checks that each webhook and APIService names a Deployment of the CSV.
fn check_deployments_exist(csv: Csv<'_>, ports: &[ServicePort<'_>], out: &mut Findings) {
    let names: Vec<_> = csv
        .deployments()
        .iter()
        .map(|deployment| text(deployment, "name"))
        .collect();
    let known_names: HashSet<_> = names.iter().copied().collect();
    // A missing list or a Deployment with no name is reported elsewhere, and may be what an entry
    // means.
    if known_names.contains("") || at(csv.root, "spec.install.spec.deployments").is_none() {
        return;
    }
    for port in ports {
        if known_names.contains(port.deployment) {
            continue;
        }
        let message = if port.deployment.is_empty() {
            "the entry has no `deploymentName`, so nothing serves it".to_owned()
        } else {
            format!(
                "the CSV has no Deployment {} to serve this entry",
                code(port.deployment)
            )
        };
        let help = if names.is_empty() {
            "add the Deployment to `spec.install.spec.deployments`".to_owned()
        } else {
            format!("set `deploymentName` to {}", one_of(&names))
        };
        out.add(&WEBHOOK, place(port.entry, "deploymentName"), message)
            .help(help);
    }
}

/// Checks that the ports of each Deployment fit into the one Service that OLM creates for it.
fn check_ports(subject: &Subject<'_>, ports: &[ServicePort<'_>], out: &mut Findings) {
    let mut ports_by_deployment = PortsByDeployment::new();
    for port in ports {
        let by_number = ports_by_deployment.entry(port.deployment).or_default();
        let first = *by_number.entry(port.number).or_insert(port);
        if first.target != port.target {
            let message = format!(
                "port {} of {} leads to both {} and {}",
                port.number,
                code(port.deployment),
                code(first.target.unquoted()),
                code(port.target.unquoted())
            );
            out.add(&WEBHOOK, place(port.entry, "targetPort"), message)
                .related(place(first.entry, "targetPort"), "the other target")
                .help("give both the same `targetPort`, or each a `containerPort` of its own");
        }
    }
    for object in objects::extra_objects(subject.bundle) {
        if object.kind() == "Service" {
            check_merged_service(object, &ports_by_deployment, out);
        }
    }
}

/// Checks a Service under `manifests/` that has the name of one that OLM creates. OLM merges their
/// ports, and a Service with several ports must name each.
fn check_merged_service(
    service: BundleObject<'_>,
    ports_by_deployment: &PortsByDeployment<'_>,
    out: &mut Findings,
) {
    let Some(deployment) = service.name().strip_suffix("-service") else {
        return;
    };
    let Some(added_ports) = ports_by_deployment.get(deployment) else {
        return;
    };
    let [only_port] = items(service.root, "spec.ports") else {
        return;
    };
    let Some(number) = field(only_port, "port").and_then(Node::as_i64) else {
        return;
    };
    if text(only_port, "name").is_empty() && !added_ports.contains_key(&number) {
        let message = format!(
            "OLM adds a webhook's port to the Service {}, so this port needs a name",
            code(service.name())
        );
        out.add(&WEBHOOK, place(only_port, "name"), message)
            .help("name the port, or rename the Service");
    }
}

/// Checks each webhook's name, what it intercepts, and what it converts.
fn check_webhooks(subject: &Subject<'_>, csv: Csv<'_>, out: &mut Findings) {
    let owned_crds: HashSet<_> = csv
        .owned_crds()
        .iter()
        .map(|entry| text(entry, "name"))
        .collect();
    let unpruned_crds: HashMap<_, _> = subject
        .crds
        .iter()
        .filter(|crd| crd.model.preserves_unknown_fields)
        .map(|crd| (crd.model.name, crd.model.root))
        .collect();

    let mut seen = HashMap::new();
    for webhook in csv.webhooks() {
        let name = text(webhook, "generateName");
        if let Some(earlier) = seen.insert(name, webhook) {
            let message = format!("two webhooks are named {}, which OLM rejects", code(name));
            out.add(&WEBHOOK, place(webhook, "generateName"), message)
                .related(place(earlier, "generateName"), "the first")
                .help("give each a name of its own");
        }
        for rule in items(webhook, "rules") {
            if let Some(target) = forbidden_target(rule) {
                let message = format!("OLM rejects a webhook that intercepts {target}");
                out.add(&WEBHOOK, place(rule, "apiGroups"), message)
                    .help("list only the groups and resources that it needs");
            }
        }
        if text(webhook, "type") == "ConversionWebhook" {
            check_converted_crds(webhook, &owned_crds, &unpruned_crds, out);
        }
    }
}

/// Describes the first thing that a webhook's rule may not intercept, after OLM's
/// `ValidWebhookRules`.
fn forbidden_target(rule: &Node) -> Option<&'static str> {
    let intercepts_configurations = strings(rule, "resources").any(|resource| {
        matches!(
            resource,
            "*" | "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration"
        )
    });
    strings(rule, "apiGroups").find_map(|group| match group {
        "*" => Some("every group"),
        "operators.coreos.com" => Some("its own group"),
        "admissionregistration.k8s.io" if intercepts_configurations => {
            Some("webhook configurations")
        }
        _ => None,
    })
}

/// Checks `conversionCRDs`, as OLM's `createOrUpdateConversionWebhook` does. `unpruned_crds` has
/// the roots of the CRDs that preserve unknown fields, by name.
fn check_converted_crds(
    webhook: &Node,
    owned_crds: &HashSet<&str>,
    unpruned_crds: &HashMap<&str, &Node>,
    out: &mut Findings,
) {
    const HELP: &str =
        "name a CRD of `spec.customresourcedefinitions.owned` under `conversionCRDs`";
    let converted = items(webhook, "conversionCRDs");
    if converted.is_empty() {
        let message = "the conversion webhook converts no CRD";
        out.add(&WEBHOOK, place(webhook, "conversionCRDs"), message)
            .help(HELP);
    }
    for node in converted {
        let name = node.text();
        if !owned_crds.contains(name) {
            let message = format!(
                "the webhook converts {}, which the CSV does not own",
                code(name)
            );
            out.add(&WEBHOOK, node, message).help(HELP);
        } else if let Some(crd) = unpruned_crds.get(name) {
            let message = format!(
                "the webhook converts {}, which preserves unknown fields",
                code(name)
            );
            out.add(&WEBHOOK, node, message)
                .related(At::path(crd, &["spec", "preserveUnknownFields"]), "the CRD")
                .help("set `spec.preserveUnknownFields: false` in the CRD");
        }
    }
}
