//! What the server charges for each expression of a schema, as it is or under other bounds.

use std::collections::HashMap;

use crdvet_cel::{Declaration, Estimate, Program};
use crdvet_kube::admit::cel::{Bound, RuleSite, Sites};
use crdvet_kube::schema::Schema;
use crdvet_yaml::{Node, NodeId};

/// What one expression may cost, over all the values that it runs on.
pub const RULE_BUDGET: u64 = 10_000_000;
/// What all the expressions of one schema may cost together.
pub const SCHEMA_BUDGET: u64 = 100_000_000;

/// Values of `maxItems`, `maxProperties` and `maxLength` to try, by the schema that would get them.
pub type Limits = HashMap<NodeId, u64>;

/// A `rule` or a `messageExpression` that compiles.
pub struct Charge<'c, 's, 'a> {
    sites: &'c Sites<'s, 'a>,
    pub site: &'c RuleSite<'s, 'a>,
    pub key: &'static str,
    pub string: &'a Node,
    program: &'c Program,
    root: &'c Declaration,
}

#[derive(Clone, Copy)]
pub struct Cost {
    /// Of one run.
    pub estimate: Estimate,
    pub runs: u64,
}

impl Cost {
    pub fn total(self) -> u64 {
        self.estimate.cost.saturating_mul(self.runs)
    }
}

pub fn charges<'c, 's, 'a>(sites: &'c Sites<'s, 'a>) -> Vec<Charge<'c, 's, 'a>> {
    let mut charges = Vec::new();
    for site in &sites.list {
        let Ok(root) = &site.declaration else {
            continue;
        };
        for rule in &site.rules {
            for (key, compiled) in [
                ("rule", rule.program()),
                ("messageExpression", rule.message_program()),
            ] {
                if let (Some(string), Some(Ok(program))) = (rule.field(key), compiled) {
                    charges.push(Charge {
                        sites,
                        site,
                        key,
                        string,
                        program,
                        root,
                    });
                }
            }
        }
    }
    charges
}

impl<'s, 'a> Charge<'_, 's, 'a> {
    /// The lists and maps that multiply its runs. The server counts a `messageExpression` once.
    fn containers(&self) -> &[&'s Schema<'a>] {
        if self.key == "rule" {
            &self.site.containers
        } else {
            &[]
        }
    }

    pub fn cost(&self, limits: &Limits) -> Cost {
        let (declarations, kube) = (&self.sites.declarations, self.sites.kube);
        let tried = |schema: &Schema<'_>| limits.get(&schema.node.id()).copied();
        let estimate = self.program.estimate(self.root, &mut |declaration| {
            let schema = declarations
                .schema(declaration)
                .filter(|_| !limits.is_empty());
            let size = schema
                .and_then(|schema| Some(Bound::of(schema, kube)?.size(schema, tried(schema)?)));
            size.unwrap_or(declaration.max_size)
        });
        let runs = self.containers().iter().try_fold(1_u64, |runs, container| {
            Some(runs.saturating_mul(
                tried(container).or_else(|| Bound::of(container, kube)?.written(container))?,
            ))
        });
        Cost {
            estimate,
            runs: runs.unwrap_or_else(|| declarations.most_in_a_request(self.root)),
        }
    }

    /// The schemas whose size goes into the cost, some more than once. None stands for a resource's name or kind.
    pub fn inputs(&self) -> Vec<Option<&'s Schema<'a>>> {
        let declarations = &self.sites.declarations;
        let mut inputs: Vec<_> = self.containers().iter().copied().map(Some).collect();
        self.program.estimate(self.root, &mut |declaration| {
            inputs.extend((declaration.max_size > 0).then(|| declarations.schema(declaration)));
            declaration.max_size
        });
        inputs
    }
}
