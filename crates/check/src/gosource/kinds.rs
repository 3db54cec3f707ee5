//! Which Go type a version of a CRD was generated from.

use std::path::Path;

use super::marker::Marker;
use super::repository::{Folder, Reader};
use super::site::{Scope, Site};
use crdvet_yaml::Node;

/// A CRD, and the repository around it.
pub struct Generated<'r> {
    pub reader: Reader<'r>,
    pub object: &'r Node,
    /// Of its file, from the root.
    pub path: &'r Path,
}

/// The type of a kind in one version.
pub struct Kind<'r> {
    pub root: Site<'r>,
    /// The type's own, and its package's.
    pub markers: Vec<Marker<'r>>,
    folder: &'r Folder,
}

impl<'r> Generated<'r> {
    fn text(&self, keys: &[&str]) -> &'r str {
        self.object.at(keys).map_or("", Node::text)
    }

    /// The storage version first, which is the one that v1beta1's shared schema comes from.
    pub fn versions(&self) -> Vec<&'r Node> {
        let listed = self
            .object
            .at(&["spec", "versions"])
            .map_or(&[][..], Node::items);
        let mut versions: Vec<_> = listed
            .iter()
            .take_while(|_| self.reader.spend(1).is_some())
            .collect();
        versions.sort_by_key(|version| !version.flag_of("storage"));
        versions
    }

    /// Of several packages that declare it, the nearest of those that fit the schema. None if that leaves two.
    pub fn kind(&self, version: &Node) -> Option<Kind<'r>> {
        let folders = self.reader.of_group(self.text(&["spec", "group"]));
        let mut found: Vec<_> = folders
            .filter_map(|it| self.kind_in(it, version.text_of("name")))
            .collect();
        if found.len() > 1 {
            let shared = || self.object.at(&["spec", "validation", "openAPIV3Schema"]);
            let schema = version.at(&["schema", "openAPIV3Schema"]).or_else(shared)?;
            found.retain(|kind| fits_throughout(&kind.root, schema, COMPARED_LEVELS));
            let nearness = |kind: &Kind<'_>| {
                kind.folder
                    .path
                    .components()
                    .zip(self.path.components())
                    .take_while(|(a, b)| a == b)
                    .count()
            };
            let nearest = found.iter().map(nearness).max()?;
            found.retain(|kind| nearness(kind) == nearest);
        }
        found.pop().filter(|_| found.is_empty())
    }

    fn kind_in(&self, folder: &'r Folder, version: &str) -> Option<Kind<'r>> {
        const OF_PACKAGE: [&str; 3] = ["groupName", "versionName", "kubebuilder:skip"];
        let package = self.reader.package(folder);
        let mut markers = package.markers();
        self.reader.spend(1 + markers.len())?;
        markers.retain(|marker| OF_PACKAGE.iter().any(|name| marker.is(name)));
        let [group, name, skip] = OF_PACKAGE.map(|name| {
            markers
                .iter()
                .find_map(|it| it.value(name))
                .map(|value| value.string())
        });
        if group? != self.text(&["spec", "group"])
            || name.as_deref().unwrap_or_else(|| package.name()) != version
            || skip.is_some()
        {
            return None;
        }
        let (file, declaration) = package.declaration(self.text(&["spec", "names", "kind"]))?;
        markers.extend(Marker::all(file, &declaration.markers));
        let root = Site::of_kind(self.reader, Scope { folder, file }, declaration)?;
        (!markers.iter().any(|it| it.is("kubebuilder:skipversion"))).then_some(Kind {
            root,
            markers,
            folder,
        })
    }
}

/// The root, `spec` and `status`, and their structs: enough to tell two packages apart.
const COMPARED_LEVELS: usize = 2;

fn fits_throughout(site: &Site<'_>, schema: &Node, levels: usize) -> bool {
    let own = schema
        .entries_of("properties")
        .iter()
        .filter(|entry| levels > 0 && site.has_field(&entry.key));
    site.fits(schema)
        && own.into_iter().all(|entry| {
            site.property(&entry.key)
                .is_some_and(|inner| fits_throughout(&inner, &entry.value, levels - 1))
        })
}
