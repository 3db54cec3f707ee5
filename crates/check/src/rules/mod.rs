//! The rules: a folder for each subject, and in it a file for each rule or small family.

pub mod apply;
pub mod build;
pub mod builtin;
pub mod bundle;
pub mod catalog;
pub mod cel;
pub mod crd;
pub mod diff;
pub mod document;
pub mod export;
pub mod go;
pub mod manual;
pub mod policy;
pub mod resource;
pub mod set;
pub mod structure;
pub mod submission;
pub mod suite;
pub mod template;
pub mod together;
pub mod typos;

use crate::finding::{Families, Rule};
use crdvet_base::kube::KubeVersion;

/// What a rule knows beyond its input.
#[derive(Clone, Copy, Debug)]
pub struct Context {
    pub kube: KubeVersion,
    /// Whether the user chose `kube`.
    pub kube_is_given: bool,
    /// OLM decodes and re-encodes what a bundle holds, so unknown and duplicate fields never reach
    /// the server.
    pub in_bundle: bool,
}

impl Context {
    /// Who drops unknown and duplicate fields here, if nobody rejects them.
    pub fn dropped_by(&self) -> Option<&'static str> {
        const FIRST_STRICT: KubeVersion = KubeVersion::v1(25);
        if self.in_bundle {
            Some("OLM")
        } else {
            (self.kube < FIRST_STRICT).then_some("the server")
        }
    }
}

pub static FILES: Families = &[document::RULES, structure::RULES];

/// Each subject's title and rules.
pub static SUBJECTS: &[(&str, Families)] = &[
    ("Files", FILES),
    ("CRDs", crd::FAMILIES),
    ("CEL", cel::FAMILIES),
    ("Go types", go::FAMILIES),
    ("Custom resources", resource::FAMILIES),
    ("Built-in kinds", builtin::FAMILIES),
    ("Admission policies", policy::FAMILIES),
    ("Overlays and charts", build::FAMILIES),
    ("Applying", apply::FAMILIES),
    ("Objects installed together", together::FAMILIES),
    ("Objects that must fit each other", set::FAMILIES),
    ("A bundle and its sources", set::copies::FAMILIES),
    ("Tests", suite::FAMILIES),
    ("Bundles", bundle::FAMILIES),
    ("Catalogs", catalog::FAMILIES),
    ("Catalog templates", template::FAMILIES),
    ("Submissions", submission::FAMILIES),
    ("CRD changes", diff::FAMILIES),
    ("Exports", export::FAMILIES),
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
