//! The entries of `additionalPrinterColumns`. Mirrors `ValidateCustomResourceColumnDefinition`.

use crate::finding::{At, Findings, declare_rules};
use crdvet_base::wording::{code, one_of};
use crdvet_kube::crd::{Api, Crd};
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

/// Returns the key of a column's path, which the two APIs spell differently.
pub fn path_key(api: Api) -> &'static str {
    match api {
        Api::V1 => "jsonPath",
        Api::V1beta1 => "JSONPath",
    }
}

pub fn check(crd: &Crd<'_>, out: &mut Findings) {
    for spec in crd.version_specs() {
        for column in spec.printer_columns {
            check_column(column, crd.api, out);
        }
    }
}

fn check_column(column: &Node, api: Api, out: &mut Findings) {
    if column.text_of("name").is_empty() {
        report_missing(column, "name", "the column's heading", out);
    }
    if column.text_of("type").is_empty() {
        report_missing(column, "type", &one_of(TYPES), out);
    }
    check_allowed(column, "type", TYPES, out);
    check_allowed(column, "format", FORMATS, out);

    let key = path_key(api);
    let path = column.text_of(key);
    if path.is_empty() {
        report_missing(column, key, "a path such as `.status.phase`", out);
    } else if !path.starts_with('.') {
        // The author has likely written it as kubectl takes it: `{.a.b}` or `$.a.b`.
        let bare = path
            .trim_start_matches(['{', '$', '.'])
            .trim_end_matches('}');
        let message = format!("the column's path {} does not start with a dot", code(path));
        report(column, key, message, &code(format!(".{bare}")), out);
    }
}

fn check_allowed(column: &Node, key: &str, allowed: &[&str], out: &mut Findings) {
    let written = column.text_of(key);
    if !written.is_empty() && !allowed.contains(&written) {
        let message = format!("{} is not a {key} of printer columns", code(written));
        report(column, key, message, &one_of(allowed), out);
    }
}

fn report_missing(column: &Node, key: &str, wanted: &str, out: &mut Findings) {
    let message = format!("a printer column has no `{key}`");
    report(column, key, message, wanted, out);
}

/// Reports one key of a column. `wanted` describes the value that the help asks for.
fn report(column: &Node, key: &str, message: String, wanted: &str, out: &mut Findings) {
    let marker_argument = if key == "jsonPath" { "JSONPath" } else { key };
    out.add(&PRINTER_COLUMN, At::field(column, key), message)
        .help(format!("set `{key}` to {wanted}"))
        .marker(format!(
            "set `{marker_argument}` in `// +kubebuilder:printcolumn` to {wanted}"
        ));
}
