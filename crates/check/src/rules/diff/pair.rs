//! Walks the old and the new schema of a version side by side, wherever an old resource could hold a value.

use std::cell::Cell;
use std::sync::LazyLock;

use super::shape::kinds;
use super::stored::StoredObjectCheck;
use super::upgrade::Upgrade;
use super::witness::{Builder, Effort, Fit};
use crate::finding::At;
use crdvet_kube::crd::Crd;
use crdvet_kube::schema::{Additional, Role, Schema, Site, Type, is_meta_field};
use crdvet_yaml::{self as document, Node, Number, Value};

/// What holds where a CRD says nothing.
static IMPLIED: LazyLock<Vec<document::Document>> = LazyLock::new(|| {
    let text = r"
any: {x-kubernetes-preserve-unknown-fields: true}
bare: {}
text: {type: string, minLength: 1}
metadata: {type: object}
name: {type: string, maxLength: 253, pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'}";
    document::parse(text).documents
});

/// One version of a CRD, before and after.
pub struct VersionChange<'s, 'a> {
    pub upgrade: Upgrade<'s, 'a>,
    pub kind: &'a str,
    pub version: &'a str,
    pub api_version: String,
    /// A failing example needs a version that both sides serve.
    pub is_served: bool,
    pub stored_object_check: StoredObjectCheck,
    pub builder: Builder,
    pub effort: Effort,
    /// Pruning that starts for a whole CRD is one change, however many objects it touches.
    pub has_reported_pruning: Cell<bool>,
}

impl<'s, 'a> VersionChange<'s, 'a> {
    pub fn new(upgrade: Upgrade<'s, 'a>, old: &Crd<'a>, version: &'a str, is_served: bool) -> Self {
        Self {
            upgrade,
            kind: old.kind,
            version,
            api_version: format!("{}/{version}", old.group),
            is_served,
            stored_object_check: StoredObjectCheck::NotRun,
            builder: Builder::new(upgrade.kube),
            effort: Effort::default(),
            has_reported_pruning: false.into(),
        }
    }

    pub fn seeks_witnesses(&self) -> bool {
        self.is_served && self.effort.allows_search()
    }
}

#[derive(Clone, Copy)]
pub struct Side<'p, 'a> {
    pub schema: &'p Schema<'a>,
    /// The schema's node or, if it is only implied, the nearest one that is written.
    pub written: &'a Node,
    /// False in a CRD that preserves unknown fields, and in any `metadata`.
    pub prunes: bool,
    /// It, or the list that it is an item of, has `x-kubernetes-preserve-unknown-fields`.
    pub preserves: bool,
    pub is_resource: bool,
}

pub struct Pair<'p, 'a> {
    pub old: Side<'p, 'a>,
    pub new: Side<'p, 'a>,
    pub site: Site<'p, 'a>,
    pub parent: Option<&'p Pair<'p, 'a>>,
    pub version_change: &'p VersionChange<'p, 'a>,
    implied: &'p Implied<'a>,
}

struct Implied<'a> {
    any: Schema<'a>,
    bare: Schema<'a>,
    text: Schema<'a>,
    metadata: Schema<'a>,
    name: Schema<'a>,
}

impl<'p, 'a> Side<'p, 'a> {
    pub fn keeps_unknown(&self) -> bool {
        !self.prunes || self.preserves
    }

    pub fn is_written(&self) -> bool {
        self.written.id() == self.schema.node.id()
    }

    /// The keyword, or the schema if it lacks that.
    pub fn at(&self, keyword: &str) -> At {
        match self.schema.keyword(keyword).filter(|_| self.is_written()) {
            Some(value) => value.into(),
            None => At::Missing(self.written.id(), keyword.into()),
        }
    }

    fn below(&self, schema: &'p Schema<'a>, is_written: bool) -> Self {
        Self {
            schema,
            written: if is_written {
                schema.node
            } else {
                self.written
            },
            prunes: self.prunes,
            preserves: schema.preserve_unknown_fields,
            is_resource: schema.embedded_resource,
        }
    }

    /// What holds under a key that `properties` does not name. None if the key is pruned or rejected.
    fn other_keys(&self, implied: &'p Implied<'a>) -> Option<Self> {
        match &self.schema.additional {
            Additional::Schema(values) => Some(self.below(values, true)),
            Additional::Allowed => Some(self.below(&implied.bare, false)),
            Additional::Unset if self.keeps_unknown() => Some(self.below(&implied.any, false)),
            Additional::Unset | Additional::Denied => None,
        }
    }

    fn field(&self, name: &str, implied: &'p Implied<'a>) -> Option<Self> {
        let named = self
            .schema
            .property(name)
            .map(|schema| self.below(schema, true));
        if !self.is_resource || !is_meta_field(name) {
            return named.or_else(|| self.other_keys(implied));
        }
        let standard = if name == "metadata" {
            &implied.metadata
        } else {
            &implied.text
        };
        Some(Self {
            prunes: false,
            ..named.unwrap_or_else(|| self.below(standard, false))
        })
    }

    fn items(&self, implied: &'p Implied<'a>) -> Self {
        let items = self.schema.items.as_deref();
        let side = self.below(items.unwrap_or(&implied.bare), items.is_some());
        Self {
            preserves: side.preserves || self.preserves,
            ..side
        }
    }
}

/// `holders` stand for a side that has no schema. Parents are visited before their children, but the root
/// last, so that what is reported only once gets a failing example in `spec`.
pub fn walk<'a>(
    version_change: &VersionChange<'_, 'a>,
    holders: [&'a Node; 2],
    visit: &mut impl FnMut(&Pair<'_, 'a>),
) {
    let Some(document) = IMPLIED.first() else {
        return;
    };
    let [any, bare, text, metadata, name] = ["any", "bare", "text", "metadata", "name"]
        .map(|key| Schema::read(document.root.get(key).unwrap_or(&document.root)));
    let implied = Implied {
        any,
        bare,
        text,
        metadata,
        name,
    };
    let Upgrade { old, new, .. } = version_change.upgrade;
    let [old, new] = [(old, holders[0]), (new, holders[1])].map(|(definition, holder)| Side {
        schema: definition.schema.unwrap_or(&implied.bare),
        written: definition.schema.map_or(holder, |schema| schema.node),
        prunes: definition.prunes && definition.schema.is_some(),
        preserves: definition
            .schema
            .is_some_and(|schema| schema.preserve_unknown_fields),
        is_resource: true,
    });
    let site = Site {
        schema: new.schema,
        role: Role::Root,
        parent: None,
        combinator: None,
    };
    Pair {
        old,
        new,
        site,
        parent: None,
        version_change,
        implied: &implied,
    }
    .walk(visit);
}

impl<'p, 'a> Pair<'p, 'a> {
    fn walk(&self, visit: &mut impl FnMut(&Pair<'_, 'a>)) {
        if self.parent.is_some() {
            visit(self);
        }
        let mut descend = |role, old: Option<Side<'_, 'a>>, new: Option<Side<'_, 'a>>| {
            // Where neither side says anything, nothing below differs either.
            let Some((old, new)) = old
                .zip(new)
                .filter(|(old, new)| old.is_written() || new.is_written())
            else {
                return;
            };
            let site = Site {
                schema: new.schema,
                role,
                parent: Some(&self.site),
                combinator: None,
            };
            Pair {
                old,
                new,
                site,
                parent: Some(self),
                version_change: self.version_change,
                implied: self.implied,
            }
            .walk(visit);
        };
        if self.shares(Type::Object) {
            for name in self.old_field_names() {
                descend(
                    Role::Property(name),
                    self.old_field(name),
                    self.new_field(name),
                );
            }
            if self.old.schema.values().is_some() || self.new.schema.values().is_some() {
                descend(
                    Role::Values,
                    self.old.other_keys(self.implied),
                    self.new.other_keys(self.implied),
                );
            }
        }
        if self.shares(Type::Array) {
            descend(
                Role::Items,
                Some(self.old.items(self.implied)),
                Some(self.new.items(self.implied)),
            );
        }
        if self.parent.is_none() {
            visit(self);
        }
    }

    /// The fields that the old schema names, and those that only the new one names but that had a meaning.
    pub fn old_field_names(&self) -> Vec<&'a str> {
        let old = self.old.schema;
        let mut names: Vec<_> = old.property_names().collect();
        if self.old.is_resource {
            names.extend(
                ["apiVersion", "kind", "metadata"]
                    .into_iter()
                    .filter(|name| old.property(name).is_none()),
            );
        }
        let had_meaning =
            |name: &&str| old.values().is_some() || *name == "name" && self.is_own("metadata");
        names.extend(
            self.new
                .schema
                .property_names()
                .filter(|name| old.property(name).is_none())
                .filter(had_meaning),
        );
        names
    }

    pub fn old_field(&self, name: &str) -> Option<Side<'p, 'a>> {
        let field = self.old.field(name, self.implied)?;
        let is_plain = field.schema.pattern.is_empty()
            && field.schema.max_length.is_none()
            && field.schema.enum_values.is_empty();
        let is_name = name == "name"
            && self.is_own("metadata")
            && is_plain
            && field.schema.min_length.is_none()
            && field.schema.validations.is_empty();
        Some(if is_name {
            field.below(&self.implied.name, false)
        } else {
            field
        })
    }

    pub fn new_field(&self, name: &str) -> Option<Side<'p, 'a>> {
        self.new.field(name, self.implied)
    }

    pub fn accepts_other_keys(&self) -> [bool; 2] {
        [self.old, self.new].map(|side| side.other_keys(self.implied).is_some())
    }

    /// Whether this is the resource's own field of that name.
    pub fn is_own(&self, name: &str) -> bool {
        self.site.role == Role::Property(name)
            && self.parent.is_some_and(|parent| parent.parent.is_none())
    }

    /// The kinds of value that an old resource could have here.
    pub fn old_kinds(&self) -> Vec<Type> {
        match self.site.role {
            Role::Root => vec![Type::Object],
            Role::Property(name)
                if is_meta_field(name)
                    && self.parent.is_some_and(|parent| parent.old.is_resource) =>
            {
                vec![if name == "metadata" {
                    Type::Object
                } else {
                    Type::String
                }]
            }
            _ => kinds(self.old.schema),
        }
    }

    /// Whether the new schema's `type` lets that kind of value through.
    pub fn new_accepts(&self, kind: Type) -> bool {
        let new = self.new.schema;
        matches!(new.ty, Type::Unset | Type::Invalid) && !new.int_or_string
            || kinds(new).contains(&kind)
    }

    pub fn shares(&self, kind: Type) -> bool {
        self.old_kinds().contains(&kind) && self.new_accepts(kind)
    }

    /// Every value that the old schema accepts, if they are few.
    pub fn old_values(&self) -> Option<Vec<Node>> {
        const TRIED_INTEGERS: f64 = 300.0;
        let old = self.old.schema;
        let mut values: Vec<Node> = match (
            old.ty,
            old.minimum.map(Number::as_f64),
            old.maximum.map(Number::as_f64),
        ) {
            _ if self.is_own("kind") => vec![self.version_change.kind.into()],
            _ if self.is_own("apiVersion") => vec![self.version_change.api_version.as_str().into()],
            _ if !old.enum_values.is_empty() => old.enum_values.to_vec(),
            (Type::Boolean, ..) => vec![Value::Bool(true).into(), Value::Bool(false).into()],
            (Type::Integer, Some(low), Some(high)) if high - low <= TRIED_INTEGERS => {
                (low as i64..=high as i64).map(Node::from).collect()
            }
            _ => return None,
        };
        // A long enum is searched once for each of its values.
        if values.len() <= TRIED_INTEGERS as usize + 1 {
            values.retain(|value| self.builder().accepts(old, value));
        }
        Some(values)
    }

    /// This pair, then its parent, and so on.
    pub fn ancestry(&self) -> impl Iterator<Item = &Pair<'p, 'a>> {
        std::iter::successors(Some(self), |pair| pair.parent)
    }

    /// How many steps lead from a resource to the value.
    pub fn depth(&self) -> usize {
        self.ancestry().count() - 1
    }

    pub fn fit(&self) -> Fit<'p, 'a> {
        Fit {
            old: self.old.schema,
            new: Some(self.new.schema),
        }
    }

    pub fn builder(&self) -> &'p Builder {
        &self.version_change.builder
    }

    /// For messages: "`spec.size` in Widget v1".
    pub fn name(&self) -> String {
        self.name_of(&self.site)
    }

    pub fn field_name(&self, name: &str) -> String {
        self.name_of(&Site {
            role: Role::Property(name),
            parent: Some(&self.site),
            ..self.site
        })
    }

    fn name_of(&self, site: &Site<'_, '_>) -> String {
        let VersionChange { kind, version, .. } = self.version_change;
        if site.is_root() {
            format!("{kind} {version}")
        } else {
            format!("{} in {kind} {version}", site.name())
        }
    }
}
