//! `allOf`, `anyOf`, `oneOf` and `not`.

use std::collections::HashSet;

use super::SPEC;
use super::constraints::constraints_of;
use super::examples::HarmTest;
use super::pair::SchemaPair;
use super::presence;
use crate::finding::{Findings, declare_rules};
use crdvet_kube::admit::Violation;
use crdvet_kube::samples::shape::{has_default, value_types, with_all_of};
use crdvet_kube::samples::{Editor, Hints, contains_node};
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

pub const COMBINATORS: [&str; 4] = ["allOf", "anyOf", "oneOf", "not"];

pub fn check(pair: &SchemaPair<'_, '_>, out: &mut Findings) {
    if pair.new.schema.branches().next().is_none() || pair.kept_types().is_empty() {
        return;
    }
    for keyword in COMBINATORS {
        if let Some(written) = pair.new.schema.keyword(keyword)
            && !is_no_tighter(pair, keyword)
        {
            check_combinator(pair, keyword, written, out);
        }
    }
}

fn check_combinator(pair: &SchemaPair<'_, '_>, keyword: &str, written: &Node, out: &mut Findings) {
    let is_harm = |harm: &Violation| harm.keyword.is_some_and(|id| contains_node(written, id));
    let rejected = match all_rejected_values(pair, keyword, &is_harm) {
        Some(rejected) if rejected.is_empty() => return,
        Some(rejected) => rejected,
        None => Vec::new(),
    };
    let builder = pair.builder();
    let editor = Editor {
        builder,
        hints: Hints::of_combinators(pair.new.schema),
        is_root: pair.is_root(),
    };
    let sample = builder.sample(pair.target());
    let neighbours = sample.map(|sample| editor.neighbours(sample, pair.target()));

    let (change, old_label) = match pair.old.schema.keyword(keyword) {
        Some(_) => ("a changed", "the old one"),
        None => ("a new", "it had none"),
    };
    let message = format!("{} has {change} `{keyword}`", pair.name());
    pair.report_keyword(out, &JUNCTOR_CHANGED, keyword, message, old_label)
        .help("make sure that it accepts all that users could write before")
        .error_if_proved(
            rejected.into_iter().chain(neighbours.into_iter().flatten()),
            &is_harm,
        );
}

/// Returns each sort of old value that the combinator rejects, if they can be listed.
fn all_rejected_values(
    pair: &SchemaPair<'_, '_>,
    keyword: &str,
    is_harm: HarmTest<'_>,
) -> Option<Vec<Node>> {
    let Some(mut values) = pair.all_relevant_values() else {
        return presence::rejected_objects(pair, keyword);
    };
    values.retain(|value| {
        pair.builder()
            .violations(pair.new.schema, value)
            .iter()
            .any(is_harm)
    });
    Some(values)
}

pub fn branches_of<'s, 'a>(schema: &'s Schema<'a>, keyword: &str) -> Vec<&'s Schema<'a>> {
    let mut branches = Vec::new();
    for (role, branch) in schema.branches() {
        if matches!(role, Role::Branch(combinator, _) if combinator == keyword) {
            branches.push(branch);
        }
    }
    branches
}

/// Whether the text of the combinator shows that it rejects no old value.
fn is_no_tighter(pair: &SchemaPair<'_, '_>, keyword: &str) -> bool {
    let old = pair.old.schema;
    let new = pair.new.schema;
    if branches_of(new, keyword).is_empty() {
        return true;
    }
    let before = possible_branches(pair, old, keyword);
    let now = possible_branches(pair, new, keyword);
    let old_parts: Vec<_> = with_all_of(old)
        .iter()
        .map(|part| constraints_of(part.node))
        .collect();
    match keyword {
        "allOf" => now.iter().all(|branch| {
            before.contains(branch)
                || is_said_by(&old_parts, branch)
                || covers_old_types(pair, branch.items_of("anyOf"))
        }),
        "anyOf" => {
            let old_one_of = possible_branches(pair, old, "oneOf");
            let keeps_alternatives = [before, old_one_of]
                .iter()
                .any(|earlier| !earlier.is_empty() && earlier.is_subset(&now));
            keeps_alternatives
                || now.iter().any(|branch| is_said_by(&old_parts, branch))
                || covers_old_types(pair, &now)
        }
        "oneOf" => !before.is_empty() && before == now,
        _ => now.is_empty() || before == now,
    }
}

/// Returns the constraints of each branch, but for the alternatives that no old value can meet.
fn possible_branches(
    pair: &SchemaPair<'_, '_>,
    schema: &Schema<'_>,
    keyword: &str,
) -> HashSet<Node> {
    let mut possible = HashSet::new();
    for branch in branches_of(schema, keyword) {
        let is_out_of_reach = branch
            .required
            .iter()
            .any(|name| is_never_present(pair, name.text()));
        if keyword == "allOf" || !is_out_of_reach {
            possible.insert(constraints_of(branch.node));
        }
    }
    possible
}

/// No old object has a field that was pruned, unless that has a default now.
fn is_never_present(pair: &SchemaPair<'_, '_>, name: &str) -> bool {
    pair.old.schema.ty == Type::Object
        && pair.old_field(name).is_none()
        && !pair.old_accepts_other_keys()
        && !has_default(pair.new.schema, name)
}

/// Whether each keyword of the branch is in one of the parts, with the same value.
fn is_said_by(parts: &[Node], branch: &Node) -> bool {
    branch.entries().iter().all(|entry| {
        parts
            .iter()
            .any(|part| part.get(&entry.key) == Some(&entry.value))
    })
}

/// Whether alternatives that only name types, as those of an int-or-string do, leave no old value
/// out.
fn covers_old_types<'n>(
    pair: &SchemaPair<'_, '_>,
    alternatives: impl IntoIterator<Item = &'n Node>,
) -> bool {
    let mut offered = Vec::new();
    for branch in alternatives {
        if branch.entries().len() == 1 && branch.get("type").is_some() {
            offered.extend(value_types(&Schema::read(branch)).into_owned());
        }
    }
    pair.kept_types().iter().all(|ty| offered.contains(ty))
}
