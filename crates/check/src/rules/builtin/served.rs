//! Whether the target version serves a built-in object's `apiVersion` and kind.

use super::BUILTIN_DEPRECATED;
use crate::finding::{At, Findings, Severity, declare_rules};
use crate::project::group_and_version;
use crdvet_base::kube::{KubeRange, KubeVersion};
use crdvet_base::wording::{Help, closest, code, did_you_mean};
use crdvet_kube::builtin::{BuiltIn, Deprecation};
use crdvet_yaml::Node;

declare_rules! {
    /// The target version does not serve a built-in object's `apiVersion` and kind.
    ///
    /// An alpha or beta API that a cluster can turn on gets a warning, and so does the body of a
    /// request, such as an Eviction.
    BUILTIN_NOT_SERVED = Error "builtin-not-served" in Other(super::FIELDS),
    bad "apiVersion: extensions/v1beta1",
    good "apiVersion: apps/v1";

    /// The target version is newer than crdvet, and may have added an unknown kind or field.
    ///
    /// A field that looks misspelt or misplaced is an error even so.
    BUILTIN_UNCONFIRMED = Warning "builtin-unconfirmed" in Other("fields of a Deployment, checked with `--builtin --kube-version 1.99`"),
    bad "spec: {teleport: true}",
    good "spec: {paused: true}";
}

/// Reports a kind that the release does not serve by default, or has deprecated. Returns whether
/// the release has a schema to check the object against.
///
/// No message names `kube`, so that all the releases of `targets` that agree share one finding.
pub fn check(object: &Node, kube: KubeVersion, targets: KubeRange, out: &mut Findings) -> bool {
    let Some(kind) = BuiltIn::of(object) else {
        report_unknown_kind(object, kube, targets, out);
        return false;
    };
    let at = At::field(object, "apiVersion");
    let name = format!("{} of {}", code(kind.kind), code(kind.api_version));
    if kind.is_served_in(kube) {
        // If a later target has removed the API, that error says it all.
        if let Some(deprecation) = kind.deprecation
            && deprecation.since <= kube
            && kind.is_served_in(targets.newest())
        {
            let Deprecation { since, removal } = deprecation;
            let message =
                format!("{name} is deprecated since Kubernetes {since}, and {removal} removes it");
            let help = match best_api_version(kind.kind, kind.group(), removal) {
                Some(api_version) => format!("use {}", code(api_version)),
                None => "do without it, since no later version has this kind".to_owned(),
            };
            out.add(&BUILTIN_DEPRECATED, at, message).help(help);
        }
        return true;
    }

    let can_be_turned_on = kind.offered.includes(kube);
    let help = match best_api_version(kind.kind, kind.group(), kube) {
        Some(api_version) => format!("use {}", code(api_version)),
        None if can_be_turned_on => {
            "turn it on with the API server's `--runtime-config`".to_owned()
        }
        None => kind.offered.help(kube),
    };
    if can_be_turned_on {
        out.add(&BUILTIN_NOT_SERVED, at, format!("{name} is off by default"))
            .severity(Severity::Warning)
            .help(help);
    } else {
        let message = format!("{name} is not served: it {}", kind.offered.history(kube));
        out.add(&BUILTIN_NOT_SERVED, at, message).help(help);
    }
    can_be_turned_on
}

/// Returns an `apiVersion` under which the release serves the kind. It prefers a stable version,
/// and then one in `group`.
fn best_api_version(kind: &str, group: &str, kube: KubeVersion) -> Option<&'static str> {
    let best = BuiltIn::all()
        .filter(|known| known.kind == kind && known.is_served_in(kube))
        .max_by_key(|known| (known.is_stable(), known.group() == group, known.api_version))?;
    Some(best.api_version)
}

/// Reports an `apiVersion` and kind that no release has.
fn report_unknown_kind(object: &Node, kube: KubeVersion, targets: KubeRange, out: &mut Findings) {
    let api_version = object.text_of("apiVersion");
    let kind = object.text_of("kind");
    // An empty list holds no object, and a kubeconfig is not meant for a server.
    let is_empty_list = kind.ends_with("List") && object.items_of("items").is_empty();
    let is_kubeconfig = api_version == "v1" && kind == "Config";
    if is_empty_list || is_kubeconfig {
        return;
    }

    if is_request_or_answer(api_version, kind) {
        let message = format!(
            "{} of {} is a request or an answer of the API, and cannot be applied",
            code(kind),
            code(api_version)
        );
        out.add(&BUILTIN_NOT_SERVED, At::field(object, "kind"), message)
            .severity(Severity::Warning)
            .help("keep it apart from the manifests, or `exclude` the file");
        return;
    }

    let correction = guess_correction(object, kube);
    let wrong_key = correction
        .as_ref()
        .map_or("kind", |correction| correction.key);
    let message = format!(
        "Kubernetes has no kind {} in {}",
        code(kind),
        code(api_version)
    );
    let at = At::field(object, wrong_key);
    if correction.is_none()
        && let Some(release) = targets.unknown_release()
    {
        out.add(&BUILTIN_UNCONFIRMED, at, message)
            .help(unconfirmed_help(release));
        return;
    }
    let finding = out.add(&BUILTIN_NOT_SERVED, at, message);
    finding
        .because(At::field(object, "apiVersion"))
        .because(At::field(object, "kind"));
    if let Some(correction) = correction {
        finding.help(correction.help);
        return;
    }
    finding.help("for a custom resource, write its CRD's group in `apiVersion`");
}

/// Whether Kubernetes has the type, but only as the body of a request or an answer. A file may
/// rightly hold one, for `kubectl create --raw` or for a test.
fn is_request_or_answer(api_version: &str, kind: &str) -> bool {
    match kind {
        "APIGroup"
        | "APIVersions"
        | "ComponentStatus"
        | "PodStatusResult"
        | "RangeAllocation"
        | "SerializedReference"
        | "Status"
        | "WatchEvent" => api_version == "v1",
        "DeploymentRollback" => matches!(api_version, "apps/v1beta1" | "extensions/v1beta1"),
        "Eviction" => matches!(api_version, "policy/v1" | "policy/v1beta1"),
        "Scale" => matches!(
            api_version,
            "autoscaling/v1" | "apps/v1beta1" | "apps/v1beta2" | "extensions/v1beta1"
        ),
        "TokenRequest" => api_version == "authentication.k8s.io/v1",
        _ => api_version == "v1" && kind.ends_with("Options"),
    }
}

/// Which of `apiVersion` and `kind` is likely wrong, and what to write there.
struct Correction {
    key: &'static str,
    help: Help,
}

fn guess_correction(object: &Node, kube: KubeVersion) -> Option<Correction> {
    let kind = object.text_of("kind");
    let (group, _) = group_and_version(object);
    if let Some(api_version) = best_api_version(kind, group, kube) {
        return Some(Correction {
            key: "apiVersion",
            help: format!("use {}", code(api_version)).into(),
        });
    }

    let other_versions =
        BuiltIn::all().filter(|known| known.kind == kind && known.group() == group);
    if let Some(other) = other_versions.max_by_key(|known| known.offered.first) {
        let help = format!("its newest version is {}", code(other.api_version));
        return Some(Correction {
            key: "apiVersion",
            help: help.into(),
        });
    }

    let served = BuiltIn::all().filter(|known| known.is_served_in(kube));
    let meant = closest(kind, served.map(|known| known.kind))?;
    Some(Correction {
        key: "kind",
        help: did_you_mean(kind, meant),
    })
}

/// The help for a kind or field that `release` may have, though no release that we know has it.
pub fn unconfirmed_help(release: KubeVersion) -> String {
    format!(
        "Kubernetes {release} may have added it: confirm that with `kubectl apply --dry-run=server`"
    )
}
