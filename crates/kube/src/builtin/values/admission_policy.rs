//! Admission policies and their bindings, as in `pkg/apis/admissionregistration/validation`.

use super::checks::unique;
use super::field::Field;
use super::formats::{SEGMENT, SUBDOMAIN, TextFormat, ensure, is_identifier, text_format};
use super::{labels, webhooks};
use crate::admit::{Violation, ViolationKind};
use crate::policy::{Environment, Expression};
use crdvet_base::limits::POLICY_VARIABLES;
use crdvet_base::names::{self, NameCheck};
use crdvet_base::wording::grouped;
use crdvet_cel::{CompileError, Dialect, is_reserved, syntax_error};
use crdvet_yaml::Pointer;

const API_VERSION: TextFormat = text_format(api_version, "write it like `v1` or `example.com/v1`");
const KIND: TextFormat = text_format(names::kind, "write it like `ConfigMap`");
const VARIABLE: TextFormat = text_format(variable_name, "write it like `maxReplicas`");
const MESSAGE: TextFormat = text_format(
    message,
    "write one line of text; in YAML, `>-` folds a block into one",
);
const PATCH_TYPES: &[(&str, &str)] = &[
    ("ApplyConfiguration", "applyConfiguration"),
    ("JSONPatch", "jsonPatch"),
];

pub fn validating_policy(root: Field<'_>) {
    let spec = root.get("spec");
    policy(spec);
    let validations = spec.get("validations");
    let annotations = spec.get("auditAnnotations");
    if annotations.is_zero() {
        validations.required_given(annotations, "without `auditAnnotations`");
    }
    for validation in validations.items() {
        validation.get("expression").not_blank();
        validation.get("message").unless_zero().has_format(MESSAGE);
        validation
            .get("reason")
            .one_of(&["Invalid", "Forbidden", "RequestEntityTooLarge"]);
        if !validation.get("messageExpression").is_zero() {
            validation.get("messageExpression").not_blank();
        }
    }
    let name = root.at(&["metadata", "name"]);
    for annotation in annotations.at_most_items(20).items() {
        audit_annotation(annotation, name);
    }
    unique(annotations.items().map(|annotation| annotation.get("key")));
}

fn audit_annotation<'a>(annotation: Field<'a>, policy_name: Field<'a>) {
    annotation
        .get("valueExpression")
        .not_blank()
        .at_most_bytes(5 << 10);
    // In the audit log, the policy's name stands before the key.
    let key = annotation.get("key").required();
    if let Err(why) = names::qualified_name(&format!(
        "{}/{}",
        policy_name.text_or("generated"),
        key.text()
    )) {
        let predicate = format!(
            "is {}, which is not valid after the policy's name and a `/`: {why}",
            key.shown()
        );
        key.reject_given(&[policy_name], predicate, "write it like `replica-count`");
    }
}

pub fn mutating_policy(root: Field<'_>) {
    let spec = root.get("spec");
    policy(spec);
    no_deletes(spec.get("matchConstraints"));
    spec.get("reinvocationPolicy")
        .required_one_of(&["Never", "IfNeeded"]);
    for mutation in spec.get("mutations").required().items() {
        let Some((_, patch)) = mutation
            .get("patchType")
            .selects_member(mutation, PATCH_TYPES)
        else {
            continue;
        };
        // A mutation builds values of the types `Object` and `JSONPatch`, which our type checker
        // does not know.
        let expression = patch.get("expression").not_blank();
        if !expression.is_zero()
            && let Some(error) = syntax_error(expression.text(), Dialect::Kubernetes(root.kube()))
        {
            report_compile_error(expression, &expression.path(), &error);
        }
    }
}

/// Checks what validating and mutating policies share, and compiles their expressions.
fn policy(spec: Field<'_>) {
    spec.get("failurePolicy").one_of(&["Fail", "Ignore"]);
    if let Some(params) = spec.find("paramKind") {
        params.get("apiVersion").required().has_format(API_VERSION);
        params.get("kind").required().has_format(KIND);
    }
    let constraints = spec.get("matchConstraints");
    constraints.requires(&["resourceRules"]);
    match_resources(constraints);
    webhooks::conditions(spec.get("matchConditions"));

    let variables = spec.get("variables");
    if variables.count() > POLICY_VARIABLES {
        let predicate = format!(
            "has more than the limit of {} items",
            grouped(POLICY_VARIABLES as u64)
        );
        let refusal = Violation::new(ViolationKind::Limit, &variables.path(), predicate);
        variables.report(refusal.help("split the policy up"), &[]);
        return;
    }
    for variable in variables.items() {
        variable.get("name").required().has_format(VARIABLE);
        variable.get("expression").not_blank();
    }
    let expressions = Environment::of_policy(spec.node, spec.kube()).compile_policy(spec.node);
    report_compile_errors(spec, &expressions);
}

/// Reports each of the expressions under `holder` that does not compile.
pub fn report_compile_errors(holder: Field<'_>, expressions: &[Expression]) {
    for expression in expressions {
        for error in expression.errors() {
            report_compile_error(holder, &expression.path_from(holder.path()), error);
        }
    }
}

/// Reports an error in the expression at `path`. `reporter` is any field of the object.
pub fn report_compile_error(reporter: Field<'_>, path: &Pointer, error: &CompileError) {
    let predicate = format!("does not compile: {}", error.message);
    let mut violation = Violation::new(ViolationKind::Bound, path, predicate);
    violation.help.clone_from(&error.help);
    reporter.report_part(violation, error.span.range());
}

fn match_resources(matching: Field<'_>) {
    matching.get("matchPolicy").one_of(&["Equivalent", "Exact"]);
    for selector in matching.set_fields(&["namespaceSelector", "objectSelector"]) {
        labels::compiled_selector(selector);
    }
    for rule in matching
        .items_of("resourceRules")
        .chain(matching.items_of("excludeResourceRules"))
    {
        webhooks::rule(rule);
        unique(
            rule.items_of("resourceNames")
                .map(|name| name.has_format(SEGMENT)),
        );
    }
}

fn no_deletes(matching: Field<'_>) {
    for rule in matching.items_of("resourceRules") {
        for operation in rule.items_of("operations") {
            operation.one_of(&["CREATE", "UPDATE", "CONNECT", "*"]);
        }
    }
}

pub fn validating_binding(root: Field<'_>) {
    let spec = root.get("spec");
    binding(spec);
    let actions = spec.get("validationActions");
    if actions.is_zero() {
        actions.report_missing(&[], "", "the item `Deny`, `Warn` or `Audit`");
    }
    unique(
        actions
            .items()
            .map(|action| action.one_of(&["Deny", "Warn", "Audit"])),
    );
    if let Some(deny) = actions.items().find(|action| action.text() == "Deny")
        && let Some(warn) = actions.items().find(|action| action.text() == "Warn")
    {
        warn.reject_given(
            &[deny],
            "is `Warn`, which cannot be combined with `Deny`",
            "keep one of them",
        );
    }
}

pub fn mutating_binding(root: Field<'_>) {
    let spec = root.get("spec");
    binding(spec);
    no_deletes(spec.get("matchResources"));
}

fn binding(spec: Field<'_>) {
    spec.get("policyName").required().has_format(SUBDOMAIN);
    match_resources(spec.get("matchResources"));
    let Some(params) = spec.find("paramRef") else {
        return;
    };
    let name = params.get("name").unless_zero().has_format(SEGMENT);
    let selector = params.get("selector");
    labels::compiled_selector(selector);
    if selector.is_set() {
        name.forbidden_given(&[selector], "together with `selector`");
    } else {
        name.required_given(selector, "without `selector`");
    }
    params
        .get("parameterNotFoundAction")
        .required_one_of(&["Deny", "Allow"]);
}

fn api_version(text: &str) -> NameCheck {
    let (group, version) = text.split_once('/').unwrap_or(("", text));
    if !group.is_empty() {
        names::dns_subdomain(group).map_err(|why| format!("in its group, {why}"))?;
    }
    names::dns_1035_label(version).map_err(|why| format!("in its version, {why}"))
}

fn variable_name(name: &str) -> NameCheck {
    ensure(
        is_identifier(name),
        "it may hold only letters, digits and `_`, and not start with a digit",
    )?;
    ensure(!is_reserved(name), "it is a keyword of CEL")
}

fn message(text: &str) -> NameCheck {
    ensure(!text.trim().is_empty(), "it is blank")?;
    ensure(!text.trim().contains(['\n', '\r']), "it has a line break")
}
