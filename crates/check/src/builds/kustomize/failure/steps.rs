//! The faults that show only when a kustomization's steps meet its objects.

use super::Rejection;
use super::paths::incomplete_object;
use crate::builds::diagnosis::{BuildFault, between};
use crate::builds::kustomize::kustomization::{InstructionKind, PatchContent};
use crate::builds::kustomize::steps::{Change, Step, generated_name};
use crate::builds::kustomize::{ObjectId, Tracking, Usage};
use crate::builds::snippet::{Snippet, field_of};
use crate::finding::At;
use crdvet_base::wording::{closest, code, one_of, suggest_or};
use crdvet_yaml::{File, Node};

const JSON_OPERATIONS: [&str; 6] = ["add", "remove", "replace", "move", "copy", "test"];

pub fn diagnose(rejection: &Rejection<'_>) -> Option<BuildFault> {
    let tracking = rejection.files.tracking(&rejection.tree.root);
    if let Some(fault) = repeated_object(rejection, &tracking) {
        return Some(fault);
    }
    // A step that found no object is a likelier cause than one that only has the same words.
    let mut steps: Vec<_> = tracking.idle_steps.iter().collect();
    for kustomization in rejection.tree.kustomizations.iter().rev() {
        for instruction in &kustomization.instructions {
            if instruction.kind == InstructionKind::Patch
                && let Some(fault) = unreadable_patch(rejection, &instruction.config)
            {
                return Some(fault);
            }
        }
        steps.extend(kustomization.steps(rejection.files));
    }
    steps.iter().find_map(|step| match &step.change {
        Change::MergePatch => merge_patch(rejection, &tracking, step),
        Change::JsonOperation(_) => json_operation(rejection, step),
        Change::Replacement(_) => replacement(rejection, step),
        Change::Plain(kind) => plain_step(rejection, *kind, &step.config),
    })
}

fn repeated_object(rejection: &Rejection<'_>, tracking: &Tracking) -> Option<BuildFault> {
    let is_generated = rejection.says("behavior must be");
    if !is_generated && !rejection.says("already registered") {
        return None;
    }
    let repeat = tracking
        .repeats
        .iter()
        .find(|repeat| rejection.says(&repeat.id.name))?;
    let help = if is_generated {
        "to change it, add `behavior: merge`"
    } else {
        "to change it, list this under `patches`; otherwise give one of them another name"
    };
    let message = format!("this adds {} a second time", code(repeat.id.label()));
    let first = repeat
        .first
        .spot_at(At::path(repeat.first.node(), &["metadata", "name"]));
    let fault = BuildFault::new(repeat.listed_at.spot(), message);
    Some(fault.related(first, "it is here already").help(help))
}

fn unreadable_patch(rejection: &Rejection<'_>, entry: &Snippet) -> Option<BuildFault> {
    let content = PatchContent::of(entry);
    if rejection.says("one of patch and path") && content.is_none() {
        return Some(BuildFault::new(
            entry.spot(),
            "this entry has neither `path` nor `patch`",
        ));
    }
    if rejection.says("at the same time") && entry.field("path").and(entry.field("patch")).is_some()
    {
        let fault = BuildFault::new(entry.spot(), "this entry has both `path` and `patch`");
        return Some(fault.help("start a new entry with `- `"));
    }
    let Some(PatchContent::Inline(text)) = content.filter(|_| rejection.says("unable to parse"))
    else {
        return None;
    };
    match File::parse("", text.text()).errors.first() {
        Some(error) => {
            let spot = text.spot_at(At::inside(text.node(), error.span.range()));
            Some(BuildFault::new(
                spot,
                format!("this patch is not YAML: {}", error.message),
            ))
        }
        None => incomplete_object(&text.inline_documents(), Usage::Patch),
    }
}

fn merge_patch(rejection: &Rejection<'_>, tracking: &Tracking, step: &Step) -> Option<BuildFault> {
    let patch = &step.config;
    if rejection.says("wrong node kind") {
        return wrong_shape(tracking, step);
    }
    if rejection.says("Multiple Strategic-Merge") && step.entry.field("target").is_some() {
        let message = "a patch with a `target` must be one document";
        let has_several = patch.file().documents.len() > 1 || step.entry.field("patch").is_some();
        return has_several.then(|| BuildFault::new(step.entry.spot(), message));
    }
    let id = ObjectId::of(patch.node());
    // Kustomize writes an object as `Deployment.v1.apps/web.shop`.
    let namespace = if id.namespace.is_empty() {
        "[noNs]"
    } else {
        &id.namespace
    };
    let is_named = rejection.says(&format!("{}.{}", id.kind, id.version))
        && rejection.says(&format!("/{}.{namespace}", id.name));
    if !step.needs_an_object() || !is_named || !rejection.says("unique target") {
        return None;
    }
    let at = |keys: &[&str]| patch.spot_at(At::path(patch.node(), keys));
    let label = code(id.label());
    if rejection.says("multiple matches") {
        let message = format!("more than one {label} fits this patch");
        return Some(BuildFault::new(at(&["metadata", "name"]), message).help("add its namespace"));
    }

    let mut of_kind: Vec<_> = tracking
        .objects
        .iter()
        .flat_map(|object| &object.ids)
        .collect();
    of_kind.retain(|other| other.kind == id.kind);
    let fault = match of_kind.iter().find(|other| other.name == id.name) {
        Some(other) if (&other.group, &other.version) != (&id.group, &id.version) => {
            let api_version = format!("{}/{}", other.group, other.version);
            let message = format!("this patch has another `apiVersion` than {label}");
            BuildFault::new(at(&["apiVersion"]), message).help(format!(
                "write {}",
                code(api_version.trim_start_matches('/'))
            ))
        }
        Some(other) if other.effective_namespace() != id.effective_namespace() => {
            let message = format!("this patch names another namespace than {label} has");
            let help = match other.namespace.as_str() {
                "" => "remove `namespace` from the patch".to_owned(),
                namespace => format!("write `namespace: {namespace}` in the patch"),
            };
            BuildFault::new(at(&["metadata", "namespace"]), message).help(help)
        }
        _ => {
            let meant = closest(&id.name, of_kind.iter().map(|other| other.name.as_str()));
            let otherwise =
                "name an object of its resources; to add one, list this under `resources`";
            let message = format!("the kustomization has no {label} for this patch to change");
            BuildFault::new(at(&["metadata", "name"]), message).help(suggest_or(
                &id.name,
                meant.filter(|meant| *meant != id.name),
                otherwise,
            ))
        }
    };
    Some(fault.related(step.entry.spot(), "listed here"))
}

/// Finds where a patch has a list and its object a map, or the other way round.
fn wrong_shape(tracking: &Tracking, step: &Step) -> Option<BuildFault> {
    let mut objects = tracking.objects.iter();
    let (patch, original) = objects.find_map(|object| {
        let applies = step.applies_to(&object.ids) && !object.is_generated;
        find_other_shape(step.config.node(), object.origin.node()).filter(|_| applies)
    })?;
    let message = format!(
        "the patch has {} here, where its object has {}",
        shape_of(patch),
        shape_of(original)
    );
    Some(BuildFault::new(
        step.config.spot_at(At::key(patch)),
        message,
    ))
}

fn find_other_shape<'n>(patch: &'n Node, original: &'n Node) -> Option<(&'n Node, &'n Node)> {
    if patch.is_null() || original.is_null() {
        return None;
    }
    if shape_of(patch) != shape_of(original) {
        return Some((patch, original));
    }
    for item in patch.items() {
        let mut others = original.items().iter();
        let other = others
            .find(|other| item.get("name").is_some() && other.get("name") == item.get("name"));
        if let Some(found) = other.and_then(|other| find_other_shape(item, other)) {
            return Some(found);
        }
    }
    let mut entries = patch.entries().iter();
    entries.find_map(|entry| find_other_shape(&entry.value, original.get(&entry.key)?))
}

fn shape_of(node: &Node) -> &'static str {
    if node.as_list().is_some() {
        "a list"
    } else if node.as_map().is_some() {
        "an object"
    } else {
        "a single value"
    }
}

fn json_operation(rejection: &Rejection<'_>, step: &Step) -> Option<BuildFault> {
    let operation = &step.config;
    let action = operation.text_of("op");
    let path = operation.text_of("path");
    if rejection.says("specify a target") && step.entry.field("target").is_none() {
        let fault = BuildFault::new(step.entry.spot(), "a JSON patch needs a `target`");
        return Some(fault.help("add one, such as `target: {kind: Deployment, name: web}`"));
    }
    if rejection.says("the target name")
        && let Some(target) = step
            .entry
            .field("target")
            .filter(|target| target.field("name").is_none())
    {
        let message = "a `target` under `patchesJson6902` needs a `name`";
        return Some(BuildFault::new(target.spot(), message));
    }
    if !JSON_OPERATIONS.contains(&action) && rejection.says("Unexpected kind") {
        let message = format!("{} is not an operation of a JSON patch", code(action));
        let help = format!("write {}", one_of(JSON_OPERATIONS));
        return Some(BuildFault::new(operation.spot_of("op"), message).help(help));
    }

    if !path.starts_with('/') && (rejection.says("path") || rejection.says("missing value")) {
        let message = "this operation needs a `path` that starts with `/`";
        return Some(BuildFault::new(operation.spot_of("path"), message));
    }

    let is_named = |path: &str| {
        let mut words = rejection.message.split([' ', '"', '\'']);
        !path.is_empty() && words.any(|word| word.trim_end_matches(':') == path)
    };
    if !rejection.says(action) {
        return None;
    }
    let key = ["path", "from"]
        .into_iter()
        .find(|key| is_named(operation.text_of(key)))?;
    let (message, help) = match action {
        "test" => (
            format!("the object fails this test of {}", code(path)),
            "change the test",
        ),
        "add" => (
            format!("the object has nothing to add {} to", code(path)),
            "add the list or the object that holds it, with this value inside",
        ),
        _ => (
            format!(
                "the object has no {} to {action}",
                code(operation.text_of(key))
            ),
            "check the path; positions in lists count from 0, and `add` sets a new key",
        ),
    };
    Some(BuildFault::new(operation.spot_of(key), message).help(help))
}

fn replacement(rejection: &Rejection<'_>, step: &Step) -> Option<BuildFault> {
    let target_path = step.config.text();
    if rejection.says("replacement target") && rejection.says(&format!("\"{target_path}\"")) {
        let message = format!("a target of this replacement has no {}", code(target_path));
        let fault = BuildFault::new(step.config.spot(), message);
        return Some(fault.help("check the path, or set `options: {create: true}`"));
    }
    let source = step.entry.field("source")?;
    let kind = Some(source.text_of("kind")).filter(|kind| !kind.is_empty());
    let name = Some(source.text_of("name")).filter(|name| !name.is_empty());
    if !rejection.says(&format!("{}.", kind.unwrap_or("[noKind]")))
        || !rejection.says(&format!("/{}.", name.unwrap_or("[noName]")))
    {
        return None;
    }
    if rejection.says("nothing selected") {
        let fault = BuildFault::new(
            source.spot(),
            "the source of this replacement matches no object",
        );
        return Some(
            fault.help("list that object under `resources`, or correct its kind and name"),
        );
    }
    if rejection.says("multiple matches") {
        let message = "the source of this replacement matches several objects";
        return Some(BuildFault::new(source.spot(), message).help("add its kind and name"));
    }
    let path = between(rejection.message, "fieldPath `", "`")?;
    if path != source.text_of("fieldPath") {
        return None;
    }
    let message = format!("the source of this replacement has no {}", code(path));
    Some(BuildFault::new(source.spot_of("fieldPath"), message))
}

fn plain_step(
    rejection: &Rejection<'_>,
    kind: InstructionKind,
    config: &Snippet,
) -> Option<BuildFault> {
    let name = config.text_of("name");
    match kind {
        InstructionKind::Generator(kind) => generator(rejection, kind, config),
        InstructionKind::Replicas if rejection.says(&format!("with name {name} ")) => {
            let message = format!("the kustomization has no workload named {}", code(name));
            Some(BuildFault::new(config.spot_of("name"), message))
        }
        InstructionKind::Variable if rejection.says(&format!("var '{{{name} ")) => {
            let object = field_of(config.node(), "objref");
            let label = format!("{}/{}", object.text_of("kind"), object.text_of("name"));
            let message = format!("this variable finds no field in {}", code(label));
            Some(BuildFault::new(config.spot_of("objref"), message))
        }
        InstructionKind::Unknown
            if rejection.says(&format!("builtin {}.", config.text_of("kind"))) =>
        {
            let message = format!("Kustomize has no plugin {}", code(config.text_of("kind")));
            Some(BuildFault::new(config.spot_of("kind"), message))
        }
        _ => None,
    }
}

fn generator(rejection: &Rejection<'_>, kind: &str, config: &Snippet) -> Option<BuildFault> {
    let name = generated_name(config);
    if rejection.says("cannot merge or replace")
        && rejection.says(&format!("\"{name}\""))
        && let Some(behavior) = config.field("behavior")
    {
        let message = format!(
            "the kustomization has no {} to change",
            code(format!("{kind}/{name}"))
        );
        let help = "check the name and the namespace, or remove `behavior`";
        return Some(BuildFault::new(behavior.spot(), message).help(help));
    }
    let literals = config.items_of("literals");
    if rejection.says("literal source") {
        let literal = literals
            .iter()
            .find(|literal| literal.text().find('=').unwrap_or(0) == 0)?;
        return Some(BuildFault::new(
            literal.spot(),
            "a literal is written as `key=value`",
        ));
    }
    let key = between(
        rejection.message,
        &format!("{name} illegally repeats the key `"),
        "`",
    )?;
    let mut with_key = literals.iter().rev();
    let literal = with_key.find(|literal| literal.text().split('=').next() == Some(key));
    let message = format!("this generator sets {} twice", code(key));
    Some(BuildFault::new(literal.unwrap_or(config).spot(), message))
}
