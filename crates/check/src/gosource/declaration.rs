//! A type or a field in the user's Go, with the markers that controller-gen reads on it.

use std::ptr;

use super::comments::Comment;
use super::markers::{Definition, ParsedMarker, Target};
use super::names::{Named, is_built_in, resolve};
use super::package::{GoFile, Marshaler};
use super::repository::{GoReader, PackageFolder};
use super::span::GoSpan;
use super::syntax::{DeclarationSyntax, GoField, GoType, TypeDeclaration};

/// The file and the package in which a name is looked up.
#[derive(Clone, Copy)]
pub struct Scope<'r> {
    pub folder: &'r PackageFolder,
    pub file: &'r GoFile,
}

#[derive(Clone, Copy)]
pub struct Declaration<'r> {
    pub reader: GoReader<'r>,
    pub scope: Scope<'r>,
    declared: Declared<'r>,
}

#[derive(Clone, Copy)]
enum Declared<'r> {
    Type(&'r TypeDeclaration),
    Field(&'r GoField),
}

/// Tells declarations apart, for as long as their repository is kept.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct DeclarationId(usize);

/// A marker on a declaration that controller-gen reads.
#[derive(Clone, Copy)]
pub struct ReadMarker<'r> {
    pub parsed: ParsedMarker<'r>,
    /// The marker's text, from its `+`.
    pub span: GoSpan<'r>,
    pub comment: &'r Comment,
    /// This is false if the CRD names no release of controller-gen, and only some read the marker.
    pub is_surely_read: bool,
}

impl ReadMarker<'_> {
    /// Whether it has this short name, and is not for a list's items.
    pub fn is(&self, short_name: &str) -> bool {
        let definition = self.parsed.definition;
        definition.short_name() == short_name && !definition.is_of_items()
    }
}

impl<'r> Declaration<'r> {
    pub(super) fn of_type(
        reader: GoReader<'r>,
        scope: Scope<'r>,
        declaration: &'r TypeDeclaration,
    ) -> Self {
        Self {
            reader,
            scope,
            declared: Declared::Type(declaration),
        }
    }

    pub(super) fn of_field(reader: GoReader<'r>, scope: Scope<'r>, field: &'r GoField) -> Self {
        Self {
            reader,
            scope,
            declared: Declared::Field(field),
        }
    }

    pub(super) fn syntax(&self) -> &'r DeclarationSyntax {
        match self.declared {
            Declared::Type(declaration) => &declaration.syntax,
            Declared::Field(field) => &field.syntax,
        }
    }

    pub fn id(&self) -> DeclarationId {
        DeclarationId(ptr::from_ref(self.syntax()).addr())
    }

    pub fn name(&self) -> GoSpan<'r> {
        GoSpan::new(self.scope.file, &self.syntax().name)
    }

    pub fn ty(&self) -> &'r GoType {
        &self.syntax().ty
    }

    pub fn comments(&self) -> &'r [Comment] {
        &self.syntax().comments
    }

    pub fn target(&self) -> Target {
        match self.declared {
            Declared::Type(_) => Target::Type,
            Declared::Field(_) => Target::Field,
        }
    }

    pub fn as_field(&self) -> Option<&'r GoField> {
        match self.declared {
            Declared::Field(field) => Some(field),
            Declared::Type(_) => None,
        }
    }

    /// Returns a field's key in JSON. A type and an inlined field have none.
    pub fn key(&self) -> Option<&'r str> {
        self.as_field()?.key.as_deref()
    }

    pub fn is_alias(&self) -> bool {
        matches!(self.declared, Declared::Type(declaration) if declaration.is_alias)
    }

    /// Whether it is only another name for a declared type. Within its own package, controller-gen
    /// goes straight to that type, and does not read the alias's markers.
    pub fn is_alias_of_declared_type(&self) -> bool {
        self.is_alias() && matches!(self.ty(), GoType::Named { name, .. } if !is_built_in(name))
    }

    /// Returns the fields of a type that is written as a struct.
    pub fn fields(&self) -> impl Iterator<Item = Self> + use<'r> {
        let Self { reader, scope, .. } = *self;
        let fields = self.ty().fields().iter();
        fields.map(move |field| Self::of_field(reader, scope, field))
    }

    /// Finds what the declaration's type refers to, if that is a name or a pointer to one.
    pub fn named_type(&self) -> Named<'r> {
        match self.ty().without_pointer() {
            GoType::Named { package, name } => {
                resolve(self.reader, self.scope, package.as_deref(), name)
            }
            _ => Named::Unknown,
        }
    }

    /// Whether it is a struct that embeds `metav1.ObjectMeta`, as the type of a kind does.
    pub fn has_object_meta(&self) -> bool {
        self.fields().any(|field| {
            field.as_field().is_some_and(|field| field.is_embedded)
                && matches!(field.named_type(), Named::Foreign(foreign) if foreign.is_meta("ObjectMeta"))
        })
    }

    pub fn marshaler(&self) -> Option<Marshaler> {
        if self.target() != Target::Type {
            return None;
        }
        self.reader
            .package(self.scope.folder)
            .marshaler(self.name().text())
    }

    /// Returns the strings that are declared as constants of this type.
    pub fn constants(&self) -> Vec<&'r str> {
        self.reader
            .package(self.scope.folder)
            .constants(self.name().text())
    }

    /// Whether controller-gen reads such a marker on this sort of declaration. Returns None if that
    /// depends on an unknown release.
    pub fn reads(&self, marker: &Definition) -> Option<bool> {
        if !marker.is_for(self.target()) {
            return Some(false);
        }
        self.reader.generator.knows(marker, self.target())
    }

    /// Returns the markers that controller-gen reads here, in the order in which they are written.
    pub fn markers(&self) -> Vec<ReadMarker<'r>> {
        let mut markers = Vec::new();
        if self.reader.spend(self.comments().len()).is_none() {
            return markers;
        }
        for comment in self.comments().iter().filter(|comment| comment.is_read()) {
            let span = GoSpan::new(self.scope.file, &comment.text);
            let Some(parsed) = ParsedMarker::parse(span.text()) else {
                continue;
            };
            let is_read = self.reads(parsed.definition);
            if is_read != Some(false) {
                markers.push(ReadMarker {
                    parsed,
                    span,
                    comment,
                    is_surely_read: is_read.is_some(),
                });
            }
        }
        markers
    }

    /// As [`Self::markers`], with those too that the CRD's controller-gen is too old to read.
    pub fn written_markers(&self) -> Vec<ParsedMarker<'r>> {
        let comments = self.comments().iter().filter(|comment| comment.is_read());
        comments
            .filter_map(|comment| {
                ParsedMarker::parse(GoSpan::new(self.scope.file, &comment.text).text())
            })
            .collect()
    }

    pub fn has_marker(&self, short_name: &str) -> bool {
        self.markers().iter().any(|marker| marker.is(short_name))
    }

    /// Returns the marker that decides whether a field is required, as `structToSchema` ranks them.
    pub fn requirement_marker(&self) -> Option<ReadMarker<'r>> {
        const BY_RANK: [&str; 6] = [
            "Optional",
            "Required",
            "optional",
            "k8s:optional",
            "required",
            "k8s:required",
        ];
        let markers = self.markers();
        BY_RANK
            .iter()
            .find_map(|name| markers.iter().find(|marker| marker.is(name)).copied())
    }

    /// Whether controller-gen lists a field as required. Returns None if that depends on an unknown
    /// release.
    pub fn is_required(&self) -> Option<bool> {
        let field = self.as_field()?;
        let is_optional_by_default = self
            .reader
            .package(self.scope.folder)
            .is_optional_by_default();
        let is_required_by_default = !is_optional_by_default && !field.omits_empty;
        let marker = self.requirement_marker();
        let since_0_16 = match marker {
            Some(marker) => marker.parsed.definition.requirement()?,
            None => is_required_by_default,
        };
        // Until then, each default gave way only to some of the markers.
        let before_0_16 = if is_optional_by_default {
            self.has_marker("Required")
        } else {
            is_required_by_default && !self.has_marker("Optional") && !self.has_marker("optional")
        };
        match self.reader.generator.is_at_least(16, 0) {
            Some(true) => Some(since_0_16),
            Some(false) => Some(before_0_16),
            None => (since_0_16 == before_0_16).then_some(since_0_16),
        }
    }
}
