//! Which bundles the arguments name.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::{as_image, is_bundle};
use crate::bundle::{MANIFESTS, METADATA};
use crate::config::Settings;
use crate::finding::{Outcome, Skip};
use crate::workspace::is_never_walked;
use crdvet_base::failure::Failure;
use crdvet_base::source::{self, Source};

#[derive(Clone, Debug)]
pub enum Target {
    /// A bundle, a tree of them, or an image's name if nothing is there.
    Argument(PathBuf),
    Image(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Found {
    Folder(PathBuf),
    Image(String),
}

impl Found {
    pub fn name(&self) -> String {
        match self {
            Self::Folder(path) => source::display(path),
            Self::Image(name) => name.clone(),
        }
    }
}

/// Each bundle once, in the order of the arguments.
pub fn find(
    source: &dyn Source,
    targets: &[Target],
    settings: &Settings,
    out: &mut Outcome,
) -> Vec<Found> {
    // A pattern may name the bundle's folder, or all that is in it.
    let is_excluded = |bundle: &Path| settings.excludes(&bundle.join(METADATA));
    let (mut found, skip_unrelated) = (Vec::new(), settings.skip_unrelated);
    for target in targets {
        match target {
            Target::Image(name) => found.push(Found::Image(name.clone())),
            Target::Argument(path) if source.is_folder(path) => {
                let is_wanted =
                    |bundle: &PathBuf| bundle == path && !skip_unrelated || !is_excluded(bundle);
                let (wanted, excluded): (Vec<_>, Vec<_>) =
                    bundles_in(source, path, &mut out.failures)
                        .into_iter()
                        .partition(is_wanted);
                excluded
                    .iter()
                    .for_each(|bundle| out.skip_file(Skip::Excluded, &source.name(bundle)));
                out.failures.extend(
                    (wanted.is_empty() && !skip_unrelated).then(|| no_bundle(source, path)),
                );
                found.extend(wanted.into_iter().map(Found::Folder));
            }
            Target::Argument(path) if skip_unrelated => match holder_of(source, path) {
                None => out.skip_file(Skip::OtherFile, &source.name(path)),
                Some(bundle) if settings.excludes(path) || is_excluded(&bundle) => {
                    out.skip_file(Skip::Excluded, &source.name(path));
                }
                Some(bundle) => found.push(Found::Folder(bundle)),
            },
            Target::Argument(path) if source.exists(path) => {
                out.failures.push(no_bundle(source, path))
            }
            Target::Argument(path) => match as_image(source, path) {
                Some(name) => found.push(Found::Image(name.to_owned())),
                None => out.failures.push(
                    Failure::new(format!("`{}` does not exist", source.name(path))).help(
                        "if an image is meant, give its registry or tag, or name it with `--tag`",
                    ),
                ),
            },
        }
    }
    let mut seen = HashSet::new();
    found.retain(|it| match it {
        Found::Folder(path) => seen.insert(Found::Folder(source::absolute(path))),
        Found::Image(_) => seen.insert(it.clone()),
    });
    found
}

fn bundles_in(source: &dyn Source, root: &Path, failures: &mut Vec<Failure>) -> Vec<PathBuf> {
    let has = |below| source.is_folder(&root.join(below));
    if has(MANIFESTS) && has(METADATA) {
        return vec![root.to_owned()];
    }
    let mut bundles: Vec<PathBuf> = Vec::new();
    failures.extend(source.walk(root, |path, entry| {
        let is_part = entry.name == MANIFESTS || entry.name == METADATA;
        let is_new = |folder: &&Path| bundles.last().is_none_or(|last| last != folder);
        let bundle = path
            .parent()
            .filter(|folder| is_part && is_new(folder) && is_bundle(source, folder));
        bundles.extend(bundle.map(Path::to_owned));
        !entry.is_link && !is_never_walked(&entry.name)
    }));
    // What was named as a bundle is checked as one, whatever it lacks.
    if bundles.is_empty() && (has(MANIFESTS) || has(METADATA)) {
        vec![root.to_owned()]
    } else {
        bundles
    }
}

/// The nearest bundle above a file.
fn holder_of(source: &dyn Source, file: &Path) -> Option<PathBuf> {
    let written = file.ancestors().skip(1).map(|it| {
        if it.as_os_str().is_empty() {
            Path::new(".")
        } else {
            it
        }
    });
    // The working folder may be the bundle's `manifests/`.
    let above = (file.components().count() == 1 && source.is_file(file)).then_some(Path::new(".."));
    written
        .chain(above)
        .find(|folder| is_bundle(source, folder))
        .map(Path::to_owned)
}

fn no_bundle(source: &dyn Source, path: &Path) -> Failure {
    let name = source.name(path);
    let message = match source.is_folder(path) {
        true => format!("there is no bundle in `{name}`"),
        false => format!("`{name}` is a file, not a bundle's folder"),
    };
    Failure::new(message).help(match holder_of(source, path) {
        Some(bundle) => format!("name the bundle that holds it, `{}`", source.name(&bundle)),
        None if path.extension().is_some_and(|extension| extension == "tar") => {
            format!("for an image, write `oci-archive:{name}` or `docker-archive:{name}`")
        }
        None => "a bundle is a folder with `manifests/` and `metadata/`; `crdvet lint` checks loose CRDs"
            .to_owned(),
    })
}
