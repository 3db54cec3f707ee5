//! `--alpha-select-external`: other people's validators, run as `operator-sdk` runs them.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::bundle::fields::{field, items, text};
use crate::bundle::{Bundle, MANIFESTS};
use crate::child::{Child, Terms};
use crate::document::{File, Node};
use crate::engine::{Engine, Verdict};
use crate::failure::Failure;
use crate::finding::{At, Findings, Outcome, Severity};
use crate::folder::write_files;
use crate::image::Image;
use crate::interrupt::Deferral;
use crate::rules::bundle::optional::EXTERNAL_VALIDATOR;
use crate::source;

#[derive(Clone, Debug)]
pub struct External {
    program: PathBuf,
    time: Duration,
    /// It is then not run again, or a tree of bundles would wait for it once for each.
    has_hung: Arc<AtomicBool>,
}

impl External {
    pub fn new(program: PathBuf, seconds: u32) -> Self {
        Self {
            program,
            time: Duration::from_secs(seconds.into()),
            has_hung: Arc::default(),
        }
    }

    /// `why` ends a sentence that starts with the program's name.
    fn failure(&self, why: impl Display) -> Failure {
        let help = match self.has_hung.load(Ordering::Relaxed) {
            true => "if it needs longer, raise `--external-timeout`",
            false => {
                "it gets the bundle's folder, and must exit with 0 and print `{\"errors\": […], \"warnings\": […]}`"
            }
        };
        Failure::new(format!(
            "the external validator `{}` {why}",
            source::display(&self.program)
        ))
        .help(help)
    }

    fn output(&self, folder: &Path) -> Result<Vec<u8>, Failure> {
        if self.has_hung.load(Ordering::Relaxed) {
            return Err(self.failure("was skipped, since it timed out on another bundle"));
        }
        let terms = Terms {
            time: self.time,
            input: "",
            may_prompt: false,
        };
        let mut child = Child::start(Command::new(&self.program).arg(folder), &terms)
            .map_err(|error| self.failure(format_args!("cannot be run: {error}")))?;
        let ended = child.finish();
        let _ = io::stderr().write_all(child.errors());
        let (status, output) = ended.map_err(|error| {
            self.has_hung
                .fetch_or(error.kind() == io::ErrorKind::TimedOut, Ordering::Relaxed);
            self.failure(error)
        })?;
        if status.success() {
            Ok(output)
        } else {
            Err(self.failure(format_args!("ended with {status}")))
        }
    }
}

pub fn on_folder(
    validators: &[External],
    folder: &Path,
    bundle: &Bundle,
    engine: &Engine<'_>,
) -> Outcome {
    let mut outcome = Outcome::default();
    for validator in validators
        .iter()
        .filter(|_| engine.runs(EXTERNAL_VALIDATOR.id))
    {
        match run(validator, folder, bundle, engine) {
            Ok(found) => engine.report(found, &mut outcome),
            Err(failure) => outcome.failures.push(failure),
        }
    }
    outcome
}

/// The programs get a copy of the image's files.
pub fn on_image(
    validators: &[External],
    image: &Image,
    bundle: &Bundle,
    engine: &Engine<'_>,
) -> Outcome {
    let on_copy = || {
        let _deferral = Deferral::begin();
        let scratch = tempfile::tempdir()
            .map_err(|error| Failure::new(format!("cannot make a folder: {error}")))?;
        let folder = scratch.path().join("bundle");
        write_files(&image.files, &folder)?;
        Ok::<_, Failure>(on_folder(validators, &folder, bundle, engine))
    };
    if validators.is_empty() {
        Outcome::default()
    } else {
        on_copy().unwrap_or_else(Outcome::from)
    }
}

fn run(
    validator: &External,
    folder: &Path,
    bundle: &Bundle,
    engine: &Engine<'_>,
) -> Result<Verdict, Failure> {
    let printed = File::parse("", validator.output(folder)?);
    let is_known = |(key, value): (&str, &Node)| match &*key.to_lowercase() {
        "errors" | "warnings" => value.is_null() || value.as_list().is_some(),
        key => key == "name",
    };
    let is_result = |it: &&Node| {
        it.as_map().is_some() && it.entries().iter().all(|it| is_known((&it.key, &it.value)))
    };
    let result = printed
        .documents
        .first()
        .map(|document| &document.root)
        .filter(is_result)
        .ok_or_else(|| validator.failure("printed no result"))?;
    let whole = bundle
        .csv()
        .map_or(bundle.path(MANIFESTS), |csv| csv.object.file.name.clone());
    let report = |findings: &mut Findings| {
        for (key, severity) in [("errors", Severity::Error), ("warnings", Severity::Warning)] {
            for entry in items(result, key) {
                let value = field(entry, "badValue")
                    .map(Node::unquoted)
                    .unwrap_or_default();
                let parts = [text(entry, "field"), &value, text(entry, "detail")]
                    .into_iter()
                    .filter(|it| !it.is_empty());
                let message = Some(parts.collect::<Vec<_>>().join(": "))
                    .filter(|message| !message.is_empty());
                findings
                    .add(
                        &EXTERNAL_VALIDATOR,
                        At::file(&whole),
                        message.unwrap_or("a fault with no detail".to_owned()),
                    )
                    .severity(severity)
                    .note(format!(
                        "reported by `{}`",
                        source::display(&validator.program)
                    ));
            }
        }
    };
    Ok(engine.assess_once(&[], report))
}
