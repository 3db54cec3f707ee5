//! Compares the platforms that the CSV's labels promise with those that its images are built for.

use std::collections::{BTreeMap, BTreeSet};

use super::Platforms;
use crate::bundle::Csv;
use crate::bundle::fields::{entries, items, non_empty_string, text};
use crate::finding::{Findings, declare_rules};
use crate::rules::bundle::place;
use crdvet_base::image::Platform;
use crdvet_base::wording::{code, series};
use crdvet_yaml::Node;

declare_rules! {
    /// An image is not built for a platform that the CSV's labels promise.
    ///
    /// The labels are `operatorframework.io/os.NAME` and `operatorframework.io/arch.NAME`, each `supported`.
    /// Without them, Linux and amd64 are promised.
    IMAGE_PLATFORM_MISSING = Error "image-platform-missing" in Described,
    bad "`operatorframework.io/arch.arm64: supported`, with an image that is built for amd64 alone.",
    good "The same label, with an image that is built for arm64 too.";

    /// The operator's image is built for a platform that the CSV's labels leave out.
    ///
    /// Such clusters are not offered the operator. Other images that lack the platform are named too.
    IMAGE_PLATFORM_UNLABELLED = Warning "image-platform-unlabelled" in Described,
    bad "An image for amd64 and arm64, and no `operatorframework.io/arch.*` label.",
    good "The same image, and both labels.";

    /// An image could not be inspected, so its platforms are unknown.
    IMAGE_NOT_INSPECTED = Warning "image-not-inspected" in Described,
    bad "An image that has not been pushed yet.",
    good "An image that can be pulled.";
}

/// The most missing platforms that one finding names. Real labels promise fewer than this in all.
const MAX_MISSING_PLATFORMS: usize = 12;

/// One half of a platform such as `linux/amd64`. Each half has labels of its own.
#[derive(Clone, Copy)]
enum PlatformPart {
    Os,
    Architecture,
}

impl PlatformPart {
    fn label_prefix(self) -> &'static str {
        match self {
            Self::Os => "operatorframework.io/os.",
            Self::Architecture => "operatorframework.io/arch.",
        }
    }

    /// The value that a CSV promises if it has no such label.
    fn default_value(self) -> &'static str {
        match self {
            Self::Os => "linux",
            Self::Architecture => "amd64",
        }
    }

    fn value_in(self, platform: &Platform) -> &str {
        match self {
            Self::Os => &platform.os,
            Self::Architecture => &platform.architecture,
        }
    }
}

/// An image whose platforms are known.
struct InspectedImage<'a> {
    name: &'a str,
    /// Where the CSV first names the image.
    node: &'a Node,
    platforms: &'a [Platform],
}

impl InspectedImage<'_> {
    fn is_built_for(&self, os: &str, architecture: &str) -> bool {
        self.platforms
            .iter()
            .any(|platform| platform.os == os && platform.architecture == architecture)
    }

    /// The operating systems, or the architectures, that the image is built for.
    fn values_of(&self, part: PlatformPart) -> impl Iterator<Item = &str> {
        self.platforms
            .iter()
            .map(move |platform| part.value_in(platform))
    }
}

/// Maps the name of each image of the CSV to the node that first names it.
pub fn images(csv: Csv<'_>) -> BTreeMap<&str, &Node> {
    let mut images = BTreeMap::new();
    for holder in csv
        .containers()
        .chain(items(csv.root, "spec.relatedImages"))
    {
        if let Some(image) = non_empty_string(holder, "image") {
            images.entry(image.text()).or_insert(image);
        }
    }
    images
}

pub fn check(csv: Csv<'_>, platforms: &Platforms, out: &mut Findings) {
    let mut inspected = Vec::new();
    for (name, node) in images(csv) {
        match platforms.get(name) {
            Some(Ok(platforms)) => inspected.push(InspectedImage {
                name,
                node,
                platforms,
            }),
            Some(Err(why)) => {
                out.add(&IMAGE_NOT_INSPECTED, node, why)
                    .help("push the image, or log in to its registry");
            }
            None => {}
        }
    }
    check_promised_platforms(csv, &inspected, out);
    check_unlabelled(csv, PlatformPart::Os, &inspected, out);
    check_unlabelled(csv, PlatformPart::Architecture, &inspected, out);
}

/// Checks that each image is built for each promised architecture on each promised operating
/// system.
fn check_promised_platforms(csv: Csv<'_>, images: &[InspectedImage<'_>], out: &mut Findings) {
    let systems = promised_values(csv, PlatformPart::Os);
    let architectures = promised_values(csv, PlatformPart::Architecture);
    for image in images {
        let missing = missing_platforms(image, &systems, &architectures);
        if missing.is_empty() {
            continue;
        }
        let message = format!(
            "{} is not built for {}",
            code(image.name),
            series(missing, "or")
        );
        out.add(&IMAGE_PLATFORM_MISSING, image.node, message)
            .related(place(csv.root, "metadata.labels"), "the labels here say what is promised")
            .help("build the image for each, or change the `operatorframework.io/arch.*` and `os.*` labels");
    }
}

fn missing_platforms(
    image: &InspectedImage<'_>,
    systems: &BTreeSet<&str>,
    architectures: &BTreeSet<&str>,
) -> Vec<String> {
    let mut missing = Vec::new();
    for os in systems {
        for architecture in architectures {
            if !image.is_built_for(os, architecture) {
                missing.push(format!("{os}/{architecture}"));
            }
            if missing.len() == MAX_MISSING_PLATFORMS {
                return missing;
            }
        }
    }
    missing
}

/// Reports each operating system, or each architecture, that the operator is built for and no label
/// names.
fn check_unlabelled(
    csv: Csv<'_>,
    part: PlatformPart,
    images: &[InspectedImage<'_>],
    out: &mut Findings,
) {
    let operator_images = operator_images(csv);
    let built: BTreeSet<_> = images
        .iter()
        .filter(|image| operator_images.contains(image.name))
        .flat_map(|image| image.values_of(part))
        .collect();
    for &unlabelled in built.difference(&promised_values(csv, part)) {
        let message = format!(
            "the operator's image is built for {}, but no label says so",
            code(unlabelled)
        );
        let label = format!("{}{unlabelled}", part.label_prefix());
        let finding = out
            .add(
                &IMAGE_PLATFORM_UNLABELLED,
                place(csv.root, "metadata.labels"),
                message,
            )
            .help(format!(
                "if it is supported, add the label `{label}: supported`"
            ));
        for image in images {
            if !image.values_of(part).any(|value| value == unlabelled) {
                finding.related(image.node, "this image is not built for it");
            }
        }
    }
}

/// Returns the operating systems, or the architectures, that the CSV's labels promise.
fn promised_values(csv: Csv<'_>, part: PlatformPart) -> BTreeSet<&str> {
    let mut values: BTreeSet<_> = entries(csv.root, "metadata.labels")
        .iter()
        .filter(|label| label.value.text() == "supported")
        .filter_map(|label| label.key.strip_prefix(part.label_prefix()))
        .collect();
    if values.is_empty() {
        values.insert(part.default_value());
    }
    values
}

/// Returns the images that run the operator itself. In each Deployment, that is the image of the
/// container named `manager`. If there is none, it is the image of every container but
/// `kube-rbac-proxy`.
fn operator_images(csv: Csv<'_>) -> BTreeSet<&str> {
    let mut images = BTreeSet::new();
    for deployment in csv.deployments() {
        let containers = items(deployment, "spec.template.spec.containers");
        let has_manager = containers
            .iter()
            .any(|container| text(container, "name") == "manager");
        for container in containers {
            let name = text(container, "name");
            let is_operator = if has_manager {
                name == "manager"
            } else {
                name != "kube-rbac-proxy"
            };
            if is_operator {
                images.insert(text(container, "image"));
            }
        }
    }
    images
}
