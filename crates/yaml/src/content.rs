//! The decoded text of a file.

use std::borrow::Cow;
use std::io;
use std::ops::{Deref, Range};
use std::sync::{Arc, OnceLock};

use flate2::Compression;
use flate2::bufread::GzEncoder;

use super::secrets::Secrets;
use super::{Cause, Comments, Lines, PieceStart, SyntaxError};

/// It has no byte order mark. Spans are offsets into it.
#[derive(Debug)]
pub struct Content {
    text: String,
    start: PieceStart,
    /// Why none of it can be parsed.
    pub refusal: Option<SyntaxError>,
    lines: OnceLock<Lines>,
    comments: OnceLock<Comments>,
    secrets: OnceLock<Secrets>,
    /// At the fastest level, and at the usual one.
    gzip_sizes: [OnceLock<usize>; 2],
}

impl Content {
    pub fn decode(bytes: Vec<u8>, limit: usize) -> Arc<Self> {
        Self::decode_piece(bytes, limit, PieceStart::default())
    }

    /// Decodes a piece of a file. Its spans count from the piece's start, and its lines and documents from the file's.
    pub fn decode_piece(mut bytes: Vec<u8>, limit: usize, start: PieceStart) -> Arc<Self> {
        let is_too_large = bytes.len() > limit;
        bytes.truncate(limit);
        let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
        let text = match text {
            // The usual case, in which a large stream is not held twice.
            Cow::Borrowed(text) if text.len() == bytes.len() => {
                String::from_utf8(bytes).unwrap_or_default()
            }
            text => text.into_owned(),
        };
        let not_text = |at, message| {
            SyntaxError::new(Cause::Encoding, at..at, message).help("save it as UTF-8")
        };
        let refusal = if is_too_large {
            let message = format!("the file is larger than the limit of {} MiB", limit >> 20);
            Some(SyntaxError::new(Cause::Limit, 0..0, message).help("split it into several files"))
        } else if text.contains('\0') {
            Some(not_text(
                0,
                "the file is binary, or UTF-16 with no byte order mark",
            ))
        } else {
            let at = || text.find(char::REPLACEMENT_CHARACTER).unwrap_or_default();
            malformed.then(|| not_text(at(), "the file is not UTF-8 from here on"))
        };
        let refusal = refusal.map(|error| SyntaxError {
            lost: (0..text.len()).into(),
            ..error
        });
        Arc::new(Self {
            text,
            start,
            refusal,
            lines: OnceLock::new(),
            comments: OnceLock::new(),
            secrets: OnceLock::new(),
            gzip_sizes: Default::default(),
        })
    }

    pub(crate) fn start(&self) -> PieceStart {
        self.start
    }

    /// Built on first use, since most files have no finding.
    pub fn line_table(&self) -> &Lines {
        self.lines
            .get_or_init(|| Lines::starting_at(self.start.lines_before + 1, &self.text))
    }

    /// The line of an offset, from 1.
    pub fn line_of(&self, offset: u32) -> usize {
        self.line_table().line(offset as usize)
    }

    /// A rough size is quicker to find, and larger.
    pub fn gzip_size(&self, is_rough: bool) -> usize {
        let [rough, exact] = &self.gzip_sizes;
        let (size, level) = if is_rough {
            (rough, Compression::fast())
        } else {
            (exact, Compression::default())
        };
        let pack = || io::copy(&mut GzEncoder::new(self.as_bytes(), level), &mut io::sink());
        *size.get_or_init(|| pack().unwrap_or_default() as usize)
    }

    pub fn comments(&self) -> &Comments {
        self.comments.get_or_init(|| Comments::of(self))
    }

    /// The ranges that hold a Secret's values and overlap `within`, in order.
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

impl Deref for Content {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}
