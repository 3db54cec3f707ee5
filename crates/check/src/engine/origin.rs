//! Builds a finding's chain of origins, which leads from a generated CRD back to its Go source.

use std::sync::Arc;

use super::Engine;
use super::excerpt::{Language, excerpt};
use super::place::Located;
use crate::finding::{At, Diagnostic, Origin, OriginKind, Place};
use crate::gosource::Focus;
use crate::rules::diff::CRD_REMOVED;
use crdvet_yaml::{File, Node};

impl Engine {
    /// Returns the Go marker or field that a node of a CRD was generated from.
    pub(crate) fn go_place_of(&self, node: &Node, file: &File) -> Option<Place> {
        self.go_place(&Located::find(&node.into(), &[file]))
    }

    /// `own` and `others` are the places of the finding that the diagnostic was made from.
    pub(super) fn add_origins(
        &self,
        diagnostic: &mut Diagnostic,
        own: &Located<'_>,
        others: &[Located<'_>],
    ) {
        // A removed CRD is shown on the old side, which today's Go did not write.
        if diagnostic.rule == CRD_REMOVED.id {
            return;
        }
        diagnostic.origins = self.origins_of(own);
        if diagnostic.origins.is_empty() {
            return;
        }
        let own_file = own.file.map(|file| &file.text);
        let placed = others.iter().filter(|other| other.place().is_some());
        for (related, other) in diagnostic.related.iter_mut().zip(placed) {
            // A place in another file may be on the old side of a comparison too.
            if other
                .file
                .zip(own_file)
                .is_some_and(|(file, own)| Arc::ptr_eq(&file.text, own))
            {
                related.origins = self.origins_of(other);
            }
        }
    }

    fn origins_of(&self, located: &Located<'_>) -> Vec<Origin> {
        match self.go_place(located) {
            Some(place) => vec![Origin {
                kind: OriginKind::GoSource,
                place,
            }],
            None => Vec::new(),
        }
    }

    fn go_place(&self, located: &Located<'_>) -> Option<Place> {
        let focus = match located.at {
            At::Inside(_, part) => Focus::Part(part),
            At::Missing(_, key) => Focus::Missing(key),
            _ => Focus::Whole,
        };
        let found = self
            .go
            .origin(&located.file?.name, located.path.as_ref()?, focus)?;
        let mut place = Place::whole(found.file);
        place.excerpt = Some(excerpt(&found.text, found.range, Language::Go));
        Some(place)
    }
}
