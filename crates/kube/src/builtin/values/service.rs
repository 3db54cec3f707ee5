//! Service. Whether an address or a node port is free, or in the cluster's range, is not known here.
//!
//! On an update, `update::drop_type_dependent_fields` has removed what the old `type` left behind.

use std::net::IpAddr;

use super::checks::{PROTOCOLS, unique, unique_by};
use super::field::Field;
use super::labels::labels;
use super::shapes::{CIDR, IP, LABEL, QUALIFIED, SUBDOMAIN, demand, shape};
use crdvet_base::gostd::net::parse_ip_sloppy;
use crdvet_base::names::NameCheck;

const UNLESS_BALANCED: &str = "unless `type` is `LoadBalancer`";

pub fn service(root: Field<'_>) {
    let (spec, annotations) = (root.get("spec"), root.at(&["metadata", "annotations"]));
    let kind = spec.get("type").nonzero().one_of(&[
        "ClusterIP",
        "NodePort",
        "LoadBalancer",
        "ExternalName",
    ]);
    let address = spec.get("clusterIP").nonzero();
    if kind.text() == "ExternalName" {
        let host = shape(
            |name| (SUBDOMAIN.check)(name.strip_suffix('.').unwrap_or(name)),
            "write it like `db.example.com`",
        );
        spec.get("externalName")
            .required_given(kind, "when `type` is `ExternalName`")
            .named(host);
        let lists = spec
            .each(&["clusterIP", "clusterIPs", "ipFamilies"])
            .map(Field::nonzero);
        for field in lists.chain(spec.find("ipFamilyPolicy")) {
            field.forbidden_given(&[kind], "when `type` is `ExternalName`");
        }
    } else {
        cluster_addresses(spec, address);
        if address.text() != "None" && spec.get("ports").is_zero() {
            spec.get("ports")
                .lack(&[kind, address], "unless the Service is headless", "");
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
    if spec
        .get("sessionAffinity")
        .nonzero()
        .one_of(&["ClientIP", "None"])
        .text()
        == "ClientIP"
    {
        spec.at(&["sessionAffinityConfig", "clientIP", "timeoutSeconds"])
            .within(1..=86_400);
    }
    for address in spec.items_of("externalIPs") {
        address.named(IP).named(shape(
            routable,
            "write an address that other hosts can reach",
        ));
    }
    load_balancer(spec, kind, annotations);
    traffic(spec, kind);
    let [mode, hints] = ["topology-mode", "topology-aware-hints"]
        .map(|name| annotations.get(&format!("service.kubernetes.io/{name}")));
    if root.since(27) && mode.is_set() && hints.is_set() && mode.node != hints.node {
        mode.reject_given(
            &[hints],
            "differs from the older `topology-aware-hints`",
            "remove the older annotation",
        );
    }
}

fn ports<'a>(ports: Field<'a>, kind: Field<'a>) {
    for port in ports.items() {
        let name = port.get("name");
        if ports.count() > 1 && name.is_zero() {
            name.lack(&[], "when there are several ports", "");
        }
        name.nonzero().named(LABEL);
        port.get("port").required().port();
        port.get("protocol").nonzero().one_of(PROTOCOLS);
        port.get("targetPort").nonzero().port_or_name();
        port.get("appProtocol").named(QUALIFIED);
        let node_port = port.get("nodePort").nonzero();
        match kind.text_or("ClusterIP") {
            "ClusterIP" => node_port.forbidden_given(&[kind], "when `type` is `ClusterIP`"),
            "NodePort" | "LoadBalancer" => _ = node_port.port(),
            _ => {}
        }
    }
    unique(ports.items().map(|port| port.get("name")));
    for key in ["port", "nodePort"] {
        let numbered = ports
            .items()
            .map(|port| (port.get(key), port.get("protocol").text_or("TCP")));
        let keyed = numbered
            .filter(|(number, _)| !number.is_zero())
            .map(|(number, protocol)| (number, (number.int(), protocol)));
        unique_by(keyed, |number| {
            format!("the number {} and the protocol", number.shown())
        });
    }
}

fn cluster_addresses<'a>(spec: Field<'a>, address: Field<'a>) {
    let (addresses, families) = (
        spec.get("clusterIPs").at_most_items(2),
        spec.get("ipFamilies"),
    );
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
    let family_of = |field: Field<'_>| {
        parse_ip_sloppy(field.text()).map(|it| {
            if it.to_canonical().is_ipv4() {
                "IPv4"
            } else {
                "IPv6"
            }
        })
    };
    if all.len() > 1 || address.text() != "None" {
        for address in &all {
            address.named(IP);
        }
    }
    unique_by(
        all.iter().filter_map(|&it| Some((it, family_of(it)?))),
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
    // A headless Service with no selector is dual-stack by default, and an update keeps the old policy.
    let is_single_by_default =
        spec.is_created() && !(address.text() == "None" && spec.get("selector").is_zero());
    if policy.text() == "SingleStack" || !policy.is_set() && is_single_by_default {
        for list in [addresses, families]
            .into_iter()
            .filter(|list| list.count() == 2 && spec.is_created() && spec.since(23))
        {
            list.reject_given(
                &[policy, list],
                "has two items, but the Service is single-stack",
                "set `ipFamilyPolicy: PreferDualStack`",
            );
        }
    }
}

fn routable(text: &str) -> NameCheck {
    let is_special = match parse_ip_sloppy(text).map(|address| address.to_canonical()) {
        Some(IpAddr::V4(it)) => {
            it.is_unspecified()
                || it.is_loopback()
                || it.is_link_local()
                || matches!(it.octets(), [224, 0, 0, _])
        }
        Some(IpAddr::V6(it)) => {
            let [first, ..] = it.segments();
            it.is_unspecified()
                || it.is_loopback()
                || it.is_unicast_link_local()
                || first & 0xff0f == 0xff02
        }
        None => false,
    };
    demand(
        !is_special,
        "it is an unspecified, loopback or link-local address",
    )
}

fn load_balancer<'a>(spec: Field<'a>, kind: Field<'a>, annotations: Field<'a>) {
    let ranges = spec.get("loadBalancerSourceRanges").nonzero();
    let annotated = annotations.get("service.beta.kubernetes.io/load-balancer-source-ranges");
    if kind.text() != "LoadBalancer" {
        let own_fields = spec.each(&["allocateLoadBalancerNodePorts", "loadBalancerClass"]);
        for field in own_fields.chain([ranges, annotated]) {
            field.forbidden_given(&[kind], UNLESS_BALANCED);
        }
        return;
    }
    spec.get("loadBalancerClass").named(QUALIFIED);
    for range in ranges.items() {
        range.named(shape(|text| (CIDR.check)(text.trim()), CIDR.help));
    }
    if !ranges.is_set() && !annotated.text().trim().is_empty() {
        annotated.named(shape(
            |text| {
                text.split(',')
                    .try_for_each(|range| (CIDR.check)(range.trim()))
            },
            CIDR.help,
        ));
    }
}

fn traffic<'a>(spec: Field<'a>, kind: Field<'a>) {
    const POLICIES: &[&str] = &["Cluster", "Local"];
    let external = spec.get("externalTrafficPolicy").nonzero().one_of(POLICIES);
    let is_external = match kind.text_or("ClusterIP") {
        "ClusterIP" => !spec.get("externalIPs").is_zero(),
        other => other != "ExternalName",
    };
    let health = spec.get("healthCheckNodePort").nonzero().port();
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
    let newer: &[_] = if spec.since(34) {
        &["PreferSameZone", "PreferSameNode"]
    } else {
        &[]
    };
    spec.get("trafficDistribution")
        .one_of(&[&["PreferClose"], newer].concat());
}
