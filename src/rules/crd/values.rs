//! Keywords that contradict the type of their field.

use super::Scope;
use crate::finding::{At, Findings, declare_rules};
use crdvet_base::wording::code;
use crdvet_kube::schema::{Site, Type};
use crdvet_yaml::{Node, Number, Value};

declare_rules! {
    /// No value of an `enum` has the type of its field, so every value is rejected.
    ///
    /// In YAML, unquoted `1.2`, `yes` and `on` are not strings. An `enum` for a list's items belongs under `items`.
    ENUM_TYPE = Warning "enum-type" in Field,
    bad "type: string\nenum: [1.2, 1.3]",
    good "type: string\nenum: ['1.2', '1.3']";

    /// A bound of an `int32` field does not fit in 32 bits.
    ///
    /// From Kubernetes 1.36 every value of the field is then rejected. controller-gen writes `format: int32`
    /// for Go's `uint32` too.
    INT32_BOUND = Warning "int32-bound" in Field,
    bad "type: integer\nformat: int32\nmaximum: 4294967295",
    good "type: integer\nformat: int64\nmaximum: 4294967295";
}

pub fn check(site: &Site<'_, '_>, _: Scope, out: &mut Findings) {
    if site.combinator.is_none() && !site.schema.enum_values.is_empty() {
        check_enum(site, out);
    }
    if site.schema.format == "int32" && site.schema.ty == Type::Integer {
        check_bounds(site, out);
    }
}

fn has_type(value: &Node, ty: Type) -> bool {
    match (ty, &value.value) {
        (Type::Integer, Value::Number(number)) => number.as_f64().fract() == 0.0,
        (Type::Unset | Type::Invalid, _)
        | (Type::Number, Value::Number(_))
        | (Type::String, Value::String(_))
        | (Type::Boolean, Value::Bool(_))
        | (Type::Array, Value::List(_))
        | (Type::Object, Value::Map(_)) => true,
        _ => false,
    }
}

fn check_enum(site: &Site<'_, '_>, out: &mut Findings) {
    let schema = site.schema;
    let Some(first) = schema.enum_values.iter().find(|value| !value.is_null()) else {
        return;
    };
    if schema.int_or_string
        || schema
            .enum_values
            .iter()
            .any(|value| has_type(value, schema.ty))
    {
        return;
    }
    let (help, marker) = match schema.ty {
        Type::Array => (
            "move `enum` under `items`".to_owned(),
            "write `// +kubebuilder:validation:items:Enum=`",
        ),
        Type::String => (
            format!(
                "put the values in quotes, as in {}",
                code(format!("'{}'", first.unquoted()))
            ),
            "put the values of `// +kubebuilder:validation:Enum=` in quotes",
        ),
        Type::Object => (
            "move `enum` to the field that it is meant for".to_owned(),
            "move `// +kubebuilder:validation:Enum=` to a string type",
        ),
        ty => (
            format!(
                "write each value as {}, with no quotes, or change `type`",
                ty.described()
            ),
            "match `// +kubebuilder:validation:Enum=` to the field's type",
        ),
    };
    let message = format!(
        "no value fits {}: it is {}, and its `enum` has none",
        site.name(),
        schema.ty.described()
    );
    let finding = out
        .add(&ENUM_TYPE, At::field(schema.node, "enum"), message)
        .help(help)
        .marker(marker);
    // A template may render to any type.
    for value in schema.enum_values {
        finding.because(value);
    }
}

fn check_bounds(site: &Site<'_, '_>, out: &mut Findings) {
    let schema = site.schema;
    let is_too_wide =
        |bound: &Number| !(f64::from(i32::MIN)..=f64::from(i32::MAX)).contains(&bound.as_f64());
    let bounds = [
        ("maximum", schema.maximum),
        ("minimum", schema.minimum),
        ("multipleOf", schema.multiple_of),
    ];
    if let Some((keyword, bound)) = bounds
        .into_iter()
        .find_map(|(key, it)| Some((key, it.filter(is_too_wide)?)))
    {
        let message = format!(
            "`{keyword}: {bound}` of {} does not fit `format: int32`, so from Kubernetes 1.36 every value is rejected",
            site.name()
        );
        out.add(&INT32_BOUND, At::field(schema.node, keyword), message)
            .help("write `format: int64`")
            .marker("make the field an `int64`, or add `// +kubebuilder:validation:Format=int64`");
    }
}
