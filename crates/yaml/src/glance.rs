//! What the text of a document shows without parsing it.
//!
//! These searches are for documents that do not parse, and for deciding whether one is worth
//! parsing. They work on YAML and on JSON, and allow for the usual mistakes.

use memchr::memmem;

/// What may stand between a key and its value. A backslash does in JSON that is inside a string.
const PADDING: [char; 7] = [' ', '\t', '\u{a0}', '"', '\'', '\\', ':'];

/// `memmem` is the fastest on a long text, but preparing it costs more than searching a short one.
const SHORT_TEXT_BYTES: usize = 1024;

pub fn contains(text: &str, word: &str) -> bool {
    if text.len() <= SHORT_TEXT_BYTES {
        return text.contains(word);
    }
    memmem::find(text.as_bytes(), word.as_bytes()).is_some()
}

/// Returns the offset of each occurrence of the word.
pub(crate) fn occurrences(text: &str, word: &str) -> impl Iterator<Item = usize> {
    let mut search = None;
    if text.len() > SHORT_TEXT_BYTES || text.contains(word) {
        search = Some(memmem::find_iter(text.as_bytes(), word));
    }
    search.into_iter().flatten()
}

/// Returns the text that follows each `key:`. The colon may be missing, since that may be the very
/// mistake.
pub fn after_key<'t>(text: &'t str, key: &'static str) -> impl Iterator<Item = &'t str> {
    occurrences(text, key).filter_map(|at| {
        let rest = text.get(at + key.len()..)?.strip_prefix(PADDING)?;
        Some(rest.trim_start_matches(PADDING))
    })
}

/// Returns the first word of the value of each `key:`, at any depth.
pub fn values_of<'t>(text: &'t str, key: &'static str) -> impl Iterator<Item = &'t str> {
    after_key(text, key).map(first_word)
}

/// Returns the leading characters that could be a kind, an `apiVersion` or a key of a Secret.
pub fn first_word(text: &str) -> &str {
    text.split(|character| !is_word_character(character))
        .next()
        .unwrap_or_default()
}

pub fn is_word_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || "./-_".contains(character)
}

/// Whether the text has the key with its colon, at any depth.
pub fn has_key(text: &str, key: &str) -> bool {
    occurrences(text, key).any(|at| {
        let starts_word = !text[..at].ends_with(is_word_character);
        let after = text[at + key.len()..].trim_start_matches(['"', '\'', '\\', ' ']);
        starts_word && after.starts_with(':')
    })
}

/// Returns the lines that are not blank, a comment or a `---`.
fn content_lines(text: &str) -> impl Iterator<Item = &str> {
    text.split(['\n', '\r']).filter(|line| {
        let content = line.trim_start();
        !content.is_empty() && !content.starts_with('#') && !content.starts_with("---")
    })
}

/// Whether the document opens with a bracket, as JSON does.
pub fn starts_with_bracket(text: &str) -> bool {
    content_lines(text)
        .next()
        .is_some_and(|line| line.trim_start().starts_with(['{', '[']))
}

pub fn indentation(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// Returns the first word of the value of each `key:` that is indented no further than the
/// document's first line.
pub fn top_level_values<'t>(text: &'t str, key: &str) -> Vec<&'t str> {
    let top_level = content_lines(text).next().map_or(0, indentation);
    let mut values = Vec::new();
    for line in content_lines(text) {
        if indentation(line) <= top_level
            && let Some(rest) = line
                .trim_start()
                .trim_start_matches(['"', '\''])
                .strip_prefix(key)
            && (rest.is_empty() || rest.starts_with(PADDING))
        {
            values.push(first_word(rest.trim_start_matches(PADDING)));
        }
    }
    values
}

/// Whether the document is meant as a Kubernetes object, as opposed to a file that only has one
/// inside it.
pub fn looks_like_object(text: &str) -> bool {
    let has_api_version = values_of(text, "apiVersion").any(|value| !value.is_empty());
    let has_kind = values_of(text, "kind").any(|kind| kind.starts_with(char::is_uppercase));
    if !has_api_version || !has_kind {
        return false;
    }
    if starts_with_bracket(text) {
        return text.trim_start().starts_with('{')
            && has_key(text, "metadata")
            && opens_with_object_key(text);
    }
    // The mistake may be that one of the three is indented wrongly.
    let at_top_level =
        ["apiVersion", "kind", "metadata"].map(|key| !top_level_values(text, key).is_empty());
    at_top_level.iter().filter(|is_there| **is_there).count() >= 2
}

/// JSON's indentation says nothing of its depth, so its first key has to show what it is.
fn opens_with_object_key(json: &str) -> bool {
    let first_key = first_word(
        json.trim_start_matches(|next: char| next.is_whitespace() || "{\"'".contains(next)),
    );
    ["apiVersion", "kind", "metadata", "spec"].contains(&first_key)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_an_object_from_a_file_that_holds_one() {
        for object in [
            "# A comment\n---\napiVersion: v1\nkind: Pod\n  a: b: c",
            "apiVersion: v1\n kind: Pod\nmetadata:\n",
            "  apiVersion v1\n  kind: Pod",
            r#"{"apiVersion": "v1", "kind": "Pod", "metadata": {},}"#,
        ] {
            assert!(looks_like_object(object), "{object}");
        }
        for other in [
            "- k8s:\n    apiVersion: v1\n    kind: Pod\n    metadata: a: b",
            "apiVersion: v2\nname: chart\nannotations:\n  crds: |\n    - kind: Widget\n a",
            r#"{"snippet": {"apiVersion": "v1", "kind": "Pod", "metadata": {},}}"#,
        ] {
            assert!(!looks_like_object(other), "{other}");
        }
    }
}
