//! Seccomp and AppArmor profiles, as fields and as the annotations that came before them.

use std::collections::HashMap;

use super::containers;
use crate::builtin::values::field::Field;
use crate::builtin::values::shapes::{Name, RELATIVE_PATH, demand, relative_path, shape};

const PROFILE_HELP: &str = "write `runtime/default`, `unconfined` or `localhost/NAME`";
const SECCOMP: Name = shape(
    |text| match text.strip_prefix("localhost/") {
        Some(path) => relative_path(path),
        None => demand(
            matches!(text, "runtime/default" | "docker/default" | "unconfined"),
            "it names no profile",
        ),
    },
    PROFILE_HELP,
);
const APP_ARMOR: Name = shape(
    |text| {
        demand(
            matches!(text, "" | "runtime/default" | "unconfined") || text.starts_with("localhost/"),
            "it names no profile",
        )
    },
    PROFILE_HELP,
);
const LOADED_PROFILE: Name = shape(
    |text| {
        demand(
            !text.is_empty() && text == text.trim() && text.len() < 4096,
            "it is empty, padded or too long",
        )
    },
    "write the name of a profile that the node has loaded",
);

pub fn check_fields(context: Field<'_>) {
    for (key, shape) in [
        ("seccompProfile", RELATIVE_PATH),
        ("appArmorProfile", LOADED_PROFILE),
    ] {
        let Some(profile) = context.find(key) else {
            continue;
        };
        let kind =
            profile
                .get("type")
                .required_one_of(&["RuntimeDefault", "Localhost", "Unconfined"]);
        let local = profile.get("localhostProfile");
        match kind.text() {
            "Localhost" if local.is_set() => _ = local.named(shape),
            "Localhost" => local.lack(&[kind], "when `type` is `Localhost`", ""),
            _ => local.forbidden_given(&[kind], "unless `type` is `Localhost`"),
        }
    }
}

pub fn check_annotations<'a>(annotations: Field<'a>, spec: Field<'a>) {
    if annotations.is_zero() {
        return;
    }
    let by_name: HashMap<_, _> = containers(spec)
        .map(|container| (container.node.text_of("name"), container))
        .collect();
    let profile = |holder: Option<&Field<'a>>, key| holder?.get("securityContext").find(key);
    for (key, value) in annotations.entries() {
        let field = if key == "seccomp.security.alpha.kubernetes.io/pod" {
            value.named(SECCOMP);
            profile(Some(&spec), "seccompProfile")
        } else if let Some(name) =
            key.strip_prefix("container.seccomp.security.alpha.kubernetes.io/")
        {
            value.named(SECCOMP);
            profile(by_name.get(name), "seccompProfile")
        } else if let Some(name) =
            key.strip_prefix("container.apparmor.security.beta.kubernetes.io/")
        {
            if !by_name.contains_key(name) {
                let help = "end the key with the name of one of the pod's containers";
                value.reject_given(
                    &[spec.get("containers")],
                    "is for a container that the pod does not have",
                    help,
                );
            }
            value.named(APP_ARMOR);
            // In a Pod, the server copies the annotation to a container that has no profile of its own.
            let inherited = || {
                profile(Some(&spec), "appArmorProfile").filter(|_| spec.path().steps().len() > 1)
            };
            profile(by_name.get(name), "appArmorProfile").or_else(inherited)
        } else {
            None
        };
        if let Some(field) = field.filter(|field| !is_same_profile(value.text(), *field)) {
            value.reject_given(
                &[field],
                format!("names another profile than `{}`", field.path()),
                "remove the annotation",
            );
        }
    }
}

fn is_same_profile(annotation: &str, profile: Field<'_>) -> bool {
    match profile.node.text_of("type") {
        "Unconfined" => annotation == "unconfined",
        "RuntimeDefault" => matches!(annotation, "runtime/default" | "docker/default"),
        _ => {
            annotation.strip_prefix("localhost/") == Some(profile.node.text_of("localhostProfile"))
        }
    }
}
