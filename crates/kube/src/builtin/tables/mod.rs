//! What real servers' OpenAPI says of kinds and fields. `tools/builtin_schemas.py` writes the tables.
//!
//! Their lines are sorted and are searched where they lie, so a run loads nothing.

mod fields;
mod kinds;

pub use fields::{Shape, Struct};
pub use kinds::{BuiltIn, Served};

use crdvet_base::kube::KubeVersion;

/// The rest of each line that starts with these words.
fn rows<'w>(
    table: &'static str,
    words: &'w [&str],
) -> impl Iterator<Item = &'static str> + use<'w> {
    // A space sorts before all else in a word, so the order of words is that of bytes.
    let (wanted, mut low, mut high) = (words.join(" "), 0, table.len());
    while low < high {
        let before = table
            .as_bytes()
            .get(low..low.midpoint(high))
            .unwrap_or_default();
        let start = memchr::memrchr(b'\n', before).map_or(low, |newline| low + newline + 1);
        let rest = table.as_bytes().get(start..).unwrap_or_default();
        if rest < wanted.as_bytes() {
            low = start + memchr::memchr(b'\n', rest).unwrap_or(rest.len()) + 1;
        } else {
            high = start;
        }
    }
    let are_words = words.iter().all(|word| !word.contains(' '));
    let lines = table
        .get(low..)
        .filter(|_| are_words)
        .unwrap_or_default()
        .lines();
    lines.map_while(|line| {
        words.iter().try_fold(line, |rest, word| {
            rest.strip_prefix(word)?.strip_prefix(' ')
        })
    })
}

/// The releases that have a kind or a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Life {
    /// The first release that may have it, and the first that surely does.
    since: (u16, u16),
    /// The last release that surely has it, and the last that may.
    until: (u16, u16),
}

impl Life {
    fn read<'w>(words: &mut impl Iterator<Item = &'w str>) -> Option<Self> {
        let mut bound = |open: u16| {
            let word = words.next()?;
            let (low, high) = word.split_once('-').unwrap_or((word, word));
            Some((low.parse().unwrap_or(open), high.parse().unwrap_or(open)))
        };
        Some(Self {
            since: bound(0)?,
            until: bound(u16::MAX)?,
        })
    }

    pub fn may_include(self, kube: KubeVersion) -> bool {
        (self.since.0..=self.until.1).contains(&kube.minor())
    }

    pub fn surely_includes(self, kube: KubeVersion) -> bool {
        (self.since.1..=self.until.0).contains(&kube.minor())
    }

    /// Why a release does not surely have it: "arrived in Kubernetes 1.30".
    pub fn history(self, kube: KubeVersion) -> String {
        let (event, (low, high)) = match kube.minor() < self.since.1 {
            true => ("arrived", self.since),
            false => (
                "was removed",
                (
                    self.until.0.saturating_add(1),
                    self.until.1.saturating_add(1),
                ),
            ),
        };
        match low == high {
            true => format!("{event} in Kubernetes 1.{low}"),
            false => format!("{event} in one of Kubernetes 1.{low} to 1.{high}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_is_found_and_read() {
        for table in [kinds::TABLE, fields::TABLE] {
            for line in table.lines() {
                let words: Vec<_> = line.splitn(3, ' ').collect();
                assert!(
                    rows(table, &words[..2]).any(|rest| rest == words[2]),
                    "{line}"
                );
            }
            for absent in ["", "apps", "~", "é", "v1 Pod"] {
                assert_eq!(rows(table, &[absent]).count(), 0, "{absent}");
            }
        }
        assert_eq!(BuiltIn::all().count(), kinds::TABLE.lines().count());
    }

    #[test]
    fn a_gap_between_servers_is_unsure() {
        let life = Life::read(&mut ["26-29", "31"].into_iter()).unwrap();
        let presence = [25, 26, 29, 31, 32]
            .map(KubeVersion::v1)
            .map(|kube| (life.may_include(kube), life.surely_includes(kube)));
        assert_eq!(
            presence,
            [
                (false, false),
                (true, false),
                (true, true),
                (true, true),
                (false, false)
            ]
        );
        assert_eq!(
            life.history(KubeVersion::v1(32)),
            "was removed in Kubernetes 1.32"
        );
    }
}
