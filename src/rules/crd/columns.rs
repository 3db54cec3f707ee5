//! Printer columns.

use crate::finding::{At, Findings, declare_rules};
use crdvet_base::wording::{code, one_of};
use crdvet_kube::crd::Api;
use crdvet_yaml::Node;

declare_rules! {
    /// A printer column lacks a part, or has one that is not valid.
    ///
    /// Each has a `name`, a `type` and a path that starts with a dot. The path's key is `jsonPath` in v1
    /// and `JSONPath` in v1beta1.
    PRINTER_COLUMN = Error "printer-column" in Version,
    bad "additionalPrinterColumns:\n- {name: Age, type: date-time, jsonPath: .metadata.creationTimestamp}",
    good "additionalPrinterColumns:\n- {name: Age, type: date, jsonPath: .metadata.creationTimestamp}";
}

const TYPES: &[&str] = &["boolean", "date", "integer", "number", "string"];
const FORMATS: &[&str] = &[
    "byte",
    "date",
    "date-time",
    "double",
    "float",
    "int32",
    "int64",
    "password",
];

pub fn check(columns: &[Node], api: Api, out: &mut Findings) {
    let path_key = if api == Api::V1 {
        "jsonPath"
    } else {
        "JSONPath"
    };
    for column in columns {
        let mut report = |key: &str, message: String, wanted: &str| {
            let argument = if key == path_key { "JSONPath" } else { key };
            out.add(&PRINTER_COLUMN, At::field(column, key), message)
                .help(format!("set `{key}` to {wanted}"))
                .marker(format!(
                    "set `{argument}` in `// +kubebuilder:printcolumn` to {wanted}"
                ));
        };
        let missing = |key| format!("a printer column has no `{key}`");
        if column.text_of("name").is_empty() {
            report("name", missing("name"), "the column's heading");
        }
        for (key, allowed) in [("type", TYPES), ("format", FORMATS)] {
            match column.text_of(key) {
                "" if key == "type" => report(key, missing(key), &one_of(allowed)),
                written if written.is_empty() || allowed.contains(&written) => {}
                written => report(
                    key,
                    format!("{} is not a {key} of printer columns", code(written)),
                    &one_of(allowed),
                ),
            }
        }
        match column.text_of(path_key) {
            "" => report(
                path_key,
                missing(path_key),
                "a path such as `.status.phase`",
            ),
            path if !path.starts_with('.') => {
                let bare = path
                    .trim_start_matches(['{', '$', '.'])
                    .trim_end_matches('}');
                report(
                    path_key,
                    format!("the column's path {} does not start with a dot", code(path)),
                    &code(format!(".{bare}")),
                );
            }
            _ => {}
        }
    }
}
