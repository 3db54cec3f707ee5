//! Tells when two findings are the same: from one run to the next, and within a file.

use std::hash::{DefaultHasher, Hash, Hasher};

use sha2::{Digest, Sha256};

use super::place::Located;
use super::private::PrivateValues;
use crate::bundle::CSV_KIND;
use crate::finding::At;
use crate::settings::Identity;
use crdvet_yaml::{Link, Node, Value};

/// Returns the identity that a baseline records, from which nothing can be learned of a Secret.
///
/// A digest would give a short value away to anyone who tries them all, so a private value has no
/// part in it.
pub fn identity(
    rule: &str,
    file: String,
    own: &Located<'_>,
    others: &[Located<'_>],
    private: &PrivateValues,
) -> Identity {
    let mut identity = identity_with_secrets(rule, file, own, others);
    if !private.is_empty() || is_on_private_line(own) {
        private.mask(&mut identity.field);
        identity.digest.clear();
    }
    identity
}

/// A stored baseline may have a digest of a Secret's value. Such an entry is matched, and is never
/// written.
///
/// This is a stored format, so the same finding must always get the same identity.
pub fn identity_with_secrets(
    rule: &str,
    file: String,
    own: &Located<'_>,
    others: &[Located<'_>],
) -> Identity {
    let mut identity = Identity {
        file,
        rule: rule.to_owned(),
        ..Identity::default()
    };
    let mut field = String::new();
    if let Some(path) = &own.path {
        let (object, links) = path.object();
        identity.object = name_of(object);
        for link in links {
            field += &match link {
                Link::Field(entry) => format!(".{}", entry.key),
                Link::Item(_, item) => format!(
                    "[{}]",
                    item.get("name").and_then(Node::as_str).unwrap_or("*")
                ),
            };
        }
    }
    if let At::Go(go) = own.at {
        identity.object.clone_from(&go.type_name);
        field.clone_from(&go.field_name);
    }
    if let At::Missing(_, key) = own.at {
        field += &format!(".{key}");
    }
    identity.field = field.strip_prefix('.').unwrap_or(&field).to_owned();

    let texts: Vec<_> = std::iter::once(own)
        .chain(others)
        .filter_map(text_at)
        .collect();
    if !texts.is_empty() {
        let digest = Sha256::digest(texts.join("\0"));
        identity.digest = digest
            .iter()
            .take(4)
            .map(|byte| format!("{byte:02x}"))
            .collect();
    }
    identity
}

/// Whether the place is a line that does not parse, and has a Secret's value on it.
fn is_on_private_line(located: &Located<'_>) -> bool {
    let (At::Text(_, span), Some(file)) = (located.at, located.file) else {
        return false;
    };
    let line = file
        .text
        .line_table()
        .range(&file.text, file.text.line_of(span.start));
    line.is_some_and(|line| !file.text.secret_ranges(&line).is_empty())
}

/// Names an object as in `Widget/shop/small`. A CSV has only its kind, since its name changes with
/// each release.
pub fn name_of(object: &Node) -> String {
    let kind = object.text_of("kind");
    if kind == CSV_KIND {
        return kind.to_owned();
    }
    let namespace = object.at(&["metadata", "namespace"]);
    let name = object
        .at(&["metadata", "name"])
        .or(object.at(&["metadata", "generateName"]));
    let mut parts = vec![
        kind,
        namespace.map_or("", Node::text),
        name.map_or("", Node::text),
    ];
    parts.retain(|part| !part.is_empty());
    parts.join("/")
}

/// Returns the value at the place, if it is a scalar, a CEL rule, Go, or a line that does not parse.
fn text_at(located: &Located<'_>) -> Option<String> {
    if let At::Go(go) = located.at {
        return go.text.get(go.range.clone()).map(str::to_owned);
    }
    if let (At::Text(_, span), Some(file)) = (located.at, located.file) {
        let line = file
            .text
            .line_table()
            .range(&file.text, file.text.line_of(span.start))?;
        return Some(file.text.get(line)?.trim().chars().take(200).collect());
    }
    let node = located.path.as_ref()?.node();
    match (located.at, &node.value) {
        (At::Key(_) | At::Missing(..), _) | (_, Value::List(_)) => None,
        (At::Inside(_, part), _) => node.text().get(part.clone()).map(str::to_owned),
        (_, Value::Map(_)) => node.get("rule")?.as_str().map(str::to_owned),
        _ => Some(node.unquoted()),
    }
}

/// Returns a number that is equal where the same key has the same value, and breaks the same
/// constraint.
pub fn cause(own: &Located<'_>, others: &[Located<'_>]) -> Option<u64> {
    own.path.as_ref()?;
    let mut hasher = DefaultHasher::new();
    for located in std::iter::once(own).chain(others) {
        let links = located.path.iter().flat_map(|path| &path.links);
        let innermost_key = links
            .rev()
            .find_map(|link| link.entry())
            .map(|entry| &entry.key);
        let missing_key = match located.at {
            At::Missing(_, key) => Some(key),
            _ => None,
        };
        (innermost_key, missing_key, text_at(located)).hash(&mut hasher);
    }
    Some(hasher.finish())
}
