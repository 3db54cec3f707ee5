//! `crdvet rules` and `crdvet explain`.

use std::io::{self, Write};
use std::process::ExitCode;

use serde_json::{Value, json};

use super::output;
use crate::outcome::Failure;
use crate::rules::{self, Rule, SUBJECTS, Setting};
use crate::wording::{closest, code};

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Listing {
    /// One line for each rule
    #[default]
    Text,
    /// A list of objects, with documentation
    Json,
    /// The whole rule reference
    Markdown,
}

#[derive(clap::Args)]
pub struct Rules {
    /// The format of the list
    #[arg(short, long, value_name = "FORMAT", value_enum, default_value_t)]
    output: Listing,
}

#[derive(clap::Args)]
pub struct Explain {
    /// The rule's id, such as array-needs-items
    rule: String,
}

impl Rules {
    pub fn run(self) -> ExitCode {
        output::print(0, |out| match self.output {
            Listing::Text => write_list(out),
            Listing::Json => writeln!(out, "{:#}", rules::all().map(to_json).collect::<Value>()),
            Listing::Markdown => write_reference(out),
        })
    }
}

impl Explain {
    pub fn run(self) -> ExitCode {
        match rules::find(&self.rule) {
            Some(rule) => output::print(0, |out| write_rule(rule, "#", out)),
            None => output::fail(Failure::new(format!("there is no rule {}", code(&self.rule))).help(
                match closest(&self.rule, rules::all().map(|rule| rule.id)) {
                    Some(id) => format!("did you mean `{id}`?"),
                    None => "`crdvet rules` lists them".to_owned(),
                },
            )),
        }
    }
}

fn write_list(out: &mut dyn Write) -> io::Result<()> {
    let width = rules::all().map(|rule| rule.id.len()).max().unwrap_or_default();
    for (title, families) in SUBJECTS {
        writeln!(out, "{title}")?;
        for rule in rules::members(families) {
            writeln!(out, "  {:width$}  {:7}  {}", rule.id, rule.severity.name(), rule.summary())?;
        }
    }
    Ok(())
}

fn to_json(rule: &Rule) -> Value {
    json!({
        "id": rule.id,
        "severity": rule.severity.name(),
        "summary": rule.summary(),
        "explanation": rule.explanation(),
        "bad": rule.bad,
        "good": rule.good,
    })
}

fn write_reference(out: &mut dyn Write) -> io::Result<()> {
    writeln!(
        out,
        "# Rules\n\nWritten by `crdvet rules --output markdown`. `crdvet explain RULE` prints one of them."
    )?;
    for (title, families) in SUBJECTS {
        writeln!(out, "\n## {title}")?;
        rules::members(families)
            .try_for_each(|rule| writeln!(out).and_then(|()| write_rule(rule, "###", out)))?;
    }
    Ok(())
}

/// Markdown, which also reads well in a terminal.
fn write_rule(rule: &Rule, heading: &str, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{heading} {}\n\n{} Default level: {}.", rule.id, rule.summary(), rule.severity.name())?;
    let explanation = rule.explanation();
    if !explanation.is_empty() {
        writeln!(out, "\n{explanation}")?;
    }
    let shown = match rule.setting {
        Setting::Described => return writeln!(out, "\n- Bad: {}\n- Good: {}", rule.bad, rule.good),
        Setting::Resource(schema) => {
            writeln!(out, "\nGiven this schema of `spec`:\n\n```yaml\n{schema}\n```")?;
            "fields of a resource"
        }
        Setting::File => "a file",
        Setting::Crd => "fields of a CRD",
        Setting::V1beta1 => "fields of a v1beta1 CRD",
        Setting::Version => "fields of an entry of `spec.versions`",
        Setting::Root => "an `openAPIV3Schema`",
        Setting::Field => "the schema of a field",
        Setting::Other(text) => text,
    };
    writeln!(
        out,
        "\nThe examples show {shown}.\n\n```yaml\n# Bad\n{}\n```\n\n```yaml\n# Good\n{}\n```",
        rule.bad, rule.good
    )
}
