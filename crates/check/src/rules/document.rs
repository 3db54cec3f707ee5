//! Faults of a file as such, whatever it describes.

use crate::finding::{At, Finding, Findings, Severity, Skip, Skipped, declare_rules};
use crate::project::Placeholders;
use crdvet_base::wording::code;
use crdvet_yaml::{Cause, Document, File, Node, Step, SyntaxError};

declare_rules! {
    /// A file is not YAML or JSON as Kubernetes reads them.
    ///
    /// Kubernetes reads YAML 1.1 and turns it into JSON, so it also rejects `.inf`, keys that are
    /// lists, and control characters. A file must be UTF-8, or UTF-16 with a byte order mark.
    SYNTAX = Error "syntax" in File,
    bad "description: Ready: true or false",
    good "description: 'Ready: true or false'";

    /// An input is past one of crdvet's limits.
    ///
    /// The limits lie far above what a cluster stores, and keep a hostile file from exhausting
    /// time or memory. The message names the limit.
    INPUT_LIMIT = Error "input-limit" in Described,
    bad "Aliases that refer to each other until they expand to millions of values.",
    good "Anchors that spare a few repetitions.";

    /// An object has the same key twice.
    ///
    /// Strict field validation rejects it. Where nothing is strict, as in a bundle, the later value
    /// wins in silence, and this is a warning. A key may override one that `<<` merged in.
    DUPLICATE_KEY = Error "duplicate-key" in File,
    bad "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata:\n  name: a\n  name: b",
    good "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: a";

    /// An object follows a `...` line with no `---` before it.
    ///
    /// kubectl cuts a file at its `---` lines and reads one document from each piece, so it drops this
    /// object without a word.
    DOCUMENT_DROPPED = Warning "document-dropped" in Described,
    bad "Two objects with only a `...` line between them.",
    good "Two objects with a `---` line between them.";
}

/// The document counts as skipped too, which stays in the summary even if the user hides the
/// finding.
pub fn report_syntax<'f>(
    file: &File,
    error: &SyntaxError,
    out: &'f mut Findings,
) -> &'f mut Finding {
    out.skip(Skipped::unparsed(Skip::Unparsed, file, error));
    let rule = if error.cause == Cause::Limit {
        &INPUT_LIMIT
    } else {
        &SYNTAX
    };
    // There is nothing to show of a file that is rejected whole.
    let is_whole = error.cause != Cause::Syntax && error.span.end == 0;
    let at = if is_whole {
        At::file(&file.name)
    } else {
        At::Text(file.name.clone(), error.span)
    };
    let finding = out.add(rule, at, &error.message);
    finding.help = error.help.map(Into::into);
    finding
}

/// Reports the duplicates inside `object`, which is the document's root or an item of its list.
/// `dropped_by` names who drops the first value, if nobody rejects it.
pub fn check_duplicates(
    document: &Document,
    object: &Node,
    dropped_by: Option<&str>,
    out: &mut Findings,
) {
    let Some(span) = object.span else { return };
    let first = document
        .duplicates
        .partition_point(|duplicate| duplicate.found_at <= span.start);
    for duplicate in document
        .duplicates
        .iter()
        .skip(first)
        .take_while(|duplicate| duplicate.found_at <= span.end)
    {
        let Some(Step::Key(key)) = duplicate.pointer.steps().last() else {
            continue;
        };
        let id = document.root.descend(&duplicate.pointer).0.id();
        let consequence = dropped_by
            .map(|who| format!(", and {who} keeps only the later value"))
            .unwrap_or_default();
        out.add(
            &DUPLICATE_KEY,
            At::Span(id, duplicate.later),
            format!("{} is set twice{consequence}", code(key)),
        )
        .severity(if dropped_by.is_some() {
            Severity::Warning
        } else {
            Severity::Error
        })
        .about_key()
        .related(At::Span(id, duplicate.earlier), "first set here")
        .help("remove one of them, or merge their values");
    }
}

/// Checks an object that kubectl applies. `object` is the document's root or an item of its list.
pub fn check_separator(document: &Document, object: &Node, out: &mut Findings) {
    if document.lacks_separator {
        let message = "kubectl drops this object, since it follows `...` with no `---`";
        out.add(&DOCUMENT_DROPPED, At::field(object, "kind"), message)
            .help("write `---` in place of `...`");
    }
}

/// Marks each value and key that has a placeholder as unknown.
pub fn mark_placeholders(node: &Node, brackets: Placeholders, out: &mut Findings) {
    if brackets.is_empty() {
        return;
    }
    if has_placeholder(node.text(), brackets) {
        out.mark_unknown(node);
    }
    for entry in node.entries() {
        if has_placeholder(&entry.key, brackets) {
            out.mark_unknown_with_key(&entry.value);
        }
    }
    for child in node.children() {
        mark_placeholders(child, brackets, out);
    }
}

fn has_placeholder(text: &str, brackets: Placeholders) -> bool {
    brackets.iter().any(|(open, close)| {
        // Looking for one byte is far quicker than `split_once`, and few strings have it.
        let may_open = open
            .bytes()
            .next()
            .is_some_and(|first| text.as_bytes().contains(&first));
        may_open
            && text
                .split_once(open)
                .is_some_and(|(_, rest)| rest.contains(close))
    })
}
