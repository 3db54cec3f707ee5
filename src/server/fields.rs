//! What a place in a resource may hold, by its CRD's schema or by a Go type of Kubernetes.

use crate::commands::editor::Checker;
use crate::workspace::{Model, group_and_version};
use crdvet_base::kube::KubeVersion;
use crdvet_kube::builtin::{BuiltIn, Shape};
use crdvet_kube::schema::{Schema, Type};
use crdvet_yaml::{Node, Step, Value};

use std::path::Path;

const OBJECT_META: &str = "meta.v1.ObjectMeta";

#[derive(Clone, Copy)]
pub enum Field<'m> {
    /// With whether it describes a whole Kubernetes object.
    Schema(&'m Schema<'m>, bool, KubeVersion),
    Go(Shape, KubeVersion),
}

/// What an object is checked against.
pub struct Kind<'d> {
    /// The copies of its CRD, the best first.
    models: Vec<Model<'d>>,
    version: String,
    built_in: Option<Shape>,
    kube: KubeVersion,
}

impl<'d> Kind<'d> {
    pub fn of(object: &Node, file: &Path, checker: &Checker<'d>) -> Self {
        let (group, version) = group_and_version(object);
        Self {
            models: checker.models(group, object.text_of("kind"), file),
            version: version.to_owned(),
            built_in: BuiltIn::of(object)
                .filter(|_| checker.engine.settings.builtin)
                .map(|it| it.shape),
            kube: checker.engine.targets().newest(),
        }
    }

    /// The field by each copy of the CRD that has it.
    pub fn at(&self, path: &[Step]) -> impl Iterator<Item = (Field<'_>, Option<&Model<'_>>)> {
        let roots = self.models.iter().filter_map(|model| {
            let schema = model.crd.schema(model.crd.version(&self.version)?)?;
            Some((Field::Schema(schema, true, self.kube), Some(model)))
        });
        let roots = roots.chain(
            self.built_in
                .map(|shape| (Field::Go(shape, self.kube), None)),
        );
        roots.filter_map(|(root, model)| Some((path.iter().try_fold(root, Field::child)?, model)))
    }
}

impl<'m> Field<'m> {
    pub fn schema(self) -> Option<&'m Schema<'m>> {
        if let Self::Schema(schema, ..) = self {
            Some(schema)
        } else {
            None
        }
    }

    pub fn child(self, step: &Step) -> Option<Self> {
        let below =
            |schema: &'m Schema<'m>, kube| Self::Schema(schema, schema.embedded_resource, kube);
        match (self, step) {
            (Self::Schema(_, true, kube), Step::Key(key)) if key == "metadata" => {
                Some(Self::Go(Shape::named(OBJECT_META), kube))
            }
            (Self::Schema(schema, is_resource, kube), Step::Key(key)) => {
                let is_implied = is_resource && (key == "apiVersion" || key == "kind");
                schema
                    .child(key)
                    .map(|it| below(it, kube))
                    .or(is_implied.then_some(Self::Go(Shape::String, kube)))
            }
            (Self::Schema(schema, _, kube), Step::Index(_)) => {
                Some(below(schema.items.as_deref()?, kube))
            }
            (Self::Go(Shape::Struct(holder), kube), Step::Key(key)) => {
                Some(Self::Go(holder.field(key, kube)?.0, kube))
            }
            (Self::Go(Shape::Map(inner), kube), Step::Key(_))
            | (Self::Go(Shape::List(inner), kube), Step::Index(_)) => {
                Some(Self::Go(Shape::named(inner), kube))
            }
            (Self::Go(..), _) => None,
        }
    }

    /// Its own fields. A name may come twice.
    pub fn names(self) -> Vec<&'m str> {
        match self {
            Self::Schema(schema, is_resource, _) => {
                let implied = ["apiVersion", "kind", "metadata"]
                    .into_iter()
                    .filter(|_| is_resource);
                implied.chain(schema.property_names()).collect()
            }
            Self::Go(Shape::Struct(holder), kube) => holder
                .fields(kube)
                .into_iter()
                .map(|(name, _)| name)
                .collect(),
            Self::Go(..) => Vec::new(),
        }
    }

    pub fn requires(self, name: &str) -> bool {
        self.schema().is_some_and(|schema| schema.requires(name))
    }

    /// The values that are worth offering. One may come twice.
    pub fn values(self) -> Vec<Node> {
        let flags = [true, false].map(|flag| Node::from(Value::Bool(flag)));
        let Some(schema) = self.schema() else {
            return if matches!(self, Self::Go(Shape::Bool, _)) {
                flags.into()
            } else {
                Vec::new()
            };
        };
        let branches = [&schema.all_of, &schema.any_of, &schema.one_of]
            .into_iter()
            .flatten();
        let listed: Vec<_> = match schema.enum_values {
            [] => branches
                .flat_map(|branch| branch.enum_values)
                .cloned()
                .collect(),
            own => own.to_vec(),
        };
        match schema.ty {
            _ if !listed.is_empty() => listed,
            Type::Boolean => flags.into(),
            Type::Array | Type::Object => Vec::new(),
            _ => Vec::from_iter(schema.default.cloned()),
        }
    }

    pub fn ty(self) -> Type {
        match self {
            Self::Schema(schema, ..) => schema.ty,
            Self::Go(Shape::Bool, _) => Type::Boolean,
            Self::Go(Shape::Int32 | Shape::Int64, _) => Type::Integer,
            Self::Go(Shape::String | Shape::Bytes | Shape::Time | Shape::MicroTime, _) => {
                Type::String
            }
            Self::Go(Shape::List(_), _) => Type::Array,
            Self::Go(Shape::Map(_) | Shape::Struct(_), _) => Type::Object,
            Self::Go(Shape::Any | Shape::Quantity | Shape::IntOrString, _) => Type::Unset,
        }
    }

    /// As in "array of string" and "integer (int32)".
    pub fn type_name(self) -> String {
        let inner = match self {
            Self::Schema(schema, ..) if schema.int_or_string => return "integer or string".into(),
            Self::Go(Shape::IntOrString, _) => return "integer or string".into(),
            Self::Go(Shape::Quantity, _) => return "quantity".into(),
            Self::Schema(schema, _, kube) => schema
                .values()
                .map(|values| Self::Schema(values, false, kube)),
            Self::Go(Shape::Map(values), kube) => Some(Self::Go(Shape::named(values), kube)),
            Self::Go(..) => None,
        };
        let own = Type::NAMES
            .into_iter()
            .find(|name| Type::named(name) == self.ty())
            .unwrap_or("any");
        match (
            inner,
            self.child(&Step::Index(0)),
            self.schema().map_or("", |schema| schema.format),
        ) {
            (Some(values), ..) => format!("map of {}", values.type_name()),
            (_, Some(items), _) => format!("array of {}", items.type_name()),
            (.., "") => own.to_owned(),
            (.., format) => format!("{own} ({format})"),
        }
    }
}
