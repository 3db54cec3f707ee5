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
    /// This is `rule` or `messageExpression`.
    pub key: &'static str,
    pub expression: &'a Node,
    program: &'c Program,
    root: &'c Declaration,
}

#[derive(Clone, Copy)]
pub struct Cost {
    /// The cost of one run.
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
                if let (Some(expression), Some(Ok(program))) = (rule.field(key), compiled) {
                    charges.push(Charge {
                        sites,
                        site,
                        key,
                        expression,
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
    /// Returns the lists and maps that multiply its runs. The server counts a `messageExpression`
    /// once.
    fn containers(&self) -> &[&'s Schema<'a>] {
        if self.key == "rule" {
            &self.site.containers
        } else {
            &[]
        }
    }

    pub fn cost(&self, limits: &Limits) -> Cost {
        let estimate = self.program.estimate(self.root, &mut |declaration| {
            self.size_under(limits, declaration)
                .unwrap_or(declaration.max_size)
        });
        // If a container has no bound, the server counts how many values would fill a request.
        let runs = self
            .bounded_runs(limits)
            .unwrap_or_else(|| self.sites.declarations.most_in_a_request(self.root));
        Cost { estimate, runs }
    }

    /// Returns the size of a declaration whose schema has one of the limits.
    fn size_under(&self, limits: &Limits, declaration: &Declaration) -> Option<u64> {
        if limits.is_empty() {
            return None;
        }
        let schema = self.sites.declarations.schema(declaration)?;
        let limit = *limits.get(&schema.node.id())?;
        Some(Bound::of(schema, self.sites.kube)?.size(schema, limit))
    }

    /// Returns the product of the containers' bounds, if each has one.
    fn bounded_runs(&self, limits: &Limits) -> Option<u64> {
        let mut runs = 1_u64;
        for container in self.containers() {
            let bound = match limits.get(&container.node.id()) {
                Some(&limit) => limit,
                None => Bound::of(container, self.sites.kube)?.written(container)?,
            };
            runs = runs.saturating_mul(bound);
        }
        Some(runs)
    }

    pub fn inputs(&self) -> CostInputs<'s, 'a> {
        let declarations = &self.sites.declarations;
        let mut inputs = CostInputs {
            schemas: self.containers().to_vec(),
            has_implied_field: false,
        };
        self.program.estimate(self.root, &mut |declaration| {
            if declaration.max_size > 0 {
                match declarations.schema(declaration) {
                    Some(schema) => inputs.schemas.push(schema),
                    None => inputs.has_implied_field = true,
                }
            }
            declaration.max_size
        });
        inputs
    }
}

/// The values whose size goes into a cost.
pub struct CostInputs<'s, 'a> {
    /// A schema may come more than once.
    pub schemas: Vec<&'s Schema<'a>>,
    /// Whether a resource's name or kind is among them, which the server declares with no schema.
    pub has_implied_field: bool,
}
