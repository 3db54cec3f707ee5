//! Finds the objects that a binding's `paramRef` names, as `CollectParams` does.

use super::matching::{Answer, selects};
use super::request::Request;
use crate::admit::Unknowns;
use crate::builtin::BuiltIn;
use crate::builtin::stored::{Moment, Storage};
use crdvet_base::kube::KubeVersion;
use crdvet_base::wording::code;
use crdvet_cel::Value;
use crdvet_yaml::{Node, NodeId};

/// An object that a binding may pass to its policy as `params`.
pub struct Param {
    group: String,
    kind: String,
    name: String,
    is_namespaced: bool,
    /// It is empty if the manifest has none, and then the object may be in any namespace.
    namespace: String,
    value: Value,
}

fn group_of(object: &Node) -> &str {
    object
        .text_of("apiVersion")
        .split_once('/')
        .map_or("", |(group, _)| group)
}

impl Param {
    /// Takes a built-in object as it is written, or a custom resource with its CRD's defaults.
    pub fn new(object: &Node, is_namespaced: bool, unknowns: &Unknowns, kube: KubeVersion) -> Self {
        let namespace = object.at(&["metadata", "namespace"]).map_or("", Node::text);
        let storage = Storage {
            kube,
            moment: Moment::Stored,
            is_namespaced,
            namespace: Some(namespace).filter(|namespace| !namespace.is_empty()),
            unknowns,
        };
        let value = match BuiltIn::of(object) {
            Some(kind) => storage.built_in(object, &kind),
            None => storage.custom(object, object.text_of("apiVersion")),
        };
        Self {
            group: group_of(object).to_owned(),
            kind: object.text_of("kind").to_owned(),
            name: super::name_of(object).to_owned(),
            is_namespaced,
            namespace: namespace.to_owned(),
            value,
        }
    }
}

pub enum Found {
    /// The policy runs once for each of these values.
    Params(Vec<Value>),
    /// The binding cannot be used for this write.
    Fault { cause: NodeId, why: String },
}

/// `policy` and `binding` are the `spec` of each.
pub fn find(all: &[Param], policy: &Node, binding: &Node, request: &Request<'_>) -> Found {
    let (Some(kind), Some(reference)) = (policy.field("paramKind"), binding.field("paramRef"))
    else {
        return Found::Params(vec![Value::Null]);
    };
    let fault = |why: String| Found::Fault {
        cause: reference.id(),
        why,
    };
    let kind_name = kind.text_of("kind");
    let of_kind: Vec<&Param> = all
        .iter()
        .filter(|param| param.kind == kind_name && param.group == group_of(kind))
        .collect();

    // Of a custom kind with no object at all, the scope is unknown and makes no difference.
    let is_namespaced = match BuiltIn::of(kind) {
        Some(built_in) => Some(built_in.is_namespaced),
        None => of_kind.first().map(|param| param.is_namespaced),
    };
    let mut namespace =
        Some(reference.text_of("namespace")).filter(|namespace| !namespace.is_empty());
    match (is_namespaced, namespace) {
        (Some(false), Some(_)) => {
            return fault(format!(
                "`paramRef` has a `namespace`, but a {kind_name} has none"
            ));
        }
        (Some(true), None)
            if !request.write.resource.is_namespaced && !request.write.resource.is_namespace() =>
        {
            return fault("`paramRef` has no `namespace`, and neither has this object".to_owned());
        }
        (Some(true), None) => namespace = request.write.namespace,
        _ => {}
    }

    let mut found = Vec::new();
    for param in of_kind {
        let answer = is_referred_to(param, reference).min(is_in_namespace(param, namespace));
        match answer {
            Answer::Yes => found.push(param.value.clone()),
            Answer::Unknown => found.push(Value::Unknown),
            Answer::No => {}
        }
    }
    if found.is_empty() && reference.text_of("parameterNotFoundAction") == "Deny" {
        let wanted = match reference.text_of("name") {
            "" => "that its selector matches".to_owned(),
            name => format!("named {}", code(name)),
        };
        let place = namespace
            .map(|namespace| format!(" in {}", code(namespace)))
            .unwrap_or_default();
        return fault(format!("its binding finds no {kind_name} {wanted}{place}"));
    }
    Found::Params(found)
}

fn is_referred_to(param: &Param, reference: &Node) -> Answer {
    match reference.field("selector") {
        Some(selector) => selects(selector, &param.value),
        None if param.name == reference.text_of("name") => Answer::Yes,
        None => Answer::No,
    }
}

fn is_in_namespace(param: &Param, namespace: Option<&str>) -> Answer {
    if !param.is_namespaced || param.namespace.is_empty() {
        return Answer::Yes;
    }
    match namespace {
        Some(namespace) if namespace == param.namespace => Answer::Yes,
        Some(_) => Answer::No,
        None => Answer::Unknown,
    }
}
