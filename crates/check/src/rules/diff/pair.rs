//! The old and the new schema at one place of a version, and the questions that rules ask of them.

use std::borrow::Cow;
use std::cell::Cell;

use super::examples::Effort;
use super::schema_side::{ImpliedSchemas, SchemaSide};
use super::stored::StoredObjectCheck;
use super::upgrade::Upgrade;
use crdvet_kube::admit::Violation;
use crdvet_kube::crd::Crd;
use crdvet_kube::samples::shape::value_types;
use crdvet_kube::samples::{SampleBuilder, SampleTarget};
use crdvet_kube::schema::{Role, Schema, Site, Type, is_meta_field};
use crdvet_yaml::{Node, Value};

/// A range of up to this many integers is tried one by one.
const FEW_VALUES: usize = 301;
/// How many rejected values are enough to build a failing example from.
const ENOUGH_VALUES: usize = 8;

/// One version of a CRD, before and after.
pub struct VersionChange<'s, 'a> {
    pub upgrade: Upgrade<'s, 'a>,
    pub kind: &'a str,
    pub version: &'a str,
    pub api_version: String,
    /// A failing example needs a version that both sides serve.
    pub is_served: bool,
    pub stored_object_check: StoredObjectCheck,
    pub builder: SampleBuilder,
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
            builder: SampleBuilder::new(upgrade.kube),
            effort: Effort::default(),
            has_reported_pruning: Cell::new(false),
        }
    }

    pub fn seeks_examples(&self) -> bool {
        self.is_served && self.effort.allows_search()
    }
}

pub struct SchemaPair<'p, 'a> {
    pub old: SchemaSide<'p, 'a>,
    pub new: SchemaSide<'p, 'a>,
    pub site: Site<'p, 'a>,
    pub parent: Option<&'p SchemaPair<'p, 'a>>,
    pub version_change: &'p VersionChange<'p, 'a>,
    pub implied: &'p ImpliedSchemas<'a>,
}

impl<'p, 'a> SchemaPair<'p, 'a> {
    /// Returns the fields that the old schema names, and those that only the new one names but that
    /// had a meaning.
    pub fn old_field_names(&self) -> Vec<&'a str> {
        let old = self.old.schema;
        let mut names: Vec<_> = old.property_names().collect();
        if self.old.is_resource {
            for name in ["apiVersion", "kind", "metadata"] {
                if old.property(name).is_none() {
                    names.push(name);
                }
            }
        }
        for name in self.added_field_names() {
            if old.values().is_some() || self.is_name_of_resource(name) {
                names.push(name);
            }
        }
        names
    }

    /// Returns the fields that only the new schema names.
    pub fn added_field_names(&self) -> Vec<&'a str> {
        self.new
            .schema
            .property_names()
            .filter(|name| self.old.schema.property(name).is_none())
            .collect()
    }

    pub fn old_field(&self, name: &str) -> Option<SchemaSide<'p, 'a>> {
        let field = self.old.field(name, self.implied)?;
        // The server checks a resource's name whatever the schema says, so a new limit may add
        // nothing to that.
        if self.is_name_of_resource(name) && accepts_any_text(field.schema) {
            return Some(field.implied_child(&self.implied.name));
        }
        Some(field)
    }

    pub fn new_field(&self, name: &str) -> Option<SchemaSide<'p, 'a>> {
        self.new.field(name, self.implied)
    }

    pub fn old_accepts_other_keys(&self) -> bool {
        self.old.other_keys(self.implied).is_some()
    }

    pub fn new_accepts_other_keys(&self) -> bool {
        self.new.other_keys(self.implied).is_some()
    }

    pub fn is_root(&self) -> bool {
        self.parent.is_none()
    }

    /// Whether this is the field of that name at the top of the resource.
    pub fn is_top_level(&self, name: &str) -> bool {
        self.site.role == Role::Property(name) && self.parent.is_some_and(Self::is_root)
    }

    /// Whether this pair's field of that name is `metadata.name`.
    pub fn is_name_of_resource(&self, field: &str) -> bool {
        field == "name" && self.is_top_level("metadata")
    }

    /// Returns the types of value that an old resource could have here.
    pub fn old_types(&self) -> Cow<'static, [Type]> {
        let is_in_resource = self.parent.is_some_and(|parent| parent.old.is_resource);
        match self.site.role {
            Role::Root => Cow::Borrowed(&[Type::Object]),
            Role::Property("metadata") if is_in_resource => Cow::Borrowed(&[Type::Object]),
            Role::Property(name) if is_in_resource && is_meta_field(name) => {
                Cow::Borrowed(&[Type::String])
            }
            _ => value_types(self.old.schema),
        }
    }

    /// Whether the new schema's `type` lets values of that type through.
    pub fn new_accepts(&self, ty: Type) -> bool {
        let new = self.new.schema;
        let has_no_type = matches!(new.ty, Type::Unset | Type::Invalid) && !new.int_or_string;
        has_no_type || value_types(new).contains(&ty)
    }

    pub fn both_accept(&self, ty: Type) -> bool {
        self.old_types().contains(&ty) && self.new_accepts(ty)
    }

    /// Returns the old types that the new schema still accepts. If there is none, `type-changed`
    /// says all.
    pub fn kept_types(&self) -> Vec<Type> {
        self.old_types()
            .iter()
            .copied()
            .filter(|&ty| self.new_accepts(ty))
            .collect()
    }

    pub fn lost_types(&self) -> Vec<Type> {
        self.old_types()
            .iter()
            .copied()
            .filter(|&ty| !self.new_accepts(ty))
            .collect()
    }

    /// Returns every value that the old schema accepts, if they can be listed.
    pub fn all_old_values(&self) -> Option<Vec<Node>> {
        let old = self.old.schema;
        let mut values = if self.is_top_level("kind") {
            vec![self.version_change.kind.into()]
        } else if self.is_top_level("apiVersion") {
            vec![self.version_change.api_version.as_str().into()]
        } else if !old.enum_values.is_empty() {
            old.enum_values.to_vec()
        } else if old.ty == Type::Boolean {
            vec![Value::Bool(true).into(), Value::Bool(false).into()]
        } else {
            few_integers(old)?
        };
        // To validate each value of a long enum would be quadratic.
        if values.len() <= FEW_VALUES {
            values.retain(|value| self.builder().accepts(old, value));
        }
        Some(values)
    }

    /// Returns all the values that can matter to a keyword other than `enum`, if they can be
    /// listed.
    pub fn all_relevant_values(&self) -> Option<Vec<Node>> {
        if let Some(values) = self.all_old_values() {
            return Some(values);
        }
        let listed = self.new.schema.enum_values;
        if listed.is_empty() {
            None
        } else {
            Some(listed.to_vec())
        }
    }

    /// Returns a test for the violations of that keyword of the new schema.
    pub fn violation_of(&self, keyword: &str) -> impl Fn(&Violation) -> bool + use<> {
        let id = self.new.schema.keyword(keyword).map(Node::id);
        move |violation| id.is_some() && violation.keyword == id
    }

    /// Returns the first few of the values that the old schema accepts and the keyword of the new
    /// one rejects.
    pub fn rejected_by(&self, keyword: &str, values: impl IntoIterator<Item = Node>) -> Vec<Node> {
        let builder = self.builder();
        let is_violation = self.violation_of(keyword);
        let mut rejected = Vec::new();
        for value in values {
            if builder
                .violations(self.new.schema, &value)
                .iter()
                .any(&is_violation)
                && builder.accepts(self.old.schema, &value)
            {
                rejected.push(value);
            }
            if rejected.len() == ENOUGH_VALUES {
                break;
            }
        }
        rejected
    }

    /// Returns this pair, then its parent, and so on.
    pub fn ancestry(&self) -> impl Iterator<Item = &SchemaPair<'p, 'a>> {
        std::iter::successors(Some(self), |pair| pair.parent)
    }

    /// Returns how many steps lead from a resource to the value.
    pub fn depth(&self) -> usize {
        self.ancestry().count() - 1
    }

    /// A sample for this target meets the old schema, and the new one too where it can.
    pub fn target(&self) -> SampleTarget<'p, 'a> {
        SampleTarget {
            schema: self.old.schema,
            preferred: Some(self.new.schema),
        }
    }

    /// A sample for this target ignores the new schema.
    pub fn old_target(&self) -> SampleTarget<'p, 'a> {
        SampleTarget::of(self.old.schema)
    }

    pub fn builder(&self) -> &'p SampleBuilder {
        &self.version_change.builder
    }

    /// Names the place in a message, as in "`spec.size` in Widget v1".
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

fn accepts_any_text(schema: &Schema<'_>) -> bool {
    schema.pattern.is_empty()
        && schema.min_length.is_none()
        && schema.max_length.is_none()
        && schema.enum_values.is_empty()
        && schema.validations.is_empty()
}

/// Returns each integer between the schema's bounds, if they are close enough.
fn few_integers(schema: &Schema<'_>) -> Option<Vec<Node>> {
    let lowest = schema.minimum?.as_f64();
    let highest = schema.maximum?.as_f64();
    if schema.ty != Type::Integer || highest - lowest + 1.0 > FEW_VALUES as f64 {
        return None;
    }
    Some((lowest as i64..=highest as i64).map(Node::from).collect())
}
