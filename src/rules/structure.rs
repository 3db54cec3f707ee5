//! Fields that a Go type does not have, and values that it cannot hold.

use super::document::INPUT_LIMIT;
use crate::finding::{At, Doubt, Finding, Findings, declare_rules};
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

/// For a key that OLM reads as the field `meant`.
pub fn report_case<'f>(
    value: &Node,
    key: &str,
    meant: &str,
    out: &'f mut Findings,
) -> &'f mut Finding {
    out.add(
        &FIELD_CASE,
        At::key(value),
        format!("{} is in the wrong letter case", code(key)),
    )
    .about_key()
    .help(Help::from(format!("write `{meant}`")).replacing(key, meant))
}

/// `dropped_by` names who drops an unknown field here, if nobody rejects it.
pub fn report<'f>(
    fault: &DecodeError<'_>,
    dropped_by: Option<&str>,
    out: &'f mut Findings,
) -> Option<&'f mut Finding> {
    let mark = out.mark();
    match (&fault.kind, dropped_by) {
        (DecodeErrorKind::UnknownKey { key, .. }, Some(who)) => {
            out.add(
                &DROPPED_FIELD,
                At::key(fault.node),
                format!("{} is an unknown field, which {who} drops", code(key)),
            );
        }
        (
            DecodeErrorKind::UnknownKey {
                key,
                parent,
                suggestion,
            },
            None,
        ) => {
            out.add(
                &UNKNOWN_FIELD,
                At::key(fault.node),
                format!("{} is an unknown field", code(key)),
            );
            suggestion.inspect(|meant| out.doubt_absence(parent, meant, Doubt::Undecodable));
        }
        (DecodeErrorKind::BadValue(_), _) => {
            out.add(
                &FIELD_TYPE,
                fault.node,
                format!("{} {}", fault.subject(), fault.predicate()),
            );
            out.doubt(fault.node, Doubt::Undecodable);
        }
        (DecodeErrorKind::TooLarge, _) => {
            out.add(
                &INPUT_LIMIT,
                fault.node,
                format!("{} {}", fault.subject(), fault.predicate()),
            );
        }
        (DecodeErrorKind::MissingKey { key }, _) => {
            out.add(
                &FIELD_TYPE,
                At::field(fault.node, key),
                format!("{} {}", fault.subject(), fault.predicate()),
            );
        }
    }
    out.since(mark)
        .first_mut()
        .map(|finding| finding.help(fault.help()))
}
