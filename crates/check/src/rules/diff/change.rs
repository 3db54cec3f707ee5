//! Reports a change to a schema, and adds its failing example to the finding.

use serde_json::json;

use super::examples::{self, FailingExample, FailingUpdate, HarmTest};
use super::pair::SchemaPair;
use super::stored;
use crate::finding::{At, Finding, Findings, Rule, Severity};
use crdvet_kube::admit::ViolationKind;
use crdvet_kube::samples::to_short_yaml;
use crdvet_yaml::Node;

/// A finding that has been added, and may still get help, notes and a failing example.
pub struct ReportedChange<'c, 'p, 'a> {
    pair: &'c SchemaPair<'p, 'a>,
    finding: &'c mut Finding,
}

impl<'p, 'a> SchemaPair<'p, 'a> {
    /// Reports a change at a place in the new CRD. Follow it with [`ReportedChange::old_place`].
    pub fn report<'c>(
        &'c self,
        out: &'c mut Findings,
        rule: &'static Rule,
        at: At,
        message: String,
    ) -> ReportedChange<'c, 'p, 'a> {
        // No further finding will be shown, so none needs an example.
        if out.has_overflowed() {
            self.version_change.effort.give_up();
        }
        let finding = out
            .add(rule, at, message)
            .extra("version", self.version_change.version.into());
        ReportedChange {
            pair: self,
            finding,
        }
    }

    /// Reports a change to a keyword. `old_label` is shown at the same keyword of the old schema.
    pub fn report_keyword<'c>(
        &'c self,
        out: &'c mut Findings,
        rule: &'static Rule,
        keyword: &str,
        message: String,
        old_label: impl Into<String>,
    ) -> ReportedChange<'c, 'p, 'a> {
        self.report(out, rule, self.new.at(keyword), message)
            .old_place(self.old.at(keyword), old_label)
    }
}

// The methods that end a report take values to try at the pair's place, and a test that picks the
// harm which the finding is about.
impl ReportedChange<'_, '_, '_> {
    pub fn old_place(self, at: At, label: impl Into<String>) -> Self {
        self.finding.related(at, label);
        self
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        self.finding.help(help.into());
        self
    }

    pub fn note(self, note: impl Into<String>) -> Self {
        self.finding.note(note);
        self
    }

    /// Adds a failing example if one is found. The finding keeps its level either way.
    pub fn with_example(mut self, values: impl IntoIterator<Item = Node>, is_harm: HarmTest<'_>) {
        self.add_example(values, is_harm);
    }

    /// Makes the finding an error if a failing example is found, and a warning otherwise.
    pub fn error_if_proved(
        mut self,
        values: impl IntoIterator<Item = Node>,
        is_harm: HarmTest<'_>,
    ) {
        let is_proved = self.add_example(values, is_harm);
        self.set_severity(is_proved);
    }

    /// The same for a rule that reads `oldSelf`. If none of `created` fails, updates among
    /// `updated` are tried.
    pub fn error_if_proved_by_update(
        mut self,
        created: impl IntoIterator<Item = Node>,
        updated: impl Iterator<Item = Node>,
        is_harm: HarmTest<'_>,
    ) {
        let is_proved =
            self.add_example(created, is_harm) || self.add_failing_update(updated, is_harm);
        self.set_severity(is_proved);
    }

    /// For a tighter keyword. It stays an error without an example, unless the old CRD may have
    /// said the same in other words.
    pub fn error_unless_implied(mut self, values: Vec<Node>, is_harm: HarmTest<'_>) {
        let pair = self.pair;
        if !pair.version_change.seeks_examples() {
            return;
        }
        let had_values = !values.is_empty();
        if self.add_example(values, is_harm) || !had_values || !pair.version_change.seeks_examples()
        {
            return;
        }
        let has_old_rules = pair.ancestry().any(|above| {
            !above.old.schema.validations.is_empty() || above.old.schema.branches().next().is_some()
        });
        if has_old_rules && examples::is_reachable(pair) {
            self.finding.severity(Severity::Warning).note(
                "the old CRD rejected every such resource that was tried, so a CEL rule, `allOf`, `anyOf`, `oneOf` or `not` may have demanded this already",
            );
        }
    }

    fn set_severity(&mut self, is_proved: bool) {
        self.finding.severity(if is_proved {
            Severity::Error
        } else {
            Severity::Warning
        });
    }

    /// Returns whether an example was found.
    fn add_example(
        &mut self,
        values: impl IntoIterator<Item = Node>,
        is_harm: HarmTest<'_>,
    ) -> bool {
        let pair = self.pair;
        let mut found = None;
        if pair.version_change.seeks_examples() {
            found = examples::find(pair, values, is_harm);
        }
        pair.builder().reset_budget();
        let Some(FailingExample {
            resource,
            harm,
            needs_status_write,
        }) = found
        else {
            return false;
        };
        let (key, subject) = if needs_status_write {
            ("statusWitness", "this status, written to `/status`")
        } else {
            ("witness", "this resource")
        };
        let verdict = match harm.kind {
            ViolationKind::UnknownField => format!("drops `{}`", harm.path),
            _ => format!("rejects it: {}", harm.sentence("it")),
        };
        let yaml = to_short_yaml(&resource);
        self.finding.note(format!(
            "the old CRD accepts {subject}, and the new one {verdict}\n{yaml}"
        ));
        self.finding.extra(key, resource.to_json());
        self.finding
            .notes
            .extend(stored::notes(pair, &resource, &harm));
        true
    }

    fn add_failing_update(
        &mut self,
        values: impl Iterator<Item = Node>,
        is_harm: HarmTest<'_>,
    ) -> bool {
        let pair = self.pair;
        if !pair.version_change.seeks_examples() {
            return false;
        }
        let Some(FailingUpdate {
            stored,
            updated,
            harm,
        }) = examples::find_update(pair, values, is_harm)
        else {
            return false;
        };
        let is_in_status = pair.ancestry().any(|above| above.is_top_level("status"));
        let how = if is_in_status && pair.version_change.upgrade.writes_status_apart(&updated) {
            ", written to `/status`"
        } else {
            ""
        };
        let reason = harm.sentence("it");
        self.finding
            .note(format!(
                "the old CRD accepts an update of this resource\n{}",
                to_short_yaml(&stored)
            ))
            .note(format!(
                "to this one{how}, and the new CRD rejects it: {reason}\n{}",
                to_short_yaml(&updated)
            ))
            .extra(
                "updateWitness",
                json!({"old": stored.to_json(), "new": updated.to_json()}),
            );
        true
    }
}
