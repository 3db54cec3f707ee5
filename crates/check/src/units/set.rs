//! Checks the objects of one stream, overlay or chart against each other.

use std::collections::HashSet;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use crate::builds::kustomize::Usage;
use crate::bundle::CSV_KIND;
use crate::engine::Engine;
use crate::finding::Outcome;
use crate::project::{FileRole, InputFile, Object, ObjectBatch, ProjectFile, objects_in};
use crate::rules::set::Target;
use crate::rules::{self, members};
use crate::set::{CRD, ObjectSet, Outline, SetObject, Steps};
use crdvet_base::failure::Failure;
use crdvet_base::limits::SET_VALUES;
use crdvet_base::source::above;
use crdvet_yaml::NodeId;

/// Gathers the outline of a file while its objects are checked one by one, so that nothing is parsed
/// twice.
#[derive(Default)]
pub struct SetCollector {
    outlines: Mutex<Vec<Outline>>,
    values: AtomicUsize,
    /// Whether a document does not parse. It may be the very object that seems to be missing.
    has_unparsed: AtomicBool,
}

pub fn gap_for_too_large(name: &str) -> String {
    format!("how the objects in `{name}` fit each other, since they are past a limit")
}

impl SetCollector {
    /// Returns None if the run does not check the file as a set.
    pub fn for_file(engine: &Engine, file: &InputFile) -> Option<Self> {
        let role = &file.role;
        if !engine.settings.builtin
            || !members(rules::set::FAMILIES).any(|rule| engine.runs(rule.id))
        {
            return None;
        }
        engine.mark_families_run(&[rules::set::FAMILIES]);
        let is_a_part = role.is_patch
            || role.is_unlisted
            || role.is_fixture
            || role.is_template
            || role.chart.is_some();
        if is_a_part || !role.is_applied() {
            engine.mark_set_not_checked(&file.name);
            return None;
        }
        Some(Self::default())
    }

    /// `rejected` has the objects of the batch that the server rejects.
    pub fn add(&self, batch: &ObjectBatch<'_>, rejected: &HashSet<NodeId>) {
        if !batch.file.errors.is_empty() {
            self.has_unparsed.store(true, Ordering::Relaxed);
        }
        if self.is_too_large() {
            return;
        }
        let mut unreadable = rejected.clone();
        for (_, object) in objects_in(batch.file, &batch.input.role) {
            if object.is_encrypted() || object.node.get("$patch").is_some() {
                unreadable.insert(object.node.id());
            }
        }
        let outline = Outline::of(batch.file, &batch.file.documents, |object| {
            !unreadable.contains(&object.id())
        });
        self.values.fetch_add(outline.file.size, Ordering::Relaxed);
        self.outlines
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push(outline);
    }

    fn is_too_large(&self) -> bool {
        self.values.load(Ordering::Relaxed) > SET_VALUES
    }

    pub fn check(
        self,
        engine: &Engine,
        file: &ProjectFile,
        out: &mut Outcome,
    ) -> Result<(), Failure> {
        let name = &file.input.name;
        if self.is_too_large() {
            out.gaps.push(gap_for_too_large(name));
        }
        if self.is_too_large() || self.has_unparsed.into_inner() {
            engine.mark_set_not_checked(name);
            return Ok(());
        }
        let mut outlines = self
            .outlines
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner);
        if outlines
            .iter()
            .all(|outline| outline.file.documents.is_empty())
        {
            return Ok(());
        }
        add_remaining_crds(file, &mut outlines)?;
        // The threads add their batches in any order.
        outlines.sort_by_key(|outline| {
            outline
                .file
                .documents
                .first()
                .map(|first| first.extent.start)
        });

        let steps = Steps::default();
        let set = ObjectSet::new(
            outlines.iter().flat_map(Outline::objects).collect(),
            None,
            &steps,
        );
        if set.objects.iter().any(is_input_of_operator_sdk) {
            engine.mark_set_not_checked(name);
            return Ok(());
        }
        let role = &file.input.role;
        let files: Vec<_> = outlines.iter().map(|outline| &outline.file).collect();
        let is_openshift = engine.settings.is_openshift;
        let verdict = engine.assess_in_role(role, &files, |context, findings| {
            let target = Target {
                kube: context.kube,
                is_openshift,
            };
            rules::set::check(&set, &[], target, findings);
            if findings.mark() > 0 {
                for (_, object) in files.iter().flat_map(|file| objects_in(file, role)) {
                    engine.mark_unknown_values(object, findings);
                }
            }
        });
        if steps.are_used_up() {
            out.gaps.push(gap_for_too_large(name));
        }
        let may_be_ignored = files
            .first()
            .is_some_and(|file| !file.text.comments().is_empty());
        let matters =
            verdict.has_findings() || may_be_ignored || engine.settings.baseline.is_some();
        if steps.are_used_up() || (matters && is_part_of_overlay(engine, name, role)) {
            engine.mark_set_not_checked(name);
        } else {
            engine.report(verdict, out);
        }
        Ok(())
    }
}

/// What has such an object goes to `operator-sdk generate bundle`, which rewires it, and to no server.
fn is_input_of_operator_sdk(object: &SetObject<'_>) -> bool {
    object.kind.1 == CSV_KIND || object.kind.0 == "scorecard.operatorframework.io"
}

/// Such a file is a set only as it is built. Finding that out takes a search of the repository.
fn is_part_of_overlay(engine: &Engine, name: &str, role: &FileRole) -> bool {
    if !role.may_be_kustomized || role.built.is_some() {
        return false;
    }
    let path = Path::new(name);
    let repository = engine.sources.repository_around(&above(path, 1));
    repository.usage_in_a_comment(path).is_some()
        || [Usage::Resource, Usage::Patch]
            .into_iter()
            .any(|usage| !repository.listing(path, usage).is_empty())
}

/// A batch that holds only CRDs is not handed out with the others.
fn add_remaining_crds(file: &ProjectFile, outlines: &mut Vec<Outline>) -> Result<(), Failure> {
    let mut known = HashSet::new();
    for crd in outlines
        .iter()
        .flat_map(Outline::objects)
        .filter(|object| object.kind == CRD)
    {
        known.insert(crd.name.to_owned());
    }
    for copy in file.crds() {
        if known.contains(&*copy.name) {
            continue;
        }
        let tree = copy.tree()?;
        let Object { file, document, .. } = tree.object()?;
        let outline = Outline::of(file, std::slice::from_ref(document), |_| true);
        // The document may be a `List` of several.
        known.extend(outline.objects().map(|crd| crd.name.to_owned()));
        outlines.push(outline);
    }
    Ok(())
}
