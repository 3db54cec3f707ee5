//! Gathers the figures that `--explain-cost` shows.

use super::place_of;
use crate::finding::{ExpressionCost, SchemaCost};
use crate::rules::cel::{Limits, RULE_BUDGET, SCHEMA_BUDGET, charges};
use crate::workspace::Object;
use crdvet_base::kube::KubeVersion;
use crdvet_kube::admit::cel::Sites;
use crdvet_kube::crd::{Api, Crd};

/// One entry for each version of the CRD that has an expression that compiles.
pub fn measure_costs(Object { node, file, .. }: Object<'_>, kube: KubeVersion) -> Vec<SchemaCost> {
    let Some(crd) = Crd::read(node).filter(|crd| crd.api == Api::V1) else {
        return Vec::new();
    };
    let versions = crd.versions.iter().filter_map(|version| {
        let sites = Sites::find(version.own.schema.as_ref()?, true, kube);
        let charges = charges(&sites);
        let expressions = charges.iter().map(|charge| {
            let (cost, place) = (charge.cost(&Limits::new()), place_of(charge.string, file));
            ExpressionCost {
                field: charge.site.path.clone(),
                key: charge.key,
                source: charge.string.text().into(),
                line: place
                    .as_ref()
                    .and_then(|place| Some(place.excerpt.as_ref()?.line)),
                pointer: place.and_then(|place| place.pointer),
                cost: cost.estimate.cost,
                runs: cost.runs,
                budget: RULE_BUDGET,
            }
        });
        (!charges.is_empty()).then(|| SchemaCost {
            file: file.name.clone(),
            crd: crd.name.into(),
            version: version.name.into(),
            kube,
            budget: SCHEMA_BUDGET,
            expressions: expressions.collect(),
        })
    });
    versions.collect()
}
