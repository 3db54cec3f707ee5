//! Applies the parts of a JSON Schema that Kubernetes' dialect lacks, such as `$ref`, `if` and
//! `patternProperties`.
//!
//! The `jsonschema` crate validates against the whole schema. What our own validator has reported
//! already is then left out.

use std::collections::HashSet;

use jsonschema::error::{TypeKind, ValidationErrorKind};
use jsonschema::{Draft, ValidationError, Validator};
use serde_json::{Map, Value as Json};

use super::meta::is_too_large_to_list_errors;
use super::meta_tree::YamlTree;
use super::reference_budget;
use crate::admit::{Violation, ViolationKind};
use crdvet_base::capped::SHOWN;
use crdvet_base::limits::SCHEMA_REFERENCES;
use crdvet_base::wording::{closest, code, one_of, series, suggest_or};
use crdvet_yaml::{File, Node, Pointer};

pub struct FullSchema {
    validator: Validator<YamlTree>,
    /// The schema as it is written, into which findings point.
    pub file: File,
}

impl FullSchema {
    /// Takes a file whose first document is the schema. Fails with the reason if the schema cannot
    /// be used. That includes a `$ref` to another file, since those are never fetched.
    pub fn compile(file: File) -> Result<Self, &'static str> {
        let mut json = file
            .documents
            .first()
            .map_or(Json::Null, |document| document.root.to_json());
        let draft = draft_of(&json);
        loosen(&mut json);
        if reference_budget::guard_references(&mut json) > SCHEMA_REFERENCES {
            return Err("it has more `$ref`s than the limit");
        }
        let options = jsonschema::options_for::<YamlTree>()
            .with_draft(draft)
            .should_validate_formats(false)
            .with_keyword(reference_budget::KEYWORD, |_, _, _| {
                Ok(Box::new(reference_budget::Step))
            })
            .offline();
        match options.build(&json) {
            Ok(validator) => Ok(Self { validator, file }),
            Err(error) if matches!(error.kind(), ValidationErrorKind::Referencing(_)) => {
                Err("a `$ref` in it leads out of the file, or to nothing")
            }
            Err(_) => Err("it is not a valid JSON Schema"),
        }
    }

    /// Returns what the schema rejects in a resource, apart from the places that `known` covers.
    pub fn more_violations(&self, resource: &Node, known: &[Violation]) -> Vec<Violation> {
        let Some(errors) = reference_budget::within_budget(|| self.errors(resource)) else {
            let predicate =
                "takes more than the limit of steps to validate against the `$ref`s of its schema";
            return vec![
                Violation::new(ViolationKind::Limit, &Pointer::default(), predicate)
                    .help("pass its CRD with `--crds`"),
            ];
        };
        let mut reported: HashSet<Pointer> = known.iter().map(Violation::field).collect();
        let mut violations = Vec::new();
        for error in &errors {
            for violation in self.explain(error, resource) {
                // `anyOf` and its like fail as a whole, which adds nothing to a fault inside.
                let is_explained = violation.kind == ViolationKind::Combinator
                    && known
                        .iter()
                        .any(|inner| inner.path.steps().starts_with(violation.path.steps()));
                if !is_explained && reported.insert(violation.field()) {
                    violations.push(violation);
                }
            }
        }
        violations
    }

    fn errors<'v>(&'v self, resource: &'v Node) -> Vec<ValidationError<'v>> {
        if self.validator.is_valid(resource) {
            Vec::new()
        } else if is_too_large_to_list_errors(resource) {
            self.validator
                .validate(resource)
                .err()
                .into_iter()
                .collect()
        } else {
            self.validator.iter_errors(resource).take(SHOWN).collect()
        }
    }

    fn explain(&self, error: &ValidationError<'_>, resource: &Node) -> Vec<Violation> {
        let path = Pointer::from_rfc6901(error.instance_path().as_str(), resource);
        let (value, _) = resource.descend(&path);
        let Some(root) = self.file.documents.first().map(|document| &document.root) else {
            return Vec::new();
        };
        let mut keyword_path = Pointer::from_rfc6901(error.schema_path().as_str(), root);
        let (keyword, _) = root.descend(&keyword_path);
        keyword_path.pop();
        let (schema, _) = root.descend(&keyword_path);

        let mut violations = Vec::new();
        match error.kind() {
            ValidationErrorKind::AdditionalProperties { unexpected }
            | ValidationErrorKind::UnevaluatedProperties { unexpected } => {
                for key in unexpected.iter().take(SHOWN) {
                    violations.push(unknown_field(&path, key, schema));
                }
            }
            // The server drops a null before it validates, and keeps `status` out of a create.
            _ if value.is_null() => {}
            ValidationErrorKind::Required { property }
                if path.is_root() && property == "status" => {}
            kind => {
                let (kind, predicate) = describe(kind, value);
                let mut violation = Violation::new(kind, &path, predicate);
                violation.keyword = Some(keyword.id());
                violations.push(violation);
            }
        }
        violations
    }
}

fn unknown_field(holder: &Pointer, key: &str, schema: &Node) -> Violation {
    let meant = closest(
        key,
        schema
            .entries_of("properties")
            .iter()
            .map(|field| &*field.key),
    );
    let mut violation = Violation::new(
        ViolationKind::UnknownField,
        &holder.join(key),
        "is not in the schema",
    )
    .help(suggest_or(key, meant, "remove it"));
    violation.suggestion = meant.map(Into::into);
    violation
}

/// Returns the kind of a fault, and the end of a sentence that starts with the value's name.
fn describe(error: &ValidationErrorKind, value: &Node) -> (ViolationKind, String) {
    use ValidationErrorKind as Error;
    let must_be = |kind, demand: String| {
        (
            kind,
            format!("is {}, but must be {demand}", value.describe()),
        )
    };
    let text_of = |option: &Json| {
        option
            .as_str()
            .map_or_else(|| option.to_string(), str::to_owned)
    };
    match error {
        Error::Required { property } => {
            let key = text_of(property);
            (
                ViolationKind::Required(key.as_str().into()),
                format!("lacks the required field {}", code(&key)),
            )
        }
        Error::Type {
            kind: TypeKind::Single(only),
        } => must_be(ViolationKind::Type, format!("of type {only}")),
        Error::Type {
            kind: TypeKind::Multiple(all),
        } => must_be(
            ViolationKind::Type,
            format!(
                "of type {}",
                series(all.iter().map(|one| one.to_string()), "or")
            ),
        ),
        Error::Enum { options } => must_be(
            ViolationKind::Enum,
            one_of(
                options
                    .as_array()
                    .map_or(&[][..], Vec::as_slice)
                    .iter()
                    .map(text_of),
            ),
        ),
        Error::Constant { expected_value } => {
            must_be(ViolationKind::Enum, code(text_of(expected_value)))
        }
        Error::Minimum { limit } => must_be(ViolationKind::Bound, format!("at least {limit}")),
        Error::Maximum { limit } => must_be(ViolationKind::Bound, format!("at most {limit}")),
        Error::ExclusiveMinimum { limit } => {
            must_be(ViolationKind::Bound, format!("above {limit}"))
        }
        Error::ExclusiveMaximum { limit } => {
            must_be(ViolationKind::Bound, format!("below {limit}"))
        }
        Error::MultipleOf { multiple_of } => {
            must_be(ViolationKind::Bound, format!("a multiple of {multiple_of}"))
        }
        Error::Pattern { pattern } => must_be(
            ViolationKind::Pattern,
            format!("text that matches {}", code(pattern)),
        ),
        Error::MinItems { limit } | Error::MinLength { limit } | Error::MinProperties { limit } => {
            (
                ViolationKind::TooFew,
                format!("is smaller than the least size of {limit}"),
            )
        }
        Error::MaxItems { limit } | Error::MaxLength { limit } | Error::MaxProperties { limit } => {
            (
                ViolationKind::TooMany,
                format!("is larger than the greatest size of {limit}"),
            )
        }
        Error::UniqueItems => (
            ViolationKind::Duplicate,
            "has the same item twice".to_owned(),
        ),
        Error::FalseSchema => (ViolationKind::Denied, "is not allowed here".to_owned()),
        Error::BacktrackLimitExceeded { .. } => (
            ViolationKind::Limit,
            "takes too long to match against its pattern".to_owned(),
        ),
        other => (
            ViolationKind::Combinator,
            format!("does not meet the schema's `{}`", other.keyword()),
        ),
    }
}

/// Converters often leave `$schema` out, or name no draft in it. [`loosen`] turns draft 4 into 7.
fn draft_of(schema: &Json) -> Draft {
    match schema.get("$schema").and_then(Json::as_str) {
        Some(name) if name.contains("2020-12") => Draft::Draft202012,
        Some(name) if name.contains("2019-09") => Draft::Draft201909,
        None if schema.get("$defs").is_some() => Draft::Draft202012,
        _ => Draft::Draft7,
    }
}

/// Makes a schema that came from a CRD accept what the server does, at every depth.
fn loosen(json: &mut Json) {
    match json {
        Json::Array(items) => {
            for item in items {
                loosen(item);
            }
        }
        Json::Object(schema) => {
            loosen_keywords(schema);
            for value in schema.values_mut() {
                loosen(value);
            }
        }
        _ => {}
    }
}

/// Each test here includes the type of the value, since `schema` may also be a map of `properties`
/// in which a field has a keyword's name.
fn loosen_keywords(schema: &mut Map<String, Json>) {
    let is_true = |schema: &Map<String, Json>, key| schema.get(key) == Some(&Json::Bool(true));
    if schema.get("$schema").is_some_and(Json::is_string) {
        schema.remove("$schema");
    }
    if is_true(schema, "x-kubernetes-preserve-unknown-fields")
        && schema.get("additionalProperties") == Some(&Json::Bool(false))
    {
        schema.remove("additionalProperties");
    }
    if is_true(schema, "x-kubernetes-int-or-string")
        || schema
            .get("format")
            .is_some_and(|format| format == "int-or-string")
    {
        schema.insert("type".to_owned(), Json::from(["integer", "string"]));
    }
    for (exclusive, bound) in [
        ("exclusiveMinimum", "minimum"),
        ("exclusiveMaximum", "maximum"),
    ] {
        if is_true(schema, exclusive)
            && let Some(limit) = schema.remove(bound)
        {
            schema.insert(exclusive.to_owned(), limit);
        } else if schema.get(exclusive).is_some_and(Json::is_boolean) {
            schema.remove(exclusive);
        }
    }

    // The server sets a default before it looks for the required fields.
    let mut defaulted = HashSet::new();
    for (name, field) in schema
        .get("properties")
        .and_then(Json::as_object)
        .into_iter()
        .flatten()
    {
        if field.get("default").is_some() {
            defaulted.insert(name.clone());
        }
    }
    if let Some(Json::Array(required)) = schema.get_mut("required") {
        required.retain(|name| name.as_str().is_none_or(|name| !defaulted.contains(name)));
    }
}
