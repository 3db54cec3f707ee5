//! Runs a schema's rules on a value. A rule that does not compile is the CRD's fault, and is skipped.

use super::sites::{Rule, Sites};
use super::values::convert_with_unknowns;
use crate::admit::pairs::{Pair, Pairs};
use crate::admit::{FailedRule, RulesNotRun, Unknowns, Violation, ViolationKind, Violations};
use crate::schema::{Schema, Type};
use crdvet_base::kube::KubeVersion;
use crdvet_base::kube::limits::CEL_MESSAGE_BYTES;
use crdvet_base::wording::code;
use crdvet_cel::{EvalError, Program, Value, one_line};
use crdvet_yaml::{Node, Pointer, Step};

/// What one evaluation may cost, and all of them for one resource.
const RULE_LIMIT: u64 = 1_000_000;
const RESOURCE_LIMIT: u64 = 10_000_000;

pub struct Run {
    pub violations: Vec<Violation>,
    pub not_run: RulesNotRun,
}

/// Where `oldSelf` comes from.
#[derive(Clone, Copy)]
enum Old<'r> {
    Nothing,
    Itself,
    Paired(&'r Pairs<'r>),
}

/// A value's place in the run.
#[derive(Clone, Copy, Default)]
struct Context<'v> {
    /// The value and its old self as CEL, if a rule above has needed that.
    value: Option<&'v Value>,
    old: Option<&'v Value>,
    /// That of the value or, if it has no old self, of the nearest value above that has one.
    change: Change,
}

/// How an update treats a value.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Change {
    #[default]
    Changed,
    Unchanged,
    /// It differs from its old self only in values that are filled in later.
    Unknown,
}

/// Without `pairs`, as on create. If the server `ratchets`, an unchanged value may go on failing a plain rule.
pub fn check_resource(
    resource: &Node,
    schema: &Schema<'_>,
    sites: &Sites<'_, '_>,
    pairs: Option<&Pairs<'_>>,
    ratchets: bool,
    unknowns: &Unknowns,
) -> Run {
    Runner {
        ratchets,
        unknowns,
        ..Runner::new(sites, true, pairs.map_or(Old::Nothing, Old::Paired))
    }
    .run(resource, schema)
}

/// A default must pass both as an update that changes nothing and as a new value.
pub fn check_default(
    default: &Node,
    schema: &Schema<'_>,
    is_root: bool,
    kube: KubeVersion,
) -> Vec<Violation> {
    let sites = Sites::reached_by(default, schema, is_root, kube);
    let run = |old| {
        Runner::new(&sites, is_root, old)
            .run(default, schema)
            .violations
    };
    let violations = run(Old::Itself);
    let has_optional = sites
        .list
        .iter()
        .flat_map(|site| &site.rules)
        .any(Rule::has_optional_old_self);
    if violations.is_empty() && has_optional {
        run(Old::Nothing)
    } else {
        violations
    }
}

struct Runner<'r, 's, 'a> {
    sites: &'r Sites<'s, 'a>,
    is_root: bool,
    old: Old<'r>,
    ratchets: bool,
    unknowns: &'r Unknowns,
    budget: u64,
    path: Pointer,
    violations: Violations,
    not_run: RulesNotRun,
}

impl<'r, 's, 'a> Runner<'r, 's, 'a> {
    fn new(sites: &'r Sites<'s, 'a>, is_root: bool, old: Old<'r>) -> Self {
        Self {
            sites,
            is_root,
            old,
            ratchets: false,
            unknowns: Unknowns::NONE,
            budget: RESOURCE_LIMIT,
            path: Pointer::default(),
            violations: Violations::default(),
            not_run: RulesNotRun::default(),
        }
    }

    fn run(mut self, node: &Node, schema: &Schema<'_>) -> Run {
        if !self.sites.list.is_empty() {
            self.visit(node, schema, Context::default());
        }
        let violations = match self.sites.refusal() {
            Some(error) => {
                let predicate = format!("cannot be checked: {}", error.message);
                vec![Violation {
                    help: error.help,
                    ..Violation::new(ViolationKind::Limit, &Pointer::default(), predicate)
                }]
            }
            None => self.violations.finish(),
        };
        Run {
            violations,
            not_run: self.not_run,
        }
    }

    fn pair(&self, node: &Node) -> Option<Pair<'r>> {
        if let Old::Paired(pairs) = self.old {
            pairs.get(node)
        } else {
            None
        }
    }

    fn change(&self, node: &Node, pair: Pair<'_>) -> Change {
        if pair.is_unchanged {
            Change::Unchanged
        } else if !self.unknowns.is_empty()
            && !self.path.is_root()
            && self.unknowns.may_be_equal(node, pair.old)
        {
            Change::Unknown
        } else {
            Change::Changed
        }
    }

    /// None is returned once cost ends the run.
    fn visit(&mut self, node: &Node, schema: &Schema<'_>, context: Context<'_>) -> Option<()> {
        if node.is_null() || !is_typed(schema) {
            return Some(());
        }
        let (site, pair) = (self.sites.at(schema), self.pair(node));
        let is_root = self.is_root && self.path.is_root();
        let change = pair.map_or(context.change, |pair| self.change(node, pair));
        let convert = |node| convert_with_unknowns(node, schema, is_root, self.unknowns);
        let value = context
            .value
            .cloned()
            .or_else(|| site.map(|_| convert(node)));
        let needs_old =
            || site.is_some_and(|site| site.rules.iter().any(|rule| rule.old_self().is_some()));
        let old = match pair.filter(|pair| !pair.old.is_null()) {
            Some(pair) => context
                .old
                .cloned()
                .or_else(|| needs_old().then(|| convert(pair.old))),
            None => value.clone().filter(|_| matches!(self.old, Old::Itself)),
        };
        if let (Some(site), Some(value)) = (site, &value) {
            // Even a `messageExpression` sees `oldSelf` only beside a transition rule.
            let old = old.as_ref().filter(|_| needs_old());
            site.rules
                .iter()
                .try_for_each(|rule| self.apply(rule, schema, value, old, change))?;
        }
        for entry in node.entries() {
            let Some(child) = schema.child(&entry.key).filter(|it| it.holds.rule) else {
                continue;
            };
            let [value, old] = [&value, &old].map(|whole| field(whole.as_ref()?, &entry.key));
            self.descend(
                Step::from(&*entry.key),
                &entry.value,
                child,
                Context { value, old, change },
            )?;
        }
        let Some(item_schema) = schema.items.as_deref().filter(|it| it.holds.rule) else {
            return Some(());
        };
        for (index, node) in node.items().iter().enumerate() {
            let old = old
                .as_ref()
                .and_then(|old| item(old, self.pair(node)?.position));
            let context = Context {
                value: value.as_ref().and_then(|it| item(it, index)),
                old,
                change,
            };
            self.descend(Step::Index(index), node, item_schema, context)?;
        }
        Some(())
    }

    fn descend(
        &mut self,
        step: Step,
        node: &Node,
        schema: &Schema<'_>,
        context: Context<'_>,
    ) -> Option<()> {
        self.path.push(step);
        let outcome = self.visit(node, schema, context);
        self.path.pop();
        outcome
    }

    fn apply(
        &mut self,
        rule: &Rule<'_>,
        schema: &Schema<'_>,
        value: &Value,
        old: Option<&Value>,
        change: Change,
    ) -> Option<()> {
        let Some(Ok(program)) = rule.program() else {
            return Some(());
        };
        let is_transition = rule.old_self().is_some();
        let plain_old = || {
            old.cloned()
                .unwrap_or_else(|| Value::Unreadable("there is no old value".into()))
        };
        let old_self = match old {
            _ if rule.has_optional_old_self() => Value::optional(old.cloned()),
            None if is_transition => {
                if matches!(self.old, Old::Nothing) {
                    self.not_run.for_lack_of_old.insert(rule.node.id());
                }
                return Some(());
            }
            _ => plain_old(),
        };
        let is_last_budget = self.budget < RULE_LIMIT;
        let result = self.evaluate(program, &[value.clone(), old_self]);
        if matches!(result, Ok(Value::Bool(true))) {
            return Some(());
        }
        let has_crashed = result.is_err();
        let can_be_ratcheted = self.ratchets && !is_transition && !has_crashed;
        // An item whose key is unknown may have an old self after all.
        let depends_on_change = can_be_ratcheted || is_transition && old.is_none();
        if matches!(result, Err(EvalError::Unknown))
            || change == Change::Unknown && depends_on_change
        {
            self.not_run.for_unknown_value.insert(rule.node.id());
            return Some(());
        }
        // The server gives a `messageExpression` the plain old value, even under `optionalOldSelf`.
        let computed = if has_crashed {
            None
        } else {
            self.computed_message(rule, &[value.clone(), plain_old()])
        };
        if can_be_ratcheted && change == Change::Unchanged {
            return Some(());
        }
        let message = computed
            .or_else(|| Some(rule.text("message").trim().to_owned()).filter(|it| !it.is_empty()));
        let (mut path, source) = (self.path.clone(), code(one_line(rule.text("rule"))));
        let (predicate, help) = match &result {
            Ok(_) => {
                if let Ok((below, _)) = schema.resolve(rule.text("fieldPath"), true) {
                    below
                        .steps()
                        .iter()
                        .for_each(|step| path.push(step.clone()));
                }
                match &message {
                    Some(message) => (
                        format!("fails a rule: {message}"),
                        Some(format!("make {source} true")),
                    ),
                    None => (format!("fails the rule {source}"), None),
                }
            }
            Err(EvalError::TooCostly) => {
                let (whose, limit) = if is_last_budget {
                    ("all rules", RESOURCE_LIMIT)
                } else {
                    ("one rule", RULE_LIMIT)
                };
                let predicate = format!(
                    "makes the rule {source} run past the cost limit of {limit} for {whose}"
                );
                (
                    predicate,
                    Some("use fewer items or shorter strings, or make the rule cheaper".into()),
                )
            }
            Err(fault) => {
                let help = matches!(fault, EvalError::Missing(_))
                    .then(|| "set it, or guard the rule with `has(…)`".into());
                (
                    format!("cannot be checked by the rule {source}: {fault}"),
                    help,
                )
            }
        };
        let keyword = rule.field("rule").map(Node::id);
        let rule = Some(Box::new(FailedRule {
            message,
            reason: rule.text("reason").into(),
            is_transition,
            has_crashed,
        }));
        self.violations.add(Violation {
            keyword,
            help: help.map(Into::into),
            rule,
            ..Violation::new(ViolationKind::Cel, &path, predicate)
        });
        (!matches!(result, Err(EvalError::TooCostly)) && !self.violations.has_overflowed())
            .then_some(())
    }

    fn evaluate(&mut self, program: &Program, variables: &[Value]) -> Result<Value, EvalError> {
        let evaluation = program.evaluate(variables, self.budget.min(RULE_LIMIT));
        self.budget = self.budget.saturating_sub(evaluation.cost);
        evaluation.result
    }

    /// What `messageExpression` gives, if that is fit to show.
    fn computed_message(&mut self, rule: &Rule<'_>, variables: &[Value]) -> Option<String> {
        if let Some(Ok(program)) = rule.message_program()
            && let Ok(Value::String(text)) = self.evaluate(program, variables)
            && (1..=CEL_MESSAGE_BYTES).contains(&text.trim().len())
            && !text.trim().contains('\n')
        {
            return Some(text.trim().into());
        }
        None
    }
}

fn field<'v>(whole: &'v Value, name: &str) -> Option<&'v Value> {
    if let Value::Map(map) = whole {
        map.entry(name)
    } else {
        None
    }
}

fn item(whole: &Value, index: usize) -> Option<&Value> {
    if let Value::List(list) = whole {
        list.items().get(index)
    } else {
        None
    }
}

/// The server runs no rule at or below a schema that has no CEL type.
fn is_typed(schema: &Schema<'_>) -> bool {
    let element = schema.items.as_deref().or(schema.values());
    schema.int_or_string || (schema.ty != Type::Unset && element.is_none_or(is_typed))
}
