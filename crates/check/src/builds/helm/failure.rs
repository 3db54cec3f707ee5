//! Finds the line that keeps a chart from rendering, or the lack that is no fault of the chart.

use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;

use super::chart::{CHART_FILE, Chart, SCHEMA_FILE, VALUES_FILE};
use super::helmignore::IGNORE_FILE;
use super::scan::{HOLE, fits, scan};
use super::templates::{TemplateSource, chart_name, find_subchart, source_comments};
use super::values::{describe_keys, is_blank, values_layers};
use crate::builds::diagnosis::{BuildFault, Diagnosis, NotBuiltReason, between};
use crate::builds::kustomize::split_json_pointer;
use crate::builds::snippet::{Snippet, Spot};
use crate::builds::{BuildTarget, Sources};
use crate::engine::built_lines;
use crate::rules::build::{self, CHART_VALUES};
use crdvet_base::wording::{closest, code, suggest_or};
use crdvet_yaml::File;

/// The characters of Helm's own message that are shown.
const SHOWN_CHARACTERS: usize = 300;

/// A chart that Helm rejected.
pub struct HelmFailure<'f> {
    pub sources: &'f Sources,
    pub target: &'f BuildTarget,
    pub chart: &'f Chart,
    pub stderr: &'f str,
    /// Whether the user chose the Kubernetes version.
    pub kube_is_given: bool,
}

impl HelmFailure<'_> {
    /// What Helm said, without its warnings and its closing advice.
    fn message(&self) -> &str {
        let (_, message) = self
            .stderr
            .split_once("Error: ")
            .unwrap_or(("", self.stderr));
        let (message, _) = message
            .split_once("\n\nUse --debug")
            .unwrap_or((message, ""));
        message.trim()
    }

    fn says(&self, words: &str) -> bool {
        self.message().contains(words)
    }

    /// `invalid_output` renders the chart again, and returns the text that is not YAML.
    pub fn diagnose(&self, invalid_output: impl FnOnce() -> Vec<u8>) -> Diagnosis {
        let message = self.message();
        // `required` and `fail` are how a chart asks for values, and the text is the chart's own.
        if let Some(request) = message.strip_prefix("execution error at ") {
            return NotBuiltReason::RequiredValue.with(shortened(request));
        }
        if let Some((_, names)) = message.split_once("missing in charts/ directory: ") {
            return NotBuiltReason::Dependencies.with(shortened(names));
        }
        if self.says("unknown flag") {
            return NotBuiltReason::ToolTooOld.into();
        }
        if self.says("maximum file size") && build::oversized_files(self.chart).next().is_some() {
            return Diagnosis::FaultInChartFiles;
        }
        let diagnosis = if let Some(name) = between(message, "YAML parse error on ", ": ") {
            self.invalid_yaml(name, invalid_output())
                .map(Diagnosis::from)
        } else if self.says("specifications of the schema") {
            self.rejected_values()
        } else {
            self.failed_template()
                .map(Diagnosis::from)
                .or_else(|| self.faulty_metadata())
        };
        diagnosis.unwrap_or_else(|| {
            let file = File::plain(&self.chart.name, Vec::new());
            let fault = BuildFault::new(Spot::whole(&file), "Helm cannot render this chart");
            fault
                .note(format!("it says: {}", shortened(message)))
                .into()
        })
    }

    fn template_file(&self, name: &str) -> Option<File> {
        let files = &self.sources.files;
        let template = TemplateSource::find(files, &self.target.folder, name)?;
        files
            .plain(&template.path)
            .filter(|_| !template.is_packaged)
    }

    /// Go names each template on the way to the action that failed, as in `web/templates/a.yaml:9`.
    fn failed_template(&self) -> Option<BuildFault> {
        static LOCATION: LazyLock<Option<Regex>> =
            LazyLock::new(|| Regex::new(r#"([^\s("]+/templates/[^:\n"]+):(\d+)"#).ok());
        let mut places = Vec::new();
        for location in LOCATION.as_ref()?.captures_iter(self.message()) {
            let (_, [name, line]) = location.extract();
            if let (Some(file), Ok(line)) = (self.template_file(name), line.parse()) {
                places.push(Spot::on_line(&file, line));
            }
        }
        let innermost = places.pop()?;
        let fault = self.explain_template_error(innermost);
        Some(match places.pop() {
            Some(outer) => fault.related(outer, "included here"),
            None => fault,
        })
    }

    fn explain_template_error(&self, spot: Spot) -> BuildFault {
        let message = self.message();
        let action = message
            .rsplit_once(" at <")
            .and_then(|(_, rest)| rest.split_once(">:"));
        let action = action.map_or("", |(action, _)| action);
        if self.says("unexpected EOF")
            && let Some(line) = scan(&spot.file.text).unclosed_block
        {
            return BuildFault::new(Spot::on_line(&spot.file, line), "this block has no `end`")
                .help("close it with `{{ end }}`, or close a block inside it");
        }
        if let Some(name) = between(message, "function \"", "\" not defined") {
            return BuildFault::new(spot, format!("Helm has no function {}", code(name)))
                .help("check its spelling; a value is written as `.Values.NAME`");
        }
        if let Some(name) = between(message, "no template \"", "\"").or(between(
            message,
            "template \"",
            "\" not defined",
        )) {
            let mut defined = Vec::new();
            for file in &self.chart.files {
                defined.extend(
                    scan(&String::from_utf8_lossy(&file.content))
                        .definitions
                        .into_keys(),
                );
            }
            defined.sort();
            let meant = closest(name, defined.iter().map(String::as_str));
            return BuildFault::new(
                spot,
                format!("the chart defines no template {}", code(name)),
            )
            .help(suggest_or(name, meant, "add it with `{{ define }}`"));
        }
        if let Some((_, field)) = message.rsplit_once("nil pointer evaluating ")
            && let Some((_, field)) = field.rsplit_once('.')
            && let Some((parent, _)) = action.split_once(&format!(".{field}"))
        {
            let help = match parent {
                ".Values" => "inside `with` and `range`, write `$.Values`".to_owned(),
                _ => format!(
                    "give it a default in values.yaml, or put this inside `{{{{ if {parent} }}}}`"
                ),
            };
            let message = format!(
                "this reads {}, but {} is not set",
                code(action),
                code(parent)
            );
            return BuildFault::new(spot, message).help(help);
        }
        let cause = message.rsplit_once(">:").or(message.rsplit_once("): "));
        let cause = cause.map_or(message, |(_, cause)| cause);
        BuildFault::new(spot, "Helm cannot render this line")
            .note(format!("it says: {}", shortened(cause)))
    }

    /// Helm's line number is one of the rendered text, which it does not show.
    fn invalid_yaml(&self, name: &str, output: Vec<u8>) -> Option<BuildFault> {
        let template = self.template_file(name)?;
        let output = String::from_utf8_lossy(&output);
        let comments = source_comments(&output);
        let position = comments.iter().position(|(_, other)| other == name);
        let rendered = position.and_then(|position| {
            let (start, _) = comments.get(position)?;
            let end = comments
                .get(position + 1)
                .map_or(output.len(), |(next, _)| *next);
            output.get(*start..end)
        });
        let rendered = File::parse("", rendered.unwrap_or_default());
        let help =
            "check the indentation, and the `-` in `{{-` and `-}}`; use `nindent` after `{{-`";

        let (offset, message) = match rendered.errors.first() {
            Some(error) => (
                error.span.start,
                format!("this renders text that is not YAML: {}", error.message),
            ),
            None => {
                let mut roots = rendered.documents.iter().map(|document| &document.root);
                let Some(span) = roots
                    .find(|root| root.as_map().is_none())
                    .and_then(|root| root.span)
                else {
                    let fault = BuildFault::new(
                        Spot::whole(&template),
                        "Helm cannot read what this renders",
                    );
                    return Some(fault.note(format!("it says: {}", shortened(self.message()))));
                };
                (
                    span.start,
                    "this renders text that is not a Kubernetes object".to_owned(),
                )
            }
        };
        let spot = line_that_renders(&template, &rendered, rendered.text.line_of(offset));
        let lines = built_lines(&rendered.text, offset as usize..offset as usize);
        Some(BuildFault::new(spot, message).note(lines).help(help))
    }

    /// Helm lists each chart whose schema rejects the values, and under it each value.
    fn rejected_values(&self) -> Option<Diagnosis> {
        let files = &self.sources.files;
        let folder = &self.target.folder;
        let layers = values_layers(
            self.sources,
            &self.target.values,
            std::slice::from_ref(folder),
            &[],
        );
        if !build::schema_faults(files, folder, &layers).is_empty() {
            return Some(Diagnosis::FaultInChartFiles);
        }
        let mut charts = vec![folder.clone()];
        let mut values_keys = Vec::new();
        let mut has_named_a_value = false;
        for line in self.message().lines().skip(1).map(str::trim) {
            let Some(item) = line.strip_prefix("- ") else {
                if let Some(name) = line.strip_suffix(':') {
                    (charts, values_keys) = self.charts_down_to(name);
                }
                continue;
            };
            has_named_a_value = true;
            let (keys, complaint) = split_schema_error(item)?;
            // These two are the words of Helm 3 and Helm 4 for a key that is absent.
            if complaint.ends_with("is required") || complaint.starts_with("missing propert") {
                continue;
            }
            for layer in values_layers(self.sources, &self.target.values, &charts, &values_keys) {
                let Some(value) = layer.get(&keys) else {
                    continue;
                };
                // What is wrong with a whole map may be that a key is absent.
                let is_unknown_key = complaint.to_lowercase().starts_with("additional propert");
                if is_blank(value) || (value.as_map().is_some() && !is_unknown_key) {
                    break;
                }
                let name = describe_keys(&[values_keys.clone(), keys].concat());
                let subject = if name.is_empty() {
                    "these values".to_owned()
                } else {
                    code(name)
                };
                let fault = BuildFault::new(
                    layer.root.spot_at(value.into()),
                    format!("`{SCHEMA_FILE}` rejects {subject}"),
                );
                let fault = fault
                    .help("write a value that the schema allows; `helm lint` says what that is");
                return Some(
                    BuildFault {
                        rule: &CHART_VALUES,
                        ..fault
                    }
                    .into(),
                );
            }
        }
        if has_named_a_value {
            return Some(
                NotBuiltReason::RequiredValue.with(format!("`{SCHEMA_FILE}` asks for it")),
            );
        }
        let schema = files.parsed(&charts.last()?.join(SCHEMA_FILE))?;
        let fault = BuildFault::new(Spot::whole(&schema), "Helm cannot use this schema");
        let cause = self.message().lines().last().unwrap_or_default();
        Some(fault.note(format!("it says: {}", shortened(cause))).into())
    }

    /// Returns the folders and the keys that lead to the chart of that name.
    fn charts_down_to(&self, name: &str) -> (Vec<PathBuf>, Vec<String>) {
        let files = &self.sources.files;
        let folder = &self.target.folder;
        let mut charts = vec![folder.clone()];
        if chart_name(files, folder).as_deref() == Some(name) {
            return (charts, Vec::new());
        }
        charts.extend(find_subchart(files, folder, name));
        (charts, vec![name.to_owned()])
    }

    fn faulty_metadata(&self) -> Option<Diagnosis> {
        let files = &self.sources.files;
        let folder = &self.target.folder;
        if self.says("double-star") {
            let file = files.plain(&folder.join(IGNORE_FILE))?;
            let line = file.text.lines().position(|line| line.contains("**"))? + 1;
            let fault = BuildFault::new(
                Spot::on_line(&file, line),
                "Helm does not know `**` in a pattern",
            );
            return Some(
                fault
                    .help("a pattern with no slash matches at any depth")
                    .into(),
            );
        }
        let metadata = files.parsed(&folder.join(CHART_FILE))?;
        if self.says(CHART_FILE) && !metadata.errors.is_empty() && metadata.text.contains("{{") {
            return Some(NotBuiltReason::Placeholder.with(&metadata.name));
        }

        let mut paths = self.target.values.clone();
        for file in &self.chart.files {
            if [CHART_FILE, VALUES_FILE]
                .iter()
                .any(|name| file.path_in_chart.ends_with(name))
            {
                paths.push(self.chart.path_of(file));
            }
        }
        for path in paths {
            let file = files.parsed(&path)?;
            if self.says(&path.file_name()?.to_string_lossy())
                && let Some(fault) = BuildFault::syntax_error_in(&file)
            {
                self.sources.mark_values_file(&file.name);
                return Some(fault.into());
            }
        }
        let root = Snippet::documents(&metadata).into_iter().next()?;
        self.faulty_field(&root)
    }

    /// `root` is the content of `Chart.yaml`.
    fn faulty_field(&self, root: &Snippet) -> Option<Diagnosis> {
        if self.says("requires kubeVersion") {
            if !self.kube_is_given {
                return Some(NotBuiltReason::OtherKubeVersion.with(root.text_of("kubeVersion")));
            }
            let message = "the chart does not allow the Kubernetes version of `--kube-version`";
            return Some(BuildFault::new(root.spot_of("kubeVersion"), message).into());
        }
        let key = between(self.message(), "chart.metadata.", " ")?;
        // Helm says no more than this of a subchart's fault either.
        if self.says("subchart") {
            return None;
        }
        let Some(value) = root.field(key) else {
            let fault = BuildFault::new(root.spot(), format!("the chart has no {}", code(key)));
            return Some(fault.help(format!("add {}", code(key))).into());
        };
        // A release script replaces such a word.
        let is_placeholder = value.text().contains(['$', '{', '@', '%', '<'])
            || value
                .text()
                .chars()
                .all(|character| character.is_ascii_uppercase() || character == '_');
        if is_placeholder && !value.text().is_empty() {
            return Some(NotBuiltReason::Placeholder.with(&root.file().name));
        }
        let mut fault = BuildFault::new(
            value.spot(),
            format!("Helm does not accept this {}", code(key)),
        );
        if key == "version" {
            fault = fault.help("write a semantic version, such as `1.2.3`");
        }
        Some(fault.into())
    }
}

/// Splits Helm 4's `at '/image/tag': …`, or Helm 3's `image.tag: …`.
fn split_schema_error(item: &str) -> Option<(Vec<String>, &str)> {
    if let Some(rest) = item.strip_prefix("at '") {
        let (pointer, complaint) = rest.split_once("': ")?;
        return Some((split_json_pointer(pointer), complaint));
    }
    let (path, complaint) = item.split_once(": ")?;
    let keys = path.split('.').filter(|key| *key != "(root)");
    Some((keys.map(str::to_owned).collect(), complaint))
}

/// Returns the one line of the template that can have become the rendered line. If that has no
/// literal text to go by, it is the action after the nearest line above that has.
fn line_that_renders(template: &File, rendered: &File, number: usize) -> Spot {
    let lines = scan(&template.text).lines;
    let is_action = |text: &str| text.trim().trim_matches(HOLE).is_empty();
    let rendered_lines: Vec<_> = rendered.text.lines().take(number).collect();
    for (distance, rendered_line) in rendered_lines.iter().rev().enumerate() {
        let mut fitting = lines.iter().enumerate().filter(|(_, line)| {
            // What a later action prints may be glued to the end of the line.
            let pattern = format!("{}{HOLE}", line.text.trim());
            !is_action(&line.text) && fits(&pattern, rendered_line.trim())
        });
        let (Some((position, line)), None) = (fitting.next(), fitting.next()) else {
            continue;
        };
        if distance == 0 {
            return Spot::on_line(template, line.number);
        }
        match lines.get(position + 1) {
            Some(next) if is_action(&next.text) => return Spot::on_line(template, next.number),
            _ => break,
        }
    }
    Spot::whole(template)
}

fn shortened(text: &str) -> String {
    let words: Vec<_> = text.split_whitespace().collect();
    words.join(" ").chars().take(SHOWN_CHARACTERS).collect()
}
