//! Visits every schema in a tree of schemas, and says where in the tree each one is.

use super::Schema;

/// A message shows about so many characters of a field's path.
const SHOWN_PATH_CHARACTERS: usize = 100;

/// What a schema is to its parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role<'a> {
    Root,
    /// The entry of `properties` with this name.
    Property(&'a str),
    /// The schema of a list's items.
    Items,
    /// The schema of a map's values, under `additionalProperties`.
    Values,
    /// A branch of `allOf`, `anyOf`, `oneOf` or `not`, given by that keyword and the branch's
    /// index.
    Branch(&'static str, usize),
}

/// A schema together with its place in the tree.
#[derive(Clone, Copy)]
pub struct Site<'s, 'a> {
    pub schema: &'s Schema<'a>,
    pub role: Role<'a>,
    pub parent: Option<&'s Site<'s, 'a>>,
    /// The nearest `allOf`, `anyOf`, `oneOf` or `not` above. A schema below one of those only
    /// restricts values.
    pub combinator: Option<&'static str>,
}

impl<'a> Schema<'a> {
    /// Calls `visit` on this schema and on every schema below it, parents before their children.
    pub fn walk(&self, visit: &mut impl FnMut(&Site<'_, 'a>)) {
        Site::at_root(self).walk(visit);
    }

    /// Whether this schema or any schema below it passes the test.
    pub fn any(&self, test: &impl Fn(&Schema<'a>) -> bool) -> bool {
        test(self) || self.subschemas().any(|(_, schema)| schema.any(test))
    }

    /// Returns every schema directly below this one, with its role.
    pub fn subschemas(&self) -> impl Iterator<Item = (Role<'a>, &Schema<'a>)> {
        self.structural_children().chain(self.branches())
    }

    /// Returns the schemas that describe a part of the value: the properties, the items and a map's
    /// values.
    pub(crate) fn structural_children(&self) -> impl Iterator<Item = (Role<'a>, &Schema<'a>)> {
        let properties = self
            .properties
            .iter()
            .map(|(name, schema)| (Role::Property(name), schema));
        let items = self.items.as_deref().map(|items| (Role::Items, items));
        let values = self.values().map(|values| (Role::Values, values));
        properties.chain(items).chain(values)
    }

    /// Returns the branches of `allOf`, `anyOf`, `oneOf` and `not`, in that order.
    pub fn branches(&self) -> impl Iterator<Item = (Role<'a>, &Schema<'a>)> {
        let not = self.not.as_deref().map(|not| (Role::Branch("not", 0), not));
        with_branch_roles("allOf", &self.all_of)
            .chain(with_branch_roles("anyOf", &self.any_of))
            .chain(with_branch_roles("oneOf", &self.one_of))
            .chain(not)
    }
}

fn with_branch_roles<'s, 'a>(
    combinator: &'static str,
    branches: &'s [Schema<'a>],
) -> impl Iterator<Item = (Role<'a>, &'s Schema<'a>)> {
    branches
        .iter()
        .enumerate()
        .map(move |(index, branch)| (Role::Branch(combinator, index), branch))
}

impl<'s, 'a> Site<'s, 'a> {
    pub(crate) fn at_root(schema: &'s Schema<'a>) -> Self {
        Self {
            schema,
            role: Role::Root,
            parent: None,
            combinator: None,
        }
    }

    /// Returns the site of a schema directly below this one.
    pub(crate) fn below(&'s self, role: Role<'a>, schema: &'s Schema<'a>) -> Self {
        let combinator = match role {
            Role::Branch(combinator, _) => Some(combinator),
            _ => self.combinator,
        };
        Self {
            schema,
            role,
            parent: Some(self),
            combinator,
        }
    }

    fn walk(&self, visit: &mut impl FnMut(&Site<'_, 'a>)) {
        visit(self);
        for (role, schema) in self.schema.subschemas() {
            self.below(role, schema).walk(visit);
        }
    }

    pub fn is_root(&self) -> bool {
        self.parent.is_none()
    }

    /// Whether the schema describes a whole Kubernetes object: the root, or an embedded resource.
    pub fn is_resource(&self) -> bool {
        self.is_root() || self.schema.embedded_resource
    }

    /// Returns this site, then its parent, and so on up to the root.
    pub fn ancestry(&self) -> impl Iterator<Item = &Site<'s, 'a>> {
        std::iter::successors(Some(self), |site| site.parent)
    }

    /// Returns the field's path as the author of a resource knows it, such as `spec.ports[*].name`
    /// or `spec.labels.*`. The root's path is empty.
    pub fn path(&self) -> String {
        let mut path = self.parent.map(Site::path).unwrap_or_default();
        let dot = if path.is_empty() { "" } else { "." };
        match self.role {
            Role::Root | Role::Branch(..) => {}
            Role::Property(name) => path.extend([dot, name]),
            Role::Items => path.push_str("[*]"),
            Role::Values => path.extend([dot, "*"]),
        }
        path
    }

    /// Returns what a message calls the schema: its path in backticks, or "the root schema".
    pub fn name(&self) -> String {
        let path = self.path();
        if path.is_empty() {
            return "the root schema".to_owned();
        }
        // A long path loses its start, because its end says most about the field.
        match path.char_indices().nth_back(SHOWN_PATH_CHARACTERS) {
            Some((cut, _)) => format!("`…{}`", &path[cut..]),
            None => format!("`{path}`"),
        }
    }
}
