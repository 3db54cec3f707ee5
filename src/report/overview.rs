//! The end of a long text report: how often each rule was broken, and what to run next.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crdvet_base::wording::count;
use crdvet_check::finding::{Diagnostic, Outcome, Severity};

struct RuleCount {
    rule: &'static str,
    severity: Severity,
    findings: usize,
}

/// Errors come first, and then the rules with the most findings.
fn count_by_rule(diagnostics: &[Diagnostic]) -> Vec<RuleCount> {
    let mut counts: BTreeMap<(&str, Severity), usize> = BTreeMap::new();
    for diagnostic in diagnostics {
        *counts
            .entry((diagnostic.rule, diagnostic.severity))
            .or_default() += 1;
    }
    let mut rows = Vec::new();
    for ((rule, severity), findings) in counts {
        rows.push(RuleCount {
            rule,
            severity,
            findings,
        });
    }
    rows.sort_by_key(|row| Reverse((row.severity, row.findings)));
    rows
}

/// Returns a table with a line for each rule.
pub fn counts_by_rule(diagnostics: &[Diagnostic]) -> String {
    let rows = count_by_rule(diagnostics);
    let most = rows
        .iter()
        .map(|row| row.findings)
        .max()
        .unwrap_or_default();
    let width = most.to_string().len();
    let mut table = "findings by rule:\n".to_owned();
    for RuleCount {
        rule,
        severity,
        findings,
    } in rows
    {
        table += &format!("  {findings:>width$}  {}[{rule}]\n", severity.name());
    }
    table
}

/// `left_out` is the number of warnings that the report only counts.
pub fn next_steps(outcome: &Outcome, left_out: usize) -> Vec<String> {
    let mut steps = Vec::new();
    if left_out > 0 {
        let more = count(left_out, "more warning");
        steps.push(format!("to see {more}, add `--output short`"));
    }
    if let Some(first) = count_by_rule(&outcome.diagnostics).first() {
        steps.push(format!(
            "to learn about a rule, run `crdvet explain {}`",
            first.rule
        ));
    }
    // A test that fails is there to be fixed, and not to be hidden.
    if outcome.offers_baseline && outcome.exit_status() == 1 && !outcome.is_test_run {
        steps.push(
            "to fail only on new findings, add `--write-baseline FILE` once, and `--baseline FILE` from then on"
                .to_owned(),
        );
    }
    steps
}
