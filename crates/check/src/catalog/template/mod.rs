//! Catalog templates: the files from which `opm alpha render-template` makes a catalog.
//!
//! A template names each bundle only by its image. opm pulls those, and crdvet finds out what it can
//! without that, as [`KnownBundles`]. [`Template::render`] then gives the model that the rendered
//! catalog would have.

mod basic;
pub mod semver;

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

pub use basic::Unmatched;

use super::decode::{field, items, text};
use super::{BUNDLE, BlobLocation, BundleBlob, CHANNEL, Catalog, PACKAGE};
use crate::bundle::{self, Bundle, fields};
use crdvet_base::semver::Version;
use crdvet_yaml::{ABSENT, File, Node, Text};

static TEMPLATE_SCHEMA: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r#"(?im-u)(^|[{,])\s*["']?schema["']?\s*:\s*["']?olm\.(template\.basic|semver)\b"#)
        .ok()
});

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TemplateKind {
    /// A catalog's blobs, with each bundle reduced to its image.
    Basic,
    /// Three lists of images, from which opm makes the channels.
    Semver,
}

#[derive(Clone, Copy)]
pub struct Template<'f> {
    pub file: &'f File,
    /// opm reads only the first document.
    pub root: &'f Node,
    /// This is `None` if the file does not parse, or its first document is not the template.
    pub kind: Option<TemplateKind>,
}

/// What a catalog says of a bundle.
#[derive(Clone, Debug)]
pub struct KnownBundle {
    pub package: Text,
    pub name: Text,
    pub version: Option<Version>,
    pub release: Text,
}

#[derive(Default)]
pub struct KnownBundles {
    pub by_image: HashMap<String, KnownBundle>,
    /// The bundles that are at hand, whether or not their image is known.
    pub by_name: HashMap<Text, KnownBundle>,
}

pub struct Rendered {
    pub catalog: Catalog,
    pub unmatched: Unmatched,
}

/// Whether the text is a template. One that does not parse counts, unless a program is yet to fill
/// it in.
pub fn is_template(text: &str) -> bool {
    // Most texts are ruled out by this, which is much faster than the pattern.
    let has_word = |word: &str| memchr::memmem::find(text.as_bytes(), word.as_bytes()).is_some();
    if !has_word("olm.template.basic") && !has_word("olm.semver") {
        return false;
    }
    if !TEMPLATE_SCHEMA
        .as_ref()
        .is_some_and(|schema| schema.is_match(text))
    {
        return false;
    }
    let file = File::parse("", text);
    let has_template = file
        .documents
        .iter()
        .any(|document| kind_of(&document.root).is_some());
    has_template || (!file.errors.is_empty() && !has_word("{{"))
}

fn kind_of(root: &Node) -> Option<TemplateKind> {
    match text(root, "schema") {
        "olm.template.basic" => Some(TemplateKind::Basic),
        "olm.semver" => Some(TemplateKind::Semver),
        _ => None,
    }
}

/// Returns the last part of an image's repository and its tag, as in `widget-bundle` and `v1.0.0`.
/// The tag is empty if there is none.
pub fn name_and_tag(image: &str) -> (&str, &str) {
    let before_digest = image.split('@').next().unwrap_or_default();
    let last_part = before_digest.rsplit('/').next().unwrap_or_default();
    last_part.split_once(':').unwrap_or((last_part, ""))
}

impl<'f> Template<'f> {
    pub fn of(file: &'f File) -> Self {
        let first = bundle::BundleObject::first_of(file);
        let root = first.map_or(&ABSENT, |object| object.root);
        Self {
            file,
            root,
            kind: kind_of(root),
        }
    }

    /// The blobs of a basic template.
    pub fn entries(&self) -> &'f [Node] {
        match self.kind {
            Some(TemplateKind::Basic) => items(self.root, "entries"),
            _ => &[],
        }
    }

    fn entries_with(&self, schema: &'static str) -> impl Iterator<Item = &'f Node> + use<'f> {
        let entries = self.entries().iter();
        entries.filter(move |entry| text(entry, "schema") == schema)
    }

    /// Returns the name of each bundle's image, in the order of the file's lists.
    pub fn images(&self) -> Vec<&'f Node> {
        let mut bundles: Vec<_> = self.entries_with(BUNDLE).collect();
        if self.kind == Some(TemplateKind::Semver) {
            for level in semver::STABILITY_LEVELS {
                bundles.extend(semver::bundles_of(self.root, level));
            }
        }
        let images = bundles
            .into_iter()
            .filter_map(|entry| field(entry, "image"));
        images.filter(|image| !image.text().is_empty()).collect()
    }

    /// Returns the names of the packages that a basic template declares.
    pub fn packages(&self) -> Vec<&'f str> {
        let declarations = self.entries_with(PACKAGE);
        declarations.map(|entry| text(entry, "name")).collect()
    }

    /// Returns the names of the bundles that the channels of a basic template list.
    pub fn listed_names(&self) -> impl Iterator<Item = &'f str> + use<'f> {
        let channels = self.entries_with(CHANNEL);
        channels
            .flat_map(|channel| items(channel, "entries"))
            .map(|entry| text(entry, "name"))
    }

    pub fn render(&self, known: &KnownBundles) -> Rendered {
        match self.kind {
            Some(TemplateKind::Semver) => Rendered {
                catalog: semver::render(self.root, known),
                unmatched: Unmatched::default(),
            },
            _ => basic::render(self, known),
        }
    }
}

impl KnownBundle {
    /// Returns `None` if the bundle has no CSV or names no package.
    pub fn of(bundle: &Bundle) -> Option<Self> {
        let csv = bundle.csv()?;
        Some(Self {
            package: bundle.annotation(bundle::PACKAGE)?.text().into(),
            name: csv.name().into(),
            version: csv.version(),
            release: fields::text(csv.root, "spec.release").into(),
        })
    }

    pub fn in_catalog(package: &Text, blob: &BundleBlob) -> Self {
        Self {
            package: package.clone(),
            name: blob.name.clone(),
            version: blob.version().cloned(),
            release: blob.release.clone(),
        }
    }

    fn to_blob(&self, image: &str, location: BlobLocation) -> BundleBlob {
        BundleBlob {
            image: image.into(),
            version: self.version.clone().map(|version| (0, version)),
            release: self.release.clone(),
            ..BundleBlob::named(self.name.clone(), location)
        }
    }
}
