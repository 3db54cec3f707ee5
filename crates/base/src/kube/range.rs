//! A range of Kubernetes versions, as `--kube-version` takes it, and the wording of a set of
//! versions.

use std::fmt;
use std::str::FromStr;

use super::KubeVersion;

/// The releases from one to another, both included. It is never empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct KubeRange {
    oldest: KubeVersion,
    newest: KubeVersion,
    /// The release that was asked for, if it is newer than any that is known.
    unknown: Option<KubeVersion>,
    /// Whether the last release was written as `master`.
    ends_at_master: bool,
}

/// kubeconform's name for the development branch of Kubernetes. It is checked as the newest known
/// release.
const MASTER: &str = "master";

impl KubeRange {
    pub const fn oldest(self) -> KubeVersion {
        self.oldest
    }

    pub const fn newest(self) -> KubeVersion {
        self.newest
    }

    /// Returns the range from this one's oldest release up to a later one.
    #[must_use]
    pub fn extended_to(self, newest: KubeVersion) -> Self {
        Self {
            newest: newest.max(self.newest),
            ..self
        }
    }

    /// Returns the release whose folder is looked for in a schema location. None stands for
    /// `master`.
    pub const fn schema_release(self) -> Option<KubeVersion> {
        if self.ends_at_master {
            None
        } else {
            Some(self.newest)
        }
    }

    /// Returns the release that was asked for, if it is newer than any that this crdvet knows.
    pub const fn unknown_release(self) -> Option<KubeVersion> {
        self.unknown
    }

    /// Returns a note for a user who asked for a release that this crdvet does not know yet.
    pub fn note(self) -> Option<String> {
        let unknown = self.unknown?;
        let newest = self.newest;
        Some(format!(
            "Kubernetes {unknown} is checked as {newest}, the newest version that this crdvet knows"
        ))
    }

    /// Returns each release, oldest first.
    pub fn versions(self) -> impl DoubleEndedIterator<Item = KubeVersion> + Clone {
        (self.oldest.minor()..=self.newest.minor()).map(KubeVersion::v1)
    }
}

impl From<KubeVersion> for KubeRange {
    fn from(version: KubeVersion) -> Self {
        Self {
            oldest: version,
            newest: version,
            unknown: None,
            ends_at_master: false,
        }
    }
}

impl fmt::Display for KubeRange {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.oldest == self.newest {
            self.oldest.fmt(out)
        } else {
            write!(out, "{}..{}", self.oldest, self.newest)
        }
    }
}

impl FromStr for KubeRange {
    type Err = String;

    /// Reads `1.31`, `1.29..1.34`, and `1.29..`, which ends at the newest release that is known.
    /// A later release counts as that one, and so does `master`.
    fn from_str(text: &str) -> Result<Self, String> {
        let (oldest, newest) = match text.trim().split_once("..") {
            None => (parse_release(text)?, parse_release(text)?),
            Some((oldest, "")) => (
                parse_release(oldest)?,
                parse_release(oldest)?.max(KubeVersion::NEWEST),
            ),
            Some((oldest, newest)) => (
                parse_release(oldest)?,
                parse_release(newest.strip_prefix('=').unwrap_or(newest))?,
            ),
        };
        if oldest > newest {
            return Err(format!(
                "the range runs backwards: write {newest}..{oldest}"
            ));
        }
        let unknown = (newest > KubeVersion::NEWEST).then_some(newest);
        Ok(Self {
            oldest: oldest.min(KubeVersion::NEWEST),
            newest: newest.min(KubeVersion::NEWEST),
            unknown,
            ends_at_master: text.trim().ends_with(MASTER),
        })
    }
}

fn parse_release(text: &str) -> Result<KubeVersion, String> {
    if text.trim() == MASTER {
        return Ok(KubeVersion::NEWEST);
    }
    let version: KubeVersion = text.parse()?;
    if version < KubeVersion::OLDEST {
        return Err(format!(
            "crdvet knows Kubernetes {} to {}, not {version}",
            KubeVersion::OLDEST,
            KubeVersion::NEWEST
        ));
    }
    Ok(version)
}

/// Puts a set of releases in words, as in "1.29 and 1.30" or "1.25, 1.27 to 1.30 and 1.33".
pub fn describe_versions(versions: &[KubeVersion]) -> String {
    let mut sorted = versions.to_vec();
    sorted.sort_unstable();
    sorted.dedup();
    let mut parts = Vec::new();
    for run in sorted.chunk_by(|older, newer| newer.minor() - older.minor() == 1) {
        match run {
            [first, _, .., last] => parts.push(format!("{first} to {last}")),
            _ => parts.extend(run.iter().map(ToString::to_string)),
        }
    }
    let last = parts.pop().unwrap_or_default();
    if parts.is_empty() {
        last
    } else {
        format!("{} and {last}", parts.join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_a_version_or_a_range() {
        let read = |text: &str| text.parse::<KubeRange>().map(|range| range.to_string());
        assert_eq!(read("v1.31.2").unwrap(), "1.31");
        assert_eq!(read("1.29..1.34").unwrap(), "1.29..1.34");
        assert_eq!(read("1.33..").unwrap(), "1.33..1.37");
        assert!(read("1.34..1.29").unwrap_err().contains("write 1.29..1.34"));
        assert!(read("1.2..1.30").unwrap_err().contains("1.16 to 1.37"));
        assert!(read("latest").is_err());
    }

    #[test]
    fn a_release_that_is_not_known_yet_counts_as_the_newest() {
        for (text, checked) in [
            ("1.40", "1.37"),
            ("1.40..", "1.37"),
            ("1.35..v1.40.1", "1.35..1.37"),
        ] {
            let range: KubeRange = text.parse().unwrap();
            assert_eq!(range.to_string(), checked);
            assert!(
                range
                    .note()
                    .unwrap()
                    .starts_with("Kubernetes 1.40 is checked as 1.37")
            );
        }
        assert_eq!("1.30..".parse::<KubeRange>().unwrap().note(), None);
        assert!("1.41..1.40".parse::<KubeRange>().is_err());
    }

    #[test]
    fn master_is_the_newest_release_and_has_a_schema_folder_of_its_own() {
        for (text, checked) in [("master", "1.37"), ("1.35..master", "1.35..1.37")] {
            let range: KubeRange = text.parse().unwrap();
            assert_eq!(range.to_string(), checked);
            assert_eq!(range.schema_release(), None);
        }
        assert_eq!(
            "1.37".parse::<KubeRange>().unwrap().schema_release(),
            Some(KubeVersion::NEWEST)
        );
    }

    #[test]
    fn words_a_set_by_its_runs() {
        let word = |minors: &[u16]| {
            describe_versions(
                &minors
                    .iter()
                    .copied()
                    .map(KubeVersion::v1)
                    .collect::<Vec<_>>(),
            )
        };
        assert_eq!(word(&[29]), "1.29");
        assert_eq!(word(&[30, 29]), "1.29 and 1.30");
        assert_eq!(
            word(&[25, 27, 28, 29, 30, 33]),
            "1.25, 1.27 to 1.30 and 1.33"
        );
    }
}
