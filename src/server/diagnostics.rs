//! Findings as the editor shows them.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use lsp_types::notification::PublishDiagnostics;
use lsp_types::{
    CodeAction, CodeActionKind, DiagnosticRelatedInformation, DiagnosticSeverity, NumberOrString,
    Position, PublishDiagnosticsParams, Range, Url, WorkspaceEdit,
};

use super::quick_fix::QuickFix;
use super::texts::{Buffer, FilePart, Texts};
use super::wire;
use crdvet_base::failure::Failure;
use crdvet_base::limits::EDITOR_FINDINGS;
use crdvet_base::source;
use crdvet_base::wording::{code, grouped};
use crdvet_check::finding::{Diagnostic, Outcome, Severity, Skip, Skipped};
use crdvet_check::gosource::is_go;

/// What the editor shows in each file.
#[derive(Default)]
pub struct ShownDiagnostics {
    by_file: BTreeMap<Url, Vec<Shown>>,
}

#[derive(Clone, PartialEq)]
struct Shown {
    diagnostic: lsp_types::Diagnostic,
    fix: Option<QuickFix>,
}

impl Shown {
    fn new(range: Range, severity: DiagnosticSeverity, message: String) -> Self {
        let diagnostic = lsp_types::Diagnostic {
            range,
            severity: Some(severity),
            source: Some("crdvet".into()),
            message,
            ..lsp_types::Diagnostic::default()
        };
        Self {
            diagnostic,
            fix: None,
        }
    }
}

pub fn describe_failure(failure: &Failure) -> String {
    let mut failure = failure.clone();
    failure.mask_urls();
    with_help(&failure.message, failure.help.as_deref())
}

fn with_help(message: &str, help: Option<&str>) -> String {
    match help {
        Some(help) => format!("{message}\nhelp: {help}"),
        None => message.to_owned(),
    }
}

impl ShownDiagnostics {
    /// Adds the outcome of a check of the open file `buffer`. What has no place of its own goes to
    /// that file's top.
    pub fn add(&mut self, outcome: &Outcome, buffer: &Buffer, texts: &Texts) {
        for finding in &outcome.diagnostics {
            self.add_finding(finding, buffer, texts);
        }
        let shown = self.by_file.entry(buffer.uri.clone()).or_default();
        for failure in &outcome.failures {
            shown.push(Shown::new(
                Range::default(),
                DiagnosticSeverity::ERROR,
                describe_failure(failure),
            ));
        }
        for skipped in &outcome.skipped {
            if shown.len() > EDITOR_FINDINGS {
                break;
            }
            shown.extend(hint_for_skip(skipped, buffer));
        }
    }

    fn add_finding(&mut self, finding: &Diagnostic, buffer: &Buffer, texts: &Texts) {
        if self.is_over_limit(finding, texts) {
            return;
        }
        let in_manifest = match finding.place.as_ref().and_then(|place| texts.find(place)) {
            Some(part) => part,
            // The line of Go has been edited since it was saved.
            None if finding
                .place
                .as_ref()
                .is_some_and(|place| is_go(place.file.as_ref())) =>
            {
                return;
            }
            None => FilePart {
                uri: buffer.uri.clone(),
                text: buffer.text.clone(),
                offsets: 0..0,
            },
        };
        let mut related = Vec::new();
        for other in &finding.related {
            if let Some(part) = texts.find(&other.place) {
                related.push(link_to(&part, &other.label));
            }
        }
        let fix = finding
            .fix
            .as_deref()
            .and_then(|fix| QuickFix::new(fix, texts));
        let Some(in_go) = finding.source().and_then(|place| texts.find(place)) else {
            return self.show_at(&in_manifest, finding, related, fix);
        };
        // A finding in a generated CRD is shown in both files, and each links to the other.
        let from_manifest = [&[link_to(&in_go, "generated from this")], &related[..]].concat();
        self.show_at(&in_manifest, finding, from_manifest, fix.clone());
        let from_go = [
            &[link_to(&in_manifest, "in the generated CRD")],
            &related[..],
        ]
        .concat();
        self.show_at(&in_go, finding, from_go, fix);
    }

    fn is_over_limit(&self, finding: &Diagnostic, texts: &Texts) -> bool {
        let Some(place) = &finding.place else {
            return false;
        };
        let uri = texts.uri(&source::absolute(place.file.as_ref()));
        uri.is_some_and(|uri| self.in_file(&uri).len() > EDITOR_FINDINGS)
    }

    fn show_at(
        &mut self,
        part: &FilePart,
        finding: &Diagnostic,
        related: Vec<DiagnosticRelatedInformation>,
        fix: Option<QuickFix>,
    ) {
        let mut message = with_help(&finding.message, finding.help.as_deref());
        for note in &finding.notes {
            message += &format!("\nnote: {note}");
        }
        let severity = match finding.severity {
            Severity::Error => DiagnosticSeverity::ERROR,
            Severity::Warning => DiagnosticSeverity::WARNING,
        };
        let mut shown = Shown::new(part.location().range, severity, message);
        shown.diagnostic.code = Some(NumberOrString::String(finding.rule.into()));
        shown.diagnostic.related_information = Some(related);
        shown.fix = fix;
        self.by_file
            .entry(part.uri.clone())
            .or_default()
            .push(shown);
    }

    /// Publishes each file in which `next` differs from what the editor shows, and each that was
    /// just checked.
    pub fn replace(&mut self, mut next: Self, checked: &HashSet<Url>, texts: &Texts) {
        for shown in next.by_file.values_mut() {
            limit_and_remove_repeats(shown);
        }
        let versions: HashMap<_, _> = texts
            .open
            .values()
            .map(|buffer| (&buffer.uri, buffer.version))
            .collect();
        let uris: BTreeSet<_> = self
            .by_file
            .keys()
            .chain(next.by_file.keys())
            .chain(checked)
            .collect();
        for uri in uris {
            if checked.contains(uri) || self.in_file(uri) != next.in_file(uri) {
                wire::tell::<PublishDiagnostics>(PublishDiagnosticsParams {
                    uri: uri.clone(),
                    diagnostics: next
                        .in_file(uri)
                        .iter()
                        .map(|shown| shown.diagnostic.clone())
                        .collect(),
                    version: versions.get(uri).copied(),
                });
            }
        }
        *self = next;
    }

    fn in_file(&self, uri: &Url) -> &[Shown] {
        self.by_file.get(uri).map_or(&[], Vec::as_slice)
    }

    /// Returns the fixes on the lines of the range, since a cursor is seldom on the very word.
    pub fn fixes(&self, uri: &Url, range: Range) -> Vec<CodeAction> {
        let mut actions = Vec::new();
        for Shown { diagnostic, fix } in self.in_file(uri) {
            let shares_a_line = diagnostic.range.start.line <= range.end.line
                && range.start.line <= diagnostic.range.end.line;
            if shares_a_line && let Some(fix) = fix {
                actions.push(CodeAction {
                    title: fix.title.clone(),
                    kind: Some(CodeActionKind::QUICKFIX),
                    diagnostics: Some(vec![diagnostic.clone()]),
                    edit: Some(WorkspaceEdit::new(fix.edits.clone())),
                    is_preferred: Some(fix.is_safe),
                    ..CodeAction::default()
                });
            }
        }
        actions
    }
}

fn link_to(part: &FilePart, label: &str) -> DiagnosticRelatedInformation {
    DiagnosticRelatedInformation {
        location: part.location(),
        message: label.into(),
    }
}

/// Repeats arise because two checks may find the same thing, and each version and copy of a CRD
/// leads to the same Go line.
fn limit_and_remove_repeats(all: &mut Vec<Shown>) {
    let is_over_limit = all.len() > EDITOR_FINDINGS;
    all.truncate(EDITOR_FINDINGS);
    let mut seen = HashSet::new();
    all.retain(|shown| {
        let start = shown.diagnostic.range.start;
        seen.insert((
            start.line,
            start.character,
            shown.diagnostic.message.clone(),
        ))
    });
    if is_over_limit {
        let limit = grouped(EDITOR_FINDINGS as u64);
        let message = format!(
            "the file has more than the limit of {limit} findings\nhelp: the command line lists the rest"
        );
        all.push(Shown::new(
            Range::default(),
            DiagnosticSeverity::WARNING,
            message,
        ));
    }
}

/// Without a hint, a resource that was not checked would look like one that passed.
fn hint_for_skip(skipped: &Skipped, buffer: &Buffer) -> Option<Shown> {
    let kind = code(&skipped.kind);
    let message = match skipped.why {
        Skip::NoCrd => format!(
            "not checked: there is no CRD of {kind} in {}\nhelp: name its CRD under `crds` in crdvet.toml",
            code(&skipped.api_version)
        ),
        Skip::BrokenCrd => format!("not checked: the CRD of {kind} has errors"),
        _ => return None,
    };
    let line = skipped.line?.checked_sub(1)? as u32;
    let start = buffer.text.offset(Position::new(line, 0));
    let end = buffer.text.offset(Position::new(line, u32::MAX));
    Some(Shown::new(
        buffer.text.range(start..end),
        DiagnosticSeverity::HINT,
        message,
    ))
}
