//! Containers: their names, ports and mounts.

use std::collections::HashSet;

use super::{Pod, containers, env, probes, resources, security};
use crate::builtin::values::checks::{PROTOCOLS, unique, unique_by};
use crate::builtin::values::field::Field;
use crate::builtin::values::formats::{LABEL, NO_BACKSTEPS, PORT_NAME, RELATIVE_PATH};

pub fn check_all(pod: &Pod<'_>) {
    let spec = pod.spec;
    for container in containers(spec) {
        common(container, pod);
    }
    unique(containers(spec).map(|container| container.get("name")));
    // 1.34 drops the restart policies that it keeps behind a gate, and 1.35 accepts them.
    let checks_restart = !spec.target_is_at_least(34);
    for container in spec.items_of("containers") {
        probes::check(container, spec);
        if checks_restart {
            container
                .get("restartPolicy")
                .forbidden_given(&[], "except in an init container");
        }
        if spec.get("hostNetwork").is_true() {
            for port in container.items_of("ports") {
                on_host_network(port, spec);
            }
        }
    }
    host_ports(spec.items_of("containers"));
    for container in spec.items_of("initContainers") {
        let restart = container.get("restartPolicy");
        if checks_restart {
            restart.one_of(&["Always"]);
        }
        if restart.text() == "Always" {
            probes::check(container, spec);
        } else {
            for field in container.set_fields(&[
                "lifecycle",
                "livenessProbe",
                "readinessProbe",
                "startupProbe",
            ]) {
                field.forbidden_given(
                    &[restart],
                    "in an init container, unless it is a sidecar with `restartPolicy: Always`",
                );
            }
        }
        host_ports([container].into_iter());
    }
}

/// Checks what init containers and the others share.
fn common<'a>(container: Field<'a>, pod: &Pod<'a>) {
    container.get("name").required().has_format(LABEL);
    container.requires(&["image"]);
    container
        .get("imagePullPolicy")
        .unless_zero()
        .one_of(&["Always", "IfNotPresent", "Never"]);
    container
        .get("terminationMessagePolicy")
        .unless_zero()
        .one_of(&["File", "FallbackToLogsOnError"]);
    for port in container.items_of("ports") {
        port.get("name").unless_zero().has_format(PORT_NAME);
        port.get("containerPort").required().port();
        port.get("hostPort").unless_zero().port();
        port.get("protocol").unless_zero().one_of(PROTOCOLS);
    }
    unique(container.items_of("ports").map(|port| port.get("name")));
    restart_rules(container);
    env::check(container);
    mounts(container, pod);
    devices(container, pod);
    resources::check_container(container, pod);
    security::check_container(container.get("securityContext"), pod.spec);
}

fn restart_rules(container: Field<'_>) {
    if !container.target_is_at_least(35) {
        return;
    }
    let policy = container
        .get("restartPolicy")
        .one_of(&["Always", "OnFailure", "Never"]);
    let rules = container.get("restartPolicyRules").at_most_items(20);
    if !rules.is_zero() {
        policy.required_given(rules, "with `restartPolicyRules`");
    }
    let mut actions = vec!["Restart"];
    if container.target_is_at_least(36) {
        actions.push("RestartAllContainers");
    }
    for rule in rules.items() {
        rule.get("action").required_one_of(&actions);
        let codes = rule.get("exitCodes");
        codes.get("operator").required_one_of(&["In", "NotIn"]);
        codes.get("values").at_most_items(255);
    }
}

/// Containers that run at the same time cannot share a port of the node.
fn host_ports<'a>(containers: impl Iterator<Item = Field<'a>>) {
    let mut bindings = Vec::new();
    for container in containers {
        for port in container.items_of("ports") {
            let number = port.get("hostPort");
            if !number.is_zero() {
                let protocol = port.get("protocol").text_or("TCP");
                bindings.push((
                    number,
                    (number.int(), protocol, port.node.text_of("hostIP")),
                ));
            }
        }
    }
    unique_by(bindings.into_iter(), |number| {
        format!("the number {} and the protocol", number.shown())
    });
}

fn on_host_network<'a>(port: Field<'a>, spec: Field<'a>) {
    let host = port.get("hostPort");
    let inner = port.get("containerPort");
    if !host.is_zero() && host.node != inner.node {
        let predicate = format!(
            "is {}, but must equal `containerPort` when `hostNetwork` is true",
            host.shown()
        );
        host.reject_given(
            &[inner, spec.get("hostNetwork")],
            predicate,
            "remove `hostPort`",
        );
    }
}

fn mounts<'a>(container: Field<'a>, pod: &Pod<'a>) {
    for mount in container.items_of("volumeMounts") {
        pod.volumes.resolve(mount.get("name"), pod.spec);
        mount.requires(&["mountPath"]);
        let [path, expression] = ["subPath", "subPathExpr"]
            .map(|key| mount.get(key).unless_zero().has_format(RELATIVE_PATH));
        if path.is_set() {
            expression.forbidden_given(&[path], "together with `subPath`");
        }
        let propagation =
            mount
                .get("mountPropagation")
                .one_of(&["None", "HostToContainer", "Bidirectional"]);
        if propagation.text() == "Bidirectional" {
            let privileged = container.at(&["securityContext", "privileged"]);
            if !privileged.is_true() {
                let help = "write `HostToContainer`, or set `securityContext.privileged: true`";
                propagation.reject_given(
                    &[privileged],
                    "is `Bidirectional`, which needs a privileged container",
                    help,
                );
            }
        }
        let recursive =
            mount
                .get("recursiveReadOnly")
                .one_of(&["Disabled", "IfPossible", "Enabled"]);
        if recursive.text_or("Disabled") != "Disabled" {
            let read_only = mount.get("readOnly");
            if !read_only.is_true() || propagation.text_or("None") != "None" {
                recursive.forbidden_given(
                    &[read_only, propagation],
                    "unless `readOnly` is true and `mountPropagation` is `None`",
                );
            }
        }
    }
    let mount_paths = container
        .items_of("volumeMounts")
        .map(|mount| mount.get("mountPath"));
    let device_paths = container
        .items_of("volumeDevices")
        .map(|device| device.get("devicePath"));
    unique(mount_paths.chain(device_paths));
}

/// A StatefulSet's claim template counts too. Of all volumes, only it has `metadata`.
fn is_claim(volume: Field<'_>) -> bool {
    volume
        .set_fields(&["persistentVolumeClaim", "ephemeral", "metadata"])
        .next()
        .is_some()
}

fn devices<'a>(container: Field<'a>, pod: &Pod<'a>) {
    let Some(devices) = container.find("volumeDevices") else {
        return;
    };
    let mounted: HashSet<_> = container
        .node
        .items_of("volumeMounts")
        .iter()
        .map(|mount| mount.text_of("name"))
        .collect();
    for device in devices.items() {
        let name = device.get("name");
        device.get("devicePath").required().has_format(NO_BACKSTEPS);
        if let Some(volume) = pod.volumes.resolve(name, pod.spec)
            && !is_claim(volume)
        {
            name.reject_given(
                &[volume],
                "names a volume that is no claim",
                "name a `persistentVolumeClaim` or `ephemeral` volume",
            );
        } else if mounted.contains(name.text()) {
            name.reject(
                "names a volume that is also in `volumeMounts`",
                "use it as a device or as a mount",
            );
        }
    }
    unique(devices.items().map(|device| device.get("name")));
    let host_users = pod.spec.get("hostUsers");
    if host_users.is_false() && devices.target_is_at_least(34) {
        devices
            .unless_zero()
            .forbidden_given(&[host_users], "when `hostUsers` is false");
    }
}
