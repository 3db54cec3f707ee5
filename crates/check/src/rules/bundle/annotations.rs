//! Checks `metadata/annotations.yaml`, and the image labels that should repeat it.
//!
//! The validator of `opm` checks this file in `validateAnnotations`.

use std::collections::BTreeSet;

use super::{ANNOTATIONS, FILES, layout};
use crate::bundle::fields::is_collection;
use crate::bundle::openshift::{self, ReleaseRange};
use crate::bundle::{
    Bundle, BundleObject, CHANNELS, DEFAULT_CHANNEL, MANIFESTS, METADATA, PACKAGE, base_name,
    dockerfile,
};
use crate::finding::{At, Doubt, Findings, Severity, declare_rules};
use crate::rules::document::report_syntax;
use crdvet_base::names;
use crdvet_base::wording::Help;
use crdvet_base::wording::code;
use crdvet_yaml::{Entry, File, Node};

const KEY_PREFIX: &str = "operators.operatorframework.io.bundle.";
const MEDIA_TYPE: &str = "operators.operatorframework.io.bundle.mediatype.v1";
const MANIFESTS_FOLDER: &str = "operators.operatorframework.io.bundle.manifests.v1";
const METADATA_FOLDER: &str = "operators.operatorframework.io.bundle.metadata.v1";

/// The keys that every bundle needs, each with a value for the help to suggest.
const REQUIRED_KEYS: [(&str, &str); 5] = [
    (MEDIA_TYPE, "registry+v1"),
    (MANIFESTS_FOLDER, "manifests/"),
    (METADATA_FOLDER, "metadata/"),
    (PACKAGE, "my-operator"),
    (CHANNELS, "stable"),
];

declare_rules! {
    /// `annotations.yaml` is missing, lacks an entry, or has a value that is rejected.
    ///
    /// It needs the media type `registry+v1`, the two folders, the package and at least one channel.
    /// The default channel may be left out, but not empty.
    BUNDLE_ANNOTATION = Error "bundle-annotation" in Other(ANNOTATIONS),
    bad "operators.operatorframework.io.bundle.mediatype.v1: plain",
    good "operators.operatorframework.io.bundle.mediatype.v1: registry+v1";

    /// A value in `annotations.yaml` will not work as meant.
    ///
    /// That covers an empty channel name, a space beside a comma between channels, a number that YAML
    /// rewrites (`4.10` is 4.1), and OpenShift versions that no catalog can read. A package name that is no
    /// DNS label is an error, since `opm validate` rejects it.
    BUNDLE_ANNOTATION_VALUE = Warning "bundle-annotation-value" in Other(ANNOTATIONS),
    bad "operators.operatorframework.io.bundle.channels.v1: stable, fast",
    good "operators.operatorframework.io.bundle.channels.v1: stable,fast";

    /// A label of the image or of `bundle.Dockerfile` contradicts `annotations.yaml`.
    ///
    /// `opm` reads the file, and other tools read the labels, so they would disagree about the bundle.
    LABEL_MISMATCH = Warning "label-mismatch" in Other(FILES),
    bad "bundle.Dockerfile: |\n  FROM scratch\n  LABEL operators.operatorframework.io.bundle.channels.v1=alpha",
    good "bundle.Dockerfile: |\n  FROM scratch\n  LABEL operators.operatorframework.io.bundle.channels.v1=stable";

    /// A bundle image lacks the label that names its package.
    ///
    /// OLM can install it, but `opm render` cannot tell that it is a bundle, and so puts it in no catalog.
    IMAGE_LABELS = Warning "image-labels" in Described,
    bad "An image that is built by `FROM scratch` and `COPY` alone.",
    good "The same with a `LABEL` for each entry of `annotations.yaml`.";
}

pub fn check(bundle: &Bundle, out: &mut Findings) {
    let Some(section) = bundle.metadata_section("annotations") else {
        report_no_annotations(bundle, out);
        return;
    };
    layout::check_documents(section.object, Severity::Error, out);

    let annotations = section.value;
    if annotations.as_map().is_none() {
        let message = format!(
            "`annotations` is {}, but must be an object",
            annotations.describe()
        );
        out.add(&BUNDLE_ANNOTATION, annotations, message)
            .help("write each entry as `key: value`, with no dash");
        return;
    }
    for annotation in annotations.entries() {
        check_value_type(section.object.file, annotation, out);
    }
    for (key, example) in REQUIRED_KEYS {
        if annotations.get(key).is_none() {
            let message = format!("`{key}` is missing");
            out.add(&BUNDLE_ANNOTATION, At::field(annotations, key), message)
                .help(format!("add `{key}: {example}`"));
        }
    }
    for annotation in annotations.entries() {
        check_value(annotation, out);
    }
    check_package_label(bundle, annotations, out);
    check_labels_match(bundle, annotations, out);
}

/// Reports why no file under `metadata/` has the key `annotations`.
fn report_no_annotations(bundle: &Bundle, out: &mut Findings) {
    const HELP: &str =
        "list the bundle's annotations under `annotations`, as `operator-sdk generate bundle` does";
    let files = &bundle.metadata.files;
    let Some(file) = files
        .iter()
        .find(|file| base_name(file).starts_with("annotations."))
    else {
        // `bundle-layout` reports a missing folder.
        if bundle.metadata.exists {
            let message = "the bundle has no `metadata/annotations.yaml`";
            out.add(&BUNDLE_ANNOTATION, At::file(bundle.path(METADATA)), message)
                .help(HELP);
        }
        return;
    };
    let at = if let Some(object) = BundleObject::first_of(file) {
        At::field(object.root, "annotations")
    } else if let Some(error) = file.errors.first() {
        report_syntax(file, error, out);
        return;
    } else {
        At::file(&file.name)
    };
    out.add(&BUNDLE_ANNOTATION, at, "the file has no annotations")
        .help(HELP);
}

/// Returns an annotation's value as the decoder reads it. The decoder turns any scalar into a
/// string.
fn decoded_text(value: &Node) -> String {
    if value.is_null() {
        String::new()
    } else {
        value.unquoted()
    }
}

/// Reports a value that cannot become a string, or that changes on the way, as `4.10` does.
fn check_value_type(file: &File, annotation: &Entry, out: &mut Findings) {
    let value = &annotation.value;
    if is_collection(value) {
        let message = format!(
            "{} is {}, but must be a string",
            code(&annotation.key),
            value.describe()
        );
        out.add(&BUNDLE_ANNOTATION, value, message)
            .help("write one string, with commas between several values");
        out.doubt(value, Doubt::Invalid);
        return;
    }
    let written = value
        .span
        .and_then(|span| file.text.get(span.range()))
        .unwrap_or_default();
    if value.as_number().is_some() && written != decoded_text(value) {
        let message = format!("{} is read as {}", code(written), code(value));
        out.add(&BUNDLE_ANNOTATION_VALUE, value, message)
            .help(Help::quote());
        out.doubt(value, Doubt::Invalid);
    }
}

/// Checks the value of an annotation that `opm` or a catalog's pipeline reads.
fn check_value(annotation: &Entry, out: &mut Findings) {
    let Entry { key, value, .. } = annotation;
    let text = decoded_text(value);
    let folder = text.trim_start_matches("./").trim_matches('/');
    let shown = if text.is_empty() {
        "empty".to_owned()
    } else {
        code(&text)
    };
    let stated = format!("`{key}` is {shown}");
    match &**key {
        MEDIA_TYPE if text != "registry+v1" => {
            let message = format!("{stated}, but a bundle with a CSV is `registry+v1`");
            out.add(&BUNDLE_ANNOTATION, value, message)
                .help("write `registry+v1`");
        }
        MANIFESTS_FOLDER if ![MANIFESTS, "", "."].contains(&folder) => {
            let message = format!("{stated}, but the manifests must be in `manifests/`");
            out.add(&BUNDLE_ANNOTATION, value, message)
                .help("write `manifests/`");
        }
        METADATA_FOLDER if folder != METADATA => {
            let message = format!("{stated}, but the metadata must be in `metadata/`");
            out.add(&BUNDLE_ANNOTATION_VALUE, value, message)
                .help("write `metadata/`");
        }
        PACKAGE if names::dns_label(&text).is_err() => {
            let message = format!("{stated}, so no catalog can list the bundle");
            out.add(&BUNDLE_ANNOTATION_VALUE, value, message)
                .severity(Severity::Error)
                .help("name the package with at most 63 lower-case letters, digits and `-`");
        }
        CHANNELS if text.is_empty() => {
            let message = format!("{stated}, but must name a channel");
            out.add(&BUNDLE_ANNOTATION, value, message)
                .help("name one, such as `stable`");
        }
        CHANNELS if text.split(',').any(is_empty_or_padded) => {
            let message = format!(
                "{stated}, which names a channel that is empty, or starts or ends in a space"
            );
            out.add(&BUNDLE_ANNOTATION_VALUE, value, message)
                .help("put one comma and no space between channels");
        }
        DEFAULT_CHANNEL if text.is_empty() => {
            let message = format!("{stated}, but must name a channel");
            out.add(&BUNDLE_ANNOTATION, value, message)
                .help("name one, or remove the entry");
        }
        openshift::VERSIONS if ReleaseRange::parse(&text).is_none() => {
            let message = format!("{stated}, which names no OpenShift releases");
            out.add(&BUNDLE_ANNOTATION_VALUE, value, message).help(
                "write `v4.12` for it and later ones, `v4.12-v4.16`, or `=v4.12` for it alone",
            );
        }
        _ => {}
    }
}

fn is_empty_or_padded(channel: &str) -> bool {
    channel.is_empty() || channel.trim() != channel
}

/// Reports an image that lacks the label by which `opm render` recognises a bundle.
fn check_package_label(bundle: &Bundle, annotations: &Node, out: &mut Findings) {
    let Some(labels) = &bundle.labels else {
        return;
    };
    if labels.contains_key(PACKAGE) {
        return;
    }
    let Some(package) = annotations.get(PACKAGE) else {
        return;
    };
    let lack = if labels.is_empty() {
        "no labels".to_owned()
    } else {
        format!("no label `{PACKAGE}`")
    };
    let message = format!("the image has {lack}, so `opm render` rejects it");
    out.add(&IMAGE_LABELS, At::key(package), message)
        .help("repeat each entry of `annotations.yaml` as a `LABEL` in the Dockerfile");
}

/// Reports each label of the image or the Dockerfile that contradicts the annotation with its key.
fn check_labels_match(bundle: &Bundle, annotations: &Node, out: &mut Findings) {
    let dockerfile_labels = bundle
        .dockerfile
        .as_ref()
        .map(|file| (file, dockerfile::labels(&file.text)));
    for Entry { key, value, .. } in annotations.entries() {
        if !key.starts_with(KEY_PREFIX) && key != openshift::VERSIONS {
            continue;
        }
        let text = decoded_text(value);
        if let Some(label) = bundle.image_label(key)
            && normalized(label) != normalized(&text)
        {
            let message = format!(
                "{} is {}, but the image's label says {}",
                code(key),
                code(&text),
                code(label)
            );
            out.add(&LABEL_MISMATCH, value, message)
                .help("give `LABEL` in the Dockerfile the same value");
        }
        if let Some((file, labels)) = &dockerfile_labels
            && let Some(label) = labels.get(&**key)
            && normalized(&label.value) != normalized(&text)
        {
            let at = At::Text(file.name.clone(), label.span.clone().into());
            let message = format!(
                "the label {} is {}, but the annotation is {}",
                code(key),
                code(&label.value),
                code(&text)
            );
            out.add(&LABEL_MISMATCH, at, message)
                .related(value, "the annotation")
                .help("give both the same value");
        }
    }
}

/// Returns a value in a form in which neither the order of channels nor the slashes around a folder
/// matter.
fn normalized(value: &str) -> BTreeSet<&str> {
    value
        .split(',')
        .map(|part| part.trim_matches('/'))
        .collect()
}
