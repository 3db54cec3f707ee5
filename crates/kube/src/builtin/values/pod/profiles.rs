//! Seccomp and AppArmor profiles, as fields and as the annotations that came before them.

use std::collections::HashMap;

use super::containers;
use crate::builtin::values::field::Field;
use crate::builtin::values::formats::{
    RELATIVE_PATH, TextFormat, ensure, relative_path, text_format,
};
use crdvet_base::names::NameCheck;

const PROFILE_HELP: &str = "write `runtime/default`, `unconfined` or `localhost/NAME`";
const SECCOMP: TextFormat = text_format(seccomp_annotation, PROFILE_HELP);
const APP_ARMOR: TextFormat = text_format(app_armor_annotation, PROFILE_HELP);
const LOADED_PROFILE: TextFormat = text_format(
    loaded_profile,
    "write the name of a profile that the node has loaded",
);

const POD_SECCOMP_KEY: &str = "seccomp.security.alpha.kubernetes.io/pod";
const CONTAINER_SECCOMP_PREFIX: &str = "container.seccomp.security.alpha.kubernetes.io/";
const CONTAINER_APP_ARMOR_PREFIX: &str = "container.apparmor.security.beta.kubernetes.io/";

fn seccomp_annotation(text: &str) -> NameCheck {
    if let Some(path) = text.strip_prefix("localhost/") {
        return relative_path(path);
    }
    ensure(
        matches!(text, "runtime/default" | "docker/default" | "unconfined"),
        "it names no profile",
    )
}

fn app_armor_annotation(text: &str) -> NameCheck {
    let is_built_in = matches!(text, "" | "runtime/default" | "unconfined");
    ensure(
        is_built_in || text.starts_with("localhost/"),
        "it names no profile",
    )
}

fn loaded_profile(text: &str) -> NameCheck {
    ensure(
        !text.is_empty() && text == text.trim() && text.len() < 4096,
        "it is empty, padded or too long",
    )
}

pub fn check_fields(context: Field<'_>) {
    for (key, format) in [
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
            "Localhost" if local.is_set() => {
                local.has_format(format);
            }
            "Localhost" => local.report_missing(&[kind], "when `type` is `Localhost`", ""),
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
    for (key, annotation) in annotations.entries() {
        if key == POD_SECCOMP_KEY {
            annotation.has_format(SECCOMP);
            must_agree(annotation, profile_of(spec, "seccompProfile"));
        } else if let Some(name) = key.strip_prefix(CONTAINER_SECCOMP_PREFIX) {
            annotation.has_format(SECCOMP);
            if let Some(&container) = by_name.get(name) {
                must_agree(annotation, profile_of(container, "seccompProfile"));
            }
        } else if let Some(name) = key.strip_prefix(CONTAINER_APP_ARMOR_PREFIX) {
            check_app_armor_annotation(annotation, by_name.get(name).copied(), spec);
        }
    }
}

fn check_app_armor_annotation<'a>(
    annotation: Field<'a>,
    container: Option<Field<'a>>,
    spec: Field<'a>,
) {
    if container.is_none() {
        annotation.reject_given(
            &[spec.get("containers")],
            "is for a container that the pod does not have",
            "end the key with the name of one of the pod's containers",
        );
    }
    annotation.has_format(APP_ARMOR);
    let mut profile = container.and_then(|container| profile_of(container, "appArmorProfile"));
    // In a Pod, the server copies the annotation to a container that has no profile of its own. In
    // a template it does not, so the container gets the pod's profile.
    let is_template = spec.path().steps().len() > 1;
    if profile.is_none() && is_template {
        profile = profile_of(spec, "appArmorProfile");
    }
    must_agree(annotation, profile);
}

fn profile_of<'a>(pod_or_container: Field<'a>, key: &str) -> Option<Field<'a>> {
    pod_or_container.get("securityContext").find(key)
}

fn must_agree<'a>(annotation: Field<'a>, profile: Option<Field<'a>>) {
    if let Some(profile) = profile
        && !is_same_profile(annotation.text(), profile)
    {
        let predicate = format!("names another profile than `{}`", profile.path());
        annotation.reject_given(&[profile], predicate, "remove the annotation");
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
