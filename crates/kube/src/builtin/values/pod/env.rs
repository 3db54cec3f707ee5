//! Environment variables, and the downward API that volumes share with them.

use crate::builtin::values::field::Field;
use crate::builtin::values::formats::{
    CONFIG_KEY, LABEL, NO_BACKSTEPS, QUALIFIED, SUBDOMAIN, TextFormat, ensure, text_format,
};
use crdvet_base::names::{self, NameCheck};

const VARIABLE: TextFormat = text_format(names::variable, "write it like `MY_VARIABLE`");
const RELAXED_VARIABLE: TextFormat = text_format(relaxed_variable_name, VARIABLE.help);
const SOURCE: TextFormat = text_format(source_name, SUBDOMAIN.help);
const POD_FIELDS: &[&str] = &[
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "spec.nodeName",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
];
const RESOURCES: &[&str] = &[
    "limits.cpu",
    "limits.memory",
    "limits.ephemeral-storage",
    "requests.cpu",
    "requests.memory",
    "requests.ephemeral-storage",
];

fn relaxed_variable_name(name: &str) -> NameCheck {
    let is_allowed = name
        .bytes()
        .all(|byte| matches!(byte, b' '..=b'~') && byte != b'=');
    ensure(is_allowed, "it may hold only printable ASCII, and no `=`")
}

/// The server checks a name under `envFrom` as it does a prefix, so the name may end in a dash.
fn source_name(name: &str) -> NameCheck {
    match name.strip_suffix('-') {
        Some(stem) if !stem.is_empty() => names::dns_subdomain(&format!("{stem}a")),
        _ => names::dns_subdomain(name),
    }
}

pub fn check(container: Field<'_>) {
    let name_format = if container.target_is_at_least(32) {
        RELAXED_VARIABLE
    } else {
        VARIABLE
    };
    for variable in container.items_of("env") {
        variable.get("name").required().has_format(name_format);
        if let Some(source) = variable.find("valueFrom") {
            variable
                .get("value")
                .unless_zero()
                .forbidden_given(&[source], "together with `valueFrom`");
            value_source(source);
        }
    }
    for source in container.items_of("envFrom") {
        source.get("prefix").unless_zero().has_format(name_format);
        if let Some((_, reference)) = source.exactly_one_of(&["configMapRef", "secretRef"]) {
            reference.get("name").required().has_format(SOURCE);
        }
    }
}

fn value_source(source: Field<'_>) {
    let mut kinds = vec![
        "fieldRef",
        "resourceFieldRef",
        "configMapKeyRef",
        "secretKeyRef",
    ];
    if source.target_is_at_least(35) {
        kinds.insert(0, "fileKeyRef");
    }
    match source.exactly_one_of(&kinds) {
        // `spec.host` is an old name of `spec.nodeName`.
        Some(("fieldRef", reference)) if reference.node.text_of("fieldPath") == "spec.host" => {}
        Some(("fieldRef", reference)) => field_reference(reference, POD_FIELDS),
        Some(("resourceFieldRef", reference)) => resource_reference(reference),
        Some(("configMapKeyRef" | "secretKeyRef", reference)) => {
            reference.get("name").required().has_format(SUBDOMAIN);
            reference.get("key").required().has_format(CONFIG_KEY);
        }
        Some(("fileKeyRef", reference)) => {
            reference.get("key").required().has_format(RELAXED_VARIABLE);
            reference.get("volumeName").required().has_format(LABEL);
            reference.get("path").required().has_format(NO_BACKSTEPS);
        }
        _ => {}
    }
}

pub fn field_reference(reference: Field<'_>, whole_fields: &[&str]) {
    reference.get("apiVersion").unless_zero().one_of(&["v1"]);
    let path = reference.get("fieldPath");
    let verdict = match path
        .text()
        .strip_suffix("']")
        .and_then(|rest| rest.split_once("['"))
    {
        Some(("metadata.labels", key)) => names::qualified_name(key),
        Some(("metadata.annotations", key)) => names::qualified_name(&key.to_lowercase()),
        _ => {
            path.required_one_of(whole_fields);
            Ok(())
        }
    };
    if let Err(why) = verdict {
        path.reject(
            format!("is {}, whose key is not valid: {why}", path.shown()),
            QUALIFIED.help,
        );
    }
}

pub fn resource_reference(reference: Field<'_>) {
    let resource = reference.get("resource");
    let divisor = reference.get("divisor");
    let name = resource
        .text()
        .strip_prefix("limits.")
        .or(resource.text().strip_prefix("requests."));
    if !name.is_some_and(|name| name.starts_with("hugepages-")) {
        resource.required_one_of(RESOURCES);
    }
    let Some(thousandths) = divisor.amount().filter(|amount| *amount != 0) else {
        return;
    };
    // The server compares the canonical spelling, which keeps the kind of suffix.
    let text = divisor.text().trim();
    let has_exponent =
        text.contains(['e', 'E']) && text.ends_with(|last: char| last.is_ascii_digit());
    let base: i128 = if text.ends_with('i') { 1024 } else { 1000 };
    let (is_unit, units) = match name {
        Some("cpu") => (thousandths == 1, "`1m` or `1`"),
        _ => (
            (1..=6).any(|power| thousandths == 1000 * base.pow(power)),
            "`1`, or one unit such as `1k` or `1Mi`",
        ),
    };
    if thousandths != 1000 && (!is_unit || has_exponent) {
        divisor.reject_given(
            &[resource],
            format!("is {}, but must be {units}", divisor.shown()),
            format!("write {units}"),
        );
    }
}
