//! One entry of `x-kubernetes-validations`, and the compiling of its expressions.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use crdvet_base::kube::{Feature, KubeVersion};
use crdvet_base::limits::CEL_TERMS;
use crdvet_base::wording::grouped;
use crdvet_cel::{CompileError, Dialect, Mistake, Program, Span, Type};
use crdvet_yaml::Node;

pub type Compiled = Result<Program, Vec<CompileError>>;

/// The position of `oldSelf` among the variables of a rule. `self` comes first.
const OLD_SELF: usize = 1;

/// Counts the terms of all that has been compiled in one schema, which bounds the memory that its
/// rules take.
#[derive(Clone, Default)]
pub(super) struct TermCount(Arc<AtomicUsize>);

impl TermCount {
    pub(super) fn add(&self, terms: usize) {
        self.0.fetch_add(terms, Relaxed);
    }

    /// Returns the error to report, if the count is past the limit.
    pub(super) fn refusal(&self) -> Option<CompileError> {
        if self.0.load(Relaxed) <= CEL_TERMS {
            return None;
        }
        let limit = grouped(CEL_TERMS as u64);
        Some(CompileError {
            mistake: Mistake::Limit,
            span: Span::default(),
            message: format!(
                "the expressions of this schema have more than the limit of {limit} terms"
            ),
            help: Some("use fewer or shorter rules".into()),
        })
    }
}

/// An entry of `x-kubernetes-validations`. Its expressions are compiled when they are first asked
/// for.
pub struct Rule<'a> {
    pub node: &'a Node,
    kube: KubeVersion,
    self_type: Type,
    program: OnceLock<Compiled>,
    message_program: OnceLock<Compiled>,
    terms: TermCount,
}

impl<'a> Rule<'a> {
    pub(super) fn new(
        node: &'a Node,
        kube: KubeVersion,
        self_type: Type,
        terms: TermCount,
    ) -> Self {
        Self {
            node,
            kube,
            self_type,
            program: OnceLock::new(),
            message_program: OnceLock::new(),
            terms,
        }
    }

    /// Returns a field of the entry, unless the target version does not know that field and drops
    /// it.
    pub fn field(&self, key: &str) -> Option<&'a Node> {
        let feature = match key {
            "messageExpression" => Feature::MessageExpression,
            "reason" | "fieldPath" => Feature::RuleReasonAndFieldPath,
            "optionalOldSelf" => Feature::OptionalOldSelf,
            _ => Feature::ValidationRules,
        };
        if !self.kube.has(feature) {
            return None;
        }
        self.node.field(key)
    }

    pub fn text(&self, key: &str) -> &'a str {
        self.field(key).map_or("", Node::text)
    }

    pub fn has_optional_old_self(&self) -> bool {
        self.field("optionalOldSelf").and_then(Node::as_bool) == Some(true)
    }

    /// Compiles `rule`. Returns `None` if it is blank, or if an earlier expression was past the
    /// limit on terms.
    pub fn program(&self) -> Option<&Compiled> {
        self.compile_once("rule", &self.program, &Type::Bool)
    }

    /// Compiles `messageExpression`, as [`Self::program`] does `rule`.
    pub fn message_program(&self) -> Option<&Compiled> {
        self.compile_once("messageExpression", &self.message_program, &Type::String)
    }

    /// Returns where the rule first uses `oldSelf`, which makes it a transition rule.
    pub fn old_self(&self) -> Option<Span> {
        self.program()?.as_ref().ok()?.first_use(OLD_SELF)
    }

    fn compile_once<'c>(
        &self,
        key: &str,
        cell: &'c OnceLock<Compiled>,
        result: &Type,
    ) -> Option<&'c Compiled> {
        if let Some(compiled) = cell.get() {
            return Some(compiled);
        }
        let source = self.text(key);
        if source.trim().is_empty() || self.terms.refusal().is_some() {
            return None;
        }
        Some(cell.get_or_init(|| self.compile(source, result)))
    }

    fn compile(&self, source: &str, result: &Type) -> Compiled {
        let mut old_type = self.self_type.clone();
        if self.has_optional_old_self() {
            old_type = Type::optional(old_type);
        }
        let variables = [("self", self.self_type.clone()), ("oldSelf", old_type)];
        let program = Program::compile(source, Dialect::Kubernetes(self.kube), &variables, result)?;
        self.terms.add(program.terms());
        match self.terms.refusal() {
            Some(error) => Err(vec![error]),
            None => Ok(program),
        }
    }
}
