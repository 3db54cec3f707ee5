//! The part of a `diff` report that counts the findings of each CRD.

use std::collections::HashMap;

use serde_json::json;

use crate::finding::{Diagnostic, Section, Severity};

/// What became of a CRD. Of the fates of its copies, the greatest counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    Added,
    Unchanged,
    Removed,
    ChangedSafely,
    /// Ignores and the baseline may hide those findings.
    ChangedWithFindings,
    /// One side is not valid, so that the comparison may have missed anything.
    ChangedAndInvalid,
}

pub struct Compared<'c> {
    pub name: &'c str,
    pub fate: Fate,
}

impl Fate {
    fn name(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Removed => "removed",
            Self::ChangedSafely | Self::ChangedWithFindings | Self::ChangedAndInvalid => "changed",
            Self::Unchanged => "unchanged",
        }
    }
}

/// A diagnostic belongs to the CRD that its `crd` key names.
pub fn section(crds: &[Compared<'_>], diagnostics: &[Diagnostic]) -> Section {
    let mut counts: HashMap<_, usize> = HashMap::new();
    for diagnostic in diagnostics {
        let name = diagnostic
            .extra
            .iter()
            .find(|(key, _)| *key == "crd")
            .and_then(|(_, name)| name.as_str());
        *counts.entry((name, diagnostic.severity)).or_default() += 1;
    }
    let width = crds
        .iter()
        .map(|crd| crd.name.chars().count())
        .max()
        .unwrap_or_default()
        .min(80);
    let (mut rows, mut lines) = (Vec::new(), Vec::new());
    for &Compared { name, fate } in crds {
        let [errors, warnings] = [Severity::Error, Severity::Warning].map(|severity| {
            counts
                .get(&(Some(name), severity))
                .copied()
                .unwrap_or_default()
        });
        rows.push(json!({"name": name, "change": fate.name(), "compared": fate != Fate::ChangedAndInvalid, "errors": errors, "warnings": warnings}));
        let found = super::describe_faults(errors, warnings);
        let verdict = match fate {
            Fate::ChangedSafely if found.is_empty() => "changed safely".to_owned(),
            Fate::ChangedWithFindings if found.is_empty() => {
                "changed, with ignored or baselined findings".to_owned()
            }
            Fate::ChangedAndInvalid if found.is_empty() => {
                "changed, and not compared in full".to_owned()
            }
            Fate::ChangedAndInvalid => format!("changed, and not compared in full: {found}"),
            _ if found.is_empty() => fate.name().to_owned(),
            _ => format!("{}: {found}", fate.name()),
        };
        lines.push(format!("{:width$}  {verdict}", super::printable(name)));
    }
    Section {
        key: "crds",
        json: rows.into(),
        text: lines.join("\n"),
    }
}
