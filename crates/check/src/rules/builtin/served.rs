//! Whether the target version serves a built-in object's `apiVersion` and kind.

use crate::finding::{At, Findings, Severity, declare_rules};
use crate::project::group_and_version;
use crdvet_base::kube::KubeVersion;
use crdvet_base::wording::{Help, closest, code, did_you_mean};
use crdvet_kube::builtin::{BuiltIn, UnconfirmedField};
use crdvet_yaml::Node;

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

/// Reports a kind that the release does not serve by default. Returns whether the release has a
/// schema to check the object against.
pub fn check(object: &Node, kube: KubeVersion, out: &mut Findings) -> bool {
    let Some(kind) = BuiltIn::of(object) else {
        report_unknown_kind(object, kube, out);
        return false;
    };
    if kind.is_served_in(kube) {
        return true;
    }

    let at = At::field(object, "apiVersion");
    let name = format!("{} of {}", code(kind.kind), code(kind.api_version));
    let can_be_turned_on = kind.offered.may_include(kube);
    let help = match best_api_version(kind.kind, kind.group(), kube) {
        Some(api_version) => format!("use {}", code(api_version)),
        None if can_be_turned_on => {
            "turn it on with the API server's `--runtime-config`".to_owned()
        }
        None => "remove it, or choose a release that has it with `--kube-version`".to_owned(),
    };
    if can_be_turned_on {
        let message = format!("{name} is off by default in Kubernetes {kube}");
        out.add(&BUILTIN_NOT_SERVED, at, message)
            .severity(Severity::Warning)
            .help(help);
    } else {
        let history = kind.by_default.unwrap_or(kind.offered).history(kube);
        let message = format!("Kubernetes {kube} does not serve {name}: it {history}");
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
fn report_unknown_kind(object: &Node, kube: KubeVersion, out: &mut Findings) {
    let api_version = object.text_of("apiVersion");
    let kind = object.text_of("kind");
    // An empty list holds no object, and a kubeconfig is not meant for a server.
    let is_empty_list = kind.ends_with("List") && object.items_of("items").is_empty();
    let is_kubeconfig = api_version == "v1" && kind == "Config";
    if is_empty_list || is_kubeconfig {
        return;
    }

    let correction = guess_correction(object, kube);
    let wrong_key = correction
        .as_ref()
        .map_or("kind", |correction| correction.key);
    let message = format!(
        "Kubernetes {kube} has no kind {} in {}",
        code(kind),
        code(api_version)
    );
    let finding = out.add(&BUILTIN_NOT_SERVED, At::field(object, wrong_key), message);
    finding
        .because(At::field(object, "apiVersion"))
        .because(At::field(object, "kind"));
    if let Some(correction) = correction {
        finding.help(correction.help);
        return;
    }
    finding.help("for a custom resource, write its CRD's group in `apiVersion`");
    if is_beyond_schemas(kube) {
        finding
            .severity(Severity::Warning)
            .note(beyond_schemas_note(kube));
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
    if !is_beyond_schemas(kube)
        && let Some(other) = other_versions.last()
    {
        let help = format!(
            "it has only been in {} or older versions",
            code(other.api_version)
        );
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

pub fn report_unconfirmed(
    object: &Node,
    field: &UnconfirmedField,
    kube: KubeVersion,
    out: &mut Findings,
) {
    let (value, _) = object.descend(&field.path);
    let history = field.life.history(kube);
    let message = format!("Kubernetes {kube} may lack `{}`: it {history}", field.path);
    let help = format!("confirm it with `kubectl apply --dry-run=server` on a {kube} cluster");
    out.add(&BUILTIN_UNCONFIRMED, At::key(value), message)
        .help(help);
}

/// Whether the release is newer than our schemas, so that it may have kinds and fields they lack.
pub fn is_beyond_schemas(kube: KubeVersion) -> bool {
    kube > KubeVersion::DEFAULT
}

pub fn beyond_schemas_note(kube: KubeVersion) -> String {
    format!(
        "the newest schemas are those of {}, and {kube} may have added it",
        KubeVersion::DEFAULT
    )
}
