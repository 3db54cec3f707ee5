//! The Go behind one node of a schema, and the steps from there to the nodes below.

use std::collections::HashSet;
use std::ptr;

use super::marker::Marker;
use super::package::GoFile;
use super::repository::{Folder, Reader};
use super::spot::Spot;
use super::syntax::{Declaration, Field, Type};
use crdvet_base::limits::NESTING;
use crdvet_yaml::Node;

/// controller-gen ignores these on a type.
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

/// Where names are looked up.
#[derive(Clone, Copy)]
pub struct Scope<'r> {
    pub folder: &'r Folder,
    pub file: &'r GoFile,
}

/// controller-gen merges a field, its chain of types and their inlined structs into one node.
#[derive(Clone)]
pub struct Site<'r> {
    reader: Reader<'r>,
    /// The last field on the way that the user owns. At the root, the kind's type.
    pub declaration: Spot<'r>,
    /// From the outside in: the field's, then its type's.
    pub markers: Vec<Marker<'r>>,
    /// A struct's own come before those that it inlines.
    fields: Vec<(Scope<'r>, &'r Field)>,
    items: Vec<(Scope<'r>, &'r Type)>,
    values: Vec<(Scope<'r>, &'r Type)>,
    /// The fields through which types of other modules come in.
    foreign: Vec<Spot<'r>>,
    /// The field that inlines `metav1.TypeMeta`, which is known to bring in only its two keys.
    type_meta: Option<Spot<'r>>,
    /// Whether one of the user's own types could not be read.
    has_gap: bool,
    followed: HashSet<*const Declaration>,
}

enum Named<'r> {
    Own(Scope<'r>, &'r Declaration),
    BuiltIn,
    TypeMeta,
    Foreign,
    Unknown,
}

impl<'r> Site<'r> {
    fn new(reader: Reader<'r>, declaration: Spot<'r>) -> Self {
        let (markers, fields, items, values, foreign, followed) = Default::default();
        let type_meta = None;
        let has_gap = false;
        Self {
            reader,
            declaration,
            markers,
            fields,
            items,
            values,
            foreign,
            type_meta,
            has_gap,
            followed,
        }
    }

    pub fn of_kind(reader: Reader<'r>, scope: Scope<'r>, kind: &'r Declaration) -> Option<Self> {
        let mut site = Self::new(reader, Spot::new(scope.file, &kind.name));
        site.add_markers_of(scope, kind);
        site.add_type(scope, &kind.ty, site.declaration, 0)?;
        Some(site)
    }

    pub fn property(&self, key: &str) -> Option<Self> {
        let named: Vec<_> = self.fields_named(key).collect();
        let Some((scope, first)) = named.first() else {
            return match self.type_meta.filter(|_| TYPE_META_KEYS.contains(&key)) {
                Some(field) => Some(self.beyond(field)),
                None => self.foreign_part(),
            };
        };
        let mut site = Self::new(self.reader, Spot::new(scope.file, &first.name));
        named
            .iter()
            .try_for_each(|(scope, field)| site.add_field(*scope, field, 0))?;
        Some(site)
    }

    pub fn items(&self) -> Option<Self> {
        let mut site = self.element(&self.items)?;
        site.markers.splice(
            ..0,
            self.markers.iter().filter_map(|marker| marker.for_items()),
        );
        Some(site)
    }

    pub fn values(&self) -> Option<Self> {
        self.element(&self.values)
    }

    /// Whether a type of another module has a say here.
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
        let is_of_others = |key: &&str| {
            self.is_foreign() || self.type_meta.is_some() && TYPE_META_KEYS.contains(key)
        };
        self.reader.spend(written.len()).is_some()
            && !self.has_gap
            && own.is_subset(&written)
            && written.difference(&own).all(is_of_others)
    }

    fn fields_named(&self, key: &str) -> impl Iterator<Item = &(Scope<'r>, &'r Field)> {
        self.fields
            .iter()
            .filter(move |(_, field)| field.key.as_deref() == Some(key))
    }

    fn element(&self, types: &[(Scope<'r>, &'r Type)]) -> Option<Self> {
        if types.is_empty() {
            return self.foreign_part();
        }
        let mut site = Self::new(self.reader, self.declaration);
        types
            .iter()
            .try_for_each(|(scope, ty)| site.add_type(*scope, ty, self.declaration, 0))?;
        Some(site)
    }

    /// For what none of the user's types declares. If several others are inlined, any of them may.
    fn foreign_part(&self) -> Option<Self> {
        match self.foreign[..] {
            _ if self.has_gap => None,
            [] => None,
            [only] => Some(self.beyond(only)),
            _ => Some(self.beyond(self.declaration)),
        }
    }

    fn beyond(&self, field: Spot<'r>) -> Self {
        Self {
            foreign: vec![field],
            ..Self::new(self.reader, field)
        }
    }

    fn add_markers_of(&mut self, scope: Scope<'r>, declaration: &'r Declaration) {
        let markers = Marker::all(scope.file, &declaration.markers);
        self.markers
            .extend(markers.filter(|marker| !ONLY_ON_FIELDS.iter().any(|name| marker.is(name))));
    }

    fn add_field(&mut self, scope: Scope<'r>, field: &'r Field, depth: usize) -> Option<()> {
        self.reader.spend(field.markers.len())?;
        self.markers.extend(Marker::all(scope.file, &field.markers));
        if Marker::all(scope.file, &field.markers).any(|marker| marker.is(SCHEMALESS)) {
            return Some(());
        }
        self.add_type(scope, &field.ty, Spot::new(scope.file, &field.name), depth)
    }

    /// `field` is the one that has the type. None past a limit.
    fn add_type(
        &mut self,
        scope: Scope<'r>,
        ty: &'r Type,
        field: Spot<'r>,
        depth: usize,
    ) -> Option<()> {
        self.reader.spend(1).filter(|()| depth < NESTING)?;
        match ty {
            Type::List(item) => self.items.push((scope, item)),
            Type::Map(value) => self.values.push((scope, value)),
            Type::Struct(fields) => {
                self.reader.spend(fields.len())?;
                self.fields.extend(
                    fields
                        .iter()
                        .filter(|it| it.key.is_some())
                        .map(|field| (scope, field)),
                );
                // The order in which controller-gen lists their rules.
                for inlined in fields.iter().filter(|it| it.key.is_none()).rev() {
                    self.add_field(scope, inlined, depth + 1)?;
                }
            }
            Type::Named { package, name } => {
                match resolve(self.reader, scope, package.as_deref(), name) {
                    Named::Own(home, declaration)
                        if self.followed.insert(ptr::from_ref(declaration)) =>
                    {
                        self.reader.spend(declaration.markers.len())?;
                        // Within its own package, an alias of a declared type is only another name for that.
                        let is_declared = matches!(&declaration.ty, Type::Named { name, .. } if !BUILT_IN.contains(&&**name));
                        if !(declaration.is_alias && is_declared && package.is_none()) {
                            self.add_markers_of(home, declaration);
                        }
                        self.add_type(home, &declaration.ty, field, depth + 1)?;
                    }
                    Named::Own(..) | Named::BuiltIn => {}
                    Named::TypeMeta => self.type_meta = Some(field),
                    Named::Foreign => self.foreign.push(field),
                    Named::Unknown => self.has_gap = true,
                }
            }
            Type::Unknown => self.has_gap = true,
        }
        Some(())
    }
}

fn resolve<'r>(
    reader: Reader<'r>,
    scope: Scope<'r>,
    package: Option<&str>,
    name: &str,
) -> Named<'r> {
    let declared_in = |folder| {
        let (file, declaration) = reader.package(folder).declaration(name)?;
        Some(Named::Own(Scope { folder, file }, declaration))
    };
    let local = || declared_in(scope.folder).or(BUILT_IN.contains(&name).then_some(Named::BuiltIn));
    if let Some(found) = package.is_none().then(local).flatten() {
        return found;
    }
    if package.is_none() && reader.package(scope.folder).seems_to_declare(name) {
        return Named::Unknown;
    }
    let mut otherwise = Named::Unknown;
    let imports = &scope.file.syntax().imports;
    for import in imports.iter().take_while(|_| reader.spend(1).is_some()) {
        let alias = import.alias.as_deref();
        if alias != Some(package.unwrap_or(".")) && (alias.is_some() || package.is_none()) {
            continue;
        }
        match reader.import(&import.path, scope.folder) {
            Some(folder) if alias.is_none() && Some(reader.package(folder).name()) != package => {}
            Some(folder) if package.is_some() => {
                return declared_in(folder).unwrap_or(Named::Unknown);
            }
            Some(folder) => match declared_in(folder) {
                Some(found) => return found,
                None => continue,
            },
            None if import.path == META_PACKAGE && name == "TypeMeta" => {
                otherwise = Named::TypeMeta
            }
            // Another module's package does not tell its name, so it may be the one.
            None if matches!(otherwise, Named::Unknown) => otherwise = Named::Foreign,
            None => {}
        }
    }
    otherwise
}
