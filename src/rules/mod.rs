//! The rules: a folder for each subject, and in it a file for each rule or small family.

pub mod bundle;
pub mod cel;
pub mod crd;
pub mod document;
#[cfg(test)]
pub mod examples;
mod finding;
pub mod manual;
pub mod resource;
pub mod structure;

pub use finding::{At, Finding, Findings};

use crate::diagnostic::Severity;
use crate::kube::KubeVersion;

/// Declares rules, and `RULES`, which lists them for the registry. The doc comment is the user's
/// documentation: one line that sums up, then why. Tests run both examples.
macro_rules! declare_rules {
    ($($(#[doc = $doc:literal])+ $name:ident = $severity:ident $id:literal in $setting:expr, bad $bad:expr, good $good:expr;)+) => {
        $(pub static $name: $crate::rules::Rule = $crate::rules::Rule {
            id: $id,
            severity: $crate::diagnostic::Severity::$severity,
            doc: &[$($doc),+],
            setting: {
                use $crate::rules::Setting::*;
                $setting
            },
            bad: $bad,
            good: $good,
        };)+
        pub static RULES: &[&$crate::rules::Rule] = &[$(&$name),+];
    };
}
pub(crate) use declare_rules;

#[derive(Debug)]
pub struct Rule {
    pub id: &'static str,
    /// The context, and then the configuration, may override it.
    pub severity: Severity,
    pub doc: &'static [&'static str],
    pub setting: Setting,
    pub bad: &'static str,
    pub good: &'static str,
}

/// Where a rule's examples stand. Those that hold only some fields are laid over a small good input.
#[derive(Clone, Copy, Debug)]
pub enum Setting {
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
    /// Run by the subject's own tests. The text ends the sentence "The examples show …".
    Other(&'static str),
    /// Too large to write out, so the examples are prose, and the rule has a test of its own.
    Described,
}

/// What a rule knows beyond its input.
#[derive(Clone, Copy, Debug)]
pub struct Context {
    pub kube: KubeVersion,
    /// Whether the user chose `kube`.
    pub kube_is_given: bool,
    /// OLM decodes and re-encodes what a bundle holds, so unknown and duplicate fields never reach the server.
    pub in_bundle: bool,
}

impl Context {
    /// Who drops unknown and duplicate fields here, if nobody refuses them.
    pub fn dropper(&self) -> Option<&'static str> {
        const FIRST_STRICT: KubeVersion = KubeVersion::v1(25);
        if self.in_bundle { Some("OLM") } else { (self.kube < FIRST_STRICT).then_some("the server") }
    }
}

impl Rule {
    pub fn summary(&self) -> &'static str {
        self.doc.first().map_or("", |line| line.trim())
    }

    /// Markdown: all that follows the summary.
    pub fn explanation(&self) -> String {
        let lines: Vec<_> =
            self.doc.iter().skip(1).map(|line| line.strip_prefix(' ').unwrap_or(line)).collect();
        lines.join("\n").trim().to_owned()
    }
}

/// The rules of one subject, family by family.
pub type Families = &'static [&'static [&'static Rule]];

/// Each subject's title and rules.
pub static SUBJECTS: &[(&str, Families)] = &[
    ("Files", &[document::RULES, structure::RULES]),
    ("CRDs", crd::FAMILIES),
    ("CEL", cel::FAMILIES),
    ("Custom resources", resource::FAMILIES),
    ("Bundles", bundle::FAMILIES),
    ("CRD changes", crate::diff::FAMILIES),
    ("Exports", crate::export::FAMILIES),
];

/// The ids of rules that were dropped. Configuration still accepts them.
pub static RETIRED: &[&str] = &[];

pub fn members(families: Families) -> impl Iterator<Item = &'static Rule> {
    families.iter().copied().flatten().copied()
}

pub fn all() -> impl Iterator<Item = &'static Rule> {
    SUBJECTS.iter().flat_map(|&(_, families)| members(families))
}

pub fn find(id: &str) -> Option<&'static Rule> {
    all().find(|rule| rule.id == id)
}
