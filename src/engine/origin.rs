//! Gives a place in a generated CRD its line in the Go source.

use std::path::PathBuf;

use super::Engine;
use super::excerpt::{Language, excerpt};
use super::place::Located;
use super::verdict::Entry;
use crate::finding::{At, Place};
use crate::gosource::{Focus, GoSource};
use crate::rules::diff::CRD_REMOVED;
use crdvet_base::source::Source;
use crdvet_yaml::{File, NodeId};

impl<'s> Engine<'s> {
    /// Without it, no finding has a Go line.
    pub fn reading_go(self, source: &'s dyn Source) -> Self {
        self.reading_go_for_image(source, None)
    }

    /// An image's CRDs have Go lines only if its files are named as if they were in a folder.
    pub fn reading_go_for_image(self, source: &'s dyn Source, folder: Option<PathBuf>) -> Self {
        Self {
            go: Some(GoSource::new(source, folder)),
            ..self
        }
    }

    pub fn go_place_of(&self, node: NodeId, file: &File) -> Option<Place> {
        self.go_place(&Located::find(&At::Node(node), &[file]))
    }

    /// `others` are its related places. Those in another file, such as the old side of a comparison, get none.
    pub(super) fn add_go_places(
        &self,
        entry: &mut Entry,
        own: &Located<'_>,
        others: &[Located<'_>],
    ) {
        // A removed CRD is shown on the old side, which today's Go did not write.
        if self.go.is_none() || entry.is_ignored() || entry.diagnostic.rule == CRD_REMOVED.id {
            return;
        }
        let Some(source) = self.go_place(own) else {
            return;
        };
        let file = own.file.map(std::ptr::from_ref);
        let placed = others.iter().filter(|other| other.place().is_some());
        for (related, other) in entry.diagnostic.related.iter_mut().zip(placed) {
            if other.file.map(std::ptr::from_ref) == file {
                related.source = self.go_place(other);
            }
        }
        entry.diagnostic.source = Some(source);
    }

    fn go_place(&self, located: &Located<'_>) -> Option<Place> {
        let focus = match located.at {
            At::Inside(_, part) => Focus::Part(part),
            At::Missing(_, key) => Focus::Missing(key),
            _ => Focus::Whole,
        };
        let origin = self
            .go
            .as_ref()?
            .origin(&located.file?.name, located.way.as_ref()?, focus)?;
        Some(Place {
            excerpt: Some(excerpt(&origin.text, origin.range, Language::Go)),
            ..Place::whole(origin.file)
        })
    }
}
