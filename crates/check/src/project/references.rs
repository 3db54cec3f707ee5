//! The CRDs of `--crds`, in files, folders, archives, images and downloads. Their own faults are
//! not reported.

use std::path::PathBuf;
use std::sync::Arc;

use rayon::prelude::*;

use super::find::Finder;
use super::input_file::Storage;
use super::{FileSet, InputFile, ProjectFile, unrendered};
use crate::finding::Outcome;
use crate::settings::Settings;
use crdvet_base::failure::Failure;
use crdvet_base::limits::FILE_BYTES;
use crdvet_base::remote::{Fetched, Files, Payload, Remote};
use crdvet_base::source::{Memory, Source};
use crdvet_kube::crd;
use crdvet_yaml::{Content, File};

/// Adds the files at the paths to the set, and scans them. Only what keeps a CRD from being read is
/// recorded.
pub fn add(set: &mut FileSet, source: &Arc<dyn Source>, remote: &dyn Remote, paths: &[PathBuf]) {
    if paths.is_empty() {
        return;
    }
    let mut downloader = remote.downloader();
    let mut found = Outcome::default();
    let mut inputs = Vec::new();
    let mut plain_paths = Vec::new();
    for path in paths {
        match downloader.open(&**source, path, &check_download) {
            Ok(None) => plain_paths.push(path.clone()),
            Ok(Some(fetched)) => inputs.extend(files_of(fetched, &mut found)),
            Err(failure) => found.failures.push(failure),
        }
    }
    inputs.extend(find(source, &plain_paths, &mut found));

    let added: Vec<_> = inputs.into_iter().map(|input| set.push(input)).collect();
    set.loading.failures.extend(found.failures);
    set.loading.failures.extend(failures_in(&added));
    set.loading.notes.extend(downloader.take_notes());
    set.loading.notes.extend(found.notes);
}

/// Returns why CRDs in the files cannot be read.
fn failures_in(files: &[Arc<ProjectFile>]) -> Vec<Failure> {
    let read = |file: &Arc<ProjectFile>| {
        file.visit_objects(None, |batch, out| {
            out.failures.extend(batch.syntax_failures("CRDs"))
        })
        .failures
    };
    files
        .par_iter()
        .with_max_len(1)
        .flat_map_iter(read)
        .collect()
}

/// Finds the references in plain files and folders. `exclude` does not apply, since it is about
/// what to check.
pub(super) fn find(
    source: &Arc<dyn Source>,
    paths: &[PathBuf],
    out: &mut Outcome,
) -> Vec<InputFile> {
    let finder = Finder {
        source,
        settings: &Settings::default(),
        follows_link: &|_| false,
    };
    let mut files = finder.find(paths, out);
    for file in &mut files {
        file.is_reference = true;
        if file.role.chart.is_some() {
            read_without_helm(file, out);
        }
    }
    files
}

/// Gives a chart's template a text in which its CRDs can be read, if their schemas need no
/// rendering.
fn read_without_helm(template: &InputFile, out: &mut Outcome) {
    let Ok(text) = template.text() else {
        return;
    };
    if text.refusal.is_some() || !text.contains(crd::KIND) {
        return;
    }
    let text = Content::decode(unrendered::blank_actions(&text).into(), FILE_BYTES);
    if text.contains("{{") && !File::parse("", text.as_bytes()).errors.is_empty() {
        out.notes.push(format!(
            "a CRD in `{}` cannot be read until it is rendered; give `--crds` the output of `helm template`",
            template.name
        ));
    }
    template.keep_text(&text);
}

/// Reads a download as the run will, so that the cache never keeps one whose CRDs cannot be read.
fn check_download(fetched: Fetched) -> Result<(), Failure> {
    let name = fetched.name.clone();
    let mut found = Outcome::default();
    let mut set = FileSet::default();
    for input in files_of(fetched, &mut found) {
        set.push(input);
    }
    found.failures.extend(failures_in(set.all_files()));
    if let Some(failure) = found.failures.into_iter().next() {
        return Err(failure);
    }
    // A chart whose CRDs all need rendering is still the chart that was asked for, and gets a note.
    if set.crds().all().is_empty() && set.crds().template_count() == 0 {
        return Err(no_crd_in(&name));
    }
    Ok(())
}

fn no_crd_in(name: &str) -> Failure {
    Failure::new(format!("there is no CRD in `{name}`"))
        .help("name a file, a chart or a bundle image that has CRDs")
}

/// Returns the files of a download that may hold a CRD. It is a failure if there is none.
fn files_of(fetched: Fetched, out: &mut Outcome) -> Vec<InputFile> {
    let name = fetched.name;
    let mut files = Vec::new();
    match fetched.payload {
        Payload::File(bytes) => {
            let text = Content::decode(bytes, FILE_BYTES);
            if text.trim_start().starts_with('<') {
                out.failures
                    .push(no_crd_in(&name).help("this is a web page; use the URL of the raw file"));
                return files;
            }
            if text.contains(crd::KIND) {
                files.push(downloaded_file(name.clone(), text));
            }
        }
        Payload::Tree(tree) => files = files_in_tree(&name, tree, out),
    }
    if files.is_empty() {
        out.failures.push(no_crd_in(&name));
    }
    files
}

/// Keeps only the files with CRDs in them, so that the rest of an archive or image is freed.
fn files_in_tree(tree_name: &str, tree: Files, out: &mut Outcome) -> Vec<InputFile> {
    let mut files = Vec::new();
    if tree.is_empty() {
        return files;
    }
    let source: Arc<dyn Source> = Arc::new(Memory::new(tree).named_under(format!("{tree_name}/")));
    for found in find(&source, &[PathBuf::from(".")], out) {
        if let Ok(text) = found.text()
            && text.contains(crd::KIND)
        {
            let mut file = downloaded_file(found.name, text);
            file.path_in_folder = found.path_in_folder;
            file.role = found.role;
            files.push(file);
        }
    }
    files
}

fn downloaded_file(name: String, text: Arc<Content>) -> InputFile {
    let path = PathBuf::from(&name);
    let mut file = InputFile::new(name, path, Storage::Text(text));
    file.is_reference = true;
    file
}
