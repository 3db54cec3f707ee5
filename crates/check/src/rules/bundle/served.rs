//! Checks that the target Kubernetes serves the APIs that the bundle needs, and meets its
//! `minKubeVersion`.

use super::platform::MIN_KUBE_VERSION;
use super::promise::{self, Promise};
use super::{MANIFEST, objects, place};
use crate::bundle::fields::{items, text};
use crate::bundle::{Bundle, BundleObject, Csv};
use crate::finding::{At, Findings, Rule, Severity, declare_rules};
use crate::rules::Context;
use crdvet_base::wording::code;
use crdvet_kube::builtin;
use crdvet_yaml::Node;

declare_rules! {
    /// An object under `manifests/`, or an entry of `nativeAPIs`, has an API version that Kubernetes does not serve.
    ///
    /// If only some releases lack it, this is a warning, unless `--kube-version` names such a release or
    /// `com.redhat.openshift.versions` starts after the API's removal. OLM sends core and RBAC objects as `v1`,
    /// whatever they say.
    OBJECT_API = Error "object-api-version" in Other(MANIFEST),
    bad "apiVersion: policy/v2\nkind: PodDisruptionBudget\nmetadata: {name: widget}",
    good "apiVersion: policy/v1\nkind: PodDisruptionBudget\nmetadata: {name: widget}";
}

/// Every rule that [`check`] can report.
pub static REPORTED: &[&Rule] = &[&OBJECT_API, &MIN_KUBE_VERSION];

/// An API that the bundle needs, and where it says so.
struct UsedApi<'b> {
    api_version: &'b str,
    kind: &'b str,
    at: At,
}

pub fn check(bundle: &Bundle, context: Context, out: &mut Findings) {
    for object in objects::extra_objects(bundle) {
        check_object(bundle, object, context, out);
    }
    let Some(csv) = bundle.csv() else { return };
    for entry in items(csv.root, "spec.nativeAPIs") {
        check_native_api(bundle, entry, context, out);
    }
    check_min_kube_version(csv, context, out);
}

/// For a built-in kind that OLM sends with the `apiVersion` of its manifest, returns today's
/// `apiVersion`.
fn current_api_version(kind: &str) -> Option<&'static str> {
    match kind {
        "NetworkPolicy" => Some("networking.k8s.io/v1"),
        "PodDisruptionBudget" => Some("policy/v1"),
        "PriorityClass" => Some("scheduling.k8s.io/v1"),
        _ => None,
    }
}

fn check_object(bundle: &Bundle, object: BundleObject<'_>, context: Context, out: &mut Findings) {
    let api_version = object.api_version();
    let kind = object.kind();
    let Some(current) = current_api_version(kind) else {
        return;
    };
    let at = At::field(object.root, "apiVersion");
    let group = api_version.split_once('/').map_or("", |(group, _)| group);
    // Calico and others define a NetworkPolicy of their own, so only Kubernetes' groups are judged.
    if builtin::served(api_version, kind).is_none() && builtin::is_group(group) {
        let message = format!(
            "no Kubernetes release serves {kind} as {}",
            code(api_version)
        );
        out.add(&OBJECT_API, at, message)
            .help(format!("write `{current}`"));
        return;
    }
    let api = UsedApi {
        api_version,
        kind,
        at,
    };
    check_served(bundle, api, context, out);
}

fn check_native_api(bundle: &Bundle, entry: &Node, context: Context, out: &mut Findings) {
    let group_and_version = format!("{}/{}", text(entry, "group"), text(entry, "version"));
    let api = UsedApi {
        // The core group is empty, and its `apiVersion` has no slash.
        api_version: group_and_version.trim_start_matches('/'),
        kind: text(entry, "kind"),
        at: place(entry, "version"),
    };
    check_served(bundle, api, context, out);
}

/// Reports a built-in API that the target serves no longer, or not yet.
fn check_served(bundle: &Bundle, api: UsedApi<'_>, context: Context, out: &mut Findings) {
    let UsedApi {
        api_version,
        kind,
        at,
    } = api;
    let Some(served) = builtin::served(api_version, kind) else {
        return;
    };
    let severity = if context.kube_is_given {
        Severity::Error
    } else {
        Severity::Warning
    };

    if let Some(last) = served.last {
        let message = format!("{kind} of `{api_version}` is not served after Kubernetes {last}");
        let help = format!(
            "move to the API's current version, or support only Kubernetes {last} and earlier"
        );
        // The target makes no difference if the bundle is offered to no cluster that serves the
        // API.
        if let Some(Promise { key, oldest, .. }) = promise::starting_after(bundle, last) {
            let note = format!(
                "no cluster can install this bundle: `{key}` asks for Kubernetes {oldest} or later"
            );
            out.add(&OBJECT_API, at, message).help(help).note(note);
            return;
        }
        if context.kube > last {
            out.add(&OBJECT_API, at, message)
                .severity(severity)
                .help(help);
            return;
        }
    }

    let first = served.first;
    if context.kube < first {
        let message = format!("{kind} of `{api_version}` is not served before Kubernetes {first}");
        let help =
            format!("set `minKubeVersion: {first}.0`, and check only that release and later ones");
        out.add(&OBJECT_API, at, message)
            .severity(severity)
            .help(help);
    }
}

/// Reports a `minKubeVersion` above the `--kube-version`. OLM tests it in `minKubeVersionStatus`.
fn check_min_kube_version(csv: Csv<'_>, context: Context, out: &mut Findings) {
    let Some(Promise { oldest, at, .. }) = promise::from_min_kube_version(csv) else {
        return;
    };
    if context.kube_is_given && oldest > context.kube {
        let message = format!("OLM does not install the CSV on a Kubernetes before {oldest}");
        let help = format!("lower `minKubeVersion`, or check with `--kube-version {oldest}..`");
        out.add(&MIN_KUBE_VERSION, at, message).help(help);
    }
}
