//! What to do about a document that does not parse. Only its text can say what it was meant to be.

use super::classify::{is_built_in, split_api_version};
use super::{Kinds, Surroundings};
use crate::finding::{Severity, Skip};
use crdvet_kube::builtin;
use crdvet_kube::crd;
use crdvet_yaml::glance::{contains, first_word, looks_like_object, values_of};
use crdvet_yaml::{Cause, File, SyntaxError};

pub struct Unparsed<'f> {
    file: &'f File,
    error: &'f SyntaxError,
    surroundings: &'f Surroundings,
    /// The document.
    text: &'f str,
}

/// Whether the text is worth parsing for CRDs, or for a CSV that gives them a conversion webhook.
pub fn may_hold_crds(text: &str) -> bool {
    [crd::KIND, crd::GROUP, "conversionCRDs"]
        .iter()
        .any(|word| contains(text, word))
}

/// Whether the text is worth parsing at all. Lock files and the like are large, and no manifests.
pub fn may_hold_objects(text: &str) -> bool {
    [
        "apiVersion",
        "kind:",
        "kind\"",
        "Kind:",
        "apiversion",
        crd::KIND,
        "olm.package",
        "olm.channel",
    ]
    .iter()
    .any(|word| contains(text, word))
}

/// Whether the line has a word such as `@IMAGE@`, `%IMAGE%` or `{IMAGE}`, which a build script replaces.
fn has_sed_placeholder(line: &str) -> bool {
    for (open, close) in [('@', '@'), ('%', '%'), ('{', '}')] {
        for (start, _) in line.match_indices(open) {
            let rest = &line[start + 1..];
            let word = first_word(rest);
            // In lower case, `{image}` is more likely a map with a mistake in it.
            let is_name = !word.is_empty() && (open != '{' || !word.contains(char::is_lowercase));
            if is_name && rest[word.len()..].starts_with(close) {
                return true;
            }
        }
    }
    false
}

impl<'f> Unparsed<'f> {
    pub fn new(file: &'f File, error: &'f SyntaxError, surroundings: &'f Surroundings) -> Self {
        Self {
            file,
            error,
            surroundings,
            text: file.text.get(error.lost.range()).unwrap_or_default(),
        }
    }

    /// How to report it, or why it is skipped. `kinds` are those whose resources the run checks.
    pub fn fate(&self, kinds: Option<&Kinds<'_>>) -> Result<Severity, Skip> {
        let around = self.surroundings;
        let names_a_crd = || self.names_a_crd() && !around.is_assertion;
        let names_a_kind =
            || kinds.is_some_and(|kinds| self.names_one_of(kinds)) && !around.is_fixture;
        if !around.is_walked {
            Ok(Severity::Error)
        } else if self.error.cause == Cause::Limit {
            // What was not even read may hold anything.
            let is_cut_short = self.file.text.refusal.is_some() && may_hold_objects(self.text);
            Ok(if is_cut_short || names_a_crd() || names_a_kind() {
                Severity::Error
            } else {
                Severity::Warning
            })
        } else if self.is_template() {
            Err(Skip::Template)
        } else if names_a_crd() || names_a_kind() || self.is_reported_whatever_its_kind(kinds) {
            Ok(Severity::Error)
        } else {
            Err(if around.is_fixture {
                Skip::Fixture
            } else {
                Skip::Unparsed
            })
        }
    }

    /// kubectl stops at a document that does not parse, so no CRD is needed to know that it fails.
    fn is_reported_whatever_its_kind(&self, kinds: Option<&Kinds<'_>>) -> bool {
        kinds.is_some_and(Kinds::reports_any_unparsed_object)
            && !self.surroundings.is_fixture
            && looks_like_object(self.text)
    }

    fn failing_line(&self) -> &str {
        let text = &self.file.text;
        let line = text
            .line_table()
            .range(text, text.line_of(self.error.span.start));
        line.and_then(|line| text.get(line)).unwrap_or_default()
    }

    pub fn names_a_crd(&self) -> bool {
        contains(self.text, "apiextensions.k8s.io/")
            && values_of(self.text, "kind").any(|kind| kind == crd::KIND)
    }

    fn names_one_of(&self, kinds: &Kinds<'_>) -> bool {
        let mut groups: Vec<_> = values_of(self.text, "apiVersion")
            .map(|it| split_api_version(it).0)
            .collect();
        groups.sort_unstable();
        groups.dedup();
        // A chart's `Chart.yaml` has an `apiVersion` of `v1` too.
        let is_object =
            || values_of(self.text, "kind").next().is_some() && contains(self.text, "metadata");
        let is_checked = |group: &&str| match is_built_in(group) {
            true => kinds.has_builtin() && builtin::is_group(group) && is_object(),
            false => kinds.requires(group),
        };
        groups.iter().any(is_checked)
            || values_of(self.text, "kind").any(|kind| {
                kinds
                    .groups_of(kind)
                    .any(|group| groups.binary_search(&group).is_ok())
            })
    }

    /// Whether it has yet to be rendered. Outside a folder of templates, only a line that starts with an
    /// action shows that, or in a resource a placeholder on the line that fails.
    pub fn is_template(&self) -> bool {
        const ACTIONS: [&str; 2] = ["{{", "{%"];
        let around = self.surroundings;
        if around.chart.is_some() || around.is_template {
            return ACTIONS.iter().any(|action| contains(self.text, action));
        }
        let starts_with_action = |line: &str| {
            ACTIONS
                .iter()
                .any(|action| line.trim_start().starts_with(action))
        };
        let fails_at_placeholder = || {
            let line = self.failing_line();
            let has_placeholder = has_sed_placeholder(line)
                || ["{{", "{%", "${", "<%"]
                    .iter()
                    .any(|opening| contains(line, opening));
            has_placeholder && !self.names_a_crd()
        };
        !around.is_never_rendered
            && (self.text.lines().any(starts_with_action) || fails_at_placeholder())
    }
}
