//! A reference that just misses the Service or the workload that it is meant for.

use super::{Reference, STREAM};
use crate::bundle::fields::{at, field, items, non_empty_string, text};
use crate::finding::{Findings, declare_rules};
use crate::project::group_and_version;
use crate::set::{CRD, KindKey, ObjectSet, SERVICE, SetObject};
use crdvet_yaml::Node;

declare_rules! {
    /// A webhook, a conversion, an APIService, an Ingress or an autoscaler just misses its target.
    ///
    /// The name or the namespace is one typo or one name prefix away from that of a shipped object. Kustomize
    /// leaves such a name behind if it does not know that a field is a reference.
    REFERENCE_MISSES = Warning "reference-misses" in Other(STREAM),
    bad "- kind: HorizontalPodAutoscaler\n  metadata: {name: widget-operator}\n  spec:\n    maxReplicas: 3\n    scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: operator}",
    good "- kind: HorizontalPodAutoscaler\n  metadata: {name: widget-operator}\n  spec:\n    maxReplicas: 3\n    scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: widget-operator}";
}

/// A place where an object says which Service to call.
pub(super) struct ServiceCall<'s> {
    pub service: Reference<'s>,
    /// The namespace that is written, or else the caller's own.
    pub namespace: &'s str,
    /// The port's number or name. Without one, it is 443.
    pub port: Option<&'s Node>,
    pub is_webhook: bool,
    /// What happens if the call goes nowhere, as a clause.
    pub consequence: &'static str,
}

pub(super) fn service_calls<'s>(set: &ObjectSet<'s>) -> Vec<ServiceCall<'s>> {
    let mut calls = Vec::new();
    for &object in set.objects.iter().filter(|object| object.is_readable) {
        let node = object.node;
        match object.kind {
            ("admissionregistration.k8s.io", _) => {
                for service in items(node, "webhooks")
                    .iter()
                    .filter_map(|webhook| at(webhook, "clientConfig.service"))
                {
                    calls.extend(call_by_server(
                        service,
                        true,
                        "each call of the webhook fails",
                    ));
                }
            }
            // OLM writes the Service of a conversion webhook itself.
            CRD if set.csv.is_none() && text(node, "spec.conversion.strategy") == "Webhook" => {
                let service = at(node, "spec.conversion.webhook.clientConfig.service")
                    .or(at(node, "spec.conversion.webhookClientConfig.service"));
                calls.extend(service.and_then(|service| {
                    call_by_server(service, true, "no resource can be converted")
                }));
            }
            ("apiregistration.k8s.io", "APIService") => {
                let consequence = "the API is never available, and no namespace can be deleted";
                calls.extend(
                    at(node, "spec.service")
                        .and_then(|service| call_by_server(service, false, consequence)),
                );
            }
            ("networking.k8s.io", "Ingress") => add_backends(object, &mut calls),
            _ => {}
        }
    }
    calls
}

fn call_by_server<'s>(
    service: &'s Node,
    is_webhook: bool,
    consequence: &'static str,
) -> Option<ServiceCall<'s>> {
    Some(ServiceCall {
        service: Reference {
            name: non_empty_string(service, "name")?,
            namespace: non_empty_string(service, "namespace"),
        },
        namespace: text(service, "namespace"),
        port: field(service, "port"),
        is_webhook,
        consequence,
    })
}

fn add_backends<'s>(ingress: SetObject<'s>, calls: &mut Vec<ServiceCall<'s>>) {
    let mut backends = Vec::from_iter(at(ingress.node, "spec.defaultBackend.service"));
    for path in items(ingress.node, "spec.rules")
        .iter()
        .flat_map(|rule| items(rule, "http.paths"))
    {
        backends.extend(at(path, "backend.service"));
    }
    for backend in backends {
        let port = at(backend, "port.number").or(at(backend, "port.name"));
        // For the AWS controller, this name says that an annotation has the real backend.
        if let Some(name) = non_empty_string(backend, "name")
            && port.is_some_and(|port| port.text() != "use-annotation")
        {
            calls.push(ServiceCall {
                service: Reference {
                    name,
                    namespace: None,
                },
                namespace: ingress.namespace,
                port,
                is_webhook: false,
                consequence: "these requests reach no pod",
            });
        }
    }
}

pub fn check(set: &ObjectSet<'_>, out: &mut Findings) {
    for call in service_calls(set) {
        check_reference(
            set,
            SERVICE,
            call.namespace,
            call.service,
            call.consequence,
            out,
        );
    }
    for autoscaler in set.of_kind(("autoscaling", "HorizontalPodAutoscaler")) {
        let Some(target) = at(autoscaler.node, "spec.scaleTargetRef") else {
            continue;
        };
        if let Some(name) = non_empty_string(target, "name") {
            let kind = (group_and_version(target).0, text(target, "kind"));
            let reference = Reference {
                name,
                namespace: None,
            };
            check_reference(
                set,
                kind,
                autoscaler.namespace,
                reference,
                "the autoscaler scales nothing",
                out,
            );
        }
    }
}

fn check_reference<'s>(
    set: &ObjectSet<'s>,
    kind: KindKey<'s>,
    namespace: &str,
    reference: Reference<'s>,
    consequence: &str,
    out: &mut Findings,
) {
    let Some(miss) = set.near_miss(kind, namespace, reference.name.text()) else {
        return;
    };
    // A reference that cannot name a namespace may be meant for an object in its own.
    if miss.has_wrong_namespace && reference.namespace.is_none() {
        return;
    }
    let (place, help) = reference.correction(&miss);
    let message = format!(
        "no {} is shipped, so {consequence}",
        reference.describe(kind.1, &miss)
    );
    out.add(&REFERENCE_MISSES, place, message)
        .related(miss.meant.name, "this one is")
        .help(help);
}
