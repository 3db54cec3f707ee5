//! What OperatorHub.io needs to list an operator.

use super::Environment;
use crate::bundle::Csv;
use crate::bundle::fields::{at, items, text};
use crate::finding::{At, Findings, Severity, declare_rules};
use crate::rules::bundle::{CSV, place};
use crdvet_base::gostd::{mail, url};
use crdvet_base::semver::Version;
use crdvet_base::wording::{Help, closest, code, one_of, suggest_or};
use crdvet_yaml::Node;

const CAPABILITIES: [&str; 5] = [
    "Basic Install",
    "Seamless Upgrades",
    "Full Lifecycle",
    "Deep Insights",
    "Auto Pilot",
];
const CATEGORIES: &str = "AI/Machine Learning,Application Runtime,Big Data,Cloud Provider,Database,Developer Tools,\
    Integration & Delivery,Logging & Tracing,Modernization & Migration,Monitoring,Networking,Observability,\
    OpenShift Optional,Security,Storage,Streaming & Messaging";
const ICON_TYPES: [&str; 4] = ["image/png", "image/svg+xml", "image/jpeg", "image/gif"];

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
    check_listing(csv, out);
    check_icon(csv, out);
    if text(csv.root, "spec.minKubeVersion").trim().is_empty() {
        out.add(
            &MIN_KUBE_VERSION_MISSING,
            place(csv.root, "spec.minKubeVersion"),
            "the CSV has no `minKubeVersion`",
        )
        .help(
            "name the oldest Kubernetes that the operator works on, as in `minKubeVersion: 1.25.0`",
        );
    }
    if let Some(level) = csv
        .annotation("capabilities")
        .filter(|level| !CAPABILITIES.contains(&level.text()))
    {
        out.add(
            &HUB_CAPABILITY,
            level,
            format!("{} is no capability level", code(level.text())),
        )
        .help(advice(level.text(), &CAPABILITIES));
    }
    let Some(categories) = csv.annotation("categories") else {
        return;
    };
    let known: Vec<_> = match &environment.categories {
        Some(custom) => custom.iter().map(String::as_str).collect(),
        None => CATEGORIES.split(',').collect(),
    };
    let spans = categories.text().split(',').scan(0, |start, part| {
        let span = *start..*start + part.len();
        *start = span.end + 1;
        Some((part.trim(), span))
    });
    for (name, span) in spans
        .filter(|(name, _)| !known.contains(name))
        .take(known.len() + 1)
    {
        out.add(
            &HUB_CATEGORY,
            At::inside(categories, span),
            format!("{} is no category of the catalog", code(name)),
        )
        .help(advice(name, &known));
    }
}

fn advice(written: &str, known: &[&str]) -> Help {
    suggest_or(
        written,
        closest(written, known.iter().copied()),
        format!("use {}", one_of(known)),
    )
}

fn check_listing(csv: Csv<'_>, out: &mut Findings) {
    if text(csv.root, "spec.provider.name").trim().is_empty() {
        out.add(
            &HUB_LISTING,
            place(csv.root, "spec.provider.name"),
            "the CSV names no provider",
        )
        .help("set `spec.provider.name`");
    }
    if at(csv.root, "spec.version").is_none()
        || csv
            .version()
            .is_some_and(|it| Version::parse("0.0.0") == Ok(it))
    {
        out.add(
            &HUB_LISTING,
            place(csv.root, "spec.version"),
            "the CSV needs a version above 0.0.0",
        )
        .help("set `spec.version`, as in `0.0.1`");
    }
    let is_url: fn(&str) -> bool = |text| url::parse_request_uri(text).is_ok();
    for (list, noun, key, is_valid, example) in [
        (
            "spec.maintainers",
            "maintainer",
            "email",
            mail::is_address as fn(&str) -> bool,
            "team@example.com",
        ),
        (
            "spec.links",
            "link",
            "url",
            is_url,
            "https://example.com/docs",
        ),
    ] {
        for entry in items(csv.root, list) {
            for key in ["name", key]
                .into_iter()
                .filter(|key| text(entry, key).is_empty())
            {
                out.add(
                    &HUB_LISTING,
                    place(entry, key),
                    format!("the {noun} has no `{key}`"),
                )
                .help(format!("set `{key}`"));
            }
            let value = text(entry, key);
            if !value.is_empty() && !is_valid(value) {
                out.add(
                    &HUB_LISTING,
                    place(entry, key),
                    format!("{} is not a valid `{key}`", code(value)),
                )
                .help(format!("write one like `{example}`"));
            }
        }
    }
}

fn check_icon(csv: Csv<'_>, out: &mut Findings) {
    const HELP: &str = "list one icon, with `base64data` and `mediatype`";
    let icon: &Node = match (at(csv.root, "spec.icon"), items(csv.root, "spec.icon")) {
        (_, [icon]) => icon,
        (list, icons) => {
            let message = if icons.is_empty() {
                "the CSV has no icon"
            } else {
                "the CSV has more than one icon"
            };
            out.add(&HUB_ICON, place(csv.root, "spec.icon"), message)
                .severity(if list.is_some() {
                    Severity::Error
                } else {
                    Severity::Warning
                })
                .help(HELP);
            return;
        }
    };
    let media_type = text(icon, "mediatype");
    if let Some(key) = ["base64data", "mediatype"]
        .into_iter()
        .find(|key| text(icon, key).is_empty())
    {
        out.add(
            &HUB_ICON,
            place(icon, key),
            format!("the icon has no `{key}`"),
        )
        .help(HELP);
    } else if !ICON_TYPES.contains(&media_type) {
        out.add(
            &HUB_ICON,
            place(icon, "mediatype"),
            format!("an icon cannot be of the type {}", code(media_type)),
        )
        .help(advice(media_type, &ICON_TYPES));
    }
}
