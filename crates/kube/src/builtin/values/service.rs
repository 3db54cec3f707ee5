//! Service. Whether an address or a node port is free, or in the cluster's range, is not known
//! here.
//!
//! On an update, `update::drop_type_dependent_fields` has removed what the old `type` left behind.

use super::addresses::{ROUTABLE, family_of};
use super::checks::{PROTOCOLS, unique, unique_by};
use super::field::Field;
use super::formats::{LABEL, QUALIFIED, TextFormat, domain_name, text_format};
use super::labels::labels;

const UNLESS_BALANCED: &str = "unless `type` is `LoadBalancer`";
const EXTERNAL_NAME: TextFormat = text_format(domain_name, "write it like `db.example.com`");

pub fn service(root: Field<'_>) {
    let spec = root.get("spec");
    let annotations = root.at(&["metadata", "annotations"]);
    let kind = spec.get("type").unless_zero().one_of(&[
        "ClusterIP",
        "NodePort",
        "LoadBalancer",
        "ExternalName",
    ]);
    let address = spec.get("clusterIP").unless_zero();
    if kind.text() == "ExternalName" {
        spec.get("externalName")
            .required_given(kind, "when `type` is `ExternalName`")
            .has_format(EXTERNAL_NAME);
        let lists = spec
            .set_fields(&["clusterIP", "clusterIPs", "ipFamilies"])
            .map(Field::unless_zero);
        for field in lists.chain(spec.find("ipFamilyPolicy")) {
            field.forbidden_given(&[kind], "when `type` is `ExternalName`");
        }
    } else {
        cluster_addresses(spec, address);
        if address.text() != "None" && spec.get("ports").is_zero() {
            spec.get("ports").report_missing(
                &[kind, address],
                "unless the Service is headless",
                "",
            );
        } else if address.text() == "None" && matches!(kind.text(), "NodePort" | "LoadBalancer") {
            address.reject_given(
                &[kind],
                format!("may not be `None` when `type` is {}", kind.shown()),
                "remove it",
            );
        }
    }
    ports(spec.get("ports"), kind);
    labels(spec.get("selector"));
    let affinity = spec
        .get("sessionAffinity")
        .unless_zero()
        .one_of(&["ClientIP", "None"]);
    if affinity.text() == "ClientIP" {
        spec.at(&["sessionAffinityConfig", "clientIP", "timeoutSeconds"])
            .within(1..=86_400);
    }
    for address in spec.items_of("externalIPs") {
        address.ip_address().has_format(ROUTABLE);
    }
    load_balancer(spec, kind, annotations);
    traffic(spec, kind);
    let [mode, hints] = ["topology-mode", "topology-aware-hints"]
        .map(|name| annotations.get(&format!("service.kubernetes.io/{name}")));
    if root.target_is_at_least(27) && mode.is_set() && hints.is_set() && mode.node != hints.node {
        mode.reject_given(
            &[hints],
            "differs from the older `topology-aware-hints`",
            "remove the older annotation",
        );
    }
}

/// Checks the fields that a port of a Service and of an Endpoints both have.
pub fn named_port<'a>(port: Field<'a>, all_ports: Field<'a>) {
    let name = port.get("name");
    if all_ports.count() > 1 && name.is_zero() {
        name.report_missing(&[], "when there are several ports", "");
    }
    name.unless_zero().has_format(LABEL);
    port.get("port").required().port();
    port.get("protocol").unless_zero().one_of(PROTOCOLS);
    port.get("appProtocol").has_format(QUALIFIED);
}

fn ports<'a>(ports: Field<'a>, kind: Field<'a>) {
    for port in ports.items() {
        named_port(port, ports);
        port.get("targetPort").unless_zero().port_or_name();
        let node_port = port.get("nodePort").unless_zero();
        match kind.text_or("ClusterIP") {
            "ClusterIP" => node_port.forbidden_given(&[kind], "when `type` is `ClusterIP`"),
            "NodePort" | "LoadBalancer" => {
                node_port.port();
            }
            _ => {}
        }
    }
    unique(ports.items().map(|port| port.get("name")));
    for key in ["port", "nodePort"] {
        let mut numbers = Vec::new();
        for port in ports.items() {
            let number = port.get(key);
            if !number.is_zero() {
                numbers.push((number, (number.int(), port.get("protocol").text_or("TCP"))));
            }
        }
        unique_by(numbers.into_iter(), |number| {
            format!("the number {} and the protocol", number.shown())
        });
    }
}

fn cluster_addresses<'a>(spec: Field<'a>, address: Field<'a>) {
    let addresses = spec.get("clusterIPs").at_most_items(2);
    let families = spec.get("ipFamilies");
    let policy =
        spec.get("ipFamilyPolicy")
            .one_of(&["SingleStack", "PreferDualStack", "RequireDualStack"]);
    for family in families.items() {
        family.one_of(&["IPv4", "IPv6"]);
    }
    unique(families.items());
    // An update that leaves `clusterIP` out keeps the stored address.
    if let Some(first) = addresses.items().next()
        && first.node != address.node
        && (spec.is_created() || address.is_set())
    {
        first.reject_given(
            &[address],
            "differs from `clusterIP`",
            "give `clusterIP` the first of the addresses",
        );
    }
    let all: Vec<_> = if addresses.is_zero() {
        vec![address]
    } else {
        addresses.items().take(2).collect()
    };
    if all.len() > 1 || address.text() != "None" {
        for address in &all {
            address.ip_address();
        }
    }
    unique_by(
        all.iter()
            .filter_map(|&address| Some((address, family_of(address)?))),
        |_| "the IP family".to_owned(),
    );
    for (&address, family) in all.iter().zip(families.items()) {
        if family_of(address).is_some_and(|own| own != family.text()) {
            address.reject_given(
                &[family],
                format!("is no {} address", family.shown()),
                "list `ipFamilies` in the addresses' order",
            );
        }
    }
    // A headless Service with no selector is dual-stack by default, and an update keeps the old
    // policy.
    let is_single_by_default =
        spec.is_created() && !(address.text() == "None" && spec.get("selector").is_zero());
    let is_single_stack =
        policy.text() == "SingleStack" || (!policy.is_set() && is_single_by_default);
    if !is_single_stack || !spec.is_created() || !spec.target_is_at_least(23) {
        return;
    }
    for list in [addresses, families] {
        if list.count() == 2 {
            list.reject_given(
                &[policy, list],
                "has two items, but the Service is single-stack",
                "set `ipFamilyPolicy: PreferDualStack`",
            );
        }
    }
}

fn load_balancer<'a>(spec: Field<'a>, kind: Field<'a>, annotations: Field<'a>) {
    let ranges = spec.get("loadBalancerSourceRanges").unless_zero();
    let annotated = annotations.get("service.beta.kubernetes.io/load-balancer-source-ranges");
    if kind.text() != "LoadBalancer" {
        let own_fields = spec.set_fields(&["allocateLoadBalancerNodePorts", "loadBalancerClass"]);
        for field in own_fields.chain([ranges, annotated]) {
            field.forbidden_given(&[kind], UNLESS_BALANCED);
        }
        return;
    }
    spec.get("loadBalancerClass").has_format(QUALIFIED);
    for range in ranges.items() {
        range.has_address_range(range.text().trim());
    }
    if !ranges.is_set() && !annotated.text().trim().is_empty() {
        for range in annotated.text().split(',') {
            annotated.has_address_range(range.trim());
        }
    }
}

fn traffic<'a>(spec: Field<'a>, kind: Field<'a>) {
    const POLICIES: &[&str] = &["Cluster", "Local"];
    let external = spec
        .get("externalTrafficPolicy")
        .unless_zero()
        .one_of(POLICIES);
    let is_external = match kind.text_or("ClusterIP") {
        "ClusterIP" => !spec.get("externalIPs").is_zero(),
        other => other != "ExternalName",
    };
    let health = spec.get("healthCheckNodePort").unless_zero().port();
    if !is_external {
        external.forbidden_given(
            &[kind],
            "unless the Service is a NodePort or a LoadBalancer, or has `externalIPs`",
        );
    }
    if (kind.text(), external.text()) != ("LoadBalancer", "Local") {
        health.forbidden_given(
            &[kind, external],
            &format!("{UNLESS_BALANCED} and `externalTrafficPolicy` is `Local`"),
        );
    }
    spec.get("internalTrafficPolicy").one_of(POLICIES);
    let mut distributions = vec!["PreferClose"];
    if spec.target_is_at_least(34) {
        distributions.extend(["PreferSameZone", "PreferSameNode"]);
    }
    spec.get("trafficDistribution").one_of(&distributions);
}
