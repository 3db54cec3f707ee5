//! Which releases serve each `apiVersion` and kind.

use std::sync::LazyLock;

use super::{Life, Shape};
use crdvet_base::kube::KubeVersion;
use crdvet_yaml::Node;

/// A row has the `apiVersion`, the kind, its Go type, its scope, the releases that can serve it,
/// and the releases that serve it by default, if any do.
static TABLE: &str = include_str!("kinds.txt");

/// Sorted by `apiVersion`, and then by kind.
static KINDS: LazyLock<Vec<BuiltIn<'static>>> =
    LazyLock::new(|| TABLE.lines().filter_map(parse_row).collect());

/// A built-in kind under one `apiVersion`.
#[derive(Clone, Copy, Debug)]
pub struct BuiltIn<'a> {
    pub api_version: &'a str,
    pub kind: &'a str,
    pub shape: Shape,
    pub is_namespaced: bool,
    /// The releases that serve the kind if their flags turn it on.
    pub offered: Life,
    /// The releases that serve the kind with their default flags.
    pub by_default: Option<Life>,
}

/// The releases that serve an `apiVersion` and kind with their default flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Served {
    pub first: KubeVersion,
    /// The last release, or `None` if the newest one still serves the kind.
    pub last: Option<KubeVersion>,
}

impl Served {
    pub fn includes(self, kube: KubeVersion) -> bool {
        self.first <= kube && self.last.is_none_or(|last| kube <= last)
    }
}

fn parse_row(row: &'static str) -> Option<BuiltIn<'static>> {
    let mut columns = row.split(' ');
    Some(BuiltIn {
        api_version: columns.next()?,
        kind: columns.next()?,
        shape: Shape::named(columns.next()?),
        is_namespaced: columns.next()? == "namespace",
        offered: Life::parse(&mut columns)?,
        by_default: Life::parse(&mut columns),
    })
}

impl<'a> BuiltIn<'a> {
    pub fn find(api_version: &'a str, kind: &'a str) -> Option<Self> {
        let position = KINDS
            .binary_search_by(|known| (known.api_version, known.kind).cmp(&(api_version, kind)))
            .ok()?;
        KINDS.get(position).copied()
    }

    /// Finds the kind that the object's `apiVersion` and `kind` name.
    pub fn of(object: &'a Node) -> Option<Self> {
        Self::find(object.text_of("apiVersion"), object.text_of("kind"))
    }

    pub fn all() -> impl Iterator<Item = BuiltIn<'static>> {
        KINDS.iter().copied()
    }

    /// Returns the API group, which is empty for the core group.
    pub fn group(&self) -> &'a str {
        self.api_version
            .split_once('/')
            .map_or("", |(group, _)| group)
    }

    pub fn is_stable(&self) -> bool {
        !self.api_version.contains("alpha") && !self.api_version.contains("beta")
    }

    /// Returns the releases that may serve the kind with their default flags, if there are any.
    pub fn served(&self) -> Option<Served> {
        let life = self.by_default?;
        let first = KubeVersion::v1(life.first.earliest).max(KubeVersion::OLDEST);
        let last = match life.last.latest {
            Life::NO_END => None,
            minor => Some(KubeVersion::v1(minor)),
        };
        Some(Served { first, last })
    }

    pub fn is_served_in(&self, kube: KubeVersion) -> bool {
        self.served().is_some_and(|served| served.includes(kube))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_is_parsed_and_found() {
        assert_eq!(BuiltIn::all().count(), TABLE.lines().count());
        for kind in BuiltIn::all() {
            assert!(
                BuiltIn::find(kind.api_version, kind.kind).is_some(),
                "{kind:?}"
            );
        }
        assert!(BuiltIn::find("apps", "Deployment").is_none());
    }
}
