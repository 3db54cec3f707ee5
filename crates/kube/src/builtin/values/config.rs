//! ConfigMap and Secret. No message shows a Secret's value.

use std::collections::BTreeMap;

use super::field::Field;
use super::formats::CONFIG_KEY;
use crate::builtin::decode::scalars::decode_bytes;
use crdvet_base::wording::grouped;
use crdvet_yaml::Node;

const DATA_BYTES: usize = 1 << 20;

pub fn config_map(root: Field<'_>) {
    let text = root.get("data");
    let binary = root.get("binaryData");
    for (key, value) in text.entries().chain(binary.entries()) {
        value.key_has_format(key, CONFIG_KEY);
    }
    for (key, value) in text.entries() {
        if let Some(other) = binary.find(key) {
            value.forbidden_given(&[other], "in both `data` and `binaryData`");
        }
    }
    let mut size = 0;
    for value in text.node.children() {
        size += value.text().len();
    }
    for value in binary.node.children() {
        size += decode_bytes(value).unwrap_or_default().len();
    }
    check_size(root, size);
}

/// Returns a Secret's `data`, decoded, with its `stringData` laid over it as the server does.
pub fn secret_data(secret: &Node) -> BTreeMap<&str, Vec<u8>> {
    let mut data = BTreeMap::new();
    for entry in secret.entries_of("data") {
        data.insert(
            entry.key.as_str(),
            decode_bytes(&entry.value).unwrap_or_default(),
        );
    }
    for entry in secret.entries_of("stringData") {
        data.insert(entry.key.as_str(), entry.value.text().into());
    }
    data
}

pub fn secret(root: Field<'_>) {
    for (key, value) in root
        .get("data")
        .entries()
        .chain(root.get("stringData").entries())
    {
        value.key_has_format(key, CONFIG_KEY);
    }
    let data = secret_data(root.node);
    check_size(root, data.values().map(Vec::len).sum());

    let secret_type = root.get("type");
    match secret_type.text() {
        "kubernetes.io/service-account-token" => {
            root.at(&[
                "metadata",
                "annotations",
                "kubernetes.io/service-account.name",
            ])
            .required_given(secret_type, &in_secret_of_type(secret_type));
        }
        "kubernetes.io/dockercfg" => check_docker_config(root, &data, ".dockercfg"),
        "kubernetes.io/dockerconfigjson" => check_docker_config(root, &data, ".dockerconfigjson"),
        "kubernetes.io/basic-auth"
            if !data.contains_key("username") && !data.contains_key("password") =>
        {
            report_missing_key(root, "password");
        }
        "kubernetes.io/ssh-auth" if data.get("ssh-privatekey").is_none_or(Vec::is_empty) => {
            report_missing_key(root, "ssh-privatekey");
        }
        "kubernetes.io/tls" => {
            for key in ["tls.crt", "tls.key"] {
                if !data.contains_key(key) {
                    report_missing_key(root, key);
                }
            }
        }
        _ => {}
    }
}

fn check_docker_config(secret: Field<'_>, data: &BTreeMap<&str, Vec<u8>>, key: &str) {
    let Some(config) = data.get(key) else {
        report_missing_key(secret, key);
        return;
    };
    if !is_json_object(config) {
        secret_entry(secret, key).reject(
            "does not hold a JSON object",
            "give it the contents of Docker's `config.json`",
        );
    }
}

/// Returns the field where a key of a Secret is written, or where it should be added.
fn secret_entry<'a>(secret: Field<'a>, key: &str) -> Field<'a> {
    let plain = secret.get("stringData");
    let encoded = secret.get("data");
    if let Some(written) = plain.find(key).or(encoded.find(key)) {
        return written;
    }
    if plain.is_set() {
        plain.get(key)
    } else {
        encoded.get(key)
    }
}

fn report_missing_key(secret: Field<'_>, key: &str) {
    let secret_type = secret.get("type");
    let causes = [secret_type, secret.get("data"), secret.get("stringData")];
    secret_entry(secret, key).report_missing(&causes, &in_secret_of_type(secret_type), "");
}

fn in_secret_of_type(secret_type: Field<'_>) -> String {
    format!("in a Secret of type {}", secret_type.shown())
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
