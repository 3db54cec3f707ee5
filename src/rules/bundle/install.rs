//! How the CSV is installed: its modes, deployments and images.

use std::collections::{HashMap, HashSet};

use super::{CSV, place};
use crate::bundle::fields::{at, field, items, text};
use crate::bundle::{Csv, INSTALL_MODES as MODES};
use crate::finding::{Doubt, Findings, Severity, declare_rules};
use crdvet_base::image::Reference;
use crdvet_base::wording::{code, one_of};
use crdvet_yaml::Node;

declare_rules! {
    /// The CSV supports no install mode, or has conversion webhooks and supports more than `AllNamespaces`.
    ///
    /// A CRD has one conversion webhook for the whole cluster, so its operator can be installed only once.
    INSTALL_MODES = Error "install-modes" in Other(CSV),
    bad "spec:\n  installModes:\n  - {type: AllNamespaces, supported: false}",
    good "spec:\n  installModes:\n  - {type: AllNamespaces, supported: true}";

    /// An install mode is unknown, or is listed twice.
    ///
    /// OLM skips an unknown one, so that is an error only if no other is supported. One that is listed twice
    /// fails the install, and is an error too.
    INSTALL_MODE_ENTRY = Warning "install-mode-entry" in Other(CSV),
    bad "spec:\n  installModes:\n  - {type: AllNamespaces, supported: true}\n  - {type: OwnNamespaces, supported: true}",
    good "spec:\n  installModes:\n  - {type: AllNamespaces, supported: true}";

    /// OLM cannot create what the CSV's install strategy describes.
    ///
    /// That covers a strategy other than `deployment`, and each Deployment, ServiceAccount, Role and
    /// ClusterRole that the API server rejects. They are validated as OLM builds them: a Deployment that
    /// serves a webhook has the volumes `webhook-cert` and `apiservice-cert`.
    INSTALL_STRATEGY = Error "install-strategy" in Other(CSV),
    bad "spec:\n  install:\n    spec:\n      permissions:\n      - rules: []",
    good "spec:\n  install:\n    spec:\n      permissions:\n      - serviceAccountName: widget-operator\n        rules: []";

    /// An entry of `relatedImages`, or a container's `image`, is not an image's name.
    ///
    /// `opm render` lists both as related images, and `opm validate` then rejects the catalog.
    RELATED_IMAGE = Error "related-image" in Other(CSV),
    bad "spec:\n  relatedImages:\n  - {name: filter, image: 'oci://example.com/filter:1'}",
    good "spec:\n  relatedImages:\n  - {name: filter, image: 'example.com/filter:1'}";
}

pub fn check(csv: Csv<'_>, out: &mut Findings) {
    check_modes(csv, out);
    let strategy = text(csv.root, "spec.install.strategy");
    if !["", "deployment"].contains(&strategy) {
        let message = format!("OLM has no install strategy {}", code(strategy));
        out.add(
            &INSTALL_STRATEGY,
            place(csv.root, "spec.install.strategy"),
            message,
        )
        .help("write `deployment`");
    }
    check_repeats(csv, out);
    let init = csv
        .deployments()
        .iter()
        .flat_map(|it| items(it, "spec.template.spec.initContainers"));
    // The server's verdict covers a container with no image.
    let containers = csv
        .containers()
        .chain(init)
        .filter(|container| !text(container, "image").is_empty());
    for holder in items(csv.root, "spec.relatedImages")
        .iter()
        .chain(containers)
    {
        if let Err(why) = valid_image(text(holder, "image")) {
            out.add(&RELATED_IMAGE, place(holder, "image"), why)
                .help("write a name like `example.com/app:1.2` or `example.com/app@sha256:…`");
            // The server minds only spaces around it, and all else in the Deployment is still to be checked.
            field(holder, "image")
                .filter(|it| it.text().trim() != it.text())
                .inspect(|it| out.doubt(it, Doubt::Invalid));
        }
    }
}

/// OLM makes one Deployment of two entries, and then waits for it to match both.
fn check_repeats(csv: Csv<'_>, out: &mut Findings) {
    // With certificates to add, it looks entries up by name, and so sees only the last.
    let has_certificates = !csv.webhooks().is_empty() || !csv.owned_api_services().is_empty();
    let path = if has_certificates {
        "spec.selector"
    } else {
        "spec"
    };
    let mut seen = HashMap::new();
    for entry in csv
        .deployments()
        .iter()
        .filter(|entry| !text(entry, "name").is_empty())
    {
        let name = text(entry, "name");
        if let Some(earlier) = seen
            .insert(name, entry)
            .filter(|earlier| at(earlier, path) != at(entry, path))
        {
            out.add(
                &INSTALL_STRATEGY,
                place(entry, "name"),
                format!("two different Deployments are named {}", code(name)),
            )
            .related(place(earlier, "name"), "the first")
            .help("give each a name of its own");
        }
    }
}

fn check_modes(csv: Csv<'_>, out: &mut Findings) {
    let (modes, whole) = (
        items(csv.root, "spec.installModes"),
        place(csv.root, "spec.installModes"),
    );
    if modes.iter().any(|mode| out.doubts_within(mode)) {
        return;
    }
    let is_supported = |mode: &Node| field(mode, "supported").and_then(Node::as_bool) == Some(true);
    if !modes.iter().any(is_supported) {
        out.add(&INSTALL_MODES, whole, "the CSV supports no install mode")
            .help(
                "list one under `installModes`, such as `{type: AllNamespaces, supported: true}`",
            );
        return;
    }
    let (mut seen, has_known) = (HashSet::new(), !csv.supported_modes().is_empty());
    for (mode, name) in modes.iter().map(|mode| (mode, text(mode, "type"))) {
        if !MODES.contains(&name) {
            out.add(
                &INSTALL_MODE_ENTRY,
                place(mode, "type"),
                format!("{} is no install mode", code(name)),
            )
            .severity(if has_known || !is_supported(mode) {
                Severity::Warning
            } else {
                Severity::Error
            })
            .help(format!("use {}", one_of(MODES)));
        } else if !seen.insert(name) {
            out.add(
                &INSTALL_MODE_ENTRY,
                place(mode, "type"),
                format!("`{name}` is listed twice, which OLM rejects"),
            )
            .severity(Severity::Error)
            .help("remove one of them");
        }
    }
    let webhooks = csv.webhooks().iter();
    let converted = webhooks
        .filter_map(|webhook| field(webhook, "conversionCRDs"))
        .find(|it| !it.items().is_empty());
    let conflicting = modes
        .iter()
        .find(|mode| is_supported(mode) != (text(mode, "type") == "AllNamespaces"));
    if let (Some(converted), Some(mode)) = (converted, conflicting) {
        let message =
            "a CSV with a conversion webhook must support `AllNamespaces` and no other mode";
        out.add(&INSTALL_MODES, place(mode, "supported"), message)
            .related(converted, "the webhook converts these")
            .help("set `supported: true` for `AllNamespaces` alone");
    }
}

fn valid_image(image: &str) -> Result<(), String> {
    match image.split_once('/') {
        _ if image.is_empty() => Err("the entry has no `image`".to_owned()),
        Some((scheme, _)) if scheme.ends_with(':') => {
            Err(format!("{} is a URL, not an image's name", code(image)))
        }
        _ if image.len() == 64 && image.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
            Err(format!("{} is an image's ID, not its name", code(image)))
        }
        // Capitals are allowed in a host, and mark the first part as one.
        Some((host, path)) if host.contains(char::is_uppercase) && !host.contains(['.', ':']) => {
            Reference::parse(&format!("{host}.test/{path}"))
                .map(drop)
                .map_err(|_| format!("{} is not an image name", code(image)))
        }
        _ => Reference::parse(image)
            .map(drop)
            .map_err(|error| error.message),
    }
}
