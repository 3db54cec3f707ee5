//! The CEL type of a schema, with the sizes that the server assumes for its values.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ptr;
use std::sync::Arc;

use crate::schema::{Schema, Type, is_meta_field};
use crdvet_base::kube::{Feature, KubeVersion};
use crdvet_cel::{self as cel, Declaration, escape};
use crdvet_yaml::Node;

/// What has no bound is assumed to fill a whole request.
const REQUEST_BYTES: u64 = 3 << 20;
/// Less its quotes or brackets.
const CONTENT_BYTES: u64 = REQUEST_BYTES - 2;
const BYTES_PER_CHARACTER: u64 = 4;
const NAME_CHARACTERS: u64 = 253;
/// The JSON of `""`, `[]` and `{}`.
const EMPTY_BYTES: u64 = 2;

/// A keyword that limits a value's size, as the cost estimate sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    Items,
    Properties,
    Length,
}

impl Bound {
    /// The keyword that bounds this schema's values, if the estimate heeds one.
    pub fn of(schema: &Schema<'_>, kube: KubeVersion) -> Option<Self> {
        match schema.ty {
            _ if schema.int_or_string => kube
                .has(Feature::CostIntOrStringLength)
                .then_some(Self::Length),
            Type::Array => Some(Self::Items),
            Type::Object if schema.has_additional() => Some(Self::Properties),
            Type::String if !matches!(schema.format, "duration" | "date" | "date-time") => {
                Some(Self::Length)
            }
            _ => None,
        }
    }

    pub fn keyword(self) -> &'static str {
        match self {
            Self::Items => "maxItems",
            Self::Properties => "maxProperties",
            Self::Length => "maxLength",
        }
    }

    /// The keyword's value, if the schema has it.
    pub fn written(self, schema: &Schema<'_>) -> Option<u64> {
        let written = match self {
            Self::Items => schema.max_items,
            Self::Properties => schema.max_properties,
            Self::Length => schema.max_length,
        };
        written.map(|limit| u64::try_from(limit).unwrap_or(0))
    }

    /// The size that the estimate takes for a value of the keyword.
    pub fn size(self, schema: &Schema<'_>, limit: u64) -> u64 {
        let is_text = self == Self::Length && (schema.int_or_string || schema.format != "byte");
        if is_text {
            limit.wrapping_mul(BYTES_PER_CHARACTER)
        } else {
            limit
        }
    }
}

/// Makes declarations, and knows where each came from.
pub struct Declarations<'s, 'a> {
    kube: KubeVersion,
    /// By the declaration's address.
    origins: HashMap<usize, Origin<'s, 'a>>,
}

struct Origin<'s, 'a> {
    /// None for the fields that the server adds to a resource.
    schema: Option<&'s Schema<'a>>,
    /// Of the shortest JSON for a value.
    least_bytes: u64,
    /// Keeps the address from being used again.
    _declaration: Arc<Declaration>,
}

fn address(declaration: &Declaration) -> usize {
    ptr::from_ref(declaration).addr()
}

/// Whether the server puts its own `apiVersion`, `kind` and `metadata` in place of a resource's.
pub(super) fn replaces_meta_fields(resource: &Schema<'_>) -> bool {
    let has_strings = |holder: &Schema<'_>, names: [&str; 2]| {
        names.iter().all(|name| {
            holder
                .property(name)
                .is_some_and(|field| field.ty == Type::String)
        })
    };
    let metadata = resource
        .property("metadata")
        .filter(|metadata| metadata.ty == Type::Object);
    !has_strings(resource, ["apiVersion", "kind"])
        || !metadata.is_some_and(|it| has_strings(it, ["name", "generateName"]))
}

impl<'s, 'a> Declarations<'s, 'a> {
    pub(super) fn new(kube: KubeVersion) -> Self {
        Self {
            kube,
            origins: HashMap::new(),
        }
    }

    pub fn schema(&self, declaration: &Declaration) -> Option<&'s Schema<'a>> {
        self.origins.get(&address(declaration))?.schema
    }

    /// How many such values fit in one request.
    pub fn most_in_a_request(&self, declaration: &Declaration) -> u64 {
        REQUEST_BYTES / (self.least_bytes(declaration) + 1)
    }

    fn least_bytes(&self, declaration: &Declaration) -> u64 {
        self.origins
            .get(&address(declaration))
            .map_or(0, |origin| origin.least_bytes)
    }

    fn note(
        &mut self,
        declaration: Declaration,
        schema: Option<&'s Schema<'a>>,
        least_bytes: u64,
    ) -> Arc<Declaration> {
        let declaration = Arc::new(declaration);
        self.origins.insert(
            address(&declaration),
            Origin {
                schema,
                least_bytes,
                _declaration: declaration.clone(),
            },
        );
        declaration
    }

    /// None for a schema with no type, and for a list or a map of such.
    pub(super) fn declare(
        &mut self,
        schema: &'s Schema<'a>,
        is_root: bool,
    ) -> Option<Arc<Declaration>> {
        let written = Bound::of(schema, self.kube)
            .and_then(|bound| Some(bound.size(schema, bound.written(schema)?)));
        let scalar = Declaration::scalar;
        let (declaration, least_bytes) = match (schema.ty, schema.values()) {
            _ if schema.int_or_string => {
                (scalar(cel::Type::Dyn, written.unwrap_or(CONTENT_BYTES)), 1)
            }
            (Type::Boolean, _) => (scalar(cel::Type::Bool, 0), 4),
            (Type::Integer, _) => (scalar(cel::Type::Int, 0), 1),
            (Type::Number, _) => (scalar(cel::Type::Double, 0), 1),
            (Type::String, _) => match schema.format {
                "duration" => (scalar(cel::Type::Duration, 32), 3),
                "date" => (scalar(cel::Type::Timestamp, 12), 12),
                "date-time" => (scalar(cel::Type::Timestamp, 32), 21),
                "byte" => (
                    scalar(cel::Type::Bytes, written.unwrap_or(CONTENT_BYTES)),
                    EMPTY_BYTES,
                ),
                _ => {
                    let listed = schema
                        .enum_values
                        .iter()
                        .map(|value| value.text().len() as u64)
                        .max();
                    let size =
                        written.or(listed.filter(|_| self.kube.has(Feature::CostEnumLength)));
                    (
                        scalar(cel::Type::String, size.unwrap_or(CONTENT_BYTES)),
                        EMPTY_BYTES,
                    )
                }
            },
            (Type::Array, _) => {
                let items = self.declare(schema.items.as_deref()?, false)?;
                let most = written.unwrap_or(CONTENT_BYTES / (self.least_bytes(&items) + 1));
                (Declaration::list(items, most), EMPTY_BYTES)
            }
            (Type::Object, Some(values)) => {
                let values = self.declare(values, false)?;
                let most = written.unwrap_or(CONTENT_BYTES / (self.least_bytes(&values) + 6));
                (Declaration::map(values, most), EMPTY_BYTES)
            }
            (Type::Object, None) => self.object(schema, is_root || schema.embedded_resource),
            (Type::Unset | Type::Invalid, _) => return None,
        };
        Some(self.note(declaration, Some(schema), least_bytes))
    }

    fn object(&mut self, schema: &'s Schema<'a>, is_resource: bool) -> (Declaration, u64) {
        let replaces = is_resource && replaces_meta_fields(schema);
        let mut fields = if replaces {
            self.meta_fields(schema)
        } else {
            Vec::new()
        };
        let mut untyped = Vec::new();
        for (name, property) in schema
            .properties
            .iter()
            .filter(|(name, _)| !(replaces && is_meta_field(name)))
        {
            match self.declare(property, false) {
                Some(field) => fields.push((name, field)),
                None => untyped.extend(escape(name).map(String::from)),
            }
        }
        let required: HashSet<&str> = schema.required.iter().map(Node::text).collect();
        let mut least_bytes = EMPTY_BYTES;
        for (name, field) in fields.iter().filter(|(name, _)| required.contains(name)) {
            if self
                .schema(field)
                .is_none_or(|field| field.default.is_none())
            {
                // With two quotes, a colon and a comma.
                least_bytes += name.len() as u64 + self.least_bytes(field) + 4;
            }
        }
        let typed = fields
            .into_iter()
            .filter_map(|(name, field)| Some((escape(name)?.into_owned(), field)));
        (Declaration::object(typed.collect(), untyped), least_bytes)
    }

    fn meta_fields(&mut self, resource: &Schema<'_>) -> Vec<(&'a str, Arc<Declaration>)> {
        let is_capped = self.kube.has(Feature::CostNameLength);
        let mut text = |size| {
            self.note(
                Declaration::scalar(cel::Type::String, size),
                None,
                EMPTY_BYTES,
            )
        };
        // At least one character is added to a `generateName`.
        let names = [
            ("name", NAME_CHARACTERS),
            ("generateName", NAME_CHARACTERS - 1),
        ]
        .map(|(name, most)| {
            let written = resource
                .property("metadata")
                .and_then(|it| Bound::Length.written(it.property(name)?));
            let capped = written.unwrap_or(most).min(most) * BYTES_PER_CHARACTER;
            (
                name.to_owned(),
                text(if is_capped { capped } else { CONTENT_BYTES }),
            )
        });
        let (names, text) = (BTreeMap::from(names), text(CONTENT_BYTES));
        let metadata = self.note(Declaration::object(names, Vec::new()), None, EMPTY_BYTES);
        vec![
            ("apiVersion", text.clone()),
            ("kind", text),
            ("metadata", metadata),
        ]
    }
}
