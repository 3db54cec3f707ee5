//! Findings as the editor shows them, and their quick fixes.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Range;

use lsp_types::notification::PublishDiagnostics;
use lsp_types::{
    CodeAction, CodeActionKind, DiagnosticRelatedInformation, DiagnosticSeverity, Location,
    NumberOrString, Position, PublishDiagnosticsParams, TextEdit, Url, WorkspaceEdit,
};

use super::complete::as_scalar;
use super::text::{Buffer, Found, Texts};
use super::wire;
use crate::finding::{Diagnostic, Outcome, Severity, Skip, Skipped};
use crdvet_base::failure::Failure;
use crdvet_base::limits::EDITOR_FINDINGS;
use crdvet_base::wording::{Fix, code, grouped};

#[derive(Clone, PartialEq)]
struct Shown {
    diagnostic: lsp_types::Diagnostic,
    /// With its title.
    fix: Option<(String, TextEdit)>,
}

/// What the editor shows, by file.
#[derive(Default)]
pub struct Board(BTreeMap<Url, Vec<Shown>>);

pub fn describe_failure(failure: &Failure) -> String {
    let mut failure = failure.clone();
    failure.mask_urls();
    with_help(&failure.message, failure.help.as_deref())
}

fn with_help(message: &str, help: Option<&str>) -> String {
    help.map_or_else(
        || message.to_owned(),
        |help| format!("{message}\nhelp: {help}"),
    )
}

fn plain(range: lsp_types::Range, severity: DiagnosticSeverity, message: String) -> Shown {
    let diagnostic = lsp_types::Diagnostic::new(
        range,
        Some(severity),
        None,
        Some("crdvet".into()),
        message,
        None,
        None,
    );
    Shown {
        diagnostic,
        fix: None,
    }
}

impl Board {
    /// Adds a check's outcome. What has no place of its own goes to the top of `home`.
    pub fn add(&mut self, outcome: &Outcome, home: &Buffer, texts: &Texts) {
        outcome
            .diagnostics
            .iter()
            .for_each(|diagnostic| self.add_finding(diagnostic, home, texts));
        let failure = |it| {
            plain(
                lsp_types::Range::default(),
                DiagnosticSeverity::ERROR,
                describe_failure(it),
            )
        };
        let skip = |it: &Skipped| {
            let line = it.line?.checked_sub(1)? as u32;
            let [start, end] =
                [0, u32::MAX].map(|column| home.text.offset(Position::new(line, column)));
            Some(plain(
                home.text.range(start..end),
                DiagnosticSeverity::HINT,
                describe_skip(it)?,
            ))
        };
        let others = outcome
            .failures
            .iter()
            .map(failure)
            .chain(outcome.skipped.iter().filter_map(skip));
        self.0
            .entry(home.uri.clone())
            .or_default()
            .extend(others.take(EDITOR_FINDINGS + 1));
    }

    fn add_finding(&mut self, finding: &Diagnostic, home: &Buffer, texts: &Texts) {
        let uri = finding
            .place
            .as_ref()
            .and_then(|place| texts.uri(&crdvet_base::source::absolute(place.file.as_ref())));
        if uri
            .and_then(|uri| self.0.get(&uri))
            .is_some_and(|shown| shown.len() > EDITOR_FINDINGS)
        {
            return;
        }
        let own = finding.place.as_ref().and_then(|place| texts.find(place));
        let own = own.unwrap_or_else(|| Found {
            uri: home.uri.clone(),
            text: home.text.clone(),
            offsets: 0..0,
        });
        let go = finding
            .source
            .as_ref()
            .and_then(|place| texts.find_saved(place));
        let link = |to: &Found, label: &str| DiagnosticRelatedInformation {
            location: to.location(),
            message: label.into(),
        };
        let related = finding
            .related
            .iter()
            .filter_map(|it| Some(link(&texts.find(&it.place)?, &it.label)));
        let related: Vec<_> = related.collect();
        let mut message = with_help(&finding.message, finding.help.as_deref());
        message.extend(finding.notes.iter().map(|note| format!("\nnote: {note}")));
        let severity = match finding.severity {
            Severity::Error => DiagnosticSeverity::ERROR,
            Severity::Warning => DiagnosticSeverity::WARNING,
        };
        let mut show = |at: &Found, other: Option<DiagnosticRelatedInformation>| {
            let Location { uri, range } = at.location();
            let mut shown = plain(range, severity, message.clone());
            shown.diagnostic.code = Some(NumberOrString::String(finding.rule.into()));
            shown.diagnostic.related_information =
                Some(other.into_iter().chain(related.clone()).collect());
            shown.fix = finding.fix.as_deref().and_then(|fix| edit(fix, at));
            self.0.entry(uri).or_default().push(shown);
        };
        show(&own, go.as_ref().map(|go| link(go, "generated from this")));
        go.inspect(|go| show(go, Some(link(&own, "in the generated CRD"))));
    }

    /// Tells the editor of each file that differs from what it shows, and of those that were just checked.
    pub fn replace(&mut self, mut new: Self, checked: &HashSet<&Url>, texts: &Texts) {
        new.0.values_mut().for_each(tidy);
        let versions: HashMap<_, _> = texts
            .open
            .values()
            .map(|buffer| (&buffer.uri, buffer.version))
            .collect();
        for uri in self
            .0
            .keys()
            .chain(new.0.keys())
            .chain(checked.iter().copied())
            .collect::<BTreeSet<_>>()
        {
            if checked.contains(uri) || self.of(uri) != new.of(uri) {
                let diagnostics = new
                    .of(uri)
                    .iter()
                    .map(|shown| shown.diagnostic.clone())
                    .collect();
                let version = versions.get(uri).copied();
                wire::tell::<PublishDiagnostics>(PublishDiagnosticsParams::new(
                    uri.clone(),
                    diagnostics,
                    version,
                ));
            }
        }
        *self = new;
    }

    fn of(&self, uri: &Url) -> &[Shown] {
        self.0.get(uri).map_or(&[], Vec::as_slice)
    }

    /// Those on the lines of the range, since a cursor is seldom on the very word.
    pub fn fixes(&self, uri: &Url, range: lsp_types::Range) -> Vec<CodeAction> {
        let action = |Shown { diagnostic, fix }: &Shown| {
            let at = diagnostic.range;
            let (title, edit) = fix
                .clone()
                .filter(|_| at.start.line <= range.end.line && range.start.line <= at.end.line)?;
            Some(CodeAction {
                title,
                kind: Some(CodeActionKind::QUICKFIX),
                diagnostics: Some(vec![diagnostic.clone()]),
                edit: Some(WorkspaceEdit::new([(uri.clone(), vec![edit])].into())),
                is_preferred: Some(true),
                ..CodeAction::default()
            })
        };
        self.of(uri).iter().filter_map(action).collect()
    }
}

/// Two checks may find the same thing, and each version and copy of a CRD leads to the same Go line.
fn tidy(all: &mut Vec<Shown>) {
    let is_too_many = all.len() > EDITOR_FINDINGS;
    all.truncate(EDITOR_FINDINGS);
    let mut seen = HashSet::new();
    all.retain(|Shown { diagnostic: it, .. }| {
        seen.insert((
            it.range.start.line,
            it.range.start.character,
            it.message.clone(),
        ))
    });
    if is_too_many {
        let limit = grouped(EDITOR_FINDINGS as u64);
        let message = format!(
            "the file has more than the limit of {limit} findings\nhelp: the command line lists the rest"
        );
        all.push(plain(
            lsp_types::Range::default(),
            DiagnosticSeverity::WARNING,
            message,
        ));
    }
}

/// Without it, a resource that was not checked would look like one that passed.
fn describe_skip(
    Skipped {
        why,
        kind,
        api_version,
        ..
    }: &Skipped,
) -> Option<String> {
    match why {
        Skip::NoCrd => Some(format!(
            "not checked: there is no CRD of {} in {}\nhelp: name its CRD under `crds` in crdvet.toml",
            code(kind),
            code(api_version)
        )),
        Skip::BrokenCrd => Some(format!("not checked: the CRD of {} has errors", code(kind))),
        _ => None,
    }
}

fn edit(Fix { written, meant }: &Fix, at: &Found) -> Option<(String, TextEdit)> {
    let (part, new_text) = replacement(written, meant, at.text.content.get(at.offsets.clone())?)?;
    let range = at
        .text
        .range(at.offsets.start + part.start..at.offsets.start + part.end);
    Some((
        format!("Replace {} with {}", code(written), code(meant)),
        TextEdit::new(range, new_text),
    ))
}

/// The part of the marked text to replace, and what to write there. None unless that part is certain.
fn replacement(written: &str, meant: &str, marked: &str) -> Option<(Range<usize>, String)> {
    let needs_escapes = meant.contains(|it: char| it.is_control() || "\"'\\".contains(it));
    if marked == written {
        return Some((0..marked.len(), as_scalar(meant)));
    }
    let is_word = |next: Option<char>| next.is_some_and(|it| it.is_alphanumeric() || it == '_');
    let mut parts = marked
        .match_indices(written)
        .map(|(at, _)| at..at + written.len())
        .filter(|part| {
            !is_word(marked[..part.start].chars().next_back())
                && !is_word(marked[part.end..].chars().next())
        });
    let part = parts
        .next()
        .filter(|_| parts.next().is_none() && !needs_escapes)?;
    Some((part, meant.to_owned()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_fix_changes_only_what_is_certain() {
        let fixed = |written, meant, marked: &str| {
            let (part, new) = super::replacement(written, meant, marked)?;
            Some(format!(
                "{}{new}{}",
                &marked[..part.start],
                &marked[part.end..]
            ))
        };
        assert_eq!(fixed("Of", "Off", "Of").unwrap(), "\"Off\"");
        assert_eq!(fixed("Of", "Off", "'Of'").unwrap(), "'Off'");
        assert_eq!(fixed("siz", "size", ".sizes.siz").unwrap(), ".sizes.size");
        assert_eq!(
            [
                fixed("a", "b", ".a.a"),
                fixed("its", "it's", "'its'"),
                fixed("a", "b", "*x")
            ],
            [None, None, None]
        );
    }
}
