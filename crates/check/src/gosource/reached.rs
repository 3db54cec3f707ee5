//! The types that a kind's schema is made from.

use std::collections::{HashMap, HashSet};

use super::declaration::{Declaration, DeclarationId};
use super::names::{Named, declared_in, resolve};
use super::package::{GoFile, Marshaler};
use super::syntax::GoType;

pub struct ReachedTypes<'r> {
    pub kind: Declaration<'r>,
    /// The kind's type, each of the user's types that it holds at any depth, and that of its list.
    pub types: Vec<Declaration<'r>>,
    /// The kind's list type, which no schema is made from.
    pub list: Option<Declaration<'r>>,
    /// The fields that have each type, or a pointer to it.
    users: HashMap<DeclarationId, Vec<Declaration<'r>>>,
    /// The types that another package names.
    imported: HashSet<DeclarationId>,
    /// Whether a type does not parse, or is not declared exactly once.
    pub has_unreadable_type: bool,
}

impl<'r> ReachedTypes<'r> {
    pub fn of(kind: Declaration<'r>) -> Self {
        let list_name = format!("{}List", kind.name().text());
        let mut reached = Self {
            kind,
            types: vec![kind],
            list: declared_in(kind.reader, kind.scope.folder, &list_name),
            users: HashMap::new(),
            imported: HashSet::new(),
            has_unreadable_type: false,
        };
        let mut seen = HashSet::from([kind.id()]);
        let mut next = 0;
        while let Some(&declaration) = reached.types.get(next) {
            next += 1;
            for holder in holders_of_types(declaration) {
                if let Some(named) = reached.follow(holder)
                    && seen.insert(named.id())
                {
                    reached.types.push(named);
                }
            }
        }
        reached
            .types
            .extend(reached.list.filter(|list| !seen.contains(&list.id())));
        reached
    }

    /// Returns the user's type that a declaration holds, inside whatever lists and maps.
    fn follow(&mut self, holder: Declaration<'r>) -> Option<Declaration<'r>> {
        let mut ty = holder.ty();
        while let GoType::Pointer(inner) | GoType::List(inner) | GoType::Map(inner) = ty {
            ty = inner;
        }
        let GoType::Named { package, name } = ty else {
            self.has_unreadable_type |= matches!(ty, GoType::Unknown);
            return None;
        };
        let named = match resolve(holder.reader, holder.scope, package.as_deref(), name) {
            Named::Own(named) => named,
            Named::Unknown => {
                self.has_unreadable_type = true;
                return None;
            }
            Named::BuiltIn(_) | Named::Foreign(_) => return None,
        };
        if package.is_some() {
            self.imported.insert(named.id());
        }
        if holder.key().is_some() && std::ptr::eq(holder.ty().without_pointer(), ty) {
            self.users.entry(named.id()).or_default().push(holder);
        }
        Some(named)
    }

    pub fn users_of(&self, declaration: Declaration<'r>) -> &[Declaration<'r>] {
        self.users.get(&declaration.id()).map_or(&[], Vec::as_slice)
    }

    /// Whether controller-gen passes over the type, and so over its markers.
    pub fn is_skipped_alias(&self, declaration: Declaration<'r>) -> bool {
        declaration.is_alias_of_declared_type() && !self.imported.contains(&declaration.id())
    }

    /// Returns the fields of all types that are in the schema.
    pub fn fields(&self) -> Vec<Declaration<'r>> {
        let mut fields = Vec::new();
        for &declaration in &self.types {
            let is_list = self.list.is_some_and(|list| list.id() == declaration.id());
            if !is_list && !has_schema_of_its_own(declaration) {
                fields.extend(declaration.fields());
            }
        }
        fields
    }

    /// Returns the files of the types, and those with the markers of the kind's package.
    pub fn files(&self) -> Vec<&'r GoFile> {
        let package = self.kind.reader.package(self.kind.scope.folder);
        let mut files: Vec<_> = package.files_with_package_markers().collect();
        files.extend(self.types.iter().map(|declaration| declaration.scope.file));
        files.sort_by_key(|file| &file.path);
        files.dedup_by_key(|file| &file.path);
        files
    }
}

/// Returns the declarations whose types controller-gen follows from this one.
fn holders_of_types(declaration: Declaration<'_>) -> Vec<Declaration<'_>> {
    if has_schema_of_its_own(declaration) {
        return Vec::new();
    }
    if !matches!(declaration.ty(), GoType::Struct(_)) {
        return vec![declaration];
    }
    let fields = declaration.fields();
    fields
        .filter(|field| !field.has_marker("Schemaless"))
        .collect()
}

/// Whether `infoToSchema` makes the type's schema from its markers alone.
fn has_schema_of_its_own(declaration: Declaration<'_>) -> bool {
    match declaration.marshaler() {
        Some(Marshaler::Json) => declaration.has_marker("Type"),
        Some(Marshaler::Text) => true,
        None => false,
    }
}
