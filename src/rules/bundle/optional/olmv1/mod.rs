//! What OLM v1 (operator-controller, with its default feature gates) rejects beyond what OLM v0 does.

pub mod documents;
mod results;
pub mod safety;
mod schemas;

use std::collections::{HashMap, HashSet};

use crate::bundle::fields::{field, items, strings, text};
use crate::bundle::{Bundle, Csv};
use crate::finding::{At, Findings, declare_rules};
use crate::rules::bundle::embedded::Embedded;
use crate::rules::bundle::{CSV, place};
use crdvet_base::names;
use crdvet_base::wording::code;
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
    let modes = csv.supported_modes();
    if !modes.is_empty() && !modes.contains(&"AllNamespaces") {
        let entry = items(csv.root, "spec.installModes")
            .iter()
            .find(|it| text(it, "type") == "AllNamespaces");
        let at = entry.map_or(place(csv.root, "spec.installModes"), |entry| {
            place(entry, "supported")
        });
        out.add(&OLMV1_INSTALL_MODE, at, "OLM v1 installs only operators that support `AllNamespaces`").help(
            "make the operator watch all namespaces, and list `{type: AllNamespaces, supported: true}`",
        );
    }
    for api in csv.owned_api_services() {
        let name = code(format!("{}.{}", text(api, "version"), text(api, "group")));
        out.add(
            &OLMV1_API_SERVICE,
            api,
            format!("the CSV owns the APIService {name}, and OLM v1 installs none"),
        )
        .help("remove the entry, and have the operator create the APIService");
    }
    check_dependencies(bundle, csv, out);
    check_webhooks(csv, out);
    check_names("Deployment", csv.deployments(), "name", out);
    let crds = bundle.crds().chain(
        bundle
            .later_objects()
            .filter(|it| it.kind() == crdvet_kube::crd::KIND),
    );
    check_names("CRD", crds.map(|crd| crd.root), "metadata.name", out);
}

fn check_dependencies(bundle: &Bundle, csv: Csv<'_>, out: &mut Findings) {
    let mut report = |at: At, what: &str| {
        out.add(
            &OLMV1_DEPENDENCY,
            at,
            format!("{what} is a dependency, and OLM v1 rejects a bundle that has any"),
        )
        .help("remove it, and tell users what to install first");
    };
    for path in [
        "spec.customresourcedefinitions.required",
        "spec.apiservicedefinitions.required",
    ] {
        for entry in items(csv.root, path) {
            report(
                entry.into(),
                &format!("the required API {}", code(text(entry, "kind"))),
            );
        }
    }
    let listed = |key| {
        bundle
            .metadata_with(key)
            .map_or(&[][..], |(_, list)| list.items())
    };
    let is_one = |entry: &&Node| {
        ["olm.package.required", "olm.gvk.required", "olm.constraint"]
            .contains(&text(entry, "type"))
    };
    // Among dependencies, `opm` appends `.required` to these two.
    let is_renamed = |entry: &&Node| ["olm.package", "olm.gvk"].contains(&text(entry, "type"));
    let dependencies = listed("dependencies")
        .iter()
        .filter(|entry| is_one(entry) || is_renamed(entry));
    for entry in dependencies.chain(listed("properties").iter().filter(is_one)) {
        report(
            place(entry, "type"),
            &format!("this `{}`", text(entry, "type")),
        );
    }
    if let Some(Ok(embedded)) = csv.annotation("olm.properties").map(Embedded::parse) {
        for entry in embedded
            .root
            .items()
            .iter()
            .filter(is_one)
            .take(crdvet_base::limits::FINDINGS_IN_ANNOTATION)
        {
            report(
                embedded.outward(place(entry, "type")),
                &format!("this `{}`", text(entry, "type")),
            );
        }
    }
}

fn check_webhooks(csv: Csv<'_>, out: &mut Findings) {
    let mut converted = HashSet::new();
    for webhook in csv.webhooks() {
        if text(webhook, "type") != "ConversionWebhook" {
            items(webhook, "rules")
                .iter()
                .for_each(|rule| check_rule(rule, out));
            continue;
        }
        let name = text(webhook, "generateName");
        if let Err(why) = names::dns_subdomain(name) {
            let message = format!("OLM v1 rejects the webhook's name {}: {why}", code(name));
            out.add(&OLMV1_WEBHOOK, place(webhook, "generateName"), message)
                .help("write one like `cwidget.example.com`");
        }
        for crd in items(webhook, "conversionCRDs")
            .iter()
            .filter(|crd| !converted.insert(crd.text()))
        {
            let message = format!(
                "{} is listed for conversion twice, which OLM v1 rejects",
                code(crd.text())
            );
            out.add(&OLMV1_WEBHOOK, crd, message)
                .help("list it under one webhook, once");
        }
    }
}

fn check_rule(rule: &Node, out: &mut Findings) {
    let is_configuration = |resource: &&Node| {
        let name = resource.text().to_lowercase();
        let name = name.strip_suffix('s').unwrap_or(&name);
        [
            "mutatingwebhookconfiguration",
            "validatingwebhookconfiguration",
        ]
        .contains(&name)
    };
    let own_group = items(rule, "apiGroups")
        .iter()
        .find(|group| group.text() == "olm.operatorframework.io");
    let configuration = items(rule, "resources").iter().find(is_configuration);
    let configuration = configuration
        .filter(|_| strings(rule, "apiGroups").any(|it| it == "admissionregistration.k8s.io"));
    for target in own_group.into_iter().chain(configuration) {
        let message = format!(
            "OLM v1 rejects a webhook that intercepts {}",
            code(target.text())
        );
        let finding = out
            .add(&OLMV1_WEBHOOK, target, message)
            .help("remove it from the rule");
        field(rule, "apiGroups").map(|groups| finding.because(groups));
    }
}

fn check_names<'b>(
    noun: &str,
    objects: impl IntoIterator<Item = &'b Node>,
    path: &str,
    out: &mut Findings,
) {
    let mut seen = HashMap::new();
    for object in objects
        .into_iter()
        .filter(|object| !text(object, path).is_empty())
    {
        let name = text(object, path);
        if let Some(earlier) = seen.insert(name, object) {
            let message = format!(
                "a second {noun} is named {}, which OLM v1 rejects",
                code(name)
            );
            out.add(&OLMV1_DUPLICATE_NAME, place(object, path), message)
                .related(place(earlier, path), "the first")
                .help("remove one of them");
        }
    }
}
