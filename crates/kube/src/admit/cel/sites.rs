//! Finds the places in a schema that have CEL rules, and the type of `self` at each.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::declare::Declarations;
use super::rule::{Rule, TermCount};
use crate::schema::{Role, Schema, Site};
use crdvet_base::kube::{Feature, KubeVersion};
use crdvet_cel::{CompileError, Declaration, Type, escape};
use crdvet_yaml::{Node, NodeId};

/// The places in one schema that have rules.
pub struct Sites<'s, 'a> {
    pub kube: KubeVersion,
    pub declarations: Declarations<'s, 'a>,
    /// A site comes before the sites below it.
    pub list: Vec<RuleSite<'s, 'a>>,
    /// The position of each site in `list`, by the node of its schema.
    positions: HashMap<NodeId, usize>,
    terms: TermCount,
}

/// The type of a schema's values. The error is the schema, here or above, to which the server can
/// give no type.
type Typing<'s, 'a> = Result<Arc<Declaration>, &'s Schema<'a>>;

/// A schema that has `x-kubernetes-validations`.
pub struct RuleSite<'s, 'a> {
    pub schema: &'s Schema<'a>,
    /// The field's path, as in `spec.ports[*]`. It is empty at the root.
    pub path: String,
    pub declaration: Typing<'s, 'a>,
    /// The lists and maps that this field lies in, outermost first.
    pub containers: Vec<&'s Schema<'a>>,
    pub rules: Vec<Rule<'a>>,
}

/// A schema just below another, with the parts of a value that it describes.
struct Child<'s, 'a, 'v> {
    role: Role<'a>,
    schema: &'s Schema<'a>,
    /// This is `None` in a search of the whole schema.
    values: Option<Vec<&'v Node>>,
}

impl<'s, 'a> Sites<'s, 'a> {
    /// Finds every site. `is_root` says whether the schema is that of a whole resource.
    pub fn find(schema: &'s Schema<'a>, is_root: bool, kube: KubeVersion) -> Self {
        Self::search(schema, None, is_root, kube)
    }

    /// Finds only the sites that the value has a part for, which spares a walk of the whole schema.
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
            terms: TermCount::default(),
        };
        if kube.has(Feature::ValidationRules) {
            let root = Site {
                schema,
                role: Role::Root,
                parent: None,
                combinator: None,
            };
            sites.visit(schema, values, &root, is_root, None, &mut Vec::new());
        }
        sites
    }

    /// Keeps only the sites that `keep` accepts.
    pub fn retain(&mut self, keep: impl FnMut(&RuleSite<'s, 'a>) -> bool) {
        self.list.retain(keep);
        self.positions.clear();
        for (position, site) in self.list.iter().enumerate() {
            self.positions.insert(site.schema.node.id(), position);
        }
    }

    /// Returns the error to report, if the limit on terms kept some rules from being compiled.
    pub fn refusal(&self) -> Option<CompileError> {
        self.terms.refusal()
    }

    /// Returns the site of a schema that has rules.
    pub fn at(&self, schema: &Schema<'_>) -> Option<&RuleSite<'s, 'a>> {
        if schema.validations.is_empty() {
            return None;
        }
        self.list.get(*self.positions.get(&schema.node.id())?)
    }

    /// Adds the sites at and below a schema. `parent_typing` is `None` until the walk has passed a
    /// schema with rules.
    fn visit(
        &mut self,
        schema: &'s Schema<'a>,
        values: Option<&[&Node]>,
        site: &Site<'_, 'a>,
        is_root: bool,
        parent_typing: Option<&Typing<'s, 'a>>,
        containers: &mut Vec<&'s Schema<'a>>,
    ) {
        if !schema.subtree.has_cel_rule {
            return;
        }
        let typing = self.typing(schema, site.role, is_root, parent_typing);
        if let Some(typing) = &typing
            && !schema.validations.is_empty()
        {
            self.add_site(schema, site.path(), typing.clone(), containers.clone());
        }

        let outer_containers = containers.len();
        if schema.items.is_some() || schema.has_additional() {
            containers.push(schema);
        }
        let children = match values {
            Some(values) => children_reached_by(values, schema),
            None => all_children(schema),
        };
        for child in children {
            let below = Site {
                schema: child.schema,
                role: child.role,
                parent: Some(site),
                combinator: None,
            };
            self.visit(
                child.schema,
                child.values.as_deref(),
                &below,
                false,
                typing.as_ref(),
                containers,
            );
        }
        containers.truncate(outer_containers);
    }

    /// Types a schema. As on the server, the first schema with rules is declared whole, and those
    /// below it take their types from that declaration. Above it no type is needed, and the result
    /// is `None`.
    fn typing(
        &mut self,
        schema: &'s Schema<'a>,
        role: Role<'_>,
        is_root: bool,
        parent_typing: Option<&Typing<'s, 'a>>,
    ) -> Option<Typing<'s, 'a>> {
        match parent_typing {
            None if schema.validations.is_empty() => return None,
            None => {}
            Some(Err(untyped)) => return Some(Err(untyped)),
            Some(Ok(parent)) => {
                if let Some(inherited) = declaration_of_part(parent, role) {
                    return Some(Ok(inherited));
                }
            }
        }
        Some(self.declarations.declare(schema, is_root).ok_or(schema))
    }

    fn add_site(
        &mut self,
        schema: &'s Schema<'a>,
        path: String,
        declaration: Typing<'s, 'a>,
        containers: Vec<&'s Schema<'a>>,
    ) {
        let self_type = match &declaration {
            Ok(declaration) => declaration.ty.clone(),
            Err(_) => Type::Dyn,
        };
        let mut rules = Vec::new();
        for node in schema.validations {
            rules.push(Rule::new(
                node,
                self.kube,
                self_type.clone(),
                self.terms.clone(),
            ));
        }
        self.positions.insert(schema.node.id(), self.list.len());
        self.list.push(RuleSite {
            schema,
            path,
            declaration,
            containers,
            rules,
        });
    }
}

/// Returns the schemas of a schema's fields, items and map values. The server runs no rule in
/// `allOf` and its like.
fn all_children<'s, 'a, 'v>(schema: &'s Schema<'a>) -> Vec<Child<'s, 'a, 'v>> {
    let mut children = Vec::new();
    for (role, schema) in schema.subschemas() {
        if !matches!(role, Role::Branch(..)) {
            children.push(Child {
                role,
                schema,
                values: None,
            });
        }
    }
    children
}

/// Returns the schemas just below this one that describe a part of one of the values, in the
/// schema's order.
fn children_reached_by<'s, 'a, 'v>(
    values: &[&'v Node],
    schema: &'s Schema<'a>,
) -> Vec<Child<'s, 'a, 'v>> {
    let properties = schema.keyword("properties").and_then(Node::as_map);
    let mut fields_by_position: BTreeMap<usize, Vec<&Node>> = BTreeMap::new();
    let mut map_values = Vec::new();
    let mut items = Vec::new();
    for value in values {
        items.extend(value.items());
        for entry in value.entries() {
            match properties.and_then(|properties| properties.position(&entry.key)) {
                Some(position) => fields_by_position
                    .entry(position)
                    .or_default()
                    .push(&entry.value),
                None => map_values.push(&entry.value),
            }
        }
    }

    let mut children = Vec::new();
    for (position, fields) in fields_by_position {
        if let Some((name, schema)) = schema.properties.get(position) {
            children.push(Child {
                role: Role::Property(name),
                schema,
                values: Some(fields),
            });
        }
    }
    if let Some(schema) = schema.items.as_deref()
        && !items.is_empty()
    {
        children.push(Child {
            role: Role::Items,
            schema,
            values: Some(items),
        });
    }
    if let Some(schema) = schema.values()
        && !map_values.is_empty()
    {
        children.push(Child {
            role: Role::Values,
            schema,
            values: Some(map_values),
        });
    }
    children
}

/// Returns the declaration of a field, an item or a map value.
fn declaration_of_part(whole: &Declaration, role: Role<'_>) -> Option<Arc<Declaration>> {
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
        sites.terms.add(crdvet_base::limits::CEL_TERMS - 3);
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
