//! CEL rules.

mod entries;
mod facts;
mod held;
mod likeness;
mod macros;
mod operands;
mod proof;

use std::collections::HashSet;

use super::SPEC;
use super::pair::Pair;
use super::witness::{self, Editor, Hints, is_failure_of, with_field};
use crate::finding::{At, Findings, declare_rules};
use crdvet_base::kube::Feature;
use crdvet_base::wording::code;
use crdvet_cel::{Access, Form, Term, one_line};
use crdvet_kube::admit::Violation;
use crdvet_yaml::Node;
use entries::{COMPARED, Entry, Guarantees, Runs};
use likeness::{Words, pair_up};

declare_rules! {
    /// A CEL rule was added or changed, on a field that existed.
    ///
    /// Values built from the rule's own fields and constants are tried against it, and one that fails makes
    /// this an error. For a rule that reads `oldSelf`, updates are tried. A rule that provably accepts all
    /// that the old CRD did is no finding: a new `has()` guard or `||` alternative, a looser comparison, or a
    /// rule that only concerns new fields.
    RULE_CHANGED = Warning "rule-changed" in Other(SPEC),
    bad "old: {type: integer}\nnew: {type: integer, x-kubernetes-validations: [{rule: self <= 10}]}",
    good "old: {type: integer, x-kubernetes-validations: [{rule: self <= 10}]}\nnew: {type: integer, x-kubernetes-validations: [{rule: self <= 10 || self == 99}]}";
}

const KEYWORD: &str = "x-kubernetes-validations";

pub fn check(pair: &Pair<'_, '_>, out: &mut Findings) {
    let (old, new) = (pair.old.schema.validations, pair.new.schema.validations);
    let added: Vec<_> = only_in(new, old).map(Entry::read).collect();
    if added.is_empty()
        || !pair
            .version_change
            .upgrade
            .kube
            .has(Feature::ValidationRules)
        || !pair
            .old_kinds()
            .into_iter()
            .any(|kind| pair.new_accepts(kind))
    {
        return;
    }
    let before: Vec<_> = old.iter().map(Entry::read).collect();
    let guarantees = Guarantees::of(&before);
    let gone: Vec<_> = only_in(old, new).take(COMPARED).map(Entry::read).collect();
    for (rule, replaced) in added.iter().zip(origins(&gone, &added)) {
        if !guarantees.cover(pair, rule) {
            report(pair, rule, replaced, out);
        }
    }
}

/// Those of the fields that an old rule already rejected an object without.
pub fn demanded_by_old_rules<'n>(
    pair: &Pair<'_, '_>,
    names: &HashSet<&'n str>,
) -> HashSet<&'n str> {
    let rules = if names.is_empty() {
        &[]
    } else {
        pair.old.schema.validations
    };
    let rules: Vec<_> = rules.iter().map(Entry::read).collect();
    let guarantees = Guarantees::of(&rules);
    names
        .iter()
        .copied()
        .filter(|name| guarantees.demand(pair, name))
        .collect()
}

fn only_in<'a>(rules: &'a [Node], others: &'a [Node]) -> impl Iterator<Item = &'a Node> {
    let meaning = |rule: &'a Node| (rule.text_of("rule"), rule.flag_of("optionalOldSelf"));
    let others: HashSet<_> = others.iter().map(meaning).collect();
    rules
        .iter()
        .filter(move |rule| !others.contains(&meaning(rule)))
}

/// For each added rule, the one of those that are gone which it replaces.
fn origins<'e, 'a>(gone: &'e [Entry<'a>], added: &'e [Entry<'a>]) -> Vec<Option<&'a Node>> {
    let [gone, added] = [gone, added].map(|rules| {
        let words = |rule: &'e Entry<'a>| {
            (
                rule.node,
                rule.term.as_ref().map(Words::of).unwrap_or_default(),
            )
        };
        rules.iter().map(words).collect::<Vec<_>>()
    });
    let origins = pair_up(&gone, &added, |(old, old_words), (new, new_words)| {
        let keeps_message = old
            .field("message")
            .is_some_and(|message| new.field("message") == Some(message));
        old_words.likeness(new_words) + if keeps_message { 0.5 } else { 0.0 }
    });
    origins
        .into_iter()
        .map(|origin| origin.map(|&(rule, _)| rule))
        .collect()
}

fn report(pair: &Pair<'_, '_>, rule: &Entry<'_>, replaced: Option<&Node>, out: &mut Findings) {
    let (text, builder) = (rule.node.text_of("rule"), pair.builder());
    let goal = |harm: &Violation| is_failure_of(harm, rule.node);
    let few = pair.old_values().or_else(|| {
        by_presence(
            pair,
            rule.term
                .as_ref()
                .filter(|_| pair.version_change.effort.allows_search())?,
        )
    });
    let is_spared = |few: &Vec<Node>| match rule.runs {
        Runs::Always => witness::spares_all(pair, few, &goal),
        Runs::OnUpdates => witness::spares_all_updates(pair, few, &goal),
        Runs::WithOptionalOld => {
            witness::spares_all(pair, few, &goal) && witness::spares_all_updates(pair, few, &goal)
        }
    };
    if few.as_ref().is_some_and(is_spared) {
        return;
    }
    let values = || {
        let near = std::iter::once_with(|| builder.sample(Some(pair.fit())))
            .flatten()
            .flat_map(|sample| {
                Editor {
                    builder,
                    hints: Hints::of_terms(&rule.term),
                    is_root: pair.parent.is_none(),
                }
                .around(sample, pair.fit())
            });
        few.iter().flatten().cloned().chain(near)
    };
    let (at, change, was) = match replaced {
        Some(old) => (At::field(old, "rule"), "a changed", "the old rule"),
        None => (pair.old.at(KEYWORD), "a new", "it had no such rule"),
    };
    let (scope, help) = match rule.runs {
        Runs::Always => (
            "",
            "make sure that it holds for existing resources, for example with `--resources`",
        ),
        Runs::OnUpdates | Runs::WithOptionalOld => (
            " on updates",
            "make sure that no client makes an update that it forbids; ratcheting never spares a rule with `oldSelf`",
        ),
    };
    let message = format!(
        "{} has {change} rule{scope}, {}",
        pair.name(),
        code(one_line(text))
    );
    let change = pair
        .report(
            out,
            &RULE_CHANGED,
            [at, At::field(rule.node, "rule")],
            message,
            was,
        )
        .help(help);
    match rule.runs {
        Runs::Always => change.prove(values(), &goal),
        Runs::OnUpdates => change.prove_by_update([], values(), &goal),
        Runs::WithOptionalOld => change.prove_by_update(values(), values(), &goal),
    }
}

/// If the rule only asks which fields are present: an old object for each answer.
fn by_presence(pair: &Pair<'_, '_>, rule: &Term) -> Option<Vec<Node>> {
    const TRIED_FIELDS: usize = 6;
    let is_object = |term: &Term| term.is_name("self") || term.is_name("oldSelf");
    let tested = rule.walk().filter_map(|term| match &term.form {
        Form::Select {
            of,
            name,
            access: Access::Test,
        } if is_object(of) => Some(&**name),
        _ => None,
    });
    let mut names: Vec<_> = tested.collect();
    let reads_values = rule.walk().filter(|term| is_object(term)).count() > names.len();
    names.retain(|name| pair.old_field(name).is_some());
    names.sort_unstable();
    names.dedup();
    if reads_values || names.len() > TRIED_FIELDS || pair.old.schema.properties.is_empty() {
        return None;
    }
    let builder = pair.builder();
    let mut objects = vec![builder.object(pair.fit(), None, 0)?];
    for name in names
        .into_iter()
        .filter(|name| !pair.old.schema.requires(name))
    {
        let value = builder.sample(pair.fit().field(name))?;
        let both = |object: &Node| {
            [None, Some(value.clone())].map(|value| with_field(object, name, value))
        };
        objects = objects.iter().flat_map(both).collect();
    }
    Some(objects)
}
