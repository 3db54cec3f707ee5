//! `export`: checks CRDs as `lint` does, and turns the valid ones into files.

mod plan;
mod reconcile;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use super::describe_paths;
use crate::engine::{Engine, place_of};
use crate::export::{Format, Layout, asks_to_keep_unknown_fields};
use crate::finding::{Families, Outcome, Place, Skip};
use crate::rules;
use crate::workspace::{Object, Workspace};
use crdvet_base::failure::Failure;
use crdvet_base::limits::EXPORT_BYTES;
use crdvet_base::source::Source;
use crdvet_base::wording::code;
use crdvet_io::folder::is_in_git;
use crdvet_kube::crd::{Crd, Version};
use crdvet_yaml::Node;

pub static SUBJECTS: &[Families] = &[
    rules::crd::FAMILIES,
    rules::cel::FAMILIES,
    rules::apply::FAMILIES,
    rules::export::FAMILIES,
];

/// About what an export holds besides its schema.
const WRAPPING_BYTES: usize = 2 << 10;

pub struct Request {
    pub format: Format,
    pub layout: Layout,
    pub out: PathBuf,
    /// Compare with the files on disk, and write nothing.
    pub check: bool,
}

/// One version of one CRD, as a file.
struct Export {
    /// Below `--out`.
    path: String,
    text: String,
    kind: String,
    api_version: String,
    /// Equal for copies that differ only in the order of their keys.
    fingerprint: u64,
    family: Option<String>,
    origin: Option<Place>,
}

impl Export {
    fn subject(&self) -> String {
        format!("{} ({})", code(&self.kind), self.api_version)
    }
}

pub fn export(
    source: &dyn Source,
    paths: &[PathBuf],
    request: &Request,
    engine: &Engine<'_>,
) -> Outcome {
    let workspace = Workspace::open(source, paths, engine.settings);
    let exports = Mutex::new(Vec::new());
    let (scan, mut outcome) = workspace.read_crds(|crd, out| {
        let is_broken = engine.check_crd(crd, out);
        match (!is_broken).then(|| render(crd, request)) {
            Some(Ok(rendered)) => exports
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .extend(rendered),
            Some(Err(failure)) => out.failures.push(failure),
            None => {}
        }
        is_broken
    });
    outcome.absorb(scan.read_rest(None, |(), rest, out| engine.check_unreadable(rest, out)));
    if scan.definitions.is_empty() && !scan.has_unreadable_crds && outcome.failures.is_empty() {
        outcome
            .failures
            .push(nothing_to_export(&describe_paths(source, paths), &outcome));
    }
    if outcome.failures.is_empty() {
        let exports = exports.into_inner().unwrap_or_else(PoisonError::into_inner);
        let plan = plan::settle(exports, engine, &mut outcome);
        let has_all_versions = outcome.counts.errors == 0;
        outcome.absorb(reconcile::reconcile(
            plan,
            request,
            has_all_versions,
            engine,
        ));
    }
    engine.finish(outcome)
}

fn render(object: Object<'_>, request: &Request) -> Result<Vec<Export>, Failure> {
    let Some(crd) = &Crd::read(object.node) else {
        return Ok(Vec::new());
    };
    let reject = |why: String| Failure::new(format!("cannot export `{}`: {why}", object.file.name));
    let mut sizes = crd.versions.iter().map(|it| {
        crd.schema(it)
            .map_or(0, |schema| indented_size(schema.node, 0))
    });
    if sizes
        .try_fold(EXPORT_BYTES, |left, size| {
            left.checked_sub(size + WRAPPING_BYTES)
        })
        .is_none()
    {
        return Err(reject(format!(
            "its exports would be larger than the limit of {} MiB",
            EXPORT_BYTES >> 20
        )));
    }
    let to_export = |version: &Version<'_>| {
        let path = request.layout.path(crd, version.name).map_err(|name| {
            reject(format!("{} cannot be part of a file's name", code(name)))
                .help("if this is a template, export what it renders")
        })?;
        if is_in_git(&path) {
            return Err(reject(format!("{} is in a `.git` folder", code(path)))
                .help("change `--filename-format`"));
        }
        Ok(Export {
            path,
            text: request.format.render(crd, version),
            kind: crd.kind.to_owned(),
            api_version: format!("{}/{}", crd.group, version.name),
            fingerprint: fingerprint(crd, version),
            family: request.layout.family(crd),
            origin: place_of(
                version.node.get("name").unwrap_or(version.node),
                object.file,
            ),
        })
    };
    crd.versions.iter().map(to_export).collect()
}

/// About the size of a tree as text. Indentation can make that far larger than the file that held it.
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
    let needs_rendering = outcome
        .skipped
        .iter()
        .any(|it| matches!(it.why, Skip::Fragment | Skip::Template));
    let help =
        "pipe the output of `kustomize build` or `helm template` in, and give `-` as the path";
    Failure {
        help: needs_rendering.then(|| help.to_owned()),
        ..Failure::new(format!("there is no CRD to export in {place}"))
    }
}
