//! A bundle with APIs that Kubernetes 1.22 removed must be kept from OpenShift 4.9.

use super::Environment;
use super::removed::removal;
use crate::bundle::fields::{field, text};
use crate::bundle::openshift::{Release, Releases, VERSIONS};
use crate::bundle::{Bundle, Csv, dockerfile};
use crate::finding::{At, Findings, Severity, declare_rules};
use crate::rules::bundle::dependencies::OPENSHIFT_CEILING;
use crate::rules::bundle::embedded::Embedded;
use crate::rules::bundle::{FILES, place};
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

const WHY: &str = "OpenShift 4.9 does not serve this";

pub fn check(bundle: &Bundle, csv: Csv<'_>, environment: &Environment, out: &mut Findings) {
    let is_gone = |api, kind| removal(api, kind).is_some_and(|(gone, _)| gone.minor() == 22);
    let Some(old) = bundle
        .objects()
        .find(|it| is_gone(it.api_version(), it.kind()))
    else {
        return;
    };
    let mark = out.mark();
    check_property(bundle, csv, out);
    check_label(bundle, csv, environment, out);
    for finding in out.since(mark) {
        finding.related(At::field(old.root, "apiVersion"), WHY);
    }
}

fn max_version(properties: &Node) -> Option<&Node> {
    properties
        .items()
        .iter()
        .find(|it| text(it, "type") == OPENSHIFT_CEILING)
        .and_then(|it| field(it, "value"))
}

fn check_property(bundle: &Bundle, csv: Csv<'_>, out: &mut Findings) {
    let embedded = csv
        .annotation("olm.properties")
        .and_then(|annotation| Embedded::parse(annotation).ok());
    let annotated = embedded
        .as_ref()
        .and_then(|it| max_version(&it.root).map(|value| (value, it.outward(value))));
    let filed =
        || max_version(bundle.metadata_with("properties")?.1).map(|value| (value, value.into()));
    let Some((value, at)) = annotated.or_else(filed) else {
        let message =
            format!("the bundle has no `{OPENSHIFT_CEILING}`, so a cluster could upgrade past it");
        out.add(&MAX_OPENSHIFT_VERSION, place(csv.root, "metadata.annotations"), message)
            .help(format!("add `{{type: {OPENSHIFT_CEILING}, value: \"4.8\"}}` to `metadata/properties.yaml`, or move to newer APIs"));
        return;
    };
    let (severity, problem) = match Version::parse_tolerant(value.unquoted().trim()) {
        Err(_) => (Severity::Error, "is no version"),
        Ok(it) if Release(it.major, it.minor) >= Release::FIRST_WITHOUT_V1BETA1 => {
            (Severity::Error, "allows OpenShift 4.9")
        }
        Ok(it) if it.patch > 0 => (Severity::Warning, "has a patch number that is ignored"),
        Ok(_) => return,
    };
    out.add(
        &MAX_OPENSHIFT_VERSION,
        at,
        format!(
            "`{OPENSHIFT_CEILING}` is {}, which {problem}",
            code(value.unquoted())
        ),
    )
    .severity(severity)
    .help("write `\"4.8\"` or below, or move to newer APIs");
}

fn check_label(bundle: &Bundle, csv: Csv<'_>, environment: &Environment, out: &mut Findings) {
    let in_file = |file: &File| {
        let label = dockerfile::labels(&file.text).remove(VERSIONS)?;
        Some((label.value, At::Text(file.name.clone(), label.span.into())))
    };
    let (label, severity, whole) = match &environment.dockerfile {
        Some(file) => (in_file(file), Severity::Error, At::file(&file.name)),
        None => {
            let whole = bundle
                .metadata_with("annotations")
                .map_or(csv.root.into(), |(_, all)| At::from(all));
            let annotated = bundle
                .annotation(VERSIONS)
                .map(|value| (value.unquoted(), value.into()));
            let labelled = bundle
                .labels
                .as_ref()
                .and_then(|labels| labels.get(VERSIONS))
                .map(|value| (value.clone(), whole.clone()));
            (
                annotated
                    .or(labelled)
                    .or_else(|| in_file(bundle.dockerfile.as_ref()?)),
                Severity::Warning,
                whole,
            )
        }
    };
    let (at, problem) = match label {
        None => (
            whole,
            "is missing, so every catalog gets the bundle".to_owned(),
        ),
        Some((value, at)) => match Releases::parse(&value).map(|releases| releases.newest) {
            Some(Some(newest)) if newest < Release::FIRST_WITHOUT_V1BETA1 => return,
            Some(_) => (
                at,
                format!("is {}, which reaches OpenShift 4.9", code(value)),
            ),
            None => (
                at,
                format!("is {}, which names no OpenShift releases", code(value)),
            ),
        },
    };
    out.add(
        &OPENSHIFT_VERSIONS_LABEL,
        at,
        format!("`{VERSIONS}` {problem}"),
    )
    .severity(severity)
    .help("end it at 4.8, as in `v4.6-v4.8`, or move to newer APIs");
}
