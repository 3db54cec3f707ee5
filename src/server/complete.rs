//! Completion of a resource's fields and values.

use std::collections::HashSet;
use std::path::Path;

use lsp_types::{
    CompletionItem, CompletionItemKind, CompletionList, CompletionTextEdit, Documentation, TextEdit,
};

use super::cursor::{Cursor, Token, Word};
use super::fields::{Field, Kind};
use super::text::Text;
use crate::commands::editor::Checker;
use crdvet_kube::builtin::BuiltIn;
use crdvet_kube::schema::Type;
use crdvet_yaml::{Node, Step, parse};

/// Offering an `apiVersion` takes parsing its CRD. Past so many, the editor asks again as the word grows.
const PARSED_CRDS: usize = 100;

/// In quotes if Kubernetes would not read it as this string, as with `On` and `1.0`.
pub fn as_scalar(text: &str) -> String {
    let parsed = parse(&format!("[{text}]"));
    let is_itself = parsed
        .documents
        .first()
        .is_some_and(|document| document.root.items() == [text.into()]);
    if is_itself {
        text.to_owned()
    } else {
        Node::from(text).to_string()
    }
}

struct Offers<'w> {
    word: &'w Word,
    range: lsp_types::Range,
    list: CompletionList,
}

pub fn complete(
    checker: &Checker<'_>,
    file: &Path,
    text: &Text,
    offset: usize,
) -> Option<CompletionList> {
    let (cursor, word) = Cursor::typing(&text.content, offset)?;
    let token = cursor.token()?;
    let mut offers = Offers {
        word: &word,
        range: text.range(word.offsets.clone()),
        list: CompletionList::default(),
    };
    let kind = Kind::of(token.object, file, checker);
    match (&token.path[..], token.is_key) {
        ([Step::Key(key)], false) if key == "kind" => offers.kinds(checker, token.object),
        ([Step::Key(key)], false) if key == "apiVersion" => {
            offers.api_versions(
                checker,
                token.object,
                text.content.get(word.offsets.start..offset)?,
            );
        }
        (path, false) => kind.at(path).for_each(|(field, _)| offers.values(field)),
        ([above @ .., _], true) => kind
            .at(above)
            .for_each(|(holder, _)| offers.inside(holder, &token)),
        ([], true) => {}
    }
    let mut seen = HashSet::new();
    offers
        .list
        .items
        .retain(|item| seen.insert(item.label.clone()));
    Some(offers.list)
}

impl Offers<'_> {
    fn add(
        &mut self,
        label: String,
        new_text: String,
        kind: CompletionItemKind,
    ) -> &mut CompletionItem {
        let text_edit = Some(CompletionTextEdit::Edit(TextEdit::new(
            self.range, new_text,
        )));
        self.list.items.push_mut(CompletionItem {
            label,
            kind: Some(kind),
            text_edit,
            ..CompletionItem::default()
        })
    }

    fn spell(&self, value: &Node) -> String {
        match value.as_str() {
            Some(text) if self.word.is_quoted => text.to_owned(),
            Some(text) if !self.word.is_json => as_scalar(text),
            _ => value.to_string(),
        }
    }

    fn value(&mut self, value: &Node) -> &mut CompletionItem {
        self.add(
            value.unquoted(),
            self.spell(value),
            CompletionItemKind::ENUM_MEMBER,
        )
    }

    fn values(&mut self, field: Field<'_>) {
        for value in field.values() {
            let is_default = field.schema().and_then(|schema| schema.default) == Some(&value);
            self.value(&value).detail = is_default.then(|| "default".to_owned());
        }
    }

    /// A word that is alone under its key, or after a dash, may also become a value or the first item of a list.
    fn inside(&mut self, holder: Field<'_>, token: &Token<'_>) {
        self.fields(holder, token.holder, "");
        if token.holder.entries().len() == 1 && !self.word.has_colon {
            self.values(holder);
            if let Some(item) = holder
                .child(&Step::Index(0))
                .filter(|_| !self.word.is_json && !self.word.is_quoted)
            {
                self.fields(item, token.holder, "- ");
            }
        }
    }

    /// Those that are not yet written, the required ones first.
    fn fields(&mut self, holder: Field<'_>, written: &Node, dash: &str) {
        for name in holder
            .names()
            .into_iter()
            .filter(|name| written.get(name).is_none())
        {
            let Some(field) = holder.child(&name.into()) else {
                continue;
            };
            let colon = match field.ty() {
                _ if self.word.has_colon || self.word.is_quoted => "",
                Type::Object | Type::Array if !self.word.is_json => ":",
                _ => ": ",
            };
            let (new_text, is_required) = (
                format!("{dash}{}{colon}", self.spell(&name.into())),
                holder.requires(name),
            );
            let item = self.add(name.to_owned(), new_text, CompletionItemKind::FIELD);
            item.detail = Some(field.type_name() + if is_required { ", required" } else { "" });
            item.sort_text = Some(format!("{}{name}", u8::from(!is_required)));
            let description = field
                .schema()
                .map(|schema| schema.description)
                .filter(|it| !it.is_empty());
            item.documentation = description.map(|text| Documentation::String(text.to_owned()));
        }
    }

    fn built_in(checker: &Checker<'_>) -> impl Iterator<Item = BuiltIn<'static>> + use<> {
        let (is_on, kube) = (
            checker.engine.settings.builtin,
            checker.engine.targets().newest(),
        );
        BuiltIn::all().filter(move |it| is_on && it.is_served_in(kube))
    }

    fn kinds(&mut self, checker: &Checker<'_>, object: &Node) {
        let written = object.text_of("apiVersion");
        let fits = |group: &str| written.is_empty() || written.split('/').next() == Some(group);
        let custom = checker
            .definitions
            .iter()
            .filter(|it| fits(&it.group))
            .map(|it| &*it.kind);
        let built_in =
            Self::built_in(checker).filter(|it| written.is_empty() || it.api_version == written);
        for kind in custom.chain(built_in.map(|it| it.kind)) {
            self.value(&kind.into());
        }
    }

    fn api_versions(&mut self, checker: &Checker<'_>, object: &Node, typed: &str) {
        let fits = |kind: &str| object.text_of("kind").is_empty() || object.text_of("kind") == kind;
        let (group, mut seen) = (typed.split('/').next().unwrap_or_default(), HashSet::new());
        let all = checker
            .definitions
            .iter()
            .filter(|it| fits(&it.kind) && it.group.contains(group));
        let mut distinct = all.filter(|it| seen.insert((&it.group, &it.kind)));
        for loaded in distinct
            .by_ref()
            .take(PARSED_CRDS)
            .filter_map(|definition| definition.load().ok())
        {
            let Ok(model) = loaded.model() else { continue };
            for version in model.crd.versions.iter().filter(|version| version.served) {
                self.value(
                    &format!("{}/{}", model.crd.group, version.name)
                        .as_str()
                        .into(),
                );
            }
        }
        self.list.is_incomplete = distinct.next().is_some();
        for built_in in Self::built_in(checker).filter(|it| fits(it.kind)) {
            self.value(&built_in.api_version.into());
        }
    }
}
