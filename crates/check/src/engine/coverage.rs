//! What a run covered, which decides the baseline entries that it could have reported.
//!
//! Several commands may share one baseline. An entry that this run did not meet is out of date only
//! if the run checked its object with its rule. In doubt the entry stays: a lost one fails
//! somebody's build, and a stale one does little harm.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use super::Engine;
use super::identity::name_of;
use super::ledger::Ledger;
use crate::bundle::{MANIFESTS, METADATA};
use crate::finding::{Outcome, Rule, Skip, Skipped};
use crate::project::Object;
use crate::rules::set;
use crate::rules::together::NAME_CONFLICT;
use crate::settings::{Baseline, Identity, Recorded};
use crate::suite::Status;
use crdvet_base::source::{self, STDIN};

/// What units tell the engine as they go. It is filled only in a run that has a baseline.
#[derive(Default)]
pub struct CoverageLog {
    /// The folders that were searched for inputs, from the root.
    walked_folders: Vec<PathBuf>,
    /// The rules that the command has, and could not run on all its inputs.
    rules_not_run: HashSet<&'static str>,
    /// The absolute paths of the files of the kustomizations and charts that were not built.
    unbuilt_files: HashSet<PathBuf>,
    /// By the file's name in reports, and then the object's name in the baseline.
    objects: HashMap<String, HashMap<String, ObjectCoverage>>,
}

#[derive(Default)]
struct ObjectCoverage {
    is_unchecked: bool,
    rules_not_run: Vec<&'static str>,
}

impl CoverageLog {
    /// Says that a file has this object, or this Go type, and that it was not checked.
    pub fn mark_unchecked(&mut self, file: &str, name: &str) {
        let objects = self.objects.entry(file.to_owned()).or_default();
        objects.entry(name.to_owned()).or_default().is_unchecked = true;
    }
}

impl Engine {
    /// Says that every file under the folders among these paths was looked at.
    pub fn mark_walked(&self, paths: &[PathBuf]) {
        if self.settings.baseline.is_some() {
            let folders = paths.iter().filter(|path| self.source.is_folder(path));
            self.ledger()
                .coverage
                .walked_folders
                .extend(folders.map(|path| source::absolute(path)));
        }
    }

    pub fn mark_rules_not_run(&self, rules: impl IntoIterator<Item = &'static Rule>) {
        if self.settings.baseline.is_some() {
            self.ledger()
                .coverage
                .rules_not_run
                .extend(rules.into_iter().map(|rule| rule.id));
        }
    }

    /// Says that findings in these files may be missing, since a build that uses them did not work.
    pub(crate) fn mark_not_built(&self, inputs: &BTreeSet<PathBuf>) {
        if self.settings.baseline.is_some() {
            let unbuilt_files = &mut self.ledger().coverage.unbuilt_files;
            unbuilt_files.extend(inputs.iter().cloned());
        }
    }

    pub(crate) fn mark_object_checked(&self, object: Object<'_>) {
        self.mark_checked(object.file);
        self.update_coverage(object, |_| {});
    }

    /// Says that an object was not checked, although it is not among the skipped ones. A finding
    /// says why.
    pub(crate) fn mark_object_unchecked(&self, object: Object<'_>) {
        self.update_coverage(object, |coverage| coverage.is_unchecked = true);
    }

    pub(crate) fn mark_rule_not_run_on(&self, object: Object<'_>, rule: &'static Rule) {
        self.update_coverage(object, |coverage| {
            if !coverage.rules_not_run.contains(&rule.id) {
                coverage.rules_not_run.push(rule.id);
            }
        });
    }

    fn update_coverage(&self, object: Object<'_>, update: impl FnOnce(&mut ObjectCoverage)) {
        if self.settings.baseline.is_some() {
            let name = name_of(object.node);
            let mut ledger = self.ledger();
            let objects = ledger
                .coverage
                .objects
                .entry(object.file.name.clone())
                .or_default();
            update(objects.entry(name).or_default());
        }
    }
}

/// The coverage of a finished run. Files have the names that the baseline gives them.
pub struct Coverage<'r> {
    engine: &'r Engine,
    baseline: &'r Baseline,
    ledger: &'r Ledger,
    checked_files: HashMap<String, FileCoverage<'r>>,
    /// The folders of those files. A finding about a bundle's layout or size is at a folder.
    checked_folders: HashSet<String>,
    is_filtered: bool,
}

#[derive(Default)]
struct FileCoverage<'r> {
    objects: Option<&'r HashMap<String, ObjectCoverage>>,
    /// The names of the skipped objects, by their kind.
    skipped_objects: HashMap<&'r str, HashSet<&'r str>>,
    /// Whether something in it was skipped that may be any object, such as a document that does not
    /// parse.
    has_nameless_skip: bool,
    has_test_not_run: bool,
    /// Whether its objects were not compared with each other.
    is_no_set: bool,
    /// The rules of the findings in it that the baseline hides.
    rules_met: HashSet<&'r str>,
}

impl<'r> FileCoverage<'r> {
    fn add_skip(&mut self, skipped: &'r Skipped) {
        if !skipped.kind.is_empty() {
            self.skipped_objects
                .entry(&skipped.kind)
                .or_default()
                .insert(&skipped.name);
        } else if skipped.why != Skip::OtherKind {
            self.has_nameless_skip = true;
        }
    }

    /// `object` is as in `Widget/shop/small`. A skip has no namespace, and no name if that is
    /// generated.
    fn has_skipped(&self, object: &str) -> bool {
        let kind = object.split('/').next().unwrap_or_default();
        let name = object.rsplit('/').next().unwrap_or_default();
        let Some(names) = self.skipped_objects.get(kind) else {
            return false;
        };
        object == kind || names.contains(name) || names.contains("")
    }

    fn covers(&self, entry: &Identity) -> bool {
        if self.has_test_not_run || self.has_skipped(&entry.object) {
            return false;
        }
        if let Some(object) = self.objects.and_then(|objects| objects.get(&entry.object)) {
            return !object.is_unchecked && !object.rules_not_run.contains(&&*entry.rule);
        }
        // The object is not in the file any more, unless it is in a part that was skipped. Every
        // pipe has the same name, so there it may be another pipe's.
        if entry.file == STDIN {
            return false;
        }
        !self.has_nameless_skip || entry.object.is_empty() && self.rules_met.contains(&*entry.rule)
    }
}

impl<'r> Coverage<'r> {
    pub fn new(
        engine: &'r Engine,
        baseline: &'r Baseline,
        ledger: &'r Ledger,
        outcome: &'r Outcome,
    ) -> Self {
        let mut files: BTreeMap<&str, FileCoverage<'r>> = BTreeMap::new();
        for name in ledger.files.keys() {
            let file = files.entry(name).or_default();
            file.objects = ledger.coverage.objects.get(name);
            file.is_no_set = ledger.files_that_are_no_set.contains(name);
        }
        for skipped in &outcome.skipped {
            if let Some(file) = files.get_mut(&*skipped.file) {
                file.add_skip(skipped);
            }
        }
        for test in outcome.tests.iter().flat_map(|tests| &tests.results) {
            if let Some(file) = files.get_mut(&*test.file) {
                file.has_test_not_run |= test.status == Status::NotRun;
            }
        }
        let mut checked_files = HashMap::new();
        let mut checked_folders = HashSet::new();
        for (name, file) in files {
            let stored_name = baseline.stored_name(name);
            if let Some((folder, _)) = stored_name.rsplit_once('/') {
                checked_folders.insert(folder.to_owned());
            }
            checked_files.insert(stored_name, file);
        }
        for met in ledger.hidden.keys() {
            if let Some(file) = checked_files.get_mut(&met.file) {
                file.rules_met.insert(&met.rule);
            }
        }
        let is_filtered = outcome
            .tests
            .as_ref()
            .is_some_and(|tests| tests.filtered_out > 0);
        Self {
            engine,
            baseline,
            ledger,
            checked_files,
            checked_folders,
            is_filtered,
        }
    }

    /// Whether the run would have reported the entry's finding, were it still there.
    pub fn includes(&self, entry: &Identity, recorded: &Recorded) -> bool {
        if self.is_filtered || recorded.flags != self.baseline.flags_of_run {
            return false;
        }
        if !self.engine.may_report(self.ledger, &entry.rule)
            || self.ledger.coverage.rules_not_run.contains(&*entry.rule)
        {
            return false;
        }
        let path = source::absolute(&self.baseline.path_of(entry));
        if self.ledger.coverage.unbuilt_files.contains(&path) {
            return false;
        }
        // The other CRD of a conflict may be in any file.
        if entry.rule == NAME_CONFLICT.id && !self.is_in_walked_folder(entry) {
            return false;
        }
        match self.checked_files.get(&entry.file) {
            Some(file) if file.is_no_set && set::has_rule(&entry.rule) => false,
            Some(file) => file.covers(entry),
            None => self.checked_folders.contains(&entry.file),
        }
    }

    /// Whether the run looked for the entry's file, and it is no longer there.
    pub fn found_file_gone(&self, entry: &Identity) -> bool {
        // The files of an image are named as if they were on disk, and never are.
        let first_folder = entry.file.split('/').next().unwrap_or_default();
        let may_be_in_image =
            entry.file.contains(':') || [MANIFESTS, METADATA].contains(&first_folder);
        entry.file != STDIN
            && !may_be_in_image
            && self.engine.may_report(self.ledger, &entry.rule)
            && self.is_in_walked_folder(entry)
            && !self.engine.source.exists(&self.baseline.path_of(entry))
    }

    fn is_in_walked_folder(&self, entry: &Identity) -> bool {
        let path = source::absolute(&self.baseline.path_of(entry));
        self.ledger
            .coverage
            .walked_folders
            .iter()
            .any(|folder| path.starts_with(folder))
    }
}
