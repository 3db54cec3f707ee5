//! The webhook configurations of the CSV, and the Services in front of its webhooks and APIs.

use std::collections::{BTreeMap, HashMap};

use super::{Built, Derivation, Source, list, map};
use crate::bundle::fields::{field, items, text};
use crate::bundle::{Csv, decode};
use crdvet_base::wording::code;
use crdvet_yaml::Node;

const API_VERSION: &str = "admissionregistration.k8s.io/v1";
const SERVICE_NAME: Derivation = Derivation {
    subject: "its name, which is the Deployment's with `-service` appended,",
    help: "give the Deployment a name of at most 55 characters that starts with a letter and has no dot",
};
const NAME_LABEL: Derivation = Derivation {
    subject: "the label that OLM copies `generateName` to",
    help: "write a name of at most 63 characters, like `vwidget.example.com`",
};

/// Where a webhook or an owned APIService is reached.
pub struct Port<'b> {
    pub entry: &'b Node,
    pub deployment: &'b str,
    pub number: i64,
    pub target: Node,
}

pub fn ports(csv: Csv<'_>) -> impl Iterator<Item = Port<'_>> {
    let apis = csv.owned_api_services().iter().map(|api| (api, None));
    let webhooks = csv
        .webhooks()
        .iter()
        .map(|webhook| (webhook, field(webhook, "targetPort")));
    apis.chain(webhooks).map(|(entry, target)| {
        let number = field(entry, "containerPort")
            .and_then(Node::as_i64)
            .filter(|&it| it > 0)
            .unwrap_or(443);
        let target = target.cloned().unwrap_or(number.into());
        Port {
            entry,
            deployment: text(entry, "deploymentName"),
            number,
            target,
        }
    })
}

/// One for each Deployment that serves anything. Its selector is left out, since it is the Deployment's.
pub fn services(csv: Csv<'_>) -> impl Iterator<Item = Built<'_>> {
    let mut served: HashMap<_, BTreeMap<_, _>> = HashMap::new();
    for port in ports(csv) {
        served
            .entry(port.deployment)
            .or_default()
            .entry(port.number)
            .or_insert(port);
    }
    csv.deployments().iter().filter_map(move |deployment| {
        let name = text(deployment, "name");
        let ports = served.remove(name)?;
        let mut built = Built::new(Source::Webhook, deployment, "v1", "Service");
        built.set("metadata.name", format!("{name}-service").as_str().into());
        built.trace("metadata.name", deployment, "name", Some(SERVICE_NAME));
        for (index, port) in ports.values().enumerate() {
            built.trace(&format!("spec.ports.{index}"), port.entry, "", None);
            built.trace(
                &format!("spec.ports.{index}.port"),
                port.entry,
                "containerPort",
                None,
            );
            if field(port.entry, "targetPort").is_none() {
                built.trace(
                    &format!("spec.ports.{index}.targetPort"),
                    port.entry,
                    "containerPort",
                    None,
                );
            }
        }
        let written = |Port { number, target, .. }| {
            map([
                ("name", number.to_string().as_str().into()),
                ("port", number.into()),
                ("targetPort", target),
            ])
        };
        built.set("spec.ports", list(ports.into_values().map(written)));
        Some(built)
    })
}

pub fn configurations(csv: Csv<'_>) -> impl Iterator<Item = Built<'_>> {
    csv.webhooks()
        .iter()
        .filter_map(|entry| match text(entry, "type") {
            "ValidatingAdmissionWebhook" => {
                Some(admission(entry, "ValidatingWebhookConfiguration"))
            }
            "MutatingAdmissionWebhook" => Some(admission(entry, "MutatingWebhookConfiguration")),
            "ConversionWebhook" => conversion(entry),
            _ => None,
        })
}

fn admission<'b>(entry: &'b Node, kind: &str) -> Built<'b> {
    const COPIED: [&str; 8] = [
        "admissionReviewVersions",
        "failurePolicy",
        "matchPolicy",
        "objectSelector",
        "reinvocationPolicy",
        "rules",
        "sideEffects",
        "timeoutSeconds",
    ];
    let (name, sent) = (
        text(entry, "generateName"),
        decode::respelled(entry, "spec.webhookdefinitions"),
    );
    // A validating webhook has no `reinvocationPolicy`, and the server drops it as OLM does.
    let copied = COPIED
        .into_iter()
        .filter_map(|key| Some((key, sent.field(key)?.clone())));
    let mut built = configuration(entry, kind, copied.chain([("name", name.into())]));
    built.set("metadata.labels", map([("name", name.into())]));
    built.trace(
        "metadata.labels.name",
        entry,
        "generateName",
        Some(NAME_LABEL),
    );
    built.trace("webhooks.0.name", entry, "generateName", None);
    built
}

/// OLM writes it into each CRD. There the server demands of its path and its review versions what it
/// demands of an admission webhook's, so one of those stands in.
fn conversion(entry: &Node) -> Option<Built<'_>> {
    let crd = items(entry, "conversionCRDs").first()?.text();
    let fields = [
        ("name", "conversion.example.com".into()),
        ("sideEffects", "None".into()),
        (
            "admissionReviewVersions",
            field(entry, "admissionReviewVersions")?.clone(),
        ),
    ];
    let built = configuration(entry, "ValidatingWebhookConfiguration", fields.into_iter());
    Some(Built {
        title: format!("the conversion webhook of {}", code(crd)),
        ..built
    })
}

fn configuration<'b>(
    entry: &'b Node,
    kind: &str,
    fields: impl Iterator<Item = (&'b str, Node)>,
) -> Built<'b> {
    let path = field(entry, "webhookPath").map(|path| ("path", path.clone()));
    let service = map([
        ("name", "service".into()),
        ("namespace", "operators".into()),
    ]
    .into_iter()
    .chain(path));
    let mut built = Built::new(Source::Webhook, entry, API_VERSION, kind);
    built.set("metadata.name", "generated".into());
    built.set(
        "webhooks",
        list([map(
            fields.chain([("clientConfig", map([("service", service)]))])
        )]),
    );
    built.trace("webhooks.0", entry, "", None);
    built.trace(
        "webhooks.0.clientConfig.service.path",
        entry,
        "webhookPath",
        None,
    );
    built
}
