//! ValidatingAdmissionPolicy: its expressions, and what it makes of a write.
//!
//! [`Policies::admit`] follows the server's dispatcher. For each binding it asks whether the write
//! is selected (`matching`), finds the params (`params`), and runs the expressions (`evaluate`) on
//! the variables that `request` makes. `expressions` compiles them, and `field_types` gives `object`
//! a type, so that a field which does not exist can be found.
//!
//! It mirrors k8s.io/apiserver/pkg/admission/plugin/policy. What only a cluster knows, such as the
//! user, is an unknown value here. An expression that depends on one gives no verdict.

mod evaluate;
mod expressions;
mod field_types;
mod matching;
mod params;
mod request;

pub use expressions::{Environment, Expression, Purpose};
pub use field_types::FieldTypes;
pub use params::Param;
pub use request::{Resource, Write};

use std::collections::HashMap;

use crdvet_base::kube::KubeVersion;
use crdvet_yaml::{ABSENT, Node, NodeId};
use evaluate::PolicyRun;
use matching::Match;
use params::Found;
use request::Request;

/// The kinds that policies are never applied to, so that no policy can lock its own repair out.
const EXEMPT_KINDS: [&str; 4] = [
    "MutatingAdmissionPolicy",
    "MutatingAdmissionPolicyBinding",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
];

/// A ValidatingAdmissionPolicy that the server accepts, with its bindings.
pub struct Policy<'a> {
    pub object: &'a Node,
    pub bindings: Vec<&'a Node>,
    expressions: Vec<Expression>,
}

fn spec_of(object: &Node) -> &Node {
    object.get("spec").unwrap_or(&ABSENT)
}

fn name_of(object: &Node) -> &str {
    object.at(&["metadata", "name"]).map_or("", Node::text)
}

impl<'a> Policy<'a> {
    pub fn compile(object: &'a Node, kube: KubeVersion) -> Self {
        let spec = spec_of(object);
        Self {
            object,
            bindings: Vec::new(),
            expressions: Environment::of_policy(spec, kube).compile_policy(spec),
        }
    }

    pub fn name(&self) -> &'a str {
        name_of(self.object)
    }

    pub fn spec(&self) -> &'a Node {
        spec_of(self.object)
    }

    /// Whether an expression that ends in an error counts against the write.
    fn fails_closed(&self) -> bool {
        self.spec().text_of("failurePolicy") != "Ignore"
    }
}

/// The policies of a cluster, and the other objects that they read.
#[derive(Default)]
pub struct Policies<'a> {
    pub policies: Vec<Policy<'a>>,
    pub params: Vec<Param>,
    /// The Namespaces, by their names. A namespace that is not among them has unknown labels.
    pub namespaces: HashMap<&'a str, &'a Node>,
}

/// What the policies make of one write.
#[derive(Default)]
pub struct Admission {
    pub objections: Vec<Objection>,
    /// The expressions that may or may not object, since they depend on something unknown.
    pub not_run: Vec<NodeId>,
}

/// A reason for which a policy denies a write, or warns of it.
pub struct Objection {
    pub policy: String,
    /// Whether the write is denied. If not, the binding only warns.
    pub is_denial: bool,
    /// The expression that objects, or the `paramRef` that finds nothing.
    pub cause: NodeId,
    pub reason: Reason,
}

#[derive(Clone)]
pub enum Reason {
    /// A validation is false. This holds its message, or else its expression.
    False(String),
    /// An expression ended in this error, and `failurePolicy` is `Fail`.
    Error(String),
    /// The binding's params cannot be had, for this reason.
    Params(String),
}

impl Reason {
    pub fn text(&self) -> &str {
        match self {
            Self::False(text) | Self::Error(text) | Self::Params(text) => text,
        }
    }
}

impl Policies<'_> {
    pub fn admit(&self, write: &Write<'_>) -> Admission {
        let mut admission = Admission::default();
        let resource = &write.resource;
        if resource.is_built_in()
            && (EXEMPT_KINDS.contains(&resource.kind) || resource.kind.ends_with("Review"))
        {
            return admission;
        }
        let request = Request::new(write, &self.namespaces);
        for policy in &self.policies {
            let constraints = policy.spec().get("matchConstraints").unwrap_or(&ABSENT);
            let Some(Match { version, is_sure }) = matching::select(constraints, &request) else {
                continue;
            };
            for binding in &policy.bindings {
                let resources = spec_of(binding).get("matchResources").unwrap_or(&ABSENT);
                if let Some(of_binding) = matching::select(resources, &request) {
                    let matched = Match {
                        version,
                        is_sure: is_sure && of_binding.is_sure,
                    };
                    self.apply(policy, spec_of(binding), &request, matched, &mut admission);
                }
            }
        }
        admission
    }

    /// Applies a policy through one of its bindings, once for each of the params.
    fn apply(
        &self,
        policy: &Policy<'_>,
        binding: &Node,
        request: &Request<'_>,
        matched: Match<'_>,
        admission: &mut Admission,
    ) {
        let mut failures = Vec::new();
        match params::find(&self.params, policy.spec(), binding, request) {
            Found::Params(all) => {
                for params in all {
                    failures.extend(PolicyRun::new(policy, request, matched.version, params).run());
                }
            }
            Found::Fault { cause, why } if policy.fails_closed() => {
                failures.push(evaluate::FailedExpression {
                    cause,
                    reason: Some(Reason::Params(why)),
                    always_denies: true,
                })
            }
            Found::Fault { .. } => {}
        }

        let has_action = |wanted| {
            binding
                .items_of("validationActions")
                .iter()
                .any(|action| action.text() == wanted)
        };
        for failure in failures {
            let is_denial = failure.always_denies || has_action("Deny");
            // `Audit` only writes to the server's log.
            if !is_denial && !has_action("Warn") {
                continue;
            }
            match failure.reason {
                Some(reason) if matched.is_sure => admission.objections.push(Objection {
                    policy: policy.name().to_owned(),
                    is_denial,
                    cause: failure.cause,
                    reason,
                }),
                _ => admission.not_run.push(failure.cause),
            }
        }
    }
}
