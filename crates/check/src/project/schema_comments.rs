//! The comments by which a manifest names its JSON Schema for editors:
//!
//! ```text
//! # yaml-language-server: $schema=../schemas/widget_v1.json
//! ```
//!
//! Whoever edits a manifest chooses that address, so a URL is fetched only if the user allows it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::object::may_have_crd;
use super::{KnownKinds, Object, Project, RequiredGroups, WantedKinds};
use crdvet_base::failure::Failure;
use crdvet_base::limits::SCHEMA_BYTES;
use crdvet_base::remote::{Answer, SchemaReply, is_url};
use crdvet_base::schema_location::SchemaKey;
use crdvet_base::source::{self, Source};
use crdvet_base::wording::{code, series};

pub const MARKER: &str = "yaml-language-server";

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum SchemaAddress {
    File(PathBuf),
    Url(String),
}

/// A schema that a comment names, and that could be read.
pub struct NamedSchema {
    pub subject: SchemaKey,
    pub address: SchemaAddress,
    pub name: String,
    pub bytes: Vec<u8>,
}

/// Returns the address in the comment of the object's document. `path` is that of its file.
pub fn address_for(object: Object<'_>, path: &Path) -> Option<SchemaAddress> {
    // The comment of a List describes the List, and not its items.
    let document = object.document;
    if document.root.id() != object.node.id() {
        return None;
    }
    // A comment above the file's first `---` belongs to the first document.
    let mut range = document.extent.range();
    if document.index == 0 {
        range.start = 0;
    }
    let address = object.file.text.get(range)?.lines().find_map(address_in)?;
    if is_url(address) {
        return Some(SchemaAddress::Url(address.to_owned()));
    }
    let file = address.strip_prefix("file://").unwrap_or(address);
    Some(SchemaAddress::File(source::tidy(
        &source::above(path, 1).join(file),
    )))
}

/// An indented line may be text in a block scalar, so only a comment at the margin counts.
fn address_in(line: &str) -> Option<&str> {
    let comment = line.strip_prefix('#')?.trim_start();
    let settings = comment
        .strip_prefix(MARKER)?
        .trim_start()
        .strip_prefix(':')?;
    settings
        .split_whitespace()
        .find_map(|setting| setting.strip_prefix("$schema="))
}

/// Returns the schemas that comments name for the resources whose kinds are not known.
pub fn find(project: &Project, known: &KnownKinds) -> BTreeSet<(SchemaKey, SchemaAddress)> {
    let wanted = WantedKinds {
        required_groups: RequiredGroups::All,
        ..WantedKinds::only(known)
    };
    let all = Mutex::new(BTreeSet::new());
    let files: Vec<_> = project
        .files()
        .own_files()
        .filter(|file| file.scan().has_schema_comment)
        .collect();
    files.par_iter().for_each(|file| {
        file.visit_objects(Some(&wanted), |batch, _| {
            for &resource in &batch.resources {
                if let Some(subject) = SchemaKey::new(
                    resource.node.text_of("apiVersion"),
                    resource.node.text_of("kind"),
                ) && may_have_crd(&subject.group)
                    && !known.has(&subject.group, &subject.kind)
                    && let Some(address) = address_for(resource, &file.input.path)
                {
                    all.lock()
                        .unwrap_or_else(PoisonError::into_inner)
                        .insert((subject, address));
                }
            }
        });
    });
    all.into_inner().unwrap_or_else(PoisonError::into_inner)
}

/// Reads the schemas. Each that is not allowed, is not there or is no schema gets a note, and its
/// resources are skipped.
pub fn read(
    project: &Project,
    wanted: BTreeSet<(SchemaKey, SchemaAddress)>,
    check: &dyn Fn(&[u8]) -> Result<(), String>,
    notes: &mut Vec<String>,
) -> Result<Vec<NamedSchema>, Failure> {
    let mut downloader = project.remote().downloader();
    let mut sites_not_allowed = BTreeSet::new();
    let mut found = Vec::new();
    for (subject, address) in wanted {
        let reply = match &address {
            SchemaAddress::File(path) => read_file(&**project.source(), path, check),
            SchemaAddress::Url(url) if is_allowed(url, &project.settings().allowed_schema_urls) => {
                let Some(reply) = downloader.schemas(std::slice::from_ref(url), check)?.pop()
                else {
                    continue;
                };
                reply
            }
            SchemaAddress::Url(url) => {
                sites_not_allowed.insert(code(site_of(url)));
                continue;
            }
        };
        let why = match reply.answer {
            Answer::Found(_) if is_named_for_another(&reply.name, &subject) => {
                "its name is that of another kind or version".to_owned()
            }
            Answer::Found(bytes) => {
                found.push(NamedSchema {
                    subject,
                    address,
                    name: reply.name,
                    bytes,
                });
                continue;
            }
            Answer::Missing => "it does not exist".to_owned(),
            Answer::Unusable(reason) => reason,
        };
        notes.push(format!(
            "a comment names `{}` for a {}, but {why}",
            reply.name, subject.kind
        ));
    }
    notes.extend(downloader.take_notes());
    if !sites_not_allowed.is_empty() {
        let sites = series(sites_not_allowed, "and");
        notes.push(format!(
            "`yaml-language-server` comments name schemas under {sites}; `--allow-schemas-from URL` fetches them"
        ));
    }
    Ok(found)
}

fn read_file(
    source: &dyn Source,
    path: &Path,
    check: &dyn Fn(&[u8]) -> Result<(), String>,
) -> SchemaReply {
    let answer = if source.is_file(path) {
        match source.read(path, SCHEMA_BYTES) {
            Ok(bytes) => check(&bytes).map_or_else(Answer::Unusable, |()| Answer::Found(bytes)),
            Err(_) => Answer::Unusable("it cannot be read".to_owned()),
        }
    } else {
        Answer::Missing
    };
    SchemaReply {
        name: source.name(path),
        answer,
    }
}

/// Whether the URL lies under one of the prefixes. A prefix counts up to a `/`, so that
/// `https://a.example` does not allow `https://a.example.org`.
fn is_allowed(url: &str, prefixes: &[String]) -> bool {
    prefixes.iter().any(|prefix| {
        let Some(rest) = url.strip_prefix(prefix.trim_end_matches('/')) else {
            return false;
        };
        // With `..` or an escape, the path could climb out of the prefix.
        let is_plain =
            !rest.contains(['%', '\\']) && rest.split(['/', '?', '#']).all(|part| part != "..");
        is_plain && (rest.is_empty() || rest.starts_with('/'))
    })
}

/// Returns the URL up to its path.
fn site_of(url: &str) -> String {
    url.split(['?', '#'])
        .next()
        .unwrap_or_default()
        .split('/')
        .take(3)
        .collect::<Vec<_>>()
        .join("/")
}

/// Whether the file is named as converters do, `widget_v1.json`, but for another kind or version.
/// Such a comment was copied from another manifest, and its schema would give false errors.
fn is_named_for_another(name: &str, subject: &SchemaKey) -> bool {
    let file_name = name.rsplit('/').next().unwrap_or_default();
    let Some((kind, version)) = file_name
        .strip_suffix(".json")
        .and_then(|stem| stem.split_once("_v"))
    else {
        return false;
    };
    let is_version = version.starts_with(|first: char| first.is_ascii_digit());
    is_version
        && !(kind.eq_ignore_ascii_case(&subject.kind)
            && subject.version.strip_prefix('v') == Some(version))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prefix_allows_only_what_lies_under_it() {
        let prefixes = ["https://a.example/schemas/".to_owned()];
        assert!(is_allowed(
            "https://a.example/schemas/x/y_v1.json",
            &prefixes
        ));
        for url in [
            "https://a.example/schemas-other/y.json",
            "https://a.example/schemas/../y.json",
            "https://a.example/schemas/%2e%2e/y.json",
            "http://a.example/schemas/y.json",
        ] {
            assert!(!is_allowed(url, &prefixes), "{url}");
        }
        for url in [
            "https://a.example.org/y.json",
            "https://a.example@b.example/y.json",
            "https://a.example:8443/y.json",
        ] {
            assert!(!is_allowed(url, &["https://a.example".to_owned()]), "{url}");
        }
    }
}
