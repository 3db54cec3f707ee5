//! What the old schema tells of the values that a rule reads.

use crate::rules::diff::pair::Pair;
use crate::rules::diff::witness::Fit;
use crdvet_kube::schema::{Type, is_meta_field};
use crdvet_yaml::Node;

/// What resources of the old CRD have at one place, once the new CRD has read them.
#[derive(Clone, Copy)]
pub enum Held<'p, 'a> {
    /// The field is new.
    Nothing,
    /// The field is new, and has this default.
    Default(&'a Node),
    Value {
        fit: Fit<'p, 'a>,
        /// Every holder has it.
        is_sure: bool,
        /// Fields that the old schema does not name were kept.
        is_open: bool,
        is_resource: bool,
    },
    Unknown,
}

impl<'p, 'a> Held<'p, 'a> {
    pub fn of_self(pair: &Pair<'p, 'a>) -> Self {
        let (is_open, is_resource) = (pair.old.keeps_unknown(), pair.old.is_resource);
        Self::Value {
            fit: pair.fit(),
            is_sure: true,
            is_open,
            is_resource,
        }
    }

    fn of(fit: Fit<'p, 'a>, is_sure: bool, is_in_open: bool) -> Self {
        let is_open = is_in_open || fit.old.preserve_unknown_fields;
        Self::Value {
            fit,
            is_sure,
            is_open,
            is_resource: fit.old.embedded_resource,
        }
    }

    /// `prunes` is false if the old CRD kept unknown fields everywhere.
    pub fn field(self, name: &str, prunes: bool) -> Self {
        let (fit, is_open) = match self {
            Self::Default(value) => return value.field(name).map_or(Self::Unknown, Self::Default),
            Self::Value {
                is_resource: true, ..
            } if is_meta_field(name) => return Self::Unknown,
            Self::Value { fit, is_open, .. } => (fit, is_open || fit.old.has_additional()),
            Self::Nothing | Self::Unknown => return Self::Unknown,
        };
        let new = fit.new.and_then(|new| new.property(name));
        match (fit.field(name), new) {
            (Some(field), _) => {
                let is_written = fit.old.requires(name) && field.old.default.is_none();
                let is_sure = is_written || new.is_some_and(|new| new.default.is_some());
                Self::of(field, is_sure && !field.old.nullable, !prunes)
            }
            (None, Some(new)) if !is_open => new.default.map_or(Self::Nothing, Self::Default),
            (None, _) => Self::Unknown,
        }
    }

    /// What a macro with that many variables binds to each, going over this list or map.
    pub fn bindings(self, variables: usize, prunes: bool) -> Vec<Self> {
        let element = match self {
            Self::Value { fit, is_open, .. } if fit.old.ty == Type::Array => {
                fit.items().map(|item| Self::of(item, true, is_open))
            }
            Self::Value { fit, .. } if variables == 2 => fit.old.values().map(|old| {
                Self::of(
                    Fit {
                        old,
                        new: fit.new.and_then(|new| new.values()),
                    },
                    true,
                    !prunes,
                )
            }),
            _ => None,
        };
        let mut bindings = vec![Self::Unknown; variables.saturating_sub(1)];
        bindings.push(element.unwrap_or(Self::Unknown));
        bindings
    }

    /// None if some holders have it and others may not.
    pub fn is_present(self) -> Option<bool> {
        match self {
            Self::Nothing => Some(false),
            Self::Default(_) | Self::Value { is_sure: true, .. } => Some(true),
            Self::Value { .. } | Self::Unknown => None,
        }
    }
}
