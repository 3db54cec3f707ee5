//! Whether the target Kubernetes has what the bundle needs.

use super::platform::MIN_KUBE_VERSION;
use super::promise::{self, min_kube_version};
use super::{MANIFEST, objects, place};
use crate::bundle::fields::{items, text};
use crate::bundle::{Bundle, BundleObject};
use crate::finding::{At, Findings, Rule, Severity, declare_rules};
use crate::rules::Context;
use crdvet_base::wording::code;
use crdvet_kube::builtin;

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

pub static REPORTED: &[&Rule] = &[&OBJECT_API, &MIN_KUBE_VERSION];

/// The built-in kinds that OLM sends as they are written, and their API today.
const SENT_AS_WRITTEN: [(&str, &str); 3] = [
    ("NetworkPolicy", "networking.k8s.io/v1"),
    ("PodDisruptionBudget", "policy/v1"),
    ("PriorityClass", "scheduling.k8s.io/v1"),
];

pub fn check(bundle: &Bundle, context: Context, out: &mut Findings) {
    for object in objects::installed(bundle) {
        check_object(bundle, object, context, out);
    }
    let Some(csv) = bundle.csv() else { return };
    for entry in items(csv.root, "spec.nativeAPIs") {
        let api_version = format!("{}/{}", text(entry, "group"), text(entry, "version"));
        // The core group is empty, and its `apiVersion` has no slash.
        let api_version = api_version.trim_start_matches('/');
        let api = UsedApi {
            api_version,
            kind: text(entry, "kind"),
            at: place(entry, "version"),
        };
        check_served(bundle, api, context, out);
    }
    if let Some((oldest, node)) = min_kube_version(csv)
        && context.kube_is_given
        && oldest > context.kube
    {
        let message = format!("OLM does not install the CSV on a Kubernetes before {oldest}");
        out.add(&MIN_KUBE_VERSION, node, message).help(format!(
            "lower `minKubeVersion`, or check with `--kube-version {oldest}..`"
        ));
    }
}

/// An API that the bundle needs, and where it says so.
struct UsedApi<'b> {
    api_version: &'b str,
    kind: &'b str,
    at: At,
}

fn check_object(bundle: &Bundle, object: BundleObject<'_>, context: Context, out: &mut Findings) {
    let (api_version, kind) = (object.api_version(), object.kind());
    let Some((_, current)) = SENT_AS_WRITTEN.iter().find(|(known, _)| *known == kind) else {
        return;
    };
    let at = At::field(object.root, "apiVersion");
    let group = api_version.split_once('/').map_or("", |(group, _)| group);
    // Calico and others define a NetworkPolicy of their own, so only Kubernetes' groups are judged.
    if builtin::served(api_version, kind).is_none() && builtin::is_group(group) {
        out.add(
            &OBJECT_API,
            at,
            format!(
                "no Kubernetes release serves {kind} as {}",
                code(api_version)
            ),
        )
        .help(format!("write `{current}`"));
        return;
    }
    check_served(
        bundle,
        UsedApi {
            api_version,
            kind,
            at,
        },
        context,
        out,
    );
}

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
        // The target makes no difference here, since the bundle is not offered to a cluster that serves the API.
        if let Some(promise) = promise::excluding(bundle, last) {
            out.add(&OBJECT_API, at, message).help(help).note(format!(
                "no cluster can install this bundle: `{}` asks for Kubernetes {} or later",
                promise.key, promise.oldest
            ));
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
        out.add(
            &OBJECT_API,
            at,
            format!("{kind} of `{api_version}` is not served before Kubernetes {first}"),
        )
        .severity(severity)
        .help(format!(
            "set `minKubeVersion: {first}.0`, and check only that release and later ones"
        ));
    }
}
