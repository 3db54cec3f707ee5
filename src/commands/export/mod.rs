//! `export`: checks CRDs as `lint` does, and turns the valid ones into files.

mod plan;
mod reconcile;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use rayon::prelude::*;

use super::describe_paths;
use crate::export::{Format, Layout, asks_to_keep_unknown_fields};
use crdvet_base::failure::Failure;
use crdvet_base::limits::EXPORT_BYTES;
use crdvet_base::wording::code;
use crdvet_check::engine::place_of;
use crdvet_check::finding::{Outcome, Place, Skip};
use crdvet_check::project::CrdCopy;
use crdvet_check::{Project, Unit, check_all, rules};
use crdvet_io::folder::is_in_git;
use crdvet_kube::crd::{Crd, Version};
use crdvet_yaml::{File, Node};

/// Roughly how much an export holds besides its schema.
const WRAPPING_BYTES: usize = 2 << 10;

pub struct ExportRequest {
    pub format: Format,
    pub layout: Layout,
    pub out: PathBuf,
    /// Whether to compare with the files on disk, and write nothing.
    pub check: bool,
}

/// One version of one CRD, as a file.
struct Export {
    /// The file's path below `--out`.
    path: String,
    text: String,
    kind: String,
    api_version: String,
    /// This is equal for copies that differ only in the order of their keys.
    fingerprint: u64,
    /// What the paths of all versions of the CRD have in common.
    family: Option<String>,
    /// Where the version is written in the CRD.
    origin: Option<Place>,
}

impl Export {
    fn subject(&self) -> String {
        format!("{} ({})", code(&self.kind), self.api_version)
    }
}

pub fn export(mut project: Project, paths: &[PathBuf], request: &ExportRequest) -> Outcome {
    project
        .engine()
        .mark_families_run(&[rules::export::FAMILIES]);
    let files = project.add_paths(paths);
    let units: Vec<_> = files
        .iter()
        .flat_map(|file| [Unit::Crds(file), Unit::Syntax(file)])
        .collect();
    let mut outcome = project.loading_outcome();
    outcome.absorb(check_all(&project, &units));
    if project.crds().is_empty() && outcome.failures.is_empty() {
        outcome.failures.push(nothing_to_export(
            &describe_paths(&project, paths),
            &outcome,
        ));
    }

    let sound_crds = project
        .crds()
        .all()
        .par_iter()
        .filter(|crd| !project.is_broken(crd));
    let rendered: Vec<_> = sound_crds.map(|crd| render(crd, request)).collect();
    let mut exports = Vec::new();
    for result in rendered {
        match result {
            Ok(versions) => exports.extend(versions),
            Err(failure) => outcome.failures.push(failure),
        }
    }
    if outcome.failures.is_empty() {
        let plan = plan::settle(exports, &project, &mut outcome);
        let has_all_versions = outcome.counts.errors == 0;
        outcome.absorb(
            reconcile::reconcile(plan, request, has_all_versions, &project)
                .unwrap_or_else(Outcome::from),
        );
    }
    project.finish(outcome)
}

/// Returns an export for each version of the CRD.
fn render(copy: &CrdCopy, request: &ExportRequest) -> Result<Vec<Export>, Failure> {
    let model = copy.load_model()?;
    let crd = model.crd();
    let file = model.object().file;
    let mut bytes = 0;
    for version in &crd.versions {
        bytes += WRAPPING_BYTES
            + crd
                .schema(version)
                .map_or(0, |schema| indented_size(schema.node, 0));
        if bytes > EXPORT_BYTES {
            let why = format!(
                "its exports would be larger than the limit of {} MiB",
                EXPORT_BYTES >> 20
            );
            return Err(cannot_export(file, &why));
        }
    }
    crd.versions
        .iter()
        .map(|version| render_version(crd, version, file, request))
        .collect()
}

fn render_version(
    crd: &Crd<'_>,
    version: &Version<'_>,
    file: &File,
    request: &ExportRequest,
) -> Result<Export, Failure> {
    let path = request.layout.path(crd, version.name).map_err(|name| {
        cannot_export(
            file,
            &format!("{} cannot be part of a file's name", code(name)),
        )
        .help("if this is a template, export what it renders")
    })?;
    if is_in_git(&path) {
        return Err(
            cannot_export(file, &format!("{} is in a `.git` folder", code(path)))
                .help("change `--filename-format`"),
        );
    }
    Ok(Export {
        path,
        text: request.format.render(crd, version),
        kind: crd.kind.to_owned(),
        api_version: format!("{}/{}", crd.group, version.name),
        fingerprint: fingerprint(crd, version),
        family: request.layout.family(crd),
        origin: place_of(version.node.get("name").unwrap_or(version.node), file),
    })
}

fn cannot_export(file: &File, why: &str) -> Failure {
    Failure::new(format!("cannot export `{}`: {why}", file.name))
}

/// Returns roughly the size of a tree as text. Indentation can make that far larger than the file
/// that held it.
fn indented_size(node: &Node, depth: usize) -> usize {
    let keys: usize = node.entries().iter().map(|entry| entry.key.len()).sum();
    let own = keys + node.text().len() + node.text().split('\n').count() * (2 * depth + 4);
    own + node
        .children()
        .map(|child| indented_size(child, depth + 1))
        .sum::<usize>()
}

fn fingerprint(crd: &Crd<'_>, version: &Version<'_>) -> u64 {
    let mut hasher = DefaultHasher::new();
    let status = (
        version.served,
        version.deprecated,
        version.node.text_of("deprecationWarning"),
    );
    let pruning = (
        crd.preserves_unknown_fields,
        asks_to_keep_unknown_fields(crd),
    );
    (
        crd.schema(version).map(|schema| schema.node),
        status,
        pruning,
    )
        .hash(&mut hasher);
    hasher.finish()
}

fn nothing_to_export(place: &str, outcome: &Outcome) -> Failure {
    let failure = Failure::new(format!("there is no CRD to export in {place}"));
    if outcome
        .skipped
        .iter()
        .any(|skipped| matches!(skipped.why, Skip::Fragment | Skip::Template))
    {
        return failure.help(
            "pipe the output of `kustomize build` or `helm template` in, and give `-` as the path",
        );
    }
    failure
}
