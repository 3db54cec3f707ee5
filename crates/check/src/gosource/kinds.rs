//! Finds the Go type that a version of a CRD was generated from.

use std::path::PathBuf;

use super::declaration::Declaration;
use super::marker::Marker;
use super::names::declared_in;
use super::repository::{GoReader, PackageFolder};
use super::value::GoValue;
use crdvet_yaml::{ABSENT, Node};

/// The levels of properties below the root that are compared to tell two packages apart. That
/// covers `spec` and `status`, and the structs in them.
const COMPARED_LEVELS: usize = 2;

/// A CRD, and the Go code around it.
pub struct GeneratedCrd<'r> {
    pub reader: GoReader<'r>,
    pub object: &'r Node,
    /// The absolute path of the CRD's file.
    pub path: PathBuf,
}

/// The Go type of a kind in one version.
pub struct KindType<'r> {
    pub root: GoValue<'r>,
    /// The markers of the type and of its package.
    pub(super) markers: Vec<Marker<'r>>,
    pub declaration: Declaration<'r>,
}

impl<'r> GeneratedCrd<'r> {
    fn text(&self, keys: &[&str]) -> &'r str {
        self.object.at(keys).map_or("", Node::text)
    }

    /// Returns the CRD's versions. The storage version is first, since v1beta1's shared schema
    /// comes from it.
    pub fn versions(&self) -> Vec<&'r Node> {
        let mut versions = Vec::new();
        for version in self
            .object
            .at(&["spec", "versions"])
            .unwrap_or(&ABSENT)
            .items()
        {
            if self.reader.spend(1).is_none() {
                break;
            }
            versions.push(version);
        }
        versions.sort_by_key(|version| !version.flag_of("storage"));
        versions
    }

    /// Finds the type of one version. If several packages declare it, this takes the one nearest to
    /// the CRD among those that fit its schema, and gives up if that still leaves two.
    pub fn kind(&self, version: &Node) -> Option<KindType<'r>> {
        let mut candidates = Vec::new();
        for folder in self.reader.of_group(self.text(&["spec", "group"])) {
            candidates.extend(self.kind_in(folder, version.text_of("name")));
        }
        if candidates.len() > 1 {
            let shared_schema = self.object.at(&["spec", "validation", "openAPIV3Schema"]);
            let schema = version
                .at(&["schema", "openAPIV3Schema"])
                .or(shared_schema)?;
            candidates.retain(|kind| fits_throughout(&kind.root, schema, COMPARED_LEVELS));
            let nearest = candidates
                .iter()
                .map(|kind| self.shared_folders(kind))
                .max()?;
            candidates.retain(|kind| self.shared_folders(kind) == nearest);
        }
        if candidates.len() > 1 {
            return None;
        }
        candidates.pop()
    }

    /// Whether a package of the group and of this version has a line that declares the kind.
    pub fn seems_declared(&self, version: &str) -> bool {
        self.reader
            .of_group(self.text(&["spec", "group"]))
            .any(|folder| {
                let package = self.reader.package(folder);
                self.reader.spend(1).is_some()
                    && folder.path.ends_with(version)
                    && (package.has_unread_file
                        || package.seems_to_declare(self.text(&["spec", "names", "kind"])))
            })
    }

    /// Counts the leading folders that the paths of the type and of the CRD have in common.
    fn shared_folders(&self, kind: &KindType<'_>) -> usize {
        let pairs = kind
            .declaration
            .scope
            .folder
            .path
            .components()
            .zip(self.path.components());
        pairs
            .take_while(|(of_type, of_crd)| of_type == of_crd)
            .count()
    }

    /// Finds the kind's type in one package, if controller-gen would generate this version from it.
    fn kind_in(&self, folder: &'r PackageFolder, version: &str) -> Option<KindType<'r>> {
        let package = self.reader.package(folder);
        let mut markers = package.markers();
        self.reader.spend(1 + markers.len())?;
        markers.retain(|marker| {
            marker.is("groupName") || marker.is("versionName") || marker.is("kubebuilder:skip")
        });

        if first_value(&markers, "groupName")? != self.text(&["spec", "group"]) {
            return None;
        }
        let package_version =
            first_value(&markers, "versionName").unwrap_or_else(|| package.name().to_owned());
        if package_version != version || first_value(&markers, "kubebuilder:skip").is_some() {
            return None;
        }
        let declaration = declared_in(self.reader, folder, self.text(&["spec", "names", "kind"]))?;
        markers.extend(Marker::of(declaration));
        if first_value(&markers, "kubebuilder:skipversion").is_some() {
            return None;
        }
        let root = GoValue::of(declaration)?;
        Some(KindType {
            root,
            markers,
            declaration,
        })
    }
}

fn first_value(markers: &[Marker<'_>], name: &str) -> Option<String> {
    markers
        .iter()
        .find_map(|marker| marker.value(name))
        .map(|value| value.string())
}

/// Whether the Go has the schema's properties, here and for `levels` more levels.
fn fits_throughout(go_value: &GoValue<'_>, schema: &Node, levels: usize) -> bool {
    if !go_value.fits(schema) {
        return false;
    }
    if levels == 0 {
        return true;
    }
    for property in schema.entries_of("properties") {
        if !go_value.has_field(&property.key) {
            continue;
        }
        let Some(field) = go_value.property(&property.key) else {
            return false;
        };
        if !fits_throughout(&field, &property.value, levels - 1) {
            return false;
        }
    }
    true
}
