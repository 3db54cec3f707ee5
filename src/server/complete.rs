//! Completion of a resource's fields and values.

use std::collections::HashSet;
use std::path::Path;

use lsp_types::{
    CompletionItem, CompletionItemKind, CompletionList, CompletionTextEdit, Documentation, TextEdit,
};

use super::cursor::{Cursor, Word};
use super::fields::{Field, ObjectType};
use super::text::Text;
use crate::commands::editor::Checker;
use crdvet_kube::builtin::BuiltIn;
use crdvet_kube::schema::Type;
use crdvet_yaml::edit::as_scalar;
use crdvet_yaml::{Node, Step};

/// To offer an `apiVersion`, its CRD must be parsed. Past this many, the editor asks again as the
/// word grows.
const PARSED_CRDS: usize = 100;

pub fn complete(
    checker: &Checker,
    path: &Path,
    text: &Text,
    offset: usize,
) -> Option<CompletionList> {
    let (cursor, word) = Cursor::typing(&text.content, offset)?;
    let token = cursor.token()?;
    let mut completions = Completions {
        word: &word,
        range: text.range(word.offsets.clone()),
        list: CompletionList::default(),
    };
    let object_type = ObjectType::of(token.object, path, checker);
    if token.is_key {
        let (_, above) = token.path.split_last()?;
        for parent in object_type.fields_at(above) {
            completions.add_contents_of(parent, token.parent);
        }
    } else if token.path == [Step::from("kind")] {
        completions.add_kinds(checker, token.object);
    } else if token.path == [Step::from("apiVersion")] {
        let typed = text.content.get(word.offsets.start..offset)?;
        completions.add_api_versions(checker, token.object, typed);
    } else {
        for field in object_type.fields_at(&token.path) {
            completions.add_values_of(field);
        }
    }
    let mut list = completions.list;
    let mut labels = HashSet::new();
    list.items.retain(|item| labels.insert(item.label.clone()));
    Some(list)
}

/// What may replace the word that is being typed.
struct Completions<'w> {
    word: &'w Word,
    range: lsp_types::Range,
    list: CompletionList,
}

impl Completions<'_> {
    fn add(
        &mut self,
        label: String,
        new_text: String,
        kind: CompletionItemKind,
    ) -> &mut CompletionItem {
        self.list.items.push_mut(CompletionItem {
            label,
            kind: Some(kind),
            text_edit: Some(CompletionTextEdit::Edit(TextEdit::new(
                self.range, new_text,
            ))),
            ..CompletionItem::default()
        })
    }

    /// Returns the value as it must be written in the word's place.
    fn spell(&self, value: &Node) -> String {
        match value.as_str() {
            Some(text) if self.word.is_quoted => text.to_owned(),
            Some(text) if !self.word.is_json => as_scalar(text),
            _ => value.to_string(),
        }
    }

    fn add_value(&mut self, value: &Node) -> &mut CompletionItem {
        self.add(
            value.unquoted(),
            self.spell(value),
            CompletionItemKind::ENUM_MEMBER,
        )
    }

    fn add_values_of(&mut self, field: Field<'_>) {
        let default = field.schema().and_then(|schema| schema.default);
        for value in field.likely_values() {
            let item = self.add_value(&value);
            if default == Some(&value) {
                item.detail = Some("default".to_owned());
            }
        }
    }

    /// Offers what may stand where the word was taken for a key of `written`, the object that
    /// `parent` describes.
    fn add_contents_of(&mut self, parent: Field<'_>, written: &Node) {
        self.add_properties_of(parent, written, "");
        // A word that is alone under its key, or after a dash, may also become a value or the first
        // item of a list.
        if written.entries().len() != 1 || self.word.has_colon {
            return;
        }
        self.add_values_of(parent);
        if !self.word.is_json
            && !self.word.is_quoted
            && let Some(item) = parent.list_item()
        {
            self.add_properties_of(item, written, "- ");
        }
    }

    /// Offers the properties that are not yet written, the required ones first.
    fn add_properties_of(&mut self, parent: Field<'_>, written: &Node, prefix: &str) {
        for name in parent.property_names() {
            if written.get(name).is_some() {
                continue;
            }
            let Some(field) = parent.property(name) else {
                continue;
            };
            let colon = match field.ty() {
                _ if self.word.has_colon || self.word.is_quoted => "",
                Type::Object | Type::Array if !self.word.is_json => ":",
                _ => ": ",
            };
            let new_text = format!("{prefix}{}{colon}", self.spell(&name.into()));
            let is_required = parent.requires(name);
            let item = self.add(name.to_owned(), new_text, CompletionItemKind::FIELD);
            item.detail = Some(field.summary(is_required));
            item.sort_text = Some(format!("{}{name}", if is_required { 0 } else { 1 }));
            if let Some(schema) = field.schema()
                && !schema.description.is_empty()
            {
                item.documentation = Some(Documentation::String(schema.description.to_owned()));
            }
        }
    }

    fn add_kinds(&mut self, checker: &Checker, object: &Node) {
        let api_version = object.text_of("apiVersion");
        let group = api_version.split('/').next().unwrap_or_default();
        for crd in checker.project.crds().readable() {
            if api_version.is_empty() || crd.group == group {
                self.add_value(&Node::from(&*crd.kind));
            }
        }
        for built_in in built_in_kinds(checker) {
            if api_version.is_empty() || built_in.api_version == api_version {
                self.add_value(&built_in.kind.into());
            }
        }
    }

    fn add_api_versions(&mut self, checker: &Checker, object: &Node, typed: &str) {
        let kind = object.text_of("kind");
        let typed_group = typed.split('/').next().unwrap_or_default();
        let mut seen = HashSet::new();
        for copy in checker.project.crds().readable() {
            let fits = (kind.is_empty() || copy.kind == kind) && copy.group.contains(typed_group);
            if !fits || !seen.insert((&copy.group, &copy.kind)) {
                continue;
            }
            if seen.len() > PARSED_CRDS {
                self.list.is_incomplete = true;
                break;
            }
            let Ok(model) = copy.load_model() else {
                continue;
            };
            for version in &model.crd().versions {
                if version.served {
                    self.add_value(&format!("{}/{}", copy.group, version.name).as_str().into());
                }
            }
        }
        for built_in in built_in_kinds(checker) {
            if kind.is_empty() || built_in.kind == kind {
                self.add_value(&built_in.api_version.into());
            }
        }
    }
}

/// Returns the kinds that the target version serves, if the settings ask for built-in kinds to be
/// checked.
fn built_in_kinds(checker: &Checker) -> Vec<BuiltIn<'static>> {
    if !checker.project.settings().builtin {
        return Vec::new();
    }
    let kube = checker.project.targets().newest();
    BuiltIn::all()
        .filter(|kind| kind.is_served_in(kube))
        .collect()
}
