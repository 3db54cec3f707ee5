//! Compares a package's entries with their bundles, and each bundle with the ones that OLM upgrades
//! it to.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use super::history::{PackageHistory, assess_dropped_versions};
use crate::bundle::{Bundle, fields};
use crate::catalog::{BundleBlob, Graph};
use crate::engine::{Engine, Verdict};
use crate::finding::{Findings, Outcome};
use crate::project::catalogs::{BlobReader, BundleCache, BundleFolders, ListedBundle};
use crate::project::{CrdPair, Project, pair_crds};
use crate::rules::catalog::{PackageSubject, contents, entry_place};
use crate::rules::{self, diff};
use crate::units::bundle::assess_upgraded_objects;
use crate::units::change::assess_breakage;
use crdvet_base::failure::Failure;
use crdvet_base::wording::{code, count};

/// What all catalogs and templates of a run share to get at their bundles.
#[derive(Default)]
pub struct CatalogUpgrades {
    pub(super) folders: Option<BundleFolders>,
    /// Whether to pull the images of a template that nothing else tells of.
    pub(super) pulls: bool,
    /// The edges between those folders that were checked, since most catalogs of a run have the
    /// same ones.
    checked_edges: Mutex<HashSet<[String; 2]>>,
}

impl CatalogUpgrades {
    /// `folders` are those of `--bundles`. With none, only the bundles that a catalog holds itself
    /// are compared.
    pub fn new(project: &Project, folders: &[PathBuf], pulls: bool) -> Result<Self, Failure> {
        let mut upgrades = Self {
            pulls,
            ..Self::default()
        };
        if !folders.is_empty() {
            upgrades.folders = Some(BundleFolders::find(&**project.source(), folders)?);
        }
        Ok(upgrades)
    }

    /// Returns false if another catalog has had the same edge.
    fn claim_edge(&self, old: &Bundle, new: &Bundle) -> bool {
        let mut checked = self
            .checked_edges
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        checked.insert([old.name.clone(), new.name.clone()])
    }
}

/// A channel that opm accepts, with the entry that OLM upgrades each of its entries to.
struct Route<'a> {
    graph: &'a Graph<'a>,
    successors: Vec<Option<usize>>,
}

/// One entry of such a channel.
#[derive(Clone, Copy)]
struct ChannelEntry<'a> {
    route: &'a Route<'a>,
    position: usize,
}

impl<'a> ChannelEntry<'a> {
    fn bundle_name(self) -> &'a str {
        self.route.graph.name(self.position)
    }

    fn successor(self) -> Option<Self> {
        let position = (*self.route.successors.get(self.position)?)?;
        Some(Self {
            route: self.route,
            position,
        })
    }
}

/// A bundle of the package, with where the channels have it and where they lead from it.
struct UpgradeStart<'a> {
    bundle_blob: &'a BundleBlob,
    entries: Vec<ChannelEntry<'a>>,
    /// The bundles that it upgrades to, each with its entry in the first channel that has the edge.
    targets: BTreeMap<&'a str, ChannelEntry<'a>>,
}

/// Findings in the catalog go to `findings`, and those in a bundle's own files to `outcome`.
pub fn check(
    project: &Project,
    upgrades: &CatalogUpgrades,
    subject: &PackageSubject<'_>,
    reader: &BlobReader<'_>,
    findings: &mut Findings,
    outcome: &mut Outcome,
) {
    let wants_edges = rules::members(diff::FAMILIES).any(|rule| findings.wants(&[rule]));
    if !wants_edges && !findings.wants(contents::RULES) {
        return;
    }
    let mut routes = Vec::new();
    for graph in subject.graphs {
        if let Some(head) = graph.valid_head() {
            routes.push(Route {
                graph,
                successors: graph.successors(head),
            });
        }
    }
    let starts = upgrade_starts(subject, &routes, wants_edges);
    let new_cache = || {
        let folders = upgrades.folders.as_ref();
        BundleCache::new(&**project.source(), subject.package, reader, folders)
    };
    let mut cache = new_cache();
    for start in &starts {
        cache.reserve(&start.bundle_blob.name);
        for name in start.targets.keys() {
            cache.reserve(name);
        }
    }

    let mut edges = EdgeChecker {
        engine: &project.engine,
        upgrades,
        subject,
        history: PackageHistory::new(subject.package, new_cache()),
        compared_crds: HashSet::new(),
        reported: HashSet::new(),
    };
    let mut missing_bundles = 0;
    for start in &starts {
        let old = cache.take(&start.bundle_blob.name, outcome);
        match &old {
            Some(old) => check_entries(start, &old.bundle, subject, findings),
            None => missing_bundles += 1,
        }
        for (name, &target) in &start.targets {
            match (&old, cache.take(name, outcome)) {
                (Some(old), Some(new)) if has_its_crds(&new.bundle) => {
                    edges.check(start.bundle_blob, target, old, &new, findings, outcome);
                }
                _ => outcome.counts.unchecked_upgrades += 1,
            }
        }
    }

    if missing_bundles > 0 {
        project.engine.mark_rules_not_run(
            rules::members(diff::FAMILIES).chain(contents::RULES.iter().copied()),
        );
        if upgrades.folders.is_some() {
            let bundles = count(missing_bundles, "bundle");
            outcome.notes.push(format!(
                "`--bundles` lacks {bundles} of {}",
                code(&subject.package.name)
            ));
        }
    }
}

/// Returns the package's bundles from the newest down. In that order each is needed only for a
/// short while.
fn upgrade_starts<'a>(
    subject: &PackageSubject<'a>,
    routes: &'a [Route<'a>],
    wants_edges: bool,
) -> Vec<UpgradeStart<'a>> {
    let mut entries_by_bundle: HashMap<&str, Vec<ChannelEntry<'a>>> = HashMap::new();
    for route in routes {
        for position in route.graph.positions() {
            let entry = ChannelEntry { route, position };
            entries_by_bundle
                .entry(entry.bundle_name())
                .or_default()
                .push(entry);
        }
    }
    let mut starts = Vec::new();
    for bundle_blob in &subject.package.bundles {
        let entries = entries_by_bundle
            .get(&*bundle_blob.name)
            .cloned()
            .unwrap_or_default();
        let mut targets = BTreeMap::new();
        if wants_edges {
            for successor in entries.iter().filter_map(|entry| entry.successor()) {
                targets.entry(successor.bundle_name()).or_insert(successor);
            }
        }
        starts.push(UpgradeStart {
            bundle_blob,
            entries,
            targets,
        });
    }
    starts.sort_by_key(|start| Reverse(start.bundle_blob.version()));
    starts
}

/// Compares what the catalog says of a bundle with the bundle itself.
fn check_entries(
    start: &UpgradeStart<'_>,
    bundle: &Bundle,
    subject: &PackageSubject<'_>,
    out: &mut Findings,
) {
    let Some(csv) = bundle.csv() else {
        return;
    };
    contents::check_bundle_blob(
        subject.package,
        start.bundle_blob,
        bundle,
        subject.locate,
        out,
    );
    for entry in &start.entries {
        contents::check_edges(
            entry.route.graph,
            &entry.route.successors,
            entry.position,
            csv,
            subject.locate,
            out,
        );
    }
}

/// Some catalogs carry only the CSV, and its CRDs would seem to have been removed.
fn has_its_crds(bundle: &Bundle) -> bool {
    let Some(csv) = bundle.csv() else {
        return false;
    };
    let crds: HashSet<_> = bundle.crds().map(|crd| crd.name()).collect();
    csv.owned_crds()
        .iter()
        .all(|owned| crds.contains(fields::text(owned, "name")))
}

/// Checks the edges of one package. A `skipRange` leads from many bundles to one, and what breaks
/// on the way is much the same for all, so it is said once.
struct EdgeChecker<'c> {
    engine: &'c Engine,
    upgrades: &'c CatalogUpgrades,
    subject: &'c PackageSubject<'c>,
    history: PackageHistory<'c>,
    /// The text hashes of the old and the new CRD of each pair that was compared, and whether a
    /// webhook converts it.
    compared_crds: HashSet<(u64, Option<u64>, bool)>,
    reported: HashSet<ReportedFinding>,
}

#[derive(PartialEq, Eq, Hash)]
struct ReportedFinding {
    new_bundle: String,
    crd: Option<String>,
    rule: &'static str,
    message: String,
}

impl EdgeChecker<'_> {
    fn check(
        &mut self,
        from: &BundleBlob,
        to: ChannelEntry<'_>,
        old: &ListedBundle,
        new: &ListedBundle,
        findings: &mut Findings,
        outcome: &mut Outcome,
    ) {
        let is_between_folders = old.is_in_folder && new.is_in_folder;
        if is_between_folders && !self.upgrades.claim_edge(&old.bundle, &new.bundle) {
            return;
        }
        let mut verdict = match self.assess(old, new) {
            Ok(verdict) => verdict,
            Err(failure) => return outcome.failures.push(failure),
        };
        verdict.entries.retain(|entry| {
            self.reported.insert(ReportedFinding {
                new_bundle: new.bundle.name.clone(),
                crd: entry.diagnostic.extra("crd").map(ToString::to_string),
                rule: entry.diagnostic.rule,
                message: entry.diagnostic.message.clone(),
            })
        });

        let channel = to.route.graph.channel;
        let note = format!(
            "on the upgrade from {} to {}, in the channel {}",
            code(&from.name),
            code(to.bundle_name()),
            code(&channel.name)
        );
        // opm accepts the catalog all the same, so these are warnings.
        if is_between_folders {
            self.engine.lower_to_warnings(&mut verdict, &note);
            self.engine.report(verdict, outcome);
        } else {
            verdict.move_to(
                || entry_place(self.subject.locate, channel, to.position, "name"),
                &note,
                findings,
            );
        }
    }

    /// Runs the checks of `--previous` on one edge.
    fn assess(&mut self, old: &ListedBundle, new: &ListedBundle) -> Result<Verdict, Failure> {
        let mut verdict = assess_upgraded_objects(self.engine, &old.bundle, &new.bundle);
        verdict.absorb(assess_dropped_versions(
            self.engine,
            &old.bundle,
            &new.bundle,
            Some(&mut self.history),
        ));
        let new_release = new.release();
        for pair in pair_crds(old.release(), new_release, &mut Vec::new()) {
            let key = match &pair {
                CrdPair::Added(_) => continue,
                CrdPair::Kept { old, new } if old.is_written_like(new) => continue,
                CrdPair::Kept { old, new } => (
                    old.text_hash(),
                    Some(new.text_hash()),
                    new_release.files.crds().has_conversion_webhook(new),
                ),
                CrdPair::Removed(old) => (old.text_hash(), None, false),
            };
            if self.compared_crds.insert(key) {
                verdict.absorb(assess_breakage(self.engine, &pair, new_release)?);
            }
        }
        Ok(verdict)
    }
}
