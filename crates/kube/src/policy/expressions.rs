//! Compiles the expressions of admission policies and of webhooks' `matchConditions`.
//!
//! This mirrors `compile.go` and `composition.go` in k8s.io/apiserver/pkg/admission/plugin/cel.

use std::sync::LazyLock;

use crdvet_base::kube::KubeVersion;
use crdvet_base::limits::POLICY_VARIABLES;
use crdvet_cel::{CompileError, Dialect, Program, Type};
use crdvet_yaml::{ABSENT, Node, Pointer};

/// What an expression is for. That decides its variables and the type of its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Condition,
    Variable,
    Validation,
    Message,
    AuditAnnotation,
}

impl Purpose {
    /// Returns the key of the list that has such expressions, and their key in one of its items.
    fn keys(self) -> (&'static str, &'static str) {
        match self {
            Self::Condition => ("matchConditions", "expression"),
            Self::Variable => ("variables", "expression"),
            Self::Validation => ("validations", "expression"),
            Self::Message => ("validations", "messageExpression"),
            Self::AuditAnnotation => ("auditAnnotations", "valueExpression"),
        }
    }
}

/// One expression of a policy or a webhook.
pub struct Expression {
    pub purpose: Purpose,
    /// The position of its item in the list.
    pub index: usize,
    /// The names of the variables that it was compiled with, in their order.
    pub(super) declared: Vec<&'static str>,
    pub(super) compiled: Result<Program, Vec<CompileError>>,
}

impl Expression {
    /// Returns its path, given that of the policy's `spec` or of the webhook.
    pub fn path_from(&self, holder: Pointer) -> Pointer {
        let (list, key) = self.purpose.keys();
        holder.join(list).join(self.index).join(key)
    }

    /// Returns the item of `holder` that has the expression.
    pub(super) fn item_in<'n>(&self, holder: &'n Node) -> &'n Node {
        let (list, _) = self.purpose.keys();
        holder.items_of(list).get(self.index).unwrap_or(&ABSENT)
    }

    /// Returns the string in `holder` that has the expression.
    pub fn string_in<'n>(&self, holder: &'n Node) -> &'n Node {
        let (_, key) = self.purpose.keys();
        self.item_in(holder).get(key).unwrap_or(&ABSENT)
    }

    pub fn errors(&self) -> &[CompileError] {
        match &self.compiled {
            Ok(_) => &[],
            Err(errors) => errors,
        }
    }
}

/// The types of the variables that differ from one policy to the next.
pub struct Environment {
    kube: KubeVersion,
    /// The type of `object` and `oldObject`. A server compiles them as `dyn`.
    pub object: Type,
    /// The type of `params`, if the policy has a `paramKind`.
    pub params: Option<Type>,
    /// The type of `variables`, if the policy has any. It has a field for each one compiled so far.
    variables: Option<Type>,
}

impl Environment {
    pub fn of_webhook(kube: KubeVersion) -> Self {
        Self {
            kube,
            object: Type::Dyn,
            params: None,
            variables: None,
        }
    }

    pub fn of_policy(spec: &Node, kube: KubeVersion) -> Self {
        Self {
            params: spec.field("paramKind").map(|_| Type::Dyn),
            ..Self::of_webhook(kube)
        }
    }

    /// Compiles the `matchConditions` of a webhook or of a policy's `spec`.
    pub fn compile_conditions(&self, holder: &Node) -> Vec<Expression> {
        self.compile_all(holder, Purpose::Condition)
    }

    /// Compiles every expression of a policy that is not blank, in the order in which they run.
    pub fn compile_policy(mut self, spec: &Node) -> Vec<Expression> {
        // The conditions come first, since they cannot use `variables`.
        let mut expressions = self.compile_conditions(spec);
        let mut fields = Vec::new();
        for (index, variable) in spec
            .items_of("variables")
            .iter()
            .enumerate()
            .take(POLICY_VARIABLES)
        {
            self.variables = Some(Type::object(fields.iter().cloned()));
            let expression = self.compile(variable, index, Purpose::Variable);
            let ty = match &expression {
                Some(Expression {
                    compiled: Ok(program),
                    ..
                }) => self.variable_type(program.result_type()),
                _ => Type::Dyn,
            };
            fields.push((variable.text_of("name"), ty));
            expressions.extend(expression);
        }
        if !fields.is_empty() {
            self.variables = Some(Type::object(fields));
        }
        for purpose in [
            Purpose::Validation,
            Purpose::Message,
            Purpose::AuditAnnotation,
        ] {
            expressions.extend(self.compile_all(spec, purpose));
        }
        expressions
    }

    /// Returns the type that later expressions see for a variable. The server keeps only scalars,
    /// lists and maps (`convertCelTypeToDeclType`).
    fn variable_type(&self, ty: &Type) -> Type {
        match ty {
            Type::Null
            | Type::Bool
            | Type::Int
            | Type::Uint
            | Type::Double
            | Type::String
            | Type::Bytes
            | Type::Duration
            | Type::Timestamp => ty.clone(),
            Type::List(items) => Type::list(self.variable_type(items)),
            Type::Map(keys, values) => {
                Type::map(self.variable_type(keys), self.variable_type(values))
            }
            // When the fields of the matched kinds are checked, so are those read through a variable.
            Type::Object(_) if self.object != Type::Dyn => ty.clone(),
            _ => Type::Dyn,
        }
    }

    fn compile_all(&self, holder: &Node, purpose: Purpose) -> Vec<Expression> {
        let (list, _) = purpose.keys();
        let mut expressions = Vec::new();
        for (index, item) in holder.items_of(list).iter().enumerate() {
            expressions.extend(self.compile(item, index, purpose));
        }
        expressions
    }

    /// Compiles the expression of one item of a list. Returns `None` if it is blank.
    fn compile(&self, item: &Node, index: usize, purpose: Purpose) -> Option<Expression> {
        let (_, key) = purpose.keys();
        let source = item.text_of(key);
        if source.trim().is_empty() {
            return None;
        }
        let variables = self.variables_for(purpose);
        let compiled =
            Program::compile_any_type(source, Dialect::Kubernetes(self.kube), &variables);
        Some(Expression {
            purpose,
            index,
            declared: variables.iter().map(|(name, _)| *name).collect(),
            compiled: compiled.and_then(|program| require_result_type(program, purpose)),
        })
    }

    fn variables_for(&self, purpose: Purpose) -> Vec<(&'static str, Type)> {
        let mut variables = vec![
            ("object", self.object.clone()),
            ("oldObject", self.object.clone()),
            ("request", REQUEST.clone()),
            ("namespaceObject", NAMESPACE.clone()),
        ];
        if let Some(params) = &self.params {
            variables.push(("params", params.clone()));
        }
        if let Some(own) = &self.variables {
            variables.push(("variables", own.clone()));
        }
        if purpose != Purpose::Message {
            variables.push(("authorizer", Type::AUTHORIZER));
            variables.push(("authorizer.requestResource", Type::RESOURCE_CHECK));
        }
        variables
    }
}

fn require_result_type(program: Program, purpose: Purpose) -> Result<Program, Vec<CompileError>> {
    match purpose {
        Purpose::Condition | Purpose::Validation => program.giving(&Type::Bool),
        Purpose::Variable => Ok(program),
        Purpose::AuditAnnotation if *program.result_type() == Type::Null => Ok(program),
        Purpose::Message | Purpose::AuditAnnotation => program.giving(&Type::String),
    }
}

fn strings(names: &[&'static str]) -> Vec<(&'static str, Type)> {
    names.iter().map(|name| (*name, Type::String)).collect()
}

/// The type of `request`, as in `BuildRequestType`.
static REQUEST: LazyLock<Type> = LazyLock::new(|| {
    let kind = Type::object(strings(&["group", "version", "kind"]));
    let resource = Type::object(strings(&["group", "version", "resource"]));
    let mut user = strings(&["username", "uid"]);
    user.push(("groups", Type::list(Type::String)));
    user.push(("extra", Type::map(Type::String, Type::list(Type::String))));

    let mut request = strings(&[
        "name",
        "namespace",
        "operation",
        "subResource",
        "requestSubResource",
    ]);
    request.extend([
        ("kind", kind.clone()),
        ("requestKind", kind),
        ("resource", resource.clone()),
        ("requestResource", resource),
        ("userInfo", Type::object(user)),
        ("dryRun", Type::Bool),
        ("options", Type::Dyn),
    ]);
    Type::object(request)
});

/// The type of `namespaceObject`, as in `BuildNamespaceType`.
static NAMESPACE: LazyLock<Type> = LazyLock::new(|| {
    let mut metadata = strings(&[
        "name",
        "generateName",
        "namespace",
        "UID",
        "resourceVersion",
    ]);
    metadata.extend([
        ("labels", Type::map(Type::String, Type::String)),
        ("annotations", Type::map(Type::String, Type::String)),
        ("creationTimestamp", Type::Timestamp),
        ("deletionTimestamp", Type::Timestamp),
        ("deletionGracePeriodSeconds", Type::Int),
        ("generation", Type::Int),
        ("finalizers", Type::list(Type::String)),
    ]);
    let mut condition = strings(&["type", "status", "reason", "message"]);
    condition.push(("lastTransitionTime", Type::Timestamp));
    let status = [
        ("phase", Type::String),
        ("conditions", Type::list(Type::object(condition))),
    ];
    Type::object([
        ("metadata", Type::object(metadata)),
        (
            "spec",
            Type::object([("finalizers", Type::list(Type::String))]),
        ),
        ("status", Type::object(status)),
    ])
});
