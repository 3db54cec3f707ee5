//! Anchors, tags, and the directives that declare tags.

use super::{Cursor, Fault, Read};

const STANDARD_TAGS: &str = "tag:yaml.org,2002:";

/// What is written before a value.
#[derive(Clone, Copy, Default)]
pub struct Labels<'a> {
    pub anchor: Option<&'a str>,
    pub tag: Option<Tag<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tag<'a> {
    /// `!!int` and its like, by the name after `!!`.
    Standard(&'a str),
    /// A lone `!`.
    Bare,
    Other,
}

impl Labels<'_> {
    pub fn is_empty(self) -> bool {
        self.anchor.is_none() && self.tag.is_none()
    }
}

fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_')
}

impl<'a> Cursor<'a> {
    /// Outside brackets it stops at the next line, whose labels may be those of a key.
    pub fn labels(&mut self) -> Read<Labels<'a>> {
        let mut labels = Labels::default();
        loop {
            let start = self.at;
            let found = match self.byte() {
                Some(b'&') => Labels {
                    anchor: Some(self.anchor_name()?),
                    tag: None,
                },
                Some(b'!') => Labels {
                    anchor: None,
                    tag: Some(self.tag()?),
                },
                _ => return Ok(labels),
            };
            labels = self.join(labels, found, start)?;
            self.skip_gap()?;
            if self.may_open && self.brackets == 0 {
                return Ok(labels);
            }
        }
    }

    pub fn join(&self, first: Labels<'a>, second: Labels<'a>, at: usize) -> Read<Labels<'a>> {
        if first.anchor.and(second.anchor).is_some() || first.tag.and(second.tag).is_some() {
            return Err(self.fault(Fault::SecondLabel, at));
        }
        Ok(Labels {
            anchor: first.anchor.or(second.anchor),
            tag: first.tag.or(second.tag),
        })
    }

    /// Reads from a `&` or `*`.
    pub fn anchor_name(&mut self) -> Read<&'a str> {
        let start = self.at;
        self.at += 1;
        let name = self.take_while(is_in_name);
        let ends = self.is_space_at(self.at)
            || self.byte().is_some_and(|byte| b"?:,]}%@`".contains(&byte));
        if name.is_empty() || !ends {
            return Err(self.fault(Fault::AnchorName, start));
        }
        self.take_indicator(0, false);
        Ok(name)
    }

    fn tag(&mut self) -> Read<Tag<'a>> {
        let start = self.at;
        let tag = self.tag_parts().filter(|_| self.is_space_at(self.at));
        self.take_indicator(0, false);
        Ok(match tag.ok_or_else(|| self.fault(Fault::Tag, start))? {
            ("!", "") => Tag::Bare,
            (STANDARD_TAGS, name) => Tag::Standard(name),
            ("", whole) => whole
                .strip_prefix(STANDARD_TAGS)
                .map_or(Tag::Other, Tag::Standard),
            _ => Tag::Other,
        })
    }

    /// What the tag's handle stands for, and the rest.
    fn tag_parts(&mut self) -> Option<(&'a str, &'a str)> {
        if self.rest().starts_with("!<") {
            self.at += 2;
            let whole = self
                .uri()
                .filter(|whole| !whole.is_empty() && self.byte() == Some(b'>'))?;
            self.at += 1;
            return Some(("", whole));
        }
        let (handle, name) = (self.tag_handle()?, self.uri()?);
        let prefix = match self.tag_prefixes.get(handle) {
            _ if name.is_empty() => (handle == "!").then_some(handle),
            Some(declared) => Some(*declared),
            None if handle == "!!" => Some(STANDARD_TAGS),
            None => (handle == "!").then_some(handle),
        };
        Some((prefix?, name))
    }

    /// `!`, `!!` or `!name!`.
    fn tag_handle(&mut self) -> Option<&'a str> {
        let (start, after) = (self.at, self.rest().strip_prefix('!')?);
        let name = after.bytes().take_while(|&byte| is_in_name(byte)).count();
        self.at += if after.as_bytes().get(name) == Some(&b'!') {
            name + 2
        } else {
            1
        };
        Some(self.slice(start..self.at))
    }

    fn uri(&mut self) -> Option<&'a str> {
        let start = self.at;
        let uri =
            self.take_while(|byte| is_in_name(byte) || b";/?:@&=+$,.!~*'()[]%".contains(&byte));
        uri.match_indices('%')
            .all(|(at, _)| self.hexadecimal(start + at + 1, 2).is_some())
            .then_some(uri)
    }

    /// Reads the `%` lines before a document. Gives the place of the first.
    pub fn directives(&mut self) -> Read<Option<usize>> {
        let (mut first, mut has_version) = (None, false);
        self.tag_prefixes.clear();
        self.skip_gap()?;
        while self.column() == 0 && self.byte() == Some(b'%') {
            let start = self.at;
            first.get_or_insert(start);
            let name = self.take_while(|byte| byte.is_ascii_graphic());
            self.skip_blanks();
            let is_known = match name {
                "%YAML" => {
                    self.take_while(|byte| byte.is_ascii_digit() || byte == b'.') == "1.1"
                        && !std::mem::replace(&mut has_version, true)
                }
                "%TAG" => self.declare_tag().is_some(),
                _ => false,
            };
            if !is_known || !self.finish_line() {
                return Err(self.fault(Fault::Directive, start));
            }
            self.may_open = false;
            self.skip_gap()?;
        }
        Ok(first)
    }

    fn declare_tag(&mut self) -> Option<()> {
        let handle = self.tag_handle().filter(|_| self.is_space_at(self.at))?;
        self.skip_blanks();
        let prefix = self
            .uri()
            .filter(|prefix| !prefix.is_empty() && self.is_space_at(self.at))?;
        self.tag_prefixes
            .insert(handle, prefix)
            .is_none()
            .then_some(())
    }
}
