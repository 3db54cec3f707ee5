//! Hover, and going to a field's definition.

use std::path::Path;

use lsp_types::{Hover, HoverContents, Location, MarkupContent, MarkupKind};

use super::cursor::{Cursor, Token};
use super::fields::{Field, Kind};
use super::text::{Text, Texts};
use crate::commands::editor::Checker;
use crate::engine::{measure_costs, place_of};
use crate::report;
use crate::workspace::{Object, Surroundings};
use crdvet_base::wording::series;
use crdvet_kube::schema::Schema;
use crdvet_yaml::{Node, Pointer, Step};

pub fn hover(checker: &Checker<'_>, file: &Path, text: &Text, offset: usize) -> Option<Hover> {
    let cursor = Cursor::at(&text.content, offset)?;
    let token = cursor.token()?;
    let value = cost(checker, &cursor, &token)
        .or_else(|| field(&Kind::of(token.object, file, checker), &token.path))?;
    // A description is not Markdown: `<name>` and `*` in it must stay as they are.
    let contents = HoverContents::Markup(MarkupContent {
        kind: MarkupKind::PlainText,
        value,
    });
    Some(Hover {
        contents,
        range: Some(text.range(token.offsets)),
    })
}

fn cost(checker: &Checker<'_>, Cursor { file, .. }: &Cursor, token: &Token<'_>) -> Option<String> {
    matches!(token.path.last()?, Step::Key(key) if key == "rule" || key == "messageExpression")
        .then_some(())?;
    let pointer = place_of(token.node, file)?.pointer;
    let object = Object {
        file,
        document: token.document,
        node: token.object,
        surroundings: &Surroundings::default(),
    };
    measure_costs(object, checker.engine.targets().newest())
        .iter()
        .find_map(|schema| {
            let expression = schema
                .expressions
                .iter()
                .find(|expression| expression.pointer == pointer)?;
            Some(report::cost::of_one(expression, schema))
        })
}

fn field(kind: &Kind<'_>, path: &[Step]) -> Option<String> {
    let (last, above) = path.split_last()?;
    let (holder, field) = kind
        .at(above)
        .find_map(|(holder, _)| Some((holder, holder.child(last)?)))?;
    let is_required = matches!(last, Step::Key(key) if holder.requires(key));
    let name: Pointer = path.iter().cloned().collect();
    let mut lines = vec![format!(
        "{name}: {}{}",
        field.type_name(),
        if is_required { ", required" } else { "" }
    )];
    lines.extend(field.schema().map(constraints).unwrap_or_default());
    // An item of a list seldom has a description of its own.
    let described = [
        Some(field),
        Some(holder).filter(|_| matches!(last, Step::Index(_))),
    ];
    let descriptions = described
        .into_iter()
        .flatten()
        .filter_map(Field::schema)
        .map(|it| it.description.trim());
    lines.extend(
        descriptions
            .filter(|it| !it.is_empty())
            .take(1)
            .map(|description| format!("\n{description}")),
    );
    Some(lines.join("\n"))
}

fn constraints(schema: &Schema<'_>) -> Vec<String> {
    const KEYWORDS: &str = "default minimum exclusiveMinimum maximum exclusiveMaximum multipleOf minLength \
        maxLength pattern minItems maxItems minProperties maxProperties";
    let keywords = KEYWORDS
        .split(' ')
        .filter_map(|name| Some(format!("{name}: {}", schema.keyword(name)?.unquoted())));
    let choices = (!schema.enum_values.is_empty()).then(|| {
        format!(
            "one of: {}",
            series(schema.enum_values.iter().map(Node::unquoted), "or")
        )
    });
    let rules = schema.validations.iter().map(|entry| {
        let said = entry.field("message").or(entry.field("rule"));
        format!(
            "rule: {}",
            crdvet_cel::one_line(said.map_or("", Node::text))
        )
    });
    keywords.chain(choices).chain(rules).collect()
}

/// The property in the CRD. For a field that no CRD spells out, the nearest one above it that it does.
pub fn definition(
    checker: &Checker<'_>,
    file: &Path,
    text: &Text,
    offset: usize,
    texts: &Texts,
) -> Option<Vec<Location>> {
    let cursor = Cursor::at(&text.content, offset)?;
    let token = cursor.token()?;
    let kind = Kind::of(token.object, file, checker);
    let place = kind.at(&token.path).find_map(|(field, model)| {
        let model = model?;
        let node = match &token.path[..] {
            [Step::Key(key)] if key == "kind" => model.crd.root.at(&["spec", "names", "kind"])?,
            _ => field.schema()?.node,
        };
        place_of(node, model.object.file)
    })?;
    Some(Vec::from_iter(
        texts.find(&place).map(|found| found.location()),
    ))
}
