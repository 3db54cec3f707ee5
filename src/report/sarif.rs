//! SARIF 2.1.0, for code scanning.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::Path;

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::fingerprint::fingerprints;
use super::{GENERATED_LABEL, RuleHelp, details, json_text};
use crate::finding::{Diagnostic, Outcome, Place};

pub fn write(
    outcome: &Outcome,
    help: fn(&str) -> Option<RuleHelp>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let ids: BTreeSet<_> = outcome
        .diagnostics
        .iter()
        .map(|diagnostic| diagnostic.rule)
        .collect();
    let rules = ids.into_iter().filter_map(|id| {
        let RuleHelp {
            summary,
            markdown,
            severity,
        } = help(id)?;
        Some(json!({
            "id": id,
            "shortDescription": {"text": summary},
            "fullDescription": {"text": summary},
            "help": {"text": markdown, "markdown": markdown},
            "defaultConfiguration": {"level": severity.name()},
        }))
    });
    let failures = outcome
        .failures
        .iter()
        .map(|failure| json!({"level": "error", "message": message(&failure.message)}));
    let head = json!({
        "tool": {"driver": {"name": "crdvet", "version": env!("CARGO_PKG_VERSION"), "rules": rules.collect::<Value>()}},
        "invocations": [{"executionSuccessful": outcome.failures.is_empty(), "toolExecutionNotifications": failures.collect::<Value>()}],
        "columnKind": "unicodeCodePoints",
    });
    let runs = [Run {
        head,
        results: &outcome.diagnostics,
    }];
    let log = Log {
        schema: "https://json.schemastore.org/sarif-2.1.0.json",
        version: "2.1.0",
        runs,
    };
    json_text::write(&log, out)
}

#[derive(Serialize)]
struct Log<'a> {
    #[serde(rename = "$schema")]
    schema: &'a str,
    version: &'a str,
    runs: [Run<'a>; 1],
}

#[derive(Serialize)]
struct Run<'a> {
    #[serde(flatten)]
    head: Value,
    #[serde(serialize_with = "results")]
    results: &'a [Diagnostic],
}

/// Written one at a time, so that a long report is never in memory twice.
fn results<S: Serializer>(diagnostics: &[Diagnostic], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(
        diagnostics
            .iter()
            .zip(fingerprints(diagnostics))
            .map(result),
    )
}

fn result((diagnostic, fingerprint): (&Diagnostic, String)) -> Value {
    let related = diagnostic
        .related
        .iter()
        .map(|it| (&*it.label, it.source.as_ref().unwrap_or(&it.place)));
    let generated = diagnostic
        .source
        .as_ref()
        .and(diagnostic.place.as_ref())
        .map(|it| (GENERATED_LABEL, it));
    let related = related.chain(generated).enumerate().map(|(id, (label, place))| {
        json!({"id": id, "message": message(label), "physicalLocation": location(place)})
    });
    // GitHub rejects a whole log in which one result has no location.
    let place = diagnostic
        .place_to_edit()
        .map_or_else(|| location(&Place::whole(".")), location);
    json!({
        "ruleId": diagnostic.rule,
        "level": diagnostic.severity.name(),
        "message": message(&details(diagnostic)),
        "locations": [{"physicalLocation": place}],
        "relatedLocations": related.collect::<Value>(),
        "partialFingerprints": {"crdvet/v1": fingerprint},
    })
}

/// In SARIF's plain text, `[text](target)` is a link.
fn message(text: &str) -> Value {
    json!({"text": text.replace("](", "\\](")})
}

fn location(place: &Place) -> Value {
    let encode = |byte: u8| match byte {
        _ if byte.is_ascii_alphanumeric() || b"/-_.~".contains(&byte) => {
            char::from(byte).to_string()
        }
        _ => format!("%{byte:02X}"),
    };
    let path: String = place.file.bytes().map(encode).collect();
    let uri = if Path::new(&place.file).is_absolute() {
        format!("file:///{}", path.trim_start_matches('/'))
    } else {
        path
    };
    let region = match &place.excerpt {
        Some(at) => {
            json!({"startLine": at.line, "startColumn": at.column, "endLine": at.end_line, "endColumn": at.end_column})
        }
        // Code scanning wants a region, so a whole file or folder has its first line.
        None => json!({"startLine": 1, "startColumn": 1, "endLine": 1, "endColumn": 1}),
    };
    json!({"artifactLocation": {"uri": uri}, "region": region})
}
