//! Offsets to lines and columns.

use std::ops::Range;

/// Characters are counted from the nearest multiple of this, so that one long line stays cheap.
const STRIDE: usize = 1024;

#[derive(Debug)]
pub struct Lines {
    starts: Vec<u32>,
    characters_before_stride: Vec<usize>,
}

fn count_characters(bytes: &[u8]) -> usize {
    if bytes.is_ascii() {
        bytes.len()
    } else {
        bytes.iter().filter(|&&byte| byte & 0xC0 != 0x80).count()
    }
}

impl Lines {
    /// A line ends at LF, CRLF or a lone CR.
    pub fn of(text: &str) -> Self {
        let bytes = text.as_bytes();
        let ends = memchr::memchr2_iter(b'\n', b'\r', bytes)
            .filter(|&at| bytes.get(at..at + 2) != Some(b"\r\n"));
        let starts = [0]
            .into_iter()
            .chain(ends.map(|at| at as u32 + 1))
            .collect();
        let totals = bytes.chunks(STRIDE).scan(0, |total, chunk| {
            *total += count_characters(chunk);
            Some(*total)
        });
        Self {
            starts,
            characters_before_stride: [0].into_iter().chain(totals).collect(),
        }
    }

    /// From 1.
    pub fn line(&self, offset: usize) -> usize {
        self.starts
            .partition_point(|&start| start as usize <= offset)
    }

    /// Line and column, both from 1. Columns count characters.
    pub fn position(&self, text: &str, offset: usize) -> (usize, usize) {
        let offset = offset.min(text.len());
        let before = |offset: usize| {
            let stride = offset / STRIDE;
            self.characters_before_stride
                .get(stride)
                .copied()
                .unwrap_or_default()
                + count_characters(
                    text.as_bytes()
                        .get(stride * STRIDE..offset)
                        .unwrap_or_default(),
                )
        };
        let line = self.line(offset);
        let start = self.starts.get(line - 1).map_or(0, |&start| start as usize);
        (line, before(offset) - before(start) + 1)
    }

    /// The line's offsets, without its ending.
    pub fn range(&self, text: &str, line: usize) -> Option<Range<usize>> {
        let start = *self.starts.get(line.checked_sub(1)?)? as usize;
        let end = self
            .starts
            .get(line)
            .map_or(text.len(), |&next| next as usize);
        Some(start..start + text.get(start..end)?.trim_end_matches(['\r', '\n']).len())
    }
}
