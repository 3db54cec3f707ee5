//! `--coverage`: the CEL rules that no test made fail.

use std::collections::{BTreeSet, HashSet};

use super::Run;
use crate::report;
use crate::rules::suite::report_low_coverage;
use crate::suite::{Coverage, UntestedRule};
use crate::workspace::Model;
use crdvet_base::failure::Failure;
use crdvet_kube::admit::cel::Sites;
use crdvet_yaml::{File, NodeId};

impl Run<'_, '_> {
    pub(super) fn measure_coverage(&mut self) -> Result<(), Failure> {
        let (mut rules, mut untested) = (0, Vec::new());
        for copy in self.measured() {
            rules += self.measure(self.crds.model(copy)?, &mut untested);
        }
        untested.sort_by(|(a, ..), (b, ..)| (&a.file, a.line).cmp(&(&b.file, b.line)));
        let first = untested.first().map(|&(_, file, rule)| (file, rule));
        let sources: Vec<_> = untested
            .iter()
            .map(|&(_, file, rule)| self.engine.go_place_of(rule, file))
            .collect();
        let coverage = Coverage {
            rules,
            untested: untested.into_iter().map(|(rule, ..)| rule).collect(),
        };
        if let Some((least, (file, rule))) = self
            .request
            .fail_under
            .filter(|least| coverage.is_below(*least))
            .zip(first)
        {
            let verdict = self.engine.assess_once(&[file], |out| {
                report_low_coverage(&coverage, least, rule, out)
            });
            self.engine.report(verdict, &mut self.outcome);
        }
        self.outcome
            .sections
            .push(report::coverage::section(&coverage, &sources));
        Ok(())
    }

    /// The tested CRDs, and those of the same API groups that have no test. Other groups are likely others' work.
    fn measured(&self) -> BTreeSet<usize> {
        let tested = self
            .tested
            .iter()
            .filter_map(|copy| self.crds.definition(*copy));
        let mut kinds: HashSet<_> = tested.map(|it| (&it.group, &it.kind)).collect();
        let groups: HashSet<_> = kinds.iter().map(|(group, _)| *group).collect();
        let others = self.crds.definitions().filter(|it| {
            groups.contains(&it.group)
                && !it.home.surroundings.is_fixture
                && kinds.insert((&it.group, &it.kind))
        });
        let others = others.filter_map(|it| {
            self.crds
                .of_kind(&it.group, &it.kind, None)
                .first()
                .copied()
        });
        others.chain(self.tested.iter().copied()).collect()
    }

    /// Gives the number of rules. Those of a version that is not served count only if a suite tests them.
    fn measure<'m>(
        &self,
        Model { object, crd }: &'m Model<'_>,
        untested: &mut Vec<(UntestedRule, &'m File, NodeId)>,
    ) -> usize {
        let mut total = 0;
        for version in &crd.versions {
            let Some(schema) = version.own.schema.as_ref() else {
                continue;
            };
            let sites = Sites::find(schema, true, self.engine.targets().newest());
            let rules = sites.list.iter().flat_map(|site| {
                site.rules
                    .iter()
                    .filter_map(move |it| Some((site, it.field("rule")?)))
            });
            let (covered, uncovered): (Vec<_>, Vec<_>) =
                rules.partition(|(_, rule)| self.failed_rules.contains(&rule.id()));
            if !version.served && covered.is_empty() {
                continue;
            }
            total += covered.len() + uncovered.len();
            untested.extend(uncovered.into_iter().map(|(site, rule)| {
                let found = UntestedRule {
                    file: object.file.name.clone(),
                    line: rule
                        .span
                        .map_or(1, |span| object.file.text.line_of(span.start)),
                    crd: crd.name.into(),
                    version: version.name.into(),
                    field: site.path.clone(),
                    rule: rule.text().into(),
                };
                (found, object.file, rule.id())
            }));
        }
        total
    }
}
