//! Renders the rules' documentation as Markdown, which also reads well in a terminal.

use super::{SUBJECTS, members};
use crate::finding::{ExampleOf, Rule};

const INTRODUCTION: &str = "# Rules\n\nWritten by `crdvet rules --output markdown`. \
    `crdvet explain RULE` prints one of them.\n";

/// Returns the reference of all rules, with a section for each subject.
pub fn reference() -> String {
    let mut text = INTRODUCTION.to_owned();
    for (title, families) in SUBJECTS {
        text += &format!("\n## {title}\n");
        for rule in members(families) {
            text += &format!("\n### {}\n\n{}", rule.id, page(rule));
        }
    }
    text
}

/// Returns one rule's documentation. The caller adds the heading, at the level that it needs.
pub fn page(rule: &Rule) -> String {
    let level = rule.severity.name();
    let mut text = format!("{} Default level: {level}.\n", rule.summary());
    let explanation = rule.explanation();
    if !explanation.is_empty() {
        text += &format!("\n{explanation}\n");
    }
    text + &examples(rule)
}

fn examples(rule: &Rule) -> String {
    let Rule { bad, good, .. } = rule;
    let subject = match rule.examples {
        ExampleOf::Described => return format!("\n- Bad: {bad}\n- Good: {good}\n"),
        ExampleOf::GoFields => {
            let blocks = format!("```go\n// Bad\n{bad}\n```\n\n```go\n// Good\n{good}\n```");
            return format!("\nThe examples show the Go fields of a kind's `spec`.\n\n{blocks}\n");
        }
        ExampleOf::Resource(_) => "fields of a resource",
        ExampleOf::File => "a file",
        ExampleOf::Crd => "fields of a CRD",
        ExampleOf::V1beta1 => "fields of a v1beta1 CRD",
        ExampleOf::Version => "fields of an entry of `spec.versions`",
        ExampleOf::Root => "an `openAPIV3Schema`",
        ExampleOf::Field => "the schema of a field",
        ExampleOf::Other(subject) => subject,
    };
    let mut text = String::new();
    if let ExampleOf::Resource(schema) = rule.examples {
        text += &format!("\nGiven this schema of `spec`:\n\n```yaml\n{schema}\n```\n");
    }
    text += &format!("\nThe examples show {subject}.\n");
    text += &format!("\n```yaml\n# Bad\n{bad}\n```\n");
    text += &format!("\n```yaml\n# Good\n{good}\n```\n");
    text
}
