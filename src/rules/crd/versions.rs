//! The list of versions, and what each one must have.

use std::collections::HashMap;

use crate::finding::{At, Findings, declare_rules};
use crdvet_base::gostd::regexp;
use crdvet_base::kube::limits::DEPRECATION_WARNING_BYTES;
use crdvet_base::names;
use crdvet_base::wording::code;
use crdvet_kube::crd::{Api, Crd, Version};
use crdvet_yaml::Node;

declare_rules! {
    /// A CRD has no version, or a version's name is not valid or not unique.
    ///
    /// A name starts with a lower-case letter and has at most 63 of them, digits and dashes.
    VERSION_NAME = Error "version-name" in Version,
    bad "name: v1.0",
    good "name: v1";

    /// A CRD does not have exactly one storage version.
    STORAGE_VERSION = Error "storage-version" in Version,
    bad "storage: false",
    good "storage: true";

    /// A version has no schema.
    ///
    /// v1 needs one for every version. v1beta1 needs one for each served version once
    /// `preserveUnknownFields` is false, since all fields would be pruned.
    SCHEMA_REQUIRED = Error "schema-required" in Version,
    bad "schema: null",
    good "schema:\n  openAPIV3Schema:\n    type: object\n    x-kubernetes-preserve-unknown-fields: true";

    /// A version's `deprecationWarning` is not allowed or not valid.
    ///
    /// It needs `deprecated: true`, and is one line of 1 to 256 bytes.
    DEPRECATION_WARNING = Error "deprecation-warning" in Version,
    bad "deprecationWarning: use v2",
    good "deprecated: true\ndeprecationWarning: use v2";

    /// A v1 CRD sets `spec.preserveUnknownFields` to true.
    ///
    /// v1 keeps unknown fields only where its schema asks for that.
    PRESERVE_UNKNOWN_FIELDS = Error "preserve-unknown-fields" in Crd,
    bad "spec:\n  preserveUnknownFields: true",
    good "spec:\n  preserveUnknownFields: false";
}

pub fn check(crd: &Crd<'_>, spec: &Node, out: &mut Findings) {
    if crd.api == Api::V1 && crd.preserves_unknown_fields {
        out.add(&PRESERVE_UNKNOWN_FIELDS, At::field(spec, "preserveUnknownFields"), "v1 does not allow `preserveUnknownFields: true`")
            .help("remove it, and set `x-kubernetes-preserve-unknown-fields: true` in the schema where it is needed")
            .marker("mark the fields that need it with `// +kubebuilder:pruning:PreserveUnknownFields`");
    }
    if crd.versions.is_empty() {
        out.add(
            &VERSION_NAME,
            At::field(spec, "versions"),
            "the CRD has no version",
        )
        .help("add `versions`, each with `name`, `served`, `storage` and `schema`")
        .because(At::field(spec, "version"));
        return;
    }
    let mut seen = HashMap::new();
    for version in &crd.versions {
        let first = *seen.entry(version.name).or_insert(version.node);
        check_name(version, first, out);
        check_deprecation(version, out);
        let needs_schema = crd.api == Api::V1 || version.served && !crd.preserves_unknown_fields;
        if needs_schema && crd.schema(version).is_none() {
            out.add(&SCHEMA_REQUIRED, At::path(version.node, &["schema", "openAPIV3Schema"]), format!("version {} has no schema", code(version.name)))
                .help("add `schema.openAPIV3Schema`; `{type: object, x-kubernetes-preserve-unknown-fields: true}` accepts anything")
                .because(At::path(spec, &["validation", "openAPIV3Schema"]));
        }
    }
    check_storage(crd, spec, out);
}

fn check_name(version: &Version<'_>, first_of_name: &Node, out: &mut Findings) {
    let at = if version.node.as_str().is_some() {
        version.node.into()
    } else {
        At::field(version.node, "name")
    };
    if version.name.is_empty() {
        out.add(&VERSION_NAME, at, "a version has no `name`")
            .help("add, for example, `name: v1`");
    } else if let Err(why) = names::dns_1035_label(version.name) {
        out.add(
            &VERSION_NAME,
            at,
            format!(
                "the version name {} is not valid: {why}",
                code(version.name)
            ),
        )
        .help("write a name such as `v1` or `v2beta1`")
        .marker("rename the package, or add `// +versionName=v1`");
    } else if first_of_name.id() != version.node.id() {
        out.add(
            &VERSION_NAME,
            at,
            format!("version {} is listed twice", code(version.name)),
        )
        .related(At::field(first_of_name, "name"), "first listed here")
        .help("remove or rename one of them");
    }
}

fn check_storage(crd: &Crd<'_>, spec: &Node, out: &mut Findings) {
    let mut stored = crd.versions.iter().filter(|version| version.storage);
    let Some(first) = stored.next() else {
        let finding = out.add(
            &STORAGE_VERSION,
            At::field(spec, "versions"),
            "no version is the storage version",
        );
        finding
            .help("set `storage: true` on one version")
            .marker("add `// +kubebuilder:storageversion` to one version");
        for version in &crd.versions {
            finding.because(At::field(version.node, "storage"));
        }
        return;
    };
    for other in stored {
        out.add(
            &STORAGE_VERSION,
            At::field(other.node, "storage"),
            format!(
                "both {} and {} are storage versions",
                code(first.name),
                code(other.name)
            ),
        )
        .related(At::field(first.node, "storage"), "the first one")
        .help("set `storage: false` on all but one version")
        .marker("keep `// +kubebuilder:storageversion` on one version only");
    }
}

fn check_deprecation(version: &Version<'_>, out: &mut Findings) {
    let Some(warning) = version
        .node
        .get("deprecationWarning")
        .filter(|warning| warning.as_str().is_some())
    else {
        return;
    };
    let text = warning.text();
    let is_unprintable = || {
        text.contains(char::is_control)
            || !text.is_ascii()
                && regexp::compile(r"[^\pL\pM\pN\pP\pS ]").is_ok_and(|class| class.is_match(text))
    };
    let (fault, help) = match text.len() {
        _ if !version.deprecated => (
            "is set on a version that is not deprecated".to_owned(),
            "add `deprecated: true`, or remove the warning",
        ),
        0 => (
            "is empty".to_owned(),
            "remove it, and the server words a warning itself",
        ),
        length if length > DEPRECATION_WARNING_BYTES => (
            format!("is {length} bytes long, and the limit is {DEPRECATION_WARNING_BYTES}"),
            "shorten it",
        ),
        _ if is_unprintable() => (
            "holds a line break or another unprintable character".to_owned(),
            "write it on one line; a `>` block needs to be `>-`",
        ),
        _ => return,
    };
    out.add(
        &DEPRECATION_WARNING,
        warning,
        format!("`deprecationWarning` {fault}"),
    )
    .help(help)
    .marker("write one short line in `// +kubebuilder:deprecatedversion:warning=\"…\"`")
    .because(At::field(version.node, "deprecated"));
}
