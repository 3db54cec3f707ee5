//! What a catalog says of a bundle, beside what the bundle says of itself.

use std::collections::HashSet;

use super::{BLOBS, Locate, entry_place};
use crate::bundle::{self, Bundle, Csv, fields};
use crate::catalog::{Api, Graph, Listing, Need, Package};
use crate::finding::{Findings, declare_rules};
use crdvet_base::wording::{code, series};
use crdvet_yaml::Node;

declare_rules! {
    /// A catalog's entry disagrees with its bundle.
    ///
    /// OLM resolves from the catalog alone, and then installs the bundle. The name, version, package and
    /// APIs are compared, and an entry is reported if it lacks an edge that its CSV declares from another
    /// entry of the channel. The bundle comes from `--bundles`, or from `olm.bundle.object` properties.
    ENTRY_DIFFERS = Warning "entry-differs-from-bundle" in Other(BLOBS),
    bad "schema: olm.bundle\nname: lamp.v1.0.0\nproperties:\n- {type: olm.package, value: {packageName: lamp, version: 1.0.0}}\n# {kind: ClusterServiceVersion, spec: {version: 1.0.1}}\n- {type: olm.bundle.object, value: {data: eyJraW5kIjoiQ2x1c3RlclNlcnZpY2VWZXJzaW9uIiwic3BlYyI6eyJ2ZXJzaW9uIjoiMS4wLjEifX0=}}",
    good "schema: olm.bundle\nname: lamp.v1.0.0\nproperties:\n- {type: olm.package, value: {packageName: lamp, version: 1.0.0}}\n# {kind: ClusterServiceVersion, spec: {version: 1.0.0}}\n- {type: olm.bundle.object, value: {data: eyJraW5kIjoiQ2x1c3RlclNlcnZpY2VWZXJzaW9uIiwic3BlYyI6eyJ2ZXJzaW9uIjoiMS4wLjAifX0=}}";
}

const RENDER: &str = "replace the blob with what `opm render` prints for the bundle";

pub fn check_listing(
    package: &Package,
    listing: &Listing,
    bundle: &Bundle,
    locate: Locate<'_>,
    out: &mut Findings,
) {
    let Some(csv) = bundle.csv() else { return };
    let mut differs = |path: &str, message: String| {
        out.add(&ENTRY_DIFFERS, locate(&listing.home, path), message)
            .help(RENDER);
    };
    let name = code(&listing.name);
    if !csv.name().is_empty() && csv.name() != listing.name {
        differs(
            "name",
            format!("the CSV of {name} is named {}", code(csv.name())),
        );
    }
    if let Some(((position, listed), own)) = listing.version.as_ref().zip(csv.version())
        && *listed != own
    {
        let message = format!("{name} has the version {listed} here, and {own} in its CSV");
        differs(&format!("properties/{position}/value/version"), message);
    }
    if let Some(own) = bundle
        .annotation(bundle::PACKAGE)
        .filter(|own| own.text() != package.name)
    {
        differs(
            "package",
            format!(
                "the annotations of {name} put it in the package {}",
                code(own.text())
            ),
        );
    }
    let provided: HashSet<_> = listing.provides.iter().collect();
    let required = listing.requires.iter().filter_map(|(_, it)| {
        if let Need::Api(api) = it {
            Some(api)
        } else {
            None
        }
    });
    for (side, verb, property, listed) in [
        ("owned", "owns", "olm.gvk", provided),
        (
            "required",
            "requires",
            "olm.gvk.required",
            required.collect(),
        ),
    ] {
        let missing: Vec<_> = apis(csv, side)
            .filter(|api| !listed.contains(api))
            .map(code)
            .collect();
        if !missing.is_empty() {
            let missing = series(missing, "and");
            differs(
                "properties",
                format!("{name} has no `{property}` property for {missing}, which its CSV {verb}"),
            );
        }
    }
}

fn apis(csv: Csv<'_>, side: &str) -> impl Iterator<Item = Api> {
    let api = |group: &str, it: &Node| Api {
        group: group.into(),
        kind: fields::text(it, "kind").into(),
        version: fields::text(it, "version").into(),
    };
    let crds = fields::items(csv.root, &format!("spec.customresourcedefinitions.{side}")).iter();
    let services = fields::items(csv.root, &format!("spec.apiservicedefinitions.{side}")).iter();
    (crds.filter_map(move |it| Some(api(fields::text(it, "name").split_once('.')?.1, it))))
        .chain(services.map(move |it| api(fields::text(it, "group"), it)))
}

/// `successors` are the graph's. An edge that the catalog replaces with a longer one is not missed.
pub fn check_edges(
    graph: &Graph<'_>,
    successors: &[Option<usize>],
    position: usize,
    csv: Csv<'_>,
    locate: Locate<'_>,
    out: &mut Findings,
) {
    let Some(entry) = graph
        .entry(position)
        .filter(|_| !graph.is_skipped(position))
    else {
        return;
    };
    let falls_short = |source: &usize| {
        let next = successors.get(*source).copied().flatten();
        graph.age(*source) < graph.age(position)
            && next.is_none_or(|next| graph.age(next) < graph.age(position))
    };
    let named = |name| graph.position(name).filter(falls_short);
    // Users are led to the head, so its range is the one that counts.
    let range = csv.skip_range().filter(|_| graph.heads.contains(&position));
    let in_range = range.and_then(|range| {
        graph
            .positions()
            .filter(falls_short)
            .find(|it| graph.version(*it).is_some_and(|it| range.contains(it)))
    });
    let written_range = csv.annotation("olm.skipRange").map_or("", Node::text);
    let lost = (named(csv.replaces()).map(|it| {
        (
            it,
            "replaces",
            format!("write `replaces: {}`", csv.replaces()),
        )
    }))
    .or_else(|| {
        csv.skips()
            .find_map(named)
            .map(|it| (it, "skips", format!("add `{}` to `skips`", graph.name(it))))
    })
    .or_else(|| {
        in_range.map(|it| {
            (
                it,
                "olm.skipRange",
                format!("write `skipRange: '{written_range}'`"),
            )
        })
    });
    if let Some((source, key, help)) = lost {
        let message = format!(
            "the `{key}` in the CSV of {} upgrades from {}, and its entry in {} does not",
            code(&entry.name),
            code(graph.name(source)),
            code(&graph.channel.name)
        );
        out.add(
            &ENTRY_DIFFERS,
            entry_place(locate, graph.channel, position, "name"),
            message,
        )
        .help(format!(
            "{help} in the entry; OLM takes its edges from the catalog alone"
        ));
    }
}
