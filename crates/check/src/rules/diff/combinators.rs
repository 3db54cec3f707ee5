//! `allOf`, `anyOf`, `oneOf` and `not`.

use std::collections::{BTreeSet, HashSet};

use super::SPEC;
use super::pair::Pair;
use super::shape::{constraints_of, facets, kinds};
use super::witness::{Editor, Hints, holds_node, with_field};
use crate::finding::{Findings, declare_rules};
use crdvet_kube::admit::Violation;
use crdvet_kube::schema::{Role, Schema, Type};
use crdvet_yaml::Node;

declare_rules! {
    /// An `allOf`, `anyOf`, `oneOf` or `not` was added or changed.
    ///
    /// With a failing example this is an error. It is no finding when the change can only let more through, as
    /// a further alternative that requires a new field does.
    JUNCTOR_CHANGED = Warning "junctor-changed" in Other(SPEC),
    bad "old: {type: object, properties: {a: {type: string}, b: {type: string}}}\nnew: {type: object, properties: {a: {type: string}, b: {type: string}}, oneOf: [{required: [a]}, {required: [b]}]}",
    good "old: {type: object, properties: {a: {type: string}}, oneOf: [{required: [a]}]}\nnew: {type: object, properties: {a: {type: string}, b: {type: string}}, oneOf: [{required: [a]}, {required: [b]}]}";
}

/// Up to this many fields, every choice of which are present is tried.
const TRIED_FIELDS: usize = 10;

pub fn check(pair: &Pair<'_, '_>, out: &mut Findings) {
    if pair.new.schema.branches().next().is_none()
        || !pair
            .old_kinds()
            .into_iter()
            .any(|kind| pair.new_accepts(kind))
    {
        return;
    }
    for keyword in ["allOf", "anyOf", "oneOf", "not"] {
        let Some(written) = pair
            .new
            .schema
            .keyword(keyword)
            .filter(|_| !is_no_tighter(pair, keyword))
        else {
            continue;
        };
        let goal = |harm: &Violation| harm.keyword.is_some_and(|id| holds_node(written, id));
        let builder = pair.builder();
        let known = pair.few_values().map(|mut few| {
            few.retain(|value| builder.violations(pair.new.schema, value).iter().any(goal));
            few
        });
        let known = known.or_else(|| by_presence(pair, keyword));
        if known.as_ref().is_some_and(Vec::is_empty) {
            continue;
        }
        let near = builder
            .sample(Some(pair.fit()))
            .into_iter()
            .flat_map(|sample| {
                Editor {
                    builder,
                    hints: Hints::of_branches(pair.new.schema),
                    is_root: pair.parent.is_none(),
                }
                .around(sample, pair.fit())
            });
        let (change, was) = match pair.old.schema.keyword(keyword) {
            Some(_) => ("a changed", "the old one"),
            None => ("a new", "it had none"),
        };
        pair.report(
            out,
            &JUNCTOR_CHANGED,
            pair.places(keyword),
            format!("{} has {change} `{keyword}`", pair.name()),
            was,
        )
        .help("make sure that it accepts all that users could write before")
        .prove(known.into_iter().flatten().chain(near), &goal);
    }
}

fn branches<'s, 'a>(schema: &'s Schema<'a>, keyword: &str) -> Vec<&'s Schema<'a>> {
    let is_wanted = |role| matches!(role, Role::Branch(combinator, _) if combinator == keyword);
    schema
        .branches()
        .filter(|&(role, _)| is_wanted(role))
        .map(|(_, branch)| branch)
        .collect()
}

fn is_no_tighter(pair: &Pair<'_, '_>, keyword: &str) -> bool {
    let (old, new) = (pair.old.schema, branches(pair.new.schema, keyword));
    let [is_open, _] = pair.accepts_other_keys();
    // No old object can meet a branch that requires a field which was pruned and has no default now.
    let is_absent = |name: &Node| {
        let defaulted = pair
            .new
            .schema
            .property(name.text())
            .is_some_and(|field| field.default.is_some());
        !is_open && old.ty == Type::Object && pair.old_field(name.text()).is_none() && !defaulted
    };
    let live = |all: &[&Schema<'_>]| -> HashSet<Node> {
        let live = all
            .iter()
            .filter(|branch| keyword == "allOf" || !branch.required.iter().any(is_absent));
        live.map(|branch| constraints_of(branch.node)).collect()
    };
    let (before, now) = (live(&branches(old, keyword)), live(&new));
    // What a branch says, the old schema said too.
    let said: Vec<_> = facets(old)
        .into_iter()
        .map(|facet| constraints_of(facet.node))
        .collect();
    let is_implied = |branch: &Node| {
        branch.entries().iter().all(|entry| {
            said.iter()
                .any(|facet| facet.get(&entry.key) == Some(&entry.value))
        })
    };
    match keyword {
        _ if new.is_empty() => true,
        "allOf" => now.iter().all(|branch| {
            before.contains(branch)
                || is_implied(branch)
                || takes_all_kinds(pair, branch.items_of("anyOf"))
        }),
        "anyOf" => {
            let was_one_of = live(&branches(old, "oneOf"));
            [before, was_one_of]
                .iter()
                .any(|old| !old.is_empty() && old.is_subset(&now))
                || now.iter().any(is_implied)
                || takes_all_kinds(pair, &Vec::from_iter(now))
        }
        "oneOf" => !before.is_empty() && before == now,
        _ => now.is_empty() || before == now,
    }
}

/// Whether alternatives that only name types, as those of an int-or-string do, leave no old value out.
fn takes_all_kinds(pair: &Pair<'_, '_>, alternatives: &[Node]) -> bool {
    let plain = alternatives
        .iter()
        .filter(|branch| branch.entries().len() == 1 && branch.get("type").is_some());
    let offered: Vec<_> = plain
        .flat_map(|branch| kinds(&Schema::read(branch)))
        .collect();
    pair.old_kinds()
        .into_iter()
        .all(|kind| offered.contains(&kind) || !pair.new_accepts(kind))
}

/// If the combinator only asks which fields are present: each kind of old object that it rejects.
fn by_presence(pair: &Pair<'_, '_>, keyword: &str) -> Option<Vec<Node>> {
    let (old, new, builder) = (pair.old.schema, pair.new.schema, pair.builder());
    let now = branches(new, keyword);
    if pair.old_kinds() != [Type::Object] || !now.iter().all(|branch| asks_presence(branch)) {
        return None;
    }
    let mut names = BTreeSet::new();
    for branch in now
        .iter()
        .copied()
        .chain(old.branches().map(|(_, branch)| branch))
    {
        branch.walk(&mut |site| names.extend(site.schema.required.iter().map(Node::text)));
    }
    names.retain(|name| pair.old_field(name).is_some() && !old.requires(name));
    if names.len() > TRIED_FIELDS {
        return None;
    }
    let has_default = |schema: &Schema<'_>, name: &str| {
        schema
            .property(name)
            .is_some_and(|field| field.default.is_some())
    };
    let mut choices: Vec<u32> = (0..1 << names.len()).collect();
    choices.sort_by_key(|choice| choice.count_ones());
    let mut rejected = Vec::new();
    for choice in choices {
        let chosen: Vec<_> = names
            .iter()
            .enumerate()
            .filter(|(bit, _)| choice >> bit & 1 == 1)
            .map(|(_, &name)| name)
            .collect();
        let given = |name: &str| chosen.contains(&name) || old.requires(name);
        let was_taken = ["allOf", "anyOf", "oneOf", "not"]
            .into_iter()
            .all(|keyword| {
                let all = branches(old, keyword);
                !all.iter().all(|branch| asks_presence(branch))
                    || holds(keyword, &all, &|name| given(name) || has_default(old, name))
            });
        if was_taken && !holds(keyword, &now, &|name| given(name) || has_default(new, name)) {
            let add = |object: Node, name: &&str| {
                Some(with_field(
                    &object,
                    name,
                    Some(builder.sample(pair.fit().field(name))?),
                ))
            };
            rejected.push(
                chosen
                    .iter()
                    .try_fold(builder.object(pair.fit(), None, 0)?, add)?,
            );
        }
    }
    Some(rejected)
}

fn asks_presence(branch: &Schema<'_>) -> bool {
    let is_silent = |field: &Schema<'_>| constraints_of(field.node).entries().is_empty();
    let is_known = |key: &str| {
        matches!(
            key,
            "required" | "properties" | "allOf" | "anyOf" | "oneOf" | "not" | "description"
        )
    };
    branch
        .node
        .entries()
        .iter()
        .all(|entry| is_known(&entry.key))
        && branch.properties.iter().all(|(_, field)| is_silent(field))
        && branch.branches().all(|(_, inner)| asks_presence(inner))
}

fn holds(keyword: &str, all: &[&Schema<'_>], is_present: &dyn Fn(&str) -> bool) -> bool {
    let is_met = |branch: &&&Schema<'_>| {
        branch.required.iter().all(|name| is_present(name.text()))
            && ["allOf", "anyOf", "oneOf", "not"]
                .into_iter()
                .all(|inner| holds(inner, &branches(branch, inner), is_present))
    };
    let met = all.iter().filter(is_met).count();
    all.is_empty()
        || match keyword {
            "allOf" => met == all.len(),
            "anyOf" => met > 0,
            "oneOf" => met == 1,
            _ => met == 0,
        }
}
