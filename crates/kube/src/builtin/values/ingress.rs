//! Ingress and IngressClass, as in `pkg/apis/networking/validation`.

use super::field::Field;
use super::formats::{
    self, DOMAIN_PATH, LABEL, PORT_NAME, SEGMENT, SUBDOMAIN, TextFormat, ensure, text_format,
};
use crdvet_base::gostd::net::parse_ip_sloppy;
use crdvet_base::names::{self, NameCheck};

pub const CLASS_ANNOTATION: &str = "kubernetes.io/ingress.class";

const TLS_HOST: TextFormat = text_format(
    host_or_wildcard,
    "write it like `shop.example.com` or `*.example.com`",
);
const RULE_HOST: TextFormat = text_format(rule_host, TLS_HOST.help);
const ABSOLUTE_PATH: TextFormat = text_format(absolute_path, "write it like `/` or `/shop/cart`");
const CLEAN_PATH: TextFormat = text_format(clean_path, ABSOLUTE_PATH.help);

pub fn ingress(root: Field<'_>) {
    let spec = root.get("spec");
    let rules = spec.get("rules");
    match spec.find("defaultBackend") {
        Some(default) => backend(default),
        None if rules.is_zero() => rules.report_missing(&[], "without `defaultBackend`", ""),
        None => {}
    }
    for rule in rules.items() {
        rule.get("host").unless_zero().has_format(RULE_HOST);
        if let Some(http) = rule.find("http") {
            for entry in http.get("paths").required().items() {
                path(entry);
            }
        }
    }
    for tls in spec.items_of("tls") {
        for host in tls.items_of("hosts") {
            host.has_format(TLS_HOST);
        }
        tls.get("secretName").unless_zero().has_format(SUBDOMAIN);
    }

    let class = spec.get("ingressClassName").has_format(SUBDOMAIN);
    let annotation = root.at(&["metadata", "annotations", CLASS_ANNOTATION]);
    if root.is_created() && class.is_set() && annotation.is_set() && annotation.node != class.node {
        annotation.reject_given(
            &[class],
            "differs from `spec.ingressClassName`",
            "remove the annotation",
        );
    }
}

fn path(entry: Field<'_>) {
    let path_type =
        entry
            .get("pathType")
            .required_one_of(&["Prefix", "Exact", "ImplementationSpecific"]);
    let path = entry.get("path");
    if matches!(path_type.text(), "Prefix" | "Exact") {
        let when = format!("when `pathType` is {}", path_type.shown());
        path.required_given(path_type, &when).has_format(CLEAN_PATH);
    } else {
        path.unless_zero().has_format(ABSOLUTE_PATH);
    }
    backend(entry.get("backend"));
}

fn backend(backend: Field<'_>) {
    if !backend.is_set() {
        backend.report_missing(&[], "", "`service` or `resource`");
    }
    match backend.exactly_one_of(&["service", "resource"]) {
        Some(("service", service)) => {
            service
                .get("name")
                .required()
                .has_format(formats::service_name(service.kube()));
            service_port(service.get("port"));
        }
        Some((_, resource)) => typed_reference(resource),
        None => {}
    }
}

fn service_port(port: Field<'_>) {
    let name = port.get("name").unless_zero().has_format(PORT_NAME);
    let number = port.get("number").unless_zero().port();
    if name.is_set() {
        number.forbidden_given(&[name], "together with `name`");
    } else {
        number.required_given(name, "unless the port has a `name`");
    }
}

fn typed_reference(reference: Field<'_>) {
    reference.get("apiGroup").has_format(SUBDOMAIN);
    reference.get("kind").required().has_format(SEGMENT);
    reference.get("name").required().has_format(SEGMENT);
}

pub fn ingress_class(root: Field<'_>) {
    let spec = root.get("spec");
    spec.get("controller")
        .required()
        .has_format(DOMAIN_PATH)
        .at_most_bytes(250);
    let Some(parameters) = spec.find("parameters") else {
        return;
    };
    typed_reference(parameters);
    let scope = parameters.get("scope").one_of(&["Cluster", "Namespace"]);
    let namespace = parameters.get("namespace");
    if scope.text() == "Namespace" {
        namespace
            .required_given(scope, "when `scope` is `Namespace`")
            .has_format(LABEL);
    } else {
        namespace.forbidden_given(&[scope], "unless `scope` is `Namespace`");
    }
}

fn host_or_wildcard(host: &str) -> NameCheck {
    let domain = host.strip_prefix("*.").unwrap_or(host);
    ensure(
        !domain.contains('*'),
        "a `*` may only be its whole first part",
    )?;
    ensure(host.len() <= 253, "it is longer than 253 characters")?;
    names::dns_subdomain(domain)
}

fn rule_host(host: &str) -> NameCheck {
    ensure(
        parse_ip_sloppy(host).is_none(),
        "it is an IP address, and not a name",
    )?;
    host_or_wildcard(host)
}

fn absolute_path(path: &str) -> NameCheck {
    ensure(path.starts_with('/'), "it does not start with `/`")
}

/// Checks a path that is compared with requests as it is, which have no such parts left.
fn clean_path(path: &str) -> NameCheck {
    absolute_path(path)?;
    for part in ["//", "%2f", "%2F"] {
        ensure(!path.contains(part), &format!("it has `{part}` in it"))?;
    }
    let has_dots = path.split('/').any(|part| part == "." || part == "..");
    ensure(!has_dots, "one of its parts is `.` or `..`")
}
