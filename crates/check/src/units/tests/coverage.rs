//! `--coverage`: finds the CEL rules, and the validations of policies, that no test made fail.

use std::collections::HashSet;
use std::sync::Arc;

use super::{TestLog, TestRun};
use crate::engine::Engine;
use crate::finding::Outcome;
use crate::project::{CrdCopy, CrdModel, PolicySet, Project, best_copies};
use crate::rules::suite::report_low_coverage;
use crate::suite::{Coverage, RuleOwner, UntestedRule};
use crdvet_base::failure::Failure;
use crdvet_kube::admit::cel::Sites;
use crdvet_yaml::{File, NodeId};

/// An untested rule, with what it takes to place a finding at it.
struct Untested<'m> {
    rule: UntestedRule,
    file: &'m File,
    node: NodeId,
}

/// `fail_under` is the percentage below which the coverage is an error.
pub fn measure(
    project: &Project,
    run: &TestRun,
    fail_under: Option<f64>,
) -> Result<Outcome, Failure> {
    let engine = &project.engine;
    let mut outcome = Outcome::default();
    let log = run.log();
    if log.tested_crds.is_empty() && project.policies().is_none() {
        return Ok(outcome);
    }
    let crds = measured_crds(project, &log);
    let mut rule_count = 0;
    let mut untested = Vec::new();
    for copy in &crds {
        rule_count += find_untested(engine, copy.model()?, &log, &mut untested);
    }
    if let Some(set) = project.policies() {
        rule_count += find_untested_validations(set, &log, &mut untested);
    }
    untested.sort_by(|one, other| {
        (&one.rule.file, one.rule.line).cmp(&(&other.rule.file, other.rule.line))
    });

    let first_untested = untested.first().map(|first| (first.file, first.node));
    let coverage = Coverage {
        rules: rule_count,
        untested: untested.into_iter().map(|untested| untested.rule).collect(),
    };
    if let Some(least) = fail_under
        && coverage.is_below(least)
        && let Some((file, node)) = first_untested
    {
        engine.report(
            engine.assess_once(&[file], |out| {
                report_low_coverage(&coverage, least, node, out)
            }),
            &mut outcome,
        );
    }
    outcome.coverage = Some(Box::new(coverage));
    Ok(outcome)
}

/// Returns the tested CRDs, and those of the same API groups that have no test. Other groups are
/// likely other people's work.
fn measured_crds(project: &Project, log: &TestLog) -> Vec<Arc<CrdCopy>> {
    let groups: HashSet<_> = log.tested_crds.values().map(|copy| &copy.group).collect();
    let mut seen_kinds: HashSet<_> = log
        .tested_crds
        .values()
        .map(|copy| (&copy.group, &copy.kind))
        .collect();
    let mut measured = Vec::new();
    for copy in project.crds().readable() {
        if log.tested_crds.contains_key(&copy.id) {
            measured.push(copy.clone());
        } else if groups.contains(&copy.group)
            && !copy.file.role.is_fixture
            && seen_kinds.insert((&copy.group, &copy.kind))
            && let Some(copies) = project.crds().of_kind(&copy.group, &copy.kind)
        {
            measured.extend(
                best_copies(copies.all(), None)
                    .into_iter()
                    .find(|best| best.api.is_some()),
            );
        }
    }
    measured
}

/// Adds the CRD's untested rules to the list, and returns how many rules it has. Those of a version
/// that is not served count only if a suite tests them.
fn find_untested<'m>(
    engine: &Engine,
    model: &'m CrdModel,
    log: &TestLog,
    untested: &mut Vec<Untested<'m>>,
) -> usize {
    let crd = model.crd();
    let file = model.object().file;
    let mut rule_count = 0;
    for version in &crd.versions {
        let Some(schema) = &version.own.schema else {
            continue;
        };
        let sites = Sites::find(schema, true, engine.targets().newest());
        let mut rules = Vec::new();
        for site in &sites.list {
            rules.extend(
                site.rules
                    .iter()
                    .filter_map(|rule| Some((&site.path, rule.field("rule")?))),
            );
        }
        if !version.served
            && !rules
                .iter()
                .any(|(_, rule)| log.failed_rules.contains(&rule.id()))
        {
            continue;
        }
        rule_count += rules.len();
        for (field, node) in rules {
            if log.failed_rules.contains(&node.id()) {
                continue;
            }
            let rule = UntestedRule {
                file: file.name.clone(),
                line: node.span.map_or(1, |span| file.text.line_of(span.start)),
                owner: RuleOwner::Crd {
                    name: crd.name.into(),
                    version: version.name.into(),
                    field: field.clone(),
                },
                rule: node.text().into(),
                source: engine.go_place_of(node, file),
            };
            untested.push(Untested {
                rule,
                file,
                node: node.id(),
            });
        }
    }
    rule_count
}

/// Adds the policies' untested validations to the list, and returns how many validations they have.
fn find_untested_validations<'m>(
    set: &'m PolicySet,
    log: &TestLog,
    untested: &mut Vec<Untested<'m>>,
) -> usize {
    let mut validation_count = 0;
    for (policy, file) in set.policies_with_files() {
        for validation in policy.spec().items_of("validations") {
            validation_count += 1;
            let Some(node) = validation
                .get("expression")
                .filter(|node| !log.failed_rules.contains(&node.id()))
            else {
                continue;
            };
            let rule = UntestedRule {
                file: file.name.clone(),
                line: node.span.map_or(1, |span| file.text.line_of(span.start)),
                owner: RuleOwner::Policy(policy.name().into()),
                rule: node.text().into(),
                source: None,
            };
            untested.push(Untested {
                rule,
                file,
                node: node.id(),
            });
        }
    }
    validation_count
}
