//! Shows the changes of `--diff` as a patch.

use std::time::Duration;

use similar::TextDiff;

use super::{ChangedFile, ChangedFiles};
use crate::report::{printable, printable_line};
use crdvet_base::limits::FILE_BYTES;
use crdvet_base::masking::{mask_ranges, mask_urls};
use crdvet_yaml::Content;

/// Past this, the patch is still right, and may be longer than it need be.
const TIME_FOR_A_SHORT_PATCH: Duration = Duration::from_secs(2);
const CONTEXT_LINES: usize = 3;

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
    let before = shown_text(&file.before);
    let after = shown_text(&file.after);
    let diff = TextDiff::configure()
        .timeout(TIME_FOR_A_SHORT_PATCH)
        .diff_lines(&before, &after);
    let context = if file.is_private { 0 } else { CONTEXT_LINES };
    for hunk in diff.unified_diff().context_radius(context).iter_hunks() {
        for line in hunk.to_string().split_terminator('\n') {
            let mut line = line.to_owned();
            mask_urls(&mut line);
            *patch += &printable_line(&line);
            patch.push('\n');
        }
    }
}

/// Returns the text with a Secret's values masked, and with its UTF-8 byte order mark.
fn shown_text(bytes: &[u8]) -> String {
    const MARK: &str = "\u{feff}";
    let text = Content::decode(bytes.to_vec(), FILE_BYTES);
    let mark = if bytes.starts_with(MARK.as_bytes()) {
        MARK
    } else {
        ""
    };
    format!(
        "{mark}{}",
        mask_ranges(&text, &text.secret_ranges(&(0..text.len())))
    )
}
