//! The fields that the server drops from a Service when an update leaves it with no use for them.
//!
//! This mirrors `dropTypeDependentFields` in Kubernetes' `pkg/registry/core/service/strategy.go`. A
//! field is dropped only if the stored Service needed it and the update leaves its value as it was.
//! Any other field stays, and the rules of `values::service` then reject it as they do on a create.
//!
//! The old object may be a manifest, which lacks the addresses and ports that the server allocated.
//! Any value may be the allocated one then, so it counts as unchanged.

use std::collections::HashSet;

use crate::builtin::values::is_zero;
use crdvet_base::kube::KubeVersion;
use crdvet_yaml::{ABSENT, Node, Value};

const TYPES: [&str; 4] = ["ClusterIP", "NodePort", "LoadBalancer", "ExternalName"];

/// Older servers cleared `externalTrafficPolicy` and `healthCheckNodePort` whatever their values.
const FIRST_TO_COMPARE_TRAFFIC_FIELDS: KubeVersion = KubeVersion::v1(23);

/// The new Service as the server validates it. Both objects are decoded.
pub fn drop_type_dependent_fields(old: &Node, new: &Node, kube: KubeVersion) -> Node {
    let mut service = new.clone();
    keep_headless(old, &mut service);
    let Some(new_spec) = new.get("spec") else {
        return service;
    };
    let absent = Node::from(Value::Null);
    let old = Spec(old.get("spec").unwrap_or(&absent));
    let new = Spec(new_spec);

    let mut dropped = dropped_address_fields(old, new);
    dropped.extend(dropped_load_balancer_fields(old, new));
    if drops_traffic_policy(old, new, kube) {
        dropped.push("externalTrafficPolicy");
    }
    if drops_health_check_port(old, new, kube) {
        dropped.push("healthCheckNodePort");
    }

    let spec = service
        .as_map_mut()
        .and_then(|fields| fields.get_mut("spec"));
    if let Some(spec) = spec.and_then(Node::as_map_mut) {
        spec.retain(|key, _| !dropped.contains(&key));
        if drops_node_ports(old, new)
            && let Some(ports) = spec.get_mut("ports")
        {
            remove_node_ports(ports);
        }
    }
    service
}

/// An update that leaves `clusterIP` out keeps the stored one, and a headless Service needs no ports.
fn keep_headless(old: &Node, new: &mut Node) {
    let was_headless = old
        .at(&["spec", "clusterIP"])
        .is_some_and(|address| address.text() == "None");
    let spec = new.get("spec").unwrap_or(&ABSENT);
    if was_headless
        && spec.text_of("clusterIP").is_empty()
        && matches!(spec.text_of("type"), "" | "ClusterIP")
    {
        new.set_at(&["spec", "clusterIP"], "None".into());
    }
}

fn dropped_address_fields(old: Spec<'_>, new: Spec<'_>) -> Vec<&'static str> {
    let mut dropped = Vec::new();
    if !old.needs_cluster_ip() || new.needs_cluster_ip() {
        return dropped;
    }
    if drops_cluster_ips(old, new) {
        dropped.extend(["clusterIP", "clusterIPs"]);
    }
    // The families that the server chose depend on the cluster.
    if old.is_allocated_or_same(new, "ipFamilies") {
        dropped.push("ipFamilies");
    }
    if new.0.text_of("ipFamilyPolicy") == old.ip_family_policy() {
        dropped.push("ipFamilyPolicy");
    }
    dropped
}

/// The server's `normalizeClusterIPs` runs first. If `clusterIPs` is left out, it restores the list
/// only for an unchanged `clusterIP`. Validation looks at the list alone, so another `clusterIP`
/// passes too.
fn drops_cluster_ips(old: Spec<'_>, new: Spec<'_>) -> bool {
    let Some(first) = new.0.items_of("clusterIPs").first() else {
        return true;
    };
    if new
        .given("clusterIP")
        .is_some_and(|address| address != first)
    {
        return false;
    }
    match old.given("clusterIP") {
        Some(old_address) => first == old_address && old.is_allocated_or_same(new, "clusterIPs"),
        // The server allocated an address, and that is never `None`.
        None => first.text() != "None",
    }
}

fn dropped_load_balancer_fields(old: Spec<'_>, new: Spec<'_>) -> Vec<&'static str> {
    let mut dropped = Vec::new();
    if !old.may_be("LoadBalancer") || new.may_be("LoadBalancer") {
        return dropped;
    }
    if old.allocates_node_ports() == new.allocates_node_ports() {
        dropped.push("allocateLoadBalancerNodePorts");
    }
    if old.0.field("loadBalancerClass") == new.0.field("loadBalancerClass") {
        dropped.push("loadBalancerClass");
    }
    dropped
}

fn drops_traffic_policy(old: Spec<'_>, new: Spec<'_>, kube: KubeVersion) -> bool {
    if !old.is_externally_accessible() || new.is_externally_accessible() {
        return false;
    }
    kube < FIRST_TO_COMPARE_TRAFFIC_FIELDS || old.traffic_policy() == new.traffic_policy()
}

fn drops_health_check_port(old: Spec<'_>, new: Spec<'_>, kube: KubeVersion) -> bool {
    if !old.needs_health_check_port() || new.needs_health_check_port() {
        return false;
    }
    kube < FIRST_TO_COMPARE_TRAFFIC_FIELDS || old.is_allocated_or_same(new, "healthCheckNodePort")
}

/// Ports may be added, removed or reordered, as long as no node port is new. One new one keeps them
/// all.
fn drops_node_ports(old: Spec<'_>, new: Spec<'_>) -> bool {
    if !old.needs_node_ports() || new.needs_node_ports() {
        return false;
    }
    let old_numbers = old.node_ports();
    let mut allocated = 0;
    if !old.may_be("LoadBalancer") || old.allocates_node_ports() {
        allocated = old
            .0
            .items_of("ports")
            .iter()
            .filter(|port| node_port(port).is_none())
            .count();
    }
    new.node_ports().difference(&old_numbers).count() <= allocated
}

fn node_port(port: &Node) -> Option<i64> {
    port.get("nodePort")
        .and_then(Node::as_i64)
        .filter(|number| *number != 0)
}

fn remove_node_ports(ports: &mut Node) {
    let Value::List(ports) = &mut ports.value else {
        return;
    };
    for port in ports.iter_mut().filter_map(Node::as_map_mut) {
        port.retain(|key, _| key != "nodePort");
    }
}

/// The `spec` of a Service, read with the server's defaults.
#[derive(Clone, Copy)]
struct Spec<'a>(&'a Node);

impl<'a> Spec<'a> {
    fn given(self, key: &str) -> Option<&'a Node> {
        self.0.get(key).filter(|value| !is_zero(value))
    }

    fn text_or(self, key: &str, default: &'a str) -> &'a str {
        self.given(key).map_or(default, Node::text)
    }

    /// A type that does not exist, such as the placeholder `${TYPE}`, may stand for any.
    fn may_be(self, service_type: &str) -> bool {
        let written = self.text_or("type", "ClusterIP");
        written == service_type || !TYPES.contains(&written)
    }

    /// Whether the new Service may have the value that is stored, for a field that the server fills
    /// in.
    fn is_allocated_or_same(self, new: Self, key: &str) -> bool {
        self.given(key).is_none() || self.given(key) == new.given(key)
    }

    fn needs_cluster_ip(self) -> bool {
        self.0.text_of("type") != "ExternalName"
    }

    fn needs_node_ports(self) -> bool {
        self.may_be("NodePort") || self.may_be("LoadBalancer")
    }

    fn needs_health_check_port(self) -> bool {
        self.may_be("LoadBalancer") && self.traffic_policy() != "Cluster"
    }

    fn is_externally_accessible(self) -> bool {
        self.needs_node_ports() || (self.may_be("ClusterIP") && self.given("externalIPs").is_some())
    }

    fn traffic_policy(self) -> &'a str {
        self.text_or("externalTrafficPolicy", "Cluster")
    }

    fn allocates_node_ports(self) -> bool {
        self.0
            .get("allocateLoadBalancerNodePorts")
            .and_then(Node::as_bool)
            .unwrap_or(true)
    }

    /// The default is that of the server's `initIPFamilies`.
    fn ip_family_policy(self) -> &'a str {
        let is_headless = self.0.text_of("clusterIP") == "None";
        if is_headless && self.given("selector").is_none() {
            return self.text_or("ipFamilyPolicy", "RequireDualStack");
        }
        self.text_or("ipFamilyPolicy", "SingleStack")
    }

    fn node_ports(self) -> HashSet<i64> {
        self.0
            .items_of("ports")
            .iter()
            .filter_map(node_port)
            .collect()
    }
}
