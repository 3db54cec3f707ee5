//! The optional and external validators that the user chose, and the outside facts that they need.

use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;
use serde::Deserialize;

use crate::bundle::Bundle;
use crate::project::Project;
use crate::project::bundles::read_plain;
use crate::rules::bundle::optional::{
    Environment, Platforms, VALIDATORS, Validator, community, hub, multiarch,
};
use crdvet_base::failure::Failure;
use crdvet_base::remote::ExternalValidator;
use crdvet_base::source::Source;
use crdvet_base::wording::{closest, code, one_of, series};

/// The environment variable that names a file of OperatorHub's categories, as in `operator-sdk`.
const CATEGORIES_VARIABLE: &str = "OPERATOR_BUNDLE_CATEGORIES";
const VALUE_KEYS: [&str; 3] = ["k8s-version", "index-path", "container-tools"];

#[derive(Default)]
pub struct BundleValidators {
    optional: Vec<&'static Validator>,
    pub(super) external: Vec<Arc<dyn ExternalValidator>>,
    pub(super) environment: Environment,
    /// A note for each value that no validator reads.
    pub notes: Vec<String>,
}

impl BundleValidators {
    /// Takes the optional validators and their values from the project's settings.
    pub fn new(
        project: &Project,
        external: Vec<Arc<dyn ExternalValidator>>,
    ) -> Result<Self, Failure> {
        let settings = project.settings();
        let mut validators = Self {
            external,
            ..Self::default()
        };
        for name in &settings.optional_validators {
            validators.optional.push(find_validator(name)?);
        }
        validators.environment.kube = settings.kube.map(|range| range.newest());
        for (key, value) in &settings.optional_values {
            // Pipelines fill these from variables that may be empty.
            if !value.is_empty() {
                let result = validators.set_value(project, key, value);
                result.map_err(|why| Failure::new(format!("the optional value `{key}`: {why}")))?;
            }
        }
        if let Some(path) = std::env::var_os(CATEGORIES_VARIABLE)
            && !path.is_empty()
            && project.engine.runs(hub::HUB_CATEGORY.id)
        {
            validators.environment.categories =
                Some(read_categories(&**project.source(), Path::new(&path))?);
        }
        Ok(validators)
    }

    /// The error says what is wrong with the value.
    fn set_value(&mut self, project: &Project, key: &str, value: &str) -> Result<(), String> {
        match key {
            "k8s-version" => self.environment.kube = Some(value.parse()?),
            "index-path" => {
                if project.engine.runs(community::OPENSHIFT_VERSIONS_LABEL.id) {
                    let file = read_plain(&**project.source(), Path::new(value));
                    self.environment.dockerfile = Some(file.map_err(|failure| failure.message)?);
                }
            }
            // Platforms are read from the registry, whichever tool is named.
            "container-tools" => {
                if !matches!(&*value.to_lowercase(), "docker" | "podman" | "none") {
                    return Err(format!(
                        "{} is not `docker`, `podman` or `none`",
                        code(value)
                    ));
                }
            }
            _ => self.notes.push(format!(
                "no validator reads the value {}; they read {}",
                code(key),
                one_of(VALUE_KEYS)
            )),
        }
        Ok(())
    }

    pub(super) fn note_on_choice(&self) -> Option<String> {
        if self.optional.is_empty() {
            return None;
        }
        let names = series(
            self.optional.iter().map(|validator| code(validator.name)),
            "and",
        );
        Some(format!("ran the default rules, and {names}"))
    }
}

/// Asks the registries what the CSV's images are built for, if a rule wants to know.
pub fn fetch_platforms(project: &Project, bundle: &Bundle) -> Platforms {
    if !multiarch::RULES
        .iter()
        .any(|rule| project.engine.runs(rule.id))
    {
        return Platforms::default();
    }
    let images = bundle.csv().map(multiarch::images).unwrap_or_default();
    images
        .into_par_iter()
        .map(|(name, _)| {
            (
                name.to_owned(),
                project
                    .remote()
                    .platforms(name)
                    .map_err(|failure| failure.message),
            )
        })
        .collect()
}

fn find_validator(name: &str) -> Result<&'static Validator, Failure> {
    if let Some(validator) = Validator::named(name) {
        return Ok(validator);
    }
    let help = match closest(name, VALIDATORS.iter().map(|validator| validator.name)) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => "`--list-optional` lists them".to_owned(),
    };
    Err(Failure::new(format!("there is no optional validator {}", code(name))).help(help))
}

#[derive(Deserialize)]
struct CategoriesFile {
    categories: Vec<String>,
}

fn read_categories(source: &dyn Source, path: &Path) -> Result<Vec<String>, Failure> {
    let invalid = |why: String| {
        Failure::new(format!("`{CATEGORIES_VARIABLE}`: {why}"))
            .help(r#"name a file like `{"categories": ["Storage"]}`"#)
    };
    let file = read_plain(source, path).map_err(|failure| invalid(failure.message))?;
    let parsed: CategoriesFile =
        serde_json::from_str(&file.text).map_err(|error| invalid(error.to_string()))?;
    Ok(parsed.categories)
}
