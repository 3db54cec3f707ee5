//! Warns of a test that passes, though the server prunes a field of its input.

use std::collections::HashSet;

use super::TEST_UNKNOWN_FIELD;
use super::explain::MAX_LISTED;
use super::place::place_of_key;
use crate::finding::Findings;
use crate::suite::{Script, Written};
use crdvet_kube::admit::Violation;
use crdvet_yaml::{Node, Pointer};

/// The unknown fields that a test's writes had. An input with a `status` is written twice, so they
/// may repeat.
#[derive(Default)]
pub struct PrunedFields {
    pub in_initial: Vec<Violation>,
    pub in_updated: Vec<Violation>,
}

pub fn check(script: &Script<'_>, pruned: &PrunedFields, out: &mut Findings) {
    check_input(script, "initial", &script.initial, &pruned.in_initial, out);
    if let Some(updated) = &script.updated {
        check_input(script, "updated", updated, &pruned.in_updated, out);
    }
}

fn check_input(
    script: &Script<'_>,
    key: &str,
    input: &Written<'_>,
    pruned: &[Violation],
    out: &mut Findings,
) {
    let mut reported = HashSet::new();
    for field in pruned {
        if reported.len() == MAX_LISTED {
            return;
        }
        if is_pruning_expected(script, field) || !reported.insert(&field.path) {
            continue;
        }
        let message = format!(
            "`{}` in `{key}` is not in the schema, so the test passes without it",
            field.path
        );
        let finding = out.add(
            &TEST_UNKNOWN_FIELD,
            place_of_key(input, &field.path),
            message,
        );
        finding.note("an unknown field is pruned before any validation runs");
        if field.suggestion.is_some() {
            finding.help(field.advice());
        } else {
            finding.help(
                "remove it or add it to the CRD; to test the pruning, give `expected` without it",
            );
        }
    }
}

/// Whether `expected` shows that the author means the field to be pruned: the last write has the
/// field, and `expected` does not.
fn is_pruning_expected(script: &Script<'_>, field: &Violation) -> bool {
    // A test that ends at its expected error never compares `expected`.
    if script.error.is_some() || script.status_error.is_some() {
        return false;
    }
    let Some(expected) = script.expected.as_ref().map(Written::object) else {
        return false;
    };
    let last_input = script.updated.as_ref().unwrap_or(&script.initial).object();
    if !has(last_input, &field.path) || has(expected, &field.path) {
        return false;
    }
    // If only `expected` has the right spelling, a default stood in for the misspelt field.
    let is_hidden_by_default = field
        .meant()
        .is_some_and(|meant| has(expected, &meant) && !has(last_input, &meant));
    !is_hidden_by_default
}

fn has(object: &Node, path: &Pointer) -> bool {
    let (_, unreached) = object.descend(path);
    unreached.is_empty()
}
