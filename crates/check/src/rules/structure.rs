//! Reports fields that a Go type does not have, and values that it cannot hold.

use super::document::INPUT_LIMIT;
use crate::finding::{At, Doubt, Finding, Findings, Subject, declare_rules};
use crdvet_base::wording::{Help, code};
use crdvet_kube::schema::meta::{DecodeError, DecodeErrorKind};
use crdvet_yaml::Node;

declare_rules! {
    /// An object has a field that its type does not.
    ///
    /// The server rejects it under strict field validation, which `kubectl` asks for. The usual
    /// causes are a misspelling, wrong indentation, and a JSON Schema keyword that Kubernetes lacks.
    UNKNOWN_FIELD = Error "unknown-field" in Field,
    bad "type: string\nmaxLenght: 63",
    good "type: string\nmaxLength: 63";

    /// A field is unknown, and is dropped in silence.
    ///
    /// Nothing rejects it, and it has no effect. That holds under `items` and `additionalProperties`
    /// of a schema, in a v1beta1 CRD, on servers before 1.25, and everywhere in a bundle.
    DROPPED_FIELD = Warning "dropped-field" in Field,
    bad "type: array\nitems:\n  type: string\n  maxLenght: 63",
    good "type: array\nitems:\n  type: string\n  maxLength: 63";

    /// A field of a CRD or another object in a bundle is written in the wrong letter case.
    ///
    /// OLM reads it all the same, but `kubectl` and OLM v1 do not. It is an error in a CRD's `metadata.name`,
    /// group, kind, plural and `versions`, which `opm` and the install plan look up exactly.
    FIELD_CASE = Warning "field-case" in Described,
    bad "`JSONPath` in a printer column of a v1 CRD under `manifests/`.",
    good "`jsonPath` there.";

    /// A field's value has the wrong type or form.
    ///
    /// The object cannot be decoded at all. In YAML, unquoted `1.0`, `yes` and `on` are not strings.
    FIELD_TYPE = Error "field-type" in Field,
    bad "type: integer\nminimum: \"1\"",
    good "type: integer\nminimum: 1";
}

/// Reports the key of `value`, which OLM reads as the field `meant` despite its letter case.
pub fn report_case<'f>(
    value: &Node,
    key: &str,
    meant: &str,
    out: &'f mut Findings,
) -> &'f mut Finding {
    let message = format!("{} is in the wrong letter case", code(key));
    let help = Help::from(format!("write `{meant}`")).replacing(key, meant);
    out.add(&FIELD_CASE, At::key(value), message)
        .about_key()
        .help(help)
}

/// Reports a decode error, and returns its finding if that was kept.
///
/// If nothing rejects an unknown field at this place, `dropped_by` names who drops it.
pub fn report<'f>(
    error: &DecodeError<'_>,
    dropped_by: Option<&str>,
    out: &'f mut Findings,
) -> Option<&'f mut Finding> {
    let mark = out.mark();
    match &error.kind {
        DecodeErrorKind::UnknownKey {
            key,
            parent,
            suggestion,
            ..
        } => {
            if let Some(who) = dropped_by {
                let message = format!("{} is an unknown field, which {who} drops", code(key));
                out.add(&DROPPED_FIELD, At::key(error.node), message)
                    .subject(Subject::Key);
            } else {
                let message = format!("{} is an unknown field", code(key));
                out.add(&UNKNOWN_FIELD, At::key(error.node), message)
                    .subject(Subject::Key);
                // The misspelt field is not reported a second time as missing.
                if let Some(meant) = suggestion {
                    out.doubt_absence(parent, meant, Doubt::Undecodable);
                }
            }
        }
        DecodeErrorKind::BadValue(_) => {
            out.add(&FIELD_TYPE, error.node, sentence(error))
                .subject(Subject::Type);
            out.doubt(error.node, Doubt::Undecodable);
        }
        DecodeErrorKind::MissingKey { key } => {
            out.add(&FIELD_TYPE, At::field(error.node, key), sentence(error));
        }
        DecodeErrorKind::TooLarge => {
            out.add(&INPUT_LIMIT, error.node, sentence(error));
        }
    }
    let finding = out.since(mark).first_mut()?;
    Some(finding.help(error.help()))
}

fn sentence(error: &DecodeError<'_>) -> String {
    format!("{} {}", error.subject(), error.predicate())
}
