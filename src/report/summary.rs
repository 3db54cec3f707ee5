//! The last lines of the text report: what was not checked, and what was.

use super::{builds, count_all, describe_faults, printable, skips};
use crdvet_base::wording::{count, series};
use crdvet_check::finding::Outcome;
use crdvet_check::suite::{Status, Tests};

/// Returns what follows the word "passed" or "failed" on the last line.
pub fn after_verdict(outcome: &Outcome) -> String {
    let counts = &outcome.counts;
    let mut text = String::new();
    let faults = describe_faults(counts.errors, counts.warnings);
    if !faults.is_empty() {
        text += &format!(" with {faults}");
    }
    text += &format!(": {}", describe_checked(outcome));

    let mut skipped = Vec::new();
    for (why, number) in skips::totals(&outcome.skipped) {
        skipped.push(skips::describe(why, number));
    }
    if !skipped.is_empty() {
        text += &format!("; skipped {}", series(skipped, "and"));
    }
    let hidden = count_all(&[
        (counts.ignored, "ignored finding"),
        (counts.baselined, "baselined finding"),
    ]);
    if !hidden.is_empty() {
        text += &format!("; hid {hidden}");
    }
    text
}

fn describe_checked(outcome: &Outcome) -> String {
    let counts = &outcome.counts;
    let files = count(counts.files, "file");
    if let Some(tests) = &outcome.tests
        && outcome.is_test_run
    {
        return format!(
            "ran {} in {files}{}",
            count(tests.ran(), "test"),
            test_details(tests)
        );
    }
    let subjects = count_all(&[
        (counts.catalogs, "catalog"),
        (counts.bundles, "bundle"),
        (counts.crds, "CRD"),
        (counts.resources, "resource"),
        (counts.patches, "patch"),
    ]);
    let mut text = if subjects.is_empty() {
        format!("checked {files}")
    } else {
        format!("checked {subjects} in {files}")
    };
    if counts.go_files > 0 {
        text += &format!(", and the types in {}", count(counts.go_files, "Go file"));
    }
    let built = builds::describe_built(&outcome.builds);
    if !built.is_empty() {
        text = format!("built {built}; {text}");
    }
    if let Some(tests) = &outcome.tests {
        text += &format!(
            "; ran {}{}",
            count(tests.ran(), "test"),
            test_details(tests)
        );
    }
    text
}

/// Returns a clause for each sort of test that did not simply pass, each after a semicolon.
fn test_details(tests: &Tests) -> String {
    let mut text = String::new();
    let failed = tests.count(&[Status::Failed]);
    if failed > 0 {
        text += &format!("; {failed} failed");
    }
    let rejection_only = tests.count(&[Status::RejectionOnly]);
    if rejection_only > 0 {
        text += &format!("; for {rejection_only}, only the rejection could be confirmed");
    }
    let not_run = tests.count(&[Status::NotRun]);
    if not_run > 0 {
        text += &format!("; {} could not run", count(not_run, "other test"));
    }
    if tests.filtered_out > 0 {
        text += &format!("; filtered out {}", tests.filtered_out);
    }
    text
}

/// Counts the findings that have a safe fix, or those whose fix needs a look.
pub fn count_fixes(outcome: &Outcome, are_safe: bool) -> usize {
    let fixes = outcome
        .diagnostics
        .iter()
        .filter_map(|diagnostic| diagnostic.fix.as_ref());
    fixes.filter(|fix| fix.is_safe == are_safe).count()
}

pub fn describe_fixable(outcome: &Outcome) -> Option<String> {
    if !outcome.offers_fixes {
        return None;
    }
    let (safe, others) = (count_fixes(outcome, true), count_fixes(outcome, false));
    match (safe, others) {
        (0, 0) => None,
        (_, 0) => Some(format!("fixable: {} with `--fix`", count(safe, "finding"))),
        (0, _) => Some(format!(
            "fixable: {} with `--fix --unsafe-fixes`",
            count(others, "finding")
        )),
        _ => Some(format!(
            "fixable: {} with `--fix`, and {others} more with `--unsafe-fixes`",
            count(safe, "finding")
        )),
    }
}

/// Returns what was not checked, each with the flag that would check it.
pub fn gaps(outcome: &Outcome) -> Vec<String> {
    let counts = &outcome.counts;
    let mut gaps = Vec::new();
    let kinds = skips::kinds_without_crd(&outcome.skipped);
    if !kinds.is_empty() {
        gaps.push(format!(
            "{}, for lack of a CRD (`--crds PATH`)",
            printable(&series(&kinds, "and"))
        ));
    }
    if counts.unchecked_builtins > 0 {
        gaps.push(format!(
            "{} (`--builtin`)",
            count(counts.unchecked_builtins, "built-in object")
        ));
    }
    let not_run = &outcome.rules_not_run;
    if !not_run.for_lack_of_old.is_empty() {
        let rules = count(not_run.for_lack_of_old.len(), "transition rule");
        gaps.push(format!("{rules}, for lack of an old object (`--old PATH`)"));
    }
    if !not_run.for_unknown_value.is_empty() {
        let rules = count(not_run.for_unknown_value.len(), "CEL rule");
        gaps.push(format!(
            "{rules} on values that are filled in or decrypted later"
        ));
    }
    if !not_run.of_policies.is_empty() {
        let expressions = count(not_run.of_policies.len(), "policy expression");
        gaps.push(format!(
            "{expressions} on what only a cluster knows, such as the user or the namespace"
        ));
    }
    if !outcome.kinds_checked_for_structure.is_empty() {
        let kinds = series(&outcome.kinds_checked_for_structure, "and");
        gaps.push(format!("the values in {kinds}, checked for structure only"));
    }
    if counts.unchecked_upgrades > 0 {
        let upgrades = count(counts.unchecked_upgrades, "upgrade");
        gaps.push(format!(
            "the CRDs in {upgrades}, for lack of bundles (`--bundles DIR`)"
        ));
    }
    gaps.extend(outcome.gaps.iter().cloned());
    gaps
}
