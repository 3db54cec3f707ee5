//! `crdvet rules` and `crdvet explain`.

use std::io::{self, Write};
use std::process::ExitCode;

use serde_json::{Value, json};

use super::output;
use crdvet_base::failure::Failure;
use crdvet_base::wording::{closest, code};
use crdvet_check::finding::Rule;
use crdvet_check::rules::{self, SUBJECTS, manual};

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
            Listing::Markdown => out.write_all(manual::reference().as_bytes()),
        })
    }
}

impl Explain {
    pub fn run(self) -> ExitCode {
        match rules::find(&self.rule) {
            Some(rule) => output::print(0, |out| {
                write!(out, "# {}\n\n{}", rule.id, manual::page(rule))
            }),
            None => output::fail(
                Failure::new(format!("there is no rule {}", code(&self.rule))).help(match closest(
                    &self.rule,
                    rules::all().map(|rule| rule.id),
                ) {
                    Some(id) => format!("did you mean `{id}`?"),
                    None => "`crdvet rules` lists them".to_owned(),
                }),
            ),
        }
    }
}

fn write_list(out: &mut dyn Write) -> io::Result<()> {
    let width = rules::all()
        .map(|rule| rule.id.len())
        .max()
        .unwrap_or_default();
    for (title, families) in SUBJECTS {
        writeln!(out, "{title}")?;
        for rule in rules::members(families) {
            writeln!(
                out,
                "  {:width$}  {:7}  {}",
                rule.id,
                rule.severity.name(),
                rule.summary()
            )?;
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
