//! Go types that write what their own schema does not mean, or cannot read what it accepts.

use super::stale::is_stale_at;
use crate::finding::{Finding, Findings, Fix, declare_rules};
use crate::gosource::markers::respell;
use crate::gosource::{
    BaseType, Declaration, GoSpan, GoValue, KindType, Pair, ReachedTypes, walk_pairs,
};
use crdvet_base::kube::KubeVersion;
use crdvet_base::wording::code;
use crdvet_kube::admit::{Purpose, validate};
use crdvet_kube::crd::{Crd, Version};
use crdvet_kube::schema::{Schema, Type};
use crdvet_yaml::{Map, Node, Value};

declare_rules! {
    /// `omitempty` turns a field's `false` or `0` into its default.
    ///
    /// Go leaves the zero value out, and the server then fills in the default. So any write from Go, even
    /// one that only adds a finalizer, changes what the user set.
    GO_ZERO_BECOMES_DEFAULT = Warning "go-zero-becomes-default" in GoFields,
    bad "// +kubebuilder:default=true\nEnabled bool `json:\"enabled,omitempty\"`",
    good "// +kubebuilder:default=true\nEnabled *bool `json:\"enabled,omitempty\"`";

    /// `omitempty` drops a valid value of a required field.
    ///
    /// The server stores `false`, `0` or an empty value. Go leaves it out of its next write, which the
    /// server rejects for the missing field.
    GO_REQUIRED_OMITTED = Warning "go-required-omitted" in GoFields,
    bad "// +required\nPaused bool `json:\"paused,omitempty\"`",
    good "// +required\nPaused bool `json:\"paused\"`";

    /// Go writes an optional struct even if it is not set, and the server rejects it.
    ///
    /// `omitempty` does not leave out a struct. If that has a required field, Go cannot write a resource
    /// that lacks the struct.
    GO_EMPTY_STRUCT = Warning "go-empty-struct" in GoFields,
    bad "Proxy Proxy `json:\"proxy,omitempty\"`\n\ntype Proxy struct {\n\t// +kubebuilder:validation:MinLength=1\n\tHost string `json:\"host\"`\n}",
    good "Proxy *Proxy `json:\"proxy,omitempty\"`\n\ntype Proxy struct {\n\t// +kubebuilder:validation:MinLength=1\n\tHost string `json:\"host\"`\n}";

    /// The schema of a `metav1.Duration` accepts text that Go cannot read.
    ///
    /// The server stores a value such as `2d`, even under `format: duration`. The controller then cannot
    /// list any resource of the kind. This is not reported for a kind that has a `+kubebuilder:webhook`,
    /// which fails on such a value before it is stored.
    GO_DURATION_UNCHECKED = Warning "go-duration-unchecked" in GoFields,
    bad "Timeout *metav1.Duration `json:\"timeout,omitempty\"`",
    good "// +kubebuilder:validation:Type=string\n// +kubebuilder:validation:Pattern=`^([0-9]+(ms|s|m|h))+$`\nTimeout *metav1.Duration `json:\"timeout,omitempty\"`";

    /// A kind has a `status` and no status subresource.
    ///
    /// A controller's `Status().Update` then fails with "not found". A plain update works, but it raises
    /// the generation, and whoever may edit the resource may edit its status. This is not reported if the
    /// module uses the kind, and its controller never calls `Status()`.
    GO_STATUS_SUBRESOURCE = Warning "go-status-subresource" in Described,
    bad "A kind with a field `Status`, and no `// +kubebuilder:subresource:status` above its type.",
    good "The kind with that marker.";
}

/// What `time.ParseDuration` reads, apart from spellings that nobody uses.
const DURATION_PATTERN: &str = r#""^(0|-?([0-9]+([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)$""#;
const STATUS_MARKER: &str = "+kubebuilder:subresource:status";

pub fn check(
    crd: &Crd<'_>,
    version: &Version<'_>,
    kind: &KindType<'_>,
    types: &ReachedTypes<'_>,
    out: &mut Findings,
) {
    let Some(schema) = crd.schema(version).filter(|_| version.served) else {
        return;
    };
    walk_pairs(&kind.root, schema, &mut |pair| {
        // Where the Go has changed, the next CRD may no longer have the fault.
        if is_stale_at(pair) {
            return false;
        }
        check_duration(pair, crd, out);
        if let Some(field) = FieldPair::of(pair) {
            check_omitted_zero(&field, out);
            check_empty_struct(&field, out);
        }
        !out.has_overflowed()
    });
    if crd
        .subresources(version)
        .is_none_or(|all| all.field("status").is_none())
    {
        check_status(schema, kind, types, out);
    }
}

/// A field that is no pointer, with its schema.
struct FieldPair<'f, 'p, 'r> {
    pair: &'f Pair<'p, 'r>,
    declaration: Declaration<'r>,
    is_required: bool,
}

impl<'f, 'p, 'r> FieldPair<'f, 'p, 'r> {
    fn of(pair: &'f Pair<'p, 'r>) -> Option<Self> {
        let (declaration, _) = pair.go.field()?;
        let is_required = pair.parent?.schema.requires(declaration.key()?);
        let is_fresh = declaration
            .is_required()
            .is_none_or(|in_go| in_go == is_required);
        (is_fresh && !pair.go.is_pointer && pair.go.marshaler.is_none()).then_some(Self {
            pair,
            declaration,
            is_required,
        })
    }

    fn name(&self) -> String {
        code(self.declaration.name().text())
    }

    /// The code that uses the field must then change too.
    fn fix_with_pointer(&self, finding: &mut Finding) {
        if let Some(edit) = self.declaration.make_pointer() {
            finding.fix(Fix::needing_a_look("Make the field a pointer", vec![edit]));
        }
    }
}

/// Returns a type's zero value as a user would write it.
fn zero_value(go: &GoValue<'_>) -> Option<Node> {
    let value = match go.base? {
        BaseType::BuiltIn("bool") => Value::Bool(false),
        BaseType::BuiltIn("string") | BaseType::Bytes => Value::String("".into()),
        BaseType::BuiltIn(_) => return Some(0.into()),
        BaseType::List => Value::List(Vec::new()),
        BaseType::Map => Value::Map(Map::default()),
        _ => return None,
    };
    Some(value.into())
}

fn accepts(schema: &Schema<'_>, value: &Node) -> bool {
    validate(value, schema, Purpose::Resource, KubeVersion::DEFAULT).is_empty()
}

/// Whether Go leaves a field out when a user has set it to its type's zero value.
fn omits_zero_value(go: &GoValue<'_>) -> bool {
    let Some((_, field)) = go.field() else {
        return false;
    };
    // For `omitzero`, an empty list is not zero. Only a nil one is.
    let is_collection = matches!(
        go.base,
        Some(BaseType::List | BaseType::Map | BaseType::Bytes)
    );
    field.omits_empty || (field.omits_zero && !is_collection)
}

fn check_omitted_zero(field: &FieldPair<'_, '_, '_>, out: &mut Findings) {
    let Pair { go, schema, .. } = *field.pair;
    let Some(zero) = zero_value(go) else { return };
    // A CEL rule may be what rejects the zero value.
    if !omits_zero_value(go) || !schema.validations.is_empty() || !accepts(schema, &zero) {
        return;
    }
    // Nobody means port 0.
    let key = field.declaration.key().unwrap_or_default();
    if schema.ty == Type::Integer && (key == "port" || key.ends_with("Port")) {
        return;
    }
    let name = field.name();
    let shown_zero = code(&zero);
    if let Some(default) = schema.default {
        let is_zero = |value: &Node| {
            value.as_bool() == Some(false)
                || value
                    .as_number()
                    .is_some_and(|number| number.as_f64() == 0.0)
        };
        if is_zero(&zero) && !is_zero(default) {
            let message = format!(
                "a write from Go turns {shown_zero} in {name} into the default {}",
                code(default)
            );
            let finding = out.add(&GO_ZERO_BECOMES_DEFAULT, field.declaration.name(), message);
            finding.help(match schema.ty {
                Type::Boolean => "make the field a pointer",
                _ => "make the field a pointer, or give it a `Minimum` if 0 is never meant",
            });
            field.fix_with_pointer(finding);
        }
    } else if field.is_required {
        let message =
            format!("{name} is required and may be {shown_zero}, which Go leaves out of a write");
        let finding = out.add(&GO_REQUIRED_OMITTED, field.declaration.name(), message);
        finding.help(match schema.ty {
            Type::Array => {
                "add `// +kubebuilder:validation:MinItems=1`, or make the field a pointer"
            }
            Type::Object => {
                "add `// +kubebuilder:validation:MinProperties=1`, or make the field a pointer"
            }
            Type::String => "give it a `MinLength` of 1, or remove `omitempty`",
            _ => "remove `omitempty`, or make the field a pointer",
        });
        // Without `omitempty`, a nil list would be written as null.
        if matches!(go.base, Some(BaseType::BuiltIn(_)))
            && let Some(edit) = field.declaration.always_write()
        {
            finding.fix(Fix::needing_a_look("Remove `omitempty`", vec![edit]));
        } else {
            field.fix_with_pointer(finding);
        }
    }
}

fn check_empty_struct(field: &FieldPair<'_, '_, '_>, out: &mut Findings) {
    let Pair {
        go, schema, parent, ..
    } = *field.pair;
    // Nobody leaves out `spec`, and the server drops `status` from a create.
    let is_at_root = parent.is_some_and(|parent| parent.parent.is_none());
    let omits_zero = go.field().is_some_and(|(_, field)| field.omits_zero);
    // With a default, Go never reads the struct as unset.
    if field.is_required || is_at_root || omits_zero || schema.default.is_some() {
        return;
    }
    let Some(rejected) = rejected_in_zero_struct(go, schema) else {
        return;
    };
    let message = format!(
        "Go writes the optional {} even if it is not set, and the server rejects it for its {}",
        field.name(),
        code(rejected.text())
    );
    let finding = out.add(&GO_EMPTY_STRUCT, field.declaration.name(), message);
    finding
        .related(rejected, "this is required")
        .help("make the field a pointer, or add `omitzero` to its tag with Go 1.24 or later");
    field.fix_with_pointer(finding);
}

/// Finds a required field that Go leaves out of the struct's zero value, or gives an invalid value.
fn rejected_in_zero_struct<'r>(go: &GoValue<'r>, schema: &Schema<'_>) -> Option<GoSpan<'r>> {
    if go.base != Some(BaseType::Struct) || go.marshaler.is_some() {
        return None;
    }
    for key in schema
        .required
        .iter()
        .map(Node::text)
        .filter(|key| go.has_field(key))
    {
        let (Some(child), Some(property)) = (go.property(key), schema.property(key)) else {
            continue;
        };
        let Some((_, field)) = child.field() else {
            continue;
        };
        let is_nil = child.is_pointer
            || matches!(
                child.base,
                Some(BaseType::List | BaseType::Map | BaseType::Bytes)
            );
        let zero = zero_value(&child).filter(|_| child.marshaler.is_none());
        let is_omitted = field.omits_zero || (field.omits_empty && (is_nil || zero.is_some()));
        let is_rejected = if is_omitted || is_nil {
            property.default.is_none() && (is_omitted || !property.nullable)
        } else if let Some(zero) = zero {
            !accepts(property, &zero)
        } else {
            rejected_in_zero_struct(&child, property).is_some()
        };
        if is_rejected {
            return Some(child.declaration);
        }
    }
    None
}

fn check_duration(pair: &Pair<'_, '_>, crd: &Crd<'_>, out: &mut Findings) {
    let is_duration =
        matches!(pair.go.base, Some(BaseType::Foreign(foreign)) if foreign.is_meta("Duration"));
    // Only the controller writes the status.
    if !is_duration || pair.path.starts_with("status.") || !accepts(pair.schema, &"2d".into()) {
        return;
    }
    // A rule that parses the text fails on what Go cannot read.
    let key = pair
        .path
        .trim_end_matches(['[', '*', ']', '.'])
        .rsplit('.')
        .next()
        .unwrap_or_default();
    let mut above = pair.parent;
    while let Some(holder) = above {
        let mut rules = holder
            .schema
            .validations
            .iter()
            .map(|entry| entry.text_of("rule"));
        if rules.any(|rule| {
            rule.contains("duration(") && (rule.contains(key) || holder.path.ends_with(key))
        }) {
            return;
        }
        above = holder.parent;
    }
    let plural = crd
        .root
        .at(&["spec", "names", "plural"])
        .map_or("", Node::text);
    if !pair.schema.validations.is_empty() || pair.go.reader.usage().has_webhook(crd.group, plural)
    {
        return;
    }

    let name = code(pair.go.declaration.text());
    let message = format!(
        "{name} accepts text such as `2d`, which Go cannot read, so one resource stops the controller"
    );
    let finding = out.add(&GO_DURATION_UNCHECKED, pair.go.declaration, message);
    match pair.go.place_marker("Pattern", DURATION_PATTERN, "string") {
        Ok(placement) => {
            finding.help(format!(
                "set {}; in a released API that is a breaking change",
                placement.advice
            ));
            if let Some(edits) = placement.edits {
                finding.fix(Fix::needing_a_look("Add a pattern for durations", edits));
            }
        }
        Err(_) => {
            finding.help("add a CEL rule that calls `duration()` on each value");
        }
    }
}

fn check_status(
    schema: &Schema<'_>,
    kind: &KindType<'_>,
    types: &ReachedTypes<'_>,
    out: &mut Findings,
) {
    let has_status = schema
        .property("status")
        .is_some_and(|status| !status.properties.is_empty());
    if !has_status || !kind.root.has_field("status") {
        return;
    }
    // A marker that is there but does nothing, or is newer than the CRD, has a finding of its own.
    let mut comments = types
        .types
        .iter()
        .flat_map(|one| one.comments().iter().map(move |comment| (one, comment)));
    let is_attempted = comments.any(|(declaration, comment)| {
        let text = GoSpan::new(declaration.scope.file, &comment.text).text();
        respell(text).is_some_and(|meant| meant.marker == STATUS_MARKER)
    });
    let name = kind.declaration.name().text();
    if is_attempted
        || kind
            .root
            .reader
            .usage()
            .does_without_status_subresource(name)
    {
        return;
    }
    let message = format!("{} has a `status`, and no status subresource", code(name));
    let finding = out.add(&GO_STATUS_SUBRESOURCE, kind.declaration.name(), message);
    finding.help(format!(
        "add `// {STATUS_MARKER}`, and write the status with `Status().Update`"
    ));
    if let Some(edits) = kind.declaration.add_markers(&[STATUS_MARKER]) {
        finding.fix(Fix::needing_a_look("Add the status subresource", edits));
    }
}
