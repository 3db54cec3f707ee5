//! How OLM v1 reads a bundle's files: every document, each key in its exact case, and no API converted.

use serde::de::IgnoredAny;

use crate::bundle::built::typed_api_version;
use crate::bundle::{Bundle, BundleObject, CSV_KIND, METADATA, base_name};
use crate::finding::{At, Findings, declare_rules};
use crate::rules::bundle::{MANIFEST, objects};
use crdvet_base::kube::KubeVersion;
use crdvet_base::wording::code;
use crdvet_kube::builtin;
use crdvet_kube::crd::{self, Api};
use crdvet_kube::schema::meta::DecodeErrorKind;

declare_rules! {
    /// OLM v1 cannot read or apply a document that OLM v0 skips or converts.
    ///
    /// It reads every document of a file, so each must be an object of a supported kind, and is checked by
    /// the other rules too. It sends each `apiVersion` as written, and reads a CRD's keys in their exact
    /// letter case. `properties.yaml` and the CSV's `olm.properties` must parse.
    OLMV1_DOCUMENT = Error "olmv1-document" in Other(MANIFEST),
    bad "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}\n---\n{apiVersion: v1, kind: Namespace, metadata: {name: b}}",
    good "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}\n---\n{apiVersion: v1, kind: Secret, metadata: {name: b}}";
}

pub fn check(bundle: &Bundle, out: &mut Findings) {
    for file in bundle
        .manifests
        .files
        .iter()
        .filter(|file| BundleObject::first_of(file).is_some())
    {
        for error in &file.errors {
            let message = format!(
                "OLM v1 reads this document too, and it does not parse: {}",
                error.message
            );
            out.add(
                &OLMV1_DOCUMENT,
                At::Text(file.name.clone(), error.span),
                message,
            )
            .help(error.help.unwrap_or("fix the document, or remove it"));
        }
    }
    bundle
        .later_objects()
        .for_each(|object| check_later(object, out));
    for object in bundle.objects().chain(bundle.later_objects()) {
        check_api_version(object, out);
        check_key_case(object, out);
    }
    check_metadata(bundle, out);
}

fn check_later(object: BundleObject<'_>, out: &mut Findings) {
    let (key, problem) = match object.kind() {
        "" => ("kind", "it has no `kind`".to_owned()),
        CSV_KIND => ("kind", "it is a second ClusterServiceVersion".to_owned()),
        kind if !objects::is_supported(kind) && kind != "PodMonitor" => (
            "kind",
            format!("it does not install the kind {}", code(kind)),
        ),
        _ if object.api_version().is_empty() => ("apiVersion", "it has no `apiVersion`".to_owned()),
        _ if object.name().is_empty() => ("metadata", "it has no name".to_owned()),
        _ => return,
    };
    out.add(
        &OLMV1_DOCUMENT,
        At::field(object.root, key),
        format!("OLM v1 reads this document too, and {problem}"),
    )
    .help(if key == "kind" {
        "remove the document".to_owned()
    } else {
        format!("fill in `{key}`")
    });
}

fn check_api_version(object: BundleObject<'_>, out: &mut Findings) {
    let (api, kind) = (object.api_version(), object.kind());
    let current = match typed_api_version(kind) {
        _ if kind == crd::KIND && Api::of(object.root) == Some(Api::V1beta1) => {
            "apiextensions.k8s.io/v1"
        }
        Some(current) if !api.is_empty() && api != current => current,
        _ => return,
    };
    // OpenShift serves RBAC kinds under a group of its own.
    let is_served =
        builtin::served(api, kind).is_some_and(|served| served.includes(KubeVersion::DEFAULT));
    if !is_served && api != "authorization.openshift.io/v1" {
        let message = format!(
            "OLM v1 sends this {kind} as {}, which its clusters do not serve",
            code(api)
        );
        out.add(
            &OLMV1_DOCUMENT,
            At::field(object.root, "apiVersion"),
            message,
        )
        .help(format!("move to `{current}`"));
    }
}

fn check_key_case(object: BundleObject<'_>, out: &mut Findings) {
    const REQUIRED: [&str; 7] = [
        "jsonPath",
        "name",
        "openAPIV3Schema",
        "schema",
        "scope",
        "storage",
        "type",
    ];
    if object.kind() != crd::KIND || Api::of(object.root) != Some(Api::V1) {
        return;
    }
    for fault in Api::V1.meta_schema().check(object.root) {
        if let DecodeErrorKind::UnknownKey { key, parent, .. } = fault.kind
            && let Some(meant) = fault.read_as().filter(|meant| REQUIRED.contains(meant))
            && !(meant == "type" && parent.flag_of("x-kubernetes-preserve-unknown-fields"))
        {
            let message = format!(
                "OLM v1 drops {}, and the server rejects the CRD without `{meant}`",
                code(key)
            );
            out.add(&OLMV1_DOCUMENT, At::key(fault.node), message)
                .help(format!("write `{meant}`"));
        }
    }
}

/// OLM v1 opens two files by name, where OLM v0 goes by content and skips what it cannot decode.
fn check_metadata(bundle: &Bundle, out: &mut Findings) {
    let named = |name| {
        bundle
            .metadata
            .files
            .iter()
            .find(|file| base_name(file) == name)
    };
    if let Some((object, _)) = bundle
        .metadata_with("annotations")
        .filter(|_| named("annotations.yaml").is_none())
    {
        let message = format!("OLM v1 reads annotations only from `{METADATA}/annotations.yaml`");
        out.add(&OLMV1_DOCUMENT, At::file(&object.file.name), message)
            .help("rename the file");
    }
    const HELP: &str = "write a list, with a `type` and a `value` in each entry";
    if let Some(file) = named("properties.yaml") {
        let is_list = |list: &crdvet_yaml::Node| {
            list.as_list()
                .is_some_and(|all| all.iter().all(|it| it.is_null() || it.as_map().is_some()))
        };
        let decodes = BundleObject::first_of(file).map_or(
            file.errors.is_empty(),
            |BundleObject { root, .. }| {
                root.as_map().is_some() && root.field("properties").is_none_or(is_list)
            },
        );
        if !decodes {
            let message = "OLM v1 rejects a bundle whose `properties.yaml` it cannot decode";
            out.add(&OLMV1_DOCUMENT, At::file(&file.name), message)
                .help(format!("under `properties`, {HELP}"));
        }
    }
    if let Some(annotation) = bundle
        .csv()
        .and_then(|csv| csv.annotation("olm.properties"))
        && serde_json::from_str::<Option<Vec<IgnoredAny>>>(annotation.text()).is_err()
    {
        out.add(
            &OLMV1_DOCUMENT,
            annotation,
            "OLM v1 rejects a CSV whose `olm.properties` is no JSON list",
        )
        .help(HELP);
    }
}
