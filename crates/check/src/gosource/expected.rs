//! The keywords that controller-gen would write for one node of a schema, as far as the user's own
//! Go decides them.

use super::declaration::{Declaration, ReadMarker};
use super::markers::{ParsedMarker, VALIDATION};
use super::names::{ForeignType, built_in_type};
use super::span::GoSpan;
use super::value::{BaseType, GoValue, Layer};
use crdvet_kube::builtin;
use crdvet_yaml::{Node, Value};

/// The `type` that stands for `x-kubernetes-int-or-string`.
pub const INT_OR_STRING: &str = "int-or-string";

/// The keywords that are compared, each with the short name of its marker.
pub const KEYWORDS: [(&str, &str); 18] = [
    ("default", "kubebuilder:default"),
    ("enum", "Enum"),
    ("exclusiveMaximum", "ExclusiveMaximum"),
    ("exclusiveMinimum", "ExclusiveMinimum"),
    ("format", "Format"),
    ("maxItems", "MaxItems"),
    ("maxLength", "MaxLength"),
    ("maxProperties", "MaxProperties"),
    ("maximum", "Maximum"),
    ("minItems", "MinItems"),
    ("minLength", "MinLength"),
    ("minProperties", "MinProperties"),
    ("minimum", "Minimum"),
    ("multipleOf", "MultipleOf"),
    ("nullable", "nullable"),
    ("pattern", "Pattern"),
    ("uniqueItems", "UniqueItems"),
    ("x-kubernetes-list-type", "listType"),
];

pub struct Expected<'r> {
    /// The `type`, if the Go decides it.
    pub ty: Option<String>,
    /// The `format` that comes with the Go type. It is empty if there is none.
    pub implied_format: &'static str,
    /// Whether something that is not read may add keywords, as a type of another module does.
    pub is_open: bool,
    /// The value of each marker that counts, from the outside in.
    pub settings: Vec<Setting<'r>>,
    /// The CEL rules, unless one of them cannot be told.
    pub rules: Option<Vec<ExpectedRule<'r>>>,
}

pub struct Setting<'r> {
    pub keyword: &'static str,
    /// This is None if the value cannot be told.
    pub value: Option<Node>,
    pub span: GoSpan<'r>,
}

pub struct ExpectedRule<'r> {
    pub rule: String,
    /// This is None for a rule that controller-gen words itself.
    pub message: Option<String>,
    pub span: GoSpan<'r>,
}

impl<'r> Expected<'r> {
    /// Returns None if nothing can be told.
    pub fn of(go: &GoValue<'r>) -> Option<Self> {
        let base = go.base.filter(|_| !go.has_unreadable_type)?;
        // controller-gen gives this type no keyword but `type`.
        let is_duration = matches!(base, BaseType::Foreign(foreign) if foreign.is_meta("Duration"));
        let mut expected = Self {
            ty: type_of(base).map(str::to_owned),
            implied_format: format_of(base),
            is_open: (go.is_foreign() && !is_duration) || go.marshaler.is_some(),
            settings: Vec::new(),
            rules: Some(Vec::new()),
        };
        // A struct also gets the method that writes it from a type that it embeds.
        if go.marshaler.is_some()
            || (base == BaseType::Struct && go.is_foreign() && go.fields.is_empty())
        {
            expected.ty = None;
        }
        for layer in &go.layers {
            if may_have_marker_beyond_table(layer.declaration) {
                return None;
            }
            expected.add_layer(layer);
        }
        let mut markers = go
            .layers
            .iter()
            .flat_map(|layer| layer.markers().into_iter().rev());
        if let Some(marker) = markers.find(|marker| marker.parsed.definition.short_name() == "Type")
        {
            expected.ty = Some(marker.parsed.read_value()?.text().to_owned());
        }
        for &field in &go.fields {
            expected.add_rule_for_immutable(field);
        }
        Some(expected)
    }

    fn add_layer(&mut self, layer: &Layer<'r>) {
        let markers = layer.markers();
        for (keyword, name) in KEYWORDS {
            let last_named = |name| {
                markers
                    .iter()
                    .rfind(|one| one.parsed.definition.short_name() == name)
            };
            let marker = match keyword {
                "default" => last_named(name).or(last_named("default")),
                "enum" => last_named(name).or(last_named("k8s:enum")),
                _ => last_named(name),
            };
            let Some(marker) = marker else { continue };
            let value = value_of(marker, layer.declaration);
            if !value
                .as_ref()
                .is_some_and(|value| is_left_out(keyword, value))
            {
                self.settings.push(Setting {
                    keyword,
                    value,
                    span: marker.span,
                });
            }
        }
        for marker in &markers {
            self.add_rule(marker, layer.declaration);
        }
    }

    fn add_rule(&mut self, marker: &ReadMarker<'r>, declaration: Declaration<'r>) {
        let name = marker.parsed.definition.short_name();
        let is_worded_by_generator = name.ends_with("OneOf") || name == "k8s:immutable";
        if name != "XValidation" && !is_worded_by_generator {
            return;
        }
        let may_be_reworded =
            is_worded_by_generator && declaration.reader.generator.may_be_newer_than_table();
        let Some(value) = value_of(marker, declaration).filter(|_| !may_be_reworded) else {
            self.rules = None;
            return;
        };
        let rule = match name {
            "XValidation" => value.text_of("rule").to_owned(),
            "AtLeastOneOf" => count_rule(&value, ">="),
            "AtMostOneOf" => count_rule(&value, "<="),
            "ExactlyOneOf" => count_rule(&value, "=="),
            _ => "self == oldSelf".to_owned(),
        };
        if let Some(rules) = &mut self.rules {
            rules.push(ExpectedRule {
                rule,
                message: (!is_worded_by_generator).then(|| value.text_of("message").to_owned()),
                span: marker.span,
            });
        }
    }

    /// An optional field that is immutable also gets a rule on its struct, against its removal.
    fn add_rule_for_immutable(&mut self, field: Declaration<'r>) {
        let markers = field.markers();
        let Some(marker) = markers.iter().find(|marker| marker.is("k8s:immutable")) else {
            return;
        };
        if field.reader.generator.may_be_newer_than_table() {
            self.rules = None;
        }
        if let (Some(rules), Some(key), Some(false)) =
            (&mut self.rules, field.key(), field.is_required())
        {
            rules.push(ExpectedRule {
                rule: format!("!has(oldSelf.{key}) || has(self.{key})"),
                message: None,
                span: marker.span,
            });
        }
    }
}

/// A newer controller-gen may read a marker that the table lacks, and set any keyword from it.
fn may_have_marker_beyond_table(declaration: Declaration<'_>) -> bool {
    if !declaration.reader.generator.may_be_newer_than_table() {
        return false;
    }
    declaration.comments().iter().any(|comment| {
        let text = GoSpan::new(declaration.scope.file, &comment.text).text();
        let name = text.strip_prefix('+').unwrap_or_default();
        let may_validate =
            name.starts_with(VALIDATION) || (name.starts_with("k8s:") && !name.contains("-gen"));
        may_validate
            && !ParsedMarker::parse(text)
                .is_some_and(|known| known.definition.is_for(declaration.target()))
    })
}

fn value_of(marker: &ReadMarker<'_>, declaration: Declaration<'_>) -> Option<Node> {
    if !marker.is_surely_read {
        return None;
    }
    if marker.is("k8s:enum") {
        let constants = declaration.constants().into_iter().map(Node::from);
        return Some(Value::List(constants.collect()).into());
    }
    marker.parsed.read_value()
}

/// Whether the value is one that Go leaves out of the CRD.
fn is_left_out(keyword: &str, value: &Node) -> bool {
    value.is_null()
        || (keyword != "default" && (value.as_bool() == Some(false) || value.as_str() == Some("")))
}

fn count_rule(fields: &Node, comparison: &str) -> String {
    let tests: Vec<_> = fields
        .items()
        .iter()
        .map(|field| format!("has(self.{})", field.text()))
        .collect();
    format!(
        "[{}].filter(x,x==true).size() {comparison} 1",
        tests.join(",")
    )
}

fn type_of(base: BaseType<'_>) -> Option<&'static str> {
    match base {
        BaseType::BuiltIn(name) => Some(built_in_type(name)),
        BaseType::Bytes => Some("string"),
        BaseType::List => Some("array"),
        BaseType::Map | BaseType::Struct => Some("object"),
        BaseType::Foreign(foreign) => type_of_foreign(foreign),
        BaseType::Opaque => None,
    }
}

/// Knows the types of `KnownPackages`, and the structs that built-in kinds are made of.
fn type_of_foreign(foreign: ForeignType<'_>) -> Option<&'static str> {
    let ForeignType { package, name } = foreign;
    match (package.strip_prefix("k8s.io/apimachinery/pkg/"), name) {
        (Some("apis/meta/v1"), "Duration" | "MicroTime" | "Time") => return Some("string"),
        (Some("api/resource"), "Quantity") | (Some("util/intstr"), "IntOrString") => {
            return Some(INT_OR_STRING);
        }
        (Some("runtime"), "RawExtension") => return Some("object"),
        _ => {}
    }
    let group_and_version = package
        .strip_prefix("k8s.io/api/")
        .or(package.strip_prefix("k8s.io/apimachinery/pkg/apis/"))?;
    let name_in_tables = format!("{}.{name}", group_and_version.replace('/', "."));
    builtin::is_struct(&name_in_tables).then_some("object")
}

fn format_of(base: BaseType<'_>) -> &'static str {
    match base {
        BaseType::BuiltIn("int32" | "uint32" | "rune") => "int32",
        BaseType::BuiltIn("int64" | "uint64") => "int64",
        BaseType::Bytes => "byte",
        _ => "",
    }
}
