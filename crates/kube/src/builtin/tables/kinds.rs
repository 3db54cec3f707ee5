//! Which releases serve each `apiVersion` and kind.

use super::{Life, Shape, rows};
use crdvet_base::kube::KubeVersion;
use crdvet_yaml::Node;

pub(super) static TABLE: &str = include_str!("kinds.txt");

/// A kind under one `apiVersion`.
#[derive(Clone, Copy, Debug)]
pub struct BuiltIn<'a> {
    pub api_version: &'a str,
    pub kind: &'a str,
    pub shape: Shape,
    pub is_namespaced: bool,
    /// The releases that serve it if they are told to.
    pub offered: Life,
    /// Those that serve it with their default flags.
    pub by_default: Option<Life>,
}

/// The releases that serve an `apiVersion` and kind with their default flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Served {
    pub first: KubeVersion,
    /// None if the newest release still does.
    pub last: Option<KubeVersion>,
}

impl Served {
    pub fn includes(self, kube: KubeVersion) -> bool {
        self.first <= kube && self.last.is_none_or(|last| kube <= last)
    }
}

impl<'a> BuiltIn<'a> {
    pub fn find(api_version: &'a str, kind: &'a str) -> Option<Self> {
        Self::read(api_version, kind, rows(TABLE, &[api_version, kind]).next()?)
    }

    pub fn of(object: &'a Node) -> Option<Self> {
        Self::find(object.text_of("apiVersion"), object.text_of("kind"))
    }

    pub fn all() -> impl Iterator<Item = BuiltIn<'static>> {
        TABLE.lines().filter_map(|line| {
            let mut parts = line.splitn(3, ' ');
            BuiltIn::read(parts.next()?, parts.next()?, parts.next()?)
        })
    }

    fn read(api_version: &'a str, kind: &'a str, row: &'static str) -> Option<Self> {
        let mut words = row.split(' ');
        Some(Self {
            api_version,
            kind,
            shape: Shape::named(words.next()?),
            is_namespaced: words.next()? == "namespace",
            offered: Life::read(&mut words)?,
            by_default: Life::read(&mut words),
        })
    }

    /// The core group is empty.
    pub fn group(&self) -> &'a str {
        self.api_version
            .split_once('/')
            .map_or("", |(group, _)| group)
    }

    pub fn is_stable(&self) -> bool {
        !self.api_version.contains("alpha") && !self.api_version.contains("beta")
    }

    pub fn served(&self) -> Option<Served> {
        self.by_default.map(
            |Life {
                 since: (first, _),
                 until: (_, last),
             }| Served {
                first: KubeVersion::v1(first).max(KubeVersion::OLDEST),
                last: (last < u16::MAX).then_some(KubeVersion::v1(last)),
            },
        )
    }

    pub fn is_served_in(&self, kube: KubeVersion) -> bool {
        self.served().is_some_and(|served| served.includes(kube))
    }
}
