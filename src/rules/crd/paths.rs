//! Printer columns and scale paths, against the schema that they point into.

use crate::finding::{At, Findings, Rule, declare_rules};
use crdvet_base::wording::{Help, closest, code, suggest_or};
use crdvet_kube::crd::{Api, Crd};
use crdvet_kube::schema::{Schema, Type, is_meta_field};
use crdvet_yaml::Node;

declare_rules! {
    /// A printer column names no field of the schema, or one of another type, so it is always blank.
    COLUMN_PATH = Warning "column-path" in Version,
    bad "additionalPrinterColumns:\n- {name: Phase, type: string, jsonPath: .status.phase}",
    good "additionalPrinterColumns:\n- {name: Age, type: date, jsonPath: .metadata.creationTimestamp}";

    /// A path of the scale subresource names no field of the schema, or one of another type.
    ///
    /// `kubectl scale` and autoscalers then fail, or read zero.
    SCALE_PATH = Warning "scale-path" in Version,
    bad "subresources:\n  scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}",
    good "subresources:\n  scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}\nschema:\n  openAPIV3Schema: {x-kubernetes-preserve-unknown-fields: true}";
}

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

#[derive(Debug, PartialEq)]
enum Step {
    Field(String),
    /// An index, a wildcard or a filter.
    Item,
}

/// What a path leads to.
enum Target<'s, 'a> {
    Field(&'s Schema<'a>),
    /// The schema does not say.
    Unknown,
    /// Why there is nothing, the help, and the schema at which the path fails.
    Nothing(String, Help, &'s Schema<'a>),
}

/// The plain steps at the start of a JSONPath, and whether they are all of it.
fn steps(mut path: &str) -> (Vec<Step>, bool) {
    let mut steps = Vec::new();
    let is_name = |it: char| it.is_alphanumeric() || "_-/".contains(it);
    while !path.is_empty() {
        let field = path
            .strip_prefix('.')
            .map(|rest| rest.split_at(rest.find(|it| !is_name(it)).unwrap_or(rest.len())));
        let item = path.strip_prefix('[').and_then(|rest| rest.split_once(']'));
        let is_item = |inside: &str| {
            inside.starts_with(|it: char| it.is_ascii_digit() || "?*-:".contains(it))
                && !inside.contains('[')
        };
        let (step, rest) = match (field, item) {
            (Some((name, rest)), _) if !name.is_empty() && !rest.starts_with('\\') => {
                (Step::Field(name.to_owned()), rest)
            }
            (_, Some((inside, rest))) if is_item(inside) => (Step::Item, rest),
            _ => return (steps, false),
        };
        steps.push(step);
        path = rest;
    }
    (steps, true)
}

fn follow<'s, 'a>(root: &'s Schema<'a>, path: &str, prunes: bool) -> Target<'s, 'a> {
    let (steps, is_whole) = steps(path);
    let (mut schema, mut way, mut steps) = (root, String::new(), steps.iter());
    let lacks = |holder: &str, name: &str, meant: Option<&str>, schema| {
        let holder = if holder.is_empty() {
            "the resource".to_owned()
        } else {
            code(holder.trim_start_matches('.'))
        };
        let help = suggest_or(
            name,
            meant,
            "name a field of the schema, or add this one to it",
        );
        Target::Nothing(
            format!("{holder} has no field {}", code(name)),
            help,
            schema,
        )
    };
    while let Some(step) = steps.next() {
        let is_resource = way.is_empty() || schema.embedded_resource;
        schema = match (step, schema.ty) {
            (Step::Field(name), _) if is_resource && is_meta_field(name) => {
                return match steps.next() {
                    Some(Step::Field(field))
                        if name == "metadata" && !METADATA_FIELDS.contains(&&**field) =>
                    {
                        lacks("metadata", field, closest(field, METADATA_FIELDS), schema)
                    }
                    _ => Target::Unknown,
                };
            }
            (Step::Field(name), Type::Array) => {
                let help =
                    format!("pick an item, as in {}", code(format!("{way}[0].{name}"))).into();
                return Target::Nothing(
                    format!("{} is a list", code(way.trim_start_matches('.'))),
                    help,
                    schema,
                );
            }
            (Step::Field(name), ty) => match schema.child(name) {
                Some(field) => field,
                None if ty == Type::Unset
                    || schema.has_additional()
                    || schema.preserve_unknown_fields =>
                {
                    return Target::Unknown;
                }
                None if ty == Type::Object && !prunes => return Target::Unknown,
                None => return lacks(&way, name, closest(name, schema.property_names()), schema),
            },
            (Step::Item, _) => match schema
                .items
                .as_deref()
                .filter(|_| !schema.preserve_unknown_fields)
            {
                Some(items) => items,
                None => return Target::Unknown,
            },
        };
        way += &if let Step::Field(name) = step {
            format!(".{name}")
        } else {
            "[*]".to_owned()
        };
    }
    if is_whole {
        Target::Field(schema)
    } else {
        Target::Unknown
    }
}

pub fn check(crd: &Crd<'_>, out: &mut Findings) {
    let prunes = !crd.preserves_unknown_fields;
    // What a v1beta1 CRD sets for all versions is checked once, against the stored one.
    for version in crd.versions.iter().filter(|version| version.served) {
        let Some(schema) = crd.schema(version) else {
            continue;
        };
        for spec in [
            Some(&version.own),
            Some(&crd.shared).filter(|_| version.storage),
        ]
        .into_iter()
        .flatten()
        {
            spec.printer_columns
                .iter()
                .for_each(|column| check_column(column, crd.api, schema, prunes, out));
            if let Some(scale) = spec
                .subresources
                .and_then(|subresources| subresources.field("scale"))
            {
                check_scale(scale, schema, prunes, out);
            }
        }
    }
}

fn report_nothing(
    rule: &'static Rule,
    path: &Node,
    effect: &str,
    target: Target<'_, '_>,
    out: &mut Findings,
) {
    let Target::Nothing(why, help, schema) = target else {
        return;
    };
    let finding = out.add(rule, path, format!("{effect}: {why}")).help(help);
    for keyword in ["type", "properties", "x-kubernetes-preserve-unknown-fields"] {
        finding.because(At::field(schema.node, keyword));
    }
}

fn check_column(column: &Node, api: Api, schema: &Schema<'_>, prunes: bool, out: &mut Findings) {
    let key = if api == Api::V1 {
        "jsonPath"
    } else {
        "JSONPath"
    };
    let Some(path) = column
        .field(key)
        .filter(|path| path.text().starts_with('.'))
    else {
        return;
    };
    let effect = format!(
        "the column {} is always blank",
        code(column.text_of("name"))
    );
    let field = match follow(schema, path.text(), prunes) {
        Target::Field(field) => field,
        other => return report_nothing(&COLUMN_PATH, path, &effect, other, out),
    };
    // A column of strings prints anything.
    let fitting: &[Type] = match column.text_of("type") {
        "integer" | "number" => &[Type::Integer, Type::Number],
        "boolean" => &[Type::Boolean],
        "date" => &[Type::String],
        _ => return,
    };
    if let Some(written) = column
        .field("type")
        .filter(|_| is_other_type(field, fitting))
    {
        let right = match field.ty {
            Type::Integer | Type::Number | Type::Boolean => field.node.text_of("type"),
            _ => "string",
        };
        let message = format!(
            "{effect}: it has the type {}, and {} is {}",
            code(written.text()),
            code(path.text()),
            field.ty.described()
        );
        out.add(&COLUMN_PATH, written, message)
            .help(format!("write `type: {right}`"))
            .marker(format!(
                "write `type={right}` in `// +kubebuilder:printcolumn`"
            ));
    }
}

fn is_other_type(field: &Schema<'_>, fitting: &[Type]) -> bool {
    !matches!(field.ty, Type::Unset | Type::Invalid) && !fitting.contains(&field.ty)
}

fn check_scale(scale: &Node, schema: &Schema<'_>, prunes: bool, out: &mut Findings) {
    for (key, fitting, effect) in [
        (
            "specReplicasPath",
            [Type::Integer, Type::Number],
            "the resource cannot be scaled",
        ),
        (
            "statusReplicasPath",
            [Type::Integer, Type::Number],
            "the scale subresource cannot report its replicas",
        ),
        (
            "labelSelectorPath",
            [Type::String; 2],
            "an autoscaler cannot find the pods",
        ),
    ] {
        let is_allowed = |path: &&Node| {
            [".spec.", ".status."]
                .iter()
                .any(|start| path.text().starts_with(start))
        };
        let Some(path) = scale.field(key).filter(is_allowed) else {
            continue;
        };
        match follow(schema, path.text(), prunes) {
            Target::Field(field) if is_other_type(field, &fitting) => {
                let [wanted, _] = fitting.map(Type::described);
                out.add(
                    &SCALE_PATH,
                    path,
                    format!(
                        "{effect}: {} is {}",
                        code(path.text()),
                        field.ty.described()
                    ),
                )
                .help(format!("name a field that is {wanted}"));
            }
            other => report_nothing(&SCALE_PATH, path, effect, other, out),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_read_as_far_as_it_is_plain() {
        let read = |path| {
            let (steps, is_whole) = steps(path);
            (steps.len(), is_whole)
        };
        assert_eq!(
            read(r#".status.conditions[?(@.type=="Ready")].status"#),
            (4, true)
        );
        assert_eq!(read(r".metadata.labels.example\.com/tier"), (2, false));
        assert_eq!(
            [read(".spec..name"), read(".spec['a']"), read(".spec.*")],
            [(1, false); 3]
        );
    }
}
