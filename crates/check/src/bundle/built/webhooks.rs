//! Builds the CSV's webhook configurations, and the Services in front of its webhooks and
//! APIServices.

use std::collections::{BTreeMap, HashMap};

use super::tree::{list, map};
use super::{Built, Derivation, Origin, Source};
use crate::bundle::fields::{field, items, text};
use crate::bundle::{Csv, decode};
use crdvet_base::wording::code;
use crdvet_yaml::Node;

const ADMISSION_API_VERSION: &str = "admissionregistration.k8s.io/v1";
const DEFAULT_PORT: i64 = 443;

const SERVICE_NAME: Derivation = Derivation {
    subject: "its name, which is the Deployment's with `-service` appended,",
    help: "give the Deployment a name of at most 55 characters that starts with a letter and has no dot",
};
const NAME_LABEL: Derivation = Derivation {
    subject: "the label that OLM copies `generateName` to",
    help: "write a name of at most 63 characters, like `vwidget.example.com`",
};

/// The fields that OLM copies from the CSV's entry to an admission webhook. A validating webhook
/// has no `reinvocationPolicy`, but copying it does no harm: the server drops it, as OLM does.
const COPIED_FIELDS: [&str; 8] = [
    "admissionReviewVersions",
    "failurePolicy",
    "matchPolicy",
    "objectSelector",
    "reinvocationPolicy",
    "rules",
    "sideEffects",
    "timeoutSeconds",
];

/// The port of a Service through which a webhook or an owned APIService is reached.
pub struct ServicePort<'b> {
    /// The CSV's entry for the webhook or the APIService.
    pub entry: &'b Node,
    /// The name of the Deployment that serves it.
    pub deployment: &'b str,
    pub number: i64,
    /// The pod's port, as a number or a name.
    pub target: Node,
}

impl<'b> ServicePort<'b> {
    /// Fills in the defaults of OLM's `getServicePort`.
    fn new(entry: &'b Node, target: Option<&Node>) -> Self {
        let number = match field(entry, "containerPort").and_then(Node::as_i64) {
            Some(number) if number > 0 => number,
            _ => DEFAULT_PORT,
        };
        Self {
            entry,
            deployment: text(entry, "deploymentName"),
            number,
            target: target.cloned().unwrap_or(number.into()),
        }
    }
}

/// Returns the port of each owned APIService, then that of each webhook.
pub fn service_ports(csv: Csv<'_>) -> Vec<ServicePort<'_>> {
    let mut ports = Vec::new();
    for api_service in csv.owned_api_services() {
        ports.push(ServicePort::new(api_service, None));
    }
    for webhook in csv.webhooks() {
        ports.push(ServicePort::new(webhook, field(webhook, "targetPort")));
    }
    ports
}

/// Builds a Service for each Deployment that serves a webhook or an APIService.
pub fn services(csv: Csv<'_>) -> Vec<Built<'_>> {
    let mut ports_by_deployment: HashMap<&str, BTreeMap<i64, ServicePort<'_>>> = HashMap::new();
    for port in service_ports(csv) {
        let ports = ports_by_deployment.entry(port.deployment).or_default();
        ports.entry(port.number).or_insert(port);
    }

    let mut services = Vec::new();
    for deployment in csv.deployments() {
        if let Some(ports) = ports_by_deployment.remove(text(deployment, "name")) {
            services.push(service(deployment, ports));
        }
    }
    services
}

/// Builds one Deployment's Service. The selector is left out, since it is the Deployment's own.
fn service<'b>(deployment: &'b Node, ports: BTreeMap<i64, ServicePort<'b>>) -> Built<'b> {
    let mut service = Built::new(Source::Webhook, deployment, "v1", "Service");
    let name = format!("{}-service", text(deployment, "name"));
    service.set("metadata.name", name.as_str().into());
    service.set_origin(
        "metadata.name",
        Origin::derived(deployment, "name", SERVICE_NAME),
    );

    let mut port_nodes = Vec::new();
    for (index, port) in ports.into_values().enumerate() {
        let path = format!("spec.ports.{index}");
        let container_port = Origin::copied(port.entry, "containerPort");
        service.set_origin(&path, Origin::copied(port.entry, ""));
        service.set_origin(&format!("{path}.port"), container_port.clone());
        if field(port.entry, "targetPort").is_none() {
            service.set_origin(&format!("{path}.targetPort"), container_port);
        }
        port_nodes.push(map([
            ("name", port.number.to_string().as_str().into()),
            ("port", port.number.into()),
            ("targetPort", port.target),
        ]));
    }
    service.set("spec.ports", list(port_nodes));
    service
}

/// Builds a configuration for each webhook of a known type, after OLM's `createOrUpdateWebhook`.
pub fn configurations(csv: Csv<'_>) -> impl Iterator<Item = Built<'_>> {
    csv.webhooks()
        .iter()
        .filter_map(|entry| match text(entry, "type") {
            "ValidatingAdmissionWebhook" => {
                Some(admission_webhook(entry, "ValidatingWebhookConfiguration"))
            }
            "MutatingAdmissionWebhook" => {
                Some(admission_webhook(entry, "MutatingWebhookConfiguration"))
            }
            "ConversionWebhook" => conversion_webhook(entry),
            _ => None,
        })
}

fn admission_webhook<'b>(entry: &'b Node, kind: &str) -> Built<'b> {
    let name = text(entry, "generateName");
    let decoded = decode::respelled(entry, "spec.webhookdefinitions");
    let mut fields = Vec::new();
    for key in COPIED_FIELDS {
        if let Some(value) = decoded.field(key) {
            fields.push((key, value.clone()));
        }
    }
    fields.push(("name", name.into()));

    let mut built = configuration(entry, kind, fields);
    built.set("metadata.labels", map([("name", name.into())]));
    built.set_origin(
        "metadata.labels.name",
        Origin::derived(entry, "generateName", NAME_LABEL),
    );
    built.set_origin("webhooks.0.name", Origin::copied(entry, "generateName"));
    built
}

/// Builds a validating webhook that stands in for a conversion webhook. OLM writes the real one
/// into each CRD, where the server demands the same of its path and review versions as of an
/// admission webhook's.
fn conversion_webhook(entry: &Node) -> Option<Built<'_>> {
    let first_crd = items(entry, "conversionCRDs").first()?.text();
    let review_versions = field(entry, "admissionReviewVersions")?;
    let fields = vec![
        ("name", "conversion.example.com".into()),
        ("sideEffects", "None".into()),
        ("admissionReviewVersions", review_versions.clone()),
    ];
    let mut built = configuration(entry, "ValidatingWebhookConfiguration", fields);
    built.title = format!("the conversion webhook of {}", code(first_crd));
    Some(built)
}

/// Builds a configuration with one webhook, which has `webhook_fields` and a `clientConfig`.
fn configuration<'b>(
    entry: &'b Node,
    kind: &str,
    mut webhook_fields: Vec<(&str, Node)>,
) -> Built<'b> {
    let mut service_fields = vec![
        ("name", "service".into()),
        ("namespace", "operators".into()),
    ];
    if let Some(path) = field(entry, "webhookPath") {
        service_fields.push(("path", path.clone()));
    }
    webhook_fields.push(("clientConfig", map([("service", map(service_fields))])));

    let mut built = Built::new(Source::Webhook, entry, ADMISSION_API_VERSION, kind);
    built.set("metadata.name", "generated".into());
    built.set("webhooks", list([map(webhook_fields)]));
    built.set_origin("webhooks.0", Origin::copied(entry, ""));
    built.set_origin(
        "webhooks.0.clientConfig.service.path",
        Origin::copied(entry, "webhookPath"),
    );
    built
}
