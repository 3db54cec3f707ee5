//! Turns a finding's fix into edits that the editor can apply.

use std::collections::HashMap;

use lsp_types::{TextEdit, Url};

use super::texts::Texts;
use crdvet_check::finding::Fix;

#[derive(Clone, PartialEq)]
pub struct QuickFix {
    pub title: String,
    pub is_safe: bool,
    pub edits: HashMap<Url, Vec<TextEdit>>,
}

impl QuickFix {
    /// Returns `None` if a line that the fix changes has been edited since it was checked.
    pub fn new(fix: &Fix, texts: &Texts) -> Option<Self> {
        let mut edits: HashMap<_, Vec<_>> = HashMap::new();
        for edit in &fix.edits {
            let location = texts.find_edit(edit)?.location();
            let text_edit = TextEdit::new(location.range, edit.new_text.clone());
            edits.entry(location.uri).or_default().push(text_edit);
        }
        Some(Self {
            title: fix.title.clone(),
            is_safe: fix.is_safe,
            edits,
        })
    }
}
