//! Whether the target version serves a built-in object's `apiVersion` and kind.

use crate::finding::{At, Findings, Severity, declare_rules};
use crate::workspace::group_and_version;
use crdvet_base::kube::KubeVersion;
use crdvet_base::wording::{closest, code, did_you_mean};
use crdvet_kube::builtin::{BuiltIn, Life};
use crdvet_yaml::{Node, Pointer};

declare_rules! {
    /// The target version does not serve a built-in object's `apiVersion` and kind.
    ///
    /// An alpha or beta API that a cluster can turn on gets a warning.
    BUILTIN_NOT_SERVED = Error "builtin-not-served" in Other(super::FIELDS),
    bad "apiVersion: extensions/v1beta1",
    good "apiVersion: apps/v1";

    /// It is not known whether the target version has a field of a built-in kind.
    ///
    /// The schemas come from real servers, and none of 1.19 or of 1.26 to 1.28 was available. What the
    /// servers on either side disagree on is accepted, with this warning.
    BUILTIN_UNCONFIRMED = Warning "builtin-unconfirmed" in Other("fields of a Deployment, checked with `--builtin --kube-version 1.27`"),
    bad "spec:\n  template:\n    spec:\n      schedulingGates: [{name: example.com/quota}]",
    good "spec:\n  template:\n    spec:\n      nodeSelector: {example.com/quota: granted}";
}

/// Whether the release has a schema to check the object against.
pub fn check(object: &Node, kube: KubeVersion, out: &mut Findings) -> bool {
    let (api_version, kind) = (object.text_of("apiVersion"), object.text_of("kind"));
    let at = At::field(object, "apiVersion");
    let name = format!("{} of {}", code(kind), code(api_version));
    let Some(found) = BuiltIn::of(object) else {
        report_unknown(object, kube, out);
        return false;
    };
    if found.is_served_in(kube) {
        return true;
    }
    let is_optional = found.offered.may_include(kube);
    let advice = successor(kind, found.group(), kube)
        .map(|api_version| format!("use {}", code(api_version)));
    if is_optional {
        out.add(
            &BUILTIN_NOT_SERVED,
            at,
            format!("{name} is off by default in Kubernetes {kube}"),
        )
        .severity(Severity::Warning)
        .help(
            advice.unwrap_or_else(|| {
                "turn it on with the API server's `--runtime-config`".to_owned()
            }),
        );
    } else {
        let history = found.by_default.unwrap_or(found.offered).history(kube);
        out.add(
            &BUILTIN_NOT_SERVED,
            at,
            format!("Kubernetes {kube} does not serve {name}: it {history}"),
        )
        .help(advice.unwrap_or_else(|| {
            "remove it, or choose a release that has it with `--kube-version`".to_owned()
        }));
    }
    is_optional
}

/// The best `apiVersion` under which the release serves the kind.
fn successor(kind: &str, group: &str, kube: KubeVersion) -> Option<&'static str> {
    let served = BuiltIn::all().filter(|it| it.kind == kind && it.is_served_in(kube));
    served
        .max_by_key(|it| (it.is_stable(), it.group() == group, it.api_version))
        .map(|it| it.api_version)
}

fn report_unknown(object: &Node, kube: KubeVersion, out: &mut Findings) {
    let (api_version, kind) = (object.text_of("apiVersion"), object.text_of("kind"));
    let group = group_and_version(object).0;
    // An empty list holds no object, and a kubeconfig is not meant for a server.
    if kind.ends_with("List") && object.items_of("items").is_empty()
        || (api_version, kind) == ("v1", "Config")
    {
        return;
    }
    let meant = || {
        closest(
            kind,
            BuiltIn::all()
                .filter(|it| it.is_served_in(kube))
                .map(|it| it.kind),
        )
    };
    let other_version = || {
        BuiltIn::all()
            .filter(|it| it.kind == kind && it.group() == group)
            .last()
    };
    let (key, help) = match successor(kind, group, kube) {
        None if kube <= KubeVersion::DEFAULT
            && let Some(other) = other_version() =>
        {
            (
                "apiVersion",
                Some(
                    format!(
                        "it has only been in {} or older versions",
                        code(other.api_version)
                    )
                    .into(),
                ),
            )
        }
        Some(api_version) => (
            "apiVersion",
            Some(format!("use {}", code(api_version)).into()),
        ),
        None => ("kind", meant().map(|meant| did_you_mean(kind, meant))),
    };
    let may_be_newer = kube > KubeVersion::DEFAULT && help.is_none();
    let message = format!(
        "Kubernetes {kube} has no kind {} in {}",
        code(kind),
        code(api_version)
    );
    let finding = out.add(&BUILTIN_NOT_SERVED, At::field(object, key), message);
    finding
        .because(At::field(object, "apiVersion"))
        .because(At::field(object, "kind"));
    finding.help(
        help.unwrap_or_else(|| {
            "for a custom resource, write its CRD's group in `apiVersion`".into()
        }),
    );
    if may_be_newer {
        finding
            .severity(Severity::Warning)
            .note(beyond_newest(kube));
    }
}

pub fn report_unconfirmed(
    object: &Node,
    path: &Pointer,
    life: Life,
    kube: KubeVersion,
    out: &mut Findings,
) {
    out.add(
        &BUILTIN_UNCONFIRMED,
        At::key(object.descend(path).0),
        format!(
            "Kubernetes {kube} may lack `{path}`: it {}",
            life.history(kube)
        ),
    )
    .help(format!(
        "confirm it with `kubectl apply --dry-run=server` on a {kube} cluster"
    ));
}

pub fn beyond_newest(kube: KubeVersion) -> String {
    format!(
        "the newest schemas are those of {}, and {kube} may have added it",
        KubeVersion::DEFAULT
    )
}
