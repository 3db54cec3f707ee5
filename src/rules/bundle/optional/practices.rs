//! The Operator Framework's conventions.

use super::objects::grants;
use crate::bundle::fields::{at, text};
use crate::bundle::{Bundle, CHANNELS, Csv, DEFAULT_CHANNEL};
use crate::finding::{At, Findings, declare_rules};
use crate::rules::bundle::{ANNOTATIONS, CONTAINER, CSV, place};
use crdvet_base::semver::Version;
use crdvet_base::wording::{code, series};

declare_rules! {
    /// The CSV is not named `NAME.vVERSION`.
    CSV_NAME_CONVENTION = Warning "csv-name-convention" in Other(CSV),
    bad "metadata: {name: widget-1.1}",
    good "metadata: {name: widget.v1.1.0}";

    /// The version in the CSV's name is not `spec.version`.
    ///
    /// People go by the name and OLM by the version, so one of them is usually left over from the last release.
    CSV_NAME_VERSION = Warning "csv-name-version" in Other(CSV),
    bad "metadata: {name: widget.v1.2.0}\nspec: {version: 1.1.0}",
    good "metadata: {name: widget.v1.2.0}\nspec: {version: 1.2.0}";

    /// A channel's name does not start with `candidate`, `fast` or `stable`.
    CHANNEL_NAME = Warning "channel-name" in Other(ANNOTATIONS),
    bad "operators.operatorframework.io.bundle.channels.v1: stable,latest",
    good "operators.operatorframework.io.bundle.channels.v1: stable,fast-v1";

    /// An owned or required CRD has no description in the CSV.
    CRD_DESCRIPTION = Warning "crd-description" in Other(CSV),
    bad "spec:\n  customresourcedefinitions:\n    owned:\n    - {name: widgets.example.com, version: v1, kind: Widget}",
    good "spec:\n  customresourcedefinitions:\n    owned:\n    - {name: widgets.example.com, version: v1, kind: Widget, description: A widget.}";

    /// A container requests no resources, so a namespace with a quota rejects its pod.
    RESOURCE_REQUESTS = Warning "resource-requests" in Other(CONTAINER),
    bad "resources: {}",
    good "resources:\n  requests: {cpu: 10m, memory: 64Mi}";

    /// The operator may create CRDs, which is OLM's job.
    CREATES_CRDS = Warning "creates-crds" in Other(CSV),
    bad "spec:\n  install:\n    spec:\n      clusterPermissions:\n      - serviceAccountName: widget-operator\n        rules:\n        - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: ['*']}",
    good "spec:\n  install:\n    spec:\n      clusterPermissions:\n      - serviceAccountName: widget-operator\n        rules:\n        - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get]}";

    /// Properties are in the CSV's `olm.properties`, and not in `metadata/properties.yaml`.
    PROPERTIES_ANNOTATION = Warning "properties-annotation" in Other(CSV),
    bad "metadata:\n  annotations:\n    olm.properties: '[{\"type\": \"olm.maxOpenShiftVersion\", \"value\": \"4.16\"}]'",
    good "metadata:\n  annotations:\n    olm.properties: null";
}

pub fn check(bundle: &Bundle, csv: Csv<'_>, out: &mut Findings) {
    let is_conventional = csv
        .name()
        .rsplit_once(".v")
        .is_some_and(|(_, version)| Version::parse(version).is_ok());
    // A release demands another form of name.
    if !is_conventional && !csv.name().is_empty() && at(csv.root, "spec.release").is_none() {
        let message = format!(
            "{} does not end in `.v` and a whole version",
            code(csv.name())
        );
        out.add(
            &CSV_NAME_CONVENTION,
            place(csv.root, "metadata.name"),
            message,
        )
        .help("write a name like `my-operator.v1.2.3`");
    }
    check_named_version(csv, out);
    check_channels(bundle, out);
    for entry in csv
        .described_crds()
        .filter(|entry| text(entry, "description").is_empty())
    {
        out.add(
            &CRD_DESCRIPTION,
            place(entry, "description"),
            format!("{} has no description", code(text(entry, "name"))),
        )
        .help("add `description`; `operator-sdk` takes it from the Go type's comment");
    }
    for container in csv
        .containers()
        .filter(|container| at(container, "resources.requests").is_none())
    {
        let message = format!(
            "the container {} requests no resources",
            code(text(container, "name"))
        );
        out.add(
            &RESOURCE_REQUESTS,
            place(container, "resources.requests"),
            message,
        )
        .help("set `cpu` and `memory` under `resources.requests`");
    }
    let creates = |rule| {
        grants(
            rule,
            "apiextensions.k8s.io",
            &["customresourcedefinitions", "*"],
            &["create", "patch"],
        )
    };
    for rule in csv.rbac_rules().filter(|rule| creates(rule)) {
        out.add(
            &CREATES_CRDS,
            place(rule, "verbs"),
            "the operator may create CRDs",
        )
        .help("ship its CRDs in the bundle, and name those of other operators as dependencies");
    }
    if let Some(properties) = csv.annotation("olm.properties") {
        out.add(
            &PROPERTIES_ANNOTATION,
            At::key(properties),
            "properties are set in an annotation",
        )
        .help("list them under `properties` in `metadata/properties.yaml`");
    }
}

fn check_named_version(csv: Csv<'_>, out: &mut Findings) {
    // The version starts at the first digit after a dot or a dash from which the rest parses.
    let name = csv.name();
    let rests = name
        .match_indices(['.', '-'])
        .take(63)
        .filter_map(|(at, _)| name.get(at + 1..));
    let named = rests
        .map(|rest| rest.trim_start_matches('v'))
        .find(|rest| Version::parse(rest).is_ok());
    let (Some(named), Some(node), None) = (
        named,
        at(csv.root, "spec.version"),
        at(csv.root, "spec.release"),
    ) else {
        return;
    };
    // A name cannot hold a `+` or a capital, so build metadata is left out, or follows a dash or a dot.
    let version = node.text().to_lowercase();
    let core = version.split('+').next().unwrap_or_default();
    let spellings = [
        core.to_owned(),
        version.replace('+', "-"),
        version.replace('+', "."),
    ];
    if Version::parse(&version).is_ok()
        && !spellings
            .iter()
            .any(|it| name.ends_with(it) && named.len() <= it.len())
    {
        let message = format!(
            "the CSV is named for version {}, but its version is {}",
            code(named),
            code(node.text())
        );
        out.add(&CSV_NAME_VERSION, place(csv.root, "metadata.name"), message)
            .related(node, "the version")
            .help("give both the version of this release");
    }
}

fn check_channels(bundle: &Bundle, out: &mut Findings) {
    let mut seen = std::collections::HashSet::new();
    for node in [CHANNELS, DEFAULT_CHANNEL]
        .into_iter()
        .filter_map(|key| bundle.annotation(key))
    {
        let is_usual = |name: &str| {
            name.is_empty()
                || ["candidate", "fast", "stable"]
                    .iter()
                    .any(|it| name.starts_with(it))
        };
        let listed = node.unquoted();
        let unusual: Vec<_> = listed
            .split(',')
            .map(str::trim)
            .filter(|name| !is_usual(name) && seen.insert(name.to_string()))
            .collect();
        if !unusual.is_empty() {
            let message = format!(
                "channels are not usually named like {}",
                series(unusual.iter().map(code), "or")
            );
            out.add(&CHANNEL_NAME, node, message)
                .help("start each name with `candidate`, `fast` or `stable`");
        }
    }
}
