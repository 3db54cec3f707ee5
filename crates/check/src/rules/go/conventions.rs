//! The Kubernetes API conventions that `--conventions` adds.

use std::collections::HashSet;

use crate::finding::{Findings, Fix, declare_rules};
use crate::gosource::{BaseType, Declaration, DeclarationId, Expected, GoValue, ReachedTypes};
use crdvet_base::limits::NESTING;
use crdvet_base::wording::{code, series};

declare_rules! {
    /// A status's `conditions` is not an optional list of `metav1.Condition` that is keyed by `type`.
    ///
    /// `kubectl wait` and other tools expect that shape, and server-side apply needs the key so that each
    /// controller can own its conditions. This rule runs only with `--conventions`.
    CONVENTION_CONDITIONS = Warning "convention-conditions" in GoFields,
    bad "Conditions []metav1.Condition `json:\"conditions,omitempty\"`",
    good "// +listType=map\n// +listMapKey=type\nConditions []metav1.Condition `json:\"conditions,omitempty\"`";

    /// A list has no `+listType`.
    ///
    /// Server-side apply then replaces it as a whole, which a later release cannot safely change. This rule
    /// runs only with `--conventions`.
    CONVENTION_LIST_TYPE = Warning "convention-list-type" in GoFields,
    bad "Hosts []string `json:\"hosts\"`",
    good "// +listType=set\nHosts []string `json:\"hosts\"`";

    /// A string or a list has no upper bound.
    ///
    /// A bound that is added later breaks the users who are over it, and without one a CEL rule is soon over
    /// its budget. An enum or a date needs none. This rule runs only with `--conventions`.
    CONVENTION_MAX_SIZE = Warning "convention-max-size" in GoFields,
    bad "Name string `json:\"name\"`",
    good "// +kubebuilder:validation:MaxLength=63\nName string `json:\"name\"`";

    /// A field is marked neither optional nor required.
    ///
    /// Its tag's `omitempty` then decides, which is easy to change by accident. This rule runs only with
    /// `--conventions`.
    CONVENTION_OPTIONAL_OR_REQUIRED = Warning "convention-optional-or-required" in GoFields,
    bad "Size int32 `json:\"size,omitempty\"`",
    good "// +optional\nSize int32 `json:\"size,omitempty\"`";

    /// A field's JSON name is not in camel case.
    ///
    /// CEL has to escape a name with a dash or a dot. This rule runs only with `--conventions`.
    CONVENTION_JSON_NAME = Warning "convention-json-name" in GoFields,
    bad "MaxSize int32 `json:\"max_size\"`",
    good "MaxSize int32 `json:\"maxSize\"`";

    /// A field is a float, or an integer other than `int32` and `int64`.
    ///
    /// Floats do not survive every client unchanged, and the other integers differ between platforms and
    /// languages. This rule runs only with `--conventions`.
    CONVENTION_NUMBER_TYPE = Warning "convention-number-type" in GoFields,
    bad "Port uint16 `json:\"port\"`",
    good "Port int32 `json:\"port\"`";

    /// A field is `+nullable`.
    ///
    /// A merge patch reads null as a removal, and most clients cannot tell it from an absent field. This rule
    /// runs only with `--conventions`.
    CONVENTION_NULLABLE = Warning "convention-nullable" in GoFields,
    bad "// +nullable\nSize *int32 `json:\"size\"`",
    good "// +optional\nSize *int32 `json:\"size,omitempty\"`";
}

/// `old_fields` are those that users already rely on, which it would break them to change.
pub fn check(types: &ReachedTypes<'_>, old_fields: &HashSet<DeclarationId>, out: &mut Findings) {
    for field in types.fields() {
        let is_embedded = field.as_field().is_some_and(|field| field.is_embedded);
        let Some(key) = field
            .key()
            .filter(|&key| !(is_embedded && key == "metadata"))
        else {
            continue;
        };
        if old_fields.contains(&field.id()) || out.has_overflowed() {
            continue;
        }
        check_name(field, key, out);
        check_requirement(field, out);
        if let Some(marker) = field.markers().iter().find(|marker| marker.is("nullable")) {
            out.add(
                &CONVENTION_NULLABLE,
                marker.span,
                format!("{} is nullable", name_of(field)),
            )
            .help("remove the marker, and make the field an optional pointer with `omitempty`");
        }
        let Some(go) = GoValue::of(field) else {
            continue;
        };
        let is_conditions = key == "conditions" && is_list_of_conditions(&go);
        if is_conditions {
            check_conditions(field, &go, out);
        } else {
            check_list_type(field, &go, out);
        }
        check_values(field, go, out);
    }
}

fn name_of(field: Declaration<'_>) -> String {
    code(field.name().text())
}

fn has_marker(go: &GoValue<'_>, name: &str, value: Option<&str>) -> bool {
    let mut markers = go.layers.iter().flat_map(|layer| layer.markers());
    markers.any(|marker| {
        marker.parsed.definition.short_name() == name
            && value.is_none_or(|value| {
                marker
                    .parsed
                    .read_value()
                    .is_some_and(|written| written.text() == value)
            })
    })
}

fn check_name(field: Declaration<'_>, key: &str, out: &mut Findings) {
    let is_camel_case = key.starts_with(|first: char| first.is_ascii_lowercase())
        && key.chars().all(|next| next.is_ascii_alphanumeric());
    if !is_camel_case {
        let message = format!(
            "the JSON name {} of {} is not in camel case",
            code(key),
            name_of(field)
        );
        out.add(&CONVENTION_JSON_NAME, field.name(), message)
            .help("start it with a small letter, and use only letters and digits, as in `maxSize`");
    }
}

fn check_requirement(field: Declaration<'_>, out: &mut Findings) {
    // An older controller-gen does not read `+required`, but people do.
    let is_stated = field
        .written_markers()
        .iter()
        .any(|marker| marker.definition.requirement().is_some());
    if is_stated {
        return;
    }
    let message = format!("{} is marked neither optional nor required", name_of(field));
    let finding = out.add(&CONVENTION_OPTIONAL_OR_REQUIRED, field.name(), message);
    let marker = match field.is_required() {
        Some(false) => "+optional",
        _ => "+required",
    };
    finding.help(format!("add `// {marker}`, which is what it is now"));
    if let Some(edits) = field.add_markers(&[marker]) {
        finding.fix(Fix::safe(format!("Add `{marker}`"), edits));
    }
}

/// A field of this name may also hold something else, such as the conditions of a policy.
fn is_list_of_conditions(go: &GoValue<'_>) -> bool {
    let Some(item) = go.items().filter(|_| go.base == Some(BaseType::List)) else {
        return false;
    };
    match item.base {
        Some(BaseType::Foreign(foreign)) => foreign.name.ends_with("Condition"),
        _ => item.has_field("type") && item.has_field("status"),
    }
}

fn check_conditions(field: Declaration<'_>, go: &GoValue<'_>, out: &mut Findings) {
    let item = go.items().and_then(|item| item.base);
    let mut needs = Vec::new();
    if !matches!(item, Some(BaseType::Foreign(foreign)) if foreign.is_meta("Condition")) {
        needs.push("the type `[]metav1.Condition`");
    }
    if !has_marker(go, "listType", Some("map")) {
        needs.push("`// +listType=map`");
    }
    if !has_marker(go, "listMapKey", Some("type")) {
        needs.push("`// +listMapKey=type`");
    }
    if field.is_required() == Some(true) {
        needs.push("`// +optional`");
    }
    if needs.is_empty() {
        return;
    }
    let message = format!(
        "{} does not have the usual shape of conditions",
        name_of(field)
    );
    let finding = out.add(&CONVENTION_CONDITIONS, field.name(), message);
    finding.help(format!("give it {}", series(needs, "and")));
    let markers = ["+listType=map", "+listMapKey=type"];
    let has_usual_items =
        matches!(item, Some(BaseType::Foreign(foreign)) if foreign.is_meta("Condition"));
    if has_usual_items
        && !has_marker(go, "listType", None)
        && field.accepts(&markers)
        && let Some(edits) = field.add_markers(&markers)
    {
        finding.fix(Fix::needing_a_look("Key the conditions by `type`", edits));
    }
}

fn check_list_type(field: Declaration<'_>, go: &GoValue<'_>, out: &mut Findings) {
    const MARKER: &str = "+listType=atomic";
    if go.base != Some(BaseType::List) || go.marshaler.is_some() || has_marker(go, "listType", None)
    {
        return;
    }
    let message = format!("the list {} has no list type", name_of(field));
    let finding = out.add(&CONVENTION_LIST_TYPE, field.name(), message);
    let mut declarations = go.layers.iter().map(|layer| layer.declaration);
    let home = declarations
        .find(|declaration| declaration.accepts(&[MARKER]))
        .unwrap_or(field);
    finding.help(format!(
        "add `// {MARKER}`, `set` or `map` to {}",
        home.describe()
    ));
    // A list with no type is atomic, but this is the moment to choose.
    if home.accepts(&[MARKER])
        && let Some(edits) = home.add_markers(&[MARKER])
    {
        finding.fix(Fix::needing_a_look("Mark the list as atomic", edits));
    }
}

/// Checks the field's own value, and then its items or its map's values at any depth.
fn check_values(field: Declaration<'_>, mut go: GoValue<'_>, out: &mut Findings) {
    let mut subject = name_of(field);
    // A list type may hold itself.
    for _ in 0..NESTING {
        let Some(expected) = Expected::of(&go).filter(|_| go.marshaler.is_none()) else {
            return;
        };
        check_bound(field, &subject, &go, &expected, out);
        let inner = match go.base {
            Some(BaseType::BuiltIn(name)) => return check_number_type(field, &subject, name, out),
            Some(BaseType::List) => go.items(),
            Some(BaseType::Map) => go.values(),
            _ => None,
        };
        let Some(inner) = inner else { return };
        go = inner;
        subject = format!("each value in {}", name_of(field));
    }
}

fn check_number_type(field: Declaration<'_>, subject: &str, name: &str, out: &mut Findings) {
    let help = match name {
        "bool" | "string" | "int32" | "int64" => return,
        "float32" | "float64" => "use an integer, a string or a `resource.Quantity`",
        _ => "use `int32` or `int64`, with a `Minimum` and a `Maximum` for the range",
    };
    out.add(
        &CONVENTION_NUMBER_TYPE,
        field.name(),
        format!("{subject} has the type `{name}`"),
    )
    .help(help);
}

fn check_bound(
    field: Declaration<'_>,
    subject: &str,
    go: &GoValue<'_>,
    expected: &Expected<'_>,
    out: &mut Findings,
) {
    let (marker, ty) = match go.base {
        Some(BaseType::BuiltIn("string") | BaseType::Bytes) => ("MaxLength", "string"),
        Some(BaseType::List) => ("MaxItems", "array"),
        _ => return,
    };
    let is_bounded = expected
        .settings
        .iter()
        .any(|setting| match setting.keyword {
            "maxLength" | "maxItems" | "enum" => true,
            "format" => setting
                .value
                .as_ref()
                .is_some_and(|format| matches!(format.text(), "date" | "date-time" | "duration")),
            _ => false,
        });
    // No marker reaches the values of a `map[string]string`, and labels need no type of their own.
    if !is_bounded && let Ok(placement) = go.place_marker(marker, "100", ty) {
        out.add(
            &CONVENTION_MAX_SIZE,
            field.name(),
            format!("{subject} has no `{marker}`"),
        )
        .help(format!("choose a bound, as with {}", placement.advice));
    }
}
