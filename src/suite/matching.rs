//! Whether a rejection is the one that an `expectedError` of a real server describes.

use std::cell::OnceCell;

use super::Status;
use super::expectation::{Clause, ROOT, Reason, clauses, split_subject};
use crdvet_kube::admit::{FailedRule, Violation, ViolationKind};
use crdvet_yaml::{File, Link, Node, Pointer, Step};

/// The words that a server may use of any keyword, and of each. They are recognised, and never shown.
const COMMON_WORDS: &str = "a at be have may must not of should than to";
const KEYWORD_WORDS: [(&str, &str); 13] = [
    ("enum", "supported values"),
    ("format", "type"),
    ("maxItems", "items most"),
    ("maxLength", "byte bytes chars long longer more most"),
    ("maxProperties", "item items most properties"),
    ("maximum", "equal less or"),
    ("minItems", "items least"),
    ("minLength", "chars least long"),
    ("minProperties", "least properties"),
    ("minimum", "equal greater or"),
    ("multipleOf", "multiple"),
    ("pattern", "match"),
    ("type", "type"),
];

pub struct Rejection<'r> {
    pub violations: &'r [Violation],
    /// The resource as it was validated.
    pub resource: &'r Node,
    pub crd: &'r Node,
    pub crd_file: &'r File,
    messages: OnceCell<Vec<&'r str>>,
}

/// What an error of ours confirms of a clause.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    Rejection,
    FieldOrRule,
}

impl<'r> Rejection<'r> {
    pub fn new(
        violations: &'r [Violation],
        resource: &'r Node,
        crd: &'r Node,
        crd_file: &'r File,
    ) -> Self {
        Self {
            violations,
            resource,
            crd,
            crd_file,
            messages: OnceCell::new(),
        }
    }

    /// Each error that the text quotes must be one of ours.
    pub fn compare(&self, expected: &str) -> Status {
        let best = clauses(expected).and_then(|clauses| {
            clauses
                .iter()
                .try_fold(Evidence::Rejection, |best, clause| {
                    Some(best.max(self.evidence_of(clause)?))
                })
        });
        match best {
            Some(Evidence::FieldOrRule) => Status::Passed,
            Some(Evidence::Rejection) => Status::RejectionOnly,
            None => Status::Failed,
        }
    }

    fn evidence_of(&self, clause: &Clause<'_>) -> Option<Evidence> {
        let found = self
            .violations
            .iter()
            .filter_map(|violation| self.explain(clause, violation))
            .max();
        found.or_else(|| self.is_aside(clause).then_some(Evidence::Rejection))
    }

    /// A server adds an error of its own where it skips the CEL rules, and one that sums up an `allOf`.
    fn is_aside(&self, clause: &Clause<'_>) -> bool {
        let is_bare = clause.path == Some(ROOT) && clause.detail.is_empty();
        let skips_rules = is_bare || clause.detail.starts_with("some validation");
        skips_rules && self.violations.iter().any(Violation::blocks_cel)
            || clause.detail.contains("(allOf)")
                && self
                    .violations
                    .iter()
                    .any(|it| it.kind != ViolationKind::Cel)
    }

    fn explain(&self, clause: &Clause<'_>, violation: &Violation) -> Option<Evidence> {
        let field = dotted(&violation.field());
        let way = violation
            .keyword
            .and_then(|keyword| self.crd_file.locate(keyword));
        let links = way.as_ref().map_or(&[][..], |way| &way.links);
        let keyword = links.iter().rev().find_map(|link| Link::entry(*link));
        let (name, demand) = keyword.map_or(("", self.crd), |entry| (&*entry.key, &entry.value));
        let is_known = name == "required" || KEYWORD_WORDS.iter().any(|(known, _)| *known == name);
        if violation.rule.is_none() && violation.kind != ViolationKind::Duplicate && !is_known {
            return self.explain_loosely(clause, &field);
        }
        let names_field = match clause.path {
            Some(path) => is_path_of(path, clause, &field).then_some(true)?,
            None => false,
        };
        let says_more = match &violation.rule {
            Some(rule) => self.fits_rule(clause, rule, demand.text())?,
            None => {
                let (subject, predicate) = split_subject(clause.detail);
                let fits = has_reason(clause, violation, name)
                    && subject.is_none_or(|subject| ends_with(&field, &normal(subject)))
                    && (names_field || self.has_value(clause, violation))
                    && describes(predicate, name, demand);
                fits.then_some(subject.is_some())?
            }
        };
        Some(if names_field || says_more {
            Evidence::FieldOrRule
        } else {
            Evidence::Rejection
        })
    }

    /// If it fits, says whether the clause quotes the rule.
    fn fits_rule(&self, clause: &Clause<'_>, rule: &FailedRule, source: &str) -> Option<bool> {
        let reason = match &*rule.reason {
            _ if rule.has_crashed => Reason::Invalid,
            "FieldValueForbidden" => Reason::Forbidden,
            "FieldValueRequired" => Reason::Required,
            "FieldValueDuplicate" => Reason::Duplicate,
            _ => Reason::Invalid,
        };
        clause
            .reason
            .is_none_or(|quoted| quoted == reason)
            .then_some(())?;
        let message = rule.message.as_deref().unwrap_or(source.trim());
        // The server names a rule after these words, if it has no message or ends in an error.
        let named = clause
            .detail
            .split_once("rule: ")
            .filter(|_| rule.has_crashed || rule.message.is_none());
        let candidates = [clause.detail, clause.remainder]
            .into_iter()
            .chain(named.map(|(_, name)| name));
        if candidates.into_iter().any(|text| quotes(text, message)) {
            return Some(true);
        }
        let is_silent = clause.detail.is_empty()
            || rule.message.is_none() && "failed rule:".contains(clause.detail);
        (is_silent || rule.has_crashed && named.is_none() && !self.is_of_a_rule(clause))
            .then_some(false)
    }

    /// For metadata and for alternatives, where the server has many wordings, and may name a field above or below.
    fn explain_loosely(&self, clause: &Clause<'_>, field: &str) -> Option<Evidence> {
        (!self.is_of_a_rule(clause)).then_some(())?;
        let Some(path) = clause.path.filter(|path| *path != ROOT) else {
            return Some(Evidence::Rejection);
        };
        let named = normal(path);
        let is_near = is_path_of(path, clause, field)
            || named.starts_with(field)
            || field.starts_with(&named);
        is_near.then_some(Evidence::FieldOrRule)
    }

    /// Whether the detail is the message of some rule. With a path, a part of one may be a coincidence.
    fn is_of_a_rule(&self, clause: &Clause<'_>) -> bool {
        let messages = self.messages.get_or_init(|| {
            let mut messages = Vec::new();
            collect_messages(self.crd, &mut messages);
            messages
        });
        let is_it = |message: &&str| match clause.path {
            Some(_) => message.starts_with(clause.detail),
            None => quotes(clause.detail, message),
        };
        !clause.detail.is_empty() && messages.iter().any(is_it)
    }

    /// Servers print values in several ways, so only a plain string is compared.
    fn has_value(&self, clause: &Clause<'_>, violation: &Violation) -> bool {
        let quoted = clause
            .value
            .and_then(|value| value.strip_prefix('"')?.split_once('"'));
        let actual = self.resource.descend(&violation.path).0.as_str();
        !matches!(
            violation.kind,
            ViolationKind::Enum | ViolationKind::Duplicate
        ) || quoted
            .zip(actual)
            .is_none_or(|((quoted, _), actual)| quoted == actual || quoted.contains('\\'))
    }
}

fn collect_messages<'n>(node: &'n Node, messages: &mut Vec<&'n str>) {
    for rule in node.items_of("x-kubernetes-validations") {
        messages.extend(["message", "messageExpression"].map(|key| rule.text_of(key).trim()));
    }
    node.children()
        .for_each(|child| collect_messages(child, messages));
}

/// The text may run on into the end of the server's list, or the start of its next path.
fn quotes(text: &str, message: &str) -> bool {
    let text = text.trim_end_matches([']', ',', ' ']);
    let next_path = text
        .strip_prefix(message)
        .and_then(|rest| rest.strip_prefix(", "));
    !text.is_empty()
        && (message.contains(text) || next_path.is_some_and(|path| !path.contains(' ')))
}

fn has_reason(clause: &Clause<'_>, violation: &Violation, keyword: &str) -> bool {
    clause.reason.is_none_or(|reason| match violation.kind {
        ViolationKind::Required(_) => reason == Reason::Required,
        ViolationKind::Enum => reason == Reason::Unsupported,
        ViolationKind::Duplicate => reason == Reason::Duplicate,
        // Old servers call these invalid.
        ViolationKind::TooMany if reason == Reason::Invalid => clause.detail.contains(" in body"),
        ViolationKind::TooMany if keyword == "maxLength" => reason == Reason::TooLong,
        ViolationKind::TooMany => reason == Reason::TooMany,
        _ => reason == Reason::Invalid,
    })
}

/// Whether a server could say this of a value that breaks the keyword, whose own value is `demand`.
fn describes(predicate: &str, keyword: &str, demand: &Node) -> bool {
    let (words, argument) =
        predicate.split_at(predicate.find([':', '\'']).unwrap_or(predicate.len()));
    let own = KEYWORD_WORDS
        .iter()
        .find(|(known, _)| *known == keyword)
        .map_or("", |(_, words)| words);
    let is_expected = |word: &str| {
        let is_listed = |list: &str| {
            list.split(' ')
                .any(|known| known == word || known.strip_suffix('s') == Some(word))
        };
        match word.parse::<f64>() {
            Ok(number) => demand
                .as_number()
                .is_some_and(|demand| demand.as_f64() == number),
            Err(_) => {
                !own.is_empty()
                    && (is_listed(COMMON_WORDS) || is_listed(own) || word == demand.text())
            }
        }
    };
    let has_argument = match keyword {
        "pattern" => demand.text().starts_with(
            argument
                .trim_start_matches('\'')
                .trim_end_matches([',', ']', '\'']),
        ),
        "enum" if !argument.contains('\\') => {
            let mut quoted = argument.split('"').skip(1).step_by(2);
            quoted.all(|value| {
                demand
                    .items()
                    .iter()
                    .any(|allowed| allowed.unquoted().starts_with(value))
            })
        }
        _ => true,
    };
    has_argument
        && words
            .split([' ', ',', ']'])
            .filter(|word| !word.is_empty())
            .all(is_expected)
}

/// A path with a dot after each step, since the server writes the key of a map in two ways.
fn dotted(path: &Pointer) -> String {
    let step = |step: &Step| match step {
        Step::Key(key) => normal(key),
        Step::Index(index) => format!("{index}."),
    };
    path.steps().iter().map(step).collect()
}

fn normal(path: &str) -> String {
    path.split(['.', '[', ']'])
        .filter(|step| !step.is_empty() && *step != ROOT)
        .flat_map(|step| [step, "."])
        .collect()
}

fn ends_with(field: &str, end: &str) -> bool {
    field
        .strip_suffix(end)
        .is_some_and(|start| start.is_empty() || start.ends_with('.'))
}

fn is_path_of(path: &str, clause: &Clause<'_>, field: &str) -> bool {
    let named = normal(path);
    if clause.is_whole_path || named.is_empty() {
        field == named
    } else {
        ends_with(field, &named)
    }
}
