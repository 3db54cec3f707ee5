//! The fields of one entry of `x-kubernetes-validations`, apart from what its expressions mean.

use crate::finding::{At, Findings, declare_rules};
use crdvet_base::wording::{Help, closest, code, did_you_mean, one_of};
use crdvet_kube::admit::cel::{Rule, RuleSite};
use crdvet_kube::schema::PathError;
use crdvet_yaml::Node;

declare_rules! {
    /// A CEL rule has no expression, or a blank `message` or `messageExpression`.
    CEL_BLANK = Error "cel-blank" in Field,
    bad "type: integer\nx-kubernetes-validations:\n- rule: ''",
    good "type: integer\nx-kubernetes-validations:\n- rule: self > 0";

    /// The message of a CEL rule would have more than one line.
    ///
    /// With no `message`, the rule's own text is the message. So a rule of several lines needs one,
    /// even beside a `messageExpression`.
    CEL_MESSAGE = Error "cel-message" in Field,
    bad "type: integer\nx-kubernetes-validations:\n- rule: |\n    self > 0 &&\n    self < 9",
    good "type: integer\nx-kubernetes-validations:\n- rule: |\n    self > 0 &&\n    self < 9\n  message: must be from 1 to 8";

    /// The `reason` of a CEL rule is none of the four that the server has.
    CEL_REASON = Error "cel-reason" in Field,
    bad "type: integer\nx-kubernetes-validations:\n- {rule: self > 0, reason: Forbidden}",
    good "type: integer\nx-kubernetes-validations:\n- {rule: self > 0, reason: FieldValueForbidden}";

    /// The `fieldPath` of a CEL rule does not lead to a field.
    ///
    /// It starts at the value that has the rule, as `.a.b` or `['a.b']`, and cannot index a list.
    CEL_FIELD_PATH = Error "cel-field-path" in Field,
    bad "type: object\nproperties:\n  size: {type: integer}\nx-kubernetes-validations:\n- {rule: has(self.size), fieldPath: .spec.size}",
    good "type: object\nproperties:\n  size: {type: integer}\nx-kubernetes-validations:\n- {rule: has(self.size), fieldPath: .size}";
}

const REASONS: [&str; 4] = [
    "FieldValueInvalid",
    "FieldValueForbidden",
    "FieldValueRequired",
    "FieldValueDuplicate",
];

fn has_line_break(text: &str) -> bool {
    text.contains(['\n', '\r'])
}

pub fn check(rule: &Rule<'_>, site: &RuleSite<'_, '_>, out: &mut Findings) {
    check_expression_and_message(rule, site, out);
    for key in ["message", "messageExpression"] {
        let text = rule.text(key);
        if !text.is_empty() && text.trim().is_empty() {
            let message = format!("the `{key}` is only white space");
            out.add(&CEL_BLANK, At::field(rule.node, key), message)
                .help("write one, or remove the field");
        }
    }
    check_reason(rule, out);
    check_field_path(rule, site, out);
}

fn check_expression_and_message(rule: &Rule<'_>, site: &RuleSite<'_, '_>, out: &mut Findings) {
    let expression = rule.text("rule").trim();
    if expression.is_empty() {
        let message = format!("a rule of {} has no expression", super::name(&site.path));
        out.add(&CEL_BLANK, At::field(rule.node, "rule"), message)
            .help("write one under `rule`, or remove the entry");
    } else if has_line_break(rule.text("message").trim()) {
        let message = "the `message` has a line break";
        out.add(&CEL_MESSAGE, At::field(rule.node, "message"), message)
            .help("write it on one line, or fold it with `>-`");
    } else if has_line_break(expression) && rule.text("message").is_empty() {
        let message = "a rule of several lines needs a `message`";
        out.add(&CEL_MESSAGE, At::field(rule.node, "rule"), message)
            .because(At::field(rule.node, "message"))
            .help("add a `message` of one line")
            .marker("add `message=\"…\"` to `// +kubebuilder:validation:XValidation`");
    }
}

fn check_reason(rule: &Rule<'_>, out: &mut Findings) {
    let Some(reason) = rule.field("reason").map(Node::text) else {
        return;
    };
    if REASONS.contains(&reason) {
        return;
    }
    let meant =
        closest(reason, REASONS).or_else(|| closest(&format!("FieldValue{reason}"), REASONS));
    let choices = meant.map_or_else(|| one_of(REASONS), code);
    let message = format!("{} is not a reason that a rule can give", code(reason));
    out.add(&CEL_REASON, At::field(rule.node, "reason"), message)
        .help(format!("write {choices}"));
}

fn check_field_path(rule: &Rule<'_>, site: &RuleSite<'_, '_>, out: &mut Findings) {
    let path = rule.text("fieldPath");
    let error = match site.schema.resolve(path, true) {
        _ if has_line_break(path) => PathError::Malformed("it has a line break"),
        Ok(_) => return,
        Err(error) => error,
    };
    let help = if let Some(repaired) = repair_field_path(path, site) {
        Help::from(format!("write {}", code(&repaired))).replacing(path, &repaired)
    } else if let PathError::NoSuchField {
        name,
        suggestion: Some(meant),
    } = &error
    {
        did_you_mean(name, meant)
    } else {
        format!(
            "name a field below {}, as `.a.b` or `['a.b']`",
            super::name(&site.path)
        )
        .into()
    };
    let message = format!("the `fieldPath` {} leads to no field: {error}", code(path));
    out.add(&CEL_FIELD_PATH, At::field(rule.node, "fieldPath"), message)
        .help(help);
}

/// Tries the usual slips: no leading dot, a leading `self`, a path from the root, and white space
/// at the ends.
fn repair_field_path(path: &str, site: &RuleSite<'_, '_>) -> Option<String> {
    let with_dot = format!(".{path}");
    let path_of_rule = format!(".{}", site.path);
    let repairs = [
        Some(with_dot.as_str()),
        path.strip_prefix("self"),
        path.strip_prefix(&path_of_rule),
        Some(path.trim()),
    ];
    for repaired in repairs.into_iter().flatten() {
        if !repaired.is_empty()
            && !has_line_break(repaired)
            && site.schema.resolve(repaired, true).is_ok()
        {
            return Some(repaired.to_owned());
        }
    }
    None
}
