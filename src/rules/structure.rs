//! Fields that a Go type does not have, and values that it cannot hold.

use super::document::INPUT_LIMIT;
use super::{At, Finding, Findings, declare_rules};
use crate::schema::meta::{Misfit, MisfitKind};
use crate::wording::code;

declare_rules! {
    /// An object has a field that its type does not.
    ///
    /// The server refuses it under strict field validation, which `kubectl` asks for. The usual
    /// causes are a misspelling, wrong indentation, and a JSON Schema keyword that Kubernetes lacks.
    UNKNOWN_FIELD = Error "unknown-field" in Field,
    bad "type: string\nmaxLenght: 63",
    good "type: string\nmaxLength: 63";

    /// A field is unknown, and is dropped in silence.
    ///
    /// Nothing refuses it, and it has no effect. That holds under `items` and `additionalProperties`
    /// of a schema, in a v1beta1 CRD, on servers before 1.25, and everywhere in a bundle.
    DROPPED_FIELD = Warning "dropped-field" in Field,
    bad "type: array\nitems:\n  type: string\n  maxLenght: 63",
    good "type: array\nitems:\n  type: string\n  maxLength: 63";

    /// A field's value has the wrong type or form.
    ///
    /// The object cannot be decoded at all. In YAML, unquoted `1.0`, `yes` and `on` are not strings.
    FIELD_TYPE = Error "field-type" in Field,
    bad "type: integer\nminimum: \"1\"",
    good "type: integer\nminimum: 1";
}

/// `dropper` names who drops an unknown field here, if nobody refuses it.
pub fn report<'f>(
    misfit: &Misfit<'_>,
    dropper: Option<&str>,
    out: &'f mut Findings,
) -> Option<&'f mut Finding> {
    let mark = out.mark();
    match (&misfit.kind, dropper) {
        (MisfitKind::UnknownKey { key, .. }, Some(who)) => {
            out.add(
                &DROPPED_FIELD,
                At::key(misfit.node),
                format!("{} is an unknown field, which {who} drops", code(key)),
            );
        }
        (MisfitKind::UnknownKey { key, parent, suggestion }, None) => {
            out.add(&UNKNOWN_FIELD, At::key(misfit.node), format!("{} is an unknown field", code(key)));
            suggestion.inspect(|meant| out.doubt_absence(parent, meant));
        }
        (MisfitKind::BadValue { .. }, _) => {
            out.add(&FIELD_TYPE, misfit.node, format!("{} {}", misfit.subject(), misfit.predicate()));
            out.doubt(misfit.node);
        }
        (MisfitKind::TooLarge, _) => {
            out.add(&INPUT_LIMIT, misfit.node, format!("{} {}", misfit.subject(), misfit.predicate()));
        }
        (MisfitKind::MissingKey { key }, _) => {
            out.add(
                &FIELD_TYPE,
                At::field(misfit.node, key),
                format!("{} {}", misfit.subject(), misfit.predicate()),
            );
        }
    }
    out.since(mark).first_mut().map(|finding| finding.help(misfit.help()))
}
