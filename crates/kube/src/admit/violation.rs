//! A reason for which the server rejects a value, and a list of such reasons that cannot grow
//! without limit.

use crate::schema::Schema;
use crdvet_base::capped::{self, Capped};
use crdvet_base::wording::{Help, code};
use crdvet_yaml::{NodeId, Pointer, Step, Text};

/// Which of the server's checks a value fails.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ViolationKind {
    /// The schema does not name the field. The server prunes it, or rejects it under strict field
    /// validation.
    UnknownField,
    Type,
    Format,
    /// An object lacks this key. The violation's path is that of the object.
    Required(Text),
    Enum,
    /// A number breaks `minimum`, `maximum` or `multipleOf`.
    Bound,
    /// A string, a list or an object is smaller than its schema allows.
    TooFew,
    /// A string, a list or an object is larger than its schema allows.
    TooMany,
    Pattern,
    /// An item repeats an earlier one, in a list of type `set` or `map`.
    Duplicate,
    /// The value breaks `anyOf`, `oneOf` or `not`.
    Combinator,
    /// An object has a key that `additionalProperties: false` forbids.
    Denied,
    /// The `apiVersion`, `kind` or `metadata` of the resource, or of an embedded one, is not valid.
    Metadata,
    /// A field that the scale subresource reads has a value that it cannot use.
    Scale,
    Cel,
    /// An admission policy denies the write.
    Policy,
    /// The check ran past one of crdvet's limits, so the server's verdict is unknown.
    Limit,
}

/// One reason for which the server rejects a value.
#[derive(Clone, Debug)]
pub struct Violation {
    pub kind: ViolationKind,
    pub path: Pointer,
    /// The end of a sentence that starts with the value's name, such as "is 5, but must be at most
    /// 3".
    pub predicate: String,
    pub help: Option<Help>,
    /// The node of the schema's keyword that the value breaks.
    pub keyword: Option<NodeId>,
    /// For an unknown field, the known field that it is likely a misspelling of.
    pub suggestion: Option<Text>,
    /// In an update, the path in the old resource of the value that this one replaces.
    pub old: Option<Pointer>,
    /// For [`ViolationKind::Cel`], the rule that failed.
    pub rule: Option<Box<FailedRule>>,
}

/// What is known about a CEL rule that rejected a value.
#[derive(Clone, Debug)]
pub struct FailedRule {
    /// The result of the rule's `messageExpression`, or else its `message`.
    pub message: Option<String>,
    /// The rule's `reason`. It is empty if the rule has none, or if the Kubernetes release drops
    /// that field.
    pub reason: Text,
    /// Whether the rule uses `oldSelf`.
    pub is_transition: bool,
    /// Whether the rule ended in an error, as opposed to giving `false`.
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

    /// Sets the advice on how to fix the value.
    #[must_use]
    pub fn help(mut self, help: impl Into<Help>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Records the keyword that the value breaks. If the schema lacks that keyword, the whole
    /// schema is recorded.
    #[must_use]
    pub fn against(mut self, schema: &Schema<'_>, keyword: &str) -> Self {
        let node = schema.keyword(keyword).unwrap_or(schema.node);
        self.keyword = Some(node.id());
        self
    }

    /// Returns the whole message. `root_name` is what it calls the value at the root, such as "the
    /// resource".
    pub fn sentence(&self, root_name: &str) -> String {
        if self.path.is_root() {
            format!("{root_name} {}", self.predicate)
        } else {
            format!("`{}` {}", self.path, self.predicate)
        }
    }

    /// Returns the violation's own help, or else the usual help for its kind.
    pub fn advice(&self) -> Help {
        if let Some(help) = &self.help {
            return help.clone();
        }
        let usual = match &self.kind {
            ViolationKind::Required(key) => return format!("add {}", code(key)).into(),
            ViolationKind::Type | ViolationKind::Scale => "write a value of that type",
            ViolationKind::Enum => "write one of those values",
            ViolationKind::Bound => "write a number that meets this limit",
            ViolationKind::TooFew => "add to it until it reaches that size",
            ViolationKind::TooMany => "cut it down to that size",
            ViolationKind::Pattern => "write text that the pattern matches",
            ViolationKind::Denied | ViolationKind::UnknownField => "remove it",
            ViolationKind::Duplicate => "keep one of the two",
            ViolationKind::Cel | ViolationKind::Policy => "write values for which the rule is true",
            ViolationKind::Metadata | ViolationKind::Format => {
                "write it in the form that the message gives"
            }
            ViolationKind::Combinator | ViolationKind::Limit => {
                "write a value that the schema allows"
            }
        };
        usual.into()
    }

    /// Returns the path of the field at fault. For a missing field, that is the path which it
    /// should have.
    pub fn field(&self) -> Pointer {
        match &self.kind {
            ViolationKind::Required(key) => self.path.join(&**key),
            _ => self.path.clone(),
        }
    }

    /// Returns the path of the field that an unknown field is likely a misspelling of.
    pub fn meant(&self) -> Option<Pointer> {
        let name = self.suggestion.as_deref()?;
        let mut path = self.path.clone();
        path.pop();
        path.push(name);
        Some(path)
    }

    /// Whether this violation keeps the server from running any CEL rule. The rules assume that
    /// each value has the type and the size that its schema gives it.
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

    /// Estimates the memory that the message and the path take.
    fn size_in_bytes(&self) -> usize {
        let mut bytes = self.predicate.len() + size_of_val(self.path.steps());
        for step in self.path.steps() {
            if let Step::Key(key) = step {
                bytes += key.len();
            }
        }
        bytes
    }
}

/// The violations that one check has found. The list stops growing at the limit on findings.
#[derive(Default)]
pub(super) struct Violations(Capped<Violation>);

impl Violations {
    pub fn items(&self) -> &[Violation] {
        self.0.items()
    }

    /// Whether a violation has found no room. The check should stop then.
    pub fn has_overflowed(&self) -> bool {
        self.0.has_overflowed()
    }

    /// Adds a violation, and returns it so that the caller can complete it.
    pub fn add(&mut self, violation: Violation) -> &mut Violation {
        let bytes = violation.size_in_bytes();
        self.0.push(violation, bytes)
    }

    /// Adds violations until the list overflows. Those after that point are never built.
    pub fn add_all(&mut self, violations: impl IntoIterator<Item = Violation>) {
        let mut violations = violations.into_iter();
        while !self.has_overflowed()
            && let Some(violation) = violations.next()
        {
            self.add(violation);
        }
    }

    /// Returns the violations. If there were too many, it returns the first few and one that names
    /// the limit.
    pub fn finish(self) -> Vec<Violation> {
        let has_overflowed = self.has_overflowed();
        let mut violations = self.0.into_items();
        if has_overflowed {
            let limit =
                Violation::new(ViolationKind::Limit, &Pointer::default(), capped::refusal());
            violations.push(limit.help(capped::HELP));
        }
        violations
    }
}
