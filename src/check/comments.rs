//! `# crdvet: ignore[RULE, …]` comments.

use std::collections::HashMap;

use crate::document::File;

/// The rules that are ignored on each line of a file. A comment that stands alone is about the next line.
pub struct Comments<'f>(HashMap<usize, Vec<&'f str>>);

impl<'f> Comments<'f> {
    /// None if the file has no such comment, as most have not.
    pub fn of(file: &'f File) -> Option<Self> {
        if !file.text.contains("crdvet:") {
            return None;
        }
        let (mut ignored, mut pending) = (HashMap::new(), Vec::new());
        let lines = (1..).map_while(|number| {
            Some((number, file.text.get(file.lines().range(&file.text, number)?)?.trim()))
        });
        for (number, line) in lines {
            let lists = line.split('#').skip(1).filter_map(|comment| {
                let list =
                    comment.trim_start().strip_prefix("crdvet:")?.trim_start().strip_prefix("ignore[")?;
                Some(list.split_once(']')?.0)
            });
            pending.extend(lists.flat_map(|list| list.split(',').map(str::trim)));
            if !pending.is_empty() && !line.is_empty() && !line.starts_with('#') {
                ignored.insert(number, std::mem::take(&mut pending));
            }
        }
        Some(Self(ignored))
    }

    pub fn on_line(&self, line: usize) -> &[&'f str] {
        self.0.get(&line).map_or(&[], Vec::as_slice)
    }
}
