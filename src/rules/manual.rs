//! The rules' documentation as Markdown, which also reads well in a terminal.

use super::{SUBJECTS, members};
use crate::finding::{ExampleOf, Rule};

/// The whole rule reference.
pub fn reference() -> String {
    let mut text =
        "# Rules\n\nWritten by `crdvet rules --output markdown`. `crdvet explain RULE` prints one of them.\n"
            .to_owned();
    for (title, families) in SUBJECTS {
        text += &format!("\n## {title}\n");
        text.extend(members(families).map(|rule| format!("\n### {}\n\n{}", rule.id, page(rule))));
    }
    text
}

/// All of a rule's documentation but its heading.
pub fn page(rule: &Rule) -> String {
    let mut text = format!(
        "{} Default level: {}.\n",
        rule.summary(),
        rule.severity.name()
    );
    let explanation = rule.explanation();
    if !explanation.is_empty() {
        text += &format!("\n{explanation}\n");
    }
    let Rule { bad, good, .. } = rule;
    let shown = match rule.examples {
        ExampleOf::Described => return format!("{text}\n- Bad: {bad}\n- Good: {good}\n"),
        ExampleOf::Resource(schema) => {
            text += &format!("\nGiven this schema of `spec`:\n\n```yaml\n{schema}\n```\n");
            "fields of a resource"
        }
        ExampleOf::File => "a file",
        ExampleOf::Crd => "fields of a CRD",
        ExampleOf::V1beta1 => "fields of a v1beta1 CRD",
        ExampleOf::Version => "fields of an entry of `spec.versions`",
        ExampleOf::Root => "an `openAPIV3Schema`",
        ExampleOf::Field => "the schema of a field",
        ExampleOf::Other(shown) => shown,
    };
    format!(
        "{text}\nThe examples show {shown}.\n\n```yaml\n# Bad\n{bad}\n```\n\n```yaml\n# Good\n{good}\n```\n"
    )
}
