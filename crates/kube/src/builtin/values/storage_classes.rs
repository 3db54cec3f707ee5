//! StorageClass, VolumeAttributesClass and CSIDriver, as in `pkg/apis/storage/validation`.

use std::collections::{BTreeMap, BTreeSet};

use super::checks::{unique, unique_by};
use super::field::Field;
use super::formats::{QUALIFIED, TextFormat, ensure, text_format};
use crdvet_base::names;

const MOST_PARAMETER_BYTES: usize = 256 << 10;
const PROVISIONER: TextFormat = text_format(
    |name| names::qualified_name(&name.to_lowercase()),
    "write it like `csi.example.com`, in at most 63 characters",
);
const PARAMETER: TextFormat = text_format(
    |key| ensure(!key.is_empty(), "it is empty"),
    "name the parameter",
);

pub fn storage_class(root: Field<'_>) {
    root.get("provisioner").required().has_format(PROVISIONER);
    parameters(root.get("parameters"));
    root.get("reclaimPolicy")
        .unless_zero()
        .one_of(&["Delete", "Retain"]);
    root.get("volumeBindingMode")
        .one_of(&["Immediate", "WaitForFirstConsumer"]);
    let terms = root
        .items_of("allowedTopologies")
        .map(|term| (term, topology_term(term)));
    unique_by(terms, |_| "the labels".to_owned());
}

/// Checks a term of `allowedTopologies`, and returns the values that it allows for each label.
fn topology_term<'a>(term: Field<'a>) -> BTreeMap<&'a str, BTreeSet<&'a str>> {
    let mut allowed = BTreeMap::new();
    let mut keys = Vec::new();
    for requirement in term.get("matchLabelExpressions").required().items() {
        let key = requirement.get("key").required().has_format(QUALIFIED);
        let values = requirement.get("values").required();
        unique_by(
            values.items().map(|value| (value, value.text())),
            Field::shown,
        );
        allowed.insert(key.text(), values.items().map(Field::text).collect());
        keys.push(key);
    }
    unique(keys.into_iter());
    allowed
}

pub fn attributes_class(root: Field<'_>) {
    root.get("driverName").required().has_format(PROVISIONER);
    parameters(root.get("parameters").required());
}

fn parameters(parameters: Field<'_>) {
    let mut bytes = 0;
    for (key, value) in parameters.at_most_items(512).entries() {
        value.key_has_format(key, PARAMETER);
        bytes += key.len() + value.text().len();
    }
    if bytes > MOST_PARAMETER_BYTES {
        parameters.reject("is larger than the limit of 256 KiB", "shorten its values");
    }
}

pub fn csi_driver(root: Field<'_>) {
    let spec = root.get("spec");
    spec.get("fsGroupPolicy")
        .one_of(&["ReadWriteOnceWithFSType", "File", "None"]);
    for mode in spec.items_of("volumeLifecycleModes") {
        mode.one_of(&["Persistent", "Ephemeral"]);
    }
    spec.get("nodeAllocatableUpdatePeriodSeconds").at_least(10);

    let requests = spec.get("tokenRequests");
    let mut audiences = Vec::new();
    for request in requests.items() {
        request.get("expirationSeconds").within(600..=1 << 32);
        audiences.push((request, request.node.text_of("audience")));
    }
    unique_by(audiences.into_iter(), |_| "the `audience`".to_owned());
    if requests.is_zero() {
        spec.get("serviceAccountTokenInSecrets")
            .forbidden_given(&[requests], "without `tokenRequests`");
    }
}
