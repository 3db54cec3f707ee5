//! Visits every schema of a tree, with the way that leads to it.

use super::Schema;

/// What a schema is to its parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role<'a> {
    Root,
    Property(&'a str),
    Items,
    /// The values of a map: `additionalProperties`.
    Values,
    /// A branch of `allOf`, `anyOf`, `oneOf` or `not`, and its index.
    Branch(&'static str, usize),
}

#[derive(Clone, Copy)]
pub struct Site<'s, 'a> {
    pub schema: &'s Schema<'a>,
    pub role: Role<'a>,
    pub parent: Option<&'s Site<'s, 'a>>,
    /// The nearest `allOf`, `anyOf`, `oneOf` or `not` above. Schemas there only restrict values.
    pub combinator: Option<&'static str>,
}

impl<'a> Schema<'a> {
    /// Visits parents before their children.
    pub fn walk(&self, visit: &mut impl FnMut(&Site<'_, 'a>)) {
        Site {
            schema: self,
            role: Role::Root,
            parent: None,
            combinator: None,
        }
        .walk(visit);
    }

    /// Whether this schema or one below it passes the test.
    pub fn any(&self, test: &impl Fn(&Schema<'a>) -> bool) -> bool {
        test(self) || self.subschemas().any(|(_, schema)| schema.any(test))
    }

    pub fn subschemas(&self) -> impl Iterator<Item = (Role<'a>, &Schema<'a>)> {
        let properties = self
            .properties
            .iter()
            .map(|(name, schema)| (Role::Property(name), schema));
        properties
            .chain(self.items.as_deref().map(|items| (Role::Items, items)))
            .chain(self.values().map(|values| (Role::Values, values)))
            .chain(self.branches())
    }

    pub fn branches(&self) -> impl Iterator<Item = (Role<'a>, &Schema<'a>)> {
        let not = self.not.as_deref().map_or(&[][..], std::slice::from_ref);
        [
            ("allOf", &self.all_of[..]),
            ("anyOf", &self.any_of),
            ("oneOf", &self.one_of),
            ("not", not),
        ]
        .into_iter()
        .flat_map(|(combinator, branches)| {
            branches
                .iter()
                .enumerate()
                .map(move |(index, branch)| (Role::Branch(combinator, index), branch))
        })
    }
}

impl<'s, 'a> Site<'s, 'a> {
    fn walk(&self, visit: &mut impl FnMut(&Site<'_, 'a>)) {
        visit(self);
        self.schema.subschemas().for_each(|(role, schema)| {
            let combinator = if let Role::Branch(combinator, _) = role {
                Some(combinator)
            } else {
                self.combinator
            };
            Site {
                schema,
                role,
                parent: Some(self),
                combinator,
            }
            .walk(visit);
        });
    }

    pub fn is_root(&self) -> bool {
        self.parent.is_none()
    }

    /// Whether it describes a whole Kubernetes object: the root, or an embedded resource.
    pub fn is_resource(&self) -> bool {
        self.is_root() || self.schema.embedded_resource
    }

    /// This site, then its parent, and so on.
    pub fn ancestry(&self) -> impl Iterator<Item = &Site<'s, 'a>> {
        std::iter::successors(Some(self), |site| site.parent)
    }

    /// The field as a resource's author knows it: `spec.ports[*].name`, `spec.labels.*`. Empty at the root.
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

    /// For messages: the path in backticks, or "the root schema".
    pub fn name(&self) -> String {
        let path = self.path();
        // Of a long path, the end says most.
        match path.char_indices().nth_back(100) {
            Some((cut, _)) => format!("`…{}`", &path[cut..]),
            None if path.is_empty() => "the root schema".to_owned(),
            None => format!("`{path}`"),
        }
    }
}
