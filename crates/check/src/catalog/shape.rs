//! The Go types that opm decodes blobs and properties into.

use Shape::{Any, Bool, Bytes, Int32, Int64, List, Object, Text, TextMap};

use super::{BUNDLE, CHANNEL, DEPRECATIONS, OBJECT, PACKAGE};

pub type Fields = &'static [(&'static str, Shape)];

/// A Go type, as far as decoding can tell. A `null` fits each of them.
#[derive(Clone, Copy)]
pub enum Shape {
    Any,
    Text,
    Bool,
    Int32,
    Int64,
    Bytes,
    TextMap,
    List(&'static Shape),
    Object(Fields),
}

const TEXTS: Shape = List(&Text);
const PROPERTIES: Shape = List(&Object(&[("type", Text), ("value", Any)]));
const API: Shape = Object(&[("group", Text), ("version", Text), ("kind", Text)]);

const PACKAGE_BLOB: Fields = &[
    ("schema", Text),
    ("name", Text),
    ("defaultChannel", Text),
    (
        "icon",
        Object(&[("base64data", Bytes), ("mediatype", Text)]),
    ),
    ("description", Text),
    ("properties", PROPERTIES),
];

const CHANNEL_BLOB: Fields = &[
    ("schema", Text),
    ("name", Text),
    ("package", Text),
    (
        "entries",
        List(&Object(&[
            ("name", Text),
            ("replaces", Text),
            ("skips", TEXTS),
            ("skipRange", Text),
        ])),
    ),
    ("properties", PROPERTIES),
];

const BUNDLE_BLOB: Fields = &[
    ("schema", Text),
    ("name", Text),
    ("package", Text),
    ("image", Text),
    ("properties", PROPERTIES),
    (
        "relatedImages",
        List(&Object(&[("name", Text), ("image", Text)])),
    ),
];

const DEPRECATIONS_BLOB: Fields = &[
    ("schema", Text),
    ("package", Text),
    (
        "entries",
        List(&Object(&[
            ("reference", Object(&[("schema", Text), ("name", Text)])),
            ("message", Text),
        ])),
    ),
];

const RESOURCES: Shape = List(&Object(&[
    ("name", Text),
    ("kind", Text),
    ("version", Text),
]));
const DESCRIPTORS: Shape = List(&Object(&[
    ("path", Text),
    ("displayName", Text),
    ("description", Text),
    ("x-descriptors", TEXTS),
    ("value", Any),
]));

const CRDS: Shape = List(&Object(&[
    ("name", Text),
    ("version", Text),
    ("kind", Text),
    ("displayName", Text),
    ("description", Text),
    ("resources", RESOURCES),
    ("statusDescriptors", DESCRIPTORS),
    ("specDescriptors", DESCRIPTORS),
    ("actionDescriptors", DESCRIPTORS),
]));

const API_SERVICES: Shape = List(&Object(&[
    ("name", Text),
    ("group", Text),
    ("version", Text),
    ("kind", Text),
    ("deploymentName", Text),
    ("containerPort", Int32),
    ("displayName", Text),
    ("description", Text),
    ("resources", RESOURCES),
    ("statusDescriptors", DESCRIPTORS),
    ("specDescriptors", DESCRIPTORS),
    ("actionDescriptors", DESCRIPTORS),
]));

const LINK: Shape = Object(&[("name", Text), ("url", Text)]);

const CSV_METADATA: Fields = &[
    ("annotations", TextMap),
    (
        "apiServiceDefinitions",
        Object(&[("owned", API_SERVICES), ("required", API_SERVICES)]),
    ),
    (
        "crdDescriptions",
        Object(&[("owned", CRDS), ("required", CRDS)]),
    ),
    ("description", Text),
    ("displayName", Text),
    (
        "installModes",
        List(&Object(&[("type", Text), ("supported", Bool)])),
    ),
    ("keywords", TEXTS),
    ("labels", TextMap),
    ("links", List(&LINK)),
    (
        "maintainers",
        List(&Object(&[("name", Text), ("email", Text)])),
    ),
    ("maturity", Text),
    ("minKubeVersion", Text),
    ("nativeAPIs", List(&API)),
    ("provider", LINK),
];

/// The shape of a blob, by its schema.
pub const BLOBS: Fields = &[
    (PACKAGE, Object(PACKAGE_BLOB)),
    (CHANNEL, Object(CHANNEL_BLOB)),
    (BUNDLE, Object(BUNDLE_BLOB)),
    (DEPRECATIONS, Object(DEPRECATIONS_BLOB)),
];

/// The values of a bundle's properties, by type.
pub const PROPERTY_VALUES: Fields = &[
    (
        PACKAGE,
        Object(&[("packageName", Text), ("version", Text), ("release", Text)]),
    ),
    (
        "olm.package.required",
        Object(&[("packageName", Text), ("versionRange", Text)]),
    ),
    ("olm.gvk", API),
    ("olm.gvk.required", API),
    (OBJECT, Object(&[("data", Bytes)])),
    ("olm.csv.metadata", Object(CSV_METADATA)),
    (
        CHANNEL,
        Object(&[("channelName", Text), ("priority", Int64)]),
    ),
    ("olm.constraint", Any),
    ("olm.label", Any),
    ("olm.label.required", Any),
    ("olm.maxOpenShiftVersion", Any),
];

pub fn find(table: Fields, name: &str) -> Option<Shape> {
    table
        .iter()
        .find(|(known, _)| *known == name)
        .map(|(_, shape)| *shape)
}
