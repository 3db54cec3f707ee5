//! Follows the JSONPath of a printer column or of the scale subresource through a schema.
//!
//! Only `.field` and `[item]` steps are understood. A path that uses more of JSONPath is followed
//! up to there.

use crdvet_base::wording::{Help, closest, code, suggest_or};
use crdvet_kube::schema::{Schema, Type, is_meta_field};

/// The fields of `ObjectMeta`, which a schema does not list.
const METADATA_FIELDS: [&str; 14] = [
    "annotations",
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "finalizers",
    "generateName",
    "generation",
    "labels",
    "managedFields",
    "name",
    "namespace",
    "ownerReferences",
    "resourceVersion",
    "uid",
];

/// What a path leads to.
pub enum PathTarget<'s, 'a> {
    Field(&'s Schema<'a>),
    /// The schema does not say what is there, or the path was not understood to its end.
    Unknown,
    /// No resource can have a value there.
    Nothing(DeadEnd<'s, 'a>),
}

/// Why a path leads to nothing.
pub struct DeadEnd<'s, 'a> {
    pub reason: String,
    pub help: Help,
    /// The last schema that the path reaches.
    pub schema: &'s Schema<'a>,
}

#[derive(Clone, Copy)]
enum PathStep<'p> {
    Field(&'p str),
    /// An index, a slice, a wildcard or a filter in brackets.
    Item,
}

struct ParsedPath<'p> {
    steps: Vec<PathStep<'p>>,
    /// Whether the steps cover the whole path.
    is_complete: bool,
}

fn parse(path: &str) -> ParsedPath<'_> {
    let mut steps = Vec::new();
    let mut rest = path;
    while let Some((step, after)) = next_step(rest) {
        steps.push(step);
        rest = after;
    }
    ParsedPath {
        steps,
        is_complete: rest.is_empty(),
    }
}

/// Splits the first step off a path, if it is a simple one.
fn next_step(path: &str) -> Option<(PathStep<'_>, &str)> {
    if let Some(after_dot) = path.strip_prefix('.') {
        let rest = after_dot.trim_start_matches(is_name_character);
        let name = after_dot.strip_suffix(rest)?;
        // After a backslash the name goes on, as in `example\.com`.
        if name.is_empty() || rest.starts_with('\\') {
            return None;
        }
        return Some((PathStep::Field(name), rest));
    }
    let (inside, rest) = path.strip_prefix('[')?.split_once(']')?;
    let selects_items =
        inside.starts_with(|first: char| first.is_ascii_digit() || "?*-:".contains(first));
    if !selects_items || inside.contains('[') {
        return None;
    }
    Some((PathStep::Item, rest))
}

fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || "_-/".contains(character)
}

/// Finds what `path` leads to from the root schema. `prunes` says whether the server prunes unknown
/// fields.
pub fn follow<'s, 'a>(root: &'s Schema<'a>, path: &str, prunes: bool) -> PathTarget<'s, 'a> {
    let parsed = parse(path);
    let mut schema = root;
    // The path up to `schema`, for messages.
    let mut walked = String::new();
    let mut steps = parsed.steps.into_iter();
    while let Some(step) = steps.next() {
        match step {
            PathStep::Field(name) => {
                let is_resource = walked.is_empty() || schema.embedded_resource;
                if is_resource && is_meta_field(name) {
                    return follow_meta_field(schema, name, steps.next());
                }
                if schema.ty == Type::Array {
                    return field_of_list(schema, &walked, name);
                }
                let Some(field) = schema.child(name) else {
                    if may_have_unknown_fields(schema, prunes) {
                        return PathTarget::Unknown;
                    }
                    let meant = closest(name, schema.property_names());
                    return missing_field(schema, &walked, name, meant);
                };
                schema = field;
                walked += &format!(".{name}");
            }
            PathStep::Item => {
                if schema.preserve_unknown_fields {
                    return PathTarget::Unknown;
                }
                let Some(items) = &schema.items else {
                    return PathTarget::Unknown;
                };
                schema = items;
                walked += "[*]";
            }
        }
    }
    if parsed.is_complete {
        PathTarget::Field(schema)
    } else {
        PathTarget::Unknown
    }
}

fn may_have_unknown_fields(schema: &Schema<'_>, prunes: bool) -> bool {
    schema.ty == Type::Unset
        || schema.has_additional()
        || schema.preserve_unknown_fields
        || (schema.ty == Type::Object && !prunes)
}

/// Follows a path into `apiVersion`, `kind` or `metadata`, where only the name of a metadata field
/// is checked.
fn follow_meta_field<'s, 'a>(
    resource: &'s Schema<'a>,
    name: &str,
    next: Option<PathStep<'_>>,
) -> PathTarget<'s, 'a> {
    if name == "metadata"
        && let Some(PathStep::Field(field)) = next
        && !METADATA_FIELDS.contains(&field)
    {
        return missing_field(resource, "metadata", field, closest(field, METADATA_FIELDS));
    }
    PathTarget::Unknown
}

fn field_of_list<'s, 'a>(list: &'s Schema<'a>, walked: &str, name: &str) -> PathTarget<'s, 'a> {
    let example = code(format!("{walked}[0].{name}"));
    PathTarget::Nothing(DeadEnd {
        reason: format!("{} is a list", code(walked.trim_start_matches('.'))),
        help: format!("pick an item, as in {example}").into(),
        schema: list,
    })
}

fn missing_field<'s, 'a>(
    schema: &'s Schema<'a>,
    walked: &str,
    name: &str,
    meant: Option<&str>,
) -> PathTarget<'s, 'a> {
    let parent = if walked.is_empty() {
        "the resource".to_owned()
    } else {
        code(walked.trim_start_matches('.'))
    };
    PathTarget::Nothing(DeadEnd {
        reason: format!("{parent} has no field {}", code(name)),
        help: suggest_or(
            name,
            meant,
            "name a field of the schema, or add this one to it",
        ),
        schema,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_read_as_far_as_it_is_simple() {
        for (path, steps, is_complete) in [
            (r#".status.conditions[?(@.type=="Ready")].status"#, 4, true),
            (r".metadata.labels.example\.com/tier", 2, false),
            (".spec..name", 1, false),
            (".spec['a']", 1, false),
            (".spec.*", 1, false),
        ] {
            let parsed = parse(path);
            assert_eq!(parsed.steps.len(), steps, "{path}");
            assert_eq!(parsed.is_complete, is_complete, "{path}");
        }
    }
}
