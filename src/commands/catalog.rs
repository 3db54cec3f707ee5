//! `catalog validate` and `catalog graph`: file-based catalogs in folders and images.

use std::path::{Path, PathBuf};

use crate::report;
use crdvet_base::failure::Failure;
use crdvet_base::source::Source;
use crdvet_base::wording::{closest, code, count, one_of};
use crdvet_check::catalog::template::{Template, TemplateKind, is_template};
use crdvet_check::catalog::{Catalog, Package};
use crdvet_check::finding::Outcome;
use crdvet_check::project::bundles::read_file;
use crdvet_check::project::catalogs::{self, ImageMatcher};
use crdvet_check::settings::Settings;
use crdvet_check::units::{CatalogLocation, CatalogUpgrades};
use crdvet_check::{Project, Unit, check_all};
use crdvet_yaml::File;

#[derive(Clone, Copy)]
pub enum CatalogTarget<'a> {
    Paths(&'a [PathBuf]),
    Image(&'a str),
}

/// `bundles` are the folders that hold the catalog's bundles. `pulls` is whether to pull the images
/// of a template that nothing else tells of.
pub fn validate(
    project: Project,
    target: CatalogTarget<'_>,
    bundles: &[PathBuf],
    pulls: bool,
) -> Result<Outcome, Failure> {
    let upgrades = CatalogUpgrades::new(&project, bundles, pulls)?;
    let mut outcome = Outcome::default();
    let mut units = Vec::new();
    match target {
        CatalogTarget::Paths(paths) => {
            project.engine().mark_walked(paths);
            for root in catalogs::find(&**project.source(), paths, project.settings(), &mut outcome)
            {
                units.push(Unit::Catalog {
                    location: CatalogLocation::Path(root),
                    upgrades: &upgrades,
                    submitted_to: None,
                });
            }
        }
        CatalogTarget::Image(name) => {
            units.push(Unit::Catalog {
                location: CatalogLocation::Image(name.to_owned()),
                upgrades: &upgrades,
                submitted_to: None,
            });
        }
    }
    outcome.absorb(check_all(&project, &units));
    outcome
        .sections
        .push(report::verdicts::of_catalogs(&outcome.catalogs));
    outcome.sections.push(report::verdicts::unchecked_upgrades(
        outcome.counts.unchecked_upgrades,
    ));
    Ok(project.finish(outcome))
}

pub struct PackageToDraw {
    pub package: Package,
    /// This says that a part of the catalog could not be read.
    pub note: Option<String>,
}

/// Returns the package of that name or, with no name, the catalog's only package.
pub fn find_package(
    source: &dyn Source,
    path: &Path,
    name: Option<&str>,
) -> Result<PackageToDraw, Failure> {
    let folder = source.name(path);
    let roots = catalogs::roots_in(source, path, &mut Outcome::default())?;
    let [root] = &roots[..] else {
        let choices = one_of(roots.iter().map(|root| source.name(root)));
        return Err(
            Failure::new(format!("`{folder}` holds {} catalogs", roots.len()))
                .help(format!("name one: {choices}")),
        );
    };
    let (catalog, note) = load_to_draw(source, root)?;
    let mut packages = catalog.packages;
    if packages.is_empty() {
        return Err(Failure {
            message: format!("there is no package in `{folder}`"),
            help: note,
        });
    }
    let found = match name {
        Some(name) => packages.remove(name),
        None if packages.len() == 1 => packages.pop_first().map(|(_, only)| only),
        None => None,
    };
    if let Some(package) = found {
        return Ok(PackageToDraw { package, note });
    }

    let names: Vec<&str> = packages.keys().map(|name| &**name).collect();
    let Some(name) = name else {
        return Err(
            Failure::new(format!("`{folder}` has {} packages", names.len()))
                .help(format!("name one with `--package`: {}", one_of(&names))),
        );
    };
    let help = match closest(name, names.iter().copied()) {
        Some(meant) => format!("did you mean {}?", code(meant)),
        None => format!("name {}", one_of(&names)),
    };
    Err(Failure::new(format!("there is no package {} in `{folder}`", code(name))).help(help))
}

/// Returns the catalog at `root`, or the one that a template renders to, and a note on what it lacks.
fn load_to_draw(source: &dyn Source, root: &Path) -> Result<(Catalog, Option<String>), Failure> {
    if catalogs::is_template_file(source, root) {
        return Ok(render_to_draw(source, root, &read_file(source, root)?));
    }
    let (loaded, note) = catalogs::load_unchecked(source, root, &Settings::default())?;
    if let Some(text) = loaded.piped_text()
        && is_template(text)
    {
        let file = File::parse(source.name(root), text.as_bytes());
        return Ok(render_to_draw(source, root, &file));
    }
    Ok((loaded.catalog, note))
}

fn render_to_draw(source: &dyn Source, root: &Path, file: &File) -> (Catalog, Option<String>) {
    let template = Template::of(file);
    let mut matcher = ImageMatcher::new(template);
    matcher.match_in_repository(source, root);
    let mut note = None;
    if template.kind.is_none() {
        note = Some("the template cannot be read; `crdvet catalog validate` says why".to_owned());
    } else if template.kind == Some(TemplateKind::Semver) {
        matcher.guess_versions_from_tags();
        if matcher.unmatched_count() > 0 {
            let images = count(matcher.unmatched_count(), "image");
            note = Some(format!(
                "left out {images} whose version neither a tag nor a rendered catalog tells"
            ));
        }
    }
    (template.render(&matcher.known).catalog, note)
}
