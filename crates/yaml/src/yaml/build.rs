//! Builds the tree: anchors, merge keys, duplicates and limits.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::labels::{Labels, Tag};
use super::skim::Skim;
use super::{Cursor, Fault, Read};
use crate::parse::Duplicate;
use crate::usage::Usage;
use crate::{Cause, Entry, Map, Node, Span, Step, SyntaxError, Text, Value, scalar};
use crdvet_base::limits::NESTING;

const MERGE_KEY: &str = "<<";

/// A scalar or an alias, read before it is known whether it is a key.
pub struct Leaf<'a> {
    pub labels: Labels<'a>,
    pub form: Form<'a>,
    pub range: Range<usize>,
}

pub enum Form<'a> {
    /// Unquoted, so it may be a number, a boolean or null.
    Plain(Cow<'a, str>),
    Text(Cow<'a, str>),
    Alias(&'a str),
}

pub struct Key {
    text: Text,
    range: Range<usize>,
    merges: bool,
}

#[derive(Default)]
pub struct Object {
    map: Map,
    /// The keys that came from `<<`, and may be written once more.
    merged: Option<HashSet<Text>>,
}

impl From<Object> for Value {
    fn from(object: Object) -> Self {
        Self::Map(object.map)
    }
}

struct Anchored {
    node: Node,
    weight: usize,
    depth: usize,
    objects: usize,
    path_bytes: usize,
}

pub struct Builder<'a> {
    pub cursor: Cursor<'a>,
    /// None while the value is being read.
    anchors: HashMap<&'a str, Option<Anchored>>,
    pub usage: &'a mut Usage,
    /// The way to the node being built.
    pub path: Vec<Step>,
    /// The length of the keys in `path`.
    path_bytes: usize,
    pub duplicates: Vec<Duplicate>,
    /// This is set while the items of a List are only located, and not kept.
    pub skim: Option<&'a mut Skim>,
}

impl<'a> Builder<'a> {
    pub fn new(cursor: Cursor<'a>, usage: &'a mut Usage) -> Self {
        Self {
            cursor,
            anchors: HashMap::new(),
            usage,
            path: Vec::new(),
            path_bytes: 0,
            duplicates: Vec::new(),
            skim: None,
        }
    }

    pub fn finish_document(&mut self) -> Vec<Duplicate> {
        self.anchors = HashMap::new();
        std::mem::take(&mut self.duplicates)
    }

    /// Starts a value.
    pub fn open(&mut self, labels: Labels<'a>, at: usize, is_object: bool) -> Read<()> {
        if self.path.len() > NESTING {
            return Err(SyntaxError::too_deep(at).into());
        }
        self.usage.values += 1;
        self.usage.objects += usize::from(is_object);
        if let Some(anchor) = labels.anchor {
            self.anchors.insert(anchor, None);
        }
        Ok(self.usage.check(self.path_bytes, &(at..at))?)
    }

    pub fn close(&mut self, labels: Labels<'a>, value: Value, range: Range<usize>) -> Read<Node> {
        let node = Node::new(value, Some(range.clone().into()));
        // An anchor of the same name inside the value is the later one.
        if let Some(anchored @ None) = labels
            .anchor
            .and_then(|anchor| self.anchors.get_mut(anchor))
        {
            let (weight, depth) = (node.weight(), depth(&node));
            let (objects, path_bytes) = (objects(&node), path_bytes(&node));
            self.usage.copied += weight;
            self.usage
                .check(self.path_bytes, &(range.start..range.start))?;
            *anchored = Some(Anchored {
                node: node.clone(),
                weight,
                depth,
                objects,
                path_bytes,
            });
        }
        Ok(node)
    }

    pub fn leaf(
        &mut self,
        Leaf {
            labels,
            form,
            range,
        }: Leaf<'a>,
    ) -> Read<Node> {
        self.open(labels, range.start, false)?;
        let fault = |message: String| SyntaxError::new(Cause::Syntax, range.clone(), message);
        let value = match (form, labels.tag) {
            (Form::Alias(name), _) if labels.is_empty() => return self.alias(name, range),
            (Form::Alias(_), _) => return Err(self.cursor.fault_in(Fault::LabelledAlias, range)),
            (Form::Plain(text) | Form::Text(text), Some(Tag::Standard(tag))) => {
                scalar::tagged(tag, &text).ok_or_else(|| {
                    fault(format!("this value does not fit its tag `!!{tag}`"))
                        .help("remove the tag, or write a value of that type")
                })?
            }
            (Form::Plain(text), None) => scalar::plain(&text).ok_or_else(|| {
                fault("JSON cannot hold an infinite number or NaN".to_owned())
                    .help("write a finite number, or put it in quotes")
            })?,
            (Form::Plain(text) | Form::Text(text), _) => Value::String(text.into()),
        };
        self.close(labels, value, range)
    }

    fn alias(&mut self, name: &str, range: Range<usize>) -> Read<Node> {
        let anchored = match self.anchors.get(name) {
            Some(Some(anchored)) => anchored,
            Some(None) => return Err(self.cursor.fault_in(Fault::AliasInItself, range)),
            None => return Err(self.cursor.fault_in(Fault::UnknownAnchor, range)),
        };
        if self.path.len() + anchored.depth > NESTING {
            return Err(SyntaxError::too_deep(range.start).into());
        }
        self.usage.copied += anchored.weight;
        self.usage.objects += anchored.objects;
        self.usage
            .check(self.path_bytes + anchored.path_bytes, &range)?;
        Ok(anchored.node.clone())
    }

    /// Reads the item of a list at that index.
    pub fn below(
        &mut self,
        index: usize,
        read: impl FnOnce(&mut Self) -> Read<Node>,
    ) -> Read<Node> {
        self.path.push(Step::Index(index));
        let node = read(self);
        self.path.pop();
        node
    }

    pub fn key(&mut self, leaf: Leaf<'a>) -> Read<Key> {
        let merges = match (&leaf.form, leaf.labels.tag) {
            (Form::Plain(text), None)
            | (Form::Plain(text) | Form::Text(text), Some(Tag::Bare | Tag::Standard("merge"))) => {
                text == MERGE_KEY
            }
            _ => false,
        };
        self.usage.values -= 1;
        let range = leaf.range.clone();
        let node = self.leaf(leaf)?;
        self.key_of(node, range, merges)
    }

    /// After `?` any value can be written, so its depth counts too.
    pub fn explicit_key(&mut self, read: impl FnOnce(&mut Self) -> Read<Node>) -> Read<Key> {
        self.usage.values -= 1;
        let node = self.below(0, read)?;
        let range = node.span.map(Span::range).unwrap_or_default();
        let merges = self.cursor.slice(range.clone()) == MERGE_KEY;
        self.key_of(node, range, merges)
    }

    fn key_of(&self, node: Node, range: Range<usize>, merges: bool) -> Read<Key> {
        let text = scalar::key(node.value)
            .ok_or_else(|| self.cursor.fault_in(Fault::KeyType, range.clone()))?;
        Ok(Key {
            text,
            range,
            merges,
        })
    }

    /// Reads the value of a key, and adds both to the object.
    pub fn entry(
        &mut self,
        object: &mut Object,
        Key {
            text,
            range,
            merges,
        }: Key,
        read: impl FnOnce(&mut Self) -> Read<Node>,
    ) -> Read<()> {
        self.path_bytes += text.len();
        self.path.push(Step::Key(text));
        let value = read(self)?;
        let Some(Step::Key(key)) = self.path.pop() else {
            return Ok(());
        };
        self.path_bytes -= key.len();
        if merges {
            for entry in merged_entries(value, range)? {
                object
                    .merged
                    .get_or_insert_default()
                    .insert(entry.key.clone());
                object.map.insert_entry(entry);
            }
            return Ok(());
        }
        let later = Span::from(range);
        let overrides = object
            .merged
            .as_mut()
            .is_some_and(|merged| merged.remove(&key));
        if let Some(Entry {
            key,
            key_span: Some(earlier),
            ..
        }) = object.map.insert_entry(Entry {
            key,
            key_span: Some(later),
            value,
        }) && !overrides
        {
            // The way to a duplicate is kept, and takes the room of so many values.
            self.usage.values += (self.path.len() * size_of::<Step>() + self.path_bytes) / 128;
            let pointer = self.path.iter().cloned().chain([Step::Key(key)]).collect();
            self.duplicates.push(Duplicate {
                pointer,
                earlier,
                later,
                found_at: self.cursor.read_to as u32,
            });
        }
        Ok(())
    }
}

/// In the order to insert them: of several maps, the first wins.
fn merged_entries(value: Node, key: Range<usize>) -> Result<Vec<Entry>, SyntaxError> {
    // What an alias copies has the place of its anchor. Its items are not merged.
    let is_written_here = value
        .span
        .is_some_and(|span| span.start as usize >= key.end);
    let sources = match value.value {
        Value::List(sources) if is_written_here => sources,
        _ => vec![value],
    };
    let mut entries = Vec::new();
    for source in sources.into_iter().rev() {
        let Value::Map(map) = source.value else {
            return Err(
                SyntaxError::new(Cause::Syntax, key, "`<<` merges only objects")
                    .help("write `<<: *anchor`"),
            );
        };
        entries.extend(map.into_entries());
    }
    Ok(entries)
}

fn objects(node: &Node) -> usize {
    usize::from(node.as_map().is_some()) + node.children().map(objects).sum::<usize>()
}

fn path_bytes(node: &Node) -> usize {
    let fields = node
        .entries()
        .iter()
        .map(|entry| entry.key.len() + path_bytes(&entry.value));
    fields
        .chain(node.items().iter().map(path_bytes))
        .max()
        .unwrap_or_default()
}

fn depth(node: &Node) -> usize {
    node.children()
        .map(|child| depth(child) + 1)
        .max()
        .unwrap_or_default()
}
