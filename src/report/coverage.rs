//! `test --coverage`: lists the CEL rules that no test made fail.

use serde_json::{Value, json};

use super::json::source_json;
use crdvet_base::wording::{code, count};
use crdvet_cel::one_line;
use crdvet_check::finding::Section;
use crdvet_check::suite::{Coverage, RuleOwner, UntestedRule};

pub fn section(coverage: &Coverage) -> Section {
    let covered = coverage.covered();
    let percent = coverage.percent();
    let untested: Vec<_> = coverage.untested.iter().map(rule_json).collect();
    let mut text: String = coverage.untested.iter().map(rule_line).collect();
    if coverage.rules == 0 {
        text += "coverage: 100%, since there is no CEL rule";
    } else {
        text += &format!(
            "coverage: {percent}%; the tests made {covered} of {} fail",
            count(coverage.rules, "CEL rule")
        );
    }
    let json = json!({"rules": coverage.rules, "covered": covered, "percent": percent, "untested": untested});
    Section {
        key: "coverage",
        json,
        text,
    }
}

fn rule_json(rule: &UntestedRule) -> Value {
    let mut entry = match &rule.owner {
        RuleOwner::Crd {
            name,
            version,
            field,
        } => json!({
            "file": rule.file,
            "line": rule.line,
            "crd": name,
            "version": version,
            "field": field,
            "rule": rule.rule,
        }),
        RuleOwner::Policy(name) => {
            json!({"file": rule.file, "line": rule.line, "policy": name, "rule": rule.rule})
        }
    };
    if let Some(source) = &rule.source
        && let Some(fields) = entry.as_object_mut()
    {
        fields.insert("source".to_owned(), source_json(source));
    }
    entry
}

fn rule_line(rule: &UntestedRule) -> String {
    let mut location = format!("{}:{}", rule.file, rule.line);
    if let Some(source) = &rule.source
        && let Some(excerpt) = &source.excerpt
    {
        location = format!("{}:{}", source.file, excerpt.line);
    }
    let place = match &rule.owner {
        RuleOwner::Crd { version, field, .. } if field.is_empty() => {
            format!("on the root of {version}")
        }
        RuleOwner::Crd { version, field, .. } => format!("on `{field}` of {version}"),
        RuleOwner::Policy(name) => format!("in the policy {}", code(name)),
    };
    format!(
        "{location}: no test fails {} {place}\n",
        code(one_line(&rule.rule))
    )
}
