//! Whether a policy's `matchConstraints`, or a binding's `matchResources`, select a write.

use super::request::{Request, field};
use crate::builtin::is_operator_met;
use crdvet_cel::Value;
use crdvet_yaml::{ABSENT, Node};

/// The label that the server gives each Namespace, with its name.
const NAME_LABEL: &str = "kubernetes.io/metadata.name";

#[derive(Clone, Copy)]
pub struct Match<'r> {
    /// The version in which the policy sees the object.
    pub version: &'r str,
    /// This is false if the match depends on labels that are unknown.
    pub is_sure: bool,
}

/// The order is such that `min` is "and", and `max` is "or".
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Answer {
    No,
    Unknown,
    Yes,
}

/// Returns `None` if the write is certainly not selected.
pub fn select<'r>(criteria: &Node, request: &Request<'r>) -> Option<Match<'r>> {
    if matched_version(criteria, "excludeResourceRules", request).is_some() {
        return None;
    }
    // A binding without rules takes all that its policy does.
    let mut version = request.write.resource.version;
    if !criteria.items_of("resourceRules").is_empty() {
        version = matched_version(criteria, "resourceRules", request)?;
    }

    let mut answer = Answer::Yes;
    if let Some(selector) = criteria.field("namespaceSelector") {
        answer = selects_namespace(selector, request);
    }
    if let Some(selector) = criteria.field("objectSelector") {
        let objects = request.objects(request.write.resource.version);
        let mut either = selects(selector, &objects.new);
        if request.write.old.is_some() {
            either = either.max(selects(selector, &objects.old));
        }
        answer = answer.min(either);
    }
    (answer != Answer::No).then_some(Match {
        version,
        is_sure: answer == Answer::Yes,
    })
}

/// Returns the version that one of the rules under `key` names. That is the version of the write, or
/// under `matchPolicy: Equivalent` any other of the resource.
fn matched_version<'r>(criteria: &Node, key: &str, request: &Request<'r>) -> Option<&'r str> {
    let resource = &request.write.resource;
    let mut rules = Vec::new();
    for rule in criteria.items_of(key) {
        if covers_resource(rule, request) {
            rules.push(rule);
        }
    }
    if rules
        .iter()
        .any(|rule| lists(rule, "apiVersions", resource.version))
    {
        return Some(resource.version);
    }
    if criteria.text_of("matchPolicy") == "Exact" {
        return None;
    }
    rules.iter().find_map(|rule| {
        resource
            .versions
            .iter()
            .copied()
            .find(|version| lists(rule, "apiVersions", version))
    })
}

fn lists(rule: &Node, key: &str, wanted: &str) -> bool {
    rule.items_of(key)
        .iter()
        .any(|item| item.text() == wanted || item.text() == "*")
}

/// Whether the rule selects the write, if its versions are left aside.
fn covers_resource(rule: &Node, request: &Request<'_>) -> bool {
    let resource = &request.write.resource;
    let has_scope = match rule.text_of("scope") {
        "Cluster" => !resource.is_namespaced,
        "Namespaced" => resource.is_namespaced,
        _ => true,
    };
    // To a policy, `pods/*` includes the Pods themselves.
    let has_resource = rule.items_of("resources").iter().any(|item| {
        let plural = item.text().strip_suffix("/*").unwrap_or(item.text());
        plural == "*" || plural == resource.plural
    });
    let names = rule.items_of("resourceNames");
    let name = request
        .write
        .object
        .at(&["metadata", "name"])
        .unwrap_or(&ABSENT);
    has_scope
        && has_resource
        && lists(rule, "apiGroups", resource.group)
        && lists(rule, "operations", request.operation())
        && (names.is_empty() || names.contains(name))
}

fn selects_namespace(selector: &Node, request: &Request<'_>) -> Answer {
    let resource = &request.write.resource;
    if resource.is_namespace() {
        return selects(selector, &request.objects(resource.version).new);
    }
    if !resource.is_namespaced {
        return Answer::Yes;
    }
    // This one label is known even if the Namespace is not.
    let namespace = request.namespace_object();
    selects_labels(selector, |key| match key {
        NAME_LABEL => field(namespace, &["metadata", "name"]),
        _ => field(namespace, &["metadata", "labels", key]),
    })
}

/// Whether a label selector selects the object.
pub fn selects(selector: &Node, object: &Value) -> Answer {
    selects_labels(selector, |key| field(object, &["metadata", "labels", key]))
}

fn selects_labels<'v>(selector: &Node, label: impl Fn(&str) -> Option<&'v Value>) -> Answer {
    let mut answer = Answer::Yes;
    for wanted in selector.entries_of("matchLabels") {
        answer = answer.min(meets(
            label(&wanted.key),
            "In",
            std::slice::from_ref(&wanted.value),
        ));
    }
    for requirement in selector.items_of("matchExpressions") {
        let value = label(requirement.text_of("key"));
        answer = answer.min(meets(
            value,
            requirement.text_of("operator"),
            requirement.items_of("values"),
        ));
    }
    answer
}

fn meets(label: Option<&Value>, operator: &str, values: &[Node]) -> Answer {
    let is_listed = match label {
        Some(Value::String(text)) => values.iter().any(|value| value.text() == &**text),
        Some(_) => return Answer::Unknown,
        None => false,
    };
    if is_operator_met(operator, label.is_some(), is_listed) {
        Answer::Yes
    } else {
        Answer::No
    }
}
