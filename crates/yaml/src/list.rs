//! Reads a large `kind: List` a few items at a time, so that it is never one tree.
//!
//! `kubectl get` prints `kind` after `items`, and only a parser can tell where an item ends. So the
//! List is skimmed first: it is parsed once, and each item is dropped as soon as its place is
//! known. Each slice of the items can then be parsed alone, into a List that has all the other
//! fields and only those items.

use std::ops::Range;
use std::sync::Arc;

use crate::parse::check_size;
use crate::usage::Usage;
use crate::yaml::{self, ItemPlace};
use crate::{Document, Node, SyntaxError, Value, glance, json};
use crdvet_base::limits::{BATCH_BYTES, DOCUMENT_BYTES};

/// Each slice copies the List's other fields, so they must be small. kubectl's weigh 6, by
/// `Node::weight`.
const ENVELOPE_WEIGHT: usize = 1000;

/// Items that follow each other in a List, and are parsed together.
#[derive(Debug)]
pub struct ListSlice {
    envelope: Arc<Envelope>,
    /// The position of the slice's first item in the whole List.
    pub first_item: usize,
    items: Vec<ItemPlace>,
}

/// What all slices of a List share.
#[derive(Debug)]
struct Envelope {
    /// The List, with its `items` empty.
    root: Node,
    document_end: usize,
    lacks_separator: bool,
    is_json: bool,
}

/// How a document is to be parsed.
pub enum Plan {
    Whole,
    Slices(Vec<Arc<ListSlice>>),
    /// An item is broken, and the List is too large to be parsed whole.
    Broken(SyntaxError),
}

/// Decides whether the document at `extent` is a List that is worth cutting into slices, and cuts
/// it.
pub fn plan(text: &str, extent: &Range<usize>, is_json: bool) -> Plan {
    let written = text.get(extent.clone()).unwrap_or_default();
    if written.len() <= BATCH_BYTES || !names_a_list(written) {
        return Plan::Whole;
    }
    let skimmed = yaml::skim_list(text, extent.clone(), is_json);
    let document = match skimmed.document {
        Ok(Some(document)) => document,
        Ok(None) => return Plan::Whole,
        Err(error) => {
            // An alias fails in a skim if its anchor is in another item, which is no mistake of the
            // author's.
            let is_at_alias = text
                .get(error.span.range())
                .is_some_and(|token| token.starts_with('*'));
            if skimmed.has_reached_items && !is_at_alias && written.len() > DOCUMENT_BYTES {
                return Plan::Broken(error.losing(extent.clone()));
            }
            return Plan::Whole;
        }
    };
    match Envelope::of(document, &skimmed.items) {
        Some(envelope) => Plan::Slices(cut_into_slices(Arc::new(envelope), skimmed.items)),
        None => Plan::Whole,
    }
}

/// A quick test that spares large CRDs the skim.
fn names_a_list(text: &str) -> bool {
    glance::values_of(text, "kind").any(|kind| kind.ends_with("List"))
}

fn cut_into_slices(envelope: Arc<Envelope>, items: Vec<ItemPlace>) -> Vec<Arc<ListSlice>> {
    let mut slices: Vec<ListSlice> = Vec::new();
    for (position, item) in items.into_iter().enumerate() {
        match slices.last_mut() {
            Some(slice) if item.range.end - slice.range().start <= BATCH_BYTES => {
                slice.items.push(item);
            }
            _ => slices.push(ListSlice {
                envelope: envelope.clone(),
                first_item: position,
                items: vec![item],
            }),
        }
    }
    slices.into_iter().map(Arc::new).collect()
}

impl Envelope {
    /// Returns `None` if slices could not stand for the skimmed document.
    fn of(mut document: Document, items: &[ItemPlace]) -> Option<Self> {
        // A duplicate among the List's own keys would be lost, and may be a second `items`.
        if document.list_items().is_none() || !document.duplicates.is_empty() {
            return None;
        }
        let list = document.root.as_map_mut()?.get_mut("items")?;
        // A merge key can replace the items that were skimmed.
        if !list.span?.range().contains(&items.first()?.range.start) {
            return None;
        }
        list.value = Value::List(Vec::new());
        if document.root.weight() > ENVELOPE_WEIGHT {
            return None;
        }
        Some(Self {
            root: document.root,
            document_end: document.extent.range().end,
            lacks_separator: document.lacks_separator,
            is_json: document.is_json,
        })
    }
}

impl ListSlice {
    /// The text from the slice's first item to its last.
    pub fn range(&self) -> Range<usize> {
        match (self.items.first(), self.items.last()) {
            (Some(first), Some(last)) => first.range.start..last.range.end,
            _ => 0..0,
        }
    }

    /// Builds a List that holds only this slice's items.
    pub fn parse(self: &Arc<Self>, text: &str, usage: &mut Usage) -> Result<Document, SyntaxError> {
        // An item that is larger than a batch has a slice of its own, so this limits each item.
        check_size(&self.range())?;
        let envelope = &self.envelope;
        let text = text.get(..envelope.document_end).unwrap_or_default();
        let mut items = Vec::with_capacity(self.items.len());
        let mut duplicates = Vec::new();
        for (position, place) in self.items.iter().enumerate() {
            if envelope.is_json
                && let Some(written) = text.get(place.range.clone())
                && let Some(item) = json::document(written, place.range.start, usage)
            {
                items.push(item.root);
                continue;
            }
            let item = yaml::list_item(text, place, position, envelope.is_json, usage)
                .map_err(|error| *error)?;
            items.push(item.node);
            duplicates.extend(item.duplicates);
        }
        let mut root = envelope.root.clone();
        if let Some(list) = root.as_map_mut().and_then(|map| map.get_mut("items")) {
            list.value = Value::List(items);
        }
        Ok(Document {
            index: 0,
            root,
            duplicates,
            extent: self.range().into(),
            lacks_separator: envelope.lacks_separator,
            is_json: envelope.is_json,
            list_slice: Some(self.clone()),
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{Batch, Cause, Content, File};
    use crdvet_base::limits::FILE_BYTES;

    const ITEMS: usize = 700;

    fn batches(text: &str) -> Vec<File> {
        let text = Content::decode(text.into(), FILE_BYTES);
        Batch::split(&text)
            .iter()
            .map(|batch| File::of_batch("", &text, batch))
            .collect()
    }

    /// Each object with its spans, its document's number and its pointer.
    fn objects(files: &[File]) -> Vec<String> {
        let mut objects = Vec::new();
        for file in files {
            assert!(file.errors.is_empty(), "{:?}", file.errors);
            for document in &file.documents {
                for object in document.objects() {
                    let pointer = file.locate(object.id()).unwrap().pointer();
                    objects.push(format!("{} {pointer} {object:?}", document.index));
                }
            }
        }
        objects
    }

    fn yaml_list(item: &str) -> String {
        let item = item.replace("PADDING", &"x".repeat(1000));
        format!("apiVersion: v1\nitems:\n{}kind: List\n", item.repeat(ITEMS))
    }

    #[test]
    fn slices_hold_what_the_whole_list_holds() {
        let item = json!({"kind": "Widget", "spec": {"a": "x".repeat(1000), "b": [1, null]}});
        let list = json!({"apiVersion": "v1", "items": vec![item; ITEMS], "kind": "List"});
        for text in [
            list.to_string(),
            format!("{list:#}\n{list:#}"),
            format!("a: 1\n---\n{list:#}\n---\nb: 2\n"),
            serde_yaml::to_string(&list).unwrap(),
            yaml_list("- a: PADDING\n  b: |+\n    c\n\n# d\n").replace('\n', "\r\n"),
            yaml_list("  - a: \"PADDING\n  - b\"\n    c: &c [d]\n    e: *c\n  -\n  - - f\n"),
        ] {
            let sliced = batches(&text);
            assert!(sliced.len() > 2, "{}", &text[..40]);
            assert!(objects(&sliced) == objects(&[File::parse("", text)]));
        }
    }

    #[test]
    fn a_list_whose_items_need_each_other_stays_whole() {
        let aliased = yaml_list("- {a: PADDING, b: *b}\n").replacen("*b", "&b c", 1);
        let two_lists = yaml_list("- a: PADDING\n") + "items: [b]\n";
        let resource = yaml_list("- a: PADDING\n") + "spec: {}\n";
        for text in [aliased, two_lists, resource] {
            let files = batches(&text);
            assert!(files.len() == 1 && files[0].errors.is_empty());
        }
    }

    #[test]
    fn a_duplicate_is_found_in_its_slice() {
        let file = batches(&yaml_list("- {a: PADDING, a: b}\n")).pop().unwrap();
        let document = &file.documents[0];
        let duplicate = document.duplicates.last().unwrap();
        let (node, _) = document.root.descend(&duplicate.pointer);
        let pointer = file.locate(node.id()).unwrap().pointer();
        assert_eq!(pointer.to_string(), "items[699].a");
    }

    #[test]
    fn a_slice_can_be_parsed_again() {
        let file = batches(&yaml_list("- a: PADDING\n")).pop().unwrap();
        let again = File::of_batch("", &file.text, &Batch::of_document(&file.documents[0]));
        assert!(objects(&[again]) == objects(&[file]));
    }

    #[test]
    fn the_limits_of_a_document_hold_for_each_item() {
        let item = format!("- [{}]\n", "{},".repeat(500));
        assert!(
            batches(&yaml_list(&item))
                .iter()
                .all(|file| file.errors.is_empty())
        );

        let large = "x".repeat(DOCUMENT_BYTES);
        let files = batches(&format!("items:\n- a\n- {large}\n- b\nkind: List\n"));
        let errors: Vec<_> = files.iter().map(|file| file.errors.len()).collect();
        assert_eq!(errors, [0, 1, 0]);
        assert_eq!(files[1].errors[0].cause, Cause::Limit);

        let files = batches(&format!("items:\n- a: b: c\n- {large}\nkind: List\n"));
        assert_eq!(files[0].errors[0].cause, Cause::Syntax);
    }

    #[test]
    fn only_the_secrets_among_the_items_are_private() {
        let items =
            "- {kind: ConfigMap, data: {a: PADDING}}\n- {kind: Secret, data: {a: hidden}}\n";
        let text = Content::decode(yaml_list(items).into(), FILE_BYTES);
        let private = text.secret_ranges(&(0..text.len()));
        assert_eq!(private.len(), ITEMS);
        assert!(private.into_iter().all(|range| &text[range] == "hidden"));
    }
}
