//! Gathers the figures that `--explain-cost` shows.

use crate::engine::place_of;
use crate::finding::{ExpressionCost, SchemaCost};
use crate::project::Object;
use crate::rules::cel::{Limits, RULE_BUDGET, SCHEMA_BUDGET, charges};
use crdvet_base::kube::KubeVersion;
use crdvet_kube::admit::cel::Sites;
use crdvet_kube::crd::{Api, Crd};
use crdvet_kube::schema::Schema;
use crdvet_yaml::File;

/// Returns one entry for each version of the CRD that has an expression which compiles.
pub fn measure_costs(object: Object<'_>, kube: KubeVersion) -> Vec<SchemaCost> {
    let mut costs = Vec::new();
    let Some(crd) = Crd::read(object.node) else {
        return costs;
    };
    // No server that has v1beta1 has CEL rules.
    if crd.api != Api::V1 {
        return costs;
    }
    for version in &crd.versions {
        let Some(schema) = &version.own.schema else {
            continue;
        };
        let expressions = expression_costs(schema, object.file, kube);
        if !expressions.is_empty() {
            costs.push(SchemaCost {
                file: object.file.name.clone(),
                crd: crd.name.into(),
                version: version.name.into(),
                kube,
                budget: SCHEMA_BUDGET,
                expressions,
            });
        }
    }
    costs
}

fn expression_costs(schema: &Schema<'_>, file: &File, kube: KubeVersion) -> Vec<ExpressionCost> {
    let sites = Sites::find(schema, true, kube);
    let mut expressions = Vec::new();
    for charge in charges(&sites) {
        let cost = charge.cost(&Limits::new());
        let place = place_of(charge.expression, file);
        let excerpt = place.as_ref().and_then(|place| place.excerpt.as_ref());
        expressions.push(ExpressionCost {
            field: charge.site.path.clone(),
            key: charge.key,
            source: charge.expression.text().into(),
            line: excerpt.map(|excerpt| excerpt.line),
            pointer: place.and_then(|place| place.pointer),
            cost: cost.estimate.cost,
            runs: cost.runs,
            budget: RULE_BUDGET,
        });
    }
    expressions
}
