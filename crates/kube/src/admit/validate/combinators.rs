//! Checks `allOf`, `anyOf`, `oneOf` and `not`, as kube-openapi's `schemaPropsValidator` does.

use std::mem;

use super::Validator;
use crate::admit::{Violation, ViolationKind};
use crate::schema::Schema;
use crdvet_base::wording::{count, one_of};
use crdvet_yaml::{Node, Pointer};

/// The help for a value that fits no branch gives the reasons of so many branches.
const SHOWN_FAILURES: usize = 4;

impl Validator<'_> {
    pub(super) fn check_combinators(&mut self, value: &Node, schema: &Schema<'_>) {
        let has_branches = schema.branches().next().is_some();
        if !has_branches || !self.take_step() {
            return;
        }
        for branch in &schema.all_of {
            self.check(value, branch);
        }
        self.check_alternatives(value, schema, "anyOf", &schema.any_of);
        let matches = self.check_alternatives(value, schema, "oneOf", &schema.one_of);
        if matches > 1 {
            let predicate = format!("fits {matches} alternatives of `oneOf`, and may fit only one");
            self.report(ViolationKind::Combinator, schema, "oneOf", predicate);
        }
        if let Some(forbidden) = &schema.not
            && self.first_violation(value, forbidden).is_none()
        {
            let predicate = "fits what the schema forbids with `not`".to_owned();
            self.report(ViolationKind::Combinator, schema, "not", predicate);
        }
    }

    /// Reports a value that fits none of the branches of `anyOf` or `oneOf`. Returns how many
    /// branches it fits.
    fn check_alternatives(
        &mut self,
        value: &Node,
        schema: &Schema<'_>,
        keyword: &str,
        branches: &[Schema<'_>],
    ) -> usize {
        let mut failures = Vec::new();
        for branch in branches {
            if let Some(violation) = self.first_violation(value, branch) {
                failures.push(violation);
            }
        }
        let matches = branches.len() - failures.len();
        if matches > 0 || branches.is_empty() {
            return matches;
        }
        // The server passes on the errors of the best branch, and those decide whether it still
        // runs the CEL rules.
        let kind = if failures.iter().all(Violation::blocks_cel) {
            ViolationKind::Type
        } else {
            ViolationKind::Combinator
        };
        let alternatives = count(branches.len(), "alternative");
        let predicate = format!("fits none of the {alternatives} of `{keyword}`");
        let help = alternatives_help(&failures, &self.path);
        self.report(kind, schema, keyword, predicate).help = Some(help.into());
        0
    }

    /// Tries the value against a branch without reporting anything. Returns the first reason that
    /// it does not fit.
    fn first_violation(&mut self, value: &Node, branch: &Schema<'_>) -> Option<Violation> {
        let outer_violations = mem::take(&mut self.violations);
        let outer_stops = mem::replace(&mut self.stops_at_first_violation, true);
        self.check(value, branch);
        self.stops_at_first_violation = outer_stops;
        let branch_violations = mem::replace(&mut self.violations, outer_violations);
        branch_violations.finish().into_iter().next()
    }
}

/// Returns the advice for the value at `path`, given the first violation of each branch.
fn alternatives_help(failures: &[Violation], path: &Pointer) -> String {
    let mut missing_fields = Vec::new();
    for failure in failures {
        if let ViolationKind::Required(name) = &failure.kind
            && failure.path == *path
        {
            missing_fields.push(name);
        }
    }
    if missing_fields.len() == failures.len() {
        return format!("add {}", one_of(missing_fields));
    }

    let mut reasons = Vec::new();
    for failure in failures.iter().take(SHOWN_FAILURES) {
        if failure.path == *path {
            reasons.push(format!("it {}", failure.predicate));
        } else {
            reasons.push(failure.sentence(""));
        }
    }
    format!("fix one of these: {}", reasons.join("; "))
}
