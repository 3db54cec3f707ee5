//! Checks the folders and files of a bundle, and their total size.

use super::{FILES, MANIFEST, objects};
use crate::bundle::{Bundle, BundleObject, CSV_KIND, MANIFESTS, METADATA, base_name};
use crate::finding::{At, Findings, Severity, declare_rules};
use crate::rules::document::{check_duplicates, report_syntax};
use crdvet_base::wording::{code, count};
use crdvet_yaml::{File, Span};

/// The most bytes that a ConfigMap can hold.
const SIZE_LIMIT: usize = 1 << 20;
const SIZE_WARNING_THRESHOLD: usize = SIZE_LIMIT * 85 / 100;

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
    check_folders(bundle, out);
    for file in &bundle.manifests.files {
        check_manifest(file, out);
    }
    check_csv_count(bundle, out);
}

fn check_folders(bundle: &Bundle, out: &mut Findings) {
    if !bundle.manifests.exists {
        report_missing_folder(bundle, MANIFESTS, "the CSV and the CRDs", out);
    }
    if !bundle.metadata.exists {
        report_missing_folder(bundle, METADATA, "`annotations.yaml`", out);
    }
    for subfolder in &bundle.manifests.folders {
        let message = "there is a folder among the manifests";
        out.add(&BUNDLE_LAYOUT, At::file(subfolder), message)
            .help("move its files up into `manifests/`, or out of the bundle");
    }
    for subfolder in &bundle.metadata.folders {
        let message = "OLM cannot unpack a bundle that has a folder in `metadata/`";
        out.add(&BUNDLE_LAYOUT, At::file(subfolder), message)
            .help("move the folder out of `metadata/`");
    }
}

fn report_missing_folder(bundle: &Bundle, name: &str, contents: &str, out: &mut Findings) {
    let message = format!("the bundle has no `{name}` folder");
    out.add(&BUNDLE_LAYOUT, At::file(bundle.path(name)), message)
        .help(format!("add it, with {contents} in it"));
}

fn check_csv_count(bundle: &Bundle, out: &mut Findings) {
    let mut csvs = bundle.objects().filter(|object| object.kind() == CSV_KIND);
    let Some(first) = csvs.next() else {
        // A missing folder, or a broken file that was meant as the CSV, has been reported.
        if bundle.manifests.exists
            && !unusable_manifest_mentions(bundle, &["clusterserviceversion", "installmodes"])
        {
            let message = "the bundle has no ClusterServiceVersion";
            out.add(&CSV_COUNT, At::file(bundle.path(MANIFESTS)), message)
                .help("add one as the first document of a file, as `operator-sdk generate bundle` does");
        }
        return;
    };
    for other in csvs {
        let message = "the bundle has a second ClusterServiceVersion";
        out.add(&CSV_COUNT, At::field(other.root, "kind"), message)
            .related(At::field(first.root, "kind"), "the first")
            .help("keep one; each release is a bundle of its own");
    }
}

/// Whether a manifest that OLM cannot use has one of the lower-case words in its name or its text.
/// That shows what the file was meant to hold.
pub fn unusable_manifest_mentions(bundle: &Bundle, words: &[&str]) -> bool {
    bundle
        .manifests
        .files
        .iter()
        .filter(|file| !starts_with_supported_object(file))
        .any(|file| mentions(base_name(file), words) || mentions(&file.text, words))
}

fn starts_with_supported_object(file: &File) -> bool {
    BundleObject::first_of(file).is_some_and(|object| objects::is_supported(object.kind()))
}

fn mentions(text: &str, words: &[&str]) -> bool {
    let text = text.to_lowercase();
    words.iter().any(|word| text.contains(word))
}

fn check_manifest(file: &File, out: &mut Findings) {
    let start_of_file = At::Text(file.name.clone(), (0..0).into());
    if base_name(file).starts_with('.') {
        let message = "there is a hidden file among the manifests";
        out.add(&BUNDLE_LAYOUT, start_of_file, message)
            .help("remove it, or give it a name that does not start with a dot");
        return;
    }
    let Some(object) = BundleObject::first_of(file) else {
        if let Some(error) = file.errors.first() {
            report_syntax(file, error, out);
        } else {
            out.add(&MANIFEST_NOT_OBJECT, start_of_file, "the manifest is empty")
                .help("remove it");
        }
        return;
    };
    check_documents(object, Severity::Error, out);
    if object.kind().is_empty() {
        report_no_kind(object, out);
    }
}

fn report_no_kind(object: BundleObject<'_>, out: &mut Findings) {
    let root = object.root;
    let message = if root.as_map().is_none() {
        format!(
            "the manifest is {}, not a Kubernetes object",
            root.describe()
        )
    } else if let Some(kind) = root.field("kind") {
        format!("`kind` is {}, but must name a kind", kind.describe())
    } else {
        "the manifest has no `kind`".to_owned()
    };
    out.add(&MANIFEST_NOT_OBJECT, At::field(root, "kind"), message)
        .help("give it `apiVersion` and `kind`, or move the file out of `manifests/`");
}

/// Reports what OLM skips in the file that starts with `first`: duplicate keys, and further
/// documents. If OLM never gets to `first` itself, that is reported with `severity_if_unread`.
pub fn check_documents(first: BundleObject<'_>, severity_if_unread: Severity, out: &mut Findings) {
    let file = first.file;
    check_duplicates(first.document, first.root, Some("OLM"), out);

    if let Some(separator) = separator_after_empty_document(first) {
        let message = "what is above this `---` is an empty first document, and OLM reads no other";
        out.add(
            &MANIFEST_NOT_OBJECT,
            At::Text(file.name.clone(), separator),
            message,
        )
        .severity(severity_if_unread)
        .help("remove this `---`, or make it the first line");
    }

    // A further document counts whether or not it parses.
    let at = if let Some(second) = file.documents.get(1) {
        At::field(&second.root, "kind")
    } else if let Some(error) = file.errors.first() {
        At::Text(file.name.clone(), error.span)
    } else {
        return;
    };
    let more = count(
        file.documents.len() + file.errors.len() - 1,
        "more document",
    );
    let message = format!("the file has {more}, and OLM reads only the first");
    out.add(&EXTRA_DOCUMENT, at, message)
        .help("give each object a file of its own");
}

/// Finds a `---` that is above the file's first object, but not on its first line.
fn separator_after_empty_document(first: BundleObject<'_>) -> Option<Span> {
    let object_start = first.root.span?.start as usize;
    let text_above = first.file.text.get(..object_start)?;
    let start = text_above.find("\n---")? + 1;
    Some((start..start + "---".len()).into())
}

/// Runs `bundle-size`. It is apart from the other rules because compressing a large bundle is slow.
pub fn check_size(bundle: &Bundle, out: &mut Findings) {
    if !out.wants(&[&BUNDLE_SIZE]) {
        return;
    }
    let Some(size) = bundle.stored_size_over(SIZE_WARNING_THRESHOLD) else {
        return;
    };
    let (severity, relation) = if size > SIZE_LIMIT {
        (Severity::Error, "over".to_owned())
    } else {
        (
            Severity::Warning,
            format!("{}% of", size * 100 / SIZE_LIMIT),
        )
    };
    let message = format!(
        "the bundle's files take {} KiB as OLM stores them, {relation} the limit of 1024 KiB",
        size.div_ceil(1024)
    );
    let largest_file = bundle.stored_files().max_by_key(|file| file.text.len());
    let help = format!(
        "shorten descriptions (controller-gen has `crd:maxDescLen`) or the icon; the largest file is {}",
        code(largest_file.map_or("", base_name))
    );
    out.add(&BUNDLE_SIZE, At::file(bundle.path(MANIFESTS)), message)
        .severity(severity)
        .help(help);
}
