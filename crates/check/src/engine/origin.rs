//! Builds a finding's chain of origins, which leads from a generated CRD back to its Go source.

use std::sync::Arc;

use super::Engine;
use super::place::{Located, Places, place_in_go};
use crate::builds::helm::CHART_FILE;
use crate::finding::{At, Diagnostic, Origin, OriginKind, Place};
use crate::gosource::{Focus, GoBehindFile, GoRange};
use crate::project::Object;
use crdvet_yaml::{File, Node};

impl Engine {
    /// Returns the Go marker or field that a node of a CRD was generated from.
    pub(crate) fn go_place_of(&self, node: &Node, file: &File) -> Option<Place> {
        let go = self.go_behind(&Located::find(&node.into(), &[file]))?;
        Some(place_in_go(&go))
    }

    /// What a tool built is in no folder, so its Go is looked for around the kustomization or the
    /// chart.
    pub(super) fn go_behind_file(&self, object: Object<'_>) -> GoBehindFile {
        let mut near = object.file.name.clone();
        if let Some(build) = &object.role.built {
            let folder = &build.target.folder;
            near = match self.sources.files.kustomization(folder) {
                Some(kustomization) => kustomization.file.name.clone(),
                None => self.source.name(&folder.join(CHART_FILE)),
            };
        }
        GoBehindFile::new(self.go.clone(), object.file.clone(), near)
    }

    /// `places` are those of the finding that the diagnostic was made from, and `go` is the Go
    /// behind its own.
    pub(super) fn add_origins(
        &self,
        diagnostic: &mut Diagnostic,
        go: &GoRange,
        places: &Places<'_>,
    ) {
        diagnostic.origins = vec![origin_in(go)];
        let own_file = places.own.file.map(|file| &file.text);
        let placed = places.others.iter().filter(|other| other.place().is_some());
        for (related, other) in diagnostic.related.iter_mut().zip(placed) {
            // A place in another file may be on the old side of a comparison.
            let is_in_own_file = other
                .file
                .zip(own_file)
                .is_some_and(|(file, own)| Arc::ptr_eq(&file.text, own));
            if is_in_own_file && let Some(go) = self.go_behind(other) {
                related.origins = vec![origin_in(&go)];
            }
        }
    }

    pub(super) fn go_behind(&self, located: &Located<'_>) -> Option<GoRange> {
        let focus = match located.at {
            At::Inside(_, part) => Focus::Part(part),
            At::Missing(_, key) => Focus::Missing(key),
            _ => Focus::Whole,
        };
        self.go
            .origin(&located.file?.name, located.path.as_ref()?, focus)
    }
}

fn origin_in(go: &GoRange) -> Origin {
    Origin {
        kind: OriginKind::GoSource,
        place: place_in_go(go),
    }
}
