//! A schema as a TypeScript type.

use std::collections::HashSet;

use super::text::{Comment, indent, key, literal, write_line};
use crdvet_kube::crd::Crd;
use crdvet_kube::schema::{Additional, Schema, Type, is_meta_field};
use crdvet_yaml::Node;

const ANY_OBJECT: &str = "{ [key: string]: unknown }";

/// Every object inherits these, so `{}` would not fit an optional field of such a name.
const INHERITED: [&str; 7] = [
    "constructor",
    "hasOwnProperty",
    "isPrototypeOf",
    "propertyIsEnumerable",
    "toLocaleString",
    "toString",
    "valueOf",
];

/// Writes the fields of a resource, less the three that every resource has.
pub fn write_root_fields(
    crd: &Crd<'_>,
    schema: Option<&Schema<'_>>,
    depth: usize,
    out: &mut String,
) {
    let prunes = !crd.preserves_unknown_fields;
    let mut writer = Writer {
        out,
        depth,
        prunes,
        is_all_open: crate::export::asks_to_keep_unknown_fields(crd),
    };
    match schema {
        Some(schema) => {
            writer.properties(schema, |name| !is_meta_field(name));
            if writer.is_open(schema, false) || schema.has_additional() {
                writer.line("[key: string]: unknown;");
            }
        }
        None => writer.line("[key: string]: unknown;"),
    }
}

struct Writer<'o> {
    out: &'o mut String,
    depth: usize,
    prunes: bool,
    is_all_open: bool,
}

/// One member of a union.
enum Member<'s, 'a> {
    Plain(String),
    Array(&'s Schema<'a>),
    Object(&'s Schema<'a>),
}

impl Writer<'_> {
    fn line(&mut self, text: &str) {
        write_line(text, self.depth, self.out);
    }

    /// `in_open_list` says that the list that holds the value preserves unknown fields.
    fn union(&mut self, members: &[Member<'_, '_>], in_open_list: bool) {
        for (index, member) in members.iter().enumerate() {
            self.out.push_str(if index > 0 { " | " } else { "" });
            match member {
                Member::Plain(text) => self.out.push_str(text),
                Member::Array(schema) => {
                    self.array(schema, in_open_list || schema.preserve_unknown_fields)
                }
                Member::Object(schema) => self.object(schema, self.is_open(schema, in_open_list)),
            }
        }
    }

    fn array(&mut self, schema: &Schema<'_>, is_open: bool) {
        let items = schema.items.as_deref().map_or_else(unknown, members);
        let (open, close) = if items.len() > 1 {
            ("(", ")[]")
        } else {
            ("", "[]")
        };
        self.out.push_str(open);
        self.union(&items, is_open);
        self.out.push_str(close);
    }

    /// Whether an object may hold fields of any name and type.
    fn is_open(&self, schema: &Schema<'_>, in_open_list: bool) -> bool {
        match schema.additional {
            Additional::Allowed => true,
            Additional::Denied | Additional::Schema(_) => false,
            Additional::Unset => {
                in_open_list
                    || schema.preserve_unknown_fields
                    || self.is_all_open
                    || (!self.prunes && schema.properties.is_empty())
            }
        }
    }

    fn object(&mut self, schema: &Schema<'_>, is_open: bool) {
        if schema.properties.is_empty() && !schema.embedded_resource && schema.values().is_none() {
            // The type `{}` would accept any value but null.
            self.out.push_str(if is_open {
                ANY_OBJECT
            } else {
                "{ [key: string]: never }"
            });
            return;
        }
        self.out.push_str("{\n");
        self.depth += 1;
        if schema.embedded_resource {
            self.resource_fields(schema);
        }
        self.properties(schema, |name| {
            !schema.embedded_resource || name != "metadata"
        });
        match schema.values() {
            Some(values) if schema.properties.is_empty() && !schema.embedded_resource => {
                self.field("[key: string]", values, &members(values));
            }
            values if is_open || values.is_some() => self.line("[key: string]: unknown;"),
            _ => {}
        }
        self.depth -= 1;
        indent(self.depth, self.out);
        self.out.push('}');
    }

    /// What an embedded resource has whatever its schema says.
    fn resource_fields(&mut self, schema: &Schema<'_>) {
        for name in ["apiVersion", "kind"]
            .into_iter()
            .filter(|name| schema.property(name).is_none())
        {
            self.line(&format!("{name}: string;"));
        }
        if let Some(metadata) = schema.property("metadata") {
            comment(metadata).write(self.depth, self.out);
        }
        self.line(&format!(
            "metadata{}: {ANY_OBJECT};",
            if schema.requires("metadata") { "" } else { "?" }
        ));
    }

    fn properties(&mut self, schema: &Schema<'_>, is_wanted: impl Fn(&str) -> bool) {
        let required: HashSet<_> = schema.required.iter().map(Node::text).collect();
        for (name, property) in schema.properties.iter().filter(|(name, _)| is_wanted(name)) {
            let is_required = required.contains(name)
                || property.default.is_some()
                || (schema.embedded_resource && is_meta_field(name));
            let mut members = members(property);
            if !is_required && INHERITED.contains(name) {
                members.push(Member::Plain(format!("Object[\"{name}\"]")));
            }
            self.field(
                &(key(name) + if is_required { "" } else { "?" }),
                property,
                &members,
            );
        }
    }

    fn field(&mut self, head: &str, schema: &Schema<'_>, members: &[Member<'_, '_>]) {
        comment(schema).write(self.depth, self.out);
        indent(self.depth, self.out);
        self.out.extend([head, ": "]);
        self.union(members, false);
        self.out.push_str(";\n");
    }
}

fn unknown<'s, 'a>() -> Vec<Member<'s, 'a>> {
    vec![Member::Plain("unknown".to_owned())]
}

fn members<'s, 'a>(schema: &'s Schema<'a>) -> Vec<Member<'s, 'a>> {
    known_members(schema).unwrap_or_else(unknown)
}

/// Returns the members of the union that a schema allows, or None if it accepts a value of any
/// type.
fn known_members<'s, 'a>(schema: &'s Schema<'a>) -> Option<Vec<Member<'s, 'a>>> {
    let literals = schema.enum_values.iter().filter(|value| !value.is_null());
    let literals: Vec<_> = literals
        .map(|value| Member::Plain(literal(value)))
        .collect();
    let mut members = match schema.ty {
        _ if !literals.is_empty() => literals,
        _ if schema.int_or_string || schema.format == "int-or-string" => {
            plain(&["number", "string"])
        }
        Type::Boolean => plain(&["boolean"]),
        Type::Integer | Type::Number => plain(&["number"]),
        Type::String => plain(&["string"]),
        Type::Array => vec![Member::Array(schema)],
        Type::Object => vec![Member::Object(schema)],
        // Only v1beta1, or a field that preserves unknown fields, may lack a type.
        Type::Unset | Type::Invalid
            if !schema.properties.is_empty() && !schema.preserve_unknown_fields =>
        {
            vec![Member::Object(schema)]
        }
        Type::Unset | Type::Invalid => members_of_branches(schema)?,
    };
    if schema.nullable {
        members.push(Member::Plain("null".to_owned()));
    }
    Some(members)
}

/// Returns the union of the branches of `anyOf` or `oneOf`, if each of them has a type.
fn members_of_branches<'s, 'a>(schema: &'s Schema<'a>) -> Option<Vec<Member<'s, 'a>>> {
    let branches = if schema.any_of.is_empty() {
        &schema.one_of
    } else {
        &schema.any_of
    };
    if branches.is_empty() {
        return None;
    }
    let mut members = Vec::new();
    for branch in branches {
        if branch.ty == Type::Unset {
            return None;
        }
        members.extend(known_members(branch)?);
    }
    Some(members)
}

fn plain<'s, 'a>(names: &[&str]) -> Vec<Member<'s, 'a>> {
    names
        .iter()
        .map(|&name| Member::Plain(name.to_owned()))
        .collect()
}

fn comment(schema: &Schema<'_>) -> Comment {
    let mut comment = Comment::default();
    comment.add(schema.description);
    if !schema.format.is_empty() {
        comment.add(&format!("Format: {}", schema.format));
    }
    if let Some(default) = schema.default {
        comment.add_tag("default", &literal(default));
    }
    comment
}

#[cfg(test)]
mod tests {
    use crate::export::{Format, render_schema};

    /// The declaration of `spec`, on one line.
    fn declared(field: &str) -> String {
        let text = render_schema(
            Format::Declarations,
            &format!("{{type: object, properties: {{spec: {field} }} }}"),
        );
        let (_, rest) = text.split_once("namespace?: string;\n    };").unwrap();
        rest.strip_suffix("  };\n}\n")
            .unwrap()
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
    }

    #[test]
    fn gives_each_schema_its_type() {
        for (field, expected) in [
            ("{type: integer, nullable: true}", "number | null"),
            ("{x-kubernetes-int-or-string: true}", "number | string"),
            (
                "{x-kubernetes-preserve-unknown-fields: true, nullable: true}",
                "unknown",
            ),
            (
                "{type: array, items: {type: string, enum: [a, 'b\"']}}",
                r#"("a" | "b\"")[]"#,
            ),
            (
                "{type: array, items: {type: array, items: {type: boolean}}}",
                "boolean[][]",
            ),
            (
                "{type: integer, enum: [-1, 9007199254740993]}",
                "-1 | 9007199254740993",
            ),
            ("{type: object}", "{ [key: string]: never }"),
            (
                "{type: object, additionalProperties: {type: string}}",
                "{ [key: string]: string; }",
            ),
            (
                "{type: object, required: [a], properties: {a: {type: string}, b: {type: string}}}",
                "{ a: string; b?: string; }",
            ),
            (
                "{type: object, x-kubernetes-preserve-unknown-fields: true, properties: {a: {type: string}}}",
                "{ a?: string; [key: string]: unknown; }",
            ),
            (
                "{type: object, x-kubernetes-embedded-resource: true, properties: {kind: {type: string, enum: [Pod]}}}",
                r#"{ apiVersion: string; metadata?: { [key: string]: unknown }; kind: "Pod"; }"#,
            ),
            (
                "{anyOf: [{type: boolean}, {type: string}]}",
                "boolean | string",
            ),
            ("{anyOf: [{type: boolean}, {required: [a]}]}", "unknown"),
        ] {
            assert_eq!(declared(field), format!("spec?: {expected};"), "{field}");
        }
    }

    #[test]
    fn a_field_with_a_default_is_not_optional() {
        assert_eq!(
            declared("{type: string, default: '*/5'}"),
            r#"/** @default "*\/5" */ spec: string;"#
        );
    }
}
