//! The range of Kubernetes releases that have a kind or a field.

use crdvet_base::kube::KubeVersion;

/// The releases that have a kind or a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Life {
    pub first: KubeVersion,
    /// The last release, or `None` if the newest one still has it.
    pub last: Option<KubeVersion>,
}

/// Parses a column that has a minor release, or `-` for none.
pub(super) fn parse_release(column: &str) -> Option<KubeVersion> {
    column.parse().ok().map(KubeVersion::v1)
}

impl Life {
    /// Parses the next two columns of a row: the first release and the last.
    pub(super) fn parse<'c>(columns: &mut impl Iterator<Item = &'c str>) -> Option<Self> {
        let first = parse_release(columns.next()?).unwrap_or(KubeVersion::OLDEST);
        let last = parse_release(columns.next()?);
        Some(Self { first, last })
    }

    pub fn includes(self, kube: KubeVersion) -> bool {
        self.first <= kube && self.last.is_none_or(|last| kube <= last)
    }

    /// Says why the release lacks the kind or field: "arrived in Kubernetes 1.30".
    ///
    /// It does not name `kube`, so that a range of releases gets one finding and not one for each.
    pub fn history(self, kube: KubeVersion) -> String {
        match self.last {
            Some(last) if kube > last => {
                let removal = KubeVersion::v1(last.minor() + 1);
                format!("was removed in Kubernetes {removal}")
            }
            _ => format!("arrived in Kubernetes {}", self.first),
        }
    }

    /// Says how to get a release that has the kind or field, which `kube` lacks.
    pub fn help(self, kube: KubeVersion) -> String {
        if kube < self.first {
            let first = self.first;
            format!("remove it, or pass `--kube-version {first}` if your clusters are that new")
        } else {
            "remove it, or choose a release that has it with `--kube-version`".to_owned()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn says_when_something_came_and_went() {
        let life = Life::parse(&mut ["27", "31"].into_iter()).unwrap();
        let [before, first, last, after] = [26, 27, 31, 32].map(KubeVersion::v1);
        assert!(life.includes(first) && life.includes(last));
        assert!(!life.includes(before) && !life.includes(after));
        assert_eq!(life.history(before), "arrived in Kubernetes 1.27");
        assert_eq!(life.history(after), "was removed in Kubernetes 1.32");
        assert!(life.help(before).contains("`--kube-version 1.27`"));
    }
}
