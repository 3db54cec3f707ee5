//! Runs the expressions of one policy on one write, with one value of `params`.
//!
//! This mirrors `Validate` in k8s.io/apiserver/pkg/admission/plugin/policy/validating.

use super::expressions::{Expression, Purpose};
use super::request::{Objects, Request, map_of};
use super::{Policy, Reason};
use crdvet_base::kube::limits::{CEL_CALL_COST, CEL_MESSAGE_BYTES, CEL_REQUEST_COST};
use crdvet_base::wording::code;
use crdvet_cel::{EvalError, Value, one_line};
use crdvet_yaml::NodeId;

/// An expression that did not let the write pass.
pub struct FailedExpression {
    pub cause: NodeId,
    /// This is `None` if the expression depends on something unknown, and so may well pass.
    pub reason: Option<Reason>,
    /// Whether the write is denied whatever the binding's `validationActions` say.
    pub always_denies: bool,
}

pub struct PolicyRun<'e> {
    policy: &'e Policy<'e>,
    request: &'e Request<'e>,
    objects: Objects,
    request_variable: Value,
    params: Value,
    /// The names and values of the policy's `variables` that have run so far.
    variables: Vec<(&'e str, Value)>,
    /// What the expressions so far have cost.
    cost: u64,
    /// This is false if a condition is unknown, so that the policy may not apply at all.
    surely_applies: bool,
    failures: Vec<FailedExpression>,
}

impl<'e> PolicyRun<'e> {
    pub fn new(
        policy: &'e Policy<'e>,
        request: &'e Request<'e>,
        version: &str,
        params: Value,
    ) -> Self {
        Self {
            policy,
            request,
            objects: request.objects(version),
            request_variable: request.variable(version),
            params,
            variables: Vec::new(),
            cost: 0,
            surely_applies: true,
            failures: Vec::new(),
        }
    }

    pub fn run(mut self) -> Vec<FailedExpression> {
        if !self.passes_conditions() {
            return self.failures;
        }
        self.run_variables();
        for expression in self.expressions(Purpose::Validation) {
            match self.evaluate(expression) {
                Ok(Value::Bool(true)) => {}
                Ok(_) => {
                    let message = self.message_of(expression);
                    self.fail(expression, Some(Reason::False(message)));
                }
                Err(error) => self.fail_with_error(expression, &error),
            }
        }
        for expression in self.expressions(Purpose::AuditAnnotation) {
            match self.evaluate(expression) {
                Ok(_) | Err(EvalError::Unknown) => {}
                Err(error) => self.fail_with_error(expression, &error),
            }
        }
        self.failures
    }

    /// The server runs a variable only when an expression reads it. We run them all at the start, so
    /// a variable that fails keeps its error as its value, and fails only an expression that reads it.
    fn run_variables(&mut self) {
        for expression in self.expressions(Purpose::Variable) {
            let value = match self.evaluate(expression) {
                Ok(value) => value,
                Err(EvalError::Unknown) => Value::Unknown,
                Err(error) => Value::Unreadable(error.to_string().into()),
            };
            self.variables.push((
                expression.item_in(self.policy.spec()).text_of("name"),
                value,
            ));
        }
    }

    fn expressions(&self, purpose: Purpose) -> impl Iterator<Item = &'e Expression> + use<'e> {
        self.policy
            .expressions
            .iter()
            .filter(move |expression| expression.purpose == purpose)
    }

    /// Returns whether the validations are to run. A false condition outweighs an error in another.
    fn passes_conditions(&mut self) -> bool {
        let mut first_error = None;
        for condition in self.expressions(Purpose::Condition) {
            match self.evaluate(condition) {
                Ok(Value::Bool(false)) => return false,
                Ok(_) => {}
                Err(EvalError::Unknown) => self.surely_applies = false,
                Err(error) => {
                    first_error.get_or_insert((condition, error));
                }
            }
        }
        let Some((condition, error)) = first_error else {
            return true;
        };
        self.fail_with_error(condition, &error);
        false
    }

    fn evaluate(&mut self, expression: &Expression) -> Result<Value, EvalError> {
        let Ok(program) = &expression.compiled else {
            return Err(EvalError::Unknown);
        };
        // The server charges only for the variables that are read, so past its budget we cannot say
        // what it does. Stopping there also bounds our own work.
        if self.cost > CEL_REQUEST_COST {
            return Err(EvalError::Unknown);
        }
        let values: Vec<Value> = expression
            .declared
            .iter()
            .map(|name| self.value_of(name, expression.purpose))
            .collect();
        let evaluation = program.evaluate(&values, CEL_CALL_COST);
        self.cost += evaluation.cost;
        evaluation.result
    }

    fn value_of(&self, variable: &str, purpose: Purpose) -> Value {
        match variable {
            "object" => self.objects.new.clone(),
            "oldObject" => self.objects.old.clone(),
            "request" => self.request_variable.clone(),
            "params" => self.params.clone(),
            "variables" => map_of(self.variables.iter().cloned()).into(),
            // The server does not pass the Namespace to conditions, though they compile with it.
            "namespaceObject" if purpose == Purpose::Condition => Value::Null,
            "namespaceObject" => self.request.namespace_object().clone(),
            _ => Value::Unknown,
        }
    }

    /// Whether an expression can read a Secret, whose values must not get into a message.
    fn reads_secret(&self) -> bool {
        let resource = &self.request.write.resource;
        let params_kind = self
            .policy
            .spec()
            .get("paramKind")
            .map(|kind| kind.text_of("kind"));
        (resource.is_built_in() && resource.kind == "Secret") || params_kind == Some("Secret")
    }

    /// As on the server, `messageExpression` counts only if it gives one line that is neither empty
    /// nor too long. Otherwise `message` does, and last the expression's own text.
    fn message_of(&mut self, validation: &Expression) -> String {
        let computed = self
            .expressions(Purpose::Message)
            .find(|message| message.index == validation.index);
        if let Some(computed) = computed
            && !self.reads_secret()
            && let Ok(Value::String(text)) = self.evaluate(computed)
            && (1..=CEL_MESSAGE_BYTES).contains(&text.trim().len())
            && !text.trim().contains('\n')
        {
            return text.trim().to_owned();
        }
        let item = validation.item_in(self.policy.spec());
        match item.text_of("message").trim() {
            "" => format!("{} is false", code(one_line(item.text_of("expression")))),
            message => message.to_owned(),
        }
    }

    /// Under `failurePolicy: Ignore`, an error lets the write pass.
    fn fail_with_error(&mut self, expression: &Expression, error: &EvalError) {
        let reason = match error {
            EvalError::Unknown => None,
            _ if !self.policy.fails_closed() => return,
            EvalError::Failed(_) if self.reads_secret() => {
                Some("a value does not fit what is done with it".to_owned())
            }
            _ => Some(error.to_string()),
        };
        self.fail(expression, reason.map(Reason::Error));
    }

    fn fail(&mut self, expression: &Expression, reason: Option<Reason>) {
        self.failures.push(FailedExpression {
            cause: expression.string_in(self.policy.spec()).id(),
            reason: reason.filter(|_| self.surely_applies),
            always_denies: expression.purpose == Purpose::AuditAnnotation,
        });
    }
}
