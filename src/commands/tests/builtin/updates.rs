//! Updates of built-in kinds.

use super::{brief, deployment, object, update};
use crate::commands::tests::examples::patched;

#[test]
fn an_update_may_not_change_immutable_fields() {
    let rbac = "rbac.authorization.k8s.io/v1";
    let role = "roleRef: {kind: Role, name: a}";
    let job = object(
        "batch/v1",
        "Job",
        "spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: 'i:1'}]}}}",
    );
    let stored_job = "spec: {completions: 1, selector: {matchLabels: {controller-uid: u}}, template: {metadata: {labels: {controller-uid: u}}, \
        spec: {dnsPolicy: ClusterFirst, securityContext: {}, containers: [{name: c, image: 'i:1', imagePullPolicy: IfNotPresent}]}}}";
    let claim = |size| {
        format!(
            "spec: {{volumeClaimTemplates: [{{metadata: {{name: v}}, spec: {{accessModes: [ReadWriteOnce], resources: {{requests: {{storage: {size}}}}}}}}}]}}"
        )
    };
    let set = patched(deployment("kind: StatefulSet"), &claim("1Gi"));
    // `kubectl get` shows each claim template with its type.
    let typed_claim = claim("1Gi").replace(
        "[{metadata",
        "[{apiVersion: v1, kind: PersistentVolumeClaim, metadata",
    );
    let sealed = object("v1", "Secret", "{immutable: true, data: {a: Yg==}}");
    let service = object("v1", "Service", "spec: {ports: [{port: 1}]}");
    for (old, patch, expected) in [
        (
            &object(rbac, "RoleBinding", role),
            "roleRef: {name: b}",
            "/roleRef/name",
        ),
        (
            &object(rbac, "RoleBinding", role),
            "roleRef: {apiGroup: rbac.authorization.k8s.io}",
            "",
        ),
        (&object("v1", "Secret", "{}"), "type: Opaque", ""),
        (
            &object("v1", "Secret", "{}"),
            "type: example.com/a",
            "/type",
        ),
        (&sealed, "{data: null, stringData: {a: b}}", ""),
        (&sealed, "stringData: {a: c}", "/stringData/a"),
        (&sealed, "immutable: false", "/immutable"),
        (
            &object("v1", "ConfigMap", "{immutable: true}"),
            "data: {a: ''}",
            "/data/a",
        ),
        (
            &object("v1", "ConfigMap", "{}"),
            "{immutable: true, data: {a: b}}",
            "",
        ),
        (&service, "spec: {clusterIP: None}", "/spec/clusterIP"),
        (
            &patched(service.clone(), "spec: {clusterIP: 192.0.2.1}"),
            "spec: {clusterIP: null}",
            "",
        ),
        (
            &object("scheduling.k8s.io/v1", "PriorityClass", "value: 1"),
            "value: 2",
            "/value",
        ),
        (&set, &claim("1024Mi"), ""),
        (&set, &typed_claim, ""),
        (
            &object(
                "v1",
                "PersistentVolumeClaim",
                "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1}}}",
            ),
            "spec: {resources: {limits: {storage: 2}}}",
            "/spec/resources/limits/storage",
        ),
        (
            &set,
            &claim("2Gi"),
            "/spec/volumeClaimTemplates/0/spec/resources/requests/storage",
        ),
        (
            &set,
            "spec: {replicas: 3, podManagementPolicy: OrderedReady}",
            "",
        ),
        (&job, stored_job, ""),
        (
            &job,
            "spec: {template: {spec: {nodeSelector: {a: b}}}}",
            "…/nodeSelector/a",
        ),
        (
            &patched(job.clone(), "spec: {suspend: true}"),
            "spec: {template: {spec: {nodeSelector: {a: b}}}}",
            "",
        ),
        // A rule that came later spares what is stored.
        (
            &patched(set.clone(), "spec: {serviceName: A}"),
            "spec: {replicas: 2}",
            "",
        ),
    ] {
        let expected = if expected.is_empty() {
            String::new()
        } else {
            format!("Error immutable {expected}")
        };
        assert_eq!(
            brief(&update(old, &patched(old.clone(), patch), 34)),
            expected,
            "{patch} on {old}"
        );
    }
}

#[test]
fn a_pod_keeps_its_spec() {
    let pod = |container: &str, rest: &str| {
        object(
            "v1",
            "Pod",
            &format!("spec: {{containers: [{{name: c, image: 'i:1', {container}}}], {rest}}}"),
        )
    };
    let plain = pod("", "");
    let with_env = pod("env: [{name: A, value: a}]", "");
    let stored = patched(
        pod(
            "env: [{name: INJECTED}, {name: A, value: a}], volumeMounts: [{name: token, mountPath: /t}]",
            "nodeName: n1, volumes: [{name: token, emptyDir: {}}], tolerations: [{operator: Exists}]",
        ),
        "metadata: {uid: u}",
    );
    let limits = "limits: {cpu: 1}";
    let gate = "schedulingGates: [{name: g}]";
    let tolerant = pod("", "tolerations: [{key: k, operator: Exists}]");
    let deadline = |seconds: u8| pod("", &format!("activeDeadlineSeconds: {seconds}"));
    for (old, new, expected) in [
        (
            &plain,
            &patched(
                plain.clone(),
                "spec: {containers: [{name: c, image: other}]}",
            ),
            "",
        ),
        (
            &plain,
            &pod(
                "imagePullPolicy: IfNotPresent",
                "restartPolicy: Always, serviceAccountName: default",
            ),
            "",
        ),
        (&plain, &with_env, "/spec/containers/0/env"),
        (
            &with_env,
            &pod("env: [{name: A, value: b}]", ""),
            "/spec/containers/0/env/0/value",
        ),
        (&with_env, &plain, "/spec/containers/0"),
        (
            &plain,
            &pod("", "restartPolicy: Never"),
            "/spec/restartPolicy",
        ),
        (
            &pod(&format!("resources: {{{limits}}}"), ""),
            &pod(
                &format!("resources: {{{limits}, requests: {{cpu: 1000m}}}}"),
                "",
            ),
            "",
        ),
        (&stored, &with_env, ""),
        (
            &stored,
            &pod("env: [{name: A, value: b}]", ""),
            "/spec/containers/0/env/0/value",
        ),
        (&stored, &pod("", "nodeName: n2"), "/spec/nodeName"),
        (
            &pod("", "terminationGracePeriodSeconds: 1"),
            &pod("", "terminationGracePeriodSeconds: -1"),
            "",
        ),
        (&plain, &tolerant, ""),
        (&tolerant, &plain, "/spec"),
        (&deadline(9), &deadline(5), ""),
        (&deadline(5), &deadline(9), "/spec/activeDeadlineSeconds"),
        (&pod("", gate), &pod("", "nodeSelector: {a: b}"), ""),
        (&plain, &pod("", gate), "/spec/schedulingGates"),
    ] {
        let expected = if expected.is_empty() {
            String::new()
        } else {
            format!("Error immutable {expected}")
        };
        let mut found = update(old, new, 34);
        // A negative grace period is allowed, and has a warning of its own.
        found.retain(|finding| finding.rule != "builtin-ignored");
        assert_eq!(brief(&found), expected, "{new} on {old}");
    }
}

#[test]
fn an_update_of_a_service_drops_only_unchanged_fields_that_the_old_type_needed() {
    let service = |spec: &str| {
        patched(
            object("v1", "Service", "spec: {ports: [{port: 80}]}"),
            &format!("spec: {{{spec}}}"),
        )
    };
    let port = "ports: [{port: 80, nodePort: 30080}]";
    let node_port = &format!("type: NodePort, {port}");
    let external =
        |fields: &str| format!("type: ExternalName, externalName: a.example.com, {fields}");
    let local = "type: LoadBalancer, externalTrafficPolicy: Local, healthCheckNodePort: 30090";
    let classed = "type: LoadBalancer, loadBalancerClass: a.io/b";
    let cases: &[(&str, &str, &str)] = &[
        ("", port, "ports/0/nodePort"),
        (node_port, port, ""),
        (
            node_port,
            "ports: [{port: 80, nodePort: 30081}]",
            "ports/0/nodePort",
        ),
        (
            node_port,
            "ports: [{name: a, port: 1}, {name: b, port: 2, nodePort: 30080}]",
            "",
        ),
        // The manifest does not say which port the server allocated.
        ("type: NodePort", port, ""),
        (
            "type: LoadBalancer, allocateLoadBalancerNodePorts: false",
            port,
            "ports/0/nodePort",
        ),
        (
            "clusterIP: 10.0.0.1",
            &external("clusterIP: 10.0.0.1, clusterIPs: [10.0.0.1]"),
            "",
        ),
        ("clusterIP: 10.0.0.1", &external("clusterIP: 10.0.0.2"), ""),
        (
            &external(""),
            &external("clusterIPs: [10.0.0.1]"),
            "clusterIPs",
        ),
        (
            "",
            "clusterIP: 10.0.0.1, clusterIPs: [10.0.0.2]",
            "clusterIPs/0",
        ),
        (
            "clusterIP: 10.0.0.1",
            &external("clusterIPs: [10.0.0.2]"),
            "clusterIPs",
        ),
        ("", &external("clusterIP: 10.0.0.1"), ""),
        ("", &external("clusterIPs: [None]"), "clusterIPs"),
        (&external(""), &external("clusterIP: 10.0.0.1"), "clusterIP"),
        ("ipFamilies: [IPv4]", &external("ipFamilies: [IPv4]"), ""),
        (
            "ipFamilies: [IPv4]",
            &external("ipFamilies: [IPv6]"),
            "ipFamilies",
        ),
        ("", &external("ipFamilyPolicy: SingleStack"), ""),
        (
            "",
            &external("ipFamilyPolicy: PreferDualStack"),
            "ipFamilyPolicy",
        ),
        (
            "clusterIP: None",
            &external("ipFamilyPolicy: RequireDualStack"),
            "",
        ),
        (local, "type: LoadBalancer, healthCheckNodePort: 30090", ""),
        (
            local,
            "type: LoadBalancer, healthCheckNodePort: 30091",
            "healthCheckNodePort",
        ),
        (
            "type: LoadBalancer",
            "healthCheckNodePort: 30090",
            "healthCheckNodePort",
        ),
        (
            "type: LoadBalancer",
            "allocateLoadBalancerNodePorts: true",
            "",
        ),
        (
            "type: LoadBalancer",
            "allocateLoadBalancerNodePorts: false",
            "allocateLoadBalancerNodePorts",
        ),
        (
            node_port,
            "allocateLoadBalancerNodePorts: true",
            "allocateLoadBalancerNodePorts",
        ),
        (classed, "loadBalancerClass: a.io/b", ""),
        (classed, "loadBalancerClass: a.io/c", "loadBalancerClass"),
        (local, "externalTrafficPolicy: Local", ""),
        (node_port, "externalTrafficPolicy: Cluster", ""),
        (
            node_port,
            "externalTrafficPolicy: Local",
            "externalTrafficPolicy",
        ),
        (
            "externalIPs: [192.0.2.1]",
            "externalTrafficPolicy: Cluster",
            "",
        ),
        (
            "",
            "externalTrafficPolicy: Cluster",
            "externalTrafficPolicy",
        ),
    ];
    for (old, new, field) in cases {
        let expected = if field.is_empty() {
            String::new()
        } else {
            format!("Error value /spec/{field}")
        };
        assert_eq!(
            brief(&update(&service(old), &service(new), 34)),
            expected,
            "{old} to {new}"
        );
    }
    assert_eq!(
        brief(&update(&service("type: '${TYPE}'"), &service(port), 34)),
        ""
    );

    // Before 1.23, the server drops these two whatever their values.
    for (old, new) in [
        (local, "healthCheckNodePort: 30091"),
        (node_port, "externalTrafficPolicy: Local"),
    ] {
        assert_eq!(
            brief(&update(&service(old), &service(new), 22)),
            "",
            "{new}"
        );
        assert_ne!(
            brief(&update(&service(old), &service(new), 23)),
            "",
            "{new}"
        );
    }
}

#[test]
fn an_update_that_leaves_out_cluster_ip_must_list_the_old_address_first() {
    let service = |field: &str| {
        object(
            "v1",
            "Service",
            &format!("spec: {{ports: [{{port: 80}}], {field}}}"),
        )
    };
    let old = service("clusterIP: 10.0.0.1");
    assert_eq!(
        brief(&update(&old, &service("clusterIPs: [10.0.0.1]"), 34)),
        ""
    );
    assert!(
        brief(&update(&old, &service("clusterIPs: [10.0.0.2]"), 34))
            .ends_with(" /spec/clusterIPs/0")
    );
}
