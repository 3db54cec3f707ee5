//! Shows the changes of `--diff` as a patch.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use similar::TextDiff;

use super::{ChangedFile, ChangedFiles};
use crate::report::{printable, printable_line};
use crdvet_base::limits::FILE_BYTES;
use crdvet_base::masking::{mask_ranges, mask_urls, merge_ranges};
use crdvet_yaml::Content;

/// Past this, the patch is still right, and may be longer than it need be.
const TIME_FOR_A_SHORT_PATCH: Duration = Duration::from_secs(2);
const CONTEXT_LINES: usize = 3;
const BYTE_ORDER_MARK: &str = "\u{feff}";

/// `git apply` takes the result, unless it had to mask or escape something.
pub fn unified_diff(files: &ChangedFiles) -> String {
    let mut patch = String::new();
    for (name, file) in files {
        let name = printable(name);
        patch += &format!("--- a/{name}\n+++ b/{name}\n");
        add_hunks(file, &mut patch);
    }
    patch
}

fn add_hunks(file: &ChangedFile, patch: &mut String) {
    let before = FileLines::of(&file.before);
    let after = FileLines::of(&file.after);
    let (old_lines, new_lines) = (before.as_written(), after.as_written());
    let diff = TextDiff::configure()
        .timeout(TIME_FOR_A_SHORT_PATCH)
        .diff_slices(&old_lines, &new_lines);
    let context = if file.is_private { 0 } else { CONTEXT_LINES };
    for hunk in diff.unified_diff().context_radius(context).iter_hunks() {
        *patch += &format!("{}\n", hunk.header());
        for change in hunk.iter_changes() {
            let line = match change.old_index() {
                Some(index) => before.masked(index),
                None => after.masked(change.new_index().unwrap_or_default()),
            };
            let content = line.strip_suffix('\n').unwrap_or(&line);
            *patch += &printable_line(&format!("{}{content}", change.tag()));
            *patch += if line.ends_with('\n') {
                "\n"
            } else {
                "\n\\ No newline at end of file\n"
            };
        }
    }
}

struct FileLines {
    text: Arc<Content>,
    /// Each line has its line end.
    ranges: Vec<Range<usize>>,
    has_utf8_mark: bool,
}

impl FileLines {
    fn of(bytes: &[u8]) -> Self {
        let text = Content::decode(bytes.to_vec(), FILE_BYTES);
        let mut ranges = Vec::new();
        let mut start = 0;
        for line in text.split_inclusive('\n') {
            ranges.push(start..start + line.len());
            start += line.len();
        }
        Self {
            text,
            ranges,
            has_utf8_mark: bytes.starts_with(BYTE_ORDER_MARK.as_bytes()),
        }
    }

    fn as_written(&self) -> Vec<&str> {
        self.text.split_inclusive('\n').collect()
    }

    /// Returns a line without a Secret's values and the passwords of URLs.
    fn masked(&self, index: usize) -> String {
        let range = self.ranges.get(index).cloned().unwrap_or_default();
        let written = self.text.get(range.clone()).unwrap_or_default();
        let content_end = range.start + written.trim_end_matches(['\r', '\n']).len();
        let mut private = Vec::new();
        for secret in self.text.secret_ranges(&(range.start..content_end)) {
            let (start, end) = (secret.start.max(range.start), secret.end.min(content_end));
            private.push(start - range.start..end.saturating_sub(range.start));
        }
        let mut line = mask_ranges(written, &merge_ranges(private));
        mask_urls(&mut line);
        if index == 0 && self.has_utf8_mark {
            line.insert_str(0, BYTE_ORDER_MARK);
        }
        line
    }
}
