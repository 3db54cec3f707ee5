//! Checks the Go types that some CRDs are generated from.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use rayon::prelude::*;

use crate::engine::Verdict;
use crate::finding::Outcome;
use crate::gosource::{DeclarationId, ReachedTypes, walk_pairs};
use crate::project::{
    Closeness, CrdCopy, CrdId, CrdIndex, CrdModel, GeneratedKind, Project, ProjectFile,
};
use crate::rules::go::{self, conventions, round_trip, stale};
use crate::rules::members;
use crdvet_base::failure::Failure;
use crdvet_base::wording::{code, series};
use crdvet_yaml::Comments;

/// What was found for one kind.
#[derive(Default)]
struct KindResult {
    verdict: Verdict,
    files: BTreeMap<String, CheckedGoFile>,
    /// Whether some of its Go could not be read.
    is_incomplete: bool,
}

struct CheckedGoFile {
    comments: Arc<Comments>,
    /// The types in the file that are no part of the kind.
    other_types: BTreeSet<String>,
}

pub fn check(project: &Project, files: &[Arc<ProjectFile>]) -> Result<Outcome, Failure> {
    let engine = &project.engine;
    let mut outcome = Outcome::default();
    if !members(go::FAMILIES).any(|rule| engine.runs(rule.id)) {
        return Ok(outcome);
    }
    let kinds = project.generated_kinds(files);
    if kinds.is_empty() {
        return Ok(outcome);
    }
    let selected: HashSet<_> = files
        .iter()
        .flat_map(|file| file.crds())
        .map(|copy| copy.id)
        .collect();
    let mut old_fields = HashSet::new();
    if engine.settings.conventions
        && let Some(old_crds) = project.crds_of_revision()
    {
        for kind in &kinds {
            add_old_fields(project, kind, old_crds, &mut old_fields)?;
        }
    }
    let results: Vec<_> = kinds
        .par_iter()
        .with_max_len(1)
        .map(|kind| check_kind(project, kind, &selected, &old_fields))
        .collect::<Result<_, _>>()?;

    let mut go_files: BTreeMap<String, CheckedGoFile> = BTreeMap::new();
    let mut incomplete = Vec::new();
    // Kinds and versions share types, and a fault in one of those is one mistake.
    let mut seen = HashSet::new();
    for (kind, mut result) in kinds.iter().zip(results) {
        result.verdict.entries.retain(|entry| {
            let diagnostic = &entry.diagnostic;
            seen.insert((
                diagnostic.rule,
                diagnostic.location(),
                diagnostic.message.clone(),
            ))
        });
        engine.report(result.verdict, &mut outcome);
        for (name, file) in result.files {
            add_file(&mut go_files, name, file);
        }
        if result.is_incomplete || kind.repository.is_past_limit() {
            incomplete.extend(kind.copies.first().map(|copy| code(&copy.kind)));
        }
    }
    for (name, file) in &go_files {
        engine.mark_go_checked(name, &file.comments, &file.other_types);
    }
    if !incomplete.is_empty() {
        engine.mark_rules_not_run(members(go::FAMILIES));
        outcome.gaps.push(format!(
            "some Go types of {}, which do not parse, are not declared exactly once, or are past a limit",
            series(incomplete, "and")
        ));
    }
    Ok(outcome)
}

fn add_file(files: &mut BTreeMap<String, CheckedGoFile>, name: String, file: CheckedGoFile) {
    match files.get_mut(&name) {
        Some(known) => known
            .other_types
            .retain(|name| file.other_types.contains(name)),
        None => {
            files.insert(name, file);
        }
    }
}

fn is_generators_file(kind: &GeneratedKind) -> bool {
    kind.closeness <= Closeness::GeneratorsName
}

/// Returns the copy that differs least from the Go. If one is fresh, controller-gen has been run,
/// and the others are a later step's business.
fn freshest_copy<'k>(
    project: &Project,
    kind: &'k GeneratedKind,
) -> Result<Option<(&'k CrdCopy, CrdModel)>, Failure> {
    let mut best = None;
    let mut fewest = usize::MAX;
    let mut seen = HashSet::new();
    for copy in kind
        .copies
        .iter()
        .filter(|copy| seen.insert(copy.text_hash()))
    {
        let model = copy.load_model()?;
        let mut differences = 0;
        if kind.copies.len() > 1 {
            differences = stale::differences(
                model.crd(),
                &kind.types_of(project, &model),
                is_generators_file(kind),
            )
            .len();
        }
        if differences < fewest {
            fewest = differences;
            best = Some((&**copy, model));
        }
        if fewest == 0 {
            break;
        }
    }
    Ok(best)
}

/// `selected` are the CRDs that the run checks.
fn check_kind(
    project: &Project,
    kind: &GeneratedKind,
    selected: &HashSet<CrdId>,
    old_fields: &HashSet<DeclarationId>,
) -> Result<KindResult, Failure> {
    let mut result = KindResult::default();
    let Some((copy, model)) = freshest_copy(project, kind)? else {
        return Ok(result);
    };
    let crd = model.crd();
    let versions = kind.types_of(project, &model);
    result.is_incomplete = kind.has_unread_version(project, &model, &versions);
    let mut findings = project.engine.new_findings();
    for (version, kind_type) in &versions {
        let types = ReachedTypes::of(kind_type.declaration);
        go::check_markers(&types, &mut findings);
        round_trip::check(crd, version, kind_type, &types, &mut findings);
        if findings.wants(conventions::RULES) {
            conventions::check(&types, old_fields, &mut findings);
        }
        result.is_incomplete |= types.has_unreadable_type;
        for (name, file) in checked_files(&types) {
            add_file(&mut result.files, name, file);
        }
    }
    if selected.contains(&copy.id) && kind.closeness != Closeness::Pipe {
        stale::report(
            &stale::differences(crd, &versions, is_generators_file(kind)),
            &mut findings,
        );
    }
    result.verdict = project.engine.verdict(findings, &[model.object().file]);
    Ok(result)
}

fn checked_files(types: &ReachedTypes<'_>) -> Vec<(String, CheckedGoFile)> {
    let reached: HashSet<_> = types
        .types
        .iter()
        .map(|one| (&one.scope.file.name, one.name().text()))
        .collect();
    let mut files = Vec::new();
    for file in types.files() {
        let other_types = file
            .type_names()
            .filter(|&name| !reached.contains(&(&file.name, name)));
        let checked = CheckedGoFile {
            comments: file.comments().clone(),
            other_types: other_types.map(str::to_owned).collect(),
        };
        files.push((file.name.clone(), checked));
    }
    files
}

/// Adds the Go fields that a version of the kind's CRD already had in the revision.
fn add_old_fields(
    project: &Project,
    kind: &GeneratedKind,
    old_crds: &CrdIndex,
    old_fields: &mut HashSet<DeclarationId>,
) -> Result<(), Failure> {
    let Some(copy) = kind.copies.first() else {
        return Ok(());
    };
    let Some(old_copies) = old_crds.of_kind(&copy.group, &copy.kind) else {
        return Ok(());
    };
    let model = copy.load_model()?;
    let versions = kind.types_of(project, &model);
    for old_copy in old_copies
        .best_near(&copy.file.path)
        .iter()
        .filter(|old| old.api.is_some())
    {
        let old_model = old_copy.load_model()?;
        let old_crd = old_model.crd();
        for (version, kind_type) in &versions {
            let Some(schema) = old_crd
                .version(version.name)
                .and_then(|old| old_crd.schema(old))
            else {
                continue;
            };
            walk_pairs(&kind_type.root, schema, &mut |pair| {
                for key in pair.schema.property_names() {
                    old_fields.extend(pair.go.fields_named(key).map(|field| field.id()));
                }
                true
            });
        }
    }
    Ok(())
}
