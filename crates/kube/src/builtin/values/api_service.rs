//! APIService, as in `ValidateAPIService` of k8s.io/kube-aggregator.

use super::field::Field;
use super::formats::{LETTER_LABEL, SUBDOMAIN};
use crdvet_base::wording::code;

pub fn api_service(root: Field<'_>) {
    let spec = root.get("spec");
    let version = spec.get("version").required().has_format(LETTER_LABEL);
    let group = spec.get("group").unless_zero().has_format(SUBDOMAIN);
    // The core API, which is `v1`, has no group.
    if version.text() != "v1" {
        group.required_given(version, "unless `version` is `v1`");
    }
    let name = root.at(&["metadata", "name"]);
    let wanted = format!("{}.{}", version.text(), group.text());
    if name.text() != wanted {
        let predicate = format!(
            "is {}, but must be the version and the group, with a dot between",
            name.shown()
        );
        name.reject_given(
            &[version, group],
            predicate,
            format!("write {}", code(&wanted)),
        );
    }
    let prefix = root.at(&["metadata", "generateName"]).unless_zero();
    if prefix.text() != wanted {
        prefix.forbidden_given(&[], "on an APIService, whose name is its version and group");
    }
    spec.get("groupPriorityMinimum")
        .required()
        .within(1..=20_000);
    spec.get("versionPriority").required().within(1..=1000);

    let certificates = spec.get("caBundle").unless_zero();
    let skips_verifying = spec.get("insecureSkipTLSVerify").unless_zero();
    let Some(service) = spec.find("service") else {
        certificates.forbidden_given(&[], "without `service`");
        skips_verifying.forbidden_given(&[], "without `service`");
        return;
    };
    service.requires(&["name", "namespace"]);
    service.get("port").port();
    if certificates.is_set() {
        skips_verifying.forbidden_given(&[certificates], "together with `caBundle`");
    }
}
