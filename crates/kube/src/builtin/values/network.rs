//! NetworkPolicy.

use std::net::IpAddr;

use super::checks::PROTOCOLS;
use super::field::Field;
use super::formats::CIDR;
use super::labels;
use crdvet_base::gostd::net::{is_cidr_sloppy, parse_ip_sloppy};

pub fn network_policy(root: Field<'_>) {
    let spec = root.get("spec");
    labels::selector(spec.get("podSelector"));
    for (direction, peers) in [("ingress", "from"), ("egress", "to")] {
        for rule in spec.items_of(direction) {
            for entry in rule.items_of("ports") {
                port(entry);
            }
            for entry in rule.items_of(peers) {
                peer(entry);
            }
        }
    }
    for direction in spec.get("policyTypes").at_most_items(2).items() {
        direction.one_of(&["Ingress", "Egress"]);
    }
}

fn port(entry: Field<'_>) {
    entry.get("protocol").one_of(PROTOCOLS);
    let first = entry.get("port").port_or_name();
    let last = entry.get("endPort").port();
    match first.int() {
        None => last.forbidden_given(&[first], "unless `port` is a number"),
        Some(number) if last.int().is_some_and(|last| last < number) => {
            last.reject_given(
                &[first],
                format!("is {}, below `port`", last.shown()),
                format!("make it {number} or more"),
            );
        }
        Some(_) => {}
    }
}

fn peer(peer: Field<'_>) {
    let selectors: Vec<_> = peer
        .set_fields(&["podSelector", "namespaceSelector"])
        .collect();
    for &selector in &selectors {
        labels::selector(selector);
    }
    if selectors.is_empty() {
        peer.exactly_one_of(&["podSelector", "namespaceSelector", "ipBlock"]);
    }
    let Some(block) = peer.find("ipBlock") else {
        return;
    };
    if let Some(selector) = selectors.first() {
        let predicate = format!("may not be in one peer with {}", selector.key());
        block.reject(predicate, "make it a peer of its own: start it with `- `");
    }
    let whole = block.get("cidr").required().has_format(CIDR);
    for exception in block.items_of("except") {
        exception.has_format(CIDR);
        if let Some(outer) = AddressRange::parse(whole.text())
            && let Some(inner) = AddressRange::parse(exception.text())
            && !outer.strictly_contains(&inner)
        {
            let predicate = format!(
                "is {}, which is not a smaller part of {}",
                exception.shown(),
                whole.shown()
            );
            exception.reject_given(
                &[whole],
                predicate,
                "write a range inside `cidr`, with a longer prefix",
            );
        }
    }
}

struct AddressRange {
    address: IpAddr,
    prefix_length: u32,
}

impl AddressRange {
    fn parse(text: &str) -> Option<Self> {
        if !is_cidr_sloppy(text) {
            return None;
        }
        let (address, prefix_length) = text.split_once('/')?;
        Some(Self {
            address: parse_ip_sloppy(address)?,
            prefix_length: prefix_length.parse().ok()?,
        })
    }

    fn strictly_contains(&self, other: &Self) -> bool {
        let shared_bits = match (self.address, other.address) {
            (IpAddr::V4(own), IpAddr::V4(other)) => {
                (own.to_bits() ^ other.to_bits()).leading_zeros()
            }
            (IpAddr::V6(own), IpAddr::V6(other)) => {
                (own.to_bits() ^ other.to_bits()).leading_zeros()
            }
            _ => return false,
        };
        other.prefix_length > self.prefix_length && shared_bits >= self.prefix_length
    }
}
