//! The entries of an `olm.template.basic`.

use std::collections::{HashMap, HashSet};

use super::{TEMPLATE_FORMAT, require_image};
use crate::bundle::version_in_name;
use crate::catalog::BUNDLE;
use crate::catalog::decode::{field, text};
use crate::catalog::template::{Rendered, Template, Unmatched, name_and_tag};
use crate::finding::{At, Findings};
use crate::rules::catalog::{
    self, BUNDLE_WITHOUT_CHANNEL, CATALOG_DUPLICATE, ENTRY_WITHOUT_BUNDLE, Locate,
};
use crdvet_base::wording::{code, count};
use crdvet_yaml::{Document, Node};

pub fn check_entries(template: &Template<'_>, document: &Document, out: &mut Findings) {
    if let Some(entries) = field(template.root, "entries")
        && entries.as_list().is_none()
    {
        let message = format!("`entries` must be a list, not {}", entries.describe());
        out.add(&TEMPLATE_FORMAT, entries, message)
            .help("start each blob with `- `");
    }
    for entry in template.entries() {
        if text(entry, "schema") != BUNDLE {
            catalog::check_blob(document, entry, out);
        } else if catalog::check_decoding(document, entry, out) {
            check_bundle(entry, out);
        }
    }
    let mut first_uses = HashMap::new();
    for image in template.images() {
        if let Some(&first) = first_uses.get(image.text()) {
            out.add(&CATALOG_DUPLICATE, image, "this image is listed twice")
                .related(first, "the first")
                .help(
                    "remove one of the two; a bundle needs one blob, however many channels list it",
                );
        } else {
            first_uses.insert(image.text(), image);
        }
    }
}

fn check_bundle(entry: &Node, out: &mut Findings) {
    require_image(entry, out);
    for key in ["package", "properties", "relatedImages"] {
        if let Some(value) = field(entry, key)
            && (!value.text().is_empty() || !value.items().is_empty())
        {
            let message = format!("a bundle in a template cannot have `{key}`");
            out.add(&TEMPLATE_FORMAT, At::key(value), message)
                .help("remove it, since opm takes it from the image");
        }
    }
}

/// Compares the number of images that could not be matched with that of the names that are left.
pub fn check_count(
    template: &Template<'_>,
    rendered: &Rendered,
    locate: Locate<'_>,
    out: &mut Findings,
) {
    // What seems to be missing may be in a part that could not be read.
    let is_in_doubt = rendered.catalog.packages.values().any(|package| {
        package.is_partial
            || package.declarations.is_empty()
            || package.channels.is_empty()
            || package.channels.iter().any(|channel| !channel.is_readable)
    });
    let Unmatched { images, names } = &rendered.unmatched;
    if is_in_doubt || images.len() == names.len() {
        return;
    }
    let image_nodes: Vec<_> = images
        .iter()
        .filter_map(|&position| field(template.entries().get(position)?, "image"))
        .collect();
    // Tags only choose where to point. Otherwise the last one is likely the one just added.
    let tag_of = |image: &Node| {
        name_and_tag(image.text())
            .1
            .trim_start_matches('v')
            .to_owned()
    };
    if names.len() > images.len() {
        let tags: HashSet<_> = image_nodes.iter().map(|image| tag_of(image)).collect();
        let untagged = names
            .iter()
            .rfind(|listed| !tags.contains(version_in_name(&listed.name)));
        let Some(listed) = untagged.or(names.last()) else {
            return;
        };
        let message = format!(
            "the channels list {} more than the template has images",
            count(names.len() - images.len(), "bundle")
        );
        let at = locate(
            &listed.channel,
            &format!("entries/{}/name", listed.position),
        );
        out.add(&ENTRY_WITHOUT_BUNDLE, at, message).help(format!(
            "add an `olm.bundle` with the image of each entry, perhaps {}, and look for a misspelt name",
            code(&listed.name)
        ));
    } else {
        let versions: HashSet<_> = names
            .iter()
            .map(|listed| version_in_name(&listed.name))
            .collect();
        let unlisted = image_nodes
            .iter()
            .rfind(|image| !versions.contains(&*tag_of(image)));
        let Some(&image) = unlisted.or(image_nodes.last()) else {
            return;
        };
        let message = format!(
            "the template has {} more than its channels list bundles",
            count(images.len() - names.len(), "image")
        );
        out.add(&BUNDLE_WITHOUT_CHANNEL, image, message)
            .help("list each image's bundle in a channel, perhaps this one, or remove the image");
    }
}
