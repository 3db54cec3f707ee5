//! Checks a chart's values against its `values.schema.json`.
//!
//! Only what is wrong with a value that is written counts. Helm adds the values of subcharts, and a
//! user adds the rest, so nothing can be said of one that is absent or empty.

use std::path::Path;

use jsonschema::ValidationError;
use jsonschema::error::{TypeKind, ValidationErrorKind};

use super::CHART_VALUES;
use crate::builds::helm::SCHEMA_FILE;
use crate::builds::helm::values::{ValuesLayer, describe_keys, is_blank, merged};
use crate::builds::kustomize::split_json_pointer;
use crate::builds::{BuildFault, Snippet, SourceFiles};
use crate::finding::At;
use crate::rules::document::INPUT_LIMIT;
use crdvet_base::capped::SHOWN;
use crdvet_base::limits::SCHEMA_BYTES;
use crdvet_base::wording::{closest, code, one_of, series, suggest_or};
use crdvet_kube::schema::ValuesSchema;
use crdvet_yaml::Node;

/// Returns nothing if the chart has no schema, or one that cannot be used without a download.
pub fn schema_faults(files: &SourceFiles, chart: &Path, layers: &[ValuesLayer]) -> Vec<BuildFault> {
    let mut faults = Vec::new();
    let Some(file) = files.parsed(&chart.join(SCHEMA_FILE)) else {
        return faults;
    };
    let Some(schema) = Snippet::documents(&file)
        .pop()
        .filter(|_| file.text.len() <= SCHEMA_BYTES)
    else {
        return faults;
    };
    let Some(validator) = ValuesSchema::compile(schema.node()) else {
        return faults;
    };
    let values = merged(layers);
    let Some(errors) = validator.first_errors(&values) else {
        let message = "the `$ref`s of this schema take more than the limit of steps";
        let mut fault = BuildFault::new(schema.spot_at(schema.node().into()), message.to_owned());
        fault.rule = &INPUT_LIMIT;
        return vec![fault.help("refer to each definition fewer times")];
    };
    for error in errors {
        let keys = split_json_pointer(error.instance_path().as_str());
        let keyword = keyword_of(&schema, &error);
        if let ValidationErrorKind::AdditionalProperties { unexpected } = error.kind() {
            for key in unexpected.iter().take(SHOWN) {
                faults.extend(unknown_key(layers, &keys, key, &schema, &error));
            }
        } else if let Some(mut fault) = wrong_value(layers, &keys, error.kind()) {
            fault.related =
                keyword.map(|keyword| (schema.spot_at(keyword.into()), "in the schema"));
            faults.push(fault);
        }
    }
    for fault in &mut faults {
        fault.rule = &CHART_VALUES;
    }
    faults
}

fn node_at<'n>(mut node: &'n Node, keys: &[String]) -> Option<&'n Node> {
    for key in keys {
        let item = key
            .parse()
            .ok()
            .and_then(|index: usize| node.items().get(index));
        node = item.or(node.get(key))?;
    }
    Some(node)
}

fn keyword_of<'s>(schema: &'s Snippet, error: &ValidationError<'_>) -> Option<&'s Node> {
    node_at(
        schema.node(),
        &split_json_pointer(error.schema_path().as_str()),
    )
}

/// Returns the layer that wins at the keys, and its value.
fn written_at<'l>(
    layers: &'l [ValuesLayer],
    keys: &[String],
) -> Option<(&'l ValuesLayer, &'l Node)> {
    layers
        .iter()
        .find_map(|layer| Some((layer, layer.get(keys)?)))
}

fn unknown_key(
    layers: &[ValuesLayer],
    parent: &[String],
    key: &str,
    schema: &Snippet,
    error: &ValidationError<'_>,
) -> Option<BuildFault> {
    let keys = [parent, &[key.to_owned()]].concat();
    let (layer, value) = written_at(layers, &keys)?;
    let mut schema_keys = split_json_pointer(error.schema_path().as_str());
    schema_keys.pop();
    let known =
        node_at(schema.node(), &schema_keys).map_or(&[][..], |map| map.entries_of("properties"));
    let meant = closest(key, known.iter().map(|entry| &*entry.key));
    let message = format!(
        "{} is not in the chart's schema",
        code(describe_keys(&keys))
    );
    let fault = BuildFault::new(layer.root.spot_at(At::key(value)), message);
    Some(fault.help(suggest_or(
        key,
        meant,
        format!("remove it, or add it to `{SCHEMA_FILE}`"),
    )))
}

/// No message quotes the value, which may be a password.
fn wrong_value(
    layers: &[ValuesLayer],
    keys: &[String],
    kind: &ValidationErrorKind,
) -> Option<BuildFault> {
    use ValidationErrorKind::*;
    let (layer, value) = written_at(layers, keys)?;
    if is_blank(value) || keys.is_empty() {
        return None;
    }
    let mut help = "write a value that the schema allows";
    let demand = match kind {
        Type { kind } => {
            let types = match kind {
                TypeKind::Single(only) => vec![only.to_string()],
                TypeKind::Multiple(all) => all.iter().map(|one| one.to_string()).collect(),
            };
            if types.iter().any(|one| one == "string") && value.children().next().is_none() {
                help = "put it in quotes";
            }
            format!("of type {}", series(types, "or"))
        }
        // What is wrong with a map or a list as a whole may be that something in it is absent.
        _ if value.children().next().is_some() => return None,
        Enum { options } => {
            let options = options.as_array()?.iter();
            one_of(options.map(|option| option.as_str().map_or(option.to_string(), str::to_owned)))
        }
        Constant { expected_value } => code(expected_value),
        Minimum { limit } => format!("at least {limit}"),
        Maximum { limit } => format!("at most {limit}"),
        ExclusiveMinimum { limit } => format!("above {limit}"),
        ExclusiveMaximum { limit } => format!("below {limit}"),
        MinLength { limit } => format!("at least {limit} characters long"),
        MaxLength { limit } => format!("at most {limit} characters long"),
        Pattern { pattern } => format!("text that matches {}", code(pattern)),
        // Helm has the last word on the rest.
        _ => return None,
    };
    let message = format!(
        "the chart's schema wants {} to be {demand}",
        code(describe_keys(keys))
    );
    Some(BuildFault::new(layer.root.spot_at(value.into()), message).help(help))
}
