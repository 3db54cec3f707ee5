//! Hover, and going to a field's definition.

use std::path::Path;

use lsp_types::{Hover, HoverContents, Location, MarkupContent, MarkupKind};

use super::cursor::{Cursor, Token};
use super::fields::{Field, ObjectType};
use super::text::Text;
use super::texts::Texts;
use crate::commands::editor::Checker;
use crate::report;
use crdvet_base::wording::series;
use crdvet_check::engine::place_of;
use crdvet_check::finding::Place;
use crdvet_check::project::{FileRole, Object};
use crdvet_check::units::measure_costs;
use crdvet_kube::schema::Schema;
use crdvet_yaml::{File, Node, Pointer, Step};

/// The keywords of a schema that a hover lists, in this order.
const SHOWN_KEYWORDS: [&str; 13] = [
    "default",
    "minimum",
    "exclusiveMinimum",
    "maximum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "pattern",
    "minItems",
    "maxItems",
    "minProperties",
    "maxProperties",
];

/// Describes the CEL rule of a CRD or the field of a resource that is at the offset.
pub fn hover(checker: &Checker, path: &Path, text: &Text, offset: usize) -> Option<Hover> {
    let cursor = Cursor::at(&text.content, offset)?;
    let token = cursor.token()?;
    let value = match describe_cost(checker, &cursor.file, &token) {
        Some(cost) => cost,
        None => describe_field(&ObjectType::of(token.object, path, checker), &token.path)?,
    };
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

fn describe_cost(checker: &Checker, file: &File, token: &Token<'_>) -> Option<String> {
    let Step::Key(key) = token.path.last()? else {
        return None;
    };
    if key != "rule" && key != "messageExpression" {
        return None;
    }
    let pointer = place_of(token.node, file)?.pointer;
    let object = Object {
        file,
        document: token.document,
        node: token.object,
        role: &FileRole::default(),
    };
    for schema in measure_costs(object, checker.project.targets().newest()) {
        for expression in &schema.expressions {
            if expression.pointer == pointer {
                return Some(report::cost::of_one(expression, &schema));
            }
        }
    }
    None
}

fn describe_field(object_type: &ObjectType, path: &[Step]) -> Option<String> {
    let (last, above) = path.split_last()?;
    let parent = object_type
        .fields_at(above)
        .into_iter()
        .find(|parent| parent.child(last).is_some())?;
    let field = parent.child(last)?;
    let is_required = matches!(last, Step::Key(key) if parent.requires(key));
    let name: Pointer = path.iter().cloned().collect();

    let mut lines = vec![format!("{name}: {}", field.summary(is_required))];
    if let Some(schema) = field.schema() {
        lines.extend(describe_constraints(schema));
    }
    let mut description = description_of(field);
    // An item of a list seldom has a description of its own.
    if description.is_empty() && matches!(last, Step::Index(_)) {
        description = description_of(parent);
    }
    if !description.is_empty() {
        lines.push(format!("\n{description}"));
    }
    Some(lines.join("\n"))
}

fn description_of(field: Field<'_>) -> &str {
    field
        .schema()
        .map_or("", |schema| schema.description.trim())
}

fn describe_constraints(schema: &Schema<'_>) -> Vec<String> {
    let mut lines = Vec::new();
    for keyword in SHOWN_KEYWORDS {
        if let Some(value) = schema.keyword(keyword) {
            lines.push(format!("{keyword}: {}", value.unquoted()));
        }
    }
    if !schema.enum_values.is_empty() {
        lines.push(format!(
            "one of: {}",
            series(schema.enum_values.iter().map(Node::unquoted), "or")
        ));
    }
    for validation in schema.validations {
        let text = validation
            .field("message")
            .or(validation.field("rule"))
            .map_or("", Node::text);
        lines.push(format!("rule: {}", crdvet_cel::one_line(text)));
    }
    lines
}

/// Returns the place in the CRD that defines the field at the offset.
pub fn definition(
    checker: &Checker,
    path: &Path,
    text: &Text,
    offset: usize,
    texts: &Texts,
) -> Option<Vec<Location>> {
    let cursor = Cursor::at(&text.content, offset)?;
    let token = cursor.token()?;
    let object_type = ObjectType::of(token.object, path, checker);
    let place = object_type
        .fields_at(&token.path)
        .into_iter()
        .find_map(|field| place_in_crd(field, &token.path))?;
    Some(Vec::from_iter(
        texts.find(&place).map(|part| part.location()),
    ))
}

fn place_in_crd(field: Field<'_>, path: &[Step]) -> Option<Place> {
    let model = field.crd?;
    let node = match path {
        [Step::Key(key)] if key == "kind" => model.crd().root.at(&["spec", "names", "kind"])?,
        _ => field.schema()?.node,
    };
    place_of(node, model.object().file)
}
