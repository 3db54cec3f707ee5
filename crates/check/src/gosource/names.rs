//! Finds what the name of a type refers to.

use super::declaration::{Declaration, Scope};
use super::repository::{GoReader, PackageFolder};

const BUILT_IN: [&str; 17] = [
    "bool", "byte", "float32", "float64", "int", "int8", "int16", "int32", "int64", "rune",
    "string", "uint", "uint8", "uint16", "uint32", "uint64", "uintptr",
];
pub const META_PACKAGE: &str = "k8s.io/apimachinery/pkg/apis/meta/v1";

pub enum Named<'r> {
    Own(Declaration<'r>),
    BuiltIn(&'static str),
    Foreign(ForeignType<'r>),
    Unknown,
}

/// A type of another module. Its source is not read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ForeignType<'r> {
    /// The import path of its package. It is empty if the file's imports leave that open.
    pub package: &'r str,
    pub name: &'r str,
}

impl ForeignType<'_> {
    /// Whether it is this type of `metav1`.
    pub fn is_meta(self, name: &str) -> bool {
        self.package == META_PACKAGE && self.name == name
    }
}

pub fn is_built_in(name: &str) -> bool {
    BUILT_IN.contains(&name)
}

/// Returns the schema's `type` for one of Go's own types.
pub fn built_in_type(name: &str) -> &'static str {
    match name {
        "bool" => "boolean",
        "string" => "string",
        "float32" | "float64" => "number",
        _ => "integer",
    }
}

/// Finds what `package.name`, or a bare `name`, refers to in a file.
pub fn resolve<'r>(
    reader: GoReader<'r>,
    scope: Scope<'r>,
    package: Option<&str>,
    name: &'r str,
) -> Named<'r> {
    if package.is_none() {
        if let Some(own) = declared_in(reader, scope.folder, name) {
            return Named::Own(own);
        }
        if let Some(built_in) = BUILT_IN.into_iter().find(|&built_in| built_in == name) {
            return Named::BuiltIn(built_in);
        }
        if reader.package(scope.folder).seems_to_declare(name) {
            return Named::Unknown;
        }
    }
    resolve_import(reader, scope, package, name)
}

pub fn declared_in<'r>(
    reader: GoReader<'r>,
    folder: &'r PackageFolder,
    name: &str,
) -> Option<Declaration<'r>> {
    let (file, declaration) = reader.package(folder).declaration(name)?;
    Some(Declaration::of_type(
        reader,
        Scope { folder, file },
        declaration,
    ))
}

/// Looks a name up in the file's imports. A bare name can only come from one with the alias `.`.
fn resolve_import<'r>(
    reader: GoReader<'r>,
    scope: Scope<'r>,
    package: Option<&str>,
    name: &'r str,
) -> Named<'r> {
    let mut foreign_path = None;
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
            // The name of another module's package is not known. It is usually the end of its path.
            if import.alias.is_some() || import.path.rsplit('/').next() == package {
                foreign_path = Some(import.path.as_str());
            }
            foreign_path.get_or_insert("");
            continue;
        };
        if import.alias.is_none() && Some(reader.package(folder).name()) != package {
            continue;
        }
        if let Some(own) = declared_in(reader, folder, name) {
            return Named::Own(own);
        }
        if package.is_some() {
            return Named::Unknown;
        }
    }
    match foreign_path {
        Some(package) => Named::Foreign(ForeignType { package, name }),
        None => Named::Unknown,
    }
}
