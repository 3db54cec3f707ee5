//! The faults of a kustomization's own text: its syntax, its keys and the types of its values.

use super::Rejection;
use crate::builds::diagnosis::{BuildFault, Diagnosis, NotBuiltReason, between};
use crate::builds::kustomize::Kustomization;
use crate::builds::snippet::{Snippet, Spot};
use crate::finding::At;
use crdvet_base::wording::{closest, code, suggest_or};
use crdvet_yaml::Value;

/// The fields of Kustomize's type `Kustomization`.
const TOP_LEVEL_KEYS: &[&str] = &[
    "apiVersion",
    "bases",
    "buildMetadata",
    "commonAnnotations",
    "commonLabels",
    "components",
    "configMapGenerator",
    "configurations",
    "crds",
    "generatorOptions",
    "generators",
    "helmChartInflationGenerator",
    "helmCharts",
    "helmGlobals",
    "imageTags",
    "images",
    "kind",
    "labels",
    "metadata",
    "namePrefix",
    "nameSuffix",
    "namespace",
    "openapi",
    "patches",
    "patchesJson6902",
    "patchesStrategicMerge",
    "replacements",
    "replicas",
    "resources",
    "secretGenerator",
    "sortOptions",
    "transformers",
    "validators",
    "vars",
];

/// Some fields of the types below that, for suggestions.
const INNER_KEYS: &[&str] = &[
    "annotationSelector",
    "behavior",
    "count",
    "create",
    "delimiter",
    "digest",
    "disableNameSuffixHash",
    "envs",
    "fieldPath",
    "fieldPaths",
    "files",
    "group",
    "includeSelectors",
    "includeTemplates",
    "index",
    "kind",
    "labelSelector",
    "literals",
    "name",
    "namespace",
    "newName",
    "newTag",
    "options",
    "pairs",
    "patch",
    "path",
    "reject",
    "select",
    "source",
    "target",
    "targets",
    "type",
    "version",
];

/// The keys of these maps are the user's own.
const FREE_MAPS: [&str; 6] = [
    "annotations",
    "commonAnnotations",
    "commonLabels",
    "pairs",
    "valuesInline",
    "openapi",
];

pub fn diagnose(rejection: &Rejection<'_>) -> Option<Diagnosis> {
    // Kustomize names the folder of a base that it cannot read, and no folder if it is the root.
    let named = between(rejection.message, "target for path '", "'");
    let mut suspects: Vec<_> = rejection.tree.kustomizations.iter().collect();
    suspects.sort_by_key(|kustomization| {
        let folder = rejection.files.source.without_links(&kustomization.folder);
        named != folder.to_str()
    });
    let kustomization = suspects.first()?;

    if rejection.says("invalid Kustomization") && is_template(kustomization) {
        return Some(NotBuiltReason::Placeholder.with(&kustomization.file.name));
    }
    if rejection.says("multiple kustomization files") {
        let message = "the folder has more than one kustomization";
        let fault = BuildFault::new(Spot::whole(&kustomization.file), message);
        return Some(fault.help("keep one of them").into());
    }
    if let Some(fault) = BuildFault::syntax_error_in(&kustomization.file) {
        return Some(fault.into());
    }
    if rejection.says("is empty") && rejection.says("kustomization.yaml") {
        let fault = BuildFault::new(
            Spot::whole(&kustomization.file),
            "the kustomization is empty",
        );
        return Some(
            fault
                .help("write `resources: []`, or remove the file")
                .into(),
        );
    }
    let root = kustomization.root.as_ref()?;
    if let Some(key) = between(rejection.message, "unknown field \"", "\"") {
        return unknown_field(root, key);
    }
    if let Some(fault) = wrong_type(rejection, root) {
        return Some(fault.into());
    }
    for key in ["kind", "apiVersion"] {
        let wanted = rejection
            .message
            .lines()
            .find_map(|line| line.strip_prefix(key)?.split_once(" should be "));
        if let Some((_, wanted)) = wanted {
            let message = format!("Kustomize does not accept this `{key}`");
            let fault = BuildFault::new(root.spot_of(key), message);
            return Some(fault.help(format!("write {wanted}")).into());
        }
    }
    None
}

fn is_template(kustomization: &Kustomization) -> bool {
    let mut lines = kustomization.file.text.lines();
    let has_action = lines.any(|line| {
        let (content, _) = line.split_once('#').unwrap_or((line, ""));
        content.contains("{{") || content.contains("{%")
    });
    has_action && !kustomization.file.errors.is_empty()
}

fn unknown_field(root: &Snippet, key: &str) -> Option<Diagnosis> {
    let is_top_level = root.node().get(key).is_some();
    if is_top_level && TOP_LEVEL_KEYS.contains(&key) {
        return Some(NotBuiltReason::ToolTooOld.with(format!("it does not know `{key}`")));
    }
    let mut holders = maps_with_key(root, key);
    // A key that is right in one place may be wrong in another, and Kustomize does not say where.
    if holders.len() > 1 && !is_top_level && INNER_KEYS.contains(&key) {
        let message = format!(
            "this kustomization has {} in a place that takes none",
            code(key)
        );
        return Some(BuildFault::new(Spot::whole(root.file()), message).into());
    }
    holders.reverse();
    let value = holders.pop()?.child(key);
    let known = if is_top_level {
        TOP_LEVEL_KEYS
    } else {
        INNER_KEYS
    };
    let meant = closest(key, known.iter().copied()).filter(|meant| *meant != key);
    let message = format!("{} is not a field of a kustomization here", code(key));
    let fault = BuildFault::new(value.spot_at(At::key(value.node())), message);
    let help = suggest_or(key, meant, "remove it, or check its indentation");
    Some(fault.help(help).into())
}

/// Returns the maps at any depth that have the key, each before those inside it.
fn maps_with_key(snippet: &Snippet, key: &str) -> Vec<Snippet> {
    let mut found = Vec::new();
    if snippet.node().get(key).is_some() {
        found.push(snippet.clone());
    }
    for item in snippet.items() {
        found.extend(maps_with_key(&item, key));
    }
    for entry in snippet.node().entries() {
        if !FREE_MAPS.contains(&&*entry.key) {
            found.extend(maps_with_key(&snippet.child(&*entry.key), key));
        }
    }
    found
}

/// Go names the JSON type that it met, the last field on the way there, and the type that it wanted.
fn wrong_type(rejection: &Rejection<'_>, root: &Snippet) -> Option<BuildFault> {
    let met = between(rejection.message, "cannot unmarshal ", " ")?;
    let (field, wanted) = rejection
        .message
        .split_once("struct field ")?
        .1
        .split_once(" of type ")?;
    let mut candidates = vec![root.clone()];
    // The first name is that of a Go type, and so may some of the others be.
    for key in field
        .split('.')
        .skip(1)
        .filter(|key| key.starts_with(char::is_lowercase))
    {
        let mut maps = Vec::new();
        for candidate in &candidates {
            maps.extend(candidate.items());
            maps.push(candidate.clone());
        }
        candidates = maps.iter().filter_map(|map| map.field(key)).collect();
    }
    // The value at fault is the field, or one of its items or entries.
    let mut values = Vec::new();
    for candidate in &candidates {
        if wanted.starts_with("[]") || wanted.starts_with("map[") || !has_children(candidate) {
            values.push(candidate.clone());
        }
        values.extend(candidate.items());
        let keys = candidate.node().entries().iter().map(|entry| &*entry.key);
        values.extend(keys.map(|key| candidate.child(key)));
    }
    values.extend(candidates);
    let value = values.iter().find(|value| json_type(value) == met)?;

    let (wanted, help) = match wanted.trim_end_matches(['"', '\'']) {
        "string" if !has_children(value) => ("a string", "put it in quotes"),
        "string" => ("a string", "check the indentation"),
        "bool" => ("`true` or `false`", "remove the quotes"),
        "int" | "int64" => ("a whole number", "remove the quotes"),
        "types.Patch" => ("an object", "write `- path: FILE`"),
        list if list.starts_with("[]") => ("a list", "start each item with `- `"),
        _ => ("an object", "check the indentation"),
    };
    let message = format!("Kustomize wants {wanted} here");
    Some(BuildFault::new(value.spot(), message).help(help))
}

fn has_children(snippet: &Snippet) -> bool {
    snippet.node().children().next().is_some()
}

fn json_type(snippet: &Snippet) -> &'static str {
    match snippet.node().value {
        Value::Null => "null",
        Value::Bool(_) => "bool",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::List(_) => "array",
        Value::Map(_) => "object",
    }
}
