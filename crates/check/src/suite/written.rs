//! Reads an object of a test, which is written either as YAML in place or inside a string.

use std::collections::HashMap;
use std::sync::Arc;

use super::{FormatProblem, NodePart};
use crdvet_yaml::Node;

const HELP: &str = "write one resource there, as YAML in place or in a string";

/// An object as a test has written it.
pub struct Written<'a> {
    /// The value of `initial`, `updated` or `expected`.
    pub holder: &'a Node,
    /// The object inside `holder`, if that is a string. Its spans are offsets into the string.
    parsed: Option<Arc<Node>>,
}

impl Written<'_> {
    pub fn object(&self) -> &Node {
        self.parsed.as_deref().unwrap_or(self.holder)
    }

    pub fn is_in_string(&self) -> bool {
        self.parsed.is_some()
    }
}

/// Parses each distinct string once, because the tests of a suite often repeat an object.
#[derive(Default)]
pub(super) struct ObjectCache<'a> {
    by_text: HashMap<&'a str, Arc<Node>>,
}

impl<'a> ObjectCache<'a> {
    /// Reads `holder`, which is the value of a test's field `key`.
    pub fn read(&mut self, key: &str, holder: &'a Node) -> Result<Written<'a>, FormatProblem<'a>> {
        let parsed = match holder.as_str() {
            Some(_) => Some(self.parse(key, holder)?),
            None => None,
        };
        let written = Written { holder, parsed };
        if written.object().as_map().is_none() {
            let found = written.object().describe();
            let message = format!("`{key}` is {found}, but must be an object");
            return Err(FormatProblem::new(holder, message, HELP));
        }
        Ok(written)
    }

    fn parse(&mut self, key: &str, string: &'a Node) -> Result<Arc<Node>, FormatProblem<'a>> {
        let text = string.text();
        if let Some(object) = self.by_text.get(text) {
            return Ok(Arc::clone(object));
        }
        let parsed = crdvet_yaml::parse(text);
        if let Some(error) = parsed.errors.first() {
            let message = format!("`{key}` is not YAML: {}", error.message);
            let mut problem = FormatProblem::new(string, message, error.help.unwrap_or(HELP));
            problem.part = NodePart::InsideString(error.span.range());
            return Err(problem);
        }
        let document_count = parsed.documents.len();
        let Ok([document]) = <[_; 1]>::try_from(parsed.documents) else {
            let message = format!("`{key}` holds {document_count} documents");
            return Err(FormatProblem::new(string, message, HELP));
        };
        let object = Arc::new(document.root);
        self.by_text.insert(text, Arc::clone(&object));
        Ok(object)
    }
}
