//! The values files of a build, and the look-up of a value in them.

use std::path::PathBuf;

use super::chart::VALUES_FILE;
use crate::builds::Sources;
use crate::builds::snippet::Snippet;
use crdvet_yaml::{Map, Node, Pointer, Step, Value};

/// One values file, as one chart sees it.
pub struct ValuesLayer {
    pub root: Snippet,
    /// The keys under which the file has that chart's values.
    prefix: Vec<String>,
}

/// Returns the layers for the last of some nested charts, starting with the one that wins.
/// `values_keys` has the key of each subchart in its parent's values.
pub fn values_layers(
    sources: &Sources,
    overrides: &[PathBuf],
    charts: &[PathBuf],
    values_keys: &[String],
) -> Vec<ValuesLayer> {
    let mut paths = Vec::new();
    for path in overrides.iter().rev() {
        paths.push((path.clone(), 0));
    }
    for (depth, chart) in charts.iter().enumerate() {
        paths.push((chart.join(VALUES_FILE), depth));
    }
    let mut layers = Vec::new();
    for (path, depth) in paths {
        let Some(file) = sources.files.parsed(&path) else {
            continue;
        };
        sources.mark_values_file(&file.name);
        for root in Snippet::documents(&file).into_iter().rev() {
            layers.push(ValuesLayer {
                root,
                prefix: values_keys.get(depth..).unwrap_or_default().to_vec(),
            });
        }
    }
    layers
}

impl ValuesLayer {
    /// Returns what the layer has at some keys below `.Values`. A key may be a position in a list.
    pub fn get(&self, keys: &[String]) -> Option<&Node> {
        let own = descend(self.root.node(), self.prefix.iter().chain(keys));
        // Every subchart sees the `global` of its parents.
        if keys.first().is_some_and(|key| key == "global") {
            return descend(self.root.node(), keys).or(own);
        }
        own
    }
}

fn descend<'n, 'k>(
    mut node: &'n Node,
    keys: impl IntoIterator<Item = &'k String>,
) -> Option<&'n Node> {
    for key in keys {
        node = match key.parse::<usize>() {
            Ok(index) if node.as_list().is_some() => node.items().get(index)?,
            _ => node.get(key)?,
        };
    }
    Some(node)
}

/// Returns the values that the layers give together. A null removes what a lower layer has.
pub fn merged(layers: &[ValuesLayer]) -> Node {
    let mut merged = Node::from(Value::Map(Map::default()));
    for layer in layers.iter().rev() {
        if let Some(values) = layer.get(&[]).filter(|values| values.as_map().is_some()) {
            merge_into(&mut merged, values);
        }
    }
    merged
}

fn merge_into(merged: &mut Node, upper: &Node) {
    let (Value::Map(fields), Some(upper_fields)) = (&mut merged.value, upper.as_map()) else {
        *merged = upper.clone();
        return;
    };
    // A null removes what a lower layer has set.
    fields.retain(|key, _| upper_fields.get(key).is_none_or(|value| !value.is_null()));
    for entry in upper.entries() {
        if entry.value.is_null() {
            continue;
        }
        if fields.get(&entry.key).is_none() {
            fields.insert(&entry.key, Value::Map(Map::default()).into());
        }
        if let Some(field) = fields.get_mut(&entry.key) {
            merge_into(field, &entry.value);
        }
    }
}

/// Whether a value is only a blank that the user of the chart is to fill in.
pub fn is_blank(value: &Node) -> bool {
    let is_empty_collection = (value.as_map().is_some() || value.as_list().is_some())
        && value.children().next().is_none();
    value.is_null() || value.as_str() == Some("") || is_empty_collection
}

/// Writes keys as in `image.pullPolicy`, for a message.
pub fn describe_keys(keys: &[String]) -> String {
    let steps = keys.iter().map(|key| match key.parse() {
        Ok(index) => Step::Index(index),
        Err(_) => Step::from(key.as_str()),
    });
    Pointer::from_iter(steps).to_string()
}
