//! Rewrites a JSON Schema in Kubernetes' OpenAPI dialect, so that one validator serves both.
//!
//! Most such schemas were made from a CRD by a converter, which closes each object with
//! `additionalProperties: false`. Where the dialect cannot say what the JSON Schema says, the
//! constraint is dropped, so the result may accept more than the original but never less. What is
//! dropped is left to [`super::FullSchema`]. Values keep their spans, so that a finding can point
//! into the original file.

use crdvet_yaml::{Entry, Map, Node, Value};

const PRESERVE_UNKNOWN_FIELDS: &str = "x-kubernetes-preserve-unknown-fields";

/// The keywords that mean the same in both dialects, and are copied as they are.
const SHARED_KEYWORDS: [&str; 16] = [
    "default",
    "description",
    "enum",
    "format",
    "maxItems",
    "maxLength",
    "maxProperties",
    "maximum",
    "minItems",
    "minLength",
    "minProperties",
    "minimum",
    "multipleOf",
    "nullable",
    "pattern",
    "required",
];

/// The keywords that restrict values in JSON Schema and have no counterpart in Kubernetes.
const UNSUPPORTED_KEYWORDS: [&str; 13] = [
    "$dynamicRef",
    "$recursiveRef",
    "contains",
    "dependencies",
    "dependentRequired",
    "dependentSchemas",
    "if",
    "patternProperties",
    "prefixItems",
    "propertyNames",
    "unevaluatedItems",
    "unevaluatedProperties",
    "uniqueItems",
];

/// A JSON Schema in Kubernetes' dialect.
pub struct Adapted {
    pub schema: Node,
    /// Whether it says all that the original does.
    pub is_complete: bool,
}

pub fn adapt(root: &Node) -> Adapted {
    let mut adapter = Adapter {
        dropped_constraints: 0,
    };
    let mut schema = adapter.convert(root, Position::Structural);
    if should_close_root(root)
        && let Some(keywords) = schema.as_map_mut()
    {
        keywords.retain(|key, _| key != PRESERVE_UNKNOWN_FIELDS);
    }
    Adapted {
        schema,
        is_complete: adapter.dropped_constraints == 0,
    }
}

/// Whether the root should reject unknown fields, although the JSON Schema does not say so.
///
/// Converters leave the root open, but the server rejects unknown fields there too. A closed field
/// shows that the schema is meant to be strict. A root that says anything about further fields is
/// taken at its word.
fn should_close_root(root: &Node) -> bool {
    let has_closed_field = root
        .entries_of("properties")
        .iter()
        .any(|field| is_closed(&field.value));
    let describes_further_fields = [
        "additionalProperties",
        "patternProperties",
        PRESERVE_UNKNOWN_FIELDS,
    ]
    .iter()
    .any(|keyword| root.get(keyword).is_some());
    has_closed_field && !describes_further_fields
}

/// Whether a JSON Schema accepts no field beyond its `properties`.
///
/// A converter closes even an object that preserves unknown fields. The server accepts them there,
/// so such an object counts as open.
fn is_closed(schema: &Node) -> bool {
    schema.get("additionalProperties").and_then(Node::as_bool) == Some(false)
        && !schema.flag_of(PRESERVE_UNKNOWN_FIELDS)
        && schema.get("patternProperties").is_none()
}

fn is_int_or_string(schema: &Node) -> bool {
    if schema.flag_of("x-kubernetes-int-or-string") || schema.text_of("format") == "int-or-string" {
        return true;
    }
    // A converter turns `format: int-or-string` into `oneOf: [{type: string}, {type: integer}]`.
    match schema.items_of("oneOf") {
        [first, second] => has_only_type(first, "string") && has_only_type(second, "integer"),
        _ => false,
    }
}

fn has_only_type(schema: &Node, type_name: &str) -> bool {
    schema.entries().len() == 1 && schema.text_of("type") == type_name
}

/// Whether a converted schema needs `x-kubernetes-preserve-unknown-fields` to accept what the
/// original does.
///
/// JSON Schema accepts an unknown field unless it is told not to, and pruning rejects one unless it
/// is told not to. A closed object is left to pruning, whose message is the better one.
fn must_preserve_unknown_fields(original: &Node, converted: &Map) -> bool {
    let describes_elements =
        converted.get("items").is_some() || converted.get("additionalProperties").is_some();
    let is_scalar = matches!(
        converted.get("type").map(Node::text),
        Some("string" | "integer" | "number" | "boolean")
    );
    !is_closed(original) && !describes_elements && !is_scalar
}

fn true_node() -> Node {
    Value::Bool(true).into()
}

fn schema_of<const N: usize>(keywords: [(&str, Node); N]) -> Node {
    Value::Map(keywords.into_iter().collect()).into()
}

fn accept_everything() -> Node {
    schema_of([
        (PRESERVE_UNKNOWN_FIELDS, true_node()),
        ("nullable", true_node()),
    ])
}

fn reject_everything() -> Node {
    schema_of([
        ("not", accept_everything()),
        (PRESERVE_UNKNOWN_FIELDS, true_node()),
    ])
}

/// Where in the tree a schema is, which decides how it rejects unknown fields.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Position {
    /// Pruning applies here.
    Structural,
    /// Below `allOf`, `anyOf`, `oneOf` or `not` nothing is pruned, so `additionalProperties: false`
    /// must stay.
    InBranch,
}

/// A keyword of the converted schema. Its name may differ from the one that it was made from.
struct Keyword<'r> {
    name: &'r str,
    value: Value,
}

/// The state of converting one JSON Schema.
struct Adapter {
    /// How many constraints have been dropped so far. `not` and `oneOf` compare it before and after
    /// they convert their branches, to learn whether those are still exact.
    dropped_constraints: usize,
}

impl Adapter {
    /// Converts one schema and all that is below it.
    fn convert(&mut self, schema: &Node, position: Position) -> Node {
        match schema.value {
            Value::Map(_) if schema.get("$ref").is_some() => {
                self.dropped_constraints += 1;
                accept_everything()
            }
            Value::Map(_) => self.convert_keywords(schema, position),
            Value::Bool(false) => reject_everything(),
            _ => accept_everything(),
        }
    }

    /// Converts a schema that is an object without a `$ref`.
    fn convert_keywords(&mut self, schema: &Node, position: Position) -> Node {
        // A run keeps hundreds of thousands of these, so none gets room to spare.
        let mut converted = Map::with_capacity(schema.entries().len().max(1));
        for entry in schema.entries() {
            if let Some(keyword) = self.convert_keyword(entry, schema, position) {
                converted.insert_entry(Entry {
                    key: keyword.name.into(),
                    key_span: entry.key_span,
                    value: Node::new(keyword.value, entry.value.span),
                });
            }
        }
        self.add_type(schema, &mut converted);
        self.add_exclusive_bound(schema, "exclusiveMinimum", "minimum", &mut converted);
        self.add_exclusive_bound(schema, "exclusiveMaximum", "maximum", &mut converted);
        if must_preserve_unknown_fields(schema, &converted) {
            converted.insert(PRESERVE_UNKNOWN_FIELDS, true_node());
        }
        Node::new(Value::Map(converted), schema.span)
    }

    /// Converts one keyword of `schema`. Returns `None` if it is dropped, or if `convert_keywords`
    /// adds it later.
    fn convert_keyword<'r>(
        &mut self,
        entry: &'r Entry,
        schema: &Node,
        position: Position,
    ) -> Option<Keyword<'r>> {
        let name = &*entry.key;
        let written = &entry.value;
        let value = match (name, &written.value) {
            ("properties", Value::Map(properties)) => self.convert_properties(properties, position),
            ("additionalProperties", Value::Bool(false))
                if position == Position::InBranch && is_closed(schema) =>
            {
                Value::Bool(false)
            }
            ("additionalProperties", Value::Map(_))
                if schema.get("patternProperties").is_none() =>
            {
                self.convert(written, position).value
            }
            ("items", Value::Map(_)) if schema.get("prefixItems").is_none() => {
                self.convert(written, position).value
            }
            ("items", Value::Bool(true)) | ("uniqueItems", Value::Bool(false)) => return None,
            ("allOf" | "anyOf", Value::List(branches)) => self.convert_branches(branches),
            ("oneOf", Value::List(branches)) => return self.convert_one_of(branches, schema),
            ("not", _) => self.convert_not(written)?,
            ("const", _) => {
                return Some(Keyword {
                    name: "enum",
                    value: Value::List(vec![written.clone()]),
                });
            }
            ("exclusiveMinimum" | "exclusiveMaximum", Value::Bool(_)) => written.value.clone(),
            _ if name.starts_with("x-kubernetes-") || SHARED_KEYWORDS.contains(&name) => {
                written.value.clone()
            }
            _ if name == "items" || UNSUPPORTED_KEYWORDS.contains(&name) => {
                self.dropped_constraints += 1;
                return None;
            }
            _ => return None,
        };
        Some(Keyword { name, value })
    }

    fn convert_properties(&mut self, properties: &Map, position: Position) -> Value {
        let mut converted = Map::with_capacity(properties.entries().len());
        for property in properties.entries() {
            // If a field is named `properties`, a converter mistakes the map of fields for a schema
            // and closes it. The `additionalProperties` that it adds there is not a field.
            if property.key == "additionalProperties" && property.value.as_bool().is_some() {
                continue;
            }
            converted.insert_entry(Entry {
                key: property.key.clone(),
                key_span: property.key_span,
                value: self.convert(&property.value, position),
            });
        }
        Value::Map(converted)
    }

    fn convert_branches(&mut self, branches: &[Node]) -> Value {
        let converted = branches
            .iter()
            .map(|branch| self.convert(branch, Position::InBranch));
        Value::List(converted.collect())
    }

    /// Converts `oneOf`, which becomes `anyOf` if a branch lost a constraint. Such a branch accepts
    /// more than was written, so it could be a second match for a valid value.
    fn convert_one_of(&mut self, branches: &[Node], schema: &Node) -> Option<Keyword<'static>> {
        let dropped_before = self.dropped_constraints;
        let value = self.convert_branches(branches);
        if self.dropped_constraints == dropped_before {
            return Some(Keyword {
                name: "oneOf",
                value,
            });
        }
        if schema.get("anyOf").is_some() {
            return None;
        }
        Some(Keyword {
            name: "anyOf",
            value,
        })
    }

    /// Converts the schema under `not`. Returns `None` if it lost a constraint, since `not` would
    /// then reject more than was written.
    fn convert_not(&mut self, forbidden: &Node) -> Option<Value> {
        let dropped_before = self.dropped_constraints;
        let converted = self.convert(forbidden, Position::InBranch);
        if self.dropped_constraints > dropped_before {
            return None;
        }
        Some(converted.value)
    }

    /// Turns `exclusiveMinimum: 5` into `minimum: 5, exclusiveMinimum: true`, and the same for the
    /// maximum.
    fn add_exclusive_bound(
        &mut self,
        schema: &Node,
        exclusive_keyword: &str,
        bound_keyword: &str,
        converted: &mut Map,
    ) {
        let Some(bound) = schema.get(exclusive_keyword) else {
            return;
        };
        if bound.as_number().is_none() {
            return;
        }
        // The dialect has one bound on each side, so the exclusive one replaces an inclusive one.
        if schema.get(bound_keyword).is_some() {
            self.dropped_constraints += 1;
        }
        converted.insert(bound_keyword, bound.clone());
        converted.insert(exclusive_keyword, true_node());
    }

    /// Converts `type`. JSON Schema allows a list of types and the type `null`, where Kubernetes
    /// has one type and `nullable`.
    fn add_type(&mut self, schema: &Node, converted: &mut Map) {
        const TYPES_BESIDES_NULL: usize = 6;
        let type_node = schema.get("type");
        let written_types = match type_node {
            Some(node) => node.as_list().unwrap_or(std::slice::from_ref(node)),
            None => &[],
        };
        let types: Vec<&Node> = written_types
            .iter()
            .filter(|name| name.text() != "null")
            .collect();
        let lists_null = types.len() < written_types.len();
        let int_or_string = is_int_or_string(schema);

        if lists_null || (types.is_empty() && !int_or_string) {
            converted.insert("nullable", true_node());
        }
        if int_or_string {
            converted.insert("x-kubernetes-int-or-string", true_node());
            return;
        }
        match types[..] {
            [] if lists_null => {
                converted.insert("enum", Value::List(vec![Value::Null.into()]).into())
            }
            [] => {}
            [only] => converted.insert("type", only.clone()),
            // Several types become the branches of an `anyOf`, and a schema has room for only one
            // of those.
            _ if converted.get("anyOf").is_some() || types.len() > TYPES_BESIDES_NULL => {
                self.dropped_constraints += 1;
            }
            _ => {
                let branches = types
                    .iter()
                    .map(|&name| schema_of([("type", name.clone())]))
                    .collect();
                let span = type_node.and_then(|node| node.span);
                converted.insert("anyOf", Node::new(Value::List(branches), span));
            }
        }
    }
}
