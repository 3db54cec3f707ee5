//! An object in a test: YAML in place, or inside a string.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Fault, Part};
use crdvet_yaml::{self as document, Node};

const HELP: &str = "write one resource there, as YAML in place or in a string";

pub struct Written<'a> {
    /// The value of `initial`, `updated` or `expected`.
    pub holder: &'a Node,
    /// Set if that is a string. Its spans are offsets into the string.
    pub parsed: Option<Arc<Node>>,
}

impl Written<'_> {
    pub fn object(&self) -> &Node {
        self.parsed.as_deref().unwrap_or(self.holder)
    }
}

/// The strings that have been parsed. A suite tends to repeat them.
#[derive(Default)]
pub(super) struct Objects<'a>(HashMap<&'a str, Arc<Node>>);

impl<'a> Objects<'a> {
    pub fn read(&mut self, key: &str, holder: &'a Node) -> Result<Written<'a>, Fault<'a>> {
        let parsed = holder
            .as_str()
            .map(|text| self.parse(key, text, holder))
            .transpose()?;
        let written = Written { holder, parsed };
        if written.object().as_map().is_none() {
            let message = format!(
                "`{key}` is {}, but must be an object",
                written.object().describe()
            );
            return Err(Fault::new(holder, message, HELP));
        }
        Ok(written)
    }

    fn parse(
        &mut self,
        key: &str,
        text: &'a str,
        holder: &'a Node,
    ) -> Result<Arc<Node>, Fault<'a>> {
        if let Some(known) = self.0.get(text) {
            return Ok(known.clone());
        }
        let parsed = document::parse(text);
        if let Some(error) = parsed.errors.first() {
            let fault = Fault::new(
                holder,
                format!("`{key}` is not YAML: {}", error.message),
                error.help.unwrap_or(HELP),
            );
            return Err(Fault {
                part: Part::Inside(error.span.range()),
                ..fault
            });
        }
        match <[_; 1]>::try_from(parsed.documents) {
            Ok([document]) => Ok(self
                .0
                .entry(text)
                .or_insert(Arc::new(document.root))
                .clone()),
            Err(all) => Err(Fault::new(
                holder,
                format!("`{key}` holds {} documents", all.len()),
                HELP,
            )),
        }
    }
}
