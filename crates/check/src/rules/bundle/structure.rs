//! The CSV's shape: what OLM can decode, and what the server accepts from it.

use std::collections::HashMap;

use super::{CSV, place, place_of_steps};
use crate::bundle::fields::{self, descend, text};
use crate::bundle::{Csv, decode, openshift};
use crate::finding::{At, Doubt, Findings, Severity, declare_rules};
use crate::rules::structure;
use crdvet_base::wording::{code, count};
use crdvet_kube::admit::{Violation, ViolationKind, metadata};
use crdvet_kube::schema::meta::{DecodeError, DecodeErrorKind};
use crdvet_yaml::{Node, Pointer, Step};

const API_VERSION: &str = "operators.coreos.com/v1alpha1";
const CASE_SENSITIVE: [&str; 5] = [
    "olm.skipRange",
    "olm.operatorGroup",
    "olm.operatorNamespace",
    "olm.targetNamespaces",
    "olm.providedAPIs",
];

declare_rules! {
    /// The CSV lacks a field that it must have.
    ///
    /// OLM fills in an empty string or zero for a missing scalar before the server sees it, so only a
    /// missing list or pointer, such as `rules` or `selector`, is rejected there. The validators also
    /// demand `apiVersion`, `displayName` and the install strategy.
    CSV_MISSING_FIELD = Error "csv-missing-field" in Other(CSV),
    bad "spec:\n  install:\n    spec:\n      permissions:\n      - serviceAccountName: widget-operator",
    good "spec:\n  install:\n    spec:\n      permissions:\n      - serviceAccountName: widget-operator\n        rules: []";

    /// The server rejects a value in the CSV.
    ///
    /// That covers labels and annotations, a webhook's type and port, and a container, port, variable
    /// or volume that is listed twice.
    CSV_VALUE = Error "csv-value" in Other(CSV),
    bad "metadata:\n  labels: {tier: back end}",
    good "metadata:\n  labels: {tier: back-end}";

    /// A field of the CSV is written in the wrong letter case.
    ///
    /// OLM reads it, but `opm` and `kubectl` do not. For `spec` and `spec.version` that keeps the bundle out of
    /// a catalog, and is an error.
    CSV_FIELD_CASE = Warning "csv-field-case" in Other(CSV),
    bad "spec:\n  Keywords: [widgets]",
    good "spec:\n  keywords: [widgets]";

    /// An annotation that OLM reads is written in the wrong letter case, and so has no effect.
    CSV_ANNOTATION_CASE = Error "csv-annotation-case" in Other(CSV),
    bad "metadata:\n  annotations:\n    olm.skiprange: <1.1.0",
    good "metadata:\n  annotations:\n    olm.skipRange: <1.1.0";

    /// The CSV's `apiVersion` is not `operators.coreos.com/v1alpha1`, the only one there is.
    CSV_API_VERSION = Warning "csv-api-version" in Other(CSV),
    bad "apiVersion: operators.coreos.com/v1",
    good "apiVersion: operators.coreos.com/v1alpha1";
}

pub fn check(csv: Csv<'_>, out: &mut Findings) {
    report_decode_errors(decode::errors(csv.root), out);
    for path in ["apiVersion", "spec.displayName", "spec.install.strategy"] {
        if text(csv.root, path).is_empty() {
            report_missing(csv.root, &path.split('.').map(Step::from).collect(), out);
        }
    }
    let api_version = text(csv.root, "apiVersion");
    if !["", API_VERSION].contains(&api_version) {
        let is_malformed = api_version.ends_with('/') || api_version.matches('/').count() > 1;
        let message = format!(
            "{} is not the API of a ClusterServiceVersion",
            code(api_version)
        );
        out.add(&CSV_API_VERSION, place(csv.root, "apiVersion"), message)
            .severity(if is_malformed {
                Severity::Error
            } else {
                Severity::Warning
            })
            .help(format!("write `{API_VERSION}`"));
    }
    let meta = fields::field(csv.root, "metadata");
    let in_metadata =
        meta.map(|meta| metadata::check_contents(meta, &Pointer::default().join("metadata")));
    for violation in decode::violations(csv.root)
        .iter()
        .chain(in_metadata.iter().flatten())
    {
        report_violation(csv.root, violation, out);
    }
    for entry in fields::at(csv.root, "metadata.annotations").map_or(&[][..], Node::entries) {
        if let Some(meant) = CASE_SENSITIVE
            .iter()
            .find(|known| known.eq_ignore_ascii_case(&entry.key) && entry.key != **known)
        {
            out.add(
                &CSV_ANNOTATION_CASE,
                At::key(&entry.value),
                format!("OLM does not read {}", code(&entry.key)),
            )
            .help(format!("write `{meant}`"));
        }
    }
}

/// An unknown field that many entries of a list have is one mistake.
fn report_decode_errors(faults: Vec<DecodeError<'_>>, out: &mut Findings) {
    let mut firsts: HashMap<Pointer, (usize, usize)> = HashMap::new();
    for fault in faults {
        if matches!(fault.kind, DecodeErrorKind::UnknownKey { .. }) {
            let keys = fault
                .pointer
                .steps()
                .iter()
                .filter(|step| matches!(step, Step::Key(_)));
            let (_, times) = firsts
                .entry(keys.cloned().collect())
                .or_insert((out.mark(), 0));
            *times += 1;
            if *times > 1 {
                continue;
            }
        }
        report_decode_error(fault, out);
    }
    for (mark, times) in firsts.into_values().filter(|&(_, times)| times > 1) {
        if let Some(first) = out.since(mark).first_mut() {
            first.message += &format!(" (here and in {})", count(times - 1, "other entry"));
        }
    }
}

fn report_decode_error(fault: DecodeError<'_>, out: &mut Findings) {
    if let Some(meant) = decode::meant_key(&fault) {
        let is_needed =
            ["spec", "spec.version"].contains(&&*fault.pointer.to_string().to_lowercase());
        out.add(
            &CSV_FIELD_CASE,
            At::key(fault.node),
            format!("{} is in the wrong letter case", fault.subject()),
        )
        .severity(if is_needed {
            Severity::Error
        } else {
            Severity::Warning
        })
        .about_key()
        .help(format!("write `{meant}`"));
        return;
    }
    let finding = structure::report(&fault, Some("OLM"), out);
    if let (Some(finding), Some(help)) = (finding, misplaced_advice(&fault)) {
        finding.help(help);
    }
}

fn misplaced_advice(fault: &DecodeError<'_>) -> Option<&'static str> {
    let DecodeErrorKind::UnknownKey { key, .. } = fault.kind else {
        return None;
    };
    Some(match key {
        "group"
            if fault
                .pointer
                .steps()
                .contains(&"customresourcedefinitions".into()) =>
        {
            "remove it; the group is the part of `name` after the first dot"
        }
        "skipRange" | "olm.skipRange" => "write it as `olm.skipRange` under `metadata.annotations`",
        "containerImage" | "createdAt" | "repository" | "support" | "categories"
        | "capabilities" => "move it under `metadata.annotations`",
        _ if key == openshift::VERSIONS
            || key.starts_with("operators.operatorframework.io.bundle.") =>
        {
            "move it to `metadata/annotations.yaml`"
        }
        _ => return None,
    })
}

fn report_violation(root: &Node, violation: &Violation, out: &mut Findings) {
    let (node, unwritten) = descend(root, violation.path.steps());
    match &violation.kind {
        ViolationKind::Required(key) => report_missing(root, &violation.path.join(&**key), out),
        _ if !unwritten.is_empty() => report_missing(root, &violation.path, out),
        // Its key may be the value of the wrong type.
        ViolationKind::Duplicate if out.doubts_within(node) => {}
        _ => {
            let message = format!(
                "{} {}",
                last_part(violation.path.steps()),
                violation.predicate
            );
            out.add(&CSV_VALUE, node, message).help(violation.advice());
            out.doubt(node, Doubt::Invalid);
        }
    }
}

/// Names the outermost part of the path that is missing, and only once.
fn report_missing(root: &Node, path: &Pointer, out: &mut Findings) {
    let (holder, unwritten) = descend(root, path.steps());
    let written = path.steps().strip_suffix(unwritten).unwrap_or_default();
    let at = place_of_steps(root, path.steps());
    match unwritten.first() {
        Some(Step::Key(key)) => {
            let rest = code(unwritten.iter().cloned().collect::<Pointer>());
            out.add(
                &CSV_MISSING_FIELD,
                at,
                format!(
                    "{} lacks the required field {}",
                    last_part(written),
                    code(key)
                ),
            )
            .help(format!("add {rest}"));
            out.doubt_absence(holder, key, Doubt::Missing);
        }
        _ => {
            out.add(
                &CSV_MISSING_FIELD,
                at,
                format!("{} is empty", last_part(written)),
            )
            .help("give it a value");
            out.doubt(holder, Doubt::Invalid);
        }
    }
}

/// The last key and the indexes after it. The excerpt shows the rest.
fn last_part(steps: &[Step]) -> String {
    let last_key = steps.iter().rposition(|step| matches!(step, Step::Key(_)));
    last_key.map_or("the CSV".to_owned(), |from| {
        code(steps.iter().skip(from).cloned().collect::<Pointer>())
    })
}
