//! JSON Schema in the shape of datreeio/CRDs-catalog: the CRD's own keywords in their order, with
//! objects closed. Where that shape would reject what the server accepts, the server wins.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use super::pattern::portable;
use crdvet_kube::crd::{Crd, Version};
use crdvet_kube::schema::{Schema, Type};
use crdvet_yaml::{Entry, Node};

type Object = Map<String, Value>;

const COMBINATORS: [&str; 4] = ["allOf", "anyOf", "oneOf", "not"];

/// The keywords that a valid CRD may have. The server drops any other, so a validator must not see
/// it.
const KEYWORDS: &str = "additionalProperties allOf anyOf default description enum example exclusiveMaximum \
    exclusiveMinimum externalDocs format items maxItems maxLength maxProperties maximum minItems minLength \
    minProperties minimum multipleOf not nullable oneOf pattern properties required title type uniqueItems \
    x-kubernetes-embedded-resource x-kubernetes-int-or-string x-kubernetes-list-map-keys x-kubernetes-list-type \
    x-kubernetes-map-type x-kubernetes-preserve-unknown-fields x-kubernetes-validations";

pub fn render(crd: &Crd<'_>, version: &Version<'_>) -> String {
    let mut converter = Converter::default();
    let openness = if super::asks_to_keep_unknown_fields(crd) {
        Open::Throughout
    } else {
        Open::No
    };
    let mut root = match crd.schema(version) {
        Some(schema) => converter.convert(schema, openness, true),
        None => Object::from_iter([("type".to_owned(), json!("object"))]),
    };
    if converter.needs_draft_4 {
        root.shift_insert(
            0,
            "$schema".to_owned(),
            json!("http://json-schema.org/draft-04/schema#"),
        );
    }
    format!("{:#}\n", Value::Object(root))
}

/// Whether something above a schema lets it hold fields that it does not name.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Open {
    No,
    /// The schema itself may, as may the items of a list that preserves unknown fields.
    Here,
    /// The schema and all below it may. A combinator's branch and `metadata` name only the fields
    /// that they restrict.
    Throughout,
}

#[derive(Default)]
struct Converter {
    /// Later drafts have numbers in `exclusiveMinimum` and `exclusiveMaximum`, where Kubernetes has
    /// booleans.
    needs_draft_4: bool,
}

impl Converter {
    fn convert(&mut self, schema: &Schema<'_>, open: Open, is_root: bool) -> Object {
        let open = if open == Open::No && schema.preserve_unknown_fields {
            Open::Here
        } else {
            open
        };
        let mut object = Object::new();
        for entry in schema.node.entries() {
            if let Some(keyword) = keyword_read_from(entry, schema)
                && let Some(value) = self.value_of(keyword, &entry.value, schema, open, is_root)
            {
                object.insert(keyword.to_owned(), value);
            }
        }
        if open == Open::No && !is_root && !schema.has_additional() {
            close(&mut object, schema);
        }
        if schema.format == "int-or-string" || schema.int_or_string {
            allow_int_or_string(&mut object, schema);
        }
        if schema.nullable {
            allow_null(&mut object);
        }
        object
    }

    /// Converts the value of one keyword. Returns None for one that means nothing to the server and
    /// would make the JSON Schema invalid.
    fn value_of(
        &mut self,
        keyword: &str,
        written: &Node,
        schema: &Schema<'_>,
        open: Open,
        is_root: bool,
    ) -> Option<Value> {
        let below = if open == Open::Here { Open::No } else { open };
        match keyword {
            "properties" => {
                let is_resource = is_root || schema.embedded_resource;
                let properties = schema.properties.iter().map(|(name, property)| {
                    let open = if is_resource && *name == "metadata" {
                        Open::Throughout
                    } else {
                        below
                    };
                    (*name, self.convert(property, open, false))
                });
                Some(properties.collect())
            }
            "additionalProperties" => Some(match schema.values() {
                Some(values) => self.convert(values, below, false).into(),
                None => written.to_json(),
            }),
            "items" => Some(self.convert(schema.items.as_ref()?, open, false).into()),
            "not" => self
                .branches(std::slice::from_ref(schema.not.as_deref()?), schema)?
                .pop(),
            "allOf" => self.branches(&schema.all_of, schema).map(Value::Array),
            "anyOf" => self.branches(&schema.any_of, schema).map(Value::Array),
            "oneOf" => self.branches(&schema.one_of, schema).map(Value::Array),
            "enum" => distinct(schema.enum_values.iter()),
            "required" => distinct(
                schema
                    .required
                    .iter()
                    .filter(|name| !has_default(schema, name.text())),
            ),
            "exclusiveMinimum" if schema.minimum.is_none() => None,
            "exclusiveMaximum" if schema.maximum.is_none() => None,
            "exclusiveMinimum" | "exclusiveMaximum" => {
                self.needs_draft_4 = true;
                Some(written.to_json())
            }
            "pattern" => portable(written.text()).map(Value::from),
            "type" if schema.ty == Type::Unset => None,
            _ => Some(written.to_json()),
        }
    }

    /// Converts the branches of a combinator. Returns None if there are none, or if a validator
    /// could give another verdict than the server, because of a default or a pattern that is left
    /// out.
    fn branches(&mut self, branches: &[Schema<'_>], owner: &Schema<'_>) -> Option<Vec<Value>> {
        if branches.is_empty()
            || branches
                .iter()
                .any(|branch| reads_a_default(branch, owner) || loses_a_pattern(branch))
        {
            return None;
        }
        let mut converted = Vec::new();
        for branch in branches {
            converted.push(self.convert(branch, Open::Throughout, false).into());
        }
        Some(converted)
    }
}

/// Returns the keyword that the server reads from an entry of the schema, if it reads any. In a
/// v1beta1 CRD, the key may be in another letter case.
fn keyword_read_from(entry: &Entry, schema: &Schema<'_>) -> Option<&'static str> {
    let keyword = KEYWORDS
        .split(' ')
        .find(|keyword| keyword.eq_ignore_ascii_case(&entry.key))?;
    let is_read = schema.keyword(keyword)?.id() == entry.value.id();
    is_read.then_some(keyword)
}

fn loses_a_pattern(branch: &Schema<'_>) -> bool {
    branch.any(&|schema| portable(schema.pattern).is_none())
}

/// Whether the branch names a field to which `owner` gives a default.
fn reads_a_default(branch: &Schema<'_>, owner: &Schema<'_>) -> bool {
    if branch
        .required
        .iter()
        .any(|name| has_default(owner, name.text()))
    {
        return true;
    }
    for (name, field) in &branch.properties {
        if has_default(owner, name)
            || owner
                .child(name)
                .is_some_and(|owner| reads_a_default(field, owner))
        {
            return true;
        }
    }
    if let Some(items) = &branch.items
        && let Some(owner_items) = &owner.items
        && reads_a_default(items, owner_items)
    {
        return true;
    }
    branch
        .branches()
        .any(|(_, nested)| reads_a_default(nested, owner))
}

/// The server fills in defaults before it validates, and a validator does not.
fn has_default(owner: &Schema<'_>, name: &str) -> bool {
    owner
        .property(name)
        .is_some_and(|field| field.default.is_some())
}

fn distinct<'a>(values: impl Iterator<Item = &'a Node>) -> Option<Value> {
    let mut seen = HashSet::new();
    let values: Vec<_> = values
        .filter(|value| seen.insert(*value))
        .map(Node::to_json)
        .collect();
    if values.is_empty() {
        return None;
    }
    Some(values.into())
}

/// Makes the object reject the fields that it does not name.
fn close(object: &mut Object, schema: &Schema<'_>) {
    let Some(Value::Object(properties)) = object.get_mut("properties") else {
        return;
    };
    if schema.embedded_resource {
        for (name, ty) in [
            ("apiVersion", "string"),
            ("kind", "string"),
            ("metadata", "object"),
        ] {
            properties
                .entry(name)
                .or_insert_with(|| json!({"type": ty}));
        }
    }
    object.insert("additionalProperties".to_owned(), false.into());
}

fn has_types(schema: &Schema<'_>) -> bool {
    schema.any_of.iter().any(|branch| branch.ty != Type::Unset)
}

fn allow_int_or_string(object: &mut Object, schema: &Schema<'_>) {
    object.shift_remove("type");
    if schema.format == "int-or-string" {
        object.shift_remove("format");
    }
    // controller-gen spells the two types out, in one of the two ways that the server allows.
    if has_types(schema) || schema.all_of.iter().any(has_types) {
        return;
    }
    let either = json!([{"type": "string"}, {"type": "integer"}]);
    if !object.contains_key("oneOf") {
        object.insert("oneOf".to_owned(), either);
    } else if let Value::Array(all) = object.entry("allOf").or_insert_with(|| json!([])) {
        all.push(json!({"oneOf": either}));
    }
}

/// The server checks a null against `enum`, and never against a combinator.
fn allow_null(object: &mut Object) {
    if let Some(ty) = object.get_mut("type") {
        *ty = json!([ty.take(), "null"]);
    }
    let combinators: Object = COMBINATORS
        .iter()
        .filter_map(|name| object.shift_remove_entry(*name))
        .collect();
    if !combinators.is_empty() {
        object.insert("anyOf".to_owned(), json!([{"type": "null"}, combinators]));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::export::{Format, render_schema};
    use crdvet_yaml::testing::node;

    fn export(field: &str) -> Value {
        let root = format!("{{type: object, properties: {{spec: {field} }} }}");
        serde_json::from_str(&render_schema(Format::JsonSchema, &root)).unwrap()
    }

    /// Both lists are YAML, and hold values of `spec`.
    fn assert_verdicts(field: &str, accepted: &str, rejected: &str) {
        let validator = jsonschema::validator_for(&export(field)).unwrap();
        for (values, expected) in [(accepted, true), (rejected, false)] {
            for value in node(values).items() {
                assert_eq!(
                    validator.is_valid(&json!({"spec": value})),
                    expected,
                    "{value} against {field}"
                );
            }
        }
    }

    #[test]
    fn closes_objects_below_the_root() {
        let exported = export("{type: object, properties: {properties: {type: object}}}");
        let spec = json!({"type": "object", "properties": {"properties": {"type": "object"}}, "additionalProperties": false});
        assert_eq!(
            exported,
            json!({"type": "object", "properties": {"spec": spec}})
        );
    }

    #[test]
    fn values_are_data_even_if_they_look_like_schemas() {
        let field =
            "{type: object, default: {properties: {}}, example: {a: {format: int-or-string}}}";
        assert_eq!(export(field)["properties"]["spec"], node(field).to_json());
    }

    #[test]
    fn leaves_open_what_the_server_does() {
        let inner = "{type: object, properties: {a: {type: object, properties: {}}}";
        let preserves = "x-kubernetes-preserve-unknown-fields: true";
        assert_verdicts(
            &format!("{inner}, {preserves}}}"),
            "[{b: 1}]",
            "[{a: {b: 1}}]",
        );
        assert_verdicts(
            &format!("{{type: array, {preserves}, items: {inner}}} }}"),
            "[[{b: 1}]]",
            "[[{a: {b: 1}}]]",
        );
        assert_verdicts(
            "{type: object, properties: {a: {type: integer}, b: {type: integer}}, anyOf: [{properties: {a: {minimum: 1}}}]}",
            "[{a: 1, b: 1}]",
            "[{a: 0}, {c: 1}]",
        );
        assert_verdicts(
            "{type: object, x-kubernetes-embedded-resource: true, \
            properties: {metadata: {type: object, properties: {name: {type: string}}}}}",
            "[{apiVersion: v1, kind: Pod, metadata: {name: a, labels: {}}}]",
            "[{other: 1}, {kind: 1}]",
        );
    }

    #[test]
    fn takes_an_integer_or_a_string_in_each_spelling() {
        let marker = "x-kubernetes-int-or-string: true";
        for field in [
            "{type: string, format: int-or-string}".to_owned(),
            format!("{{{marker}}}"),
            format!("{{{marker}, anyOf: [{{type: integer}}, {{type: string}}]}}"),
            format!("{{{marker}, oneOf: [{{minimum: 0}}]}}"),
        ] {
            assert_verdicts(&field, "[1, 50%]", "[1.5, true, {}, null]");
        }
    }

    #[test]
    fn takes_null_where_it_is_allowed() {
        assert_verdicts("{type: string, nullable: true}", "[a, null]", "[1]");
        assert_verdicts(
            "{x-kubernetes-int-or-string: true, nullable: true}",
            "[a, 1, null]",
            "[true]",
        );
        assert_verdicts(
            "{type: object, nullable: true, oneOf: [{required: [a]}, {required: [b]}]}",
            "[{a: 1}, null]",
            "[{}, {a: 1, b: 1}]",
        );
    }

    #[test]
    fn a_default_meets_required() {
        let field = "{type: object, required: [a, b, b], properties: {a: {type: integer, default: 1}, b: {type: integer}}}";
        assert_verdicts(field, "[{b: 1}]", "[{a: 1}]");
    }

    #[test]
    fn a_combinator_is_kept_unless_it_rests_on_a_default() {
        let fields =
            "type: object, properties: {a: {type: integer, default: 1}, b: {type: integer}}";
        for combinator in [
            "oneOf: [{properties: {a: {enum: [1]}}}, {properties: {a: {enum: [2]}}}]",
            "not: {properties: {a: {enum: [2]}}}",
            "anyOf: [{allOf: [{required: [a]}]}]",
        ] {
            assert_verdicts(&format!("{{{fields}, {combinator}}}"), "[{}]", "[{a: x}]");
        }
        assert_verdicts(
            &format!("{{{fields}, not: {{required: [b]}} }}"),
            "[{}]",
            "[{b: 1}]",
        );
        let list = format!(
            "{{type: array, items: {{{fields}}}, allOf: [{{items: {{required: [a]}} }}] }}"
        );
        assert_verdicts(&list, "[[{}]]", "[[1]]");
    }

    #[test]
    fn patterns_are_written_for_javascript_or_left_out() {
        let spec = |field| export(field)["properties"]["spec"].to_string();
        assert_eq!(
            spec(r"{pattern: '\A[[:digit:]]\z'}"),
            r#"{"pattern":"^[0-9]$"}"#
        );
        assert_eq!(
            spec("{pattern: '(?m)^a$', not: {anyOf: [{pattern: '(?m)^b$'}]}}"),
            "{}"
        );
    }

    #[test]
    fn stays_a_valid_schema() {
        assert_verdicts(
            "{type: number, minimum: 0, exclusiveMinimum: true}",
            "[0.5]",
            "[0]",
        );
        let sloppy = "{type: array, enum: [], allOf: [], exclusiveMaximum: true, maxItems: null, items: {type: '', const: 1}}";
        assert_verdicts(sloppy, "[[2]]", "[1]");
    }

    #[test]
    fn numbers_stay_exact() {
        let numbers = "[-9223372036854775808,9007199254740993,18446744073709551615,0.1]";
        let exported = export(&format!("{{type: number, enum: {numbers}}}"));
        assert_eq!(exported["properties"]["spec"]["enum"].to_string(), numbers);
    }
}
