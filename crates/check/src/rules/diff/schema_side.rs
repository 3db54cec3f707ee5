//! One side of a comparison at one place: the schema that holds there, whether it is written or
//! only implied.

use std::sync::LazyLock;

use crate::finding::At;
use crdvet_kube::admit::Definition;
use crdvet_kube::schema::{Additional, Schema, is_meta_field};
use crdvet_yaml::{Document, Node};

static IMPLIED_DOCUMENTS: LazyLock<Vec<Document>> = LazyLock::new(|| {
    let text = r"
anything: {x-kubernetes-preserve-unknown-fields: true}
empty: {}
text: {type: string, minLength: 1}
metadata: {type: object}
name: {type: string, maxLength: 253, pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'}";
    crdvet_yaml::parse(text).documents
});

/// The schemas that hold where a CRD says nothing.
pub struct ImpliedSchemas<'a> {
    /// For a field that is kept although no schema names it.
    anything: Schema<'a>,
    /// For a value that may be anything, and whose own fields are pruned.
    empty: Schema<'a>,
    /// For `apiVersion` and `kind`.
    text: Schema<'a>,
    metadata: Schema<'a>,
    /// For `metadata.name`.
    pub name: Schema<'a>,
}

impl ImpliedSchemas<'_> {
    pub fn read() -> Option<Self> {
        let root = &IMPLIED_DOCUMENTS.first()?.root;
        Some(Self {
            anything: Schema::read(root.get("anything")?),
            empty: Schema::read(root.get("empty")?),
            text: Schema::read(root.get("text")?),
            metadata: Schema::read(root.get("metadata")?),
            name: Schema::read(root.get("name")?),
        })
    }
}

#[derive(Clone, Copy)]
pub struct SchemaSide<'p, 'a> {
    pub schema: &'p Schema<'a>,
    /// The schema's node or, if it is only implied, the nearest one that is written.
    pub written: &'a Node,
    /// This is false in a CRD that preserves unknown fields, and in any `metadata`.
    pub prunes: bool,
    /// Whether the schema, or the list that it is an item of, has
    /// `x-kubernetes-preserve-unknown-fields`.
    pub preserves: bool,
    pub is_resource: bool,
}

impl<'p, 'a> SchemaSide<'p, 'a> {
    /// Findings are placed at the `version` node if the definition has no schema.
    pub fn root(
        definition: Definition<'p, 'a>,
        version: &'a Node,
        implied: &'p ImpliedSchemas<'a>,
    ) -> Self {
        match definition.schema {
            Some(schema) => Self {
                schema,
                written: schema.node,
                prunes: definition.prunes,
                preserves: schema.preserve_unknown_fields,
                is_resource: true,
            },
            None => Self {
                schema: &implied.empty,
                written: version,
                prunes: false,
                preserves: false,
                is_resource: true,
            },
        }
    }

    pub fn keeps_unknown(&self) -> bool {
        !self.prunes || self.preserves
    }

    pub fn is_written(&self) -> bool {
        self.written.id() == self.schema.node.id()
    }

    /// Whether both sides are written alike and read alike, so that nothing below them differs.
    pub fn means_the_same_as(&self, other: &Self) -> bool {
        self.prunes == other.prunes
            && self.preserves == other.preserves
            && self.schema.is_written_like(other.schema)
    }

    /// Returns the place of the keyword, or that of the schema if it lacks the keyword.
    pub fn at(&self, keyword: &str) -> At {
        match self.schema.keyword(keyword) {
            Some(value) if self.is_written() => value.into(),
            _ => At::Missing(self.written.id(), keyword.into()),
        }
    }

    fn written_child(&self, schema: &'p Schema<'a>) -> Self {
        Self {
            written: schema.node,
            ..self.implied_child(schema)
        }
    }

    pub fn implied_child(&self, schema: &'p Schema<'a>) -> Self {
        Self {
            schema,
            written: self.written,
            prunes: self.prunes,
            preserves: schema.preserve_unknown_fields,
            is_resource: schema.embedded_resource,
        }
    }

    /// Returns what holds under a key that `properties` does not name, or `None` if such a key is
    /// pruned or rejected.
    pub fn other_keys(&self, implied: &'p ImpliedSchemas<'a>) -> Option<Self> {
        match &self.schema.additional {
            Additional::Schema(values) => Some(self.written_child(values)),
            Additional::Allowed => Some(self.implied_child(&implied.empty)),
            Additional::Unset if self.keeps_unknown() => {
                Some(self.implied_child(&implied.anything))
            }
            Additional::Unset | Additional::Denied => None,
        }
    }

    pub fn field(&self, name: &str, implied: &'p ImpliedSchemas<'a>) -> Option<Self> {
        let is_meta = self.is_resource && is_meta_field(name);
        let mut field = match self.schema.property(name) {
            Some(schema) => self.written_child(schema),
            None if !is_meta => return self.other_keys(implied),
            None if name == "metadata" => self.implied_child(&implied.metadata),
            None => self.implied_child(&implied.text),
        };
        if is_meta {
            field.prunes = false;
        }
        Some(field)
    }

    pub fn items(&self, implied: &'p ImpliedSchemas<'a>) -> Self {
        let mut items = match self.schema.items.as_deref() {
            Some(schema) => self.written_child(schema),
            None => self.implied_child(&implied.empty),
        };
        items.preserves |= self.preserves;
        items
    }
}
