//! A rule's expressions must compile, and may use `oldSelf` only where an old value can be found.

use crate::finding::{At, Findings, declare_rules};
use crate::rules::document::INPUT_LIMIT;
use crdvet_cel::{CompileError, Mistake};
use crdvet_kube::admit::cel::{Rule, RuleSite};
use crdvet_yaml::Node;

declare_rules! {
    /// A CEL expression does not parse.
    ///
    /// It may have up to 100,000 characters, and nest 250 levels deep.
    CEL_SYNTAX = Error "cel-syntax" in Field,
    bad "type: string\nx-kubernetes-validations:\n- rule: self = 'a'",
    good "type: string\nx-kubernetes-validations:\n- rule: self == 'a'";

    /// A CEL expression names something unknown, or its types do not fit.
    ///
    /// `self` has the type of the schema that holds the rule. A `rule` must give a bool, and a
    /// `messageExpression` a string.
    CEL_TYPE = Error "cel-type" in Field,
    bad "type: object\nproperties:\n  replicas: {type: integer}\nx-kubernetes-validations:\n- rule: self.replica > 0",
    good "type: object\nproperties:\n  replicas: {type: integer}\nx-kubernetes-validations:\n- rule: self.replicas > 0";

    /// A pattern, duration, timestamp or format string in a CEL expression is not valid.
    CEL_LITERAL = Error "cel-literal" in Field,
    bad "type: string\nformat: duration\nx-kubernetes-validations:\n- rule: self < duration('1d')",
    good "type: string\nformat: duration\nx-kubernetes-validations:\n- rule: self < duration('24h')";

    /// A CEL expression uses something that the target Kubernetes version lacks.
    ///
    /// A server accepts new rules only if the release before it could run them, so each library is
    /// usable one release after the one that added it.
    CEL_TOO_NEW = Error "cel-too-new" in Field,
    bad "type: array\nmaxItems: 9\nitems: {type: integer}\nx-kubernetes-validations:\n- rule: self == self.sort()",
    good "type: array\nmaxItems: 9\nitems: {type: integer}\nx-kubernetes-validations:\n- rule: self.isSorted()";

    /// A CEL rule is set on a schema that has no type.
    CEL_UNTYPED = Error "cel-untyped" in Field,
    bad "x-kubernetes-preserve-unknown-fields: true\nx-kubernetes-validations:\n- rule: self == oldSelf",
    good "type: object\nx-kubernetes-preserve-unknown-fields: true\nx-kubernetes-validations:\n- rule: self == oldSelf";

    /// A CEL rule uses `oldSelf` where there is none, or sets `optionalOldSelf` and does not use it.
    ///
    /// The server pairs the items of a list with their old values only by `x-kubernetes-list-map-keys`.
    CEL_OLD_SELF = Error "cel-old-self" in Field,
    bad "type: array\nmaxItems: 9\nitems:\n  type: integer\n  x-kubernetes-validations:\n  - rule: self == oldSelf",
    good "type: array\nmaxItems: 9\nitems: {type: integer}\nx-kubernetes-validations:\n- rule: self == oldSelf";
}

pub fn check(site: &RuleSite<'_, '_>, out: &mut Findings) {
    if let Err(untyped) = site.declaration {
        let why = if untyped.node.id() != site.schema.node.id() {
            "lies in a schema with no type"
        } else if untyped.items.is_some() {
            "has items of no type"
        } else if untyped.values().is_some() {
            "has values of no type"
        } else {
            "has no type"
        };
        let message = format!(
            "{} {why}, so it can have no CEL rule",
            super::name(&site.path)
        );
        out.add(&CEL_UNTYPED, At::field(site.schema.node, "x-kubernetes-validations"), message)
            .help("add a `type`, which `x-kubernetes-preserve-unknown-fields` allows, or remove the rules");
        return;
    }
    for rule in &site.rules {
        for (key, compiled) in [
            ("rule", rule.program()),
            ("messageExpression", rule.message_program()),
        ] {
            if let (Some(string), Some(Err(errors))) = (rule.field(key), compiled) {
                report_errors(string, errors, out);
            }
        }
        if matches!(rule.program(), Some(Ok(_))) {
            check_old_self(rule, site, out);
        }
    }
}

/// Reports each error at its place inside the string that holds the expression.
pub fn report_errors(string: &Node, errors: &[CompileError], out: &mut Findings) {
    for error in errors {
        let rule = match error.mistake {
            Mistake::Syntax => &CEL_SYNTAX,
            Mistake::UnknownField | Mistake::ScalarOperands | Mistake::Type => &CEL_TYPE,
            Mistake::Literal => &CEL_LITERAL,
            Mistake::TooNew => &CEL_TOO_NEW,
            Mistake::Limit => &INPUT_LIMIT,
        };
        let range = error.span.range();
        let at = if range.is_empty() {
            string.into()
        } else {
            At::inside(string, range)
        };
        let finding = out.add(rule, at, &error.message);
        if let Some(help) = &error.help {
            finding.help(help.clone());
        } else if error.mistake == Mistake::TooNew {
            finding.help("do without it, or raise the oldest version that you support");
        }
    }
}

fn check_old_self(rule: &Rule<'_>, site: &RuleSite<'_, '_>, out: &mut Findings) {
    let (Some(span), Some(expression)) = (rule.old_self(), rule.field("rule")) else {
        if let Some(flag) = rule.field("optionalOldSelf") {
            let message = "`optionalOldSelf` is set, but the rule does not use `oldSelf`";
            out.add(&CEL_OLD_SELF, At::key(flag), message)
                .help("remove it");
        }
        return;
    };
    let list_without_keys = site
        .containers
        .iter()
        .find(|container| container.items.is_some() && container.list_type != Some("map"));
    if let Some(list) = list_without_keys {
        let message = format!(
            "{} has no `oldSelf`, since it lies in a list whose items have no keys",
            super::name(&site.path)
        );
        out.add(&CEL_OLD_SELF, At::inside(expression, span.range()), message)
            .related(At::field(list.node, "x-kubernetes-list-type"), "this list is not of type `map`")
            .help("give the list `x-kubernetes-list-type: map` and `x-kubernetes-list-map-keys`, or move the rule to the list")
            .marker("give the list `// +listType=map` and `// +listMapKey=…`, or move the rule to the list");
    }
}
