//! Compares a package's entries with their bundles, and each bundle with the one that OLM upgrades it to.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::PoisonError;
use std::sync::atomic::Ordering;

use super::Run;
use super::shelf::Shelf;
use crate::bundle::{Bundle, fields};
use crate::catalog::{Graph, Listing};
use crate::finding::{Findings, Outcome};
use crate::rules::catalog::{Subject, contents, entry_place};
use crate::rules::{self, diff};
use crate::workspace::catalogs::Reader;
use crdvet_base::wording::{code, count};

/// An entry of a channel that opm accepts.
#[derive(Clone, Copy)]
struct Stop<'a> {
    graph: &'a Graph<'a>,
    successors: &'a [Option<usize>],
    position: usize,
}

impl Stop<'_> {
    fn next(self) -> Option<Self> {
        Some(Self {
            position: (*self.successors.get(self.position)?)?,
            ..self
        })
    }
}

/// Findings in the catalog go to `out`, and those in a bundle's own files to `outcome`.
pub fn check(
    run: &Run<'_>,
    subject: &Subject<'_>,
    reader: &Reader<'_>,
    out: &mut Findings,
    outcome: &mut Outcome,
) {
    let package = subject.package;
    let wants_edges = rules::members(diff::FAMILIES).any(|rule| out.wants(&[rule]));
    if !wants_edges && !out.wants(contents::RULES) {
        return;
    }
    let routes: Vec<_> = subject
        .graphs
        .iter()
        .filter_map(|it| Some((it, it.successors(it.valid_head()?))))
        .collect();
    let mut stops: HashMap<_, Vec<_>> = HashMap::new();
    for (graph, successors) in &routes {
        for position in graph.positions() {
            stops.entry(graph.name(position)).or_default().push(Stop {
                graph,
                successors,
                position,
            });
        }
    }
    // For each bundle: the bundles that it upgrades to, each with the first channel in which it does.
    let targets_of = |name: &str| -> BTreeMap<&str, Stop<'_>> {
        let next = stops
            .get(name)
            .into_iter()
            .flatten()
            .rev()
            .filter_map(|stop| stop.next());
        next.filter(|_| wants_edges)
            .map(|stop| (stop.graph.name(stop.position), stop))
            .collect()
    };
    // From the newest down, a bundle is needed for a short while only.
    let mut listings: Vec<_> = package.bundles.iter().collect();
    listings.sort_by_key(|listing| Reverse(listing.version()));
    let mut shelf = Shelf::new(run, subject, reader);
    for listing in &listings {
        targets_of(&listing.name)
            .into_keys()
            .chain([&*listing.name])
            .for_each(|name| shelf.reserve(name));
    }
    let (mut edges, mut absent) = (Edges::default(), 0);
    for listing in listings {
        let old = shelf.take(&listing.name, outcome);
        absent += usize::from(old.is_none());
        if let Some((bundle, csv)) = old
            .as_deref()
            .and_then(|bundle| Some((bundle, bundle.csv()?)))
        {
            contents::check_listing(package, listing, bundle, subject.locate, out);
            for stop in stops.get(&*listing.name).into_iter().flatten() {
                contents::check_edges(
                    stop.graph,
                    stop.successors,
                    stop.position,
                    csv,
                    subject.locate,
                    out,
                );
            }
        }
        for (name, stop) in targets_of(&listing.name) {
            let new = shelf.take(name, outcome);
            let Some((old, new)) = old
                .as_deref()
                .zip(new.as_deref())
                .filter(|(_, new)| is_whole(new))
            else {
                run.unchecked_upgrades.fetch_add(1, Ordering::Relaxed);
                continue;
            };
            let is_in_folders = shelf.is_in_folder(&listing.name) && shelf.is_in_folder(name);
            edges.check(
                run,
                subject,
                &Edge {
                    from: listing,
                    stop,
                    bundles: [old, new],
                    is_in_folders,
                },
                out,
                outcome,
            );
        }
    }
    if absent > 0 {
        run.engine.mark_rules_not_run(
            rules::members(diff::FAMILIES).chain(contents::RULES.iter().copied()),
        );
    }
    if absent > 0 && run.folders.is_some() {
        let (bundles, package) = (count(absent, "bundle"), code(&package.name));
        outcome
            .notes
            .push(format!("`--bundles` lacks {bundles} of {package}"));
    }
}

struct Edge<'a> {
    from: &'a Listing,
    /// Where it ends.
    stop: Stop<'a>,
    bundles: [&'a Bundle; 2],
    is_in_folders: bool,
}

/// A `skipRange` leads from many bundles to one, and what breaks on the way is much the same for all.
#[derive(Default)]
struct Edges {
    crds: HashSet<u64>,
    findings: HashSet<(String, &'static str, String)>,
}

impl Edges {
    fn check(
        &mut self,
        run: &Run<'_>,
        subject: &Subject<'_>,
        edge: &Edge<'_>,
        out: &mut Findings,
        outcome: &mut Outcome,
    ) {
        let Edge {
            from,
            stop: Stop {
                graph, position, ..
            },
            bundles: [old, new],
            is_in_folders,
        } = *edge;
        let compared = || run.compared.lock().unwrap_or_else(PoisonError::into_inner);
        if is_in_folders && !compared().insert([old.name.clone(), new.name.clone()]) {
            return;
        }
        let mut verdict = run.engine.assess_edge(old, new, &mut self.crds);
        verdict.retain(|found| {
            let crd = found
                .extra
                .iter()
                .find(|(key, _)| *key == "crd")
                .map(|(_, name)| name.to_string());
            self.findings.insert((
                format!("{} {crd:?}", new.name),
                found.rule,
                found.message.clone(),
            ))
        });
        let [from, to, channel] = [&from.name, graph.name(position), &graph.channel.name].map(code);
        let note = format!("on the upgrade from {from} to {to}, in the channel {channel}");
        if is_in_folders {
            run.engine.report(run.engine.lower(verdict, &note), outcome);
        } else {
            verdict.move_to(
                || entry_place(subject.locate, graph.channel, position, "name"),
                &note,
                out,
            );
        }
    }
}

/// Some catalogs carry only the CSV, and its CRDs would seem to have been removed.
fn is_whole(bundle: &Bundle) -> bool {
    let crds: HashSet<_> = bundle.crds().map(|crd| crd.name()).collect();
    bundle.csv().is_some_and(|csv| {
        csv.owned_crds()
            .iter()
            .all(|it| crds.contains(fields::text(it, "name")))
    })
}
