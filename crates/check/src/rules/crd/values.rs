//! An `enum` or a bound that contradicts the type of its field, so that the field accepts no value.

use super::SchemaContext;
use crate::finding::{At, Findings, declare_rules};
use crdvet_base::wording::code;
use crdvet_kube::schema::{Site, Type};
use crdvet_yaml::{Node, Value};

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

pub fn check(site: &Site<'_, '_>, _: SchemaContext, out: &mut Findings) {
    if site.combinator.is_none() && !site.schema.enum_values.is_empty() {
        check_enum(site, out);
    }
    if site.schema.format == "int32" && site.schema.ty == Type::Integer {
        check_int32_bounds(site, out);
    }
}

/// Whether the value has the type. Any value fits a type that is unset or invalid.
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

/// Reports an `enum` in which no value has the field's type.
fn check_enum(site: &Site<'_, '_>, out: &mut Findings) {
    let schema = site.schema;
    let values = schema.enum_values;
    let Some(first) = values.iter().find(|value| !value.is_null()) else {
        return;
    };
    if schema.int_or_string || values.iter().any(|value| has_type(value, schema.ty)) {
        return;
    }
    let described_type = schema.ty.described();
    let message = format!(
        "no value fits {}: it is {described_type}, and its `enum` has none",
        site.name()
    );
    let finding = out.add(&ENUM_TYPE, At::field(schema.node, "enum"), message);
    match schema.ty {
        Type::Array => {
            finding.help("move `enum` under `items`");
            finding.marker("write `// +kubebuilder:validation:items:Enum=`");
        }
        Type::String => {
            let example = code(format!("'{}'", first.unquoted()));
            finding.help(format!("put the values in quotes, as in {example}"));
            finding.marker("put the values of `// +kubebuilder:validation:Enum=` in quotes");
        }
        Type::Object => {
            finding.help("move `enum` to the field that it is meant for");
            finding.marker("move `// +kubebuilder:validation:Enum=` to a string type");
        }
        _ => {
            finding.help(format!(
                "write each value as {described_type}, with no quotes, or change `type`"
            ));
            finding.marker("match `// +kubebuilder:validation:Enum=` to the field's type");
        }
    }
    // A value that a template fills in may turn out to have any type.
    for value in values {
        finding.because(value);
    }
}

/// Reports the first bound that lies outside the range of `int32`. One fix covers all of them.
fn check_int32_bounds(site: &Site<'_, '_>, out: &mut Findings) {
    let schema = site.schema;
    let int32_range = f64::from(i32::MIN)..=f64::from(i32::MAX);
    for (keyword, bound) in [
        ("maximum", schema.maximum),
        ("minimum", schema.minimum),
        ("multipleOf", schema.multiple_of),
    ] {
        let Some(bound) = bound else { continue };
        if int32_range.contains(&bound.as_f64()) {
            continue;
        }
        let message = format!(
            "`{keyword}: {bound}` of {} does not fit `format: int32`, so from Kubernetes 1.36 every value is rejected",
            site.name()
        );
        out.add(&INT32_BOUND, At::field(schema.node, keyword), message)
            .help("write `format: int64`")
            .marker("make the field an `int64`, or add `// +kubebuilder:validation:Format=int64`");
        return;
    }
}
