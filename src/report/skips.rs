//! How reports name what was skipped.

use std::collections::{BTreeMap, BTreeSet};

use crdvet_base::wording::count;
use crdvet_check::finding::{Skip, Skipped};

/// The words for one reason to skip something.
pub struct Words {
    /// The key in the JSON report.
    pub key: &'static str,
    /// What the summary counts.
    noun: &'static str,
    pub reason: &'static str,
}

pub fn words(why: Skip) -> Words {
    match why {
        Skip::Fragment => Words {
            key: "fragments",
            noun: "fragment",
            reason: "it is a patch, or only a part of a CRD",
        },
        Skip::Template => Words {
            key: "templates",
            noun: "template",
            reason: "it is not YAML until it is rendered",
        },
        Skip::Fixture => Words {
            key: "fixtures",
            noun: "test fixture",
            reason: "it is a test fixture",
        },
        Skip::NoCrd => Words {
            key: "withoutCrd",
            noun: "resource",
            reason: "no CRD is known for its kind",
        },
        Skip::BrokenCrd => Words {
            key: "withBrokenCrd",
            noun: "resource",
            reason: "its CRD has errors",
        },
        Skip::OtherKind => Words {
            key: "otherKinds",
            noun: "other object",
            reason: "it is not of a kind that this run checks",
        },
        Skip::Unparsed => Words {
            key: "unparsed",
            noun: "unparsable document",
            reason: "it does not parse",
        },
        Skip::Catalog => Words {
            key: "catalogFiles",
            noun: "catalog file",
            reason: "`crdvet catalog validate` checks it",
        },
        Skip::OtherFile => Words {
            key: "otherFiles",
            noun: "other file",
            reason: "it holds nothing that this run checks",
        },
        Skip::Excluded => Words {
            key: "excluded",
            noun: "excluded path",
            reason: "it is excluded",
        },
        Skip::IgnoredByHelm => Words {
            key: "ignoredByHelm",
            noun: "ignored chart file",
            reason: "the chart's `.helmignore` names it",
        },
        Skip::Encrypted => Words {
            key: "encrypted",
            noun: "encrypted object",
            reason: "sops encrypted its `apiVersion` or `kind`",
        },
        Skip::NotFollowed => Words {
            key: "notFollowed",
            noun: "unfollowed link",
            reason: "it is a link to a folder or to nothing, or is no regular file",
        },
    }
}

pub fn totals(skipped: &[Skipped]) -> BTreeMap<Skip, usize> {
    let mut totals = BTreeMap::new();
    for one in skipped {
        *totals.entry(one.why).or_default() += 1;
    }
    totals
}

/// Returns names such as `Certificate.cert-manager.io`.
pub fn kinds_without_crd(skipped: &[Skipped]) -> BTreeSet<String> {
    let mut kinds = BTreeSet::new();
    for one in skipped {
        if one.why == Skip::NoCrd {
            let group = one.api_version.split('/').next().unwrap_or_default();
            kinds.insert(format!("{}.{group}", one.kind));
        }
    }
    kinds
}

/// Returns a text such as "2 fragments".
pub fn describe(why: Skip, number: usize) -> String {
    let counted = count(number, words(why).noun);
    match why {
        Skip::NoCrd => format!("{counted} with no known CRD"),
        Skip::BrokenCrd => format!("{counted} with a broken CRD"),
        _ => counted,
    }
}

/// Returns a line such as "a.yaml:3: Service `web`: it is excluded".
pub fn line(skipped: &Skipped) -> String {
    let Skipped {
        file, kind, name, ..
    } = skipped;
    let line = skipped
        .line
        .map(|line| format!(":{line}"))
        .unwrap_or_default();
    let object = if kind.is_empty() {
        String::new()
    } else if name.is_empty() {
        format!("{kind}: ")
    } else {
        format!("{kind} `{name}`: ")
    };
    format!("{file}{line}: {object}{}", words(skipped.why).reason)
}
