//! Checks that a bundle with APIs that Kubernetes 1.22 removed is kept from OpenShift 4.9.
//!
//! That takes two settings. A property keeps a cluster that runs the operator from upgrading to
//! 4.9, and `com.redhat.openshift.versions` keeps the bundle out of the catalogs of 4.9 and later.

use super::Environment;
use super::removed::is_removed_in;
use crate::bundle::fields::{field, text};
use crate::bundle::openshift::{Release, ReleaseRange, VERSIONS};
use crate::bundle::{Bundle, Csv, dockerfile};
use crate::finding::{At, Findings, Severity, declare_rules};
use crate::rules::bundle::dependencies::MAX_OPENSHIFT_PROPERTY;
use crate::rules::bundle::embedded::EmbeddedJson;
use crate::rules::bundle::{FILES, place};
use crdvet_base::kube::KubeVersion;
use crdvet_base::semver::Version;
use crdvet_base::wording::code;
use crdvet_yaml::{File, Node};

declare_rules! {
    /// A bundle with APIs that 1.22 removed does not stop its cluster from upgrading to OpenShift 4.9.
    ///
    /// That takes the property `olm.maxOpenShiftVersion`, at 4.8 or below. A patch number in it is a warning.
    MAX_OPENSHIFT_VERSION = Error "max-openshift-version" in Other(FILES),
    bad "manifests/role.yaml: {apiVersion: rbac.authorization.k8s.io/v1beta1, kind: Role, metadata: {name: a}}",
    good "manifests/role.yaml: {apiVersion: rbac.authorization.k8s.io/v1beta1, kind: Role, metadata: {name: a}}\nmetadata/properties.yaml:\n  properties:\n  - {type: olm.maxOpenShiftVersion, value: '4.8'}";

    /// A bundle with APIs that 1.22 removed would be published for OpenShift 4.9 or later.
    ///
    /// `com.redhat.openshift.versions` must end at 4.8 or below. It is an error in the Dockerfile that
    /// `index-path` names. Without that value, the bundle's own annotation or label is read, and it is a warning.
    OPENSHIFT_VERSIONS_LABEL = Error "openshift-versions-label" in Other(FILES),
    bad "manifests/role.yaml: {apiVersion: rbac.authorization.k8s.io/v1beta1, kind: Role, metadata: {name: a}}\nmetadata/annotations.yaml:\n  annotations: {com.redhat.openshift.versions: v4.6}",
    good "manifests/role.yaml: {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: a}}\nmetadata/annotations.yaml:\n  annotations: {com.redhat.openshift.versions: v4.6}";
}

/// The value of a property, an annotation or a label, and where it is written.
struct Setting {
    value: String,
    at: At,
}

impl Setting {
    fn of(node: &Node) -> Self {
        Self {
            value: node.unquoted(),
            at: node.into(),
        }
    }
}

pub fn check(bundle: &Bundle, csv: Csv<'_>, environment: &Environment, out: &mut Findings) {
    let outdated_object = bundle
        .objects()
        .find(|object| is_removed_in(KubeVersion::v1(22), object.api_version(), object.kind()));
    let Some(outdated_object) = outdated_object else {
        return;
    };
    let mark = out.mark();
    check_max_version(bundle, csv, out);
    check_versions_label(bundle, csv, environment, out);
    for finding in out.since(mark) {
        let at = At::field(outdated_object.root, "apiVersion");
        finding.related(at, "OpenShift 4.9 does not serve this");
    }
}

fn check_max_version(bundle: &Bundle, csv: Csv<'_>, out: &mut Findings) {
    let Some(setting) = max_version_in_csv(csv).or_else(|| max_version_in_metadata(bundle)) else {
        let message = format!(
            "the bundle has no `{MAX_OPENSHIFT_PROPERTY}`, so a cluster could upgrade past it"
        );
        let help = format!(
            "add `{{type: {MAX_OPENSHIFT_PROPERTY}, value: \"4.8\"}}` to `metadata/properties.yaml`, \
             or move to newer APIs"
        );
        out.add(
            &MAX_OPENSHIFT_VERSION,
            place(csv.root, "metadata.annotations"),
            message,
        )
        .help(help);
        return;
    };
    let (severity, problem) = match Version::parse_tolerant(setting.value.trim()) {
        Err(_) => (Severity::Error, "is no version"),
        Ok(version) if Release::of(&version) >= Release::FIRST_WITHOUT_V1BETA1 => {
            (Severity::Error, "allows OpenShift 4.9")
        }
        Ok(version) if version.patch > 0 => {
            (Severity::Warning, "has a patch number that is ignored")
        }
        Ok(_) => return,
    };
    let message = format!(
        "`{MAX_OPENSHIFT_PROPERTY}` is {}, which {problem}",
        code(setting.value)
    );
    out.add(&MAX_OPENSHIFT_VERSION, setting.at, message)
        .severity(severity)
        .help("write `\"4.8\"` or below, or move to newer APIs");
}

fn max_version_in_csv(csv: Csv<'_>) -> Option<Setting> {
    let json = EmbeddedJson::parse(csv.annotation("olm.properties")?).ok()?;
    let value = max_version_among(&json.root)?;
    Some(Setting {
        value: value.unquoted(),
        at: json.place_in_annotation(value),
    })
}

fn max_version_in_metadata(bundle: &Bundle) -> Option<Setting> {
    let properties = bundle.metadata_section("properties")?.value;
    max_version_among(properties).map(Setting::of)
}

/// Returns the value of the first `olm.maxOpenShiftVersion` in a list of properties.
fn max_version_among(properties: &Node) -> Option<&Node> {
    let property = properties
        .items()
        .iter()
        .find(|property| text(property, "type") == MAX_OPENSHIFT_PROPERTY)?;
    field(property, "value")
}

fn check_versions_label(
    bundle: &Bundle,
    csv: Csv<'_>,
    environment: &Environment,
    out: &mut Findings,
) {
    if let Some(file) = &environment.dockerfile {
        let setting = versions_in_dockerfile(file);
        check_versions(setting, At::file(&file.name), Severity::Error, out);
        return;
    }
    let annotations = match bundle.metadata_section("annotations") {
        Some(section) => At::from(section.value),
        None => At::from(csv.root),
    };
    let setting = versions_in_bundle(bundle, &annotations);
    check_versions(setting, annotations, Severity::Warning, out);
}

/// Reads `com.redhat.openshift.versions` from the annotations, or else from the label of the image
/// or of the bundle's own Dockerfile. An image's label is in no file, so `label_at` stands in for
/// its place.
fn versions_in_bundle(bundle: &Bundle, label_at: &At) -> Option<Setting> {
    if let Some(annotation) = bundle.annotation(VERSIONS) {
        return Some(Setting::of(annotation));
    }
    if let Some(label) = bundle.image_label(VERSIONS) {
        return Some(Setting {
            value: label.to_owned(),
            at: label_at.clone(),
        });
    }
    versions_in_dockerfile(bundle.dockerfile.as_ref()?)
}

fn versions_in_dockerfile(file: &File) -> Option<Setting> {
    let label = dockerfile::labels(&file.text).remove(VERSIONS)?;
    Some(Setting {
        value: label.value,
        at: At::Text(file.name.clone(), label.span.into()),
    })
}

/// Reports `com.redhat.openshift.versions` unless it is set and ends before OpenShift 4.9.
fn check_versions(
    setting: Option<Setting>,
    missing_at: At,
    severity: Severity,
    out: &mut Findings,
) {
    const HELP: &str = "end it at 4.8, as in `v4.6-v4.8`, or move to newer APIs";
    let Some(setting) = setting else {
        let message = format!("`{VERSIONS}` is missing, so every catalog gets the bundle");
        out.add(&OPENSHIFT_VERSIONS_LABEL, missing_at, message)
            .severity(severity)
            .help(HELP);
        return;
    };
    let problem = match ReleaseRange::parse(&setting.value) {
        Some(range) if ends_before_4_9(range) => return,
        Some(_) => "reaches OpenShift 4.9",
        None => "names no OpenShift releases",
    };
    let message = format!("`{VERSIONS}` is {}, which {problem}", code(setting.value));
    out.add(&OPENSHIFT_VERSIONS_LABEL, setting.at, message)
        .severity(severity)
        .help(HELP);
}

fn ends_before_4_9(range: ReleaseRange) -> bool {
    range
        .newest
        .is_some_and(|newest| newest < Release::FIRST_WITHOUT_V1BETA1)
}
