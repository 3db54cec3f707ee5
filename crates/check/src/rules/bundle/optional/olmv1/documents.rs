//! Checks that OLM v1 can read a bundle's files.
//!
//! Unlike OLM v0, it reads every document of a file, matches each key in its exact letter case, and
//! converts no object to another API version.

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
use crdvet_yaml::{File, Node};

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

/// The keys of a CRD that the server cannot do without.
const REQUIRED_CRD_KEYS: [&str; 7] = [
    "jsonPath",
    "name",
    "openAPIV3Schema",
    "schema",
    "scope",
    "storage",
    "type",
];

const PROPERTIES_HELP: &str = "write a list, with a `type` and a `value` in each entry";

pub fn check(bundle: &Bundle, out: &mut Findings) {
    for file in &bundle.manifests.files {
        check_later_syntax(file, out);
    }
    for object in bundle.later_objects() {
        check_later_object(object, out);
    }
    for object in bundle.all_objects() {
        check_api_version(object, out);
        check_crd_key_case(object, out);
    }
    check_annotations_file_name(bundle, out);
    check_properties_file(bundle, out);
    check_properties_annotation(bundle, out);
}

/// Reports the documents after a file's first that do not parse.
fn check_later_syntax(file: &File, out: &mut Findings) {
    // The default rules report a file whose first document does not parse.
    if BundleObject::first_of(file).is_none() {
        return;
    }
    for error in &file.errors {
        let at = At::Text(file.name.clone(), error.span);
        let message = format!(
            "OLM v1 reads this document too, and it does not parse: {}",
            error.message
        );
        out.add(&OLMV1_DOCUMENT, at, message)
            .help(error.help.unwrap_or("fix the document, or remove it"));
    }
}

/// Checks an object that OLM v0 skips because it is not the first of its file.
fn check_later_object(object: BundleObject<'_>, out: &mut Findings) {
    let kind = object.kind();
    let (key, problem) = if kind.is_empty() {
        ("kind", "it has no `kind`".to_owned())
    } else if kind == CSV_KIND {
        ("kind", "it is a second ClusterServiceVersion".to_owned())
    } else if !objects::is_supported(kind) && kind != "PodMonitor" {
        (
            "kind",
            format!("it does not install the kind {}", code(kind)),
        )
    } else if object.api_version().is_empty() {
        ("apiVersion", "it has no `apiVersion`".to_owned())
    } else if object.name().is_empty() {
        ("metadata", "it has no name".to_owned())
    } else {
        return;
    };
    let message = format!("OLM v1 reads this document too, and {problem}");
    let help = if key == "kind" {
        "remove the document".to_owned()
    } else {
        format!("fill in `{key}`")
    };
    out.add(&OLMV1_DOCUMENT, At::field(object.root, key), message)
        .help(help);
}

/// Reports an `apiVersion` that works only because OLM v0 replaces it.
fn check_api_version(object: BundleObject<'_>, out: &mut Findings) {
    let Some(replacement) = replacement_api_version(object) else {
        return;
    };
    let written = object.api_version();
    let kind = object.kind();
    let is_served =
        builtin::served(written, kind).is_some_and(|served| served.includes(KubeVersion::DEFAULT));
    // OpenShift serves the RBAC kinds under a group of its own too.
    if is_served || written == "authorization.openshift.io/v1" {
        return;
    }
    let message = format!(
        "OLM v1 sends this {kind} as {}, which its clusters do not serve",
        code(written)
    );
    out.add(
        &OLMV1_DOCUMENT,
        At::field(object.root, "apiVersion"),
        message,
    )
    .help(format!("move to `{replacement}`"));
}

/// Returns the current `apiVersion` of the object's kind, if the object is written with another.
fn replacement_api_version(object: BundleObject<'_>) -> Option<&'static str> {
    if object.kind() == crd::KIND && Api::of(object.root) == Some(Api::V1beta1) {
        return Some("apiextensions.k8s.io/v1");
    }
    let current = typed_api_version(object.kind())?;
    let written = object.api_version();
    if written.is_empty() || written == current {
        return None;
    }
    Some(current)
}

/// Reports the required keys of a CRD that are written in the wrong letter case.
fn check_crd_key_case(object: BundleObject<'_>, out: &mut Findings) {
    if object.kind() != crd::KIND || Api::of(object.root) != Some(Api::V1) {
        return;
    }
    for error in Api::V1.meta_schema().check(object.root) {
        if let DecodeErrorKind::UnknownKey { key, parent, .. } = error.kind
            && let Some(meant) = error.read_as()
            && is_required_key(meant, parent)
        {
            let message = format!(
                "OLM v1 drops {}, and the server rejects the CRD without `{meant}`",
                code(key)
            );
            out.add(&OLMV1_DOCUMENT, At::key(error.node), message)
                .help(format!("write `{meant}`"));
        }
    }
}

fn is_required_key(key: &str, parent: &Node) -> bool {
    // A schema that preserves unknown fields needs no `type`.
    if key == "type" && parent.flag_of("x-kubernetes-preserve-unknown-fields") {
        return false;
    }
    REQUIRED_CRD_KEYS.contains(&key)
}

/// OLM v1 opens the annotations by the file's name, whereas OLM v0 finds them by its content.
fn check_annotations_file_name(bundle: &Bundle, out: &mut Findings) {
    if let Some(annotations) = bundle.metadata_section("annotations")
        && metadata_file(bundle, "annotations.yaml").is_none()
    {
        let at = At::file(&annotations.object.file.name);
        let message = format!("OLM v1 reads annotations only from `{METADATA}/annotations.yaml`");
        out.add(&OLMV1_DOCUMENT, at, message)
            .help("rename the file");
    }
}

/// OLM v1 fails on a `properties.yaml` that it cannot decode, whereas OLM v0 skips it.
fn check_properties_file(bundle: &Bundle, out: &mut Findings) {
    if let Some(file) = metadata_file(bundle, "properties.yaml")
        && !decodes_as_properties(file)
    {
        let message = "OLM v1 rejects a bundle whose `properties.yaml` it cannot decode";
        out.add(&OLMV1_DOCUMENT, At::file(&file.name), message)
            .help(format!("under `properties`, {PROPERTIES_HELP}"));
    }
}

fn metadata_file<'b>(bundle: &'b Bundle, name: &str) -> Option<&'b File> {
    bundle
        .metadata
        .files
        .iter()
        .find(|file| base_name(file) == name)
}

fn decodes_as_properties(file: &File) -> bool {
    let Some(object) = BundleObject::first_of(file) else {
        // An empty file decodes, and a broken one does not.
        return file.errors.is_empty();
    };
    object.root.as_map().is_some()
        && object
            .root
            .field("properties")
            .is_none_or(is_list_of_objects)
}

/// Go decodes a null item as an empty object, so that counts as one.
fn is_list_of_objects(value: &Node) -> bool {
    let Some(items) = value.as_list() else {
        return false;
    };
    items
        .iter()
        .all(|item| item.is_null() || item.as_map().is_some())
}

fn check_properties_annotation(bundle: &Bundle, out: &mut Findings) {
    if let Some(csv) = bundle.csv()
        && let Some(annotation) = csv.annotation("olm.properties")
        && serde_json::from_str::<Option<Vec<IgnoredAny>>>(annotation.text()).is_err()
    {
        let message = "OLM v1 rejects a CSV whose `olm.properties` is no JSON list";
        out.add(&OLMV1_DOCUMENT, annotation, message)
            .help(PROPERTIES_HELP);
    }
}
