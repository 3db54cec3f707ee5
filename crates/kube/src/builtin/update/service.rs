//! What an update may not change in a Service.

use super::{Update, pointer};
use crate::admit::Violation;
use crdvet_base::wording::code;
use crdvet_yaml::Node;

pub fn changes(update: &Update<'_>) -> Vec<Violation> {
    let texts = |field| {
        update
            .values(field)
            .map(|value| value.map_or("", Node::text))
    };
    let kinds = texts("spec.type");
    let addresses = texts("spec.clusterIP");
    if kinds.contains(&"ExternalName") {
        return Vec::new();
    }
    let mut changes = match addresses {
        ["", "None"] => {
            let event = "becomes `None` in place of the address that the server allocated";
            vec![update.changed_field(&pointer("spec.clusterIP"), event, "spec.clusterIP")]
        }
        // The address that the server allocated is unknown.
        ["", _] => Vec::new(),
        [old, ""] => first_address_change(update, old).into_iter().collect(),
        _ => update.forbid_changes(&["spec.clusterIP"]),
    };
    if let [Some(old), Some(new)] = update
        .values("spec.ipFamilies")
        .map(|families| families?.items().first())
        && old != new
        && !addresses.contains(&"None")
    {
        let event = format!("changes from {} to {}", code(old.text()), code(new.text()));
        changes.push(update.changed_field(
            &pointer("spec.ipFamilies").join(0),
            &event,
            "spec.ipFamilies[0]",
        ));
    }
    if kinds == ["LoadBalancer"; 2] {
        changes.extend(update.change("spec.loadBalancerClass"));
        let is_given = update
            .values("spec.healthCheckNodePort")
            .iter()
            .all(|port| port.and_then(Node::as_i64) > Some(0));
        if is_given && texts("spec.externalTrafficPolicy") == ["Local"; 2] {
            changes.extend(update.change("spec.healthCheckNodePort"));
        }
    }
    changes
}

/// The server's `patchAllocatedValues` keeps a `clusterIP` that is left out, and `clusterIPs` must
/// start with it.
fn first_address_change(update: &Update<'_>, old: &str) -> Option<Violation> {
    let [_, addresses] = update.values("spec.clusterIPs");
    let new = addresses?.items().first()?.text();
    if new == old {
        return None;
    }
    let event = format!("changes from {} to {}", code(old), code(new));
    Some(update.changed_field(
        &pointer("spec.clusterIPs").join(0),
        &event,
        "spec.clusterIPs[0]",
    ))
}
