//! Limits that the server accepts, but that do not mean what they say or that no value can meet.

use super::SchemaContext;
use super::extensions::enclosing_meta_field;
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

pub fn check(site: &Site<'_, '_>, context: SchemaContext, out: &mut Findings) {
    if site.combinator.is_some() {
        return;
    }
    let schema = site.schema;
    if matches!(schema.ty, Type::Integer | Type::Number) {
        check_numeric_bound(site, "minimum", "Minimum", schema.minimum, out);
        check_numeric_bound(site, "maximum", "Maximum", schema.maximum, out);
        check_numeric_bound(site, "multipleOf", "MultipleOf", schema.multiple_of, out);
    }
    if let Some(limits) = Limits::of(schema) {
        check_order(site, &limits, out);
    }
    if context.prunes && schema.ty == Type::Object && !schema.required.is_empty() {
        check_required(site, out);
    }
}

/// The lower and the upper limit that apply to a schema's type.
struct Limits {
    min_keyword: &'static str,
    min: Number,
    max_keyword: &'static str,
    max: Number,
}

impl Limits {
    /// Returns the schema's limits if it has both.
    fn of(schema: &Schema<'_>) -> Option<Self> {
        let limits = match schema.ty {
            Type::Integer | Type::Number => Self {
                min_keyword: "minimum",
                min: schema.minimum?,
                max_keyword: "maximum",
                max: schema.maximum?,
            },
            Type::String => Self {
                min_keyword: "minLength",
                min: Number::Int(schema.min_length?),
                max_keyword: "maxLength",
                max: Number::Int(schema.max_length?),
            },
            Type::Array => Self {
                min_keyword: "minItems",
                min: Number::Int(schema.min_items?),
                max_keyword: "maxItems",
                max: Number::Int(schema.max_items?),
            },
            Type::Object => Self {
                min_keyword: "minProperties",
                min: Number::Int(schema.min_properties?),
                max_keyword: "maxProperties",
                max: Number::Int(schema.max_properties?),
            },
            _ => return None,
        };
        Some(limits)
    }
}

fn check_order(site: &Site<'_, '_>, limits: &Limits, out: &mut Findings) {
    let Limits {
        min_keyword,
        min,
        max_keyword,
        max,
    } = limits;
    if min.as_f64() > max.as_f64() {
        let message = format!(
            "no value fits {}: `{min_keyword}` is {min}, and `{max_keyword}` is {max}",
            site.name()
        );
        out.add(
            &UNSATISFIABLE_SCHEMA,
            At::field(site.schema.node, min_keyword),
            message,
        )
        .help("swap or fix the two limits");
    }
}

/// Checks `minimum`, `maximum` or `multipleOf`. `marker` is the keyword's name in a kubebuilder
/// marker.
fn check_numeric_bound(
    site: &Site<'_, '_>,
    keyword: &str,
    marker: &str,
    bound: Option<Number>,
    out: &mut Findings,
) {
    let Some(bound) = bound else { return };
    let schema = site.schema;
    if keyword == "multipleOf" && bound.as_f64() <= 0.0 {
        let message = format!("no value fits {}: `multipleOf` is {bound}", site.name());
        out.add(
            &UNSATISFIABLE_SCHEMA,
            At::field(schema.node, keyword),
            message,
        )
        .help("write a positive number");
        return;
    }
    if let Some(PrecisionLoss { effect, help }) = precision_loss(schema, keyword, bound) {
        let message = format!("`{keyword}: {bound}` of {} {effect}", site.name());
        out.add(&BOUND_PRECISION, At::field(schema.node, keyword), message)
            .help(help)
            .marker(format!(
                "change `// +kubebuilder:validation:{marker}`: {help}"
            ));
    }
}

struct PrecisionLoss {
    /// What happens to the bound, as the end of a sentence.
    effect: String,
    help: &'static str,
}

/// Describes how the bound changes when the server stores it as a `float64`, and then converts it
/// to an `int64` to compare it with a whole number. Returns `None` if it keeps its meaning.
fn precision_loss(schema: &Schema<'_>, keyword: &str, bound: Number) -> Option<PrecisionLoss> {
    let converted = to_go_int(bound.as_f64());
    let overflows = converted == i64::MIN && bound.as_f64() > 0.0;
    if overflows && keyword == "minimum" {
        return Some(PrecisionLoss {
            effect: "overflows on the server, and limits no whole number".to_owned(),
            help: "lower it",
        });
    }
    if overflows {
        return Some(PrecisionLoss {
            effect: "overflows on the server, which then rejects every whole number".to_owned(),
            help: "remove it; an integer cannot pass the range of int64 anyway",
        });
    }
    if let Number::Int(exact) = bound
        && exact != converted
    {
        return Some(PrecisionLoss {
            effect: format!("is rounded to {converted} on the server"),
            help: "write a bound that a float holds exactly, or compare in a CEL rule",
        });
    }
    if keyword == "multipleOf" && converted == 0 {
        return Some(PrecisionLoss {
            effect: "is cut to 0 against a whole number, so the server rejects every one"
                .to_owned(),
            help: "remove it, or check the step in a CEL rule",
        });
    }
    if let Number::Float(float) = bound
        && truncation_matters(schema, keyword, float)
    {
        return Some(PrecisionLoss {
            effect: format!("is cut to {converted} against a whole number"),
            help: "write a whole number, or compare in a CEL rule",
        });
    }
    None
}

/// Whether cutting off the bound's fraction changes which whole numbers pass. For example,
/// `minimum: 0.5` becomes 0 and lets 0 pass, but with `exclusiveMinimum` it still starts at 1.
fn truncation_matters(schema: &Schema<'_>, keyword: &str, bound: f64) -> bool {
    if bound.fract() == 0.0 {
        return false;
    }
    match keyword {
        "minimum" => (bound > 0.0) != schema.exclusive_minimum,
        "maximum" => (bound < 0.0) != schema.exclusive_maximum,
        _ => true,
    }
}

/// Reports a required field that is not a property. The server prunes it, and then finds it
/// missing.
fn check_required(site: &Site<'_, '_>, out: &mut Findings) {
    if keeps_unknown_fields(site) {
        return;
    }
    let schema = site.schema;
    for required in schema.required {
        let name = required.text();
        if schema.property(name).is_some() || (site.is_resource() && is_meta_field(name)) {
            continue;
        }
        let message = format!(
            "no value fits {}: it requires {}, which is not among its properties",
            site.name(),
            code(name)
        );
        let meant = closest(name, schema.property_names());
        out.add(&UNSATISFIABLE_SCHEMA, required, message)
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

/// Whether pruning leaves the fields of this object that are not among its properties.
fn keeps_unknown_fields(site: &Site<'_, '_>) -> bool {
    let is_in_preserving_list = site.parent.is_some_and(|parent| {
        parent.schema.ty == Type::Array && parent.schema.preserve_unknown_fields
    });
    site.schema.preserve_unknown_fields
        || site.schema.has_additional()
        || is_in_preserving_list
        || enclosing_meta_field(site).is_some()
}
