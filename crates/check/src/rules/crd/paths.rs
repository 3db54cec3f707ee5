//! Printer columns and scale paths that lead to no field, or to one of the wrong type. The server
//! accepts these, since it never compares the paths with the schema.

use super::columns;
use super::simple_path::{DeadEnd, PathTarget, follow};
use crate::finding::{At, Findings, Rule, declare_rules};
use crdvet_base::wording::code;
use crdvet_kube::crd::{Crd, VersionSpec};
use crdvet_kube::schema::{Schema, Type};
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

pub fn check(crd: &Crd<'_>, out: &mut Findings) {
    for version in &crd.versions {
        if !version.served {
            continue;
        }
        let Some(schema) = crd.schema(version) else {
            continue;
        };
        check_version_spec(crd, &version.own, schema, out);
        // What a v1beta1 CRD sets for all versions is checked once, against the storage version.
        if version.storage {
            check_version_spec(crd, &crd.shared, schema, out);
        }
    }
}

fn check_version_spec(
    crd: &Crd<'_>,
    spec: &VersionSpec<'_>,
    schema: &Schema<'_>,
    out: &mut Findings,
) {
    let prunes = !crd.preserves_unknown_fields;
    for column in spec.printer_columns {
        // `columns` reports a path that does not start with a dot.
        if let Some(path) = column.field(columns::path_key(crd.api))
            && path.text().starts_with('.')
        {
            check_column(column, path, schema, prunes, out);
        }
    }
    if let Some(subresources) = spec.subresources
        && let Some(scale) = subresources.field("scale")
    {
        check_scale(scale, schema, prunes, out);
    }
}

fn check_column(column: &Node, path: &Node, schema: &Schema<'_>, prunes: bool, out: &mut Findings) {
    let effect = format!(
        "the column {} is always blank",
        code(column.text_of("name"))
    );
    match follow(schema, path.text(), prunes) {
        PathTarget::Field(field) => check_column_type(column, path, field, &effect, out),
        PathTarget::Nothing(dead_end) => {
            report_dead_end(&COLUMN_PATH, path, &effect, dead_end, out)
        }
        PathTarget::Unknown => {}
    }
}

/// Reports a column that cannot show a value of the field's type. Mirrors `cellForJSONValue`.
fn check_column_type(
    column: &Node,
    path: &Node,
    field: &Schema<'_>,
    effect: &str,
    out: &mut Findings,
) {
    let Some(column_type) = column.field("type") else {
        return;
    };
    let shown_types: &[Type] = match column_type.text() {
        "integer" | "number" => &[Type::Integer, Type::Number],
        "boolean" => &[Type::Boolean],
        "date" => &[Type::String],
        // A column of strings shows a value of any type.
        _ => return,
    };
    if may_have_type(field, shown_types) {
        return;
    }
    let right_type = match field.ty {
        Type::Integer | Type::Number | Type::Boolean => field.node.text_of("type"),
        _ => "string",
    };
    let message = format!(
        "{effect}: it has the type {}, and {} is {}",
        code(column_type.text()),
        code(path.text()),
        field.ty.described()
    );
    out.add(&COLUMN_PATH, column_type, message)
        .help(format!("write `type: {right_type}`"))
        .marker(format!(
            "write `type={right_type}` in `// +kubebuilder:printcolumn`"
        ));
}

/// Whether the field has one of the types, or has no known type.
fn may_have_type(field: &Schema<'_>, types: &[Type]) -> bool {
    matches!(field.ty, Type::Unset | Type::Invalid) || types.contains(&field.ty)
}

/// One of the paths of the scale subresource, and the field that it must lead to.
struct ScaleTarget {
    key: &'static str,
    accepted_types: &'static [Type],
    suggested_type: Type,
    /// What goes wrong if the path leads elsewhere.
    effect: &'static str,
}

const SCALE_TARGETS: [ScaleTarget; 3] = [
    ScaleTarget {
        key: "specReplicasPath",
        accepted_types: &[Type::Integer, Type::Number],
        suggested_type: Type::Integer,
        effect: "the resource cannot be scaled",
    },
    ScaleTarget {
        key: "statusReplicasPath",
        accepted_types: &[Type::Integer, Type::Number],
        suggested_type: Type::Integer,
        effect: "the scale subresource cannot report its replicas",
    },
    ScaleTarget {
        key: "labelSelectorPath",
        accepted_types: &[Type::String],
        suggested_type: Type::String,
        effect: "an autoscaler cannot find the pods",
    },
];

fn check_scale(scale: &Node, schema: &Schema<'_>, prunes: bool, out: &mut Findings) {
    for target in SCALE_TARGETS {
        let Some(path) = scale.field(target.key) else {
            continue;
        };
        let text = path.text();
        // `subresources` reports a path that starts anywhere else.
        if !text.starts_with(".spec.") && !text.starts_with(".status.") {
            continue;
        }
        match follow(schema, text, prunes) {
            PathTarget::Field(field) if !may_have_type(field, target.accepted_types) => {
                let message = format!(
                    "{}: {} is {}",
                    target.effect,
                    code(text),
                    field.ty.described()
                );
                let help = format!("name a field that is {}", target.suggested_type.described());
                out.add(&SCALE_PATH, path, message).help(help);
            }
            PathTarget::Nothing(dead_end) => {
                report_dead_end(&SCALE_PATH, path, target.effect, dead_end, out)
            }
            PathTarget::Field(_) | PathTarget::Unknown => {}
        }
    }
}

fn report_dead_end(
    rule: &'static Rule,
    path: &Node,
    effect: &str,
    dead_end: DeadEnd<'_, '_>,
    out: &mut Findings,
) {
    let message = format!("{effect}: {}", dead_end.reason);
    let finding = out.add(rule, path, message).help(dead_end.help);
    for keyword in ["type", "properties", "x-kubernetes-preserve-unknown-fields"] {
        finding.because(At::field(dead_end.schema.node, keyword));
    }
}
