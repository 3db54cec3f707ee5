//! Checks a bundle against the Operator Framework's conventions.

use std::collections::HashSet;

use super::rbac;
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

    /// A channel's name says neither how mature its releases are, nor which line of versions it follows.
    ///
    /// Names such as `alpha`, `stable-v2`, `release-4.16` and `1.x` pass. One that is a whole version, such as `v1.2.3`,
    /// does not, since those who subscribe to it get no fixes.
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

/// The words with which a channel's name says how mature its releases are.
const MATURITY_WORDS: [&str; 17] = [
    "alpha",
    "beta",
    "canary",
    "candidate",
    "dev",
    "edge",
    "eus",
    "experimental",
    "fast",
    "lts",
    "nightly",
    "prerelease",
    "preview",
    "rc",
    "stable",
    "test",
    "unstable",
];

pub fn check(bundle: &Bundle, csv: Csv<'_>, out: &mut Findings) {
    // A CSV with a `release` must have another form of name, which the default rules check.
    if at(csv.root, "spec.release").is_none() {
        check_name_convention(csv, out);
        check_version_in_name(csv, out);
    }
    check_channel_names(bundle, out);
    check_crd_descriptions(csv, out);
    check_resource_requests(csv, out);
    check_crd_permissions(csv, out);
    check_properties_annotation(csv, out);
}

fn check_name_convention(csv: Csv<'_>, out: &mut Findings) {
    let name = csv.name();
    let ends_in_version = name
        .rsplit_once(".v")
        .is_some_and(|(_, version)| Version::parse(version).is_ok());
    if name.is_empty() || ends_in_version {
        return;
    }
    let message = format!("{} does not end in `.v` and a whole version", code(name));
    out.add(
        &CSV_NAME_CONVENTION,
        place(csv.root, "metadata.name"),
        message,
    )
    .help("write a name like `my-operator.v1.2.3`");
}

fn check_version_in_name(csv: Csv<'_>, out: &mut Findings) {
    let name = csv.name();
    let Some(named_version) = version_in_name(name) else {
        return;
    };
    let Some(version_node) = at(csv.root, "spec.version") else {
        return;
    };
    // A name cannot have capitals.
    let version = version_node.text().to_lowercase();
    if Version::parse(&version).is_err() {
        return;
    }
    // The comparison of lengths keeps `11.0.0` in a name from matching the version `1.0.0`.
    let name_matches = spellings_in_name(&version)
        .iter()
        .any(|spelling| name.ends_with(spelling) && named_version.len() <= spelling.len());
    if name_matches {
        return;
    }
    let message = format!(
        "the CSV is named for version {}, but its version is {}",
        code(named_version),
        code(version_node.text())
    );
    out.add(&CSV_NAME_VERSION, place(csv.root, "metadata.name"), message)
        .related(version_node, "the version")
        .help("give both the version of this release");
}

/// Returns the longest end of the name that is a version and follows a dot or a dash, without its
/// `v`.
fn version_in_name(name: &str) -> Option<&str> {
    // Each try parses the rest of the name, so without a limit a long name would take quadratic
    // time.
    const MAX_TRIES: usize = 63;
    name.match_indices(['.', '-'])
        .take(MAX_TRIES)
        .filter_map(|(separator, _)| name.get(separator + 1..))
        .map(|rest| rest.trim_start_matches('v'))
        .find(|rest| Version::parse(rest).is_ok())
}

/// Returns the ways to write a version in a name. A name cannot have a `+`, so the build metadata
/// is left out, or follows a dash or a dot.
fn spellings_in_name(version: &str) -> [String; 3] {
    let without_build = version.split('+').next().unwrap_or_default();
    [
        without_build.to_owned(),
        version.replace('+', "-"),
        version.replace('+', "."),
    ]
}

fn check_channel_names(bundle: &Bundle, out: &mut Findings) {
    // The default channel is one of the channels too, and is reported only once.
    let mut reported = HashSet::new();
    for key in [CHANNELS, DEFAULT_CHANNEL] {
        let Some(annotation) = bundle.annotation(key) else {
            continue;
        };
        let mut unusual = Vec::new();
        for name in annotation.unquoted().split(',').map(str::trim) {
            if !name.is_empty() && !is_telling(name) && reported.insert(name.to_owned()) {
                unusual.push(code(name));
            }
        }
        if !unusual.is_empty() {
            let message = format!(
                "users cannot tell which upgrades to expect from a channel named {}",
                series(unusual, "or")
            );
            out.add(&CHANNEL_NAME, annotation, message).help(
                "name its maturity, its line of versions or both, as in `stable` or `fast-v2`",
            );
        }
    }
}

fn is_telling(channel: &str) -> bool {
    let channel = channel.to_ascii_lowercase();
    for part in channel.split(['-', '_']) {
        if MATURITY_WORDS.iter().any(|word| part.starts_with(word)) {
            return true;
        }
        // A line of versions leaves the patch open, as `v2`, `4.16` and `1.2.x` do.
        let version = part.trim_start_matches('v');
        if version.starts_with(|first: char| first.is_ascii_digit())
            && Version::parse(version).is_err()
        {
            return true;
        }
    }
    false
}

fn check_crd_descriptions(csv: Csv<'_>, out: &mut Findings) {
    for entry in csv.described_crds() {
        if text(entry, "description").is_empty() {
            let message = format!("{} has no description", code(text(entry, "name")));
            out.add(&CRD_DESCRIPTION, place(entry, "description"), message)
                .help("add `description`; `operator-sdk` takes it from the Go type's comment");
        }
    }
}

fn check_resource_requests(csv: Csv<'_>, out: &mut Findings) {
    for container in csv.containers() {
        if at(container, "resources.requests").is_none() {
            let name = text(container, "name");
            let message = format!("the container {} requests no resources", code(name));
            out.add(
                &RESOURCE_REQUESTS,
                place(container, "resources.requests"),
                message,
            )
            .help("set `cpu` and `memory` under `resources.requests`");
        }
    }
}

fn check_crd_permissions(csv: Csv<'_>, out: &mut Findings) {
    for rule in csv.rbac_rules() {
        if rbac::is_about(
            rule,
            "apiextensions.k8s.io",
            &["customresourcedefinitions", "*"],
        ) && rbac::allows_any(rule, &["create", "patch"])
        {
            let message = "the operator may create CRDs";
            out.add(&CREATES_CRDS, place(rule, "verbs"), message).help(
                "ship its CRDs in the bundle, and name those of other operators as dependencies",
            );
        }
    }
}

fn check_properties_annotation(csv: Csv<'_>, out: &mut Findings) {
    if let Some(annotation) = csv.annotation("olm.properties") {
        let message = "properties are set in an annotation";
        out.add(&PROPERTIES_ANNOTATION, At::key(annotation), message)
            .help("list them under `properties` in `metadata/properties.yaml`");
    }
}

#[cfg(test)]
mod tests {
    use super::is_telling;

    #[test]
    fn a_channel_tells_by_its_maturity_or_its_line_of_versions() {
        for name in [
            "alpha",
            "Stable",
            "v2-stable",
            "dev-preview",
            "release-4.16",
            "1.x",
            "v1",
            "widget-0.4.x",
            "stable-v1.2.3",
        ] {
            assert!(is_telling(name), "{name}");
        }
        for name in [
            "latest",
            "stabel",
            "original",
            "v1.2.3",
            "widget-1.2.3",
            "v",
        ] {
            assert!(!is_telling(name), "{name}");
        }
    }
}
