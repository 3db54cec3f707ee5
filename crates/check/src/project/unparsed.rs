//! What to do about a document that does not parse. Only its text can say what it was meant to be.

use std::collections::BTreeSet;

use super::object::{may_have_crd, split_api_version};
use super::{BuiltInKinds, FileRole, WantedKinds};
use crate::finding::{Severity, Skip};
use crdvet_kube::{builtin, crd};
use crdvet_yaml::glance::{contains, first_word, looks_like_object, values_of};
use crdvet_yaml::{Cause, File, SyntaxError};

/// What opens an action in Go's templates and in Jinja.
const TEMPLATE_ACTIONS: [&str; 2] = ["{{", "{%"];
const PLACEHOLDER_OPENINGS: [&str; 4] = ["{{", "{%", "${", "<%"];

pub struct Unparsed<'f> {
    file: &'f File,
    error: &'f SyntaxError,
    role: &'f FileRole,
    /// The text of the document.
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

/// Whether the line has a word such as `@IMAGE@`, `%IMAGE%` or `{IMAGE}`, which a build script
/// replaces.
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
    pub fn new(file: &'f File, error: &'f SyntaxError, role: &'f FileRole) -> Self {
        Self {
            file,
            error,
            role,
            text: file.text.get(error.lost.range()).unwrap_or_default(),
        }
    }

    /// Returns how to report the document, or else why it is skipped. Without `wanted`, the run
    /// checks only CRDs.
    pub fn severity(&self, wanted: Option<&WantedKinds<'_>>) -> Result<Severity, Skip> {
        if !self.role.is_walked {
            return Ok(Severity::Error);
        }
        if self.error.cause == Cause::Limit {
            // What was not even read may hold anything.
            let is_cut_short = self.file.text.refusal.is_some() && may_hold_objects(self.text);
            if is_cut_short || self.would_be_checked(wanted) {
                return Ok(Severity::Error);
            }
            return Ok(Severity::Warning);
        }
        if self.is_template() {
            return Err(Skip::Template);
        }
        if self.would_be_checked(wanted) {
            return Ok(Severity::Error);
        }
        if self.role.is_fixture {
            return Err(Skip::Fixture);
        }
        // kubectl stops at a document that does not parse, so no CRD is needed to know that it
        // fails.
        if wanted.is_some_and(|wanted| wanted.reports_any_unparsed_object)
            && looks_like_object(self.text)
        {
            return Ok(Severity::Error);
        }
        Err(Skip::Unparsed)
    }

    /// Whether the text names a kind that the run would check if it parsed.
    fn would_be_checked(&self, wanted: Option<&WantedKinds<'_>>) -> bool {
        if self.names_a_crd() && !self.role.is_assertion {
            return true;
        }
        !self.role.is_fixture && wanted.is_some_and(|wanted| self.names_one_of(wanted))
    }

    pub fn names_a_crd(&self) -> bool {
        contains(self.text, "apiextensions.k8s.io/")
            && values_of(self.text, "kind").any(|kind| kind == crd::KIND)
    }

    fn names_one_of(&self, wanted: &WantedKinds<'_>) -> bool {
        let api_versions = values_of(self.text, "apiVersion");
        let groups: BTreeSet<_> = api_versions
            .map(|api_version| split_api_version(api_version).0)
            .collect();
        if groups
            .iter()
            .any(|group| may_have_crd(group) && wanted.requires(group))
        {
            return true;
        }
        // A chart's `Chart.yaml` has an `apiVersion` of `v1` too, so a built-in group is not
        // enough.
        if wanted.built_in == BuiltInKinds::Checked
            && groups.iter().any(|group| builtin::is_group(group))
            && values_of(self.text, "kind").next().is_some()
            && contains(self.text, "metadata")
        {
            return true;
        }
        values_of(self.text, "kind").any(|kind| {
            wanted
                .known
                .groups_of(kind)
                .any(|group| groups.contains(group))
        })
    }

    /// Whether the document has yet to be rendered. Outside a folder of templates, only a line that
    /// starts with an action shows that or, in a resource, a placeholder on the line that fails.
    pub fn is_template(&self) -> bool {
        if self.role.chart.is_some() || self.role.is_template {
            return TEMPLATE_ACTIONS
                .iter()
                .any(|action| contains(self.text, action));
        }
        if self.role.is_never_rendered {
            return false;
        }
        self.text.lines().any(starts_with_action)
            || (has_placeholder(self.failing_line()) && !self.names_a_crd())
    }

    fn failing_line(&self) -> &str {
        let text = &self.file.text;
        let line = text
            .line_table()
            .range(text, text.line_of(self.error.span.start));
        line.and_then(|line| text.get(line)).unwrap_or_default()
    }
}

fn starts_with_action(line: &str) -> bool {
    TEMPLATE_ACTIONS
        .iter()
        .any(|action| line.trim_start().starts_with(action))
}

fn has_placeholder(line: &str) -> bool {
    has_sed_placeholder(line)
        || PLACEHOLDER_OPENINGS
            .iter()
            .any(|opening| contains(line, opening))
}
