//! Runs a rule on small values, to find one that it fails on only for a missing field.

use super::reads::{Path, Reads, Step};
use super::variations::{combinations, varied_fields};
use crdvet_cel::{EvalError, Term, Value as Cel};
use crdvet_kube::admit::apply_defaults;
use crdvet_kube::admit::cel::{Rule, convert};
use crdvet_kube::samples::{
    SampleBuilder, SampleTarget, list_node, resource_node, type_of, with_field,
};
use crdvet_kube::schema::{Role, Schema, Site, Type};
use crdvet_yaml::{Map, Node, Value};

/// The values are tiny, so this is far above what a rule costs on them.
const COST: u64 = 10_000;
const TRIED_CONSTANTS: usize = 4;

pub struct Trial<'t, 'a> {
    pub site: &'t Site<'t, 'a>,
    /// All rules of the site, and the position among them of the one that is tried.
    pub rules: &'t [Rule<'a>],
    pub position: usize,
    pub builder: &'t SampleBuilder,
}

/// An optional field that the rule reads and nowhere tests.
#[derive(Clone, Copy)]
pub struct UnguardedRead<'r> {
    pub path: &'r Path,
    pub term: &'r Term,
}

/// A value that the schema accepts, and that the rule fails on since it lacks the field of `read`.
#[derive(Clone)]
pub struct FailingValue<'r> {
    pub value: Node,
    pub read: UnguardedRead<'r>,
}

pub fn schema_at<'s, 'a>(schema: &'s Schema<'a>, path: &[Step]) -> Option<&'s Schema<'a>> {
    path.iter().try_fold(schema, child)
}

fn child<'s, 'a>(schema: &'s Schema<'a>, step: &Step) -> Option<&'s Schema<'a>> {
    match step {
        Step::Field(name) => schema.child(name),
        Step::Item => schema.items.as_deref(),
    }
}

fn get<'n>(value: &'n Node, path: &[Step]) -> Option<&'n Node> {
    path.iter().try_fold(value, |value, step| match step {
        Step::Field(name) => value.get(name),
        Step::Item => value.items().first(),
    })
}

/// What Go gives a field that is not set, and so what the rule's author may expect.
fn zero(schema: &Schema<'_>) -> Option<Node> {
    Some(match schema.ty {
        Type::String => "".into(),
        Type::Boolean => Value::Bool(false).into(),
        Type::Array => list_node(Vec::new()),
        Type::Object => Value::Map(Map::default()).into(),
        _ => 0.into(),
    })
}

/// Returns the value with `leaf` at the path, or else with whatever is there. `build` gives what is
/// missing on the way.
fn with_path(
    value: Option<&Node>,
    schema: &Schema<'_>,
    path: &[Step],
    leaf: Option<&Node>,
    build: &dyn Fn(&Schema<'_>) -> Option<Node>,
) -> Option<Node> {
    let Some((step, rest)) = path.split_first() else {
        return leaf.or(value).cloned().or_else(|| build(schema));
    };
    let value = value.cloned().or_else(|| build(schema))?;
    let old_child = get(&value, std::slice::from_ref(step));
    let new_child = with_path(old_child, child(schema, step)?, rest, leaf, build)?;
    match step {
        Step::Field(name) => Some(with_field(&value, name, new_child)),
        Step::Item => {
            let mut items = vec![new_child];
            items.extend(value.items().iter().skip(1).cloned());
            Some(list_node(items))
        }
    }
}

impl Trial<'_, '_> {
    fn sample(&self, schema: &Schema<'_>) -> Option<Node> {
        self.builder.reset_budget();
        self.builder.sample(SampleTarget::of(schema))
    }

    /// Runs the rule as on an update that changes nothing. Returns `None` if the rule does not
    /// compile.
    fn run(&self, rule: &Rule<'_>, value: &Node) -> Option<Result<bool, EvalError>> {
        let mut value = value.clone();
        apply_defaults(&mut value, self.site.schema);
        let value = convert(&value, self.site.schema, self.site.is_resource());
        let old = if rule.has_optional_old_self() {
            Cel::optional(Some(value.clone()))
        } else {
            value.clone()
        };
        let result = rule
            .program()?
            .as_ref()
            .ok()?
            .evaluate(&[value, old], COST)
            .result;
        Some(result.map(|result| matches!(result, Cel::Bool(true))))
    }

    fn add(&self, value: &Node, path: &[Step], leaf: Option<&Node>) -> Option<Node> {
        with_path(Some(value), self.site.schema, path, leaf, &|schema| {
            self.sample(schema)
        })
    }

    /// The plainest value, and one that has every field which the rule tests with `has`.
    fn base_values(&self, reads: &Reads<'_>) -> Option<Vec<Node>> {
        let plain = self.sample(self.site.schema)?;
        let mut tested = reads.tested.iter().take(super::TRIED_FIELDS);
        let guarded = tested.try_fold(plain.clone(), |value, path| self.add(&value, path, None));
        match guarded {
            Some(guarded) if guarded != plain => Some(vec![plain, guarded]),
            _ => Some(vec![plain]),
        }
    }

    /// The bases, and each with a field that is equal or unequal to a constant which the rule
    /// compares it with.
    fn starting_values(&self, bases: &[Node], reads: &Reads<'_>) -> Vec<Node> {
        let mut starts = bases.to_vec();
        for (path, constant) in reads.compared.iter().take(TRIED_CONSTANTS) {
            let Some(field) = schema_at(self.site.schema, path) else {
                continue;
            };
            let mut scalars = self
                .builder
                .scalars(SampleTarget::of(field), type_of(constant), 2);
            let other = scalars.find(|scalar| scalar != constant);
            for leaf in [Some(constant), other.as_ref()].into_iter().flatten() {
                starts.extend(
                    bases
                        .iter()
                        .filter_map(|base| self.add(base, path, Some(leaf))),
                );
            }
        }
        starts
    }

    /// A value that the rule fails on for a missing field, and would accept if that field were
    /// empty.
    pub fn find<'r>(
        &self,
        reads: &Reads<'_>,
        unguarded: &[UnguardedRead<'r>],
    ) -> Option<FailingValue<'r>> {
        let bases = self.base_values(reads)?;
        let starts = self.starting_values(&bases, reads);
        let mut failing = Vec::new();
        for &read in unguarded {
            for start in &starts {
                if let Some(value) = self.failing_without(start, read.path) {
                    failing.push(FailingValue { value, read });
                }
            }
        }
        if let Some(found) = self.clearest(&failing, reads, unguarded) {
            return Some(found.clone());
        }
        // If one of those values fails and an empty field would not help, the rule means to require
        // the field. What is left are the reads that the rest of the rule has hidden so far.
        for &read in unguarded {
            if failing.iter().all(|other| other.read.path != read.path)
                && let Some(value) = self.reveal_hidden_read(&bases, read.path, reads)
            {
                return Some(FailingValue { value, read });
            }
        }
        None
    }

    /// One missing field is the clearer cause, but `self.min <= self.max` holds only if both are
    /// filled in.
    fn clearest<'f, 'r>(
        &self,
        failing: &'f [FailingValue<'r>],
        reads: &Reads<'_>,
        unguarded: &[UnguardedRead<'r>],
    ) -> Option<&'f FailingValue<'r>> {
        for candidate in failing {
            if self.holds_if_empty(&candidate.value, reads, &[candidate.read.path]) {
                return Some(candidate);
            }
        }
        let all: Vec<&Path> = unguarded.iter().map(|read| read.path).collect();
        for candidate in failing {
            let mut others = all.clone();
            others.retain(|path| !path.starts_with(candidate.read.path));
            if self.holds_if_empty(&candidate.value, reads, &all)
                && !self.holds_if_empty(&candidate.value, reads, &others)
            {
                return Some(candidate);
            }
        }
        None
    }

    /// Varies the rule's other fields until its verdict depends on the `omitted` one.
    fn reveal_hidden_read(
        &self,
        bases: &[Node],
        omitted: &Path,
        reads: &Reads<'_>,
    ) -> Option<Node> {
        let fields = varied_fields(reads, omitted, self.site.schema, self.builder);
        for assignments in combinations(&fields) {
            for base in bases {
                let varied = assignments
                    .iter()
                    .try_fold(base.clone(), |value, assignment| {
                        self.add(&value, assignment.path, Some(assignment.value))
                    });
                if let Some(varied) = varied
                    && let Some(value) = self.failing_without(&varied, omitted)
                    && self.holds_if_empty(&value, reads, &[omitted])
                {
                    return Some(value);
                }
            }
        }
        None
    }

    /// `start` with the object that would hold the field, if it lacks the field and only the rule
    /// rejects it.
    fn failing_without(&self, start: &Node, path: &Path) -> Option<Node> {
        let (_, holder) = path.split_last()?;
        let value = self.add(start, holder, None)?;
        if get(&value, path).is_some() {
            return None;
        }
        let result = self.run(self.rules.get(self.position)?, &value)?;
        if !matches!(result, Err(EvalError::Missing(_))) {
            return None;
        }
        if !self.builder.accepts(self.site.schema, &value)
            || self.is_required_by_another(&value, path)
        {
            return None;
        }
        Some(value)
    }

    /// Whether the rule holds once all that it reads at or below these fields has an empty value,
    /// if it had none.
    fn holds_if_empty(&self, value: &Node, reads: &Reads<'_>, fields: &[&Path]) -> bool {
        let mut filled = value.clone();
        for (path, _) in &reads.required {
            if !fields.iter().any(|field| path.starts_with(field)) {
                continue;
            }
            let Some(with_empty) = with_path(Some(&filled), self.site.schema, path, None, &zero)
            else {
                return false;
            };
            filled = with_empty;
        }
        self.rules
            .get(self.position)
            .is_some_and(|rule| self.run(rule, &filled) == Some(Ok(true)))
    }

    /// Whether a rule beside this one that names the field rejects the value in plain terms.
    fn is_required_by_another(&self, value: &Node, path: &Path) -> bool {
        let Some(Step::Field(name)) = path.last() else {
            return false;
        };
        self.rules.iter().any(|rule| {
            rule.text("rule").contains(&**name) && self.run(rule, value) == Some(Ok(false))
        })
    }

    /// A whole resource that has the value at the site.
    pub fn resource(&self, value: Node, api_version: &str, kind: &str) -> Option<Node> {
        let mut path = Vec::new();
        for site in self.site.ancestry() {
            match site.role {
                Role::Property(name) => path.push(Step::Field(name.into())),
                Role::Values => path.push(Step::Field("key".into())),
                Role::Items => path.push(Step::Item),
                Role::Root | Role::Branch(..) => {}
            }
        }
        path.reverse();
        let root = self.site.ancestry().last()?.schema;
        let body = with_path(None, root, &path, Some(&value), &|schema| {
            self.sample(schema)
        })?;
        let metadata = Map::from_iter([("name", "example".into())]);
        Some(resource_node(api_version, kind, metadata, &body))
    }
}
