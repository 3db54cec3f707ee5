//! ConfigMap and Secret. No message shows a Secret's value.

use std::collections::BTreeMap;

use super::field::Field;
use super::shapes::CONFIG_KEY;
use crate::builtin::decode::scalars::decode_bytes;
use crdvet_base::wording::grouped;
use crdvet_yaml::Node;

const DATA_BYTES: usize = 1 << 20;

pub fn config_map(root: Field<'_>) {
    let (text, binary) = (root.get("data"), root.get("binaryData"));
    for (key, value) in text.entries().chain(binary.entries()) {
        value.keyed(key, CONFIG_KEY);
    }
    for (key, value) in text
        .entries()
        .filter(|(key, _)| binary.node.get(key).is_some())
    {
        value.forbidden_given(&[binary.get(key)], "in both `data` and `binaryData`");
    }
    let sizes = text.node.children().map(|value| value.text().len());
    check_size(
        root,
        sizes
            .chain(
                binary
                    .node
                    .children()
                    .filter_map(decode_bytes)
                    .map(|it| it.len()),
            )
            .sum(),
    );
}

/// A Secret's `data`, decoded, with its `stringData` laid over it.
pub fn secret_data(secret: &Node) -> BTreeMap<&str, Vec<u8>> {
    let encoded = secret
        .entries_of("data")
        .iter()
        .map(|it| (&*it.key, decode_bytes(&it.value).unwrap_or_default()));
    let plain = secret
        .entries_of("stringData")
        .iter()
        .map(|it| (&*it.key, it.value.text().into()));
    encoded.chain(plain).collect()
}

pub fn secret(root: Field<'_>) {
    let (encoded, plain, kind) = (root.get("data"), root.get("stringData"), root.get("type"));
    for (key, value) in encoded.entries().chain(plain.entries()) {
        value.keyed(key, CONFIG_KEY);
    }
    let data = secret_data(root.node);
    check_size(root, data.values().map(Vec::len).sum());
    let entry = |key: &str| {
        plain
            .find(key)
            .or(encoded.find(key))
            .unwrap_or(if plain.is_set() { plain } else { encoded }.get(key))
    };
    let when = || format!("in a Secret of type {}", kind.shown());
    let lack = |key: &str| entry(key).lack(&[kind, encoded, plain], &when(), "");
    match kind
        .text()
        .strip_prefix("kubernetes.io/")
        .unwrap_or_default()
    {
        "service-account-token" => {
            root.at(&[
                "metadata",
                "annotations",
                "kubernetes.io/service-account.name",
            ])
            .required_given(kind, &when());
        }
        name @ ("dockercfg" | "dockerconfigjson") => {
            let key = format!(".{name}");
            match data.get(&*key) {
                None => lack(&key),
                Some(value) if is_json_object(value) => {}
                Some(_) => entry(&key).reject(
                    "does not hold a JSON object",
                    "give it the contents of Docker's `config.json`",
                ),
            }
        }
        "basic-auth" if !data.contains_key("username") && !data.contains_key("password") => {
            lack("password")
        }
        "ssh-auth" if data.get("ssh-privatekey").is_none_or(Vec::is_empty) => {
            lack("ssh-privatekey")
        }
        "tls" => ["tls.crt", "tls.key"]
            .into_iter()
            .filter(|key| !data.contains_key(key))
            .for_each(lack),
        _ => {}
    }
}

fn is_json_object(value: &[u8]) -> bool {
    serde_json::from_str::<Option<BTreeMap<String, serde::de::IgnoredAny>>>(
        &String::from_utf8_lossy(value),
    )
    .is_ok()
}

fn check_size(root: Field<'_>, size: usize) {
    if size > DATA_BYTES {
        let predicate = format!(
            "holds {} bytes of data, and the limit is 1 MiB",
            grouped(size as u64)
        );
        root.reject(
            predicate,
            "split it up, or put the data in an image or a volume",
        );
    }
}
