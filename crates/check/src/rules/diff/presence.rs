//! Decides a combinator that only asks which fields are present, as most `oneOf`s do, by trying
//! every choice of them.

use std::collections::BTreeSet;

use super::combinators::{COMBINATORS, branches_of};
use super::constraints::constraints_of;
use super::pair::SchemaPair;
use crdvet_kube::samples::shape::has_default;
use crdvet_kube::samples::with_field;
use crdvet_kube::schema::{Schema, Type};
use crdvet_yaml::Node;

/// Each further field doubles the number of choices.
const MAX_FIELDS: usize = 10;

/// Returns an object for each choice of fields that the old schema accepts and the new combinator
/// rejects. The result is `None` if the combinator asks for more than presence, or for too many
/// fields.
pub fn rejected_objects(pair: &SchemaPair<'_, '_>, keyword: &str) -> Option<Vec<Node>> {
    let old = pair.old.schema;
    let new = pair.new.schema;
    if *pair.old_types() != [Type::Object] || !asks_only_for_presence(new, keyword) {
        return None;
    }
    let names = optional_fields_asked_for(pair, keyword);
    if names.len() > MAX_FIELDS {
        return None;
    }
    let mut old_keywords = COMBINATORS.to_vec();
    old_keywords.retain(|old_keyword| asks_only_for_presence(old, old_keyword));

    let mut rejected = Vec::new();
    for chosen in subsets(&names) {
        let is_written = |name: &str| chosen.contains(&name) || old.requires(name);
        let was_accepted = old_keywords.iter().all(|old_keyword| {
            holds(old, old_keyword, &|name| {
                is_written(name) || has_default(old, name)
            })
        });
        if was_accepted
            && !holds(new, keyword, &|name| {
                is_written(name) || has_default(new, name)
            })
        {
            rejected.push(object_with_fields(pair, &chosen)?);
        }
    }
    Some(rejected)
}

/// Returns the optional fields of old objects that the new combinator or any old one requires
/// somewhere.
fn optional_fields_asked_for<'a>(pair: &SchemaPair<'_, 'a>, keyword: &str) -> Vec<&'a str> {
    let old = pair.old.schema;
    let mut branches = branches_of(pair.new.schema, keyword);
    branches.extend(old.branches().map(|(_, branch)| branch));
    let mut names = BTreeSet::new();
    for branch in branches {
        branch.walk(&mut |site| names.extend(site.schema.required.iter().map(Node::text)));
    }
    names
        .into_iter()
        .filter(|name| pair.old_field(name).is_some() && !old.requires(name))
        .collect()
}

/// The smallest subsets come first, since they make the clearest examples.
fn subsets<'n>(names: &[&'n str]) -> Vec<Vec<&'n str>> {
    let mut subsets = vec![Vec::new()];
    for &name in names {
        for mut subset in subsets.clone() {
            subset.push(name);
            subsets.push(subset);
        }
    }
    subsets.sort_by_key(Vec::len);
    subsets
}

fn object_with_fields(pair: &SchemaPair<'_, '_>, names: &[&str]) -> Option<Node> {
    let builder = pair.builder();
    let mut object = builder.object(pair.target(), 0)?;
    for name in names {
        object = with_field(&object, name, builder.sample_field(pair.target(), name)?);
    }
    Some(object)
}

fn asks_only_for_presence(schema: &Schema<'_>, keyword: &str) -> bool {
    branches_of(schema, keyword)
        .into_iter()
        .all(is_presence_test)
}

fn is_presence_test(branch: &Schema<'_>) -> bool {
    let has_only_known_keywords = branch.node.entries().iter().all(|entry| {
        matches!(&*entry.key, "required" | "properties" | "description")
            || COMBINATORS.contains(&&*entry.key)
    });
    has_only_known_keywords
        && branch
            .properties
            .iter()
            .all(|(_, field)| constraints_of(field.node).entries().is_empty())
        && branch.branches().all(|(_, inner)| is_presence_test(inner))
}

/// Whether an object with those fields meets the schema's combinator of that name.
fn holds(schema: &Schema<'_>, keyword: &str, is_present: &dyn Fn(&str) -> bool) -> bool {
    let branches = branches_of(schema, keyword);
    if branches.is_empty() {
        return true;
    }
    let mut met = 0;
    for branch in &branches {
        let has_required = branch.required.iter().all(|name| is_present(name.text()));
        if has_required
            && COMBINATORS
                .iter()
                .all(|inner| holds(branch, inner, is_present))
        {
            met += 1;
        }
    }
    match keyword {
        "allOf" => met == branches.len(),
        "anyOf" => met > 0,
        "oneOf" => met == 1,
        _ => met == 0,
    }
}
