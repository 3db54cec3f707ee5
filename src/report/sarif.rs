//! SARIF 2.1.0, for code scanning.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::Path;

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::fingerprint::fingerprints;
use super::json::extend;
use super::{RuleHelp, details, generated_label, json_text};
use crdvet_base::wording::count;
use crdvet_check::finding::{Diagnostic, Fix, Outcome, Place};

/// GitHub refuses a whole log that has more results than this.
const MOST_RESULTS: usize = 25_000;

#[derive(Serialize)]
struct Log<'a> {
    #[serde(rename = "$schema")]
    schema: &'a str,
    version: &'a str,
    runs: [Run<'a>; 1],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Run<'a> {
    tool: Value,
    invocations: [Value; 1],
    column_kind: &'a str,
    #[serde(serialize_with = "serialize_results")]
    results: &'a [Diagnostic],
}

pub fn write(
    outcome: &Outcome,
    rule_help: fn(&str) -> Option<RuleHelp>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let ids: BTreeSet<_> = outcome
        .diagnostics
        .iter()
        .map(|diagnostic| diagnostic.rule)
        .collect();
    let mut rules = Vec::new();
    for id in ids {
        if let Some(help) = rule_help(id) {
            rules.push(rule(id, &help));
        }
    }
    let mut notifications = Vec::new();
    for failure in &outcome.failures {
        notifications.push(json!({"level": "error", "message": message(&failure.message)}));
    }
    if outcome.diagnostics.len() > MOST_RESULTS {
        let left_out = count(outcome.diagnostics.len() - MOST_RESULTS, "finding");
        let text = format!("this log leaves out {left_out}, since code scanning accepts no more");
        notifications.push(json!({"level": "warning", "message": message(&text)}));
    }
    let run = Run {
        tool: json!({"driver": {"name": "crdvet", "version": env!("CARGO_PKG_VERSION"), "rules": rules}}),
        invocations: [json!({
            "executionSuccessful": outcome.failures.is_empty(),
            "toolExecutionNotifications": notifications,
        })],
        column_kind: "unicodeCodePoints",
        results: &outcome.diagnostics,
    };
    let log = Log {
        schema: "https://json.schemastore.org/sarif-2.1.0.json",
        version: "2.1.0",
        runs: [run],
    };
    json_text::write(&log, out)
}

fn rule(id: &str, help: &RuleHelp) -> Value {
    json!({
        "id": id,
        "shortDescription": {"text": help.summary},
        "fullDescription": {"text": help.summary},
        "help": {"text": help.markdown, "markdown": help.markdown},
        "defaultConfiguration": {"level": help.severity.name()},
    })
}

/// The results are written one at a time, so that a long report is never in memory twice.
fn serialize_results<S: Serializer>(
    diagnostics: &[Diagnostic],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let mut results: Vec<_> = diagnostics.iter().zip(fingerprints(diagnostics)).collect();
    // Errors come first, so that it is warnings that are left out.
    results.sort_by_key(|(diagnostic, _)| Reverse(diagnostic.severity));
    results.truncate(MOST_RESULTS);
    serializer.collect_seq(
        results
            .iter()
            .map(|(diagnostic, fingerprint)| result(diagnostic, fingerprint)),
    )
}

fn result(diagnostic: &Diagnostic, fingerprint: &str) -> Value {
    let mut related = Vec::new();
    for other in &diagnostic.related {
        related.push(related_location(
            related.len(),
            &other.label,
            other.source().unwrap_or(&other.place),
        ));
    }
    if let Some(label) = generated_label(diagnostic)
        && let Some(generated) = &diagnostic.place
    {
        related.push(related_location(related.len(), label, generated));
    }
    let location = match diagnostic.place_to_edit() {
        Some(place) => physical_location(place),
        // GitHub rejects a whole log in which one result has no location.
        None => physical_location(&Place::whole(".")),
    };
    let mut result = json!({
        "ruleId": diagnostic.rule,
        "level": diagnostic.severity.name(),
        "message": message(&details(diagnostic)),
        "locations": [{"physicalLocation": location}],
        "relatedLocations": related,
        "partialFingerprints": {"crdvet/v1": fingerprint},
    });
    if let Some(fix) = &diagnostic.fix {
        extend(&mut result, json!({"fixes": [fix_json(fix)]}));
    }
    result
}

fn fix_json(fix: &Fix) -> Value {
    let mut replacements_by_file: BTreeMap<&str, Vec<Value>> = BTreeMap::new();
    for edit in &fix.edits {
        let ((line, column), (end_line, end_column)) = (edit.start, edit.end);
        replacements_by_file.entry(&edit.file).or_default().push(json!({
            "deletedRegion": {"startLine": line, "startColumn": column, "endLine": end_line, "endColumn": end_column},
            "insertedContent": {"text": edit.new_text},
        }));
    }
    let mut changes = Vec::new();
    for (file, replacements) in replacements_by_file {
        changes
            .push(json!({"artifactLocation": {"uri": uri_of(file)}, "replacements": replacements}));
    }
    json!({"description": message(&fix.title), "artifactChanges": changes, "properties": {"safe": fix.is_safe}})
}

fn related_location(id: usize, label: &str, place: &Place) -> Value {
    json!({"id": id, "message": message(label), "physicalLocation": physical_location(place)})
}

/// In SARIF's plain text, `[text](target)` is a link, so it is escaped.
fn message(text: &str) -> Value {
    json!({"text": text.replace("](", "\\](")})
}

fn physical_location(place: &Place) -> Value {
    let region = match &place.excerpt {
        Some(at) => {
            json!({"startLine": at.line, "startColumn": at.column, "endLine": at.end_line, "endColumn": at.end_column})
        }
        // Code scanning wants a region, so a whole file or folder gets its first line.
        None => json!({"startLine": 1, "startColumn": 1, "endLine": 1, "endColumn": 1}),
    };
    json!({"artifactLocation": {"uri": uri_of(&place.file)}, "region": region})
}

fn uri_of(file: &str) -> String {
    let mut path = String::new();
    for byte in file.bytes() {
        if byte.is_ascii_alphanumeric() || b"/-_.~".contains(&byte) {
            path.push(char::from(byte));
        } else {
            path += &format!("%{byte:02X}");
        }
    }
    if Path::new(file).is_absolute() {
        format!("file:///{}", path.trim_start_matches('/'))
    } else {
        path
    }
}
