//! Makes the nodes of the tree, and handles anchors, merge keys, duplicate keys and limits.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::properties::{NodeProperties, Tag};
use super::skim::Skim;
use super::{Cursor, Mistake, ParseResult};
use crate::parse::Duplicate;
use crate::usage::Usage;
use crate::{Cause, Entry, Map, Node, Span, Step, SyntaxError, Text, Value, scalar};
use crdvet_base::limits::NESTING;

const MERGE_KEY: &str = "<<";

/// A scalar or an alias, read before it is known whether it is a key.
pub struct Leaf<'a> {
    pub properties: NodeProperties<'a>,
    pub kind: LeafKind<'a>,
    pub range: Range<usize>,
}

pub enum LeafKind<'a> {
    /// An unquoted scalar, which may be a number, a boolean or null.
    Plain(Cow<'a, str>),
    /// A scalar in quotes or under `|` or `>`, which is a string unless a tag says otherwise.
    Text(Cow<'a, str>),
    Alias(&'a str),
}

pub struct Key {
    text: Text,
    range: Range<usize>,
    /// Whether this is the merge key `<<`.
    is_merge: bool,
}

#[derive(Default)]
pub struct ObjectBuilder {
    map: Map,
    /// The keys that came from `<<`. Writing one of them again overrides it, and is no duplicate.
    merged: Option<HashSet<Text>>,
}

impl From<ObjectBuilder> for Value {
    fn from(object: ObjectBuilder) -> Self {
        Self::Map(object.map)
    }
}

/// The value of an anchor, with what each copy of it counts towards the limits.
struct Anchored {
    node: Node,
    weight: usize,
    depth: usize,
    objects: usize,
    path_bytes: usize,
}

pub struct Builder<'a> {
    pub cursor: Cursor<'a>,
    /// The value of each anchor, or None while that value is being read.
    anchors: HashMap<&'a str, Option<Anchored>>,
    pub usage: &'a mut Usage,
    /// The path to the node that is being built.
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

    /// Forgets the anchors of the document that was read, and returns its duplicate keys.
    pub fn finish_document(&mut self) -> Vec<Duplicate> {
        self.anchors = HashMap::new();
        std::mem::take(&mut self.duplicates)
    }

    /// Counts a value that starts at `at`, and declares its anchor.
    pub fn start_node(
        &mut self,
        properties: NodeProperties<'a>,
        at: usize,
        is_object: bool,
    ) -> ParseResult<()> {
        if self.path.len() > NESTING {
            return Err(SyntaxError::too_deep(at).into());
        }
        self.usage.values += 1;
        self.usage.objects += usize::from(is_object);
        if let Some(anchor) = properties.anchor {
            self.anchors.insert(anchor, None);
        }
        Ok(self.usage.check(self.path_bytes, &(at..at))?)
    }

    /// Makes the node of a value that has been read, and keeps a copy if it has an anchor.
    pub fn finish_node(
        &mut self,
        properties: NodeProperties<'a>,
        value: Value,
        range: Range<usize>,
    ) -> ParseResult<Node> {
        let node = Node::new(value, Some(range.clone().into()));
        // If the name has a value by now, it was used again inside this node, and that later use
        // wins.
        if let Some(name) = properties.anchor
            && let Some(anchored @ None) = self.anchors.get_mut(name)
        {
            let weight = node.weight();
            self.usage.copied += weight;
            self.usage
                .check(self.path_bytes, &(range.start..range.start))?;
            *anchored = Some(Anchored {
                node: node.clone(),
                weight,
                depth: depth(&node),
                objects: count_objects(&node),
                path_bytes: longest_key_path(&node),
            });
        }
        Ok(node)
    }

    /// Makes the node of a scalar or an alias.
    pub fn leaf(&mut self, leaf: Leaf<'a>) -> ParseResult<Node> {
        let Leaf {
            properties,
            kind,
            range,
        } = leaf;
        self.start_node(properties, range.start, false)?;
        let value = match (kind, properties.tag) {
            (LeafKind::Alias(name), _) if properties.is_empty() => return self.alias(name, range),
            (LeafKind::Alias(_), _) => {
                return Err(self.cursor.error_in(Mistake::AliasWithProperties, range));
            }
            (LeafKind::Plain(text) | LeafKind::Text(text), Some(Tag::Standard(tag))) => {
                scalar::tagged(tag, &text).ok_or_else(|| wrong_tag_error(tag, &range))?
            }
            (LeafKind::Plain(text), None) => {
                scalar::plain(&text).ok_or_else(|| not_finite_error(&range))?
            }
            (LeafKind::Plain(text) | LeafKind::Text(text), _) => Value::String(text.into()),
        };
        self.finish_node(properties, value, range)
    }

    fn alias(&mut self, name: &str, range: Range<usize>) -> ParseResult<Node> {
        let anchored = match self.anchors.get(name) {
            Some(Some(anchored)) => anchored,
            Some(None) => return Err(self.cursor.error_in(Mistake::AliasInItself, range)),
            None => return Err(self.cursor.error_in(Mistake::UnknownAnchor, range)),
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

    /// Calls `read` with the path extended by the index of a list item.
    pub fn at_index(
        &mut self,
        index: usize,
        read: impl FnOnce(&mut Self) -> ParseResult<Node>,
    ) -> ParseResult<Node> {
        self.path.push(Step::Index(index));
        let node = read(self);
        self.path.pop();
        node
    }

    pub fn key(&mut self, leaf: Leaf<'a>) -> ParseResult<Key> {
        let is_merge = match (&leaf.kind, leaf.properties.tag) {
            (LeafKind::Plain(text), None)
            | (
                LeafKind::Plain(text) | LeafKind::Text(text),
                Some(Tag::Bare | Tag::Standard("merge")),
            ) => text == MERGE_KEY,
            _ => false,
        };
        // A key does not count as a value, so this cancels the count for its node.
        self.usage.values -= 1;
        let range = leaf.range.clone();
        let node = self.leaf(leaf)?;
        self.key_of(node, range, is_merge)
    }

    /// Reads a key after `?`. Any value can be written there, so its depth counts too.
    pub fn explicit_key(
        &mut self,
        read: impl FnOnce(&mut Self) -> ParseResult<Node>,
    ) -> ParseResult<Key> {
        self.usage.values -= 1;
        let node = self.at_index(0, read)?;
        let range = node.span.map(Span::range).unwrap_or_default();
        let is_merge = self.cursor.slice(range.clone()) == MERGE_KEY;
        self.key_of(node, range, is_merge)
    }

    fn key_of(&self, node: Node, range: Range<usize>, is_merge: bool) -> ParseResult<Key> {
        let text = scalar::key(node.value)
            .ok_or_else(|| self.cursor.error_in(Mistake::KeyType, range.clone()))?;
        Ok(Key {
            text,
            range,
            is_merge,
        })
    }

    /// Reads the value of a key with `read`, and adds both to the object.
    pub fn entry(
        &mut self,
        object: &mut ObjectBuilder,
        key: Key,
        read: impl FnOnce(&mut Self) -> ParseResult<Node>,
    ) -> ParseResult<()> {
        // The key's text moves into the path and back out, which spares a copy of every key.
        self.path_bytes += key.text.len();
        self.path.push(Step::Key(key.text));
        let value = read(self)?;
        let Some(Step::Key(text)) = self.path.pop() else {
            return Ok(());
        };
        self.path_bytes -= text.len();

        if key.is_merge {
            for entry in merged_entries(value, key.range)? {
                object
                    .merged
                    .get_or_insert_default()
                    .insert(entry.key.clone());
                object.map.insert_entry(entry);
            }
            return Ok(());
        }
        let key_span = Span::from(key.range);
        let overrides_merged_key = object
            .merged
            .as_mut()
            .is_some_and(|merged| merged.remove(&text));
        let replaced = object.map.insert_entry(Entry {
            key: text,
            key_span: Some(key_span),
            value,
        });
        if let Some(replaced) = replaced
            && let Some(earlier) = replaced.key_span
            && !overrides_merged_key
        {
            self.add_duplicate(replaced.key, earlier, key_span);
        }
        Ok(())
    }

    fn add_duplicate(&mut self, key: Text, earlier: Span, later: Span) {
        // Each duplicate keeps a copy of its path, so that memory counts towards the limit on
        // values.
        const BYTES_PER_VALUE: usize = 128;
        self.usage.values +=
            (self.path.len() * size_of::<Step>() + self.path_bytes) / BYTES_PER_VALUE;
        let pointer = self.path.iter().cloned().chain([Step::Key(key)]).collect();
        self.duplicates.push(Duplicate {
            pointer,
            earlier,
            later,
            found_at: self.cursor.token_end as u32,
        });
    }
}

/// Returns the entries that a merge key adds, in the order to insert them. Of several maps, the
/// first wins.
fn merged_entries(value: Node, key: Range<usize>) -> Result<Vec<Entry>, SyntaxError> {
    // Only a list that is written after the key names several sources. A list that an alias copies
    // has the span of its anchor, which comes earlier.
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

fn wrong_tag_error(tag: &str, range: &Range<usize>) -> SyntaxError {
    let message = format!("this value does not fit its tag `!!{tag}`");
    SyntaxError::new(Cause::Syntax, range.clone(), message)
        .help("remove the tag, or write a value of that type")
}

fn not_finite_error(range: &Range<usize>) -> SyntaxError {
    let message = "JSON cannot hold an infinite number or NaN";
    SyntaxError::new(Cause::Syntax, range.clone(), message)
        .help("write a finite number, or put it in quotes")
}

fn count_objects(node: &Node) -> usize {
    usize::from(node.as_map().is_some()) + node.children().map(count_objects).sum::<usize>()
}

/// Returns the greatest total length of the keys on a path from the node.
fn longest_key_path(node: &Node) -> usize {
    let mut longest = 0;
    for entry in node.entries() {
        longest = longest.max(entry.key.len() + longest_key_path(&entry.value));
    }
    for item in node.items() {
        longest = longest.max(longest_key_path(item));
    }
    longest
}

fn depth(node: &Node) -> usize {
    node.children()
        .map(|child| depth(child) + 1)
        .max()
        .unwrap_or_default()
}
