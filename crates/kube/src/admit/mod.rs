//! What the server does to a value under a schema: prune, default, validate, evaluate.

pub mod cel;
mod defaults;
mod lists;
pub mod metadata;
mod pairs;
mod prune;
mod resource;
mod scalars;
mod unknowns;
mod validate;

pub use defaults::apply_defaults;
pub use lists::check_lists;
pub use prune::prune;
pub use resource::{Admitted, Definition, Endpoint, RulesNotRun, Write, create};
pub use scalars::to_go_int;
pub use unknowns::Unknowns;
pub use validate::{Purpose, validate};

use crate::schema::Schema;
use crdvet_base::capped::{self, Capped};
use crdvet_base::wording::{Help, code};
use crdvet_yaml::{Node, NodeId, Pointer, Step, Text};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ViolationKind {
    /// Pruned, or rejected under strict field validation.
    UnknownField,
    Type,
    Format,
    /// The path is that of the object which lacks this key.
    Required(Text),
    Enum,
    /// `minimum`, `maximum` or `multipleOf`.
    Bound,
    TooFew,
    TooMany,
    Pattern,
    Duplicate,
    /// `anyOf`, `oneOf` or `not`.
    Combinator,
    /// A key under `additionalProperties: false`.
    Denied,
    /// `apiVersion`, `kind` or `metadata`, of the resource or of an embedded one.
    Metadata,
    Scale,
    Cel,
    /// Past one of crdvet's limits, so that the server's verdict is unknown.
    Limit,
}

#[derive(Clone, Debug)]
pub struct Violation {
    pub kind: ViolationKind,
    pub path: Pointer,
    /// Ends a sentence that starts with the value's name: "is 5, above the maximum of 3".
    pub predicate: String,
    pub help: Option<Help>,
    /// The keyword of the schema that the value breaks.
    pub keyword: Option<NodeId>,
    /// For an unknown field, the known one that it is likely a misspelling of.
    pub suggestion: Option<Text>,
    /// In an update, where the old resource has the value that this one replaces.
    pub old: Option<Pointer>,
    /// Set for `ViolationKind::Cel`.
    pub rule: Option<Box<FailedRule>>,
}

#[derive(Clone, Debug)]
pub struct FailedRule {
    /// What its `messageExpression` gave, or else its `message`.
    pub message: Option<String>,
    /// Its `reason`, if the release has those.
    pub reason: Text,
    pub is_transition: bool,
    /// Whether it ended in an error, and not in `false`.
    pub has_crashed: bool,
}

impl Violation {
    pub fn new(kind: ViolationKind, path: &Pointer, predicate: impl Into<String>) -> Self {
        Self {
            kind,
            path: path.clone(),
            predicate: predicate.into(),
            help: None,
            keyword: None,
            suggestion: None,
            old: None,
            rule: None,
        }
    }

    #[must_use]
    pub fn help(self, help: impl Into<Help>) -> Self {
        Self {
            help: Some(help.into()),
            ..self
        }
    }

    #[must_use]
    pub fn against(self, schema: &Schema<'_>, keyword: &str) -> Self {
        Self {
            keyword: Some(schema.keyword(keyword).unwrap_or(schema.node).id()),
            ..self
        }
    }

    /// The whole sentence. `whole` names the value at the root: "the resource".
    pub fn sentence(&self, whole: &str) -> String {
        if self.path.is_root() {
            format!("{whole} {}", self.predicate)
        } else {
            format!("`{}` {}", self.path, self.predicate)
        }
    }

    /// Its own help, or the usual one for its kind.
    pub fn advice(&self) -> Help {
        if let Some(help) = &self.help {
            return help.clone();
        }
        Help::from(match &self.kind {
            ViolationKind::Required(key) => return format!("add {}", code(key)).into(),
            ViolationKind::Type | ViolationKind::Scale => "write a value of that type",
            ViolationKind::Enum => "write one of those values",
            ViolationKind::Bound => "write a number that meets this limit",
            ViolationKind::TooFew => "add to it until it reaches that size",
            ViolationKind::TooMany => "cut it down to that size",
            ViolationKind::Pattern => "write text that the pattern matches",
            ViolationKind::Denied | ViolationKind::UnknownField => "remove it",
            ViolationKind::Duplicate => "keep one of the two",
            ViolationKind::Cel => "write values for which the rule is true",
            ViolationKind::Metadata | ViolationKind::Format => {
                "write it in the form that the message gives"
            }
            ViolationKind::Combinator | ViolationKind::Limit => {
                "write a value that the schema allows"
            }
        })
    }

    /// The path of the field at fault, even if that is missing.
    pub fn field(&self) -> Pointer {
        if let ViolationKind::Required(key) = &self.kind {
            self.path.join(&**key)
        } else {
            self.path.clone()
        }
    }

    /// The path of the field that an unknown one was meant to be.
    pub fn meant(&self) -> Option<Pointer> {
        let (name, mut path) = (self.suggestion.as_deref()?, self.path.clone());
        path.pop();
        Some(path.join(name))
    }

    /// After one of these the server runs no CEL rule, since types and sizes are not what the rules assume.
    pub fn blocks_cel(&self) -> bool {
        matches!(
            self.kind,
            ViolationKind::Type
                | ViolationKind::Format
                | ViolationKind::Required(_)
                | ViolationKind::Enum
                | ViolationKind::TooMany
                | ViolationKind::Limit
        )
    }
}

/// The violations of one write, up to the limit on how many are kept.
#[derive(Default)]
struct Violations(Capped<Violation>);

impl Violations {
    fn items(&self) -> &[Violation] {
        self.0.items()
    }

    fn has_overflowed(&self) -> bool {
        self.0.has_overflowed()
    }

    fn add(&mut self, violation: Violation) -> &mut Violation {
        let step = |step: &Step| {
            size_of::<Step>()
                + if let Step::Key(key) = step {
                    key.len()
                } else {
                    0
                }
        };
        let bytes =
            violation.predicate.len() + violation.path.steps().iter().map(step).sum::<usize>();
        self.0.push(violation, bytes)
    }

    /// The violations, ending in a refusal if there were too many.
    fn finish(self) -> Vec<Violation> {
        let refusal = self.has_overflowed().then(|| {
            Violation::new(ViolationKind::Limit, &Pointer::default(), capped::refusal())
                .help(capped::HELP)
        });
        let mut violations = self.0.into_items();
        violations.extend(refusal);
        violations
    }
}

impl Extend<Violation> for Violations {
    fn extend<I: IntoIterator<Item = Violation>>(&mut self, violations: I) {
        let mut violations = violations.into_iter();
        while !self.has_overflowed()
            && let Some(violation) = violations.next()
        {
            self.add(violation);
        }
    }
}

/// Visits a value and each part of it that has a schema, parents first.
pub fn walk<'s, 'a>(
    value: &Node,
    schema: &'s Schema<'a>,
    path: &mut Pointer,
    visit: &mut impl FnMut(&Node, &'s Schema<'a>, &Pointer),
) {
    visit(value, schema, path);
    let fields = value.entries().iter().filter_map(|entry| {
        Some((
            Step::from(&*entry.key),
            &entry.value,
            schema.child(&entry.key)?,
        ))
    });
    let items = value
        .items()
        .iter()
        .zip(0..)
        .filter_map(|(item, index)| Some((Step::Index(index), item, schema.items.as_deref()?)));
    for (step, child, schema) in fields.chain(items) {
        path.push(step);
        walk(child, schema, path, visit);
        path.pop();
    }
}
