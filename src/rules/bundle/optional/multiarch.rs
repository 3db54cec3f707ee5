//! The platforms that the CSV's labels promise, against those that its images are built for.

use std::collections::{BTreeMap, BTreeSet};

use super::Platforms;
use crate::bundle::Csv;
use crate::bundle::fields::{at, field, items, text};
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

struct Axis {
    label: &'static str,
    default: &'static str,
    of: fn(&Platform) -> &str,
}

const OS: Axis = Axis {
    label: "operatorframework.io/os.",
    default: "linux",
    of: |it| &it.os,
};
const ARCH: Axis = Axis {
    label: "operatorframework.io/arch.",
    default: "amd64",
    of: |it| &it.architecture,
};

/// Each image once, where it is first named.
pub fn images(csv: Csv<'_>) -> BTreeMap<&str, &Node> {
    let named: Vec<_> = csv
        .containers()
        .chain(items(csv.root, "spec.relatedImages"))
        .collect();
    let images = named
        .into_iter()
        .rev()
        .filter_map(|entry| field(entry, "image"));
    images
        .map(|image| (image.text(), image))
        .filter(|(name, _)| !name.is_empty())
        .collect()
}

/// Those of the containers named `manager`, or failing that of all but the usual proxy.
fn operator_images(csv: Csv<'_>) -> BTreeSet<&str> {
    let of_deployment = |deployment| {
        let containers = items(deployment, "spec.template.spec.containers");
        let has_manager = containers.iter().any(|it| text(it, "name") == "manager");
        let is_operator = move |name| {
            if has_manager {
                name == "manager"
            } else {
                name != "kube-rbac-proxy"
            }
        };
        containers
            .iter()
            .filter(move |it| is_operator(text(it, "name")))
            .map(|it| text(it, "image"))
    };
    csv.deployments().iter().flat_map(of_deployment).collect()
}

fn promised<'b>(csv: Csv<'b>, axis: &Axis) -> BTreeSet<&'b str> {
    let labels = at(csv.root, "metadata.labels").map_or(&[][..], Node::entries);
    let supported = labels
        .iter()
        .filter(|label| label.value.text() == "supported");
    let names: BTreeSet<_> = supported
        .filter_map(|label| label.key.strip_prefix(axis.label))
        .collect();
    if names.is_empty() {
        [axis.default].into()
    } else {
        names
    }
}

pub fn check(csv: Csv<'_>, platforms: &Platforms, out: &mut Findings) {
    /// There are few platforms, so past this many missing ones the labels are nonsense.
    const SHOWN_PLATFORMS: usize = 12;
    let (systems, architectures) = (promised(csv, &OS), promised(csv, &ARCH));
    let mut known = Vec::new();
    for (name, node) in images(csv) {
        match platforms.get(name) {
            Some(Ok(built)) => known.push((name, node, built)),
            Some(Err(why)) => {
                out.add(&IMAGE_NOT_INSPECTED, node, why)
                    .help("push the image, or log in to its registry");
            }
            None => {}
        }
    }
    for &(name, node, built) in &known {
        let pairs = systems
            .iter()
            .flat_map(|os| architectures.iter().map(move |arch| (*os, *arch)));
        let lacking =
            pairs.filter(|&pair| !built.iter().any(|it| (&*it.os, &*it.architecture) == pair));
        let lacking: Vec<_> = lacking
            .take(SHOWN_PLATFORMS)
            .map(|(os, arch)| format!("{os}/{arch}"))
            .collect();
        if !lacking.is_empty() {
            out.add(
                &IMAGE_PLATFORM_MISSING,
                node,
                format!("{} is not built for {}", code(name), series(lacking, "or")),
            )
            .related(place(csv.root, "metadata.labels"), "the labels here say what is promised")
            .help("build the image for each, or change the `operatorframework.io/arch.*` and `os.*` labels");
        }
    }
    let operators = operator_images(csv);
    for (axis, promised) in [(OS, systems), (ARCH, architectures)] {
        let built = known
            .iter()
            .filter(|(name, ..)| operators.contains(name))
            .flat_map(|(.., built)| *built);
        for extra in built
            .map(axis.of)
            .filter(|it| !promised.contains(it))
            .collect::<BTreeSet<_>>()
        {
            let message = format!(
                "the operator's image is built for {}, but no label says so",
                code(extra)
            );
            let finding = out.add(
                &IMAGE_PLATFORM_UNLABELLED,
                place(csv.root, "metadata.labels"),
                message,
            );
            finding.help(format!(
                "if it is supported, add the label `{}{extra}: supported`",
                axis.label
            ));
            for (_, node, _) in known
                .iter()
                .filter(|(.., built)| !built.iter().any(|it| (axis.of)(it) == extra))
            {
                finding.related(*node, "this image is not built for it");
            }
        }
    }
}
