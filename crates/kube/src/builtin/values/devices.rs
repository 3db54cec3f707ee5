//! ResourceClaim, ResourceClaimTemplate and DeviceClass, as in `pkg/apis/resource/validation`.

use std::collections::BTreeSet;

use super::admission_policy::report_compile_error;
use super::checks::unique;
use super::field::Field;
use super::formats::{
    DRIVER, LABEL, LABEL_VALUE, QUALIFIED, SUBDOMAIN, TextFormat, ensure, is_identifier,
    text_format,
};
use super::metadata;
use super::pod::resources::{RESOURCE, is_extended};
use crdvet_base::names::NameCheck;
use crdvet_base::wording::{closest, suggest_or};
use crdvet_cel::{Dialect, Program, Type, syntax_error};

/// The limit on each list of requests, constraints, selectors or configurations.
const MOST_ITEMS: usize = 32;
const MOST_TEXT_BYTES: usize = 10 << 10;
const ATTRIBUTE: TextFormat = text_format(attribute_name, "write it like `gpu.example.com/model`");

pub fn device_class(root: Field<'_>) {
    let spec = root.get("spec");
    selectors(spec.get("selectors"));
    for entry in spec.get("config").at_most_items(MOST_ITEMS).items() {
        configuration(entry);
    }
    let resource = spec.get("extendedResourceName").has_format(RESOURCE);
    if resource.is_set() && !is_extended(resource.text()) {
        resource.reject(
            "names a resource of Kubernetes itself",
            "write it like `example.com/gpu`",
        );
    }
}

pub fn claim_template(root: Field<'_>) {
    let template = root.get("spec");
    metadata::check_claim_template(template.get("metadata"));
    claim_spec(template.get("spec"));
}

pub fn claim_spec(spec: Field<'_>) {
    let devices = spec.get("devices");
    let requests = devices.get("requests").at_most_items(MOST_ITEMS);
    let mut names = BTreeSet::new();
    for entry in requests.items() {
        request(entry, &mut names);
    }
    unique(requests.items().map(|entry| entry.get("name")));

    for constraint in devices.get("constraints").at_most_items(MOST_ITEMS).items() {
        request_references(constraint.get("requests"), requests, &names);
        match constraint
            .set_fields(&["matchAttribute", "distinctAttribute"])
            .next()
        {
            Some(attribute) => {
                attribute.has_format(ATTRIBUTE);
            }
            None => constraint.requires(&["matchAttribute"]),
        }
    }
    for entry in devices.get("config").at_most_items(MOST_ITEMS).items() {
        request_references(entry.get("requests"), requests, &names);
        configuration(entry);
    }
}

/// Checks a request, and adds the names by which it and its alternatives can be referred to.
fn request(request: Field<'_>, names: &mut BTreeSet<String>) {
    let name = request.get("name").required().has_format(LABEL).text();
    names.insert(name.to_owned());
    let exactly = request.get("exactly");
    let alternatives = request.get("firstAvailable").unless_zero().at_most_items(8);
    if exactly.is_set() {
        alternatives.forbidden_given(&[exactly], "together with `exactly`");
        wanted_devices(exactly);
    } else {
        if !alternatives.is_set() {
            exactly.report_missing(&[], "without `firstAvailable`", "");
        }
        for alternative in alternatives.items() {
            let own_name = alternative.get("name").required().has_format(LABEL);
            names.insert(format!("{name}/{}", own_name.text()));
            wanted_devices(alternative);
        }
        unique(
            alternatives
                .items()
                .map(|alternative| alternative.get("name")),
        );
    }
}

fn wanted_devices(request: Field<'_>) {
    request
        .get("deviceClassName")
        .required()
        .has_format(SUBDOMAIN);
    selectors(request.get("selectors"));
    let mode = request
        .get("allocationMode")
        .unless_zero()
        .one_of(&["ExactCount", "All"]);
    let count = request.get("count").unless_zero().at_least(1);
    if mode.text() == "All" {
        count.forbidden_given(&[mode], "when `allocationMode` is `All`");
    }
    for toleration in request.items_of("tolerations") {
        toleration.get("key").unless_zero().has_format(QUALIFIED);
        toleration
            .get("effect")
            .unless_zero()
            .one_of(&["NoSchedule", "NoExecute", "None"]);
        let operator = toleration
            .get("operator")
            .unless_zero()
            .one_of(&["Equal", "Exists"]);
        let value = toleration
            .get("value")
            .unless_zero()
            .has_format(LABEL_VALUE);
        if operator.text() == "Exists" {
            value.forbidden_given(&[operator], "when `operator` is `Exists`");
        }
    }
}

fn request_references<'a>(list: Field<'a>, requests: Field<'a>, names: &BTreeSet<String>) {
    for reference in list.at_most_items(MOST_ITEMS).items().take(MOST_ITEMS) {
        if !names.contains(reference.text()) {
            let meant = closest(reference.text(), names.iter().map(String::as_str));
            let help = suggest_or(
                reference.text(),
                meant,
                "name an item of `devices.requests`",
            );
            let predicate = format!(
                "is {}, which is no request of this claim",
                reference.shown()
            );
            reference.reject_given(&[requests], predicate, help);
        }
    }
    unique(list.items());
}

fn configuration(entry: Field<'_>) {
    let opaque = entry.get("opaque");
    opaque.get("driver").required().has_format(DRIVER);
    let parameters = opaque.get("parameters");
    if !parameters.is_set() {
        parameters.report_missing(&[], "", "");
    } else if parameters.node.as_map().is_none() {
        parameters.reject("must be an object", "write `key: value` lines under it");
    } else if parameters.is_created()
        && parameters.node.to_json().to_string().len() > MOST_TEXT_BYTES
    {
        parameters.reject("is larger than the limit of 10 KiB", "shorten it");
    }
}

fn selectors(list: Field<'_>) {
    for selector in list.at_most_items(MOST_ITEMS).items() {
        let expression = selector
            .at(&["cel", "expression"])
            .not_blank()
            .at_most_bytes(MOST_TEXT_BYTES);
        if !expression.text().trim().is_empty() && expression.text().len() <= MOST_TEXT_BYTES {
            compile_selector(expression);
        }
    }
}

/// Mirrors `CompileCELExpression` of k8s.io/dynamic-resource-allocation, without its cost estimate.
fn compile_selector(expression: Field<'_>) {
    let source = expression.text();
    let dialect = Dialect::Kubernetes(expression.kube());
    // Only device selectors have the macro `cel.bind`, so our type checker does not know it.
    if source.contains("cel.bind") {
        if let Some(error) = syntax_error(source, dialect) {
            report_compile_error(expression, &expression.path(), &error);
        }
        return;
    }

    let by_domain = |value| Type::map(Type::String, Type::map(Type::String, value));
    let mut fields = vec![
        ("driver", Type::String),
        ("attributes", by_domain(Type::Dyn)),
        ("capacity", by_domain(Type::Quantity)),
    ];
    if expression.target_is_at_least(36) {
        fields.push(("allowMultipleAllocations", Type::Bool));
    }
    let variables = [("device", Type::object(fields))];
    // An attribute may be of any type, so the expression may end in one.
    let mut compiled = Program::compile_any_type(source, dialect, &variables);
    if compiled
        .as_ref()
        .is_ok_and(|program| *program.result_type() != Type::Dyn)
    {
        compiled = compiled.and_then(|program| program.giving(&Type::Bool));
    }
    for error in compiled.err().unwrap_or_default() {
        report_compile_error(expression, &expression.path(), &error);
    }
}

fn attribute_name(text: &str) -> NameCheck {
    let (domain, name) = text
        .split_once('/')
        .ok_or("it has no domain before a `/`")?;
    // The server does not look into a name with several slashes.
    if name.contains('/') {
        return Ok(());
    }
    (DRIVER.check)(domain).map_err(|why| format!("before its `/`, {why}"))?;
    ensure(
        is_identifier(name) && name.len() <= 32,
        "what follows its `/` must be a C identifier of at most 32 characters",
    )
}
