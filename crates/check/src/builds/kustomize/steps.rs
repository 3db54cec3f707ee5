//! The changes that a kustomization makes to its objects, with their patches read.

use super::kustomization::{Instruction, InstructionKind, Kustomization};
use super::selector::{ObjectId, Selector};
use crate::builds::files::SourceFiles;
use crate::builds::snippet::{Snippet, field_of};
use crdvet_yaml::Node;

/// One change, which is made to each object that it applies to.
pub struct Step {
    pub change: Change,
    /// The value that says what to write. [`Change`] says what it is.
    pub config: Snippet,
    /// The entry of the kustomization that asks for the change.
    pub entry: Snippet,
    /// Without one, a patch applies to the object that it names, and any other step to all.
    selector: Option<Selector>,
    /// What a merge patch calls its object.
    own_id: ObjectId,
}

pub enum Change {
    /// The config is a partial object.
    MergePatch,
    /// The config is one operation of a JSON patch, and these are the parts of its `path`.
    JsonOperation(Vec<String>),
    /// The config is one of a replacement's `fieldPaths`, or its target if that has none. These are
    /// the parts of that path.
    Replacement(Vec<String>),
    /// The config is that of the instruction.
    Plain(InstructionKind),
}

/// Returns the steps of one instruction.
pub fn steps_of(
    files: &SourceFiles,
    kustomization: &Kustomization,
    instruction: &Instruction,
) -> Vec<Step> {
    let entry = &instruction.config;
    match instruction.kind {
        InstructionKind::Patch => patch_steps(entry, kustomization.patch_documents(files, entry)),
        InstructionKind::Replacement => {
            let replacements = replacements_of(files, kustomization, entry);
            replacements.iter().flat_map(replacement_steps).collect()
        }
        kind => vec![Step {
            change: Change::Plain(kind),
            config: entry.clone(),
            entry: entry.clone(),
            selector: None,
            own_id: ObjectId::default(),
        }],
    }
}

fn patch_steps(entry: &Snippet, documents: Vec<Snippet>) -> Vec<Step> {
    let mut steps = Vec::new();
    let mut add = |change, config: Snippet| {
        let target = entry.field("target");
        steps.push(Step {
            change,
            own_id: ObjectId::of(config.node()),
            config,
            entry: entry.clone(),
            selector: target.map(|target| Selector::read(target.node())),
        });
    };
    for document in documents {
        for operation in document.items() {
            let path = split_json_pointer(operation.text_of("path"));
            add(Change::JsonOperation(path), operation);
        }
        if document.node().as_map().is_some() {
            add(Change::MergePatch, document);
        }
    }
    steps
}

/// An entry is a replacement, or names a file with one or with a list of them.
pub fn replacements_of(
    files: &SourceFiles,
    kustomization: &Kustomization,
    entry: &Snippet,
) -> Vec<Snippet> {
    let Some(path) = entry.field("path") else {
        return vec![entry.clone()];
    };
    let mut replacements = Vec::new();
    for document in kustomization.documents_at(files, &path) {
        replacements.extend(document.items());
        if document.node().as_map().is_some() {
            replacements.push(document);
        }
    }
    replacements
}

fn replacement_steps(replacement: &Snippet) -> Vec<Step> {
    let mut steps = Vec::new();
    for target in replacement.items_of("targets") {
        let mut paths = target.items_of("fieldPaths");
        if paths.is_empty() {
            paths.push(target.clone());
        }
        for path in paths {
            steps.push(Step {
                change: Change::Replacement(split_field_path(path.text())),
                config: path,
                entry: replacement.clone(),
                selector: Some(Selector::read(field_of(target.node(), "select"))),
                own_id: ObjectId::default(),
            });
        }
    }
    steps
}

pub fn split_json_pointer(pointer: &str) -> Vec<String> {
    let parts = pointer.split('/').skip(1);
    parts
        .map(|part| part.replace("~1", "/").replace("~0", "~"))
        .collect()
}

/// Splits a path such as `spec.containers.[name=app].image` or `metadata.labels.[example.com/a]`.
/// A key loses its brackets, and the choice of an item keeps them.
pub fn split_field_path(path: &str) -> Vec<String> {
    let mut rest = path.trim_start_matches('.');
    if rest.is_empty() {
        rest = "metadata.name";
    }
    let mut parts = Vec::new();
    while !rest.is_empty() {
        let end = if rest.starts_with('[') {
            rest.find(']').map(|bracket| bracket + 1)
        } else {
            let mut dots = rest.match_indices('.').map(|(dot, _)| dot);
            dots.find(|&dot| !rest[..dot].ends_with('\\'))
        };
        let (part, after) = rest.split_at(end.unwrap_or(rest.len()));
        if part.contains('=') {
            parts.push(part.to_owned());
        } else {
            parts.push(part.trim_matches(['[', ']']).replace("\\.", "."));
        }
        rest = after.trim_start_matches('.');
    }
    parts
}

/// Whether a part of a replacement's path may stand for this item of a list.
pub fn chooses_item(part: &str, index: usize, item: &Node) -> bool {
    let Some((key, wanted)) = part.trim_matches(['[', ']']).split_once('=') else {
        return part == "*" || part.parse() == Ok(index);
    };
    let value = if key.is_empty() {
        Some(item)
    } else {
        item.get(key)
    };
    // Kustomize reads the wanted value as a regular expression that need not match the whole.
    let is_pattern = wanted.contains(['*', '^', '$', '|', '(', '+']);
    value.is_some_and(|value| is_pattern || value.unquoted().contains(wanted))
}

impl Step {
    /// `ids` are all that the object has had, and the last is its current one.
    pub fn applies_to(&self, ids: &[ObjectId]) -> bool {
        if let Some(selector) = &self.selector {
            return selector.matches(ids);
        }
        let has_name = |name: &str| ids.iter().any(|id| id.name == name);
        let has_kind = |kinds: &[&str]| ids.iter().any(|id| kinds.contains(&&*id.kind));
        match self.change {
            Change::MergePatch => {
                let patch = &self.own_id;
                has_kind(&[&patch.kind])
                    && has_name(&patch.name)
                    && (patch.namespace.is_empty()
                        || ids
                            .iter()
                            .any(|id| id.namespace.is_empty() || id.namespace == patch.namespace))
            }
            Change::Plain(InstructionKind::Generator(kind)) => {
                has_kind(&[kind]) && has_name(generated_name(&self.config))
            }
            Change::Plain(InstructionKind::Replicas) => has_name(self.config.text_of("name")),
            Change::Plain(InstructionKind::Prefix | InstructionKind::Suffix) => {
                !has_kind(&["CustomResourceDefinition", "APIService", "Namespace"])
            }
            Change::JsonOperation(_) | Change::Replacement(_) => false,
            Change::Plain(_) => true,
        }
    }

    /// Whether a patch is for objects of this kind. With a `target`, its own `kind` does not count.
    pub fn is_for_kind(&self, kind: &str) -> bool {
        self.selector
            .as_ref()
            .is_none_or(|selector| selector.matches_kind(kind))
    }

    /// Whether the step names its object, so that a build fails if there is none.
    pub fn needs_an_object(&self) -> bool {
        self.selector.is_none()
            && matches!(
                self.change,
                Change::MergePatch | Change::Plain(InstructionKind::Replicas)
            )
    }

    /// Whether a merge patch may give its object another name or kind.
    pub fn may_rename(&self) -> bool {
        let options = field_of(self.entry.node(), "options");
        options.flag_of("allowNameChange") || options.flag_of("allowKindChange")
    }

    /// Returns whether the step applies to an object, and adds the identity that it gives that.
    pub fn apply_to(&self, ids: &mut Vec<ObjectId>) -> bool {
        if !self.applies_to(ids) {
            return false;
        }
        if let Some(old_id) = ids.last() {
            let new_id = self.renamed(old_id);
            if new_id != *old_id {
                ids.push(new_id);
            }
        }
        true
    }

    fn renamed(&self, id: &ObjectId) -> ObjectId {
        let mut id = id.clone();
        let text = self.config.text();
        match &self.change {
            Change::Plain(InstructionKind::Prefix) => id.name.insert_str(0, text),
            Change::Plain(InstructionKind::Suffix) => id.name.push_str(text),
            Change::Plain(InstructionKind::Namespace) if id.kind == "Namespace" => {
                id.name = text.into();
            }
            Change::Plain(InstructionKind::Namespace) => id.namespace = text.into(),
            Change::MergePatch if self.may_rename() => {
                id.kind.clone_from(&self.own_id.kind);
                id.name.clone_from(&self.own_id.name);
            }
            Change::JsonOperation(_) if self.config.text_of("op") != "test" => {
                let value = self.config.text_of("value");
                match self.config.text_of("path") {
                    "/kind" => id.kind = value.into(),
                    "/metadata/name" => id.name = value.into(),
                    "/metadata/namespace" => id.namespace = value.into(),
                    _ => {}
                }
            }
            _ => {}
        }
        id
    }
}

/// A generator's entry has `name`, and its configuration as a plugin has `metadata.name`.
pub fn generated_name(generator: &Snippet) -> &str {
    match generator.text_of("name") {
        "" => field_of(generator.node(), "metadata").text_of("name"),
        name => name,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_the_paths_of_replacements() {
        assert_eq!(split_field_path(""), ["metadata", "name"]);
        assert_eq!(
            split_field_path(".metadata.annotations.[cert-manager.io/inject-ca-from]"),
            ["metadata", "annotations", "cert-manager.io/inject-ca-from"]
        );
        assert_eq!(
            split_field_path(r"spec.containers.[name=a.b].env.0.a\.b"),
            ["spec", "containers", "[name=a.b]", "env", "0", "a.b"]
        );
    }
}
