//! Turns a version of a CRD into the text of a JSON Schema or TypeScript file, and names that file.

mod json_schema;
mod layout;
mod pattern;
mod typescript;

pub use layout::Layout;

use crdvet_kube::crd::{Crd, Version};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    JsonSchema,
    TypeScript,
    /// The `.d.ts` of `TypeScript`.
    Declarations,
}

impl Format {
    pub fn render(self, crd: &Crd<'_>, version: &Version<'_>) -> String {
        match self {
            Self::JsonSchema => json_schema::render(crd, version),
            Self::TypeScript => typescript::render(crd, version, true),
            Self::Declarations => typescript::render(crd, version, false),
        }
    }
}

/// v1beta1 keeps unknown fields unless told otherwise. Only an author who wrote so gets open
/// objects, since catching a misspelt field is what an export is for.
pub fn asks_to_keep_unknown_fields(crd: &Crd<'_>) -> bool {
    crd.root
        .get("spec")
        .is_some_and(|spec| spec.flag_of("preserveUnknownFields"))
}

/// Writes `v1beta1` as `V1beta1`, and `my-kind` as `MyKind`.
fn pascal_case(name: &str) -> String {
    let words = name.split(|character: char| !character.is_ascii_alphanumeric());
    let capitalised = words.filter_map(|word| word.split_at_checked(1));
    capitalised
        .map(|(first, rest)| first.to_ascii_uppercase() + rest)
        .collect()
}

/// The export of a CRD whose `openAPIV3Schema` is given.
#[cfg(test)]
fn render_schema(format: Format, schema: &str) -> String {
    let root = crdvet_yaml::testing::node(&format!(
        "{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, spec: {{group: example.com, \
        names: {{kind: Widget}}, versions: [{{name: v1, schema: {{openAPIV3Schema: {schema} }} }}] }} }}"
    ));
    let crd = Crd::read(&root).unwrap();
    format.render(&crd, &crd.versions[0])
}
