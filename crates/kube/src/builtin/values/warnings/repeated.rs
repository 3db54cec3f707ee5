//! Items of a pod's lists that repeat the key of an earlier one.
//!
//! A create accepts them. Server-side apply merges these lists by key, and so rejects them.

use std::collections::HashMap;

use super::WarningKind::Repeated;
use crate::builtin::values::field::Field;
use crate::builtin::values::pod::containers;
use crdvet_base::wording::code;

pub fn in_pod(spec: Field<'_>) {
    unique_keys(spec.get("imagePullSecrets"), |secret| {
        secret.node.text_of("name").to_owned()
    });
    unique_keys(spec.get("hostAliases"), |alias| {
        alias.node.text_of("ip").to_owned()
    });
    for container in containers(spec) {
        unique_keys(container.get("env"), |variable| {
            variable.node.text_of("name").to_owned()
        });
        unique_keys(container.get("ports"), port_key);
    }
}

fn port_key(port: Field<'_>) -> String {
    match port.get("containerPort").int() {
        Some(number) => format!("{number}/{}", port.get("protocol").text_or("TCP")),
        None => String::new(),
    }
}

fn unique_keys(list: Field<'_>, key_of: fn(Field<'_>) -> String) {
    if list.count() < 2 {
        return;
    }
    let mut first_indexes = HashMap::new();
    for (index, item) in list.items().enumerate() {
        let key = key_of(item);
        // A missing key has a finding of its own. A value that did not decode is 0 here.
        if key.is_empty() || key.starts_with("0/") {
            continue;
        }
        if let Some(first) = first_indexes.get(&key) {
            let predicate = format!(
                "repeats {} of item {first}, which server-side apply rejects",
                code(&key)
            );
            item.warn(Repeated, predicate, "remove one of them");
        } else {
            first_indexes.insert(key, index);
        }
    }
}
