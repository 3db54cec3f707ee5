//! Values near a given one. CEL rules and combinators cannot be solved, so these are tried against them.

use std::collections::{HashSet, VecDeque};

use super::values::{Builder, Fit, list, number, with_field};
use crate::rules::diff::shape::{kinds, lengths};
use crdvet_base::names::dns_subdomain;
use crdvet_cel::{Form, Key, Term};
use crdvet_kube::schema::{Schema, Type, is_meta_field};
use crdvet_yaml::{Node, Value};

const EXPLORED_DEPTH: usize = 6;
const TRIED_EDITS: usize = 120;
const TRIED_LITERALS: usize = 8;
/// Text in the forms that CEL's libraries parse, and in some that nothing does.
const TEXTS: [&str; 10] = [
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

/// The names and constants that a rule or a combinator mentions: what is worth varying, and to what.
#[derive(Default)]
pub struct Hints {
    words: HashSet<String>,
    constants: Vec<Node>,
}

impl Hints {
    pub fn of_terms<'t>(rules: impl IntoIterator<Item = &'t Term>) -> Self {
        let mut hints = Self::default();
        for term in rules.into_iter().flat_map(Term::walk) {
            match &term.form {
                Form::Select { name, .. } => _ = hints.words.insert(name.to_string()),
                Form::Literal(Key::String(text)) => {
                    hints.words.insert(text.to_string());
                    hints.constants.push(Node::from(&**text));
                }
                Form::Literal(Key::Int(whole)) => hints.constants.push((*whole).into()),
                Form::Literal(Key::Uint(whole)) => hints.constants.extend(number(*whole as f64)),
                Form::Literal(Key::Double(bits)) => {
                    hints.constants.extend(number(f64::from_bits(*bits)))
                }
                _ => {}
            }
        }
        hints
    }

    pub fn of_branches(schema: &Schema<'_>) -> Self {
        let mut hints = Self::default();
        for (_, branch) in schema.branches() {
            branch.walk(&mut |site| {
                let part = site.schema;
                hints.words.extend(
                    part.property_names()
                        .chain(part.required.iter().map(Node::text))
                        .map(Into::into),
                );
                let sizes = [
                    part.min_length,
                    part.max_length,
                    part.min_items,
                    part.max_items,
                    part.min_properties,
                    part.max_properties,
                ];
                let bounds = [part.minimum, part.maximum]
                    .into_iter()
                    .flatten()
                    .map(|bound| Value::Number(bound).into());
                hints.constants.extend(
                    part.enum_values
                        .iter()
                        .cloned()
                        .chain(bounds)
                        .chain(sizes.into_iter().flatten().map(Node::from)),
                );
            });
        }
        hints
    }

    fn mentions(&self, name: &str) -> bool {
        self.words.contains(name)
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        self.constants
            .iter()
            .filter_map(Node::as_str)
            .take(TRIED_LITERALS)
    }

    /// Each number, and those on either side of it.
    fn numbers(&self) -> impl Iterator<Item = f64> {
        let written = self
            .constants
            .iter()
            .filter_map(Node::as_number)
            .take(TRIED_LITERALS);
        written.flat_map(|written| [1.0, 0.0, -1.0].map(|offset| written.as_f64() + offset))
    }

    fn sizes(&self) -> impl Iterator<Item = usize> {
        self.numbers()
            .filter(|size| (2.0..=4096.0).contains(size))
            .map(|size| size as usize)
    }
}

pub struct Editor<'e> {
    pub builder: &'e Builder,
    pub hints: Hints,
    /// Whether the values are whole resources, whose name a rule may read without a schema for it.
    pub is_root: bool,
}

impl Editor<'_> {
    /// The value, then those one edit away from it, then two, and so on.
    pub fn around(self, value: Node, fit: Fit<'_, '_>) -> impl Iterator<Item = Node> {
        let full = self.filled(&value, fit, 0);
        let mut ready = VecDeque::from([value, full]);
        let (mut seen, mut unexplored) = (HashSet::new(), VecDeque::new());
        std::iter::from_fn(move || {
            loop {
                match ready.pop_front() {
                    Some(next) if seen.insert(next.clone()) => {
                        return Some(unexplored.push_back_mut(next).clone());
                    }
                    Some(_) => {}
                    None => {
                        self.builder.refuel();
                        ready.extend(self.edits(&unexplored.pop_front()?, fit, 0));
                    }
                }
            }
        })
    }

    fn mentioned<'a>(&self, schema: &Schema<'a>) -> impl Iterator<Item = &'a str> {
        schema
            .property_names()
            .filter(|name| self.hints.mentions(name))
    }

    /// The value with every mentioned field present, and an item in every list.
    fn filled(&self, value: &Node, fit: Fit<'_, '_>, depth: usize) -> Node {
        let fill = |given: Option<&Node>, fit: Fit<'_, '_>| {
            Some(self.filled(
                &given.cloned().or_else(|| self.builder.sample(Some(fit)))?,
                fit,
                depth + 1,
            ))
        };
        match &value.value {
            _ if depth > EXPLORED_DEPTH => value.clone(),
            Value::Map(map) => {
                let mut map = map.clone();
                let key = fit
                    .free_keys()
                    .next()
                    .filter(|_| fit.old.values().is_some());
                for name in self.mentioned(fit.old).chain(key.as_deref()) {
                    if let Some(field) =
                        fit.field(name).and_then(|field| fill(map.get(name), field))
                    {
                        map.insert(name, field);
                    }
                }
                Value::Map(map).into()
            }
            Value::List(items) => {
                let first = fit.items().and_then(|item| fill(items.first(), item));
                list(
                    first
                        .into_iter()
                        .chain(items.iter().skip(1).cloned())
                        .collect(),
                )
            }
            _ => value.clone(),
        }
    }

    fn edits(&self, value: &Node, fit: Fit<'_, '_>, depth: usize) -> Vec<Node> {
        let mut edits = match &value.value {
            _ if depth > EXPLORED_DEPTH => Vec::new(),
            Value::Map(_) => self.edit_object(value, fit, depth + 1),
            Value::List(items) => self.edit_list(items, fit, depth + 1),
            _ => self.other_scalars(fit),
        };
        edits.truncate(TRIED_EDITS);
        edits
    }

    fn edit_object(&self, object: &Node, fit: Fit<'_, '_>, depth: usize) -> Vec<Node> {
        let mut names: Vec<String> = self.mentioned(fit.old).map(Into::into).collect();
        let is_map = fit.old.values().is_some();
        let is_resource = self.is_root && depth == 1;
        names.retain(|name| !is_resource || !is_meta_field(name));
        if is_map {
            names.extend(
                fit.free_keys()
                    .take(2)
                    .chain(self.hints.texts().chain(["A b"]).map(Into::into)),
            );
        }
        let choices = |name: &String| -> Vec<Node> {
            let Some(field) = fit.field(name) else {
                return Vec::new();
            };
            let Some(present) = object
                .get(name)
                .cloned()
                .or_else(|| self.builder.sample(Some(field)))
            else {
                return Vec::new();
            };
            let edited = self.edits(&present, field, depth).into_iter().map(Some);
            let toggled = object.get(name).is_none().then_some(present);
            [toggled]
                .into_iter()
                .chain(edited)
                .map(|value| with_field(object, name, value))
                .collect()
        };
        let grown = self
            .hints
            .sizes()
            .filter(|_| is_map)
            .filter_map(|size| self.builder.object(fit, None, size));
        interleave(
            names
                .iter()
                .take(TRIED_EDITS)
                .map(choices)
                .chain([
                    grown.collect(),
                    if is_resource {
                        self.renamed(object)
                    } else {
                        Vec::new()
                    },
                ])
                .collect(),
        )
    }

    fn renamed(&self, resource: &Node) -> Vec<Node> {
        let sized = self.hints.sizes().map(|size| "a".repeat(size));
        let written = self
            .hints
            .texts()
            .flat_map(|text| [text.to_owned(), format!("{text}a"), format!("a{text}")]);
        let names = written
            .chain(sized)
            .chain(["example", "1", "a.b"].map(Into::into));
        let named = |name: String| {
            let metadata = [("name", Node::from(name.as_str()))].into_iter().collect();
            with_field(resource, "metadata", Some(Value::Map(metadata).into()))
        };
        names
            .filter(|name| self.hints.mentions("metadata") && dns_subdomain(name).is_ok())
            .map(named)
            .collect()
    }

    fn edit_list(&self, items: &[Node], fit: Fit<'_, '_>, depth: usize) -> Vec<Node> {
        let sizes = [1, 2].into_iter().chain(self.hints.sizes());
        let mut resized: Vec<_> = sizes
            .filter_map(|size| self.builder.list(fit, items.first().cloned(), size))
            .collect();
        let (Some((last, others)), Some(item)) = (items.split_last(), fit.items()) else {
            return resized;
        };
        resized.extend([
            list(others.to_vec()),
            list([items, std::slice::from_ref(last)].concat()),
        ]);
        let replace = |edited| list(others.iter().cloned().chain([edited]).collect());
        interleave(vec![
            resized,
            self.edits(last, item, depth)
                .into_iter()
                .map(replace)
                .collect(),
        ])
    }

    fn other_scalars(&self, fit: Fit<'_, '_>) -> Vec<Node> {
        let (schema, hints) = (fit.old, &self.hints);
        let mut ideas: Vec<Node> = hints.texts().map(Node::from).collect();
        for kind in kinds(schema) {
            ideas.extend(self.builder.scalars(
                fit,
                kind,
                if schema.enum_values.is_empty() { 2 } else { 16 },
            ));
            if kind == Type::Integer {
                ideas.extend(
                    hints
                        .numbers()
                        .chain([0.0, -1.0, 100_000.0])
                        .filter_map(number),
                );
            } else if kind == Type::String {
                let most = *lengths(schema).end();
                let sized = hints
                    .sizes()
                    .filter_map(|size| self.builder.text(schema, None, size..=most).text());
                let extended = hints
                    .texts()
                    .flat_map(|text| [format!("{text}a"), format!("a{text}")]);
                ideas.extend(
                    sized
                        .chain(extended)
                        .map(|text| text.as_str().into())
                        .chain(TEXTS.map(Node::from)),
                );
            }
        }
        ideas.retain(|idea| self.builder.accepts(schema, idea));
        ideas
    }
}

/// The first of each list, then the second of each, so that no field's edits crowd out another's.
fn interleave(lists: Vec<Vec<Node>>) -> Vec<Node> {
    let mut ranked: Vec<_> = lists
        .into_iter()
        .flat_map(|list| list.into_iter().enumerate())
        .collect();
    ranked.sort_by_key(|&(rank, _)| rank);
    ranked.into_iter().map(|(_, node)| node).collect()
}
