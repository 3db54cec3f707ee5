//! One operator's folder: its `ci.yaml`, and what the pipeline reads of each release.

use std::collections::BTreeSet;
use std::path::Path;

use rayon::prelude::*;

use super::read_yaml_or_yml;
use crate::bundle::{
    self, Bundle, Csv, MANIFESTS, METADATA, openshift, operator_in_name, version_in_name,
};
use crate::project::bundles::read_csv_and_annotations;
use crdvet_base::failure::Failure;
use crdvet_base::semver::Version;
use crdvet_base::source::Source;
use crdvet_yaml::{ABSENT, File, Node};

pub const CI_FILE: &str = "ci.yaml";
pub const RELEASE_CONFIG_FILE: &str = "release-config.yaml";

pub struct Operator {
    /// The name of the operator's folder.
    pub name: String,
    pub config: OperatorConfig,
    /// Every release but the submitted one. Those with no CSV that can be read are left out.
    pub other_releases: Vec<OperatorRelease>,
}

/// An operator's `ci.yaml`, which need not exist.
pub struct OperatorConfig {
    pub file: Option<File>,
}

#[derive(Debug)]
pub struct OperatorRelease {
    /// The name of the release's folder.
    pub folder: String,
    pub package: String,
    pub csv_name: String,
    /// The version in the CSV's name, by which the pipeline orders releases.
    pub version: Option<Version>,
    pub channels: BTreeSet<String>,
    /// The names under `replaces` and `skips`.
    pub upgrades_from: Vec<String>,
    pub skip_range: String,
    /// The text of `com.redhat.openshift.versions`, which is empty if there is none.
    pub openshift_versions: String,
}

impl Operator {
    /// `submitted` is the name of the folder that the submitted bundle has, or is to get.
    pub fn read(source: &dyn Source, folder: &Path, submitted: &str) -> Result<Self, Failure> {
        let mut entries = source.list(folder).unwrap_or_default();
        entries.retain(|entry| entry.name != *submitted);
        let other_releases = entries
            .par_iter()
            .filter_map(|entry| OperatorRelease::read(source, &folder.join(&entry.name)))
            .collect();
        Ok(Self {
            name: name_of(folder),
            config: OperatorConfig::read(source, folder)?,
            other_releases,
        })
    }
}

impl OperatorConfig {
    pub fn read(source: &dyn Source, operator_folder: &Path) -> Result<Self, Failure> {
        Ok(Self {
            file: read_yaml_or_yml(source, &operator_folder.join(CI_FILE))?,
        })
    }

    pub fn root(&self) -> &Node {
        let document = self.file.as_ref().and_then(|file| file.documents.first());
        document.map_or(&ABSENT, |document| &document.root)
    }

    pub fn is_unreadable(&self) -> bool {
        self.file
            .as_ref()
            .is_some_and(|file| !file.errors.is_empty())
    }

    /// Whether the operator has file-based catalogs, whose edges replace those of its CSVs.
    pub fn uses_catalogs(&self) -> bool {
        self.root()
            .field("fbc")
            .is_some_and(|fbc| fbc.flag_of("enabled"))
    }

    /// Whether each release upgrades the one with the next lower version, whatever its CSV says.
    pub fn orders_by_version(&self) -> bool {
        self.root().text_of("updateGraph") == "semver-mode"
    }

    /// The entries that say which template each catalog is rendered from.
    pub fn catalog_mapping(&self) -> &[Node] {
        let fbc = self.root().field("fbc");
        fbc.map_or(&[], |fbc| fbc.items_of("catalog_mapping"))
    }
}

impl OperatorRelease {
    fn read(source: &dyn Source, folder: &Path) -> Option<Self> {
        if !source.is_folder(&folder.join(MANIFESTS)) || !source.is_folder(&folder.join(METADATA)) {
            return None;
        }
        let bundle = read_csv_and_annotations(source, folder);
        Some(Self::of(&bundle, bundle.csv()?, name_of(folder)))
    }

    pub fn of(bundle: &Bundle, csv: Csv<'_>, folder: String) -> Self {
        let annotation = |key| bundle.annotation(key).map_or("", Node::text);
        let mut channels = BTreeSet::new();
        for channel in annotation(bundle::CHANNELS).split(',') {
            channels.insert(channel.trim().to_owned());
        }
        let mut upgrades_from: Vec<_> = csv.skips().map(str::to_owned).collect();
        upgrades_from.push(csv.replaces().to_owned());
        let skip_range = csv.annotation("olm.skipRange").map_or("", Node::text);
        Self {
            folder,
            package: annotation(bundle::PACKAGE).to_owned(),
            csv_name: csv.name().to_owned(),
            version: Version::parse(version_in_name(csv.name())).ok(),
            channels,
            upgrades_from,
            skip_range: skip_range.to_owned(),
            openshift_versions: annotation(openshift::VERSIONS).to_owned(),
        }
    }

    /// Returns `widget` for a CSV that is named `widget.v1.2.0`.
    pub fn name_in_csv(&self) -> &str {
        operator_in_name(&self.csv_name)
    }

    /// Returns `1.2.0` for a CSV that is named `widget.v1.2.0`. The pipeline tells releases apart by
    /// this alone.
    pub fn version_in_csv(&self) -> &str {
        version_in_name(&self.csv_name)
    }
}

fn name_of(folder: &Path) -> String {
    let name = folder.file_name().unwrap_or_default();
    name.to_string_lossy().into_owned()
}
