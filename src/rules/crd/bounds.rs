//! Limits that install, and then do not mean what they say.

use super::Scope;
use crate::finding::{At, Findings, declare_rules};
use crdvet_base::wording::{closest, code, suggest_or};
use crdvet_kube::admit::to_go_int;
use crdvet_kube::schema::{Schema, Site, Type, is_meta_field};
use crdvet_yaml::Number;

declare_rules! {
    /// A numeric bound changes its value on the server.
    ///
    /// The server holds bounds as 64-bit floats, which are exact up to 2^53, and cuts them to integers
    /// to compare them with one. So `maximum: 9223372036854775807` overflows and rejects every integer.
    BOUND_PRECISION = Warning "bound-precision" in Field,
    bad "type: integer\nformat: int64\nmaximum: 9223372036854775807",
    good "type: integer\nformat: int64";

    /// No value can satisfy a schema.
    ///
    /// A lower limit lies above the upper one, `multipleOf` is not positive, or a required field is not
    /// among the properties, so that it is pruned and then missed.
    UNSATISFIABLE_SCHEMA = Warning "unsatisfiable-schema" in Field,
    bad "type: object\nrequired: [replica]\nproperties:\n  replicas: {type: integer}",
    good "type: object\nrequired: [replicas]\nproperties:\n  replicas: {type: integer}";
}

pub fn check(site: &Site<'_, '_>, scope: Scope, out: &mut Findings) {
    let schema = site.schema;
    if site.combinator.is_some() {
        return;
    }
    let whole = |limit: Option<i64>| limit.map(Number::Int);
    let (keywords, least, most) = match schema.ty {
        Type::Integer | Type::Number => {
            check_precision(site, out);
            (["minimum", "maximum"], schema.minimum, schema.maximum)
        }
        Type::String => (
            ["minLength", "maxLength"],
            whole(schema.min_length),
            whole(schema.max_length),
        ),
        Type::Array => (
            ["minItems", "maxItems"],
            whole(schema.min_items),
            whole(schema.max_items),
        ),
        Type::Object => (
            ["minProperties", "maxProperties"],
            whole(schema.min_properties),
            whole(schema.max_properties),
        ),
        _ => return,
    };
    if let (Some(least), Some(most), [low, high]) = (least, most, keywords)
        && least.as_f64() > most.as_f64()
    {
        out.add(
            &UNSATISFIABLE_SCHEMA,
            At::field(schema.node, low),
            format!(
                "no value fits {}: `{low}` is {least}, and `{high}` is {most}",
                site.name()
            ),
        )
        .help("swap or fix the two limits");
    }
    if scope.prunes && schema.ty == Type::Object && !schema.required.is_empty() {
        check_required(site, out);
    }
}

fn check_precision(site: &Site<'_, '_>, out: &mut Findings) {
    let schema = site.schema;
    for (keyword, marker, bound) in [
        ("minimum", "Minimum", schema.minimum),
        ("maximum", "Maximum", schema.maximum),
        ("multipleOf", "MultipleOf", schema.multiple_of),
    ] {
        let Some(bound) = bound else { continue };
        let at = || At::field(schema.node, keyword);
        if keyword == "multipleOf" && bound.as_f64() <= 0.0 {
            out.add(
                &UNSATISFIABLE_SCHEMA,
                at(),
                format!("no value fits {}: `multipleOf` is {bound}", site.name()),
            )
            .help("write a positive number");
            continue;
        }
        let held = to_go_int(bound.as_f64());
        let overflows = held == i64::MIN && bound.as_f64() > 0.0;
        let (effect, help) = match (keyword, bound) {
            ("minimum", _) if overflows => (
                "overflows on the server, and limits no whole number".to_owned(),
                "lower it",
            ),
            _ if overflows => (
                "overflows on the server, which then rejects every whole number".to_owned(),
                "remove it; an integer cannot pass the range of int64 anyway",
            ),
            (_, Number::Int(exact)) if exact != held => (
                format!("is rounded to {held} on the server"),
                "write a bound that a float holds exactly, or compare in a CEL rule",
            ),
            ("multipleOf", _) if held == 0 => (
                "is cut to 0 against a whole number, so the server rejects every one".to_owned(),
                "remove it, or check the step in a CEL rule",
            ),
            (_, Number::Float(float)) if is_cut_wrongly(schema, keyword, float) => (
                format!("is cut to {held} against a whole number"),
                "write a whole number, or compare in a CEL rule",
            ),
            _ => continue,
        };
        out.add(
            &BOUND_PRECISION,
            at(),
            format!("`{keyword}: {bound}` of {} {effect}", site.name()),
        )
        .help(help)
        .marker(format!(
            "change `// +kubebuilder:validation:{marker}`: {help}"
        ));
    }
}

/// Whether cutting the fraction off changes which whole numbers pass.
fn is_cut_wrongly(schema: &Schema<'_>, keyword: &str, bound: f64) -> bool {
    bound.fract() != 0.0
        && match keyword {
            "minimum" => (bound > 0.0) != schema.exclusive_minimum,
            "maximum" => (bound < 0.0) != schema.exclusive_maximum,
            _ => true,
        }
}

fn check_required(site: &Site<'_, '_>, out: &mut Findings) {
    let schema = site.schema;
    let in_preserving_list = site
        .parent
        .is_some_and(|list| list.schema.ty == Type::Array && list.schema.preserve_unknown_fields);
    if schema.preserve_unknown_fields
        || schema.has_additional()
        || in_preserving_list
        || super::extensions::meta_field(site).is_some()
    {
        return;
    }
    for required in schema.required {
        let name = required.text();
        if schema.property(name).is_none() && !(site.is_resource() && is_meta_field(name)) {
            let meant = closest(name, schema.property_names());
            out.add(
                &UNSATISFIABLE_SCHEMA,
                required,
                format!(
                    "no value fits {}: it requires {}, which is not among its properties",
                    site.name(),
                    code(name)
                ),
            )
            .help(suggest_or(
                name,
                meant,
                "add the property, or remove it from `required`",
            ))
            .because(At::field(schema.node, "properties"))
            .because(At::field(
                schema.node,
                "x-kubernetes-preserve-unknown-fields",
            ));
        }
    }
}
