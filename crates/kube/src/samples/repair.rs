//! Edits a resource until it meets the CEL rules and combinators of its schema too.

use super::builder::{SampleBuilder, SampleTarget};
use super::editor::Editor;
use super::hints::Hints;
use super::nodes::{contains_node, list_node, with_field};
use crate::admit::{Admitted, Violation, ViolationKind};
use crdvet_cel::Term;
use crdvet_yaml::{Map, Node, Pointer, Step, Value};

/// How many edits are tried for one violation.
const MAX_TRIES: usize = 150;
/// How many edits are tried even if an earlier one helps. The first that helps may lead to a dead
/// end, where one close by fixes everything.
const MIN_TRIES: usize = 30;

/// A search for edits that make a resource valid. The caller decides how a resource is admitted,
/// and for how long.
pub struct Repair<'r, 'a> {
    pub builder: &'r SampleBuilder,
    /// The schema of the whole resource.
    pub root: SampleTarget<'r, 'a>,
    /// Is called before each edit is tried, and returns false once the caller's budget has run out.
    pub may_try: &'r dyn Fn() -> bool,
    /// Runs the server's checks on a resource.
    pub admit: &'r dyn Fn(&Node) -> Admitted,
    /// Whether an edited resource, admitted with that result, still serves the caller's purpose.
    pub is_still_useful: &'r dyn Fn(&Node, &Admitted) -> bool,
}

/// A resource, and what is still wrong with it.
struct Draft {
    resource: Node,
    violations: Vec<Violation>,
}

/// The value whose CEL rule or combinator is broken, and so the one to edit.
struct Culprit<'r, 'a> {
    path: Pointer,
    target: SampleTarget<'r, 'a>,
    hints: Hints,
}

/// How far a resource is from valid. The order of the fields is the order of comparison.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Badness {
    /// While a violation keeps the CEL rules from running, to fix it is progress even if more come
    /// to light.
    blocks_cel: bool,
    violation_count: usize,
}

impl Badness {
    fn of(violations: &[Violation]) -> Self {
        Self {
            blocks_cel: violations.iter().any(Violation::blocks_cel),
            violation_count: violations.len(),
        }
    }
}

impl<'r, 'a> Repair<'r, 'a> {
    /// Edits a resource that has these violations until it has none. Returns None if no edit helps.
    pub fn run(&self, resource: Node, violations: Vec<Violation>) -> Option<Node> {
        let mut draft = Draft {
            resource,
            violations,
        };
        while !draft.violations.is_empty() {
            draft = self.improve(&draft)?;
        }
        Some(draft.resource)
    }

    /// Returns the best of the edits that are tried for the first violation, if any is better than
    /// the draft.
    fn improve(&self, draft: &Draft) -> Option<Draft> {
        let culprit = self.find_culprit(&draft.violations)?;
        let value = match draft.resource.descend(&culprit.path) {
            (written, []) => written.clone(),
            // Only a default supplies the value.
            _ => self.builder.sample(culprit.target)?,
        };
        let editor = Editor {
            builder: self.builder,
            hints: culprit.hints,
            is_root: culprit.path.is_root(),
        };

        let mut best = None;
        let mut least_badness = Badness::of(&draft.violations);
        let edits = editor.neighbours(value, culprit.target).take(MAX_TRIES);
        for (tries, edit) in edits.enumerate() {
            if !(self.may_try)() {
                break;
            }
            let resource = with_value_at(&draft.resource, culprit.path.steps(), edit)?;
            let admitted = (self.admit)(&resource);
            let badness = Badness::of(&admitted.violations);
            if badness < least_badness && (self.is_still_useful)(&resource, &admitted) {
                least_badness = badness;
                best = Some(Draft {
                    resource,
                    violations: admitted.violations,
                });
            }
            if least_badness.violation_count == 0 || (best.is_some() && tries >= MIN_TRIES) {
                break;
            }
        }
        best
    }

    /// Finds the value whose CEL rule the first violation breaks, or else the innermost one on its
    /// path that has a combinator. The whole path is searched, since a rule may blame a field below
    /// its own.
    fn find_culprit(&self, violations: &[Violation]) -> Option<Culprit<'r, 'a>> {
        let first = violations.first()?;
        let mut steps = first.path.steps().iter();
        let mut path = Pointer::default();
        let mut target = self.root;
        let mut innermost_with_combinator = None;
        loop {
            let rules = target.schema.validations;
            if rules.iter().any(|rule| is_failure_of(first, rule)) {
                return Some(Culprit {
                    path,
                    target,
                    hints: hints_of_failed_rules(rules, violations),
                });
            }
            if target.schema.branches().next().is_some() {
                innermost_with_combinator = Some((path.clone(), target));
            }
            let Some(step) = steps.next() else { break };
            let child = match step {
                Step::Key(key) => target.field(key),
                Step::Index(_) => target.items(),
            };
            let Some(child) = child else { break };
            path.push(step.clone());
            target = child;
        }
        let (path, target) = innermost_with_combinator?;
        Some(Culprit {
            path,
            target,
            hints: Hints::of_combinators(target.schema),
        })
    }
}

/// Whether the violation comes from that entry of `x-kubernetes-validations`.
pub fn is_failure_of(violation: &Violation, rule: &Node) -> bool {
    violation.kind == ViolationKind::Cel
        && violation
            .keyword
            .is_some_and(|keyword| contains_node(rule, keyword))
}

fn hints_of_failed_rules(rules: &[Node], violations: &[Violation]) -> Hints {
    let mut terms = Vec::new();
    for rule in rules {
        let has_failed = violations
            .iter()
            .any(|violation| is_failure_of(violation, rule));
        if has_failed {
            terms.extend(Term::parse(rule.text_of("rule")));
        }
    }
    Hints::of_rules(&terms)
}

/// Returns a copy of the tree with the value at that path, or None if a list on the way is too
/// short.
///
/// Objects on the way that only a default supplies are written out.
fn with_value_at(tree: &Node, steps: &[Step], value: Node) -> Option<Node> {
    match steps {
        [] => Some(value),
        [Step::Key(key), rest @ ..] => {
            let empty = Node::from(Value::Map(Map::default()));
            let child = with_value_at(tree.get(key).unwrap_or(&empty), rest, value)?;
            Some(with_field(tree, key, child))
        }
        [Step::Index(index), rest @ ..] => {
            let mut items = tree.items().to_vec();
            let item = items.get_mut(*index)?;
            *item = with_value_at(item, rest, value)?;
            Some(list_node(items))
        }
    }
}
