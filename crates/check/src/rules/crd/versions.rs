//! `spec.versions`, and what each version must have. Mirrors that part of
//! `validateCustomResourceDefinitionSpec`.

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
    check_preserve_unknown_fields(crd, spec, out);
    if crd.versions.is_empty() {
        let message = "the CRD has no version";
        out.add(&VERSION_NAME, At::field(spec, "versions"), message)
            .help("add `versions`, each with `name`, `served`, `storage` and `schema`")
            .because(At::field(spec, "version"));
        return;
    }
    let mut first_by_name = HashMap::new();
    for version in &crd.versions {
        let first = *first_by_name.entry(version.name).or_insert(version.node);
        check_name(version, first, out);
        check_deprecation_warning(version, out);
        check_has_schema(crd, spec, version, out);
    }
    check_storage(crd, spec, out);
}

/// Mirrors `validatePreserveUnknownFields`.
fn check_preserve_unknown_fields(crd: &Crd<'_>, spec: &Node, out: &mut Findings) {
    if crd.api == Api::V1 && crd.preserves_unknown_fields {
        let at = At::field(spec, "preserveUnknownFields");
        let message = "v1 does not allow `preserveUnknownFields: true`";
        let help = "remove it, and set `x-kubernetes-preserve-unknown-fields: true` \
            in the schema where it is needed";
        let marker =
            "mark the fields that need it with `// +kubebuilder:pruning:PreserveUnknownFields`";
        out.add(&PRESERVE_UNKNOWN_FIELDS, at, message)
            .help(help)
            .marker(marker);
    }
}

/// Checks a version's name. `first_with_name` is the first entry that has this name, which may be
/// this one.
fn check_name(version: &Version<'_>, first_with_name: &Node, out: &mut Findings) {
    // v1beta1's lone `spec.version` is a string, and so is the name itself.
    let at = if version.node.as_str().is_some() {
        At::from(version.node)
    } else {
        At::field(version.node, "name")
    };
    if version.name.is_empty() {
        out.add(&VERSION_NAME, at, "a version has no `name`")
            .help("add, for example, `name: v1`");
    } else if let Err(why) = names::dns_1035_label(version.name) {
        let message = format!(
            "the version name {} is not valid: {why}",
            code(version.name)
        );
        out.add(&VERSION_NAME, at, message)
            .help("write a name such as `v1` or `v2beta1`")
            .marker("rename the package, or add `// +versionName=v1`");
    } else if first_with_name.id() != version.node.id() {
        let message = format!("version {} is listed twice", code(version.name));
        out.add(&VERSION_NAME, at, message)
            .related(At::field(first_with_name, "name"), "first listed here")
            .help("remove or rename one of them");
    }
}

/// In v1 every version needs a schema. In v1beta1 only a served one does, and only with pruning.
fn check_has_schema(crd: &Crd<'_>, spec: &Node, version: &Version<'_>, out: &mut Findings) {
    let needs_schema = crd.api == Api::V1 || (version.served && !crd.preserves_unknown_fields);
    if needs_schema && crd.schema(version).is_none() {
        let at = At::path(version.node, &["schema", "openAPIV3Schema"]);
        let message = format!("version {} has no schema", code(version.name));
        let help = "add `schema.openAPIV3Schema`; \
            `{type: object, x-kubernetes-preserve-unknown-fields: true}` accepts anything";
        out.add(&SCHEMA_REQUIRED, at, message)
            .help(help)
            .because(At::path(spec, &["validation", "openAPIV3Schema"]));
    }
}

/// Checks that exactly one version is the storage version.
fn check_storage(crd: &Crd<'_>, spec: &Node, out: &mut Findings) {
    let mut storage_versions = crd.versions.iter().filter(|version| version.storage);
    let Some(first) = storage_versions.next() else {
        let message = "no version is the storage version";
        let finding = out.add(&STORAGE_VERSION, At::field(spec, "versions"), message);
        finding
            .help("set `storage: true` on one version")
            .marker("add `// +kubebuilder:storageversion` to one version");
        for version in &crd.versions {
            finding.because(At::field(version.node, "storage"));
        }
        return;
    };
    for other in storage_versions {
        let message = format!(
            "both {} and {} are storage versions",
            code(first.name),
            code(other.name)
        );
        out.add(&STORAGE_VERSION, At::field(other.node, "storage"), message)
            .related(At::field(first.node, "storage"), "the first one")
            .help("set `storage: false` on all but one version")
            .marker("keep `// +kubebuilder:storageversion` on one version only");
    }
}

/// Mirrors `validateDeprecationWarning`.
fn check_deprecation_warning(version: &Version<'_>, out: &mut Findings) {
    let Some(warning) = version.node.get("deprecationWarning") else {
        return;
    };
    let Some(text) = warning.as_str() else { return };
    let problem;
    let help;
    if !version.deprecated {
        problem = "is set on a version that is not deprecated".to_owned();
        help = "add `deprecated: true`, or remove the warning";
    } else if text.is_empty() {
        problem = "is empty".to_owned();
        help = "remove it, and the server words a warning itself";
    } else if text.len() > DEPRECATION_WARNING_BYTES {
        let length = text.len();
        problem = format!("is {length} bytes long, and the limit is {DEPRECATION_WARNING_BYTES}");
        help = "shorten it";
    } else if has_unprintable_character(text) {
        problem = "holds a line break or another unprintable character".to_owned();
        help = "write it on one line; a `>` block needs to be `>-`";
    } else {
        return;
    }
    let message = format!("`deprecationWarning` {problem}");
    out.add(&DEPRECATION_WARNING, warning, message)
        .help(help)
        .marker("write one short line in `// +kubebuilder:deprecatedversion:warning=\"…\"`")
        .because(At::field(version.node, "deprecated"));
}

/// Whether Go's `unicode.IsPrint` rejects a character. It accepts letters, marks, numbers,
/// punctuation, symbols and the ASCII space.
fn has_unprintable_character(text: &str) -> bool {
    if text.contains(char::is_control) {
        return true;
    }
    if text.is_ascii() {
        return false;
    }
    regexp::compile(r"[^\pL\pM\pN\pP\pS ]").is_ok_and(|unprintable| unprintable.is_match(text))
}
