//! Reads `com.redhat.openshift.versions`, which names the OpenShift releases whose catalogs get a
//! bundle.

use crdvet_base::kube::{KubeRange, KubeVersion};
use crdvet_base::semver::Version;

/// The key of the annotation, and of the image label that repeats it.
pub const VERSIONS: &str = "com.redhat.openshift.versions";

/// OpenShift 4.3 is built on Kubernetes 1.16, and each later release takes the next Kubernetes.
const KUBERNETES_MINOR_OFFSET: u16 = 13;

const FIRST_MINOR: u64 = 3;

/// An OpenShift release, such as 4.12.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release {
    pub major: u64,
    pub minor: u64,
}

/// The OpenShift releases from `oldest` to `newest`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReleaseRange {
    pub oldest: Release,
    /// `None` if the range has no end.
    pub newest: Option<Release>,
}

impl Release {
    /// The first release that is built on Kubernetes 1.22, and so serves none of the old beta APIs.
    pub const FIRST_WITHOUT_V1BETA1: Self = Self { major: 4, minor: 9 };

    /// The first release whose catalogs describe a bundle with `olm.csv.metadata`, in place of its
    /// objects.
    pub const FIRST_WITH_CSV_METADATA: Self = Self {
        major: 4,
        minor: 17,
    };

    /// Parses a version such as `v4.12`, and ignores its patch number.
    pub fn parse(text: &str) -> Option<Self> {
        let version = Version::parse_tolerant(text.trim()).ok()?;
        Some(Self::of(&version))
    }

    /// Returns the release that a version belongs to.
    pub fn of(version: &Version) -> Self {
        Self {
            major: version.major,
            minor: version.minor,
        }
    }

    /// Returns the release of OpenShift 4 that is built on this Kubernetes.
    pub fn built_on(kube: KubeVersion) -> Self {
        let minor = kube.minor().saturating_sub(KUBERNETES_MINOR_OFFSET);
        Self {
            major: 4,
            minor: minor.into(),
        }
    }

    /// Returns the Kubernetes that the release is built on. That is known only for OpenShift 4.
    pub fn kubernetes(self) -> Option<KubeVersion> {
        if self.major != 4 {
            return None;
        }
        let minor = u16::try_from(self.minor).ok()?;
        Some(KubeVersion::v1(minor.checked_add(KUBERNETES_MINOR_OFFSET)?))
    }
}

/// Reads `--openshift-version`, which is a release such as `4.18` or a range such as `4.14..4.18`.
/// Returns the Kubernetes versions that those are built on.
pub fn parse_target(text: &str) -> Result<KubeRange, String> {
    let mut ends = Vec::new();
    for end in text.split("..") {
        if end.is_empty() && text.len() > "..".len() {
            ends.push(String::new());
            continue;
        }
        let release = Release::parse(end).filter(|release| release.minor >= FIRST_MINOR);
        let Some(kube) = release.and_then(Release::kubernetes) else {
            return Err(format!(
                "write a release of OpenShift from 4.{FIRST_MINOR} on, such as `4.18`, or a range such as `4.14..4.18`"
            ));
        };
        ends.push(kube.to_string());
    }
    ends.join("..").parse()
}

impl ReleaseRange {
    /// Parses `=v4.12`, `v4.12-v4.16`, and the two forms that have no end: `v4.12` and the old
    /// `v4.5,v4.6`.
    pub fn parse(text: &str) -> Option<Self> {
        if let Some(only) = text.trim().strip_prefix('=') {
            let only = Release::parse(only)?;
            return Some(Self {
                oldest: only,
                newest: Some(only),
            });
        }
        if let Some((oldest, newest)) = text.split_once('-') {
            let oldest = Release::parse(oldest)?;
            let newest = Release::parse(newest)?;
            if oldest > newest {
                return None;
            }
            return Some(Self {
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

    /// The minor numbers of the oldest and the newest release.
    fn minors(text: &str) -> Option<(u64, Option<u64>)> {
        let range = ReleaseRange::parse(text)?;
        Some((range.oldest.minor, range.newest.map(|newest| newest.minor)))
    }

    #[test]
    fn reads_each_form() {
        assert_eq!(minors("v4.12"), Some((12, None)));
        assert_eq!(minors("=v4.12"), Some((12, Some(12))));
        assert_eq!(minors("4.6-v4.10"), Some((6, Some(10))));
        assert_eq!(minors("v4.6,v4.5"), Some((5, None)));
        assert_eq!(minors(""), None);
        assert_eq!(minors(">=4.6"), None);
        assert_eq!(minors("v4.9-v4.6"), None);
    }

    #[test]
    fn maps_releases_to_kubernetes_and_back() {
        let kube = KubeVersion::v1(22);
        assert_eq!(Release::FIRST_WITHOUT_V1BETA1.kubernetes(), Some(kube));
        assert_eq!(Release::built_on(kube), Release::FIRST_WITHOUT_V1BETA1);
    }
}
