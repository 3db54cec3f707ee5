//! Rewrites a JSON Schema in Kubernetes' dialect, so that one validator serves both. Values keep their spans.
//!
//! Most such schemas were made from a CRD, with objects closed by `additionalProperties: false`. What the
//! dialect cannot say is left out in a way that only ever accepts more.

use std::collections::BTreeSet;

use crdvet_base::limits::{NESTING, VALUES};
use crdvet_yaml::{Entry, Map, Node, Text, Value};

const PRESERVE: &str = "x-kubernetes-preserve-unknown-fields";
/// They mean the same in both.
const KEPT: &str = "default description enum format maxItems maxLength maxProperties maximum minItems minLength \
    minProperties minimum multipleOf nullable pattern required";
const UNCHECKED: &str = "$dynamicRef $recursiveRef contains dependencies dependentRequired dependentSchemas if \
    patternProperties prefixItems propertyNames unevaluatedItems unevaluatedProperties uniqueItems";

/// Also gives the keywords that will not be checked.
pub fn adapt(root: &Node) -> (Node, BTreeSet<Text>) {
    let mut adapter = Adapter {
        root,
        references: Vec::new(),
        depth: 0,
        budget: VALUES,
        unchecked: BTreeSet::new(),
        losses: 0,
    };
    let mut adapted = adapter.convert(root, false);
    // Converters leave the root open, where the server rejects unknown fields too.
    let is_strict = root
        .entries_of("properties")
        .iter()
        .any(|field| is_closed(&field.value));
    let says_more = ["additionalProperties", "patternProperties", PRESERVE]
        .iter()
        .any(|key| root.get(key).is_some());
    if let Some(keywords) = adapted.as_map_mut().filter(|_| is_strict && !says_more) {
        keywords.retain(|key, _| key != PRESERVE);
    }
    (adapted, adapter.unchecked)
}

/// A converter closes even an object that keeps unknown fields, and there the server wins.
fn is_closed(schema: &Node) -> bool {
    schema.get("additionalProperties").and_then(Node::as_bool) == Some(false)
        && !schema.flag_of(PRESERVE)
        && schema.get("patternProperties").is_none()
}

fn yes() -> Node {
    Value::Bool(true).into()
}

fn object<const N: usize>(keywords: [(&str, Node); N]) -> Node {
    Value::Map(keywords.into_iter().collect()).into()
}

fn anything() -> Node {
    object([(PRESERVE, yes()), ("nullable", yes())])
}

struct Adapter<'r> {
    root: &'r Node,
    /// Those that are being followed.
    references: Vec<&'r str>,
    depth: usize,
    /// What references may still copy, in values.
    budget: usize,
    unchecked: BTreeSet<Text>,
    /// How often something was left out.
    losses: usize,
}

impl<'r> Adapter<'r> {
    fn lose(&mut self, keyword: &str) {
        self.losses += 1;
        self.unchecked.insert(keyword.into());
    }

    /// Nothing is pruned in a branch of `allOf`, `anyOf`, `oneOf` or `not`.
    fn convert(&mut self, schema: &'r Node, is_branch: bool) -> Node {
        if !self.references.is_empty() && (self.budget == 0 || self.depth >= NESTING / 2) {
            self.lose("$ref");
            return anything();
        }
        self.depth += 1;
        let converted = match (schema.get("$ref").and_then(Node::as_str), &schema.value) {
            (Some(reference), _) => self.follow(reference, is_branch),
            (None, Value::Map(_)) => {
                Node::new(Value::Map(self.keywords(schema, is_branch)), schema.span)
            }
            (None, Value::Bool(false)) => object([("not", anything()), (PRESERVE, yes())]),
            _ => anything(),
        };
        self.depth -= 1;
        converted
    }

    /// Only within the file, and not in a circle.
    fn follow(&mut self, reference: &'r str, is_branch: bool) -> Node {
        let step = |node: &'r Node, name: &str| {
            let key = name.replace("~1", "/").replace("~0", "~");
            node.get(&key)
                .or_else(|| node.items().get(key.parse::<usize>().ok()?))
        };
        self.spend(1 + reference.len() / 16);
        let target = reference
            .strip_prefix("#/")
            .and_then(|path| path.split('/').try_fold(self.root, step));
        let Some(target) = target.filter(|_| !self.references.contains(&reference)) else {
            self.lose("$ref");
            return anything();
        };
        self.references.push(reference);
        let converted = self.convert(target, is_branch);
        self.references.pop();
        converted
    }

    fn spend(&mut self, values: usize) {
        if !self.references.is_empty() {
            self.budget = self.budget.saturating_sub(values);
        }
    }

    fn keywords(&mut self, schema: &'r Node, is_branch: bool) -> Map {
        let mut map = Map::default();
        // An object costs far more than another value.
        self.spend(8 + schema.entries().len());
        for entry in schema.entries() {
            if let Some((key, value)) = self.keyword(entry, schema, is_branch) {
                let value = Node::new(value, entry.value.span);
                map.insert_entry(Entry {
                    key: key.into(),
                    key_span: entry.key_span,
                    value,
                });
            }
        }
        self.add_types(schema, &mut map);
        for (exclusive, bound) in [
            ("exclusiveMinimum", "minimum"),
            ("exclusiveMaximum", "maximum"),
        ] {
            if let Some(number) = schema.get(exclusive).filter(|it| it.as_number().is_some()) {
                self.losses += usize::from(schema.get(bound).is_some());
                map.insert(bound, number.clone());
                map.insert(exclusive, yes());
            }
        }
        // Pruning rejects an unknown field, with a better message, unless it is told not to.
        let is_described = ["items", "additionalProperties"]
            .iter()
            .any(|key| map.get(key).is_some());
        let is_scalar = matches!(
            map.get("type").map(Node::text),
            Some("string" | "integer" | "number" | "boolean")
        );
        if !is_closed(schema) && !is_described && !is_scalar {
            map.insert(PRESERVE, yes());
        }
        map
    }

    fn keyword(
        &mut self,
        entry: &'r Entry,
        schema: &'r Node,
        is_branch: bool,
    ) -> Option<(&'r str, Value)> {
        let (key, value, losses) = (&*entry.key, &entry.value, self.losses);
        let has = |other| schema.get(other).is_some();
        let converted = match (key, &value.value) {
            ("properties", Value::Map(fields)) => {
                let mut map = Map::default();
                // A converter takes the fields for a schema if one is named `properties`, and closes them.
                let is_real =
                    |it: &&Entry| it.key != "additionalProperties" || it.value.as_bool().is_none();
                for Entry {
                    key,
                    key_span,
                    value,
                } in fields.entries().iter().filter(is_real)
                {
                    self.spend(4 + key.len() / 64);
                    let value = self.convert(value, is_branch);
                    map.insert_entry(Entry {
                        key: key.clone(),
                        key_span: *key_span,
                        value,
                    });
                }
                Value::Map(map)
            }
            ("additionalProperties", Value::Bool(false)) if is_branch && is_closed(schema) => {
                Value::Bool(false)
            }
            ("additionalProperties", Value::Map(_)) if !has("patternProperties") => {
                self.convert(value, is_branch).value
            }
            ("items", Value::Map(_)) if !has("prefixItems") => self.convert(value, is_branch).value,
            ("allOf" | "anyOf" | "oneOf", Value::List(branches)) => {
                self.spend(4 * branches.len());
                let branches =
                    Value::List(branches.iter().map(|it| self.convert(it, true)).collect());
                // A branch that accepts more than was written may be a second match.
                if key == "oneOf" && self.losses > losses {
                    return (!has("anyOf")).then_some(("anyOf", branches));
                }
                branches
            }
            ("not", _) => {
                Some(self.convert(value, true).value).filter(|_| self.losses == losses)?
            }
            ("const", _) => {
                self.spend(value.weight());
                return Some(("enum", Value::List(vec![value.clone()])));
            }
            ("uniqueItems", Value::Bool(false)) => return None,
            ("exclusiveMinimum" | "exclusiveMaximum", Value::Bool(_)) => value.value.clone(),
            _ if key.starts_with("x-kubernetes-") || KEPT.split(' ').any(|kept| kept == key) => {
                self.spend(value.weight());
                value.value.clone()
            }
            _ => {
                if key == "items" && value.as_bool() != Some(true)
                    || UNCHECKED.split(' ').any(|it| it == key)
                {
                    self.lose(key);
                }
                return None;
            }
        };
        Some((key, converted))
    }

    fn add_types(&mut self, schema: &Node, map: &mut Map) {
        let written = schema.get("type");
        let all = written.map_or(&[][..], |it| {
            it.as_list().unwrap_or(std::slice::from_ref(it))
        });
        self.spend(all.len());
        let types: Vec<_> = all.iter().filter(|name| name.text() != "null").collect();
        // That is what a converter makes of `format: int-or-string`.
        let alternatives = schema
            .items_of("oneOf")
            .iter()
            .map(|it| (it.entries().len(), it.text_of("type")));
        let is_int_or_string = schema.flag_of("x-kubernetes-int-or-string")
            || schema.text_of("format") == "int-or-string"
            || alternatives.eq([(1, "string"), (1, "integer")]);
        if types.len() < all.len() || types.is_empty() && !is_int_or_string {
            map.insert("nullable", yes());
        }
        match types[..] {
            _ if is_int_or_string => map.insert("x-kubernetes-int-or-string", yes()),
            [] if all.is_empty() => {}
            [] => map.insert("enum", Value::List(vec![Value::Null.into()]).into()),
            [only] => map.insert("type", only.clone()),
            _ if map.get("anyOf").is_some() || types.len() > 6 => self.lose("type"),
            _ => {
                let branches = types
                    .iter()
                    .map(|&name| object([("type", name.clone())]))
                    .collect();
                map.insert(
                    "anyOf",
                    Node::new(Value::List(branches), written.and_then(|it| it.span)),
                );
            }
        }
    }
}
