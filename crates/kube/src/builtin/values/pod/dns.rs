//! A pod's host name and resolver.

use crate::builtin::values::field::Field;
use crate::builtin::values::formats::{LABEL, SUBDOMAIN, TextFormat, domain_name, text_format};
use crdvet_base::names::NameCheck;

const SEARCH: TextFormat = text_format(domain_name, "write it like `svc.example.com`");
const RELAXED_SEARCH: TextFormat = text_format(relaxed_search_domain, SEARCH.help);

/// Since 1.33, each part may start with one `_` and hold more, and a lone dot stands for the root.
fn relaxed_search_domain(name: &str) -> NameCheck {
    if name == "." {
        return Ok(());
    }
    let mut parts = Vec::new();
    for part in name.split('.') {
        match part.strip_prefix('_') {
            Some(rest) if !rest.is_empty() => parts.push(rest),
            _ => parts.push(part),
        }
    }
    domain_name(&parts.join(".").replace('_', "-"))
}

pub fn check(spec: Field<'_>) {
    for name in spec.set_fields(&["hostname", "subdomain"]) {
        name.unless_zero().has_format(LABEL);
    }
    hostname_override(spec);
    for alias in spec.items_of("hostAliases") {
        alias.get("ip").required().ip_address();
        for name in alias.items_of("hostnames") {
            name.has_format(SUBDOMAIN);
        }
    }
    let policy = spec.get("dnsPolicy").unless_zero().one_of(&[
        "ClusterFirst",
        "ClusterFirstWithHostNet",
        "Default",
        "None",
    ]);
    let config = spec.get("dnsConfig");
    let servers = config.get("nameservers").at_most_items(3);
    if policy.text() == "None" {
        servers.required_given(policy, "when `dnsPolicy` is `None`");
    }
    for server in servers.items() {
        server.ip_address();
    }
    let (most, most_bytes) = if spec.target_is_at_least(26) {
        (32, 2048)
    } else {
        (6, 256)
    };
    let searches = config.get("searches").at_most_items(most);
    // The server measures the domains with a space between each two.
    let length_with_spaces: usize = searches.items().map(|search| search.text().len() + 1).sum();
    if length_with_spaces > most_bytes + 1 {
        searches.reject(
            format!("is over {most_bytes} characters long in all"),
            "remove some of the domains",
        );
    }
    for search in searches.items() {
        search.has_format(if spec.target_is_at_least(33) {
            RELAXED_SEARCH
        } else {
            SEARCH
        });
    }
    for option in config.items_of("options") {
        option.requires(&["name"]);
    }
}

fn hostname_override(spec: Field<'_>) {
    let name = spec
        .get("hostnameOverride")
        .has_format(SUBDOMAIN)
        .at_most_bytes(64);
    for flag in spec.set_fields(&["setHostnameAsFQDN", "hostNetwork"]) {
        if flag.is_true() {
            name.forbidden_given(&[flag], &format!("when {} is true", flag.key()));
        }
    }
}
