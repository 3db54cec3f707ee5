//! Collects what rules report, and decides which of it survives. This is where one mistake becomes
//! one finding.
//!
//! A rule that finds a value wrong puts it *in doubt*. Any other finding that rests on a value in
//! doubt is dropped, whichever of the two was reported first.

use std::collections::{HashMap, HashSet};

use super::{At, Fix, Keyword, Rule, Selection, Severity, Skipped};
use crate::gosource::{GoBehindFile, GoRange, GoSpan};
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
    /// Replaces the help when controller-gen wrote the CRD, since an edit to the YAML would be
    /// overwritten.
    pub generated_help: Option<String>,
    /// Edits that the rule has worked out itself. Without them, the help's repair is used.
    pub fix: Option<Box<Fix>>,
    /// The engine makes a fix of these, since it knows how the schemas are written.
    pub keywords_to_set: Vec<Keyword>,
    /// The Go behind the finding's place, if the rule knows it better than the engine would.
    pub go_origin: Option<Box<GoRange>>,
    pub notes: Vec<String>,
    pub related: Vec<(At, String)>,
    /// If this is set, a baseline knows the finding by these places, and not by the related ones.
    /// They are in the finding's own file.
    pub related_in_baseline: Option<Vec<At>>,
    /// Further keys of the JSON report.
    pub extra: Vec<(&'static str, serde_json::Value)>,
    pub subject: Subject,
    /// This is set if the finding is not to be reported, because the object is not yet as a server
    /// will get it.
    pub withheld: Option<Withheld>,
    /// Further places that the finding rests on, and that are not shown.
    premises: Vec<At>,
    /// This is set if the finding puts a place in doubt.
    doubt: Option<Doubt>,
    is_about_key: bool,
}

/// What is wrong at a finding's place. That decides which changes to the object can cure it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    /// The key is unknown, or repeated.
    Key,
    /// The value has the wrong type.
    Type,
    /// The value differs from the old object's.
    Update,
    /// Anything else, which may rest on other values too.
    Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Withheld {
    /// An overlay may cure it, and only a build would tell. The summary counts these.
    Curable,
    /// It is no fault at all, as a required field that a patch leaves out is none.
    NoFault,
}

/// Why a finding puts a place in doubt. An earlier one explains a later one, as in the server's own
/// order.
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
            fix: None,
            keywords_to_set: Vec::new(),
            go_origin: None,
            notes: Vec::new(),
            related: Vec::new(),
            related_in_baseline: None,
            extra: Vec::new(),
            subject: Subject::Value,
            withheld: None,
            premises: Vec::new(),
            doubt: None,
            is_about_key: false,
        }
    }

    /// The finding's related places, and then its own.
    pub fn places(&self) -> impl Iterator<Item = &At> {
        self.related.iter().map(|(at, _)| at).chain([&self.at])
    }

    pub fn help(&mut self, help: impl Into<Help>) -> &mut Self {
        self.help = Some(help.into());
        self
    }

    /// Says what to do in the Go types, such as "add `// +listType=atomic`".
    pub fn marker(&mut self, advice: impl Into<String>) -> &mut Self {
        self.generated_help = Some(format!(
            "in the Go type, {}, then run controller-gen again",
            advice.into()
        ));
        self
    }

    pub fn fix(&mut self, fix: Fix) -> &mut Self {
        self.fix = Some(Box::new(fix));
        self
    }

    pub fn go_origin(&mut self, span: GoSpan<'_>) -> &mut Self {
        self.go_origin = Some(Box::new(span.into()));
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

    /// Says that the finding rests on this place too, and falls if that is in doubt.
    pub fn because(&mut self, at: impl Into<At>) -> &mut Self {
        self.premises.push(at.into());
        self
    }

    /// Says that the finding is about how a key is written, so that no finding about the value
    /// explains it.
    pub fn about_key(&mut self) -> &mut Self {
        self.is_about_key = true;
        self.subject(Subject::Key)
    }

    pub fn subject(&mut self, subject: Subject) -> &mut Self {
        self.subject = subject;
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

/// Stands for the rules of a check that must always run, because others rely on the doubts that it
/// raises.
pub const ALWAYS: &[&Rule] = &[];

/// A value that can be in doubt, or a key that an object lacks.
#[derive(Debug, PartialEq, Eq, Hash)]
struct DoubtedPlace {
    node: NodeId,
    missing_key: Option<Text>,
}

impl DoubtedPlace {
    fn value(node: NodeId) -> Self {
        Self {
            node,
            missing_key: None,
        }
    }

    fn missing(object: NodeId, key: &str) -> Self {
        Self {
            node: object,
            missing_key: Some(key.into()),
        }
    }
}

/// Why a place is in doubt.
#[derive(Debug, Default)]
struct Causes {
    /// The value is filled in or decrypted later.
    is_unknown: bool,
    /// The positions of the findings that doubt it.
    findings: Vec<usize>,
}

/// The findings of one run of some rules.
#[derive(Debug, Default)]
pub struct Findings {
    list: Capped<Finding>,
    doubts: HashMap<DoubtedPlace, Causes>,
    /// The nodes whose keys are unknown too.
    unknown_keys: HashSet<NodeId>,
    /// What the rules could not check at all.
    skipped: Vec<Skipped>,
    selection: Selection,
    /// This is set while the rules run on a generated CRD, so that their advice can fit its types.
    pub go: Option<GoBehindFile>,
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

    /// Keeps a rule from running, whatever the user chose.
    pub fn turn_off(&mut self, rule: &Rule) {
        self.selection.turn_off(rule.id);
    }

    /// Returns the checks that have a rule which is turned on. They must not depend on each other.
    pub fn plan<Run: Copy>(&self, checks: &[Check<Run>]) -> Vec<Run> {
        let mut planned = Vec::new();
        for (rules, run) in checks {
            if self.wants(rules) {
                planned.push(*run);
            }
        }
        if self.selection.is_reversed {
            planned.reverse();
        }
        planned
    }

    pub fn add(
        &mut self,
        rule: &'static Rule,
        at: impl Into<At>,
        message: impl Into<String>,
    ) -> &mut Finding {
        let message = message.into();
        let mut bytes = message.len();
        // The previous finding gets its notes after it is added, so their size is known only now.
        if !self.has_overflowed()
            && let Some(previous) = self.list.items().last()
        {
            bytes += super::bulk_bytes(&previous.notes, &previous.extra);
        }
        self.list
            .push(Finding::new(rule, at.into(), message), bytes)
    }

    /// Adds a finding that was made elsewhere.
    pub fn push(&mut self, finding: Finding) {
        let slot = self.add(finding.rule, At::Nowhere, "");
        *slot = finding;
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

    /// Says that the latest finding explains whatever else seems wrong with the value.
    pub fn doubt(&mut self, node: &Node, why: Doubt) {
        self.blame_latest(DoubtedPlace::value(node.id()), why);
    }

    /// Says that the latest finding explains why the object lacks the key.
    pub fn doubt_absence(&mut self, object: &Node, key: &str, why: Doubt) {
        self.blame_latest(DoubtedPlace::missing(object.id(), key), why);
    }

    fn blame_latest(&mut self, place: DoubtedPlace, why: Doubt) {
        if self.has_overflowed() {
            return;
        }
        let count = self.mark();
        if let Some(latest) = self.list.items_mut().last_mut() {
            latest.doubt = Some(why);
            self.doubts
                .entry(place)
                .or_default()
                .findings
                .push(count - 1);
        }
    }

    /// Says that a template fills the value in, so that nothing can be said of it.
    pub fn mark_unknown(&mut self, node: &Node) {
        self.doubts
            .entry(DoubtedPlace::value(node.id()))
            .or_default()
            .is_unknown = true;
    }

    /// Says that nothing can be said of the key that holds the value either.
    pub fn mark_unknown_with_key(&mut self, node: &Node) {
        self.mark_unknown(node);
        self.unknown_keys.insert(node.id());
    }

    pub fn has_doubts(&self) -> bool {
        !self.doubts.is_empty()
    }

    pub fn is_unknown(&self, node: &Node) -> bool {
        self.doubts
            .get(&DoubtedPlace::value(node.id()))
            .is_some_and(|causes| causes.is_unknown)
    }

    /// Whether the key that holds the value is unknown.
    pub fn has_unknown_key(&self, node: &Node) -> bool {
        self.unknown_keys.contains(&node.id())
    }

    /// Whether anything in the tree is in doubt. Ask this only in a stage after the checks that
    /// raise the doubts.
    pub fn doubts_within(&self, node: &Node) -> bool {
        if self.doubts.is_empty() {
            return false;
        }
        self.doubts.contains_key(&DoubtedPlace::value(node.id()))
            || node.children().any(|child| self.doubts_within(child))
    }

    /// Returns a mark to give to [`Self::since`]. It is the number of findings so far.
    pub fn mark(&self) -> usize {
        self.list.items().len()
    }

    /// Returns the findings that were added after the mark was taken.
    pub fn since(&mut self, mark: usize) -> &mut [Finding] {
        self.list.items_mut().get_mut(mark..).unwrap_or_default()
    }

    /// For a generated CRD, gives the findings since the mark their advice about the Go types.
    pub fn prefer_markers(&mut self, mark: usize, is_generated: bool) {
        if !is_generated {
            return;
        }
        for finding in self.since(mark) {
            if let Some(text) = finding.generated_help.take() {
                finding.help.get_or_insert_default().text = text;
            }
        }
    }

    /// Returns the findings that are turned on and rest on nothing doubtful. After an overflow, it
    /// returns only the first few.
    pub fn into_certain(self) -> Vec<Finding> {
        let survives = self.find_survivors();
        let findings = self.list.into_items().into_iter().zip(survives);
        findings
            .filter(|(_, survives)| *survives)
            .map(|(finding, _)| finding)
            .collect()
    }

    /// Returns, for each finding, whether it is reported.
    fn find_survivors(&self) -> Vec<bool> {
        let findings = self.list.items();
        let rank_at = |position: usize| {
            findings
                .get(position)
                .map(|finding| (finding.rank(), position))
        };
        // Only the lowest finding that doubts a place matters. Thousands may doubt one, so it is
        // found once.
        let mut lowest_by_place = HashMap::new();
        for (place, causes) in &self.doubts {
            lowest_by_place.insert(
                place,
                causes
                    .findings
                    .iter()
                    .filter_map(|&position| rank_at(position))
                    .min(),
            );
        }

        let mut survives = Vec::new();
        for (position, finding) in findings.iter().enumerate() {
            let is_explained_by = |place: DoubtedPlace| {
                if self
                    .doubts
                    .get(&place)
                    .is_some_and(|causes| causes.is_unknown)
                {
                    // How a key is written is known even if its value is not.
                    return !finding.is_about_key || self.unknown_keys.contains(&place.node);
                }
                lowest_by_place
                    .get(&place)
                    .is_some_and(|lowest| *lowest < rank_at(position))
            };
            let is_explained = finding.premises.iter().chain(finding.places()).any(|at| {
                if let At::Missing(object, key) = at
                    && is_explained_by(DoubtedPlace::missing(*object, key))
                {
                    return true;
                }
                at.node()
                    .is_some_and(|node| is_explained_by(DoubtedPlace::value(node)))
            });
            survives.push(self.selection.has(finding.rule.id) && !is_explained);
        }
        survives
    }
}
