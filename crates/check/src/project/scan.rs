//! The first reading of a file, which finds its CRDs and remembers what else there is to read.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::input_file::Storage;
use super::object::{ObjectClass, objects_in};
use super::schema_comments::MARKER;
use super::unparsed::{Unparsed, may_hold_crds, may_hold_objects};
use super::{CrdCopy, InputFile, Object};
use crate::bundle::{CSV_KIND, fields};
use crate::finding::{Outcome, Severity};
use crdvet_base::failure::Failure;
use crdvet_base::limits::BATCH_BYTES;
use crdvet_yaml::{Batch, Content, File, Text};

/// So many bytes of a set of files stay in memory as trees, and so many as text. The rest is read
/// again if needed.
const BYTES_KEPT_AS_TREES: usize = 4 << 20;
const BYTES_KEPT_AS_TEXT: usize = 32 << 20;
/// Aliases can make a tree far larger than its text, so each of its values counts as at least so
/// many bytes.
const BYTES_PER_VALUE: usize = 8;

/// What the files of one set have kept in memory so far.
#[derive(Default)]
pub(super) struct MemoryBudget {
    tree_bytes: AtomicUsize,
    text_bytes: AtomicUsize,
}

/// Adds `bytes` to `used` if the sum stays within the limit, and returns whether it did.
fn reserve(used: &AtomicUsize, bytes: usize, limit: usize) -> bool {
    let add_if_it_fits = |used: usize| used.checked_add(bytes).filter(|&total| total <= limit);
    used.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add_if_it_fits)
        .is_ok()
}

/// A file with its scan, which is made when it is first needed.
pub struct ProjectFile {
    pub input: Arc<InputFile>,
    budget: Arc<MemoryBudget>,
    scan: OnceLock<FileScan>,
}

#[derive(Default)]
pub(super) struct FileScan {
    pub crds: Vec<Arc<CrdCopy>>,
    /// The batches that hold something other than CRDs.
    pub pending: Vec<PendingBatch>,
    /// The names of the CRDs to which a CSV in the file gives a conversion webhook.
    pub converted_by_csv: Vec<Text>,
    /// The file's text, if it is a template with a CRD in it.
    pub template_with_crds: Option<Arc<Content>>,
    /// Whether something that may be a CRD does not parse, or has the wrong `apiVersion` or `kind`.
    pub has_unreadable_crds: bool,
    /// Whether the text shows that the file holds no Kubernetes object at all.
    pub is_unrelated: bool,
    /// Whether a comment in the file may name a JSON Schema.
    pub has_schema_comment: bool,
    /// Why the file could not be read.
    pub failure: Option<Failure>,
}

pub(super) enum PendingBatch {
    Kept(File),
    /// The scan parsed it, and had no room to keep the trees.
    Dropped(Batch),
    /// The text shows that it holds no CRD, so the scan did not parse it.
    NotParsed(Batch),
}

/// Is called on each CRD of a file, and adds what it finds to the outcome.
type CrdVisitor<'v> = &'v (dyn Fn(&CrdCopy, Object<'_>, &mut Outcome) + Sync);

impl FileScan {
    /// Adds the scan of the next batch.
    fn absorb(&mut self, later: Self) {
        self.crds.extend(later.crds);
        self.pending.extend(later.pending);
        self.converted_by_csv.extend(later.converted_by_csv);
        if later.template_with_crds.is_some() {
            self.template_with_crds = later.template_with_crds;
        }
        self.has_unreadable_crds |= later.has_unreadable_crds;
    }
}

impl ProjectFile {
    pub(super) fn new(input: InputFile, budget: Arc<MemoryBudget>) -> Self {
        Self {
            input: Arc::new(input),
            budget,
            scan: OnceLock::new(),
        }
    }

    pub(super) fn is_scanned(&self) -> bool {
        self.scan.get().is_some()
    }

    pub(super) fn scan(&self) -> &FileScan {
        super::once_without_blocking(&self.scan, || self.read_scan(&|_, _, _| {}).0)
    }

    pub fn crds(&self) -> &[Arc<CrdCopy>] {
        &self.scan().crds
    }

    /// Whether the file may hold Kubernetes objects of any kind.
    pub fn may_hold_objects(&self) -> bool {
        !self.scan().is_unrelated
    }

    /// Calls `visit` on each CRD in the file. If the file has not been scanned yet, the scan does
    /// that while it has each tree at hand, so that nothing is parsed twice.
    pub(crate) fn visit_crds(&self, visit: CrdVisitor<'_>) -> Outcome {
        let Some(scan) = self.scan.get() else {
            let (scan, outcome) = self.read_scan(visit);
            self.scan.get_or_init(|| scan);
            return outcome;
        };
        let visit_again = |copy: &Arc<CrdCopy>| -> Result<Outcome, Failure> {
            let mut outcome = Outcome::default();
            visit(copy, copy.tree()?.object()?, &mut outcome);
            Ok(outcome)
        };
        let outcomes = scan.crds.par_iter().with_max_len(1).map(visit_again);
        Outcome::join(
            outcomes
                .map(|outcome| outcome.unwrap_or_else(Outcome::from))
                .collect(),
        )
    }

    fn read_scan(&self, visit: CrdVisitor<'_>) -> (FileScan, Outcome) {
        if let Storage::Parsed(file) = &self.input.storage {
            return self.scan_parsed(file, None, visit);
        }
        let mut scan = FileScan::default();
        let mut outcome = Outcome::default();
        let text = match self.input.text() {
            Ok(text) => text,
            Err(failure) => {
                scan.failure = Some(failure);
                return (scan, outcome);
            }
        };
        if self.input.role.is_walked && text.refusal.is_none() && !may_hold_objects(&text) {
            scan.is_unrelated = true;
            return (scan, outcome);
        }

        scan.has_schema_comment =
            memchr::memmem::find(text.as_bytes(), MARKER.as_bytes()).is_some();

        let batches = Batch::split(&text).into_par_iter().with_max_len(1);
        let parts: Vec<_> = batches
            .map(|batch| self.scan_batch(&text, batch, visit))
            .collect();
        for (batch_scan, batch_outcome) in parts {
            scan.absorb(batch_scan);
            outcome.absorb(batch_outcome);
        }
        // A scan stays for the whole run, and most files have one batch.
        scan.pending.shrink_to_fit();
        if !scan.pending.is_empty()
            && reserve(&self.budget.text_bytes, text.len(), BYTES_KEPT_AS_TEXT)
        {
            self.input.keep_text(&text);
        }
        (scan, outcome)
    }

    fn scan_batch(
        &self,
        text: &Arc<Content>,
        batch: Batch,
        visit: CrdVisitor<'_>,
    ) -> (FileScan, Outcome) {
        // A small file that was named is parsed in any case, so that `diff` knows if it is
        // unreadable.
        let is_small_and_named = !self.input.role.is_walked && text.len() <= BATCH_BYTES;
        let written = text.get(batch.range()).unwrap_or_default();
        if !is_small_and_named && !batch.is_rejected() && !may_hold_crds(written) {
            let scan = FileScan {
                pending: vec![PendingBatch::NotParsed(batch)],
                ..FileScan::default()
            };
            return (scan, Outcome::default());
        }
        let file = self.input.parse_batch(text, &batch);
        let bytes = written.len().max(file.size * BYTES_PER_VALUE);
        if reserve(&self.budget.tree_bytes, bytes, BYTES_KEPT_AS_TREES) {
            self.scan_parsed(&file, None, visit)
        } else {
            self.scan_parsed(&file, Some(batch), visit)
        }
    }

    /// If `dropped` is given, the trees are not kept, and that batch parses them again.
    fn scan_parsed(
        &self,
        file: &File,
        dropped: Option<Batch>,
        visit: CrdVisitor<'_>,
    ) -> (FileScan, Outcome) {
        let role = &self.input.role;
        let mut scan = FileScan::default();
        let mut outcome = Outcome::default();
        let mut has_other_objects = false;
        for (position, object) in objects_in(file, role) {
            if object.class() == ObjectClass::Crd {
                let copy = CrdCopy::new(self.input.clone(), object, position, dropped.is_none());
                visit(&copy, object, &mut outcome);
                scan.has_unreadable_crds |= copy.api.is_none();
                scan.crds.push(Arc::new(copy));
            } else {
                scan.converted_by_csv.extend(crds_converted_by(object));
                has_other_objects = true;
            }
        }
        for error in &file.errors {
            let unparsed = Unparsed::new(file, error, role);
            scan.has_unreadable_crds |= unparsed.severity(None) == Ok(Severity::Error);
            if role.is_walked && unparsed.is_template() && unparsed.names_a_crd() {
                scan.template_with_crds = Some(file.text.clone());
            }
        }
        // A batch with nothing in it is pending too, since it counts as skipped.
        if has_other_objects || !file.errors.is_empty() || scan.crds.is_empty() {
            scan.pending.push(match dropped {
                Some(batch) => PendingBatch::Dropped(batch),
                None => PendingBatch::Kept(file.clone()),
            });
        }
        (scan, outcome)
    }
}

/// Returns the names of the CRDs to which the object adds a conversion webhook, if it is a CSV.
fn crds_converted_by(object: Object<'_>) -> Vec<Text> {
    let mut names = Vec::new();
    if object.node.text_of("kind") == CSV_KIND {
        for webhook in fields::items(object.node, "spec.webhookdefinitions") {
            names.extend(fields::strings(webhook, "conversionCRDs").map(Text::from));
        }
    }
    names
}
