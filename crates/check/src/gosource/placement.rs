//! Finds the declaration on which controller-gen accepts a validation marker for a node of a schema.

use super::declaration::{Declaration, DeclarationId};
use super::expected::INT_OR_STRING;
use super::markers::{ITEMS, VALIDATION};
use super::value::{BaseType, GoValue, Layer};
use crate::finding::Edit;
use crdvet_base::wording::{code, series};

pub struct Placement {
    /// What to write where, as in "`// +kubebuilder:validation:MaxItems=8` on the type `Rules`".
    pub advice: String,
    /// The declaration, and whether the marker is for its items.
    pub subject: (DeclarationId, bool),
    /// This is empty if the marker is there already, and None if the declaration shares its line with another.
    pub edits: Option<Vec<Edit>>,
}

/// Why no marker can reach a node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// It is inside a type of another module, which this field has.
    InForeignType { field: String },
    /// It is a value of this field's map, or an item of an inner list, and has no named type.
    NeedsNamedType { field: String },
}

impl GoValue<'_> {
    /// Places `+kubebuilder:validation:NAME=VALUE`. `schema_type` is the node's `type`, or
    /// [`INT_OR_STRING`].
    pub fn place_marker(
        &self,
        name: &str,
        value: &str,
        schema_type: &str,
    ) -> Result<Placement, Obstacle> {
        let marker = |layer: &Layer<'_>, text: &str| {
            let prefix = if layer.is_of_list { ITEMS } else { VALIDATION };
            format!("+{prefix}{text}")
        };
        let setting = format!("{name}={value}");
        // A second marker would move both under `allOf`, where the cost estimate does not look.
        for layer in &self.layers {
            let present = layer
                .markers()
                .into_iter()
                .rfind(|one| one.parsed.definition.short_name() == name);
            if let Some(present) = present {
                let text = marker(layer, &setting);
                let mut edits = Vec::new();
                if present.parsed.value.trim() != value {
                    edits.push(present.span.replace_with(&text));
                }
                return Ok(Placement {
                    advice: advice(layer.declaration, &[text]),
                    subject: (layer.declaration.id(), layer.is_of_list),
                    edits: Some(edits),
                });
            }
        }

        // The outermost declaration comes first, since a type may have other users. Where none has
        // the node's type yet, a second marker gives it.
        let type_marker = match schema_type {
            INT_OR_STRING => "XIntOrString".to_owned(),
            _ => format!("Type={schema_type}"),
        };
        for texts in [vec![&setting], vec![&type_marker, &setting]] {
            for layer in &self.layers {
                let markers: Vec<_> = texts.iter().map(|text| marker(layer, text)).collect();
                if layer.declaration.accepts(&markers) {
                    return Ok(Placement {
                        advice: advice(layer.declaration, &markers),
                        subject: (layer.declaration.id(), layer.is_of_list),
                        edits: layer.declaration.add_markers(&markers),
                    });
                }
            }
        }
        Err(self.obstacle())
    }

    pub fn obstacle(&self) -> Obstacle {
        let field = self.declaration.text().to_owned();
        if self.base == Some(BaseType::Opaque) || (self.is_foreign() && !self.layers.is_empty()) {
            Obstacle::InForeignType { field }
        } else {
            Obstacle::NeedsNamedType { field }
        }
    }

    /// Returns the number that the user's own marker of this name has.
    pub fn marked_number(&self, name: &str) -> Option<i64> {
        let mut markers = self
            .layers
            .iter()
            .flat_map(|layer| layer.markers().into_iter().rev());
        let marker = markers.find(|one| one.parsed.definition.short_name() == name)?;
        marker.parsed.read_value()?.as_i64()
    }
}

fn advice(declaration: Declaration<'_>, markers: &[String]) -> String {
    let comments = markers.iter().map(|marker| format!("`// {marker}`"));
    format!("{} on {}", series(comments, "with"), declaration.describe())
}

impl Declaration<'_> {
    /// Names it in a message, as in "the field `Rules`".
    pub fn describe(&self) -> String {
        let sort = if self.as_field().is_some() {
            "field"
        } else {
            "type"
        };
        format!("the {sort} {}", code(self.name().text()))
    }
}
