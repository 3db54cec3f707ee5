//! Traffic that reaches no container: a port that none has, and a selector that just misses.

use super::references::service_calls;
use super::{STREAM, only_these, write_instead};
use crate::bundle::built::service_ports;
use crate::bundle::fields::{entries, field, items, text};
use crate::finding::{At, Finding, Findings, declare_rules};
use crate::set::{ObjectSet, SERVICE, SetObject, Workload, is_typo_of};
use crdvet_base::names;
use crdvet_base::wording::{closest, code};
use crdvet_kube::pod_security::HANDLER_PATHS;
use crdvet_yaml::{Entry, Node};

declare_rules! {
    /// A Service or a probe names a port that its container does not declare.
    ///
    /// The Service then has no endpoint for that port, and the probe always fails. A port that is given as a
    /// number need not be declared.
    PORT_NOT_DECLARED = Warning "port-not-declared" in Other(STREAM),
    bad "- kind: Service\n  metadata: {name: widget-operator}\n  spec: {ports: [{port: 443, targetPort: https}]}",
    good "- kind: Service\n  metadata: {name: widget-operator}\n  spec: {ports: [{port: 443, targetPort: webhook-server}]}";

    /// A Service's selector just misses the labels of a pod, and selects none.
    SELECTOR_MISSES = Warning "selector-misses" in Other(STREAM),
    bad "- kind: Service\n  metadata: {name: widget-operator}\n  spec: {selector: {app: widget-opreator}}",
    good "- kind: Service\n  metadata: {name: widget-operator}\n  spec: {selector: {app: widget-operator}}";

    /// Calls to a webhook go to a port that its Service lacks, or that is not its container's.
    ///
    /// Each write that the webhook covers then fails. The container's port counts as known if its name has
    /// `webhook` in it. The Service's ports are also compared with an APIService's and an Ingress's.
    WEBHOOK_PORT = Warning "webhook-port" in Other(STREAM),
    bad "- kind: ValidatingWebhookConfiguration\n  metadata: {name: widgets}\n  webhooks:\n  - name: widgets.example.com\n    admissionReviewVersions: [v1]\n    sideEffects: None\n    clientConfig: {service: {name: widget-operator, namespace: shop, port: 9443}}",
    good "- kind: ValidatingWebhookConfiguration\n  metadata: {name: widgets}\n  webhooks:\n  - name: widgets.example.com\n    admissionReviewVersions: [v1]\n    sideEffects: None\n    clientConfig: {service: {name: widget-operator, namespace: shop, port: 443}}";
}

/// A selector that selects nothing is compared with the labels of so many pods in its namespace.
const MOST_COMPARED_PODS: usize = 20;

/// A finding is compared with only so many of the latest, so that a large set stays fast.
const RECENT_FINDINGS: usize = 20;

pub fn check(set: &ObjectSet<'_>, out: &mut Findings) {
    for workload in &set.workloads.all {
        for container in workload.containers() {
            check_probes(set, container, out);
        }
    }
    // A workload that is not readable may have the labels and the ports.
    if !set.workloads.is_incomplete {
        for service in set.of_kind(SERVICE) {
            check_service(set, service, out);
        }
    }
    check_called_ports(set, out);
    check_webhooks_of_csv(set, out);
}

fn port_names<'n>(ports: impl IntoIterator<Item = &'n Node>) -> Vec<&'n str> {
    ports
        .into_iter()
        .map(|port| text(port, "name"))
        .filter(|name| !name.is_empty())
        .collect()
}

fn advise_on_name(finding: &mut Finding, written: &Node, declared: &[&str]) {
    if let Some(meant) = closest(written.text(), declared.iter().copied()) {
        finding.help(write_instead(written, meant));
    } else if let Some(names) = only_these(declared.iter().copied()) {
        finding.help(format!(
            "write {names} or a number, or declare a port of this name"
        ));
    } else {
        finding.help("write the port's number, or declare it under the container's `ports`");
    }
}

fn check_probes(set: &ObjectSet<'_>, container: &Node, out: &mut Findings) {
    for handler in HANDLER_PATHS.iter().filter_map(|path| container.at(path)) {
        let Some(port) = handler
            .at(&["httpGet", "port"])
            .or(handler.at(&["tcpSocket", "port"]))
        else {
            continue;
        };
        let declared = port_names(items(container, "ports"));
        if port.text().is_empty()
            || !set.steps.spend(declared.len())
            || declared.contains(&port.text())
        {
            continue;
        }
        let message = format!(
            "the container {} declares no port {}, so this call to it always fails",
            code(text(container, "name")),
            code(port.text())
        );
        let finding = out.add(&PORT_NOT_DECLARED, port, message);
        if let Some(ports) = field(container, "ports") {
            finding.related(ports, "its ports");
        }
        advise_on_name(finding, port, &declared);
    }
}

/// Returns None for a Service that has no selector, or past the limit on work.
fn pods_of<'s>(set: &ObjectSet<'s>, service: SetObject<'s>) -> Option<Vec<Workload<'s>>> {
    let selector = entries(service.node, "spec.selector");
    if selector.is_empty() || text(service.node, "spec.type") == "ExternalName" {
        return None;
    }
    set.workloads
        .selected_by(service.namespace, selector, set.steps)
}

/// A mesh or an agent may add a container, with ports of its own.
fn may_get_sidecar(workload: &Workload<'_>) -> bool {
    let mut keys = workload
        .labels()
        .iter()
        .chain(entries(workload.template, "metadata.annotations"));
    keys.any(|entry| {
        entry.key.contains("inject") && !matches!(entry.value.text(), "false" | "disabled")
    })
}

fn check_service<'s>(set: &ObjectSet<'s>, service: SetObject<'s>, out: &mut Findings) {
    let Some(pods) = pods_of(set, service) else {
        return;
    };
    let Some(first_pod) = pods.first() else {
        return check_selector(set, service, out);
    };
    let declared = port_names(pods.iter().flat_map(Workload::ports));
    for target in items(service.node, "spec.ports")
        .iter()
        .filter_map(|port| field(port, "targetPort"))
    {
        if target.text().is_empty()
            || !set.steps.spend(declared.len())
            || declared.contains(&target.text())
            || pods.iter().any(may_get_sidecar)
        {
            continue;
        }
        let message = format!(
            "{} declares no port {}, so the Service has no endpoint for it",
            first_pod.title(),
            code(target.text())
        );
        let finding = out.add(&PORT_NOT_DECLARED, target, message);
        finding.related(
            At::field(first_pod.pod, "containers"),
            "the pod that it selects",
        );
        advise_on_name(finding, target, &declared);
    }
}

fn check_selector<'s>(set: &ObjectSet<'s>, service: SetObject<'s>, out: &mut Findings) {
    let selector = entries(service.node, "spec.selector");
    for workload in set
        .workloads
        .in_namespace(service.namespace)
        .take(MOST_COMPARED_PODS)
    {
        if !set.steps.spend(selector.len() + workload.labels().len()) {
            return;
        }
        let mut unmet = selector
            .iter()
            .filter(|wanted| workload.label(&wanted.key) != Some(&wanted.value));
        let (Some(wanted), None) = (unmet.next(), unmet.next()) else {
            continue;
        };
        if let Some(label) = workload
            .labels()
            .iter()
            .find(|label| just_misses(set, wanted, label))
        {
            let message = format!(
                "the selector just misses the labels of {}, so the Service has no endpoints",
                workload.title()
            );
            let finding = if label.key == wanted.key {
                out.add(&SELECTOR_MISSES, &wanted.value, message)
                    .help(write_instead(&wanted.value, label.value.text()))
            } else {
                let help = write_instead(&Node::from(&*wanted.key), &label.key);
                out.add(&SELECTOR_MISSES, At::key(&wanted.value), message)
                    .help(help)
            };
            finding.related(&label.value, "the pod's label");
            return;
        }
    }
}

fn just_misses(set: &ObjectSet<'_>, wanted: &Entry, label: &Entry) -> bool {
    let (wanted_value, value) = (wanted.value.text(), label.value.text());
    if wanted.key != label.key {
        return wanted_value == value && is_typo_of(&wanted.key, &label.key);
    }
    is_typo_of(wanted_value, value)
        || (set.workloads.all.len() == 1 && set.differ_by_prefix(wanted_value, value))
}

fn check_called_ports(set: &ObjectSet<'_>, out: &mut Findings) {
    for call in service_calls(set) {
        let found = set.find(SERVICE, call.namespace, call.service.name.text());
        let Some(service) = found
            .and_then(|named| named.object)
            .filter(|service| service.is_readable)
        else {
            continue;
        };
        let ports = items(service.node, "spec.ports");
        if ports.is_empty() || !set.steps.spend(ports.len()) {
            continue;
        }
        let default_port = Node::from(443);
        let called = call.port.unwrap_or(&default_port);
        let key = if called.as_str().is_some() {
            "name"
        } else {
            "port"
        };
        match ports.iter().find(|port| field(port, key) == Some(called)) {
            Some(port) if call.is_webhook => {
                if let Some(target) = field(port, "targetPort").or(field(port, "port"))
                    && let Some(pods) = pods_of(set, service)
                {
                    check_container_port(&pods, target, target.into(), out);
                }
            }
            Some(_) => {}
            None => {
                let at = call.port.map_or(call.service.name.into(), At::from);
                let message = format!(
                    "the Service {} has no port {}, so {}",
                    code(service.name),
                    code(called.unquoted()),
                    call.consequence
                );
                let own: Vec<_> = ports
                    .iter()
                    .filter_map(|port| field(port, key))
                    .map(Node::unquoted)
                    .collect();
                let help = match only_these(own.iter().map(String::as_str)) {
                    Some(own) => format!("call the Service's port {own}, and not the container's"),
                    None => "call one of the Service's own ports".to_owned(),
                };
                out.add(&WEBHOOK_PORT, at, message)
                    .related(At::path(service.node, &["spec", "ports"]), "its ports")
                    .help(help);
            }
        }
    }
}

fn check_webhooks_of_csv(set: &ObjectSet<'_>, out: &mut Findings) {
    let Some(csv) = set.csv else { return };
    for port in service_ports(csv) {
        // An APIService is served on another port than the webhooks beside it.
        if field(port.entry, "generateName").is_none() || !set.steps.spend(set.workloads.all.len())
        {
            continue;
        }
        let Some(workload) = set
            .workloads
            .all
            .iter()
            .find(|workload| workload.name == port.deployment)
        else {
            continue;
        };
        let written = field(port.entry, "targetPort").or(field(port.entry, "containerPort"));
        let at = written.map_or(At::field(port.entry, "targetPort"), At::from);
        if port.target.as_str().is_none() {
            check_container_port(&[*workload], &port.target, at, out);
            continue;
        }
        let declared = port_names(workload.ports());
        // A name that no port can have is an error of its own.
        let name = written.filter(|name| names::port_name(name.text()).is_ok());
        if let Some(name) = name.filter(|name| !declared.contains(&name.text())) {
            let message = format!(
                "{} declares no port {}, so each call of the webhook fails",
                workload.title(),
                code(name.text())
            );
            let finding = out.add(&WEBHOOK_PORT, name, message);
            finding.related(At::field(workload.pod, "containers"), "its containers");
            advise_on_name(finding, name, &declared);
        }
    }
}

/// A container need not declare the port that it listens on. Only one that it declares for a webhook
/// shows that another number is wrong.
fn check_container_port(pods: &[Workload<'_>], target: &Node, at: At, out: &mut Findings) {
    let Some(number) = target.as_i64() else {
        return;
    };
    let mut webhook_port = None;
    for port in pods.iter().flat_map(Workload::ports) {
        let declared = field(port, "containerPort");
        if declared.and_then(Node::as_i64) == Some(number) {
            return;
        }
        if text(port, "name").contains("webhook") {
            webhook_port = webhook_port.or(declared);
        }
    }
    let is_configured = |pod: &Workload<'_>| {
        ["=", ":"]
            .iter()
            .any(|sign| pod.mentions(&format!("{sign}{number}")))
    };
    let Some(webhook_port) = webhook_port.filter(|_| !pods.iter().any(is_configured)) else {
        return;
    };
    // Several webhooks may share one port of a Service, which is then reported once.
    if out
        .since(0)
        .iter()
        .rev()
        .take(RECENT_FINDINGS)
        .any(|earlier| earlier.at == at)
    {
        return;
    }
    let message = format!(
        "calls of the webhook go to port {number} of the pod, whose webhook server has {}",
        webhook_port.unquoted()
    );
    out.add(&WEBHOOK_PORT, at, message)
        .related(webhook_port, "the container's port")
        .help(format!("write `targetPort: {}`", webhook_port.unquoted()));
}
