//! Lists the values near a given one. CEL rules and combinators cannot be solved, so these are
//! tried against them.

use std::collections::{HashSet, VecDeque};

use super::builder::{SampleBuilder, SampleTarget};
use super::hints::Hints;
use super::nodes::{list_node, number_node, with_field, without_field};
use super::shape::{possible_lengths, value_types};
use crate::schema::{Schema, Type, is_meta_field};
use crdvet_base::names::dns_subdomain;
use crdvet_yaml::{Map, Node, Value};

/// How far below the given value an edit may be.
const MAX_DEPTH: usize = 6;
/// How many edits are kept for one value.
const MAX_EDITS: usize = 120;
/// Text in the forms that CEL's libraries parse, and in some that nothing does.
const COMMON_TEXTS: [&str; 10] = [
    "",
    "A b",
    "1",
    "0s",
    "1h",
    "9999h",
    "-1s",
    "https://example.com/a",
    "192.0.2.1",
    "192.0.2.0/24",
];
const COMMON_NUMBERS: [f64; 3] = [0.0, -1.0, 100_000.0];
const COMMON_NAMES: [&str; 3] = ["example", "1", "a.b"];

/// Edits a value in the places that the hints mention.
pub struct Editor<'e> {
    pub builder: &'e SampleBuilder,
    pub hints: Hints,
    /// Whether the values are whole resources, whose name a rule may read without a schema for it.
    pub is_root: bool,
}

/// A breadth-first walk over the edits of a value. It is lazy, since there may be no end to them.
struct Neighbours<'e, 's, 'a> {
    editor: Editor<'e>,
    target: SampleTarget<'s, 'a>,
    /// The values to return next.
    ready: VecDeque<Node>,
    /// The values that were returned, and are yet to be edited.
    unedited: VecDeque<Node>,
    seen: HashSet<Node>,
}

impl Iterator for Neighbours<'_, '_, '_> {
    type Item = Node;

    fn next(&mut self) -> Option<Node> {
        loop {
            while let Some(value) = self.ready.pop_front() {
                if self.seen.insert(value.clone()) {
                    self.unedited.push_back(value.clone());
                    return Some(value);
                }
            }
            self.editor.builder.reset_budget();
            let value = self.unedited.pop_front()?;
            self.ready.extend(self.editor.edits(&value, self.target, 0));
        }
    }
}

impl Editor<'_> {
    /// Returns the value, a copy that has every mentioned field, then what is one edit away from
    /// those, then two, and so on.
    pub fn neighbours(
        self,
        value: Node,
        target: SampleTarget<'_, '_>,
    ) -> impl Iterator<Item = Node> {
        let filled = self.filled(&value, target, 0);
        Neighbours {
            editor: self,
            target,
            ready: VecDeque::from([value, filled]),
            unedited: VecDeque::new(),
            seen: HashSet::new(),
        }
    }

    fn mentioned_fields<'a>(&self, schema: &Schema<'a>) -> impl Iterator<Item = &'a str> {
        schema
            .property_names()
            .filter(|name| self.hints.mentions(name))
    }

    fn existing_or_sample(
        &self,
        existing: Option<&Node>,
        target: SampleTarget<'_, '_>,
    ) -> Option<Node> {
        match existing {
            Some(value) => Some(value.clone()),
            None => self.builder.sample(target),
        }
    }

    /// Returns a copy of the value with every mentioned field, a key in every map and an item in
    /// every list.
    fn filled(&self, value: &Node, target: SampleTarget<'_, '_>, depth: usize) -> Node {
        if depth > MAX_DEPTH {
            return value.clone();
        }
        match &value.value {
            Value::Map(map) => self.filled_object(map.clone(), target, depth),
            Value::List(items) => self.filled_list(items, target, depth),
            _ => value.clone(),
        }
    }

    fn filled_object(&self, mut map: Map, target: SampleTarget<'_, '_>, depth: usize) -> Node {
        let mut map_key = None;
        if target.schema.values().is_some() {
            map_key = target.unused_keys().next();
        }
        let names = self.mentioned_fields(target.schema);
        for name in names.chain(map_key.as_deref()) {
            if let Some(field) = target.field(name)
                && let Some(value) = self.existing_or_sample(map.get(name), field)
            {
                map.insert(name, self.filled(&value, field, depth + 1));
            }
        }
        Value::Map(map).into()
    }

    fn filled_list(&self, items: &[Node], target: SampleTarget<'_, '_>, depth: usize) -> Node {
        let mut filled = Vec::new();
        if let Some(item_target) = target.items()
            && let Some(first) = self.existing_or_sample(items.first(), item_target)
        {
            filled.push(self.filled(&first, item_target, depth + 1));
        }
        filled.extend(items.iter().skip(1).cloned());
        list_node(filled)
    }

    /// Returns the values that are one edit away.
    fn edits(&self, value: &Node, target: SampleTarget<'_, '_>, depth: usize) -> Vec<Node> {
        if depth > MAX_DEPTH {
            return Vec::new();
        }
        let mut edits = match &value.value {
            Value::Map(_) => self.object_edits(value, target, depth),
            Value::List(items) => self.list_edits(items, target, depth),
            _ => self.other_scalars(target),
        };
        edits.truncate(MAX_EDITS);
        edits
    }

    fn object_edits(&self, object: &Node, target: SampleTarget<'_, '_>, depth: usize) -> Vec<Node> {
        let is_resource = self.is_root && depth == 0;
        let mut names: Vec<String> = self
            .mentioned_fields(target.schema)
            .map(str::to_owned)
            .collect();
        if is_resource {
            names.retain(|name| !is_meta_field(name));
        }

        let mut resized = Vec::new();
        let is_map = target.schema.values().is_some();
        if is_map {
            names.extend(target.unused_keys().take(2));
            names.extend(self.hints.texts().map(str::to_owned));
            // A rule that checks the form of the keys is likely to reject this one.
            names.push("A b".to_owned());
            for size in self.hints.sizes() {
                resized.extend(self.builder.object(target, size));
            }
        }

        let mut groups = Vec::new();
        for name in names.iter().take(MAX_EDITS) {
            groups.push(self.field_edits(object, name, target, depth));
        }
        groups.push(resized);
        if is_resource && self.hints.mentions("metadata") {
            groups.push(self.renamed(object));
        }
        interleave(groups)
    }

    /// Returns the object with that field removed or added, and then with each edit of the field's
    /// value.
    fn field_edits(
        &self,
        object: &Node,
        name: &str,
        target: SampleTarget<'_, '_>,
        depth: usize,
    ) -> Vec<Node> {
        let Some(field) = target.field(name) else {
            return Vec::new();
        };
        let Some(value) = self.existing_or_sample(object.get(name), field) else {
            return Vec::new();
        };
        let value_edits = self.edits(&value, field, depth + 1);
        let toggled = if object.get(name).is_some() {
            without_field(object, name)
        } else {
            with_field(object, name, value)
        };
        let mut edits = vec![toggled];
        for edited in value_edits {
            edits.push(with_field(object, name, edited));
        }
        edits
    }

    /// Returns the resource under other valid names.
    fn renamed(&self, resource: &Node) -> Vec<Node> {
        let mut names = Vec::new();
        for text in self.hints.texts() {
            names.extend([text.to_owned(), format!("{text}a"), format!("a{text}")]);
        }
        names.extend(self.hints.sizes().map(|size| "a".repeat(size)));
        names.extend(COMMON_NAMES.map(str::to_owned));

        let mut resources = Vec::new();
        for name in names {
            if dns_subdomain(&name).is_ok() {
                let metadata = Map::from_iter([("name", Node::from(name.as_str()))]);
                resources.push(with_field(
                    resource,
                    "metadata",
                    Value::Map(metadata).into(),
                ));
            }
        }
        resources
    }

    /// Returns the list at other sizes, and with each edit of its last item.
    fn list_edits(&self, items: &[Node], target: SampleTarget<'_, '_>, depth: usize) -> Vec<Node> {
        let mut resized = Vec::new();
        for size in [1, 2].into_iter().chain(self.hints.sizes()) {
            resized.extend(self.builder.list(target, items.first().cloned(), size));
        }
        let Some((last, others)) = items.split_last() else {
            return resized;
        };
        let Some(item_target) = target.items() else {
            return resized;
        };
        resized.push(list_node(others.to_vec()));
        resized.push(list_ending_in(items, last.clone()));

        let with_last_edited = self
            .edits(last, item_target, depth + 1)
            .into_iter()
            .map(|edited| list_ending_in(others, edited))
            .collect();
        interleave(vec![resized, with_last_edited])
    }

    /// Returns scalars that the schema accepts: those that the hints suggest, plain ones and common
    /// ones.
    fn other_scalars(&self, target: SampleTarget<'_, '_>) -> Vec<Node> {
        let schema = target.schema;
        let plain_count = if schema.enum_values.is_empty() { 2 } else { 16 };
        let mut candidates: Vec<Node> = self.hints.texts().map(Node::from).collect();
        for &value_type in value_types(schema).iter() {
            candidates.extend(self.builder.scalars(target, value_type, plain_count));
            if value_type == Type::Integer {
                let numbers = self.hints.numbers().chain(COMMON_NUMBERS);
                candidates.extend(numbers.filter_map(number_node));
            } else if value_type == Type::String {
                let texts = self.other_texts(schema);
                candidates.extend(texts.iter().map(|text| Node::from(text.as_str())));
            }
        }
        candidates.retain(|candidate| self.builder.accepts(schema, candidate));
        candidates
    }

    fn other_texts(&self, schema: &Schema<'_>) -> Vec<String> {
        let longest = *possible_lengths(schema).end();
        let mut texts = Vec::new();
        for size in self.hints.sizes() {
            texts.extend(self.builder.text(schema, None, size..=longest).into_text());
        }
        for text in self.hints.texts() {
            texts.extend([format!("{text}a"), format!("a{text}")]);
        }
        texts.extend(COMMON_TEXTS.map(str::to_owned));
        texts
    }
}

fn list_ending_in(others: &[Node], last: Node) -> Node {
    list_node(others.iter().cloned().chain([last]).collect())
}

/// Returns the first of each group, then the second of each, so that no field's edits crowd out
/// another's.
fn interleave(groups: Vec<Vec<Node>>) -> Vec<Node> {
    let mut ranked: Vec<(usize, Node)> = groups
        .into_iter()
        .flat_map(|group| group.into_iter().enumerate())
        .collect();
    ranked.sort_by_key(|&(rank, _)| rank);
    ranked.into_iter().map(|(_, node)| node).collect()
}
