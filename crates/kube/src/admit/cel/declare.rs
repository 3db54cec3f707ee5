//! Gives a schema its CEL type, with the sizes that the server assumes for its values when it
//! estimates cost.
//!
//! This mirrors `SchemaDeclType` in k8s.io/apiserver/pkg/cel/common.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ptr;
use std::sync::Arc;

use crate::schema::{Schema, Type, is_meta_field};
use crdvet_base::kube::{Feature, KubeVersion};
use crdvet_cel::{self as cel, Declaration, escape};
use crdvet_yaml::Node;

/// The size of the largest request. The server assumes that a value without a bound fills it.
const REQUEST_BYTES: u64 = 3 << 20;
/// The room that such a value has inside its quotes or brackets.
const CONTENT_BYTES: u64 = REQUEST_BYTES - 2;
const BYTES_PER_CHARACTER: u64 = 4;
const NAME_CHARACTERS: u64 = 253;
/// The length of `""`, `[]` and `{}` in JSON.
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
        if schema.int_or_string {
            return kube
                .has(Feature::CostIntOrStringLength)
                .then_some(Self::Length);
        }
        match schema.ty {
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

/// Makes CEL declarations from schemas, and remembers which schema each came from.
pub struct Declarations<'s, 'a> {
    kube: KubeVersion,
    /// The CEL package knows nothing of schemas, so a declaration is looked up here by its address.
    sources: HashMap<usize, DeclarationSource<'s, 'a>>,
}

struct DeclarationSource<'s, 'a> {
    /// This is `None` for the fields that the server adds to every resource, such as `apiVersion`.
    schema: Option<&'s Schema<'a>>,
    /// The length of the shortest JSON that a value of the declaration can have.
    least_bytes: u64,
    /// Holding the declaration keeps its address from being used for another one.
    _declaration: Arc<Declaration>,
}

/// A declaration, with the length of the shortest JSON that one of its values can have.
struct SizedDeclaration {
    declaration: Declaration,
    least_bytes: u64,
}

impl SizedDeclaration {
    fn scalar(ty: cel::Type, most_bytes: u64, least_bytes: u64) -> Self {
        Self {
            declaration: Declaration::scalar(ty, most_bytes),
            least_bytes,
        }
    }
}

fn address(declaration: &Declaration) -> usize {
    ptr::from_ref(declaration).addr()
}

/// Whether rules see the server's own `apiVersion`, `kind` and `metadata` in place of those in a
/// resource's schema.
///
/// The server keeps the schema's only if it describes all that a rule may read
/// (`WithTypeAndObjectMeta`).
pub(super) fn replaces_meta_fields(resource: &Schema<'_>) -> bool {
    let Some(metadata) = resource.property("metadata") else {
        return true;
    };
    let is_complete = has_string_property(resource, "apiVersion")
        && has_string_property(resource, "kind")
        && metadata.ty == Type::Object
        && has_string_property(metadata, "name")
        && has_string_property(metadata, "generateName");
    !is_complete
}

fn has_string_property(object: &Schema<'_>, name: &str) -> bool {
    object
        .property(name)
        .is_some_and(|property| property.ty == Type::String)
}

impl<'s, 'a> Declarations<'s, 'a> {
    pub(super) fn new(kube: KubeVersion) -> Self {
        Self {
            kube,
            sources: HashMap::new(),
        }
    }

    /// Returns the schema that the declaration was made from.
    pub fn schema(&self, declaration: &Declaration) -> Option<&'s Schema<'a>> {
        self.sources.get(&address(declaration))?.schema
    }

    /// Returns how many values of the declaration fit in one request, with a comma after each.
    pub fn most_in_a_request(&self, declaration: &Declaration) -> u64 {
        REQUEST_BYTES / (self.least_bytes(declaration) + 1)
    }

    fn least_bytes(&self, declaration: &Declaration) -> u64 {
        self.sources
            .get(&address(declaration))
            .map_or(0, |source| source.least_bytes)
    }

    fn register(
        &mut self,
        sized: SizedDeclaration,
        schema: Option<&'s Schema<'a>>,
    ) -> Arc<Declaration> {
        let declaration = Arc::new(sized.declaration);
        let source = DeclarationSource {
            schema,
            least_bytes: sized.least_bytes,
            _declaration: declaration.clone(),
        };
        self.sources.insert(address(&declaration), source);
        declaration
    }

    /// Returns `None` for a schema with no type, and for a list or a map of such values.
    pub(super) fn declare(
        &mut self,
        schema: &'s Schema<'a>,
        is_root: bool,
    ) -> Option<Arc<Declaration>> {
        let sized = if schema.int_or_string {
            let most = self.written_size(schema).unwrap_or(CONTENT_BYTES);
            SizedDeclaration::scalar(cel::Type::Dyn, most, 1)
        } else {
            match schema.ty {
                Type::Boolean => SizedDeclaration::scalar(cel::Type::Bool, 0, 4),
                Type::Integer => SizedDeclaration::scalar(cel::Type::Int, 0, 1),
                Type::Number => SizedDeclaration::scalar(cel::Type::Double, 0, 1),
                Type::String => self.declare_string(schema),
                Type::Array => self.declare_list(schema)?,
                Type::Object => match schema.values() {
                    Some(values) => self.declare_map(schema, values)?,
                    None => self.declare_object(schema, is_root || schema.embedded_resource),
                },
                Type::Unset | Type::Invalid => return None,
            }
        };
        Some(self.register(sized, Some(schema)))
    }

    /// Returns the size that `maxItems`, `maxProperties` or `maxLength` gives the schema's values.
    fn written_size(&self, schema: &Schema<'_>) -> Option<u64> {
        let bound = Bound::of(schema, self.kube)?;
        Some(bound.size(schema, bound.written(schema)?))
    }

    fn declare_string(&self, schema: &Schema<'_>) -> SizedDeclaration {
        let mut most = self.written_size(schema);
        // These numbers are the server's constants for the longest and the shortest JSON of each
        // format.
        match schema.format {
            "duration" => SizedDeclaration::scalar(cel::Type::Duration, 32, 3),
            "date" => SizedDeclaration::scalar(cel::Type::Timestamp, 12, 12),
            "date-time" => SizedDeclaration::scalar(cel::Type::Timestamp, 32, 21),
            "byte" => SizedDeclaration::scalar(
                cel::Type::Bytes,
                most.unwrap_or(CONTENT_BYTES),
                EMPTY_BYTES,
            ),
            _ => {
                if most.is_none() && self.kube.has(Feature::CostEnumLength) {
                    most = schema
                        .enum_values
                        .iter()
                        .map(|value| value.text().len() as u64)
                        .max();
                }
                SizedDeclaration::scalar(
                    cel::Type::String,
                    most.unwrap_or(CONTENT_BYTES),
                    EMPTY_BYTES,
                )
            }
        }
    }

    fn declare_list(&mut self, schema: &'s Schema<'a>) -> Option<SizedDeclaration> {
        let items = self.declare(schema.items.as_deref()?, false)?;
        // Each item also takes a comma.
        let most_that_fit = CONTENT_BYTES / (self.least_bytes(&items) + 1);
        let most = self.written_size(schema).unwrap_or(most_that_fit);
        Some(SizedDeclaration {
            declaration: Declaration::list(items, most),
            least_bytes: EMPTY_BYTES,
        })
    }

    fn declare_map(
        &mut self,
        schema: &Schema<'_>,
        values: &'s Schema<'a>,
    ) -> Option<SizedDeclaration> {
        let values = self.declare(values, false)?;
        // Each entry also takes a key of two characters in quotes, a colon and a comma.
        let most_that_fit = CONTENT_BYTES / (self.least_bytes(&values) + 6);
        let most = self.written_size(schema).unwrap_or(most_that_fit);
        Some(SizedDeclaration {
            declaration: Declaration::map(values, most),
            least_bytes: EMPTY_BYTES,
        })
    }

    fn declare_object(&mut self, schema: &'s Schema<'a>, is_resource: bool) -> SizedDeclaration {
        let has_server_fields = is_resource && replaces_meta_fields(schema);
        let mut fields = Vec::new();
        if has_server_fields {
            fields = self.declare_meta_fields(schema);
        }
        let mut untyped = Vec::new();
        for (name, property) in &schema.properties {
            if has_server_fields && is_meta_field(name) {
                continue;
            }
            if let Some(field) = self.declare(property, false) {
                fields.push((name, field));
            } else if let Some(escaped) = escape(name) {
                untyped.push(escaped.into_owned());
            }
        }

        let required: HashSet<&str> = schema.required.iter().map(Node::text).collect();
        let mut least_bytes = EMPTY_BYTES;
        let mut typed = BTreeMap::new();
        for (name, field) in fields {
            let has_default = self
                .schema(&field)
                .is_some_and(|schema| schema.default.is_some());
            if required.contains(name) && !has_default {
                // The field also takes two quotes, a colon and a comma.
                least_bytes += name.len() as u64 + self.least_bytes(&field) + 4;
            }
            if let Some(escaped) = escape(name) {
                typed.insert(escaped.into_owned(), field);
            }
        }
        SizedDeclaration {
            declaration: Declaration::object(typed, untyped),
            least_bytes,
        }
    }

    /// Declares the server's own `apiVersion`, `kind` and `metadata`.
    fn declare_meta_fields(&mut self, resource: &Schema<'_>) -> Vec<(&'a str, Arc<Declaration>)> {
        let mut names = BTreeMap::new();
        // The server adds at least one character to a `generateName`.
        for (field, most_characters) in [
            ("name", NAME_CHARACTERS),
            ("generateName", NAME_CHARACTERS - 1),
        ] {
            let most_bytes = self.name_bytes(resource, field, most_characters);
            names.insert(field.to_owned(), self.declare_server_string(most_bytes));
        }
        let metadata = SizedDeclaration {
            declaration: Declaration::object(names, Vec::new()),
            least_bytes: EMPTY_BYTES,
        };
        let text = self.declare_server_string(CONTENT_BYTES);
        vec![
            ("apiVersion", text.clone()),
            ("kind", text),
            ("metadata", self.register(metadata, None)),
        ]
    }

    /// Returns the size that the estimate takes for `metadata.name` or `metadata.generateName`.
    fn name_bytes(&self, resource: &Schema<'_>, field: &str, mut most_characters: u64) -> u64 {
        if !self.kube.has(Feature::CostNameLength) {
            return CONTENT_BYTES;
        }
        if let Some(metadata) = resource.property("metadata")
            && let Some(name) = metadata.property(field)
            && let Some(max_length) = Bound::Length.written(name)
        {
            most_characters = most_characters.min(max_length);
        }
        most_characters * BYTES_PER_CHARACTER
    }

    fn declare_server_string(&mut self, most_bytes: u64) -> Arc<Declaration> {
        self.register(
            SizedDeclaration::scalar(cel::Type::String, most_bytes, EMPTY_BYTES),
            None,
        )
    }
}
