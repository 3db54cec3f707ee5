//! A marker that controller-gen does not know.

use super::{WrittenMarker, is_in_effect};
use crate::finding::{Finding, Findings, Fix, declare_rules};
use crate::gosource::markers::{ParsedMarker, Respelling, Slip, Target, respell};
use crate::gosource::{Declaration, Expected, GoValue};
use crdvet_base::wording::code;

declare_rules! {
    /// A comment looks like a marker, and controller-gen does not know it.
    ///
    /// controller-gen ignores a marker whose name is misspelt, invented or in the wrong letter case,
    /// that lacks its `+` or `validation:`, or that has `:` for `=`. It exits with 0, and the CRD lacks
    /// the constraint. The markers of other generators are left alone.
    MARKER_UNKNOWN = Warning "marker-unknown" in GoFields,
    bad "// +kubebuilder:validation:MaxLenght=63\nName string `json:\"name\"`",
    good "// +kubebuilder:validation:MaxLength=63\nName string `json:\"name\"`";
}

/// The markers of kubebuilder's own command line and of its book.
const OF_OTHER_TOOLS: [&str; 2] = ["+kubebuilder:scaffold", "+kubebuilder:docs-gen"];

pub fn check(written: WrittenMarker<'_, '_>, out: &mut Findings) {
    let text = written.span.text();
    if written.comment.is_general || OF_OTHER_TOOLS.iter().any(|prefix| text.starts_with(prefix)) {
        return;
    }
    if !text.starts_with('+') && !is_marker_without_plus(written) {
        return;
    }
    match respell(text) {
        Some(meant) => report_slip(written, &meant, out),
        None => report_invented(written, out),
    }
}

fn written_name(text: &str) -> String {
    code(
        text.split('=')
            .next()
            .unwrap_or_default()
            .trim_end_matches([':', ' ']),
    )
}

fn report_invented(written: WrittenMarker<'_, '_>, out: &mut Findings) {
    let text = written.span.text();
    let first_word = text.split_whitespace().next().unwrap_or_default();
    // After a marker with no value, any text becomes a part of its name. Only a second comment or a
    // second marker shows that the line is no prose.
    let rest = text[first_word.len()..].trim_start();
    let is_kubebuilders = first_word.to_ascii_lowercase().starts_with("+kubebuilder:");
    if let Some(first) = ParsedMarker::parse(first_word)
        && (is_kubebuilders || rest.starts_with(['+', '/']))
    {
        if !written.host.is_some_and(|host| is_in_effect(&first, host)) {
            let message = format!(
                "controller-gen ignores {}, since more follows it on its line",
                code(first_word)
            );
            out.add(&MARKER_UNKNOWN, written.span, message)
                .help("move what follows it to a line of its own");
        }
        return;
    }
    if is_kubebuilders
        && !written
            .types
            .kind
            .reader
            .generator
            .may_be_newer_than_table()
    {
        let message = format!(
            "controller-gen has no marker {}, and ignores it",
            written_name(text)
        );
        out.add(&MARKER_UNKNOWN, written.span, message)
            .help("remove it, or choose one that `controller-gen crd -w` lists");
    }
}

fn report_slip(written: WrittenMarker<'_, '_>, meant: &Respelling, out: &mut Findings) {
    let Some(marker) = ParsedMarker::parse(&meant.marker) else {
        return;
    };
    let text = written.span.text();
    // A sentence may start with a word such as `+default:`.
    let is_short_name = !meant.definition.name.contains(':');
    let may_be_prose = is_short_name
        && !text.contains(['=', '"'])
        && text.trim_start_matches(['+', ' ']).contains(' ');
    if may_be_prose || written.host.is_some_and(|host| is_in_effect(&marker, host)) {
        return;
    }

    let name = written_name(text);
    let message = match meant.slip {
        Slip::NoPlus => format!("{name} has no `+`, so controller-gen reads it as prose"),
        Slip::LetterCase => {
            format!("{name} is in the wrong letter case, so controller-gen ignores it")
        }
        Slip::Space => format!("{name} has a stray space, so controller-gen ignores it"),
        Slip::Separator => {
            format!("{name} has the wrong sign after its name, so controller-gen ignores it")
        }
        Slip::Name => format!("controller-gen has no marker {name}, and ignores it"),
    };
    let finding = out.add(&MARKER_UNKNOWN, written.span, message);
    match written.host {
        Some(host) if meant.definition.is_for(host.target()) => {
            advise(finding, written, host, meant, &marker)
        }
        _ => {
            finding.help(format!("did you mean {}?", super::marker_name(&marker)));
            // A marker of the package bears on all its types.
            if meant.definition.is_for(Target::Package) && written.comment.is_read_for_package() {
                let edits = vec![written.span.replace_with(&meant.marker)];
                finding.fix(Fix::needing_a_look("Correct the marker", edits));
            }
        }
    }
}

/// Without a `+`, only a whole and exact marker is told from prose.
fn is_marker_without_plus(written: WrittenMarker<'_, '_>) -> bool {
    let text = written.span.text();
    let is_exact = ParsedMarker::parse(&format!("+{text}"))
        .is_some_and(|marker| marker.read_value().is_some());
    let is_unlike_prose =
        text.starts_with("kubebuilder:") || (text.contains('=') && !text.starts_with("default"));
    let is_read = match written.host {
        Some(_) => written.comment.is_read(),
        None => written.comment.is_read_for_package(),
    };
    is_exact && is_unlike_prose && is_read
}

/// Suggests the marker only if controller-gen would accept it, since it fails on one that does not
/// fit the type.
fn advise(
    finding: &mut Finding,
    written: WrittenMarker<'_, '_>,
    host: Declaration<'_>,
    meant: &Respelling,
    marker: &ParsedMarker<'_>,
) {
    let name = super::marker_name(marker);
    if host.accepts(&[&meant.marker]) {
        let present = host.markers();
        let has_rival = present.iter().any(|other| {
            let (other, own) = (other.parsed.definition, meant.definition);
            (other.name == own.name && !own.is_repeatable())
                || (other.requirement().is_some() && own.requirement().is_some())
        });
        finding
            .help(format!("write {}", code(format!("// {}", meant.marker))))
            .fix(Fix {
                title: "Correct the marker".to_owned(),
                is_safe: meant.is_sure && !has_rival,
                edits: vec![written.span.replace_with(&meant.marker)],
            });
    } else if let Some((advice, fix)) = move_to_where_it_fits(written, host, marker) {
        finding
            .help(format!("remove it, and set {advice}"))
            .fix(fix);
    } else if marker.read_value().is_none() {
        finding.help(format!(
            "did you mean {name}? That does not take this value"
        ));
    } else if host.reads(meant.definition) == Some(false) {
        finding.help(format!(
            "did you mean {name}? That needs a newer controller-gen"
        ));
    } else {
        finding.help(format!(
            "did you mean {name}? controller-gen does not accept that on this type"
        ));
    }
}

fn move_to_where_it_fits(
    written: WrittenMarker<'_, '_>,
    host: Declaration<'_>,
    marker: &ParsedMarker<'_>,
) -> Option<(String, Fix)> {
    let mut go_value = GoValue::of(host)?;
    if marker.definition.is_of_items() {
        go_value = go_value.items()?;
    }
    let ty = Expected::of(&go_value)?.ty?;
    let name = marker.definition.short_name();
    // A value that the user has set elsewhere is not to be overwritten by one that never counted.
    let mut present = go_value.layers.iter().flat_map(|layer| layer.markers());
    if present.any(|other| other.parsed.definition.short_name() == name) {
        return None;
    }
    let placement = go_value.place_marker(name, marker.value, &ty).ok()?;
    let mut edits = placement.edits?;
    edits.push(written.span.file.remove_comment(written.comment));
    Some((
        placement.advice,
        Fix::needing_a_look("Correct the marker, and move it", edits),
    ))
}
