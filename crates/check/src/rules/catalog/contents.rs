//! Compares what a catalog says of a bundle with what the bundle's own files say.

use std::collections::HashSet;

use super::{BLOBS, Locate, entry_place};
use crate::bundle::{self, Bundle, Csv, fields};
use crate::catalog::{Api, BundleBlob, Dependency, Graph, Package};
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

pub fn check_bundle_blob(
    package: &Package,
    bundle_blob: &BundleBlob,
    bundle: &Bundle,
    locate: Locate<'_>,
    out: &mut Findings,
) {
    let Some(csv) = bundle.csv() else { return };
    let name = code(&bundle_blob.name);
    let mut differences = Vec::new();
    if !csv.name().is_empty() && csv.name() != bundle_blob.name {
        differences.push((
            "name".to_owned(),
            format!("the CSV of {name} is named {}", code(csv.name())),
        ));
    }
    if let Some((position, listed)) = &bundle_blob.version
        && let Some(own) = csv.version()
        && *listed != own
    {
        let message = format!("{name} has the version {listed} here, and {own} in its CSV");
        differences.push((format!("properties/{position}/value/version"), message));
    }
    if let Some(own) = bundle.annotation(bundle::PACKAGE)
        && own.text() != package.name
    {
        let message = format!(
            "the annotations of {name} put it in the package {}",
            code(own.text())
        );
        differences.push(("package".to_owned(), message));
    }

    let provided = bundle_blob.provides.iter().collect();
    if let Some(missing) = unlisted_apis(csv, "owned", &provided) {
        let message = format!("{name} has no `olm.gvk` property for {missing}, which its CSV owns");
        differences.push(("properties".to_owned(), message));
    }
    let mut required = HashSet::new();
    for (_, dependency) in &bundle_blob.requires {
        if let Dependency::Api(api) = dependency {
            required.insert(api);
        }
    }
    if let Some(missing) = unlisted_apis(csv, "required", &required) {
        let message = format!(
            "{name} has no `olm.gvk.required` property for {missing}, which its CSV requires"
        );
        differences.push(("properties".to_owned(), message));
    }

    for (path, message) in differences {
        out.add(
            &ENTRY_DIFFERS,
            locate(&bundle_blob.location, &path),
            message,
        )
        .help(RENDER);
    }
}

/// Names the APIs that the CSV has under `side`, which is `owned` or `required`, and the catalog
/// lacks.
fn unlisted_apis(csv: Csv<'_>, side: &str, listed: &HashSet<&Api>) -> Option<String> {
    let mut apis = Vec::new();
    for crd in fields::items(csv.root, &format!("spec.customresourcedefinitions.{side}")) {
        if let Some((_, group)) = fields::text(crd, "name").split_once('.') {
            apis.push(api_in_group(group, crd));
        }
    }
    for service in fields::items(csv.root, &format!("spec.apiservicedefinitions.{side}")) {
        apis.push(api_in_group(fields::text(service, "group"), service));
    }
    apis.retain(|api| !listed.contains(api));
    if apis.is_empty() {
        return None;
    }
    Some(series(apis.iter().map(code), "and"))
}

fn api_in_group(group: &str, description: &Node) -> Api {
    Api {
        group: group.into(),
        kind: fields::text(description, "kind").into(),
        version: fields::text(description, "version").into(),
    }
}

/// An upgrade edge that a CSV declares and its channel entry lacks.
struct LostEdge {
    /// The entry that the edge starts at.
    source: usize,
    /// The key in the CSV that declares it.
    key: &'static str,
    help: String,
}

/// Finds the first edge to the entry at `target` that is in its CSV and not in the catalog.
fn find_lost_edge(
    graph: &Graph<'_>,
    successors: &[Option<usize>],
    target: usize,
    csv: Csv<'_>,
) -> Option<LostEdge> {
    if let Some(source) = graph.position(csv.replaces())
        && falls_short(graph, successors, source, target)
    {
        return Some(LostEdge {
            source,
            key: "replaces",
            help: format!("write `replaces: {}`", csv.replaces()),
        });
    }
    for name in csv.skips() {
        if let Some(source) = graph.position(name)
            && falls_short(graph, successors, source, target)
        {
            return Some(LostEdge {
                source,
                key: "skips",
                help: format!("add `{name}` to `skips`"),
            });
        }
    }
    // Users are led to the head, so only its range counts.
    if !graph.heads.contains(&target) {
        return None;
    }
    let range = csv.skip_range()?;
    for source in graph.positions() {
        if falls_short(graph, successors, source, target)
            && graph
                .version(source)
                .is_some_and(|version| range.contains(version))
        {
            let written = csv.annotation("olm.skipRange").map_or("", Node::text);
            return Some(LostEdge {
                source,
                key: "olm.skipRange",
                help: format!("write `skipRange: '{written}'`"),
            });
        }
    }
    None
}

/// Whether `source` is older than `target`, and its next upgrade does not reach that far. An edge
/// that the catalog replaces with a longer one is not lost.
fn falls_short(
    graph: &Graph<'_>,
    successors: &[Option<usize>],
    source: usize,
    target: usize,
) -> bool {
    let successor = successors.get(source).copied().flatten();
    graph.is_older(source, target) && successor.is_none_or(|next| graph.is_older(next, target))
}

/// Compares the edges of the entry at `position` with those of its CSV. `successors` are the
/// graph's.
pub fn check_edges(
    graph: &Graph<'_>,
    successors: &[Option<usize>],
    position: usize,
    csv: Csv<'_>,
    locate: Locate<'_>,
    out: &mut Findings,
) {
    if graph.is_skipped(position) {
        return;
    }
    if let Some(LostEdge { source, key, help }) = find_lost_edge(graph, successors, position, csv) {
        let message = format!(
            "the `{key}` in the CSV of {} upgrades from {}, and its entry in {} does not",
            code(graph.name(position)),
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
