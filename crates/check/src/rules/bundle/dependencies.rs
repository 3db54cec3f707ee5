//! Checks `dependencies.yaml`, `properties.yaml`, and the CSV's `olm.properties`.
//!
//! All three are lists of entries with a `type` and a `value`. The validator of `opm` checks the
//! first in `validateDependencies`.

mod constraints;
mod properties;
mod values;

use super::{CSV, FILES, layout, place};
use crate::bundle::fields::{field, is_collection, text};
use crate::bundle::{Bundle, BundleObject, base_name};
use crate::finding::{At, Findings, Severity, declare_rules};
use crdvet_base::wording::{closest, code, one_of, suggest_or};
use crdvet_yaml::{File, Node};
use values::{check_required_package, require_object, require_strings};

const DEPENDENCY_TYPES: [&str; 4] = ["olm.package", "olm.gvk", "olm.label", "olm.constraint"];

/// The type of the property that keeps a cluster from upgrading past an OpenShift release.
pub const MAX_OPENSHIFT_PROPERTY: &str = "olm.maxOpenShiftVersion";

declare_rules! {
    /// An entry of `dependencies.yaml` has an unknown type, lacks a field, or has a range that does not parse.
    DEPENDENCY = Error "dependency" in Other(FILES),
    bad "metadata/dependencies.yaml:\n  dependencies:\n  - {type: olm.package, value: {packageName: etcd, version: '>0.9'}}",
    good "metadata/dependencies.yaml:\n  dependencies:\n  - {type: olm.package, value: {packageName: etcd, version: '>0.9.0'}}";

    /// An `olm.constraint` is malformed.
    ///
    /// It holds one of `cel`, `package`, `gvk`, `all`, `any` and `not`, and no unknown key. A CEL rule sees
    /// `properties`, has the standard functions and `semver_compare`, and must give a boolean; its mistakes
    /// have the `cel-` rules' ids.
    CONSTRAINT = Error "constraint" in Other(FILES),
    bad "metadata/dependencies.yaml:\n  dependencies:\n  - type: olm.constraint\n    value: {cel: 'properties.exists(p, p.type == \"certified\")'}",
    good "metadata/dependencies.yaml:\n  dependencies:\n  - type: olm.constraint\n    value: {cel: {rule: 'properties.exists(p, p.type == \"certified\")'}}";

    /// A property, in `properties.yaml` or the CSV's `olm.properties`, is malformed.
    ///
    /// The mistake shows only once the bundle is in a catalog. It is an error where `opm` or OLM's resolver
    /// cannot decode the value: that of a package or an API, or of a requirement for one.
    PROPERTY = Warning "property" in Other(CSV),
    bad "metadata:\n  annotations:\n    olm.properties: '[{\"type\": \"olm.maxOpenShiftVersion\"}]'",
    good "metadata:\n  annotations:\n    olm.properties: '[{\"type\": \"olm.maxOpenShiftVersion\", \"value\": \"4.16\"}]'";

    /// `dependencies.yaml` or `properties.yaml` cannot be decoded, so OLM skips all of it in silence.
    METADATA_IGNORED = Warning "metadata-ignored" in Other(FILES),
    bad "metadata/dependencies.yaml:\n  dependencies:\n    type: olm.label\n    value: {label: stable}",
    good "metadata/dependencies.yaml:\n  dependencies:\n  - type: olm.label\n    value: {label: stable}";
}

pub fn check(bundle: &Bundle, out: &mut Findings) {
    for dependency in read_list(bundle, "dependencies", out) {
        check_dependency(dependency, out);
    }
    for property in read_list(bundle, "properties", out) {
        properties::check(property, out);
    }
    if let Some(csv) = bundle.csv()
        && let Some(annotation) = csv.non_empty_annotation("olm.properties")
    {
        properties::check_annotation(annotation, out);
    }
}

/// Returns the entries that OLM reads under `key`, which is `dependencies` or `properties`. If OLM
/// skips the whole list, this reports why and returns no entries.
fn read_list<'b>(bundle: &'b Bundle, key: &str, out: &mut Findings) -> &'b [Node] {
    let Some(section) = bundle.metadata_section(key) else {
        // No file has the key, but a file's name may show that it was meant to.
        let files = &bundle.metadata.files;
        if let Some(file) = files
            .iter()
            .find(|file| base_name(file).split('.').next() == Some(key))
        {
            check_file_without_list(file, key, out);
        }
        return &[];
    };

    let list = section.value;
    if list.as_list().is_none() {
        report_ignored(key, list, &format!("`{key}` is {}", list.describe()), out);
        return &[];
    }
    if let Some(entry) = list.items().iter().find(|entry| !is_decodable_entry(entry)) {
        report_ignored(
            key,
            entry,
            "this entry is not an object with a string as its `type`",
            out,
        );
        return &[];
    }
    // A file that also holds the annotations is checked along with them.
    if section.object.root.get("annotations").is_none() {
        layout::check_documents(section.object, Severity::Warning, out);
    }
    list.items()
}

/// Reports a file that is named for `key` and lacks that list, unless the file is empty or has the
/// other list.
fn check_file_without_list(file: &File, key: &str, out: &mut Findings) {
    let Some(BundleObject { root, .. }) = BundleObject::first_of(file) else {
        if let Some(error) = file.errors.first() {
            let at = At::Text(file.name.clone(), error.span);
            report_ignored(
                key,
                at,
                &format!("the file does not parse: {}", error.message),
                out,
            );
        }
        return;
    };
    let has_content = root.children().next().is_some();
    let has_either_key = root.get("dependencies").is_some() || root.get("properties").is_some();
    if has_content && !has_either_key {
        report_ignored(
            key,
            root,
            &format!("the file has no `{key}` at its top"),
            out,
        );
    }
}

/// Whether the entry is null, or an object whose `type` the decoder can turn into a string.
fn is_decodable_entry(entry: &Node) -> bool {
    if entry.is_null() {
        return true;
    }
    entry.as_map().is_some() && !field(entry, "type").is_some_and(is_collection)
}

fn report_ignored(key: &str, at: impl Into<At>, why: &str, out: &mut Findings) {
    let message = format!("OLM will see no {key}, since {why}");
    let help = format!("write a list under `{key}`, with a `type` and a `value` in each entry");
    out.add(&METADATA_IGNORED, at, message).help(help);
}

fn check_dependency(dependency: &Node, out: &mut Findings) {
    let type_name = text(dependency, "type");
    if !DEPENDENCY_TYPES.contains(&type_name) {
        let message = format!("{} is no type of dependency", code(type_name));
        let meant = closest(type_name, DEPENDENCY_TYPES);
        let help = suggest_or(
            type_name,
            meant,
            format!("use {}", one_of(DEPENDENCY_TYPES)),
        );
        out.add(&DEPENDENCY, place(dependency, "type"), message)
            .help(help);
        return;
    }
    let Some(value) = require_object(&DEPENDENCY, dependency, "value", out) else {
        return;
    };
    match type_name {
        "olm.package" => check_required_package(&DEPENDENCY, value, "version", out),
        "olm.gvk" => require_strings(&DEPENDENCY, value, &["group", "version", "kind"], out),
        "olm.label" => require_strings(&DEPENDENCY, value, &["label"], out),
        _ => constraints::check_as_dependency(value, out),
    }
}
