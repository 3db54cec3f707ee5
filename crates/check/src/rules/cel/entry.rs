//! The fields of one entry of `x-kubernetes-validations`, apart from what its expressions mean.

use crate::finding::{At, Findings, declare_rules};
use crdvet_base::wording::{Help, closest, code, did_you_mean, one_of};
use crdvet_kube::admit::cel::{Rule, RuleSite};
use crdvet_kube::schema::PathError;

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
    let at = |key| At::field(rule.node, key);
    let is_blank = |key| !rule.text(key).is_empty() && rule.text(key).trim().is_empty();
    let (source, message) = (rule.text("rule").trim(), rule.text("message").trim());
    if source.is_empty() {
        out.add(
            &CEL_BLANK,
            at("rule"),
            format!("a rule of {} has no expression", super::name(&site.path)),
        )
        .help("write one under `rule`, or remove the entry");
    } else if has_line_break(message) {
        out.add(
            &CEL_MESSAGE,
            at("message"),
            "the `message` has a line break",
        )
        .help("write it on one line, or fold it with `>-`");
    } else if has_line_break(source) && rule.text("message").is_empty() {
        out.add(
            &CEL_MESSAGE,
            at("rule"),
            "a rule of several lines needs a `message`",
        )
        .because(at("message"))
        .help("add a `message` of one line")
        .marker("add `message=\"…\"` to `// +kubebuilder:validation:XValidation`");
    }
    for key in ["message", "messageExpression"]
        .into_iter()
        .filter(|key| is_blank(key))
    {
        out.add(
            &CEL_BLANK,
            at(key),
            format!("the `{key}` is only white space"),
        )
        .help("write one, or remove the field");
    }
    if let Some(reason) = rule
        .field("reason")
        .map(|reason| reason.text())
        .filter(|reason| !REASONS.contains(reason))
    {
        let meant =
            closest(reason, REASONS).or_else(|| closest(&format!("FieldValue{reason}"), REASONS));
        out.add(
            &CEL_REASON,
            at("reason"),
            format!("{} is not a reason that a rule can give", code(reason)),
        )
        .help(format!(
            "write {}",
            meant.map_or_else(|| one_of(REASONS), code)
        ));
    }
    check_field_path(rule, site, out);
}

fn check_field_path(rule: &Rule<'_>, site: &RuleSite<'_, '_>, out: &mut Findings) {
    let path = rule.text("fieldPath");
    let error = match site.schema.resolve(path, true) {
        _ if has_line_break(path) => PathError::Malformed("it has a line break"),
        Ok(_) => return,
        Err(error) => error,
    };
    let (dotted, own) = (format!(".{path}"), format!(".{}", site.path));
    let repairs = [
        Some(dotted.as_str()),
        path.strip_prefix("self"),
        path.strip_prefix(&own),
        Some(path.trim()),
    ];
    let repaired = repairs
        .into_iter()
        .flatten()
        .find(|path| !path.is_empty() && site.schema.resolve(path, true).is_ok());
    let help = match (&error, repaired.filter(|path| !has_line_break(path))) {
        (_, Some(repaired)) => {
            Help::from(format!("write {}", code(repaired))).replacing(path, repaired)
        }
        (
            PathError::NoSuchField {
                name,
                suggestion: Some(meant),
            },
            _,
        ) => did_you_mean(name, meant),
        _ => format!(
            "name a field below {}, as `.a.b` or `['a.b']`",
            super::name(&site.path)
        )
        .into(),
    };
    let message = format!("the `fieldPath` {} leads to no field: {error}", code(path));
    out.add(&CEL_FIELD_PATH, At::field(rule.node, "fieldPath"), message)
        .help(help);
}
