//! What a place in a resource may hold, according to its CRD's schema or to a Go type of
//! Kubernetes.

use std::path::Path;
use std::sync::Arc;

use crate::commands::editor::Checker;
use crdvet_base::kube::KubeVersion;
use crdvet_check::project::{CrdCopy, CrdModel, group_and_version};
use crdvet_kube::builtin::{BuiltIn, Shape};
use crdvet_kube::schema::{Schema, Type};
use crdvet_yaml::{Node, Step, Value};

const OBJECT_META: &str = "meta.v1.ObjectMeta";

/// What an object is checked against.
pub struct ObjectType {
    /// The copies of its CRD, the best first.
    crds: Vec<Arc<CrdCopy>>,
    version: String,
    built_in: Option<Shape>,
    kube: KubeVersion,
}

#[derive(Clone, Copy)]
pub struct Field<'m> {
    description: Description<'m>,
    /// The CRD that the field's object is checked against, unless it is of a built-in kind.
    pub crd: Option<&'m CrdModel>,
    kube: KubeVersion,
}

#[derive(Clone, Copy)]
enum Description<'m> {
    Schema {
        schema: &'m Schema<'m>,
        /// Whether this is a whole Kubernetes object, which has `apiVersion`, `kind` and `metadata`
        /// too.
        is_resource: bool,
    },
    Go(Shape),
}

impl ObjectType {
    pub fn of(object: &Node, file: &Path, checker: &Checker) -> Self {
        let (group, version) = group_and_version(object);
        let mut built_in = None;
        if checker.project.settings().builtin {
            built_in = BuiltIn::of(object).map(|kind| kind.shape);
        }
        Self {
            crds: checker.crds_for(group, object.text_of("kind"), file),
            version: version.to_owned(),
            built_in,
            kube: checker.project.targets().newest(),
        }
    }

    /// Returns the field at the path, once for each copy of the CRD that has it.
    pub fn fields_at(&self, path: &[Step]) -> Vec<Field<'_>> {
        let mut roots = Vec::new();
        for copy in &self.crds {
            if let Ok(model) = copy.model()
                && let Some(version) = model.crd().version(&self.version)
                && let Some(schema) = model.crd().schema(version)
            {
                let description = Description::Schema {
                    schema,
                    is_resource: true,
                };
                roots.push(Field {
                    description,
                    crd: Some(model),
                    kube: self.kube,
                });
            }
        }
        if let Some(shape) = self.built_in {
            roots.push(Field {
                description: Description::Go(shape),
                crd: None,
                kube: self.kube,
            });
        }
        roots
            .into_iter()
            .filter_map(|root| path.iter().try_fold(root, Field::child))
            .collect()
    }
}

impl<'m> Field<'m> {
    pub fn schema(self) -> Option<&'m Schema<'m>> {
        match self.description {
            Description::Schema { schema, .. } => Some(schema),
            Description::Go(_) => None,
        }
    }

    fn with_schema(self, schema: &'m Schema<'m>) -> Self {
        Self {
            description: Description::Schema {
                schema,
                is_resource: schema.embedded_resource,
            },
            ..self
        }
    }

    fn with_shape(self, shape: Shape) -> Self {
        Self {
            description: Description::Go(shape),
            ..self
        }
    }

    pub fn child(self, step: &Step) -> Option<Self> {
        match step {
            Step::Key(key) => self.property(key),
            Step::Index(_) => self.list_item(),
        }
    }

    pub fn property(self, name: &str) -> Option<Self> {
        match self.description {
            Description::Schema {
                is_resource: true, ..
            } if name == "metadata" => Some(self.with_shape(Shape::named(OBJECT_META))),
            Description::Schema {
                schema,
                is_resource,
            } => match schema.child(name) {
                Some(child) => Some(self.with_schema(child)),
                None if is_resource && (name == "apiVersion" || name == "kind") => {
                    Some(self.with_shape(Shape::String))
                }
                None => None,
            },
            Description::Go(Shape::Struct(go_struct)) => {
                let (shape, _) = go_struct.field(name, self.kube)?;
                Some(self.with_shape(shape))
            }
            Description::Go(_) => self.map_value(),
        }
    }

    pub fn list_item(self) -> Option<Self> {
        match self.description {
            Description::Schema { schema, .. } => Some(self.with_schema(schema.items.as_deref()?)),
            Description::Go(Shape::List(item)) => Some(self.with_shape(Shape::named(item))),
            Description::Go(_) => None,
        }
    }

    fn map_value(self) -> Option<Self> {
        match self.description {
            Description::Schema { schema, .. } => Some(self.with_schema(schema.values()?)),
            Description::Go(Shape::Map(value)) => Some(self.with_shape(Shape::named(value))),
            Description::Go(_) => None,
        }
    }

    /// A name may come twice.
    pub fn property_names(self) -> Vec<&'m str> {
        let mut names = Vec::new();
        match self.description {
            Description::Schema {
                schema,
                is_resource,
            } => {
                if is_resource {
                    names.extend(["apiVersion", "kind", "metadata"]);
                }
                names.extend(schema.property_names());
            }
            Description::Go(Shape::Struct(go_struct)) => {
                names.extend(
                    go_struct
                        .fields(self.kube)
                        .into_iter()
                        .map(|(name, _)| name),
                );
            }
            Description::Go(_) => {}
        }
        names
    }

    pub fn requires(self, name: &str) -> bool {
        self.schema().is_some_and(|schema| schema.requires(name))
    }

    /// Returns the values that are worth offering. One may come twice.
    pub fn likely_values(self) -> Vec<Node> {
        let listed = self.schema().map(enum_values).unwrap_or_default();
        if !listed.is_empty() {
            return listed;
        }
        match self.ty() {
            Type::Boolean => vec![Value::Bool(true).into(), Value::Bool(false).into()],
            Type::Array | Type::Object => Vec::new(),
            _ => Vec::from_iter(self.schema().and_then(|schema| schema.default).cloned()),
        }
    }

    pub fn ty(self) -> Type {
        match self.description {
            Description::Schema { schema, .. } => schema.ty,
            Description::Go(shape) => match shape {
                Shape::Bool => Type::Boolean,
                Shape::Int32 | Shape::Int64 => Type::Integer,
                Shape::String | Shape::Bytes | Shape::Time | Shape::MicroTime => Type::String,
                Shape::List(_) => Type::Array,
                Shape::Map(_) | Shape::Struct(_) => Type::Object,
                Shape::Any | Shape::Quantity | Shape::IntOrString => Type::Unset,
            },
        }
    }

    /// Returns a name such as "array of string" or "integer (int32)".
    pub fn type_name(self) -> String {
        match self.description {
            Description::Schema { schema, .. } if schema.int_or_string => {
                return "integer or string".into();
            }
            Description::Go(Shape::IntOrString) => return "integer or string".into(),
            Description::Go(Shape::Quantity) => return "quantity".into(),
            _ => {}
        }
        if let Some(value) = self.map_value() {
            return format!("map of {}", value.type_name());
        }
        if let Some(item) = self.list_item() {
            return format!("array of {}", item.type_name());
        }
        let name = Type::NAMES
            .into_iter()
            .find(|name| Type::named(name) == self.ty())
            .unwrap_or("any");
        match self.schema() {
            Some(schema) if !schema.format.is_empty() => format!("{name} ({})", schema.format),
            _ => name.to_owned(),
        }
    }

    /// Returns the type's name, and whether the field is required.
    pub fn summary(self, is_required: bool) -> String {
        if is_required {
            format!("{}, required", self.type_name())
        } else {
            self.type_name()
        }
    }
}

/// Returns the schema's own `enum`, or else those of its branches.
fn enum_values(schema: &Schema<'_>) -> Vec<Node> {
    let mut values = schema.enum_values.to_vec();
    if values.is_empty() {
        for branch in schema
            .all_of
            .iter()
            .chain(&schema.any_of)
            .chain(&schema.one_of)
        {
            values.extend_from_slice(branch.enum_values);
        }
    }
    values
}
