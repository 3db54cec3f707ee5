//! The places in a schema that have rules, each with the type of its `self`.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::declare::Declarations;
use crate::schema::{Role, Schema, Site};
use crdvet_base::kube::{Feature, KubeVersion};
use crdvet_base::limits::CEL_TERMS;
use crdvet_base::wording::grouped;
use crdvet_cel::{CompileError, Declaration, Dialect, Mistake, Program, Span, Type, escape};
use crdvet_yaml::{Node, NodeId};

pub type Compiled = Result<Program, Vec<CompileError>>;

pub struct Sites<'s, 'a> {
    pub kube: KubeVersion,
    pub declarations: Declarations<'s, 'a>,
    /// Parents first.
    pub list: Vec<RuleSite<'s, 'a>>,
    positions: HashMap<NodeId, usize>,
    terms: Arc<AtomicUsize>,
}

pub struct RuleSite<'s, 'a> {
    pub schema: &'s Schema<'a>,
    /// As in `spec.ports[*]`. Empty at the root.
    pub path: String,
    /// Or else the schema, here or above, to which the server can give no type.
    pub declaration: Result<Arc<Declaration>, &'s Schema<'a>>,
    /// The lists and maps that this lies in, outermost first.
    pub containers: Vec<&'s Schema<'a>>,
    pub rules: Vec<Rule<'a>>,
}

/// An entry of `x-kubernetes-validations`. It is compiled when first asked for.
pub struct Rule<'a> {
    pub node: &'a Node,
    kube: KubeVersion,
    self_type: Type,
    program: OnceCell<Compiled>,
    message_program: OnceCell<Compiled>,
    /// Of all that has been compiled in the schema.
    terms: Arc<AtomicUsize>,
}

impl<'a> Rule<'a> {
    /// A field of the entry, unless the target version drops it.
    pub fn field(&self, key: &str) -> Option<&'a Node> {
        let needs = match key {
            "messageExpression" => Feature::MessageExpression,
            "reason" | "fieldPath" => Feature::RuleReasonAndFieldPath,
            "optionalOldSelf" => Feature::OptionalOldSelf,
            _ => Feature::ValidationRules,
        };
        self.node.field(key).filter(|_| self.kube.has(needs))
    }

    pub fn text(&self, key: &str) -> &'a str {
        self.field(key).map_or("", Node::text)
    }

    pub fn has_optional_old_self(&self) -> bool {
        self.field("optionalOldSelf").and_then(Node::as_bool) == Some(true)
    }

    /// None if the text is blank, or if an earlier expression was past the limit on terms.
    pub fn program(&self) -> Option<&Compiled> {
        self.compiled("rule", &self.program, &Type::Bool)
    }

    pub fn message_program(&self) -> Option<&Compiled> {
        self.compiled("messageExpression", &self.message_program, &Type::String)
    }

    /// Where the rule first uses `oldSelf`, which makes it a transition rule.
    pub fn old_self(&self) -> Option<Span> {
        self.program()?.as_ref().ok()?.first_use(1)
    }

    fn compiled<'c>(
        &self,
        key: &str,
        cell: &'c OnceCell<Compiled>,
        result: &Type,
    ) -> Option<&'c Compiled> {
        if let Some(compiled) = cell.get() {
            return Some(compiled);
        }
        let source = Some(self.text(key)).filter(|source| !source.trim().is_empty())?;
        if self.terms.load(Relaxed) > CEL_TERMS {
            return None;
        }
        Some(cell.get_or_init(|| {
            let current = self.self_type.clone();
            let old = if self.has_optional_old_self() {
                Type::optional(current.clone())
            } else {
                current.clone()
            };
            let program = Program::compile(
                source,
                Dialect::Kubernetes(self.kube),
                &[("self", current), ("oldSelf", old)],
                result,
            )?;
            self.terms.fetch_add(program.terms(), Relaxed);
            if self.terms.load(Relaxed) > CEL_TERMS {
                return Err(vec![too_many_terms()]);
            }
            Ok(program)
        }))
    }
}

fn too_many_terms() -> CompileError {
    let limit = grouped(CEL_TERMS as u64);
    CompileError {
        mistake: Mistake::Limit,
        span: Span::default(),
        message: format!(
            "the expressions of this schema have more than the limit of {limit} terms"
        ),
        help: Some("use fewer or shorter rules".into()),
    }
}

/// Below a schema with rules, types are taken from it. None means that no such schema lies above.
type Inherited<'s, 'a> = Option<Result<Arc<Declaration>, &'s Schema<'a>>>;

impl<'s, 'a> Sites<'s, 'a> {
    /// `is_root` says whether the schema is that of a whole resource.
    pub fn find(schema: &'s Schema<'a>, is_root: bool, kube: KubeVersion) -> Self {
        Self::search(schema, None, is_root, kube)
    }

    /// Only the sites that a value has a part for, which spares a walk of the whole schema.
    pub fn reached_by(
        value: &Node,
        schema: &'s Schema<'a>,
        is_root: bool,
        kube: KubeVersion,
    ) -> Self {
        Self::search(schema, Some(&[value]), is_root, kube)
    }

    fn search(
        schema: &'s Schema<'a>,
        values: Option<&[&Node]>,
        is_root: bool,
        kube: KubeVersion,
    ) -> Self {
        let mut sites = Self {
            kube,
            declarations: Declarations::new(kube),
            list: Vec::new(),
            positions: HashMap::new(),
            terms: Arc::default(),
        };
        if kube.has(Feature::ValidationRules) {
            let root = Site {
                schema,
                role: Role::Root,
                parent: None,
                combinator: None,
            };
            sites.visit(schema, values, &root, is_root, &None, &mut Vec::new());
        }
        sites
    }

    /// Keeps some of the sites.
    pub fn retain(&mut self, keep: impl FnMut(&RuleSite<'s, 'a>) -> bool) {
        self.list.retain(keep);
        self.positions = self
            .list
            .iter()
            .map(|site| site.schema.node.id())
            .zip(0..)
            .collect();
    }

    /// Whether some rules were left out, for the limit on terms.
    pub fn refusal(&self) -> Option<CompileError> {
        (self.terms.load(Relaxed) > CEL_TERMS).then(too_many_terms)
    }

    pub fn at(&self, schema: &Schema<'_>) -> Option<&RuleSite<'s, 'a>> {
        if schema.validations.is_empty() {
            return None;
        }
        self.list.get(*self.positions.get(&schema.node.id())?)
    }

    fn visit(
        &mut self,
        schema: &'s Schema<'a>,
        values: Option<&[&Node]>,
        site: &Site<'_, 'a>,
        is_root: bool,
        parent: &Inherited<'s, 'a>,
        containers: &mut Vec<&'s Schema<'a>>,
    ) {
        if !schema.holds.rule {
            return;
        }
        let declaration = match parent {
            None if schema.validations.is_empty() => None,
            Some(Err(untyped)) => Some(Err(*untyped)),
            _ => {
                let inherited = parent
                    .iter()
                    .flatten()
                    .find_map(|parent| part(parent, site.role));
                Some(
                    inherited
                        .or_else(|| self.declarations.declare(schema, is_root))
                        .ok_or(schema),
                )
            }
        };
        if let Some(declaration) = declaration
            .clone()
            .filter(|_| !schema.validations.is_empty())
        {
            let self_type = declaration
                .as_ref()
                .map_or(Type::Dyn, |declaration| declaration.ty.clone());
            let rules = schema.validations.iter().map(|node| {
                let (program, message_program) = Default::default();
                Rule {
                    node,
                    kube: self.kube,
                    self_type: self_type.clone(),
                    program,
                    message_program,
                    terms: self.terms.clone(),
                }
            });
            let (path, containers, rules) = (site.path(), containers.clone(), rules.collect());
            self.positions.insert(schema.node.id(), self.list.len());
            self.list.push(RuleSite {
                schema,
                path,
                declaration,
                containers,
                rules,
            });
        }
        let outer = containers.len();
        containers.extend((schema.items.is_some() || schema.has_additional()).then_some(schema));
        let mut descend = |role, child, values: Option<&[&Node]>| {
            let below = Site {
                schema: child,
                role,
                parent: Some(site),
                combinator: None,
            };
            self.visit(child, values, &below, false, &declaration, containers);
        };
        match values {
            Some(values) => {
                for (role, child, parts) in reached(schema, values) {
                    descend(role, child, Some(&parts));
                }
            }
            None => {
                for (role, child) in schema
                    .subschemas()
                    .filter(|(role, _)| !matches!(role, Role::Branch(..)))
                {
                    descend(role, child, None);
                }
            }
        }
        containers.truncate(outer);
    }
}

/// The schemas just below this one that describe a part of the values, each with those parts.
fn reached<'s, 'a, 'v>(
    schema: &'s Schema<'a>,
    values: &[&'v Node],
) -> impl Iterator<Item = (Role<'a>, &'s Schema<'a>, Vec<&'v Node>)> {
    let mut fields: BTreeMap<_, Vec<_>> = BTreeMap::new();
    let mut others = Vec::new();
    let names = schema.keyword("properties").and_then(Node::as_map);
    for entry in values.iter().flat_map(|value| value.entries()) {
        match names.and_then(|names| names.position(&entry.key)) {
            Some(position) => fields.entry(position).or_default().push(&entry.value),
            None => others.push(&entry.value),
        }
    }
    let fields = fields.into_iter().filter_map(|(position, parts)| {
        let (name, property) = schema.properties.get(position)?;
        Some((Role::Property(name), property, parts))
    });
    let items = values.iter().flat_map(|value| value.items()).collect();
    let elements = [
        (Role::Items, schema.items.as_deref(), items),
        (Role::Values, schema.values(), others),
    ];
    let elements = elements
        .into_iter()
        .filter(|(_, _, parts)| !parts.is_empty());
    fields.chain(elements.filter_map(|(role, child, parts)| Some((role, child?, parts))))
}

fn part(whole: &Declaration, role: Role<'_>) -> Option<Arc<Declaration>> {
    match (role, &whole.ty) {
        (Role::Property(name), Type::Object(object)) => object.field(&escape(name)?).cloned(),
        (Role::Items | Role::Values, _) => whole.element.clone(),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compiling_ends_at_the_limit_on_terms() {
        let node = crdvet_yaml::testing::node(
            "{type: integer, x-kubernetes-validations: [{rule: self > 1}, {rule: 'true'}, {rule: 'true'}]}",
        );
        let schema = Schema::read(&node);
        let sites = Sites::find(&schema, false, KubeVersion::DEFAULT);
        sites.terms.store(CEL_TERMS - 3, Relaxed);
        let outcomes = sites.list[0]
            .rules
            .iter()
            .map(|rule| rule.program().map(Result::is_ok));
        assert_eq!(
            outcomes.collect::<Vec<_>>(),
            [Some(true), Some(false), None]
        );
        assert!(sites.refusal().unwrap().message.contains("1,000,000 terms"));
    }
}
