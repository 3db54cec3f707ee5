//! The type of `object` or `params`, for finding the fields that an expression misspells.
//!
//! One policy often serves several kinds, and tests `object.kind` before it reads a field. So the
//! type has the fields of all those kinds, and a field is missing only if none of them has it.

use std::collections::BTreeMap;

use crate::builtin::Shape;
use crate::schema::{self, Schema};
use crdvet_base::kube::KubeVersion;
use crdvet_cel::Type;

#[derive(Clone, Debug, PartialEq)]
pub enum FieldTypes {
    /// A value of which nothing is assumed.
    Any,
    Scalar(Type),
    List(Box<Self>),
    Map(Box<Self>),
    Object(BTreeMap<String, Self>),
}

impl FieldTypes {
    pub fn of_built_in(shape: Shape, kube: KubeVersion) -> Self {
        match shape {
            Shape::Bool => Self::Scalar(Type::Bool),
            Shape::Int32 | Shape::Int64 => Self::Scalar(Type::Int),
            Shape::String | Shape::Bytes | Shape::Quantity | Shape::Time | Shape::MicroTime => {
                Self::Scalar(Type::String)
            }
            Shape::IntOrString | Shape::Any => Self::Any,
            Shape::List(items) => {
                Self::List(Box::new(Self::of_built_in(Shape::named(items), kube)))
            }
            Shape::Map(values) => {
                Self::Map(Box::new(Self::of_built_in(Shape::named(values), kube)))
            }
            Shape::Struct(holder) => {
                let mut fields = BTreeMap::new();
                for (name, field_shape) in holder.fields(kube) {
                    fields.insert(name.to_owned(), Self::of_built_in(field_shape, kube));
                }
                Self::Object(fields)
            }
        }
    }

    /// Takes the schema of a whole custom resource.
    pub fn of_resource(schema: &Schema<'_>, kube: KubeVersion) -> Self {
        let mut types = Self::of_schema(schema, kube);
        types.add_resource_fields(kube);
        types
    }

    fn of_schema(schema: &Schema<'_>, kube: KubeVersion) -> Self {
        if schema.int_or_string || schema.preserve_unknown_fields {
            return Self::Any;
        }
        match schema.ty {
            schema::Type::Boolean => Self::Scalar(Type::Bool),
            schema::Type::Integer => Self::Scalar(Type::Int),
            // A policy sees a string as a string, whatever its `format`.
            schema::Type::String => Self::Scalar(Type::String),
            schema::Type::Array => {
                let items = schema
                    .items
                    .as_deref()
                    .map_or(Self::Any, |items| Self::of_schema(items, kube));
                Self::List(Box::new(items))
            }
            schema::Type::Object => Self::of_object(schema, kube),
            _ => Self::Any,
        }
    }

    fn of_object(schema: &Schema<'_>, kube: KubeVersion) -> Self {
        if schema.has_additional() {
            let values = schema
                .values()
                .map_or(Self::Any, |values| Self::of_schema(values, kube));
            return Self::Map(Box::new(values));
        }
        let mut fields = BTreeMap::new();
        for (name, property) in &schema.properties {
            fields.insert((*name).to_owned(), Self::of_schema(property, kube));
        }
        let mut object = Self::Object(fields);
        if schema.embedded_resource {
            object.add_resource_fields(kube);
        }
        object
    }

    fn add_resource_fields(&mut self, kube: KubeVersion) {
        if let Self::Object(fields) = self {
            fields.insert("apiVersion".to_owned(), Self::Scalar(Type::String));
            fields.insert("kind".to_owned(), Self::Scalar(Type::String));
            fields.insert(
                "metadata".to_owned(),
                Self::of_built_in(Shape::named("meta.v1.ObjectMeta"), kube),
            );
        }
    }

    /// Returns the type of a value that has either of the two types.
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        match (self, other) {
            (Self::List(one), Self::List(other)) => Self::List(Box::new(one.or(*other))),
            (Self::Map(one), Self::Map(other)) => Self::Map(Box::new(one.or(*other))),
            (Self::Object(mut fields), Self::Object(others)) => {
                for (name, other) in others {
                    let joined = match fields.remove(&name) {
                        Some(own) => own.or(other),
                        None => other,
                    };
                    fields.insert(name, joined);
                }
                Self::Object(fields)
            }
            (one, other) if one == other => one,
            _ => Self::Any,
        }
    }

    pub fn to_cel(&self) -> Type {
        match self {
            Self::Any => Type::Dyn,
            Self::Scalar(ty) => ty.clone(),
            Self::List(items) => Type::list(items.to_cel()),
            Self::Map(values) => Type::map(Type::String, values.to_cel()),
            Self::Object(fields) => Type::object(
                fields
                    .iter()
                    .map(|(name, field)| (name.as_str(), field.to_cel())),
            ),
        }
    }
}
