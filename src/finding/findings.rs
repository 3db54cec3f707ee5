//! What rules report, and which of it survives: one mistake gives one finding.

use std::collections::{HashMap, HashSet};

use super::{At, Rule, Selection, Severity, Skipped};
use crdvet_base::capped::Capped;
use crdvet_base::wording::Help;
use crdvet_yaml::{Node, NodeId, Text};

#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: &'static Rule,
    pub severity: Severity,
    pub at: At,
    pub message: String,
    pub help: Option<Help>,
    /// Replaces the help when controller-gen wrote the CRD, since an edit to the YAML would be overwritten.
    pub generated_help: Option<String>,
    pub notes: Vec<String>,
    pub related: Vec<(At, String)>,
    /// Further keys of the JSON report.
    pub extra: Vec<(&'static str, serde_json::Value)>,
    premises: Vec<At>,
    /// Set if it puts a place in doubt.
    doubt: Option<Doubt>,
    is_about_key: bool,
}

/// Why a finding puts a place in doubt. An earlier one explains a later one, as in the server's own order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    /// The value has the wrong type, or the key is misspelt.
    Undecodable,
    Invalid,
    Missing,
}

impl Finding {
    pub fn new(rule: &'static Rule, at: At, message: String) -> Self {
        Self {
            rule,
            severity: rule.severity,
            at,
            message,
            help: None,
            generated_help: None,
            notes: Vec::new(),
            related: Vec::new(),
            extra: Vec::new(),
            premises: Vec::new(),
            doubt: None,
            is_about_key: false,
        }
    }

    /// Its related places and its own.
    pub fn places(&self) -> impl Iterator<Item = &At> {
        self.related.iter().map(|(at, _)| at).chain([&self.at])
    }

    pub fn help(&mut self, help: impl Into<Help>) -> &mut Self {
        self.help = Some(help.into());
        self
    }

    /// What to do in the Go types, such as "add `// +listType=atomic`".
    pub fn marker(&mut self, advice: impl Into<String>) -> &mut Self {
        self.generated_help = Some(format!(
            "in the Go type, {}, then run controller-gen again",
            advice.into()
        ));
        self
    }

    pub fn note(&mut self, note: impl Into<String>) -> &mut Self {
        self.notes.push(note.into());
        self
    }

    pub fn related(&mut self, at: impl Into<At>, label: impl Into<String>) -> &mut Self {
        self.related.push((at.into(), label.into()));
        self
    }

    pub fn severity(&mut self, severity: Severity) -> &mut Self {
        self.severity = severity;
        self
    }

    pub fn extra(&mut self, key: &'static str, value: serde_json::Value) -> &mut Self {
        self.extra.push((key, value));
        self
    }

    /// The finding rests on this place too, and falls if that is in doubt.
    pub fn because(&mut self, at: impl Into<At>) -> &mut Self {
        self.premises.push(at.into());
        self
    }

    /// It is about how a key is written, so no finding about the value explains it.
    pub fn about_key(&mut self) -> &mut Self {
        self.is_about_key = true;
        self
    }

    /// Of two findings that each put the other's place in doubt, the lower survives.
    fn rank(&self) -> impl Ord + '_ {
        (
            !self.is_about_key,
            self.doubt.is_none(),
            self.doubt,
            self.rule.id,
            &self.message,
            self.help.as_deref(),
        )
    }
}

/// A check, and the rules that it reports. It does not run if all of those are turned off.
pub type Check<Run> = (&'static [&'static Rule], Run);

/// In place of the rules of a check that others rely on, since it puts values in doubt.
pub const ALWAYS: &[&Rule] = &[];

/// Findings that rest on a place in doubt are dropped, whichever was reported first.
#[derive(Debug, Default)]
pub struct Findings {
    list: Capped<Finding>,
    /// By a node, or a key that it lacks: the positions of the findings that doubt it, or None for a placeholder.
    doubts: HashMap<(NodeId, Option<Text>), Vec<Option<usize>>>,
    /// The nodes whose keys are unknown too.
    unknown_keys: HashSet<NodeId>,
    /// What the rules could not check at all.
    skipped: Vec<Skipped>,
    selection: Selection,
}

impl Findings {
    pub fn new(selection: Selection) -> Self {
        Self {
            selection,
            ..Self::default()
        }
    }

    /// Whether any of the rules is turned on.
    pub fn wants(&self, rules: &[&Rule]) -> bool {
        rules.is_empty() || rules.iter().any(|rule| self.selection.has(rule.id))
    }

    /// The checks to run. They must not depend on each other.
    pub fn plan<Run: Copy>(&self, checks: &[Check<Run>]) -> Vec<Run> {
        let wanted = checks
            .iter()
            .filter(|(rules, _)| self.wants(rules))
            .map(|(_, run)| *run);
        #[cfg(test)]
        if self.selection.is_reversed {
            return wanted.rev().collect();
        }
        wanted.collect()
    }

    pub fn add(
        &mut self,
        rule: &'static Rule,
        at: impl Into<At>,
        message: impl Into<String>,
    ) -> &mut Finding {
        let message = message.into();
        // The previous finding is complete only now.
        let previous = self.list.items().last().filter(|_| !self.has_overflowed());
        let bytes =
            message.len() + previous.map_or(0, |it| super::bulk_bytes(&it.notes, &it.extra));
        self.list
            .push(Finding::new(rule, at.into(), message), bytes)
    }

    pub fn skip(&mut self, skipped: Skipped) {
        self.skipped.push(skipped);
    }

    pub fn take_skipped(&mut self) -> Vec<Skipped> {
        std::mem::take(&mut self.skipped)
    }

    /// Whether further findings are lost, so that a long loop may as well end.
    pub fn has_overflowed(&self) -> bool {
        self.list.has_overflowed()
    }

    /// The latest finding explains whatever else seems wrong with the value.
    pub fn doubt(&mut self, node: &Node, why: Doubt) {
        self.blame_latest((node.id(), None), why);
    }

    /// The latest finding explains why the object lacks the key.
    pub fn doubt_absence(&mut self, object: &Node, key: &str, why: Doubt) {
        self.blame_latest((object.id(), Some(key.into())), why);
    }

    fn blame_latest(&mut self, place: (NodeId, Option<Text>), why: Doubt) {
        let position = self
            .mark()
            .checked_sub(1)
            .filter(|_| !self.has_overflowed());
        if let Some(latest) = position.and_then(|position| self.list.items_mut().get_mut(position))
        {
            latest.doubt = Some(why);
            self.doubts.entry(place).or_default().push(position);
        }
    }

    /// A template fills the value in, so nothing can be said of it.
    pub fn mark_unknown(&mut self, node: &Node) {
        self.doubts.entry((node.id(), None)).or_default().push(None);
    }

    /// Nothing can be said of the key that holds the value either.
    pub fn mark_unknown_with_key(&mut self, node: &Node) {
        self.mark_unknown(node);
        self.unknown_keys.insert(node.id());
    }

    pub fn has_doubts(&self) -> bool {
        !self.doubts.is_empty()
    }

    pub fn is_unknown(&self, node: &Node) -> bool {
        self.doubts
            .get(&(node.id(), None))
            .is_some_and(|causes| causes.contains(&None))
    }

    /// Whether the key that holds the value is unknown.
    pub fn has_unknown_key(&self, node: &Node) -> bool {
        self.unknown_keys.contains(&node.id())
    }

    /// Whether anything in the tree is in doubt. Only for a stage of checks after those that raise the doubts.
    pub fn doubts_within(&self, node: &Node) -> bool {
        !self.doubts.is_empty()
            && (self.doubts.contains_key(&(node.id(), None))
                || node.children().any(|child| self.doubts_within(child)))
    }

    /// A mark for `since`.
    pub fn mark(&self) -> usize {
        self.list.items().len()
    }

    pub fn since(&mut self, mark: usize) -> &mut [Finding] {
        self.list.items_mut().get_mut(mark..).unwrap_or_default()
    }

    /// For a generated CRD, gives the findings since the mark their advice about the Go types.
    pub fn prefer_markers(&mut self, mark: usize, is_generated: bool) {
        for finding in self.since(mark).iter_mut().filter(|_| is_generated) {
            finding.help = finding
                .generated_help
                .take()
                .map(Help::from)
                .or(finding.help.take());
        }
    }

    /// Those that are turned on and rest on nothing doubtful. After an overflow, only the first few.
    pub fn into_certain(self) -> Vec<Finding> {
        let Self {
            list,
            doubts,
            unknown_keys,
            selection,
            ..
        } = self;
        let all = list.items();
        let rank = |position: usize| all.get(position).map(|finding| (finding.rank(), position));
        let lowest =
            |causes: Vec<Option<usize>>| causes.into_iter().map(|it| it.and_then(rank)).min();
        let doubts: HashMap<_, _> = doubts
            .into_iter()
            .map(|(place, causes)| (place, lowest(causes)))
            .collect();
        let is_certain = |(position, finding): (usize, &Finding)| {
            let own = Some(rank(position));
            let is_doubted = |id, key: Option<&Text>| match doubts.get(&(id, key.cloned())) {
                Some(Some(None)) if finding.is_about_key => unknown_keys.contains(&id),
                cause => cause.is_some_and(|it| *it < own),
            };
            selection.has(finding.rule.id)
                && !finding
                    .premises
                    .iter()
                    .chain(finding.places())
                    .any(|at| match at {
                        At::Missing(id, key) => is_doubted(*id, None) || is_doubted(*id, Some(key)),
                        _ => at.node().is_some_and(|id| is_doubted(id, None)),
                    })
        };
        let certain: Vec<_> = all.iter().enumerate().map(is_certain).collect();
        drop(doubts);
        list.into_items()
            .into_iter()
            .zip(certain)
            .filter_map(|(it, is_certain)| is_certain.then_some(it))
            .collect()
    }
}
