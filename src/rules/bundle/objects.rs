//! The objects that a bundle holds beside its CSV and CRDs.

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

const KINDS: &str = "ClusterServiceVersion CustomResourceDefinition ClusterRole ClusterRoleBinding ConfigMap \
    ConsoleCLIDownload ConsoleLink ConsolePlugin ConsoleQuickStart ConsoleYAMLSample NetworkPolicy \
    PodDisruptionBudget PriorityClass PrometheusRule Role RoleBinding Secret Service ServiceAccount \
    ServiceMonitor VerticalPodAutoscaler";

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

pub fn is_supported(kind: &str) -> bool {
    KINDS.split(' ').any(|known| known == kind)
}

/// The objects beside the CSV and the CRDs that OLM installs.
pub fn installed(bundle: &Bundle) -> impl Iterator<Item = BundleObject<'_>> {
    bundle.objects().filter(is_other)
}

fn is_other(object: &BundleObject<'_>) -> bool {
    is_supported(object.kind()) && ![CSV_KIND, crd::KIND].contains(&object.kind())
}

/// What OLM sends to the server. OLM v1 sends the later documents of each file too.
pub fn built(bundle: &Bundle, with_later: bool) -> Vec<Built<'_>> {
    let later = bundle
        .later_objects()
        .filter(|it| with_later && is_other(it) && !it.name().is_empty());
    let mut all = bundle.csv().map(built::from_csv).unwrap_or_default();
    all.extend(
        installed(bundle)
            .chain(later)
            .filter_map(Built::from_manifest),
    );
    all
}

pub fn check(bundle: &Bundle, out: &mut Findings) {
    let deployments = bundle.csv().map_or(&[][..], |csv| csv.deployments());
    let accounts = deployments
        .iter()
        .filter_map(|it| fields::at(it, "spec.template.spec.serviceAccountName"));
    let accounts: HashMap<_, _> = accounts.rev().map(|name| (name.text(), name)).collect();
    bundle
        .objects()
        .for_each(|object| check_resource_version(object, out));
    for object in bundle
        .objects()
        .filter(|object| !["", CSV_KIND, crd::KIND].contains(&object.kind()))
    {
        if !is_supported(object.kind()) {
            report_kind(object, out);
            continue;
        }
        check_api_version(object, out);
        check_metadata(object, out);
        if (object.api_version(), object.kind()) == ("v1", "ServiceAccount")
            && let Some(&account) = accounts
                .get(object.name())
                .filter(|_| !object.name().is_empty())
        {
            let message = format!(
                "OLM creates the ServiceAccount {} from the CSV",
                code(object.name())
            );
            out.add(
                &SERVICE_ACCOUNT_CONFLICT,
                At::path(object.root, &["metadata", "name"]),
                message,
            )
            .related(account, "the deployment runs as it")
            .help("remove this file, or give the account another name");
        }
    }
}

/// `kubectl` clears it before a create, and OLM does not.
fn check_resource_version(object: BundleObject<'_>, out: &mut Findings) {
    let version = fields::at(object.root, "metadata.resourceVersion");
    if let Some(version) =
        version.filter(|it| it.text().parse::<u64>().is_ok_and(|number| number > 0))
    {
        out.add(
            &OBJECT_METADATA,
            version,
            "OLM cannot create an object that has a `resourceVersion`",
        )
        .help("remove it, with all else that a cluster added to this copy");
        out.doubt(version, Doubt::Invalid);
    }
}

fn report_kind(object: BundleObject<'_>, out: &mut Findings) {
    let help = match (object.kind(), closest(object.kind(), KINDS.split(' '))) {
        ("Deployment", _) => "move it to `spec.install.spec.deployments` of the CSV".into(),
        ("MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration", _) => {
            "move it to `spec.webhookdefinitions` of the CSV".into()
        }
        ("PodMonitor", _) => "use a ServiceMonitor, or have the operator create it".into(),
        ("List", _) => "give each item a file of its own".into(),
        (kind, meant) => suggest_or(kind, meant, "remove it, and have the operator create it"),
    };
    let message = format!(
        "OLM does not install objects of the kind {}",
        code(object.kind())
    );
    out.add(&UNSUPPORTED_KIND, At::field(object.root, "kind"), message)
        .help(help);
}

fn check_api_version(object: BundleObject<'_>, out: &mut Findings) {
    let (severity, problem) = match object.root.field("apiVersion") {
        Some(value)
            if value
                .as_str()
                .is_none_or(|text| text.matches('/').count() > 1) =>
        {
            (Severity::Error, format!("is {}", value.describe()))
        }
        _ if !object.api_version().is_empty() => return,
        _ if built::typed_api_version(object.kind()).is_some() => {
            (Severity::Warning, "is missing".to_owned())
        }
        _ => (Severity::Error, "is missing".to_owned()),
    };
    out.add(
        &OBJECT_METADATA,
        At::field(object.root, "apiVersion"),
        format!("`apiVersion` {problem}"),
    )
    .severity(severity)
    .help("write `v1` or `group/version`");
    doubt_place(
        object.root,
        &Pointer::default().join("apiVersion"),
        Doubt::Invalid,
        out,
    );
}

fn check_metadata(object: BundleObject<'_>, out: &mut Findings) {
    let path = Pointer::default().join("metadata");
    if let Some(meta) = object.root.field("metadata") {
        // Of a built-in kind, the server's verdict says which fields are unknown.
        let is_built_in = built::api_version(object).is_some();
        let shape = metadata::check_shape(meta, &path).into_iter();
        for violation in
            shape.filter(|violation| !is_built_in || violation.kind != ViolationKind::UnknownField)
        {
            report(object.root, &violation, Doubt::Undecodable, out);
        }
        for violation in metadata::check_contents(meta, &path) {
            report(object.root, &violation, Doubt::Invalid, out);
        }
        if !meta.text_of("namespace").is_empty() {
            let message = format!("the {} names a namespace", object.kind());
            out.add(&OBJECT_METADATA, At::field(meta, "namespace"), message)
                .help("remove `namespace`; OLM creates the object where the operator is installed");
        }
    }
    let is_typed = built::typed_api_version(object.kind()).is_some();
    let name = if is_typed {
        fields::text(object.root, "metadata.name")
    } else {
        object.name()
    };
    if name.is_empty() {
        let message = format!("the {} has no name", object.kind());
        out.add(
            &OBJECT_METADATA,
            At::path(object.root, &["metadata", "name"]),
            message,
        )
        .help("set `metadata.name`");
        doubt_place(object.root, &path.join("name"), Doubt::Missing, out);
    }
}

fn report(root: &Node, violation: &Violation, doubt: Doubt, out: &mut Findings) {
    let is_unknown = violation.kind == ViolationKind::UnknownField;
    let rule = if is_unknown {
        &DROPPED_FIELD
    } else {
        &OBJECT_METADATA
    };
    out.add(
        rule,
        At::violation(root, violation),
        violation.sentence("the object"),
    )
    .help = violation.help.clone();
    if !is_unknown {
        doubt_place(root, &violation.path, doubt, out);
    }
}

/// So that the server's verdict on the same place is no second finding.
fn doubt_place(root: &Node, path: &Pointer, doubt: Doubt, out: &mut Findings) {
    match fields::descend(root, path.steps()) {
        (holder, [Step::Key(key), ..]) => out.doubt_absence(holder, key, doubt),
        (node, _) => out.doubt(node, doubt),
    }
}
