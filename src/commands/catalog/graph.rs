//! `catalog graph`: finds the package to draw.

use std::path::Path;

use crate::catalog::Package;
use crate::config::Settings;
use crate::finding::Outcome;
use crate::workspace::catalogs;
use crdvet_base::failure::Failure;
use crdvet_base::source::Source;
use crdvet_base::wording::{closest, code, one_of};

/// With no name, the only package. The note says that a part of the catalog could not be read.
pub fn graph(
    source: &dyn Source,
    path: &Path,
    name: Option<&str>,
) -> Result<(Package, Option<String>), Failure> {
    let (roots, folder) = (
        catalogs::roots_in(source, path, &mut Outcome::default())?,
        source.name(path),
    );
    let [root] = &roots[..] else {
        return Err(
            Failure::new(format!("`{folder}` holds {} catalogs", roots.len())).help(format!(
                "name one: {}",
                one_of(roots.iter().map(|root| source.name(root)))
            )),
        );
    };
    let (loaded, note) = catalogs::load_unchecked(source, root, &Settings::default())?;
    let mut packages = loaded.catalog.packages;
    let found = match name {
        Some(name) => packages.remove(name),
        None if packages.len() == 1 => packages.pop_first().map(|(_, only)| only),
        None => None,
    };
    let names = || packages.keys().map(|name| &**name);
    found
        .map(|package| (package, note.clone()))
        .ok_or_else(|| match name {
            _ if packages.is_empty() => Failure {
                message: format!("there is no package in `{folder}`"),
                help: note,
            },
            Some(name) => Failure::new(format!("there is no package {} in `{folder}`", code(name)))
                .help(closest(name, names()).map_or_else(
                    || format!("name {}", one_of(names())),
                    |it| format!("did you mean {}?", code(it)),
                )),
            None => Failure::new(format!("`{folder}` has {} packages", packages.len()))
                .help(format!("name one with `--package`: {}", one_of(names()))),
        })
}
