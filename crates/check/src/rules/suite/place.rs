//! Finds where in a suite's file a field of a test's object is written.
//!
//! An object that is written inside a string has no nodes in the file's tree, so a finding points
//! at a range of that string instead.

use crate::finding::At;
use crate::suite::Written;
use crdvet_yaml::{Entry, Node, Pointer, Span, Step};

/// Returns the place of the value at `path`, or of its nearest ancestor that the test wrote.
pub fn place_of_value(written: &Written<'_>, path: &Pointer) -> At {
    let (node, unreached) = written.object().descend(path);
    if !written.is_in_string() {
        return node.into();
    }
    // An object or a list may take many lines, so its key is the better place.
    if node.as_map().is_some() || node.as_list().is_some() {
        let mut reached = path.clone();
        for _ in unreached {
            reached.pop();
        }
        if let Some(entry) = entry_at(written.object(), &reached)
            && entry.key_span.is_some()
        {
            return place_in_string(written, entry.key_span);
        }
    }
    place_in_string(written, node.span)
}

/// Returns the place of the key of the field at `path`.
pub fn place_of_key(written: &Written<'_>, path: &Pointer) -> At {
    let Some(entry) = entry_at(written.object(), path) else {
        return place_of_value(written, path);
    };
    if written.is_in_string() {
        place_in_string(written, entry.key_span)
    } else {
        At::key(&entry.value)
    }
}

fn entry_at<'n>(object: &'n Node, path: &Pointer) -> Option<&'n Entry> {
    let Some(Step::Key(key)) = path.steps().last() else {
        return None;
    };
    let mut parent_path = path.clone();
    parent_path.pop();
    let (parent, _) = object.descend(&parent_path);
    parent.entries().iter().find(|entry| entry.key == *key)
}

fn place_in_string(written: &Written<'_>, span: Option<Span>) -> At {
    match span {
        Some(span) => At::inside(written.holder, span.range()),
        None => written.holder.into(),
    }
}
