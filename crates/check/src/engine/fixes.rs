//! Turns the repair that a rule names into edits of the file that a person edits.
//!
//! There is no fix unless it is certain which text to change. A missing one costs the user a few
//! keys, and a wrong one their trust.

use std::ops::Range;

use super::Engine;
use super::place::Located;
use crate::builds::Spot;
use crate::finding::{At, Edit, Fix, Keyword};
use crate::gosource::GoRange;
use crdvet_base::source::STDIN;
use crdvet_base::wording::{Repair, closest, code};
use crdvet_kube::crd;
use crdvet_yaml::edit::{as_scalar, set_number};
use crdvet_yaml::{File, Link, NodePath, Value};

impl Engine {
    /// `go` is the Go that the place was generated from, if that is known.
    pub(super) fn fix_at(
        &self,
        repair: &Repair,
        place: &Located<'_>,
        go: Option<&GoRange>,
    ) -> Option<Fix> {
        // controller-gen would overwrite an edit of the CRD.
        if let Some(path) = &place.path
            && crd::is_generated(path.object().0)
        {
            return fix_in_marker(repair, go?);
        }
        let file = self.editable_file(place)?;
        let mut fix = match repair {
            Repair::Quote => quote(file, place)?,
            Repair::Replace {
                written,
                meant,
                is_sure,
            } => Fix {
                title: replacement_title(written, meant),
                is_safe: *is_sure,
                edits: vec![replace(file, place, written, meant)?],
            },
        };
        // An alias may use the same text in a place where it is right, and a template may read a
        // value under its present name.
        let is_values_file = self.sources.is_values_file(&file.name);
        let is_template = place.path.is_none();
        fix.is_safe &= !file.text.has_anchors() && !is_values_file && !is_template;
        for edit in &mut fix.edits {
            edit.has_private_neighbours = is_values_file;
        }
        Some(fix)
    }

    /// The schemas are in the file of `checked`, which is the place that the rule saw.
    pub(super) fn fix_with_keywords(
        &self,
        keywords: &[Keyword],
        checked: &Located<'_>,
    ) -> Option<Fix> {
        let mut edits = Vec::new();
        for keyword in keywords {
            let spot = self.written_at(&At::Node(keyword.schema), checked.file?)?;
            let schema = Located::find(&spot.at, &[&spot.file]);
            // Through an alias, one written schema may be several, each with a bound of its own.
            let file = self
                .editable_file(&schema)
                .filter(|file| !file.text.has_anchors())?;
            let (range, new_text) =
                set_number(&file.text, schema.path?.node(), keyword.name, keyword.value)?;
            edits.push(Edit::new(&file.name, &file.text, range, new_text));
        }
        Some(Fix::needing_a_look(Keyword::FIX_TITLE, edits))
    }

    /// Returns where a place is written: in its own file, or in what a tool built that from.
    fn written_at(&self, at: &At, file: &File) -> Option<Spot> {
        let Some(map) = self.sources.map_of(&file.name) else {
            return Some(Spot {
                file: file.clone(),
                at: at.clone(),
            });
        };
        map.build()?;
        let path = Located::find(at, &[file]).path;
        let traced = map.trace(&self.sources, file, at, path.as_ref(), None)?;
        traced.is_exact.then_some(traced.spot)
    }

    fn editable_file<'f>(&self, place: &Located<'f>) -> Option<&'f File> {
        // sops signs a file's content, and refuses to decrypt it after any edit.
        if place
            .path
            .as_ref()
            .is_some_and(|path| path.object().0.get("sops").is_some())
        {
            return None;
        }
        let is_pipe_or_built = |name: &str| name == STDIN || self.sources.map_of(name).is_some();
        place.file.filter(|file| !is_pipe_or_built(&file.name))
    }
}

fn replacement_title(written: &str, meant: &str) -> String {
    format!("Replace {} with {}", code(written), code(meant))
}

fn fix_in_marker(repair: &Repair, go: &GoRange) -> Option<Fix> {
    let Repair::Replace {
        written,
        meant,
        is_sure,
    } = repair
    else {
        return None;
    };
    if !go.is_in_comment() || has_special_characters(meant) {
        return None;
    }
    let word = only_word(&go.text, go.range.clone(), written)?;
    Some(Fix {
        title: replacement_title(written, meant),
        is_safe: *is_sure,
        edits: vec![Edit::new(&go.file, &go.text, word, meant)],
    })
}

/// The quotes are inserted around the value, so that the fix does not show what may be a password.
fn quote(file: &File, place: &Located<'_>) -> Option<Fix> {
    let is_scalar = matches!(
        place.path.as_ref()?.node().value,
        Value::Bool(_) | Value::Number(_)
    );
    if !is_scalar && !matches!(place.at, At::Key(_)) {
        return None;
    }
    let range = place.underlined_range()?;
    let is_plain = |next: char| next.is_ascii_alphanumeric() || "+-._".contains(next);
    if range.is_empty() || !file.text.get(range.clone())?.chars().all(is_plain) {
        return None;
    }
    // A tag such as `!!int` decides the type, with quotes or without.
    const LONGEST_TAG: usize = 40;
    let before = &file.text[file
        .text
        .floor_char_boundary(range.start.saturating_sub(LONGEST_TAG))
        ..range.start];
    if before
        .split_whitespace()
        .next_back()
        .is_some_and(|word| word.starts_with('!'))
    {
        return None;
    }
    let mut edits = Vec::new();
    for offset in [range.start, range.end] {
        edits.push(Edit::new(&file.name, &file.text, offset..offset, "\""));
    }
    Some(Fix::safe("Put it in quotes", edits))
}

fn replace(file: &File, place: &Located<'_>, written: &str, meant: &str) -> Option<Edit> {
    if let Some(path) = &place.path
        && would_repeat_key(path, written, meant)
    {
        return None;
    }
    let range = place.underlined_range()?;
    let is_whole_scalar =
        file.text.get(range.clone())? == written && !matches!(place.at, At::Inside(..));
    if is_whole_scalar {
        return Some(Edit::new(&file.name, &file.text, range, as_scalar(meant)));
    }
    if has_special_characters(meant) {
        return None;
    }
    let word = only_word(&file.text, range, written)?;
    Some(Edit::new(&file.name, &file.text, word, meant))
}

/// Whether a key is to get a name that one beside it has, or that its own fix may give that one.
fn would_repeat_key(path: &NodePath<'_>, written: &str, meant: &str) -> bool {
    /// Each key is compared with all others, so the keys of a larger object are not renamed.
    const MAX_KEYS: usize = 300;
    let Some((Link::Field(entry), above)) = path.links.split_last() else {
        return false;
    };
    if entry.key != written {
        return false;
    }
    let parent = above.last().map_or(&path.document.root, |link| link.node());
    if parent.get(meant).is_some() || parent.entries().len() > MAX_KEYS {
        return true;
    }
    // Of two keys that are typos of one name, only the closer one is renamed.
    let keys = parent.entries().iter().map(|entry| &*entry.key);
    closest(meant, keys).is_some_and(|closest_key| closest_key != written)
}

/// Whether a word may need escapes inside a longer string, whose style of quoting is not known.
fn has_special_characters(word: &str) -> bool {
    word.contains(|next: char| next.is_control() || "\"'`\\:#,;{}[]".contains(next))
}

/// Finds a word in a range of the text, if it is there exactly once.
fn only_word(text: &str, within: Range<usize>, word: &str) -> Option<Range<usize>> {
    let is_word_character = |next: char| next.is_alphanumeric() || next == '_';
    let part = text.get(within.clone())?;
    let mut found = Vec::new();
    for (start, _) in part.match_indices(word) {
        let end = start + word.len();
        if !part[..start].ends_with(is_word_character)
            && !part[end..].starts_with(is_word_character)
        {
            found.push(within.start + start..within.start + end);
        }
    }
    match &found[..] {
        [only] if !word.is_empty() => Some(only.clone()),
        _ => None,
    }
}
