//! `com.redhat.openshift.versions`: the OpenShift releases whose catalogs get a bundle.

use crdvet_base::kube::KubeVersion;
use crdvet_base::semver::Version;

pub const VERSIONS: &str = "com.redhat.openshift.versions";

/// A major and a minor number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release(pub u64, pub u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Releases {
    pub oldest: Release,
    /// None if every later one is meant.
    pub newest: Option<Release>,
}

impl Release {
    /// The first that is built on Kubernetes 1.22, and so serves none of the old beta APIs.
    pub const FIRST_WITHOUT_V1BETA1: Self = Self(4, 9);

    pub fn parse(text: &str) -> Option<Self> {
        Version::parse_tolerant(text.trim())
            .ok()
            .map(|version| Self(version.major, version.minor))
    }

    /// The Kubernetes that it is built on. From 4.3 on, each release takes the next one.
    pub fn kubernetes(self) -> Option<KubeVersion> {
        let minor = u16::try_from(self.1).ok()?.checked_add(13)?;
        (self.0 == 4).then_some(KubeVersion::v1(minor))
    }
}

impl Releases {
    /// Reads `v4.12`, `=v4.12`, `v4.12-v4.16`, and the old `v4.5,v4.6`, which has no end.
    pub fn parse(text: &str) -> Option<Self> {
        if let Some(only) = text.trim().strip_prefix('=') {
            return Release::parse(only).map(|only| Self {
                oldest: only,
                newest: Some(only),
            });
        }
        if let Some((oldest, newest)) = text.split_once('-') {
            let (oldest, newest) = (Release::parse(oldest)?, Release::parse(newest)?);
            return (oldest <= newest).then_some(Self {
                oldest,
                newest: Some(newest),
            });
        }
        let listed: Vec<_> = text.split(',').map(Release::parse).collect::<Option<_>>()?;
        Some(Self {
            oldest: listed.into_iter().min()?,
            newest: None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_each_form() {
        let minors =
            |text| Releases::parse(text).map(|it| (it.oldest.1, it.newest.map(|newest| newest.1)));
        assert_eq!(minors("v4.12"), Some((12, None)));
        assert_eq!(minors("=v4.12"), Some((12, Some(12))));
        assert_eq!(minors("4.6-v4.10"), Some((6, Some(10))));
        assert_eq!(minors("v4.6,v4.5"), Some((5, None)));
        assert_eq!(["", ">=4.6", "v4.9-v4.6"].map(minors), [None; 3]);
        assert_eq!(
            Release::FIRST_WITHOUT_V1BETA1.kubernetes(),
            Some(KubeVersion::v1(22))
        );
    }
}
