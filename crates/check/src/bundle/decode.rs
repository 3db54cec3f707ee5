//! A CSV on its way to a cluster. OLM decodes it into Go types and encodes it again, and the API
//! server validates the result against the CSV's CRD.

use std::sync::LazyLock;

use super::fields::field;
use crdvet_base::kube::KubeVersion;
use crdvet_kube::admit::{self, Purpose, Violation};
use crdvet_kube::builtin;
use crdvet_kube::schema::Schema;
use crdvet_kube::schema::meta::{DecodeError, DecodeErrorKind};
use crdvet_yaml::{Map, Node, Step, Value, parse};

static SERVER_SCHEMA_TREE: LazyLock<Option<Node>> = LazyLock::new(|| {
    let document = parse(include_str!("server.schema.json")).documents.pop()?;
    Some(document.root)
});

/// The part of the CSV's CRD that decoding does not already ensure, as `tools/csv_schema.py` writes
/// it. A `default` in it also stands for the zero value that Go writes for a missing field.
static SERVER_SCHEMA: LazyLock<Option<Schema<'static>>> =
    LazyLock::new(|| SERVER_SCHEMA_TREE.as_ref().map(Schema::read));

/// Copies an entry of the CSV's list at the dotted `path`, with each key in its right letter case.
pub fn respelled(entry: &Node, path: &str) -> Node {
    let mut copy = entry.clone();
    builtin::csv::respell_item(&mut copy, path);
    copy
}

/// Returns what OLM's decoder rejects or drops. A key in the wrong letter case is listed too,
/// although OLM accepts it; [`meant_key`] tells it from an unknown key.
pub fn errors(csv: &Node) -> Vec<DecodeError<'_>> {
    builtin::csv::errors(csv)
}

/// If the error is a key in the wrong letter case, returns the field that OLM reads it as.
pub fn meant_key(error: &DecodeError<'_>) -> Option<&'static str> {
    let DecodeErrorKind::UnknownKey {
        key, suggestion, ..
    } = error.kind
    else {
        return None;
    };
    suggestion.filter(|meant| meant.eq_ignore_ascii_case(key))
}

/// Renames the key that `steps` end in to `new_key`. Returns `None` if there is no such key.
pub(super) fn rename(node: &mut Node, steps: &[Step], new_key: &str) -> Option<()> {
    match (&mut node.value, steps) {
        (Value::Map(map), [Step::Key(old_key)]) => {
            let value = std::mem::replace(map.get_mut(old_key)?, Value::Null.into());
            map.retain(|key, _| key != old_key);
            map.insert(new_key, value);
            Some(())
        }
        (Value::Map(map), [Step::Key(key), rest @ ..]) => rename(map.get_mut(key)?, rest, new_key),
        (Value::List(items), [Step::Index(index), rest @ ..]) => {
            rename(items.get_mut(*index)?, rest, new_key)
        }
        _ => None,
    }
}

/// Returns what the server rejects in the CSV as OLM sends it. Each key in their paths is in its
/// right letter case.
pub fn violations(csv: &Node) -> Vec<Violation> {
    let Some(schema) = &*SERVER_SCHEMA else {
        return Vec::new();
    };
    let mut sent = as_olm_sends(csv, schema);
    admit::apply_defaults(&mut sent, schema);
    let mut violations = admit::validate(&sent, schema, Purpose::Resource, KubeVersion::DEFAULT);
    violations.extend(admit::check_lists(&sent, schema));
    violations
}

/// Copies the parts of the node that the schema describes, as OLM encodes them.
fn as_olm_sends(node: &Node, schema: &Schema<'_>) -> Node {
    match (&node.value, &schema.items) {
        (Value::Map(_), _) => {
            let mut sent = Map::default();
            for (key, property) in schema.properties.iter() {
                let Some(value) = field(node, key) else {
                    continue;
                };
                // Go leaves out a zero value, and the server then puts the default in its place.
                let is_zero = value.as_str() == Some("") || value.as_i64() == Some(0);
                if is_zero && property.default.is_some() {
                    continue;
                }
                sent.insert(key, as_olm_sends(value, property));
            }
            Value::Map(sent).into()
        }
        (Value::List(items), Some(item_schema)) => {
            let sent = items.iter().map(|item| as_olm_sends(item, item_schema));
            Value::List(sent.collect()).into()
        }
        _ => node.clone(),
    }
}
