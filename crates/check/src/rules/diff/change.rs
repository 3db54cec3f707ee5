//! A change to a schema on its way to a finding: the search for its failing example, and the notes that follow.

use serde_json::json;

use super::pair::Pair;
use super::stored;
use super::witness::{self, Goal, Update, Witness, to_yaml};
use crate::finding::{At, Finding, Findings, Rule, Severity};
use crdvet_kube::admit::{Violation, ViolationKind};
use crdvet_yaml::Node;

pub struct Change<'c, 'p, 'a> {
    pair: &'c Pair<'p, 'a>,
    finding: &'c mut Finding,
}

impl<'p, 'a> Pair<'p, 'a> {
    /// `places` are in the old CRD and in the new, and `was` labels the former.
    pub fn report<'c>(
        &'c self,
        out: &'c mut Findings,
        rule: &'static Rule,
        places: [At; 2],
        message: String,
        was: impl Into<String>,
    ) -> Change<'c, 'p, 'a> {
        let [old, new] = places;
        if out.has_overflowed() {
            self.version_change.effort.give_up();
        }
        let finding = out
            .add(rule, new, message)
            .related(old, was)
            .extra("version", self.version_change.version.into());
        Change {
            pair: self,
            finding,
        }
    }

    pub fn places(&self, keyword: &str) -> [At; 2] {
        [self.old.at(keyword), self.new.at(keyword)]
    }

    /// Picks violations of that keyword of the new schema.
    pub fn breaking(&self, keyword: &str) -> impl Fn(&Violation) -> bool + use<> {
        let id = self.new.schema.keyword(keyword).map(Node::id);
        move |violation| id.is_some() && violation.keyword == id
    }

    /// Those of the values that the old schema accepts and that break the keyword of the new one.
    pub fn rejected_by(&self, keyword: &str, values: impl IntoIterator<Item = Node>) -> Vec<Node> {
        const ENOUGH: usize = 8;
        let (builder, goal) = (self.builder(), self.breaking(keyword));
        let is_rejected = |value: &Node| {
            builder.violations(self.new.schema, value).iter().any(&goal)
                && builder.accepts(self.old.schema, value)
        };
        values
            .into_iter()
            .filter(is_rejected)
            .take(ENOUGH)
            .collect()
    }

    /// All the values that can matter to a keyword other than `enum`, if they are few.
    pub fn few_values(&self) -> Option<Vec<Node>> {
        self.old_values().or_else(|| {
            Some(self.new.schema.enum_values.to_vec()).filter(|values| !values.is_empty())
        })
    }
}

impl Change<'_, '_, '_> {
    pub fn help(self, help: impl Into<String>) -> Self {
        self.finding.help(help.into());
        self
    }

    pub fn note(self, note: impl Into<String>) -> Self {
        self.finding.note(note);
        self
    }

    /// The finding is reported with a failing example or without.
    pub fn show(mut self, values: impl IntoIterator<Item = Node>, goal: Goal<'_>) {
        self.search(values, goal);
    }

    /// A failing example makes the finding an error, and without one it is a warning.
    pub fn prove(mut self, values: impl IntoIterator<Item = Node>, goal: Goal<'_>) {
        let is_shown = self.search(values, goal);
        self.finding.severity(if is_shown {
            Severity::Error
        } else {
            Severity::Warning
        });
    }

    /// The same for a rule that reads `oldSelf`. If no create shows it, updates among `values` are tried.
    pub fn prove_by_update(
        mut self,
        created: impl IntoIterator<Item = Node>,
        values: impl Iterator<Item = Node>,
        goal: Goal<'_>,
    ) {
        let is_shown = self.search(created, goal) || self.search_updates(values, goal);
        self.finding.severity(if is_shown {
            Severity::Error
        } else {
            Severity::Warning
        });
    }

    fn search_updates(&mut self, values: impl Iterator<Item = Node>, goal: Goal<'_>) -> bool {
        let pair = self.pair;
        let found = pair
            .version_change
            .seeks_witnesses()
            .then(|| witness::find_update(pair, values, goal));
        let Some(Update {
            stored,
            updated,
            harm,
        }) = found.flatten()
        else {
            return false;
        };
        let is_status = pair.ancestry().any(|above| above.is_own("status"));
        let how = match is_status && pair.version_change.upgrade.writes_status_apart(&updated) {
            true => ", written to `/status`",
            false => "",
        };
        self.finding
            .note(format!(
                "the old CRD accepts an update of this resource\n{}",
                to_yaml(&stored)
            ))
            .note(format!(
                "to this one{how}, and the new CRD rejects it: {}\n{}",
                harm.sentence("it"),
                to_yaml(&updated)
            ))
            .extra(
                "updateWitness",
                json!({"old": stored.to_json(), "new": updated.to_json()}),
            );
        true
    }

    /// For a tighter keyword. It is reported without a failing example, unless the old CRD may have said the same in other words.
    pub fn show_tighter(mut self, values: impl IntoIterator<Item = Node>, goal: Goal<'_>) {
        if !self.pair.version_change.seeks_witnesses() {
            return;
        }
        let (pair, mut values) = (self.pair, values.into_iter().peekable());
        let had_values = values.peek().is_some();
        if self.search(values, goal) || !had_values || !pair.version_change.seeks_witnesses() {
            return;
        }
        let has_rules = |pair: &Pair<'_, '_>| {
            !pair.old.schema.validations.is_empty() || pair.old.schema.branches().next().is_some()
        };
        if pair.ancestry().any(has_rules) && witness::is_reachable(pair) {
            self.finding.severity(Severity::Warning).note(
                "the old CRD rejected every such resource that was tried, so a CEL rule, `allOf`, `anyOf`, `oneOf` or `not` may have demanded this already",
            );
        }
    }

    fn search(&mut self, values: impl IntoIterator<Item = Node>, goal: Goal<'_>) -> bool {
        let pair = self.pair;
        let found = pair
            .version_change
            .seeks_witnesses()
            .then(|| witness::find(pair, values.into_iter(), goal))
            .flatten();
        pair.builder().refuel();
        let Some(Witness {
            resource,
            harm,
            needs_status_write,
        }) = found
        else {
            return false;
        };
        let (key, what) = match needs_status_write {
            true => ("statusWitness", "this status, written to `/status`"),
            false => ("witness", "this resource"),
        };
        let verdict = match harm.kind {
            ViolationKind::UnknownField => format!("drops `{}`", harm.path),
            _ => format!("rejects it: {}", harm.sentence("it")),
        };
        self.finding.note(format!(
            "the old CRD accepts {what}, and the new one {verdict}\n{}",
            to_yaml(&resource)
        ));
        self.finding.extra(key, resource.to_json());
        self.finding
            .notes
            .extend(stored::notes(pair, &resource, &harm));
        true
    }
}
