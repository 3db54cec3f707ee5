//! The folders and files of a bundle.

use super::{FILES, MANIFEST, objects};
use crate::bundle::{Bundle, BundleObject, CSV_KIND, MANIFESTS, METADATA, base_name};
use crate::finding::{At, Findings, Severity, declare_rules};
use crate::rules::document::{check_duplicates, report_syntax};
use crdvet_base::wording::{code, count};
use crdvet_yaml::{File, Span};

declare_rules! {
    /// A bundle lacks `manifests/` or `metadata/`, has a folder in either, or has a hidden manifest.
    BUNDLE_LAYOUT = Error "bundle-layout" in Other(FILES),
    bad "manifests/rbac/reader.yaml:\n  {apiVersion: v1, kind: ServiceAccount, metadata: {name: reader}}",
    good "manifests/reader.yaml:\n  {apiVersion: v1, kind: ServiceAccount, metadata: {name: reader}}";

    /// A file under `manifests/` does not start with a Kubernetes object.
    ///
    /// Every file there is read, whatever its name. A comment or blank line above the first `---` is
    /// an empty first document to `opm` and OLM, and they read no other.
    MANIFEST_NOT_OBJECT = Error "manifest-not-object" in Other(MANIFEST),
    bad "# Settings.\n---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}",
    good "# Settings.\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}";

    /// A file of a bundle has more than one document, and OLM reads only the first.
    EXTRA_DOCUMENT = Warning "extra-document" in Other(MANIFEST),
    bad "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}\n---\n{apiVersion: v1, kind: Secret, metadata: {name: b}}",
    good "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}";

    /// A bundle has no ClusterServiceVersion, or more than one.
    CSV_COUNT = Error "csv-count" in Other(FILES),
    bad "manifests/widget.clusterserviceversion.yaml: null",
    good "manifests/widget.clusterserviceversion.yaml: {kind: ClusterServiceVersion}";

    /// A bundle is too large for the ConfigMap that OLM unpacks it into.
    ///
    /// OLM stores each file of `manifests/` and `metadata/` with gzip and then base64, and the limit is
    /// 1 MiB for all. From 85% of that, this is a warning.
    BUNDLE_SIZE = Error "bundle-size" in Described,
    bad "Manifests that come to 1.1 MiB once compressed and encoded.",
    good "The same with shorter descriptions in the CRDs, at 0.6 MiB.";
}

pub fn check(bundle: &Bundle, out: &mut Findings) {
    for (name, folder, content) in [
        (MANIFESTS, &bundle.manifests, "the CSV and the CRDs"),
        (METADATA, &bundle.metadata, "`annotations.yaml`"),
    ] {
        if !folder.exists {
            out.add(
                &BUNDLE_LAYOUT,
                At::file(bundle.path(name)),
                format!("the bundle has no `{name}` folder"),
            )
            .help(format!("add it, with {content} in it"));
        }
    }
    for folder in &bundle.manifests.folders {
        out.add(
            &BUNDLE_LAYOUT,
            At::file(folder),
            "there is a folder among the manifests",
        )
        .help("move its files up into `manifests/`, or out of the bundle");
    }
    for folder in &bundle.metadata.folders {
        out.add(
            &BUNDLE_LAYOUT,
            At::file(folder),
            "OLM cannot unpack a bundle that has a folder in `metadata/`",
        )
        .help("move the folder out of `metadata/`");
    }
    bundle
        .manifests
        .files
        .iter()
        .for_each(|file| check_manifest(file, out));
    if bundle.csv().is_none()
        && bundle.manifests.exists
        && !has_unusable(bundle, ["clusterserviceversion", "installmodes"])
    {
        out.add(
            &CSV_COUNT,
            At::file(bundle.path(MANIFESTS)),
            "the bundle has no ClusterServiceVersion",
        )
        .help("add one as the first document of a file, as `operator-sdk generate bundle` does");
    }
    let mut csvs = bundle.objects().filter(|object| object.kind() == CSV_KIND);
    if let Some(first) = csvs.next() {
        for other in csvs {
            out.add(
                &CSV_COUNT,
                At::field(other.root, "kind"),
                "the bundle has a second ClusterServiceVersion",
            )
            .related(At::field(first.root, "kind"), "the first")
            .help("keep one; each release is a bundle of its own");
        }
    }
}

/// Whether a manifest that holds no object for a bundle has one of the words, which shows what it was meant as.
pub fn has_unusable(bundle: &Bundle, words: [&str; 2]) -> bool {
    let holds = |text: &str| {
        let text = text.to_lowercase();
        words.iter().any(|word| text.contains(word))
    };
    let is_usable = |file: &File| {
        BundleObject::first_of(file).is_some_and(|object| objects::is_supported(object.kind()))
    };
    bundle
        .manifests
        .files
        .iter()
        .any(|file| !is_usable(file) && (holds(base_name(file)) || holds(&file.text)))
}

fn check_manifest(file: &File, out: &mut Findings) {
    let start = || At::Text(file.name.clone(), (0..0).into());
    if base_name(file).starts_with('.') {
        out.add(
            &BUNDLE_LAYOUT,
            start(),
            "there is a hidden file among the manifests",
        )
        .help("remove it, or give it a name that does not start with a dot");
        return;
    }
    let Some(object) = BundleObject::first_of(file) else {
        match file.errors.first() {
            Some(error) => {
                report_syntax(file, error, out);
            }
            None => {
                out.add(&MANIFEST_NOT_OBJECT, start(), "the manifest is empty")
                    .help("remove it");
            }
        }
        return;
    };
    check_documents(object, Severity::Error, out);
    if object.kind().is_empty() {
        let message = match (object.root.as_map(), object.root.field("kind")) {
            (None, _) => format!(
                "the manifest is {}, not a Kubernetes object",
                object.root.describe()
            ),
            (_, Some(kind)) => format!("`kind` is {}, but must name a kind", kind.describe()),
            (_, None) => "the manifest has no `kind`".to_owned(),
        };
        out.add(
            &MANIFEST_NOT_OBJECT,
            At::field(object.root, "kind"),
            message,
        )
        .help("give it `apiVersion` and `kind`, or move the file out of `manifests/`");
    }
}

/// What OLM skips in a file whose first document parses. `if_unread` is for one that it never gets to.
pub fn check_documents(object: BundleObject<'_>, if_unread: Severity, out: &mut Findings) {
    let file = object.file;
    check_duplicates(object.document, object.root, Some("OLM"), out);
    if let Some(separator) = late_separator(object) {
        let message = "what is above this `---` is an empty first document, and OLM reads no other";
        out.add(
            &MANIFEST_NOT_OBJECT,
            At::Text(file.name.clone(), separator),
            message,
        )
        .severity(if_unread)
        .help("remove this `---`, or make it the first line");
    }
    let at = match (file.documents.get(1), file.errors.first()) {
        (Some(second), _) => At::field(&second.root, "kind"),
        (None, Some(error)) => At::Text(file.name.clone(), error.span),
        (None, None) => return,
    };
    let more = count(
        file.documents.len() + file.errors.len() - 1,
        "more document",
    );
    out.add(
        &EXTRA_DOCUMENT,
        at,
        format!("the file has {more}, and OLM reads only the first"),
    )
    .help("give each object a file of its own");
}

/// A `---` before the first object that is not on the first line.
fn late_separator(object: BundleObject<'_>) -> Option<Span> {
    let start = object
        .file
        .text
        .get(..object.root.span?.start as usize)?
        .find("\n---")?
        + 1;
    Some((start..start + 3).into())
}

pub fn check_size(bundle: &Bundle, out: &mut Findings) {
    const LIMIT: usize = 1 << 20;
    let size = out
        .wants(&[&BUNDLE_SIZE])
        .then(|| bundle.stored_size_over(LIMIT * 85 / 100));
    let Some(size) = size.flatten() else { return };
    let (severity, standing) = match size > LIMIT {
        true => (Severity::Error, "over".to_owned()),
        false => (Severity::Warning, format!("{}% of", size * 100 / LIMIT)),
    };
    let message = format!(
        "the bundle's files take {} KiB as OLM stores them, {standing} the limit of 1024 KiB",
        size.div_ceil(1024)
    );
    let largest = bundle
        .stored_files()
        .max_by_key(|file| file.text.len())
        .map_or("", base_name);
    out.add(&BUNDLE_SIZE, At::file(bundle.path(MANIFESTS)), message).severity(severity).help(format!(
        "shorten descriptions (controller-gen has `crd:maxDescLen`) or the icon; the largest file is {}",
        code(largest)
    ));
}
