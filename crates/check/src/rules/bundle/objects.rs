//! Checks the kinds and the metadata of the objects that a bundle holds beside its CSV and CRDs.
//!
//! What the API server says to the rest of each object is in `server`.

use std::collections::HashMap;

use super::MANIFEST;
use crate::bundle::built::{self, Built};
use crate::bundle::{Bundle, BundleObject, CSV_KIND, fields};
use crate::finding::{At, Doubt, Findings, Severity, declare_rules};
use crate::rules::structure::DROPPED_FIELD;
use crdvet_base::wording::{closest, code, suggest_or};
use crdvet_kube::admit::{Violation, ViolationKind, metadata};
use crdvet_kube::crd;
use crdvet_yaml::{Node, Pointer, Step};

/// The kinds that OLM installs. The list of `opm` is `IsSupported` in operator-registry.
const SUPPORTED_KINDS: &[&str] = &[
    "ClusterServiceVersion",
    "CustomResourceDefinition",
    "ClusterRole",
    "ClusterRoleBinding",
    "ConfigMap",
    "ConsoleCLIDownload",
    "ConsoleLink",
    "ConsolePlugin",
    "ConsoleQuickStart",
    "ConsoleYAMLSample",
    "NetworkPolicy",
    "PodDisruptionBudget",
    "PriorityClass",
    "PrometheusRule",
    "Role",
    "RoleBinding",
    "Secret",
    "Service",
    "ServiceAccount",
    "ServiceMonitor",
    "VerticalPodAutoscaler",
];

declare_rules! {
    /// A bundle holds a kind of object that OLM does not install.
    ///
    /// Beside the CSV and CRDs it installs ClusterRole, ClusterRoleBinding, ConfigMap, ConsoleCLIDownload,
    /// ConsoleLink, ConsolePlugin, ConsoleQuickStart, ConsoleYAMLSample, NetworkPolicy, PodDisruptionBudget,
    /// PriorityClass, PrometheusRule, Role, RoleBinding, Secret, Service, ServiceAccount, ServiceMonitor and
    /// VerticalPodAutoscaler. `opm` also accepts a PodMonitor, but OLM does not.
    UNSUPPORTED_KIND = Error "unsupported-kind" in Other(MANIFEST),
    bad "apiVersion: v1\nkind: Namespace\nmetadata: {name: widgets}",
    good "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: widgets}";

    /// An object in a bundle has no name, names a namespace or a `resourceVersion`, or has other metadata that is not valid.
    OBJECT_METADATA = Error "object-metadata" in Other(MANIFEST),
    bad "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings, namespace: default}",
    good "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}";

    /// A bundle holds a ServiceAccount that a deployment of its CSV runs as.
    ///
    /// OLM creates that account itself, and the two would compete for it on each upgrade.
    SERVICE_ACCOUNT_CONFLICT = Error "service-account-conflict" in Other(MANIFEST),
    bad "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: widget-operator}",
    good "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: widget-worker}";
}

/// Whether OLM installs objects of this kind.
pub fn is_supported(kind: &str) -> bool {
    SUPPORTED_KINDS.contains(&kind)
}

/// The objects that OLM installs beside the CSV and the CRDs.
pub fn extra_objects(bundle: &Bundle) -> impl Iterator<Item = BundleObject<'_>> {
    bundle
        .objects()
        .filter(|object| is_extra_kind(object.kind()))
}

fn is_extra_kind(kind: &str) -> bool {
    is_supported(kind) && kind != CSV_KIND && kind != crd::KIND
}

/// Builds the objects of built-in kinds that OLM sends to the server, from the CSV and from the
/// manifests. `with_later_documents` adds those after the first document of a file, which only OLM
/// v1 sends.
pub fn built(bundle: &Bundle, with_later_documents: bool) -> Vec<Built<'_>> {
    let mut objects = bundle.csv().map(built::from_csv).unwrap_or_default();
    objects.extend(extra_objects(bundle).filter_map(Built::from_manifest));
    if with_later_documents {
        // `olmv1-document` reports those of another kind, and those with no name.
        let later = bundle
            .later_objects()
            .filter(|object| is_extra_kind(object.kind()) && !object.name().is_empty());
        objects.extend(later.filter_map(Built::from_manifest));
    }
    objects
}

pub fn check(bundle: &Bundle, out: &mut Findings) {
    for object in bundle.objects() {
        check_resource_version(object, out);
    }
    let csv_accounts = service_accounts_of_csv(bundle);
    for object in bundle.objects() {
        // Other rules check the CSV, the CRDs, and a manifest with no kind.
        if ["", CSV_KIND, crd::KIND].contains(&object.kind()) {
            continue;
        }
        if !is_supported(object.kind()) {
            report_unsupported_kind(object, out);
            continue;
        }
        check_api_version(object, out);
        check_metadata(object, out);
        check_name(object, out);
        check_service_account_conflict(object, &csv_accounts, out);
    }
}

/// Returns the ServiceAccounts that the CSV's deployments run as, each with the first value that
/// names it.
fn service_accounts_of_csv(bundle: &Bundle) -> HashMap<&str, &Node> {
    let mut accounts = HashMap::new();
    let Some(csv) = bundle.csv() else {
        return accounts;
    };
    for deployment in csv.deployments() {
        if let Some(name) =
            fields::non_empty_string(deployment, "spec.template.spec.serviceAccountName")
        {
            accounts.entry(name.text()).or_insert(name);
        }
    }
    accounts
}

/// Reports what `validateServiceAccounts` in `operator-sdk` does.
fn check_service_account_conflict(
    object: BundleObject<'_>,
    csv_accounts: &HashMap<&str, &Node>,
    out: &mut Findings,
) {
    if object.api_version() != "v1" || object.kind() != "ServiceAccount" {
        return;
    }
    let Some(&name_in_csv) = csv_accounts.get(object.name()) else {
        return;
    };
    let at = At::path(object.root, &["metadata", "name"]);
    let message = format!(
        "OLM creates the ServiceAccount {} from the CSV",
        code(object.name())
    );
    out.add(&SERVICE_ACCOUNT_CONFLICT, at, message)
        .related(name_in_csv, "the deployment runs as it")
        .help("remove this file, or give the account another name");
}

/// Reports a `resourceVersion`, which the server rejects in a create. `kubectl` clears it first,
/// but OLM does not.
fn check_resource_version(object: BundleObject<'_>, out: &mut Findings) {
    if let Some(version) = fields::at(object.root, "metadata.resourceVersion")
        && let Ok(number) = version.text().parse::<u64>()
        && number > 0
    {
        let message = "OLM cannot create an object that has a `resourceVersion`";
        out.add(&OBJECT_METADATA, version, message)
            .help("remove it, with all else that a cluster added to this copy");
        out.doubt(version, Doubt::Invalid);
    }
}

fn report_unsupported_kind(object: BundleObject<'_>, out: &mut Findings) {
    let kind = object.kind();
    let help = match kind {
        "Deployment" => "move it to `spec.install.spec.deployments` of the CSV".into(),
        "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => {
            "move it to `spec.webhookdefinitions` of the CSV".into()
        }
        "PodMonitor" => "use a ServiceMonitor, or have the operator create it".into(),
        "List" => "give each item a file of its own".into(),
        _ => {
            let meant = closest(kind, SUPPORTED_KINDS.iter().copied());
            suggest_or(kind, meant, "remove it, and have the operator create it")
        }
    };
    let message = format!("OLM does not install objects of the kind {}", code(kind));
    out.add(&UNSUPPORTED_KIND, At::field(object.root, "kind"), message)
        .help(help);
}

fn check_api_version(object: BundleObject<'_>, out: &mut Findings) {
    let at = At::field(object.root, "apiVersion");
    let finding = if let Some(value) = object.root.field("apiVersion")
        && is_malformed_api_version(value)
    {
        out.add(
            &OBJECT_METADATA,
            at,
            format!("`apiVersion` is {}", value.describe()),
        )
    } else if object.api_version().is_empty() {
        // OLM fills in the version of a kind that it has a Go type for.
        let is_filled_in = built::typed_api_version(object.kind()).is_some();
        let severity = if is_filled_in {
            Severity::Warning
        } else {
            Severity::Error
        };
        out.add(&OBJECT_METADATA, at, "`apiVersion` is missing")
            .severity(severity)
    } else {
        return;
    };
    finding.help("write `v1` or `group/version`");
    let path = Pointer::default().join("apiVersion");
    doubt_field(object.root, &path, Doubt::Invalid, out);
}

fn is_malformed_api_version(value: &Node) -> bool {
    value.as_str().is_none() || value.text().matches('/').count() > 1
}

fn check_metadata(object: BundleObject<'_>, out: &mut Findings) {
    let Some(object_metadata) = object.root.field("metadata") else {
        return;
    };
    let path = Pointer::default().join("metadata");
    let is_built_in = built::built_in_api_version(object).is_some();
    for violation in metadata::check_shape(object_metadata, &path) {
        // `server` reports the unknown fields of a built-in kind.
        if is_built_in && violation.kind == ViolationKind::UnknownField {
            continue;
        }
        report_metadata_violation(object.root, &violation, Doubt::Undecodable, out);
    }
    for violation in metadata::check_contents(object_metadata, &path) {
        report_metadata_violation(object.root, &violation, Doubt::Invalid, out);
    }
    if !object_metadata.text_of("namespace").is_empty() {
        let message = format!("the {} names a namespace", object.kind());
        out.add(
            &OBJECT_METADATA,
            At::field(object_metadata, "namespace"),
            message,
        )
        .help("remove `namespace`; OLM creates the object where the operator is installed");
    }
}

fn check_name(object: BundleObject<'_>, out: &mut Findings) {
    // Keys match in any letter case only where OLM decodes the object into a Go type.
    let name = if built::typed_api_version(object.kind()).is_some() {
        fields::text(object.root, "metadata.name")
    } else {
        object.name()
    };
    if !name.is_empty() {
        return;
    }
    let at = At::path(object.root, &["metadata", "name"]);
    let message = format!("the {} has no name", object.kind());
    out.add(&OBJECT_METADATA, at, message)
        .help("set `metadata.name`");
    let path = Pointer::default().join("metadata").join("name");
    doubt_field(object.root, &path, Doubt::Missing, out);
}

fn report_metadata_violation(root: &Node, violation: &Violation, doubt: Doubt, out: &mut Findings) {
    let at = At::violation(root, violation);
    let message = violation.sentence("the object");
    if violation.kind == ViolationKind::UnknownField {
        out.add(&DROPPED_FIELD, at, message).help = violation.help.clone();
        return;
    }
    out.add(&OBJECT_METADATA, at, message).help = violation.help.clone();
    doubt_field(root, &violation.path, doubt, out);
}

/// Puts the field at `path`, or its absence, in doubt. The server's rejection of the same field is
/// then not reported as a second finding.
fn doubt_field(root: &Node, path: &Pointer, doubt: Doubt, out: &mut Findings) {
    let (node, missing_steps) = fields::descend(root, path.steps());
    match missing_steps.first() {
        Some(Step::Key(key)) => out.doubt_absence(node, key, doubt),
        _ => out.doubt(node, doubt),
    }
}
