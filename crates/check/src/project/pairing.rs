//! Pairs the CRDs of an old release with those of a new one. `diff`, `--previous` and a catalog's
//! edges all use this.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use super::crd_index::{Copies, best};
use super::{CrdCopy, CrdIndex, FileSet};
use crate::bundle::Bundle;
use crdvet_kube::crd::Api;

/// One side of a comparison.
pub struct Release {
    /// The name that messages give it.
    pub name: String,
    pub files: FileSet,
    /// Whether OLM installs it.
    pub is_bundle: bool,
}

impl Release {
    pub fn of_bundle(bundle: &Bundle) -> Self {
        Self {
            name: bundle.name.clone(),
            files: FileSet::of_bundle(bundle),
            is_bundle: true,
        }
    }
}

pub enum CrdPair {
    Added(Arc<CrdCopy>),
    Removed(Arc<CrdCopy>),
    /// Both releases have the CRD, changed or not.
    Kept {
        old: Arc<CrdCopy>,
        new: Arc<CrdCopy>,
    },
}

impl CrdPair {
    pub fn old_copy(&self) -> Option<&Arc<CrdCopy>> {
        match self {
            Self::Removed(old) | Self::Kept { old, .. } => Some(old),
            Self::Added(_) => None,
        }
    }

    pub fn new_copy(&self) -> Option<&Arc<CrdCopy>> {
        match self {
            Self::Added(new) | Self::Kept { new, .. } => Some(new),
            Self::Removed(_) => None,
        }
    }
}

/// Pairs CRDs by name or, if the plural changed, by group and kind. Of several pairs that show the
/// same change, only the first is returned.
pub fn pair_crds(old: &Release, new: &Release, notes: &mut Vec<String>) -> Vec<CrdPair> {
    let old_crds = old.files.crds();
    let new_crds = new.files.crds();
    let mut added_by_kind = HashMap::new();
    for (name, copies) in new_crds.by_name() {
        if old_crds.named(name).is_none()
            && let Some(first) = copies.all().first()
        {
            added_by_kind.insert((&first.group, &first.kind), copies);
        }
    }

    let mut pairs = Vec::new();
    for (name, old_copies) in old_crds.by_name() {
        let Some(first) = old_copies.all().first() else {
            continue;
        };
        let renamed = added_by_kind.get(&(&first.group, &first.kind)).copied();
        if let Some(new_copies) = new_crds.named(name).or(renamed) {
            pairs.extend(pair_copies(old_copies, new_copies, new_crds, notes));
        } else if !new_crds.may_hide(&first.kind) {
            pairs.push(CrdPair::Removed(first.clone()));
        }
    }

    let paired: HashSet<_> = pairs
        .iter()
        .filter_map(CrdPair::new_copy)
        .map(|copy| copy.name.clone())
        .collect();
    for copy in new_crds.readable() {
        if !paired.contains(&copy.name) {
            pairs.push(CrdPair::Added(copy.clone()));
        }
    }
    pairs
}

/// Copies at the same path pair. If no path is shared, the best copy of each side does.
fn pair_copies(
    old: &Copies,
    new: &Copies,
    new_crds: &CrdIndex,
    notes: &mut Vec<String>,
) -> Vec<CrdPair> {
    // Under `--against` both sides have the same paths. Two folders have the same paths below them.
    let mut pairs = pair_by_path(old, new, |copy| Some(&copy.file.path));
    if pairs.is_empty() {
        pairs = pair_by_path(old, new, |copy| copy.file.path_in_folder.as_deref());
    }
    if pairs.is_empty() {
        return Vec::from_iter(pair_best_copies(old, new, notes));
    }
    if pairs.len() > 1 {
        let mut seen = HashSet::new();
        pairs.retain(|pair| match pair {
            CrdPair::Kept { old, new } if !old.is_written_like(new) => seen.insert((
                old.schema_hash(),
                new.schema_hash(),
                new_crds.has_conversion_webhook(new),
            )),
            _ => true,
        });
    }
    pairs
}

fn pair_by_path(
    old: &Copies,
    new: &Copies,
    path_of: fn(&CrdCopy) -> Option<&Path>,
) -> Vec<CrdPair> {
    // One file may hold a CRD both as v1beta1 and as v1.
    let mut old_by_path = HashMap::new();
    for copy in old.all() {
        old_by_path
            .entry((path_of(copy), copy.api == Some(Api::V1)))
            .or_insert(copy);
    }
    let mut pairs = Vec::new();
    for copy in new.all() {
        if let Some(&old) = old_by_path.get(&(path_of(copy), copy.api == Some(Api::V1))) {
            pairs.push(CrdPair::Kept {
                old: old.clone(),
                new: copy.clone(),
            });
        }
    }
    pairs
}

fn pair_best_copies(
    old_copies: &Copies,
    new_copies: &Copies,
    notes: &mut Vec<String>,
) -> Option<CrdPair> {
    let old = best(old_copies.all(), None).into_iter().next()?;
    let new = best(new_copies.all(), None).into_iter().next()?;
    if old_copies.differ() || new_copies.differ() {
        notes.push(format!(
            "the copies of `{}` differ; `{}` was compared with `{}`",
            old.name, old.file.name, new.file.name
        ));
    }
    Some(CrdPair::Kept { old, new })
}
