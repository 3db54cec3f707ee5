//! Which rules run on a catalog, and how a finding about the light model gets its place.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use super::{Engine, Verdict};
use crate::bundle::{Bundle, BundleObject, fields};
use crate::catalog::Home;
use crate::finding::{At, Diagnostic, Finding, Findings, Severity};
use crate::rules::catalog::{self, Locate, place_in};
use crate::rules::{self, diff};
use crate::workspace::catalogs::{Piece, Reader};
use crdvet_kube::crd::Crd;
use crdvet_yaml::File;

impl Engine<'_> {
    /// What can be said of each blob alone.
    pub fn assess_piece(&self, piece: &Piece<'_>) -> Verdict {
        self.assess_once(&[piece.file], |out| {
            piece
                .flaws
                .iter()
                .for_each(|flaw| catalog::files::report(piece.file, flaw, out));
            piece
                .blobs
                .iter()
                .for_each(|blob| catalog::check_blob(blob, out));
        })
    }

    /// For rules that have only the model. A blob is parsed again when they ask for a place in it.
    pub fn assess_blobs(
        &self,
        reader: &Reader<'_>,
        rules: impl FnOnce(Locate<'_>, &mut Findings),
    ) -> Verdict {
        let (parsed, holders) = (RefCell::new(HashMap::new()), RefCell::new(HashMap::new()));
        let locate = |home: &Home, path: &str| {
            let mut parsed = parsed.borrow_mut();
            let file = parsed
                .entry((home.file, home.piece, home.batch.range()))
                .or_insert_with(|| reader.parse(home));
            let Some((file, blob)) = file
                .as_ref()
                .and_then(|file| Some((file, file.documents.first()?)))
            else {
                return At::Nowhere;
            };
            let at = place_in(&blob.root, path);
            holders.borrow_mut().insert(at.node(), file.clone());
            at
        };
        let mut findings = self.findings();
        rules(&locate, &mut findings);
        let holders = holders.into_inner();
        if findings.has_overflowed() {
            return self.verdict(findings, &holders.values().collect::<Vec<_>>());
        }
        // Each with its own files, or placing them would search every blob for every finding.
        let mut verdict = Verdict::default();
        for finding in findings.into_certain() {
            let files: Vec<_> = finding
                .places()
                .filter_map(|at| holders.get(&at.node()))
                .collect();
            verdict.absorb(self.assess_once(&files, |out| add(finding, out)));
        }
        verdict
    }

    /// The checks of `--previous` on one edge. `seen` has the pairs of CRDs that were compared for others.
    pub fn assess_edge(&self, old: &Bundle, new: &Bundle, seen: &mut HashSet<u64>) -> Verdict {
        let mut verdict = self.assess_upgrade(old, new);
        let by_name: HashMap<_, _> = new.crds().map(|crd| (crd.name(), crd)).collect();
        let by_kind: HashMap<_, _> = new.crds().map(|crd| (group_and_kind(crd), crd)).collect();
        let webhooks = new.csv().map_or(&[][..], |csv| {
            fields::items(csv.root, "spec.webhookdefinitions")
        });
        let converted: HashSet<_> = webhooks
            .iter()
            .flat_map(|it| fields::strings(it, "conversionCRDs"))
            .collect();
        for before in old.crds() {
            let now = by_name
                .get(before.name())
                .or_else(|| by_kind.get(&group_and_kind(before)));
            let is_same = |now: &BundleObject<'_>| {
                std::ptr::eq(now.root, before.root)
                    || now.root.get("spec") == before.root.get("spec")
            };
            if now.is_some_and(is_same)
                || !seen.insert(fingerprint(before.file, now.map(|now| now.file)))
            {
                continue;
            }
            let Some(old_crd) = Crd::read(before.root) else {
                continue;
            };
            let Some(now) = now else {
                verdict.absorb(self.assess_once(&[before.file], |out| {
                    diff::report_removed(&old_crd, &new.name, out)
                }));
                continue;
            };
            let Some(new_crd) = Crd::read(now.root) else {
                continue;
            };
            let is_converted =
                converted.contains(new_crd.name) || now.root.at(&["spec", "conversion"]).is_some();
            verdict.absorb(self.assess(true, &[now.file, before.file], |context, out| {
                diff::compare(&old_crd, &new_crd, is_converted, context, out);
            }));
        }
        verdict
    }

    /// As warnings, unless the user has given a rule another level, and each with the note.
    pub fn lower(&self, mut verdict: Verdict, note: &str) -> Verdict {
        for entry in &mut verdict.entries {
            entry.is_rejection = false;
            entry.diagnostic.severity = self.level(entry.diagnostic.rule, Severity::Warning);
            entry.diagnostic.notes.insert(0, note.to_owned());
        }
        verdict
    }
}

impl Verdict {
    pub fn retain(&mut self, mut is_kept: impl FnMut(&Diagnostic) -> bool) {
        self.entries.retain(|entry| is_kept(&entry.diagnostic));
    }

    /// Reports it anew, as warnings at another place, for objects that are in no file that a user can open.
    pub fn move_to(self, at: impl Fn() -> At, note: &str, out: &mut Findings) {
        for Diagnostic {
            rule,
            message,
            help,
            notes,
            extra,
            ..
        } in self.entries.into_iter().map(|it| it.diagnostic)
        {
            let Some(rule) = rules::find(rule) else {
                continue;
            };
            let finding = out
                .add(rule, at(), message)
                .severity(Severity::Warning)
                .note(note);
            finding.notes.extend(notes);
            (finding.help, finding.extra) = (help.map(Into::into), extra);
        }
    }
}

fn add(finding: Finding, out: &mut Findings) {
    let slot = out.add(finding.rule, At::Nowhere, "");
    *slot = finding;
}

fn group_and_kind(crd: BundleObject<'_>) -> [&str; 2] {
    ["spec.group", "spec.names.kind"].map(|path| fields::text(crd.root, path))
}

fn fingerprint(old: &File, new: Option<&File>) -> u64 {
    let mut hasher = DefaultHasher::new();
    (old.text.as_bytes(), new.map(|new| new.text.as_bytes())).hash(&mut hasher);
    hasher.finish()
}
