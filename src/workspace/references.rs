//! The CRDs of `--crds`, in files, folders, archives, images and downloads. Their own faults are not reported.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use super::inputs::Finder;
use super::{Manifest, Origin, Workspace, unrendered};
use crate::config::Settings;
use crate::finding::Outcome;
use crdvet_base::failure::Failure;
use crdvet_base::limits::FILE_BYTES;
use crdvet_base::remote::Fetched;
use crdvet_base::remote::Files;
use crdvet_base::remote::Payload;
use crdvet_base::source::{Memory, Source};
use crdvet_io::fetch::Fetcher;
use crdvet_yaml::{Content, File};

/// The origin of a fetched file, whose text is always kept.
static NOWHERE: Memory<'static> = Memory {
    files: &BTreeMap::new(),
    prefix: "",
};

impl<'s> Workspace<'s> {
    /// Adds CRDs to check resources against. `exclude` does not apply, since it is about what to check.
    pub fn add_references(&mut self, source: &'s dyn Source, paths: &[PathBuf]) {
        let mut fetcher = Fetcher::new(&self.settings.downloads);
        let mut found = Outcome::default();
        let mut plain = Vec::new();
        for path in paths {
            match fetcher.open(source, path, &check_download) {
                Ok(None) => plain.push(path.clone()),
                Ok(Some(fetched)) => self.manifests.extend(manifests_of(fetched, &mut found)),
                Err(failure) => found.failures.push(failure),
            }
        }
        self.manifests.extend(find(source, &plain, &mut found));
        self.found.failures.extend(found.failures);
        self.found
            .notes
            .extend(fetcher.notes.into_iter().chain(found.notes));
    }
}

fn find<'s>(source: &'s dyn Source, paths: &[PathBuf], out: &mut Outcome) -> Vec<Manifest<'s>> {
    let finder = Finder {
        source,
        settings: &Settings::default(),
        follows: &|_| false,
        is_reference: true,
    };
    let manifests = finder.find(paths, out);
    for template in manifests
        .iter()
        .filter(|it| it.surroundings.chart.is_some())
    {
        let Some(text) = template
            .text()
            .ok()
            .filter(|it| it.refusal.is_none() && has_crd(it))
        else {
            continue;
        };
        let text = Content::decode(unrendered::blank_actions(&text).into(), FILE_BYTES);
        if text.contains("{{") && !File::parse("", text.as_bytes()).errors.is_empty() {
            out.notes.push(format!(
                "a CRD in `{}` cannot be read until it is rendered; give `--crds` the output of `helm template`",
                template.name
            ));
        }
        template.keep_text(&text);
    }
    manifests
}

fn has_crd(text: &str) -> bool {
    text.contains(crdvet_kube::crd::KIND)
}

/// Reads a download as the run will, so that the cache never keeps one whose CRDs cannot be read.
fn check_download(fetched: Fetched) -> Result<(), Failure> {
    let name = fetched.name.clone();
    let settings = Settings::default();
    let mut workspace = Workspace::new(&settings);
    workspace.manifests = manifests_of(fetched, &mut workspace.found);
    let (scan, mut outcome) = workspace.read_crds(|_, _| false);
    outcome.absorb(scan.read_rest(None, |(), _, _| ()));
    if let Some(failure) = outcome.failures.into_iter().next() {
        return Err(failure);
    }
    // A chart whose CRDs all need rendering is still the chart that was asked for, and gets a note.
    if scan.definitions.is_empty() && scan.templates.is_empty() {
        return Err(no_crd_in(&name));
    }
    Ok(())
}

fn no_crd_in(name: &str) -> Failure {
    Failure::new(format!("there is no CRD in `{name}`"))
        .help("name a file, a chart or a bundle image that has CRDs")
}

/// The files that may hold a CRD. It is a failure if there is none.
fn manifests_of(Fetched { name, payload }: Fetched, out: &mut Outcome) -> Vec<Manifest<'static>> {
    let mut manifests = Vec::new();
    match payload {
        Payload::File(bytes) => {
            let text = Content::decode(bytes, FILE_BYTES);
            if text.trim_start().starts_with('<') {
                out.failures
                    .push(no_crd_in(&name).help("this is a web page; use the URL of the raw file"));
                return manifests;
            }
            if has_crd(&text) {
                manifests.push(in_memory(name.clone(), text));
            }
        }
        Payload::Tree(files) => manifests = manifests_in_tree(&name, &files, out),
    }
    if manifests.is_empty() {
        out.failures.push(no_crd_in(&name));
    }
    manifests
}

fn manifests_in_tree(tree_name: &str, files: &Files, out: &mut Outcome) -> Vec<Manifest<'static>> {
    let mut manifests = Vec::new();
    if files.is_empty() {
        return manifests;
    }
    let tree = Memory {
        files,
        prefix: &format!("{tree_name}/"),
    };
    for found in find(&tree, &[PathBuf::from(".")], out) {
        if let Ok(text) = found.text()
            && has_crd(&text)
        {
            let Manifest {
                name,
                walked,
                surroundings,
                ..
            } = found;
            manifests.push(Manifest {
                walked,
                surroundings,
                ..in_memory(name, text)
            });
        }
    }
    manifests
}

fn in_memory(name: String, text: Arc<Content>) -> Manifest<'static> {
    Manifest {
        path: PathBuf::from(&name),
        name,
        walked: None,
        surroundings: Default::default(),
        is_reference: true,
        origin: Origin::Source(&NOWHERE),
        kept_text: OnceLock::from(text),
    }
}
