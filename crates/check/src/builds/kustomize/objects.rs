//! Follows each object of a kustomization from its file through the steps that apply to it.
//!
//! Only names are worked out here, to know which step applies to which object. No value is.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::kustomization::{InstructionKind, Kustomization, Usage};
use super::selector::ObjectId;
use super::steps::{Change, Step, generated_name};
use crate::builds::files::SourceFiles;
use crate::builds::snippet::Snippet;
use crdvet_base::limits::{INCLUDE_DEPTH, INCLUDES};

pub struct TrackedObject {
    /// The object as its file has it, or the generator that makes it.
    pub origin: Snippet,
    pub is_generated: bool,
    /// The entry of `resources` through which the outermost kustomization so far got the object.
    pub listed_at: Snippet,
    /// Each identity that the object has had. The last is its current one.
    pub ids: Vec<ObjectId>,
    /// The steps that applied to it, in order.
    pub steps: Vec<Arc<Step>>,
}

#[derive(Default)]
pub struct Tracking {
    pub objects: Vec<TrackedObject>,
    /// The steps that name an object, and found none.
    pub idle_steps: Vec<Arc<Step>>,
    pub repeats: Vec<Repeat>,
}

/// An object that a kustomization takes in although it has one of that identity.
pub struct Repeat {
    pub id: ObjectId,
    pub listed_at: Snippet,
    pub first: Snippet,
}

impl TrackedObject {
    pub fn id(&self) -> ObjectId {
        self.ids.last().cloned().unwrap_or_default()
    }
}

/// Follows all objects of a kustomization. [`SourceFiles::tracking`] remembers the result.
pub fn track_objects(files: &SourceFiles, root: &Kustomization) -> Tracking {
    let mut tracker = Tracker {
        files,
        stack: Vec::new(),
        visits: 0,
        result: Tracking::default(),
    };
    let mut objects = Vec::new();
    tracker.visit(root, &mut objects);
    tracker.result.objects = objects;
    tracker.result
}

struct Tracker<'f> {
    files: &'f SourceFiles,
    /// The folders from the root to the current kustomization.
    stack: Vec<PathBuf>,
    visits: usize,
    result: Tracking,
}

impl Tracker<'_> {
    /// Adds a kustomization's objects to `objects`, and applies its steps to all of them. The list
    /// is empty at first, except for a component. See `accumulateTarget` in Kustomize.
    fn visit(&mut self, kustomization: &Kustomization, objects: &mut Vec<TrackedObject>) {
        self.visits += 1;
        if self.visits > INCLUDES
            || self.stack.len() > INCLUDE_DEPTH
            || self.stack.contains(&kustomization.folder)
        {
            return;
        }
        self.stack.push(kustomization.folder.clone());

        for reference in kustomization.references_of(Usage::Resource) {
            let mut added = Vec::new();
            match self.files.kustomization(&reference.path) {
                Some(base) => self.visit(&base, &mut added),
                None => added = self.read_objects(&reference.path, &reference.written),
            }
            for object in &mut added {
                object.listed_at = reference.written.clone();
            }
            objects.append(&mut added);
        }
        self.note_repeats(objects);

        let steps = kustomization.steps(self.files);
        for step in steps {
            if let Change::Plain(InstructionKind::Generator(kind)) = step.change {
                self.generate(kind, step, objects);
            }
        }
        for reference in kustomization.references_of(Usage::Component) {
            if let Some(component) = self.files.kustomization(&reference.path) {
                self.visit(&component, objects);
            }
        }
        for step in steps {
            let is_generator = matches!(step.change, Change::Plain(InstructionKind::Generator(_)));
            if !is_generator && !apply_to_all(step, objects) && step.needs_an_object() {
                self.result.idle_steps.push(step.clone());
            }
        }
        self.stack.pop();
    }

    fn read_objects(&self, path: &Path, listed_at: &Snippet) -> Vec<TrackedObject> {
        let mut objects = Vec::new();
        for origin in self.files.parsed(path).iter().flat_map(Snippet::objects) {
            objects.push(TrackedObject {
                ids: vec![ObjectId::of(origin.node())],
                origin,
                is_generated: false,
                listed_at: listed_at.clone(),
                steps: Vec::new(),
            });
        }
        objects
    }

    fn note_repeats(&mut self, objects: &[TrackedObject]) {
        let mut first_by_id = HashMap::new();
        for object in objects {
            if let Some(first) = first_by_id.insert(object.id(), &object.origin) {
                self.result.repeats.push(Repeat {
                    id: object.id(),
                    listed_at: object.listed_at.clone(),
                    first: first.clone(),
                });
            }
        }
    }

    /// A generator makes an object, or with `behavior` changes one that is there.
    fn generate(&mut self, kind: &str, step: &Arc<Step>, objects: &mut Vec<TrackedObject>) {
        if matches!(step.config.text_of("behavior"), "merge" | "replace") {
            if !apply_to_all(step, objects) {
                self.result.idle_steps.push(step.clone());
            }
            return;
        }
        let id = ObjectId {
            version: "v1".into(),
            kind: kind.into(),
            namespace: step.config.text_of("namespace").into(),
            name: generated_name(&step.config).into(),
            ..ObjectId::default()
        };
        if let Some(first) = objects.iter().find(|object| object.ids.contains(&id)) {
            self.result.repeats.push(Repeat {
                id: id.clone(),
                listed_at: step.config.clone(),
                first: first.origin.clone(),
            });
        }
        objects.push(TrackedObject {
            origin: step.config.clone(),
            is_generated: true,
            listed_at: step.config.clone(),
            ids: vec![id],
            steps: Vec::new(),
        });
    }
}

/// Returns whether the step applied to any object.
fn apply_to_all(step: &Arc<Step>, objects: &mut [TrackedObject]) -> bool {
    let mut has_applied = false;
    for object in objects {
        if step.apply_to(&mut object.ids) {
            has_applied = true;
            object.steps.push(step.clone());
        }
    }
    has_applied
}
