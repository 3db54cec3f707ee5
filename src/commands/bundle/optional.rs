//! The optional validators that were chosen, and the outside facts that they need.

use std::path::Path;

use rayon::prelude::*;

use crate::bundle::Bundle;
use crate::engine::Engine;
use crate::rules::bundle::optional::{
    Environment, Platforms, VALIDATORS, Validator, community, hub, multiarch,
};
use crate::workspace::bundles::read_plain;
use crdvet_base::failure::Failure;
use crdvet_base::image::Reference;
use crdvet_base::wording::{closest, code, one_of, series};
use crdvet_io::DISK;
use crdvet_io::image::{self, PullOptions};

const CATEGORIES_VARIABLE: &str = "OPERATOR_BUNDLE_CATEGORIES";
const KEYS: [&str; 3] = ["k8s-version", "index-path", "container-tools"];

#[derive(Default)]
pub struct Chosen {
    validators: Vec<&'static Validator>,
    pub environment: Environment,
    /// Values that no validator reads.
    pub notes: Vec<String>,
}

impl Chosen {
    pub fn new(engine: &Engine<'_>) -> Result<Self, Failure> {
        let settings = engine.settings;
        let validators = settings
            .optional_validators
            .iter()
            .map(|name| named(name))
            .collect::<Result<_, _>>()?;
        let mut chosen = Self {
            validators,
            ..Self::default()
        };
        chosen.environment.kube = settings.kube.map(|range| range.newest());
        // Pipelines fill these from variables that may be empty.
        for (key, value) in settings
            .optional_values
            .iter()
            .filter(|(_, value)| !value.is_empty())
        {
            let invalid = |why: String| Failure::new(format!("the optional value `{key}`: {why}"));
            match key.as_str() {
                "k8s-version" => chosen.environment.kube = Some(value.parse().map_err(invalid)?),
                "index-path" if engine.runs(community::OPENSHIFT_VERSIONS_LABEL.id) => {
                    chosen.environment.dockerfile =
                        Some(read_plain(DISK, Path::new(value)).map_err(|it| invalid(it.message))?);
                }
                // Platforms are read from the registry, whichever tool is named.
                "container-tools"
                    if !["docker", "podman", "none"].contains(&&*value.to_lowercase()) =>
                {
                    return Err(invalid(format!(
                        "{} is not `docker`, `podman` or `none`",
                        code(value)
                    )));
                }
                known if KEYS.contains(&known) => {}
                _ => chosen.notes.push(format!(
                    "no validator reads the value {}; they read {}",
                    code(key),
                    one_of(KEYS)
                )),
            }
        }
        if let Some(path) = std::env::var_os(CATEGORIES_VARIABLE).filter(|path| !path.is_empty())
            && engine.runs(hub::HUB_CATEGORY.id)
        {
            chosen.environment.categories = Some(read_categories(Path::new(&path))?);
        }
        Ok(chosen)
    }

    pub fn note(&self) -> Option<String> {
        let names = series(
            self.validators.iter().map(|validator| code(validator.name)),
            "and",
        );
        (!self.validators.is_empty()).then(|| format!("ran the default rules, and {names}"))
    }
}

/// Asks the registries what the CSV's images are built for, if a rule wants to know.
pub fn platforms(bundle: &Bundle, pull: &PullOptions, engine: &Engine<'_>) -> Platforms {
    let csv = bundle
        .csv()
        .filter(|_| multiarch::RULES.iter().any(|rule| engine.runs(rule.id)));
    let inspect = |(name, _): (&str, _)| {
        let platforms =
            Reference::parse(name).and_then(|reference| image::platforms(&reference, pull));
        (name.to_owned(), platforms.map_err(|error| error.message))
    };
    csv.map(multiarch::images)
        .unwrap_or_default()
        .into_par_iter()
        .map(inspect)
        .collect()
}

fn named(name: &str) -> Result<&'static Validator, Failure> {
    Validator::named(name).ok_or_else(|| {
        let meant = closest(name, VALIDATORS.iter().map(|validator| validator.name));
        Failure::new(format!("there is no optional validator {}", code(name))).help(
            meant.map_or("`--list-optional` lists them".to_owned(), |meant| {
                format!("did you mean `{meant}`?")
            }),
        )
    })
}

fn read_categories(path: &Path) -> Result<Vec<String>, Failure> {
    #[derive(serde::Deserialize)]
    struct Categories {
        categories: Vec<String>,
    }
    let invalid = |why: String| {
        Failure::new(format!("`{CATEGORIES_VARIABLE}`: {why}"))
            .help(r#"name a file like `{"categories": ["Storage"]}`"#)
    };
    let file = read_plain(DISK, path).map_err(|failure| invalid(failure.message))?;
    let read: Categories =
        serde_json::from_str(&file.text).map_err(|error| invalid(error.to_string()))?;
    Ok(read.categories)
}
