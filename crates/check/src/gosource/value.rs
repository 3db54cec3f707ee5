//! The Go behind one node of a schema, and the steps from there to the nodes below.

use std::collections::{HashMap, HashSet};

use super::declaration::{Declaration, DeclarationId, ReadMarker, Scope};
use super::marker::Marker;
use super::names::{ForeignType, Named, resolve};
use super::package::Marshaler;
use super::repository::GoReader;
use super::span::GoSpan;
use super::syntax::{GoField, GoType};
use crdvet_base::limits::NESTING;
use crdvet_yaml::Node;

/// The markers that controller-gen ignores on a type.
const ONLY_ON_FIELDS: [&str; 5] = [
    "kubebuilder:default",
    "default",
    "kubebuilder:example",
    "nullable",
    "kubebuilder:validation:EmbeddedResource",
];
pub const SCHEMALESS: &str = "kubebuilder:validation:Schemaless";

const TYPE_META_KEYS: [&str; 2] = ["apiVersion", "kind"];

/// What a chain of type names ends in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BaseType<'r> {
    /// One of Go's own, such as `int32`.
    BuiltIn(&'static str),
    Bytes,
    List,
    Map,
    Struct,
    Foreign(ForeignType<'r>),
    /// A field that is marked `Schemaless`, or a part of a foreign type.
    Opaque,
}

/// A declaration whose markers bear on a node of the schema.
#[derive(Clone, Copy)]
pub struct Layer<'r> {
    pub declaration: Declaration<'r>,
    /// Whether it is that of the list above, of whose markers only the `items:` ones count here.
    pub is_of_list: bool,
}

impl<'r> Layer<'r> {
    pub fn markers(&self) -> Vec<ReadMarker<'r>> {
        let mut markers = self.declaration.markers();
        markers.retain(|marker| marker.parsed.definition.is_of_items() == self.is_of_list);
        markers
    }
}

/// All the Go that one node of a schema comes from. controller-gen merges a field, its chain of
/// types and their inlined structs into that node.
#[derive(Clone)]
pub struct GoValue<'r> {
    pub reader: GoReader<'r>,
    /// The name of the last field on the way here that is in the user's code. At the root, it is
    /// the name of the kind's type.
    pub declaration: GoSpan<'r>,
    /// The declarations from the outside in: first the field, and then its types.
    pub layers: Vec<Layer<'r>>,
    /// The markers of those, in the same order.
    pub(super) markers: Vec<Marker<'r>>,
    /// This is None if the type could not be read.
    pub base: Option<BaseType<'r>>,
    pub is_pointer: bool,
    /// The method with which one of the types writes itself.
    pub marshaler: Option<Marshaler>,
    /// The fields of the struct. Its own come before those that it inlines.
    pub fields: Vec<Declaration<'r>>,
    /// The positions in `fields` of those with each key. Inlining can bring in a key twice.
    positions_by_key: HashMap<&'r str, Vec<usize>>,
    items: Vec<(Scope<'r>, &'r GoType)>,
    values: Vec<(Scope<'r>, &'r GoType)>,
    /// The fields through which types of other modules come in.
    foreign: Vec<GoSpan<'r>>,
    /// The field that inlines `metav1.TypeMeta`, which is known to bring in only its two keys.
    type_meta: Option<GoSpan<'r>>,
    /// Whether one of the user's own types could not be read.
    pub has_unreadable_type: bool,
    /// The types that have been merged in, so that one that holds itself is not followed again.
    followed: HashSet<DeclarationId>,
}

impl<'r> GoValue<'r> {
    fn new(reader: GoReader<'r>, declaration: GoSpan<'r>) -> Self {
        Self {
            reader,
            declaration,
            layers: Vec::new(),
            markers: Vec::new(),
            base: None,
            is_pointer: false,
            marshaler: None,
            fields: Vec::new(),
            positions_by_key: HashMap::new(),
            items: Vec::new(),
            values: Vec::new(),
            foreign: Vec::new(),
            type_meta: None,
            has_unreadable_type: false,
            followed: HashSet::new(),
        }
    }

    /// Returns the value of a type or of a field. Returns None past a limit, as all steps do.
    pub fn of(declaration: Declaration<'r>) -> Option<Self> {
        let mut go_value = Self::new(declaration.reader, declaration.name());
        if declaration.as_field().is_some() {
            go_value.add_field(declaration, 0)?;
        } else {
            go_value.add_declared_type(declaration, true, declaration.name(), 0)?;
        }
        Some(go_value)
    }

    pub fn property(&self, key: &str) -> Option<Self> {
        let mut named = self.fields_named(key);
        let Some(first) = named.next() else {
            if let Some(field) = self.type_meta
                && TYPE_META_KEYS.contains(&key)
            {
                return Some(self.inside_foreign_type(field));
            }
            return self.foreign_part();
        };
        let mut go_value = Self::of(first)?;
        for field in named {
            go_value.add_field(field, 0)?;
        }
        Some(go_value)
    }

    pub fn items(&self) -> Option<Self> {
        let mut go_value = self.element(&self.items)?;
        go_value.markers.splice(
            ..0,
            self.markers.iter().filter_map(|marker| marker.for_items()),
        );
        let own_layers = self.layers.iter().filter(|layer| !layer.is_of_list);
        let as_list = own_layers.map(|layer| Layer {
            is_of_list: true,
            ..*layer
        });
        go_value.layers.splice(..0, as_list);
        Some(go_value)
    }

    pub fn values(&self) -> Option<Self> {
        self.element(&self.values)
    }

    /// Returns the field that has this value, unless it is an item, a map's value or a type.
    pub fn field(&self) -> Option<(Declaration<'r>, &'r GoField)> {
        let layer = self.layers.first().filter(|layer| !layer.is_of_list)?;
        Some((layer.declaration, layer.declaration.as_field()?))
    }

    /// Whether a type of another module is merged in here. Its source is not read.
    pub fn is_foreign(&self) -> bool {
        !self.foreign.is_empty()
    }

    pub fn has_field(&self, key: &str) -> bool {
        self.positions_by_key.contains_key(key)
    }

    /// Whether controller-gen may write a property of this name here. A foreign type may bring in
    /// any.
    pub fn may_have_property(&self, key: &str) -> bool {
        self.has_field(key)
            || self.is_foreign()
            || (self.type_meta.is_some() && TYPE_META_KEYS.contains(&key))
    }

    /// Whether the schema has just the properties that controller-gen would write from this Go.
    pub fn fits(&self, schema: &Node) -> bool {
        let written = schema.entries_of("properties");
        self.reader.spend(written.len()).is_some()
            && !self.has_unreadable_type
            && self.positions_by_key.keys().all(|key| {
                schema
                    .get("properties")
                    .is_some_and(|all| all.get(key).is_some())
            })
            && written
                .iter()
                .all(|entry| self.may_have_property(&entry.key))
    }

    pub fn fields_named(&self, key: &str) -> impl Iterator<Item = Declaration<'r>> {
        let positions = self.positions_by_key.get(key).into_iter().flatten();
        positions.filter_map(|&position| self.fields.get(position).copied())
    }

    fn element(&self, types: &[(Scope<'r>, &'r GoType)]) -> Option<Self> {
        if types.is_empty() {
            return self.foreign_part();
        }
        let mut go_value = Self::new(self.reader, self.declaration);
        for &(scope, ty) in types {
            go_value.add_type(scope, ty, self.declaration, 0)?;
        }
        Some(go_value)
    }

    /// Returns the Go behind something that none of the user's types declares. If several foreign
    /// types are inlined, it may come from any of them.
    fn foreign_part(&self) -> Option<Self> {
        if self.has_unreadable_type {
            return None;
        }
        match self.foreign[..] {
            [] => None,
            [only] => Some(self.inside_foreign_type(only)),
            _ => Some(self.inside_foreign_type(self.declaration)),
        }
    }

    /// Returns a value inside a foreign type, which is shown at the field that brings the type in.
    fn inside_foreign_type(&self, field: GoSpan<'r>) -> Self {
        Self {
            foreign: vec![field],
            base: Some(BaseType::Opaque),
            ..Self::new(self.reader, field)
        }
    }

    fn add_layer(&mut self, declaration: Declaration<'r>) -> Option<()> {
        self.reader.spend(declaration.comments().len())?;
        self.layers.push(Layer {
            declaration,
            is_of_list: false,
        });
        let is_field = declaration.as_field().is_some();
        for marker in Marker::of(declaration) {
            if is_field || !ONLY_ON_FIELDS.iter().any(|name| marker.is(name)) {
                self.markers.push(marker);
            }
        }
        Some(())
    }

    fn add_field(&mut self, field: Declaration<'r>, depth: usize) -> Option<()> {
        self.add_layer(field)?;
        if Marker::of(field).any(|marker| marker.is(SCHEMALESS)) {
            self.base.get_or_insert(BaseType::Opaque);
            return Some(());
        }
        self.add_type(field.scope, field.ty(), field.name(), depth)
    }

    /// Merges a type in. `field` is the field that has it. The first type to end its chain is the
    /// base, and those after it are inlined in that one.
    fn add_type(
        &mut self,
        scope: Scope<'r>,
        ty: &'r GoType,
        field: GoSpan<'r>,
        depth: usize,
    ) -> Option<()> {
        self.reader.spend(1)?;
        if depth >= NESTING {
            return None;
        }
        match ty {
            GoType::Pointer(target) => {
                self.is_pointer |= self.base.is_none();
                self.add_type(scope, target, field, depth + 1)?;
            }
            GoType::List(_) if ty.is_bytes() => {
                self.base.get_or_insert(BaseType::Bytes);
            }
            GoType::List(item) => {
                self.base.get_or_insert(BaseType::List);
                self.items.push((scope, item));
            }
            GoType::Map(value) => {
                self.base.get_or_insert(BaseType::Map);
                self.values.push((scope, value));
            }
            GoType::Struct(fields) => {
                self.base.get_or_insert(BaseType::Struct);
                self.add_struct(scope, fields, depth)?;
            }
            GoType::Named { package, name } => {
                match resolve(self.reader, scope, package.as_deref(), name) {
                    Named::Own(declaration) => {
                        self.add_declared_type(declaration, package.is_some(), field, depth)?;
                    }
                    Named::BuiltIn(name) => {
                        self.base.get_or_insert(BaseType::BuiltIn(name));
                    }
                    Named::Foreign(foreign) => {
                        self.base.get_or_insert(BaseType::Foreign(foreign));
                        if foreign.is_meta("TypeMeta") {
                            self.type_meta = Some(field);
                        } else {
                            self.foreign.push(field);
                        }
                    }
                    Named::Unknown => self.has_unreadable_type = true,
                }
            }
            GoType::Unknown => self.has_unreadable_type = true,
        }
        Some(())
    }

    fn add_struct(&mut self, scope: Scope<'r>, fields: &'r [GoField], depth: usize) -> Option<()> {
        self.reader.spend(fields.len())?;
        for field in fields {
            if let Some(key) = &field.key {
                self.positions_by_key
                    .entry(key)
                    .or_default()
                    .push(self.fields.len());
                self.fields
                    .push(Declaration::of_field(self.reader, scope, field));
            }
        }
        // controller-gen lists the rules of inlined structs from the last to the first.
        for field in fields.iter().rev() {
            if field.key.is_none() {
                self.add_field(Declaration::of_field(self.reader, scope, field), depth + 1)?;
            }
        }
        Some(())
    }

    fn add_declared_type(
        &mut self,
        declaration: Declaration<'r>,
        is_imported: bool,
        field: GoSpan<'r>,
        depth: usize,
    ) -> Option<()> {
        if !self.followed.insert(declaration.id()) {
            return Some(());
        }
        if is_imported || !declaration.is_alias_of_declared_type() {
            self.add_layer(declaration)?;
        }
        self.marshaler = self.marshaler.or(declaration.marshaler());
        self.add_type(declaration.scope, declaration.ty(), field, depth + 1)
    }
}
