//! Whether controller-gen accepts a marker on a declaration, as each `ApplyToSchema` decides.
//!
//! It applies a marker before it follows the names of types. So `MaxItems` fails on a field whose
//! type is a named slice: the field's schema is still a reference, and has no type.

use super::{ParsedMarker, Target};
use crate::gosource::declaration::Declaration;
use crate::gosource::names::{Named, built_in_type, resolve};
use crate::gosource::package::Marshaler;
use crate::gosource::syntax::GoType;
use crdvet_yaml::Node;

/// A schema as it is when markers are applied to it.
#[derive(Default)]
struct SchemaSoFar {
    /// This is empty for a reference.
    ty: String,
    is_int_or_string: bool,
    is_map_list: bool,
}

impl SchemaSoFar {
    /// Applies the markers that go before all others.
    fn apply_first(&mut self, marker: &ParsedMarker<'_>) {
        let value = marker.read_value();
        let text = value.as_ref().map_or("", Node::text);
        match marker.definition.short_name() {
            "Type" => text.clone_into(&mut self.ty),
            "XIntOrString" => self.is_int_or_string = true,
            "listType" => self.is_map_list = text == "map",
            _ => {}
        }
    }

    fn accepts(&self, marker: &ParsedMarker<'_>, value: &Node) -> bool {
        let ty = self.ty.as_str();
        match marker.definition.short_name() {
            "Maximum" | "Minimum" | "MultipleOf" => {
                let is_whole = value
                    .as_number()
                    .is_some_and(|number| number.as_f64().fract() == 0.0);
                ty == "number" || (ty == "integer" && is_whole)
            }
            "ExclusiveMaximum" | "ExclusiveMinimum" => ty == "integer" || ty == "number",
            "MaxLength" | "MinLength" | "Pattern" => ty == "string" || self.is_int_or_string,
            "MaxItems" | "MinItems" | "UniqueItems" => ty == "array",
            "MaxProperties" | "MinProperties" => ty == "object",
            "listType" => ty == "array" && matches!(value.text(), "atomic" | "map" | "set"),
            "listMapKey" => ty == "array" && self.is_map_list,
            "mapType" => ty == "object" && matches!(value.text(), "atomic" | "granular"),
            "structType" => {
                matches!(ty, "object" | "") && matches!(value.text(), "atomic" | "granular")
            }
            "kubebuilder:title" => value.as_str().is_some(),
            _ => true,
        }
    }
}

impl Declaration<'_> {
    /// Whether controller-gen would read all these markers here, and not fail on them.
    pub fn accepts(&self, texts: &[impl AsRef<str>]) -> bool {
        let mut added = Vec::new();
        for text in texts {
            match ParsedMarker::parse(text.as_ref()) {
                Some(marker) if self.reads(marker.definition) != Some(false) => added.push(marker),
                _ => return false,
            }
        }
        let (own, item) = self.schemas_with(&added);
        added.iter().all(|marker| {
            let Some(value) = marker.read_value() else {
                return false;
            };
            if marker.definition.name == "k8s:enum" {
                return self.target() == Target::Type && !self.constants().is_empty();
            }
            if !marker.definition.is_of_items() {
                return own.accepts(marker, &value);
            }
            item.as_ref()
                .is_some_and(|item| item.accepts(marker, &value))
        })
    }

    /// Returns the declaration's schema, and that of its items if it is written as a list.
    fn schemas_with(&self, added: &[ParsedMarker<'_>]) -> (SchemaSoFar, Option<SchemaSoFar>) {
        let mut own = SchemaSoFar::default();
        let mut item = None;
        if self.marshaler() == Some(Marshaler::Text) {
            own.ty = "string".to_owned();
        } else if !self.has_marker("Schemaless") {
            own.ty = self.type_so_far(self.ty());
            if let GoType::List(item_type) = self.ty().without_pointer()
                && own.ty == "array"
            {
                item = Some(SchemaSoFar {
                    ty: self.type_so_far(item_type),
                    ..SchemaSoFar::default()
                });
            }
        }
        let present = self.markers().into_iter().map(|marker| marker.parsed);
        for marker in present.chain(added.iter().copied()) {
            if !marker.definition.is_of_items() {
                own.apply_first(&marker);
            } else if let Some(item) = &mut item {
                item.apply_first(&marker);
            }
        }
        (own, item)
    }

    /// Follows `typeToSchema`.
    fn type_so_far(&self, ty: &GoType) -> String {
        let name = match ty.without_pointer() {
            list if list.is_bytes() => "string",
            GoType::List(_) => "array",
            GoType::Map(_) | GoType::Struct(_) => "object",
            GoType::Named {
                package: None,
                name,
            } => return self.type_of_local_name(name),
            _ => "",
        };
        name.to_owned()
    }

    /// Follows `localNamedToSchema`, which since 0.20 looks into a type that names a built-in one.
    fn type_of_local_name(&self, name: &str) -> String {
        let named = match resolve(self.reader, self.scope, None, name) {
            Named::BuiltIn(built_in) => return built_in_type(built_in).to_owned(),
            Named::Own(named) => named,
            _ => return String::new(),
        };
        let GoType::Named {
            package: None,
            name,
        } = named.ty()
        else {
            return String::new();
        };
        let is_looked_into =
            named.is_alias() || self.reader.generator.is_at_least(20, 0) == Some(true);
        if is_looked_into
            && matches!(
                resolve(self.reader, named.scope, None, name),
                Named::BuiltIn(_)
            )
        {
            return named.schemas_with(&[]).0.ty;
        }
        String::new()
    }
}
