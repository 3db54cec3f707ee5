//! Checks how the CSV is installed: its install modes, its strategy and its images.

use std::collections::{HashMap, HashSet};

use super::{CSV, place};
use crate::bundle::fields::{at, field, items, text};
use crate::bundle::{Csv, INSTALL_MODES as KNOWN_MODES, supports_mode};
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
    check_install_modes(csv, out);
    check_strategy_name(csv, out);
    check_duplicate_deployments(csv, out);
    check_images(csv, out);
}

/// Checks `installModes`, which `operator-sdk` does in `validateInstallModes`.
fn check_install_modes(csv: Csv<'_>, out: &mut Findings) {
    let modes = csv.install_modes();
    // An entry that cannot be decoded has been reported, and what it was meant to support is
    // unknown.
    if modes.iter().any(|mode| out.doubts_within(mode)) {
        return;
    }
    if !modes.iter().any(supports_mode) {
        let at = place(csv.root, "spec.installModes");
        out.add(&INSTALL_MODES, at, "the CSV supports no install mode")
            .help(
                "list one under `installModes`, such as `{type: AllNamespaces, supported: true}`",
            );
        return;
    }
    check_mode_names(csv, out);
    check_modes_allow_conversion(csv, out);
}

fn check_mode_names(csv: Csv<'_>, out: &mut Findings) {
    let supports_known_mode = !csv.supported_modes().is_empty();
    let mut seen = HashSet::new();
    for mode in csv.install_modes() {
        let name = text(mode, "type");
        if !KNOWN_MODES.contains(&name) {
            let severity = if supports_mode(mode) && !supports_known_mode {
                Severity::Error
            } else {
                Severity::Warning
            };
            let message = format!("{} is no install mode", code(name));
            out.add(&INSTALL_MODE_ENTRY, place(mode, "type"), message)
                .severity(severity)
                .help(format!("use {}", one_of(KNOWN_MODES)));
        } else if !seen.insert(name) {
            let message = format!("`{name}` is listed twice, which OLM rejects");
            out.add(&INSTALL_MODE_ENTRY, place(mode, "type"), message)
                .severity(Severity::Error)
                .help("remove one of them");
        }
    }
}

/// Reports a CSV that converts CRDs, unless `AllNamespaces` is its only supported mode.
fn check_modes_allow_conversion(csv: Csv<'_>, out: &mut Findings) {
    let converted_crds = csv
        .webhooks()
        .iter()
        .filter_map(|webhook| field(webhook, "conversionCRDs"))
        .find(|crds| !crds.items().is_empty());
    let Some(converted_crds) = converted_crds else {
        return;
    };
    for mode in csv.install_modes() {
        let must_be_supported = text(mode, "type") == "AllNamespaces";
        if supports_mode(mode) != must_be_supported {
            let message =
                "a CSV with a conversion webhook must support `AllNamespaces` and no other mode";
            out.add(&INSTALL_MODES, place(mode, "supported"), message)
                .related(converted_crds, "the webhook converts these")
                .help("set `supported: true` for `AllNamespaces` alone");
            return;
        }
    }
}

fn check_strategy_name(csv: Csv<'_>, out: &mut Findings) {
    let strategy = text(csv.root, "spec.install.strategy");
    // `csv-missing-field` reports an empty one.
    if strategy.is_empty() || strategy == "deployment" {
        return;
    }
    let message = format!("OLM has no install strategy {}", code(strategy));
    out.add(
        &INSTALL_STRATEGY,
        place(csv.root, "spec.install.strategy"),
        message,
    )
    .help("write `deployment`");
}

/// Reports two entries of `deployments` that have one name and differ. OLM makes one Deployment of
/// them, and then waits for it to match both.
fn check_duplicate_deployments(csv: Csv<'_>, out: &mut Findings) {
    // When OLM has certificates to add, it looks the entries up by name, and so waits only for the
    // last one. Then they conflict only in the selector, which cannot be updated.
    let needs_certificates = !csv.webhooks().is_empty() || !csv.owned_api_services().is_empty();
    let compared_path = if needs_certificates {
        "spec.selector"
    } else {
        "spec"
    };

    let mut seen = HashMap::new();
    for deployment in csv.deployments() {
        let name = text(deployment, "name");
        if name.is_empty() {
            continue;
        }
        if let Some(earlier) = seen.insert(name, deployment)
            && at(earlier, compared_path) != at(deployment, compared_path)
        {
            let message = format!("two different Deployments are named {}", code(name));
            out.add(&INSTALL_STRATEGY, place(deployment, "name"), message)
                .related(place(earlier, "name"), "the first")
                .help("give each a name of its own");
        }
    }
}

fn check_images(csv: Csv<'_>, out: &mut Findings) {
    for related_image in items(csv.root, "spec.relatedImages") {
        check_image(related_image, out);
    }
    let init_containers = csv
        .deployments()
        .iter()
        .flat_map(|deployment| items(deployment, "spec.template.spec.initContainers"));
    for container in csv.containers().chain(init_containers) {
        // The server rejects a container with no image, and that is reported with the Deployment.
        if !text(container, "image").is_empty() {
            check_image(container, out);
        }
    }
}

/// Checks the `image` of a container or of an entry of `relatedImages`.
fn check_image(holder: &Node, out: &mut Findings) {
    let Err(message) = validate_image_name(text(holder, "image")) else {
        return;
    };
    out.add(&RELATED_IMAGE, place(holder, "image"), message)
        .help("write a name like `example.com/app:1.2` or `example.com/app@sha256:…`");
    // A doubt keeps the whole Deployment from being validated. So the image is put in doubt only if
    // the server would reject it too, and the server minds only spaces around it.
    if let Some(image) = field(holder, "image")
        && image.text().trim() != image.text()
    {
        out.doubt(image, Doubt::Invalid);
    }
}

/// Returns the message for an image that `opm validate` rejects.
fn validate_image_name(image: &str) -> Result<(), String> {
    if image.is_empty() {
        return Err("the entry has no `image`".to_owned());
    }
    if image.len() == 64 && image.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Err(format!("{} is an image's ID, not its name", code(image)));
    }
    if let Some((first_part, path)) = image.split_once('/') {
        if first_part.ends_with(':') {
            return Err(format!("{} is a URL, not an image's name", code(image)));
        }
        // Capitals are allowed in a host, and mark the first part as one. `Reference` knows a host
        // only by a dot or a port, so it is given a name with a dot.
        if first_part.contains(char::is_uppercase) && !first_part.contains(['.', ':']) {
            if Reference::parse(&format!("{first_part}.test/{path}")).is_err() {
                return Err(format!("{} is not an image name", code(image)));
            }
            return Ok(());
        }
    }
    match Reference::parse(image) {
        Ok(_) => Ok(()),
        Err(error) => Err(error.message),
    }
}
