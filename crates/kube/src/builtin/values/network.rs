//! NetworkPolicy.

use std::net::IpAddr;

use super::checks::PROTOCOLS;
use super::field::Field;
use super::labels;
use super::shapes::CIDR;
use crdvet_base::gostd::net::{is_cidr_sloppy, parse_ip_sloppy};

pub fn network_policy(root: Field<'_>) {
    let spec = root.get("spec");
    labels::selector(spec.get("podSelector"));
    for (direction, peers) in [("ingress", "from"), ("egress", "to")] {
        for rule in spec.items_of(direction) {
            rule.items_of("ports").for_each(port);
            rule.items_of(peers).for_each(peer);
        }
    }
    for direction in spec.get("policyTypes").at_most_items(2).items() {
        direction.one_of(&["Ingress", "Egress"]);
    }
}

fn port(entry: Field<'_>) {
    entry.get("protocol").one_of(PROTOCOLS);
    let (first, last) = (
        entry.get("port").port_or_name(),
        entry.get("endPort").port(),
    );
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
    let selectors = || peer.each(&["podSelector", "namespaceSelector"]);
    selectors().for_each(labels::selector);
    if selectors().next().is_none() {
        peer.exactly_one_of(&["podSelector", "namespaceSelector", "ipBlock"]);
    }
    let Some(block) = peer.find("ipBlock") else {
        return;
    };
    if let Some(selector) = selectors().next() {
        let predicate = format!("may not be in one peer with {}", selector.key());
        block.reject(predicate, "make it a peer of its own: start it with `- `");
    }
    let whole = block.get("cidr").required().named(CIDR);
    for exception in block.items_of("except") {
        if let (Some((outer, prefix)), Some((inner, longer))) =
            (range(whole.text()), range(exception.named(CIDR).text()))
            && (longer <= prefix
                || outer.is_ipv4() != inner.is_ipv4()
                || (bits(outer) ^ bits(inner)).leading_zeros() < prefix)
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

/// The address and the length of the prefix.
fn range(text: &str) -> Option<(IpAddr, u32)> {
    let (address, prefix) = text.split_once('/').filter(|_| is_cidr_sloppy(text))?;
    Some((parse_ip_sloppy(address)?, prefix.parse().ok()?))
}

/// From the highest bit down.
fn bits(address: IpAddr) -> u128 {
    match address {
        IpAddr::V4(address) => u128::from(address.to_bits()) << 96,
        IpAddr::V6(address) => address.to_bits(),
    }
}
