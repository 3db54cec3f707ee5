//! Runs a schema's CEL rules on a value, as `Validator.Validate` does on the server.
//!
//! A rule that does not compile is skipped here, because that is the CRD's fault and not the
//! value's.

use std::ops::ControlFlow;

use super::rule::Rule;
use super::sites::Sites;
use super::values::convert_with_unknowns;
use crate::admit::pairs::{Pair, Pairs};
use crate::admit::{FailedRule, RulesNotRun, Unknowns, Violation, ViolationKind, Violations};
use crate::schema::{Schema, Type};
use crdvet_base::kube::KubeVersion;
use crdvet_base::kube::limits::{CEL_CALL_COST, CEL_MESSAGE_BYTES, CEL_REQUEST_COST};
use crdvet_base::wording::code;
use crdvet_cel::{EvalError, Program, Value, one_line};
use crdvet_yaml::{Node, Pointer, Step};

pub struct RuleResults {
    pub violations: Vec<Violation>,
    pub not_run: RulesNotRun,
}

/// Where `oldSelf` comes from.
#[derive(Clone, Copy)]
enum OldValues<'r> {
    /// There is no old value, as in a create.
    Nothing,
    /// Each value is its own old value, as in an update that changes nothing.
    Unchanged,
    Paired(&'r Pairs<'r>),
}

/// What the walk hands down from a value to one of its parts.
#[derive(Clone, Copy, Default)]
struct Inherited<'v> {
    /// The part as a CEL value, if a rule above has already needed the whole converted.
    value: Option<&'v Value>,
    /// The same for the part's old value.
    old: Option<&'v Value>,
    /// How the update treats the nearest value above that has an old value.
    change: Change,
}

/// How an update treats a value.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Change {
    #[default]
    Changed,
    Unchanged,
    /// The value differs from the old one only in parts that are filled in later, such as `${VAR}`.
    Unknown,
}

/// Runs the rules on a resource. Without `pairs` the write is a create. If the server `ratchets`,
/// an unchanged value may go on failing a rule that does not use `oldSelf`.
pub fn check_resource(
    resource: &Node,
    schema: &Schema<'_>,
    sites: &Sites<'_, '_>,
    pairs: Option<&Pairs<'_>>,
    ratchets: bool,
    unknowns: &Unknowns,
) -> RuleResults {
    let old_values = pairs.map_or(OldValues::Nothing, OldValues::Paired);
    let mut runner = Runner::new(sites, true, old_values);
    runner.ratchets = ratchets;
    runner.unknowns = unknowns;
    runner.run(resource, schema)
}

/// Runs the rules on a `default`. It must pass as an update that changes nothing, and also as a new
/// value if some rule can tell the two apart through `optionalOldSelf`.
pub fn check_default(
    default: &Node,
    schema: &Schema<'_>,
    is_root: bool,
    kube: KubeVersion,
) -> Vec<Violation> {
    let sites = Sites::reached_by(default, schema, is_root, kube);
    let as_update = Runner::new(&sites, is_root, OldValues::Unchanged).run(default, schema);
    let has_optional_old_self = sites
        .list
        .iter()
        .flat_map(|site| &site.rules)
        .any(Rule::has_optional_old_self);
    if !as_update.violations.is_empty() || !has_optional_old_self {
        return as_update.violations;
    }
    Runner::new(&sites, is_root, OldValues::Nothing)
        .run(default, schema)
        .violations
}

struct Runner<'r, 's, 'a> {
    sites: &'r Sites<'s, 'a>,
    is_root: bool,
    old_values: OldValues<'r>,
    ratchets: bool,
    unknowns: &'r Unknowns,
    /// What is left of [`CEL_REQUEST_COST`].
    budget: u64,
    path: Pointer,
    violations: Violations,
    not_run: RulesNotRun,
}

impl<'r, 's, 'a> Runner<'r, 's, 'a> {
    fn new(sites: &'r Sites<'s, 'a>, is_root: bool, old_values: OldValues<'r>) -> Self {
        Self {
            sites,
            is_root,
            old_values,
            ratchets: false,
            unknowns: Unknowns::NONE,
            budget: CEL_REQUEST_COST,
            path: Pointer::default(),
            violations: Violations::default(),
            not_run: RulesNotRun::default(),
        }
    }

    fn run(mut self, node: &Node, schema: &Schema<'_>) -> RuleResults {
        if !self.sites.list.is_empty() {
            // A walk that ends early has recorded the reason as a violation.
            let _ = self.visit(node, schema, Inherited::default());
        }
        let violations = match self.sites.refusal() {
            Some(error) => {
                let predicate = format!("cannot be checked: {}", error.message);
                let mut violation =
                    Violation::new(ViolationKind::Limit, &Pointer::default(), predicate);
                violation.help = error.help;
                vec![violation]
            }
            None => self.violations.finish(),
        };
        RuleResults {
            violations,
            not_run: self.not_run,
        }
    }

    fn pair(&self, node: &Node) -> Option<Pair<'r>> {
        match self.old_values {
            OldValues::Paired(pairs) => pairs.get(node),
            OldValues::Nothing | OldValues::Unchanged => None,
        }
    }

    fn change(&self, node: &Node, pair: Pair<'_>) -> Change {
        if pair.is_unchanged {
            return Change::Unchanged;
        }
        // A whole resource never counts as unchanged, whatever its unknown values turn out to be.
        if !self.unknowns.is_empty()
            && !self.path.is_root()
            && self.unknowns.may_be_equal(node, pair.old)
        {
            return Change::Unknown;
        }
        Change::Changed
    }

    fn convert(&self, node: &Node, schema: &Schema<'_>) -> Value {
        convert_with_unknowns(
            node,
            schema,
            self.is_root && self.path.is_root(),
            self.unknowns,
        )
    }

    /// Runs the rules at and below a value. It breaks when the cost limit or the number of
    /// violations ends the run.
    fn visit(
        &mut self,
        node: &Node,
        schema: &Schema<'_>,
        inherited: Inherited<'_>,
    ) -> ControlFlow<()> {
        if node.is_null() || !has_cel_type(schema) {
            return ControlFlow::Continue(());
        }
        let rules = self.sites.at(schema).map_or(&[][..], |site| &site.rules);
        let has_transition_rule = rules.iter().any(|rule| rule.old_self().is_some());
        let pair = self.pair(node);
        let change = pair.map_or(inherited.change, |pair| self.change(node, pair));

        // Converting is costly, so it waits for the first rule that needs the value.
        let mut value = inherited.value.cloned();
        if value.is_none() && !rules.is_empty() {
            value = Some(self.convert(node, schema));
        }
        let mut old = None;
        if let Some(pair) = pair
            && !pair.old.is_null()
        {
            old = inherited.old.cloned();
            if old.is_none() && has_transition_rule {
                old = Some(self.convert(pair.old, schema));
            }
        } else if matches!(self.old_values, OldValues::Unchanged) {
            old = value.clone();
        }

        if let Some(value) = &value {
            // Even a `messageExpression` sees `oldSelf` only beside a transition rule.
            let old_self = if has_transition_rule {
                old.as_ref()
            } else {
                None
            };
            for rule in rules {
                self.run_rule(rule, schema, value, old_self, change)?;
            }
        }
        self.visit_parts(
            node,
            schema,
            Inherited {
                value: value.as_ref(),
                old: old.as_ref(),
                change,
            },
        )
    }

    /// Visits the fields and the items of a value that have a rule at or below them.
    fn visit_parts(
        &mut self,
        node: &Node,
        schema: &Schema<'_>,
        whole: Inherited<'_>,
    ) -> ControlFlow<()> {
        for entry in node.entries() {
            if let Some(field_schema) = schema.child(&entry.key)
                && field_schema.subtree.has_cel_rule
            {
                let part = Inherited {
                    value: field_of(whole.value, &entry.key),
                    old: field_of(whole.old, &entry.key),
                    change: whole.change,
                };
                self.descend(Step::from(&*entry.key), &entry.value, field_schema, part)?;
            }
        }
        if let Some(item_schema) = schema.items.as_deref()
            && item_schema.subtree.has_cel_rule
        {
            for (index, item) in node.items().iter().enumerate() {
                let part = Inherited {
                    value: item_of(whole.value, index),
                    old: self
                        .pair(item)
                        .and_then(|pair| item_of(whole.old, pair.old_index)),
                    change: whole.change,
                };
                self.descend(Step::Index(index), item, item_schema, part)?;
            }
        }
        ControlFlow::Continue(())
    }

    fn descend(
        &mut self,
        step: Step,
        node: &Node,
        schema: &Schema<'_>,
        inherited: Inherited<'_>,
    ) -> ControlFlow<()> {
        self.path.push(step);
        let flow = self.visit(node, schema, inherited);
        self.path.pop();
        flow
    }

    fn run_rule(
        &mut self,
        rule: &Rule<'_>,
        schema: &Schema<'_>,
        value: &Value,
        old: Option<&Value>,
        change: Change,
    ) -> ControlFlow<()> {
        let Some(Ok(program)) = rule.program() else {
            return ControlFlow::Continue(());
        };
        let is_transition = rule.old_self().is_some();
        let lacks_old = is_transition && old.is_none();
        if lacks_old && !rule.has_optional_old_self() {
            if matches!(self.old_values, OldValues::Nothing) {
                self.not_run.for_lack_of_old.insert(rule.node.id());
            }
            return ControlFlow::Continue(());
        }

        let old_self = if rule.has_optional_old_self() {
            Value::optional(old.cloned())
        } else {
            plain_old_self(old)
        };
        let budget_before = self.budget;
        let error = match self.evaluate(program, &[value.clone(), old_self]) {
            Ok(Value::Bool(true)) => return ControlFlow::Continue(()),
            Ok(_) => None,
            Err(error) => Some(error),
        };

        let can_be_ratcheted = self.ratchets && !is_transition && error.is_none();
        // An item whose key is unknown may have an old value after all.
        let depends_on_unknown_change =
            change == Change::Unknown && (can_be_ratcheted || lacks_old);
        if depends_on_unknown_change || matches!(error, Some(EvalError::Unknown)) {
            self.not_run.for_unknown_value.insert(rule.node.id());
            return ControlFlow::Continue(());
        }
        // The message is computed even for a failure that ratcheting excuses, because its cost
        // counts.
        let mut message = None;
        if error.is_none() {
            message = self.computed_message(rule, value, old);
        }
        if can_be_ratcheted && change == Change::Unchanged {
            return ControlFlow::Continue(());
        }
        if message.is_none() && !rule.text("message").trim().is_empty() {
            message = Some(rule.text("message").trim().to_owned());
        }

        let mut violation = match &error {
            None => rule_is_false(rule, schema, &self.path, message.as_deref()),
            Some(error) => rule_has_no_result(rule, &self.path, error, budget_before),
        };
        violation.keyword = rule.field("rule").map(Node::id);
        violation.rule = Some(Box::new(FailedRule {
            message,
            reason: rule.text("reason").into(),
            is_transition,
            has_crashed: error.is_some(),
        }));
        self.violations.add(violation);
        if matches!(error, Some(EvalError::TooCostly)) || self.violations.has_overflowed() {
            return ControlFlow::Break(());
        }
        ControlFlow::Continue(())
    }

    fn evaluate(&mut self, program: &Program, variables: &[Value]) -> Result<Value, EvalError> {
        let evaluation = program.evaluate(variables, self.budget.min(CEL_CALL_COST));
        self.budget = self.budget.saturating_sub(evaluation.cost);
        evaluation.result
    }

    /// Returns what `messageExpression` gives, if the server would show that.
    fn computed_message(
        &mut self,
        rule: &Rule<'_>,
        value: &Value,
        old: Option<&Value>,
    ) -> Option<String> {
        let program = rule.message_program()?.as_ref().ok()?;
        // The server gives a `messageExpression` the plain old value, even under `optionalOldSelf`.
        let Ok(Value::String(text)) = self.evaluate(program, &[value.clone(), plain_old_self(old)])
        else {
            return None;
        };
        let text = text.trim();
        if text.is_empty() || text.len() > CEL_MESSAGE_BYTES || text.contains('\n') {
            return None;
        }
        Some(text.into())
    }
}

fn plain_old_self(old: Option<&Value>) -> Value {
    match old {
        Some(old) => old.clone(),
        None => Value::Unreadable("there is no old value".into()),
    }
}

/// Words the violation of a rule that gave `false`, at the field that its `fieldPath` names.
fn rule_is_false(
    rule: &Rule<'_>,
    schema: &Schema<'_>,
    path: &Pointer,
    message: Option<&str>,
) -> Violation {
    let mut path = path.clone();
    if let Ok((below, _)) = schema.resolve(rule.text("fieldPath"), true) {
        for step in below.steps() {
            path.push(step.clone());
        }
    }
    let source = code(one_line(rule.text("rule")));
    let Some(message) = message else {
        return Violation::new(
            ViolationKind::Cel,
            &path,
            format!("fails the rule {source}"),
        );
    };
    let mut violation = Violation::new(
        ViolationKind::Cel,
        &path,
        format!("fails a rule: {message}"),
    );
    violation.help = Some(format!("make {source} true").into());
    violation
}

/// Words the violation of a rule whose evaluation failed. `budget` is what the resource had left
/// before it.
fn rule_has_no_result(
    rule: &Rule<'_>,
    path: &Pointer,
    error: &EvalError,
    budget: u64,
) -> Violation {
    let source = code(one_line(rule.text("rule")));
    if matches!(error, EvalError::TooCostly) {
        let limit = if budget < CEL_CALL_COST {
            format!("{CEL_REQUEST_COST} for all rules")
        } else {
            format!("{CEL_CALL_COST} for one rule")
        };
        let predicate = format!("makes the rule {source} run past the cost limit of {limit}");
        let mut violation = Violation::new(ViolationKind::Cel, path, predicate);
        violation.help =
            Some("use fewer items or shorter strings, or make the rule cheaper".into());
        return violation;
    }
    let predicate = format!("cannot be checked by the rule {source}: {error}");
    let mut violation = Violation::new(ViolationKind::Cel, path, predicate);
    if matches!(error, EvalError::Missing(_)) {
        violation.help = Some("set it, or guard the rule with `has(…)`".into());
    }
    violation
}

fn field_of<'v>(whole: Option<&'v Value>, name: &str) -> Option<&'v Value> {
    match whole? {
        Value::Map(map) => map.entry(name),
        _ => None,
    }
}

fn item_of(whole: Option<&Value>, index: usize) -> Option<&Value> {
    match whole? {
        Value::List(list) => list.items().get(index),
        _ => None,
    }
}

/// Whether the schema has a CEL type. The server runs no rule at or below a schema that has none.
fn has_cel_type(schema: &Schema<'_>) -> bool {
    if schema.int_or_string {
        return true;
    }
    let element = schema.items.as_deref().or(schema.values());
    schema.ty != Type::Unset && element.is_none_or(has_cel_type)
}
