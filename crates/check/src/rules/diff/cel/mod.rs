//! CEL rules that were added or changed. Each is proved harmless, shown to be harmful, or else left
//! as a warning.

mod entries;
mod facts;
mod likeness;
mod macros;
mod old_value;
mod operands;
mod proof;

use std::collections::HashSet;

use super::SPEC;
use super::examples::{HarmTest, spares_all, spares_all_updates};
use super::pair::SchemaPair;
use crate::finding::{At, Findings, declare_rules};
use crdvet_base::kube::Feature;
use crdvet_base::wording::code;
use crdvet_cel::{Access, Form, Term, one_line};
use crdvet_kube::admit::Violation;
use crdvet_kube::samples::{Editor, Hints, is_failure_of, with_field, without_field};
use crdvet_yaml::Node;
use entries::{Guarantees, MAX_COMPARED, ParsedRule, Runs};
use likeness::find_replaced;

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
/// Up to this many fields that a rule tests with `has`, every choice of them is tried.
const MAX_TESTED_FIELDS: usize = 6;

pub fn check(pair: &SchemaPair<'_, '_>, out: &mut Findings) {
    let old = pair.old.schema.validations;
    let new = pair.new.schema.validations;
    let added: Vec<_> = only_in(new, old)
        .into_iter()
        .map(ParsedRule::read)
        .collect();
    if added.is_empty()
        || !pair
            .version_change
            .upgrade
            .kube
            .has(Feature::ValidationRules)
        || pair.kept_types().is_empty()
    {
        return;
    }
    let old_rules: Vec<_> = old.iter().map(ParsedRule::read).collect();
    let guarantees = Guarantees::of(&old_rules);
    let removed: Vec<_> = only_in(old, new)
        .into_iter()
        .take(MAX_COMPARED)
        .map(ParsedRule::read)
        .collect();
    for (rule, replaced) in added.iter().zip(find_replaced(&removed, &added)) {
        if !guarantees.cover(pair, rule) {
            check_rule(pair, rule, replaced, out);
        }
    }
}

/// Removes the fields without which an old rule already rejected an object.
pub fn remove_required_by_old_rules(pair: &SchemaPair<'_, '_>, names: &mut HashSet<&str>) {
    if names.is_empty() {
        return;
    }
    let rules: Vec<_> = pair
        .old
        .schema
        .validations
        .iter()
        .map(ParsedRule::read)
        .collect();
    let guarantees = Guarantees::of(&rules);
    names.retain(|name| !guarantees.require_field(pair, name));
}

fn only_in<'a>(rules: &'a [Node], others: &'a [Node]) -> Vec<&'a Node> {
    let others: HashSet<_> = others.iter().map(meaning_of).collect();
    rules
        .iter()
        .filter(|rule| !others.contains(&meaning_of(rule)))
        .collect()
}

/// Returns the parts of a rule that decide what it rejects.
fn meaning_of(rule: &Node) -> (&str, bool) {
    (rule.text_of("rule"), rule.flag_of("optionalOldSelf"))
}

fn check_rule(
    pair: &SchemaPair<'_, '_>,
    rule: &ParsedRule<'_>,
    replaced: Option<&Node>,
    out: &mut Findings,
) {
    let is_harm = |harm: &Violation| is_failure_of(harm, rule.node);
    let all_values = pair
        .all_old_values()
        .or_else(|| objects_by_presence(pair, rule));
    if let Some(values) = &all_values
        && is_harmless_to(values, pair, rule.runs, &is_harm)
    {
        return;
    }
    let known_values = all_values.unwrap_or_default();

    let (change, old_place, old_label) = match replaced {
        Some(old) => ("a changed", At::field(old, "rule"), "the old rule"),
        None => ("a new", pair.old.at(KEYWORD), "it had no such rule"),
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
        code(one_line(rule.node.text_of("rule")))
    );
    let reported = pair
        .report(out, &RULE_CHANGED, At::field(rule.node, "rule"), message)
        .old_place(old_place, old_label)
        .help(help);
    let values = values_to_try(pair, rule, &known_values);
    match rule.runs {
        Runs::Always => reported.error_if_proved(values, &is_harm),
        Runs::OnUpdates => reported.error_if_proved_by_update([], values, &is_harm),
        Runs::WithOptionalOld => reported.error_if_proved_by_update(
            values,
            values_to_try(pair, rule, &known_values),
            &is_harm,
        ),
    }
}

fn is_harmless_to(
    values: &[Node],
    pair: &SchemaPair<'_, '_>,
    runs: Runs,
    is_harm: HarmTest<'_>,
) -> bool {
    match runs {
        Runs::Always => spares_all(pair, values, is_harm),
        Runs::OnUpdates => spares_all_updates(pair, values, is_harm),
        Runs::WithOptionalOld => {
            spares_all(pair, values, is_harm) && spares_all_updates(pair, values, is_harm)
        }
    }
}

/// Returns the known values, and then the edits of a sample. Nothing is built until the search asks
/// for it.
fn values_to_try<'v>(
    pair: &'v SchemaPair<'v, '_>,
    rule: &'v ParsedRule<'_>,
    known: &'v [Node],
) -> impl Iterator<Item = Node> {
    let builder = pair.builder();
    let sample = std::iter::once_with(|| builder.sample(pair.target())).flatten();
    let edits = sample.flat_map(move |sample| {
        let editor = Editor {
            builder,
            hints: Hints::of_rules(&rule.term),
            is_root: pair.is_root(),
        };
        editor.neighbours(sample, pair.target())
    });
    known.iter().cloned().chain(edits)
}

/// If the rule only asks which fields are present, returns an old object for each answer.
fn objects_by_presence(pair: &SchemaPair<'_, '_>, rule: &ParsedRule<'_>) -> Option<Vec<Node>> {
    if !pair.version_change.effort.allows_search() || pair.old.schema.properties.is_empty() {
        return None;
    }
    let mut names = fields_tested_only(rule.term.as_ref()?)?;
    names.retain(|name| pair.old_field(name).is_some());
    if names.len() > MAX_TESTED_FIELDS {
        return None;
    }
    let builder = pair.builder();
    let mut objects = vec![builder.object(pair.target(), 0)?];
    for name in names {
        if pair.old.schema.requires(name) {
            continue;
        }
        let value = builder.sample_field(pair.target(), name)?;
        for object in std::mem::take(&mut objects) {
            objects.push(without_field(&object, name));
            objects.push(with_field(&object, name, value.clone()));
        }
    }
    Some(objects)
}

/// Returns the fields in `has(self.…)` and `has(oldSelf.…)`, unless the rule uses those two in any
/// other way.
fn fields_tested_only(rule: &Term) -> Option<Vec<&str>> {
    let mut names = Vec::new();
    let mut uses_of_self = 0;
    for term in rule.walk() {
        if is_self(term) {
            uses_of_self += 1;
        } else if let Form::Select {
            of,
            name,
            access: Access::Test,
        } = &term.form
            && is_self(of)
        {
            names.push(&**name);
        }
    }
    if uses_of_self > names.len() {
        return None;
    }
    names.sort_unstable();
    names.dedup();
    Some(names)
}

fn is_self(term: &Term) -> bool {
    term.is_name("self") || term.is_name("oldSelf")
}
