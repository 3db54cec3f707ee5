//! `metadata/annotations.yaml`, and the labels that should repeat it.

use super::{ANNOTATIONS, FILES, layout};
use crate::bundle::openshift::{self, Releases};
use crate::bundle::{
    Bundle, BundleObject, CHANNELS, DEFAULT_CHANNEL, MANIFESTS, METADATA, PACKAGE, base_name,
    dockerfile,
};
use crate::finding::{At, Doubt, Findings, Severity, declare_rules};
use crate::rules::document::report_syntax;
use crdvet_base::wording::code;
use crdvet_yaml::{Entry, File, Node};

const PREFIX: &str = "operators.operatorframework.io.bundle.";
const MEDIA_TYPE: &str = "operators.operatorframework.io.bundle.mediatype.v1";
const MANIFESTS_FOLDER: &str = "operators.operatorframework.io.bundle.manifests.v1";
const METADATA_FOLDER: &str = "operators.operatorframework.io.bundle.metadata.v1";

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
    let Some((object, annotations)) = bundle.metadata_with("annotations") else {
        return report_missing(bundle, out);
    };
    layout::check_documents(object, Severity::Error, out);
    if annotations.as_map().is_none() {
        let message = format!(
            "`annotations` is {}, but must be an object",
            annotations.describe()
        );
        out.add(&BUNDLE_ANNOTATION, annotations, message)
            .help("write each entry as `key: value`, with no dash");
        return;
    }
    annotations
        .entries()
        .iter()
        .for_each(|entry| check_scalar(object.file, entry, out));
    for (key, example) in [
        (MEDIA_TYPE, "registry+v1"),
        (MANIFESTS_FOLDER, "manifests/"),
        (METADATA_FOLDER, "metadata/"),
        (PACKAGE, "my-operator"),
        (CHANNELS, "stable"),
    ] {
        if annotations.get(key).is_none() {
            out.add(
                &BUNDLE_ANNOTATION,
                At::field(annotations, key),
                format!("`{key}` is missing"),
            )
            .help(format!("add `{key}: {example}`"));
        }
    }
    annotations
        .entries()
        .iter()
        .for_each(|entry| check_value(entry, out));
    check_labels(bundle, annotations, out);
}

fn report_missing(bundle: &Bundle, out: &mut Findings) {
    const HELP: &str =
        "list the bundle's annotations under `annotations`, as `operator-sdk generate bundle` does";
    let Some(file) = bundle
        .metadata
        .files
        .iter()
        .find(|file| base_name(file).starts_with("annotations."))
    else {
        if bundle.metadata.exists {
            let at = At::file(bundle.path(METADATA));
            out.add(
                &BUNDLE_ANNOTATION,
                at,
                "the bundle has no `metadata/annotations.yaml`",
            )
            .help(HELP);
        }
        return;
    };
    let at = match (BundleObject::first_of(file), file.errors.first()) {
        (None, Some(error)) => {
            report_syntax(file, error, out);
            return;
        }
        (None, None) => At::file(&file.name),
        (Some(object), _) => At::field(object.root, "annotations"),
    };
    out.add(&BUNDLE_ANNOTATION, at, "the file has no annotations")
        .help(HELP);
}

/// The decoder turns any scalar into a string.
fn text_of(value: &Node) -> String {
    if value.is_null() {
        String::new()
    } else {
        value.unquoted()
    }
}

fn check_scalar(file: &File, Entry { key, value, .. }: &Entry, out: &mut Findings) {
    let written = value
        .span
        .and_then(|span| file.text.get(span.range()))
        .unwrap_or_default();
    if value.as_list().is_some() || value.as_map().is_some() {
        out.add(
            &BUNDLE_ANNOTATION,
            value,
            format!(
                "{} is {}, but must be a string",
                code(key),
                value.describe()
            ),
        )
        .help("write one string, with commas between several values");
    } else if value.as_number().is_some() && written != text_of(value) {
        out.add(
            &BUNDLE_ANNOTATION_VALUE,
            value,
            format!("{} is read as {}", code(written), code(value)),
        )
        .help("put it in quotes");
    } else {
        return;
    }
    out.doubt(value, Doubt::Invalid);
}

fn check_value(Entry { key, value, .. }: &Entry, out: &mut Findings) {
    let text = text_of(value);
    let folder = text.trim_start_matches("./").trim_matches('/');
    let (rule, problem, help) = match &**key {
        MEDIA_TYPE if text != "registry+v1" => (
            &BUNDLE_ANNOTATION,
            "but a bundle with a CSV is `registry+v1`",
            "write `registry+v1`",
        ),
        MANIFESTS_FOLDER if ![MANIFESTS, "", "."].contains(&folder) => (
            &BUNDLE_ANNOTATION,
            "but the manifests must be in `manifests/`",
            "write `manifests/`",
        ),
        METADATA_FOLDER if folder != METADATA => (
            &BUNDLE_ANNOTATION_VALUE,
            "but the metadata must be in `metadata/`",
            "write `metadata/`",
        ),
        PACKAGE if crdvet_base::names::dns_label(&text).is_err() => (
            &BUNDLE_ANNOTATION_VALUE,
            "so no catalog can list the bundle",
            "name the package with at most 63 lower-case letters, digits and `-`",
        ),
        CHANNELS if text.is_empty() => (
            &BUNDLE_ANNOTATION,
            "but must name a channel",
            "name one, such as `stable`",
        ),
        CHANNELS
            if text
                .split(',')
                .any(|name| name.is_empty() || name.trim() != name) =>
        {
            (
                &BUNDLE_ANNOTATION_VALUE,
                "which names a channel that is empty, or starts or ends in a space",
                "put one comma and no space between channels",
            )
        }
        DEFAULT_CHANNEL if text.is_empty() => (
            &BUNDLE_ANNOTATION,
            "but must name a channel",
            "name one, or remove the entry",
        ),
        openshift::VERSIONS if Releases::parse(&text).is_none() => (
            &BUNDLE_ANNOTATION_VALUE,
            "which names no OpenShift releases",
            "write `v4.12` for it and later ones, `v4.12-v4.16`, or `=v4.12` for it alone",
        ),
        _ => return,
    };
    let shown = if text.is_empty() {
        "empty".to_owned()
    } else {
        code(&text)
    };
    let severity = if key == PACKAGE {
        Severity::Error
    } else {
        rule.severity
    };
    out.add(rule, value, format!("`{key}` is {shown}, {problem}"))
        .severity(severity)
        .help(help);
}

fn check_labels(bundle: &Bundle, annotations: &Node, out: &mut Findings) {
    if let Some(labels) = bundle
        .labels
        .as_ref()
        .filter(|labels| !labels.contains_key(PACKAGE))
        && let Some(package) = annotations.get(PACKAGE)
    {
        let lack = if labels.is_empty() {
            "no labels".to_owned()
        } else {
            format!("no label `{PACKAGE}`")
        };
        out.add(
            &IMAGE_LABELS,
            At::key(package),
            format!("the image has {lack}, so `opm render` rejects it"),
        )
        .help("repeat each entry of `annotations.yaml` as a `LABEL` in the Dockerfile");
    }
    let built = bundle
        .dockerfile
        .as_ref()
        .map(|file| (file, dockerfile::labels(&file.text)));
    let is_shared =
        |entry: &&Entry| entry.key.starts_with(PREFIX) || entry.key == openshift::VERSIONS;
    for Entry { key, value, .. } in annotations.entries().iter().filter(is_shared) {
        let text = text_of(value);
        let differs = |label: &str| meaning(label) != meaning(&text);
        if let Some(label) = bundle
            .labels
            .as_ref()
            .and_then(|all| all.get(&**key))
            .filter(|label| differs(label))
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
        if let Some((file, labels)) = &built
            && let Some(label) = labels.get(&**key).filter(|label| differs(&label.value))
        {
            let message = format!(
                "the label {} is {}, but the annotation is {}",
                code(key),
                code(&label.value),
                code(&text)
            );
            out.add(
                &LABEL_MISMATCH,
                At::Text(file.name.clone(), label.span.clone().into()),
                message,
            )
            .related(value, "the annotation")
            .help("give both the same value");
        }
    }
}

/// Neither the order of channels nor the slashes around a folder matter.
fn meaning(value: &str) -> std::collections::BTreeSet<&str> {
    value
        .split(',')
        .map(|part| part.trim_matches('/'))
        .collect()
}
