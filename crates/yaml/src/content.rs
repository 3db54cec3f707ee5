//! The decoded text of a file.

use std::borrow::Cow;
use std::io;
use std::ops::{Deref, Range};
use std::sync::{Arc, OnceLock};

use flate2::Compression;
use flate2::bufread::GzEncoder;

use super::secrets::Secrets;
use super::{Cause, Comments, Lines, PieceStart, Stamp, SyntaxError};

/// The text of a file, without its byte order mark. Spans are offsets into it.
///
/// Its tables are built on first use, since only a file with a finding needs them.
#[derive(Debug)]
pub struct Content {
    text: String,
    start: PieceStart,
    is_whole_file: bool,
    /// The reason why none of the text can be parsed, if there is one.
    pub refusal: Option<SyntaxError>,
    lines: OnceLock<Lines>,
    comments: OnceLock<Comments>,
    secrets: OnceLock<Secrets>,
    stamp: OnceLock<Stamp>,
    has_anchors: OnceLock<bool>,
    rough_gzip_size: OnceLock<usize>,
    exact_gzip_size: OnceLock<usize>,
}

impl Content {
    /// Decodes a file. It is UTF-8, or UTF-16 if it starts with that byte order mark.
    pub fn decode(bytes: Vec<u8>, limit: usize) -> Arc<Self> {
        Self::new(bytes, limit, None)
    }

    /// Decodes a piece of a file. Its spans count from the piece's start, and its lines and
    /// documents from the file's.
    pub fn decode_piece(bytes: Vec<u8>, limit: usize, start: PieceStart) -> Arc<Self> {
        Self::new(bytes, limit, Some(start))
    }

    fn new(mut bytes: Vec<u8>, limit: usize, piece: Option<PieceStart>) -> Arc<Self> {
        let is_too_large = bytes.len() > limit;
        bytes.truncate(limit);
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        let text = match text {
            // This is the usual case. Reusing the bytes means that a large stream is not held
            // twice.
            Cow::Borrowed(text) if text.len() == bytes.len() => {
                String::from_utf8(bytes).unwrap_or_default()
            }
            text => text.into_owned(),
        };
        let refusal = if is_too_large {
            let message = format!("the file is larger than the limit of {} MiB", limit >> 20);
            Some(SyntaxError::new(Cause::Limit, 0..0, message).help("split it into several files"))
        } else if text.contains('\0') {
            Some(encoding_error(
                0,
                "the file is binary, or UTF-16 with no byte order mark",
            ))
        } else if is_malformed {
            let offset = text.find(char::REPLACEMENT_CHARACTER).unwrap_or_default();
            Some(encoding_error(offset, "the file is not UTF-8 from here on"))
        } else {
            None
        };
        let refusal = refusal.map(|error| error.losing(0..text.len()));
        Arc::new(Self {
            text,
            start: piece.unwrap_or_default(),
            is_whole_file: piece.is_none(),
            refusal,
            lines: OnceLock::new(),
            comments: OnceLock::new(),
            secrets: OnceLock::new(),
            stamp: OnceLock::new(),
            has_anchors: OnceLock::new(),
            rough_gzip_size: OnceLock::new(),
            exact_gzip_size: OnceLock::new(),
        })
    }

    pub(crate) fn start(&self) -> PieceStart {
        self.start
    }

    pub fn line_table(&self) -> &Lines {
        self.lines
            .get_or_init(|| Lines::starting_at(self.start.lines_before + 1, &self.text))
    }

    /// Returns the line of an offset, counted from 1.
    pub fn line_of(&self, offset: u32) -> usize {
        self.line_table().line(offset as usize)
    }

    /// Returns the size of the text once it is compressed. A rough size is quicker to find, and
    /// larger.
    pub fn gzip_size(&self, is_rough: bool) -> usize {
        if is_rough {
            *self
                .rough_gzip_size
                .get_or_init(|| self.compressed_size(Compression::fast()))
        } else {
            *self
                .exact_gzip_size
                .get_or_init(|| self.compressed_size(Compression::default()))
        }
    }

    fn compressed_size(&self, level: Compression) -> usize {
        let mut compressed = GzEncoder::new(self.as_bytes(), level);
        io::copy(&mut compressed, &mut io::sink()).unwrap_or_default() as usize
    }

    pub fn comments(&self) -> &Comments {
        self.comments.get_or_init(|| Comments::of(self))
    }

    pub fn stamp(&self) -> Stamp {
        *self
            .stamp
            .get_or_init(|| Stamp::of(&self.text, self.start.lines_before + 1, self.is_whole_file))
    }

    /// Whether the text seems to have an anchor, so that one written value may have several uses.
    pub fn has_anchors(&self) -> bool {
        *self.has_anchors.get_or_init(|| {
            self.text.match_indices('&').any(|(at, _)| {
                self.text[..at].ends_with([' ', '\n', '[', ','])
                    && self.text[at + 1..]
                        .starts_with(|next: char| next.is_alphanumeric() || next == '_')
            })
        })
    }

    /// Returns the ranges that hold a Secret's values and overlap `within`, in order.
    pub fn secret_ranges(&self, within: &Range<usize>) -> Vec<Range<usize>> {
        self.secrets().overlapping(&self.text, within)
    }

    /// Whether the document at the range holds a Secret's values anywhere.
    pub fn has_secret_near(&self, range: &Range<usize>) -> bool {
        self.secrets().are_near(&self.text, range)
    }

    fn secrets(&self) -> &Secrets {
        self.secrets.get_or_init(|| Secrets::of(&self.text))
    }
}

fn encoding_error(offset: usize, message: &str) -> SyntaxError {
    SyntaxError::new(Cause::Encoding, offset..offset, message).help("save it as UTF-8")
}

impl Deref for Content {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}
