//! What OLM demands of the CSV's webhooks when it installs them.

use std::collections::{HashMap, HashSet};

use super::{CSV, Subject, objects, place};
use crate::bundle::Csv;
use crate::bundle::built::ports;
use crate::bundle::fields::{at, field, items, strings, text};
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

pub fn check(subject: &Subject<'_>, csv: Csv<'_>, out: &mut Findings) {
    check_deployments(csv, out);
    check_ports(subject, csv, out);
    let owned: HashSet<_> = csv
        .owned_crds()
        .iter()
        .map(|entry| text(entry, "name"))
        .collect();
    let keeps_unknown = subject
        .crds
        .iter()
        .map(|crd| &crd.model)
        .filter(|crd| crd.preserves_unknown_fields);
    let unpruned: HashMap<_, _> = keeps_unknown.map(|crd| (crd.name, crd.root)).collect();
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
            if let Some(what) = forbidden_target(rule) {
                out.add(
                    &WEBHOOK,
                    place(rule, "apiGroups"),
                    format!("OLM rejects a webhook that intercepts {what}"),
                )
                .help("list only the groups and resources that it needs");
            }
        }
        if text(webhook, "type") == "ConversionWebhook" {
            check_converted(webhook, &owned, &unpruned, out);
        }
    }
}

fn check_deployments(csv: Csv<'_>, out: &mut Findings) {
    let names = || csv.deployments().iter().map(|entry| text(entry, "name"));
    let deployments: HashSet<_> = names().collect();
    // One with no name is reported, and may be the one that is meant.
    let is_unknown =
        deployments.contains("") || at(csv.root, "spec.install.spec.deployments").is_none();
    for port in ports(csv).filter(|port| !is_unknown && !deployments.contains(port.deployment)) {
        let message = match port.deployment {
            "" => "the entry has no `deploymentName`, so nothing serves it".to_owned(),
            name => format!(
                "the CSV has no Deployment {} to serve this entry",
                code(name)
            ),
        };
        let help = match deployments.is_empty() {
            true => "add the Deployment to `spec.install.spec.deployments`".to_owned(),
            false => format!("set `deploymentName` to {}", one_of(names())),
        };
        out.add(&WEBHOOK, place(port.entry, "deploymentName"), message)
            .help(help);
    }
}

/// All that a Deployment serves shares one Service, into which OLM merges one of that name from `manifests/`.
fn check_ports(subject: &Subject<'_>, csv: Csv<'_>, out: &mut Findings) {
    let mut services: HashMap<_, HashMap<_, _>> = HashMap::new();
    for port in ports(csv) {
        let served = services.entry(port.deployment).or_default();
        let (target, first) = served
            .entry(port.number)
            .or_insert((port.target.clone(), port.entry));
        if *target != port.target {
            let message = format!(
                "port {} of {} leads to both {} and {}",
                port.number,
                code(port.deployment),
                code(target.unquoted()),
                code(port.target.unquoted())
            );
            out.add(&WEBHOOK, place(port.entry, "targetPort"), message)
                .related(place(first, "targetPort"), "the other target")
                .help("give both the same `targetPort`, or each a `containerPort` of its own");
        }
    }
    for service in objects::installed(subject.bundle).filter(|object| object.kind() == "Service") {
        let served = service
            .name()
            .strip_suffix("-service")
            .and_then(|deployment| services.get(deployment));
        if let (Some(served), [only]) = (served, items(service.root, "spec.ports"))
            && text(only, "name").is_empty()
            && field(only, "port")
                .and_then(Node::as_i64)
                .is_some_and(|number| !served.contains_key(&number))
        {
            let message = format!(
                "OLM adds a webhook's port to the Service {}, so this port needs a name",
                code(service.name())
            );
            out.add(&WEBHOOK, place(only, "name"), message)
                .help("name the port, or rename the Service");
        }
    }
}

fn check_converted(
    webhook: &Node,
    owned: &HashSet<&str>,
    unpruned: &HashMap<&str, &Node>,
    out: &mut Findings,
) {
    const HELP: &str =
        "name a CRD of `spec.customresourcedefinitions.owned` under `conversionCRDs`";
    if items(webhook, "conversionCRDs").is_empty() {
        out.add(
            &WEBHOOK,
            place(webhook, "conversionCRDs"),
            "the conversion webhook converts no CRD",
        )
        .help(HELP);
    }
    for crd in items(webhook, "conversionCRDs") {
        let name = code(crd.text());
        if !owned.contains(crd.text()) {
            out.add(
                &WEBHOOK,
                crd,
                format!("the webhook converts {name}, which the CSV does not own"),
            )
            .help(HELP);
        } else if let Some(root) = unpruned.get(crd.text()) {
            out.add(
                &WEBHOOK,
                crd,
                format!("the webhook converts {name}, which preserves unknown fields"),
            )
            .related(
                At::path(root, &["spec", "preserveUnknownFields"]),
                "the CRD",
            )
            .help("set `spec.preserveUnknownFields: false` in the CRD");
        }
    }
}

fn forbidden_target(rule: &Node) -> Option<&'static str> {
    let is_configuration = |name: &str| {
        [
            "*",
            "MutatingWebhookConfiguration",
            "ValidatingWebhookConfiguration",
        ]
        .contains(&name)
    };
    let has_configurations = strings(rule, "resources").any(is_configuration);
    strings(rule, "apiGroups").find_map(|group| match group {
        "*" => Some("every group"),
        "operators.coreos.com" => Some("its own group"),
        "admissionregistration.k8s.io" if has_configurations => Some("webhook configurations"),
        _ => None,
    })
}
