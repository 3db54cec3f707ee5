//! Builds trees from the parser's events: anchors, merge keys, duplicates and limits.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use granit_parser::{Event, Options, Parser, ScalarStyle, StrInput, StructureStyle, Tag};
use serde::de::IgnoredAny;

use super::{Cause, Entry, Map, Node, Pointer, Span, Step, SyntaxError, Text, Value, characters, scalar};

pub const MAX_DEPTH: usize = 200;
/// How much anchors and aliases may copy in one file, by `Node::weight`.
pub const MAX_COPIED: usize = 1_000_000;

#[derive(Debug, Default)]
pub struct Parsed {
    /// Empty documents are left out.
    pub documents: Vec<Document>,
    /// At most one for each document.
    pub errors: Vec<SyntaxError>,
}

#[derive(Debug)]
pub struct Document {
    /// Its place among the file's documents that are not empty, from 0.
    pub index: usize,
    pub root: Node,
    pub duplicates: Vec<Duplicate>,
}

/// A key written twice. The tree holds the later value.
#[derive(Debug)]
pub struct Duplicate {
    pub pointer: Pointer,
    pub earlier: Span,
    pub later: Span,
    /// Where the later value ends. A document's duplicates are in this order.
    pub found_at: u32,
}

/// A broken document does not hide those after it: `kubectl` cuts a file at its `---` lines first.
pub fn parse(text: &str) -> Parsed {
    let mut parsed = Parsed::default();
    let mut copied = 0;
    let json = json_values(text);
    let is_json = json.is_some();
    for part in json.unwrap_or_else(|| yaml_documents(text)) {
        let source = &text[part.clone()];
        let mut builder = Builder::new(source, part.start, is_json, copied);
        if let Err(error) = builder.documents(&mut parsed) {
            let stop = error.cause == Cause::Limit;
            parsed.errors.push(SyntaxError { lost: part.into(), ..error });
            if stop {
                break;
            }
        }
        copied = builder.copied;
    }
    parsed
}

/// The values of a text that is JSON. `jq` writes several with nothing between them.
fn json_values(text: &str) -> Option<Vec<Range<usize>>> {
    if !text.trim_start().starts_with(['{', '[']) {
        return None;
    }
    let mut stream = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    let mut values = Vec::new();
    let mut start = 0;
    while let Some(value) = stream.next() {
        value.ok()?;
        start = text.len() - text[start..].trim_start().len();
        values.push(start..stream.byte_offset());
        start = stream.byte_offset();
    }
    Some(values)
}

fn yaml_documents(text: &str) -> Vec<Range<usize>> {
    let mut parts = Vec::new();
    let mut start = 0;
    for (at, _) in text.match_indices("\n---") {
        let is_marker = text[at + 4..].chars().next().is_none_or(char::is_whitespace);
        // A directive such as `%YAML 1.1` belongs to the document after it.
        let last_line =
            || text[start..at].lines().rev().find(|line| !line.trim().is_empty() && !line.starts_with('#'));
        if is_marker && !last_line().is_some_and(|line| line.starts_with("%YAML") || line.starts_with("%TAG"))
        {
            parts.push(start..at + 1);
            start = at + 1;
        }
    }
    parts.push(start..text.len());
    parts
}

struct Anchored {
    node: Node,
    weight: usize,
    depth: usize,
}

struct Builder<'a> {
    source: &'a str,
    /// Where `source` starts in the file.
    offset: usize,
    events: Parser<'a, StrInput<'a>>,
    is_json: bool,
    has_unusual_characters: bool,
    flow_depth: usize,
    /// The end of the last event.
    read_to: u32,
    anchors: HashMap<usize, Anchored>,
    copied: usize,
    /// The way to the node being built.
    path: Vec<Step>,
    duplicates: Vec<Duplicate>,
}

type Spanned<'a> = (Event<'a>, Range<usize>);

impl<'a> Builder<'a> {
    fn new(source: &'a str, offset: usize, is_json: bool, copied: usize) -> Self {
        let mut options = Options::default();
        options.bom_inside_document_as_content = true;
        options.block_scalar_eof_without_line_feed = true;
        options.block_scalar_indent_at_least_one = true;
        options.set_emit_comments(false);
        Self {
            source,
            offset,
            events: Parser::new_from_str_with_options(source, options),
            is_json,
            has_unusual_characters: !is_json && characters::has_unusual(source),
            flow_depth: 0,
            read_to: 0,
            anchors: HashMap::new(),
            copied,
            path: Vec::new(),
            duplicates: Vec::new(),
        }
    }

    fn documents(&mut self, parsed: &mut Parsed) -> Result<(), SyntaxError> {
        if self.has_unusual_characters {
            characters::check_printable(self.source, self.offset)?;
        }
        loop {
            match self.next()? {
                (Event::StreamEnd { .. }, _) => return Ok(()),
                (Event::DocumentStart { .. }, _) => {
                    let first = self.next()?;
                    let root = self.node(first)?;
                    self.next()?;
                    if !root.is_null() {
                        let index = parsed.documents.len() + parsed.errors.len();
                        parsed.documents.push(Document {
                            index,
                            root,
                            duplicates: std::mem::take(&mut self.duplicates),
                        });
                    }
                }
                _ => {}
            }
        }
    }

    fn next(&mut self) -> Result<Spanned<'a>, SyntaxError> {
        match self.events.next_event() {
            Some(Ok((event, span))) => {
                let range = span.byte_range().unwrap_or_default();
                self.read_to = self.read_to.max((self.offset + range.end) as u32);
                Ok((event, self.offset + range.start..self.offset + range.end))
            }
            Some(Err(error)) => Err(SyntaxError::from_scan(&error, self.source, self.offset)),
            None => {
                Err(SyntaxError::new(Cause::Syntax, self.offset..self.offset, "the document ends too early"))
            }
        }
    }

    fn node(&mut self, (event, mut range): Spanned<'a>) -> Result<Node, SyntaxError> {
        if self.path.len() > MAX_DEPTH {
            return Err(SyntaxError::too_deep(range.start));
        }
        let (value, anchor) = match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                (self.scalar(value, style, tag.as_deref(), &range)?, anchor_id)
            }
            Event::SequenceStart { style, anchor_id, .. } => {
                (self.within(style, &mut range, Self::list)?, anchor_id)
            }
            Event::MappingStart { style, anchor_id, .. } => {
                (self.within(style, &mut range, Self::map)?, anchor_id)
            }
            Event::Alias { anchor_id, .. } => return self.alias(anchor_id, range),
            _ => return Err(SyntaxError::new(Cause::Syntax, range, "a value is missing here")),
        };
        let node = Node { value, span: Some(range.clone().into()) };
        if anchor != 0 {
            let (weight, depth) = (node.weight(), depth(&node));
            self.copy(weight, range.start..range.start)?;
            self.anchors.insert(anchor, Anchored { node: node.clone(), weight, depth });
        }
        Ok(node)
    }

    fn scalar(
        &self,
        text: Cow<'a, str>,
        style: ScalarStyle,
        tag: Option<&Tag>,
        range: &Range<usize>,
    ) -> Result<Value, SyntaxError> {
        let source =
            || self.source.get(range.start - self.offset..range.end - self.offset).unwrap_or_default();
        if matches!(style, ScalarStyle::DoubleQuoted { .. }) && !self.is_json {
            characters::check_escapes(source(), range.start)?;
        }
        if self.has_unusual_characters && self.flow_depth == 0 {
            characters::check_breaks(source(), range.start, style)?;
        }
        let fault = |message: String| SyntaxError::new(Cause::Syntax, range.clone(), message);
        match tag.map(|tag| tag.suffix_in_namespace("tag:yaml.org,2002:")) {
            Some(Some(tag)) => scalar::tagged(&tag, &text)
                .ok_or_else(|| fault(format!("this value does not fit its tag `!!{tag}`"))),
            None if matches!(style, ScalarStyle::Plain { .. }) => scalar::plain(&text).ok_or_else(|| {
                fault(format!("`{text}` is a number that JSON cannot hold"))
                    .help("write a finite number, or put it in quotes")
            }),
            _ => Ok(Value::String(Text::from(text))),
        }
    }

    fn within(
        &mut self,
        style: StructureStyle,
        range: &mut Range<usize>,
        read: fn(&mut Self) -> Result<Value, SyntaxError>,
    ) -> Result<Value, SyntaxError> {
        let is_flow = usize::from(style == StructureStyle::Flow);
        self.flow_depth += is_flow;
        let value = read(self)?;
        self.flow_depth -= is_flow;
        range.end = self.read_to as usize;
        Ok(value)
    }

    fn list(&mut self) -> Result<Value, SyntaxError> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd { .. }, _) => return Ok(Value::List(items)),
                item => {
                    self.path.push(Step::Index(items.len()));
                    items.push(self.node(item)?);
                    self.path.pop();
                }
            }
        }
    }

    fn map(&mut self) -> Result<Value, SyntaxError> {
        let mut map = Map::default();
        let mut merged = HashSet::new();
        loop {
            let (event, range) = self.next()?;
            let is_merge = match &event {
                Event::MappingEnd { .. } => return Ok(Value::Map(map)),
                Event::Scalar { value, style, tag, .. } => {
                    value == "<<" && (matches!(style, ScalarStyle::Plain { .. }) || tag.is_some())
                }
                _ => false,
            };
            // A key may be a list or a map, whose depth counts too.
            self.path.push(Step::Index(0));
            let key =
                scalar::key(self.node((event, range.clone()))?.value).ok_or_else(|| self.bad_key(&range))?;
            self.path.pop();
            self.path.push(Step::Key(key));
            let value = self.next().and_then(|event| self.node(event))?;
            let Some(Step::Key(key)) = self.path.pop() else { continue };
            if is_merge {
                for entry in merged_entries(value, range)? {
                    merged.insert(entry.key.clone());
                    map.insert_entry(entry);
                }
                continue;
            }
            let later = Span::from(range);
            let overrides = !merged.is_empty() && merged.remove(&key);
            if let Some(Entry { key, key_span: Some(earlier), .. }) =
                map.insert_entry(Entry { key, key_span: Some(later), value })
                && !overrides
            {
                let pointer = self.path.iter().cloned().chain([Step::Key(key)]).collect();
                self.duplicates.push(Duplicate { pointer, earlier, later, found_at: self.read_to });
            }
        }
    }

    fn bad_key(&self, range: &Range<usize>) -> SyntaxError {
        let before = self.source.get(..range.start - self.offset).unwrap_or_default();
        let after = self.source.get(range.start - self.offset..).unwrap_or_default();
        if before.ends_with('{') && after.starts_with('{') {
            return SyntaxError::new(
                Cause::Syntax,
                range.start - 1..range.start + 1,
                "`{{` opens a template, not a value",
            )
            .help("render the template first, or put the value in quotes");
        }
        SyntaxError::new(Cause::Syntax, range.clone(), "a key cannot be null, a list or an object")
            .help("if it is text, put it in quotes")
    }

    fn alias(&mut self, anchor: usize, range: Range<usize>) -> Result<Node, SyntaxError> {
        let (weight, depth) =
            self.anchors.get(&anchor).map_or((0, 0), |anchored| (anchored.weight, anchored.depth));
        if self.path.len() + depth > MAX_DEPTH {
            return Err(SyntaxError::too_deep(range.start));
        }
        self.copy(weight, range.clone())?;
        let node = self.anchors.get(&anchor).map(|anchored| anchored.node.clone());
        node.ok_or_else(|| {
            SyntaxError::new(Cause::Syntax, range, "this alias stands inside the value that it refers to")
        })
    }

    fn copy(&mut self, weight: usize, range: Range<usize>) -> Result<(), SyntaxError> {
        self.copied += weight;
        if self.copied > MAX_COPIED {
            return Err(SyntaxError::new(
                Cause::Limit,
                range,
                format!("aliases expand to more than the limit of {MAX_COPIED} values"),
            ));
        }
        Ok(())
    }
}

/// In the order to insert them: of several maps, the first wins.
fn merged_entries(value: Node, key: Range<usize>) -> Result<Vec<Entry>, SyntaxError> {
    let sources = match value.value {
        Value::List(sources) => sources,
        _ => vec![value],
    };
    let mut entries = Vec::new();
    for source in sources.into_iter().rev() {
        let Value::Map(map) = source.value else {
            return Err(
                SyntaxError::new(Cause::Syntax, key, "`<<` merges only objects").help("write `<<: *anchor`")
            );
        };
        entries.extend(map.into_entries());
    }
    Ok(entries)
}

fn depth(node: &Node) -> usize {
    node.children().map(|child| depth(child) + 1).max().unwrap_or_default()
}
