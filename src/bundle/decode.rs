//! A CSV on its way to a cluster: OLM decodes it into Go types, encodes it again, and the server checks that.

use std::sync::LazyLock;

use super::fields::{descend, field};
use crdvet_base::kube::KubeVersion;
use crdvet_kube::admit::{self, Purpose, Violation};
use crdvet_kube::schema::Schema;
use crdvet_kube::schema::meta::{DecodeError, DecodeErrorKind, MetaSchema};
use crdvet_yaml::{Map, Node, Step, Value, parse};

static DECODER: MetaSchema = MetaSchema::new(include_str!("decoder.schema.json"));

/// A copy of an entry of the CSV's list at that path, with each key in its right case.
pub fn respelled(entry: &Node, path: &str) -> Node {
    let list = Value::List(vec![entry.clone()]).into();
    let mut csv = path.rsplit('.').fold(list, |inner, key| {
        Value::Map([(key, inner)].into_iter().collect()).into()
    });
    DECODER.respell(&mut csv);
    let list = path
        .split('.')
        .try_fold(&mut csv, |node, key| node.as_map_mut()?.get_mut(key));
    match list.map(|list| &mut list.value) {
        Some(Value::List(entries)) => entries.pop().unwrap_or(Value::Null.into()),
        _ => Value::Null.into(),
    }
}

/// What OLM's decoder rejects or drops. A key in the wrong case is among them, though OLM accepts it.
pub fn errors(csv: &Node) -> Vec<DecodeError<'_>> {
    let mut faults = DECODER.check(csv);
    // The meta-schema does not look under such a key, so a copy with the right keys is checked, level by level.
    let (mut miscased, mut copy) = (Vec::new(), None);
    while faults.iter().any(|fault| meant_key(fault).is_some()) {
        let copy = copy.get_or_insert_with(|| csv.clone());
        for fault in faults {
            if meant_key(&fault)
                .and_then(|key| rename(copy, fault.pointer.steps(), key))
                .is_some()
            {
                miscased.push(fault);
            }
        }
        faults = DECODER
            .check(copy)
            .into_iter()
            .filter_map(|fault| in_original(fault, csv))
            .collect();
    }
    miscased.extend(faults);
    miscased
}

/// The field that an unknown key names in another letter case.
pub fn meant_key(fault: &DecodeError<'_>) -> Option<&'static str> {
    let DecodeErrorKind::UnknownKey {
        key, suggestion, ..
    } = fault.kind
    else {
        return None;
    };
    suggestion.filter(|meant| meant.eq_ignore_ascii_case(key))
}

/// Gives the last key of the path another name.
pub(super) fn rename(node: &mut Node, steps: &[Step], new: &str) -> Option<()> {
    match (&mut node.value, steps) {
        (Value::Map(map), [Step::Key(old)]) => {
            let value = std::mem::replace(map.get_mut(old)?, Value::Null.into());
            map.retain(|key, _| key != old);
            map.insert(new, value);
            Some(())
        }
        (Value::Map(map), [Step::Key(key), rest @ ..]) => rename(map.get_mut(key)?, rest, new),
        (Value::List(items), [Step::Index(index), rest @ ..]) => {
            rename(items.get_mut(*index)?, rest, new)
        }
        _ => None,
    }
}

fn in_original<'a>(fault: DecodeError<'_>, csv: &'a Node) -> Option<DecodeError<'a>> {
    let steps = fault.pointer.steps();
    let (node, []) = descend(csv, steps) else {
        return None;
    };
    let kind = match fault.kind {
        DecodeErrorKind::UnknownKey {
            key, suggestion, ..
        } => {
            let parent = descend(csv, steps.split_last()?.1).0;
            let key = &parent.entries().get(parent.as_map()?.position(key)?)?.key;
            DecodeErrorKind::UnknownKey {
                key,
                parent,
                suggestion,
            }
        }
        DecodeErrorKind::BadValue(expected) => DecodeErrorKind::BadValue(expected),
        DecodeErrorKind::MissingKey { key } => DecodeErrorKind::MissingKey { key },
        DecodeErrorKind::TooLarge => DecodeErrorKind::TooLarge,
    };
    Some(DecodeError {
        node,
        pointer: fault.pointer,
        kind,
    })
}

/// What the server rejects in the CSV as OLM sends it. Paths have each key in its right case.
pub fn violations(csv: &Node) -> Vec<Violation> {
    static TREE: LazyLock<Option<Node>> = LazyLock::new(|| {
        parse(include_str!("server.schema.json"))
            .documents
            .pop()
            .map(|document| document.root)
    });
    static SERVER: LazyLock<Option<Schema<'static>>> =
        LazyLock::new(|| TREE.as_ref().map(Schema::read));
    let Some(schema) = &*SERVER else {
        return Vec::new();
    };
    let mut sent = as_sent(csv, schema);
    admit::apply_defaults(&mut sent, schema);
    let mut violations = admit::validate(&sent, schema, Purpose::Resource, KubeVersion::DEFAULT);
    violations.extend(admit::check_lists(&sent, schema));
    violations
}

/// A copy of the parts that the schema speaks of. Go leaves out a zero, which a default then replaces.
fn as_sent(node: &Node, schema: &Schema<'_>) -> Node {
    let is_zero = |value: &Node| value.as_str() == Some("") || value.as_i64() == Some(0);
    match (&node.value, &schema.items) {
        (Value::Map(_), _) => {
            let fields = schema.properties.iter().filter_map(|(key, property)| {
                let value = field(node, key)
                    .filter(|value| property.default.is_none() || !is_zero(value))?;
                Some((*key, as_sent(value, property)))
            });
            Value::Map(fields.collect::<Map>()).into()
        }
        (Value::List(items), Some(item)) => {
            Value::List(items.iter().map(|it| as_sent(it, item)).collect()).into()
        }
        _ => node.clone(),
    }
}
