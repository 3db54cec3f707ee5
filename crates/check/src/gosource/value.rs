//! The Go behind one node of a schema, and the steps from there to the nodes below.

use std::collections::HashSet;
use std::ptr;

use super::marker::Marker;
use super::package::GoFile;
use super::repository::{GoReader, PackageFolder};
use super::span::GoSpan;
use super::syntax::{GoField, GoType, TypeDeclaration};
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

const BUILT_IN: [&str; 17] = [
    "bool", "byte", "float32", "float64", "int", "int8", "int16", "int32", "int64", "rune",
    "string", "uint", "uint8", "uint16", "uint32", "uint64", "uintptr",
];
const META_PACKAGE: &str = "k8s.io/apimachinery/pkg/apis/meta/v1";
const TYPE_META_KEYS: [&str; 2] = ["apiVersion", "kind"];

/// The file and the package in which a name is looked up.
#[derive(Clone, Copy)]
pub struct Scope<'r> {
    pub folder: &'r PackageFolder,
    pub file: &'r GoFile,
}

/// All the Go that one node of a schema comes from. controller-gen merges a field, its chain of
/// types and their inlined structs into that node.
#[derive(Clone)]
pub struct GoValue<'r> {
    reader: GoReader<'r>,
    /// The name of the last field on the way here that is in the user's code. At the root, it is
    /// the name of the kind's type.
    pub declaration: GoSpan<'r>,
    /// The markers from the outside in: first the field's, and then its type's.
    pub markers: Vec<Marker<'r>>,
    /// The fields of the struct. Its own come before those that it inlines.
    fields: Vec<(Scope<'r>, &'r GoField)>,
    items: Vec<(Scope<'r>, &'r GoType)>,
    values: Vec<(Scope<'r>, &'r GoType)>,
    /// The fields through which types of other modules come in.
    foreign: Vec<GoSpan<'r>>,
    /// The field that inlines `metav1.TypeMeta`, which is known to bring in only its two keys.
    type_meta: Option<GoSpan<'r>>,
    /// Whether one of the user's own types could not be read.
    has_unreadable_type: bool,
    /// The types that have been merged in, so that one that holds itself is not followed again.
    followed: HashSet<*const TypeDeclaration>,
}

/// What the name of a type refers to.
enum Named<'r> {
    Own(Scope<'r>, &'r TypeDeclaration),
    BuiltIn,
    TypeMeta,
    Foreign,
    Unknown,
}

impl<'r> GoValue<'r> {
    fn new(reader: GoReader<'r>, declaration: GoSpan<'r>) -> Self {
        Self {
            reader,
            declaration,
            markers: Vec::new(),
            fields: Vec::new(),
            items: Vec::new(),
            values: Vec::new(),
            foreign: Vec::new(),
            type_meta: None,
            has_unreadable_type: false,
            followed: HashSet::new(),
        }
    }

    pub fn of_kind(
        reader: GoReader<'r>,
        scope: Scope<'r>,
        kind: &'r TypeDeclaration,
    ) -> Option<Self> {
        let mut go_value = Self::new(reader, GoSpan::new(scope.file, &kind.name));
        go_value.add_markers_of(scope, kind);
        go_value.add_type(scope, &kind.ty, go_value.declaration, 0)?;
        Some(go_value)
    }

    pub fn property(&self, key: &str) -> Option<Self> {
        let named: Vec<_> = self.fields_named(key).collect();
        let Some((scope, first)) = named.first() else {
            if let Some(field) = self.type_meta
                && TYPE_META_KEYS.contains(&key)
            {
                return Some(self.inside_foreign_type(field));
            }
            return self.foreign_part();
        };
        let mut go_value = Self::new(self.reader, GoSpan::new(scope.file, &first.name));
        for &&(scope, field) in &named {
            go_value.add_field(scope, field, 0)?;
        }
        Some(go_value)
    }

    pub fn items(&self) -> Option<Self> {
        let mut go_value = self.element(&self.items)?;
        go_value.markers.splice(
            ..0,
            self.markers.iter().filter_map(|marker| marker.for_items()),
        );
        Some(go_value)
    }

    pub fn values(&self) -> Option<Self> {
        self.element(&self.values)
    }

    /// Whether a type of another module is merged in here. Its source is not read.
    pub fn is_foreign(&self) -> bool {
        !self.foreign.is_empty()
    }

    pub fn has_field(&self, key: &str) -> bool {
        self.fields_named(key).next().is_some()
    }

    /// Whether the schema has just the properties that controller-gen would write from this Go.
    pub fn fits(&self, schema: &Node) -> bool {
        let own: HashSet<_> = self
            .fields
            .iter()
            .filter_map(|(_, field)| field.key.as_deref())
            .collect();
        let written: HashSet<_> = schema
            .entries_of("properties")
            .iter()
            .map(|entry| &*entry.key)
            .collect();
        if self.reader.spend(written.len()).is_none()
            || self.has_unreadable_type
            || !own.is_subset(&written)
        {
            return false;
        }
        // A foreign type may bring in any property.
        if self.is_foreign() {
            return true;
        }
        written
            .difference(&own)
            .all(|key| self.type_meta.is_some() && TYPE_META_KEYS.contains(key))
    }

    fn fields_named(&self, key: &str) -> impl Iterator<Item = &(Scope<'r>, &'r GoField)> {
        self.fields
            .iter()
            .filter(move |(_, field)| field.key.as_deref() == Some(key))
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
            ..Self::new(self.reader, field)
        }
    }

    fn add_markers_of(&mut self, scope: Scope<'r>, declaration: &'r TypeDeclaration) {
        let markers = Marker::all(scope.file, &declaration.markers);
        self.markers
            .extend(markers.filter(|marker| !ONLY_ON_FIELDS.iter().any(|name| marker.is(name))));
    }

    fn add_field(&mut self, scope: Scope<'r>, field: &'r GoField, depth: usize) -> Option<()> {
        self.reader.spend(field.markers.len())?;
        self.markers.extend(Marker::all(scope.file, &field.markers));
        if Marker::all(scope.file, &field.markers).any(|marker| marker.is(SCHEMALESS)) {
            return Some(());
        }
        self.add_type(
            scope,
            &field.ty,
            GoSpan::new(scope.file, &field.name),
            depth,
        )
    }

    /// Merges a type in. `field` is the field that has it. Returns None past a limit.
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
            GoType::List(item) => self.items.push((scope, item)),
            GoType::Map(value) => self.values.push((scope, value)),
            GoType::Struct(fields) => self.add_struct(scope, fields, depth)?,
            GoType::Named { package, name } => {
                match resolve(self.reader, scope, package.as_deref(), name) {
                    Named::Own(type_scope, declaration) => {
                        self.add_declared_type(
                            type_scope,
                            declaration,
                            package.is_some(),
                            field,
                            depth,
                        )?;
                    }
                    Named::BuiltIn => {}
                    Named::TypeMeta => self.type_meta = Some(field),
                    Named::Foreign => self.foreign.push(field),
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
            if field.key.is_some() {
                self.fields.push((scope, field));
            }
        }
        // controller-gen lists the rules of inlined structs from the last to the first.
        for field in fields.iter().rev() {
            if field.key.is_none() {
                self.add_field(scope, field, depth + 1)?;
            }
        }
        Some(())
    }

    fn add_declared_type(
        &mut self,
        scope: Scope<'r>,
        declaration: &'r TypeDeclaration,
        is_imported: bool,
        field: GoSpan<'r>,
        depth: usize,
    ) -> Option<()> {
        if !self.followed.insert(ptr::from_ref(declaration)) {
            return Some(());
        }
        self.reader.spend(declaration.markers.len())?;
        // Within its own package, an alias of a declared type is only another name for that type,
        // and controller-gen does not read the alias's markers.
        let names_declared_type = matches!(&declaration.ty, GoType::Named { name, .. } if !BUILT_IN.contains(&name.as_str()));
        let is_plain_alias = declaration.is_alias && names_declared_type && !is_imported;
        if !is_plain_alias {
            self.add_markers_of(scope, declaration);
        }
        self.add_type(scope, &declaration.ty, field, depth + 1)
    }
}

/// Finds what `package.name`, or a bare `name`, refers to in a file.
fn resolve<'r>(
    reader: GoReader<'r>,
    scope: Scope<'r>,
    package: Option<&str>,
    name: &str,
) -> Named<'r> {
    if package.is_none() {
        if let Some(own) = declared_in(reader, scope.folder, name) {
            return own;
        }
        if BUILT_IN.contains(&name) {
            return Named::BuiltIn;
        }
        if reader.package(scope.folder).seems_to_declare(name) {
            return Named::Unknown;
        }
    }
    resolve_import(reader, scope, package, name)
}

fn declared_in<'r>(
    reader: GoReader<'r>,
    folder: &'r PackageFolder,
    name: &str,
) -> Option<Named<'r>> {
    let (file, declaration) = reader.package(folder).declaration(name)?;
    Some(Named::Own(Scope { folder, file }, declaration))
}

/// Looks a name up in the file's imports. A bare name can only come from one with the alias `.`.
fn resolve_import<'r>(
    reader: GoReader<'r>,
    scope: Scope<'r>,
    package: Option<&str>,
    name: &str,
) -> Named<'r> {
    let mut best_guess = Named::Unknown;
    for import in &scope.file.syntax().imports {
        if reader.spend(1).is_none() {
            break;
        }
        let may_match = match import.alias.as_deref() {
            Some(alias) => alias == package.unwrap_or("."),
            None => package.is_some(),
        };
        if !may_match {
            continue;
        }
        let Some(folder) = reader.import(&import.path, scope.folder) else {
            // The name of another module's package is not known, so it may be the one that is
            // meant.
            if import.path == META_PACKAGE && name == "TypeMeta" {
                best_guess = Named::TypeMeta;
            } else if matches!(best_guess, Named::Unknown) {
                best_guess = Named::Foreign;
            }
            continue;
        };
        if import.alias.is_none() && Some(reader.package(folder).name()) != package {
            continue;
        }
        if let Some(own) = declared_in(reader, folder, name) {
            return own;
        }
        if package.is_some() {
            return Named::Unknown;
        }
    }
    best_guess
}
