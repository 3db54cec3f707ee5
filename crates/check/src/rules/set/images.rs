//! An image that cannot be pulled, or that a mirror will lack.

use std::collections::HashSet;

use crate::bundle::Csv;
use crate::bundle::fields::{at, field, items, text};
use crate::finding::{Findings, declare_rules};
use crate::rules::bundle::{CONTAINER, CSV};
use crate::set::{ObjectSet, Workload};
use crdvet_base::wording::code;
use crdvet_yaml::Node;

declare_rules! {
    /// The image in a `RELATED_IMAGE_` variable is not among the CSV's `relatedImages`.
    ///
    /// It is then not mirrored, and cannot be pulled in a disconnected cluster. A CSV with no `relatedImages`
    /// promises no mirroring.
    RELATED_IMAGE_MISSING = Warning "related-image-missing" in Other(CSV),
    bad "spec:\n  relatedImages: [{name: cache, image: 'example.com/cache:1'}]\n  install:\n    spec:\n      deployments:\n      - name: widget-operator\n        spec:\n          selector: {matchLabels: {app: widget}}\n          template:\n            metadata: {labels: {app: widget}}\n            spec:\n              containers:\n              - name: manager\n                image: example.com/widget\n                env: [{name: RELATED_IMAGE_CACHE, value: 'example.com/cache:2'}]",
    good "spec:\n  relatedImages: [{name: cache, image: 'example.com/cache:2'}]\n  install:\n    spec:\n      deployments:\n      - name: widget-operator\n        spec:\n          selector: {matchLabels: {app: widget}}\n          template:\n            metadata: {labels: {app: widget}}\n            spec:\n              containers:\n              - name: manager\n                image: example.com/widget\n                env: [{name: RELATED_IMAGE_CACHE, value: 'example.com/cache:2'}]";

    /// A bundle's container still has the scaffold's image, `controller:latest`, which no registry has.
    PLACEHOLDER_IMAGE = Warning "placeholder-image" in Other(CONTAINER),
    bad "image: controller:latest",
    good "image: example.com/widget:v1.0.0";

    /// A container's image is in `gcr.io/kubebuilder`, which has been withdrawn.
    ///
    /// Older scaffolds put `kube-rbac-proxy` from there beside each manager. The pod now never becomes ready.
    /// A bundle whose `createdAt` is before the withdrawal is a past release that cannot be edited, and gets a
    /// note in place of this warning.
    WITHDRAWN_IMAGE = Warning "withdrawn-image" in Other(CONTAINER),
    bad "image: gcr.io/kubebuilder/kube-rbac-proxy:v0.15.0",
    good "image: quay.io/brancz/kube-rbac-proxy:v0.15.0";
}

/// The day for which the withdrawal was announced.
const WITHDRAWN_ON: &str = "2025-03-18";

fn is_withdrawn(image: &Node) -> bool {
    image.text().starts_with("gcr.io/kubebuilder/")
}

fn predates_withdrawal(csv: Csv<'_>) -> bool {
    let created = csv.annotation("createdAt").map_or("", Node::text);
    // Dates that start with their year sort as text does.
    created.starts_with("20") && created.get(4..5) == Some("-") && created < WITHDRAWN_ON
}

pub fn note_on_past_release(csv: Csv<'_>) -> Option<String> {
    let mut images = csv
        .containers()
        .filter_map(|container| field(container, "image"));
    (predates_withdrawal(csv) && images.any(is_withdrawn)).then(|| {
        format!("a bundle that was created before {WITHDRAWN_ON} has an image in `gcr.io/kubebuilder`, which can no longer be pulled")
    })
}

pub fn check(set: &ObjectSet<'_>, out: &mut Findings) {
    let containers = set.workloads.all.iter().flat_map(Workload::containers);
    for image in containers.filter_map(|container| field(container, "image")) {
        if is_withdrawn(image) && !set.csv.is_some_and(predates_withdrawal) {
            out.add(&WITHDRAWN_IMAGE, image, "`gcr.io/kubebuilder` has been withdrawn, so this image cannot be pulled")
                .help("use `quay.io/brancz/kube-rbac-proxy`, or drop the proxy for controller-runtime's `WithAuthenticationAndAuthorization`");
        }
        // In an overlay, `make deploy` sets the image as it runs.
        if set.csv.is_some() && matches!(image.text(), "controller:latest" | "controller") {
            out.add(
                &PLACEHOLDER_IMAGE,
                image,
                format!(
                    "{} is the scaffold's placeholder, and cannot be pulled",
                    code(image.text())
                ),
            )
            .help("name the operator's image, as `make bundle IMG=…` does");
        }
    }
    if let Some(csv) = set.csv {
        check_related_images(set, csv, out);
    }
}

/// A mirror finds an image by its digest, whatever tag is written before that.
fn without_needless_tag(image: &str) -> (&str, &str) {
    let Some((name, digest)) = image.split_once('@') else {
        return (image, "");
    };
    match name.rsplit_once(':') {
        Some((repository, tag)) if !tag.contains('/') => (repository, digest),
        _ => (name, digest),
    }
}

fn check_related_images(set: &ObjectSet<'_>, csv: Csv<'_>, out: &mut Findings) {
    let Some(list) = at(csv.root, "spec.relatedImages").filter(|list| !list.items().is_empty())
    else {
        return;
    };
    let containers: Vec<&Node> = set
        .workloads
        .all
        .iter()
        .flat_map(Workload::containers)
        .collect();
    // opm adds the containers' own images.
    let listed = list.items().iter().chain(containers.iter().copied());
    let mirrored: HashSet<_> = listed
        .map(|entry| without_needless_tag(text(entry, "image")))
        .collect();
    for variable in containers
        .iter()
        .flat_map(|container| items(container, "env"))
    {
        let name = text(variable, "name");
        let Some(image) = field(variable, "value").filter(|_| name.starts_with("RELATED_IMAGE_"))
        else {
            continue;
        };
        // Such a variable may also hold a tag alone, or a pull policy.
        if image.text().contains('/') && !mirrored.contains(&without_needless_tag(image.text())) {
            let message = format!(
                "the image in {} is not among `relatedImages`, so it is not mirrored",
                code(name)
            );
            out.add(&RELATED_IMAGE_MISSING, image, message)
                .related(list, "the images that are")
                .help("add it to `relatedImages`, or correct the entry that is out of date");
        }
    }
}
