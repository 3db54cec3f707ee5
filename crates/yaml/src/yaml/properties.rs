//! Anchors, tags, and the directives that declare tags.

use super::{Cursor, Mistake, ParseResult};

const STANDARD_TAGS: &str = "tag:yaml.org,2002:";

/// The anchor and the tag that are written before a value.
#[derive(Clone, Copy, Default)]
pub struct NodeProperties<'a> {
    pub anchor: Option<&'a str>,
    pub tag: Option<Tag<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tag<'a> {
    /// A tag such as `!!int`, by the name after `!!`.
    Standard(&'a str),
    /// A lone `!`.
    Bare,
    Other,
}

impl NodeProperties<'_> {
    pub fn is_empty(self) -> bool {
        self.anchor.is_none() && self.tag.is_none()
    }
}

fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_')
}

impl<'a> Cursor<'a> {
    /// Reads an anchor and a tag, in either order. Outside brackets it stops at the end of the
    /// line, since properties on the next line may be those of a key.
    pub fn properties(&mut self) -> ParseResult<NodeProperties<'a>> {
        let mut properties = NodeProperties::default();
        loop {
            let start = self.at;
            let found = match self.byte() {
                Some(b'&') => NodeProperties {
                    anchor: Some(self.anchor_name()?),
                    tag: None,
                },
                Some(b'!') => NodeProperties {
                    anchor: None,
                    tag: Some(self.tag()?),
                },
                _ => return Ok(properties),
            };
            properties = self.join_properties(properties, found, start)?;
            self.skip_gap()?;
            if self.may_start_block && self.open_brackets == 0 {
                return Ok(properties);
            }
        }
    }

    /// Combines the properties of one value. It fails at `at` if both have an anchor, or both a
    /// tag.
    pub fn join_properties(
        &self,
        first: NodeProperties<'a>,
        second: NodeProperties<'a>,
        at: usize,
    ) -> ParseResult<NodeProperties<'a>> {
        let has_two_anchors = first.anchor.is_some() && second.anchor.is_some();
        let has_two_tags = first.tag.is_some() && second.tag.is_some();
        if has_two_anchors || has_two_tags {
            return Err(self.error_at(Mistake::RepeatedProperty, at));
        }
        Ok(NodeProperties {
            anchor: first.anchor.or(second.anchor),
            tag: first.tag.or(second.tag),
        })
    }

    /// Reads a `&` or `*`, and returns the name after it.
    pub fn anchor_name(&mut self) -> ParseResult<&'a str> {
        let start = self.at;
        self.at += 1;
        let name = self.take_while(is_in_name);
        let ends = self.is_space_at(self.at)
            || self.byte().is_some_and(|byte| b"?:,]}%@`".contains(&byte));
        if name.is_empty() || !ends {
            return Err(self.error_at(Mistake::AnchorName, start));
        }
        self.take_token(0, false);
        Ok(name)
    }

    fn tag(&mut self) -> ParseResult<Tag<'a>> {
        let start = self.at;
        let tag = if self.rest().starts_with("!<") {
            self.verbatim_tag()
        } else {
            self.shorthand_tag()
        };
        self.take_token(0, false);
        match tag {
            Some(tag) if self.is_space_at(self.at) => Ok(tag),
            _ => Err(self.error_at(Mistake::Tag, start)),
        }
    }

    /// Reads a tag that is written in full, such as `!<tag:yaml.org,2002:int>`.
    fn verbatim_tag(&mut self) -> Option<Tag<'a>> {
        self.at += "!<".len();
        let uri = self.uri()?;
        if uri.is_empty() || self.byte() != Some(b'>') {
            return None;
        }
        self.at += 1;
        match uri.strip_prefix(STANDARD_TAGS) {
            Some(name) => Some(Tag::Standard(name)),
            None => Some(Tag::Other),
        }
    }

    /// Reads a tag that is a handle and a name, such as `!!int`.
    fn shorthand_tag(&mut self) -> Option<Tag<'a>> {
        let handle = self.tag_handle()?;
        let name = self.uri()?;
        if name.is_empty() {
            return (handle == "!").then_some(Tag::Bare);
        }
        match (self.tag_prefixes.get(handle), handle) {
            (Some(&STANDARD_TAGS), _) | (None, "!!") => Some(Tag::Standard(name)),
            (Some(_), _) | (None, "!") => Some(Tag::Other),
            // Any other handle must be declared.
            (None, _) => None,
        }
    }

    /// Reads `!`, `!!` or `!name!`.
    fn tag_handle(&mut self) -> Option<&'a str> {
        let start = self.at;
        let after_mark = self.rest().strip_prefix('!')?;
        self.at += 1;
        let name_length = after_mark
            .bytes()
            .take_while(|&byte| is_in_name(byte))
            .count();
        if self.byte_at(self.at + name_length) == Some(b'!') {
            self.at += name_length + 1;
        }
        Some(self.slice(start..self.at))
    }

    /// Reads the characters of a URI, which may be none. Returns None if a `%` starts no escape.
    fn uri(&mut self) -> Option<&'a str> {
        let start = self.at;
        let uri =
            self.take_while(|byte| is_in_name(byte) || b";/?:@&=+$,.!~*'()[]%".contains(&byte));
        for (position, _) in uri.match_indices('%') {
            self.hexadecimal(start + position + 1, 2)?;
        }
        Some(uri)
    }

    /// Reads the `%` lines before a document, and returns the offset of the first.
    pub fn directives(&mut self) -> ParseResult<Option<usize>> {
        let mut first_directive = None;
        let mut has_version = false;
        self.tag_prefixes.clear();
        self.skip_gap()?;
        while self.column() == 0 && self.byte() == Some(b'%') {
            let start = self.at;
            first_directive.get_or_insert(start);
            let name = self.take_while(|byte| byte.is_ascii_graphic());
            self.skip_blanks();
            let is_valid = match name {
                "%YAML" if !has_version => {
                    has_version = true;
                    self.take_while(|byte| byte.is_ascii_digit() || byte == b'.') == "1.1"
                }
                "%TAG" => self.declare_tag(),
                _ => false,
            };
            if !is_valid || !self.finish_line() {
                return Err(self.error_at(Mistake::Directive, start));
            }
            self.may_start_block = false;
            self.skip_gap()?;
        }
        Ok(first_directive)
    }

    /// Reads the handle and the prefix after `%TAG`. Returns whether they are valid and new.
    fn declare_tag(&mut self) -> bool {
        let Some(handle) = self.tag_handle() else {
            return false;
        };
        if !self.is_space_at(self.at) {
            return false;
        }
        self.skip_blanks();
        let prefix = self.uri().unwrap_or_default();
        if prefix.is_empty() || !self.is_space_at(self.at) {
            return false;
        }
        self.tag_prefixes.insert(handle, prefix).is_none()
    }
}
