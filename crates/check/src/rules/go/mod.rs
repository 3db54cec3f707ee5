//! The rules about the Go types that a CRD is generated from. Nothing rejects what they find, so
//! all are warnings.

pub mod conflicts;
pub mod conventions;
pub mod misplaced;
pub mod misspelt;
pub mod round_trip;
pub mod stale;

use crate::finding::{Families, Findings};
use crate::gosource::markers::ParsedMarker;
use crate::gosource::markers::values::are_equal;
use crate::gosource::{Comment, Declaration, Expected, GoFile, GoSpan, GoValue, ReachedTypes};
use crdvet_base::wording::code;
use crdvet_yaml::Node;

pub static FAMILIES: Families = &[
    misspelt::RULES,
    misplaced::RULES,
    conflicts::RULES,
    stale::RULES,
    round_trip::RULES,
    conventions::RULES,
];

/// A comment that may be meant as a marker.
#[derive(Clone, Copy)]
pub struct WrittenMarker<'w, 'r> {
    pub comment: &'r Comment,
    pub span: GoSpan<'r>,
    /// The declaration that it seems to be meant for.
    pub host: Option<Declaration<'r>>,
    /// The struct that has the host, if that is a field.
    pub holder: Option<Declaration<'r>>,
    pub types: &'w ReachedTypes<'r>,
}

/// Checks the markers on a kind's types and on their fields, and those that lie loose in their files.
pub fn check_markers(types: &ReachedTypes<'_>, out: &mut Findings) {
    for &declaration in &types.types {
        check_declaration(declaration, None, types, out);
        for field in declaration.fields() {
            check_declaration(field, Some(declaration), types, out);
        }
    }
    for file in types.files() {
        for comment in &file.syntax().loose_comments {
            check_comment(WrittenMarker::new(file, comment, types), out);
        }
    }
}

fn check_declaration<'r>(
    declaration: Declaration<'r>,
    holder: Option<Declaration<'r>>,
    types: &ReachedTypes<'r>,
    out: &mut Findings,
) {
    for comment in declaration.comments() {
        let written = WrittenMarker {
            host: Some(declaration),
            holder,
            ..WrittenMarker::new(declaration.scope.file, comment, types)
        };
        check_comment(written, out);
    }
    conflicts::check(declaration, out);
}

fn check_comment(written: WrittenMarker<'_, '_>, out: &mut Findings) {
    if out.has_overflowed() {
        return;
    }
    match ParsedMarker::parse(written.span.text()) {
        Some(marker) => misplaced::check(written, marker, out),
        None => misspelt::check(written, out),
    }
}

impl<'w, 'r> WrittenMarker<'w, 'r> {
    fn new(file: &'r GoFile, comment: &'r Comment, types: &'w ReachedTypes<'r>) -> Self {
        Self {
            comment,
            span: GoSpan::new(file, &comment.text),
            host: None,
            holder: None,
            types,
        }
    }
}

/// Names a marker in a message, without its value.
fn marker_name(marker: &ParsedMarker<'_>) -> String {
    code(format!("+{}", marker.definition.name))
}

/// Whether a declaration already is what a marker would make it. Such a marker is not worth a
/// warning, wherever it is and however it is written.
fn is_in_effect(marker: &ParsedMarker<'_>, declaration: Declaration<'_>) -> bool {
    if let Some(makes_required) = marker.definition.requirement() {
        return declaration.key().is_none() || declaration.is_required() == Some(makes_required);
    }
    let value = marker.read_value();
    if marker.definition.name == "kubebuilder:validation:Type" {
        let ty = GoValue::of(declaration).and_then(|go| Expected::of(&go)?.ty);
        return ty.is_some() && ty.as_deref() == value.as_ref().and_then(Node::as_str);
    }
    declaration.markers().iter().any(|present| {
        let present = present.parsed;
        present.definition.name == marker.definition.name
            && value
                .as_ref()
                .zip(present.read_value())
                .is_some_and(|(one, other)| are_equal(one, &other))
    })
}
