//! NetworkPolicy.

use super::addresses::AddressRange;
use super::checks::PROTOCOLS;
use super::field::Field;
use super::labels;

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
    let whole = block.get("cidr").required().address_range();
    for exception in block.items_of("except") {
        exception.address_range();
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
