//! What the old schema tells of the values that a rule reads.

use crate::rules::diff::pair::SchemaPair;
use crdvet_kube::samples::SampleTarget;
use crdvet_kube::schema::{Schema, Type, is_meta_field};
use crdvet_yaml::Node;

/// What resources of the old CRD have at one place, once the new CRD has read them.
#[derive(Clone, Copy)]
pub enum OldValue<'p, 'a> {
    /// The field is new, so none has it.
    Absent,
    /// The field is new, and all have this default.
    Default(&'a Node),
    Described(Described<'p, 'a>),
    Unknown,
}

/// A place that the old schema describes.
#[derive(Clone, Copy)]
pub struct Described<'p, 'a> {
    pub old: &'p Schema<'a>,
    pub new: Option<&'p Schema<'a>>,
    is_always_present: bool,
    /// Whether the fields that the old schema does not name were kept.
    keeps_unknown: bool,
    is_resource: bool,
}

impl<'p, 'a> Described<'p, 'a> {
    /// Describes a value that is always there. `in_unpruned` says that nothing is pruned at its
    /// place.
    fn present(old: &'p Schema<'a>, new: Option<&'p Schema<'a>>, in_unpruned: bool) -> Self {
        Self {
            old,
            new,
            is_always_present: true,
            keeps_unknown: in_unpruned || old.preserve_unknown_fields,
            is_resource: old.embedded_resource,
        }
    }

    fn field(self, name: &str, prunes: bool) -> OldValue<'p, 'a> {
        if self.is_resource && is_meta_field(name) {
            return OldValue::Unknown;
        }
        let new_property = self.new.and_then(|new| new.property(name));
        let target = SampleTarget {
            schema: self.old,
            preferred: self.new,
        };
        if let Some(field) = target.field(name) {
            let is_always_written = self.old.requires(name) && field.schema.default.is_none();
            let gets_default = new_property.is_some_and(|new| new.default.is_some());
            return OldValue::Described(Self {
                is_always_present: (is_always_written || gets_default) && !field.schema.nullable,
                ..Self::present(field.schema, field.preferred, !prunes)
            });
        }
        let was_pruned = !self.keeps_unknown && !self.old.has_additional();
        match new_property {
            Some(new) if was_pruned => new.default.map_or(OldValue::Absent, OldValue::Default),
            _ => OldValue::Unknown,
        }
    }

    /// Returns what the last variable of a macro is bound to: an item of a list or, if it has two,
    /// a value of a map.
    fn element(self, variables: usize, prunes: bool) -> Option<Self> {
        if self.old.ty == Type::Array {
            let new_items = self.new.and_then(|new| new.items.as_deref());
            return Some(Self::present(
                self.old.items.as_deref()?,
                new_items,
                self.keeps_unknown,
            ));
        }
        if variables != 2 {
            return None;
        }
        Some(Self::present(
            self.old.values()?,
            self.new.and_then(Schema::values),
            !prunes,
        ))
    }
}

impl<'p, 'a> OldValue<'p, 'a> {
    pub fn of_self(pair: &SchemaPair<'p, 'a>) -> Self {
        Self::Described(Described {
            old: pair.old.schema,
            new: Some(pair.new.schema),
            is_always_present: true,
            keeps_unknown: pair.old.keeps_unknown(),
            is_resource: pair.old.is_resource,
        })
    }

    /// `prunes` is false if the old CRD kept unknown fields everywhere.
    pub fn field(self, name: &str, prunes: bool) -> Self {
        match self {
            Self::Default(value) => value.field(name).map_or(Self::Unknown, Self::Default),
            Self::Described(object) => object.field(name, prunes),
            Self::Absent | Self::Unknown => Self::Unknown,
        }
    }

    /// Returns what a macro with that many variables binds to each, going over this list or map.
    pub fn bindings(self, variables: usize, prunes: bool) -> Vec<Self> {
        let mut bindings = vec![Self::Unknown; variables.saturating_sub(1)];
        if let Self::Described(range) = self
            && let Some(element) = range.element(variables, prunes)
        {
            bindings.push(Self::Described(element));
        } else {
            bindings.push(Self::Unknown);
        }
        bindings
    }

    /// Returns `None` if some objects have the value and others may not.
    pub fn is_present(self) -> Option<bool> {
        match self {
            Self::Absent => Some(false),
            Self::Default(_) => Some(true),
            Self::Described(value) if value.is_always_present => Some(true),
            Self::Described(_) | Self::Unknown => None,
        }
    }
}
