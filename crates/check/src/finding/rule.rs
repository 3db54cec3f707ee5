//! What a rule is, and how one is declared.

use std::sync::Arc;

use super::Severity;

/// Declares rules, and `RULES`, which lists them for the registry. The doc comment is the user's
/// documentation: one line that sums up, then why. Tests run both examples.
macro_rules! declare_rules {
    ($($(#[doc = $doc:literal])+ $name:ident = $severity:ident $id:literal in $examples:expr, bad $bad:expr, good $good:expr;)+) => {
        $(pub static $name: $crate::finding::Rule = $crate::finding::Rule {
            id: $id,
            severity: $crate::finding::Severity::$severity,
            doc: &[$($doc),+],
            examples: {
                use $crate::finding::ExampleOf::*;
                $examples
            },
            bad: $bad,
            good: $good,
        };)+
        pub static RULES: &[&$crate::finding::Rule] = &[$(&$name),+];
    };
}
pub(crate) use declare_rules;

#[derive(Debug)]
pub struct Rule {
    pub id: &'static str,
    /// The usual severity. A finding may have another, and the user's configuration overrides both.
    pub severity: Severity,
    pub doc: &'static [&'static str],
    pub examples: ExampleOf,
    pub bad: &'static str,
    pub good: &'static str,
}

/// What a rule's examples show. Those that hold only some fields are laid over a small good input.
#[derive(Clone, Copy, Debug)]
pub enum ExampleOf {
    /// A whole file.
    File,
    /// Fields of a v1 CRD.
    Crd,
    /// Fields of a v1beta1 CRD.
    V1beta1,
    /// Fields of an entry of `spec.versions`.
    Version,
    /// An `openAPIV3Schema`.
    Root,
    /// The schema of `spec`.
    Field,
    /// Fields of a resource whose `spec` has this schema.
    Resource(&'static str),
    /// Go fields of a kind's `spec`, and any types after them. The tests of Go types run these.
    GoFields,
    /// Run by the subject's own tests. The text ends the sentence "The examples show …".
    Other(&'static str),
    /// Too large to write out, so the examples are prose, and the rule has a test of its own.
    Described,
}

impl Rule {
    pub fn summary(&self) -> &'static str {
        self.doc.first().map_or("", |line| line.trim())
    }

    /// Returns all that follows the summary, as Markdown.
    pub fn explanation(&self) -> String {
        let lines: Vec<_> = self
            .doc
            .iter()
            .skip(1)
            .map(|line| line.strip_prefix(' ').unwrap_or(line))
            .collect();
        lines.join("\n").trim().to_owned()
    }
}

/// The rules of one subject, family by family.
pub type Families = &'static [&'static [&'static Rule]];

/// The rules that are turned on, which by default are all.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// The sorted ids of the rules that are turned off.
    off: Arc<[&'static str]>,
    /// See [`crate::settings::Settings::reverses_checks`].
    pub is_reversed: bool,
}

impl Selection {
    pub fn without(ids: impl Iterator<Item = &'static str>) -> Self {
        let mut off: Vec<_> = ids.collect();
        off.sort_unstable();
        Self {
            off: off.into(),
            is_reversed: false,
        }
    }

    pub fn turn_off(&mut self, id: &'static str) {
        self.off = Self::without(self.off.iter().copied().chain([id])).off;
    }

    pub fn has(&self, id: &str) -> bool {
        self.off.binary_search(&id).is_err()
    }
}
