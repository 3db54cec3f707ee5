//! The range of Kubernetes releases that have a kind or a field.

use crdvet_base::kube::KubeVersion;

/// The releases that have a kind or a field.
///
/// The tables come from real servers, and some releases had none to ask. Where a field came or
/// went in such a gap, only a range is known for its first or last release.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Life {
    pub(super) first: UncertainRelease,
    pub(super) last: UncertainRelease,
}

/// A minor release that is only known to lie between two others, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct UncertainRelease {
    pub earliest: u16,
    pub latest: u16,
}

impl UncertainRelease {
    /// Parses `30`, `26-29`, or `-`, which stands for the release `unbounded`.
    fn parse(column: &str, unbounded: u16) -> Self {
        let (earliest, latest) = column.split_once('-').unwrap_or((column, column));
        Self {
            earliest: earliest.parse().unwrap_or(unbounded),
            latest: latest.parse().unwrap_or(unbounded),
        }
    }

    fn next(self) -> Self {
        Self {
            earliest: self.earliest.saturating_add(1),
            latest: self.latest.saturating_add(1),
        }
    }
}

impl Life {
    /// The last release of a kind or field that has not been removed.
    pub(super) const NO_END: u16 = u16::MAX;

    /// Parses the next two columns of a row: the first release and the last.
    pub(super) fn parse<'c>(columns: &mut impl Iterator<Item = &'c str>) -> Option<Self> {
        let first = UncertainRelease::parse(columns.next()?, 0);
        let last = UncertainRelease::parse(columns.next()?, Self::NO_END);
        Some(Self { first, last })
    }

    pub fn may_include(self, kube: KubeVersion) -> bool {
        (self.first.earliest..=self.last.latest).contains(&kube.minor())
    }

    pub fn surely_includes(self, kube: KubeVersion) -> bool {
        (self.first.latest..=self.last.earliest).contains(&kube.minor())
    }

    /// Says why the release lacks, or may lack, the kind or field: "arrived in Kubernetes 1.30".
    pub fn history(self, kube: KubeVersion) -> String {
        let (event, release) = if kube.minor() < self.first.latest {
            ("arrived", self.first)
        } else {
            ("was removed", self.last.next())
        };
        let UncertainRelease { earliest, latest } = release;
        if earliest == latest {
            format!("{event} in Kubernetes 1.{earliest}")
        } else {
            format!("{event} in one of Kubernetes 1.{earliest} to 1.{latest}")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gap_between_servers_is_unsure() {
        let life = Life::parse(&mut ["26-29", "31"].into_iter()).unwrap();
        for (minor, may, surely) in [
            (25, false, false),
            (26, true, false),
            (29, true, true),
            (31, true, true),
            (32, false, false),
        ] {
            let kube = KubeVersion::v1(minor);
            assert_eq!(life.may_include(kube), may, "{kube}");
            assert_eq!(life.surely_includes(kube), surely, "{kube}");
        }
        assert_eq!(
            life.history(KubeVersion::v1(32)),
            "was removed in Kubernetes 1.32"
        );
    }
}
