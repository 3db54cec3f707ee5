//! The second reading of a file, which hands out each object that is not a CRD, or counts it as
//! skipped.

use rayon::prelude::*;

use super::object::{ObjectClass, ObjectPosition, objects_in};
use super::scan::PendingBatch;
use super::typos::{self, Typo};
use super::unparsed::Unparsed;
use super::{BuiltInKinds, InputFile, Object, ProjectFile, WantedKinds};
use crate::finding::{Outcome, Severity, Skip, Skipped};
use crdvet_base::build::Tool;
use crdvet_base::failure::Failure;
use crdvet_base::source;
use crdvet_kube::builtin::BuiltIn;
use crdvet_yaml::{Batch, File, SyntaxError};

/// What there is to check in some documents of one file, apart from CRDs.
pub struct ObjectBatch<'b> {
    pub input: &'b InputFile,
    pub file: &'b File,
    /// The batch that parses these documents again, unless their trees are kept anyway.
    pub(super) parsed_from: Option<&'b Batch>,
    /// The documents that do not parse, and are to be reported.
    pub unparsed: Vec<(&'b SyntaxError, Severity)>,
    /// The custom resources whose kind has a CRD, or must have one.
    pub resources: Vec<Object<'b>>,
    pub built_in_objects: Vec<Object<'b>>,
    /// The patches of CRDs. Those of other kinds are in the two lists above.
    pub crd_patches: Vec<Object<'b>>,
    /// The documents that a chart renders, and that lack `apiVersion` or `kind`.
    pub untyped: Vec<Object<'b>>,
    /// The positions of the resources and the built-in objects.
    pub(super) positions: Vec<ObjectPosition>,
    /// The objects that one slip keeps from being checked. They count as skipped too.
    pub typos: Vec<(Object<'b>, Typo<'b>)>,
}

impl ProjectFile {
    /// Calls `visit` on each batch of the file that holds more than CRDs, and returns what was
    /// found and skipped.
    ///
    /// Without `wanted`, no object is handed out, so a walked file that holds no CRD is not even
    /// parsed.
    pub(crate) fn visit_objects(
        &self,
        wanted: Option<&WantedKinds<'_>>,
        visit: impl Fn(&ObjectBatch<'_>, &mut Outcome) + Sync,
    ) -> Outcome {
        let input = &*self.input;
        let scan = self.scan();
        let mut outcome = Outcome::default();
        outcome.failures.extend(scan.failure.clone());

        let parses_all = wanted.is_some() || !input.role.is_walked;
        let mut batches: Vec<_> = scan.pending.iter().collect();
        batches.retain(|batch| parses_all || !matches!(batch, PendingBatch::NotParsed(_)));
        if scan.is_unrelated || batches.len() < scan.pending.len() {
            outcome.skip_file(Skip::OtherFile, &input.name);
        }
        let text = match batches.first() {
            None => return outcome,
            Some(PendingBatch::Kept(file)) => file.text.clone(),
            Some(PendingBatch::Dropped(_) | PendingBatch::NotParsed(_)) => match input.text() {
                Ok(text) => text,
                Err(failure) => return failure.into(),
            },
        };

        let visit_batch = |pending: &PendingBatch| {
            let (file, parsed_from) = match pending {
                PendingBatch::Kept(file) => (file.clone(), None),
                PendingBatch::Dropped(batch) | PendingBatch::NotParsed(batch) => {
                    (File::of_batch(&input.name, &text, batch), Some(batch))
                }
            };
            let mut outcome = Outcome::default();
            let mut batch = ObjectBatch::sort(input, &file, wanted, &mut outcome);
            batch.parsed_from = parsed_from;
            visit(&batch, &mut outcome);
            outcome
        };
        outcome.absorb(Outcome::join(
            batches.into_par_iter().map(visit_batch).collect(),
        ));
        outcome
    }
}

/// What becomes of one object.
enum Sorted<'b> {
    /// The scan has dealt with it.
    Crd,
    Resource,
    BuiltIn,
    CrdPatch,
    Untyped,
    Skipped(Skip),
    Misspelt(Skip, Typo<'b>),
}

impl<'b> Sorted<'b> {
    fn skipped(why: Skip, typo: Option<Typo<'b>>) -> Self {
        match typo {
            Some(typo) => Self::Misspelt(why, typo),
            None => Self::Skipped(why),
        }
    }
}

impl<'b> ObjectBatch<'b> {
    /// Sorts the documents into those to check and those to skip, which go to `out`.
    fn sort(
        input: &'b InputFile,
        file: &'b File,
        wanted: Option<&WantedKinds<'b>>,
        out: &mut Outcome,
    ) -> Self {
        let mut batch = Self {
            input,
            file,
            parsed_from: None,
            unparsed: Vec::new(),
            resources: Vec::new(),
            built_in_objects: Vec::new(),
            crd_patches: Vec::new(),
            untyped: Vec::new(),
            positions: Vec::new(),
            typos: Vec::new(),
        };
        batch.sort_syntax_errors(wanted, out);
        let objects = objects_in(file, &input.role);
        if objects.is_empty() && file.errors.is_empty() && input.role.built.is_none() {
            out.skip_file(Skip::OtherFile, &file.name);
        }
        for (position, object) in objects {
            match batch.sort_object(object, wanted, out) {
                Sorted::Crd => {}
                Sorted::Resource => {
                    batch.resources.push(object);
                    batch.positions.push(position);
                }
                Sorted::BuiltIn => {
                    batch.built_in_objects.push(object);
                    batch.positions.push(position);
                }
                Sorted::CrdPatch => batch.crd_patches.push(object),
                Sorted::Untyped => batch.untyped.push(object),
                Sorted::Skipped(Skip::Catalog) => out.skip_file(Skip::Catalog, &file.name),
                Sorted::Skipped(why) => out.skipped.push(Skipped::object(why, file, object.node)),
                Sorted::Misspelt(why, typo) => {
                    out.skipped.push(Skipped::object(why, file, object.node));
                    batch.typos.push((object, typo));
                }
            }
        }
        batch
    }

    fn sort_object(
        &self,
        object: Object<'b>,
        wanted: Option<&WantedKinds<'b>>,
        out: &mut Outcome,
    ) -> Sorted<'b> {
        let role = object.role;
        let wants_patches = wanted.is_some_and(|wanted| wanted.checks_patches) && !role.is_fixture;
        match (object.class(), wanted) {
            (ObjectClass::Crd, _) => Sorted::Crd,
            (ObjectClass::Skipped(why), _) => Sorted::Skipped(why),
            (ObjectClass::CrdPatch, _) if wants_patches => Sorted::CrdPatch,
            (ObjectClass::CrdPatch, _) => Sorted::Skipped(Skip::Fragment),
            (_, _) if role.is_patch && !wants_patches => Sorted::Skipped(Skip::Fragment),
            (_, None) => Sorted::Skipped(Skip::OtherKind),
            (ObjectClass::Untyped, _) if role.is_built_by(Tool::Helm) => Sorted::Untyped,
            (ObjectClass::BuiltIn, Some(wanted)) => {
                self.sort_built_in(object, wanted.built_in, out)
            }
            (ObjectClass::Resource, Some(wanted)) => sort_resource(object, wanted),
            (ObjectClass::Untyped, Some(wanted)) => {
                Sorted::skipped(Skip::OtherKind, typos::in_type_fields(object, wanted.known))
            }
        }
    }

    fn sort_built_in(
        &self,
        object: Object<'b>,
        built_in: BuiltInKinds,
        out: &mut Outcome,
    ) -> Sorted<'b> {
        let why_not_whole = self.why_not_a_whole_object(object);
        if built_in == BuiltInKinds::Checked {
            return why_not_whole.map_or(Sorted::BuiltIn, Sorted::Skipped);
        }
        if built_in == BuiltInKinds::Counted && why_not_whole.is_none() {
            out.counts.unchecked_builtins += 1;
        }
        Sorted::Skipped(Skip::OtherKind)
    }

    /// Returns why an object of a built-in kind is not meant to be sent to a server as it is.
    fn why_not_a_whole_object(&self, object: Object<'_>) -> Option<Skip> {
        let role = &self.input.role;
        let is_unlisted_patch = (role.is_unlisted && is_partial_workload(object))
            || (role.is_walked && object.node.get("$patch").is_some());
        if is_unlisted_patch && !role.is_patch {
            return Some(Skip::Fragment);
        }
        if role.is_fixture {
            return Some(Skip::Fixture);
        }
        // A kubeconfig has `apiVersion: v1` and no `metadata` too, but no server has its kind.
        if lacks_metadata(object) && BuiltIn::of(object.node).is_none() {
            return Some(Skip::OtherKind);
        }
        None
    }

    fn sort_syntax_errors(&mut self, wanted: Option<&WantedKinds<'_>>, out: &mut Outcome) {
        let role = &self.input.role;
        let mut has_counted_template = false;
        for error in &self.file.errors {
            let unparsed = Unparsed::new(self.file, error, role);
            if let Some(chart) = &role.chart
                && wanted.is_some_and(|wanted| wanted.mentions_charts)
                && unparsed.is_template()
            {
                let chart = source::display(chart);
                out.notes.push(format!(
                    "`{chart}` is a chart whose templates are not YAML yet; `crdvet check {chart}` renders and checks them"
                ));
            }
            match unparsed.severity(wanted) {
                Ok(severity) => self.unparsed.push((error, severity)),
                // A template counts once, however many of its documents do not parse.
                Err(Skip::Template) if has_counted_template => {}
                Err(why) => {
                    has_counted_template |= why == Skip::Template;
                    out.skipped.push(Skipped::unparsed(why, self.file, error));
                }
            }
        }
    }

    /// Turns the syntax errors into failures, for a file that others are only checked against. Its
    /// faults are not reported, but would leave those others unchecked. `contents` says what the
    /// file should hold.
    pub(super) fn syntax_failures(&self, contents: &str) -> Vec<Failure> {
        let mut failures = Vec::new();
        for (error, severity) in &self.unparsed {
            if *severity == Severity::Error {
                let message = format!(
                    "cannot read the {contents} in `{}`: {}",
                    self.file.name, error.message
                );
                failures.push(Failure::new(message));
            }
        }
        failures
    }
}

/// In a walked file, an object with no `metadata` is taken for a snippet or for some tool's
/// settings.
fn lacks_metadata(object: Object<'_>) -> bool {
    object.role.is_walked && !typos::is_meant_for_a_cluster(object.node)
}

fn sort_resource<'b>(object: Object<'b>, wanted: &WantedKinds<'b>) -> Sorted<'b> {
    let (group, kind) = object.group_and_kind();
    let is_known = wanted.known.has(group, kind);
    if lacks_metadata(object) {
        let typo = if is_known {
            typos::in_metadata(object)
        } else {
            None
        };
        return Sorted::skipped(Skip::OtherKind, typo);
    }
    if is_known || wanted.requires(group) {
        return Sorted::Resource;
    }
    Sorted::skipped(Skip::NoCrd, typos::in_type(object, wanted.known))
}

/// A patch of a workload names the containers that it changes, and leaves out the selector, which
/// cannot change.
fn is_partial_workload(object: Object<'_>) -> bool {
    let (group, _) = object.group_and_kind();
    group == "apps"
        && object.node.at(&["spec", "template"]).is_some()
        && object.node.at(&["spec", "selector"]).is_none()
}
