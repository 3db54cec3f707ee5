//! The `config.yaml` of a repository that operators are submitted to.

use std::path::{Path, PathBuf};

use regex::Regex;

use super::read_yaml_or_yml;
use crdvet_base::source::Source;
use crdvet_yaml::Node;

// The two folders of such a repository.
pub const OPERATORS: &str = "operators";
pub const CATALOGS: &str = "catalogs";

#[derive(Debug)]
pub struct Repository {
    pub root: PathBuf,
    pub organization: String,
    /// What the image of a catalog's bundle must start with. If this is empty, any image will do.
    pub allowed_registries: Vec<String>,
    waivers: Vec<Waiver>,
}

/// One of the pipeline's tests, and the operators that need not pass it.
#[derive(Debug)]
struct Waiver {
    test: String,
    operators: Regex,
}

impl Repository {
    /// Returns `None` unless the folder has `operators/`, and a `config.yaml` with an
    /// `organization`.
    pub fn at(source: &dyn Source, root: &Path) -> Option<Self> {
        if !source.is_folder(&root.join(OPERATORS)) {
            return None;
        }
        let file = read_yaml_or_yml(source, &root.join("config.yaml")).ok()??;
        let config = &file.documents.first()?.root;
        let organization = config.text_of("organization");
        if organization.is_empty() {
            return None;
        }
        let registries = config.items_of("allowed_bundle_registries").iter();
        Some(Self {
            root: root.to_owned(),
            organization: organization.to_owned(),
            allowed_registries: registries.map(|prefix| prefix.text().to_owned()).collect(),
            waivers: read_waivers(config),
        })
    }

    /// Whether the pipeline runs its community tests. Otherwise it runs those for certification.
    pub fn is_community(&self) -> bool {
        self.organization == "community-operators"
    }

    pub fn is_marketplace(&self) -> bool {
        self.organization == "redhat-marketplace"
    }

    /// Whether the operator in the folder of that name must pass the pipeline's test of that name.
    pub fn requires(&self, test: &str, operator: &str) -> bool {
        !self
            .waivers
            .iter()
            .any(|waiver| waiver.test == test && waiver.operators.is_match(operator))
    }
}

fn read_waivers(config: &Node) -> Vec<Waiver> {
    let mut waivers = Vec::new();
    for test in config.items_of("tests") {
        for pattern in test.items_of("ignore_operators") {
            // The pipeline uses Python's `re.match`, which is anchored at the start only.
            if let Some(pattern) = pattern.as_str()
                && let Ok(operators) = Regex::new(&format!("^(?:{pattern})"))
            {
                waivers.push(Waiver {
                    test: test.text_of("name").to_owned(),
                    operators,
                });
            }
        }
    }
    waivers
}
