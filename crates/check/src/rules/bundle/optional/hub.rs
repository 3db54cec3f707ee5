//! Checks that the CSV has what OperatorHub.io needs to list an operator.

use super::Environment;
use crate::bundle::Csv;
use crate::bundle::fields::{at, items, text};
use crate::finding::{At, Findings, Severity, declare_rules};
use crate::rules::bundle::{CSV, place};
use crdvet_base::gostd::{mail, url};
use crdvet_base::semver::Version;
use crdvet_base::wording::{Help, closest, code, one_of, suggest_or};
use crdvet_yaml::Node;

const CAPABILITY_LEVELS: [&str; 5] = [
    "Basic Install",
    "Seamless Upgrades",
    "Full Lifecycle",
    "Deep Insights",
    "Auto Pilot",
];

const STANDARD_CATEGORIES: [&str; 16] = [
    "AI/Machine Learning",
    "Application Runtime",
    "Big Data",
    "Cloud Provider",
    "Database",
    "Developer Tools",
    "Integration & Delivery",
    "Logging & Tracing",
    "Modernization & Migration",
    "Monitoring",
    "Networking",
    "Observability",
    "OpenShift Optional",
    "Security",
    "Storage",
    "Streaming & Messaging",
];

const ICON_TYPES: [&str; 4] = ["image/png", "image/svg+xml", "image/jpeg", "image/gif"];
const ICON_HELP: &str = "list one icon, with `base64data` and `mediatype`";

declare_rules! {
    /// The CSV lacks a provider or a version, or a maintainer or link is incomplete or not valid.
    HUB_LISTING = Error "hub-listing" in Other(CSV),
    bad "spec:\n  links:\n  - {name: Docs, url: example.com/docs}",
    good "spec:\n  links:\n  - {name: Docs, url: 'https://example.com/docs'}";

    /// The CSV has several icons, or one that is empty or is no PNG, SVG, JPEG or GIF.
    ///
    /// To have none is a warning.
    HUB_ICON = Error "hub-icon" in Other(CSV),
    bad "spec:\n  icon:\n  - {base64data: PHN2Zy8+, mediatype: svg}",
    good "spec:\n  icon:\n  - {base64data: PHN2Zy8+, mediatype: image/svg+xml}";

    /// The CSV has no `minKubeVersion`, and so claims to work on any cluster.
    MIN_KUBE_VERSION_MISSING = Warning "min-kube-version-missing" in Other(CSV),
    bad "spec: {minKubeVersion: ''}",
    good "spec: {minKubeVersion: 1.25.0}";

    /// The `capabilities` annotation is not one of the five levels.
    HUB_CAPABILITY = Error "hub-capability" in Other(CSV),
    bad "metadata:\n  annotations: {capabilities: basic install}",
    good "metadata:\n  annotations: {capabilities: Basic Install}";

    /// The `categories` annotation names a category that the catalog does not have.
    ///
    /// `OPERATOR_BUNDLE_CATEGORIES` may name a JSON file, `{"categories": […]}`, to use in place of the standard ones.
    HUB_CATEGORY = Error "hub-category" in Other(CSV),
    bad "metadata:\n  annotations: {categories: 'Storage, Databases'}",
    good "metadata:\n  annotations: {categories: 'Storage, Database'}";
}

pub fn check(csv: Csv<'_>, environment: &Environment, out: &mut Findings) {
    check_provider(csv, out);
    check_version(csv, out);
    for maintainer in items(csv.root, "spec.maintainers") {
        check_maintainer(maintainer, out);
    }
    for link in items(csv.root, "spec.links") {
        check_link(link, out);
    }
    check_icon_list(csv, out);
    check_min_kube_version(csv, out);
    check_capability_level(csv, out);
    check_categories(csv, environment, out);
}

fn check_provider(csv: Csv<'_>, out: &mut Findings) {
    if text(csv.root, "spec.provider.name").trim().is_empty() {
        let at = place(csv.root, "spec.provider.name");
        out.add(&HUB_LISTING, at, "the CSV names no provider")
            .help("set `spec.provider.name`");
    }
}

fn check_version(csv: Csv<'_>, out: &mut Findings) {
    let is_missing = at(csv.root, "spec.version").is_none();
    let is_zero = csv
        .version()
        .is_some_and(|version| Version::parse("0.0.0") == Ok(version));
    if is_missing || is_zero {
        let at = place(csv.root, "spec.version");
        out.add(&HUB_LISTING, at, "the CSV needs a version above 0.0.0")
            .help("set `spec.version`, as in `0.0.1`");
    }
}

fn check_maintainer(maintainer: &Node, out: &mut Findings) {
    require_strings(maintainer, "maintainer", &["name", "email"], out);
    let email = text(maintainer, "email");
    if !email.is_empty() && !mail::is_address(email) {
        let message = format!("{} is not a valid `email`", code(email));
        out.add(&HUB_LISTING, place(maintainer, "email"), message)
            .help("write one like `team@example.com`");
    }
}

fn check_link(link: &Node, out: &mut Findings) {
    require_strings(link, "link", &["name", "url"], out);
    let address = text(link, "url");
    if !address.is_empty() && url::parse_request_uri(address).is_err() {
        let message = format!("{} is not a valid `url`", code(address));
        out.add(&HUB_LISTING, place(link, "url"), message)
            .help("write one like `https://example.com/docs`");
    }
}

/// Reports each of the keys that is missing or empty. `noun` is what the message calls the entry.
fn require_strings(entry: &Node, noun: &str, keys: &[&str], out: &mut Findings) {
    for key in keys {
        if text(entry, key).is_empty() {
            let message = format!("the {noun} has no `{key}`");
            out.add(&HUB_LISTING, place(entry, key), message)
                .help(format!("set `{key}`"));
        }
    }
}

fn check_icon_list(csv: Csv<'_>, out: &mut Findings) {
    let (severity, message) = match at(csv.root, "spec.icon").map(Node::items) {
        Some([icon]) => return check_icon(icon, out),
        None => (Severity::Warning, "the CSV has no icon"),
        Some([]) => (Severity::Error, "the CSV has no icon"),
        Some(_) => (Severity::Error, "the CSV has more than one icon"),
    };
    out.add(&HUB_ICON, place(csv.root, "spec.icon"), message)
        .severity(severity)
        .help(ICON_HELP);
}

fn check_icon(icon: &Node, out: &mut Findings) {
    for key in ["base64data", "mediatype"] {
        if text(icon, key).is_empty() {
            let message = format!("the icon has no `{key}`");
            out.add(&HUB_ICON, place(icon, key), message)
                .help(ICON_HELP);
            return;
        }
    }
    let media_type = text(icon, "mediatype");
    if !ICON_TYPES.contains(&media_type) {
        let message = format!("an icon cannot be of the type {}", code(media_type));
        out.add(&HUB_ICON, place(icon, "mediatype"), message)
            .help(suggest_one_of(media_type, &ICON_TYPES));
    }
}

fn check_min_kube_version(csv: Csv<'_>, out: &mut Findings) {
    if text(csv.root, "spec.minKubeVersion").trim().is_empty() {
        let at = place(csv.root, "spec.minKubeVersion");
        out.add(
            &MIN_KUBE_VERSION_MISSING,
            at,
            "the CSV has no `minKubeVersion`",
        )
        .help(
            "name the oldest Kubernetes that the operator works on, as in `minKubeVersion: 1.25.0`",
        );
    }
}

fn check_capability_level(csv: Csv<'_>, out: &mut Findings) {
    if let Some(level) = csv.annotation("capabilities")
        && !CAPABILITY_LEVELS.contains(&level.text())
    {
        let message = format!("{} is no capability level", code(level.text()));
        out.add(&HUB_CAPABILITY, level, message)
            .help(suggest_one_of(level.text(), &CAPABILITY_LEVELS));
    }
}

fn check_categories(csv: Csv<'_>, environment: &Environment, out: &mut Findings) {
    let Some(annotation) = csv.annotation("categories") else {
        return;
    };
    let known: Vec<_> = match &environment.categories {
        Some(custom) => custom.iter().map(String::as_str).collect(),
        None => STANDARD_CATEGORIES.to_vec(),
    };
    let mut start = 0;
    let mut reported = 0;
    for part in annotation.text().split(',') {
        let span = start..start + part.len();
        start = span.end + 1;
        let category = part.trim();
        if known.contains(&category) {
            continue;
        }
        let message = format!("{} is no category of the catalog", code(category));
        out.add(&HUB_CATEGORY, At::inside(annotation, span), message)
            .help(suggest_one_of(category, &known));
        // With more wrong names than there are categories, the annotation is no list of categories.
        reported += 1;
        if reported > known.len() {
            break;
        }
    }
}

/// Suggests the known value that is closest to the written one, or else lists them all.
fn suggest_one_of(written: &str, known: &[&str]) -> Help {
    let meant = closest(written, known.iter().copied());
    suggest_or(written, meant, format!("use {}", one_of(known)))
}
