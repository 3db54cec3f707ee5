//! Edits of Go source, which keep its indentation and line ends.

use super::comments::Comment;
use super::declaration::Declaration;
use super::package::GoFile;
use super::span::GoSpan;
use crate::finding::Edit;

impl GoSpan<'_> {
    pub fn replace_with(self, new_text: &str) -> Edit {
        Edit::new(&self.file.name, &self.file.text, self.range(), new_text)
    }
}

impl GoFile {
    /// Removes a comment, with its line if nothing else is on that.
    pub fn remove_comment(&self, comment: &Comment) -> Edit {
        let before = self.text.get(..comment.whole.start).unwrap_or_default();
        let after = self.text.get(comment.whole.end..).unwrap_or_default();
        let before_spaces = before.trim_end_matches([' ', '\t']);
        let mut range = before_spaces.len()..comment.whole.end;
        if (before_spaces.is_empty() || before_spaces.ends_with('\n'))
            && let Some(rest_of_line) = after.split_inclusive('\n').next()
            && rest_of_line.trim().is_empty()
        {
            range.end += rest_of_line.len();
        }
        Edit::new(&self.name, &self.text, range, "")
    }
}

impl Declaration<'_> {
    /// Adds a line for each marker, right above the declaration. Returns None if that does not start
    /// a line.
    pub fn add_markers(&self, markers: &[impl AsRef<str>]) -> Option<Vec<Edit>> {
        let file = self.scope.file;
        let before = file.text.get(..self.syntax().start)?;
        let above = before.trim_end_matches([' ', '\t']);
        if !above.ends_with('\n') {
            return None;
        }
        let indentation = &before[above.len()..];
        let line_end = if above.ends_with("\r\n") {
            "\r\n"
        } else {
            "\n"
        };
        let mut edits = Vec::new();
        for marker in markers {
            let line = format!("{indentation}// {}{line_end}", marker.as_ref());
            edits.push(Edit::new(
                &file.name,
                &file.text,
                above.len()..above.len(),
                line,
            ));
        }
        Some(edits)
    }

    /// Makes a field's type a pointer.
    pub fn make_pointer(&self) -> Option<Edit> {
        let field = self.as_field().filter(|field| !field.is_embedded)?;
        let file = self.scope.file;
        let mut range = field.written_type.clone();
        let pointer = format!("*{}", file.text.get(range.clone())?);
        // The star takes the place of a space, so that the tags of the struct stay in line.
        if file.text.get(range.end..)?.starts_with("  ") {
            range.end += 1;
        }
        Some(Edit::new(&file.name, &file.text, range, pointer))
    }

    /// Removes `omitempty` and `omitzero` from a field's JSON tag.
    pub fn always_write(&self) -> Option<Edit> {
        let tag = GoSpan::new(self.scope.file, &self.as_field()?.tag);
        let start = tag.text().find("json:\"")? + "json:\"".len();
        let value = tag.part(start..start + tag.text()[start..].find('"')?);
        let options = value.text().split(',');
        let kept: Vec<_> = options
            .filter(|option| !matches!(*option, "omitempty" | "omitzero"))
            .collect();
        Some(value.replace_with(&kept.join(",")))
    }
}
