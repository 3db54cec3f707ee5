//! The first pass: gives out each CRD, and remembers what else there is to read.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::classify::Class;
use super::unparsed::{Unparsed, may_hold_crds, may_hold_objects};
use super::{Definition, Manifest, Object, Origin, Workspace};
use crate::bundle::{CSV_KIND, fields};
use crate::finding::{Outcome, Severity, Skip};
use crdvet_base::limits::BATCH_BYTES;
use crdvet_yaml::{Batch, Content, File, Node, Text};

/// So many bytes of a workspace are kept as trees, and so many as text. The rest is read again if needed.
const KEPT_AS_TREES: usize = 4 << 20;
const KEPT_AS_TEXT: usize = 32 << 20;

/// What the first pass found.
#[derive(Default)]
pub struct Scan<'w> {
    pub definitions: Vec<Definition<'w>>,
    /// The names of the CRDs to which a CSV or a Kustomize patch adds a conversion webhook.
    pub converted: HashSet<Text>,
    /// The texts of the templates that have CRDs in them.
    pub templates: Vec<Arc<Content>>,
    /// Whether something that may be a CRD does not parse, or has the wrong `apiVersion` or `kind`.
    pub has_unreadable_crds: bool,
    pub(super) pending: Vec<(&'w Manifest<'w>, Vec<Pending>)>,
}

/// A batch that the second pass has to look at.
pub(super) enum Pending {
    Parsed(File),
    /// With whether the first pass parsed it.
    Text(Batch, bool),
}

struct Pass<'c> {
    check: &'c (dyn Fn(Object<'_>, &mut Outcome) -> bool + Sync),
    tree_bytes: AtomicUsize,
    text_bytes: AtomicUsize,
}

impl Workspace<'_> {
    /// `check` gets each CRD that is no reference, and says whether it is broken.
    pub fn read_crds(
        &self,
        check: impl Fn(Object<'_>, &mut Outcome) -> bool + Sync,
    ) -> (Scan<'_>, Outcome) {
        let pass = Pass {
            check: &check,
            tree_bytes: 0.into(),
            text_bytes: 0.into(),
        };
        let parts: Vec<_> = self
            .manifests
            .par_iter()
            .with_max_len(1)
            .map(|it| pass.read(it))
            .collect();
        let (skipped, failures) = (self.found.skipped.clone(), self.found.failures.clone());
        join(
            Outcome {
                skipped,
                failures,
                notes: self.found.notes.clone(),
                ..Outcome::default()
            },
            parts,
        )
    }
}

fn join<'w>(mut outcome: Outcome, parts: Vec<(Scan<'w>, Outcome)>) -> (Scan<'w>, Outcome) {
    let mut scan = Scan::default();
    for (part, found) in parts {
        scan.definitions.extend(part.definitions);
        scan.converted.extend(part.converted);
        scan.templates.extend(part.templates);
        scan.has_unreadable_crds |= part.has_unreadable_crds;
        for (manifest, batches) in part.pending {
            match scan.pending.last_mut() {
                Some((last, earlier)) if std::ptr::eq(*last, manifest) => earlier.extend(batches),
                _ => scan.pending.push((manifest, batches)),
            }
        }
        outcome.absorb(found);
    }
    (scan, outcome)
}

fn has_room(used: &AtomicUsize, bytes: usize, budget: usize) -> bool {
    let fits = |used: usize| Some(used + bytes).filter(|&total| total <= budget);
    used.fetch_update(Ordering::Relaxed, Ordering::Relaxed, fits)
        .is_ok()
}

impl Pass<'_> {
    fn read<'w>(&self, manifest: &'w Manifest<'w>) -> (Scan<'w>, Outcome) {
        let source = match &manifest.origin {
            Origin::Parsed(file) => return self.visit(manifest, file, None),
            Origin::Source(source) => source,
        };
        let text = match manifest.text() {
            Ok(text) => text,
            Err(failure) => return (Scan::default(), failure.into()),
        };
        let is_walked = manifest.surroundings.is_walked;
        if is_walked && text.refusal.is_none() && !may_hold_objects(&text) {
            let mut outcome = Outcome::default();
            if !manifest.is_reference {
                outcome.skip_file(Skip::OtherFile, &manifest.name);
            }
            return (Scan::default(), outcome);
        }
        // A small file that was named is parsed in any case, so that `diff` knows if it is unreadable.
        let is_large_or_walked = is_walked || text.len() > BATCH_BYTES;
        let read = |batch: Batch| {
            if is_large_or_walked
                && !batch.is_rejected()
                && !may_hold_crds(text.get(batch.range()).unwrap_or_default())
            {
                let pending = vec![(manifest, vec![Pending::Text(batch, false)])];
                return (
                    Scan {
                        pending,
                        ..Scan::default()
                    },
                    Outcome::default(),
                );
            }
            let keeps_tree = has_room(&self.tree_bytes, batch.range().len(), KEPT_AS_TREES);
            let file = manifest.parse_batch(&text, &batch);
            self.visit(manifest, &file, (!keeps_tree).then_some(batch))
        };
        let parts = Batch::split(&text)
            .into_par_iter()
            .with_max_len(1)
            .map(read)
            .collect();
        let (scan, outcome) = join(Outcome::default(), parts);
        let is_pipe = !is_walked && !source.is_file(&manifest.path);
        if is_pipe
            || !scan.pending.is_empty() && has_room(&self.text_bytes, text.len(), KEPT_AS_TEXT)
        {
            manifest.keep_text(&text);
        }
        (scan, outcome)
    }

    /// With a batch to parse it from again, the file is not kept.
    fn visit<'w>(
        &self,
        manifest: &'w Manifest<'w>,
        file: &File,
        batch: Option<Batch>,
    ) -> (Scan<'w>, Outcome) {
        let (mut scan, mut outcome) = (Scan::default(), Outcome::default());
        let surroundings = &manifest.surroundings;
        let mut has_more = !file.errors.is_empty();
        for (position, document) in file.documents.iter().enumerate() {
            for (item, node) in document.objects().iter().enumerate() {
                let object = Object {
                    file,
                    document,
                    node,
                    surroundings,
                };
                if object.class() == Class::Crd {
                    let is_broken = !manifest.is_reference && (self.check)(object, &mut outcome);
                    scan.definitions.push(Definition::new(
                        manifest,
                        object,
                        [position, item],
                        batch.is_none(),
                        is_broken,
                    ));
                } else {
                    scan.converted.extend(
                        converted_by(object)
                            .into_iter()
                            .map(|name| name.text().into()),
                    );
                    has_more = true;
                }
            }
        }
        let unparsed = || {
            file.errors
                .iter()
                .map(|error| Unparsed::new(file, error, surroundings))
        };
        scan.has_unreadable_crds = scan
            .definitions
            .iter()
            .any(|definition| definition.api.is_none())
            || unparsed().any(|it| it.fate(None) == Ok(Severity::Error));
        if surroundings.is_walked && unparsed().any(|it| it.is_template() && it.names_a_crd()) {
            scan.templates.push(file.text.clone());
        }
        if has_more || scan.definitions.is_empty() {
            let pending = batch.map_or_else(
                || Pending::Parsed(file.clone()),
                |batch| Pending::Text(batch, true),
            );
            scan.pending.push((manifest, vec![pending]));
        }
        (scan, outcome)
    }
}

/// The names of the CRDs to which the object adds a conversion webhook.
fn converted_by(Object { node, .. }: Object<'_>) -> Vec<&Node> {
    match node.text_of("kind") {
        CSV_KIND => {
            let webhooks = fields::items(node, "spec.webhookdefinitions").iter();
            webhooks
                .flat_map(|webhook| fields::items(webhook, "conversionCRDs"))
                .collect()
        }
        crdvet_kube::crd::KIND => Vec::from_iter(
            node.at(&["spec", "conversion"])
                .and(node.at(&["metadata", "name"])),
        ),
        _ => Vec::new(),
    }
}
