//! Decides whether a rejection is the one that an `expectedError` describes.
//!
//! Most suites were written for a real API server, whose messages differ from ours. So the expected
//! text is parsed, and its paths, reasons and details are compared with our violations.

use std::cell::OnceCell;

use super::Status;
use super::expectation::{KeywordDetail, QuotedError, ROOT_PATH, Reason, quoted_errors};
use super::field_path::FieldPath;
use super::keyword_errors::Keyword;
use crdvet_kube::admit::{FailedRule, Violation, ViolationKind};
use crdvet_yaml::{File, Link, Node};

/// A write that was rejected.
pub struct Rejection<'r> {
    violations: &'r [Violation],
    /// The resource as it was validated.
    resource: &'r Node,
    crd: &'r Node,
    crd_file: &'r File,
    /// The messages of all the CRD's CEL rules. Few comparisons need them.
    rule_messages: OnceCell<Vec<&'r str>>,
}

/// How much of a quoted error a violation confirms, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    /// The quoted error fits the violation, but could fit many others too.
    Rejection,
    /// The quoted error names the violation's field, or quotes its rule.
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
            rule_messages: OnceCell::new(),
        }
    }

    /// Returns the status of a test that expects this text. Each error in it must fit a violation.
    pub fn compare(&self, expected: &str) -> Status {
        let Some(quoted_errors) = quoted_errors(expected) else {
            return Status::Failed;
        };
        let mut status = Status::RejectionOnly;
        for quoted in &quoted_errors {
            match self.best_evidence(quoted) {
                None => return Status::Failed,
                Some(Evidence::FieldOrRule) => status = Status::Passed,
                Some(Evidence::Rejection) => {}
            }
        }
        status
    }

    fn best_evidence(&self, quoted: &QuotedError<'_>) -> Option<Evidence> {
        let best = self
            .violations
            .iter()
            .filter_map(|violation| self.match_violation(quoted, violation))
            .max();
        if best.is_none() && self.is_added_by_server(quoted) {
            return Some(Evidence::Rejection);
        }
        best
    }

    /// Whether the quoted error is one that the server adds to ours. It adds one to say that it
    /// skipped the CEL rules, and one to sum up the errors of an `allOf`.
    fn is_added_by_server(&self, quoted: &QuotedError<'_>) -> bool {
        let is_bare_root = quoted.path == Some(ROOT_PATH) && quoted.detail.is_empty();
        let says_rules_were_skipped = is_bare_root || quoted.detail.starts_with("some validation");
        if says_rules_were_skipped && self.violations.iter().any(Violation::blocks_cel) {
            return true;
        }
        quoted.detail.contains("(allOf)")
            && self
                .violations
                .iter()
                .any(|violation| violation.kind != ViolationKind::Cel)
    }

    /// Returns `None` if the quoted error cannot be about this violation.
    fn match_violation(&self, quoted: &QuotedError<'_>, violation: &Violation) -> Option<Evidence> {
        let field = FieldPath::from_pointer(&violation.field());
        let keyword = self.keyword_of(violation).unwrap_or(Keyword {
            name: "",
            value: self.crd,
        });
        let has_known_wording = violation.rule.is_some()
            || violation.kind == ViolationKind::Duplicate
            || keyword.has_known_wording();
        if !has_known_wording {
            return self.match_loosely(quoted, &field);
        }
        if quoted.path.is_some() && !names_field(quoted, &field) {
            return None;
        }
        let evidence = match &violation.rule {
            Some(rule) => self.match_rule(quoted, rule, keyword.value.text())?,
            None => self.match_keyword(quoted, violation, &keyword, &field)?,
        };
        if quoted.path.is_some() {
            return Some(Evidence::FieldOrRule);
        }
        Some(evidence)
    }

    /// Finds the keyword of the CRD that the violation breaks. For a CEL rule, it is `rule`.
    fn keyword_of(&self, violation: &Violation) -> Option<Keyword<'r>> {
        let path = self.crd_file.locate(violation.keyword?)?;
        let mut links_upwards = path.links.iter().rev();
        let entry = links_upwards.find_map(|link| Link::entry(*link))?;
        Some(Keyword {
            name: &entry.key,
            value: &entry.value,
        })
    }

    fn match_keyword(
        &self,
        quoted: &QuotedError<'_>,
        violation: &Violation,
        keyword: &Keyword<'_>,
        field: &FieldPath,
    ) -> Option<Evidence> {
        let detail = KeywordDetail::parse(quoted.detail);
        if !keyword.fits_reason(quoted, violation) || !keyword.fits_predicate(detail.predicate) {
            return None;
        }
        // Without a path, the value is what tells two violations of one kind apart.
        if quoted.path.is_none() && self.quotes_another_value(quoted, violation) {
            return None;
        }
        let Some(subject) = detail.subject else {
            return Some(Evidence::Rejection);
        };
        if !field.ends_with(&FieldPath::parse(subject)) {
            return None;
        }
        Some(Evidence::FieldOrRule)
    }

    fn match_rule(
        &self,
        quoted: &QuotedError<'_>,
        rule: &FailedRule,
        expression: &str,
    ) -> Option<Evidence> {
        if let Some(reason) = quoted.reason
            && reason != reason_of(rule)
        {
            return None;
        }
        let message = rule.message.as_deref().unwrap_or(expression.trim());
        if quotes(quoted.detail, message) || quotes(quoted.value_and_detail, message) {
            return Some(Evidence::FieldOrRule);
        }
        // If a rule has no message or ends in an error, the server names it after `rule: `.
        if (rule.has_crashed || rule.message.is_none())
            && let Some((_, named_rule)) = quoted.detail.split_once("rule: ")
        {
            if quotes(named_rule, message) {
                return Some(Evidence::FieldOrRule);
            }
            return None;
        }
        let stops_before_message = quoted.detail.is_empty()
            || (rule.message.is_none() && "failed rule:".contains(quoted.detail));
        if stops_before_message {
            return Some(Evidence::Rejection);
        }
        // The server words an error in a rule differently, so any text fits but a rule's message.
        if rule.has_crashed && !self.quotes_any_rule(quoted) {
            return Some(Evidence::Rejection);
        }
        None
    }

    /// Matches a violation in `metadata` or in a combinator. The server has many wordings for
    /// those, and may name a field above or below ours.
    fn match_loosely(&self, quoted: &QuotedError<'_>, field: &FieldPath) -> Option<Evidence> {
        if self.quotes_any_rule(quoted) {
            return None;
        }
        let quoted_field = match quoted.path {
            None | Some(ROOT_PATH) => return Some(Evidence::Rejection),
            Some(path) => FieldPath::parse(path),
        };
        if names_field(quoted, field)
            || quoted_field.starts_with(field)
            || field.starts_with(&quoted_field)
        {
            return Some(Evidence::FieldOrRule);
        }
        None
    }

    /// Whether the detail comes from the message of any CEL rule of the CRD.
    fn quotes_any_rule(&self, quoted: &QuotedError<'_>) -> bool {
        if quoted.detail.is_empty() {
            return false;
        }
        let messages = self.rule_messages.get_or_init(|| {
            let mut messages = Vec::new();
            collect_rule_messages(self.crd, &mut messages);
            messages
        });
        messages.iter().any(|message| {
            // After a path the detail is quoted from its start, so a later match is a coincidence.
            if quoted.path.is_some() {
                message.starts_with(quoted.detail)
            } else {
                quotes(quoted.detail, message)
            }
        })
    }

    /// Whether the quoted value is not the unsupported or duplicate one in the resource. Servers
    /// print values in several ways, so only a string without escapes is compared.
    fn quotes_another_value(&self, quoted: &QuotedError<'_>, violation: &Violation) -> bool {
        if !matches!(
            violation.kind,
            ViolationKind::Enum | ViolationKind::Duplicate
        ) {
            return false;
        }
        let Some(quoted_value) = quoted.value.and_then(text_in_quotes) else {
            return false;
        };
        let (value, _) = self.resource.descend(&violation.path);
        let Some(actual_value) = value.as_str() else {
            return false;
        };
        quoted_value != actual_value && !quoted_value.contains('\\')
    }
}

/// Whether the quoted error has the field's path, or its end if the start may be cut off.
fn names_field(quoted: &QuotedError<'_>, field: &FieldPath) -> bool {
    let Some(path) = quoted.path else {
        return false;
    };
    let quoted_field = FieldPath::parse(path);
    if quoted.is_whole_path || quoted_field.is_root() {
        *field == quoted_field
    } else {
        field.ends_with(&quoted_field)
    }
}

/// Returns the reason that the server gives for a failed rule.
fn reason_of(rule: &FailedRule) -> Reason {
    if rule.has_crashed {
        return Reason::Invalid;
    }
    match &*rule.reason {
        "FieldValueForbidden" => Reason::Forbidden,
        "FieldValueRequired" => Reason::Required,
        "FieldValueDuplicate" => Reason::Duplicate,
        _ => Reason::Invalid,
    }
}

fn collect_rule_messages<'n>(node: &'n Node, messages: &mut Vec<&'n str>) {
    for rule in node.items_of("x-kubernetes-validations") {
        messages.push(rule.text_of("message").trim());
        messages.push(rule.text_of("messageExpression").trim());
    }
    for child in node.children() {
        collect_rule_messages(child, messages);
    }
}

/// Whether the text is a part of the message. It may run on into the end of the server's list of
/// errors, or into the path of the next error.
fn quotes(text: &str, message: &str) -> bool {
    let text = text.trim_end_matches([']', ',', ' ']);
    if text.is_empty() {
        return false;
    }
    if message.contains(text) {
        return true;
    }
    let next_path = text
        .strip_prefix(message)
        .and_then(|rest| rest.strip_prefix(", "));
    next_path.is_some_and(|path| !path.contains(' '))
}

fn text_in_quotes(value: &str) -> Option<&str> {
    let (text, _) = value.strip_prefix('"')?.split_once('"')?;
    Some(text)
}
