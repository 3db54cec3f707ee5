//! An `olm.semver` template. The channels that opm makes of one are always valid.

use std::collections::{BTreeMap, HashMap};

use super::{TEMPLATE, TEMPLATE_FORMAT, require_image};
use crate::catalog::decode::field;
use crate::catalog::shape::{Fields, Shape};
use crate::catalog::template::semver::{ChannelTypes, STABILITY_LEVELS, bundles_of};
use crate::catalog::template::{KnownBundles, Template};
use crate::finding::{At, Findings, declare_rules};
use crate::rules::catalog::place_in;
use crate::rules::document::check_duplicates;
use crdvet_base::wording::{closest, code, one_of, suggest_or};
use crdvet_yaml::{Document, Node};

declare_rules! {
    /// opm cannot make channels of the bundles in a semver template.
    ///
    /// There must be at least one, and all must be of one package. No list may have an image, a CSV's name or a
    /// version twice. `defaultChannelTypePreference` must name a type of channel that is generated.
    TEMPLATE_CHANNELS = Error "template-channels" in Other(TEMPLATE),
    bad "schema: olm.semver\ndefaultChannelTypePreference: major\nstable:\n  bundles:\n  - image: example.com/lamp:1.0.0",
    good "schema: olm.semver\ndefaultChannelTypePreference: major\ngenerateMajorChannels: true\nstable:\n  bundles:\n  - image: example.com/lamp:1.0.0";
}

const LIST: Shape = Shape::Object(&[(
    "bundles",
    Shape::List(&Shape::Object(&[("image", Shape::Text)])),
)]);
const ROOT: Shape = Shape::Object(&[
    ("schema", Shape::Text),
    ("generateMajorChannels", Shape::Bool),
    ("generateMinorChannels", Shape::Bool),
    ("defaultChannelTypePreference", Shape::Text),
    ("candidate", LIST),
    ("fast", LIST),
    ("stable", LIST),
]);

pub fn check(
    template: &Template<'_>,
    document: &Document,
    known: &KnownBundles,
    out: &mut Findings,
) {
    let root = template.root;
    check_duplicates(document, root, None, out);
    let mark = out.mark();
    check_shape(root, ROOT, "the template", out);
    if out.mark() > mark {
        return;
    }
    check_preference(root, out);
    if STABILITY_LEVELS
        .iter()
        .all(|level| bundles_of(root, level).is_empty())
    {
        out.add(
            &TEMPLATE_CHANNELS,
            place_in(root, "schema"),
            "the template has no bundle",
        )
        .help("list an `image` under `bundles` in `Candidate`, `Fast` or `Stable`");
    }
    for level in STABILITY_LEVELS {
        check_list(bundles_of(root, level), known, out);
    }
    check_one_package(template, known, out);
}

/// Unlike a blob, this template is decoded strictly. Letter case still makes no difference.
fn check_shape(value: &Node, shape: Shape, label: &str, out: &mut Findings) {
    let (wanted, help) = match shape {
        _ if value.is_null() => return,
        Shape::Object(fields) if value.as_map().is_some() => {
            return check_keys(value, fields, label, out);
        }
        Shape::Object(fields) => (
            "an object",
            format!("write it with the key {}", one_of(keys_of(fields))),
        ),
        Shape::List(item) if value.as_list().is_some() => {
            for entry in value.items() {
                check_shape(entry, *item, "a bundle", out);
            }
            return;
        }
        Shape::List(_) => ("a list", "start each entry with `- `".to_owned()),
        Shape::Bool if value.as_bool().is_none() => (
            "a boolean",
            "write `true` or `false`, with no quotes".to_owned(),
        ),
        Shape::Text if value.as_map().is_some() || value.as_list().is_some() => {
            ("a string", "write one value".to_owned())
        }
        _ => return,
    };
    let message = format!("{label} must be {wanted}, not {}", value.describe());
    out.add(&TEMPLATE_FORMAT, value, message).help(help);
}

fn keys_of(fields: Fields) -> impl ExactSizeIterator<Item = &'static str> + Clone {
    fields.iter().map(|(key, _)| *key)
}

fn check_keys(object: &Node, fields: Fields, label: &str, out: &mut Findings) {
    for entry in object.entries() {
        let key = &entry.key;
        if let Some((_, shape)) = fields
            .iter()
            .find(|(known, _)| known.eq_ignore_ascii_case(key))
        {
            check_shape(&entry.value, *shape, &code(key), out);
            continue;
        }
        let help = suggest_or(
            key,
            closest(key, keys_of(fields)),
            format!("use only {}", one_of(keys_of(fields))),
        );
        let message = format!("opm knows no key {} in {label}", code(key));
        out.add(&TEMPLATE_FORMAT, At::key(&entry.value), message)
            .help(help);
    }
}

fn check_preference(root: &Node, out: &mut Findings) {
    let Some(preference) = field(root, "defaultChannelTypePreference") else {
        return;
    };
    let types = ChannelTypes::of(root);
    let (is_generated, switch) = match preference.as_str() {
        Some("") => return,
        Some("major") => (types.has_major, "generateMajorChannels"),
        Some("minor") => (types.has_minor, "generateMinorChannels"),
        _ => {
            let message = format!(
                "there is no type of channel {}",
                code(preference.unquoted())
            );
            out.add(&TEMPLATE_CHANNELS, preference, message)
                .help("write `major` or `minor`");
            return;
        }
    };
    if !is_generated {
        let message = format!(
            "the default channel is to be a {} one, and none is generated",
            preference.text()
        );
        out.add(&TEMPLATE_CHANNELS, preference, message)
            .help(format!("write `{switch}: true`, or remove this line"));
    }
}

fn check_list(bundles: &[Node], known: &KnownBundles, out: &mut Findings) {
    let mut by_image = HashMap::new();
    let mut by_name = HashMap::new();
    let mut by_version = BTreeMap::new();
    for entry in bundles {
        let Some(image) = require_image(entry, out) else {
            continue;
        };
        let mut clash = by_image
            .insert(image.text(), image)
            .map(|first| (first, "this image".to_owned()));
        if clash.is_none()
            && let Some(bundle) = known.by_image.get(image.text())
        {
            if let Some(first) = by_name.insert(&bundle.name, image) {
                clash = Some((first, format!("the CSV {}", code(&bundle.name))));
            } else if let Some(version) = &bundle.version
                && let Some(first) = by_version.insert(version, image)
            {
                clash = Some((
                    first,
                    format!(
                        "the version {}, apart from what follows `+`,",
                        code(version)
                    ),
                ));
            }
        }
        if let Some((first, what)) = clash {
            out.add(
                &TEMPLATE_CHANNELS,
                image,
                format!("the list has {what} twice"),
            )
            .related(first, "the other")
            .help("remove one of the two");
        }
    }
}

fn check_one_package(template: &Template<'_>, known: &KnownBundles, out: &mut Findings) {
    let mut first = None;
    for image in template.images() {
        let Some(bundle) = known.by_image.get(image.text()) else {
            continue;
        };
        let (first_image, package) = *first.get_or_insert((image, &bundle.package));
        if bundle.package != *package {
            let message = format!(
                "this bundle is of the package {}, and another of {}",
                code(&bundle.package),
                code(package)
            );
            out.add(&TEMPLATE_CHANNELS, image, message)
                .related(first_image, "the other")
                .help("give each package a template of its own");
            return;
        }
    }
}
