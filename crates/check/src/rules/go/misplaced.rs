//! A marker that controller-gen knows, in a place where it does not read it.

use super::{WrittenMarker, is_in_effect, marker_name};
use crate::finding::{Findings, Fix, declare_rules};
use crate::gosource::markers::{Generator, ParsedMarker, Target};
use crate::gosource::{Declaration, Named, Position};
use crdvet_base::wording::{code, series};

declare_rules! {
    /// A marker is in a place where controller-gen does not read it.
    ///
    /// controller-gen reads the `//` comment above a field or a type, and the nearest block of comments
    /// above that. Some markers count only on a field, some only on a type, and those such as
    /// `printcolumn` only on the kind's own type. A marker is not reported if it would change nothing.
    MARKER_MISPLACED = Warning "marker-misplaced" in GoFields,
    bad "Name string `json:\"name\"` // +kubebuilder:validation:MaxLength=63",
    good "// +kubebuilder:validation:MaxLength=63\nName string `json:\"name\"`";

    /// A marker is newer than the controller-gen that wrote the CRD.
    ///
    /// That release ignores it. The CRD's annotation `controller-gen.kubebuilder.io/version` names the
    /// release.
    MARKER_TOO_NEW = Warning "marker-too-new" in Described,
    bad "`// +kubebuilder:validation:items:MaxLength=63`, in a project that runs controller-gen 0.14.",
    good "The same marker with controller-gen 0.15 or later.";
}

/// Why a marker is not read, and where it would be.
struct Misplacement<'r> {
    /// Ends the sentence "controller-gen ignores the marker …".
    reason: &'static str,
    /// The declarations that it seems to be meant for.
    homes: Vec<Declaration<'r>>,
    /// Whether it can be meant for no other.
    is_sure: bool,
}

pub fn check(written: WrittenMarker<'_, '_>, marker: ParsedMarker<'_>, out: &mut Findings) {
    let definition = marker.definition;
    // Go code that was not generated fails to compile, so nobody needs a warning of it.
    if definition.is_of_code_generator() || is_read_for_package(written, &marker) {
        return;
    }
    // On a constant that is no value of a type, such as an annotation's key, a marker is for readers.
    let is_on_other_constant =
        written.host.is_none() && written.comment.position == Position::OnConstant;
    if is_on_other_constant && definition.short_name() != "Enum" {
        return;
    }
    let Some(mut misplacement) = find_misplacement(written, &marker) else {
        check_release(written, &marker, out);
        return;
    };
    let had_homes = !misplacement.homes.is_empty();
    misplacement
        .homes
        .retain(|&home| !is_in_effect(&marker, home));
    // The items of a list are neither optional nor required.
    if misplacement.homes.is_empty() && (had_homes || definition.requirement().is_some()) {
        return;
    }

    let message = format!(
        "controller-gen ignores {} {}",
        marker_name(&marker),
        misplacement.reason
    );
    let finding = out.add(&MARKER_MISPLACED, written.span, message);
    if misplacement.homes.is_empty() {
        finding.help(
            if definition.is_for(Target::Field) || definition.is_for(Target::Type) {
                "move it to the line above the field or the type that it is meant for"
            } else {
                "put an empty line below it, so that it is in no declaration's comment"
            },
        );
        return;
    }
    let homes = misplacement.homes.iter().map(Declaration::describe);
    let homes = series(homes, "and");
    if misplacement
        .homes
        .iter()
        .all(|home| home.accepts(&[written.span.text()]))
    {
        finding.help(format!("move it to the line above {homes}"));
        if let Some(fix) = move_marker(written, &marker, &misplacement) {
            finding.fix(fix);
        }
    } else {
        finding.help(format!(
            "remove it; controller-gen does not accept it on {homes} as that is written"
        ));
    }
}

fn is_read_for_package(written: WrittenMarker<'_, '_>, marker: &ParsedMarker<'_>) -> bool {
    written.holder.is_none()
        && written.comment.is_read_for_package()
        && marker.definition.is_for(Target::Package)
}

fn find_misplacement<'r>(
    written: WrittenMarker<'_, 'r>,
    marker: &ParsedMarker<'_>,
) -> Option<Misplacement<'r>> {
    let Some(host) = written.host else {
        return Some(Misplacement {
            reason: reason_for(written).unwrap_or("where it is above no field or type"),
            homes: Vec::new(),
            is_sure: false,
        });
    };
    let on_wrong_declaration = find_wrong_declaration(written, host, marker);
    let Some(reason) = reason_for(written) else {
        return on_wrong_declaration;
    };
    if let Some(misplacement) = on_wrong_declaration {
        return Some(Misplacement {
            reason,
            ..misplacement
        });
    }
    Some(Misplacement {
        reason,
        homes: vec![host],
        is_sure: written.comment.position == Position::Trailing,
    })
}

/// Returns None if controller-gen looks in a comment at this position.
fn reason_for(written: WrittenMarker<'_, '_>) -> Option<&'static str> {
    if written.comment.is_general {
        return Some("in a `/* */` comment");
    }
    match written.comment.position {
        Position::Doc | Position::BlockAbove => None,
        Position::FarAbove if written.host.is_some() => {
            Some("where another block of comments stands between it and the declaration")
        }
        Position::FarAbove | Position::AtEnd => Some("where it is above no field or type"),
        Position::Trailing => Some("at the end of a line"),
        Position::AboveGroup => Some("above `type (`"),
        Position::OnConstant => Some("on a constant"),
        Position::OnOtherDeclaration => Some("on a variable or a function"),
    }
}

fn find_wrong_declaration<'r>(
    written: WrittenMarker<'_, 'r>,
    host: Declaration<'r>,
    marker: &ParsedMarker<'_>,
) -> Option<Misplacement<'r>> {
    let definition = marker.definition;
    let types = written.types;
    let (reason, homes) = if definition.is_of_kind() {
        if host.id() == types.kind.id() || host.has_object_meta() {
            return None;
        }
        ("on anything but the kind's own type", vec![types.kind])
    } else if definition.is_for(host.target()) {
        if !types.is_skipped_alias(host) {
            return None;
        }
        ("on an alias of another type", types.users_of(host).to_vec())
    } else if definition.is_for(Target::Field) {
        ("on a type", types.users_of(host).to_vec())
    } else if definition.is_for(Target::Type) {
        (
            "on a field",
            Vec::from_iter(struct_with_listed_fields(written, host, marker)),
        )
    } else {
        ("in the comment of a declaration", Vec::new())
    };
    Some(Misplacement {
        reason,
        homes,
        is_sure: false,
    })
}

/// A marker such as `ExactlyOneOf` is meant for the struct whose fields it lists.
fn struct_with_listed_fields<'r>(
    written: WrittenMarker<'_, 'r>,
    field: Declaration<'r>,
    marker: &ParsedMarker<'_>,
) -> Option<Declaration<'r>> {
    let listed = marker.read_value()?;
    let mut candidates = Vec::from_iter(written.holder);
    if let Named::Own(own_type) = field.named_type() {
        candidates.push(own_type);
    }
    candidates.into_iter().find(|candidate| {
        let has_field = |key: &str| candidate.fields().any(|field| field.key() == Some(key));
        listed.items().iter().all(|key| has_field(key.text()))
    })
}

fn move_marker(
    written: WrittenMarker<'_, '_>,
    marker: &ParsedMarker<'_>,
    misplacement: &Misplacement<'_>,
) -> Option<Fix> {
    let mut edits = vec![written.span.file.remove_comment(written.comment)];
    let mut is_safe = misplacement.is_sure;
    for home in &misplacement.homes {
        let definition = marker.definition;
        for present in home.markers() {
            // The marker that has been in force must not give way to one that never was.
            if present.parsed.definition.name == definition.name && !definition.is_repeatable() {
                return None;
            }
            is_safe &= present
                .parsed
                .definition
                .requirement()
                .and(definition.requirement())
                .is_none();
        }
        edits.extend(home.add_markers(&[written.span.text()])?);
    }
    Some(Fix {
        title: "Move the marker".to_owned(),
        is_safe,
        edits,
    })
}

/// Other generators read markers such as `+required` too, so those may be there for their sake.
fn check_release(written: WrittenMarker<'_, '_>, marker: &ParsedMarker<'_>, out: &mut Findings) {
    let Some(host) = written.host else { return };
    let definition = marker.definition;
    if host.reads(definition) == Some(false) && definition.name.starts_with("kubebuilder:") {
        let message = format!(
            "the controller-gen that wrote the CRD is too old to read {}",
            marker_name(marker)
        );
        let release = code(Generator::first_to_know(definition, host.target()));
        out.add(&MARKER_TOO_NEW, written.span, message)
            .help(format!(
                "generate the CRD with controller-gen {release} or later"
            ));
    }
}
