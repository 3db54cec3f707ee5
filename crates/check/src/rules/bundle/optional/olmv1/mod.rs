//! Finds what OLM v1 rejects in a bundle that OLM v0 accepts.
//!
//! OLM v1 is operator-controller, with its default feature gates. This file checks what the bundle
//! asks OLM to do. [`documents`] checks that OLM v1 can read the files, and [`safety`] that it
//! allows an upgrade.

pub mod documents;
mod keywords;
mod results;
pub mod safety;
mod schemas;

use std::collections::{HashMap, HashSet};

use crate::bundle::fields::{field, items, strings, text};
use crate::bundle::{Bundle, Csv};
use crate::finding::{At, Findings, declare_rules};
use crate::rules::bundle::embedded::EmbeddedJson;
use crate::rules::bundle::{CSV, place};
use crdvet_base::limits::FINDINGS_IN_ANNOTATION;
use crdvet_base::names;
use crdvet_base::wording::code;
use crdvet_kube::crd;
use crdvet_yaml::Node;

declare_rules! {
    /// The CSV does not support `AllNamespaces`, the only install mode of OLM v1.
    OLMV1_INSTALL_MODE = Error "olmv1-install-mode" in Other(CSV),
    bad "spec:\n  installModes:\n  - {type: OwnNamespace, supported: true}",
    good "spec:\n  installModes:\n  - {type: AllNamespaces, supported: true}";

    /// The bundle depends on a package, an API or a constraint, and OLM v1 resolves no dependencies.
    ///
    /// That covers `dependencies.yaml`, the CSV's required CRDs and APIServices, and the properties
    /// `olm.package.required`, `olm.gvk.required` and `olm.constraint`.
    OLMV1_DEPENDENCY = Error "olmv1-dependency" in Other(CSV),
    bad "spec:\n  customresourcedefinitions:\n    required:\n    - {name: gadgets.example.com, version: v1, kind: Gadget}",
    good "spec:\n  customresourcedefinitions:\n    required: []";

    /// The CSV owns an APIService, which OLM v1 does not install.
    OLMV1_API_SERVICE = Error "olmv1-api-service" in Other(CSV),
    bad "spec:\n  apiservicedefinitions:\n    owned:\n    - {name: gauges, group: metrics.example.com, version: v1, kind: Gauge, deploymentName: widget-operator}",
    good "spec:\n  apiservicedefinitions: {}";

    /// OLM v1 rejects a webhook that OLM v0 installs.
    ///
    /// A webhook may not intercept `olm.operatorframework.io` or webhook configurations. A conversion webhook
    /// needs a valid name too, and a CRD may be listed for conversion only once.
    OLMV1_WEBHOOK = Error "olmv1-webhook" in Other(CSV),
    bad "spec:\n  webhookdefinitions:\n  - type: ValidatingAdmissionWebhook\n    generateName: widgets.example.com\n    deploymentName: widget-operator\n    sideEffects: None\n    admissionReviewVersions: [v1]\n    rules:\n    - {apiGroups: [olm.operatorframework.io], apiVersions: [v1], resources: ['*'], operations: [CREATE]}",
    good "spec:\n  webhookdefinitions:\n  - type: ValidatingAdmissionWebhook\n    generateName: widgets.example.com\n    deploymentName: widget-operator\n    sideEffects: None\n    admissionReviewVersions: [v1]\n    rules:\n    - {apiGroups: [example.com], apiVersions: [v1], resources: ['*'], operations: [CREATE]}";

    /// Two Deployments or two CRDs have one name, which OLM v1 rejects even if they are alike.
    OLMV1_DUPLICATE_NAME = Error "olmv1-duplicate-name" in Described,
    bad "The CSV lists the Deployment `widget-operator` twice.",
    good "It lists it once.";
}

pub fn check(bundle: &Bundle, csv: Csv<'_>, out: &mut Findings) {
    check_install_mode(csv, out);
    check_api_services(csv, out);
    check_required_apis(csv, out);
    check_dependencies_in_metadata(bundle, out);
    check_dependencies_in_annotation(csv, out);
    check_webhooks(csv, out);
    check_unique_names("Deployment", csv.deployments(), "name", out);
    let crds = bundle
        .all_objects()
        .filter(|object| object.kind() == crd::KIND);
    check_unique_names("CRD", crds.map(|crd| crd.root), "metadata.name", out);
}

fn check_install_mode(csv: Csv<'_>, out: &mut Findings) {
    let supported = csv.supported_modes();
    // The default rules report a CSV that supports no mode at all.
    if supported.is_empty() || supported.contains(&"AllNamespaces") {
        return;
    }
    let entry = csv
        .install_modes()
        .iter()
        .find(|mode| text(mode, "type") == "AllNamespaces");
    let at = match entry {
        Some(entry) => place(entry, "supported"),
        None => place(csv.root, "spec.installModes"),
    };
    let message = "OLM v1 installs only operators that support `AllNamespaces`";
    out.add(&OLMV1_INSTALL_MODE, at, message).help(
        "make the operator watch all namespaces, and list `{type: AllNamespaces, supported: true}`",
    );
}

fn check_api_services(csv: Csv<'_>, out: &mut Findings) {
    for service in csv.owned_api_services() {
        let name = format!("{}.{}", text(service, "version"), text(service, "group"));
        let message = format!(
            "the CSV owns the APIService {}, and OLM v1 installs none",
            code(name)
        );
        out.add(&OLMV1_API_SERVICE, service, message)
            .help("remove the entry, and have the operator create the APIService");
    }
}

fn check_required_apis(csv: Csv<'_>, out: &mut Findings) {
    for api in csv
        .required_crds()
        .iter()
        .chain(csv.required_api_services())
    {
        let subject = format!("the required API {}", code(text(api, "kind")));
        report_dependency(api.into(), &subject, out);
    }
}

fn check_dependencies_in_metadata(bundle: &Bundle, out: &mut Findings) {
    for entry in metadata_items(bundle, "dependencies") {
        // In this list, `opm` reads these two types as if they ended in `.required`.
        let becomes_dependency = matches!(text(entry, "type"), "olm.package" | "olm.gvk");
        if becomes_dependency || is_dependency(entry) {
            report_dependency_entry(entry, place(entry, "type"), out);
        }
    }
    for property in metadata_items(bundle, "properties") {
        if is_dependency(property) {
            report_dependency_entry(property, place(property, "type"), out);
        }
    }
}

/// Returns the items of the list under a top-level key of a file in `metadata/`.
fn metadata_items<'b>(bundle: &'b Bundle, key: &str) -> &'b [Node] {
    bundle
        .metadata_section(key)
        .map_or(&[], |section| section.value.items())
}

fn check_dependencies_in_annotation(csv: Csv<'_>, out: &mut Findings) {
    let Some(Ok(json)) = csv.annotation("olm.properties").map(EmbeddedJson::parse) else {
        return;
    };
    let dependencies = json
        .root
        .items()
        .iter()
        .filter(|property| is_dependency(property));
    for property in dependencies.take(FINDINGS_IN_ANNOTATION) {
        let at = json.place_in_annotation(place(property, "type"));
        report_dependency_entry(property, at, out);
    }
}

fn is_dependency(property: &Node) -> bool {
    matches!(
        text(property, "type"),
        "olm.package.required" | "olm.gvk.required" | "olm.constraint"
    )
}

/// Reports an entry of a list of dependencies or properties by its `type`.
fn report_dependency_entry(entry: &Node, at: At, out: &mut Findings) {
    report_dependency(at, &format!("this `{}`", text(entry, "type")), out);
}

fn report_dependency(at: At, subject: &str, out: &mut Findings) {
    let message = format!("{subject} is a dependency, and OLM v1 rejects a bundle that has any");
    out.add(&OLMV1_DEPENDENCY, at, message)
        .help("remove it, and tell users what to install first");
}

fn check_webhooks(csv: Csv<'_>, out: &mut Findings) {
    let mut converted_crds = HashSet::new();
    for webhook in csv.webhooks() {
        if text(webhook, "type") == "ConversionWebhook" {
            check_conversion_webhook(webhook, &mut converted_crds, out);
        } else {
            for rule in items(webhook, "rules") {
                check_admission_rule(rule, out);
            }
        }
    }
}

/// `converted_crds` has the CRDs that earlier webhooks list, and gets those of this one.
fn check_conversion_webhook<'b>(
    webhook: &'b Node,
    converted_crds: &mut HashSet<&'b str>,
    out: &mut Findings,
) {
    let name = text(webhook, "generateName");
    if let Err(why) = names::dns_subdomain(name) {
        let message = format!("OLM v1 rejects the webhook's name {}: {why}", code(name));
        out.add(&OLMV1_WEBHOOK, place(webhook, "generateName"), message)
            .help("write one like `cwidget.example.com`");
    }
    for crd in items(webhook, "conversionCRDs") {
        if !converted_crds.insert(crd.text()) {
            let message = format!(
                "{} is listed for conversion twice, which OLM v1 rejects",
                code(crd.text())
            );
            out.add(&OLMV1_WEBHOOK, crd, message)
                .help("list it under one webhook, once");
        }
    }
}

fn check_admission_rule(rule: &Node, out: &mut Findings) {
    let olm_group = items(rule, "apiGroups")
        .iter()
        .find(|group| group.text() == "olm.operatorframework.io");
    if let Some(group) = olm_group {
        report_intercepted(rule, group, out);
    }
    if strings(rule, "apiGroups").any(|group| group == "admissionregistration.k8s.io")
        && let Some(resource) = items(rule, "resources")
            .iter()
            .find(|resource| is_webhook_configuration(resource.text()))
    {
        report_intercepted(rule, resource, out);
    }
}

/// Whether the resource is a webhook configuration, in the singular or the plural and in any letter
/// case.
fn is_webhook_configuration(resource: &str) -> bool {
    let resource = resource.to_lowercase();
    let singular = resource.strip_suffix('s').unwrap_or(&resource);
    matches!(
        singular,
        "mutatingwebhookconfiguration" | "validatingwebhookconfiguration"
    )
}

/// `target` is the group or the resource in the rule that no webhook may intercept.
fn report_intercepted(rule: &Node, target: &Node, out: &mut Findings) {
    let message = format!(
        "OLM v1 rejects a webhook that intercepts {}",
        code(target.text())
    );
    let finding = out
        .add(&OLMV1_WEBHOOK, target, message)
        .help("remove it from the rule");
    if let Some(groups) = field(rule, "apiGroups") {
        finding.because(groups);
    }
}

/// Reports each object that has the name of an earlier one. `noun` is what the message calls an
/// object.
fn check_unique_names<'b>(
    noun: &str,
    objects: impl IntoIterator<Item = &'b Node>,
    name_path: &str,
    out: &mut Findings,
) {
    let mut seen = HashMap::new();
    for object in objects {
        let name = text(object, name_path);
        if name.is_empty() {
            continue;
        }
        if let Some(earlier) = seen.insert(name, object) {
            let message = format!(
                "a second {noun} is named {}, which OLM v1 rejects",
                code(name)
            );
            out.add(&OLMV1_DUPLICATE_NAME, place(object, name_path), message)
                .related(place(earlier, name_path), "the first")
                .help("remove one of them");
        }
    }
}
